"""A density in one variable, as polynomials on panels that are halved until they are accurate."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.wide import Array

_ORDER = 16
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)
TO_SERIES = np.linalg.inv(legendre.legvander(_NODES, _ORDER - 1))
TO_POWERS = np.array(
    [np.pad(legendre.leg2poly(row), (0, _ORDER - 1 - k)) for k, row in enumerate(np.eye(_ORDER))]
)
_FINE = np.linspace(-1, 1, 65)
_FINE_POWERS = np.vander(_FINE, _ORDER + 1, increasing=True).T
NEGLIGIBLE = 45.0
"""A fall in the log density past which we take the density to be zero."""


def powers_of(places: Array, count: int = _ORDER) -> Array:
    """1, x, x², ... along a new last axis."""
    if places.size < 200:
        return np.vander(places.ravel(), count, increasing=True).reshape(*places.shape, count)
    return np.polynomial.polynomial.polyvander(places, count - 1)


def gauss_nodes(low: Array, high: Array) -> tuple[Array, Array]:
    """Nodes and weights on each panel, along a new last axis."""
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (1 + _NODES), half * _WEIGHTS


class DensityTable:
    """The normalised density, its distribution function, and the inverse of that.

    The edges crowd round each peak, and the density is negligible outside them.
    """

    def __init__(self, log_density: Callable[[Array], Array], edges: Array, accuracy: float = 1e-10) -> None:
        self._log_density, self._accuracy = log_density, accuracy
        logs = log_density(edges)
        self._top = logs.max()
        alive = np.maximum(logs[:-1], logs[1:]) > self._top - NEGLIGIBLE
        self.low, self.high, values = self._refined(edges[:-1][alive], edges[1:][alive])
        self.nodes, weights = gauss_nodes(self.low, self.high)
        masses = (values * weights).sum(axis=1)
        self._top += np.log(masses.sum())
        self.log_total = float(self._top)
        self.values, self.masses = values / masses.sum(), masses / masses.sum()
        self.weights = self.values * weights
        self._before = np.concatenate([[0], np.cumsum(self.masses)])
        # In each panel's own variable: the coefficients of the mass so far, and of its derivative.
        self._series = np.zeros((len(masses), 2, _ORDER + 1))
        density = self.values @ TO_SERIES.T @ TO_POWERS * (self.high - self.low)[:, None] / 2
        self._series[:, 1, :-1], self._series[:, 0, 1:] = density, density / np.arange(1, _ORDER + 1)
        self._series[:, 0, 0] = -self._series[:, 0] @ _FINE_POWERS[:, 0]
        within = self._series[:, 0] @ _FINE_POWERS[:, :-1]
        self._heights = np.maximum.accumulate(np.append(self._before[:-1, None] + within, 1))

    def _refined(self, low: Array, high: Array) -> tuple[Array, Array, Array]:
        done: list[tuple[Array, Array, Array]] = []
        mass = 0.0
        # Rounding in the log density, which is large where the errors are understated, limits the accuracy.
        tolerance = self._accuracy + 1e-14 * abs(self._top)
        for _ in range(40):
            nodes, weights = gauss_nodes(low, high)
            values = np.exp(self._log_density(nodes.ravel()) - self._top).reshape(nodes.shape)
            masses = (values * weights).sum(axis=1)
            errors = np.abs(values @ TO_SERIES[-2:].T).sum(axis=1) * (high - low)
            good = errors <= tolerance * (mass + masses.sum())
            done.append((low[good], high[good], values[good]))
            mass += masses[good].sum()
            if good.all():
                low, high, values = (np.concatenate(part) for part in zip(*done, strict=True))
                order = np.argsort(low)
                return low[order], high[order], values[order]
            if len(low) > 1000:
                break
            middle = (low + high)[~good] / 2
            low, high = np.concatenate([low[~good], middle]), np.concatenate([middle, high[~good]])
        raise ConvergenceError(
            "The density is lost in rounding.", "Check the units, or move the origin nearer to its peak."
        )

    def _located(self, points: Array) -> tuple[Array, Array]:
        """Each point's panel, and its place in it from -1 to 1."""
        panel = np.maximum(np.searchsorted(self.low, points, side="right") - 1, 0)
        return panel, np.clip(2 * (points - self.low[panel]) / (self.high - self.low)[panel] - 1, -1, 1)

    def pdf(self, points: Array) -> Array:
        return np.exp(self._log_density(points) - self._top)

    def cdf(self, points: Array) -> Array:
        panel, place = self._located(points)
        within = np.einsum("...k,...k", self._series[panel, 0], powers_of(place, _ORDER + 1))
        return np.clip(self._before[panel] + np.clip(within, 0, self.masses[panel]), 0, 1)

    def _inverted(self, levels: Array) -> tuple[Array, Array, Array]:
        """Each level's point, panel and place, by Newton's method inside one fine step."""
        step = np.searchsorted(self._heights[1:-1], levels)
        panel, fine = np.divmod(step, len(_FINE) - 1)
        low, high, start = _FINE[fine], _FINE[fine + 1], self._heights[step]
        place = low + (high - low) * (levels - start) / (self._heights[step + 1] - start + 1e-300)
        series, wanted = self._series[panel], levels - self._before[panel]
        for _ in range(3):
            place = np.minimum(np.maximum(place, low), high)
            mass, density = np.einsum("...jk,...k->j...", series, powers_of(place, _ORDER + 1))
            place = place + (wanted - mass) / np.maximum(density, 1e-300)
        place = np.minimum(np.maximum(place, low), high)
        return self.low[panel] + (self.high - self.low)[panel] * (place + 1) / 2, panel, place

    def ppf(self, levels: Array) -> Array:
        return self._inverted(levels)[0]
