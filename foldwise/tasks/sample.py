"""Rows with their runs' predictions, as the blend sees them: a unit is a row, or a word."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.task import Task
from foldwise.metrics.definition import Array, truth_of
from foldwise.metrics.gains import random_parts
from foldwise.tasks.words import Words

# A fit reads at least ROWS rows, unless so many classes would make them over WIDE times its budget.
ROWS, WIDE = 5000, 7


@dataclass(frozen=True)
class Batch:
    task: Task
    predictions: dict[str, Predictions]  # by run, (units, width)
    words: Words | None  # where the task's predictions are per character

    @staticmethod
    def of(rows: Dataset, predictions: Mapping[str, Predictions]) -> "Batch":
        if not rows.task.per_character:
            return Batch(rows.task, dict(predictions), None)
        words = Words.of(rows)
        return Batch(rows.task, {run: words.means(p) for run, p in predictions.items()}, words)

    @property
    def text(self) -> Words:
        """`words`, for code that handles per-character tasks only."""
        if self.words is None:
            raise ValueError("this task's predictions are per row")
        return self.words

    def units(self, index: Index) -> Index:
        return index if self.words is None else self.words.units(index)


@dataclass(frozen=True)
class Sample(Batch):
    """A batch with its labels."""

    y: Predictions  # (units, width)
    truth: Array  # (rows,) as metrics take it
    split: Index | None = None  # (rows, 2): each row's fold and group, where they are known

    @staticmethod
    def of(rows: Dataset, predictions: Mapping[str, Predictions]) -> "Sample":
        batch = Batch.of(rows, predictions)
        y = rows.hard_targets if batch.words is None else batch.words.means(rows.hard_targets)
        split = rows.frame[["fold", "group"]].to_numpy(np.int64) if "fold" in rows.frame else None
        return Sample(batch.task, batch.predictions, batch.words, y, truth_of(rows), split)

    @property
    def groups(self) -> Index:
        """(rows,) numbered from 0."""
        if self.split is None:
            return np.arange(len(self.truth))
        return np.unique(self.split[:, 1], return_inverse=True)[1]

    def parts(self, most: int) -> Index:
        """(rows,) at most `most` parts, made of whole folds. One fold alone is cut by groups."""
        if self.split is not None and np.ptp(self.split[:, 0]):
            return np.unique(self.split[:, 0], return_inverse=True)[1] % most
        return random_parts(self.groups, most)

    def by_unit(self, values: Array) -> Array:
        """A value for each row, repeated for each of its units."""
        return values if self.words is None else np.repeat(values, self.words.counts)

    def take(self, index: Index) -> "Sample":
        units = self.units(index)
        predictions = {run: values[units] for run, values in self.predictions.items()}
        words = self.words and self.words.take(index)
        split = None if self.split is None else self.split[index]
        return Sample(self.task, predictions, words, self.y[units], self.truth[index], split)

    def draw(self, index: Index, cells: int) -> "Sample":
        """The rows at `index`, or as many at random as hold about `cells` values of a run."""
        cells = units_within(cells, self.task.width) * self.task.width
        held = len(index) * self.y.size / len(self.truth)
        return self.take(index[at_most(len(index), int(len(index) * cells / max(held, 1)) + 1)])


def units_within(cells: int, width: int) -> int:
    """How many units a fit may read, on a budget of `cells` matrix entries."""
    return max(cells // width, min(ROWS, WIDE * cells // width), 2)


def at_most(count: int, limit: int) -> Index:
    """`limit` of the numbers below `count`, in order, and the same ones every time."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))
