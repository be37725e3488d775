"""A column of probabilities for each class or label. A binary task needs only the positive one."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.dataset import Answers, Dataset, Predictions
from foldwise.data.formats import labels
from foldwise.data.formats.base import Columns, RowFormat
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table


class Probabilities(RowFormat):
    tasks = ("binary", "multiclass", "multilabel")
    holds_probabilities = True
    description = "probability"

    def targets(self, table: Table) -> Predictions:
        """Soft labels, such as the fraction of raters who chose each class."""
        found = labels.probabilities(table, self.names)
        if self.task.has_classes and len(self.names) > 1:
            totals = found.sum(axis=1, keepdims=True)
            fix = "and so is every other class: correct the row"
            table.refuse(totals[:, 0] == 0, self.names[0], fix)
            found = (found / totals)[:, -self.task.width :]
        return found.astype(np.float32)

    def read(self, table: Table, rows: Dataset) -> Answers:
        return labels.probabilities(table, self.names)[:, -self.task.width :]

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        given = labels.by_label(answers, self.task)[:, -len(self.names) :]
        if self.metric.wants == "label":
            return list((given >= 0.5).astype(np.int8).T)
        return list(given.astype(np.float32).T)

    def problems(self) -> Iterator[str]:
        if not len(self.names) == 1 < self.task.width:
            return
        if self.metric.wants == "score":
            yield (
                f"{self.metric.name} scores a probability for each class, and the submission has "
                "one column of labels: choose a metric of labels (--metric, key `metric`)"
            )
        yield "probabilities need a column for each class: delete `data.submit` (--submit)"

    def check(self, sample: SampleCells) -> None:
        if not self.task.has_classes or len(self.names) > 1:
            return
        sample.refuse_ranked(self.task.labels)
        if self.data.submit is None:
            sample.check_probabilities(self.task.labels, self.metric)
        elif self.metric.wants == "label":
            sample.check_flags(self.task.labels, self.metric)
