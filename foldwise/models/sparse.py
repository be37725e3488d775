"""Weights for many classes, kept for the n-gram and class pairs that occur in training.

A dense matrix for 100,000 n-grams and 3,000 classes is 1.2 GB, and L-BFGS holds twenty of them.
Most n-grams occur with a class or two, and would get nearly the same weight for all the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from foldwise.core.ragged import offsets, ranges
from foldwise.core.task import Task
from foldwise.text.arrays import Floats, Ints, Keys, count_matrix, look_up

DENSE_CLASSES = 32  # up to this many, every n-gram has a weight for every class
MIN_TARGET = 0.05  # a soft label below this makes no pair, since a teacher's are never 0
SPARE_WEIGHTS = 500_000  # each block may spend this many on dense rows for its commonest n-grams
# While fitting: a weight with L-BFGS's copies of it, and one use of a sparse weight in a text.
WEIGHT_BYTES, USE_BYTES = 90, 12


def has_many_classes(task: Task) -> bool:
    return task.link.probabilistic and task.width > DENSE_CLASSES


def sparse_targets(y: Floats) -> csr_array:
    rows, columns = np.nonzero(y >= MIN_TARGET)
    return csr_array((y[rows, columns], (rows, columns)), shape=y.shape)


@dataclass(frozen=True)
class SparseWeights:
    """An (n-grams, classes) matrix, as `dense[dense_rows] + sparse`."""

    dense_rows: Ints  # (n-grams,)
    dense: Floats  # (few, classes)
    sparse: csr_array  # (n-grams, classes)

    def product(self, counts: csr_array, known: Keys, keys: Keys) -> Floats:
        """`counts @ weights`. The columns of `counts` are `keys`, and the weights' rows `known`."""
        rows = look_up(known, np.arange(1, len(known) + 1), keys) - 1
        counts = counts @ count_matrix(rows[rows >= 0], (rows >= 0).astype(int), len(known))
        pick = count_matrix(self.dense_rows, np.ones_like(self.dense_rows), len(self.dense))
        return np.asarray((counts @ pick) @ self.dense + (counts @ self.sparse).toarray())

    def arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {
            f"{prefix} dense rows": self.dense_rows.astype(np.int32),
            f"{prefix} dense": self.dense,
            f"{prefix} values": self.sparse.data,
            f"{prefix} classes": self.sparse.indices.astype(np.int32),
            f"{prefix} offsets": self.sparse.indptr.astype(np.int64),
        }

    @classmethod
    def read(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> Self:
        dense_rows, dense = arrays[f"{prefix} dense rows"], arrays[f"{prefix} dense"]
        parts = tuple(arrays[f"{prefix} {name}"] for name in ("values", "classes", "offsets"))
        return cls(dense_rows, dense, csr_array(parts, shape=(len(dense_rows), dense.shape[1])))


class SparseBlock:
    """One block of the design matrix. Its weights are flat: the dense rows, then the pairs."""

    def __init__(self, chain: list[csr_array], y: csr_array) -> None:
        *self.outer, last = chain
        self.width = width = y.shape[1]
        pairs = y
        for factor in chain:
            pairs = csr_array(factor.T @ pairs)
        pairs.sort_indices()
        # An n-gram so common that a dense row takes less memory than its pairs gets that row.
        uses = np.bincount(last.indices, minlength=last.shape[1])
        sizes = np.diff(pairs.indptr)
        cost = sizes * (WEIGHT_BYTES + USE_BYTES * uses)
        self.is_dense = cost > width * WEIGHT_BYTES
        self.is_dense[np.argsort(-cost, kind="stable")[: SPARE_WEIGHTS // width]] = True
        self.common = last[:, np.flatnonzero(self.is_dense)]
        self.classes = pairs.indices[np.repeat(~self.is_dense, sizes)]
        sizes = np.where(self.is_dense, 0, sizes)
        self.offsets = offsets(sizes)

        # (rows of `last` x classes, pairs): what each pair's weight adds to each logit.
        repeats = sizes[last.indices]
        shape = last.shape[0] * width, len(self.classes)
        index = np.int32 if max(shape) < 2**31 else np.int64
        pair = ranges(self.offsets[last.indices], repeats).astype(index)
        row = np.repeat(np.arange(last.shape[0], dtype=index), np.diff(last.indptr))
        cell = np.repeat(row * width, repeats) + self.classes[pair].astype(index)
        self.uses = coo_array((np.repeat(last.data, repeats), (cell, pair)), shape=shape)

    @property
    def columns(self) -> Ints:
        """The class of each weight."""
        return np.concatenate([np.tile(np.arange(self.width), self.common.shape[1]), self.classes])

    def _parts(self, weights: Floats) -> tuple[Floats, Floats]:
        dense, sparse = np.split(weights, [self.common.shape[1] * self.width])
        return dense.reshape(-1, self.width), sparse

    def times(self, weights: Floats) -> Floats:
        dense, sparse = self._parts(weights)
        product = self.common @ dense
        product += (self.uses @ sparse).reshape(product.shape)
        for factor in reversed(self.outer):
            product = factor @ product
        return np.asarray(product)

    def transposed_times(self, values: Floats) -> Floats:
        for factor in self.outer:
            values = factor.T @ values
        return np.append(self.common.T @ values, self.uses.T @ values.ravel())

    def matrix(self, weights: Floats) -> SparseWeights:
        dense, sparse = self._parts(weights)
        return SparseWeights(
            np.cumsum(self.is_dense) * self.is_dense,  # the other n-grams share a row of zeros
            np.vstack([np.zeros((1, self.width), np.float32), dense]),
            csr_array((sparse, self.classes, self.offsets), shape=(len(self.is_dense), self.width)),
        )


class SparseDesign:
    """As `Design`, for one flat vector of weights."""

    def __init__(self, chains: list[list[csr_array]], y: Floats) -> None:
        targets = sparse_targets(y)
        self.blocks = [SparseBlock(chain, targets) for chain in chains]
        columns = [block.columns for block in self.blocks]
        self.columns = np.concatenate(columns)
        self._ends = np.cumsum([len(some) for some in columns])

    def split(self, weights: Floats) -> list[Floats]:
        return np.split(weights, self._ends[:-1])

    def times(self, weights: Floats) -> Floats:
        parts = zip(self.blocks, self.split(weights), strict=True)
        products = (block.times(part) for block, part in parts)
        total = next(products)
        for product in products:
            total += product
        return total

    def transposed_times(self, values: Floats) -> Floats:
        return np.concatenate([block.transposed_times(values) for block in self.blocks])
