"""Logits, and the fit of their scale and biases to the labels.

Runs trained on levelled classes, or for a margin, say how sure they are in different ways.
Calibration puts them on one footing. For a regression, "logits" are the values themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from foldwise.core.dataset import Kind
from foldwise.metrics.definition import Array, Floats

TINY = 1e-7  # about the smallest distance from 1 that float32 holds
# Never negative: out-of-fold scores of a useless run follow the *other* folds' labels, and turning
# them upside down would pass for skill.
LEAST_SCALE = 0.01
SCALE_PRIOR, BIAS_PRIOR = 0.5, 0.5  # pulls towards no change, which matter for a few rows only
# With more classes, each bias barely affects the others, and their Hessian is taken as diagonal.
FULL_HESSIAN = 100


def logits(kind: Kind, scores: Array, floor: float = TINY) -> Floats:
    values = np.asfortranarray(scores, float)  # sums over a few classes are fast in this order
    if kind == "regression":
        return values
    values = np.clip(values, floor, 1 - TINY)
    return np.log(values if kind == "multiclass" else values / (1 - values))


def probabilities(kind: Kind, z: Floats) -> Floats:
    if kind == "regression":
        return z
    if kind != "multiclass":
        return 1 / (1 + np.exp(-np.clip(z, -40, 40)))
    odds = np.exp(z - z.max(1, keepdims=True))
    return (
        odds / reduce(np.add, odds.T)[:, None]
    )  # class by class: the same sum alone or in a batch


@dataclass(frozen=True)
class Calibration:
    scale: float = 1.0
    bias: Sequence[float] = (0.0,)

    def __call__(self, z: Floats) -> Floats:
        return self.scale * z + np.array(self.bias)


@dataclass(frozen=True)
class Quadratic:
    """A loss's gradient and Hessian, in blocks: by each input's scale, and each column's bias."""

    scale_gradient: Floats  # (inputs,)
    bias_gradient: Floats  # (width,)
    scale_hessian: Floats  # (inputs, inputs)
    cross_hessian: Floats  # (inputs, width)
    bias_hessian: Floats  # (width, width), or its diagonal

    def _solve(self, right: Floats) -> Floats:
        if self.bias_hessian.ndim == 1:
            return right / self.bias_hessian
        return np.asarray(np.linalg.solve(self.bias_hessian, right.T).T, float)

    def profiled(self) -> tuple[Floats, Floats]:
        """The gradient and Hessian by the scales, where the biases follow them to their optimum."""
        through_bias = self._solve(self.cross_hessian)
        return (
            self.scale_gradient - through_bias @ self.bias_gradient,
            self.scale_hessian - through_bias @ self.cross_hessian.T,
        )

    def bias_step(self, scale_step: Floats) -> Floats:
        """The biases' part of a Newton step, given the scales' part."""
        return self._solve(self.bias_gradient - scale_step @ self.cross_hessian)


class Loss:
    """Log loss, or for a regression squared error, of `scales @ inputs + biases`.

    Targets may be probabilities.
    """

    def __init__(self, kind: Kind, y: Array) -> None:
        self.kind, self.y = kind, np.asfortranarray(y, float)
        # Many classes have few rows each, and their biases would be mostly noise.
        self.bias_prior = 0 if kind == "regression" else BIAS_PRIOR * max(y.shape[1] / 4, 1)
        spread = self.y.var(0) if len(y) else np.ones(y.shape[1])
        self.precision = 1 / np.where(spread > 0, spread, 1)

    def _by_cell(self, z: Floats, p: Floats) -> Floats:
        if self.kind == "regression":
            return (z - self.y) ** 2 * self.precision / 2
        if self.kind == "multiclass":
            return -self.y * np.log(p + 1e-300, where=self.y > 0, out=np.zeros_like(p))
        return np.maximum(z, 0) - self.y * z - np.log(np.maximum(p, 1 - p))

    def value(self, z: Floats, p: Floats) -> float:
        return float(self._by_cell(z, p).sum())

    def by_unit(self, z: Floats) -> Floats:
        return self._by_cell(z, probabilities(self.kind, z)).sum(1)

    def derivatives(self, inputs: list[Floats], p: Floats) -> Quadratic:
        error = p - self.y
        if self.kind == "multiclass":
            bent = [p * (x - (p * x).sum(1, keepdims=True)) for x in inputs]
            if p.shape[1] <= FULL_HESSIAN:
                by_bias = np.diag(p.sum(0) + self.bias_prior) - p.T @ p
            else:
                by_bias = (p * (1 - p)).sum(0) + self.bias_prior
        elif self.kind == "regression":
            error, bent = error * self.precision, [x * self.precision for x in inputs]
            by_bias = max(len(p), 1) * self.precision
        else:
            curve = p * (1 - p)
            bent, by_bias = [x * curve for x in inputs], curve.sum(0) + self.bias_prior
        return Quadratic(
            scale_gradient=np.array([np.vdot(x.T, error.T) for x in inputs]),
            bias_gradient=error.sum(0),
            scale_hessian=np.array([[np.vdot(x.T, b.T) for b in bent] for x in inputs]),
            cross_hessian=np.array([b.sum(0) for b in bent]),
            bias_hessian=by_bias,
        )

    def calibrate(self, z: Floats) -> Calibration:
        """Newton's method, with steps halved until they help."""
        start = np.append(1.0, np.zeros(z.shape[1]))
        prior = np.append(SCALE_PRIOR, start[1:] + self.bias_prior)

        def at(theta: Floats) -> tuple[float, Floats]:
            moved = theta[0] * z + theta[1:]
            p = probabilities(self.kind, moved)
            return self.value(moved, p) + prior @ (theta - start) ** 2 / 2, p

        theta, (loss, p) = start, at(start)
        for _ in range(50):
            near = self.derivatives([z], p)
            gradient = np.append(near.scale_gradient, near.bias_gradient) + prior * (theta - start)
            near = replace(near, scale_gradient=gradient[:1], bias_gradient=gradient[1:])
            slope, curvature = near.profiled()
            step = slope / (np.maximum(curvature[0], 0) + SCALE_PRIOR)
            step = np.minimum(step, theta[0] - LEAST_SCALE)
            step = np.append(step, near.bias_step(step))
            if gradient @ step < 0.01:  # a tenth of a standard error from the best
                break
            for _ in range(30):
                trial, p = at(theta - step)
                if trial <= loss:
                    break
                step /= 2
            theta, loss = theta - step, trial
        scale, *bias = rounded(theta)
        return Calibration(scale, tuple(bias))


def rounded(values: Array) -> list[float]:
    """To 7 digits, so that the order in which threads add leaves no trace in a result."""
    return [float(f"{value:.7g}") for value in values]
