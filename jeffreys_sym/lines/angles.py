"""The posterior of the line's angle, as polynomials on panels."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.polynomial import legendre

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.numerics.quadrature.wide import Array

QUARTER_TURN = np.pi / 2
_ORDER = 16
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)
_TO_SERIES = np.linalg.inv(legendre.legvander(_NODES, _ORDER - 1))
_TO_POWERS = np.array(
    [np.pad(legendre.leg2poly(row), (0, _ORDER - 1 - k)) for k, row in enumerate(np.eye(_ORDER))]
)
_FINE = np.linspace(-1, 1, 65)
_FINE_POWERS = np.vander(_FINE, _ORDER + 1, increasing=True).T
_STEPS = np.concatenate([[0, 2.2, 4.5, 7.5], 11 * 2.5 ** np.arange(40)])
_QUARTERS = np.linspace(-QUARTER_TURN, QUARTER_TURN, 5)
NEGLIGIBLE = 45.0
"""A fall in the log density past which we take the density to be zero."""


class Posterior(Protocol):
    """A model of the errors and of the true points, given the data, in the coordinates of a `Frame`."""

    edges: Array
    """Angles that crowd round each peak. Outside them, between -π/2 and π/2, the density is negligible."""

    def log_density(self, angles: Array) -> Array:
        """Up to a constant."""

    def conditional(self, angles: Array) -> Array:
        """Given the angle, the offset is a mixture of normal laws. The shape is (angles, fields, components).

        The fields are the weight, the mean, the log variance, and any that `new_points` needs.
        """

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        """The variance across the line of a new point, from the angles and the offset's variance.

        None if a measured x is drawn towards the true points' centre, so that `new_points` is needed.
        """

    def new_points(self, table: AngleTable, errors: Errors | None) -> Array:
        """A new η at a measured ξ as a mixture of normal laws: rows of weight, intercept, slope and sd."""


def wrapped(angles: Array) -> Array:
    return (angles + QUARTER_TURN) % np.pi - QUARTER_TURN


def crowded_edges(peaks: Iterable[tuple[float, float]]) -> Array:
    """Edges whose spacing grows from each peak's width."""
    edges = [_QUARTERS]
    for centre, width in peaks:
        steps = width * _STEPS[width * _STEPS < 1]
        edges.append(wrapped(centre + np.concatenate([steps, -steps[1:]])))
    return np.unique(np.concatenate(edges))


def log_total(logs: Array) -> Array:
    """The log of each row's sum. `np.logaddexp.reduce` takes ten times as long."""
    if logs.shape[1] == 1:
        return logs[:, 0]
    top = logs.max(axis=1)
    return top + np.log(np.exp(np.maximum(logs - top[:, None], -200)).sum(axis=1))


def _powers(places: Array, count: int = _ORDER) -> Array:
    """1, x, x², ... along a new last axis."""
    if places.size < 200:
        return np.vander(places.ravel(), count, increasing=True).reshape(*places.shape, count)
    return np.polynomial.polynomial.polyvander(places, count - 1)


def gauss_nodes(low: Array, high: Array) -> tuple[Array, Array]:
    """Nodes and weights on each panel, along a new last axis."""
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (1 + _NODES), half * _WEIGHTS


class AngleTable:
    """The normalised density of the angle, its distribution function, and the inverse of that."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        logs = posterior.log_density(posterior.edges)
        self._top = logs.max()
        alive = np.maximum(logs[:-1], logs[1:]) > self._top - NEGLIGIBLE
        self.low, self.high, values = self._refined(posterior.edges[:-1][alive], posterior.edges[1:][alive])
        self.nodes, weights = gauss_nodes(self.low, self.high)
        masses = (values * weights).sum(axis=1)
        self._top += np.log(masses.sum())
        self.values, self.masses = values / masses.sum(), masses / masses.sum()
        self.weights = self.values * weights
        self._before = np.concatenate([[0], np.cumsum(self.masses)])
        # In each panel's own variable: the coefficients of the mass so far, and of its derivative.
        self._series = np.zeros((len(masses), 2, _ORDER + 1))
        density = self.values @ _TO_SERIES.T @ _TO_POWERS * (self.high - self.low)[:, None] / 2
        self._series[:, 1, :-1], self._series[:, 0, 1:] = density, density / np.arange(1, _ORDER + 1)
        self._series[:, 0, 0] = -self._series[:, 0] @ _FINE_POWERS[:, 0]
        within = self._series[:, 0] @ _FINE_POWERS[:, :-1]
        self._heights = np.maximum.accumulate(np.append(self._before[:-1, None] + within, 1))

    def _refined(self, low: Array, high: Array) -> tuple[Array, Array, Array]:
        done: list[tuple[Array, Array, Array]] = []
        mass = 0.0
        # Rounding in the log density, which is large where the errors are understated, limits the accuracy.
        tolerance = 1e-10 + 1e-14 * abs(self._top)
        for _ in range(40):
            nodes, weights = gauss_nodes(low, high)
            values = np.exp(self.posterior.log_density(nodes.ravel()) - self._top).reshape(nodes.shape)
            masses = (values * weights).sum(axis=1)
            errors = np.abs(values @ _TO_SERIES[-2:].T).sum(axis=1) * (high - low)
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
            "The slope's posterior is lost in rounding. Check the errors, and their units."
        )

    def _located(self, angles: Array) -> tuple[Array, Array]:
        """Each angle's panel, and its place in it from -1 to 1."""
        panel = np.maximum(np.searchsorted(self.low, angles, side="right") - 1, 0)
        return panel, np.clip(2 * (angles - self.low[panel]) / (self.high - self.low)[panel] - 1, -1, 1)

    def pdf(self, angles: Array) -> Array:
        return np.exp(self.posterior.log_density(angles) - self._top)

    def cdf(self, angles: Array) -> Array:
        panel, place = self._located(angles)
        within = np.einsum("...k,...k", self._series[panel, 0], _powers(place, _ORDER + 1))
        return np.clip(self._before[panel] + np.clip(within, 0, self.masses[panel]), 0, 1)

    def _inverted(self, levels: Array) -> tuple[Array, Array, Array]:
        """Each level's angle, panel and place, by Newton's method inside one fine step."""
        step = np.searchsorted(self._heights[1:-1], levels)
        panel, fine = np.divmod(step, len(_FINE) - 1)
        low, high, start = _FINE[fine], _FINE[fine + 1], self._heights[step]
        place = low + (high - low) * (levels - start) / (self._heights[step + 1] - start + 1e-300)
        series, wanted = self._series[panel], levels - self._before[panel]
        for _ in range(3):
            place = np.minimum(np.maximum(place, low), high)
            mass, density = np.einsum("...jk,...k->j...", series, _powers(place, _ORDER + 1))
            place = place + (wanted - mass) / np.maximum(density, 1e-300)
        place = np.minimum(np.maximum(place, low), high)
        return self.low[panel] + (self.high - self.low)[panel] * (place + 1) / 2, panel, place

    def ppf(self, levels: Array) -> Array:
        return self._inverted(levels)[0]

    @cached_property
    def _conditional(self) -> Array:
        """The shape is (fields, panels, powers, components)."""
        fields = self.posterior.conditional(self.nodes.ravel())
        fields[:, 0] *= self.values.reshape(-1, 1)
        by_panel = fields.reshape(*self.nodes.shape, *fields.shape[1:]).transpose(2, 0, 1, 3)
        return _TO_POWERS.T @ (_TO_SERIES @ by_panel)

    def joint(self, angles: Array, count: int | None = 3) -> Array:
        """The first fields of `conditional`, interpolated, with the weights times the angle's density.

        Each row of `angles` must lie in one panel. The shape is (fields, rows, columns, components).
        """
        panel = self._located(angles.mean(axis=1))[0][:, None]
        place = 2 * (angles - self.low[panel]) / (self.high - self.low)[panel] - 1
        fields = _powers(np.clip(place, -1, 1)) @ self._conditional[:count, panel[:, 0]]
        fields[0] = np.maximum(fields[0], 0) * (np.abs(place[..., None]) <= 1 + 1e-9)
        return fields

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Array, Array]:
        """Angles and offsets."""
        angles, panel, place = self._inverted(generator.random(count))
        levels, offsets = generator.random(count), generator.normal(size=count)
        for index in np.unique(panel):
            here = np.flatnonzero(panel == index)
            powers, (weights, *law) = _powers(place[here]), self._conditional[:3, index]
            totals = np.cumsum(weights, axis=1).T @ powers.T
            chosen = (totals[:-1] < levels[here] * totals[-1]).sum(axis=0)
            mean, log_variance = (np.einsum("nk,nk->n", powers, field.T[chosen]) for field in law)
            offsets[here] = mean + offsets[here] * np.exp(log_variance / 2)
        return angles, offsets

    def quadrature(self, breaks: Array, count: int | None = 3) -> tuple[Array, Array]:
        """Angles, and `joint` at them with weights that sum to 1, on the panels cut again at `breaks`."""
        edges = np.unique(np.concatenate([self.low, self.high, breaks]))
        middle = (edges[1:] + edges[:-1]) / 2
        panel, place = self._located(middle)
        used = (np.abs(place) < 1) & (self.masses[panel] > 1e-15)
        angles, weights = gauss_nodes(edges[:-1][used], edges[1:][used])
        fields = self.joint(angles, count)
        fields[0] *= weights[..., None]
        fields[0] /= fields[0].sum()
        return angles.reshape(-1, 1), fields.reshape(len(fields), angles.size, -1)
