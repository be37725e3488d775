"""Copies a folder, or unpacks an archive, into a folder of ours and nowhere else."""

import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from foldwise.core.errors import FoldwiseError
from foldwise.data import limits
from foldwise.data.readers.dispatch import FORMS
from foldwise.data.readers.opening import DAMAGE, is_litter, require_content, stem_and_form
from foldwise.data.readers.table import shown

ARCHIVES = (".zip", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")
GIVEAWAY = "test-task-tc-template.out"  # the propaganda archive's list of the test spans


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(ARCHIVES)


def files_in(folder: Path) -> Iterator[Path]:
    """A folder's files, in a fixed order and without litter. Its owner's links are followed."""
    seen = set()
    for top, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(top).resolve())
        unseen = (name for name in folders if Path(top, name).resolve() not in seen)
        folders[:] = sorted(name for name in unseen if not is_litter(name))
        paths = (Path(top, name) for name in sorted(names) if not is_litter(name))
        yield from (path for path in paths if path.is_file() and path.name != GIVEAWAY)


def unpack(source: Path, target: Path) -> str:
    """Fill the new folder `target`. Returns what its files' paths start with for the user."""
    if source.is_dir():
        files = [
            Member(path.relative_to(source).as_posix(), path.stat().st_size, partial(_read, path))
            for path in files_in(source)
        ]
        if len(files) == 1 and is_archive(source / files[0].name):
            return unpack(source / files[0].name, target)
        _write(source, list(_checked(source, files)), target)
    elif is_archive(source):
        _unpack_archive(source, target)
    elif source.is_file() and stem_and_form(source)[1] in FORMS:
        _write(source, [Member(source.name, source.stat().st_size, partial(_read, source))], target)
        return str(source.parent)
    else:
        raise FoldwiseError(
            f"{source} is no folder, .zip, .tgz or table: give the folder with all the files"
        )
    return str(source / _unwrap(target))


def _read(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unpack_archive(source: Path, target: Path) -> None:
    """All names and sizes are checked before a byte is written."""
    require_content(source)
    try:
        if source.suffix.lower() == ".zip":
            with zipfile.ZipFile(source) as zipped:
                _write(source, list(_checked(source, _zip_members(zipped))), target)
        else:
            with tarfile.open(source) as tar:
                members = (
                    Member(m.name, m.size, partial(tar.extractfile, m) if m.isfile() else None)
                    for m in tar
                    if not m.isdir()
                )
                _write(source, list(_checked(source, members)), target)
    except (*DAMAGE, tarfile.TarError, RuntimeError) as error:  # RuntimeError: it has a password
        cause = str(error).splitlines()[0].rstrip(":")
        raise FoldwiseError(
            f"{source} cannot be unpacked ({cause}): get it again, or give the unpacked folder"
        ) from error


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/")
        if not name.endswith("/"):
            link = stat.S_ISLNK(entry.external_attr >> 16)
            yield Member(
                name, entry.file_size, None if link else partial(archive.open, entry.filename)
            )


def _checked(source: Path, members: Iterable[Member]) -> Iterator[Member]:
    size, names = 0, set()
    for count, member in enumerate(members, 1):
        path, size = PurePosixPath(member.name), size + member.size
        if size > limits.UNPACKED or count > limits.FILES:
            raise FoldwiseError(
                f"{source} is over the limit of {limits.UNPACKED / 2**30:g} GB or "
                f"{limits.FILES:,} files unpacked: give a folder with only the text files"
            )
        problem = None
        if path.is_absolute() or ".." in path.parts or member.name[1:3] == ":/":
            problem = "would land outside the folder"
        elif is_litter(member.name) or path.name == GIVEAWAY:
            continue
        elif member.open is None:
            problem = "is a link or a device"
        elif path in names:
            problem = "is there twice"
        if problem:
            raise FoldwiseError(f"{source}: {shown(member.name)} {problem}; pack plain files only")
        names.add(path)
        yield member


def _write(source: Path, members: list[Member], target: Path) -> None:
    if not members:
        raise FoldwiseError(
            f"{source} holds no files: give the folder with the competition's files"
        )
    for member in members:
        path = target / member.name
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.open and (file := member.open()):
            with file, path.open("wb") as copy:
                shutil.copyfileobj(file, copy)


def _unwrap(target: Path) -> Path:
    """Lift the files out of wrapping folders, and return those."""
    inner = target
    while len(children := list(inner.iterdir())) == 1 and children[0].is_dir():
        inner = children[0]
    if inner != target:
        lifted = inner.rename(target.with_name(f"{target.name}-lifted"))
        shutil.rmtree(target)
        lifted.rename(target)
    return inner.relative_to(target)
