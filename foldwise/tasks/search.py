"""Tuning one number on a noisy curve."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from foldwise.metrics.definition import Floats
from foldwise.tasks.logits import rounded

Option = TypeVar("Option")


def grid_over(values: Floats, points: int = 33, reach: float = 6.0) -> Floats:
    """Even steps through nearly all `values` within `reach` of 0, and two past either end."""
    ends = np.quantile(values if values.size else 0, [0.0005, 0.9995])
    low, high = np.clip(ends, -reach, reach)
    step = max((high - low) / (points - 5), 1e-3)
    return (low + high) / 2 + step * (np.arange(points) - points // 2)


def flat_peak(objective: Callable[[float], float], grid: Floats, default: float = 0.0) -> float:
    """The top of the smoothed curve: a spike or a cliff's edge would not carry over to test rows.

    `default` is kept if it does as well. `grid` has even steps, and `objective` is maximised.
    """
    curve = np.array([objective(value) for value in grid.tolist()])
    known = np.isfinite(curve)
    if not known.any():
        return default
    curve[~known] = curve[known].min()
    steps = np.arange(len(grid))
    fine = np.linspace(0, steps[-1], 8 * steps[-1] + 1)
    kernel = np.exp(-0.5 * (fine[:, None] - steps) ** 2)
    smooth = (kernel * curve).sum(1) / kernel.sum(1)
    tops = np.interp(fine[smooth >= smooth.max() - 1e-4 * np.ptp(smooth)], steps, grid)
    (best,) = rounded(tops[[np.abs(tops - default).argmin()]])
    return default if objective(default) >= objective(best) else best


def best_of(objective: Callable[[Option], float], options: Sequence[Option]) -> Option:
    """The best option; of equal ones, the first."""
    return options[int(np.nan_to_num([objective(o) for o in options], nan=-np.inf).argmax())]
