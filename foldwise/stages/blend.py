"""`blend@N`: weights and a decision from out-of-fold scores, their nested estimate, and answers."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.config.blend import Blending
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
from foldwise.metrics.builtin import companions, metric_named
from foldwise.metrics.definition import Metric, as_array
from foldwise.metrics.interval import interval
from foldwise.params import Params
from foldwise.tasks.sample import Sample


def run(params: Params, name: str) -> None:
    paths, settings = Paths(name), params.competition(name).blend
    prepared = Prepared(paths.prepared)
    train = prepared.rows("train")
    health = Health(train, prepared.scored, params.runs_of(name))
    scores = {run: result.predictions for run, result in health.results.items()}
    for run in (*settings.exclude, *(settings.weights or ())):
        if run not in scores:
            raise FoldwiseError(
                f"params.yaml, competitions.{name}.blend: no run '{run}'; {nearest(run, scores)}"
            )
    verdicts = {run: health.check(run) for run in scores}
    sound = [run for run, (usable, _) in verdicts.items() if usable]
    warnings = [warning for _, warning in verdicts.values() if warning]
    runs = [r for r in sound if r in (settings.chosen or sound) and r not in settings.exclude]
    if not runs:
        reasons = " ".join(warnings) or "`blend.exclude` names them all."
        raise FoldwiseError(f"{name} has no run left to blend. {reasons}")
    for warning in warnings:
        print(f"WARNING: {warning}", file=sys.stderr)

    index = validated(train, prepared.scored)
    rows, units = train.take(index), train.units(index)
    sample = Sample.of(rows, {run: scores[run]["train"][units] for run in sound})
    as_submitted = layout_of(params.competition(name)).as_submitted
    metric = after_submission(metric_named(prepared.task.metric), as_submitted)
    blend, estimate, summary = _fit(rows, sample, runs, metric, settings, as_submitted)
    with replacing_folder(paths.blend) as folder:
        blend.save(folder)
        members = (health.results[run].predictions_file for run in blend.members)
        provenance.record(
            folder, members, meaning=provenance.meaning(params.competition(name).data)
        )
        write_json(folder / "summary.json", {**summary, "warnings": warnings})
        write_arrays(folder / "logits.safetensors", {"train": estimate.logits})
        answers = estimate.answers
        save_answers(folder, "train", list(answers) if rows.task.per_character else answers)
        for part in (part for part in prepared.parts if part != "train"):
            given = {run: health.results[run].answered(part, blend.folds) for run in blend.members}
            answered = blend.answers(prepared.rows(part).unlabelled(), given)
            save_answers(folder, part, as_submitted(answered))
    weights = ", ".join(f"{run} {weight:.2f}" for run, weight in blend.mix.weights.items())
    how = "calibrated" if blend.mix.calibrated else "not calibrated"
    print(f"{name}: nested CV {metric.name} {estimate.score:.4f} from {weights} ({how})")


def _fit(
    rows: Dataset,
    sample: Sample,
    runs: list[str],
    metric: Metric,
    settings: Blending,
    as_submitted: Callable[[Answers], Answers],
) -> tuple[Blend, Estimate, dict[str, Any]]:
    nested = Nested(sample, parts_of(rows), metric, settings)
    blend = Fitter(sample, np.arange(len(rows)), metric, settings).fit(runs)
    estimate = nested.estimate(runs)
    estimate = replace(estimate, answers=as_array(as_submitted(estimate.answers)))

    def scores_of(run: str) -> tuple[float, list[float]]:
        found = nested.alone(run)
        return found.score, found.by_part

    def loss_without(run: str) -> float:
        others = nested.estimate([other for other in runs if other != run])
        return metric.sign * (estimate.score - others.score)

    alone = {run: scores_of(run) for run in sample.scores}
    outcome = (sample.truth, estimate.answers, rows.task)
    summary = {
        "metric": metric.name,
        "cv": estimate.score,
        "interval": interval(metric, *outcome, rows.frame["group"].to_numpy()),
        "companions": companions(*outcome),
        "folds": estimate.by_part,
        "runs": {run: score for run, (score, _) in alone.items()},
        "run_folds": {run: by_part for run, (_, by_part) in alone.items()},
        "calibrated": blend.mix.calibrated,
        "weights": {run: blend.mix.weights.get(run, 0.0) for run in sample.scores},
        "loss_without": {run: loss_without(run) for run in blend.members if len(runs) > 1},
    }
    return blend, estimate, summary
