"""Encoded examples, and the order in which they are batched."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.dataset import Index, Predictions

if TYPE_CHECKING:
    from torch import Tensor

Arrays = dict[str, NDArray[Any]]
Batch = dict[str, "Tensor"]  # the same arrays, on the device

# Batches sorted by length among themselves. Sorting a whole epoch pads least, but makes
# each step's rows alike, which lowers the score.
POOL = 16


class Examples(ABC):
    """Rows as a network reads them, encoded once. A long row may give several examples."""

    lengths: Index  # (examples,) tokens, for batching
    row: Index  # (examples,) the row that each comes from

    @abstractmethod
    def batch(self, index: Index) -> Arrays:
        """The network's inputs, and for labelled rows `y`: (batch, width) or one per token.

        With a `y` per token there is also `counted`: (batch, tokens), the tokens in the loss.
        """

    def shuffled(self, index: Index, random: np.random.Generator) -> Index:
        return random.permutation(index)

    def training_batches(
        self, index: Index, size: int, random: np.random.Generator, by_length: bool = True
    ) -> list[Index]:
        """One epoch in random batches, each of loosely similar length if `by_length`."""
        order = self.shuffled(index, random)
        if by_length:
            pool = np.arange(len(order)) // (size * POOL)
            order = order[np.lexsort((self.lengths[order], pool))]
        batches = np.split(order, np.arange(size, len(order), size))
        return [batches[number] for number in random.permutation(len(batches))]

    def collect(self, outputs: list[tuple[Index, Predictions]]) -> Predictions:
        """The rows' predictions from each batch's index and output: the mean of their examples."""
        rows = self.row[np.concatenate([index for index, _ in outputs])]
        values = np.concatenate([output for _, output in outputs])
        totals = np.stack([np.bincount(rows, column) for column in values.T], axis=1)
        return (totals / np.bincount(rows)[:, None]).astype(np.float32)


def prediction_batches(lengths: Index, tokens: int) -> Iterator[Index]:
    """Longest first, as many examples as fit into `tokens` with their padding."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        size = max(1, tokens // max(8, int(lengths[order[start]])))
        yield order[start : start + size]
        start += size
