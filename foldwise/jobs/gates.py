"""A model behind other runs' gate: it trains on what should pass, and predicts what does.

Multiclass: the gate decides one class, and the model tells the others apart.
Spans: the gate picks sentences, and the model tags them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foldwise.config.run import Run
from foldwise.core.dataset import Dataset, Index, Predictions
from foldwise.core.ragged import reduce_segments
from foldwise.core.task import Task


def task_behind(run: Run, task: Task) -> Task:
    if task.per_character:
        return task
    labels = tuple(label for label in task.labels if label != run.gate_label)
    # `choose_epoch` scores the model by this. Only a metric that treats all classes alike still
    # means something with one gone; among related rows, FNC's points follow accuracy.
    alike = task.metric in ("accuracy", "macro-f1", "log-loss", "auc")
    metric = task.metric if alike else "accuracy" if task.metric == "fnc" else "log-loss"
    return replace(task, labels=labels, metric=metric)


def rows_behind(run: Run, rows: Dataset) -> Dataset:
    """The training rows that a perfect gate would pass."""
    if rows.task.per_character:
        return rows.take(np.flatnonzero(rows.classes))
    decided = rows.task.labels.index(str(run.gate_label))
    kept = rows.take(np.flatnonzero(rows.targets[:, decided] <= 0.5))
    y = np.delete(kept.targets, decided, 1)  # soft targets no longer sum to 1
    return replace(kept, task=task_behind(run, rows.task), y=y / y.sum(1, keepdims=True))


def _open(run: Run, probabilities: Predictions) -> Index:
    """The rows that pass, from each gate's (gates, rows) probability."""
    votes = probabilities >= run.gate_threshold
    by_mean = probabilities.mean(axis=0) >= run.gate_threshold
    rules = {
        "mean": by_mean,
        "product": by_mean,
        "or": votes.any(axis=0),
        "and": votes.all(axis=0),
        "majority": votes.mean(axis=0) >= 0.5,
    }
    return np.flatnonzero(rules[run.gate_rule])


def predict_behind(
    run: Run, rows: Dataset, gates: Predictions, predict: Callable[[Dataset], Predictions]
) -> Predictions:
    """`gates` is (gates, units, width). The model is asked only about the rows that pass."""
    if rows.task.per_character:
        probabilities = reduce_segments(np.maximum, gates[..., 0].T, rows.sizes).T
        passed, predictions = _open(run, probabilities), np.zeros_like(gates[0])
        predictions[rows.units(passed)] = predict(rows.take(passed))
        if run.gate_rule == "product":
            predictions *= probabilities.mean(axis=0).repeat(rows.sizes)[:, None]
        return predictions
    decided = rows.task.labels.index(str(run.gate_label))
    passed, predictions = _open(run, 1 - gates[..., decided]), gates.mean(axis=0)
    others = np.delete(np.arange(rows.task.width), decided)
    behind = replace(rows.take(passed), task=task_behind(run, rows.task))
    predictions[np.ix_(passed, others)] = predict(behind) * (1 - predictions[passed, decided, None])
    return predictions
