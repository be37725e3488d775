"""Features of each token in its context, for tasks that mark parts of a text."""

import numpy as np
import pandas as pd

from foldwise.core.ragged import reduce_segments
from foldwise.features.lexicon import Lexicon, stemmed, stems_of
from foldwise.features.style import MARKS, SHAPES, WORD, cue_flags
from foldwise.text.arrays import Columns, Floats, Ints, Keys, mix, positions, ratio
from foldwise.text.tokens import PlacedTokens, Tokens, keys_of

SENTENCE_CUES = ("negation", "reporting", "absolute", "first person", "hostile", "stop")


def segment_broadcast(how: np.ufunc, values: np.ndarray, sizes: Ints) -> np.ndarray:
    """Give each item a reduction of its segment, such as the sum or the maximum."""
    return np.repeat(reduce_segments(how, values, sizes), sizes, axis=0)


def segment_mean(values: np.ndarray, sizes: Ints) -> Floats:
    return ratio(
        segment_broadcast(np.add, values.astype(np.float32), sizes), np.repeat(sizes, sizes)
    )


def since(marked: np.ndarray, sizes: Ints) -> Ints:
    """The distance back to the segment's last marked item, or -1 if there is none."""
    index = np.arange(len(marked))
    distance = index - np.maximum.accumulate(np.where(marked, index, -1))
    return np.where(distance <= positions(sizes), distance, -1)


def until(marked: np.ndarray, sizes: Ints) -> Ints:
    return since(marked[::-1], sizes[::-1])[::-1]


def context_features(tokens: PlacedTokens, lexicon: Lexicon) -> Columns:
    """Features with one value for each token."""
    ids, sentences = tokens.ids, tokens.sentence_sizes
    is_word = tokens.matching(WORD)[ids]
    rarity = lexicon.rarity(stems_of(tokens))[ids]
    cues = cue_flags(tokens)
    kind = np.zeros(len(tokens.words), np.int64)
    for number, pattern in enumerate([WORD, *SHAPES.values(), *MARKS.values()], 1):
        kind[tokens.matching(pattern)] = number
    quote = tokens.matching('^["“”«»「」]')[ids]
    quotes = np.cumsum(quote.astype(np.int64))
    quotes -= segment_broadcast(np.minimum, quotes - quote, sentences)
    in_text, in_sentence = np.repeat(tokens.sizes, tokens.sizes), np.repeat(sentences, sentences)
    columns = {
        "length": tokens.widths,
        "kind": kind[ids],
        "kind before": tokens.neighbour(kind[ids], -1),
        "kind after": tokens.neighbour(kind[ids], 1),
        "rarity": rarity,
        "repeats": _repeats(tokens.lower),
        "stop word": cues["stop"][ids],
        "tone": cues["approving"][ids].astype(np.int8) - cues["hostile"][ids],
        "in quotes": quotes % 2,
        "since a mark": since(~is_word, tokens.sizes),
        "until a mark": until(~is_word, tokens.sizes),
        "place in sentence": positions(sentences),
        "left in sentence": in_sentence - positions(sentences),
        "sentence length": in_sentence,
        "sentence rarity": segment_mean(rarity, sentences),
        "place in text": tokens.places,
        "share of text before": ratio(tokens.places, in_text),
        "text length": in_text,
    }
    flags = {name: cues[name] for name in SENTENCE_CUES}
    flags |= {name: tokens.matching(MARKS[name]) for name in ("question mark", "exclamation mark")}
    flags |= {name: tokens.matching(SHAPES[name]) for name in ("capitalised", "number")}
    for name, flag in flags.items():
        columns[f"sentence {name} share"] = segment_mean(flag[ids], sentences)
    return columns


def _repeats(tokens: Tokens) -> Ints:
    """How often each token's word occurs in its text."""
    text = np.repeat(np.arange(len(tokens.sizes)), tokens.sizes)
    codes = pd.factorize(text * len(tokens.words) + tokens.ids)[0]
    return np.bincount(codes)[codes]


def query_matches(tokens: PlacedTokens, others: pd.Series, lexicon: Lexicon) -> Columns:
    """Features of where each text has words of its row's other text, such as a question."""
    theirs, own = stemmed(Tokens.of(others)), stems_of(tokens)

    def in_rows(keys: Keys, sizes: Ints) -> pd.Index:
        return pd.Index(mix(keys, np.repeat(np.arange(len(sizes)), sizes)))

    query_keys = in_rows(theirs.keys[theirs.ids], theirs.sizes)
    found = in_rows(keys_of(own)[tokens.ids], tokens.sizes).isin(query_keys)
    weights = found * lexicon.rarity(own)[tokens.ids]
    return {f"echo {name}": values for name, values in smoothed(tokens, weights).items()}


def smoothed(tokens: PlacedTokens, values: Floats) -> Columns:
    """Local means and maxima around each token of values from 0 to 1, such as probabilities."""
    sentences, top = tokens.sentence_sizes, segment_broadcast(np.maximum, values, tokens.sizes)
    peak = values == top
    after, before = since(peak, tokens.sizes), until(peak, tokens.sizes)
    columns = {
        "own": values,
        "before": tokens.neighbour(values, -1),
        "after": tokens.neighbour(values, 1),
        "sentence mean": segment_mean(values, sentences),
        "sentence peak": segment_broadcast(np.maximum, values, sentences),
        "text mean": segment_mean(values, tokens.sizes),
        "text peak": top,
        "share of text peak": ratio(values, top),
        "from text peak": np.where(after >= 0, after, -before),
    }
    for side, step in (("before", -1), ("after", 1)):
        columns[f"peak of 4 {side}"] = np.max(
            [tokens.neighbour(values, step * far) for far in range(1, 5)], axis=0
        )
    for reach in (2, 8, 40):
        columns[f"mean within {reach}"] = _window_mean(tokens, values, reach)
    return columns


def _window_mean(tokens: Tokens, values: Floats, reach: int) -> Floats:
    # Running sums are taken in integers: with floats, rounding would depend on the batch.
    sums = np.concatenate([[0], np.cumsum(np.nan_to_num(values * 2**24).astype(np.int64))])
    first, sizes = tokens.windows(reach)
    return ratio(sums[first + sizes] - sums[first], sizes * 2**24)
