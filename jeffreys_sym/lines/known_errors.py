"""The posterior where each point's errors are known.

A point gives two independent readings. Its distance across the line has a variance a, from its errors
alone. Its place along the line, corrected by k times that distance, has the variance τ² + c, where τ is the
spread of the true points and c = det(errors)/a. The centre is integrated out exactly, and τ numerically.
The prior is dθ dτ²/(τ² + 1) in the units of a typical error.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.legendre import leggauss

from jeffreys_sym.errors import InputError
from jeffreys_sym.lines.angles import NEGLIGIBLE, QUARTER_TURN, AngleTable, crowded_edges
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.frame import Frame
from jeffreys_sym.lines.smooth import Smooth
from jeffreys_sym.numerics.quadrature.wide import Array

_FALL = 24.0
"""The range of τ is that in which the log density is within this of its top."""
_KNOTS = chebpts1(8)
_TO_SERIES = np.linalg.inv(chebvander(_KNOTS, len(_KNOTS) - 1))
_BLOCK = 2**13
"""Angles times points in one array, so that the temporaries stay in the cache."""
_MANY_POINTS = 500
"""From here on the posterior is usually so narrow that a polynomial in the angle can stand for it."""
_FEW_NODES, _MANY_NODES = leggauss(28), leggauss(56)


def _across_line(factors: Array, angles: Array) -> tuple[Array, Array, Array]:
    """a, k and c, for errors given as by `Frame.error_factors`."""
    cos, sin = np.cos(angles), np.sin(angles)
    (first_x, first_y), (_, second_y) = factors
    first, second = first_y * cos - first_x * sin, second_y * cos
    # A coordinate with no error would give a = 0 at one angle.
    a = first**2 + second**2 + 1e-22 * (first_x**2 + first_y**2 + second_y**2)
    k = (first * (first_x * cos + first_y * sin) + second * second_y * sin) / a
    return a, k, (first_x * second_y) ** 2 / a


def _noise(factors: Array, angles: Array, offset_variance: Array) -> Array:
    return _across_line(factors, angles)[0]


class KnownErrors:
    """See `Posterior` for the methods."""

    def __init__(self, frame: Frame, x: Array, y: Array, errors: Errors, gaussian: bool) -> None:
        self._frame, self._gaussian = frame, gaussian
        self._typical = frame.error_factors(errors.typical())
        self._points, self._copies = frame.vector(x - frame.x0, y - frame.y0), 1.0
        if all(np.ptp(part) == 0 for part in errors):
            # With equal errors only the moments matter, and four points can carry them.
            values, vectors = np.linalg.eigh(np.cov(self._points, bias=True))
            arms = vectors * np.sqrt(2 * np.maximum(values, 0))
            self._points = self._points.mean(axis=1, keepdims=True) + np.hstack([arms, -arms])
            self._copies, errors = len(x) / 4, Errors(*(np.full(4, part) for part in errors.typical()))
        self._factors = frame.error_factors(errors)
        self._spreads, self._log_steps = np.ones(1), np.zeros(1)
        self._smooth: Smooth | None = None
        peaks = self._peaks()
        centres = np.array([centre for centre, _ in peaks])
        misfit = -2 * self.log_density(centres).max()
        if misfit > 1e11:
            raise InputError(
                f"The points miss every line by about {np.sqrt(misfit / len(x)):.1e} times their errors. "
                "Check the units of sx and sy, or give only their ratio."
            )
        if gaussian:
            self._place_spreads(centres, single=True)
            peaks = self._peaks()
        self.edges = crowded_edges(peaks)
        logs = self.log_density(self.edges)
        if gaussian:
            self._place_spreads(self.edges[logs > logs.max() - _FALL - 1e3 / len(x)], single=False)
        if self._points.shape[1] >= _MANY_POINTS:
            alive = np.flatnonzero(logs > logs.max() - NEGLIGIBLE)
            low, high = self.edges[np.clip([alive[0] - 1, alive[-1] + 1], 0, len(logs) - 1)]
            self._smooth = Smooth.fitted(lambda angles: self._fields(angles, self._spreads), low, high)

    def _spread_unit(self, angles: Array) -> Array:
        """τ² is in units of the points' variance along each line, so that one set of nodes serves all."""
        return 1 + _across_line(self._typical, angles)[1] ** 2

    def _peaks(self) -> list[tuple[float, float]]:
        """The centres and widths of the highest peaks in the angle."""
        step = np.pi / 48
        scan = np.arange(-QUARTER_TURN + step / 2, QUARTER_TURN, step)
        logs = self.log_density(scan)
        tops = np.flatnonzero((logs >= np.roll(logs, 1)) & (logs >= np.roll(logs, -1)))
        peaks = []
        for centre in scan[tops[np.argsort(-logs[tops])][:4]]:
            for spacing in step / 3 ** np.arange(1, 30):
                trials = centre + spacing * np.arange(-3, 4)
                around = self.log_density(trials)
                best = int(np.clip(around.argmax(), 1, 5))
                centre, bend = trials[best], 2 * around[best] - around[best - 1] - around[best + 1]
                if bend < 1:
                    break
            peaks.append((centre, spacing / np.sqrt(max(bend, spacing**2))))
        return peaks

    def _place_spreads(self, angles: Array, *, single: bool) -> None:
        """Choose the nodes in v = log(τ²/unit + floor) that serve at these angles, or only the best one."""
        # Below the smallest c, τ² no longer matters.
        floor = 1e-6 + min((_across_line(self._factors, a)[2] / self._spread_unit(a)).min() for a in angles)
        low, high = np.log(floor) + 1e-11, 60.0
        for _ in range(20):
            grid = np.linspace(low, high, 21)
            spreads = np.exp(grid) - floor
            logs = (self._fields(angles, spreads)[:, 0] + grid).max(axis=0)
            inside = np.flatnonzero(logs > logs.max() - _FALL)
            low, high = grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, 20)]
            if len(inside) > 8:
                break
        best = int(logs.argmax())
        if single:
            self._spreads = np.maximum(spreads[best : best + 1], floor * (grid[1] - grid[0]))
            return
        # With few points the range is long and lopsided, so the nodes crowd round the top.
        nodes, weights = _FEW_NODES if high - low < 3 else _MANY_NODES
        width = min((high - low) / 4, 2.0)
        first, last = np.arcsinh((np.array([low, high]) - grid[best]) / width)
        stretched = first + (last - first) * (nodes + 1) / 2
        v = grid[best] + width * np.sinh(stretched)
        self._spreads, self._log_steps = np.exp(v) - floor, v + np.log(weights * np.cosh(stretched))

    def _fields(self, angles: Array, spreads: Array) -> Array:
        logs = np.log(spreads)
        if len(spreads) > len(_KNOTS) and logs[-1] - logs[0] < 0.7:
            # Many points leave τ a narrow range, over which a polynomial is as good and much cheaper.
            middle, half = (logs[-1] + logs[0]) / 2, (logs[-1] - logs[0]) / 2
            basis = chebvander((logs - middle) / half, len(_KNOTS) - 1)
            return self._fields(angles, np.exp(middle + half * _KNOTS)) @ (basis @ _TO_SERIES).T
        step = max(min(_BLOCK, 8 * _BLOCK // len(spreads)) // self._points.shape[1], 1)
        blocks = [angles[start : start + step, None] for start in range(0, max(len(angles), 1), step)]
        return np.concatenate([self._block(block, spreads) for block in blocks])

    def _block(self, angles: Array, spreads: Array) -> Array:
        """For each angle and τ²: the log density, and the normal law of the centre.

        That is the offset's mean and log variance, then the mean along the line, its regression on the
        offset, and its log variance given the offset.
        """

        def total(terms: Array) -> Array:
            return self._copies * terms.sum(axis=1, keepdims=True)

        cos, sin, count = np.cos(angles), np.sin(angles), self._points.shape[1]
        typical_a, _, typical_c = _across_line(self._typical, angles)
        runs, precision, moment = [], np.zeros(angles.shape), np.zeros(angles.shape)
        for run in (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)):
            (xi, eta), (a, k, c) = self._points[:, run], _across_line(self._factors[..., run], angles)
            across = eta * cos - xi * sin
            precision += total(1 / a)
            moment += total(across / a)
            runs.append((xi, eta, across, a, k, c))
        offset, log = moment / precision, -np.log(typical_a)
        for _, _, across, a, _, _ in runs:
            across -= offset
            log -= total(across**2 / a + np.log(a / typical_a)) / 2
        if not self._gaussian:
            return np.stack([log - np.log(typical_a * precision) / 2, offset, -np.log(precision)], axis=1)

        sums, log_variances = np.zeros((len(angles), 6, len(spreads))), np.zeros((len(angles), len(spreads)))
        unit = self._spread_unit(angles)
        for xi, eta, across, _, k, c in runs:
            along = xi * cos + eta * sin - k * across
            terms = np.stack([np.ones_like(k), k, along, k * k, k * along, along * along], axis=1)
            variances = (c / unit)[:, None] + spreads[:, None]
            sums += terms @ (1 / variances).swapaxes(1, 2)
            log_variances += np.log(variances, out=variances).sum(axis=2)
        weight, sum_k, sum_l, kk, kl, ll = (sums * (self._copies / unit[..., None])).swapaxes(0, 1)
        mean_k, mean_l = sum_k / weight, sum_l / weight
        precision = precision + np.maximum(kk - mean_k * sum_k, 0)
        shift = (mean_k * sum_l - kl) / precision
        misfit = np.maximum(ll - mean_l * sum_l - shift**2 * precision, 0)
        log = log - (misfit + self._copies * log_variances + np.log(weight * precision)) / 2
        log -= np.log(spreads + typical_c / unit) + self._copies * count / 2 * np.log(unit * typical_a)
        centre = [offset + shift, -np.log(precision), mean_l + mean_k * shift, mean_k, -np.log(weight)]
        return np.stack([log, *centre], axis=1)

    def _fields_at(self, angles: Array) -> Array:
        if self._smooth is None:
            return self._fields(angles, self._spreads)
        fields, outside = self._smooth(angles)
        if outside.any():
            fields[outside] = self._fields(angles[outside], self._spreads)
        return fields

    def log_density(self, angles: Array) -> Array:
        return np.logaddexp.reduce(self._fields_at(angles)[:, 0] + self._log_steps, axis=1)

    def conditional(self, angles: Array) -> Array:
        fields = self._fields_at(angles)
        logs = fields[:, 0] + self._log_steps
        fields[:, 0] = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
        return fields

    def _new_factors(self, errors: Errors | None) -> Array:
        return self._typical if errors is None else self._frame.error_factors(errors)

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        factors = self._new_factors(errors)
        return partial(_noise, factors) if factors[0, 0] == 0 or not self._gaussian else None

    def new_points(self, table: AngleTable, errors: Errors | None) -> Array:
        factors = self._new_factors(errors)
        angles, fields = table.quadrature(table.ppf(np.linspace(0, 1, 65)[1:-1]))
        weight, offset, log_offset_variance, along, mean_k, log_along_variance = fields
        cos, sin, (a, _, c) = np.cos(angles), np.sin(angles), _across_line(factors, angles)
        spreads = self._spreads * self._spread_unit(angles)
        xx = factors[0, 0] ** 2 + spreads * cos**2
        slope = (factors[0, 0] * factors[0, 1] + spreads * cos * sin) / xx
        # What moving the centre along the line, and across it, does to the regression's height.
        by_along, by_offset = sin - slope * cos, cos + slope * sin
        variance = a * (spreads + c) / xx + by_along**2 * np.exp(log_along_variance)
        variance += (by_along * mean_k + by_offset) ** 2 * np.exp(log_offset_variance)
        mixture = np.array([weight, by_along * along + by_offset * offset, slope, np.sqrt(variance)])
        return mixture[:, weight > 1e-14]
