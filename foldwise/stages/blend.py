"""The steps of `blend@N`, which `pipeline/blend.py` puts in order."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.config.competition import Competition
from foldwise.core.dataset import Answers, Dataset
from foldwise.core.errors import FoldwiseError, nearest
from foldwise.core.files import replacing_folder, write_arrays, write_json
from foldwise.core.paths import Paths
from foldwise.data.layouts import layout_of
from foldwise.data.prepared import Prepared
from foldwise.ensemble.blend import Blend, save_answers
from foldwise.ensemble.fitter import Fitter
from foldwise.ensemble.health import Health
from foldwise.ensemble.nested import Estimate, Nested, parts_of, validated
from foldwise.ensemble.submitted import after_submission
from foldwise.jobs import provenance
from foldwise.jobs.results import RunResult
from foldwise.metrics.builtin import companions, metric_named
from foldwise.metrics.definition import Metric, as_array
from foldwise.metrics.interval import interval
from foldwise.params import Params
from foldwise.tasks.sample import Sample


@dataclass(frozen=True)
class OutOfFold:
    """A competition's validated training rows, with its healthy runs' predictions for them."""

    name: str
    competition: Competition
    results: dict[str, RunResult]
    rows: Dataset
    sample: Sample
    runs: list[str]  # those that may be blended
    metric: Metric  # of the answers as the submission writes them
    as_submitted: Callable[[Answers], Answers]
    warnings: list[str]


def out_of_fold(params: Params, name: str) -> OutOfFold:
    competition, prepared = params.competition(name), Prepared(Paths(name).prepared)
    settings, train = competition.blend, prepared.rows("train")
    health = Health(train, prepared.scored, params.runs_of(name))
    results = health.results
    for run in (*settings.exclude, *(settings.weights or ())):
        if run not in results:
            raise FoldwiseError(
                f"params.yaml, competitions.{name}.blend: no run '{run}'; {nearest(run, results)}"
            )
    if stale := [run for run, result in results.items() if result.is_refit != settings.refit]:
        raise FoldwiseError(
            f"{stale[0]} was trained before `blend.refit` changed: run `dvc repro blend@{name}`"
        )
    verdicts = {run: health.check(run) for run in results}
    healthy = [run for run, (usable, _) in verdicts.items() if usable]
    warnings = [warning for _, warning in verdicts.values() if warning]
    runs = [r for r in healthy if r in (settings.chosen or healthy) and r not in settings.exclude]
    if not runs:
        reasons = " ".join(warnings) or "`blend.exclude` names them all."
        raise FoldwiseError(f"{name} has no run left to blend. {reasons}")
    for warning in warnings:
        print(f"WARNING: {warning}", file=sys.stderr)

    index = validated(train, prepared.scored)
    rows, units = train.take(index), train.units(index)
    sample = Sample.of(rows, {run: results[run].predictions["train"][units] for run in healthy})
    as_submitted = layout_of(competition).as_submitted
    metric = after_submission(metric_named(prepared.task.metric), as_submitted)
    return OutOfFold(name, competition, results, rows, sample, runs, metric, as_submitted, warnings)


def fit(oof: OutOfFold) -> Blend:
    """The blend that answers the test rows, fitted on all validated rows."""
    everything = np.arange(len(oof.rows))
    return Fitter(oof.sample, everything, oof.metric, oof.competition.blend).fit(oof.runs)


def validate(oof: OutOfFold, blend: Blend) -> tuple[Estimate, dict[str, Any]]:
    """The nested estimate, and a summary with its interval and each run's contribution."""
    sample, metric, runs = oof.sample, oof.metric, oof.runs
    nested = Nested(sample, parts_of(oof.rows), metric, oof.competition.blend)
    estimate = nested.estimate(runs)
    estimate = replace(estimate, answers=as_array(oof.as_submitted(estimate.answers)))

    def scores_of(run: str) -> tuple[float, list[float]]:
        found = nested.alone(run)
        return found.score, found.by_part

    def loss_without(run: str) -> float:
        others = nested.estimate([other for other in runs if other != run])
        return metric.sign * (estimate.score - others.score)

    alone = {run: scores_of(run) for run in sample.predictions}
    outcome = (sample.truth, estimate.answers, sample.task)
    return estimate, {
        "metric": metric.name,
        "cv": estimate.score,
        "interval": interval(metric, *outcome, oof.rows.frame["group"].to_numpy()),
        "companions": companions(*outcome),
        "folds": estimate.by_part,
        "runs": {run: score for run, (score, _) in alone.items()},
        "run_folds": {run: by_part for run, (_, by_part) in alone.items()},
        "calibrated": blend.mix.calibrated,
        "weights": {run: blend.mix.weights.get(run, 0.0) for run in sample.predictions},
        "loss_without": {run: loss_without(run) for run in blend.members if len(runs) > 1},
        "warnings": oof.warnings,
    }


def save(oof: OutOfFold, blend: Blend, estimate: Estimate, summary: dict[str, Any]) -> None:
    """Store the blend, its nested answers for the training rows, and its answers for the rest."""
    paths = Paths(oof.name)
    prepared = Prepared(paths.prepared)
    with replacing_folder(paths.blend) as folder:
        blend.save(folder)
        members = (oof.results[run].predictions_file for run in blend.members)
        provenance.record(folder, members, meaning=provenance.meaning(oof.competition.data))
        write_json(folder / "summary.json", summary)
        write_arrays(folder / "logits.safetensors", {"train": estimate.logits})
        answers = estimate.answers
        save_answers(folder, "train", list(answers) if answers.dtype == object else answers)
        for part in (part for part in prepared.parts if part != "train"):
            given = {run: oof.results[run].answered(part, blend.folds) for run in blend.members}
            answered = blend.answers(prepared.rows(part).unlabelled(), given)
            save_answers(folder, part, oof.as_submitted(answered))
    weights = ", ".join(f"{run} {weight:.2f}" for run, weight in blend.mix.weights.items())
    how = "calibrated" if blend.mix.calibrated else "not calibrated"
    print(f"{oof.name}: nested CV {oof.metric.name} {estimate.score:.4f} from {weights} ({how})")
