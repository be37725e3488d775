"""Rating an epoch by the competition's metric, for runs that choose their epoch."""

import numpy as np

from foldwise.core.dataset import Dataset, Predictions
from foldwise.metrics.builtin import metric_named


def rating(rows: Dataset, scores: Predictions) -> float:
    """Higher is better. Where the metric needs a tuned threshold, squared error stands in."""
    metric = metric_named(rows.task.metric)
    if (
        metric.wants == "label"
        and rows.task.kind == "multiclass"
        and rows.task.kind in metric.tasks
    ):
        value = metric.score(rows, scores.argmax(axis=1))
    elif metric.wants == "score" and rows.task.kind in metric.tasks and not rows.task.per_character:
        value = metric.score(rows, scores)
    else:
        return -float(np.square(scores - rows.targets).mean())
    return value if metric.higher_is_better else -value
