"""`watch`: digests of what the other stages read and `dvc.yaml` cannot list.

These are the installed library, the workspace's code with the helpers that it imports, the files
that params name outside the source, and the params of the runs that a stage builds on. DVC runs
this stage every time. Each other stage depends on its own file of digests, so it runs only when
one of those has changed.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib.machinery import SourceFileLoader
from pathlib import Path

from foldwise.config.files import data_files, named_files
from foldwise.config.run import Run
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, digest_file, read_json, replacing_folder, write_json
from foldwise.core.paths import CUSTOM_FEATURES, CUSTOM_METRICS, WATCHED, WORK
from foldwise.core.template import PACKAGE
from foldwise.core.version import VERSION
from foldwise.data import formats
from foldwise.jobs.code import user_sources
from foldwise.jobs.parts import beside_refit
from foldwise.params import Params, is_stacked
from foldwise.stages import script_of

KNOWN = WORK / ".digests.json"  # DVC does not track it


def run(params: Params) -> None:
    """Only DVC calls this, so the working directory is the workspace."""
    _distrust_altered_results()
    digests = _Digests()
    modules = sorted(PACKAGE.rglob("*.py"))
    pages = sorted((PACKAGE / "report" / "templates").iterdir())
    # Two installs from git may share a version, so the library's source counts as well.
    library = [VERSION, digest([digests.of_one(file) for file in modules + pages])]
    with replacing_folder(WATCHED) as folder:
        for stage, name, files, settings in _inputs(params):
            read = digests.of(_with_helpers(script_of(stage)) + files)
            content = {"library": library, "files": read, "params": digest(settings)}
            write_json(folder / f"{stage}@{name}.json", content)
    digests.save()
    _load_bytecode(modules)


def _inputs(params: Params) -> Iterator[tuple[str, str, list[Path], object]]:
    """For each stage and name, the files and the params that DVC does not know it to read."""
    features, metrics = _with_helpers(CUSTOM_FEATURES), _with_helpers(CUSTOM_METRICS)
    for name, competition in params.competitions.items():
        require_inside(name, competition.submission)
        source, runs = Path(competition.source).resolve(), params.runs_of(name)
        outside = [f for f in data_files(competition) if not f.resolve().is_relative_to(source)]
        answers = outside + metrics + _with_helpers(formats.user_file(competition.data))
        cleaned = {key: run for key, run in runs.items() if run.clean}
        # The report fits models again for each value that it leaves out.
        refitted = _read_by(runs) if competition.validation.leave_out else []
        yield "prepare", name, answers, None
        yield "preprocess", name, _named_by(cleaned), _values(cleaned)
        yield "features", name, features, None
        yield "blend", name, answers, _values(runs)
        yield "submit", name, answers, None
        yield "report", name, answers + refitted, _values(runs)
        for key in runs:
            # A run's stage also brings up the runs that it feeds on.
            needed = {other: runs[other] for other in [*params.ancestors(key), key]}
            stacked = [is_stacked(params.runs, other) for other in needed]
            # Beside a refit, what fold models predict depends on which runs are teachers.
            refit = [beside_refit(runs, other) for other in needed if competition.blend.refit]
            yield "train", key, _read_by(needed), [_values(needed), stacked, *refit]


def _with_helpers(file: str | Path | None) -> list[Path]:
    """A module of the workspace with its packages, and all that they import and read."""
    names = [imports.module_name(Path(file), Path())] if file else []
    modules = imports.module_files(names, Path())
    return [source for module in modules for source in imports.sources(module, Path())]


def _named_by(runs: dict[str, Run]) -> list[Path]:
    return [path for run in runs.values() for path, _ in named_files(run)]


def _read_by(runs: dict[str, Run]) -> list[Path]:
    return _named_by(runs) + [file for run in runs.values() for file in user_sources(run)]


def _values(runs: dict[str, Run]) -> dict[str, object]:
    return {name: asdict(run) for name, run in runs.items()}


def require_inside(name: str, submission: str) -> None:
    """DVC would refuse it too, but only after all the training."""
    if not Path(os.path.normpath(Path(submission).absolute())).is_relative_to(Path.cwd()):
        raise FoldwiseError(
            f"params.yaml, competitions.{name}.submission: DVC cannot keep {submission}, which "
            f"is outside the workspace; write submissions/{Path(submission).name}"
        )


class _Digests:
    """Of content, so that clones agree. A file is read again only when its size or time changes."""

    def __init__(self) -> None:
        self.known: dict[str, list[str]] = {}
        self.used: dict[str, list[str]] = {}
        with suppress(OSError, FoldwiseError):
            self.known = read_json(KNOWN)["files"]

    def of(self, paths: Iterable[Path]) -> dict[str, str]:
        found = {_stored_name(path): self.of_one(path) for path in paths}
        return dict(sorted(found.items()))

    def of_one(self, path: Path) -> str:
        if path.is_dir():
            return digest([(child.name, self.of_one(child)) for child in sorted(path.iterdir())])
        if not path.is_file():  # a download by name, or a file that its stage will report missing
            return ""
        facts, name = path.stat(), str(path)
        stamp = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
        if name not in self.known or self.known[name][0] != stamp:
            self.known[name] = [stamp, digest_file(path)]
        self.used[name] = self.known[name]
        return self.used[name][1]

    def save(self) -> None:
        write_json(KNOWN, {"files": self.used})


def _stored_name(path: Path) -> str:
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _load_bytecode(files: Iterable[Path]) -> None:
    """The `foldwise` command mends cut-off bytecode as it loads it; a notebook's kernel cannot."""
    for file in files:
        with suppress(SyntaxError, ValueError):
            SourceFileLoader(file.stem, str(file)).get_code(file.stem)


def _distrust_altered_results() -> None:
    """A result is a hard link into DVC's cache, so damage to one is damage to both.

    DVC takes a read-only file in its cache on trust, and would link the damaged file back in place
    of the one that a stage has made again. A writable one it checks first.
    """
    lock = Path("dvc.lock")
    saved = lock.stat().st_mtime_ns if lock.exists() else 0
    for file in _results():
        facts = file.stat()
        if facts.st_nlink > 1 and facts.st_mtime_ns > saved and not facts.st_mode & stat.S_IWUSR:
            with suppress(PermissionError):  # in a cache that is shared with other users
                file.chmod(facts.st_mode | stat.S_IWUSR)


def _results() -> Iterator[Path]:
    for top in (WORK, "reports", "submissions"):
        for folder, _, names in os.walk(top):
            yield from (path for name in names if (path := Path(folder, name)).is_file())
