"""Logistic or ridge regression on word and character n-grams, for rows or for tokens."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.dataset import SIDE, Dataset, Predictions
from foldwise.core.files import read_arrays, read_json, write_arrays, write_json
from foldwise.core.keys import key
from foldwise.features.ngrams import (
    Block,
    Blocks,
    pair_blocks,
    text_blocks,
    token_blocks,
    word_blocks,
)
from foldwise.models.base import Model
from foldwise.models.columns import input_columns, tagged_tokens, text_fields
from foldwise.models.lbfgs import Design, regress
from foldwise.models.sparse import SparseDesign, SparseWeights, has_many_classes
from foldwise.text.arrays import Floats, Keys, look_up
from foldwise.text.pools import reused
from foldwise.text.tokens import PlacedTokens

MAX_CONDITIONS = 8  # combinations of other columns' values under which tokens get their own weights
SMOOTH = 0.3  # added to naive Bayes' counts, in units of TF-IDF


@dataclass(frozen=True, kw_only=True)
class Linear:
    strength: float = key(1.0, "Inverse of the L2 penalty.", gt=0)
    words: int = key(2, "The longest word n-gram.", ge=1, le=5)
    characters: int = key(5, "The longest character n-gram within a word; 0 for none.", ge=0, le=10)
    min_count: int | None = key(
        None, "An n-gram must be in this many training texts. Empty: 1, more on large data.", ge=1
    )
    bayes: float = key(
        0.5, "How far naive Bayes decides which n-grams are penalised less.", ge=0, le=1
    )
    steps: int = key(40, "L-BFGS steps, at most.", ge=1)


class LinearModel(Model[Linear]):
    version = 1
    threads = True

    prior: Floats  # (width,) the intercept
    conditions: list[str]
    tables: dict[str, tuple[Keys, Floats]]  # per block: n-grams, and for each its idf and weights
    sparse: dict[str, SparseWeights]  # with many classes, the weights are here instead

    def fit(self, rows: Dataset, scratch: Path) -> None:
        self.conditions = self._conditions(rows)
        tokens = tagged_tokens(rows, self.task)
        y = tokens.from_characters(rows.targets) if tokens else rows.targets
        min_count = self.settings.min_count or 1 + round(math.log10(max(len(y) / 30_000, 1)))
        kept, chains = {}, []
        for name, block in self._blocks(rows, tokens):
            idf = block.idf(1 if name == "constant" else min_count)
            kept[name] = block.keys[idf > 0], idf[idf > 0]
            chains.append(block.factors(idf))
        design = SparseDesign(chains, y) if has_many_classes(self.task) else Design(chains)
        prior_std = self._prior_std(design, y)
        for name, part in zip(kept, design.split(prior_std), strict=True):
            part *= _emphasis(name, list(text_fields(rows)))
        self.prior, weights, history = regress(
            self.task.link, design, y, prior_std, self.settings.steps
        )
        self.tables, self.sparse = {}, {}
        for number, (name, part) in enumerate(zip(kept, design.split(weights), strict=True)):
            keys, idf = kept[name]
            if isinstance(design, SparseDesign):
                self.tables[name] = keys, idf[:, None]
                self.sparse[name] = design.blocks[number].matrix(part)
            else:
                self.tables[name] = keys, np.column_stack([idf, part])
        self.notes["history"] = [{"step": i, "loss": v} for i, v in enumerate(history)]

    def predict(self, rows: Dataset) -> Predictions:
        tokens, columns = tagged_tokens(rows, self.task), input_columns(rows)
        kind = type(self), self.task, repr(self.settings), tuple(self.conditions), tuple(columns)
        blocks = reused(kind, columns.values(), lambda: self._blocks(rows, tokens))
        logits = self.prior
        for name, block in blocks:
            table = look_up(*self.tables[name], block.keys)
            idf, weights = table[:, 0], table[:, 1:]
            *outer, last = block.factors(idf, narrow=bool(self.sparse))
            if self.sparse:
                part = self.sparse[name].product(last, self.tables[name][0], block.keys[idf > 0])
            else:
                part = last @ weights
            for factor in reversed(outer):
                part = factor @ part
            logits = logits + part
        predictions = self.task.link.predictions(logits)
        return tokens.to_characters(predictions) if tokens else predictions

    def save(self, folder: Path) -> None:
        arrays: dict[str, np.ndarray] = {"prior": self.prior}
        for number, (keys, table) in enumerate(self.tables.values()):
            arrays |= {f"keys{number}": keys, f"table{number}": table}
        for name, weights in self.sparse.items():
            arrays |= weights.arrays(name)
        write_arrays(folder / "linear.safetensors", arrays)
        about = {"blocks": list(self.tables), "conditions": self.conditions}
        write_json(folder / "linear.json", about)

    def load(self, folder: Path) -> None:
        about = read_json(folder / "linear.json")
        arrays = read_arrays(folder / "linear.safetensors")
        self.prior, self.conditions = arrays["prior"], about["conditions"]
        self.tables = {
            name: (arrays[f"keys{number}"], arrays[f"table{number}"])
            for number, name in enumerate(about["blocks"])
        }
        stored = (name for name in self.tables if f"{name} dense" in arrays)
        self.sparse = {name: SparseWeights.read(arrays, name) for name in stored}

    def _conditions(self, rows: Dataset) -> list[str]:
        """The other columns under whose values tokens get weights of their own.

        Columns are added for as long as they have only a few combinations of values.
        """
        chosen: list[str] = []
        if self.task.per_character:
            others = pd.DataFrame(input_columns(rows)).iloc[:, 1:]
            for column in others:
                if len(others[[*chosen, column]].drop_duplicates()) <= MAX_CONDITIONS:
                    chosen.append(str(column))
        return chosen

    def _blocks(self, rows: Dataset, tokens: PlacedTokens | None) -> Blocks:
        words, characters = self.settings.words, self.settings.characters
        fields = text_fields(rows)
        row_of = np.repeat(np.arange(len(rows)), tokens.sizes if tokens else 1)
        constant = Block.of(np.zeros(1, np.uint64), np.ones(1, np.int64))
        yield "constant", constant.for_rows(np.zeros_like(row_of))
        if tokens:
            conditions = pd.DataFrame(input_columns(rows))[self.conditions]
            yield from token_blocks(tokens, words, characters, conditions)
        elif self.task.is_pair:
            yield from pair_blocks(*rows.texts)
        for field in list(fields)[1 if tokens else 0 :]:
            for name, block in text_blocks(fields[field], words, characters):
                yield f"{field} {name}", block.for_rows(row_of)
        sides = word_blocks([rows.frame[column] for column in rows.side_columns])
        for column, block in zip(rows.side_columns, sides, strict=True):
            yield f"{column} words", block.for_rows(row_of)

    def _prior_std(self, design: Design | SparseDesign, y: Floats) -> Floats:
        """The prior's standard deviation for each weight.

        As in Wang and Manning's NBSVM, n-grams that favour one class are penalised less.
        """
        inside = design.transposed_times(y)
        factor = np.ones_like(inside)
        if self.task.link.probabilistic and self.settings.bayes:
            outside = design.transposed_times(1 - y)
            base_rate = (y.sum(axis=0, dtype=np.float64) + 0.5) / (len(y) + 1)
            if isinstance(design, SparseDesign):
                base_rate = base_rate[design.columns]
            log_ratio = np.log((inside + SMOOTH * base_rate) / (outside + SMOOTH * (1 - base_rate)))
            log_ratio = np.abs(log_ratio - np.log(base_rate / (1 - base_rate))).astype(np.float32)
            factor += self.settings.bayes * (log_ratio - 1)
        return factor * np.float32(np.sqrt(self.settings.strength))


def _emphasis(block: str, fields: list[str]) -> float:
    """A factor on the prior's standard deviation in a block. Character n-grams generalise best."""
    if block.startswith(SIDE):
        return 0.4
    column, _, grams = block.partition(" ")
    if column not in fields:
        return 1.0
    return {"words": 0.5, "characters": 1.25}.get(grams, 0.7)
