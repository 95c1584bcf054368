"""The posterior where each point's errors are known.

With a, k and c as in `across_line`, a point's distance across the line has the variance a. Its place along
the line, corrected by k times that distance, has the variance τ² + c, where τ is the spread of the true
points. The centre is integrated out exactly, and τ numerically.
The prior is dθ dτ²/(τ² + 1) in the units of a typical error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.legendre import leggauss, legvander

from jeffreys_sym.lines.angles import NEGLIGIBLE, QUARTER_TURN, AngleTable, crowded_edges, log_total, wrapped
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.ellipses import across_line, ellipses, require_fit
from jeffreys_sym.lines.frame import Frame, along_an_axis
from jeffreys_sym.lines.peaks import Peak, find_peaks
from jeffreys_sym.lines.smooth import Smooth
from jeffreys_sym.numerics.quadrature.wide import Array

_FALL = 24.0
"""The range of τ is that in which the log density is within this of its top."""
_KNOTS = chebpts1(8)
_TO_SERIES = np.linalg.inv(chebvander(_KNOTS, len(_KNOTS) - 1))
_BLOCK = 2**13
"""Angles times points in one array, so that the temporaries stay in the cache."""
_MANY_POINTS = 50
"""From here on the posterior is usually so narrow that a polynomial in the angle can stand for it."""
_FINE_SPREADS = 300
_gauss = cache(leggauss)


def _noise(ellipse: Array, angles: Array, offset_variance: Array) -> Array:
    return across_line(ellipse, np.cos(angles), np.sin(angles))[0]


def noise_across(frame: Frame, errors: Errors, gaussian: bool) -> Callable[[Array, Array], Array] | None:
    """See `Posterior`."""
    return partial(_noise, ellipses(frame.error_factors(errors))) if errors.sx == 0 or not gaussian else None


def _scan(count: int, peaks: Sequence[Peak] = ()) -> Array:
    even = (np.arange(count) + 0.5) * np.pi / count - QUARTER_TURN
    return np.unique(np.append(even, [wrapped(p.centre + k * p.width) for p in peaks for k in (-2, 0, 2)]))


class KnownErrors:
    """See `Posterior` for the methods. Each of the `points`, in the frame, counts `copies` times."""

    def __init__(
        self,
        frame: Frame,
        points: Array,
        errors: Errors,
        typical: Errors,
        gaussian: bool,
        *,
        copies: float = 1.0,
        measured: tuple[Array, Array] | None = None,
    ) -> None:
        self._frame, self._points, self._copies, self._usual = frame, points, copies, typical
        self._typical, self._errors = (ellipses(frame.error_factors(e)) for e in (typical, errors))
        self._spreads, self._log_steps = np.ones(1), np.zeros(1)
        self._smooth: Smooth | None = None
        self._count, many = points.shape[1] * copies, points.shape[1] >= _MANY_POINTS

        def search(count: int, known: Sequence[Peak] = ()) -> list[Peak]:
            peaks = find_peaks(self.log_density, _scan(count, known))
            return peaks if measured is None else peaks + self._spikes(measured, errors, peaks[0])

        # Flat true points need no spread, and usually give nearly the same peaks.
        self._gaussian = False
        peaks = search(24 if many else 48)
        require_fit(-2 * peaks[0].log, int(self._count))
        self._gaussian = gaussian
        if gaussian:
            self._guess_spread(np.array([peak.centre for peak in peaks]))
            peaks = search(8 if many else 48, peaks)
        if many and len(peaks) == 1 and self._settled_near(peaks[0]):
            return
        self._smooth = None
        for _ in range(12):
            self.edges = crowded_edges(peak[:2] for peak in peaks)
            logs = self.log_density(self.edges)
            if not gaussian:
                break
            # The spreads are placed for the angles that matter, but may then show that others do.
            served, before = self._alive(logs, _FALL + 1e3 / self._count), len(self._spreads)
            self._place_spreads(self.edges[served])
            logs = self.log_density(self.edges)
            if served[self._alive(logs, _FALL / 1.5)].all() and (len(peaks) == 1 or before > 1):
                break
            peaks = search(48, peaks)
        if many:
            alive = np.flatnonzero(logs > logs.max() - NEGLIGIBLE)
            self.edges = self.edges[max(alive[0] - 1, 0) : alive[-1] + 2]
            self._fit_smooth()

    def _alive(self, logs: Array, fall: float) -> Array:
        masses = logs + np.log(np.gradient(self.edges))
        return masses > masses.max() - fall

    def _fit_smooth(self) -> None:
        self._smooth = Smooth.fitted(lambda angles: self._fields(angles, self._spreads), *self.edges[[0, -1]])

    def _settled_near(self, peak: Peak) -> bool:
        """Try the usual case of many points: a posterior that is nearly normal, and so needs few passes."""
        self.edges = peak.centre + peak.width * np.array([-12, -7.5, -4.5, -2.2, 0, 2.2, 4.5, 7.5, 12])
        if np.abs(self.edges).max() > QUARTER_TURN:
            return False
        if self._gaussian:
            self._place_spreads(self.edges[[2, 4, 6]])
        self._fit_smooth()
        logs = self.log_density(self.edges)
        return bool(logs[[0, -1]].max() < logs[4] - _FALL * 1.25 and logs[[2, 6]].max() < logs[4] - 4)

    def _spikes(self, measured: tuple[Array, Array], errors: Errors, main: Peak) -> list[Peak]:
        """Points that share a nearly exact x or y raise a spike along that axis, which a scan would miss."""
        frame, spikes = self._frame, []
        axes = QUARTER_TURN, np.arctan2(-frame.tilt * frame.x_unit, frame.y_unit)
        for name, values, sd, usual, axis in zip("xy", measured, errors, self._usual, axes, strict=False):
            if np.count_nonzero(sd < usual / 30) < 2:
                continue
            widths = 10.0 ** -np.arange(1.5, 13)
            logs = self.log_density(axis + widths)
            masses = logs - main.log + np.log(widths / main.width)
            # Between exact ties the density grows at least as 1/angle, so its integral diverges.
            exact = np.flatnonzero(sd == 0)
            shared, counts = np.unique(values[exact], return_counts=True)
            allowed = masses[4:].max() > -_FALL / 1.5 or abs(wrapped(main.centre - axis)) < 1e-6
            if counts.max(initial=0) > 1 and allowed:
                tie = shared[counts.argmax()]
                raise along_an_axis("Points {} and {}".format(*exact[values[exact] == tie]), name, tie)
            if masses.max() > -_FALL:
                spikes.append(Peak(axis, widths[masses.argmax()] / 3, logs[masses.argmax()]))
        return spikes

    def _spread_unit(self, cos: Array, sin: Array) -> Array:
        """τ² is in units of the points' variance along each line, so that one set of nodes serves all."""
        return 1 + across_line(self._typical, cos, sin)[1] ** 2

    def _least_c(self, angle: float) -> float:
        cos, sin = np.cos(angle), np.sin(angle)
        return float(across_line(self._errors, cos, sin)[2].min() / self._spread_unit(cos, sin))

    def _guess_spread(self, angles: Array) -> None:
        """Keep one spread, the best at these angles."""
        # Below the smallest c, τ² no longer matters.
        self._floor, reach = 1e-6 + min(map(self._least_c, angles)), 16 * self._count**-0.5
        ends, best = self._range = self._spread_range(angles, -reach - 0.6, reach + 0.2)
        self._spreads = np.maximum(np.exp([best]) - self._floor, self._floor * np.ptp(ends) / 20)

    def _place_spreads(self, angles: Array) -> None:
        ends = self._range[0]
        self._range = self._spread_range(angles, *(ends + np.diff(ends) * [-0.2, 0.2]))
        self._spreads, self._log_steps = self._placed(28 if np.ptp(self._range[0]) < 3 else 56)

    def _spread_range(self, angles: Array, low: float, high: float) -> tuple[Array, float]:
        """From a guess, the ends and the top of v = log(τ²/unit + floor) that serve at these angles."""
        bottom = np.log(self._floor) + 1e-11
        for _ in range(40):
            low = max(low, bottom)
            high = high if high > low else low + 1
            grid = np.linspace(low, high, 21)
            logs = (self._fields(angles, np.exp(grid) - self._floor)[:, 0] + grid).max(axis=0)
            inside = np.flatnonzero(logs > logs.max() - _FALL)
            span, below, above = high - low, inside[0] == 0 and low > bottom, inside[-1] == 20 and high < 60
            low = low - 2 * span if below else grid[max(inside[0] - 1, 0)]
            high = min(high + 2 * span, 60.0) if above else grid[min(inside[-1] + 1, 20)]
            if len(inside) > 8 and not below and not above:
                break
        return np.array([low, high]), grid[logs.argmax()]

    def _placed(self, count: int) -> tuple[Array, Array]:
        """Nodes in τ²/unit, and the logs of their weights."""
        (ends, best), (nodes, weights) = self._range, _gauss(count)
        # With few points the range is long and lopsided, so the nodes crowd round the top.
        width = min(np.ptp(ends) / 4, 2.0)
        first, last = np.arcsinh((ends - best) / width)
        stretched = first + (last - first) * (nodes + 1) / 2
        v = best + width * np.sinh(stretched)
        return np.exp(v) - self._floor, v + np.log(weights * np.cosh(stretched))

    def _fields(self, angles: Array, spreads: Array) -> Array:
        logs = np.log(spreads)
        if len(spreads) > len(_KNOTS) and logs[-1] - logs[0] < 0.7:
            # Many points leave τ a narrow range, over which a polynomial is as good and much cheaper.
            middle, half = (logs[-1] + logs[0]) / 2, (logs[-1] - logs[0]) / 2
            basis = chebvander((logs - middle) / half, len(_KNOTS) - 1)
            return self._fields(angles, np.exp(middle + half * _KNOTS)) @ (basis @ _TO_SERIES).T
        step = max(min(_BLOCK, 4 * _BLOCK // len(spreads)) // self._points.shape[1], 1)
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
        typical_a, typical_k, typical_c = across_line(self._typical, cos, sin)
        runs, precision, moment = [], np.zeros(angles.shape), np.zeros(angles.shape)
        for run in (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)):
            (xi, eta), (a, k, c) = self._points[:, run], across_line(self._errors[:, run], cos, sin)
            across, weight = eta * cos - xi * sin, 1 / a
            precision += total(weight)
            moment += total(across * weight)
            runs.append((xi, eta, across, weight, k, c))
        offset, log = moment / precision, -np.log(typical_a)
        for _, _, across, weight, _, _ in runs:
            across -= offset
            log -= total(across * across * weight - np.log(weight * typical_a)) / 2
        if not self._gaussian:
            return np.stack([log - np.log(typical_a * precision) / 2, offset, -np.log(precision)], axis=1)

        sums, log_variances = np.zeros((len(angles), 6, len(spreads))), np.zeros((len(angles), len(spreads)))
        unit = 1 + typical_k**2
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
        return log_total(self._fields_at(angles)[:, 0] + self._log_steps)

    def conditional(self, angles: Array) -> Array:
        fields = self._fields_at(angles)
        logs = fields[:, 0] + self._log_steps
        fields[:, 0] = np.exp(logs - log_total(logs)[:, None])
        return fields

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        return noise_across(self._frame, errors or self._usual, self._gaussian)

    def new_points(self, table: AngleTable, errors: Errors | None) -> Array:
        """Far from the data each part is narrow, so the nodes are close in the variable that matters more."""
        factors = self._frame.error_factors(errors or self._usual)
        mixture = self._regressions(factors, self._spreads, *table.quadrature(np.empty(0), None))
        weight, _, slope, _ = mixture
        by_angle = (weight * slope).sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + 1e-300)
        parts = np.abs(slope - by_angle), np.abs(by_angle - (weight * slope).sum())
        if (weight * parts[0]).sum() < (weight * parts[1]).sum():
            breaks = table.ppf(np.linspace(0, 1, 65)[1:-1])
            mixture = self._regressions(factors, self._spreads, *table.quadrature(breaks, None))
        else:
            angles, (spreads, log_steps) = table.nodes.reshape(-1, 1), self._placed(_FINE_SPREADS)
            count = len(self._spreads)
            coarse, fine = (legvander(_gauss(size)[0], count - 1) for size in (count, _FINE_SPREADS))
            fields = (self._fields_at(angles[:, 0]) @ np.linalg.solve(coarse.T, fine.T)).swapaxes(0, 1)
            logs = fields[0] + log_steps
            fields[0] = np.exp(logs - log_total(logs)[:, None]) * table.weights.reshape(-1, 1)
            mixture = self._regressions(factors, spreads, angles, fields)
        return mixture[:, mixture[0] > 1e-14]

    def _regressions(self, factors: Array, spreads: Array, angles: Array, fields: Array) -> Array:
        weight, offset, log_offset_variance, along, mean_k, log_along_variance = fields
        cos, sin = np.cos(angles), np.sin(angles)
        a, _, c = across_line(ellipses(factors), cos, sin)
        spreads = spreads * self._spread_unit(cos, sin)
        xx = factors[0, 0] ** 2 + spreads * cos**2
        slope = (factors[0, 0] * factors[0, 1] + spreads * cos * sin) / xx
        # What moving the centre along the line, and across it, does to the regression's height.
        by_along, by_offset = sin - slope * cos, cos + slope * sin
        variance = a * (spreads + c) / xx + by_along**2 * np.exp(log_along_variance)
        variance += (by_along * mean_k + by_offset) ** 2 * np.exp(log_offset_variance)
        return np.array([weight, by_along * along + by_offset * offset, slope, np.sqrt(variance)])
