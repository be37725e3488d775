"""Whether a side column's test values are like its training values."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.data.detect.columns import SURE, Profile, quantities
from foldwise.data.readers.table import among, shown

CELLS = 50_000  # of each file, for comparing quantities
NEW = 0.3  # the fraction of test rows with unfamiliar values, beyond chance, that is drift
APART = 0.5  # the Kolmogorov-Smirnov distance that does


def drift(train: pd.Series, test: pd.Series) -> str | None:
    """Why what a model learns from the column would not hold for the test rows, if it would not.

    Known categories in other proportions are no drift: each still means what it meant. Nor
    are new values of prose, whose words carry over.
    """
    if not len(test):
        return None
    prose = Profile.of_cells(train).prose >= 2
    known, counts = train.value_counts(), test.value_counts()

    def rises(share: float, before: float, by: float) -> bool:
        # Hoeffding's bound on what chance does to a fraction of so many rows.
        return share - before > max(by, math.sqrt(-math.log(SURE) / (2 * len(test))))

    top, share = counts.index[0], counts.iloc[0] / len(test)
    before = known.get(top, 0) / len(train)
    if prose and not before:
        return None
    if share == 1 and len(test) >= 10 and len(known) > 1 and before ** len(test) < SURE:
        return f"it is {shown(top) if top else 'empty'} in every test row, and varies in train"
    if share >= 0.95 and rises(share, before, NEW):
        return f"it is {shown(top)} in {share:.0%} of the test rows, against {before:.0%} in train"
    empty = counts.get("", 0) / len(test), known.get("", 0) / len(train)
    if rises(*empty, APART):
        return "it is empty in {:.0%} of the test rows, against {:.0%} in train".format(*empty)
    if prose:
        return None

    old, new = (quantities(c.iloc[:: math.ceil(len(c) / CELLS)]) for c in (train, test))
    if old is None or new is None or len(known) <= 12:
        unseen, by_chance = new_values(train, test)
        if rises(unseen, by_chance, NEW):
            return f"{unseen:.0%} of the test rows have values that train lacks"
        return None
    old, new = (np.sort(values[np.isfinite(values)]) for values in (old, new))
    outside = np.count_nonzero((new < old[0]) | (new > old[-1])) / len(new)
    if rises(outside, 2 / len(old), NEW):
        return f"{outside:.0%} of its test values lie outside the range of train's"
    if rises(_distance(old, new), 1 / math.sqrt(min(len(old), len(new))), APART):
        return "its test values are distributed quite unlike train's"
    return None


def new_values(train: pd.Series, test: pd.Series) -> tuple[float, float]:
    """The fraction of test rows with a value that train lacks, and that of a random split.

    Values seen once tell how often a new row would bring a new one (Good-Turing).
    """
    known, counts = train.value_counts(), test.value_counts()
    unseen = counts[~among(counts.index, known.index)].sum()
    return unseen / len(test), (known == 1).sum() / len(train)


def _distance(old: NDArray[np.float64], new: NDArray[np.float64]) -> float:
    """The widest gap between the cumulative distributions of two sorted samples."""
    both = np.concatenate([old, new])
    first, second = (np.searchsorted(s, both, side="right") / len(s) for s in (old, new))
    return float(np.abs(first - second).max())
