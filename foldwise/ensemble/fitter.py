"""Fitting a blend, in which averaging and calibration each have to beat the plain predictions.

Each candidate is fitted without a part of the rows and validated on that part, by log loss or
squared error, which are less noisy than a metric. A metric that reads the predictions
directly, with no threshold between, must agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.config.blend import Blending
from foldwise.core.dataset import Index
from foldwise.ensemble import mix as mixing
from foldwise.ensemble.blend import Blend
from foldwise.ensemble.calibration import Loss
from foldwise.ensemble.mix import Mix, Mixer
from foldwise.ensemble.ranking import is_ranking
from foldwise.metrics.definition import Floats, Metric
from foldwise.metrics.gains import beyond_noise, jackknife_beyond_noise
from foldwise.tasks.decisions import Decision, Values
from foldwise.tasks.sample import Sample

CELLS = 400_000  # predictions of a run that a decision is tuned on: more would not move it
INNER_PARTS = 3
# The confidence that each step needs. An average's loss is at most its members' mean loss, and
# picking the best run is a noisy fit as well, so any held-out gain will do for averaging.
TO_AVERAGE, TO_CALIBRATE = 0.5, 0.9
# A run is usually either well calibrated or far from it, as after training on rebalanced classes.
# A gain of this fraction of the loss points to the second, so it needs less confidence.
LARGE_GAIN, FOR_LARGE_GAIN = 0.05, 0.75


@dataclass(frozen=True)
class Recipe:
    runs: tuple[str, ...]
    averaged: bool  # otherwise the best of the runs is taken alone
    calibrated: bool


class Candidates:
    """What each recipe gives on the rows at `index`."""

    def __init__(self, sample: Sample, index: Index, metric: Metric, settings: Blending) -> None:
        self.sample, self.index, self.metric = sample, index, metric
        seen = sample.take(index)
        self.mixer, self.values = Mixer(seen, settings), Values.untuned(seen)
        self.mixes: dict[Recipe, Mix] = {}
        self.scores: dict[tuple[str, bool], float] = {}

    def __getitem__(self, recipe: Recipe) -> Mix:
        if recipe not in self.mixes:
            runs = recipe.runs
            if len(runs) > 1 and not recipe.averaged:
                runs = (max(runs, key=lambda run: self._score(run, recipe.calibrated)),)
            self.mixes[recipe] = self.mixer.fit(runs, recipe.calibrated)
        return self.mixes[recipe]

    def _score(self, run: str, calibrated: bool) -> float:
        if self.sample.task.decision(self.metric.wants) is not Values:
            return -self.mixer.losses[run]
        if (run, calibrated) not in self.scores:
            seen = self.sample.draw(self.index, mixing.CELLS)
            z = self.mixer.fit([run], calibrated)(seen.predictions)
            self.scores[run, calibrated] = self.signed_score(seen, z)
        return self.scores[run, calibrated]

    def signed_score(self, sample: Sample, z: Floats) -> float:
        """The score of predictions as they are, signed so that higher is better."""
        answers = self.values(z, sample)
        return self.metric.sign * self.metric.measure(sample.truth, answers, sample.task)


class Fitter:
    """Fits blends of any of a sample's runs to the rows at `index`."""

    def __init__(self, sample: Sample, index: Index, metric: Metric, settings: Blending) -> None:
        self.decision: type[Decision] = sample.task.decision(metric.wants)
        slow = metric.own or self.decision.slow
        self.sample = sample.draw(index, CELLS // 4 if slow else CELLS)
        self.metric, self.settings = metric, settings
        self.direct = self.decision is Values
        self.ranking = is_ranking(metric, sample)
        self.groups, self.part = self.sample.groups, self.sample.parts(INNER_PARTS)
        # The rows to fit on and to hold out. One group alone can show nothing about new groups.
        self.splits = [
            (np.flatnonzero(self.part != number), np.flatnonzero(self.part == number))
            for number in (np.unique(self.part) if self.part.any() else [])
        ]
        self.fitted: dict[Any, Blend] = {}

    def fit(self, runs: Sequence[str]) -> Blend:
        return self._decided(self._mix(tuple(runs)))

    def alone(self, run: str) -> Blend:
        """A run's own predictions, and the decision."""
        return self._decided(Mix.plain(self.sample.task.kind, run))

    @cached_property
    def _whole(self) -> Candidates:
        return Candidates(self.sample, np.arange(len(self.part)), self.metric, self.settings)

    @cached_property
    def _inner(self) -> list[Candidates]:
        return [Candidates(self.sample, fit, self.metric, self.settings) for fit, _ in self.splits]

    def _mix(self, runs: tuple[str, ...]) -> Mix:
        outcomes: dict[Recipe, tuple[Floats, Floats]] = {}

        def better(default: Recipe, rival: Recipe, confidence: float) -> Recipe:
            outcomes.update({r: self._held_out(r) for r in (default, rival) if r not in outcomes})
            return rival if self._beats(outcomes[rival], outcomes[default], confidence) else default

        def best(calibrated: bool) -> Recipe:
            single, average = (Recipe(runs, averaged, calibrated) for averaged in (False, True))
            if len(runs) == 1:
                return single
            if self.settings.weights:
                return average
            if self.settings.space == "rank" and not calibrated:  # ranks are not predictions yet
                return single
            return better(single, average, TO_AVERAGE)

        calibrated = best(True)
        members = tuple(self._whole[calibrated].weights)
        if self.direct and not self.ranking:
            plain = best(False)
            if plain.averaged and self.settings.space == "rank":
                return self._whole[calibrated]
        elif len(members) > 1:
            # Neither a ranking nor a tuned decision depends on the average's own scale, so all
            # that calibration does here is to make the runs comparable.
            return self._whole[calibrated]
        elif self.ranking:
            return Mix.plain(self.sample.task.kind, members[0])
        else:
            plain, calibrated = Recipe(members, False, False), Recipe(members, False, True)
        return self._whole[better(plain, calibrated, TO_CALIBRATE)]

    def _held_out(self, recipe: Recipe) -> tuple[Floats, Floats]:
        """Each unit's loss, and each part's signed score, under mixes fitted without them."""
        sample, scores = self.sample, np.zeros(len(self.splits))
        z = np.zeros(sample.y.shape, order="F")
        for number, ((_, index), inner) in enumerate(zip(self.splits, self._inner, strict=True)):
            held = sample.take(index)
            z[sample.units(index)] = logits = inner[recipe](held.predictions)
            if self.direct:
                scores[number] = len(index) * inner.signed_score(held, logits)
        return Loss(sample.task.link, sample.y).by_unit(z), scores

    def _beats(
        self, rival: tuple[Floats, Floats], default: tuple[Floats, Floats], confidence: float
    ) -> bool:
        if np.nansum(rival[1] - default[1]) < 0:
            return False
        groups, parts = self.sample.by_unit(self.groups), self.sample.by_unit(self.part)
        gains = default[0] - rival[0]
        # Two groups, each scored by the other's fit, gain or lose together, and that shows little.
        if self.groups.max() >= 2 and gains.sum() > LARGE_GAIN * default[0].sum():
            confidence = min(confidence, FOR_LARGE_GAIN)
        return beyond_noise(gains, groups, parts, confidence)

    def _decided(self, mix: Mix) -> Blend:
        if mix.key not in self.fitted:
            self.fitted[mix.key] = Blend(mix, self._decision(mix), self.settings.folds)
        return self.fitted[mix.key]

    def _decision(self, mix: Mix) -> Decision:
        sample, metric = self.sample, self.metric
        if self.direct and (self.ranking or not metric.own or not self._tuning_helps(mix)):
            return Values.untuned(sample)
        return self.decision.tune(mix(sample.predictions), sample, metric)

    def _tuning_helps(self, mix: Mix) -> bool:
        """Moving predictions to suit a user's metric is calibration too, scored by that metric."""
        if not self.splits:
            return False
        sample, metric, z = self.sample, self.metric, mix(self.sample.predictions)
        tuned, untuned = np.empty((2, *z.shape), np.float32)
        for fit, held in self.splits:
            seen = sample.take(fit)
            tuned[held] = Values.tune(z[fit], seen, metric)(z[held], sample)
            untuned[held] = Values.untuned(seen)(z[held], sample)

        def gain_on(rows: Index) -> float:
            after, before = (
                metric.measure(sample.truth[rows], answers[rows], sample.task)
                for answers in (tuned, untuned)
            )
            return metric.sign * (after - before)

        return jackknife_beyond_noise(gain_on, self.groups, TO_CALIBRATE)
