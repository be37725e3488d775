"""The FNC-1 baseline's 44 features: how much of a first text (headline) is in a second (body).

Each distinct body is indexed once, and every headline that is paired with it looks there.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldwise.core.ragged import offsets, reduce_segments
from foldwise.features.cues import BASELINE_REFUTING, STOP
from foldwise.features.lexicon import stemmed
from foldwise.features.style import WORD
from foldwise.text.arrays import Columns, Ints, Keys, ratio, row_sums, values_under
from foldwise.text.tokens import Tokens, code_points, keys_of, lengths

CHARACTER_GRAMS = (2, 4, 8, 16)
WORD_GRAMS = (2, 3, 4, 5, 6)
REGIONS = {"body": 2**62, "first 255": 255, "first 100": 100}  # in characters
BASE = 0x9E3779B97F4A7C15
SLOTS = 16  # per n-gram, where there is room: a sparse table has few collisions


@numba.njit(cache=True, nogil=True)
def _count_matches(
    symbols: NDArray[np.uint32],
    bounds: Ints,
    pairs: Ints,
    n: int,
    limits: Ints,
    keys: Keys,
    ends: Ints,
    found: Ints,
) -> None:
    """`keys` and `ends` are buffers for one text's hash table: where each n-gram first ends.

    Texts come in order, so offsets only grow, and an earlier text's slots read as free.
    """
    base, power = np.uint64(BASE), np.uint64(1)
    for _ in range(n - 1):
        power *= base
    indexed, start, bits = -1, 0, 1
    for pair in range(len(pairs)):
        row, left, right = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
        for looking in range(1 if right == indexed else 0, 2):
            text = left if looking else right
            first, last = bounds[text], bounds[text + 1]
            if not looking:
                indexed, start, bits = text, first, 1
                while 1 << bits < min(SLOTS * (last - first), len(keys)):
                    bits += 1
            # Unsigned indices skip Numba's check for negative ones.
            key, shift, mask = np.uint64(0), np.uint64(64 - bits), np.uint64((1 << bits) - 1)
            for at in range(first, min(first + n - 1, last)):
                key = key * base + symbols[at]
            for at in range(first + n - 1, last):
                key = key * base + symbols[np.uint64(at)]
                slot = (key * base) >> shift
                while (ends[slot] > start) & (keys[slot] != key):
                    slot = (slot + np.uint64(1)) & mask
                end = ends[slot]
                if not looking:
                    keys[slot], ends[slot] = key, end if end > start else at + 1
                elif end > start:
                    for region in range(limits.shape[1]):
                        found[row, region] += end - start <= limits[indexed, region]
                key -= power * symbols[np.uint64(at - n + 1)]


def matches(pairs: Ints, symbols: Ints, sizes: Ints, limits: Ints, n: int) -> Ints:
    """(rows, regions) the n-grams of the left text that are in each region of the right one.

    `pairs` is (rows, 3): the row, its left text and its right text, sorted by the right text.
    `limits` is (texts, regions): how many of a text's first symbols make up each region.
    """
    capacity = 1 << max(2 * int(sizes.max(initial=0)), 2**15).bit_length()
    table = np.zeros(capacity, np.uint64), np.zeros(capacity, np.int64)
    found = np.zeros((len(pairs), limits.shape[1]), np.int64)
    _count_matches(
        symbols.astype(np.uint32, copy=False), offsets(sizes), pairs, n, limits, *table, found
    )
    return found


def baseline_features(tokens: Tokens, left: Ints, right: Ints) -> Columns:
    """Features of each pair. A text is read as its lower-case words, joined by single spaces."""
    words = tokens.lower.where(tokens.matching(WORD)[tokens.ids])
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        others = pool.submit(_word_features, words, left, right)
        order = np.argsort(right, kind="stable")
        pairs = np.column_stack([order, left[order], right[order]])
        counts = {what: pool.submit(matches, pairs, *search) for what, search in _searches(words)}
    return {
        f"{what} in {region}": found
        for what, result in counts.items()
        for region, found in zip(REGIONS, result.result().T, strict=False)
    } | others.result()


def _searches(words: Tokens) -> Iterator[tuple[str, tuple[Ints, Ints, Ints, int]]]:
    """Arguments for `matches`, one at a time, so that a search runs while the next is prepared."""
    widths = (lengths(words.words) + 1)[words.ids]
    spaced = reduce_segments(np.add, widths, words.sizes)
    ends = np.cumsum(widths) - 1 - np.repeat(offsets(spaced)[:-1], words.sizes)

    def of_words(some: Tokens, ends: Ints) -> tuple[Ints, Ints, Ints]:
        early = reduce_segments(np.add, (ends <= REGIONS["first 255"]).astype(np.int64), some.sizes)
        return some.ids, some.sizes, np.column_stack([some.sizes, early])

    every = of_words(words, ends)
    yield "words", (*every, 1)
    for n in WORD_GRAMS:
        yield f"{n}-words", (*every, n)
    keep = ~words.words.is_in(STOP).to_numpy()[words.ids]
    yield "content words", (*of_words(words.where(keep), ends[keep]), 1)
    characters = code_points((words.words + " ").gather(words.ids))
    characters = np.delete(characters, offsets(spaced)[1:][spaced > 0] - 1)  # texts' last spaces
    limits = np.tile(list(REGIONS.values()), (len(spaced), 1))
    for n in CHARACTER_GRAMS:
        yield f"{n}-characters", (characters, np.maximum(spaced - 1, 0), limits, n)


def _word_features(words: Tokens, left: Ints, right: Ints) -> Columns:
    flags = np.equal.outer(words.keys, keys_of(pl.Series(BASELINE_REFUTING)))
    refuting = words.where(flags.sum(axis=1)[words.ids] > 0).counts @ flags.astype(np.float32)
    parity = refuting.sum(axis=1) % 2
    columns = {"headline parity": parity[left], "body parity": parity[right]}
    columns |= {f"'{w}'": refuting[left, i] > 0 for i, w in enumerate(BASELINE_REFUTING)}

    stems = stemmed(words).counts
    own, kinds = stems[left], np.diff(stems.indptr)
    both = row_sums(own, values_under(own, stems, right) > 0)
    columns["stem overlap"] = ratio(both, kinds[left] + kinds[right] - both)
    return columns
