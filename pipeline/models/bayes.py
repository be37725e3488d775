"""Naive Bayes on word n-grams.

It trusts an n-gram that one class used once, where a penalised regression cannot. So the two
err on different rows, and blend well.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from features.arrays import Floats, Keys, look_up, with_values
from features.ngrams import text_blocks
from pipeline.files import read_arrays, write_arrays
from pipeline.models.base import Model
from pipeline.models.margins import prior, to_scores
from pipeline.rows import Rows, Scores
from pipeline.settings.classic import Bayes

LONG = 50  # n-grams of one size. Evidence beyond that repeats itself, and counts by its root.


class BayesModel(Model[Bayes]):
    arrays: dict[str, np.ndarray]  # the prior, and for each block its keys and weights

    def _blocks(self, rows: Rows) -> Iterator[tuple[str, Keys, csr_array]]:
        """For each text column and n-gram size: which rows hold which n-grams."""
        for column in rows.text_columns:
            for name, block in text_blocks(rows.frame[column], self.settings.words, 0):
                held = with_values(block.counts, block.counts.data > 0)[block.lines]
                yield f"{column} {name}", block.keys, held

    def _log_rates(self, counts: Floats) -> Floats:
        """(n-grams, classes) as if every class had written as many n-grams."""
        totals = counts.sum(axis=0, dtype=np.float64) + 1
        return np.log(counts * (totals.mean() / totals) + self.settings.smoothing, dtype=np.float32)

    def fit(self, rows: Rows, scratch: Path) -> None:
        y = rows.targets
        self.arrays = {"prior": prior(self.task.kind, y)}
        for name, keys, held in self._blocks(rows):
            if self.task.kind == "multiclass":
                weights = self._log_rates(held.T @ y)
            else:
                sides = (self._log_rates(held.T @ np.c_[label, 1 - label]) for label in y.T)
                weights = np.column_stack([rates[:, 0] - rates[:, 1] for rates in sides])
            self.arrays |= {f"{name} keys": keys, f"{name} weights": weights}

    def score(self, rows: Rows) -> Scores:
        margins = self.arrays["prior"]
        for name, keys, held in self._blocks(rows):
            weights = look_up(self.arrays[f"{name} keys"], self.arrays[f"{name} weights"], keys)
            damping = (1 + self.settings.words) * np.sqrt(1 + np.diff(held.indptr) / LONG)
            margins = margins + held @ weights / damping[:, None].astype(np.float32)
        return to_scores(self.task.kind, margins)

    def save(self, folder: Path) -> None:
        write_arrays(folder / "bayes.safetensors", self.arrays)

    def load(self, folder: Path) -> None:
        self.arrays = read_arrays(folder / "bayes.safetensors")
