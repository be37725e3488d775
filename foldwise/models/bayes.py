"""Naive Bayes on word n-grams.

It trusts an n-gram that one class used once, where a penalised regression cannot. So the two
err on different rows, and blend well.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.files import read_arrays, write_arrays
from foldwise.core.keys import key
from foldwise.core.task import Task
from foldwise.features.ngrams import text_blocks
from foldwise.models.base import Model
from foldwise.models.columns import text_fields
from foldwise.models.sparse import SparseWeights, has_many_classes, sparse_targets
from foldwise.text.arrays import Floats, Ints, Keys, look_up, with_values
from foldwise.text.pools import reused

# Beyond this many n-grams of one size, a text's evidence is largely redundant: it is damped so
# that it grows with the square root of their number.
LONG = 50


@dataclass(frozen=True, kw_only=True)
class Bayes:
    words: int = key(3, "The longest word n-gram.", ge=1, le=5)
    smoothing: float = key(0.1, "What is added to each n-gram's count in each class.", gt=0)


class BayesModel(Model[Bayes]):
    version = 1
    threads = True

    arrays: dict[str, np.ndarray]  # the prior, and for each block its keys and weights

    @classmethod
    def supports(cls, task: Task) -> bool:
        return task.is_classification

    def _blocks(self, rows: Dataset) -> Iterator[tuple[str, Keys, csr_array]]:
        """For each text field and n-gram size, a binary (rows, n-grams) matrix and its keys."""
        for field, text in text_fields(rows).items():
            for name, block in text_blocks(text, self.settings.words, 0):
                presence = with_values(block.counts, block.counts.data > 0)[block.rows]
                yield f"{field} {name}", block.keys, presence

    def _log_rates(self, counts: Floats) -> Floats:
        """(n-grams, classes) smoothed log counts, scaled so that all classes have one total."""
        totals = counts.sum(axis=0, dtype=np.float64) + 1
        return np.log(counts * (totals.mean() / totals) + self.settings.smoothing, dtype=np.float32)

    def _sparse_weights(self, presence: csr_array, y: Floats) -> SparseWeights:
        """The same model for many classes, storing only the pairs that occur."""
        smoothing, counts = self.settings.smoothing, csr_array(presence.T @ sparse_targets(y))
        totals, label = counts.sum(axis=0, dtype=np.float64) + 1, counts.indices
        if self.task.link.exclusive:  # softmax ignores log(smoothing), which all classes have
            values = np.log1p(counts.data * (totals.mean() / totals)[label] / smoothing)
            zeros = np.zeros((1, y.shape[1]), np.float32)
            return SparseWeights(
                np.zeros(presence.shape[1], int), zeros, with_values(counts, values)
            )
        others = presence.nnz - totals + 2
        mean = (totals + others) / 2

        def log_ratio(inside: Floats | int, texts: Ints, label: Ints) -> Floats:
            present = inside * (mean / totals)[label] + smoothing
            absent = np.maximum(texts - inside, 0) * (mean / others)[label] + smoothing
            return np.log(present / absent, dtype=np.float32)

        # Where a label never has an n-gram, the weight depends only on how many texts do.
        texts = np.bincount(presence.indices, minlength=presence.shape[1])
        levels, level = np.unique(texts, return_inverse=True)
        dense = log_ratio(0, levels[:, None], np.arange(y.shape[1]))
        gram = np.repeat(np.arange(len(texts)), np.diff(counts.indptr))
        values = log_ratio(counts.data, texts[gram], label) - dense[level[gram], label]
        return SparseWeights(level, dense, with_values(counts, values))

    def fit(self, rows: Dataset, scratch: Path) -> None:
        y = rows.targets
        self.arrays = {"prior": self.task.link.prior(y)}
        for name, keys, presence in self._blocks(rows):
            self.arrays[f"{name} keys"] = keys
            if has_many_classes(self.task):
                self.arrays |= self._sparse_weights(presence, y).arrays(name)
                continue
            if self.task.link.exclusive:
                weights = self._log_rates(presence.T @ y)
            else:
                sides = (self._log_rates(presence.T @ np.c_[label, 1 - label]) for label in y.T)
                weights = np.column_stack([rates[:, 0] - rates[:, 1] for rates in sides])
            self.arrays[f"{name} weights"] = weights

    def predict(self, rows: Dataset) -> Predictions:
        logits = self.arrays["prior"]
        kind = type(self), repr(self.settings)
        for name, keys, presence in reused(kind, rows.texts, lambda: self._blocks(rows)):
            known = self.arrays[f"{name} keys"]
            if f"{name} weights" in self.arrays:
                evidence = presence @ look_up(known, self.arrays[f"{name} weights"], keys)
            else:
                evidence = SparseWeights.read(self.arrays, name).product(presence, known, keys)
            damping = (1 + self.settings.words) * np.sqrt(1 + np.diff(presence.indptr) / LONG)
            logits = logits + evidence / damping[:, None].astype(np.float32)
        return self.task.link.predictions(logits)

    def save(self, folder: Path) -> None:
        write_arrays(folder / "bayes.safetensors", self.arrays)

    def load(self, folder: Path) -> None:
        self.arrays = read_arrays(folder / "bayes.safetensors")
