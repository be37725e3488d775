"""The nested estimate: each fold is answered by a blend fitted on the other folds alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.config.blend import Blending
from foldwise.core.dataset import Dataset, Index
from foldwise.core.errors import FoldwiseError
from foldwise.ensemble.blend import Blend
from foldwise.ensemble.fitter import Fitter
from foldwise.ensemble.ranking import aligned, is_ranking
from foldwise.metrics.definition import Array, Metric, as_array
from foldwise.metrics.gains import random_parts
from foldwise.tasks.sample import Sample

PARTS = 5  # that a hold-out is cut into


def validated(rows: Dataset, scored: Sequence[int]) -> Index:
    return np.flatnonzero(rows.frame["fold"].isin(scored))


def parts_of(rows: Dataset) -> list[Index]:
    """Validated rows by fold. One fold alone is cut by groups, and one group alone by rows."""
    if len(rows) < 2:
        raise FoldwiseError(
            f"{len(rows)} row is validated: raise `validation.holdout`, or use folds"
        )
    part = rows.frame["fold"].to_numpy()
    if np.ptp(part) == 0:
        group = np.unique(rows.frame["group"], return_inverse=True)[1]
        group = group if group.any() else np.arange(len(rows))
        part = random_parts(group, PARTS)
    return [np.flatnonzero(part == number) for number in np.unique(part)]


@dataclass(frozen=True)
class Estimate:
    score: float
    by_part: list[float]
    answers: Array  # (rows, ...)
    logits: Array  # (units, width)


class Nested:
    def __init__(
        self, sample: Sample, parts: list[Index], metric: Metric, settings: Blending
    ) -> None:
        self.sample, self.parts, self.metric = sample, parts, metric
        self.ranking = is_ranking(metric, sample)
        others = (np.concatenate(parts[:k] + parts[k + 1 :]) for k in range(len(parts)))
        self.fitters = [Fitter(sample, index, metric, settings) for index in others]
        self.order = np.argsort(np.concatenate(parts))

    def estimate(self, runs: Sequence[str]) -> Estimate:
        """Of the blend of these runs, with whatever earns its place in each fold."""
        blends = [fitter.fit(runs) for fitter in self.fitters]
        return self._estimate(aligned(blends, self.sample) if self.ranking else blends)

    def alone(self, run: str) -> Estimate:
        """Of a run's own predictions and the decision, with no calibration."""
        return self._estimate([fitter.alone(run) for fitter in self.fitters])

    def _estimate(self, blends: list[Blend]) -> Estimate:
        metric, task = self.metric, self.sample.task
        logits, answers, tallies = np.empty_like(self.sample.y), [], []
        for part, blend in zip(self.parts, blends, strict=True):
            held = self.sample.take(part)
            logits[self.sample.units(part)] = z = blend.mix(held.predictions)
            answers.append(as_array(blend.decision(z, held)))
            tallies.append(metric.tally(held.truth, answers[-1], task))
        every = np.concatenate(answers)[self.order]
        whole = sum(tallies) if metric.additive else metric.tally(self.sample.truth, every, task)
        score = float(metric.total(np.asarray(whole)))
        if not np.isfinite(score):
            raise FoldwiseError(f"the metric '{metric.name}' gave {score}: it must give a number")
        return Estimate(score, [float(metric.total(t)) for t in tallies], every, logits)
