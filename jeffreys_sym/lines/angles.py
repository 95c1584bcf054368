"""The posterior of the line's angle, as polynomials on panels."""

from __future__ import annotations

from collections.abc import Callable, Iterable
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
NEGLIGIBLE = 45.0
"""A fall in the log density past which we take the density to be zero."""


class Posterior(Protocol):
    """A model of the errors and of the true points, given the data, in the coordinates of a `Frame`."""

    edges: Array
    """Angles from -π/2 to π/2 that crowd round each peak."""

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
    edges = [np.linspace(-QUARTER_TURN, QUARTER_TURN, 5)]
    for centre, width in peaks:
        steps = width * np.concatenate([[0, 2.2, 4.5, 7], 10 * 2.5 ** np.arange(40)])
        steps = steps[steps < 1]
        edges.append(wrapped(centre + np.concatenate([steps, -steps])))
    return np.unique(np.concatenate(edges))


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
        self._before = np.concatenate([[0], np.cumsum(self.masses)])
        self._density = _TO_SERIES @ self.values.T
        self._integral = legendre.legint(self._density, lbnd=-1) * (self.high - self.low) / 2
        self._conditional: Array = None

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
        within = legendre.legval(place, self._integral[:, panel], tensor=False)
        return np.clip(self._before[panel] + np.clip(within, 0, self.masses[panel]), 0, 1)

    def ppf(self, levels: Array) -> Array:
        fine = (self.low[:, None] + np.outer(self.high - self.low, np.linspace(0, 1, 65))).ravel()
        heights = np.maximum.accumulate(self.cdf(fine))
        above = np.clip(np.searchsorted(heights, levels), 1, len(fine) - 1)
        angles = np.interp(levels, heights, fine)
        for _ in range(4):
            panel, place = self._located(angles)
            density = np.maximum(legendre.legval(place, self._density[:, panel], tensor=False), 1e-300)
            angles = np.clip(angles - (self.cdf(angles) - levels) / density, fine[above - 1], fine[above])
        return angles

    def joint(self, angles: Array) -> Array:
        """The posterior's `conditional`, interpolated, with the weights times the angle's density.

        Each row of `angles` must lie in one panel. The shape is (fields, rows, columns, components).
        """
        if self._conditional is None:
            fields = self.posterior.conditional(self.nodes.ravel())
            fields[:, 0] *= self.values.reshape(-1, 1)
            self._conditional = _TO_SERIES @ fields.reshape(*self.nodes.shape, *fields.shape[1:]).transpose(
                2, 0, 1, 3
            )
        panel = self._located(angles.mean(axis=1))[0][:, None]
        place = 2 * (angles - self.low[panel]) / (self.high - self.low)[panel] - 1
        fields = legendre.legvander(np.clip(place, -1, 1), _ORDER - 1) @ self._conditional[:, panel[:, 0]]
        fields[0] = np.maximum(fields[0], 0) * (np.abs(place[..., None]) <= 1 + 1e-9)
        return fields

    def quadrature(self, breaks: Array) -> tuple[Array, Array]:
        """Angles, and `joint` at them with weights that sum to 1, on the panels cut again at `breaks`."""
        edges = np.unique(np.concatenate([self.low, self.high, breaks]))
        middle = (edges[1:] + edges[:-1]) / 2
        panel, place = self._located(middle)
        used = (np.abs(place) < 1) & (self.masses[panel] > 1e-15)
        angles, weights = gauss_nodes(edges[:-1][used], edges[1:][used])
        fields = self.joint(angles)
        fields[0] *= weights[..., None]
        fields[0] /= fields[0].sum()
        return angles.reshape(-1, 1), fields.reshape(len(fields), angles.size, -1)
