"""The posterior of one number: the slope, the line's height, or a new measurement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.lines.angles import AngleTable, wrapped
from jeffreys_sym.lines.data import numbers, require
from jeffreys_sym.lines.frame import Frame
from jeffreys_sym.numerics.quadrature.special import scipy_special
from jeffreys_sym.numerics.quadrature.wide import Array

_ROOT_TWO_PI = np.sqrt(2 * np.pi)
Curve = Callable[[float], tuple[float, float]]
"""From η to the distribution function and the density there."""


class Marginal(ABC):
    """A distribution, or an array of them. It has Cauchy tails, so it offers quantiles and no moments."""

    @abstractmethod
    def pdf(self, value: ArrayLike) -> Any:
        """The density."""

    @abstractmethod
    def cdf(self, value: ArrayLike) -> Any:
        """The probability of this value or less."""

    @abstractmethod
    def _quantiles(self, levels: Array) -> Array:
        """For levels strictly between 0 and 1."""

    def ppf(self, level: ArrayLike) -> Any:
        """The inverse of `cdf`."""
        levels = _probabilities(level)
        inner = self._quantiles(np.where((levels > 0) & (levels < 1), levels, 0.5))
        return _unwrapped(np.where(levels == 0, -np.inf, np.where(levels == 1, np.inf, inner)))

    def median(self) -> Any:
        return self.ppf(0.5)

    def interval(self, level: ArrayLike = 0.95) -> tuple[Any, Any]:
        """The central interval that holds this probability."""
        levels = _probabilities(level)
        return self.ppf((1 - levels) / 2), self.ppf((1 + levels) / 2)

    def __repr__(self) -> str:
        median, (low, high) = self.median(), self.interval()
        if np.ndim(median):
            return f"median {median}\n95% interval from {low}\nto {high}"
        return "median {}, 95% interval ({}, {})".format(*rounded(median, low, high))


def rounded(median: float, low: float, high: float) -> list[str]:
    """As text, with the digits that show the interval's width to three figures."""
    size, width = max(abs(low), abs(high)), high - low
    places = 2 - int(np.floor(np.log10(max(width, 1e-14 * size, 1e-300))))
    if 0 <= places <= 12 and size > 1e-4:
        return [f"{value:.{places}f}" for value in (median, low, high)]
    digits = max(places + int(np.floor(np.log10(size))), 2)
    return [f"{value:.{digits}e}" for value in (median, low, high)]


def _probabilities(level: ArrayLike) -> Array:
    levels = numbers("level", level)
    require("level", levels, (levels >= 0) & (levels <= 1), "Give a probability from 0 to 1, such as 0.95.")
    return levels


def _unwrapped(array: Array) -> Any:
    return float(array) if np.ndim(array) == 0 else array


class Slope(Marginal):
    def __init__(self, frame: Frame, table: AngleTable) -> None:
        self._frame, self._table = frame, table
        self._unit = frame.y_unit / frame.x_unit

    def _tangent(self, value: ArrayLike) -> Array:
        return (numbers("value", value) - self._frame.tilt) / self._unit

    def pdf(self, value: ArrayLike) -> Any:
        tangent = self._tangent(value)
        density = self._table.pdf(np.arctan(np.nan_to_num(tangent)).ravel()).reshape(tangent.shape)
        return _unwrapped(density * np.hypot(1, tangent) ** -2.0 / self._unit)

    def cdf(self, value: ArrayLike) -> Any:
        tangent = self._tangent(value)
        return _unwrapped(np.where(np.isinf(tangent), tangent > 0, self._table.cdf(np.arctan(tangent))))

    def _quantiles(self, levels: Array) -> Array:
        return self._frame.slope(self._table.ppf(levels))


class AtPlaces(Marginal):
    """The law of a y at each of some x. Arguments broadcast against the shape of x."""

    def __init__(self, frame: Frame, x: Array) -> None:
        self._frame, self._x = frame, x

    @abstractmethod
    def _curve(self, xi: float) -> tuple[Curve, float, float]:
        """The law of η at ξ, with a rough centre and width."""

    def _each(self, argument: Array, compute: Callable[[float, Curve, float, float], float]) -> Array:
        x, argument = np.broadcast_arrays(self._x, argument)
        result = np.empty(x.shape)
        for place in np.unique(x):
            law = self._curve((place - self._frame.x0) / self._frame.x_unit)
            result[x == place] = [compute(value, *law) for value in argument[x == place]]
        return result

    def _evaluated(self, value: ArrayLike, which: int) -> Array:
        heights = (numbers("value", value) - self._frame.baseline(self._x)) / self._frame.y_unit
        tame = np.clip(np.nan_to_num(heights), -1e100, 1e100)
        found = self._each(tame, lambda eta, curve, *_: curve(eta)[which])
        return np.where(
            np.isnan(heights), np.nan, np.where(np.isinf(heights), (heights > 0) & (which == 0), found)
        )

    def cdf(self, value: ArrayLike) -> Any:
        return _unwrapped(np.clip(self._evaluated(value, 0), 0, 1))

    def pdf(self, value: ArrayLike) -> Any:
        return _unwrapped(self._evaluated(value, 1) / self._frame.y_unit)

    def _quantiles(self, levels: Array) -> Array:
        return self._frame.baseline(self._x) + self._frame.y_unit * self._each(levels, _inverse)


def _inverse(level: float, curve: Curve, centre: float, width: float) -> float:
    """Newton's method on the normal scores, in asinh units to suit heavy tails, kept inside a bracket."""
    ndtri = scipy_special().ndtri
    target = ndtri(np.clip(level, 1e-14, 1 - 1e-14))
    low, high, place = -200.0, 200.0, np.arcsinh(target)
    for _ in range(200):
        below, density = curve(centre + width * np.sinh(place))
        score = ndtri(min(max(below, 1e-300), 1 - 1e-16))
        low, high = (place, high) if score < target else (low, place)
        slope = density * width * np.cosh(place) * _ROOT_TWO_PI * np.exp(min(score**2 / 2, 200))
        step = float(np.clip((target - score) / max(slope, 1e-200), -3, 3))
        if abs(step) < 1e-6 or high - low < 1e-9:
            return float(centre + width * np.sinh(np.clip(place + step, low, high)))
        place = place + step if low < place + step < high else (low + high) / 2
    raise ConvergenceError(f"The quantile at {level} was not found. Ask for a less extreme level.")


def _normal_mixture(weights: Array, scores: Array, rates: Array) -> tuple[float, float]:
    """The distribution function and density, from each part's standard score and its rate of change."""
    density = weights * rates * np.exp(-(np.minimum(np.abs(scores), 37.0) ** 2) / 2) * (np.abs(scores) < 37)
    return (weights * scipy_special().ndtr(scores)).sum(), density.sum() / _ROOT_TWO_PI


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

    def _offset_at(self, angle: float) -> tuple[float, float]:
        """The offset's mean and deviation in its likeliest component."""
        angles = np.array([[angle]])
        weights, means, log_variance = self._table.joint(angles)[:3, 0]
        best = weights.argmax()
        return means[0, best], self._deviations(angles, log_variance)[0, best]

    def _curve(self, xi: float) -> tuple[Curve, float, float]:
        lower, middle, upper = self._table.ppf(np.array([0.16, 0.5, 0.84]))
        offset, deviation = self._offset_at(middle)
        swing = xi * (np.tan(upper) - np.tan(lower)) / 2
        # Very far from the data the offset no longer matters, but must stay wider than an angle's rounding.
        least = 1e-6 * abs(xi) * (upper - lower)
        steps = max(deviation, least) * np.concatenate([[0], 2.5 ** np.arange(16), -(2.5 ** np.arange(16))])

        def curve(eta: float) -> tuple[float, float]:
            # The integrand steps at the angle of the line that passes through (ξ, η).
            reach, bearing = np.hypot(xi, eta) + 1e-100, np.arctan2(eta, xi)
            through, side = bearing, 1 if xi >= 0 else -1
            for _ in range(3 if offset else 0):
                miss = self._offset_at(wrapped(through))[0]
                through = bearing - side * np.arcsin(np.clip(miss / reach, -1, 1))
            breaks = wrapped(through + steps[np.abs(steps) < reach] / reach)
            angles, (weights, means, log_variance, *_) = self._table.quadrature(breaks)
            deviations, cos = np.maximum(self._deviations(angles, log_variance), least), np.cos(angles)
            return _normal_mixture(
                weights, (eta * cos - xi * np.sin(angles) - means) / deviations, cos / deviations
            )

        return (
            curve,
            (xi * np.sin(middle) + offset) / np.cos(middle),
            np.hypot(swing, deviation / np.cos(middle)),
        )


class Regression(AtPlaces):
    """A mixture of normal laws whose means are linear in ξ."""

    def __init__(self, frame: Frame, mixture: Array, x: Array) -> None:
        super().__init__(frame, x)
        self._mixture = mixture

    def _curve(self, xi: float) -> tuple[Curve, float, float]:
        weights, intercepts, slopes, deviations = self._mixture
        means = intercepts + slopes * xi
        lower, middle, upper = np.quantile(means, [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf")
        # Far from the data the parts would stand apart like the teeth of a comb.
        deviations = np.maximum(deviations, (upper - lower) / 200)

        def curve(eta: float) -> tuple[float, float]:
            return _normal_mixture(weights, (eta - means) / deviations, 1 / deviations)

        return curve, middle, np.hypot((upper - lower) / 2, np.exp(weights @ np.log(deviations)))
