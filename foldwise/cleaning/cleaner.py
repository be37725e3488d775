"""A fitted cleaner. Its steps run once for each distinct token rather than once for each row."""

import json
from collections.abc import Collection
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

from foldwise.cleaning import format1, wordlists
from foldwise.cleaning.maps import CLEANER_FILE, WORD, Maps
from foldwise.cleaning.misspellings import mine
from foldwise.cleaning.steps import STEPS, WORD_STEPS, run_steps
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import reading, write_json

VERSION = 1  # part of a job's hash: raise it when a step's result changes
REPORTED = 200  # changes listed for a step, except that the word steps list all of theirs
CHUNK = 330_000  # texts cleaned at a time: enough that most of their tokens are repeats
COLUMNS = ["step", "before", "after", "count"]


@dataclass(frozen=True)
class Tokens:
    """Texts split at spaces. Joining the tokens again gives back every character."""

    distinct: pl.Series
    codes: NDArray[np.int32]  # (tokens,) indices into `distinct`
    starts: NDArray[np.int32]  # (texts + 1,) offsets into `codes`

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
        token_votes = votes.to_numpy().astype(np.int8).take(self.codes)
        return np.add.reduceat(token_votes, self.starts[:-1], dtype=np.int32) < -1


@dataclass(frozen=True)
class Cleaner:
    steps: tuple[str, ...]
    english: bool
    maps: Maps  # those that its steps use, with the mined misspellings added
    changes: pd.DataFrame  # step, before, after, count: what the steps did to the fitted texts

    @classmethod
    def fit(
        cls,
        texts: pd.Series,
        steps: Collection[str],
        english: bool,
        maps: Maps,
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

        contractions = maps.contractions if english and "contractions" in chosen else {}
        fixes: dict[str, str] = {}
        if english and "misspellings" in chosen:
            words = table.select("count", word=pl.col("before").str.extract_all(WORD))
            fixes = mine(words.explode("word"), maps.misspellings, known)
            fixes |= maps.misspellings
        maps = Maps(contractions, fixes)
        changes = []
        for step, after in run_steps(table["before"], chosen, english, maps):
            changes += _report(step, table.with_columns(after=after))
            table = table.with_columns(before=after)
        return cls(chosen, english, maps, pd.DataFrame(changes, columns=COLUMNS))

    def apply(self, texts: pd.Series) -> pd.Series:
        """Cleaned texts under the same index. A text's result depends on no other text."""
        distinct, codes = _distinct(texts)
        array = _arrow(distinct)
        parts = [array[at : at + CHUNK] for at in range(0, max(1, len(array)), CHUNK)]
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # Arrow releases the GIL
            done = list(pool.map(self._clean, parts, repeat(self.english)))
        cleaned = pa.chunked_array(done).to_pandas().array
        if codes is not None:
            cleaned = pd.Categorical(cleaned).take(codes)
        return pd.Series(cleaned, index=texts.index, name=texts.name)

    def _clean(self, texts: pa.Array, english: bool) -> pa.Array:
        tokens = Tokens.of(texts)
        forms = tokens.distinct
        for _, after in run_steps(forms, self.steps, english, self.maps):
            forms = after
        cleaned = tokens.joined(forms)
        if english and (foreign := tokens.foreign()).any():
            foreign_cleaned = self._clean(texts.filter(foreign), english=False)
            return pc.replace_with_mask(cleaned, foreign, foreign_cleaned)
        return cleaned

    def save(self, folder: Path) -> None:
        content = {
            "version": VERSION,
            "steps": self.steps,
            "english": self.english,
            "contractions": dict(sorted(self.maps.contractions.items())),
            "fixes": dict(sorted(self.maps.misspellings.items())),
            "changes": self.changes.to_dict("records"),
        }
        write_json(folder / CLEANER_FILE, content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        # A fold model's files keep the format that they were trained in, so this reads them all.
        with reading(folder / CLEANER_FILE) as path:
            saved = json.loads(path.read_text(encoding="utf-8"))
        contractions = saved["contractions"] if "contractions" in saved else format1.contractions()
        changes = pd.DataFrame(saved["changes"], columns=COLUMNS)
        maps = Maps(contractions, saved["fixes"])
        return cls(tuple(saved["steps"]), saved["english"], maps, changes)


def _distinct(texts: pd.Series) -> tuple[pd.Series, NDArray[Any] | None]:
    """The categories in use and each row's code, or plain texts as they are."""
    if not isinstance(texts.dtype, pd.CategoricalDtype):
        return texts, None
    codes, used = pd.factorize(texts, use_na_sentinel=False)
    return pd.Series(np.asarray(used, object)), codes


def _arrow(texts: pd.Series) -> pa.Array:
    array = pa.array(texts if len(texts) else [], pa.large_string(), from_pandas=True)
    return (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).fill_null("")


def _report(step: str, table: pl.DataFrame) -> list[tuple[Any, ...]]:
    """A step's changes, commonest first."""
    changed = table.filter(pl.col("before") != pl.col("after"))
    if step in WORD_STEPS:
        changed = changed.with_columns(pl.col("before", "after").str.replace_all(r"^\W+|\W+$", ""))
    changed = changed.group_by("before", "after").agg(pl.col("count").sum())
    changed = changed.sort("count", "before", "after", descending=[True, False, False])
    return [(step, *row) for row in (changed if step in WORD_STEPS else changed[:REPORTED]).rows()]
