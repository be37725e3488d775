"""A list of starts and ends: `[[0, 5], [9, 12]]`. JSON objects and typed spans are read too."""

import re
from collections.abc import Sequence

from foldwise.core.dataset import Index
from foldwise.data.formats import spans
from foldwise.data.formats.offset_cells import OffsetCells


class Pairs(OffsetCells):
    key = "pairs"
    example = "[[0, 5], [9, 12]]"

    @staticmethod
    def detect(cells: Sequence[str]) -> bool:
        return any(re.match(r"[\[(]\s*[\[({]", cell) for cell in cells)

    @staticmethod
    def parse(cell: str) -> Index | None:
        return OffsetCells.parse(spans.without_types(cell))

    @staticmethod
    def spell(pairs: Index) -> str:
        return str(pairs.tolist())
