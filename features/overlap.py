"""The FNC-1 baseline's 44 features: how much of a first text (headline) is in a second (body).

Each distinct body is indexed once, and every headline that is paired with it looks there.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from features.arrays import (
    Columns,
    Ints,
    edges,
    members,
    ratio,
    reduce_pieces,
    row_sums,
    values_under,
)
from features.cues import BASELINE_REFUTING, STOP
from features.lexicon import stemmed
from features.style import WORD
from features.tokens import Tokens, code_points, lengths

CHARACTER_GRAMS = (2, 4, 8, 16)
WORD_GRAMS = (2, 3, 4, 5, 6)
REGIONS = {"body": 2**62, "first 255": 255, "first 100": 100}  # in characters
BASE = 0x9E3779B97F4A7C15


@numba.njit(cache=True)
def _count_matches(
    symbols: NDArray[np.uint32],
    bounds: Ints,
    left: Ints,
    right: Ints,
    n: int,
    limits: Ints,
    keys: NDArray[np.uint64],
    slots: Ints,
    found: Ints,
) -> None:
    """Count into `found` the n-grams of `left` texts that end within the `limits` of `right` ones.

    Pairs come sorted by `right`. `keys` and `slots` are room for a hash table of one text, which
    holds where each n-gram first ends. Places only grow, so an earlier text's slots read as free.
    """
    base, power = np.uint64(BASE), np.uint64(1)
    for _ in range(n):
        power *= base
    indexed, start, bits = -1, 0, 1
    for pair in range(len(left)):
        for looking in range(1 if right[pair] == indexed else 0, 2):
            text = left[pair] if looking else right[pair]
            first, last = bounds[text], bounds[text + 1]
            if not looking:
                indexed, start, bits = text, first, 1
                while 1 << bits < 4 * (last - first):
                    bits += 1
            key, shift, mask = np.uint64(0), np.uint64(64 - bits), (1 << bits) - 1
            for at in range(first, last):
                key = key * base + np.uint64(symbols[at])
                if at - n >= first:
                    key -= power * np.uint64(symbols[at - n])
                if at - first + 1 < n:
                    continue
                slot = np.int64((key * base) >> shift)
                while slots[slot] > start and keys[slot] != key:
                    slot = (slot + 1) & mask
                if looking:
                    if slots[slot] > start:
                        for region in range(limits.shape[1]):
                            found[pair, region] += slots[slot] - start <= limits[indexed, region]
                elif slots[slot] <= start:
                    keys[slot], slots[slot] = key, at + 1


def matches(symbols: Ints, sizes: Ints, left: Ints, right: Ints, n: int, limits: Ints) -> Ints:
    """(pairs, regions) the n-grams of the left text that are in each region of the right one.

    `limits` is (texts, regions): how many of a text's first symbols make up each region.
    """
    order = np.argsort(right, kind="stable")
    room = 8 * int(sizes.max(initial=1)) + 2
    table = np.zeros(room, np.uint64), np.zeros(room, np.int64)
    found = np.zeros((len(left), limits.shape[1]), np.int64)
    symbols = symbols.astype(np.uint32, copy=False)
    _count_matches(symbols, edges(sizes), left[order], right[order], n, limits, *table, found)
    found[order] = found.copy()
    return found


def baseline_features(tokens: Tokens, left: Ints, right: Ints) -> Columns:
    """A line per pair of texts. Texts count as their lower-case words with single spaces."""
    words = tokens.lower.where(tokens.matching(WORD)[tokens.ids])
    widths = lengths(words.words) + 1
    spaced = reduce_pieces(np.add, widths[words.ids], words.sizes)
    ends = np.cumsum(widths[words.ids]) - 1 - np.repeat(edges(spaced)[:-1], words.sizes)
    within = (ends[:, None] <= np.array([REGIONS["body"], REGIONS["first 255"]])).astype(np.int64)
    columns: Columns = {}

    def add(what: str, symbols: Ints, sizes: Ints, n: int, limits: Ints) -> None:
        found = matches(symbols, sizes, left, right, n, limits)
        columns.update({f"{what} in {r}": c for r, c in zip(REGIONS, found.T, strict=False)})

    limits = reduce_pieces(np.add, within, words.sizes)
    add("words", words.ids, words.sizes, 1, limits)
    for n in WORD_GRAMS:
        add(f"{n}-words", words.ids, words.sizes, n, limits)
    keep = ~words.words.is_in(STOP).to_numpy()[words.ids]
    content = words.where(keep)
    limits = reduce_pieces(np.add, within[keep], content.sizes)
    add("content words", content.ids, content.sizes, 1, limits)

    characters = code_points(words.words + " ")[members(widths, words.ids)]
    characters = np.delete(characters, edges(spaced)[1:][spaced > 0] - 1)  # each text's last space
    limits = np.tile(list(REGIONS.values()), (len(spaced), 1))
    for n in CHARACTER_GRAMS:
        add(f"{n}-characters", characters, np.maximum(spaced - 1, 0), n, limits)

    flags = np.column_stack([(words.words == word).to_numpy() for word in BASELINE_REFUTING])
    refuting = words.counts @ flags.astype(np.float32)
    parity = refuting.sum(axis=1) % 2
    columns |= {"headline parity": parity[left], "body parity": parity[right]}
    columns |= {f"'{w}'": refuting[left, i] > 0 for i, w in enumerate(BASELINE_REFUTING)}

    stems = stemmed(words).counts
    own, kinds = stems[left], np.diff(stems.indptr)
    both = row_sums(own, values_under(own, stems, right) > 0)
    columns["stem overlap"] = ratio(both, kinds[left] + kinds[right] - both)
    return columns
