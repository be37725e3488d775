"""A run's jobs, each under a hash of all that its result depends on, and of nothing else."""

from dataclasses import asdict, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from foldwise.config.run import Run
from foldwise.core.dataset import Features
from foldwise.core.files import digest, digest_file
from foldwise.core.keys import hashed_values
from foldwise.core.paths import Paths
from foldwise.core.task import Task
from foldwise.core.workspace import located, relative
from foldwise.data.prepared import Prepared
from foldwise.jobs import code, digests, parts
from foldwise.jobs.cleaning import cleaner_digest
from foldwise.jobs.job import Job
from foldwise.jobs.parts import OWN, PROBE, REFIT
from foldwise.jobs.results import RunResult
from foldwise.nn import encoders
from foldwise.params import Params, is_stacked

# These keys change a fitted model's predictions, and not the model. Any other hashed key refits it.
PREDICTING_KEYS = ("gate_rule", "gate_threshold", "teaches")


def plan(params: Params, name: str) -> list[Job]:
    """The runs that it feeds on must be trained, as their predictions are part of the hashes."""
    run = params.run(name)
    paths = Paths(run.competition)
    prepared = Prepared(paths.prepared)
    parents = {parent: RunResult.of(parent, params.run(parent)) for parent in run.parents}

    @cache
    def data(part: str) -> list[str]:
        features = [Features.load(paths.features, part)] if run.uses_features else []
        return [digests.of_part(prepared, part), *map(digests.of_features, features)]

    def teacher_hashes(fold: int) -> list[str]:
        parts = ["test"] + [OWN] * bool(run.distil)
        return [digests.of_array(parents[t].seen_by(fold, p)) for t in run.teachers for p in parts]

    keys = _keys(run)
    predicting = {key: value for key, value in keys.items() if key in PREDICTING_KEYS}
    fitting = _digest(
        task=_task(prepared.task, run),
        train=data("train"),
        run={key: value for key, value in keys.items() if key not in PREDICTING_KEYS},
        settings=_keys(run.settings),
        code=code.fingerprint(run, prepared.task),
        cleaner=cleaner_digest(name, run),
        # Behind a gate, training rows are chosen by their labels, whatever the gate predicts.
        gated=bool(run.gate),
        inputs=[digests.of_array(parents[parent].predictions["train"]) for parent in run.inputs],
        pseudo_labelled=run.teachers and data("test"),
    )
    # The out-of-fold predictions of `inputs` are in the hash of the model already.
    gates = [digests.of_array(parents[gate].predictions["train"]) for gate in run.gate]

    def basis_of(fold: int, predicted: tuple[str, ...]) -> str:
        """What the predictions for these parts depend on besides the model; empty if nothing."""
        others = [part for part in predicted if part != "train"]
        found = {
            "parts": {part: data(part) for part in others if part in prepared.parts},
            "probed": prepared.scored[:1] * (PROBE in predicted),
            "run": predicting,
            "gates": gates * ("train" in predicted),
            "feeds": [
                digests.of_array(parents[parent].seen_by(fold, part))
                for parent in run.feeds
                for part in others
            ],
        }
        return _digest(**found) if any(found.values()) else ""

    refit = params.competition(run.competition).blend.refit
    folds = prepared.folds if is_stacked(params.runs, name) else prepared.scored
    needed = dict.fromkeys(folds, parts.beside_refit(params.runs, name))
    if refit:
        needed[REFIT] = parts.of_refit(run, prepared)
    else:
        all_parts = _digest(
            parts={part: data(part) for part in prepared.parts if part != "train"},
            run=predicting,
            feeds=[_predictions(parents[parent]) for parent in run.feeds],
        )
    folders = {parent: relative(result.folder) for parent, result in parents.items()}
    jobs = []
    for fold, predicted in needed.items():
        teachers, basis = teacher_hashes(fold), basis_of(fold, predicted)
        scoring, only = (digest(predicted, basis), predicted) if refit else (all_parts, ())
        for seed in run.seeds:
            hashed = digest(fitting, fold, seed, teachers)
            jobs.append(Job(name, run, fold, seed, hashed, scoring, folders, only, basis))
    return jobs


def _digest(**entries: Any) -> str:
    """Empty entries are left out, so that a release can add one."""
    return digest({name: entry for name, entry in entries.items() if entry})


def _task(task: Task, run: Run) -> dict[str, Any]:
    values = hashed_values(task) | {"kind": task.kind, "fields": len(task.fields)}
    # The metric reaches a model only by choosing its epoch.
    return values if run.chooses_epoch else values | {"metric": None}


def _keys(settings: Any) -> dict[str, Any]:
    values = {n: asdict(v) if is_dataclass(v) else v for n, v in hashed_values(settings).items()}  # type: ignore[arg-type]
    for field in fields(settings):
        value, facts = getattr(settings, field.name), field.metadata
        if facts.get("file") and facts.get("hashed", True) and value:  # also at its default
            names = [value] if isinstance(value, str) else value
            values[field.name] = [_named_file(name, bool(facts.get("hub"))) for name in names]
    return values


def _named_file(name: str, hub: bool) -> list[str]:
    """A file counts by its bytes and its type, wherever it lies."""
    file, _, member = name.partition("::")
    if (path := located(file)).exists():
        return [digest_file(path), Path(file).suffix * path.is_file(), member]
    # Otherwise it is a download by name, or a missing file that the model will report.
    return [name, encoders.revision(name).name if hub else ""]


def _predictions(result: RunResult) -> dict[str, str]:
    return {name: digests.of_array(a) for name, a in (result.predictions | result.by_fold).items()}
