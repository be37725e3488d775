"""Rows with their runs' scores, as the blend sees them: a unit is a row, or a word."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.rows import Index, Rows, Scores, Task
from pipeline.scoring.definition import Array, truth_of
from pipeline.scoring.words import Words


@dataclass(frozen=True)
class Batch:
    task: Task
    scores: dict[str, Scores]  # by run, (units, width)
    words: Words | None  # where the task's scores are per character

    @staticmethod
    def of(rows: Rows, scores: Mapping[str, Scores]) -> "Batch":
        if not rows.task.per_character:
            return Batch(rows.task, dict(scores), None)
        words = Words.of(rows)
        return Batch(rows.task, {run: words.means(s) for run, s in scores.items()}, words)

    @property
    def text(self) -> Words:
        if self.words is None:
            raise ValueError("this task's scores are per row")
        return self.words

    def units(self, index: Index) -> Index:
        return index if self.words is None else self.words.units(index)


@dataclass(frozen=True)
class Sample(Batch):
    """A batch with its labels."""

    y: Scores  # (units, width)
    truth: Array  # (rows,) as metrics take it

    @staticmethod
    def of(rows: Rows, scores: Mapping[str, Scores]) -> "Sample":
        batch = Batch.of(rows, scores)
        y = rows.targets if batch.words is None else batch.words.means(rows.targets)
        return Sample(batch.task, batch.scores, batch.words, y, truth_of(rows))

    def take(self, index: Index) -> "Sample":
        units = self.units(index)
        scores = {run: values[units] for run, values in self.scores.items()}
        words = self.words and self.words.take(index)
        return Sample(self.task, scores, words, self.y[units], self.truth[index])

    def draw(self, index: Index, cells: int) -> "Sample":
        """The rows at `index`, or as many at random as hold about `cells` scores of a run."""
        held = len(index) * self.y.size / len(self.truth)
        return self.take(index[at_most(len(index), int(len(index) * cells / max(held, 1)) + 1)])


def at_most(count: int, limit: int) -> Index:
    """`limit` of the numbers below `count`, in order, and the same ones every time."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))
