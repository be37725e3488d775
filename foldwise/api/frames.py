"""DataFrames as files, so that they go through the same readers and checks as any other data."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import FoldwiseError

PARTS = ("train", "train_labels", "test", "sample", "dev", "extra")


def is_frame(value: Any) -> bool:
    """Also the tables of Polars, Arrow and Hugging Face's datasets."""
    return isinstance(value, pd.DataFrame) or hasattr(value, "to_pandas")


def as_columns(table: Any, what: str) -> pd.DataFrame:
    """The same rows and index, with strings for column names. A named index is a column too."""
    try:
        frame = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)
    except (TypeError, ValueError) as error:
        raise FoldwiseError(f"{what} is no table ({error}): pass a DataFrame") from error
    names = [
        ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise FoldwiseError(f"{what} has two columns called '{repeated[0]}': rename or drop one")
    if not len(frame):
        raise FoldwiseError(f"{what} has no rows")
    frame = frame.set_axis(names, axis="columns")
    for level, name in reversed(list(enumerate(frame.index.names))):
        if name is not None and str(name) not in frame.columns:
            frame = frame.copy()
            frame.insert(0, str(name), frame.index.get_level_values(level))
    return frame


def cell(value: Any, whole_numbers: bool = True) -> Any:
    """A value as JSON can hold it. pandas makes floats of integers beside a NaN: that is undone."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): cell(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [cell(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(cell, value), key=str)
    if pd.isna(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating) and np.isfinite(value):
        number = float(str(value))  # a float32's 0.1 stays 0.1
        return int(number) if whole_numbers and number.is_integer() else number
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def write_frame(frame: pd.DataFrame, path: Path, keep_floats: Collection[str] = ()) -> Path:
    """As JSON lines, which hold any text and lists, and leave no delimiter or header to detect."""
    columns = [
        [cell(value, name not in keep_floats) for value in frame[name].array] for name in frame
    ]
    with path.open("w", encoding="utf-8") as file:
        for row in zip(*columns, strict=True):
            file.write(json.dumps(dict(zip(frame.columns, row, strict=True))) + "\n")
    return path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For files made from DataFrames. Errors name the frame, as the user never sees the file."""
    with TemporaryDirectory() as folder:
        try:
            yield Path(folder)
        except FoldwiseError as error:
            text = re.sub(
                rf"{re.escape(folder)}/([\w-]+)\.jsonl", r"the DataFrame `\1`", str(error)
            )
            error.args = (text.replace(f"{folder}/", "").replace(folder, "the data"),)
            raise


def as_files(flags: Mapping[str, Any], folder: Path, base: Path | None) -> dict[str, Any]:
    """The flags, with each DataFrame replaced by the path of a file in `folder`.

    With `base`, paths are relative to it, and their files are copied into `folder` as well.
    """
    test = flags.get("test")
    inputs = list(as_columns(test, "`test`")) if is_frame(test) else []

    def as_file(value: Any, stem: str) -> Any:
        if is_frame(value):
            frame = as_columns(value, f"`{stem}`")
            # A sample's 0.0 says that probabilities are wanted, where 0 could be a label.
            floats = set(frame).difference(inputs) if stem == "sample" else ()
            return write_frame(frame, folder / f"{stem}.jsonl", floats)
        if not isinstance(value, str | Path):
            raise FoldwiseError(
                f"`{stem}` must be a DataFrame or a path, not a {type(value).__name__}"
            )
        if base is None:
            return value
        path = base / Path(value).expanduser()
        if not path.exists():
            raise FoldwiseError(f"{value}: there is no such file; check the path")
        copy = folder / (f"{stem}-{path.name}" if (folder / path.name).exists() else path.name)
        return (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)

    files = dict(flags)
    for part in (part for part in PARTS if flags.get(part) is not None):
        if part == "extra" and isinstance(flags[part], list | tuple):
            files[part] = [as_file(each, f"extra-{i}") for i, each in enumerate(flags[part], 1)]
        else:
            files[part] = as_file(flags[part], part)
    return files
