"""A link as the blend and the decisions apply it: in double precision, the same in any batch."""

import numpy as np

from foldwise.core.links import BATCH_INVARIANT, Link
from foldwise.metrics.definition import Array, Floats

TINY = 1e-7  # about the smallest distance from 1 that float32 holds


def to_logits(link: Link, predictions: Array, floor: float = TINY) -> Floats:
    # Sums over a few classes are fast in column-major order.
    return link.logits(np.asfortranarray(predictions, float), floor, 1 - TINY)


def from_logits(link: Link, logits: Floats) -> Floats:
    return np.asarray(link.predictions(logits, BATCH_INVARIANT))


def rounded(values: Array) -> list[float]:
    """To 7 digits, so that the order in which threads add leaves no trace in a result."""
    return [float(f"{value:.7g}") for value in values]
