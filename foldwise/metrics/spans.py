"""All rows' spans as one (spans, 2) array in flat coordinates: row i starts at `i * ROW`."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.dataset import Index

ROW = 1 << 32  # longer than any text


def flattened(rows: Iterable[Any]) -> Index:
    """Sorted spans. Those that share a character are merged; those that only touch are not."""
    each = [np.asarray(spans, np.int64).reshape(-1, 2) for spans in rows]
    shift = np.repeat(np.arange(len(each)) * ROW, [len(spans) for spans in each])
    flat = np.concatenate([np.zeros((0, 2), np.int64), *each]) + shift[:, None]
    flat = flat[flat[:, 1] > flat[:, 0]]
    start, end = flat[np.argsort(flat[:, 0], kind="stable")].T
    reach = np.maximum.accumulate(end)
    return joined(start, reach, start[1:] >= reach[:-1])


def joined(start: Index, end: Index, apart: NDArray[np.bool_]) -> Index:
    """Spans made of sorted pieces; `apart[i]` says that piece i + 1 opens a new one."""
    cuts = np.flatnonzero(apart)
    return np.stack([np.append(start[:1], start[cuts + 1]), np.append(end[cuts], end[-1:])], 1)


def by_row(flat: Index, rows: int) -> list[Index]:
    cuts, spans = np.searchsorted(flat[:, 0], np.arange(rows + 1) * ROW), flat % ROW
    return [spans[first:last] for first, last in pairwise(cuts.tolist())]


def _covered(spans: Index, by: Index) -> float:
    """The sum, over `spans`, of the fraction of each that lies inside `by`."""
    if not len(by):
        return 0.0
    lengths = by[:, 1] - by[:, 0]
    last = np.maximum(np.searchsorted(by[:, 0], spans, "right") - 1, 0)
    upto = (np.cumsum(lengths) - lengths)[last] + np.clip(spans - by[last, 0], 0, lengths[last])
    return float(((upto[:, 1] - upto[:, 0]) / (spans[:, 1] - spans[:, 0])).sum())


def overlaps(gold: Index, found: Index) -> NDArray[np.float64]:
    """The numerator and denominator of precision, then those of recall."""
    return np.array([_covered(found, gold), len(found), _covered(gold, found), len(gold)])


def precision_recall_f1(sums: NDArray[np.float64]) -> tuple[float, float, float]:
    precision, recall = float(sums[0] / max(sums[1], 1)), float(sums[2] / max(sums[3], 1))
    return precision, recall, 2 * precision * recall / (precision + recall or 1)
