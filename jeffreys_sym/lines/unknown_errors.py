"""The posterior where the size of the errors is unknown, for one ratio or averaged over all.

In the frame the data are round, and the errors an ellipse with variances in the ratio 1 : ε. At an angle δ
from its short axis, with a = cos²δ + ε sin²δ and m = n - 1, Jaynes' S is 1/a, T/S is cos²δ/ε + ε sin²δ, and
dθ is proportional to dδ/a. A ratio of 0 or ∞ is just ε = 0.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from jeffreys_sym.errors import InputError
from jeffreys_sym.lines.angles import QUARTER_TURN, AngleTable, crowded_edges, log_total
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.frame import Frame
from jeffreys_sym.numerics.density_table import gauss_nodes
from jeffreys_sym.numerics.wide import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_TRIALS = np.pi / 4 * (1 + np.sinh(np.linspace(-12, 12, 401)) / np.sinh(12))
_LATTICE_SIZE, _LATTICE = 32749, np.array([1, 9726, 14974, 8575])
"""A rank-one lattice in four dimensions."""


def _ellipses(frame: Frame, sx: Array, sy: Array) -> tuple[Array, Array]:
    """For errors in these proportions: the angle of the ellipse's short axis, and ε."""
    factors = frame.error_factors(Errors(sx, sy, 0 * sx))
    factors /= np.abs(factors).max(axis=(0, 1))
    (xx, xy), (_, yy) = np.einsum("fij,fkj->ikj", factors, factors)
    largest = (xx + yy + np.hypot(xx - yy, 2 * xy)) / 2
    narrowness = np.minimum((factors[0, 0] * factors[1, 1] / largest) ** 2, 1.0)
    return np.arctan2(-2 * xy, yy - xx) / 2, narrowness


def _all_ratios(frame: Frame, count: int) -> tuple[Array, Array, Array]:
    """Nodes (sx, sy) and weights for the mean over ψ = arctan(ratio · sd x / sd y).

    They are close enough for neighbouring posteriors to overlap, so there are about √n of them.
    """
    spreads = frame.x_unit, np.hypot(frame.y_unit, frame.tilt * frame.x_unit)
    # With little correlation, the best line swings round as ψ passes π/4.
    trial = _TRIALS
    axis, narrowness = _ellipses(frame, spreads[0] * np.cos(trial), spreads[1] * np.sin(trial))
    gap = 1 - narrowness + count**-0.5
    turn = np.abs(np.sin(np.diff(axis))) * np.sqrt(count * (gap[1:] + gap[:-1]) / 2)
    length = np.append(0, np.cumsum(turn + 4 * np.abs(np.diff(np.log(gap))) + 12 * np.diff(trial)))
    edges = np.interp(np.linspace(0, length[-1], int(length[-1] / 6) + 2), length, trial)
    psi, weights = (part.ravel() for part in gauss_nodes(edges[:-1], edges[1:]))
    return spreads[0] * np.cos(psi), spreads[1] * np.sin(psi), weights / QUARTER_TURN


class UnknownErrors:
    """A mixture with one part for each ratio. See `LinePosterior` for the methods."""

    def __init__(self, frame: Frame, count: int, ratio: float | None, gaussian: bool) -> None:
        self._count, self._shape, self._gaussian = count, (count - 1) / 2, gaussian
        self._exact_x = ratio == np.inf
        if ratio is None:
            sx, sy, self._shares = _all_ratios(frame, count)
        else:
            sx, sy, self._shares = np.array(
                [[1 / ratio, 1, 1] if ratio > 1 else [1, ratio, 1]], dtype=float
            ).T
        self._axis, self._narrowness = _ellipses(frame, sx, sy)
        self._direction, gap = (np.cos(self._axis), np.sin(self._axis)), 1 - self._narrowness
        sharpness = count * gap**2 + np.sqrt(count) * gap if gaussian else count * gap
        self._width = 1 / np.sqrt(1 + sharpness)
        self._log_shares = np.zeros(1) if ratio is not None else np.log(self._shares / self._totals())
        # A part that is close to an earlier one, for its width, needs no edges of its own.
        peaks: list[tuple[float, float]] = []
        for part in (len(sx) // 2, 0, -1):
            axis, width = self._axis[part], self._width[part]
            if all(abs(axis - other) > 4 * width or wider > 2 * width for other, wider in peaks):
                peaks.append((axis, width))
        self.edges = crowded_edges(peaks)
        self._lattice_mixture: Array = None

    def _log_kernel(self, cos2: Array, sin2: Array, narrowness: Array) -> Array:
        """(ST)^(-m/2) dθ/dδ, or for flat true points S^(-m/2) dθ/dδ."""

        def log_form(share: Array) -> Array:
            if self._count < 5000:
                return np.log(cos2 + share * sin2 + 1e-300)
            # Rounding near the peak would be multiplied by n.
            near = np.log1p(-(1 - share) * np.minimum(sin2, 0.5))
            return np.where(sin2 < 0.5, near, np.log(cos2 + share * sin2 + 1e-300))

        if self._gaussian:
            return (2 * self._shape - 1) * log_form(narrowness) - self._shape * log_form(narrowness**2)
        return (self._shape - 1) * log_form(narrowness)

    def _parts(self, angles: Array) -> tuple[Array, Array]:
        """At a column of angles: the log density of each part, and its T/S."""
        cos, sin, (axis_cos, axis_sin) = np.cos(angles), np.sin(angles), self._direction
        cos2, sin2 = (cos * axis_cos + sin * axis_sin) ** 2, (sin * axis_cos - cos * axis_sin) ** 2
        narrowness = self._narrowness
        log = self._log_kernel(cos2, sin2, narrowness)
        elongation = cos2 / np.maximum(narrowness, 1e-290) + narrowness * sin2
        if self._gaussian:
            # The chance that the variance along the line exceeds that across it, where it is not plainly 1.
            sure = np.exp(2 * np.arccosh(np.exp(15 / self._shape)))
            doubtful = (elongation < sure) & (elongation > (0 if self._shape < 100 else 1 / sure))
            chance = (elongation > 1).astype(float)
            share = elongation[doubtful] / (1 + elongation[doubtful])
            chance[doubtful] = special.betainc(self._shape, self._shape, share)
            log = log + np.log(chance + 1e-300)
        return log, elongation

    def _totals(self) -> Array:
        """Each part's integral, which is that of (1 - gap sin²δ)^(m/2 - 1).

        A quarter turn leaves ST as it is and turns I into 1 - I, so the mean of I is 1/2.
        """
        narrowness = self._narrowness
        gap = ((1 - narrowness) / (1 + narrowness)) ** 2 if self._gaussian else 1 - narrowness
        reach = np.arcsin(np.sqrt(40 / np.maximum((self._shape - 1) * gap, 40)))
        squares = np.sin(reach[:, None] * (1 + _NODES) / 2) ** 2
        totals = reach * (np.exp((self._shape - 1) * np.log1p(-gap[:, None] * squares)) @ _WEIGHTS)
        return totals / (1 + narrowness) if self._gaussian else totals

    def log_density(self, angles: Array) -> Array:
        step = max(2**14 // len(self._axis), 1)
        pieces = (angles[start : start + step, None] for start in range(0, max(len(angles), 1), step))
        return np.concatenate([log_total(self._parts(piece)[0] + self._log_shares) for piece in pieces])

    def conditional(self, angles: Array) -> Array:
        # The offset's variance is 1/(2g), where g has a gamma law but for the bound on the spread.
        shape = self._shape
        ends = np.log([special.gammaincinv(shape, 1e-11), special.gammainccinv(shape, 1e-16)])
        g = np.exp(np.arange(ends[0], ends[1] + shape**-0.5, 0.6 / np.sqrt(shape + 2)))
        weights = np.tile(np.exp(shape * (np.log(g / shape) + 1) - g), (len(angles), 1))
        if self._gaussian:
            log, elongation = self._parts(angles[:, None])
            shares = special.softmax(log + self._log_shares, axis=1)
            bounded = (elongation * g[0] < g[-1]) & (shares > 1e-14)
            limits = elongation[bounded, None] * g
            tilts, below = np.ones_like(limits), limits < g[-1]
            tilts[below] = special.gammainc(shape, limits[below]) + 1e-300
            tilts *= (shares[bounded] / (tilts @ weights[0]) * weights[0].sum())[:, None]
            total = np.repeat((shares * ~bounded).sum(axis=1, keepdims=True), len(g), axis=1)
            np.add.at(total, np.nonzero(bounded)[0], tilts)
            weights *= total
        weights /= weights.sum(axis=1, keepdims=True)
        return np.stack(np.broadcast_arrays(weights, 0.0, -np.log(2 * g)), axis=1)

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        if errors is not None:
            raise InputError(
                "This fit infers the errors, so it takes none for a new point. Leave out sx and sy."
            )
        return self._noise if self._exact_x or not self._gaussian else None

    def _noise(self, angles: Array, offset_variance: Array) -> Array:
        return self._count * offset_variance

    def new_points(self, table: AngleTable, errors: Errors | None, reach: float) -> Array:
        """By a lattice rule over the ratio, the angle, and the variances across and along the line.

        Only the covariance of the points matters here, and that is the same with the two variances swapped
        and the line turned square. So we leave the variances unordered, and keep to angles with T ≥ S.
        """
        if self._lattice_mixture is None:
            levels = (np.outer(_LATTICE, np.arange(_LATTICE_SIZE)) % _LATTICE_SIZE + 0.5) / _LATTICE_SIZE
            part = np.minimum(np.searchsorted(np.cumsum(self._shares), levels[3]), len(self._shares) - 1)
            turn, narrowness, axis = self._turns(part, levels[0]), self._narrowness[part], self._axis[part]
            across, along = self._count / (2 * special.gammaincinv(self._shape, levels[1:3]))
            cos, sin = np.cos(turn), np.sin(turn)
            a = cos**2 + narrowness * sin**2
            along *= (cos**2 + (narrowness * sin) ** 2) / a**2
            # A point is its distance along the line times `line`, plus its distance across times `aside`.
            line = np.exp(1j * (axis + turn))
            aside = np.exp(1j * axis) * (1j * cos - narrowness * sin) / a
            xx = along * line.real**2 + across * aside.real**2
            xy = along * line.real * line.imag + across * aside.real * aside.imag
            sd = np.sqrt(along * across / xx * (1 + 1 / self._count))
            self._lattice_mixture = np.array(np.broadcast_arrays(1 / _LATTICE_SIZE, 0.0, xy / xx, sd))
        return self._lattice_mixture

    def _turns(self, part: Array, levels: Array) -> Array:
        """Quantiles of δ in the given parts."""
        turns = np.empty_like(levels)
        for index in np.unique(part):
            narrowness, width = self._narrowness[index], self._width[index]
            reach = np.arcsinh(np.arctan2(1, np.sqrt(narrowness)) / width)
            grid = width * np.sinh(np.linspace(-reach, reach, 2001))
            middle = (grid[1:] + grid[:-1]) / 2
            density = np.exp(self._log_kernel(np.cos(middle) ** 2, np.sin(middle) ** 2, narrowness))
            cdf = np.append(0, np.cumsum(density * np.diff(grid)))
            turns[part == index] = np.interp(levels[part == index], cdf / cdf[-1], grid)
        return turns
