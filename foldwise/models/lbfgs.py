"""L-BFGS for a linear model whose matrix is given as factors and never built.

SciPy's works in double precision, and its bookkeeping on millions of weights costs more than
the products do. Here the line search also needs no product, as margins are linear in the step.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.dataset import Kind
from foldwise.models.margins import loss, prior, spread
from foldwise.text.arrays import Floats

MEMORY = 6
TOLERANCE = 1e-4  # of the objective, gained in one step

Loss = Callable[[Floats], tuple[float, Floats]]  # margins to their summed loss and its gradient


class Operator(Protocol):
    """A linear map from weights to margins, and its transpose."""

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
    """Not BLAS, whose rounding depends on the number of threads."""
    return float(np.einsum("i,i", left.ravel(), right.ravel()))


def regress(
    kind: Kind, design: Operator, y: Floats, scale: Floats, steps: int
) -> tuple[Floats, Floats, list[float]]:
    """The prior, the weights to add to it, and the loss per line after each step."""
    start = prior(kind, y)
    if kind == "regression":  # in units that suit single precision, whatever the target's
        unit = spread(y)
        y, margins = (y - start) / unit, np.zeros_like(y)
    else:
        unit, margins = np.ones(1, np.float32), np.broadcast_to(start, y.shape)
    weights, history = minimise(design, partial(loss, kind, y), margins, scale, steps)
    return start, weights * unit, [value / max(len(y), 1) for value in history]


def minimise(
    design: Operator, cost: Loss, margins: Floats, scale: Floats, steps: int
) -> tuple[Floats, list[float]]:
    """Minimise `cost(margins + design @ w) + |w / scale|² / 2`. Returns w and the objectives."""
    point = np.zeros_like(scale)  # w / scale
    value, slopes = cost(margins)
    gradient = scale * design.transposed_times(slopes)
    history = [value]
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        direction = _direction(gradient, memory)
        descent = dot(gradient, direction)
        if not descent < 0:
            break
        change = design.times(scale * direction)
        size = 1.0 if memory else 1 / np.sqrt(-descent).item()
        for _ in range(30):
            trial = point + size * direction
            value, slopes = cost(margins + size * change)
            value += dot(trial, trial) / 2
            if value <= history[-1] + 1e-4 * size * descent:
                break
            size /= 3
        else:
            break
        margins = margins + size * change
        new_gradient = scale * design.transposed_times(slopes) + trial
        moved, turned = trial - point, new_gradient - gradient
        if (curvature := dot(moved, turned)) > 0:
            memory.append((moved, turned, curvature))
        point, gradient = trial, new_gradient
        history.append(value)
        if len(history) > MEMORY and history[-4] - value < 3 * TOLERANCE * value:
            break
    return point * scale, history


def _direction(gradient: Floats, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    direction = -gradient
    shares = []
    for moved, turned, curvature in reversed(memory):
        shares.append(dot(moved, direction) / curvature)
        direction -= shares[-1] * turned
    if memory:
        _, turned, curvature = memory[-1]
        direction *= curvature / dot(turned, turned)
    for (moved, turned, curvature), share in zip(memory, reversed(shares), strict=True):
        direction += (share - dot(turned, direction) / curvature) * moved
    return direction
