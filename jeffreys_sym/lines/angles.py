"""The posterior of the line's angle, and of its offset at each angle."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol

import numpy as np

from jeffreys_sym.lines.data import Errors
from jeffreys_sym.numerics.density_table import TO_POWERS, TO_SERIES, DensityTable, gauss_nodes, powers_of
from jeffreys_sym.numerics.wide import Array

QUARTER_TURN = np.pi / 2
_STEPS = np.concatenate([[0, 2.2, 4.5, 7.5], 11 * 2.5 ** np.arange(40)])
_QUARTERS = np.linspace(-QUARTER_TURN, QUARTER_TURN, 5)


class LinePosterior(Protocol):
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
        """The variance across the line of a new point, from the angles and each component's offset variance.

        None if a measured x is drawn towards the true points' centre, so that `new_points` is needed.
        """

    def new_points(self, table: AngleTable, errors: Errors | None, reach: float) -> Array:
        """A new η at a measured ξ as a mixture of normal laws: rows of weight, intercept, slope and sd.

        It has to serve where |ξ| is up to `reach`.
        """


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


class AngleTable(DensityTable):
    """The posterior of the angle, and the law of the offset at each angle."""

    def __init__(self, posterior: LinePosterior, accuracy: float = 1e-10) -> None:
        self.posterior = posterior
        super().__init__(posterior.log_density, posterior.edges, accuracy)

    @cached_property
    def _conditional(self) -> Array:
        """The shape is (fields, panels, powers, components)."""
        fields = self.posterior.conditional(self.nodes.ravel())
        fields[:, 0] *= self.values.reshape(-1, 1)
        by_panel = fields.reshape(*self.nodes.shape, *fields.shape[1:]).transpose(2, 0, 1, 3)
        return TO_POWERS.T @ (TO_SERIES @ by_panel)

    def joint(self, angles: Array, count: int | None = 3) -> Array:
        """The first fields of `conditional`, interpolated, with the weights times the angle's density.

        Each row of `angles` must lie in one panel. The shape is (fields, rows, columns, components).
        """
        panel = self._located(angles.mean(axis=1))[0][:, None]
        place = 2 * (angles - self.low[panel]) / (self.high - self.low)[panel] - 1
        fields = powers_of(np.clip(place, -1, 1)) @ self._conditional[:count, panel[:, 0]]
        fields[0] = np.maximum(fields[0], 0) * (np.abs(place[..., None]) <= 1 + 1e-9)
        return fields

    def draw(self, count: int, generator: np.random.Generator) -> tuple[Array, Array]:
        """Angles and offsets."""
        angles, panel, place = self._inverted(generator.random(count))
        levels, offsets = generator.random(count), generator.normal(size=count)
        for index in np.unique(panel):
            here = np.flatnonzero(panel == index)
            powers, (weights, *law) = powers_of(place[here]), self._conditional[:3, index]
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
