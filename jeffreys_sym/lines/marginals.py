"""The posterior of one number: what every such distribution offers, and those of the slope and the scatter."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jeffreys_sym.lines.angles import AngleTable
from jeffreys_sym.lines.data import numbers, require
from jeffreys_sym.lines.frame import Frame
from jeffreys_sym.numerics.density_table import DensityTable
from jeffreys_sym.numerics.wide import Array

Floats: TypeAlias = float | NDArray[np.float64]


class Marginal(ABC):
    """A distribution, or an array of them. Its tails are heavy, so it offers quantiles and no moments.

    Examples
    --------
    >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
    >>> fit.predict([0, 2]).median().round(3)
    array([0.02, 2.04])
    """

    _dimensions = 0
    _ends = -np.inf, np.inf

    @abstractmethod
    def pdf(self, value: ArrayLike) -> Floats:
        """The density.

        Parameters
        ----------
        value : array_like

        Returns
        -------
        float or numpy.ndarray

        Raises
        ------
        InputError
            If a value is not a real number.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.slope.pdf(1.01), 3)
        6.308
        """

    @abstractmethod
    def cdf(self, value: ArrayLike) -> Floats:
        """The probability of this value or less.

        Parameters
        ----------
        value : array_like

        Returns
        -------
        float or numpy.ndarray

        Raises
        ------
        InputError
            If a value is not a real number.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.slope.cdf(1.01), 6)
        0.5
        """

    @abstractmethod
    def _quantiles(self, levels: Array) -> Array:
        """For levels strictly between 0 and 1."""

    def ppf(self, level: ArrayLike) -> Floats:
        """The quantile, which is the inverse of `cdf`.

        Parameters
        ----------
        level : array_like
            A probability.

        Returns
        -------
        float or numpy.ndarray

        Raises
        ------
        InputError
            If a level is not a probability.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.slope.ppf(0.975), 3)
        1.134
        """
        levels = _probabilities(level)
        inner = self._quantiles(np.where((levels > 0) & (levels < 1), levels, 0.5))
        return unwrapped(np.where(levels == 0, self._ends[0], np.where(levels == 1, self._ends[1], inner)))

    def median(self) -> Floats:
        """The quantile at 1/2.

        Returns
        -------
        float or numpy.ndarray

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.slope.median(), 6)
        1.01
        """
        return self.ppf(0.5)

    def interval(self, level: ArrayLike = 0.95) -> tuple[Floats, Floats]:
        """The central interval that holds a given probability.

        Parameters
        ----------
        level : array_like, default 0.95

        Returns
        -------
        low, high : float or numpy.ndarray

        Raises
        ------
        InputError
            If a level is not a probability.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> [round(end, 3) for end in fit.slope.interval()]
        [0.886, 1.134]
        """
        levels = _probabilities(level)
        signs = np.reshape([-1, 1], (2,) + (1,) * max(levels.ndim, self._dimensions))
        low, high = np.asarray(self.ppf((1 + signs * levels) / 2))
        return unwrapped(low), unwrapped(high)

    def __repr__(self) -> str:
        median, (low, high) = self.median(), self.interval()
        if np.ndim(median):
            return f"median {median}\n95% interval from {low}\nto {high}"
        return "median {}, 95% interval ({}, {})".format(*rounded(*map(float, (median, low, high))))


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


def unwrapped(array: Array) -> Floats:
    """A float in place of an array with no axes."""
    return float(array) if np.ndim(array) == 0 else array


class Slope(Marginal):
    """The slope, from the table of the line's angle."""

    def __init__(self, frame: Frame, table: AngleTable) -> None:
        self._frame, self._table = frame, table
        self._unit = frame.y_unit / frame.x_unit

    def _tangent(self, value: ArrayLike) -> Array:
        return (numbers("value", value) - self._frame.tilt) / self._unit

    def pdf(self, value: ArrayLike) -> Floats:
        tangent = self._tangent(value)
        density = self._table.pdf(np.arctan(np.nan_to_num(tangent)).ravel()).reshape(tangent.shape)
        return unwrapped(density * np.hypot(1, tangent) ** -2.0 / self._unit)

    def cdf(self, value: ArrayLike) -> Floats:
        tangent = self._tangent(value)
        return unwrapped(np.where(np.isinf(tangent), tangent > 0, self._table.cdf(np.arctan(tangent))))

    def _quantiles(self, levels: Array) -> Array:
        return self._frame.slope(self._table.ppf(levels))


class StatedValue(Marginal):
    """A number that was stated, and so has all the probability."""

    def __init__(self, value: float) -> None:
        self._ends = value, value

    def pdf(self, value: ArrayLike) -> Floats:
        return unwrapped(np.where(numbers("value", value) == self._ends[0], np.inf, 0.0))

    def cdf(self, value: ArrayLike) -> Floats:
        return unwrapped(np.heaviside(numbers("value", value) - self._ends[0], 1.0))

    def _quantiles(self, levels: Array) -> Array:
        return np.full_like(levels, self._ends[0])

    def __repr__(self) -> str:
        return f"{self._ends[0]:g}, as stated"


class Scatter(Marginal):
    """The standard deviation s of the scatter, from a table in asinh(s/unit)."""

    _ends = 0.0, np.inf

    def __init__(self, table: DensityTable, unit: float) -> None:
        self._table, self._unit = table, unit

    def pdf(self, value: ArrayLike) -> Floats:
        ratios = numbers("value", value) / self._unit
        places = np.arcsinh(ratios)
        inside = np.clip(np.nan_to_num(places), self._table.low[0], self._table.high[-1])
        density = self._table.pdf(inside.ravel()).reshape(places.shape) * (inside == places)
        return unwrapped(density / np.hypot(1, ratios) / self._unit)

    def cdf(self, value: ArrayLike) -> Floats:
        places = np.arcsinh(numbers("value", value) / self._unit)
        return unwrapped(np.where(np.isposinf(places), 1.0, self._table.cdf(places) * ~(places <= 0)))

    def _quantiles(self, levels: Array) -> Array:
        return self._unit * np.sinh(self._table.ppf(levels))
