"""The five cleaning steps, each applied to a series of whitespace-separated tokens."""

import re
from collections.abc import Iterator, Mapping

import polars as pl

from foldwise.cleaning import wordlists
from foldwise.cleaning.maps import CONTRACTION, WORD, Maps, entry_for

# In the order that they run: words are looked up before `special` splits them at apostrophes,
# and `lower` follows it because plain forms can be capitals.
STEPS = ("contractions", "misspellings", "special", "lower", "digits")
WORD_STEPS = STEPS[:2]  # English only
# A symbol with its modifiers, so that flags and joined emoji stay whole.
SIGN = r"#+|\p{RI}{2}|[\p{P}\p{S}](?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{S})*"


def run_steps(
    tokens: pl.Series, steps: tuple[str, ...], english: bool, maps: Maps
) -> Iterator[tuple[str, pl.Series]]:
    """Each step that applies, with the tokens as it leaves them."""
    for step in steps:
        if step in WORD_STEPS and not english:
            continue
        if step == "contractions":
            tokens = _replace_words(tokens, CONTRACTION, maps.contractions)
        elif step == "misspellings":
            tokens = _replace_words(tokens, WORD, maps.misspellings)
        elif step == "special":
            tokens = _special(tokens, english)
        elif step == "lower":
            tokens = tokens.str.to_lowercase()
        else:
            tokens = tokens.str.replace_all(r"\d", "#")
        yield step, tokens


def _replace_words(tokens: pl.Series, word: str, forms: Mapping[str, str]) -> pl.Series:
    """Replace whole words, keeping their case. Only the few tokens that may match reach Python."""
    if not forms:
        return tokens
    pattern = re.compile(word)

    def replaced(match: re.Match[str]) -> str:
        typed = match[0]
        form = forms.get(entry_for(typed))
        if form is None or form == entry_for(typed):
            return typed
        if typed.isupper():
            return form.upper()
        return form[0].upper() + form[1:] if typed[0].isupper() else form

    hints = [form for form in forms if "'" not in form]
    if len(hints) < len(forms):
        hints += wordlists.APOSTROPHES
    searched = tokens if all(map(str.isascii, hints)) else tokens.str.to_lowercase()
    hits = searched.str.contains_any(hints, ascii_case_insensitive=True).arg_true()
    return _with(tokens, hits, [pattern.sub(replaced, token) for token in tokens.gather(hits)])


def _special(tokens: pl.Series, english: bool) -> pl.Series:
    table = wordlists.characters(english)
    wide = (tokens.str.len_bytes() > tokens.str.len_chars()).arg_true()
    plain = tokens.gather(wide).str.replace_many(list(table), list(table.values()))
    if english:
        plain = plain.str.replace_all(r"([A-Za-z])[\u0300-\u036f]+", "${1}")
    tokens = _with(tokens, wide, plain)
    hits = tokens.str.contains(r"[^A-Za-z0-9]").arg_true()
    # Each punctuation mark or symbol becomes a token of its own.
    pieces = tokens.gather(hits).str.extract_all(rf"{SIGN}|[^\p{{P}}\p{{S}} ]+")
    return _with(tokens, hits, pieces.list.join(" "))


def _with(tokens: pl.Series, places: pl.Series, forms: pl.Series | list[str]) -> pl.Series:
    if places.is_empty():
        return tokens
    return tokens.clone().scatter(places, pl.Series(forms, dtype=pl.String))
