"""A column of 0 and 1 for each label. A row may have any number of labels."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.data.formats import labels
from foldwise.data.formats.base import Columns, RowFormat
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table


class LabelColumns(RowFormat):
    tasks = ("multilabel",)
    description = "label"

    def is_chosen(self) -> bool:
        return not self.data.label_list or len(self.names) != 1

    def targets(self, table: Table) -> Predictions:
        return labels.flag_columns(table, self.names)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        return list((np.asarray(answers) >= 0.5).astype(np.int8).T)

    def problems(self) -> Iterator[str]:
        return labels.too_coarse(self.metric)
