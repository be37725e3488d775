"""Sending jobs to a machine that shares no disk with this one, and taking their results in."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from foldwise.config.run import Run
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import FORMAT, digest_file, link, replacing
from foldwise.data.prepared import Prepared
from foldwise.jobs.code import notebook_of
from foldwise.jobs.job import Job
from foldwise.nn import encoders
from foldwise.runners import bundle
from foldwise.runners.bundle import Bundle, listed
from foldwise.runners.local import executed_notebook
from foldwise.text import vectors

# Another machine answers with `jobs/HASH/...` for each job, and with this file.
EXECUTED = "executed.ipynb"
ENCODER = "named/encoder"  # where a run's encoder lies there
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


class Shipment:
    """What the jobs of one run need. `encoder` and `downloads` say whether these travel too."""

    def __init__(self, job: Job, encoder: bool = True, downloads: bool = True) -> None:
        self._job, self._sends_encoder, self._sends_downloads = job, encoder, downloads
        self._named: list[Bundle] = []
        self.encoder: str | None = None  # as params name it
        self._run = with_files(job.run, self._move)  # a job's hash was fixed before, and stays

    def _move(self, name: str, is_encoder: bool) -> str:
        return self._move_encoder(name) if is_encoder else self._move_file(name)

    def _move_encoder(self, name: str) -> str:
        self.encoder = name
        if self._sends_encoder:
            files = {f"{ENCODER}/{file.name}": file for file in encoders.files(name)}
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
        """Apart, since they change at different times, and only what changed is sent again."""
        job = self._job
        read = [p for p in job.files() if p == job.paths.features or job.paths.runs in p.parents]
        inputs = Bundle(f"{job.run.competition}-inputs", listed(read))
        found = [bundle.code([job.run]), _rows(job), inputs, *self._named]
        return [one for one in found if one.files]

    def plan(self, jobs: list[Job]) -> str:
        """What `load_plan` reads there."""
        moved = [asdict(replace(job, run=self._run)) for job in jobs]
        return json.dumps({"format": FORMAT, "jobs": moved})

    def notebook(self) -> dict[str, Any] | None:
        path = notebook_of(self._job.run)
        return without_outputs(path) if path else None


def without_outputs(path: Path) -> dict[str, Any]:
    """A notebook without what running it by hand left in it."""
    notebook: dict[str, Any] = json.loads(path.read_bytes())
    notebook["metadata"] = METADATA
    for number, cell in enumerate(notebook["cells"], 1):
        bundle.refuse_credentials(f"{path.name}, cell {number}", "".join(cell["source"]))
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def with_files(run: Run, move: Callable[[str, bool], str]) -> Run:
    """The run with each file that it names at `move(name, is_encoder)`."""

    def moved(settings: Any) -> Any:
        changes: dict[str, Any] = {}
        for field in fields(settings):
            if field.metadata.get("file") and (value := getattr(settings, field.name)):
                hub = bool(field.metadata.get("hub"))
                several = not isinstance(value, str)
                names = tuple(move(name, hub) for name in (value if several else [value]))
                changes[field.name] = names if several else names[0]
        return replace(settings, **changes)

    return replace(moved(run), settings=moved(run.settings))


def bundle_named_file(source: str) -> tuple[str, Bundle]:
    """A named file as a bundle, and its name at the other end."""
    file, member = vectors.locate(source)
    name = f"named/{digest_file(file)}/{file.name}"
    return f"{name}{vectors.MEMBER}{member}" if member else name, Bundle(file.stem, {name: file})


def _rows(job: Job) -> Bundle:
    """The prepared rows. Labels of test and dev rows stay here."""
    prepared = Prepared(job.paths.prepared)
    names = ("about.json", "train.parquet", "train.safetensors")
    files = listed(prepared.folder / name for name in names)
    for part in (part for part in prepared.parts if part != "train"):
        frame = prepared.rows(part).unlabelled().frame
        files[f"{prepared.folder.as_posix()}/{part}.parquet"] = frame.to_parquet(index=False)
    return Bundle(f"{job.run.competition}-rows", files)


def partial_results(jobs: list[Job]) -> list[Bundle]:
    """Checkpoints, and fitted models that only have new rows to score."""
    files = listed(job.folder for job in jobs)
    return [Bundle(f"{jobs[0].name}-begun", files)] if files else []


def receive(jobs: list[Job], output: Path) -> list[Job]:
    """Take from `output` what lies under these jobs' own hashes. Returns the jobs that got on."""
    taken = []
    for job in jobs:
        source = output / "jobs" / job.hash
        about, scores, model = (
            (source / path.name).exists()
            for path in (job.about_file, job.predictions_file, job.model_folder)
        )
        finished = about and scores and (model or not job.run.keep_models)
        started = not job.fitted and ((about and model) or listed([source / job.scratch.name]))
        if not job.done and (finished or (started and not _same(source, job.folder))):
            with replacing(job.folder) as draft:
                shutil.copytree(source, draft, copy_function=link)
            taken.append(job)
    if taken and (output / EXECUTED).exists():
        with replacing(executed_notebook(jobs[0])) as draft:
            shutil.copyfile(output / EXECUTED, draft)
    return taken


def _same(one: Path, other: Path) -> bool:
    return other.exists() and digest_file(one) == digest_file(other)


def unexpected(where: str, job: Job) -> FoldwiseError:
    return FoldwiseError(
        f"{where} holds no result under the hash of {job} ({job.hash}), so none was taken: "
        "it was made from other rows, settings or code"
    )
