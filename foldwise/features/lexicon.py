"""Document frequencies and latent topics of word stems, fitted on training texts without labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_array

from foldwise.features.ngrams import Block, Blocks, counted
from foldwise.text.arrays import Floats, Keys, look_up, unit_rows, with_values
from foldwise.text.tokens import Tokens, keys_of

TOPIC_WORDS = 8000
ENDING = r"^([a-z]{3,}?)(?:'s|ing|ed|es|e|s)$"


def stems_of(tokens: Tokens) -> pl.Series:
    """(words,) in lower case, and with common English endings cut from longer words."""
    return tokens.folded_words.str.replace(ENDING, "${1}")


def stemmed(tokens: Tokens) -> Tokens:
    return tokens.mapped(stems_of(tokens))


def _stem_block(tokens: Tokens) -> Blocks:
    stems = stemmed(tokens)
    yield "stems", Block(stems.keys, stems.counts)


def weighted(counts: csr_array, rarity: Floats) -> csr_array:
    """TF-IDF with L2-normalised rows."""
    return unit_rows(with_values(counts, (1 + np.log(counts.data)) * rarity[counts.indices]))


@dataclass(frozen=True)
class Lexicon:
    keys: Keys  # stems, sorted
    commonness: Floats  # (stems,) log document frequency, scaled to at most 1
    topic_keys: Keys
    topics: Floats  # (topic_keys, topics) an orthonormal basis: latent semantic analysis

    @classmethod
    def fit(cls, texts: pd.Series, topics: int) -> Self:
        ((_, stems),) = counted(texts, _stem_block)
        found = np.bincount(stems.counts.indices, minlength=len(stems.keys))
        commonness = (np.log1p(found) / np.log(len(texts) + 2)).astype(np.float32)
        frequent = np.sort(np.argsort(-found, kind="stable")[: TOPIC_WORDS if topics else 0])
        matrix = weighted(stems.counts, 1 - commonness)[:, frequent]
        basis = np.random.default_rng(0).standard_normal((len(frequent), topics), np.float32)
        for _ in range(3):  # subspace iteration: cosines need the span, not the singular vectors
            basis = np.linalg.qr(matrix.T @ (matrix @ basis)).Q
        return cls(stems.keys, commonness, stems.keys[frequent], basis)

    def rarity(self, stems: pl.Series) -> Floats:
        """Near 0 for a stem that is in every text, 1 for one never seen."""
        return 1 - look_up(self.keys, self.commonness, keys_of(stems))

    def latent(self, stems: Tokens, tfidf: csr_array) -> Floats:
        """(texts, topics)"""
        return tfidf @ look_up(self.topic_keys, self.topics, stems.keys)
