"""The posterior where the true points scatter about the line in y, by a standard deviation s that is inferred.

Given s, the likelihood is that of errors whose variance in y is larger by s². The scatter and the spread of
the true points are integrated out by a product of Gauss rules, over a box that holds all the posterior.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.lines.angles import QUARTER_TURN, AngleTable, crowded_edges, log_total, wrapped
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.ellipses import noise_across
from jeffreys_sym.lines.marginals import Scatter
from jeffreys_sym.lines.peaks import Peak
from jeffreys_sym.lines.point_likelihood import MANY_POINTS, PointLikelihood
from jeffreys_sym.lines.smooth import Smooth
from jeffreys_sym.lines.stretched_rule import StretchedRule
from jeffreys_sym.numerics.density_table import DensityTable, gauss_nodes
from jeffreys_sym.numerics.wide import Array

_FALL = 18.0
"""The box holds every point whose log density is within this of the top."""
_TRIALS = 11
"""The points along each side of the box at which it is tested."""
_ROUGH = 1e-2
"""An error in the log density that cannot mislead the search for the box."""
_SHRINKING_ROUNDS = 20
"""After so many rounds the box only grows."""
ACCURACY = 1e-7
"""What is asked of each interpolation, and of the table of the angle."""
_ANGLES_AT_ONCE = 16
"""This keeps the fields of all the nodes in the cache."""
_CLOSEST = 8
"""A prediction uses at most this many times the usual nodes."""
_LARGEST_LOG = 60.0
"""The box stops here in the logs of the scatter and the spread, so that nothing overflows."""


class BoxSide(NamedTuple):
    """One side of the box, and the place on it where the density is highest."""

    low: float
    high: float
    top: float

    def trials(self) -> Array:
        return np.linspace(self.low, self.high, _TRIALS)


def _adjusted(trials: Array, logs: Array, least: float, most: float) -> tuple[BoxSide, bool]:
    """The side, moved to fit the highest log density at each trial; and whether it fitted already."""
    inside, length = np.flatnonzero(logs > logs.max() - _FALL), trials[-1] - trials[0]
    too_high, too_low = (
        inside[0] == 0 and trials[0] > least,
        inside[-1] == len(trials) - 1 and trials[-1] < most,
    )
    low = max(trials[0] - length, least) if too_high else trials[max(inside[0] - 1, 0)]
    high = min(trials[-1] + length, most) if too_low else trials[min(inside[-1] + 1, len(trials) - 1)]
    return BoxSide(low, high, trials[logs.argmax()]), high - low > length / 2 and not too_high and not too_low


def _funnels(peaks: list[Peak], length: float) -> Array:
    """Each peak's centre, and angles at distances from it that grow until they reach the spacing of the trials."""
    angles = []
    for centre, width, _ in peaks:
        steps = width * 10.0 ** np.arange(16)
        steps = steps[steps < length / (2 * _TRIALS)]
        angles += [centre, *(centre + steps), *(centre - steps)]
    return wrapped(np.array(angles))


def _node_count(side: BoxSide, per_unit: float, least: int) -> int:
    """Few points leave a long side, on which the density may have several humps."""
    return int(np.clip(per_unit * (side.high - side.low), least, 2.5 * least))


class InferredScatter:
    """Gaussian true points. See `LinePosterior` for the methods; a component is one value of the scatter.

    The box is in the angle, in asinh(s/unit) and in log(spread + floor).
    """

    def __init__(self, likelihood: PointLikelihood) -> None:
        self.likelihood = likelihood
        self._smooth: Smooth | None = None
        # Precise points that agree make a funnel, which narrows to these peaks as the scatter vanishes.
        peaks = likelihood.best_fits()
        angle = self._guess_from_moments()
        self._find_box(angle, peaks)
        if spikes := likelihood.spikes(self._log_density_with_no_scatter, self._main_peak()):
            self._find_box(angle, peaks + spikes)
        if likelihood.points.shape[1] >= MANY_POINTS:
            self._smooth = Smooth.fitted(
                self._exact_fields, self.edges[0], self.edges[-1], tolerance=ACCURACY
            )

    def _guess_from_moments(self) -> float:
        """A first angle. It also sets the units of the scatter and the spread."""
        likelihood = self.likelihood
        (error_x, error_y), _ = likelihood.frame.error_factors(likelihood.typical)
        # In the frame, the covariances of the points and of a typical error add up to the identity.
        angle = float(np.arctan(-2 * error_x * error_y / max(1 - 2 * error_x**2, likelihood.count**-0.5)))
        residuals, variances = likelihood.residuals(angle)
        # The smallest s² that the points could show. The offset takes up the most precise one.
        informative = variances if likelihood.has_equal_errors else np.sort(variances)[1:]
        resolution = informative[0] / np.sqrt(likelihood.copies * ((informative[0] / informative) ** 2).sum())
        self._unit = np.sqrt(resolution) / np.cos(angle)
        excess = np.median(residuals**2) * 2 - np.median(variances)
        likelihood.usual_scatter = max(excess, 0) / np.cos(angle) ** 2
        self._floor = 1e-6 + likelihood.least_variance_along(np.array([angle]))
        return angle

    def _variances(self, scatter_places: Array, spread_places: Array) -> tuple[Array, Array]:
        return (self._unit * np.sinh(scatter_places)) ** 2, np.exp(spread_places) - self._floor

    def _fields(self, angles: Array, scatter_places: Array, spread_places: Array, accuracy: float) -> Array:
        """As `PointLikelihood.fields`, with the log density in the coordinates of the box."""
        fields = self.likelihood.fields(angles, *self._variances(scatter_places, spread_places), accuracy)
        fields[:, 0] += self._log_prior(angles, scatter_places, spread_places)
        return fields

    def _log_prior(self, angles: Array, scatter_places: Array, spread_places: Array) -> Array:
        """The prior gains the factor sd(y | measured x) ds: flat near s = 0, and like ds/s where s is large."""
        likelihood, angles = self.likelihood, angles[:, None, None]
        scatters, spreads = self._variances(scatter_places[:, None], spread_places)
        across, _, along = likelihood.typical_across(angles, scatters)
        spreads = spreads * likelihood.spread_unit(np.cos(angles), np.sin(angles))
        variance_of_x = (likelihood.typical.sx / likelihood.frame.x_unit) ** 2 + spreads * np.cos(angles) ** 2
        jacobian = np.log(np.cosh(scatter_places))[:, None] + spread_places
        return np.log(across * (along + spreads) / variance_of_x) / 2 + jacobian

    def _find_box(self, angle: float, peaks: list[Peak]) -> None:
        """Shrink and move the box until it fits the posterior, and place the rules in it."""
        reach, least_spread = 8 * self.likelihood.count**-0.5, np.log(self._floor) + 1e-11
        bounds = (-QUARTER_TURN, QUARTER_TURN), (0.0, _LARGEST_LOG), (least_spread, _LARGEST_LOG)
        middle = np.log(1 + self._floor)
        sides = [
            BoxSide(max(angle - reach, -QUARTER_TURN), min(angle + reach, QUARTER_TURN), angle),
            BoxSide(0.0, np.arcsinh(3 / self._unit), 0.0),
            BoxSide(max(middle - 2 * reach - 0.6, least_spread), middle + 2 * reach + 0.2, middle),
        ]
        for attempt in range(40):
            trials = [side.trials() for side in sides]
            before, (low, high, top) = sides, sides[0]
            funnels = _funnels(peaks, high - low) if sides[1].low == 0 else np.empty(0)
            inner = funnels[(funnels > low) & (funnels < high)] if attempt else funnels
            trials[0] = np.unique(np.concatenate([trials[0], inner, [top]]))
            # What counts is mass: the neck of a funnel is high, but may hold little.
            logs = (
                self._fields(trials[0], trials[1], trials[2], _ROUGH)[:, 0]
                + np.log(np.gradient(trials[0]))[:, None, None]
            )
            profiles = logs.max(axis=(1, 2)), logs.max(axis=(0, 2)), logs.max(axis=(0, 1))
            moves = [_adjusted(t, p, *b) for t, p, b in zip(trials, profiles, bounds, strict=True)]
            sides, fits = [side for side, _ in moves], [fit for _, fit in moves]
            if max(-sides[0].low, sides[0].high) == QUARTER_TURN:  # The two ends are the same vertical line.
                sides[0] = BoxSide(-QUARTER_TURN, QUARTER_TURN, sides[0].top)
                fits[0] = high - low == np.pi
            if attempt >= _SHRINKING_ROUNDS:
                # A side that holds a ridge only just can lose it and find it again, for ever.
                fits = [
                    old.low <= new.low and new.high <= old.high
                    for old, new in zip(before, sides, strict=True)
                ]
                sides = [
                    BoxSide(min(o.low, n.low), max(o.high, n.high), n.top)
                    for o, n in zip(before, sides, strict=True)
                ]
            if all(fits):
                return self._place_rules(sides[0], sides[1], sides[2], peaks)
        raise ConvergenceError(
            "The posterior of the scatter was not found.", "Check the errors, and their units."
        )

    def _place_rules(self, angle: BoxSide, scatter: BoxSide, spread: BoxSide, peaks: list[Peak]) -> None:
        self._top_angle = angle.top
        self.scatter_rule = StretchedRule(*scatter, count=_node_count(scatter, 2.5, 32))
        self._spread_rule = StretchedRule(*spread, count=_node_count(spread, 1.6, 24))
        self.scatters = self._variances(self.scatter_rule.nodes, self._spread_rule.nodes)[0]
        self._log_weights = self.scatter_rule.log_weights[:, None] + self._spread_rule.log_weights
        length = angle.high - angle.low
        narrow = [peak[:2] for peak in peaks if scatter.low == 0 and peak.width < length / 40]
        edges = crowded_edges([(angle.top, length / 16), *narrow])
        self.edges = np.unique(np.clip(edges, angle.low, angle.high))

    def _main_peak(self) -> Peak:
        return Peak(
            self._top_angle, np.ptp(self.edges) / 16, self.log_density(np.array([self._top_angle]))[0]
        )

    def _log_density_with_no_scatter(self, angles: Array) -> Array:
        """The log density, with a term for s = 0, where ties have their spike and the rule has no node."""
        logs = self._fields(angles, np.zeros(1), self._spread_rule.nodes, _ROUGH)[:, 0, 0]
        return np.logaddexp(self.log_density(angles), log_total(logs + self._spread_rule.log_weights))

    def _exact_fields(self, angles: Array) -> Array:
        return self._fields(angles, self.scatter_rule.nodes, self._spread_rule.nodes, ACCURACY)

    def _fields_at(self, angles: Array) -> Array:
        """The fields at the nodes of both rules."""
        return (
            self._smooth.or_else(self._exact_fields, angles) if self._smooth else self._exact_fields(angles)
        )

    def _in_pieces(self, function: Callable[[Array], Array], angles: Array) -> Array:
        return np.concatenate(
            [function(piece) for piece in np.array_split(angles, len(angles) // _ANGLES_AT_ONCE + 1)]
        )

    def log_density(self, angles: Array) -> Array:
        return self._in_pieces(self._log_density, angles)

    def _log_density(self, angles: Array) -> Array:
        return log_total(
            (self._fields_at(angles)[:, 0] + self._log_weights).reshape(-1, self._log_weights.size)
        )

    def conditional(self, angles: Array) -> Array:
        return self._in_pieces(self._conditional, angles)

    def _conditional(self, angles: Array) -> Array:
        # The spread moves the offset's law only through unequal errors, and then little. One normal law with
        # the same mean and variance stands for all the spreads, which makes a prediction 30 times as fast.
        logs, offsets, log_variances = self._fields_at(angles)[:, :3].swapaxes(0, 1)
        logs = logs + self._log_weights
        shares = special.softmax(logs, axis=2)
        means = (shares * offsets).sum(axis=2)
        variances = (shares * (np.exp(log_variances) + (offsets - means[..., None]) ** 2)).sum(axis=2)
        weights = special.softmax(logs, axis=(1, 2)).sum(axis=2)
        return np.stack([weights, means, np.log(variances)], axis=1)

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        return noise_across(self.likelihood.frame, errors or self.likelihood.typical, True, self.scatters)

    def new_points(self, table: AngleTable, errors: Errors | None, reach: float) -> Array:
        mixture = self._regressions(table, errors, 1, 1)
        # Far from the data neighbouring parts would stand apart, so the nodes are closer where that is needed.
        weight, _, slope, sd = mixture
        by_angle, by_spread = (
            reach * (weight * np.abs(np.gradient(slope, axis=k)) / sd).sum() for k in (0, 2)
        )
        if (closer := int(min(np.ceil(2 * max(by_angle, by_spread)), _CLOSEST))) > 1:
            mixture = self._regressions(
                table, errors, *((closer, 1) if by_angle > by_spread else (1, closer))
            )
        return mixture[:, mixture[0] > 1e-10]

    def _regressions(self, table: AngleTable, errors: Errors | None, by_angle: int, by_spread: int) -> Array:
        """The parts of `new_points`, with this many times the usual nodes in the angle and in the spread."""
        edges = np.linspace(table.low, table.high, by_angle + 1, axis=1)
        angles, weights = (part.reshape(-1, 1, 1) for part in gauss_nodes(edges[:, :-1], edges[:, 1:]))
        fields, rule = self._fields_at(angles.ravel()).swapaxes(0, 1), self._spread_rule
        if by_spread > 1:
            rule = rule.with_count(by_spread * len(rule.nodes))
            fields = self._spread_rule.interpolated(fields, rule.nodes)
        fields[0] = special.softmax(
            fields[0] + self.scatter_rule.log_weights[:, None] + rule.log_weights + np.log(weights)
        )
        scatters, spreads = self._variances(self.scatter_rule.nodes[:, None], rule.nodes)
        return self.likelihood.regressions(
            errors or self.likelihood.typical, scatters, spreads, angles, fields
        )

    def scatter_masses(self, table: AngleTable) -> Array:
        """The posterior probability at each node of the scatter's rule."""
        return table.weights.ravel() @ self.conditional(table.nodes.ravel())[:, 0]

    def scatter(self, table: AngleTable) -> Scatter:
        rule = self.scatter_rule
        density = DensityTable(partial(rule.log_density, self.scatter_masses(table)), rule.edges)
        return Scatter(density, self._unit * self.likelihood.frame.y_unit)


class FlatWithScatter:
    """Flat true points, averaged over the scatter that Gaussian ones give. See `LinePosterior` for the methods.

    Flat true points have an arbitrary constant for each point and each scatter, so they cannot weigh one
    scatter against another.
    """

    def __init__(self, gaussian: InferredScatter, table: AngleTable) -> None:
        self._likelihood, self._scatters = gaussian.likelihood, gaussian.scatters
        self.edges = np.unique(np.append(table.low, table.high))
        nodes, weights = gauss_nodes(self.edges[:-1], self.edges[1:])
        logs = self._fields(nodes.ravel())[:, 0] + np.log(weights.reshape(-1, 1))
        self._log_weights = np.log(gaussian.scatter_masses(table) + 1e-300) - log_total(logs.T)

    def _fields(self, angles: Array) -> Array:
        return self._likelihood.fields(angles, self._scatters, None)[..., 0]

    def log_density(self, angles: Array) -> Array:
        return log_total(self._fields(angles)[:, 0] + self._log_weights)

    def conditional(self, angles: Array) -> Array:
        fields = self._fields(angles)
        fields[:, 0] = special.softmax(fields[:, 0] + self._log_weights, axis=1)
        return fields

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        return noise_across(self._likelihood.frame, errors or self._likelihood.typical, False, self._scatters)

    def new_points(self, table: AngleTable, errors: Errors | None, reach: float) -> Array:
        raise AssertionError("Flat true points have no centre that draws a measured x towards it.")
