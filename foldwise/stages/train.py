"""`train@RUN`: finish the run's jobs, then gather them into the folder that DVC keeps."""

import importlib
import shutil
from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from foldwise.core import checksums
from foldwise.core.dataset import Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import (
    digest_file,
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
from foldwise.jobs.job import Job
from foldwise.jobs.plan import plan
from foldwise.jobs.results import RunResult
from foldwise.params import Params

RUNNERS = {
    "local": "foldwise.runners.local",
    "dask": "foldwise.runners.dask",
    "kaggle": "foldwise.kaggle.sessions",
}


def run(params: Params, name: str, runner: Callable[[list[Job]], None] | None = None) -> None:
    """`runner` finishes jobs in place of the one that the run's `runner` key names."""
    jobs = plan(params, name)
    settings = params.run(name)
    result = RunResult.of(name, settings)
    for job in jobs:
        discard_damaged(job)
        # After `dvc pull`, a clone has the run's folder but no store of jobs.
        kept = result.job_folder({"hash": job.hash})
        if kept.is_dir() and not job.about_file.exists():
            with replacing(job.folder) as draft:
                shutil.copytree(kept, draft, copy_function=link)
            discard_damaged(job)
    waiting = [job for job in jobs if not job.done]
    if len(waiting) < len(jobs):
        print(f"{name}: {len(jobs) - len(waiting)} of {len(jobs)} jobs are finished already")
    if waiting:
        (runner or importlib.import_module(RUNNERS[settings.runner]).run)(waiting)
        if settings.runner != "local":
            _verify_fetched(waiting)
    with replacing_folder(result.folder) as draft:
        _gather_scores(jobs, RunResult(draft))
        _gather_jobs(jobs, RunResult(draft))
    if settings.clean and settings.keep_models:
        _report_cleaning(jobs[0])


def _verify_fetched(jobs: list[Job]) -> None:
    if [job for job in jobs if discard_damaged(job)]:
        raise FoldwiseError(
            f"some of {jobs[0].name}'s files arrived damaged: run `dvc repro` again"
        )


def _gather_scores(jobs: list[Job], result: RunResult) -> None:
    prepared = Prepared(jobs[0].paths.prepared)
    rows, others = prepared.rows("train"), [part for part in prepared.parts if part != "train"]
    out_of_fold = np.full((rows.starts[-1], rows.task.width), np.nan, np.float32)
    parts = jobs[0].parts(prepared)
    by_fold: dict[str, Predictions] = {}
    for fold in sorted({job.fold for job in jobs}):
        seeds = [read_arrays(job.scores_file) for job in jobs if job.fold == fold]
        mean = {part: np.mean([seed[part] for seed in seeds], axis=0) for part in parts}
        if not all(np.isfinite(scores).all() for scores in mean.values()):
            raise FoldwiseError(
                f"{jobs[0].name} diverged on fold {fold}: its scores are not all numbers; "
                "change its settings, or delete the run"
            )
        out_of_fold[rows.units(rows.validated_in(fold))] = mean["train"]
        by_fold |= {f"{part}-{fold}": mean[part] for part in parts if part != "train"}
    means = {p: np.mean([by_fold[f"{p}-{fold}"] for fold in prepared.scored], 0) for p in others}
    write_arrays(result.scores_file, {"train": out_of_fold, **means})
    write_arrays(result.folds_file, by_fold)


def _gather_jobs(jobs: list[Job], result: RunResult) -> None:
    """Hard links, so that weights are on disk once."""
    entries = []
    for job in jobs:
        entry = {"fold": job.fold, "seed": job.seed, "hash": job.hash, "scoring": job.scoring}
        folder = result.job_folder(entry)
        folder.mkdir(parents=True)
        if not checksums.cover(job.folder, job.scores_file):
            job.record_checksums()  # it was stopped, or fetched, just before it could
        for file in (job.about_file, job.scores_file, job.folder / checksums.FILE):
            link(file, folder / file.name)
        if job.run.keep_models:
            shutil.copytree(job.model_folder, result.job_model(entry), copy_function=link)
        notes = read_json(job.about_file)["notes"]
        entries.append(entry | {"seconds": round(job.seconds, 2), "notes": notes})
    first = jobs[0]
    parents = [first.parent_results[name].scores_file for name in first.run.feeds]
    if first.run.uses_features:
        features = provenance.recorded(first.paths.features).get("features", {})
        provenance.record(result.folder, [*parents, first.paths.featurizer], features=features)
    else:
        provenance.record(result.folder, parents)
    about = {"run": asdict(first.run), "scored": Prepared(first.paths.prepared).scored}
    write_json(result.manifest, about | {"jobs": entries, "below": _digest_below(first)})


def _digest_below(job: Job) -> list[str]:
    """DVC shows a run only the level just below it, so each level passes on what lies lower."""
    below = job.paths.level(job.run.below)
    return [digest_file(file) for file in sorted([*below.glob("*.*"), *below.glob("*/*.*")])]


def _report_cleaning(job: Job) -> None:
    from foldwise.core.sheets import write_sheet
    from foldwise.jobs.cleaning import RowCleaner

    changes = RowCleaner.load(job.model_folder / "cleaner").cleaner.changes
    write_sheet(changes, job.paths.reports / "cleaning" / f"{job.name}.csv")
