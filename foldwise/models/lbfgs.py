"""L-BFGS for a linear model whose matrix is given as factors and never built.

SciPy's works in double precision, and its bookkeeping on millions of weights costs more than
the products do. Here the line search also needs no product, as logits are linear in the step.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.links import Link
from foldwise.text.arrays import Floats

MEMORY = 6  # pairs (s, y): a step, and the change of the gradient over it
TOLERANCE = 1e-4  # fitting stops when a step lowers the objective by less than this fraction

Loss = Callable[[Floats], tuple[float, Floats]]  # logits to their summed loss and its gradient


class Operator(Protocol):
    """A linear map from weights to logits, and its transpose."""

    def times(self, weights: Floats) -> Floats: ...

    def transposed_times(self, values: Floats) -> Floats: ...


@dataclass(frozen=True)
class Design:
    """A matrix of blocks side by side, each the product of a chain of sparse matrices."""

    chains: list[list[csr_array]]

    def split(self, weights: Floats) -> list[Floats]:
        return np.split(weights, np.cumsum([chain[-1].shape[1] for chain in self.chains])[:-1])

    def times(self, weights: Floats) -> Floats:
        total = None
        for chain, part in zip(self.chains, self.split(weights), strict=True):
            for factor in reversed(chain):
                part = factor @ part
            total = part if total is None else total + part
        return np.asarray(total)

    def transposed_times(self, values: Floats) -> Floats:
        parts = []
        for chain in self.chains:
            part = values
            for factor in chain:
                part = factor.T @ part
            parts.append(part)
        return np.concatenate(parts)


def dot(left: Floats, right: Floats) -> float:
    """A dot product without BLAS, whose rounding depends on the number of threads."""
    return float(np.einsum("i,i", left.ravel(), right.ravel()))


def deviations(values: Floats) -> Floats:
    """Each column's standard deviation, or 1 for a constant column."""
    deviation = values.std(axis=0, dtype=np.float64) if len(values) else np.ones(values.shape[1])
    return np.where(deviation > 0, deviation, 1).astype(np.float32)


def regress(
    link: Link, design: Operator, y: Floats, prior_std: Floats, steps: int
) -> tuple[Floats, Floats, list[float]]:
    """Fit a penalised regression. Returns its intercept, weights, and mean loss after each step."""
    intercept = link.prior(y)
    if link.probabilistic:
        scale, logits = np.ones(1, np.float32), np.broadcast_to(intercept, y.shape)
    else:  # standardised targets suit single precision, whatever their units
        scale = deviations(y)
        y, logits = (y - intercept) / scale, np.zeros_like(y)
    loss = partial(link.loss_and_gradient, y=y)
    weights, history = minimise(design, loss, logits, prior_std, steps)
    return intercept, weights * scale, [value / max(len(y), 1) for value in history]


def minimise(
    design: Operator, loss: Loss, logits: Floats, prior_std: Floats, steps: int
) -> tuple[Floats, list[float]]:
    """Minimise `loss(logits + design @ w) + |w / prior_std|² / 2`.

    Returns w, and the objective after each step.
    """
    point = np.zeros_like(prior_std)  # w / prior_std
    value, residuals = loss(logits)
    gradient = prior_std * design.transposed_times(residuals)
    history = [value]
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        direction = _direction(gradient, memory)
        descent = dot(gradient, direction)
        if not descent < 0:
            break
        change = design.times(prior_std * direction)
        size = 1.0 if memory else 1 / np.sqrt(-descent).item()
        for _ in range(30):
            trial = point + size * direction
            value, residuals = loss(logits + size * change)
            value += dot(trial, trial) / 2
            if value <= history[-1] + 1e-4 * size * descent:
                break
            size /= 3
        else:
            break
        logits = logits + size * change
        new_gradient = prior_std * design.transposed_times(residuals) + trial
        s, y = trial - point, new_gradient - gradient
        if (curvature := dot(s, y)) > 0:
            memory.append((s, y, curvature))
        point, gradient = trial, new_gradient
        history.append(value)
        if len(history) > MEMORY and history[-4] - value < 3 * TOLERANCE * value:
            break
    return point * prior_std, history


def _direction(gradient: Floats, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion."""
    direction = -gradient
    alphas = []
    for s, y, curvature in reversed(memory):
        alphas.append(dot(s, direction) / curvature)
        direction -= alphas[-1] * y
    if memory:
        _, y, curvature = memory[-1]
        direction *= curvature / dot(y, y)
    for (s, y, curvature), alpha in zip(memory, reversed(alphas), strict=True):
        direction += (alpha - dot(y, direction) / curvature) * s
    return direction
