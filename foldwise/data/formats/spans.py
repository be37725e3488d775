"""Labelled spans: how files spell them, and the character masks that models learn from."""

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
from foldwise.core.task import Task
from foldwise.data import limits
from foldwise.data.readers.table import Table, shown

SPELLINGS = {"ranges": "0 5;9 12", "pairs": "[[0, 5], [9, 12]]", "characters": "[0, 1, 2, 9]"}
# [0, 5, "PERSON"]. An unquoted type starts with no digit, so that [0, 1, 2] stays three offsets.
TYPED = re.compile(
    r"""[\[(]\s*(\d+)\s*,\s*(\d+)\s*,\s*("[^"]*"|'[^']*'|[^\W\d][^\[\]()]*)\s*[\])]"""
)


def text_lengths(frame: pd.DataFrame) -> Index:
    return np.asarray(frame["text"].str.len(), np.int64)


def check(table: Table, at: Index, pairs: Index, lengths: Index | None) -> None:
    """Span i is in row `at[i]` of the table, and its text has `lengths[i]` characters."""
    starts, ends = pairs.T
    if (bad := (starts < 0) | (ends <= starts)).any():
        i = bad.argmax()
        problem = "is empty or negative: it needs 0 <= start < end"
    elif lengths is not None and (bad := ends > lengths).any():
        i = bad.argmax()
        problem = f"lies outside its text of {lengths[i]} characters: correct the offsets"
    else:
        return
    raise table.error(at[i], f"the span from {starts[i]} to {ends[i]} {problem}")


def by_owner(owners: Index, pairs: Index, count: int) -> list[Index]:
    """For each of `count` texts, its (spans, 2) offsets in order."""
    order = np.lexsort((pairs[:, 1], pairs[:, 0], owners))
    return np.split(pairs[order], np.searchsorted(owners[order], np.arange(1, count)))


def from_rows(
    table: Table, names: Sequence[str], owners: Index, frame: pd.DataFrame
) -> list[Index]:
    """The spans of `frame`'s rows, from a table with a start and an end column.

    A row has no span where both cells are empty, or both -1.
    """
    start, end = (table.stripped(name) for name in names)
    at = np.flatnonzero(~np.asarray((start == end) & start.isin(["", "-1"]), bool))
    pairs = np.column_stack([table.take(at).integers(name) for name in names])
    check(table, at, pairs, text_lengths(frame)[owners[at]] if "text" in frame else None)
    return by_owner(owners[at], pairs, len(frame))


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


def parse(cell: str, spelling: str) -> Index | None:
    """The spans in one cell, without their types, or None if it holds something else."""
    cell = TYPED.sub(r"[\1, \2]", _as_lists(cell)) if spelling == "pairs" else cell
    if not re.fullmatch(r"[\s\d,;:'\"()\[\]-]*", cell) or re.search(r"(?<!\d)-|\d{10}", cell):
        return None
    numbers = np.array([int(n) for n in re.findall(r"\d+", cell)], np.int64)
    if spelling != "characters":
        return None if len(numbers) % 2 else numbers.reshape(-1, 2)
    starts, lasts = np.setdiff1d(numbers, numbers + 1), np.setdiff1d(numbers, numbers - 1)
    return np.column_stack([starts, lasts + 1])


def spell(pairs: Index, spelling: str) -> str:
    if spelling == "ranges":
        return ";".join(f"{start} {end}" for start, end in pairs)
    if spelling == "pairs":
        return str(pairs.tolist())
    return str([i for start, end in pairs.tolist() for i in range(start, end)])


def from_cells(table: Table, name: str, spelling: str, frame: pd.DataFrame) -> list[Index]:
    """The spans of `frame`'s rows, from a table with one cell for each of them."""
    parsed = [parse(cell, spelling) for cell in table[name]]
    fix = f"not offsets: write them like {shown(SPELLINGS[spelling])}"
    table.refuse([pairs is None for pairs in parsed], name, fix)
    at, pairs = flattened([pairs for pairs in parsed if pairs is not None])
    check(table, at, pairs, text_lengths(frame)[at] if "text" in frame else None)
    return by_owner(at, pairs, len(frame))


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


def labelled(path: Path, task: Task, frame: pd.DataFrame, spans: Sequence[Index]) -> Dataset:
    """Rows with their `answer`, and with a mask if the frame has the texts."""
    y = mask(path, text_lengths(frame), spans) if "text" in frame else None
    if task.kind == "spans":
        answers: list[Any] = [pairs.ravel() for pairs in spans]
    else:
        texts = zip(frame["text"], spans, strict=True)
        answers = [text[pairs.min() : pairs.max()] if len(pairs) else "" for text, pairs in texts]
    return Dataset(task, frame.assign(answer=pd.Series(answers, dtype=object)), y)
