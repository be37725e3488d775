"""Digests of data by its values, which no library's version, dtype or file format changes."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.core.dataset import SIDE, Dataset, Features
from foldwise.core.files import digest, digest_file
from foldwise.data.prepared import Prepared

UNREAD = ("answer", "labelled", "leave_out")  # columns of a frame that no model reads
ROWS = 20_000  # turned into JSON at a time

_known: dict[tuple[object, ...], str] = {}  # parts' digests, by their task and their files' bytes


def of_array(values: NDArray[Any]) -> str:
    return digest(values.shape, hashlib.sha256(np.ascontiguousarray(values).data).hexdigest())


def of_features(features: Features) -> str:
    return digest(features.names, of_array(features.values), of_array(features.counts))


def of_part(prepared: Prepared, part: str) -> str:
    """Of what models see: only training rows have labels. Hashing files is faster than values."""
    key = prepared.task, part, *map(digest_file, sorted(prepared.folder.glob(f"{part}.*")))
    if key not in _known:
        rows = prepared.rows(part)
        _known[key] = of_rows(rows if part == "train" else rows.unlabelled())
    return _known[key]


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
        hashed.update(_as_json(column.iloc[start : start + ROWS]))
    return hashed.hexdigest()


def _as_json(column: pd.Series) -> bytes:
    """A JSON list. A categorical column's values repeat, so each is encoded only once."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, seen = pd.factorize(column)
        encoded = [json.dumps(value).encode() for value in [*seen.tolist(), None]]
        return b"[%b]" % b", ".join([encoded[code] for code in codes.tolist()])
    values = column.astype(object)
    return json.dumps(values.where(values.notna(), None).tolist()).encode()
