"""Stored results: written whole or not at all, and marked with a format version."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from foldwise.core.errors import FoldwiseError

FORMAT = 2


def damaged_file(path: Path | str, cause: object) -> FoldwiseError:
    return FoldwiseError(f"cannot read {path}, which is damaged ({cause}): run `dvc repro`")


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Around a library's reading of a stored file, so that its complaint names the file."""
    try:
        yield path
    except (SafetensorError, ValueError) as error:
        raise damaged_file(path, error) from error


def remove(path: Path) -> None:
    if path.is_dir():
        hidden = path.with_name(f".old-{path.name}")  # a half-deleted folder must not look whole
        shutil.rmtree(hidden, ignore_errors=True)
        shutil.rmtree(path.rename(hidden))
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to make a file or folder at, which takes `target`'s place if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft, old = (target.with_name(f".{state}-{target.name}") for state in ("draft", "old"))
    remove(draft)
    try:
        yield draft
        if draft.is_dir() and target.exists():
            remove(old)
            target.rename(old)
        draft.replace(target)
    except SafetensorError as error:
        if "deserializing" in str(error):  # the library has one error for reading and writing
            raise damaged_file(f"a file that {target} is made from", error) from error
        raise OSError(f"cannot write {target}: {error}") from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        remove(draft)
        remove(old)


@contextmanager
def replacing_folder(target: Path) -> Iterator[Path]:
    with replacing(target) as draft:
        draft.mkdir()
        yield draft


def link(source: str | Path, target: str | Path) -> None:
    """A second name for a file, or a copy on a disk that has no hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        text = json.dumps({"format": FORMAT, **content}, indent=1, ensure_ascii=False)
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    version = content.pop("format")
    if version > FORMAT:
        raise FoldwiseError(
            f"{path} has format {version}, and this code reads up to {FORMAT}: "
            "install a later Foldwise and run `foldwise upgrade`"
        )
    return content


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    with replacing(path) as draft:
        safetensors.numpy.save_file({k: np.ascontiguousarray(v) for k, v in arrays.items()}, draft)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with reading(path):
        return safetensors.numpy.load_file(path)


def digest(*values: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def digest_file(path: Path) -> str:
    """A hash of a file's bytes, or of the names and bytes of a folder's files."""
    if path.is_dir():
        return digest([(child.name, digest_file(child)) for child in sorted(path.iterdir())])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]
