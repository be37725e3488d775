"""The geometry of a chart. `templates/parts.html` draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from foldwise.metrics.definition import Floats

POINTS = 200  # of a line; more would only make the page larger
LEFT, RIGHT, TOP, BOTTOM = 46, 328, 8, 192  # the frame, in an SVG of 340 by 230


@dataclass(frozen=True)
class Line:
    name: str
    x: Floats
    y: Floats
    figure: float | None = None  # shown beside the name

    @classmethod
    def of(cls, name: str, x: ArrayLike, y: ArrayLike, points: int = POINTS) -> "Line":
        """At most `points` of the finite points, evenly spaced in their order."""
        both = np.array([x, y], float)
        both = both[:, np.isfinite(both).all(0)]
        kept = np.linspace(0, both.shape[1] - 1, min(points, both.shape[1])).round().astype(int)
        return cls(name, both[0, kept], both[1, kept])


@dataclass(frozen=True)
class Axis:
    values: Floats
    start: float  # pixels
    end: float

    @cached_property
    def ticks(self) -> Floats:
        """Round numbers that enclose the values."""
        low, high = (self.values.min(), self.values.max()) if self.values.size else (0, 1)
        if high - low <= 1e-9 * max(abs(high), 1e-9):
            low, high = low - max(abs(low), 1) / 2, high + max(abs(high), 1) / 2
        power = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(power * m for m in (1, 2, 2.5, 5, 10, 20) if power * m * 5.001 >= high - low)
        return step * np.arange(math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6) + 1)

    def pixel(self, value: ArrayLike) -> Floats:
        ends = self.ticks[[0, -1]]
        return np.interp(np.asarray(value, float), ends, [self.start, self.end]).round(1)


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    y_name: str
    lines: Sequence[Line]
    note: str = ""
    diagonal: bool = False  # draw y = x, on equal axes
    mark: float | None = None  # an x to draw a rule at
    scatter: bool = False
    one_colour: bool = False  # and no legend

    def _values(self, own: str) -> Floats:
        names = "xy" if self.diagonal else own
        return np.concatenate([[], *(getattr(line, n) for line in self.lines for n in names)])

    @cached_property
    def x(self) -> Axis:
        return Axis(self._values("x"), LEFT, RIGHT)

    @cached_property
    def y(self) -> Axis:
        return Axis(self._values("y"), BOTTOM, TOP)

    def path(self, line: Line) -> str:
        pixels = zip(self.x.pixel(line.x), self.y.pixel(line.y), strict=True)
        points = [f"{x:g} {y:g}" for x, y in pixels]
        if self.scatter or len(points) < 2:  # a step of no length, with round ends, is a dot
            return "".join(f"M{point}h0" for point in points)
        return "M" + "L".join(points)
