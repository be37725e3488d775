"""A list of every character that lies in a span: `[0, 1, 2, 9]`."""

import re
from collections.abc import Sequence

import numpy as np

from foldwise.core.dataset import Index
from foldwise.data.formats import spans
from foldwise.data.formats.offset_cells import OffsetCells


class Characters(OffsetCells):
    key = "characters"
    example = "[0, 1, 2, 9]"

    @staticmethod
    def detect(cells: Sequence[str]) -> bool:
        steps = np.concatenate([np.diff([int(n) for n in re.findall(r"\d+", c)]) for c in cells])
        return bool((steps == 1).mean() > 0.5)

    @staticmethod
    def parse(cell: str) -> Index | None:
        if (numbers := spans.numbers_in(cell)) is None:
            return None
        starts, lasts = np.setdiff1d(numbers, numbers + 1), np.setdiff1d(numbers, numbers - 1)
        return np.column_stack([starts, lasts + 1])

    @staticmethod
    def spell(pairs: Index) -> str:
        return str([i for start, end in pairs.tolist() for i in range(start, end)])
