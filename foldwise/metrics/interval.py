"""A score's 95% interval, by a bootstrap over groups."""

import numpy as np

from foldwise.core.dataset import Index
from foldwise.core.ragged import offsets, ranges
from foldwise.core.task import Task
from foldwise.metrics.definition import Array, Metric

BLOCKS = 1000  # more groups are merged at random into this many blocks, with the same variance
CELLS = 40_000  # answers in one draw, where a metric has to be worked out afresh


def interval(
    metric: Metric, truth: Array, answers: Array, task: Task, groups: Array
) -> tuple[float, float]:
    return bounds(draws(metric, truth, answers, task, groups))


def bounds(drawn: Array) -> tuple[float, float]:
    low, high = np.nanquantile(drawn, [0.025, 0.975])
    return float(low), float(high)


def draws(metric: Metric, truth: Array, answers: Array, task: Task, groups: Array) -> Array:
    """The score in each draw. The same groups give the same draws, so differences are paired."""
    rng = np.random.default_rng(0)
    group = np.unique(groups, return_inverse=True)[1]
    group = group if group.any() else np.arange(len(group))
    block = rng.permutation(group.max() + 1)[group] % BLOCKS
    order, sizes = np.argsort(block, kind="stable"), np.bincount(block)
    starts, count = offsets(sizes), len(sizes)
    if metric.additive:
        each = np.split(order, starts[1:-1])
        tallies = np.array([metric.tally(truth[rows], answers[rows], task) for rows in each])
        times = rng.multinomial(count, np.full(count, 1 / count), 1000)
        scores = np.array([metric.total(sums) for sums in np.tensordot(times, tallies, 1)])
    else:

        def score(blocks: Index) -> float:
            rows = order[ranges(starts[blocks], sizes[blocks])]
            return metric.measure(truth[rows], answers[rows], task)

        # Draws of fewer blocks are quicker, and vary more by a known factor.
        drawn = min(count, max(20, count * CELLS // answers.size))
        scores = np.array([score(rng.integers(count, size=drawn)) for _ in range(200)])
        if drawn < count:
            spread = (scores - np.nanmean(scores)) * np.sqrt(drawn / count)
            scores = metric.measure(truth, answers, task) + spread
    return scores
