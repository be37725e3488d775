"""A user's format as an answer format.

Its cells are translated to and from the task's usual built-in format, which does the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.dataset import Answers, Dataset
from foldwise.data.formats import labels
from foldwise.data.formats.base import AnswerFormat, Columns, submits_probabilities
from foldwise.data.formats.builtin import builtin_format
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.formats.user import UserFormat
from foldwise.data.readers.table import Table, table_of
from foldwise.metrics.definition import as_array


@dataclass(frozen=True, kw_only=True)
class CustomFormat(AnswerFormat):
    spelling: UserFormat

    @cached_property
    def _builtin(self) -> AnswerFormat:
        return builtin_format(self.data, self.task, self.metric, self.names)

    @property
    def _with_probabilities(self) -> bool:
        return self.task.is_classification and submits_probabilities(self.data, self.metric)

    @property
    def description(self) -> str:
        return f"the format {self.spelling.name}"

    def normalised(self, table: Table) -> Table:
        return self.spelling.translated(table, self.names, self.data.unlabelled)

    def labelled(self, table: Table, rows: Dataset) -> Dataset:
        return self._builtin.labelled(table, rows)

    def gold(self, table: Table, rows: Dataset) -> Dataset:
        return self._builtin.gold(table, rows)

    def unseen(self, table: Table) -> NDArray[np.bool_]:
        return self._builtin.unseen(table)

    def read(self, table: Table, rows: Dataset) -> Answers:
        if self._with_probabilities:
            found = self.spelling.probabilities(table, self.names[0], self.task.labels)
            return found[:, -self.task.width :]
        return self._builtin.read(self.spelling.translated(table, self.names), rows)

    def as_submitted(self, answers: Answers) -> Answers:
        """Written and read back, since the format may round or drop a part of an answer."""
        if not len(answers):
            return answers.copy()
        if isinstance(answers, list):
            return self._round_trip(answers)
        if answers.dtype == object:  # spans or strings
            return as_array(self._round_trip(answers))
        # Tuning calls this many times, and there are few distinct labels.
        axis = 0 if answers.ndim > 1 else None
        distinct, inverse = np.unique(answers, axis=axis, return_inverse=True)
        return np.asarray(self._round_trip(distinct))[inverse.ravel()]

    def _round_trip(self, answers: Answers) -> Answers:
        rows = Dataset(self.task, pd.DataFrame(index=range(len(answers))))
        places = np.tile(np.arange(len(answers))[:, None] + 2, 2)
        cells = self.write(rows, answers, None)
        table = table_of(Path(f"what {self.spelling.file} writes"), self.names, cells, places)
        return labels.as_scored(self.read(table, rows), self.task, self.metric)

    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        values: list[Any]
        if self._with_probabilities:
            matrix = labels.by_label(answers, self.task).astype(float)
            values = [dict(zip(self.task.labels, row, strict=True)) for row in matrix.tolist()]
        else:
            values = list(
                map(self.spelling.plain.load, self._builtin.write(rows, answers, None)[0])
            )
        return [self.spelling.cells(values)]

    def problems(self) -> Iterator[str]:
        return iter(()) if self._with_probabilities else self._builtin.problems()
