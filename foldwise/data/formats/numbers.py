"""A column of numbers for each target of a regression."""

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.data.formats import labels
from foldwise.data.formats.base import Columns, RowFormat
from foldwise.data.formats.sample_cells import SampleCells, spelt_like
from foldwise.data.readers.table import Table


class Numbers(RowFormat):
    tasks = ("regression",)

    def targets(self, table: Table) -> Predictions:
        return labels.number_columns(table, self.names).astype(np.float32)

    def read(self, table: Table, rows: Dataset) -> Answers:
        return labels.number_columns(table, self.names)

    def as_submitted(self, answers: Answers) -> Answers:
        return np.rint(np.asarray(answers)) if self.data.submit == "label" else answers

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        columns = list(np.asarray(self.as_submitted(answers)).reshape(len(answers), -1).T)
        if "label" not in (self.data.submit, self.metric.wants):
            return columns
        return [_grades(column, sample) for column in columns]


def _grades(values: Predictions, sample: SampleCells | None) -> list[str]:
    grades, codes = np.unique(values + 0, return_inverse=True)  # -0.0 + 0 is 0.0
    names = [np.format_float_positional(grade, trim="-") for grade in grades]
    return list(np.array(spelt_like(sample, names), object)[codes])
