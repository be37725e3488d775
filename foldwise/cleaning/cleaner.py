"""Five cleaning steps, each switchable, run once per distinct token rather than once per row."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.cleaning import wordlists
from foldwise.cleaning.misspellings import mine
from foldwise.core.errors import FoldwiseError

# In the order that they run: words are looked up before `special` parts them at apostrophes,
# and `lower` follows it because plain forms can be capitals.
STEPS = ("contractions", "misspellings", "special", "lower", "digits")
WORD_STEPS = STEPS[:2]  # English only
REPORTED = 200  # changes listed for each of the other steps; word steps list all of theirs
CHUNK = 330_000  # texts cleaned at a time: enough that most of their tokens are repeats
COLUMNS = ["step", "before", "after", "count"]

WORD = r"[\w\u0300-\u036f]+"
CONTRACTION = rf"{WORD}(?:[{wordlists.APOSTROPHES}]{WORD})*"
# A sign with all that belongs to it, so that flags and joined emoji stay whole.
SIGN = r"#+|\p{RI}{2}|[\p{P}\p{S}](?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{S})*"


@dataclass(frozen=True)
class Tokens:
    """Texts cut at spaces. Joining the pieces again gives back every character."""

    distinct: pl.Series
    codes: NDArray[np.int32]  # (tokens,) places in `distinct`
    starts: NDArray[np.int32]  # (texts + 1,) places in `codes`

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        pieces = pc.split_pattern(texts, " ")
        encoded = pieces.values.dictionary_encode()
        distinct = pl.Series(encoded.dictionary, dtype=pl.String)
        return cls(distinct, encoded.indices.to_numpy(), pieces.offsets.to_numpy())

    def joined(self, forms: pl.Series) -> pa.Array:
        """The texts, with each distinct token in its new form."""
        pieces = forms.to_arrow().cast(pa.large_string()).take(self.codes)
        space = pa.scalar(" ", pa.large_string())
        return pc.binary_join(pa.ListArray.from_arrays(self.starts, pieces), space)

    def foreign(self) -> NDArray[np.bool_]:
        """(texts,) whether common words and accents say that a text is in another language."""
        token = self.distinct.str.to_lowercase()
        votes = token.replace_strict(wordlists.language_votes(), default=0, return_dtype=pl.Int32)
        votes -= token.str.contains(r"[\p{Latin}--\p{ASCII}]|[\u0300-\u036f]").cast(pl.Int32)
        cast = votes.to_numpy().astype(np.int8).take(self.codes)
        return np.add.reduceat(cast, self.starts[:-1], dtype=np.int32) < -1


@dataclass(frozen=True)
class Cleaner:
    steps: tuple[str, ...]
    english: bool
    fixes: Mapping[str, str]  # misspellings, listed and mined
    changes: pd.DataFrame  # step, before, after, count: what the steps did to the fitted texts

    @classmethod
    def fit(
        cls,
        texts: pd.Series,
        steps: Collection[str],
        english: bool,
        known: Collection[str] | None = None,
    ) -> Self:
        """`known` is the vocabulary of the run's word vectors. Its words count as well spelt."""
        if unknown := sorted(set(steps) - set(STEPS)):
            raise FoldwiseError(f"no cleaning step '{unknown[0]}': choose from {', '.join(STEPS)}")
        chosen = tuple(step for step in STEPS if step in steps)
        tokens = Tokens.of(_arrow(_distinct(texts)[0]))
        codes = tokens.codes
        if english and (foreign := tokens.foreign()).any():
            codes = codes[np.repeat(~foreign, np.diff(tokens.starts))]
        counts = np.bincount(codes, minlength=len(tokens.distinct))
        table = pl.DataFrame({"before": tokens.distinct, "count": counts}).filter(counts > 0)

        fixes: dict[str, str] = {}
        if english and "misspellings" in chosen:
            words = table.select("count", word=pl.col("before").str.extract_all(WORD))
            fixes = mine(words.explode("word"), known) | wordlists.misspellings()
        changes = []
        for step, after in _run(table["before"], chosen, english, fixes):
            changes += _report(step, table.with_columns(after=after))
            table = table.with_columns(before=after)
        return cls(chosen, english, fixes, pd.DataFrame(changes, columns=COLUMNS))

    def apply(self, texts: pd.Series) -> pd.Series:
        """Cleaned texts under the same index. A text's result depends on no other text."""
        distinct, codes = _distinct(texts)
        array = _arrow(distinct)
        parts = [array[at : at + CHUNK] for at in range(0, max(1, len(array)), CHUNK)]
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # Arrow lets go of the GIL
            done = list(pool.map(self._clean, parts, repeat(self.english)))
        cleaned = pa.chunked_array(done).to_pandas().array
        if codes is not None:
            cleaned = pd.Categorical(cleaned).take(codes)
        return pd.Series(cleaned, index=texts.index, name=texts.name)

    def _clean(self, texts: pa.Array, english: bool) -> pa.Array:
        tokens = Tokens.of(texts)
        forms = tokens.distinct
        for _, after in _run(forms, self.steps, english, self.fixes):
            forms = after
        cleaned = tokens.joined(forms)
        if english and (foreign := tokens.foreign()).any():
            spared = self._clean(texts.filter(foreign), english=False)
            return pc.replace_with_mask(cleaned, foreign, spared)
        return cleaned

    def save(self, folder: Path) -> None:
        content = {"format": 1, **vars(self), "changes": self.changes.to_dict("records")}
        folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content, indent=1, ensure_ascii=False)
        (folder / "cleaning.json").write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / "cleaning.json").read_text(encoding="utf-8"))
        changes = pd.DataFrame(saved["changes"], columns=COLUMNS)
        return cls(tuple(saved["steps"]), saved["english"], saved["fixes"], changes)


def _distinct(texts: pd.Series) -> tuple[pd.Series, NDArray[Any] | None]:
    """The categories in use and each row's code, or plain texts as they are."""
    if not isinstance(texts.dtype, pd.CategoricalDtype):
        return texts, None
    codes, used = pd.factorize(texts, use_na_sentinel=False)
    return pd.Series(np.asarray(used, object)), codes


def _arrow(texts: pd.Series) -> pa.Array:
    array = pa.array(texts if len(texts) else [], pa.large_string(), from_pandas=True)
    return (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).fill_null("")


def _run(
    tokens: pl.Series, steps: tuple[str, ...], english: bool, fixes: Mapping[str, str]
) -> Iterator[tuple[str, pl.Series]]:
    """Each step that applies, with the tokens as it leaves them."""
    for step in steps:
        if step in WORD_STEPS and not english:
            continue
        if step == "contractions":
            tokens = _replace_words(tokens, CONTRACTION, wordlists.contractions())
        elif step == "misspellings":
            tokens = _replace_words(tokens, WORD, fixes)
        elif step == "special":
            tokens = _special(tokens, english)
        elif step == "lower":
            tokens = tokens.str.to_lowercase()
        else:
            tokens = tokens.str.replace_all(r"\d", "#")
        yield step, tokens


def _replace_words(tokens: pl.Series, word: str, forms: Mapping[str, str]) -> pl.Series:
    """Whole words replaced in their own case. Python sees only the few tokens that may hold one."""
    pattern = re.compile(word)
    plain = str.maketrans(dict.fromkeys(wordlists.APOSTROPHES, "'"))

    def replaced(match: re.Match[str]) -> str:
        typed = match[0]
        form = forms.get(typed.lower().translate(plain))
        if form is None:
            return typed
        if typed.isupper():
            return form.upper()
        return form.capitalize() if typed[0].isupper() else form

    hints = [form for form in forms if "'" not in form]
    if len(hints) < len(forms):
        hints += wordlists.APOSTROPHES
    hits = tokens.str.contains_any(hints, ascii_case_insensitive=True).arg_true()
    return _with(tokens, hits, [pattern.sub(replaced, token) for token in tokens.gather(hits)])


def _special(tokens: pl.Series, english: bool) -> pl.Series:
    table = wordlists.characters(english)
    wide = (tokens.str.len_bytes() > tokens.str.len_chars()).arg_true()
    plain = tokens.gather(wide).str.replace_many(list(table), list(table.values()))
    if english:
        plain = plain.str.replace_all(r"([A-Za-z])[\u0300-\u036f]+", "${1}")
    tokens = _with(tokens, wide, plain)
    hits = tokens.str.contains(r"[^A-Za-z0-9]").arg_true()
    # Pieces joined by a space: signs, and the runs of everything else between signs and spaces.
    pieces = tokens.gather(hits).str.extract_all(rf"{SIGN}|[^\p{{P}}\p{{S}} ]+")
    return _with(tokens, hits, pieces.list.join(" "))


def _with(tokens: pl.Series, places: pl.Series, forms: pl.Series | list[str]) -> pl.Series:
    if places.is_empty():
        return tokens
    return tokens.clone().scatter(places, pl.Series(forms, dtype=pl.String))


def _report(step: str, table: pl.DataFrame) -> list[tuple[Any, ...]]:
    """A step's changes, commonest first."""
    changed = table.filter(pl.col("before") != pl.col("after"))
    if step in WORD_STEPS:
        changed = changed.with_columns(pl.col("before", "after").str.replace_all(r"^\W+|\W+$", ""))
    changed = changed.group_by("before", "after").agg(pl.col("count").sum())
    changed = changed.sort("count", "before", "after", descending=[True, False, False])
    return [(step, *row) for row in (changed if step in WORD_STEPS else changed[:REPORTED]).rows()]
