"""The steps of `train@RUN`: finish a run's jobs, and gather them into the run's folder."""

import importlib
import shutil
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from foldwise.core import checksums
from foldwise.core.dataset import Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import (
    link,
    read_arrays,
    read_json,
    replacing,
    replacing_folder,
    write_arrays,
    write_json,
)
from foldwise.data.prepared import Prepared
from foldwise.jobs import provenance
from foldwise.jobs.damage import discard_damaged
from foldwise.jobs.execute import reuse_predictions
from foldwise.jobs.job import Job
from foldwise.jobs.parts import REFIT, place
from foldwise.jobs.plan import plan
from foldwise.jobs.results import RunResult
from foldwise.params import Params
from foldwise.stages import run_stage

RUNNERS = {
    "local": "foldwise.runners.local",
    "dask": "foldwise.runners.dask",
    "kaggle": "foldwise.kaggle.sessions",
}


Runner = Callable[[list[Job]], None]


def run(params: Params, name: str, runner: Runner | None = None) -> None:
    """The whole stage, as the workspace's `pipeline/train.py` has it."""
    run_stage("train", params, name, runner=runner)


def update_parents(params: Params, name: str) -> None:
    """Train whichever of the runs that this one feeds on are missing or out of date."""
    for ancestor in params.ancestors(name):
        if not _is_current(plan(params, ancestor)):  # its models are not read, so not verified
            run(params, ancestor)


def is_up_to_date(jobs: list[Job]) -> bool:
    """Whether the run's folder holds these very jobs, undamaged."""
    if not (_is_current(jobs) and _has_sound_jobs(RunResult.of(jobs[0].name, jobs[0].run))):
        return False
    _say_finished(jobs, len(jobs))
    return True


def _say_finished(jobs: list[Job], count: int) -> None:
    print(f"{jobs[0].name}: {count} of {len(jobs)} jobs are finished already")


def _is_current(jobs: list[Job]) -> bool:
    """Whether the run's folder was gathered from these jobs, and its predictions are intact."""
    result = RunResult.of(jobs[0].name, jobs[0].run)
    own_files = [result.manifest, result.predictions_file, result.folds_file]
    if not (result.folder / checksums.FILE).exists() or checksums.damaged(
        result.folder, [*own_files, result.folder / provenance.FILE]
    ):
        return False
    stored = [(job["hash"], job["scoring"]) for job in result.jobs]
    return (
        stored == [(job.hash, job.scoring) for job in jobs]
        and result.was_gathered_with(_about(jobs[0]))
        and provenance.recorded(result.folder) == _made_from(jobs[0])
    )


def _has_sound_jobs(result: RunResult) -> bool:
    folders = map(result.job_folder, result.jobs)
    return all(
        (folder / checksums.FILE).exists()
        and not checksums.damaged(folder, [folder / "about.json", result.job_predictions(job)])
        and not (result.run.keep_models and checksums.damaged(folder, [result.job_model(job)]))
        for folder, job in zip(folders, result.jobs, strict=True)
    )


def finish(jobs: list[Job], runner: Runner | None = None) -> None:
    """Do the jobs that the store lacks, by `runner` or else as the run's `runner` key says."""
    name, settings = jobs[0].name, jobs[0].run
    result = RunResult.of(name, settings)
    for job in jobs:
        discard_damaged(job)
        # After `dvc pull`, a clone has the run's folder but no store of jobs.
        kept = result.job_folder({"hash": job.hash})
        if kept.is_dir() and not job.about_file.exists():
            with replacing(job.folder) as draft:
                shutil.copytree(kept, draft, copy_function=link)
            discard_damaged(job)
        reuse_predictions(job)
    waiting = [job for job in jobs if not job.done]
    if len(waiting) < len(jobs):
        _say_finished(jobs, len(jobs) - len(waiting))
    if waiting:
        (runner or importlib.import_module(RUNNERS[settings.runner]).run)(waiting)
        if settings.runner != "local":
            _verify_fetched(waiting)


def gather(jobs: list[Job]) -> None:
    """Write the run's folder: out-of-fold and test predictions, and links to the fold models."""
    with replacing_folder(RunResult.of(jobs[0].name, jobs[0].run).folder) as draft:
        _gather_predictions(jobs, RunResult(draft))
        _gather_jobs(jobs, RunResult(draft))
        checksums.record(draft, list(draft.glob("*.*")))


def _verify_fetched(jobs: list[Job]) -> None:
    if [job for job in jobs if discard_damaged(job)]:
        raise FoldwiseError(
            f"some of {jobs[0].name}'s files arrived damaged: run `dvc repro` again"
        )


def _gather_predictions(jobs: list[Job], result: RunResult) -> None:
    prepared = Prepared(jobs[0].paths.prepared)
    rows, others = prepared.rows("train"), [part for part in prepared.parts if part != "train"]
    out_of_fold = np.full((rows.starts[-1], rows.task.width), np.nan, np.float32)
    by_fold: dict[str, Predictions] = {}
    parts_by_fold = {job.fold: job.parts(prepared) for job in jobs}
    for fold, parts in parts_by_fold.items():
        seeds = [read_arrays(job.predictions_file) for job in jobs if job.fold == fold]
        mean = {part: np.mean([seed[part] for seed in seeds], axis=0) for part in parts}
        if not all(np.isfinite(values).all() for values in mean.values()):
            raise FoldwiseError(
                f"{jobs[0].name} diverged on {place(fold)}: its predictions are not all numbers; "
                "change its settings, or delete the run"
            )
        if fold != REFIT:
            out_of_fold[rows.units(rows.validated_in(fold))] = mean["train"]
        by_fold |= {f"{part}-{fold}": mean[part] for part in parts if part != "train"}
    answering = [REFIT] if REFIT in parts_by_fold else prepared.scored
    means = {p: np.mean([by_fold[f"{p}-{fold}"] for fold in answering], 0) for p in others}
    write_arrays(result.predictions_file, {"train": out_of_fold, **means})
    write_arrays(result.folds_file, by_fold)


def _gather_jobs(jobs: list[Job], result: RunResult) -> None:
    """Hard links, so that weights are on disk once."""
    entries = []
    for job in jobs:
        entry = {"fold": job.fold, "seed": job.seed, "hash": job.hash, "scoring": job.scoring}
        folder = result.job_folder(entry)
        folder.mkdir(parents=True)
        if not checksums.cover(job.folder, job.predictions_file):
            job.record_checksums()  # it was stopped, or fetched, just before it could
        for file in (job.about_file, job.predictions_file, job.folder / checksums.FILE):
            link(file, folder / file.name)
        if job.run.keep_models:
            shutil.copytree(job.model_folder, result.job_model(entry), copy_function=link)
        notes = read_json(job.about_file)["notes"]
        entries.append(entry | {"seconds": round(job.seconds, 2), "notes": notes})
    write_json(result.folder / provenance.FILE, _made_from(jobs[0]))
    write_json(result.manifest, _about(jobs[0]) | {"jobs": entries})


def _about(job: Job) -> dict[str, Any]:
    return {"run": asdict(job.run), "scored": Prepared(job.paths.prepared).scored}


def _made_from(job: Job) -> dict[str, Any]:
    parents = [job.parent_results[name].predictions_file for name in job.run.feeds]
    if not job.run.uses_features:
        return provenance.of(parents)
    features = provenance.recorded(job.paths.features).get("features", {})
    return provenance.of([*parents, job.paths.featurizer], features=features)
