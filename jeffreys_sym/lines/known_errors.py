"""The posterior where each point's errors are known, and so is any scatter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from jeffreys_sym.lines.angles import QUARTER_TURN, AngleTable, crowded_edges, log_total
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.ellipses import noise_across, require_fit
from jeffreys_sym.lines.peaks import Peak, find_peaks, scan
from jeffreys_sym.lines.point_likelihood import MANY_POINTS, PointLikelihood
from jeffreys_sym.lines.smooth import Smooth
from jeffreys_sym.lines.stretched_rule import StretchedRule
from jeffreys_sym.numerics.density_table import NEGLIGIBLE
from jeffreys_sym.numerics.wide import Array

_FALL = 24.0
"""The range of τ is that in which the log density is within this of its top."""
_NO_SCATTER = np.zeros(1)
_FINE_SPREADS = 300
"""The nodes in the spread of the true points, where the usual few would be too coarse to draw from."""


class KnownErrors:
    """See `LinePosterior` for the methods. The spread τ of the true points is integrated out numerically."""

    def __init__(self, likelihood: PointLikelihood, gaussian: bool) -> None:
        self._likelihood = likelihood
        self._spreads, self._log_steps = np.ones(1), np.zeros(1)
        self._smooth: Smooth | None = None
        self._count, many = likelihood.count, likelihood.points.shape[1] >= MANY_POINTS

        def search(count: int, known: Sequence[Peak] = ()) -> list[Peak]:
            peaks = find_peaks(self.log_density, scan(count, known))
            return peaks + likelihood.spikes(self.log_density, peaks[0])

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

    def _guess_spread(self, angles: Array) -> None:
        """Keep one spread, the best at these angles."""
        # Below the smallest c, τ² no longer matters.
        self._floor, reach = 1e-6 + self._likelihood.least_variance_along(angles), 16 * self._count**-0.5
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
        rule = self._rule(count)
        return np.exp(rule.nodes) - self._floor, rule.nodes + rule.log_weights

    def _rule(self, count: int) -> StretchedRule:
        (low, high), best = self._range
        return StretchedRule(low, high, best, count=count)

    def _fields(self, angles: Array, spreads: Array) -> Array:
        return self._likelihood.fields(angles, _NO_SCATTER, spreads if self._gaussian else None)[:, :, 0]

    def _fields_at(self, angles: Array) -> Array:
        exact = partial(self._fields, spreads=self._spreads)
        return exact(angles) if self._smooth is None else self._smooth.or_else(exact, angles)

    def log_density(self, angles: Array) -> Array:
        return log_total(self._fields_at(angles)[:, 0] + self._log_steps)

    def conditional(self, angles: Array) -> Array:
        fields = self._fields_at(angles)
        logs = fields[:, 0] + self._log_steps
        fields[:, 0] = np.exp(logs - log_total(logs)[:, None])
        return fields

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        return noise_across(self._likelihood.frame, errors or self._likelihood.typical, self._gaussian)

    def new_points(self, table: AngleTable, errors: Errors | None, reach: float) -> Array:
        """Far from the data each part is narrow, so the nodes are close in the variable that matters more."""
        regressions = partial(self._likelihood.regressions, errors or self._likelihood.typical, 0.0)
        mixture = regressions(self._spreads, *table.quadrature(np.empty(0), None))
        weight, _, slope, _ = mixture
        by_angle = (weight * slope).sum(axis=1, keepdims=True) / (weight.sum(axis=1, keepdims=True) + 1e-300)
        parts = np.abs(slope - by_angle), np.abs(by_angle - (weight * slope).sum())
        if (weight * parts[0]).sum() < (weight * parts[1]).sum():
            breaks = table.ppf(np.linspace(0, 1, 65)[1:-1])
            mixture = regressions(self._spreads, *table.quadrature(breaks, None))
        else:
            angles, (spreads, log_steps) = table.nodes.reshape(-1, 1), self._placed(_FINE_SPREADS)
            rule = self._rule(len(self._spreads))
            fine = rule.with_count(_FINE_SPREADS).nodes
            fields = rule.interpolated(self._fields_at(angles[:, 0]), fine).swapaxes(0, 1)
            logs = fields[0] + log_steps
            fields[0] = np.exp(logs - log_total(logs)[:, None]) * table.weights.reshape(-1, 1)
            mixture = regressions(spreads, angles, fields)
        return mixture[:, mixture[0] > 1e-14]
