"""Checks of the data alone. They need no run, so the exploring notebook shows them too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.dataset import SIDE, Dataset
from foldwise.data.detect.drift import drift
from foldwise.data.detect.dummy import is_dummy
from foldwise.data.readers.table import strings
from foldwise.metrics.builtin import column_auc
from foldwise.metrics.definition import Array, truth_of
from foldwise.tasks.sample import at_most
from foldwise.text.tokens import Tokens

TEXTS, LONGEST = 10_000, 1000  # distinct texts, and characters of each, whose words are counted
FEWEST = 20


@dataclass(frozen=True)
class Checks:
    repeated: int  # training rows that repeat an earlier one
    conflicts: int  # distinct inputs that have more than one label
    examples: list[str]  # of those
    overlap: int  # test rows that are in train
    dummy: bool  # whether the test file stands in for hidden rows, so that no check reads it
    sides: dict[str, str | None]  # for each side column, how its test values drift, if they do
    adversarial: float | None = None  # AUC of telling test texts from training texts
    train_words: tuple[str, ...] = ()  # the words that give them away
    test_words: tuple[str, ...] = ()
    known_in_test: float | None = None  # fraction of words that a sample of training texts holds
    known_in_train: float | None = None  # the same for other training texts


def _inputs(train: Dataset, test: Dataset) -> tuple[Array, Array]:
    """A number for each distinct input. Side columns are part of it where they steer the answer."""
    columns = train.text_columns + (train.side_columns if train.task.per_character else [])
    keys = np.zeros(len(train) + len(test), np.int64)
    for column in columns:
        codes, values = zip(*(pd.factorize(r.frame[column]) for r in (train, test)), strict=True)
        shared = pd.factorize(pd.concat([pd.Series(v).astype("string[pyarrow]") for v in values]))[
            0
        ]
        own = np.concatenate([shared[codes[0]], shared[len(values[0]) + codes[1]]])
        keys = pd.factorize(keys * len(shared) + own)[0]
    return keys[: len(train)], keys[len(train) :]


def checks(train: Dataset, test: Dataset) -> Checks:
    keys, test_keys = _inputs(train, test)
    times = np.bincount(keys)
    repeats = np.flatnonzero(times[keys] > 1)
    truth = truth_of(train)[repeats]
    if train.task.per_character:
        truth = np.array([a if isinstance(a, str) else str(list(a)) for a in truth], object)
    labelled = pd.DataFrame(truth).assign(key=keys[repeats]).set_index(repeats).drop_duplicates()
    conflicts = labelled[labelled.duplicated("key")].drop_duplicates("key").index
    overlap = int(np.isin(test_keys, keys).sum())
    dummy = is_dummy(len(train), len(test), overlap)
    return Checks(
        len(keys) - int(np.count_nonzero(times)),
        len(conflicts),
        train.text.iloc[conflicts[:3]].tolist(),
        overlap,
        dummy,
        {} if dummy else _sides(train, test),
        *(() if dummy else _shift(train.text, test.text)),
    )


def _sides(train: Dataset, test: Dataset) -> dict[str, str | None]:
    return {
        column.removeprefix(SIDE): drift(strings(train.frame[column]), strings(test.frame[column]))
        for column in train.side_columns
    }


def _shuffled(texts: pd.Series) -> pd.Series:
    return texts.iloc[at_most(len(texts), 5 * TEXTS)].sample(frac=1, random_state=0).str[:LONGEST]


def log_odds_ratios(inside: Array, outside: Array) -> tuple[Array, Array]:
    """For each word, from its counts: the log ratio of its rates, and that ratio's z-score."""
    fraction = (inside.sum() + 1) / (inside.sum() + outside.sum() + 2)
    inside, outside = inside + 2 * fraction, outside + 2 * (1 - fraction)
    ratio = np.log(inside / outside * (1 - fraction) / fraction)
    return ratio, ratio / np.sqrt(1 / inside + 1 / outside)


def _shift(train: pd.Series, test: pd.Series) -> tuple[Any, ...]:
    """Adversarial validation by naive Bayes: fitted on half the texts, scored on the others."""
    sides = pd.concat([_shuffled(train), _shuffled(test)], keys=[False, True]).drop_duplicates()
    sides = sides.groupby(level=0).head(TEXTS)
    is_test, fitted = sides.index.get_level_values(0).to_numpy(bool), np.arange(len(sides)) % 2 == 0
    if min(is_test.sum(), (~is_test).sum()) < FEWEST:
        return ()
    tokens = Tokens.of(sides).lower
    words, counts = tokens.words.to_numpy(), tokens.counts
    present = (counts > 0).astype(np.float32)
    log_ratios, z_scores = log_odds_ratios(
        present[fitted & is_test].sum(0), present[fitted & ~is_test].sum(0)
    )
    held = present[~fitted]
    area = column_auc(is_test[~fitted], held @ log_ratios / np.maximum(held.sum(1), 1))
    order, known = np.argsort(z_scores), counts[fitted & ~is_test].sum(0) > 0
    totals = (counts[~fitted & side].sum(0) for side in (is_test, ~is_test))
    coverage = (float(total[known].sum() / max(total.sum(), 1)) for total in totals)
    return area, tuple(words[order[:6]]), tuple(words[order[::-1][:6]]), *coverage
