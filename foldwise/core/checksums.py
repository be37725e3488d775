"""Checksums of a job's files, by which a damaged one is told from a finished one."""

from collections.abc import Iterable
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest_file, read_json, write_json

FILE = "checksums.json"


def record(folder: Path, parts: Iterable[Path]) -> None:
    """Note the checksums of `parts`, which are files and folders in `folder`."""
    files = (file for part in parts for file in [part, *part.rglob("*")] if file.is_file())
    found = {file.relative_to(folder).as_posix(): digest_file(file) for file in sorted(files)}
    write_json(folder / FILE, {"files": found})


def cover(folder: Path, file: Path) -> bool:
    """Whether the folder's checksums include this file's."""
    name = file.relative_to(folder).as_posix()
    return (folder / FILE).exists() and name in read_json(folder / FILE)["files"]


def damaged(folder: Path, parts: Iterable[Path]) -> list[Path]:
    """The files under `parts` that were recorded, and are now missing or different.

    A folder from a release that recorded no checksums has none.
    """
    if not (folder / FILE).exists():
        return []
    try:
        by_name = read_json(folder / FILE)["files"]
    except FoldwiseError:
        return [folder / FILE]
    recorded = {folder / name: known for name, known in by_name.items()}
    files = (file for part in parts for file in recorded if file.is_relative_to(part))
    return [file for file in files if not file.is_file() or digest_file(file) != recorded[file]]
