"""Word and character n-grams, as a product of small sparse matrices.

Character n-grams stop at a word's ends, so their matrix is (texts x words) @ (words x n-grams).
A linear model can multiply by the factors in turn, which have a tenth of the product's non-zeros.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_array

from foldwise.core.ragged import ranges
from foldwise.text.arrays import (
    Floats,
    Ints,
    Keys,
    count_matrix,
    distinct,
    mix,
    positions,
    ratio,
    row_sums,
    scale_rows,
    used_columns,
    values_under,
    with_values,
)
from foldwise.text.pools import plain_tokens, pool_with
from foldwise.text.tokens import PlacedTokens, Tokens, code_points, distinct_texts, keys_of, lengths

REACH = 4  # tokens on each side in a token's window


@dataclass(frozen=True)
class Block:
    """One kind of n-gram. Its counts for each matrix row are `(counts @ spelling)[rows]`."""

    keys: Keys  # (n-grams,) sorted
    counts: csr_array  # (texts, n-grams), or (texts, words) if there is a spelling
    spelling: csr_array | None = None  # (words, n-grams)
    rows: Ints | None = None  # the text behind each matrix row; None if each text is one row

    @classmethod
    def of(cls, keys: Keys, sizes: Ints) -> "Block":
        seen, ids = distinct(keys)
        return cls(seen, count_matrix(ids, sizes, len(seen)))

    def for_rows(self, index: Ints) -> "Block":
        return replace(self, rows=index if self.rows is None else self.rows[index])

    def only(self, texts: Ints) -> "Block":
        """The block that some of the texts would give alone."""
        if np.array_equal(texts, np.arange(self.counts.shape[0])):
            return self
        counts, kept = used_columns(self.counts[texts])
        if self.spelling is None:
            return Block(self.keys[kept], counts)
        spelling, kept = used_columns(self.spelling[kept])
        return Block(self.keys[kept], counts, spelling)

    def frequencies(self) -> Floats:
        """(n-grams,) document frequencies. A text counts once for each word with the n-gram."""
        texts = np.bincount(self.counts.indices, minlength=self.counts.shape[1])
        if self.spelling is None:
            return texts.astype(np.float32)
        return with_values(self.spelling, self.spelling.data > 0).T @ texts.astype(np.float32)

    def idf(self, min_count: int) -> Floats:
        """(n-grams,) zero for those that are too rare to keep."""
        found, texts = self.frequencies(), self.counts.shape[0]
        idf = 1 + np.log((1 + texts) / (1 + np.minimum(found, texts)))
        return np.where(found >= min_count, idf, 0).astype(np.float32)

    def factors(self, idf: Floats, narrow: bool = True) -> list[csr_array]:
        """Matrices whose product is TF-IDF. If `narrow`, n-grams whose idf is zero get no column.

        Rows have L2 norm 1, ignoring the n-grams that a text's different words share.
        """
        counts = with_values(self.counts, 1 + np.log(self.counts.data))
        last = counts if self.spelling is None else self.spelling
        last = with_values(last, last.data * idf[last.indices])
        if narrow and not idf.all():
            last = last[:, np.flatnonzero(idf)]
        squares = row_sums(last, last.data**2)
        chain = [last]
        if self.spelling is not None:
            squares = with_values(counts, counts.data**2) @ squares
            chain = [counts, last]
        chain[0] = scale_rows(chain[0], ratio(np.ones(1), np.sqrt(squares)))
        if self.rows is not None:
            chain.insert(0, count_matrix(self.rows, np.ones_like(self.rows), len(squares)))
        return chain


Blocks = Iterator[tuple[str, Block]]  # by name, and one at a time to save memory


def spelled(tokens: Tokens, longest: int) -> Block:
    """Character n-grams of each word between two spaces."""
    padded = " " + tokens.words + " "
    codes, sizes = code_points(padded), lengths(padded)
    room = np.repeat(sizes, sizes) - positions(sizes)
    grams = np.empty((len(codes), longest), np.uint64)
    key = np.zeros(len(codes), np.uint64)
    for n in range(longest):
        grams[:, n] = key = mix(key, np.roll(codes, -n))
    fits = room[:, None] > np.arange(longest)
    fits[:, 0] = codes != ord(" ")
    per_word = np.maximum(sizes[:, None] - np.arange(longest), 0).sum(axis=1) - 2
    block = Block.of(grams[fits], per_word)
    return Block(block.keys, tokens.counts, block.counts)


def bag_blocks(lower: Tokens, words: int, characters: int) -> Blocks:
    """Word and character n-grams, with a matrix row for each text."""
    yield "words", Block(lower.keys, lower.counts)
    grams = own = lower.keys[lower.ids]
    for n in range(2, words + 1):
        grams = mix(lower.neighbour(grams, -1), own)  # a text's start counts as a word
        yield f"{n}-words", Block.of(grams, lower.sizes)
    if characters:
        yield "characters", spelled(lower, characters)


def counted(texts: pd.Series, blocks: Callable[..., Blocks], *sizes: int) -> Blocks:
    """`blocks(tokens, *sizes)` for the texts. Those of an open pool are counted only once."""
    if not (found := pool_with(texts)):
        yield from blocks(Tokens.of(texts), *sizes)
        return
    pool, places = found
    tokens = pool.once("tokens", lambda: plain_tokens(pool.texts))
    for name, block in pool.once((blocks, *sizes), lambda: list(blocks(tokens, *sizes))):
        yield name, block.only(places)


def _lower_case_blocks(tokens: Tokens, words: int, characters: int) -> Blocks:
    return bag_blocks(tokens.lower, words, characters)


def text_blocks(column: pd.Series, words: int, characters: int) -> Blocks:
    texts, (rows,) = distinct_texts(column)
    for name, block in counted(texts, _lower_case_blocks, words, characters):
        yield name, block.for_rows(rows)


def word_blocks(columns: list[pd.Series]) -> Iterator[Block]:
    """Each column's single words. Hundreds of short columns are cheaper to tokenise together."""
    if columns:
        texts, places = distinct_texts(*columns)
        lower = Tokens.of(texts).lower
        for rows in places:
            own, rows = np.unique(rows, return_inverse=True)
            yield Block(lower.keys, lower.counts).only(own).for_rows(rows)


def pair_blocks(first: pd.Series, second: pd.Series) -> Blocks:
    """The words of the first text that the second has too, and those that it lacks."""
    texts, (left, right) = distinct_texts(first, second)
    ((_, words),) = counted(texts, _lower_case_blocks, 1, 0)
    own = words.counts[left]
    found = values_under(own, words.counts, right) > 0
    for name, keep in (("shared", found), ("unshared", ~found)):
        counts = with_values(own, keep).copy()
        counts.eliminate_zeros()
        yield name, Block(words.keys, counts)


def token_blocks(
    tokens: PlacedTokens, words: int, characters: int, conditions: pd.DataFrame
) -> Blocks:
    """A matrix row for each token: its word, its neighbours, its window and its sentence.

    `conditions` has a row per text. Its values are crossed with each word's features.
    """
    lower, single = tokens.lower, np.ones(len(tokens.ids), np.int64)
    own = lower.keys[lower.ids]
    grams = {"word": own, "before": lower.neighbour(own, -1), "after": lower.neighbour(own, 1)}
    ending = own
    for n in range(2, words + 1):
        ending = mix(lower.neighbour(ending, -1), own)
        grams |= {f"{n}-ending": ending, f"{n}-starting": lower.neighbour(ending, n - 1)}
    condition = np.zeros(len(tokens.sizes), np.uint64)
    for name in conditions:
        condition = mix(condition, keys_of(pl.Series(conditions[name].tolist(), dtype=pl.String)))
    condition = np.repeat(condition, tokens.sizes)
    for name, keys in grams.items():
        yield name, Block.of(mix(condition, keys), single)
    first, near = tokens.windows(REACH)
    yield "near", Block.of(mix(condition, own)[ranges(first, near)], near)
    sizes = tokens.sentence_sizes
    sentence = np.repeat(np.arange(len(sizes)), sizes)
    for name, block in bag_blocks(lower.regrouped(sizes), 1, characters):
        yield f"sentence-{name}", block.for_rows(sentence)
        if name == "characters":
            yield name, replace(block, counts=lower.regrouped(single).counts)
