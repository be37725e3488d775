"""A run's jobs, each under a hash of all that its result depends on."""

import hashlib
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.config.files import named_files
from foldwise.core.dataset import Dataset, Features, Predictions
from foldwise.core.files import digest, digest_file
from foldwise.core.paths import Paths
from foldwise.data.prepared import Prepared
from foldwise.jobs.code import code_digest
from foldwise.jobs.job import Job
from foldwise.jobs.results import OWN, RunResult
from foldwise.nn import encoders
from foldwise.params import Params, is_stacked


def plan(params: Params, name: str) -> list[Job]:
    run = params.run(name)
    paths = Paths(run.competition)
    prepared = Prepared(paths.prepared)
    parents = {parent: RunResult.of(parent, params.run(parent)) for parent in run.parents}

    def data(part: str) -> list[str]:
        rows = prepared.rows(part)
        features = Features.files(paths.features, part) if run.uses_features else []
        return [
            _digest_rows(rows if part == "train" else rows.unlabelled()),
            *map(digest_file, features),
        ]

    # The metric reaches a model only by choosing its epoch. A gate reaches it only when it
    # scores: training rows are chosen by their labels.
    chooses = getattr(run.settings, "choose_epoch", 0)
    fitting = digest(
        prepared.task.kind,
        asdict(prepared.task if chooses else replace(prepared.task, metric="")),
        data("train"),
        [run.model, sorted(run.clean), run.view, run.oversample, run.augment, run.synonyms],
        [bool(run.gate), run.gate_label],
        _values(run.settings),
        [_digest_named(path, hub) for path, hub in named_files(run)],
        code_digest(run),
        [_digest_scores(parents[parent].predictions["train"]) for parent in run.inputs],
        run.teachers and [run.distil, data("test")],
    )
    scoring = digest(
        {part: data(part) for part in prepared.parts if part != "train"},
        [run.gate, run.gate_rule, run.gate_threshold, run.teaches],
        [
            digest_file(f)
            for p in run.feeds
            for f in (parents[p].predictions_file, parents[p].folds_file)
        ],
    )

    def lessons(fold: int) -> list[str]:
        parts = ["test"] + [OWN] * bool(run.distil)
        return [_digest_scores(parents[t].seen_by(fold, p)) for t in run.teachers for p in parts]

    folders = {parent: result.folder.as_posix() for parent, result in parents.items()}
    return [
        Job(name, run, fold, seed, digest(fitting, fold, seed, *lessons(fold)), scoring, folders)
        for fold in (prepared.folds if is_stacked(params.runs, name) else prepared.scored)
        for seed in run.seeds
    ]


def _values(settings: Any) -> dict[str, Any]:
    hashed = (field.name for field in fields(settings) if field.metadata.get("hashed", True))
    return {name: getattr(settings, name) for name in hashed}


def _digest_rows(rows: Dataset) -> str:
    """Of the content, since Parquet's bytes change with the library's version."""
    frame = rows.unlabelled().frame.drop(columns="leave_out", errors="ignore")  # no model reads it
    hashed = hashlib.sha256(repr(list(frame.columns)).encode())
    hashed.update(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
    hashed.update(b"" if rows.y is None else rows.y.tobytes())
    return hashed.hexdigest()


def _digest_scores(scores: Predictions) -> str:
    return hashlib.sha256(scores.tobytes()).hexdigest()


def _digest_named(path: Path, hub: bool) -> str:
    if path.exists():
        return digest_file(path)
    # Otherwise a download by name, or a missing file that the model will report.
    return encoders.revision(path.as_posix()).name if hub else ""
