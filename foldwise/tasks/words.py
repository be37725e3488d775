"""Per-character predictions are blended and decoded per word, so no answer cuts a word."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.ragged import offsets, ranges
from foldwise.metrics.definition import Array
from foldwise.metrics.spans import ROW, joined
from foldwise.text.alignment import token_means


@dataclass(frozen=True)
class Words:
    """The tokens of `foldwise.text.tokens`; for `jaccard`, whitespace-separated tokens.

    Scripts without spaces keep their tokens, or every answer would be a whole paragraph.
    """

    texts: Array  # (rows,)
    counts: Index  # (rows,) words in each
    start: Index  # (words,) offsets in the word's own text
    end: Index
    opens_line: Array  # (words,) whether it is the first after a line break

    @classmethod
    def of(cls, rows: Dataset) -> "Words":
        from foldwise.text.tokens import UNSPACED, PlacedTokens  # other tasks can spare Polars

        texts, tokens = rows.text.to_numpy(object), PlacedTokens.of(rows.text)
        start, end = tokens.starts.astype(np.int64), tokens.starts + tokens.widths
        if rows.task.metric == "jaccard":
            alone = tokens.matching(f"^[{UNSPACED}]$")[tokens.ids]
            apart = (start[1:] > end[:-1]) | (tokens.places[1:] == 0) | alone[1:] | alone[:-1]
            start, end = joined(start, end, apart).T
        counts = np.diff(np.searchsorted(start, rows.starts))
        breaks = [found.start() for found in re.finditer("\n", "".join(texts))]
        opens_line = np.zeros(len(start) + 1, bool)
        opens_line[np.searchsorted(start, breaks)] = True
        before = np.repeat(rows.starts[:-1], counts)
        return cls(texts, counts, start - before, end - before, opens_line[:-1])

    @cached_property
    def first(self) -> Index:
        """(rows + 1,) row i holds words `first[i]` up to `first[i + 1]`."""
        return offsets(self.counts)

    @cached_property
    def line_starts(self) -> Index:
        """As `first`, for lines."""
        return np.union1d(self.first, np.flatnonzero(self.opens_line))

    @cached_property
    def row(self) -> Index:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def bounds(self) -> tuple[Index, Index]:
        """Starts and ends in the flat coordinates of `foldwise.metrics.spans`."""
        return self.start + self.row * ROW, self.end + self.row * ROW

    @cached_property
    def _edges(self) -> Index:
        sizes = np.fromiter(map(len, self.texts), np.int64, len(self.texts))
        return np.stack([self.start, self.end], 1) + offsets(sizes)[self.row, None]

    def means(self, predictions: Predictions) -> Predictions:
        """(characters, 1) to (words, 1)."""
        return token_means(predictions, *self._edges.T)

    def units(self, index: Index) -> Index:
        return ranges(self.first[index], self.counts[index])

    def take(self, index: Index) -> "Words":
        at = self.units(index)
        return Words(
            self.texts[index], self.counts[index], self.start[at], self.end[at], self.opens_line[at]
        )
