"""Sending jobs to a machine that shares no disk with this one, and taking their results in."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from foldwise.config.run import Run
from foldwise.core import checksums
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import FORMAT, digest_file, link, replacing
from foldwise.core.workspace import located, relative
from foldwise.data.prepared import Prepared
from foldwise.jobs.job import Job
from foldwise.nn import encoders
from foldwise.runners.bundle import Bundle, files_in, visible_files
from foldwise.runners.code import code_bundle, workspace_files
from foldwise.runners.local import executed_notebook
from foldwise.text import vectors

# The other machine returns `jobs/HASH/...` for each job, and this executed notebook.
EXECUTED = "executed.ipynb"
ENCODER = "named/encoder"  # the folder of a run's encoder on the other machine


class Shipment:
    """What the jobs of one run need. `encoder` and `downloads` say whether these are sent too."""

    def __init__(self, job: Job, encoder: bool = True, downloads: bool = True) -> None:
        self._job, self._sends_encoder, self._sends_downloads = job, encoder, downloads
        self._named: list[Bundle] = []
        self.encoder: str | None = None  # as params name it
        self._run = with_files(job.run, self._move)  # the job's hash does not change with it

    def _move(self, name: str, is_encoder: bool) -> str:
        return self._move_encoder(name) if is_encoder else self._move_file(name)

    def _move_encoder(self, name: str) -> str:
        self.encoder = name
        if self._sends_encoder:
            source = str(located(name)) if located(name).is_dir() else name
            files = {f"{ENCODER}/{file.name}": file for file in encoders.files(source)}
            self._named.append(Bundle("encoder", files))
        return ENCODER

    def _move_file(self, source: str) -> str:
        if source in vectors.PUBLISHED and not self._sends_downloads:
            return source
        there, files = bundle_named_file(source)
        self._named.append(files)
        return there

    @cached_property
    def bundles(self) -> list[Bundle]:
        """Code, rows, inputs and named files are separate, so only what changed is sent again."""
        job = self._job
        read = [p for p in job.files() if job.paths.work in p.parents and p != job.paths.prepared]
        inputs = Bundle(f"{job.run.competition}-inputs", files_in(read))
        found = [code_bundle(workspace_files([job.run])), _rows(job), inputs, *self._named]
        return [one for one in found if one.files]

    def plan(self, jobs: list[Job]) -> str:
        """The JSON that `load_plan` reads on the other machine."""
        moved = [asdict(replace(job, run=self._run)) for job in jobs]
        return json.dumps({"format": FORMAT, "jobs": moved})


def with_files(run: Run, move: Callable[[str, bool], str]) -> Run:
    """The run with each file name in its keys replaced by `move(name, is_encoder)`."""
    return replace(renaming_files(run, move), settings=renaming_files(run.settings, move))


def renaming_files(config: Any, move: Callable[[str, bool], str]) -> Any:
    changes: dict[str, Any] = {}
    for field in fields(config):
        if field.metadata.get("file") and (value := getattr(config, field.name)):
            hub = bool(field.metadata.get("hub"))
            several = not isinstance(value, str)
            names = tuple(move(name, hub) for name in (value if several else [value]))
            changes[field.name] = names if several else names[0]
    return replace(config, **changes)


def bundle_named_file(source: str) -> tuple[str, Bundle]:
    """A file or folder that a run's key names: its name on the other machine, and its bundle."""
    if (folder := located(source)).is_dir():
        name = f"named/{digest_file(folder)}/{folder.name}"
        files = {f"{name}/{f.relative_to(folder).as_posix()}": f for f in visible_files(folder)}
        return name, Bundle(folder.name, files)
    file, member = vectors.locate(source)
    name = f"named/{digest_file(file)}/{file.name}"
    return f"{name}{vectors.MEMBER}{member}" if member else name, Bundle(file.stem, {name: file})


def _rows(job: Job) -> Bundle:
    """The prepared rows. Labels of test and dev rows stay here."""
    prepared = Prepared(job.paths.prepared)
    names = ("about.json", "train.parquet", "train.safetensors")
    files = files_in(prepared.folder / name for name in names)
    for part in (part for part in prepared.parts if part != "train"):
        frame = prepared.rows(part).unlabelled().frame
        files[f"{relative(prepared.folder)}/{part}.parquet"] = frame.to_parquet(index=False)
    return Bundle(f"{job.run.competition}-rows", files)


def partial_results(jobs: list[Job]) -> list[Bundle]:
    """Checkpoints, and fitted models that only have new rows to predict."""
    files = files_in(job.folder for job in jobs)
    return [Bundle(f"{jobs[0].name}-resume", files)] if files else []


def receive(jobs: list[Job], output: Path) -> list[Job]:
    """Copy these jobs' results and checkpoints from `output`. Returns those that made progress."""
    taken = []
    for job in jobs:
        source = output / "jobs" / job.hash
        about, predictions, model = (
            (source / path.name).exists()
            for path in (job.about_file, job.predictions_file, job.model_folder)
        )
        # A model that saves no file has an empty folder, which no archive or download carries.
        empty_model = (
            not model
            and checksums.cover(source, source / job.predictions_file.name)
            and not (checksums.damaged(source, [source / job.model_folder.name]))
        )
        finished = about and predictions and (model or empty_model or not job.run.keep_models)
        started = not job.fitted and ((about and model) or visible_files(source / job.scratch.name))
        if not job.done and (finished or (started and not _same(source, job.folder))):
            with replacing(job.folder) as draft:
                shutil.copytree(source, draft, copy_function=link)
                if empty_model and job.run.keep_models:
                    (draft / job.model_folder.name).mkdir()
            taken.append(job)
    if taken and (output / EXECUTED).exists():
        with replacing(executed_notebook(jobs[0])) as draft:
            shutil.copyfile(output / EXECUTED, draft)
    return taken


def _same(one: Path, other: Path) -> bool:
    return other.exists() and digest_file(one) == digest_file(other)


def missing_result(where: str, job: Job) -> FoldwiseError:
    return FoldwiseError(
        f"{where} holds no result under the hash of {job} ({job.hash}), so none was taken: "
        "it was made from other rows, settings or code"
    )
