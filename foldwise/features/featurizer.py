"""Hand-crafted features for any task. They are fitted on the training text, without labels."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from foldwise.core import threads
from foldwise.core.dataset import SIDE, Dataset, Features, Index
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.core.ragged import offsets, ranges
from foldwise.core.task import Task, Unit, positional_name
from foldwise.features.context import context_features, query_matches
from foldwise.features.lexicon import Lexicon
from foldwise.features.side_columns import SideColumn
from foldwise.features.style import style_features
from foldwise.features.user_features import custom_features
from foldwise.text.arrays import Columns, family
from foldwise.text.pools import placed_tokens, plain_tokens, sharing
from foldwise.text.tokens import distinct_texts

LEXICON_TEXTS = 50_000  # a larger sample hardly changes the document frequencies
TOPICS = 64
BATCH = 60_000_000  # characters featurized at a time, which bounds memory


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
        sizes = sum(text.str.len().to_numpy(np.int64) for text in rows.texts)
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // BATCH)) + 1
        batches = np.split(np.arange(len(rows)), cuts)
        return _joined([self._batch_features(rows.frame.iloc[b]) for b in batches], batches)

    def held_out(self, rows: Dataset, at_once: int = 1) -> Features:
        """Out-of-fold features: each fold's come from a lexicon fitted on the other folds.

        New rows bring unseen words and topics. Trees must meet those in training too, or they
        trust rarity and latent similarity more than these deserve, and so does the CV score.
        """
        folds = sorted(rows.frame["fold"].unique())
        batches = [rows.validated_in(fold) for fold in folds]

        def of_fold(fold: int) -> Features:
            lexicon = self.lexicon if fold < 0 else _lexicon(rows, rows.trained_in(fold))
            part = Dataset(rows.task, rows.frame.iloc[rows.validated_in(fold)])
            return replace(self, lexicon=lexicon).transform(part)

        with sharing(lambda: rows.texts):
            parts = threads.each(of_fold, folds, at_once)
        return _joined(parts, batches)

    def _batch_features(self, frame: pd.DataFrame) -> Features:
        of_unit = {Unit.ROW: self._row_features, Unit.CHARACTER: self._token_features}
        columns, counts = of_unit[self.task.unit](frame.reset_index(drop=True))
        values = np.stack(list(columns.values()), axis=1, dtype=np.float32)
        return Features(tuple(columns), values, counts)

    def _row_features(self, frame: pd.DataFrame) -> tuple[Columns, Index]:
        texts, places = distinct_texts(*(frame[column] for column in self.task.text_columns))
        if self.task.is_pair:
            # Imported here, because Numba takes half a second to load.
            from foldwise.features.pair_features import pair_features

            columns = pair_features(placed_tokens(texts), places[0], places[1], self.lexicon)
        else:
            style = style_features(plain_tokens(texts), self.lexicon)
            columns = family("style", {name: values[places[0]] for name, values in style.items()})
        return columns | self._side_and_custom(frame), np.ones(len(frame), np.int64)

    def _token_features(self, frame: pd.DataFrame) -> tuple[Columns, Index]:
        """Features of each token of the first text field, and each row's number of tokens."""
        tagged, *others = self.task.text_columns
        tokens = placed_tokens(frame[tagged])
        counts = tokens.sizes.astype(np.int64)
        of_rows = self._side_and_custom(frame)
        columns = {name: np.repeat(values, counts) for name, values in of_rows.items()}
        columns |= family("context", context_features(tokens, self.lexicon))
        queries = [(positional_name(at), column) for at, column in enumerate(others, 1)]
        queries += [(c.removeprefix(SIDE), c) for c, side in self.sides.items() if side.varied]
        for query, column in queries:
            found = query_matches(tokens, frame[column], self.lexicon)
            columns |= family("similarity", {f"{query} {name}": found[name] for name in found})
        return columns, counts

    def _side_and_custom(self, frame: pd.DataFrame) -> Columns:
        columns: Columns = {}
        for column, side in self.sides.items():
            columns |= side.features(column, frame[column])
        return columns | self.custom(frame)

    def custom(self, frame: pd.DataFrame) -> Columns:
        """The user's own features, with one value for each row."""
        texts = [frame[column] for column in self.task.text_columns]
        visible = {column.removeprefix(SIDE): frame[column] for column in self.sides}
        visible |= {positional_name(at): text for at, text in enumerate(texts)}
        for field, text in zip(self.task.fields, texts, strict=True):
            visible.setdefault(
                field, text
            )  # `text` is the first field, even if another is so named
        return family("custom", custom_features(pd.DataFrame(visible)))


def _lexicon(rows: Dataset, index: Index) -> Lexicon:
    texts, _ = distinct_texts(*(text.iloc[index] for text in rows.texts))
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
