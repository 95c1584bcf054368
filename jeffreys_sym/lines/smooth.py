"""A polynomial that stands for a costly function on an interval, where one is as good."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from jeffreys_sym.numerics.wide import Array


@cache
def _to_series(count: int) -> Array:
    return np.linalg.inv(chebvander(chebpts2(count), count - 1))


@dataclass(frozen=True)
class Smooth:
    low: float
    high: float
    series: Array
    """Chebyshev coefficients along the first axis, then the axes of the function's value."""

    @classmethod
    def fitted(
        cls, function: Callable[[Array], Array], low: float, high: float, tolerance: float = 1e-11
    ) -> Smooth | None:
        """None unless the series falls to the tolerance, or near the rounding error, by degree 64."""
        if not low < high:
            return None
        places = (low + high) / 2 + (high - low) / 2 * chebpts2(65)
        values = function(places[::8])
        for stride in (4, 2, 1):
            between = function(places[stride :: 2 * stride])
            values = np.insert(values, np.arange(1, len(values)), between, axis=0)
            series = np.tensordot(_to_series(len(values)), values, 1)
            if np.all(np.abs(series[-3:]) <= tolerance + 2e-15 * np.abs(values).max(axis=0)):
                return cls(low, high, series)
        return None

    def __call__(self, x: Array) -> Array:
        """The values at points of the interval."""
        place = np.clip((2 * x - self.low - self.high) / (self.high - self.low), -1, 1)
        basis = np.cos(np.multiply.outer(np.arccos(place), np.arange(len(self.series))))
        return np.tensordot(basis, self.series, 1)

    def or_else(self, function: Callable[[Array], Array], x: Array) -> Array:
        """The values at any points, from the function itself for those outside the interval."""
        values, outside = self(x), (x < self.low) | (x > self.high)
        if outside.any():
            values[outside] = function(x[outside])
        return values
