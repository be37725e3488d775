"""The old release's code as it was published, and the user's code beside it."""

import io
import os
import subprocess
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.core.template import template_files
from foldwise.workspace.record import OLD_RELEASE, file_hash

Files = dict[str, bytes]  # contents, by path in the workspace

REGISTRY = "pipeline/models/__init__.py"
_MARKER = "pipeline/cli.py"  # only the old releases have this file
_NOT_USER_CODE = ("work", "data", "reports", "submissions")
_REPOSITORY = ("foldwise", "tests", "benchmarks", "samples")  # a clone's own folders


@dataclass(frozen=True)
class OldCode:
    pristine: Files  # the release as published; empty if it cannot be found
    edited: Files  # the user's versions of its files, where they differ
    added: Files  # the user's own modules and notebooks
    is_clone: bool  # git has already replaced a clone's files

    @classmethod
    def of(cls, folder: Path) -> "OldCode":
        return _of_workspace(folder) if (folder / OLD_RELEASE).exists() else _of_clone(folder)


def is_users(name: str) -> bool:
    """Whether a file of the old release was meant to be edited, and so stays the user's."""
    custom = ("features/custom.py", "pipeline/scoring/custom.py")
    return name in custom or name.startswith("notebooks/")


def _of_workspace(folder: Path) -> OldCode:
    try:
        pristine = _unzipped((folder / OLD_RELEASE).read_bytes())
    except zipfile.BadZipFile as error:
        raise FoldwiseError(
            f"{OLD_RELEASE} is damaged, and without it your edits cannot be told from the old "
            f"release: restore it with `git checkout {OLD_RELEASE}`"
        ) from error
    present = {name: (folder / name).read_bytes() for name in pristine if (folder / name).is_file()}
    return _compared(pristine, present | _code_files(folder), is_clone=False)


def _unzipped(content: bytes) -> Files:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _compared(pristine: Files, mine: Files, is_clone: bool) -> OldCode:
    edited = {n: t for n, t in mine.items() if file_hash(t) != file_hash(pristine.get(n, t))}
    return OldCode(pristine, edited, {n: t for n, t in mine.items() if n not in pristine}, is_clone)


def _of_clone(folder: Path) -> OldCode:
    """The old code comes from git: the last commit checked out here that still had it."""
    code = _code_files(folder, _REPOSITORY)
    visited = _git(folder, "rev-list", "--walk-reflogs", "HEAD").split()
    removal = _git(folder, "rev-list", "-1", "HEAD", "--", _MARKER).split()
    commits = [commit.decode() for commit in visited] + [f"{c.decode()}^" for c in removal]
    last = next((c for c in commits if _git(folder, "ls-tree", c, _MARKER)), None)
    template = template_files()
    if last is None:
        return OldCode({}, {}, {n: t for n, t in code.items() if n not in template}, True)
    if release := _git(folder, "show", f"{last}:{OLD_RELEASE.as_posix()}"):
        return _compared(_unzipped(release), _files_at(folder, last), is_clone=True)
    bases = (_git(folder, "merge-base", last, tip) for tip in ("@{upstream}", "FETCH_HEAD"))
    pristine = _files_at(folder, next(filter(None, bases), last.encode()).decode().strip())
    mine = {name: text for name, text in _files_at(folder, last).items() if name in pristine}
    released = {*pristine, *template}
    uncommitted = _git(folder, "diff", "--name-only", "-z", "HEAD").decode().split("\0")
    mine |= {name: code[name] for name in uncommitted if name in code and is_users(name)}
    mine |= {name: text for name, text in code.items() if name not in released}
    return _compared(pristine, mine, is_clone=True)


def _code_files(folder: Path, also_skipped: tuple[str, ...] = ()) -> Files:
    """Modules and notebooks, outside hidden folders, results, data and virtual environments."""
    files = {}
    for here, folders, names in os.walk(folder):
        skipped = (*_NOT_USER_CODE, *also_skipped) if Path(here) == folder else ()
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = [name for name in folders if name[0] != "." and name not in skipped]
        for path in (Path(here, name) for name in names if name.endswith((".py", ".ipynb"))):
            if path.name[0] != "." and path.is_file():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def _files_at(folder: Path, commit: str) -> Files:
    archive = _git(folder, "archive", commit, "pipeline", "features", "notebooks")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: file.read() for entry in tar if (file := tar.extractfile(entry))}


def _git(folder: Path, *words: str) -> bytes:
    """The command's output, which is empty if it fails or the folder is no repository."""
    if not (folder / ".git").exists():
        return b""
    return subprocess.run(["git", "-C", folder, *words], capture_output=True, check=False).stdout
