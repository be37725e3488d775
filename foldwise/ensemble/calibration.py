"""Fitting the scale and biases of logits to the labels.

Runs trained on rebalanced classes, or with a margin loss, are miscalibrated in different ways.
Calibration makes them comparable. For a regression, "logits" are the values themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.links import Link
from foldwise.metrics.definition import Array, Floats
from foldwise.tasks.logits import from_logits, rounded

# Never negative: a useless run's out-of-fold predictions follow the *other* folds' labels, and
# inverting them would pass for skill.
LEAST_SCALE = 0.01
SCALE_PRIOR, BIAS_PRIOR = 0.5, 0.5  # pulls towards no change, which matter for a few rows only
# With more classes, each bias barely affects the others, and their Hessian is taken as diagonal.
FULL_HESSIAN = 100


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
    """A link's loss on `scales @ inputs + biases`. Targets may be probabilities."""

    def __init__(self, link: Link, y: Array) -> None:
        self.link, self.y = link, np.asfortranarray(y, float)
        self.bias_prior: float = 0
        self.precision: Floats | float = 1.0  # each output's weight
        if link.probabilistic:  # many classes have few rows each, and their biases would be noise
            self.bias_prior = BIAS_PRIOR * max(y.shape[1] / 4, 1)
        else:
            variance = self.y.var(0) if len(y) else np.ones(y.shape[1])
            self.precision = 1 / np.where(variance > 0, variance, 1)

    def by_unit(self, z: Floats) -> Floats:
        return np.asarray((self.link.losses(z, self.y) * self.precision).sum(1))

    def derivatives(self, inputs: list[Floats], p: Floats) -> Quadratic:
        error = (p - self.y) * self.precision
        products = [self.link.hessian_times(p, x) * self.precision for x in inputs]
        # With no rows and no prior, the Hessian would be singular.
        ridge = self.bias_prior or float(len(p) == 0)
        by_bias = self.link.bias_hessian(p, ridge, p.shape[1] <= FULL_HESSIAN) * self.precision
        return Quadratic(
            scale_gradient=np.array([np.vdot(x.T, error.T) for x in inputs]),
            bias_gradient=error.sum(0),
            scale_hessian=np.array([[np.vdot(x.T, b.T) for b in products] for x in inputs]),
            cross_hessian=np.array([b.sum(0) for b in products]),
            bias_hessian=by_bias,
        )

    def calibrate(self, z: Floats) -> Calibration:
        """Newton's method, with steps halved until they help."""
        start = np.append(1.0, np.zeros(z.shape[1]))
        prior = np.append(SCALE_PRIOR, start[1:] + self.bias_prior)

        def at(theta: Floats) -> tuple[float, Floats]:
            moved = theta[0] * z + theta[1:]
            penalty = prior @ (theta - start) ** 2 / 2
            return self.by_unit(moved).sum() + penalty, from_logits(self.link, moved)

        theta, (loss, p) = start, at(start)
        for _ in range(50):
            quadratic = self.derivatives([z], p)
            gradient = np.append(quadratic.scale_gradient, quadratic.bias_gradient) + prior * (
                theta - start
            )
            quadratic = replace(quadratic, scale_gradient=gradient[:1], bias_gradient=gradient[1:])
            slope, curvature = quadratic.profiled()
            step = slope / (np.maximum(curvature[0], 0) + SCALE_PRIOR)
            step = np.minimum(step, theta[0] - LEAST_SCALE)
            step = np.append(step, quadratic.bias_step(step))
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
