"""Near copies: texts that a model would recognise from one another.

Texts with the same words are copies, whatever their punctuation, links and retweet marks. Those
that differ by a few words are found by MinHash, which compares each text with a fixed number of
others, so time grows linearly. A text that is cut off with an ellipsis joins one that it begins.
"""

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import coo_array, csgraph

from foldwise.core.dataset import Index
from foldwise.core.ragged import offsets, reduce_segments
from foldwise.text.arrays import Ints, Keys, count_matrix, distinct, members, mix
from foldwise.text.tokens import Tokens

DECORATION = (
    r"(?i)(?:https?://|www\.|[a-z0-9.-]+\.[a-z]{2,4}/)\S+"  # links
    r"|[<\[{]+(?:user(?:name)?|mention|url|link)[>\]}]+|\bhttpurl\b|(?-i:\bURL\b)"  # masked ones
    r"|(?:\b(?:rt|via)\W*)?@\w+"  # mentions, with the word that credits them
    r"|^\W*(?:rt|re|fwd?)\b"
    r"|&#?\w+;|<br\s*/?>"
)
TAGS = r"(\w)[^\w#]+(?:#\w+[^\w#]*)+$"  # hashtags after the last word
CUT_OFF = r"(?:…|\.\.\.)\W*$"
OPENING = 8  # words, at least, that a text which is cut off shares with the whole one
ALIKE = 0.8  # the Jaccard similarity of two near copies' word bigrams, at least
RELATED = 0.6  # the same for each text of a set and its first, which keeps chains from forming
BANDS, HASHES = 6, 3  # they find 99% of the pairs at ALIKE
PAIRS = 100_000  # compared at a time, which bounds memory
ROUNDS = 3  # in which the texts cut from a chain may form sets of their own
# A set with over a tenth of the texts is a template that they fill in, unless it is this small.
TEMPLATE = 8


def near_copy_codes(texts: pd.Series) -> Index:
    """A number for each of these distinct texts, shared by near copies."""
    bare = pl.Series(texts.astype("string[pyarrow]")).str.replace_all(DECORATION, " ")
    cut = bare.str.contains(CUT_OFF).to_numpy()
    bare = bare.str.replace(TAGS, "$1")
    tokens = Tokens.of(pd.Series(pd.arrays.ArrowStringArray(bare.to_arrow()))).lower
    del bare  # each of these is hundreds of megabytes for a million texts
    tokens = tokens.where(tokens.matching(r"^\w")[tokens.ids])
    words = tokens.keys[tokens.ids]
    placed = mix(words, tokens.places)
    wordings = reduce_segments(np.add, placed, tokens.sizes)
    short, whole = _completions(placed, tokens.sizes, cut)
    wordings[short] = wordings[whole]
    del placed
    worded = np.flatnonzero(tokens.sizes)
    wording, _ = pd.factorize(wordings[worded])
    first = worded[np.unique(wording, return_index=True)[1]]
    bigrams = mix(tokens.neighbour(words, -1), words)[members(tokens.sizes, first)]
    sizes = tokens.sizes[first]
    del tokens, words
    similar = _Bigrams(bigrams, sizes).sets()

    codes = np.arange(len(texts))
    for sets in (wording, similar[wording]):
        small = np.bincount(sets)[sets] <= max(TEMPLATE, len(texts) / 10)
        codes[worded[small]] = first[sets[small]]
    return codes


def _completions(placed: Keys, sizes: Ints, cut: np.ndarray) -> tuple[Index, Index]:
    """Texts that are cut off, perhaps within a word, and for each the longest that it begins.

    `placed` has a hash of each word with its place, so their running sum hashes every opening.
    """
    short = np.flatnonzero(cut & (sizes > OPENING))
    if not len(short):
        return short, short
    starts, sums = offsets(sizes)[:-1], np.concatenate([np.zeros(1, np.uint64), placed.cumsum()])

    def opening(texts: Index, words: Ints | int) -> Keys:
        return sums[starts[texts] + words] - sums[starts[texts]]

    # Only texts with the same first words are read further.
    long = np.flatnonzero(sizes > OPENING)
    long = long[pd.Index(opening(long, OPENING)).isin(opening(short, OPENING))]
    long = long[np.argsort(-sizes[long], kind="stable")]
    owners = np.repeat(long, sizes[long])
    openings = pd.Index(sums[members(sizes, long) + 1] - sums[starts[owners]])
    first = ~openings.duplicated()
    return short, owners[first][openings[first].get_indexer(opening(short, sizes[short] - 1))]


class _Bigrams:
    """The word bigrams of texts that each have at least one."""

    def __init__(self, keys: Keys, sizes: Ints) -> None:
        self.keys, self.sizes, self.starts = keys, sizes, offsets(sizes)[:-1]

    def sets(self) -> Index:
        """For each text, the first text of its set."""
        count = len(self.sizes)
        left, right = self._candidates()
        alike = self._jaccard(left, right) >= ALIKE
        left, right = left[alike], right[alike]
        leaders = np.arange(count)
        for _ in range(ROUNDS):
            if not len(left):
                break
            edges = coo_array((np.ones(len(left), bool), (left, right)), (count, count))
            firsts = _firsts(csgraph.connected_components(edges, directed=False)[1])
            linked = np.union1d(left, right)
            placed = linked[self._jaccard(linked, firsts[linked]) >= RELATED]
            leaders[placed] = firsts[placed]
            loose = ~(np.isin(left, placed) | np.isin(right, placed))
            left, right = left[loose], right[loose]
        return leaders

    def _candidates(self) -> tuple[Index, Index]:
        """Each text, paired with the first that has the same MinHash signature in some band."""
        count, halves = len(self.sizes), (self.keys >> np.uint64(32)).astype(np.uint32)
        multipliers = mix(np.arange(BANDS * HASHES), 1).astype(np.uint32) | np.uint32(1)
        pairs = []
        for band in multipliers.reshape(BANDS, HASHES):
            signature = np.zeros(count, np.uint64)
            for multiplier in band:
                signature = mix(signature, np.minimum.reduceat(halves * multiplier, self.starts))
            firsts = _firsts(signature)
            later = np.flatnonzero(firsts != np.arange(count))
            # A far longer text cannot be a copy, and would be read again for each short one.
            sizes = np.sort([self.sizes[later], self.sizes[firsts[later]]], axis=0)
            later = later[sizes[0] >= RELATED * sizes[1]]
            pairs.append(later * count + firsts[later])
        return np.divmod(np.unique(np.concatenate(pairs)), max(count, 1))

    def _jaccard(self, left: Index, right: Index) -> np.ndarray:
        if len(left) > PAIRS:
            halves = zip(np.array_split(left, 2), np.array_split(right, 2), strict=True)
            return np.concatenate([self._jaccard(*half) for half in halves])
        texts, places = np.unique(np.concatenate([left, right]), return_inverse=True)
        seen, ids = distinct(self.keys[members(self.sizes, texts)])
        held = count_matrix(ids, self.sizes[texts], len(seen)).astype(bool)
        one, other = held[places[: len(left)]], held[places[len(left) :]]
        shared = one.multiply(other).sum(axis=1)
        return shared / (np.diff(one.indptr) + np.diff(other.indptr) - shared)


def _firsts(values: np.ndarray) -> Index:
    """For each value, the position of its first occurrence."""
    codes, seen = pd.factorize(values)
    first = np.empty(len(seen), np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first[codes]
