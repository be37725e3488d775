"""The step from the blend's logits to answers, tuned to the competition's metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from foldwise.core.dataset import Answers
from foldwise.metrics.definition import Array, Floats, Metric
from foldwise.tasks.logits import TINY, from_logits, rounded
from foldwise.tasks.sample import Batch, Sample
from foldwise.tasks.search import flat_peak, grid_over

ONE_BY_ONE = 20  # more columns than this have too few rows each to be tuned one at a time


DECISIONS: dict[str, type["Decision"]] = {}  # by the name that a stored blend gives each


class Decision(ABC):
    """Subclasses are dataclasses, whose fields a blend stores. `z` is (units, width) logits."""

    stored_as: ClassVar[str]  # the class's name, unless it sets another
    slow: ClassVar[bool] = False  # whether to tune it on fewer rows

    def __init_subclass__(cls) -> None:
        cls.stored_as = vars(cls).get("stored_as", cls.__name__)
        DECISIONS[cls.stored_as] = cls

    @classmethod
    @abstractmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self: ...

    @abstractmethod
    def __call__(self, z: Floats, batch: Batch) -> Answers: ...


def _objective(sample: Sample, metric: Metric) -> Callable[[Array], float]:
    """The score of some answers, signed so that higher is better."""
    truth = np.asfortranarray(sample.truth)
    return lambda answers: metric.sign * metric.measure(truth, answers, sample.task)


def _rarity(counts: Floats) -> Floats:
    """Centred negative log frequencies, smoothed as far as the counts differ by chance alone.

    Otherwise offsets would favour whichever classes happen to be in the rows that they are tuned
    on. The pseudo-count is the moment estimate for Poisson counts with gamma-distributed rates.
    """
    excess = counts.var() - counts.mean()
    if excess <= 0:
        return np.zeros(len(counts))
    rarity = -np.log(counts + max(counts.mean() ** 2 / excess, 1.0))
    return rarity - rarity.mean()


@dataclass(frozen=True)
class Labels(Decision):
    """Offsets to the logits. Of classes, the highest wins; an independent label must exceed 0."""

    offsets: list[float]
    never_empty: bool = False  # whether a row gets at least its most likely label

    def __call__(self, z: Floats, batch: Batch) -> Array:
        if batch.task.link.exclusive:
            return (z + self.offsets).argmax(1)
        flags = (z > -np.array(self.offsets)).astype(np.int64)
        if self.never_empty:
            flags[np.arange(len(z)), (z + self.offsets).argmax(1)] = 1
        return flags[:, 0] if batch.task.has_classes else flags

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        objective, width, offsets = _objective(sample, metric), z.shape[1], np.zeros(z.shape[1])
        never_empty = not sample.task.has_classes and bool(sample.y.any(1).all())

        def line_search(direction: Floats, grid: Floats) -> Floats:
            def at(t: float) -> float:
                return objective(cls(list(offsets + t * direction), never_empty)(z, sample))

            return direction * flat_peak(at, grid)

        def for_class(column: int) -> float:
            rivals = z + offsets
            rivals[:, column] = -np.inf
            rival, behind = rivals.argmax(1), rivals.max(1) - z[:, column]
            to_column = column - rival
            return flat_peak(
                lambda t: objective(rival + to_column * (t > behind)), grid_over(behind)
            )

        def for_label(column: int) -> float:
            answers = cls(list(offsets))(z, sample)

            def at(offset: float) -> float:
                answers[:, column] = z[:, column] > -offset
                return objective(answers)

            return flat_peak(at, grid_over(-z[:, column]), offsets[column])

        exclusive = sample.task.link.exclusive
        if not exclusive:
            offsets += line_search(np.ones(width), grid_over(-z))
        if metric.odd_class in sample.task.labels:
            odd = sample.task.labels.index(metric.odd_class)
            offsets[odd] = for_class(odd)
        elif width > ONE_BY_ONE:
            if (rarity := _rarity(sample.y.sum(0, dtype=float))).any():
                offsets += line_search(rarity, np.linspace(-0.5, 1.5, 17))
        elif width > 1:
            for column in np.argsort(-sample.y.sum(0), kind="stable"):  # the commonest first
                offsets[column] = (for_class if exclusive else for_label)(column)
        return cls(rounded(offsets), never_empty)


@dataclass(frozen=True)
class Values(Decision):
    """Probabilities, or values within the range of the training targets.

    Built-in metrics take them as they are. For a user's, `tune` shifts and stretches the logits.
    """

    low: list[float]
    high: list[float]
    centre: list[float]
    shift: list[float]
    stretch: float = 1.0

    def __call__(self, z: Floats, batch: Batch) -> Array:
        moved = self.stretch * (z - self.centre) + self.centre + self.shift
        values = np.clip(from_logits(batch.task.link, moved), self.low, self.high)
        return np.ascontiguousarray(values, np.float32)

    @classmethod
    def untuned(cls, sample: Sample) -> Self:
        y, none = sample.y, [0.0] * sample.task.width
        if not sample.task.link.probabilistic:
            return cls(y.min(0).tolist(), y.max(0).tolist(), rounded(y.mean(0)), none)
        return cls([TINY], [1 - TINY], none, none)

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        best, probabilistic = cls.untuned(sample), sample.task.link.probabilistic
        reach = np.full(z.shape[1], 3.0) if probabilistic else (z - sample.y).std(0) * 2
        objective, grid = _objective(sample, metric), np.linspace(-1, 1, 21)

        def line_search(direction: Floats) -> Any:
            def shifted(t: float) -> Values:
                return replace(best, shift=rounded(best.shift + t * direction))

            return shifted(flat_peak(lambda t: objective(shifted(t)(z, sample)), grid))

        for direction in np.diag(reach) if len(reach) <= ONE_BY_ONE else [reach]:
            best = line_search(direction)
        power = flat_peak(lambda t: objective(replace(best, stretch=3**t)(z, sample)), grid)
        return replace(best, stretch=3**power)


@dataclass(frozen=True)
class Grades(Decision):
    """A regression whose metric wants labels: values are cut into those seen in training."""

    grades: list[float]
    cuts: list[float]

    def __call__(self, z: Floats, batch: Batch) -> Array:
        return np.array(self.grades, np.float32)[np.searchsorted(self.cuts, z)]

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        grades, objective = np.unique(sample.y).astype(float), _objective(sample, metric)
        cuts, mean = (grades[1:] + grades[:-1]) / 2, float(sample.y.mean())

        def cut_at(at: Floats) -> Any:
            return cls(grades.tolist(), rounded(np.sort(at)))

        def line_search(direction: Floats) -> Floats:
            grid = np.linspace(-1, 1, 21)
            return direction * flat_peak(
                lambda t: objective(cut_at(cuts + t * direction)(z, sample)), grid
            )

        cuts += line_search(
            cuts - mean
        )  # a regression's values lie nearer the mean than the grades do
        for direction in np.diag(np.diff(grades) / 2) if len(cuts) <= ONE_BY_ONE else []:
            cuts += line_search(direction)
        return cut_at(cuts)
