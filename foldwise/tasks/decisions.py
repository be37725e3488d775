"""The step from the blend's logits to answers, tuned to the competition's metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from foldwise.core.dataset import Answers
from foldwise.core.task import Task
from foldwise.ensemble.calibration import TINY, probabilities, rounded
from foldwise.metrics.definition import Array, Floats, Metric
from foldwise.tasks.decoding import Spans, Substring
from foldwise.tasks.sample import Batch, Sample
from foldwise.tasks.search import flat_peak, grid_over

ONE_BY_ONE = 20  # more columns than this have too few rows each to be tuned one at a time


class Decision(Protocol):
    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self: ...

    def __call__(self, z: Floats, batch: Batch) -> Answers: ...


def _judge(sample: Sample, metric: Metric) -> Callable[[Array], float]:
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
class Labels:
    """Offsets to the logits. The highest class wins; a lone label needs to be above 0."""

    offsets: list[float]
    never_empty: bool = False  # of several labels, a row gets its likeliest at least

    def __call__(self, z: Floats, batch: Batch) -> Array:
        if batch.task.kind == "multiclass":
            return (z + self.offsets).argmax(1)
        flags = (z > -np.array(self.offsets)).astype(np.int64)
        if self.never_empty:
            flags[np.arange(len(z)), (z + self.offsets).argmax(1)] = 1
        return flags[:, 0] if batch.task.kind == "binary" else flags

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        judge, width, offsets = _judge(sample, metric), z.shape[1], np.zeros(z.shape[1])
        never_empty = sample.task.kind == "multilabel" and bool(sample.y.any(1).all())

        def along(way: Floats, grid: Floats) -> Floats:
            def at(t: float) -> float:
                return judge(cls(list(offsets + t * way), never_empty)(z, sample))

            return way * flat_peak(at, grid)

        def for_class(column: int) -> float:
            rivals = z + offsets
            rivals[:, column] = -np.inf
            rival, behind = rivals.argmax(1), rivals.max(1) - z[:, column]
            to_column = column - rival
            return flat_peak(lambda t: judge(rival + to_column * (t > behind)), grid_over(behind))

        def for_label(column: int) -> float:
            answers = cls(list(offsets))(z, sample)

            def at(offset: float) -> float:
                answers[:, column] = z[:, column] > -offset
                return judge(answers)

            return flat_peak(at, grid_over(-z[:, column]), offsets[column])

        multiclass = sample.task.kind == "multiclass"
        if not multiclass:
            offsets += along(np.ones(width), grid_over(-z))
        if metric.odd_class in sample.task.labels:
            odd = sample.task.labels.index(metric.odd_class)
            offsets[odd] = for_class(odd)
        elif width > ONE_BY_ONE:
            if (rarity := _rarity(sample.y.sum(0, dtype=float))).any():
                offsets += along(rarity, np.linspace(-0.5, 1.5, 17))
        elif width > 1:
            for column in np.argsort(-sample.y.sum(0), kind="stable"):  # the commonest first
                offsets[column] = (for_class if multiclass else for_label)(column)
        return cls(rounded(offsets), never_empty)


@dataclass(frozen=True)
class Values:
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
        values = np.clip(probabilities(batch.task.kind, moved), self.low, self.high)
        return np.ascontiguousarray(values, np.float32)

    @classmethod
    def untuned(cls, sample: Sample) -> Self:
        y, none = sample.y, [0.0] * sample.task.width
        if sample.task.kind == "regression":
            return cls(y.min(0).tolist(), y.max(0).tolist(), rounded(y.mean(0)), none)
        return cls([TINY], [1 - TINY], none, none)

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        best, regression = cls.untuned(sample), sample.task.kind == "regression"
        reach = (z - sample.y).std(0) * 2 if regression else np.full(z.shape[1], 3.0)
        judge, grid = _judge(sample, metric), np.linspace(-1, 1, 21)

        def along(way: Floats) -> Any:
            def shifted(t: float) -> Values:
                return replace(best, shift=rounded(best.shift + t * way))

            return shifted(flat_peak(lambda t: judge(shifted(t)(z, sample)), grid))

        for way in np.diag(reach) if len(reach) <= ONE_BY_ONE else [reach]:
            best = along(way)
        power = flat_peak(lambda t: judge(replace(best, stretch=3**t)(z, sample)), grid)
        return replace(best, stretch=3**power)


@dataclass(frozen=True)
class Grades:
    """A regression whose metric wants labels: values are cut into those seen in training."""

    grades: list[float]
    cuts: list[float]

    def __call__(self, z: Floats, batch: Batch) -> Array:
        return np.array(self.grades, np.float32)[np.searchsorted(self.cuts, z)]

    @classmethod
    def tune(cls, z: Floats, sample: Sample, metric: Metric) -> Self:
        grades, judge = np.unique(sample.y).astype(float), _judge(sample, metric)
        cuts, mean = (grades[1:] + grades[:-1]) / 2, float(sample.y.mean())

        def cut_at(at: Floats) -> Any:
            return cls(grades.tolist(), rounded(np.sort(at)))

        def along(way: Floats) -> Floats:
            grid = np.linspace(-1, 1, 21)
            return way * flat_peak(lambda t: judge(cut_at(cuts + t * way)(z, sample)), grid)

        cuts += along(cuts - mean)  # a regression's values lie nearer the mean than the grades do
        for way in np.diag(np.diff(grades) / 2) if len(cuts) <= ONE_BY_ONE else []:
            cuts += along(way)
        return cut_at(cuts)


DECISIONS: dict[str, type[Decision]] = {
    kind.__name__: kind for kind in (Labels, Values, Grades, Spans, Substring)
}


def decision_for(task: Task, metric: Metric) -> type[Decision]:
    if task.per_character:
        return Spans if task.kind == "spans" else Substring
    if metric.wants == "score":
        return Values
    return Grades if task.kind == "regression" else Labels
