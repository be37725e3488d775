"""What the earlier stages left, loaded once for every part of the report."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.config.blend import Blending
from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.files import read_arrays
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import Blend, saved_answers, saved_summary
from foldwise.ensemble.fitter import CELLS, Fitter
from foldwise.ensemble.mix import Mixer
from foldwise.ensemble.nested import validated
from foldwise.jobs.results import RunResult
from foldwise.metrics.builtin import metric_named
from foldwise.metrics.definition import as_array
from foldwise.params import Params
from foldwise.report.checks import Checks, checks
from foldwise.tasks.logits import from_logits
from foldwise.tasks.sample import Sample, at_most

UNITS = 100_000  # enough for any curve


class Evidence:
    """`rows` are the validated training rows; `answers`, `z` and `p` are the nested blend's."""

    def __init__(self, params: Params, name: str) -> None:
        self.name, self.paths, self.competition = name, Paths(name), params.competition(name)
        self.runs = params.runs_of(name)
        self.results = {run: RunResult.of(run, entry) for run, entry in self.runs.items()}
        self.summary, self.blend = saved_summary(self.paths.blend), Blend.load(self.paths.blend)
        self.prepared = Prepared(self.paths.prepared)
        self.task, self.metric = self.prepared.task, metric_named(self.summary["metric"])
        self.train = self.prepared.rows("train")
        self.has_test = "test" in self.prepared.parts
        test = self.prepared.rows("test") if self.has_test else self.train.take(np.arange(0))
        self.test = test.unlabelled()
        self.validated = index = validated(self.train, self.prepared.scored)
        self.rows: Dataset = self.train.take(index)
        units = self.train.units(index)
        predictions = {
            run: self.results[run].predictions["train"][units] for run in self.summary["runs"]
        }
        self.sample = Sample.of(self.rows, predictions)
        self.answers = as_array(saved_answers(self.paths.blend, "train"))
        self.z = read_arrays(self.paths.blend / "logits.safetensors")["train"].astype(float)
        self.p = from_logits(self.task.link, self.z)

    @cached_property
    def checks(self) -> Checks:
        return checks(self.train, self.test)

    @cached_property
    def ranked(self) -> list[str]:
        """The scored runs: the heaviest in the blend first, then the best."""
        scores, weights = self.summary["runs"], self.summary["weights"]
        return sorted(scores, key=lambda run: (-weights[run], -self.metric.sign * scores[run]))

    @cached_property
    def by_run(self) -> dict[str, Predictions]:
        """Each run's calibrated probabilities or values, (units, width)."""
        link, members = self.task.link, Mixer(self.sample, Blending()).members
        return {
            run: from_logits(link, members[run].logits(link, predictions)).astype(np.float32)
            for run, predictions in self.sample.predictions.items()
        }

    @cached_property
    def some(self) -> Index:
        """A bounded number of units, at random."""
        return at_most(len(self.z), UNITS)

    @cached_property
    def some_rows(self) -> Index:
        """A bounded number of whole rows, at random."""
        return at_most(len(self.rows), len(self.rows) * CELLS // max(self.z.size, 1) + 1)

    @cached_property
    def columns(self) -> list[str]:
        """A name for each output."""
        return self.task.output_names

    @cached_property
    def commonest(self) -> list[int]:
        return np.argsort(-self.sample.y.sum(0), kind="stable").tolist()

    @cached_property
    def constant_score(self) -> float:
        """The score of the best constant answer."""
        sample = self.sample.take(self.some_rows)
        flat = np.full_like(sample.y, sample.y.mean(0) if len(sample.y) else 0)
        sample = replace(sample, predictions={"flat": flat})
        blend = self.fitter(sample, np.arange(len(sample.truth))).alone("flat")
        answers = as_array(blend.decision(blend.mix(sample.predictions), sample))
        return self.metric.measure(sample.truth, answers, self.task)

    def fitter(self, sample: Sample, index: Index) -> Fitter:
        return Fitter(sample, index, self.metric, Blending())

    def can_score(self, index: Index) -> bool:
        """F1 and AUC say nothing of rows that are all of one class."""
        one_class = self.task.has_positive_class and np.ptp(self.sample.truth[index]) == 0
        return not one_class or self.metric.name in ("accuracy", "log-loss")

    def score_on(self, index: Index) -> float:
        return self.metric.measure(self.sample.truth[index], self.answers[index], self.task)

    def noted(self, run: str, note: str) -> list[Any]:
        """A note from each of the run's jobs that has it."""
        notes = (job["notes"].get(note) for job in self.results[run].jobs)
        return [found for found in notes if found is not None]
