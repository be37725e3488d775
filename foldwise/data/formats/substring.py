"""A part of the text, copied into the cell."""

import numpy as np

from foldwise.core.dataset import Answers, Dataset
from foldwise.data.formats import spans
from foldwise.data.formats.base import AnswerFormat, Columns
from foldwise.data.formats.nested_answers import with_first_answers
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table


class Substring(AnswerFormat):
    tasks = ("substring",)

    def is_chosen(self) -> bool:
        return self.data.offsets is None

    def normalised(self, table: Table) -> Table:
        return with_first_answers(table, filter(None, (*self.data.target, self.data.answer_start)))

    def labelled(self, table: Table, rows: Dataset) -> Dataset:
        name, near = self.names[0], np.full(len(table), -1)
        if (start := self.data.answer_start) and table.find(start):
            at = np.flatnonzero(table.stripped(start) != "")
            near[at] = table.take(at).integers(start)
        cells = zip(rows.text, table[name], near.tolist(), strict=True)
        found = [spans.locate(*row) for row in cells]
        fix = f"which is not a part of its {self.task.fields[0]}: correct it or delete the row"
        table.refuse([pairs is None for pairs in found], name, fix)
        return spans.with_substrings(table.path, rows, [p for p in found if p is not None])

    def gold(self, table: Table, rows: Dataset) -> Dataset:
        return Dataset(self.task, rows.frame.assign(answer=self.read(table, rows)))

    def read(self, table: Table, rows: Dataset) -> Answers:
        return list(table[self.names[0]])

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        return [list(answers)]
