"""The nested estimate: each fold is answered by a blend fitted on the other folds alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.rows import Index, Rows
from pipeline.scoring.blend import Blend
from pipeline.scoring.decisions import decision_for
from pipeline.scoring.definition import Array, Metric, as_array
from pipeline.scoring.mix import ROWS, Mixer
from pipeline.scoring.sample import Sample
from pipeline.settings.blend import Blending

PARTS = 5  # that a hold-out is cut into
CELLS = 400_000  # scores of a run that a decision is tuned on: more would not move it


def validated(rows: Rows, scored: Sequence[int]) -> Index:
    return np.flatnonzero(rows.frame["fold"].isin(scored))


def parts_of(rows: Rows) -> list[Index]:
    """Validated rows by fold. One fold alone is cut by groups, and one group alone by rows."""
    if len(rows) < 2:
        raise UserError(f"{len(rows)} row is validated: raise `validation.holdout`, or use folds")
    part = rows.frame["fold"].to_numpy()
    if np.ptp(part) == 0:
        group = np.unique(rows.frame["group"], return_inverse=True)[1]
        group = group if group.any() else np.arange(len(rows))
        part = np.random.default_rng(0).permutation(group.max() + 1)[group] % PARTS
    return [np.flatnonzero(part == number) for number in np.unique(part)]


class Fitter:
    """Fits blends of any of a sample's runs to the rows at `index`."""

    def __init__(self, sample: Sample, index: Index, metric: Metric, settings: Blending) -> None:
        slow = metric.own or sample.task.kind == "substring"
        cells = max(CELLS // 4 if slow else CELLS, ROWS * sample.task.width)
        self.sample, self.metric = sample.draw(index, cells), metric
        self.mixer = Mixer(self.sample, settings)
        self.fitted: dict[Any, Blend] = {}

    def fit(self, runs: Sequence[str]) -> Blend:
        mix = self.mixer.fit(runs)
        key = tuple(mix.weights.items())
        if key not in self.fitted:
            kind = decision_for(self.sample.task, self.metric)
            decision = kind.tune(mix(self.sample.scores), self.sample, self.metric)
            self.fitted[key] = Blend(mix, decision, self.mixer.settings.folds)
        return self.fitted[key]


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
        self.held = [sample.take(part) for part in parts]
        others = (np.concatenate(parts[:k] + parts[k + 1 :]) for k in range(len(parts)))
        self.fitters = [Fitter(sample, index, metric, settings) for index in others]
        self.order = np.argsort(np.concatenate(parts))

    def estimate(self, runs: Sequence[str]) -> Estimate:
        metric, task = self.metric, self.sample.task
        logits, answers, tallies = np.empty_like(self.sample.y), [], []
        for part, held, fitter in zip(self.parts, self.held, self.fitters, strict=True):
            blend = fitter.fit(runs)
            logits[self.sample.units(part)] = z = blend.mix(held.scores)
            answers.append(as_array(blend.decision(z, held)))
            tallies.append(metric.tally(held.truth, answers[-1], task))
        every = np.concatenate(answers)[self.order]
        whole = sum(tallies) if metric.additive else metric.tally(self.sample.truth, every, task)
        score = float(metric.total(np.asarray(whole)))
        if not np.isfinite(score):
            raise UserError(f"the metric '{metric.name}' gave {score}: it must give a number")
        return Estimate(score, [float(metric.total(t)) for t in tallies], every, logits)
