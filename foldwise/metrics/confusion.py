"""Metrics of labels that need only each class's true, actual and predicted positives.

Those counts add up over rows, so tuning a threshold and the bootstrap are cheap.
"""

import numpy as np

from foldwise.core.task import Task
from foldwise.metrics.definition import Array, Floats


def counts(truth: Array, answers: Array, task: Task) -> Floats:
    """(3, outputs): true positives, actual positives and predicted positives."""
    if task.link.exclusive:
        each = (truth[truth == answers], truth, answers)
        return np.array([np.bincount(rows, minlength=task.width) for rows in each], float)
    gold, predicted = (np.atleast_2d(flags.T > 0.5) for flags in (truth, answers))
    return np.array(
        [[np.count_nonzero(row) for row in flags] for flags in (gold & predicted, gold, predicted)],
        float,
    )


def class_counts(truth: Array, answers: Array, task: Task) -> Floats:
    """As `counts`, with both classes of a binary task, and a fourth row that marks labels."""
    found = counts(truth, answers, task)
    if task.has_positive_class:
        hits, gold, predicted = found[:, 0]
        found = np.column_stack(
            [len(truth) - np.array([gold + predicted - hits, gold, predicted]), found]
        )
    # As in scikit-learn, a class that is neither true nor predicted is skipped; a label is not.
    return np.vstack([found, np.full(found.shape[1], not task.has_classes)])


def pooled_f(tally: Floats, beta: float = 1.0) -> float:
    """The F-score of all classes' counts together. Recall counts `beta` times as much."""
    hits, gold, predicted = tally[:3].sum(1)
    return float((1 + beta**2) * hits / (beta**2 * gold + predicted or 1))


def _each_f1(tally: Floats) -> Floats:
    return 2 * tally[0] / np.maximum(tally[1] + tally[2], 1)


def macro_f1(tally: Floats) -> float:
    return float(np.mean(_each_f1(tally[:, tally.any(0)])))


def weighted_f1(tally: Floats) -> float:
    return float(_each_f1(tally) @ tally[1] / max(tally[1].sum(), 1))


def balanced_accuracy(tally: Floats) -> float:
    hits, gold = tally[:2, tally[1] > 0]
    return float(np.mean(hits / gold))


def matthews(tally: Floats) -> float:
    """The correlation is 0 where the truth or the answers have one class only."""
    hits, gold, predicted = tally[:3]
    rows = gold.sum()
    spread = np.sqrt((rows**2 - gold @ gold) * (rows**2 - predicted @ predicted))
    return float((hits.sum() * rows - gold @ predicted) / (spread or 1))
