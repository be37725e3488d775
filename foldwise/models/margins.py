"""Margins: what a linear model or trees add up, before it becomes a probability or a value."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

from foldwise.core.dataset import Kind, Predictions
from foldwise.text.arrays import Floats

FLOOR = 1e-6  # of a probability


def to_scores(kind: Kind, margins: Floats) -> Predictions:
    if kind == "regression":
        return margins
    return softmax(margins, axis=1) if kind == "multiclass" else expit(margins)


def to_margins(kind: Kind, scores: Predictions) -> Floats:
    if kind == "regression":
        return scores
    scores = scores.clip(FLOOR, 1 - FLOOR)
    return np.log(scores if kind == "multiclass" else scores / (1 - scores))


def prior(kind: Kind, y: Floats) -> Floats:
    """(width,) the margins of a model that knows only the labels' mean."""
    total = y.sum(axis=0, dtype=np.float64)
    if kind == "regression":
        return (total / max(len(y), 1)).astype(np.float32)
    # Half a row more of each class leaves one that the fold lacks unlikely, but possible.
    return to_margins(kind, ((total + 0.5) / (len(y) + 1)).astype(np.float32))


def spread(values: Floats) -> Floats:
    """Each column's standard deviation, or 1 where it has none."""
    deviation = values.std(axis=0, dtype=np.float64) if len(values) else np.ones(values.shape[1])
    return np.where(deviation > 0, deviation, 1).astype(np.float32)


def loss(kind: Kind, y: Floats, margins: Floats) -> tuple[float, Floats]:
    """The summed loss, and its gradient by the margins."""
    if kind == "regression":
        slopes = margins - y
        losses = slopes**2 / 2
    elif kind == "multiclass":
        logs = log_softmax(margins, axis=1)
        losses, slopes = -y * logs, np.exp(logs) - y
    else:
        softplus = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
        losses, slopes = softplus - y * margins, np.exp(margins - softplus) - y
    return float(losses.sum(dtype=np.float64)), slopes
