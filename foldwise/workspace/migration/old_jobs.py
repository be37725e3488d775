"""Trained jobs that are kept under their new hashes, so that they are not trained again."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, link, replacing_folder
from foldwise.core.paths import Paths
from foldwise.jobs.job import Job
from foldwise.jobs.plan import plan
from foldwise.jobs.results import MODEL, RunResult, predictions_name
from foldwise.params import Params
from foldwise.workspace.migration.old_code import REGISTRY, OldCode, is_users
from foldwise.workspace.record import write_file

# By run: its `settings`, the `modules` that it used and its `jobs`, as the old release saw them.
OldRuns = dict[str, dict[str, Any]]


def current_jobs(folder: Path, old: OldCode, entries: dict[str, str]) -> OldRuns:
    """The jobs that the old release would ask for today, but for those of edited library code.

    Only the old code can compute its own hashes, so it is run, in a process of its own. A stale
    job has another hash than these, and so is never found.
    """
    if not old.pristine:
        return {}
    code = old.pristine | old.added | {n: text for n, text in old.edited.items() if is_users(n)}
    code[REGISTRY] += "".join(f"\nMODELS[{n!r}] = {e}" for n, e in entries.items()).encode()
    script = (files(__package__) / "old_plan.py.txt").read_text(encoding="utf-8")
    with TemporaryDirectory() as temporary:
        for name, content in code.items():
            write_file(Path(temporary, name), content)
        output = Path(temporary, "runs.json")
        command = [sys.executable, "-P", "-B", "-c", script, str(output)]
        environment = os.environ | {"PYTHONPATH": temporary}
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
        runs: OldRuns = json.loads(output.read_bytes()) if output.exists() else {}
    edited = {n.removesuffix(".py").replace("/", ".") for n in old.edited if not is_users(n)}
    return {name: run for name, run in runs.items() if not edited & set(run["modules"])}


def adopt(params: Params, competition: str, old_runs: OldRuns) -> list[str]:
    """Link old jobs into the store under their new hashes. Returns the runs that are complete.

    The new hashes are taken on the stored rows, features and parents' predictions, which are the
    old jobs' inputs. Where `dvc repro` then computes other inputs, it trains the job again.
    """
    complete: list[str] = []
    for name, run in params.runs_of(competition).items():
        old = old_runs.get(name)
        if not old or not _agree(old["settings"], asdict(run)):
            continue
        hashes = {(job["fold"], job["seed"]): job for job in old["jobs"]}
        try:
            jobs = plan(params, name)
        except (FoldwiseError, OSError):  # an input is missing, which `dvc repro` will report
            continue
        adopted = [_adopt_job(job, hashes.get((job.fold, job.seed))) for job in jobs]
        if all(adopted):
            complete.append(name)
    return complete


def _agree(old: Any, new: Any) -> bool:
    """Whether the keys that both releases have are equal; a default may have changed."""
    if isinstance(old, dict) and isinstance(new, dict):
        shared = (old.keys() & new.keys()) - {"kaggle", "dask"}
        return all(_agree(old[key], new[key]) for key in shared)
    return digest(old) == digest(new)


def _adopt_job(job: Job, old: dict[str, Any] | None) -> bool:
    if job.about_file.exists():
        return True
    if old is None:
        return False
    # After `dvc pull`, only the run's own folder has its jobs.
    stores = (Paths(job.run.competition).jobs, RunResult.of(job.name, job.run).folder / "jobs")
    found = [store / old["hash"] for store in stores]
    source = next((folder for folder in found if (folder / job.about_file.name).exists()), None)
    if source is None or not _has_same_cleaner(job, source):
        return False
    with replacing_folder(job.folder) as draft:
        link(source / job.about_file.name, draft / job.about_file.name)
        if (source / MODEL).is_dir():
            shutil.copytree(source / MODEL, draft / MODEL, copy_function=link)
        if (predictions := source / predictions_name(old["scoring"])).exists():
            link(predictions, draft / job.predictions_file.name)
    job.record_checksums()
    return job.fitted or job.done


def _has_same_cleaner(job: Job, source: Path) -> bool:
    """Misspellings were learnt for each fold, and are now learnt once, so the fixes may differ."""
    if job.cleaner is None or "misspellings" not in job.run.clean:
        return True
    saved = [folder / "cleaning.json" for folder in (source / MODEL / "cleaner", job.cleaner)]
    if not saved[0].exists():
        return False
    old, new = (json.loads(path.read_bytes())["fixes"] for path in saved)
    return bool(old == new)
