"""What the formats of character offsets share. A span runs from its start up to its end."""

from abc import abstractmethod
from typing import ClassVar

from foldwise.core.dataset import Answers, Dataset, Index
from foldwise.data.formats import spans
from foldwise.data.formats.base import AnswerFormat
from foldwise.data.readers.table import Table


class OffsetFormat(AnswerFormat):
    tasks: ClassVar[tuple[str, ...]] = ("spans",)
    holds_offsets = True
    key: ClassVar[str]  # its name in `data.offsets`

    def is_chosen(self) -> bool:
        return self.data.offsets == self.key

    @property
    def description(self) -> str:
        return f"offsets as {self.key}"

    @abstractmethod
    def spans(self, table: Table, rows: Dataset) -> list[Index]:
        """For each of the rows, its (spans, 2) offsets in order."""

    def labelled(self, table: Table, rows: Dataset) -> Dataset:
        return spans.with_spans(table.path, rows, self.spans(table, rows))

    def read(self, table: Table, rows: Dataset) -> Answers:
        return self.spans(table, rows)
