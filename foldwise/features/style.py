"""Lexical and style features of single texts, computed as sums of per-word values."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldwise.core.ragged import reduce_segments
from foldwise.features.cues import CUES
from foldwise.features.lexicon import Lexicon, stems_of
from foldwise.text.arrays import Columns, Keys, look_up, ratio, row_sums
from foldwise.text.tokens import Tokens, keys_of, lengths

WORD = r"^\w"
SHAPES = {
    "capitalised": r"^\p{Lu}",
    "upper case": r"^\p{Lu}{2,}$",
    "number": r"\d",
    "not ascii": r"[^\x00-\x7f]",
    "long": r"^.{8}",
    "apostrophe": r".['’`]",
}
MARKS = {
    "full stop": r"^[.。।]",
    "comma": r"^[,，、،]",
    "question mark": r"^[?？؟]",
    "exclamation mark": r"^[!！]",
    "colon": r"^[:：]",
    "semicolon": r"^[;；]",
    "quote": r"""^["'\p{Pi}\p{Pf}「」]""",
    "dash": r"^\p{Pd}",
    "bracket": r"^[\p{Ps}\p{Pe}]",
    "link": r"^https?://",
    "symbol": r"^[\p{S}#@*/&%]",
}


def cue_flags(tokens: Tokens, cues: dict[str, list[str]] = CUES) -> Columns:
    """(words,) for each list of cues."""
    keys, table = _cue_table(tuple(map(tuple, cues.values())))
    return dict(zip(cues, look_up(keys, table, keys_of(tokens.folded_words)).T, strict=True))


@cache
def _cue_table(lists: tuple[tuple[str, ...], ...]) -> tuple[Keys, NDArray[np.bool_]]:
    """The sorted keys of all the lists' words, and (keys, lists) which lists have each."""
    own = [keys_of(pl.Series(words)) for words in lists]
    keys = np.unique(np.concatenate(own))
    return keys, np.column_stack([np.isin(keys, some) for some in own])


def syllables(tokens: Tokens) -> np.ndarray:
    """(words,) runs of vowels, less a silent ending: an estimate for the Latin alphabet."""
    spoken = tokens.folded_words.str.replace(r"([aeiouy].*[^aeiouyl])e[sd]?$", "${1}")
    return spoken.str.count_matches("[aeiouyà-æè-ïò-öù-ü]+").to_numpy()


def style_features(tokens: Tokens, lexicon: Lexicon) -> Columns:
    """Features with one value for each text."""
    counts, is_word = tokens.counts, tokens.matching(WORD)

    def total(values: np.ndarray) -> np.ndarray:
        return counts @ values.astype(np.float32)

    def highest(values: np.ndarray) -> np.ndarray:
        return reduce_segments(np.maximum, values[counts.indices], np.diff(counts.indptr))

    rarity = lexicon.rarity(stems_of(tokens)) * is_word
    words, length = total(is_word), lengths(tokens.words)
    marks = {name: total(flag) for name, flag in tokens.matching_each(MARKS).items()}
    ends = marks["full stop"] + marks["question mark"] + marks["exclamation mark"]
    flags = tokens.matching_each(SHAPES) | cue_flags(tokens)
    flags |= {"unseen": rarity == 1, "rare": rarity > 0.75, "uncommon": rarity > 0.5}
    return {
        "words": words,
        "characters": total(length),
        "words per sentence": ratio(words, np.maximum(ends, 1)),
        "distinct share": ratio(row_sums(counts, is_word[counts.indices]), words),
        "word length": ratio(total(length * is_word), words),
        "longest word": highest(length),
        "syllables per word": ratio(total(syllables(tokens)), words),
        "mean rarity": ratio(total(rarity), words),
        "highest rarity": highest(rarity),
        "marks per token": ratio(tokens.sizes - words, tokens.sizes),
        **{f"{name} count": count for name, count in marks.items()},
        **{f"{name} share": ratio(total(flag), words) for name, flag in flags.items()},
    }
