"""Starts and ends in plain text: `0 5;9 12`."""

import re
from collections.abc import Sequence

from foldwise.core.dataset import Index
from foldwise.data.formats.offset_cells import OffsetCells


class Ranges(OffsetCells):
    key = "ranges"
    example = "0 5;9 12"

    @staticmethod
    def detect(cells: Sequence[str]) -> bool:
        return not any(re.search(r"\d\s*,\s*\d", cell) and cell[0] in "[(" for cell in cells)

    @staticmethod
    def spell(pairs: Index) -> str:
        return ";".join(f"{start} {end}" for start, end in pairs)
