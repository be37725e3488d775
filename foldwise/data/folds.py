"""Folds, made once for a competition and shared by all its runs."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from foldwise.config.competition import Validation
from foldwise.core.dataset import Dataset, Index
from foldwise.core.errors import FoldwiseError
from foldwise.data.groups import UNSET

BUNDLES = 500  # small groups are merged into this many bundles, so the greedy loop stays short


@dataclass(frozen=True)
class Split:
    rows: Dataset
    folds: list[int]
    scored: list[int]


def split(rows: Dataset, validation: Validation) -> Split:
    """Fill in `fold` and `excluded_fold`.

    Rows come with `group`, and a `fold` that is the user's own, -1 (trains only) or UNSET. They
    may have `tied`: a second group, whose fold must not train on the row.
    """
    rng = np.random.default_rng(validation.seed)
    frame = rows.frame
    group, fold = frame["group"].to_numpy(np.int64), frame["fold"].to_numpy(np.int64).copy()
    tied = frame["tied"].to_numpy(np.int64) if "tied" in frame else group
    if len(free := np.flatnonzero(fold == UNSET)):
        members = pd.factorize(group[free])[0]
        unplaced = rows if len(free) == len(rows) else rows.take(free)
        counts = _summed(members, rows.task.strata(unplaced))
        fold[free] = _place(counts, np.bincount(members), validation, rng)[members]
    folds = list(range(fold.max() + 1))
    if not 2 <= len(folds) <= 100:
        raise FoldwiseError(
            f"the fold column '{validation.column}' has {len(folds)} folds, and needs 2 to 100: "
            "correct it, or delete `validation.column`"
        )
    if validation.only_fold not in (None, *folds):
        raise FoldwiseError(f"`validation.only_fold` must be from 0 to {folds[-1]}: correct it")

    # The lowest and highest fold that validates each group. They differ only in a user's folds.
    low, high = (np.full(max(group.max(), tied.max()) + 1, start) for start in (len(folds), -1))
    np.minimum.at(low, group[fold >= 0], fold[fold >= 0])
    np.maximum.at(high, group[fold >= 0], fold[fold >= 0])
    excluded_fold = np.where(((fold < 0) | (tied != group)) & (high[tied] != fold), high[tied], -1)
    if (crosses_folds := (fold < 0) & (low[tied] < high[tied])).any():
        row_id = frame["id"].iloc[crosses_folds.argmax()]
        raise FoldwiseError(
            f"the training-only row with id '{row_id}' repeats rows in "
            f"several folds of '{validation.column}': put those in one fold, or delete it"
        )
    frame = frame.drop(columns="tied", errors="ignore")
    rows = replace(
        rows,
        frame=frame.assign(group=pd.factorize(group)[0], fold=fold, excluded_fold=excluded_fold),
    )
    if validation.subsample and validation.subsample < len(rows):
        order = np.lexsort((rng.random(len(rows)), stratum_of(rows), fold))
        rows = rows.take(np.sort(_evenly(order, validation.subsample, rng)))
    for k in folds:
        if not (len(rows.validated_in(k)) and len(rows.trained_in(k))):
            raise FoldwiseError(
                f"fold {k} would have no rows to train on or to score: "
                "use more rows (`validation.subsample`) or fewer folds (`validation.folds`)"
            )
    only = 0 if validation.holdout else validation.only_fold
    return Split(rows, folds, folds if only is None else [only])


def stratum_of(rows: Dataset) -> Index:
    """A number for each row, shared by rows with similar labels."""
    return _rarest(rows.task.strata(rows))


def _summed(owners: Index, counts: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners))))) @ counts


def _rarest(counts: sparse.csr_array) -> Index:
    """For each matrix row, the rank of the rarest stratum that it has any of."""
    rank = np.argsort(np.argsort(counts.sum(axis=0), kind="stable"))
    found = counts.tocoo()
    rarest = np.full(counts.shape[0], len(rank))
    np.minimum.at(rarest, found.row, rank[found.col])
    return rarest


def _evenly(order: Index, count: int, rng: np.random.Generator) -> Index:
    """Picks at equal steps, which from a list sorted by stratum are a stratified sample."""
    return order[((np.arange(count) + rng.random()) * len(order) / count).astype(np.int64)]


def _place(
    counts: sparse.csr_array, sizes: Index, validation: Validation, rng: np.random.Generator
) -> Index:
    """A fold for each group."""
    order = np.lexsort((rng.random(len(sizes)), sizes, _rarest(counts)))
    fold, first = np.zeros(len(sizes), np.int64), 0
    if validation.holdout:
        held = _evenly(order, math.ceil(round(validation.holdout * len(order), 6)), rng)
        order, first = order[~np.isin(order, held)], 1
    if len(order) < validation.folds - first:
        raise FoldwiseError(
            f"the training rows form {len(sizes)} group(s), too few for {validation.folds} folds: "
            "pass fewer --folds (key `validation.folds`), or a finer --group (`validation.group`)"
        )
    # A large group is a bundle. Small ones are assigned round-robin, so that bundles are alike.
    large = sizes[order] > sizes[order].sum() / BUNDLES
    bundle = np.where(large, np.cumsum(large) - 1, large.sum() + (np.cumsum(~large) - 1) % BUNDLES)
    loads = np.column_stack(
        [_summed(bundle, counts[order]).toarray(), np.bincount(bundle, sizes[order])]
    )
    fold[order] = first + _balance(loads, validation.folds - first, rng)[bundle]
    return fold


def _balance(loads: NDArray[np.float64], folds: int, rng: np.random.Generator) -> Index:
    """Heaviest first, each item goes to the fold that has least of what the item brings.

    Loads are fractions of each stratum, so a rare class counts as much as a common one.
    """
    fractions = loads / np.maximum(loads.sum(axis=0), 1)
    held, fold = np.zeros((folds, fractions.shape[1])), np.zeros(len(fractions), np.int64)
    # The jitter lets the seed matter where all groups are large.
    for item in np.argsort(
        -fractions.max(axis=1) * rng.uniform(1, 1.5, len(fractions)), kind="stable"
    ):
        fold[item] = (held * fractions[item]).sum(axis=1).argmin()
        held[fold[item]] += fractions[item]
    return fold
