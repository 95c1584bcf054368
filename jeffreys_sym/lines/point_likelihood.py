"""The likelihood of points with known errors, with the centre of the true points integrated out.

With a, k and c as in `across_line`, a point's distance across the line has the variance a. Its place along
the line, corrected by k times that distance, has the variance τ² + c, where τ is the spread of the true
points. The prior is dθ dτ²/(τ² + 1) in the units of a typical error.
"""

from __future__ import annotations

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from jeffreys_sym.lines.angles import QUARTER_TURN, wrapped
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.ellipses import across_line, ellipses
from jeffreys_sym.lines.frame import Frame, along_an_axis
from jeffreys_sym.lines.peaks import LogDensity, Peak, find_peaks, scan
from jeffreys_sym.numerics.wide import Array

MANY_POINTS = 50
"""From here on the posterior is usually so narrow that a polynomial in the angle can stand for it."""
_BLOCK = 2**13
"""Angles times points in one array, so that the temporaries stay in the cache."""
_SPIKE_FALL = 24.0
"""A spike is ignored if the log of its mass is this far below that of the main peak."""


def _knots(variances: Array, floor: float, accuracy: float) -> tuple[Array, Array | None]:
    """Fewer variances, and the matrix that interpolates from them to the given ones, if fewer will do.

    A point's log-likelihood is singular only where variance + floor < 0. In log(variance + floor) it is
    therefore analytic within π of the real axis, which fixes how fast its Chebyshev series falls.
    """
    if variances[0] + floor <= 0 or variances[0] == variances[-1]:
        return variances, None
    logs = np.log(variances + floor)
    middle, half = (logs[-1] + logs[0]) / 2, (logs[-1] - logs[0]) / 2
    # The misfit goes like 1/variance, so the low end may be larger than what matters by exp(2·half).
    count = max(int(np.ceil((2 * half - np.log(accuracy)) / np.arcsinh(np.pi / max(half, 1e-12)))), 3)
    if count >= len(variances) or half < 1e-12:
        return variances, None
    knots = chebpts1(count)
    to_values = chebvander((logs - middle) / half, count - 1) @ np.linalg.inv(chebvander(knots, count - 1))
    return np.exp(middle + half * knots) - floor, to_values


class PointLikelihood:
    """The measured points and their errors, in a frame. Points with equal errors are replaced by their moments."""

    def __init__(self, frame: Frame, x: Array, y: Array, errors: Errors, typical: Errors) -> None:
        self.frame, self.typical, self.count, self.copies = frame, typical, len(x), 1.0
        self.points, self._measured = frame.vector(x - frame.x0, y - frame.y0), (x, y)
        self.has_equal_errors = all((own == usual).all() for own, usual in zip(errors, typical, strict=True))
        if self.has_equal_errors:
            # Four points, each counted n/4 times, can have any mean and covariance.
            mean = self.points.mean(axis=1, keepdims=True)
            self.points -= mean
            values, vectors = np.linalg.eigh(np.einsum("in,jn", self.points, self.points) / len(x))
            arms = vectors * np.sqrt(2 * np.maximum(values, 0))
            self.points, self.copies = mean + np.hstack([arms, -arms]), len(x) / 4
            errors = Errors(*(np.full(4, part) for part in typical))
        self._errors = errors
        self._typical, self._ellipses = (ellipses(frame.error_factors(e)) for e in (typical, errors))
        self.usual_scatter = 0.0
        """A rough variance of the scatter in η, which only sets the unit of the spread."""

    def spread_unit(self, cos: Array, sin: Array) -> Array:
        """τ² is in units of the points' variance along each line, so that one set of nodes serves all."""
        return 1 + across_line(self._typical, cos, sin, self.usual_scatter)[1] ** 2

    def least_variance_along(self, angles: Array) -> float:
        """The smallest c at these angles, in the unit of the spread. Below it, τ² hardly matters."""
        cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
        along = across_line(self._ellipses, cos, sin, self.usual_scatter)[2]
        return float((along / self.spread_unit(cos, sin)).min())

    def typical_across(self, angles: Array, scatters: Array) -> tuple[Array, Array, Array]:
        """`across_line` for the typical error."""
        return across_line(self._typical, np.cos(angles), np.sin(angles), scatters)

    def residuals(self, angle: float) -> tuple[Array, Array]:
        """Each point's distance across the best line at this angle, and its variance from the errors alone."""
        cos, sin = np.cos(angle), np.sin(angle)
        variances, across = (
            across_line(self._ellipses, cos, sin)[0],
            self.points[1] * cos - self.points[0] * sin,
        )
        return across - np.average(across, weights=1 / variances), variances

    def _log_fit(self, angles: Array) -> Array:
        """−χ²/2 of the best line at each angle."""
        return np.array([-self.copies / 2 * (r * r / v).sum() for r, v in map(self.residuals, angles)])

    def best_fits(self) -> list[Peak]:
        """The angles at which χ² of the errors alone has a minimum. The least is first."""
        return find_peaks(self._log_fit, scan(24 if self.points.shape[1] >= MANY_POINTS else 48))

    def least_chi_squared(self) -> float:
        """χ² of the errors alone, about the line that fits best."""
        from scipy.optimize import minimize_scalar

        centre, width, _ = self.best_fits()[0]
        best = minimize_scalar(
            lambda step: -self._log_fit(np.array([centre + width * step]))[0], bounds=(-3, 3)
        )
        return 2 * float(best.fun)

    def spikes(self, log_density: LogDensity, main: Peak) -> list[Peak]:
        """Points that share a nearly exact x or y raise a spike along that axis, which a scan would miss."""
        frame, spikes = self.frame, []
        axes = QUARTER_TURN, np.arctan2(-frame.tilt * frame.x_unit, frame.y_unit)
        for name, values, sd, usual, axis in zip(
            "xy", self._measured, self._errors, self.typical, axes, strict=False
        ):
            if np.count_nonzero(sd < usual / 30) < 2:
                continue
            widths = 10.0 ** -np.arange(1.5, 13)
            logs = log_density(axis + widths)
            masses = logs - main.log + np.log(widths / main.width)
            # Between exact ties the density grows at least as 1/angle, so its integral diverges.
            exact = np.flatnonzero(sd == 0)
            shared, counts = np.unique(values[exact], return_counts=True)
            allowed = masses[4:].max() > -_SPIKE_FALL / 1.5 or abs(wrapped(main.centre - axis)) < 1e-6
            if counts.max(initial=0) > 1 and allowed:
                tie = shared[counts.argmax()]
                raise along_an_axis("Points {} and {}".format(*exact[values[exact] == tie]), name, tie)
            if masses.max() > -_SPIKE_FALL:
                spikes.append(Peak(axis, widths[masses.argmax()] / 3, logs[masses.argmax()]))
        return spikes

    def fields(self, angles: Array, scatters: Array, spreads: Array | None, accuracy: float = 1e-7) -> Array:
        """The log density and the normal law of the centre, with the shape (angles, fields, scatters, spreads).

        The law is the offset's mean and log variance, then the mean along the line, its regression on the
        offset, and its log variance given the offset. `scatters` are variances in η, and `spreads` are values
        of τ² over its unit; both rise. `None` stands for flat true points, which have the first three fields.
        """
        scatters, to_scatters = _knots(scatters, self._ellipses[2].min(), accuracy / self.count)
        spreads, to_spreads = (None, None) if spreads is None else _knots(spreads, 0.0, accuracy / self.count)
        width = 1 if spreads is None else len(spreads)
        rows = np.stack(np.meshgrid(angles, scatters, indexing="ij")).reshape(2, -1, 1)
        step = max(min(_BLOCK, 4 * _BLOCK // width) // self.points.shape[1], 1)
        blocks = [
            self._block(rows[0, at : at + step], rows[1, at : at + step], spreads)
            for at in range(0, rows.shape[1] or 1, step)
        ]
        fields = (
            np.concatenate(blocks).reshape(len(angles), len(scatters), *blocks[0].shape[1:]).swapaxes(1, 2)
        )
        fields = fields if to_spreads is None else fields @ to_spreads.T
        return fields if to_scatters is None else to_scatters @ fields

    def _block(self, angles: Array, scatters: Array, spreads: Array | None) -> Array:
        """The fields at a column of angles, each with its own scatter."""

        def total(terms: Array) -> Array:
            return self.copies * terms.sum(axis=1, keepdims=True)

        cos, sin, count = np.cos(angles), np.sin(angles), self.points.shape[1]
        typical_a, _, typical_c = across_line(self._typical, cos, sin, scatters)
        runs, precision, moment = [], np.zeros(angles.shape), np.zeros(angles.shape)
        for run in (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)):
            (xi, eta), (a, k, c) = (
                self.points[:, run],
                across_line(self._ellipses[:, run], cos, sin, scatters),
            )
            across, weight = eta * cos - xi * sin, 1 / a
            precision += total(weight)
            moment += total(across * weight)
            runs.append((xi, eta, across, weight, k, c))
        offset, log = moment / precision, -np.log(typical_a)
        for _, _, across, weight, _, _ in runs:
            across -= offset
            log -= total(across * across * weight - np.log(weight * typical_a)) / 2
        if spreads is None:
            return np.stack([log - np.log(typical_a * precision) / 2, offset, -np.log(precision)], axis=1)

        sums, log_variances = np.zeros((len(angles), 6, len(spreads))), np.zeros((len(angles), len(spreads)))
        unit = self.spread_unit(cos, sin)
        for xi, eta, across, _, k, c in runs:
            along = xi * cos + eta * sin - k * across
            terms = np.stack([np.ones_like(k), k, along, k * k, k * along, along * along], axis=1)
            variances = (c / unit)[:, None] + spreads[:, None]
            sums += terms @ (1 / variances).swapaxes(1, 2)
            log_variances += np.log(variances, out=variances).sum(axis=2)
        weight, sum_k, sum_l, kk, kl, ll = (sums * (self.copies / unit[..., None])).swapaxes(0, 1)
        mean_k, mean_l = sum_k / weight, sum_l / weight
        precision = precision + np.maximum(kk - mean_k * sum_k, 0)
        shift = (mean_k * sum_l - kl) / precision
        misfit = np.maximum(ll - mean_l * sum_l - shift**2 * precision, 0)
        log = log - (misfit + self.copies * log_variances + np.log(weight * precision)) / 2
        log -= np.log(spreads + typical_c / unit) + self.copies * count / 2 * np.log(unit * typical_a)
        centre = [offset + shift, -np.log(precision), mean_l + mean_k * shift, mean_k, -np.log(weight)]
        return np.stack([log, *centre], axis=1)

    def regressions(
        self, errors: Errors, scatters: Array | float, spreads: Array, angles: Array, fields: Array
    ) -> Array:
        """A new η at a measured ξ, given each angle, scatter and spread. See `LinePosterior.new_points`."""
        factors = self.frame.error_factors(errors)
        weight, offset, log_offset_variance, along, mean_k, log_along_variance = fields
        cos, sin = np.cos(angles), np.sin(angles)
        a, _, c = across_line(ellipses(factors), cos, sin, scatters)
        spreads = spreads * self.spread_unit(cos, sin)
        xx = factors[0, 0] ** 2 + spreads * cos**2
        slope = (factors[0, 0] * factors[0, 1] + spreads * cos * sin) / xx
        # What moving the centre along the line, and across it, does to the regression's height.
        by_along, by_offset = sin - slope * cos, cos + slope * sin
        variance = a * (spreads + c) / xx + by_along**2 * np.exp(log_along_variance)
        variance += (by_along * mean_k + by_offset) ** 2 * np.exp(log_offset_variance)
        return np.stack(
            np.broadcast_arrays(weight, by_along * along + by_offset * offset, slope, np.sqrt(variance))
        )
