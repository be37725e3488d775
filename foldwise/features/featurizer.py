"""Hand-crafted features for any task. What they learn from training rows involves no label."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from foldwise.core import threads
from foldwise.core.dataset import SIDE, Dataset, Features, Index
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.core.ragged import offsets, ranges
from foldwise.core.task import Task
from foldwise.features.context import context_features, echoes
from foldwise.features.lexicon import Lexicon
from foldwise.features.side_columns import SideColumn
from foldwise.features.style import style_features
from foldwise.features.user_features import custom_features
from foldwise.text.arrays import Columns, family
from foldwise.text.tokens import PlacedTokens, Tokens, distinct_texts

LEXICON_TEXTS = 50_000  # more say little more about how rare a word is
TOPICS = 64
BATCH = 60_000_000  # characters described at a time, which bounds memory


@dataclass(frozen=True)
class Featurizer:
    task: Task
    lexicon: Lexicon
    sides: dict[str, SideColumn]

    @classmethod
    def fit(cls, rows: Dataset) -> Self:
        sides = {column: SideColumn.fit(rows.frame[column]) for column in rows.side_columns}
        return cls(rows.task, _lexicon(rows, np.arange(len(rows))), sides)

    def save(self, folder: Path) -> None:
        write_arrays(folder / "lexicon.safetensors", asdict(self.lexicon))
        sides = {column: asdict(side) for column, side in self.sides.items()}
        write_json(folder / "sides.json", {"sides": sides})

    @classmethod
    def load(cls, folder: Path, task: Task) -> Self:
        sides = read_json(folder / "sides.json")["sides"]
        lexicon = Lexicon(**read_arrays(folder / "lexicon.safetensors"))
        return cls(task, lexicon, {column: SideColumn(**side) for column, side in sides.items()})

    def transform(self, rows: Dataset) -> Features:
        sizes = sum(rows.frame[c].str.len().to_numpy(np.int64) for c in rows.text_columns)
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // BATCH)) + 1
        batches = np.split(np.arange(len(rows)), cuts)
        return _joined([self._describe(rows.frame.iloc[batch]) for batch in batches], batches)

    def held_out(self, rows: Dataset, at_once: int = 1) -> Features:
        """Features of training rows, each fold's by a lexicon that has not seen the fold.

        New rows bring unseen words and topics. Trees must meet those in training too, or they
        trust rarity and latent similarity more than these deserve, and so does the CV score.
        """
        folds = sorted(rows.frame["fold"].unique())
        batches = [rows.validated_in(fold) for fold in folds]

        def of_fold(fold: int) -> Features:
            lexicon = self.lexicon if fold < 0 else _lexicon(rows, rows.trained_in(fold))
            part = Dataset(rows.task, rows.frame.iloc[rows.validated_in(fold)])
            return replace(self, lexicon=lexicon).transform(part)

        return _joined(threads.each(of_fold, folds, at_once), batches)

    def _describe(self, frame: pd.DataFrame) -> Features:
        frame = frame.reset_index(drop=True)
        columns = self._of_rows(frame)
        counts: Index = np.ones(len(frame), np.int64)
        if self.task.per_character:
            tokens = PlacedTokens.of(frame["text"])
            counts = tokens.sizes.astype(np.int64)
            columns = {name: np.repeat(values, counts) for name, values in columns.items()}
            columns |= family("context", context_features(tokens, self.lexicon))
            questions = [column for column, side in self.sides.items() if side.varied]
            for column in ["text2"] * self.task.is_pair + questions:
                found = echoes(tokens, frame[column], self.lexicon).items()
                named = {f"{column.removeprefix(SIDE)} {name}": values for name, values in found}
                columns |= family("similarity", named)
        values = np.stack(list(columns.values()), axis=1, dtype=np.float32)
        return Features(tuple(columns), values, counts)

    def _of_rows(self, frame: pd.DataFrame) -> Columns:
        columns: Columns = {}
        names = ["text", "text2"] if self.task.is_pair else ["text"]
        texts, places = distinct_texts(*(frame[name] for name in names))
        if self.task.is_pair and not self.task.per_character:
            from foldwise.features.pair_features import (
                pair_features,  # Numba takes half a second to import
            )

            columns = pair_features(PlacedTokens.of(texts), places[0], places[1], self.lexicon)
        elif not self.task.per_character:
            style = style_features(Tokens.of(texts), self.lexicon)
            columns = family("style", {name: values[places[0]] for name, values in style.items()})
        for column, side in self.sides.items():
            columns |= side.features(column, frame[column])
        return columns | self.custom(frame)

    def custom(self, frame: pd.DataFrame) -> Columns:
        """The user's own features, a value per row."""
        names = ["text", "text2"] if self.task.is_pair else ["text"]
        shown = {c.removeprefix(SIDE): frame[c] for c in [*self.sides, *names]}
        return family("custom", custom_features(pd.DataFrame(shown)))


def _lexicon(rows: Dataset, index: Index) -> Lexicon:
    texts, _ = distinct_texts(*(rows.frame[column].iloc[index] for column in rows.text_columns))
    if len(texts) > LEXICON_TEXTS:
        texts = texts.sample(LEXICON_TEXTS, random_state=0)
    return Lexicon.fit(texts, TOPICS if rows.task.is_pair else 0)


def _joined(parts: list[Features], batches: list[Index]) -> Features:
    """The features of all rows, from those of batches of rows."""
    counts = np.empty(sum(map(len, batches)), np.int64)
    counts[np.concatenate(batches)] = np.concatenate([part.counts for part in parts])
    values = np.empty((counts.sum(), len(parts[0].names)), np.float32)
    for part, batch in zip(parts, batches, strict=True):
        values[ranges(offsets(counts)[batch], part.counts)] = part.values
    return Features(parts[0].names, values, counts)
