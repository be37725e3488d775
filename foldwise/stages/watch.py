"""`watch`: digests of what the other stages read and `dvc.yaml` cannot list.

These are the modules that a stage imports, the user's helpers among them, and the files that params
name outside the source. DVC runs this stage every time. Each other stage depends on its own file
of digests, so it runs only when one of those has changed.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path

from foldwise.config.files import data_files, named_files
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest, digest_file, read_json, replacing_folder, write_json
from foldwise.core.paths import CUSTOM_FEATURES, CUSTOM_METRICS, ROOT, WATCHED, WORK
from foldwise.jobs.code import entry_modules
from foldwise.models import model_named
from foldwise.params import Params, is_stacked

KNOWN = WORK / ".digests.json"  # DVC does not track it


def run(params: Params) -> None:
    _distrust_altered_results()
    digests = _Digests()
    code = {
        stage: _code([f"foldwise.stages.{stage}"])
        for stage in ("prepare", "features", "blend", "submit", "report")
    }
    with replacing_folder(WATCHED) as folder:
        for name, competition in params.competitions.items():
            _require_inside(name, competition.submission)
            source = Path(competition.source).resolve()
            outside = [f for f in data_files(competition) if not f.resolve().is_relative_to(source)]
            for stage, files in code.items():
                read = files + outside * (stage != "features")
                if stage == "report" and competition.validation.leave_out:  # it fits models again
                    read += _code(
                        [model_named(r.model).__module__ for r in params.runs_of(name).values()]
                    )
                write_json(folder / f"{stage}@{name}.json", {"files": digests.of(read)})
        for name, entry in params.runs.items():
            modules = ["foldwise.stages.train", f"foldwise.runners.{entry.runner}"]
            modules += [type(entry.settings).__module__, *entry_modules(entry)]
            read = _code(modules) + [path for path, _ in named_files(entry)]
            content = {"files": digests.of(read), "stacked": is_stacked(params.runs, name)}
            write_json(folder / f"train@{name}.json", content)
    digests.save()
    _load_bytecode(Path(name) for name in digests.used if name.endswith(".py"))


def _require_inside(name: str, submission: str) -> None:
    """DVC would refuse it too, but only after all the training."""
    if not Path(os.path.normpath(Path(submission).absolute())).is_relative_to(Path.cwd()):
        raise FoldwiseError(
            f"params.yaml, competitions.{name}.submission: DVC cannot keep {submission}, which "
            f"is outside the workspace; write submissions/{Path(submission).name}"
        )


def _code(modules: list[str]) -> list[Path]:
    files = imports.reachable(imports.module_files(modules, ROOT), ROOT)
    own = (ROOT / file for file in (CUSTOM_FEATURES, CUSTOM_METRICS) if ROOT / file in files)
    return files + [source for file in own for source in imports.sources(file, ROOT)]


class _Digests:
    """Of content, so that clones agree. A file is read again only when its size or time changes."""

    def __init__(self) -> None:
        self.known: dict[str, list[str]] = {}
        self.used: dict[str, list[str]] = {}
        with suppress(OSError, FoldwiseError):
            self.known = read_json(KNOWN)["files"]

    def of(self, paths: Iterable[Path]) -> dict[str, str]:
        found = {_short(path): self._digest(path) for path in paths}
        return dict(sorted(found.items()))

    def _digest(self, path: Path) -> str:
        if path.is_dir():
            return digest([(child.name, self._digest(child)) for child in sorted(path.iterdir())])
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


def _short(path: Path) -> str:
    return (path.relative_to(ROOT) if path.is_relative_to(ROOT) else path).as_posix()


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
