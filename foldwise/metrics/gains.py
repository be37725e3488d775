"""Whether a gain on held-out rows is more than noise. Rows of one group are one observation."""

from collections.abc import Callable

import numpy as np

from foldwise.core.dataset import Index
from foldwise.metrics.definition import Floats

BLOCKS = 12  # of groups, which the jackknife leaves out in turn


def random_parts(groups: Index, count: int) -> Index:
    """Assign groups, numbered from 0, at random to at most `count` parts."""
    return np.random.default_rng(0).permutation(groups.max() + 1)[groups] % count


def beyond_noise(gains: Floats, groups: Index, parts: Index, confidence: float) -> bool:
    """A one-sided t-test that the mean gain is above 0, with errors clustered by group.

    Where parts differ clearly more than their groups explain, the parts are the observations: a
    user's folds may follow a grouping that the rows do not name.
    """
    from scipy.special import fdtri, stdtrit  # a network's machine need not have SciPy

    variance, freedom = _clustered(gains, groups)
    if not freedom or not gains.mean() > 0:
        return False
    between, between_freedom = _clustered(gains, parts)
    if between_freedom and between > variance * fdtri(between_freedom, freedom, 0.99):
        variance, freedom = between, between_freedom
    return bool(gains.mean() > stdtrit(freedom, confidence) * np.sqrt(variance))


def _clustered(values: Floats, clusters: Index) -> tuple[float, float]:
    """The variance of the mean, and its degrees of freedom: fewer where sizes are unequal."""
    sizes = np.bincount(clusters).astype(float)
    if np.count_nonzero(sizes) < 2:
        return 0.0, 0.0
    count = sizes.sum() ** 2 / (sizes @ sizes)
    sums = np.bincount(clusters, values - values.mean())
    return float(sums @ sums / len(values) ** 2 * count / (count - 1)), max(count - 1, 1.0)


def jackknife_beyond_noise(
    gain_on: Callable[[Index], float], groups: Index, confidence: float
) -> bool:
    """The same test for a gain that is not a mean over rows, through its pseudo-values."""
    block = random_parts(groups, BLOCKS)
    blocks = np.arange(block.max() + 1)
    without = np.array([gain_on(np.flatnonzero(block != left_out)) for left_out in blocks])
    pseudo_values = gain_on(np.arange(len(block))) + (len(blocks) - 1) * (without.mean() - without)
    return beyond_noise(pseudo_values, blocks, blocks, confidence)
