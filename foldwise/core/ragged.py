"""Ragged arrays: segments of different sizes, stored as flat values and offsets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def offsets(sizes: NDArray[Any]) -> NDArray[np.int64]:
    """(segments + 1,) where each segment starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: NDArray[Any] | int, sizes: NDArray[Any]) -> NDArray[np.int64]:
    """`arange(start, start + size)` for each segment, concatenated."""
    items = np.repeat(starts - offsets(sizes)[:-1], sizes)
    items += np.arange(len(items))
    return items


def reduce_segments(how: np.ufunc, values: NDArray[Any], sizes: NDArray[Any]) -> NDArray[Any]:
    """Reduce each segment with a ufunc such as `np.add`. An empty segment gives zero."""
    result = np.zeros((len(sizes), *values.shape[1:]), values.dtype)
    result[sizes > 0] = how.reduceat(values, offsets(sizes)[:-1][sizes > 0], dtype=values.dtype)
    return result
