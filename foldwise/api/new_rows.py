"""New rows, from a DataFrame to the files that a competition's layout reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.api.frames import as_columns, cell, write_frame
from foldwise.config.competition import Data
from foldwise.core.errors import FoldwiseError
from foldwise.data.layouts.fnc import BODY, BODY_ID
from foldwise.data.readers.table import folded


def as_frame(rows: Any, data: Data) -> pd.DataFrame:
    """Also from a list or Series of texts or of pairs of texts, and from one row of a table."""
    if isinstance(rows, pd.Series) and data.text and all(name in rows.index for name in data.text):
        rows = [rows.to_dict()]  # one row of a DataFrame
    if isinstance(rows, dict) and all(map(pd.api.types.is_scalar, rows.values())):
        rows = [rows]
    arrays = np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    is_sequence = isinstance(rows, list | tuple | arrays)
    if is_sequence and len(rows) and not isinstance(next(iter(rows)), dict):
        names = list(data.text or ["text"])
        rows = pd.DataFrame(list(rows), rows.index if isinstance(rows, pd.Series) else None)
        if len(rows.columns) != len(names):
            raise FoldwiseError(f"each row needs {' and '.join(names)}: pass a DataFrame")
        rows.columns = names
    return as_columns(rows, "`rows`")


def write_rows(frame: pd.DataFrame, data: Data, folder: Path) -> Path:
    return WRITERS[data.layout](frame, data, folder)


def _numbered(frame: pd.DataFrame, name: str | None) -> pd.DataFrame:
    """Rows typed into a notebook seldom have ids."""
    if name is None or folded(name) in map(folded, frame.columns):
        return frame
    return frame.assign(**{name: range(len(frame))})


def _table(frame: pd.DataFrame, data: Data, folder: Path) -> Path:
    return write_frame(_numbered(frame, data.id), folder / "rows.jsonl")


def _stances(frame: pd.DataFrame, data: Data, folder: Path) -> Path:
    """Without a column of bodies, the ids refer to the bodies in the competition's files."""
    if BODY in frame:
        frame = _numbered(frame, BODY_ID)
        write_frame(frame[[BODY_ID, BODY]].drop_duplicates(), folder / "bodies.jsonl")
    return write_frame(frame.drop(columns=BODY, errors="ignore"), folder / "rows.jsonl")


def _articles(frame: pd.DataFrame, data: Data, folder: Path) -> Path:
    if "text" not in frame:
        raise FoldwiseError("`rows` needs the articles in a column `text`, and may have an `id`")
    frame = _numbered(frame, "id").rename(columns=folded)
    for name, text in zip(frame["id"].map(cell).map(str), frame["text"], strict=True):
        path = folder / f"article{name}.txt"
        if path.parent != folder or path.exists():
            raise FoldwiseError(f"`rows` has the id {name!r} twice, or it has a slash: change it")
        path.write_bytes(str(cell(text) or "").encode(errors="replace"))
    return folder


WRITERS: dict[str, Callable[[pd.DataFrame, Data, Path], Path]] = {
    "table": _table,
    "fnc-1": _stances,
    "propaganda": _articles,
}
