"""A Gauss rule for a density that is lopsided or has a long tail."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.polynomial import legendre

from jeffreys_sym.numerics.wide import Array

_gauss = cache(legendre.leggauss)


class StretchedRule:
    """Nodes from `low` to `high` that crowd round `top`. They are Gauss nodes in asinh((x − top)/width)."""

    def __init__(self, low: float, high: float, top: float, *, count: int) -> None:
        self._top, self._width = top, min((high - low) / 4, 2.0)
        first, last = np.arcsinh((np.array([low, high]) - top) / self._width)
        self._middle, self._half = (first + last) / 2, (last - first) / 2
        self._unit_nodes, self._unit_weights = _gauss(count)
        self.nodes = self._stretched(self._unit_nodes)
        self.log_weights = np.log(self._unit_weights * self._slope(self.nodes))
        self.edges = np.concatenate([[low], self._stretched(np.linspace(-1, 1, 9)[1:-1]), [high]])

    def _stretched(self, places: Array) -> Array:
        return self._top + self._width * np.sinh(self._middle + self._half * places)

    def _slope(self, points: Array) -> Array:
        return self._half * np.hypot(self._width, points - self._top)

    def with_count(self, count: int) -> StretchedRule:
        return StretchedRule(self.edges[0], self.edges[-1], self._top, count=count)

    def interpolated(self, values: Array, points: Array) -> Array:
        """The polynomial through values at the nodes, at other points. Both are along the last axis."""
        degree = len(self.nodes) - 1
        to_series = legendre.legvander(self._unit_nodes, degree) * np.outer(
            self._unit_weights, np.arange(degree + 1) + 0.5
        )
        places = (np.arcsinh((points - self._top) / self._width) - self._middle) / self._half
        return values @ (to_series @ legendre.legvander(places, degree).T)

    def log_density(self, masses: Array, points: Array) -> Array:
        """The log of a smooth density that has these masses at the nodes."""
        # The root of a density is smoother than the density, and its square cannot be negative.
        roots = self.interpolated(np.sqrt(masses / self._unit_weights), points)
        return np.log(roots**2 / self._slope(points) + 1e-300)
