"""Array idioms that the features share.

Words and n-grams are identified by 64-bit hashes, called keys. Columns are kept in key order, so a
row's sums run in the same order, and round the same way, in any batch.
"""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from foldwise.core.ragged import offsets, ranges

Keys = NDArray[np.uint64]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float32]
Columns = dict[str, NDArray[Any]]  # features by name


def mix(keys: NDArray[Any], more: NDArray[Any] | int) -> Keys:
    """A key for `keys` followed by `more`. Libraries' hashes change between versions."""
    mixed: Keys = keys.astype(np.uint64)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed += np.asarray(more).astype(np.uint64, copy=False)
    mixed ^= mixed >> np.uint64(31)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(29)
    return mixed


def distinct(keys: Keys) -> tuple[Keys, Ints]:
    """As `np.unique` with the inverse, but only the distinct keys are sorted."""
    codes, seen = pd.factorize(keys)
    order = np.argsort(seen)
    rank = np.empty(len(seen), np.int32)
    rank[order] = np.arange(len(seen))
    return seen[order], rank[codes]


def look_up(known: Keys, values: NDArray[Any], keys: Keys) -> NDArray[Any]:
    """The values that go with the sorted `known` keys, for `keys`; zeros for the others."""
    found = np.zeros((len(keys), *values.shape[1:]), values.dtype)
    if len(known):
        at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        hit = known[at] == keys
        found[hit] = values[at[hit]]
    return found


def positions(sizes: Ints) -> Ints:
    """Each item's position within its segment."""
    return ranges(0, sizes)


def members(sizes: Ints, chosen: Ints) -> Ints:
    """The indices of the chosen segments' items, concatenated."""
    return ranges(offsets(sizes)[chosen], sizes[chosen])


def ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    """A quotient that is zero where there is nothing to divide by."""
    return np.asarray(above / np.where(below == 0, np.inf, below), np.float32)


def count_matrix(ids: Ints, sizes: Ints, width: int) -> csr_array:
    """(segments, width) how often each id occurs in each segment."""
    index = np.int32 if len(ids) < 2**31 else np.int64
    parts = np.ones(len(ids), np.float32), ids.astype(index), offsets(sizes).astype(index)
    matrix = csr_array(parts, shape=(len(sizes), width))
    matrix.sum_duplicates()
    return matrix


def used_columns(matrix: csr_array) -> tuple[csr_array, Ints]:
    """The matrix without its empty columns, and the numbers of those that remain."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    number, kept = np.cumsum(used, dtype=matrix.indices.dtype) - 1, np.flatnonzero(used)
    parts = matrix.data, number[matrix.indices], matrix.indptr
    return csr_array(parts, shape=(matrix.shape[0], len(kept))), kept


def with_values(matrix: csr_array, values: NDArray[Any]) -> csr_array:
    """A matrix with the same sparsity pattern and other values."""
    other = copy(matrix)  # the constructor's checks of the pattern outweigh a few rows' work
    other.data = values.astype(np.float32, copy=False)
    return other


def row_sums(matrix: csr_array, values: NDArray[Any]) -> Floats:
    """Per row, the sum of `values`, which has one value for each stored cell."""
    return with_values(matrix, values) @ np.ones(matrix.shape[1], np.float32)


def scale_rows(matrix: csr_array, factors: NDArray[Any]) -> csr_array:
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def unit_rows(matrix: csr_array) -> csr_array:
    return scale_rows(matrix, ratio(np.ones(1), np.sqrt(row_sums(matrix, matrix.data**2))))


def values_under(cells: csr_array, matrix: csr_array, rows: Ints) -> Floats:
    """What `matrix[rows]` holds in each stored cell of `cells`, without copying its long rows."""
    if not cells.nnz:
        return np.zeros(0, np.float32)
    return matrix[np.repeat(rows, np.diff(cells.indptr)), cells.indices]


def family(name: str, columns: Mapping[str, NDArray[Any]]) -> Columns:
    return {f"{name}:{column}": values for column, values in columns.items()}
