"""A quick trial on training rows, with which `add` chooses texts, groups and side columns.

It is ridge regression on a bounded sample, cross-validated and deterministic. It needs neither
the task nor the metric, since the guess of those depends on the texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from foldwise.core.dataset import Index
from foldwise.data.detect.columns import Profile, quantities
from foldwise.data.groups import text_codes
from foldwise.data.readers.table import Table
from foldwise.metrics.gains import beyond_noise
from foldwise.text.tokens import Tokens

Floats = NDArray[np.float64]

ROWS, FEWEST = 3000, 60
CHARACTERS = 1000  # that are read of each cell
FOLDS, REPEATS, PENALTY = 5, 4, 2.0
CLASSES, OUTPUTS = 12, 24  # the commonest classes of a target, and outputs of all targets
BINS = 16
# A gain must reach this confidence (many are tested) and this fraction of the target's variance.
CONFIDENCE, MARGIN = 0.995, 0.01


@dataclass(frozen=True)
class Outcome:
    errors: Floats  # (rows,) out-of-fold squared errors; the best constant's average 1
    # From 0 (chance) to 1 (perfect): for the target that is predicted best, and the best output.
    skill: float
    best_output: float

    @property
    def explained(self) -> float:
        return 1 - float(self.errors.mean())

    def beats(self, other: "Outcome", groups: Index | None = None) -> bool:
        """Whether it is better on the same rows by more than the noise of rows, or of `groups`."""
        gains = other.errors - self.errors
        groups = np.arange(len(gains)) if groups is None else groups
        return bool(gains.mean() > MARGIN) and beyond_noise(gains, groups, groups, CONFIDENCE)


class Trial:
    """`targets` has a row for each of the table's. A sample keeps the groups of `whole` intact."""

    def __init__(self, table: Table, targets: pd.DataFrame, whole: Index | None = None) -> None:
        index = _sample(np.full(len(table), -1) if whole is None else whole)
        self.table, self._targets = table.take(index), targets.iloc[index]
        self._columns: dict[str, sparse.csr_array] = {}
        self.quantities = cache(lambda name: quantities(self.table.stripped(name)))
        self._texts: dict[str, sparse.csr_array] = {}

    @cached_property
    def _views(self) -> list[Floats]:
        """Each target as a quantity, as classes, or as both where it could be either."""
        views = []
        for _, cells in self._targets.items():
            counts, values = cells.value_counts(), quantities(cells)
            if len(counts) > 2 and values is not None and np.nanstd(values):
                views.append(np.nan_to_num(values - np.nanmean(values))[:, None])
            common = counts[counts >= 10].iloc[:CLASSES]
            covered = common.sum() > (0.9 if values is not None else 0.2) * len(cells)
            if covered and 10 <= common.iloc[0] <= len(cells) - 10:
                classes = common.index[: 1 if len(counts) == 2 else CLASSES].to_numpy(object)
                views.append((cells.to_numpy(object)[:, None] == classes).astype(float))
        ends = np.cumsum([view.shape[1] for view in views])
        return [view for view, end in zip(views, ends, strict=True) if end <= OUTPUTS]

    @property
    def possible(self) -> bool:
        return len(self.table) >= FEWEST and bool(self._views)

    def codes(self, name: str) -> Index:
        """A number for each value of a column. Every empty cell has its own."""
        return _renumbered(text_codes(self.table[name]))

    def words(self, name: str) -> sparse.csr_array:
        """TF-IDF vectors of unit length, in a space that all columns share."""
        if name not in self._texts:
            tokens = Tokens.of(self.table[name].str[:CHARACTERS]).lower
            present = (tokens.counts > 0).tocoo()
            rarity = np.log((1 + len(self.table)) / (1 + present.sum(axis=0))) + 1
            weights = rarity[present.col]
            weights /= np.sqrt(np.bincount(present.row, weights**2))[present.row]
            places = present.row, (tokens.keys % 2**20).astype(np.int64)[present.col]
            self._texts[name] = sparse.csr_array((weights, places), (len(self.table), 2**20))
        return self._texts[name]

    def text(self, name: str) -> sparse.csr_array:
        words = self.words(name)
        lengths = np.log1p(self.table[name].str.len().to_numpy(float))
        return sparse.hstack([words[:, np.unique(words.indices)], _scaled(lengths)], "csr")

    def overlap(self, first: str, second: str) -> sparse.csr_array:
        """What two texts say only together: how alike they are, and which is longer."""
        a, b = self.words(first), self.words(second)
        sizes = [np.diff(words.indptr) + 1 for words in (a, b)]
        both = a.multiply(b)
        shared = (both > 0).sum(axis=1)
        found = [both.sum(axis=1), *(shared / size for size in sizes), np.log(sizes[0] / sizes[1])]
        return sparse.hstack([_scaled(values) for values in found], "csr")

    def side(self, name: str) -> sparse.csr_array:
        """A weight for each value; for quantities, also a slope and a weight for each range."""
        if name not in self._columns:
            cells = self.table.stripped(name)
            blocks = [_one_hot(pd.factorize(cells)[0])]
            if (values := self.quantities(name)) is not None:
                ranks = pd.Series(values).rank(pct=True).to_numpy()
                bins = pd.factorize(np.nan_to_num(np.ceil(ranks * BINS)))[0]
                blocks += [_one_hot(bins), _scaled(values), _scaled(ranks)]
            elif Profile.of(self.table, name).prose >= 2:
                blocks = [self.text(name) / 2]
            self._columns[name] = sparse.hstack(blocks, "csr")
        return self._columns[name]

    def slope(self, name: str) -> sparse.csr_array:
        """A quantity with a single weight, which draws sharper boundaries than `side` does."""
        values = self.quantities(name)
        return self.side(name) if values is None else _scaled(values)

    def repeated(self, blocks: Sequence[sparse.csr_array], groups: Index | None = None) -> Outcome:
        """With errors averaged over several splits, since one can move R² by a few hundredths."""
        each = [self.run(blocks, groups, seed) for seed in range(REPEATS)]
        return replace(each[0], errors=np.mean([outcome.errors for outcome in each], axis=0))

    def run(
        self, blocks: Sequence[sparse.csr_array], groups: Index | None = None, seed: int = 0
    ) -> Outcome:
        """Cross-validate on these features, with each group in one fold."""
        groups = np.arange(len(self.table)) if groups is None else groups
        x = sparse.hstack(blocks, "csr")
        fold = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % FOLDS
        predicted = _out_of_fold(x, np.hstack(self._views), fold)
        cuts = np.cumsum([view.shape[1] for view in self._views])[:-1]
        errors, skills, outputs = [], [], []
        for y, p in zip(self._views, np.hsplit(predicted, cuts), strict=True):
            errors.append(((y - p) ** 2).sum(axis=1) / y.var(axis=0).sum())
            if y.min() < 0:  # a centred quantity
                skills.append(1 - errors[-1].mean())
            else:
                each = [_break_even(*output) for output in zip(y.T, p.T, strict=True)]
                skills.append(np.average(each, weights=y.sum(axis=0)))
                outputs += each
                if y.shape[1] > 2:  # accuracy, rescaled so that the commonest class scores 0
                    right = y[np.arange(len(y)), p.argmax(axis=1)].mean()
                    skills.append((right - y.mean(axis=0).max()) / (1 - y.mean(axis=0).max()))
        return Outcome(np.mean(errors, axis=0), float(max(skills)), float(max(skills + outputs)))


def _sample(groups: Index) -> Index:
    """Rows of random groups, in random order. Of a large group, only so many; -1 is no group."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(groups))
    if len(rows) <= ROWS or groups.max() < 0:
        return rows[:ROWS]
    groups = _renumbered(groups)
    codes = pd.Series(groups[rows])
    count = groups.max() + 1
    rows = rows[codes.groupby(codes).cumcount() < max(20, ROWS // count)]
    first = np.argsort(rng.permutation(count)[groups[rows]], kind="stable")[:ROWS]
    return rows[rng.permutation(first)]


def _renumbered(codes: Index) -> Index:
    """In order of appearance, with a number of its own for each -1."""
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _one_hot(codes: Index) -> sparse.csr_array:
    """Values that occur once teach nothing, and have no weight."""
    rows = np.flatnonzero(np.bincount(codes)[codes] > 1)
    columns, values = pd.factorize(codes[rows])
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(codes), len(values) + 1))


def _scaled(values: Floats) -> sparse.csr_array:
    centred = np.nan_to_num(values - np.nanmean(values))
    return sparse.csr_array(np.clip(centred / (centred.std() or 1), -5, 5)[:, None] / 2)


def _out_of_fold(x: sparse.csr_array, y: Floats, fold: Index) -> Floats:
    """Ridge regression in its dual form, for all folds and outputs in one linear system."""
    trains = (fold[:, None] != np.arange(FOLDS))[:, :, None]  # (rows, folds, 1)
    means = (trains * y[:, None]).sum(axis=0) / np.maximum(trains.sum(axis=0), 1)
    scale = y.std(axis=0)
    centred = trains * (y[:, None] - means) / scale  # (rows, folds, outputs)

    def kernel(duals: Floats) -> Floats:
        return np.reshape(x @ (x.T @ duals.reshape(len(y), -1)), centred.shape)

    def system(duals: Floats) -> Floats:
        return np.ravel(trains * kernel(duals)) + PENALTY * duals

    operator = LinearOperator((centred.size, centred.size), system, dtype=float)
    duals, _ = cg(operator, centred.ravel(), rtol=0.02, maxiter=100)
    return np.asarray((means + scale * kernel(duals))[np.arange(len(y)), fold])


def _break_even(y: Floats, predicted: Floats) -> float:
    """Precision where it equals recall, rescaled so that chance is 0."""
    precision = y[np.argsort(-predicted, kind="stable")[: int(y.sum())]].mean()
    return float((precision - y.mean()) / (1 - y.mean()))
