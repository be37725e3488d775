"""Weights by greedy selection, and the calibrated average of the runs that they choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pipeline.rows import Kind, Scores
from pipeline.scoring.calibration import (
    TINY,
    Calibration,
    Loss,
    logits,
    probabilities,
    rounded,
)
from pipeline.scoring.definition import Array, Floats
from pipeline.scoring.sample import Sample, at_most
from pipeline.settings.blend import Blending, Space

CELLS, ROWS = 150_000, 5000  # a run's few parameters are fitted on so many scores, or rows
LEVELS = np.linspace(0.0005, 0.9995, 1000)  # of the stored quantiles
# A ridge on each weight. A useless run calibrates to nearly flat logits, and would otherwise take a
# large weight to fit a little noise: its ridge is the larger, the less loss it saves by itself.
RIDGE, USELESS_RIDGE = 2.0, 100.0


@dataclass(frozen=True)
class Member:
    """How one run's scores are read."""

    floor: float  # what a score of 0 turns out to mean: closed gates are sometimes wrong
    calibration: Calibration
    quantiles: list[list[float]]  # by column, for rank blending

    def logits(self, kind: Kind, scores: Array) -> Floats:
        return self.calibration(logits(kind, scores, self.floor))

    def spread(self, kind: Kind, space: Space, scores: Array) -> Floats:
        """The scores in the space where they are averaged."""
        z = self.logits(kind, scores)
        if space != "rank":
            return z if space == "logit" else probabilities(kind, z)
        columns = zip(probabilities(kind, z).T, self.quantiles, strict=True)
        return np.array([_ranks(column, knots) for column, knots in columns]).T


def _ranks(values: Floats, quantiles: list[float]) -> Floats:
    knots, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
    return np.interp(values, knots, (LEVELS[first] + LEVELS[first + ties - 1]) / 2)


@dataclass(frozen=True)
class Mix:
    kind: Kind
    space: Space
    weights: dict[str, float]  # above 0, and summing to 1
    members: dict[str, Member]
    calibration: Calibration = Calibration()

    def __call__(self, scores: Mapping[str, Scores]) -> Floats:
        """The blend's logits, (units, width)."""
        mean: Any = sum(
            weight * self.members[run].spread(self.kind, self.space, scores[run])
            for run, weight in self.weights.items()
        )
        if self.space != "logit":
            mean = logits("binary" if self.space == "rank" else self.kind, mean)
        return self.calibration(mean)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Mix":
        def calibrated(entry: dict[str, Any]) -> dict[str, Any]:
            return {**entry, "calibration": Calibration(**entry["calibration"])}

        members = {run: Member(**calibrated(entry)) for run, entry in saved["members"].items()}
        return cls(**{**calibrated(saved), "members": members})


class Mixer:
    """Calibrates each run of a sample once, then fits a mix of any of them."""

    def __init__(self, sample: Sample, settings: Blending) -> None:
        self.kind, self.settings = sample.task.kind, settings
        units = at_most(len(sample.y), max(CELLS // sample.task.width, ROWS))
        self.loss = Loss(self.kind, sample.y[units])
        self.scores = {run: scores[units] for run, scores in sample.scores.items()}
        self.members = {run: self._member(scores) for run, scores in self.scores.items()}
        self.logits = {r: m.logits(self.kind, self.scores[r]) for r, m in self.members.items()}

    def _member(self, scores: Scores) -> Member:
        zeros = self.loss.y[scores == 0]
        floor = float(np.clip(zeros.sum() / (len(zeros) + 100), TINY, 0.05))
        z = logits(self.kind, scores, floor)
        calibration, quantiles = self.loss.calibrate(z), []
        if self.settings.space == "rank":
            p = probabilities(self.kind, calibration(z))
            quantiles = [rounded(np.quantile(c if len(c) else 0, LEVELS)) for c in p.T]
        return Member(floor, calibration, quantiles)

    @cached_property
    def _ridges(self) -> dict[str, float]:
        y = self.loss.y
        flat = logits(self.kind, np.broadcast_to(y.sum(0) / max(len(y), 1), y.shape))
        blind, *losses = (
            self.loss.value(z, probabilities(self.kind, z)) for z in (flat, *self.logits.values())
        )
        # Squared error is a log-likelihood only in units of the variance that is left.
        unit = max(2 * min(losses) / max(y.size, 1), 1e-6) if self.kind == "regression" else 1
        saved = np.maximum(blind - np.array(losses), 0) / unit
        return dict(zip(self.logits, unit * (RIDGE + USELESS_RIDGE / (1 + saved)), strict=True))

    def fit(self, runs: Sequence[str]) -> Mix:
        if len(runs) == 1:
            shares = np.ones(1)
        elif self.settings.weights:
            shares = np.array([self.settings.weights[run] for run in runs])
        else:
            shares = self._select(runs)
        weights = {r: float(s / shares.sum()) for r, s in zip(runs, shares, strict=True) if s}
        members = {run: self.members[run] for run in weights}
        if len(weights) == 1:
            return Mix(self.kind, "logit", weights, members)
        parts = (self.kind, self.settings.space, weights, members)
        return Mix(*parts, self.loss.calibrate(Mix(*parts)(self.scores)))

    def _select(self, names: Sequence[str]) -> Floats:
        """Greedy selection with replacement, each candidate judged as if calibrated again.

        Near a blend, the loss is quadratic in the weights, and so a candidate costs no pass over
        the rows. The second selection starts from the first one's blend.
        """
        inputs, runs = [self.logits[name] for name in names], len(names)
        ridge = np.diag([self._ridges[name] for name in names])
        counts = np.ones(runs)
        for _ in range(2):
            weights = counts / counts.sum()
            mean: Any = sum(w * z for w, z in zip(weights, inputs, strict=True) if w)
            calibration = self.loss.calibrate(mean)
            p = probabilities(self.kind, calibration(mean))
            gradient, hessian = self.loss.derivatives(inputs, p)
            through_bias = np.linalg.solve(hessian[runs:, runs:], hessian[runs:, :runs]).T
            gram = hessian[:runs, :runs] - through_bias @ hessian[runs:, :runs]
            slope = gradient[:runs] - through_bias @ gradient[runs:]
            pull = gram @ weights * calibration.scale - slope
            counts = _greedy(gram + ridge, pull, self.settings.rounds)
        return counts


def _greedy(gram: Floats, pull: Floats, rounds: int) -> Floats:
    """Whole-number weights w for the least `w @ gram @ w / 2 - pull @ w`, at their best scale."""
    counts, best, most = np.zeros(len(pull)), np.zeros(len(pull)), -np.inf
    for _ in range(rounds):
        trials = counts + np.eye(len(pull))
        gains = trials @ pull / np.sqrt(np.maximum((trials @ gram * trials).sum(1), 1e-12))
        gains = gains.astype(np.float32)  # equal runs stay equal, and the first wins
        counts = trials[gains.argmax()]
        if gains.max() > most:
            best, most = counts, gains.max()
    return best
