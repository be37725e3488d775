"""Making the planned changes. They are first written to a journal, and each step can be repeated,
so an interrupted migration is finished by running it again.
"""

import shutil
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from foldwise import params as params_file
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json, remove, write_json
from foldwise.core.paths import Paths
from foldwise.core.workspace import opened
from foldwise.data import folds
from foldwise.data.prepared import Prepared
from foldwise.params import Params
from foldwise.stages import prepare, run_stage
from foldwise.workspace.migration import results
from foldwise.workspace.migration.old_jobs import OldRuns, adopt
from foldwise.workspace.migration.workspace_files import SAVED, Changes
from foldwise.workspace.record import (
    JOURNAL,
    OLD_RELEASE,
    file_hash,
    old_results,
    release_files,
    write_file,
    write_record,
)


def begin(folder: Path, changes: Changes, old_runs: OldRuns) -> None:
    names = [name for name in [*changes.writes, *changes.deletes] if (folder / name).is_file()]
    journal = {
        "writes": {name: b64encode(content).decode() for name, content in changes.writes.items()},
        "deletes": changes.deletes,
        # An earlier migration's saved files are not expected, so they are set aside in turn.
        "expected": {n: file_hash((folder / n).read_bytes()) for n in names if SAVED not in n},
        "notes": changes.notes,
        "competitions": [work.name for work in old_results(folder)],
        "runs": old_runs,
    }
    write_json(folder / JOURNAL, journal)


def finish(folder: Path) -> Iterator[str]:
    """Yields a line for each thing that the user should know."""
    journal = read_json(folder / JOURNAL)
    writes = {name: b64decode(content) for name, content in journal["writes"].items()}
    for name in [*writes, *journal["deletes"]]:
        yield from _change(folder / name, writes.get(name), journal["expected"].get(name))
    _remove_empty_folders(folder)
    yield from journal["notes"]
    for name in journal["competitions"]:
        work, swapped = folder / "work" / name, folder / "work" / f".old-{name}"
        if swapped.exists() and not work.exists():  # killed between two renames
            swapped.rename(work)
        remove(swapped)
    with opened(folder):
        params = params_file.load()
        for work in old_results(folder):
            results.migrate(work, params.competitions.get(work.name))
        for name in journal["competitions"]:
            if name in params.competitions and Paths(name).prepared.is_dir():
                yield from _keep_jobs(params, name, journal["runs"])
    if (folder / OLD_RELEASE).exists():
        write_record(folder, release_files())
        (folder / OLD_RELEASE).unlink()
    (folder / JOURNAL).unlink()


def _change(path: Path, content: bytes | None, expected: str | None) -> Iterator[str]:
    """Write or delete a file. One that was edited after the plan was made is set aside."""
    if path.is_file() and file_hash(path.read_bytes()) not in (expected, file_hash(content or b"")):
        aside = path.with_name(f"{path.name}.{file_hash(path.read_bytes())[:8]}.orig")
        path.replace(aside)
        yield f"{path.name} was not as expected, so it is kept as {aside}"
    if content is None:
        path.unlink(missing_ok=True)
    else:
        write_file(path, content)


def _remove_empty_folders(folder: Path) -> None:
    """Those of the old library, where only bytecode is left."""
    for top in ("pipeline", "features"):
        for cache in list((folder / top).rglob("__pycache__")):
            shutil.rmtree(cache)
        for path in sorted((folder / top).rglob("*"), reverse=True):
            if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()


def _keep_jobs(params: Params, name: str, old_runs: OldRuns) -> Iterator[str]:
    runs = params.runs_of(name)
    with redirect_stdout(StringIO()):  # the stages' own progress lines
        _renew_prepared(params, name)
        if any(run.clean for run in runs.values()):
            with suppress(FoldwiseError, OSError):  # such as word vectors that are not here
                run_stage("preprocess", params, name)
    kept = adopt(params, name, old_runs)
    if kept:
        yield f"{name}: kept the trained jobs of {', '.join(kept)}"
    if others := [run for run in runs if run not in kept]:
        yield (
            f"{name}: `dvc repro` will train {', '.join(others)}, as their jobs were unfinished, "
            "out of date or made by edited library code"
        )


def _renew_prepared(params: Params, name: str) -> None:
    """Store the rows as `prepare` now would, if they are the same rows in the same folds."""
    competition, stored = params.competition(name), dict(Prepared(Paths(name).prepared))
    with suppress(FoldwiseError, OSError):  # `dvc repro` reports a source that cannot be read
        parts = prepare.read(competition)
        split = folds.split(parts["train"], competition.validation)
        read = parts | {"train": split.rows}
        same = (results.are_same_rows(rows, read[part]) for part, rows in stored.items())
        if stored.keys() == read.keys() and all(same):
            prepare.save(name, competition, parts, split)
