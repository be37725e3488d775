"""One column that holds each row's class: `spam`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.data.formats import labels, unlabelled
from foldwise.data.formats.base import Columns, RowFormat, submits_probabilities
from foldwise.data.formats.sample_cells import SampleCells, spelt_like
from foldwise.data.readers.table import Table


class OneLabel(RowFormat):
    tasks = ("binary", "multiclass")
    description = "label"

    def is_chosen(self) -> bool:
        return len(self.names) == 1

    def targets(self, table: Table) -> Predictions:
        return labels.one_hot(labels.classes(table, self.names[0], self.task.labels), self.task)

    def gold(self, table: Table, rows: Dataset) -> Dataset:
        """Where one column holds a probability, its gold file may have 0 and 1 for the classes."""
        probability = self.task.width == 1 and submits_probabilities(self.data, self.metric)
        if probability and (labels.class_numbers(table[self.names[0]], self.task.labels) < 0).any():
            return replace(rows, y=labels.flag_columns(table, self.names))
        return self.labelled(table, rows)

    def unseen(self, table: Table) -> NDArray[np.bool_]:
        return unlabelled.unseen(table, self.names[0], self.task.labels)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        likeliest = labels.by_label(answers, self.task).argmax(axis=1)
        return [np.array(spelt_like(sample, self.task.labels), object)[likeliest].tolist()]

    def problems(self) -> Iterator[str]:
        return labels.too_coarse(self.metric)

    def check(self, sample: SampleCells) -> None:
        sample.refuse_ranked(self.task.labels)
        if self.data.submit is None and not self.data.soft:
            sample.check_labels(self.task.labels)
