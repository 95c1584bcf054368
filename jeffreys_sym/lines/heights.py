"""The posterior of the line's height, and of a new measurement, at each of some x."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.lines.angles import QUARTER_TURN, AngleTable, wrapped
from jeffreys_sym.lines.data import numbers
from jeffreys_sym.lines.frame import Frame
from jeffreys_sym.lines.marginals import Floats, Marginal, unwrapped
from jeffreys_sym.lines.smooth import Smooth
from jeffreys_sym.numerics.wide import Array

_ROOT_TWO_PI = np.sqrt(2 * np.pi)
_STEPS = np.concatenate([[0], 2.5 ** np.arange(16), -(2.5 ** np.arange(16))])
_FEW_LEVELS, _MANY_PLACES = 9, 40
"""With these, a quantile is cheaper as a polynomial in the place."""
Curve = Callable[[float], tuple[float, float]]
"""From η to the distribution function and the density there."""


class AtPlaces(Marginal):
    """The law of a y at each of some x. Arguments broadcast against the shape of x."""

    def __init__(self, frame: Frame, x: Array) -> None:
        self._frame, self._x, self._dimensions = frame, x, x.ndim
        self._xi = (x - frame.x0) / frame.x_unit

    @abstractmethod
    def _curve(self, xi: float) -> tuple[Curve, float, float]:
        """The law of η at ξ, with a rough centre and width."""

    def _each(
        self, xi: Array, argument: Array, compute: Callable[[float, Curve, float, float], float]
    ) -> Array:
        xi, argument = np.broadcast_arrays(xi, argument)
        result, order = np.empty(xi.size), np.argsort(xi, axis=None, kind="stable")
        for place, indices in itertools.groupby(order, xi.ravel().__getitem__):
            law = self._curve(place)
            for index in indices:
                result[index] = compute(argument.flat[index], *law)
        return result.reshape(xi.shape)

    def _evaluated(self, value: ArrayLike, which: int) -> Array:
        heights = (numbers("value", value) - self._frame.baseline(self._x)) / self._frame.y_unit
        tame = np.clip(np.nan_to_num(heights), -1e100, 1e100)
        found = self._each(self._xi, tame, lambda eta, curve, *_: curve(eta)[which])
        return np.where(
            np.isnan(heights), np.nan, np.where(np.isinf(heights), (heights > 0) & (which == 0), found)
        )

    def cdf(self, value: ArrayLike) -> Floats:
        return unwrapped(np.clip(self._evaluated(value, 0), 0, 1))

    def pdf(self, value: ArrayLike) -> Floats:
        return unwrapped(self._evaluated(value, 1) / self._frame.y_unit)

    def _quantiles(self, levels: Array) -> Array:
        distinct, which = np.unique(levels, return_inverse=True)
        if 0 < len(distinct) <= _FEW_LEVELS and self._xi.size >= _MANY_PLACES:
            places, where = np.unique(self._xi, return_inverse=True)
            heights = self._table_of(places, distinct)[
                where.reshape(self._xi.shape), which.reshape(levels.shape)
            ]
        else:
            heights = self._each(self._xi, levels, _inverse)
        return self._frame.baseline(self._x) + self._frame.y_unit * heights

    def _table_of(self, xi: Array, levels: Array) -> Array:
        """The quantiles in η at sorted places, from polynomials wherever they are as good."""
        if len(xi) < _MANY_PLACES:
            return self._each(xi[:, None], levels, _inverse)
        # The band is a hyperbola, and so is smooth in asinh(ξ/waist).
        narrowest, waist = (
            self._curve(np.clip(0, xi[0], xi[-1]))[2],
            self._curve(0)[2] / self._curve(1e6)[2] * 1e6,
        )
        places = np.arcsinh(xi / waist)
        smooth = Smooth.fitted(
            lambda at: self._each(waist * np.sinh(at)[:, None], levels, _inverse),
            places[0],
            places[-1],
            1e-6 * narrowest,
        )
        if smooth is None:
            return np.concatenate([self._table_of(half, levels) for half in np.array_split(xi, 2)])
        return smooth(places)


def _inverse(level: float, curve: Curve, centre: float, width: float) -> float:
    """Newton's method on the normal scores, in asinh units to suit heavy tails, kept inside a bracket."""
    ndtri = special.ndtri
    target = ndtri(np.clip(level, 1e-14, 1 - 1e-14))
    low, high, place = -200.0, 200.0, np.arcsinh(target)
    for _ in range(200):
        below, density = curve(centre + width * np.sinh(place))
        score = ndtri(min(max(below, 1e-300), 1 - 1e-16))
        low, high = (place, high) if score < target else (low, place)
        slope = density * width * np.cosh(place) * _ROOT_TWO_PI * np.exp(min(score**2 / 2, 200))
        step = float(np.clip((target - score) / max(slope, 1e-200), -3, 3))
        if abs(step) < 1e-4 or high - low < 1e-9:
            return float(centre + width * np.sinh(np.clip(place + step, low, high)))
        place = place + step if low < place + step < high else (low + high) / 2
    raise ConvergenceError(f"The quantile at {level} was not found. Ask for a less extreme level.")


def _normal_mixture(weights: Array, scores: Array, rates: Array) -> tuple[float, float]:
    """The distribution function and density, from each part's standard score and its rate of change."""
    sizes = np.abs(scores)
    near = sizes < 9
    if weights[near].sum() < 1e-3:  # In a far tail, the distant parts are all that there is.
        near = sizes < 37
    whole, weights, scores = weights @ (~near & (scores > 0)), weights[near], scores[near]
    density = (weights * rates[near]) @ np.exp(-scores * scores / 2)
    return whole + weights @ special.ndtr(scores), density / _ROOT_TWO_PI


class Height(AtPlaces):
    """The line's height, plus any `noise` across the line, by quadrature over the angle."""

    def __init__(
        self, frame: Frame, table: AngleTable, x: Array, noise: Callable[[Array, Array], Array] | None = None
    ) -> None:
        super().__init__(frame, x)
        self._table, self._noise = table, noise

    def _deviations(self, angles: Array, log_variance: Array) -> Array:
        variance = np.exp(np.clip(log_variance, -200, 200))
        return np.sqrt(variance if self._noise is None else variance + self._noise(angles, variance))

    def _offsets(self, angles: Array) -> tuple[Array, Array]:
        """The offset's mean, and its deviation in the narrowest component that matters. See `joint`."""
        weights, means, log_variance = self._table.joint(angles)
        weights += 1e-300
        matters = weights > 1e-3 * weights.max(axis=-1, keepdims=True)
        narrowest = np.where(matters, self._deviations(angles[..., None], log_variance), np.inf).min(axis=-1)
        return (weights * means).sum(axis=-1) / weights.sum(axis=-1), narrowest

    @cached_property
    def _grid(self) -> tuple[Array, Array]:
        """Angles over the whole half turn, and the mean offset at each."""
        offsets = self._offsets(self._table.nodes)[0].ravel()
        angles = np.concatenate([[-QUARTER_TURN], self._table.nodes.ravel(), [QUARTER_TURN]])
        return angles, np.concatenate([offsets[:1], offsets, offsets[-1:]])

    def _breaks(self, xi: float, eta: float, least: float) -> tuple[Array, float]:
        """Angles that crowd round the lines through (ξ, η), where the integrand steps; and its narrowest step."""
        angles, offsets = self._grid
        misses = eta * np.cos(angles) - xi * np.sin(angles) - offsets
        cells = np.flatnonzero((misses[:-1] > 0) != (misses[1:] > 0))
        # Where every line passes through the point, the signs are noise.
        cells = cells[np.argsort(-np.abs(misses[cells + 1] - misses[cells]))[:3]]
        if not len(cells):
            cells = np.array([min(np.abs(misses).argmin(), len(misses) - 2)])
        low, high = angles[cells], angles[cells + 1]
        drift, roots = (offsets[cells + 1] - offsets[cells]) / (high - low), (low + high) / 2
        for _ in range(8):
            offset, deviation = (part[:, 0] for part in self._offsets(roots[:, None]))
            cos, sin, deviation = np.cos(roots), np.sin(roots), np.maximum(deviation, least)
            rate = eta * sin + xi * cos + drift + 1e-100
            last, roots = roots, np.clip(roots + (eta * cos - xi * sin - offset) / rate, low, high)
            if (np.abs((roots - last) * rate) * np.minimum(high - low, 1) < deviation / 4).all():
                break
        steps = (deviation / np.abs(rate))[:, None] * _STEPS
        return wrapped((roots[:, None] + steps)[np.abs(steps) < 1]), deviation.min()

    @cached_property
    def _typical(self) -> tuple[float, ...]:
        lower, middle, upper = self._table.ppf(np.array([0.16, 0.5, 0.84]))
        return lower, middle, upper, *(part.item() for part in self._offsets(np.array([[middle]])))

    def _curve(self, xi: float) -> tuple[Curve, float, float]:
        lower, middle, upper, offset, deviation = self._typical
        swing = xi * (np.tan(upper) - np.tan(lower)) / 2
        # Very far from the data the offset no longer matters, but must stay wider than an angle's rounding.
        least = 1e-6 * abs(xi) * (upper - lower)

        def mixture(eta: float) -> tuple[float, Array, Array, Array]:
            """How far from η it serves, then the parts."""
            breaks, narrowest = self._breaks(xi, eta, least)
            angles, (weights, means, log_variance) = self._table.quadrature(breaks)
            deviations, cos = np.maximum(self._deviations(angles, log_variance), least), np.cos(angles)
            used = weights > 1e-17
            shifts, rates = (xi * np.sin(angles) + means) / deviations, cos / deviations
            return narrowest, weights[used], shifts[used], rates[used]

        made_for, reach, weights, shifts, rates = np.inf, 0.0, *np.empty((3, 0))

        def curve(eta: float) -> tuple[float, float]:
            nonlocal made_for, reach, weights, shifts, rates
            if abs(eta - made_for) > reach:
                made_for, (reach, weights, shifts, rates) = eta, mixture(eta)
            return _normal_mixture(weights, eta * rates - shifts, rates)

        return (
            curve,
            (xi * np.sin(middle) + offset) / np.cos(middle),
            np.hypot(swing, deviation / np.cos(middle)),
        )


class Regression(AtPlaces):
    """A mixture of normal laws whose means are linear in ξ."""

    def __init__(self, frame: Frame, mixture: Array, x: Array) -> None:
        super().__init__(frame, x)
        self._mixture = weights, intercepts, slopes, deviations = mixture
        self._slopes = np.quantile(slopes, [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf")
        self._centre, self._deviation = weights @ intercepts, np.exp(weights @ np.log(deviations))

    def _curve(self, xi: float) -> tuple[Curve, float, float]:
        weights, intercepts, slopes, deviations = self._mixture
        means = intercepts + slopes * xi
        # The distance from the data scales the slopes' spread, so their quantiles serve at every place.
        lower, middle, upper = np.sort(self._centre + self._slopes * xi)
        # Far from the data the parts would stand apart like the teeth of a comb.
        rates = 1 / np.maximum(deviations, (upper - lower) / 100)

        def curve(eta: float) -> tuple[float, float]:
            return _normal_mixture(weights, (eta - means) * rates, rates)

        return curve, middle, np.hypot((upper - lower) / 2, self._deviation)
