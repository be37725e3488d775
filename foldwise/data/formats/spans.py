"""Spans as arrays of offsets, and the character masks that models learn from."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.ragged import offsets
from foldwise.data import limits
from foldwise.data.readers.table import Table

# [0, 5, "PERSON"]. An unquoted type starts with no digit, so that [0, 1, 2] stays three offsets.
TYPED = re.compile(
    r"""[\[(]\s*(\d+)\s*,\s*(\d+)\s*,\s*("[^"]*"|'[^']*'|[^\W\d][^\[\]()]*)\s*[\])]"""
)


def text_lengths(rows: Dataset) -> Index | None:
    """None for rows that come without their texts, as those of a gold file may."""
    return np.asarray(rows.text.str.len(), np.int64) if rows.text_columns[0] in rows.frame else None


def checked(table: Table, at: Index, pairs: Index, owners: Index, rows: Dataset) -> list[Index]:
    """For each of `rows`, its (spans, 2) offsets in order.

    Span i is in row `at[i]` of the table, and belongs to row `owners[i]` of `rows`.
    """
    (starts, ends), lengths = pairs.T, text_lengths(rows)
    if (bad := (starts < 0) | (ends <= starts)).any():
        i = bad.argmax()
        problem = "is empty or negative: it needs 0 <= start < end"
    elif lengths is not None and (bad := ends > lengths[owners]).any():
        i = bad.argmax()
        problem = f"lies outside its text of {lengths[owners[i]]} characters: correct the offsets"
    else:
        order = np.lexsort((ends, starts, owners))
        return np.split(pairs[order], np.searchsorted(owners[order], np.arange(1, len(rows))))
    raise table.error(at[i], f"the span from {starts[i]} to {ends[i]} {problem}")


def from_rows(table: Table, names: Sequence[str], owners: Index, rows: Dataset) -> list[Index]:
    """The spans of `rows`, from a table with a start and an end column.

    A row has no span where both cells are empty, or both -1.
    """
    start, end = (table.stripped(name) for name in names)
    at = np.flatnonzero(~np.asarray((start == end) & start.isin(["", "-1"]), bool))
    pairs = np.column_stack([table.take(at).integers(name) for name in names])
    return checked(table, at, pairs, owners[at], rows)


def start_and_end_columns(spans: Sequence[Any]) -> list[Any]:
    """An entry for each span, and an empty one for each text that has none."""
    each: list[Any] = [np.asarray(found, np.int64).reshape(-1, 2).tolist() for found in spans]
    pairs = [pair for found in each for pair in found or [[None, None]]]
    return [list(column) for column in zip(*pairs, strict=True)]


def longest(spans: Any) -> Index:
    pairs = np.asarray(spans, np.int64).reshape(-1, 2)
    return pairs[[np.diff(pairs).argmax()]] if len(pairs) > 1 else pairs


def _as_lists(cell: str) -> str:
    """A JSON list of objects with `start`, `end` and `label`, as a list of lists."""

    def listed(span: dict[str, Any]) -> list[Any]:
        edges = [span.get(edge, span.get(f"{edge}_offset")) for edge in ("start", "end")]
        kinds = [str(span[key]) for key in ("label", "labels", "type") if key in span]
        return edges + kinds[:1]

    try:
        return json.dumps(json.loads(cell, object_hook=listed)) if "{" in cell else cell
    except (ValueError, RecursionError):
        return cell


def types(cell: str) -> list[str]:
    """The types that a cell gives its spans, as annotation tools export them."""
    return [found[3].strip("'\" ") for found in TYPED.finditer(_as_lists(cell))]


def without_types(cell: str) -> str:
    return TYPED.sub(r"[\1, \2]", _as_lists(cell))


def numbers_in(cell: str) -> Index | None:
    """The offsets in a cell, or None if it holds anything but offsets and punctuation."""
    if not re.fullmatch(r"[\s\d,;:'\"()\[\]-]*", cell) or re.search(r"(?<!\d)-|\d{10}", cell):
        return None
    return np.array([int(n) for n in re.findall(r"\d+", cell)], np.int64)


def flattened(spans: Sequence[Any]) -> tuple[Index, Index]:
    """Each span's row, and all the spans as (spans, 2)."""
    pairs = [np.asarray(found, np.int64).reshape(-1, 2) for found in spans]
    owners = np.repeat(np.arange(len(pairs)), [len(found) for found in pairs])
    return owners, np.concatenate([np.empty((0, 2), np.int64), *pairs])


def locate(text: str, answer: str, near: int = -1) -> Index | None:
    """A substring's place: the nearest to an offset, the first as whole words, or the first."""
    answer = answer if answer in text else answer.strip()
    if not answer:
        return np.empty((0, 2), np.int64)
    first = start = text.find(answer)
    if near >= 0 and first >= 0:  # published offsets are often out by a character or two
        around = (text.rfind(answer, 0, near + len(answer)), text.find(answer, near))
        start = min((at for at in around if at >= 0), key=lambda at: abs(at - near))
        return np.array([[start, start + len(answer)]])
    while start >= 0:
        end = start + len(answer)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            return np.array([[start, end]])
        start = text.find(answer, start + 1)
    return None if first < 0 else np.array([[first, first + len(answer)]])


def mask(path: Path, lengths: Index, spans: Sequence[Index]) -> Predictions:
    starts = offsets(lengths)
    if starts[-1] > limits.TARGETS:
        raise FoldwiseError(
            f"{path} is over the limit of {limits.TARGETS:,} characters: use a part"
        )
    owners, pairs = flattened(spans)
    steps = np.zeros(starts[-1] + 1, np.float32)
    np.add.at(steps, starts[owners] + pairs[:, 0], 1)
    np.add.at(steps, starts[owners] + pairs[:, 1], -1)
    return np.minimum(np.cumsum(steps[:-1]), 1)[:, None].astype(np.float32)


def _labelled(path: Path, rows: Dataset, spans: Sequence[Index], answers: list[Any]) -> Dataset:
    lengths = text_lengths(rows)
    y = None if lengths is None else mask(path, lengths, spans)
    return Dataset(rows.task, rows.frame.assign(answer=pd.Series(answers, dtype=object)), y)


def with_spans(path: Path, rows: Dataset, spans: Sequence[Index]) -> Dataset:
    """The rows with their spans as `answer`, and with a mask if they have their texts."""
    return _labelled(path, rows, spans, [pairs.ravel() for pairs in spans])


def with_substrings(path: Path, rows: Dataset, spans: Sequence[Index]) -> Dataset:
    """The rows with a mask, and with the text under it as `answer`."""
    texts = zip(rows.text, spans, strict=True)
    answers = [text[pairs.min() : pairs.max()] if len(pairs) else "" for text, pairs in texts]
    return _labelled(path, rows, spans, answers)
