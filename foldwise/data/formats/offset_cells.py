"""The base of formats that put all of a text's spans in one cell."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Index
from foldwise.data.formats import spans
from foldwise.data.formats.base import Columns
from foldwise.data.formats.labels import bracketed
from foldwise.data.formats.offsets import OffsetFormat
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table, shown


class OffsetCells(OffsetFormat):
    example: ClassVar[str]

    @staticmethod
    @abstractmethod
    def detect(cells: Sequence[str]) -> bool:
        """Whether stripped cells, each with some digit, are spelt in this format."""

    @staticmethod
    def parse(cell: str) -> Index | None:
        """The (spans, 2) offsets in a cell, or None if it holds something else."""
        numbers = spans.numbers_in(cell)
        return None if numbers is None or len(numbers) % 2 else numbers.reshape(-1, 2)

    @staticmethod
    @abstractmethod
    def spell(pairs: Index) -> str: ...

    def spans(self, table: Table, rows: Dataset) -> list[Index]:
        parsed = [self.parse(cell) for cell in table[self.names[0]]]
        fix = f"not offsets: write them like {shown(self.example)}"
        table.refuse([pairs is None for pairs in parsed], self.names[0], fix)
        at, pairs = spans.flattened([pairs for pairs in parsed if pairs is not None])
        return spans.checked(table, at, pairs, at, rows)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        return [[self.spell(np.asarray(pairs, np.int64).reshape(-1, 2)) for pairs in answers]]

    def check(self, sample: SampleCells) -> None:
        cells = [cell for cell in sample.values[:100] if re.search(r"\d\D+\d", cell)]
        if any(map(spans.types, cells)):
            raise sample.error("which give each span a type. Typed spans are not modelled")
        if any(_lists_numbers(cell) != _lists_numbers(self.example) for cell in cells):
            raise sample.error(
                f"and train's are like {shown(self.example)}: write train's spans as "
                "the sample does"
            )


def _lists_numbers(cell: str) -> bool:
    """Ranges may come in brackets too, but as strings: `['0 5', '9 12']`."""
    return bracketed(cell) and cell[1] not in "'\""
