"""Texts as numbered tokens, in any script. Work on strings is done once per distinct word."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from foldwise.core.ragged import offsets, ranges, reduce_segments
from foldwise.text.alignment import character_values, token_means
from foldwise.text.arrays import (
    Columns,
    Floats,
    Ints,
    Keys,
    count_matrix,
    distinct,
    members,
    mix,
    positions,
)
from foldwise.text.sentences import sentence_bounds

# Scripts that put no space between words: each character is a token, so word n-grams span them.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
LETTER = rf"[\w--[{UNSPACED}]]"
TOKEN = rf"https?://[!-~]+|{LETTER}+(?:['’`]{LETTER}+)*|\S"


def lengths(strings: pl.Series) -> Ints:
    return strings.str.len_chars().to_numpy().astype(np.int64)


def code_points(strings: pl.Series) -> NDArray[np.uint32]:
    """The strings' code points, concatenated."""
    return np.frombuffer(strings.str.join("").item().encode("utf-32-le"), np.uint32)


def keys_of(strings: pl.Series) -> Keys:
    sizes = lengths(strings)
    return reduce_segments(np.add, mix(positions(sizes) + 1, code_points(strings)), sizes)


def distinct_texts(*columns: pd.Series) -> tuple[pd.Series, list[Ints]]:
    """The distinct texts of each column in turn, and where each column's rows are among them."""
    texts, places, before = [], [], 0
    for column in columns:
        codes, seen = column.array.factorize()
        places.append(codes + before)
        texts.append(pd.Series(seen, dtype="string[pyarrow]"))
        before += len(seen)
    return pd.concat(texts, ignore_index=True) if len(texts) > 1 else texts[0], places


def _flat(lists: pa.Array) -> tuple[pa.Array, Ints]:
    return lists.flatten(), pc.list_value_length(lists).to_numpy().astype(np.int64)


@dataclass(frozen=True)
class Tokens:
    """The tokens of some texts as one flat sequence: words, and single symbols."""

    words: pl.Series  # distinct, in key order
    keys: Keys  # (words,)
    ids: Ints  # (tokens,) into `words`
    sizes: Ints  # (texts,) tokens in each

    @classmethod
    def of(cls, texts: pd.Series) -> "Tokens":
        return _Split(texts).tokens

    def mapped(self, words: pl.Series) -> "Tokens":
        """With each word replaced by its counterpart in `words`, which may repeat."""
        keys, codes = distinct(keys_of(words))
        example = np.empty(len(keys), np.int64)
        example[codes] = np.arange(len(codes))
        return Tokens(words.gather(example), keys, codes[self.ids], self.sizes)

    @cached_property
    def folded_words(self) -> pl.Series:
        """(words,) in lower case, with one kind of apostrophe, and links cut to their host."""
        lower = self.words.str.to_lowercase().str.replace_all("[’`]", "'")
        return lower.str.replace(r"^https?://([^/]*).*", "//${1}")

    @cached_property
    def lower(self) -> "Tokens":
        return self.mapped(self.folded_words)

    def where(self, keep: NDArray[np.bool_]) -> "Tokens":
        """Only the tokens marked in `keep`."""
        sizes = reduce_segments(np.add, keep.astype(np.int64), self.sizes)
        return Tokens(self.words, self.keys, self.ids[keep], sizes)

    def regrouped(self, sizes: Ints) -> "Tokens":
        """The same tokens, split into other segments, such as sentences."""
        return Tokens(self.words, self.keys, self.ids, sizes)

    @cached_property
    def counts(self) -> csr_array:
        """(texts, words)"""
        return count_matrix(self.ids, self.sizes, len(self.words))

    @cached_property
    def places(self) -> Ints:
        """(tokens,) each token's position within its text."""
        return positions(self.sizes)

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        """(words,)"""
        return self.words.str.contains(pattern).to_numpy()

    def matching_each(self, patterns: dict[str, str]) -> Columns:
        """As `matching` for each pattern, in one query."""
        tests = {name: pl.first().str.contains(pattern) for name, pattern in patterns.items()}
        return {flags.name: flags.to_numpy() for flags in self.words.to_frame().select(**tests)}

    def neighbour(self, values: NDArray[Any], step: int) -> NDArray[Any]:
        """Each token gets the value of the one `step` further on; zero beyond its text."""
        moved = np.roll(values, -step, axis=0)
        beyond = np.minimum(self.sizes, abs(step))
        first = offsets(self.sizes)[:-1] + (self.sizes - beyond if step > 0 else 0)
        moved[ranges(first, beyond)] = 0
        return moved

    def windows(self, reach: int) -> tuple[Ints, Ints]:
        """For each token, the first of its text's tokens within `reach`, and their number."""
        before = np.minimum(self.places, reach)
        after = np.minimum(np.repeat(self.sizes, self.sizes) - 1 - self.places, reach)
        return np.arange(len(before)) - before, before + 1 + after


@dataclass(frozen=True)
class PlacedTokens(Tokens):
    """Tokens with their character offsets in the concatenation of the texts."""

    texts: pd.Series
    starts: Ints  # (tokens,)

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        split = _Split(texts)
        plain = split.tokens
        return cls(plain.words, plain.keys, plain.ids, plain.sizes, texts, split.starts())

    @cached_property
    def widths(self) -> Ints:
        return lengths(self.words)[self.ids]

    @cached_property
    def text_edges(self) -> Ints:
        return offsets(self.texts.str.len().to_numpy(np.int64))

    @cached_property
    def sentence_sizes(self) -> Ints:
        """(sentences,) tokens in each sentence that has any."""
        cuts = [
            start + bound
            for text, start in zip(self.texts, self.text_edges.tolist(), strict=False)
            for bound in sentence_bounds(text)
        ]
        sizes = np.diff(np.searchsorted(self.starts, cuts))
        return sizes[sizes > 0]

    @cached_property
    def sentences_per_text(self) -> Ints:
        return np.diff(np.searchsorted(offsets(self.sentence_sizes), offsets(self.sizes)))

    def from_characters(self, values: Floats) -> Floats:
        """(characters, columns) to (tokens, columns), by the mean."""
        return token_means(values, self.starts, self.starts + self.widths)

    def to_characters(self, values: Floats) -> Floats:
        """(tokens, columns) to (characters, columns)."""
        return character_values(values, self.starts, self.starts + self.widths, self.text_edges)


class _Split:
    """Texts are split at spaces, which is cheap, and the regex runs only on distinct chunks."""

    def __init__(self, texts: pd.Series) -> None:
        strings = pa.chunked_array(pa.array(texts.astype("string[pyarrow]")))
        parts = pc.split_pattern(strings.cast(pa.large_string()).combine_chunks(), " ")
        chunks, self.chunks_per_text = _flat(parts)
        coded = chunks.dictionary_encode()
        self.chunk_ids = coded.indices.to_numpy()
        self.chunks = pl.Series(coded.dictionary)
        pieces, self.pieces_per_chunk = _flat(
            self.chunks.str.extract_all(rf"\s*(?:{TOKEN})").to_arrow()
        )
        self.pieces = pl.Series(pieces)  # a token, and the tabs or line ends before it
        self.words = self.pieces.str.strip_chars_start()
        self.piece_ids = members(self.pieces_per_chunk, self.chunk_ids)

    @property
    def tokens(self) -> Tokens:
        sizes = reduce_segments(np.add, self.pieces_per_chunk[self.chunk_ids], self.chunks_per_text)
        unsorted = Tokens(self.words, np.zeros(0, np.uint64), self.piece_ids, sizes)
        return unsorted.mapped(self.words)

    def starts(self) -> Ints:
        steps = lengths(self.chunks)[self.chunk_ids] + 1
        steps[np.cumsum(self.chunks_per_text) - 1] -= 1  # no space follows a text's last chunk
        bounds = offsets(lengths(self.pieces))
        chunk_starts = np.repeat(bounds[offsets(self.pieces_per_chunk)[:-1]], self.pieces_per_chunk)
        within = bounds[1:] - lengths(self.words) - chunk_starts
        counts = self.pieces_per_chunk[self.chunk_ids]
        return np.repeat(offsets(steps)[:-1], counts) + within[self.piece_ids]
