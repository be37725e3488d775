"""Weights by greedy selection, and the average of the runs that they choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.config.blend import Blending, Space
from foldwise.core.dataset import Predictions
from foldwise.core.links import SIGMOID, Link
from foldwise.ensemble.calibration import Calibration, Loss
from foldwise.metrics.definition import Array, Floats
from foldwise.tasks import task_named
from foldwise.tasks.logits import TINY, from_logits, rounded, to_logits
from foldwise.tasks.sample import Sample, at_most, units_within

CELLS = 150_000  # a run's few parameters are fitted on so many of its predictions
LEVELS, FEWEST_LEVELS, KNOTS = 1000, 20, 50_000  # stored quantiles: of a column, and of a run
# A ridge on each weight. A useless run calibrates to nearly flat logits, and would otherwise take a
# large weight to fit a little noise: its ridge is the larger, the less loss it saves by itself.
RIDGE, USELESS_RIDGE = 2.0, 100.0


@dataclass(frozen=True)
class Member:
    """How one run's predictions are calibrated and ranked."""

    floor: float  # what a prediction of 0 really means: closed gates are sometimes wrong
    calibration: Calibration
    quantiles: list[list[float]]  # by column, for rank blending

    def logits(self, link: Link, predictions: Array) -> Floats:
        return self.calibration(to_logits(link, predictions, self.floor))

    def in_space(self, link: Link, space: Space, predictions: Array) -> Floats:
        """The predictions in the space where they are averaged."""
        z = self.logits(link, predictions)
        if space != "rank":
            return z if space == "logit" else from_logits(link, z)
        columns = zip(from_logits(link, z).T, self.quantiles, strict=True)
        return np.array([_ranks(column, knots) for column, knots in columns]).T


PLAIN = Member(TINY, Calibration(), [])  # a run's predictions as they are


def _levels(count: int) -> Floats:
    return np.linspace(0.5 / count, 1 - 0.5 / count, count)


def _ranks(values: Floats, quantiles: list[float]) -> Floats:
    knots, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
    levels = _levels(len(quantiles))
    return np.interp(values, knots, (levels[first] + levels[first + ties - 1]) / 2)


@dataclass(frozen=True)
class Mix:
    kind: str  # the task's
    space: Space
    weights: dict[str, float]  # above 0, and summing to 1
    members: dict[str, Member]
    calibration: Calibration = Calibration()

    def __call__(self, predictions: Mapping[str, Predictions]) -> Floats:
        """The blend's logits, (units, width)."""
        link = task_named(self.kind).link
        mean: Any = sum(
            weight * self.members[run].in_space(link, self.space, predictions[run])
            for run, weight in self.weights.items()
        )
        if self.space != "logit":
            mean = to_logits(SIGMOID if self.space == "rank" else link, mean)
        return self.calibration(mean)

    @property
    def calibrated(self) -> bool:
        return any(member.calibration != PLAIN.calibration for member in self.members.values())

    @property
    def key(self) -> tuple[Any, ...]:
        """Tells apart the mixes of one `Mixer`."""
        return self.calibrated, *self.weights.items()

    @classmethod
    def plain(cls, kind: str, run: str) -> "Mix":
        return cls(kind, "logit", {run: 1.0}, {run: PLAIN})

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Mix":
        def calibrated(entry: dict[str, Any]) -> dict[str, Any]:
            scale, bias = entry["calibration"]["scale"], entry["calibration"]["bias"]
            return {**entry, "calibration": Calibration(scale, tuple(bias))}

        members = {run: Member(**calibrated(entry)) for run, entry in saved["members"].items()}
        return cls(**{**calibrated(saved), "members": members})


class Mixer:
    """Calibrates each run of a sample once, then fits a mix of any of them."""

    def __init__(self, sample: Sample, settings: Blending) -> None:
        self.kind, self.link, self.settings = sample.task.kind, sample.task.link, settings
        units = at_most(len(sample.y), units_within(CELLS, sample.task.width))
        self.loss = Loss(self.link, sample.y[units])
        self.predictions = {
            run: predictions[units] for run, predictions in sample.predictions.items()
        }
        self.members = {
            run: self._member(predictions) for run, predictions in self.predictions.items()
        }

    def _member(self, predictions: Predictions) -> Member:
        zeros = self.loss.y[predictions == 0]
        floor = float(np.clip(zeros.sum() / (len(zeros) + 100), TINY, 0.05))
        z = to_logits(self.link, predictions, floor)
        calibration, quantiles = self.loss.calibrate(z), []
        if self.settings.space == "rank":
            p = from_logits(self.link, calibration(z)) if len(z) else np.zeros((1, z.shape[1]))
            levels = _levels(min(max(KNOTS // z.shape[1], FEWEST_LEVELS), LEVELS))
            quantiles = [rounded(column) for column in np.quantile(p, levels, axis=0).T]
        return Member(floor, calibration, quantiles)

    def _member_of(self, run: str, calibrated: bool) -> Member:
        return self.members[run] if calibrated else PLAIN

    def _logits(self, run: str, calibrated: bool) -> Floats:
        return self._member_of(run, calibrated).logits(self.link, self.predictions[run])

    @cached_property
    def losses(self) -> dict[str, float]:
        """Each run's loss once it is calibrated."""
        return {
            run: float(self.loss.by_unit(self._logits(run, True)).sum()) for run in self.predictions
        }

    @cached_property
    def _ridges(self) -> dict[str, float]:
        y, losses = self.loss.y, np.array(list(self.losses.values()))
        flat = to_logits(self.link, np.broadcast_to(y.sum(0) / max(len(y), 1), y.shape))
        # Squared error is a log-likelihood only in units of the variance that is left.
        unit = 1 if self.link.probabilistic else max(2 * min(losses) / max(y.size, 1), 1e-6)
        saved = np.maximum(self.loss.by_unit(flat).sum() - losses, 0) / unit
        return dict(zip(self.losses, unit * (RIDGE + USELESS_RIDGE / (1 + saved)), strict=True))

    def fit(self, runs: Sequence[str], calibrated: bool) -> Mix:
        if len(runs) == 1:
            counts = np.ones(1)
        elif self.settings.weights:
            counts = np.array([self.settings.weights[run] for run in runs])
        else:
            counts = self._select(runs, calibrated)
        weights = {r: float(s / counts.sum()) for r, s in zip(runs, counts, strict=True) if s}
        members = {run: self._member_of(run, calibrated) for run in weights}
        if len(weights) == 1:
            return Mix(self.kind, "logit", weights, members)
        mix = Mix(self.kind, self.settings.space, weights, members)
        if not calibrated:
            return mix
        return replace(mix, calibration=self.loss.calibrate(mix(self.predictions)))

    def _select(self, names: Sequence[str], calibrated: bool) -> Floats:
        """Greedy selection with replacement. If `calibrated`, each candidate is scored as if it
        were calibrated again.

        Near a blend, the loss is quadratic in the weights, and so a candidate costs no pass over
        the rows. The second selection starts from the first one's blend.
        """
        inputs = [self._logits(name, calibrated) for name in names]
        ridge = np.diag([self._ridges[name] for name in names])
        counts = np.ones(len(names))
        for _ in range(2):
            weights = counts / counts.sum()
            mean: Any = sum(w * z for w, z in zip(weights, inputs, strict=True) if w)
            calibration = self.loss.calibrate(mean) if calibrated else Calibration()
            quadratic = self.loss.derivatives(inputs, from_logits(self.link, calibration(mean)))
            slope, gram = (
                quadratic.profiled()
                if calibrated
                else (quadratic.scale_gradient, quadratic.scale_hessian)
            )
            pull = gram @ weights * calibration.scale - slope
            counts = _greedy(gram + ridge, pull, self.settings.rounds, rescaled=calibrated)
        return counts


def _greedy(gram: Floats, pull: Floats, rounds: int, rescaled: bool) -> Floats:
    """Whole-number weights w for the least `w @ gram @ w / 2 - pull @ w`: at their best scale if
    `rescaled`, and otherwise scaled to sum to 1."""
    counts, best, most = np.zeros(len(pull)), np.zeros(len(pull)), -np.inf
    if not rescaled:  # gains are taken from the first run's, or rounding would swamp them
        start = np.eye(len(pull))[0]
        pull = pull - gram @ start
    for total in range(1, rounds + 1):
        trials = counts + np.eye(len(pull))
        if rescaled:
            gains = trials @ pull / np.sqrt(np.maximum((trials @ gram * trials).sum(1), 1e-12))
        else:
            steps = trials / total - start
            gains = steps @ pull - (steps @ gram * steps).sum(1) / 2
        gains = gains.astype(np.float32)  # equal runs stay equal, and the first wins
        counts = trials[gains.argmax()]
        if gains.max() > most:
            best, most = counts, gains.max()
    return best
