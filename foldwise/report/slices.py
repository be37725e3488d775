"""The blend's score on parts of the rows: by length, and by side column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.dataset import SIDE, Index
from foldwise.core.ragged import offsets
from foldwise.data.folds import stratum_of
from foldwise.metrics.builtin import column_auc
from foldwise.report.evidence import Evidence

COLUMNS, VALUES, SHOWN = 6, 100, 6  # side columns; commonest values scored in each; worst shown
LEAST = 20  # rows in a slice
DRAWS = 20


@dataclass(frozen=True)
class Slice:
    name: str
    rows: int
    score: float
    shortfall: float  # how much worse than all rows
    weak: bool  # by more than chance and its labels would explain


def _quantiles(values: pd.Series) -> pd.Series:
    """Ranges that hold about equally many rows, in order."""
    count = min(5, max(len(values) // LEAST, 1))
    bins = np.ceil(values.rank(method="max", pct=True) * count)
    ends = values.groupby(bins).agg(["min", "max"])
    names = {
        n: f"{low:,.10g}" + f" to {high:,.10g}" * (low < high) for n, low, high in ends.itertuples()
    }
    ordered = pd.CategoricalDtype(list(dict.fromkeys([*names.values(), ""])), ordered=True)
    return bins.map(names).fillna("").astype(ordered)


def _cuts(e: Evidence) -> Iterator[tuple[str, pd.Series]]:
    frame = e.rows.frame.iloc[e.some_rows]
    names = dict(zip(e.rows.text_columns, e.competition.data.text, strict=False))
    for column in e.rows.text_columns:
        lengths = frame[column].str.len().astype(float)
        yield f"characters in {names.get(column, column)}", _quantiles(lengths)
    for column in e.rows.side_columns[:COLUMNS]:
        values = frame[column].astype(str)
        numbers = pd.to_numeric(values, errors="coerce")
        numeric = numbers.nunique() > 12 and (np.isfinite(numbers) | (values == "")).all()
        yield column.removeprefix(SIDE), _quantiles(numbers) if numeric else values


def _worse_than_like_rows(e: Evidence, index: Index, strata: Index) -> bool:
    """Whether a slice scores below random rows with the same mix of labels.

    The same model has a lower F1 where positives are few, and a lower correlation where targets
    vary little. It is also right to answer "no" more readily there, so ranking must suffer too.
    """
    rng, order, sizes = np.random.default_rng(0), np.argsort(strata), np.bincount(strata)
    own = strata[index]
    like = [order[offsets(sizes)[own] + rng.integers(sizes[own])] for _ in range(DRAWS)]

    def below(measure: Callable[[Index], float]) -> bool:
        drawn = [measure(rows) for rows in like]
        return bool(measure(index) < np.mean(drawn) - 3 * np.std(drawn))

    def ranking(rows: Index) -> float:
        return column_auc(e.sample.truth[rows] > 0, e.z[rows, 0])

    if e.task.has_positive_class and np.ptp(e.sample.truth[index]) and not below(ranking):
        return False
    return below(lambda rows: e.metric.sign * e.score_on(rows))


def slices(e: Evidence) -> dict[str, list[Slice]]:
    overall, (low, high) = e.score_on(e.some_rows), e.summary["interval"]
    found, strata = {}, stratum_of(e.rows)
    for title, values in _cuts(e):
        sizes, each = values.value_counts(), []
        large = values.isin(sizes[sizes >= LEAST].index[:VALUES])
        for value, members in values[large].groupby(values[large], observed=True):
            index = members.index.to_numpy()
            if not e.can_score(index):
                continue
            score = e.score_on(index)
            shortfall = e.metric.sign * (overall - score)
            # Three standard errors, since many slices are looked at.
            chance = 0.75 * (high - low) * np.sqrt(max(len(e.rows) / len(index) - 1, 0))
            rows = round(len(index) * len(e.rows) / len(e.some_rows))
            weak = shortfall > chance and _worse_than_like_rows(e, index, strata)
            each.append(Slice(str(value) or "(empty)", rows, score, shortfall, weak))
        if values.dtype != "category":
            each = sorted(each, key=lambda s: -s.shortfall * np.sqrt(s.rows))[:SHOWN]
        if len(each) > 1:
            found[title] = each
    return found
