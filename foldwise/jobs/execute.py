"""Doing one job. Each step is stored atomically, so a killed job resumes where it stopped."""

from dataclasses import replace

import numpy as np

from foldwise.core import checksums, threads
from foldwise.core.dataset import Dataset, Features, Index, Predictions
from foldwise.core.files import (
    link,
    read_arrays,
    remove,
    replacing,
    replacing_folder,
    write_arrays,
    write_json,
)
from foldwise.data.prepared import Prepared
from foldwise.jobs import parts
from foldwise.jobs.fold_model import FoldModel
from foldwise.jobs.job import Job
from foldwise.jobs.results import predictions_name
from foldwise.jobs.teaching import add_pseudo_labels

CHUNK = 200_000  # rows predicted at a time
CHUNK_CELLS = 20_000_000  # rows times classes, which makes chunks smaller if classes are many


def execute(job: Job, prepared: Prepared | None = None) -> None:
    reuse_predictions(job)
    if job.done:
        return
    prepared = prepared or Prepared(job.paths.prepared)
    if not job.fitted:
        _fit(job, prepared)
    remove(job.scratch)
    started = threads.clock()
    model = FoldModel(job.run, job.seed, job.model_folder)
    predictions = {part: _predict(job, model, prepared, part) for part in job.parts(prepared)}
    seconds = np.array([threads.clock() - started])
    basis = {"basis": np.array(list(job.basis.encode()), np.uint8)} if job.basis else {}
    write_arrays(job.predictions_file, {**predictions, "seconds": seconds, **basis})
    if not job.run.keep_models:
        remove(job.model_folder)
    job.record_checksums()


def reuse_predictions(job: Job) -> None:
    """Turning `blend.refit` on leaves a fold less to predict, so what it has stored will do.

    Its model need not be loaded then, and with `keep_models: false` not trained again.
    """
    if not job.only_parts or job.fold == parts.REFIT or job.predictions_file.exists():
        return
    for file in sorted(job.folder.glob(predictions_name("*"))):
        if not job.about_file.exists() or checksums.damaged(job.folder, [file]):
            continue
        if bytes(read_arrays(file).get("basis", b"")).decode() == job.basis:
            with replacing(job.predictions_file) as draft:
                link(file, draft)
            job.record_checksums()
            return


def _load(job: Job, prepared: Prepared, part: str) -> tuple[Dataset, dict[str, Predictions]]:
    source = parts.source(part)
    rows, results = prepared.rows(source), job.parent_results
    if job.run.uses_features:
        rows = replace(rows, features=Features.load(job.paths.features, source))
    if part != source:
        rows = rows.take(parts.index_of(part, rows, job.fold, prepared.scored))
    return rows, {name: results[name].seen_by(job.fold, part) for name in job.run.feeds}


def _take(
    rows: Dataset, parents: dict[str, Predictions], index: Index
) -> tuple[Dataset, dict[str, Predictions]]:
    units = rows.units(index)
    return rows.take(index), {name: values[units] for name, values in parents.items()}


def _fit(job: Job, prepared: Prepared) -> None:
    started = threads.clock()
    rows, parents = _load(job, prepared, "train")
    index = rows.trained_in(job.fold)
    rows, parents = _take(rows, parents, index)
    # Rows that only train have no out-of-fold predictions, and the stacker expects none.
    stacked = np.repeat(rows.frame["fold"].to_numpy() >= 0, rows.sizes)
    for name in job.run.inputs:
        if np.isnan(parents[name][stacked]).any():
            raise job.parent_results[name].lacks_folds()
    if job.run.teachers:
        rows = add_pseudo_labels(job, rows, prepared.rows("test"))
    job.scratch.mkdir(parents=True, exist_ok=True)
    with replacing_folder(job.model_folder) as draft:
        notes = FoldModel(job.run, job.seed, draft).fit(rows, parents, job.scratch, job.cleaner)
    write_json(job.about_file, {"seconds": threads.clock() - started, "notes": notes})
    job.record_checksums()


def _predict(job: Job, model: FoldModel, prepared: Prepared, part: str) -> Predictions:
    rows, parents = _load(job, prepared, part)
    index = rows.validated_in(job.fold) if part == "train" else np.arange(len(rows))
    size = min(CHUNK, CHUNK_CELLS // rows.task.width)
    chunks = np.split(index, np.arange(size, len(index), size))
    return np.concatenate([model.predict(*_take(rows, parents, chunk)) for chunk in chunks])
