"""Digests of data by its values, which no library's version, dtype or file format changes."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.dataset import SIDE, Dataset, Features
from foldwise.core.files import digest

UNREAD = ("answer", "labelled", "leave_out")  # columns of a frame that no model reads
ROWS = 20_000  # turned into JSON at a time


def of_array(values: NDArray[Any]) -> str:
    return digest(values.shape, hashlib.sha256(np.ascontiguousarray(values).data).hexdigest())


def of_features(features: Features) -> str:
    return digest(features.names, of_array(features.values), of_array(features.counts))


def of_rows(rows: Dataset) -> str:
    """Text fields count by position. Side columns count by name too, as models may read that."""
    known = {*rows.text_columns, *rows.side_columns, *UNREAD}
    return digest(
        [_of_column(text) for text in rows.texts],
        [(name.removeprefix(SIDE), _of_column(rows.frame[name])) for name in rows.side_columns],
        {name: _of_column(rows.frame[name]) for name in rows.frame if name not in known},
        None if rows.y is None else of_array(rows.y),
    )


def _of_column(column: pd.Series) -> str:
    hashed = hashlib.sha256()
    for start in range(0, len(column), ROWS):
        values = column.iloc[start : start + ROWS].astype(object)
        hashed.update(json.dumps(values.where(values.notna(), None).tolist()).encode())
    return hashed.hexdigest()
