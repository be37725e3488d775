"""Rows as a recurrent network reads them: a lead (a pair's first text, side columns) and a main
text, each as word vectors."""

import array
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np
import pandas as pd

from foldwise.core.dataset import Dataset, Index
from foldwise.core.ragged import offsets, ranges
from foldwise.nn.batches import Arrays, Examples
from foldwise.nn.config import Recurrent
from foldwise.nn.lexicon import lexicon, tokenize
from foldwise.text.vectors import coverage

# `shared`: each distinct main text once in a batch. `apart`: once per row. `joined`: one sequence.
Reading = Literal["shared", "apart", "joined"]


@dataclass(frozen=True)
class _Texts:
    """Where each example's text lies in the flat sequence of all words."""

    starts: Index
    sizes: Index
    cut: Index  # words lost to truncation


class WordExamples(Examples):
    """One example a row, ordered by main text so that batches share theirs at prediction."""

    def __init__(self, rows: Dataset, settings: Recurrent, reading: Reading) -> None:
        self.rows, self.settings, self.reading = rows, settings, reading
        frame = rows.frame
        main = frame[rows.text_columns[-1]]
        parts = [frame[c].astype(str) for c in [*rows.text_columns[:-1], *rows.side_columns]]
        leads = sum((part + " " for part in parts), pd.Series("", frame.index))
        self.row = np.argsort(pd.factorize(main)[0], kind="stable")

        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._word_ids = array.array("i")
        self.lead = self._read(leads, settings.lead_length)
        if reading == "joined" and not parts:
            self.lead.sizes[:] = 0
        self.main = self._read(main, settings.max_length)
        self.words, self.word_ids = list(self._numbers), np.frombuffer(self._word_ids, np.int32)
        self.lengths = self.main.sizes + (self.lead.sizes if reading == "joined" else 0)
        self.lexicon = lexicon(settings.vectors, settings.combine)
        self.fixed = self.lexicon.index(self.words)
        self.trained = np.zeros(len(self.words), np.int64)

    def _read(self, texts: pd.Series, limit: int) -> _Texts:
        codes, distinct = pd.factorize(texts)
        first, totals = len(self._word_ids), []
        for text in distinct.tolist():
            tokens = tokenize(text) or [""]  # a network needs a step to take
            self._word_ids.extend(map(self._numbers.__getitem__, tokens[:limit]))
            totals.append(len(tokens))
        sizes, at = np.minimum(totals, limit), codes[self.row]
        return _Texts(first + offsets(sizes)[at], sizes[at], (np.array(totals) - sizes)[at])

    @property
    def counts(self) -> dict[str, int]:
        """How often each word is read, over distinct texts."""
        counts = zip(self.words, np.bincount(self.word_ids).tolist(), strict=True)
        return {word: number for word, number in counts if word}

    def coverage(self) -> dict[str, float]:
        found = self.lexicon.found[self.fixed]
        return coverage(self.counts, [w for w, hit in zip(self.words, found, strict=True) if hit])

    def train_words(self, places: Mapping[str, int]) -> None:
        """Say where each word's trained part lies. Other words have place 0."""
        self.trained = np.array([places.get(word.lower(), 0) for word in self.words], np.int64)

    def ids(self, index: Index, *texts: _Texts) -> tuple[Index, Index]:
        """Each example's `texts` one after another, padded, and their lengths."""
        starts = np.column_stack([part.starts[index] for part in texts])
        sizes = np.column_stack([part.sizes[index] for part in texts])
        lengths = sizes.sum(axis=1)
        ids = np.zeros((len(index), lengths.max()), np.int64)
        real = np.arange(ids.shape[1]) < lengths[:, None]
        ids[real] = self.word_ids[ranges(starts.ravel(), sizes.ravel())]
        return ids, lengths

    def sequences(self, index: Index) -> tuple[dict[str, tuple[Index, Index]], Index]:
        """The batch's texts by name, and which of the main ones is each example's."""
        owner = np.arange(len(index))
        if self.reading == "joined":
            return {"main": self.ids(index, self.lead, self.main)}, owner
        chosen = index
        if self.reading == "shared":
            _, first, owner = np.unique(self.main.starts[index], True, True)
            chosen = index[first]
        return {"lead": self.ids(index, self.lead), "main": self.ids(chosen, self.main)}, owner

    def batch(self, index: Index) -> Arrays:
        sequences, owner = self.sequences(index)
        batch: Arrays = {"owner": owner}
        for name, (ids, lengths) in sequences.items():
            batch[name] = self.lexicon.table[self.fixed[ids]]
            batch |= {f"{name}_trained": self.trained[ids], f"{name}_lengths": lengths}
        if self.settings.features and self.rows.features is not None:
            batch["features"] = self.rows.features.values[self.row[index]]
        if self.rows.y is not None:
            batch["y"] = self.rows.y[self.row[index]]
        return batch

    def shuffled(self, index: Index, random: np.random.Generator) -> Index:
        """Rows that share a main text stay together in small bundles.

        Random batches hold hardly any text twice, and whole texts' rows would make steps alike.
        """
        order = random.permutation(index)
        if self.reading == "shared":
            order = order[np.argsort(self.main.starts[order], kind="stable")]
            text = self.main.starts[order]
            place = np.arange(len(order)) - np.searchsorted(text, text)
            bundle = np.cumsum(place % self.settings.bundle == 0)
            order = order[np.argsort(random.random(len(order) + 1)[bundle], kind="stable")]
        return order
