"""A column for each class, with 1 in the row's class and 0 in the others."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.data.formats import labels
from foldwise.data.formats.base import Columns, RowFormat
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table, flags, shown


class ClassColumns(RowFormat):
    tasks = ("binary", "multiclass")
    description = "label"

    def is_chosen(self) -> bool:
        return len(self.names) != 1

    def targets(self, table: Table) -> Predictions:
        found = labels.flag_columns(table, self.names)
        if (bad := flags(found.sum(axis=1) != 1)).any():
            problem = f"exactly one of {shown(', '.join(self.names))} must be 1: correct the row"
            raise table.error(int(bad.argmax()), problem)
        return labels.one_hot(found.argmax(axis=1), self.task)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        likeliest = labels.by_label(answers, self.task).argmax(axis=1)
        return [(likeliest == i).astype(np.int8) for i in range(len(self.names))]

    def problems(self) -> Iterator[str]:
        return labels.too_coarse(self.metric)
