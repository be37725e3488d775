"""What every answer format does: parse, write and check one spelling of answers in a table."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from foldwise.config.competition import Data
from foldwise.core.dataset import Answers, Dataset, Index, Predictions
from foldwise.core.task import Task
from foldwise.data.formats.sample_cells import SampleCells
from foldwise.data.readers.table import Table
from foldwise.metrics.definition import Metric

Columns = list[Any]  # for each answer column, a list of strings or an array of numbers


def submits_probabilities(data: Data, metric: Metric) -> bool:
    """Without `data.submit`, a submission holds what the metric scores."""
    return data.submit == "probability" if data.submit else metric.wants == "score"


@dataclass(frozen=True)
class AnswerFormat(ABC):
    """The format of some columns: the training targets, or the submission's answers.

    Methods take a `table` with one row for each of `rows`, unless the format `repeats_ids`. The
    rows may lack their texts.
    """

    tasks: ClassVar[tuple[str, ...]]  # the kinds of task whose answers it can spell
    holds_probabilities: ClassVar[bool] = False
    repeats_ids: ClassVar[bool] = False  # whether an answer takes any number of a table's rows
    holds_offsets: ClassVar[bool] = False  # whether cells refer to places in the texts

    data: Data
    task: Task
    metric: Metric
    names: tuple[str, ...]  # the columns, in the order of the task's outputs
    id_column: str | None = None

    def is_chosen(self) -> bool:
        """Whether the keys under `data` ask for this format, among those of the task."""
        return True

    @property
    def description(self) -> str:
        """How `foldwise add` describes the answers in its summary."""
        return ""

    @property
    def column_counts(self) -> set[int]:
        """The numbers of columns that the task's answers may take, given the keys."""
        return {1}

    # Parsing

    def normalised(self, table: Table) -> Table:
        """A source or gold table, with its answers rewritten as `labelled` expects them."""
        return table

    @abstractmethod
    def labelled(self, table: Table, rows: Dataset) -> Dataset:
        """The rows with their targets."""

    def gold(self, table: Table, rows: Dataset) -> Dataset:
        """The rows with the right answers, from a file that is laid out like a submission."""
        return self.labelled(table, rows)

    @abstractmethod
    def read(self, table: Table, rows: Dataset) -> Answers:
        """A submission's answers."""

    def unseen(self, table: Table) -> NDArray[np.bool_]:
        """The rows of a held-out file whose label the training set lacks."""
        return np.zeros(len(table), bool)

    # Writing

    def as_submitted(self, answers: Answers) -> Answers:
        """The answers as they would be read back. A lossless format returns the same object."""
        return answers

    @abstractmethod
    def write(self, rows: Dataset, answers: Answers, sample: SampleCells | None) -> Columns:
        """The cells of the answer columns."""

    def owners(self, answers: Answers) -> Index:
        """For each row that `write` gives, the row of the dataset that it answers."""
        return np.arange(len(answers))

    # Checking

    def problems(self) -> Iterator[str]:
        """Why the keys rule out a submission in this format, each with its fix."""
        return iter(())

    def check(self, sample: SampleCells) -> None:  # noqa: B027
        """Refuse to write cells that would be unlike the sample submission's."""


class RowFormat(AnswerFormat):
    """A format for tasks with one vector of outputs for each row."""

    @property
    def column_counts(self) -> set[int]:
        if self.task.has_classes or self.data.label_list:
            return {1, len(self.task.labels)}
        return {self.task.width}

    @abstractmethod
    def targets(self, table: Table) -> Predictions:
        """(rows, width) the targets."""

    def labelled(self, table: Table, rows: Dataset) -> Dataset:
        return replace(rows, y=self.targets(table))

    def read(self, table: Table, rows: Dataset) -> Answers:
        return self.task.truth(self.labelled(table, rows))
