"""Scoring an epoch by the competition's metric, for runs that choose their epoch."""

import numpy as np

from foldwise.core.dataset import Dataset, Predictions
from foldwise.metrics.builtin import metric_named


def validation_score(rows: Dataset, predictions: Predictions) -> float:
    """Higher is better. Where the metric needs a tuned threshold, squared error stands in."""
    task, metric = rows.task, metric_named(rows.task.metric)
    applies = metric.suits(task) and not task.per_character
    if applies and metric.wants == "label" and task.link.exclusive:
        value = metric.score(rows, task.untuned_answers(predictions))
    elif applies and metric.wants == "score":
        value = metric.score(rows, predictions)
    else:
        return -float(np.square(predictions - rows.targets).mean())
    return value if metric.higher_is_better else -value
