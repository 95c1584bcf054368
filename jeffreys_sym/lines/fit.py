"""The straight line with errors in both variables."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import require_one_order, shape_of_draws
from jeffreys_sym.lines.angles import AngleTable
from jeffreys_sym.lines.data import (
    Errors,
    numbers,
    read_errors,
    read_points,
    read_ratio,
    read_scatter,
    require,
)
from jeffreys_sym.lines.equal_errors import EqualErrors
from jeffreys_sym.lines.frame import frame_of
from jeffreys_sym.lines.heights import Height, Regression
from jeffreys_sym.lines.known_errors import KnownErrors
from jeffreys_sym.lines.marginals import Marginal, Slope, StatedValue, rounded
from jeffreys_sym.lines.picture import plot_fit
from jeffreys_sym.lines.point_likelihood import PointLikelihood
from jeffreys_sym.lines.scatter import ACCURACY, FlatWithScatter, InferredScatter
from jeffreys_sym.lines.summary import Summary, notes_on
from jeffreys_sym.lines.unknown_errors import UnknownErrors
from jeffreys_sym.numerics.wide import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWS = 2**13
"""Drawn at once, so that the temporaries stay in the cache."""


class Lines(NamedTuple):
    """Draws from the joint posterior."""

    intercept: NDArray[np.float64]
    slope: NDArray[np.float64]


def fit_line(
    x: ArrayLike,
    y: ArrayLike,
    *,
    ratio: float | None = None,
    sx: ArrayLike | None = None,
    sy: ArrayLike | None = None,
    corr: ArrayLike | None = None,
    scatter: float | None = None,
    true_points: str = "gaussian",
) -> LineFit:
    """The posterior of the line y = α + βx, where both x and y are measured with Gaussian errors.

    Give the errors or their ratio. With neither, the result is averaged over the ratio.

    Parameters
    ----------
    x, y : array_like
        At least three measured points.
    ratio : float, optional
        σy/σx, from 0 to inf, where the size of the errors is unknown.
    sx, sy : array_like, optional
        The standard deviations of the errors: one number, or one for each point.
    corr : array_like, optional
        The correlation of the two errors of a point.
    scatter : float, optional
        With `sx` and `sy`, the standard deviation in y of the true points about the line. By default it
        is inferred, and may be 0. Give 0 to believe the errors alone.
    true_points : {"gaussian", "flat"}
        The prior of the true points along the line. "flat" is Jaynes' choice.

    Returns
    -------
    LineFit

    Raises
    ------
    InputError
        If the data or the errors are invalid, or leave the slope with no posterior.

    Examples
    --------
    >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
    >>> round(fit.slope.median(), 6)
    1.01
    """
    if not isinstance(true_points, str) or true_points.lower() not in ("gaussian", "flat"):
        raise InputError(f"true_points is {true_points!r}. Give 'gaussian' or 'flat'.")
    known = sx is not None or sy is not None
    if known and ratio is not None:
        raise InputError("Both ratio and the errors were given. Give either ratio, or sx and sy.")
    if corr is not None and not known:
        raise InputError("corr was given without the errors. Give sx and sy too.")
    scatter = None if scatter is None else read_scatter(scatter)
    if scatter and not known:
        raise InputError(
            "scatter was given without the errors, whose size is then inferred.", "Give sx and sy too."
        )
    require_one_order({"x": x, "y": y, "sx": sx, "sy": sy, "corr": corr})
    x, y = read_points(x, y)
    errors = read_errors(sx, sy, corr, len(x)) if known else None
    return LineFit(x, y, None if ratio is None else read_ratio(ratio), errors, scatter, true_points.lower())


def _likelihood(x: Array, y: Array, errors: Errors) -> PointLikelihood:
    typical = errors.typical()
    return PointLikelihood(frame_of(x, y, errors, typical), x, y, errors, typical)


class LineFit:
    """The posterior of a line, as made by `fit_line`. Its `slope` is a `Marginal`.

    Examples
    --------
    >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
    >>> fit.slope
    median 1.010, 95% interval (0.886, 1.134)
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        ratio: float | None,
        errors: Errors | None,
        scatter: float | None,
        true_points: str,
    ) -> None:
        self.x, self.y, self.ratio, self.errors, self.true_points = x, y, ratio, errors, true_points
        self._stated_scatter, gaussian = scatter, true_points == "gaussian"
        self._inferred: tuple[InferredScatter, AngleTable] | None = None
        if errors is None:
            self._frame = frame_of(x, y, None, None)
            self._table = AngleTable(UnknownErrors(self._frame, len(x), ratio, gaussian))
        else:
            likelihood = _likelihood(x, y, errors.with_scatter(scatter or 0.0))
            self._frame = likelihood.frame
            if scatter is None:
                inferred = InferredScatter(likelihood)
                self._inferred = inferred, AngleTable(inferred, ACCURACY)
                self._table = self._inferred[1] if gaussian else AngleTable(FlatWithScatter(*self._inferred))
            else:
                posterior = EqualErrors if likelihood.has_equal_errors else KnownErrors
                self._table = AngleTable(posterior(likelihood, gaussian))
        self.slope: Marginal = Slope(self._frame, self._table)

    @cached_property
    def intercept(self) -> Marginal:
        """The posterior of the line's height at x = 0.

        Returns
        -------
        Marginal

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.intercept.median(), 4)
        0.02
        """
        return self.predict(0.0)

    @cached_property
    def scatter(self) -> Marginal | None:
        """The posterior of the standard deviation in y of the true points about the line.

        Returns
        -------
        Marginal or None
            It is `None` if no errors were given, since scatter and error then cannot be told apart.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> fit.scatter
        0, as stated
        """
        if self._inferred is not None:
            posterior, table = self._inferred
            return posterior.scatter(table)
        return None if self.errors is None else StatedValue(self._stated_scatter or 0.0)

    @cached_property
    def chi_squared(self) -> float | None:
        """χ² of the stated errors alone, about the line that fits best.

        Returns
        -------
        float or None
            It is `None` if no errors were given.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.chi_squared, 3)
        3.775
        """
        return None if self.errors is None else _likelihood(self.x, self.y, self.errors).least_chi_squared()

    @property
    def degrees_of_freedom(self) -> int:
        """The degrees of freedom of `chi_squared`.

        Returns
        -------
        int

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> fit.degrees_of_freedom
        3
        """
        return len(self.x) - 2

    def predict(
        self,
        x: ArrayLike,
        measured: bool = False,
        *,
        sx: float | None = None,
        sy: float | None = None,
        corr: float | None = None,
    ) -> Marginal:
        """The posterior of the line's height, or of a new measurement.

        Parameters
        ----------
        x : array_like
            True values of x, or measured ones if `measured` is set.
        measured : bool, default False
            Predict a new measurement of y, with its scatter and its error.
        sx, sy, corr : float, optional
            The errors of the new point, if the fit was given errors. By default they are the medians of
            those.

        Returns
        -------
        Marginal
            With the shape of `x`.

        Raises
        ------
        InputError
            If an x is not finite, or errors are given where they do not apply.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> round(fit.predict(2).median(), 4)
        2.04
        """
        places = numbers("x", x)
        require("x", places, np.isfinite(places), "Predict at finite values.")
        errors = None if sx is None and sy is None and corr is None else read_errors(sx, sy, corr, None)
        if errors is not None and self._stated_scatter:
            errors = errors.with_scatter(self._stated_scatter)
        if not measured:
            if errors is not None:
                raise InputError("The line's height has no measurement errors. Add measured=True.")
            return Height(self._frame, self._table, places)
        noise = self._table.posterior.noise_across(errors)
        if noise is not None:
            return Height(self._frame, self._table, places, noise)
        reach = np.abs(places - self._frame.x0).max(initial=0) / self._frame.x_unit
        return Regression(self._frame, self._table.posterior.new_points(self._table, errors, reach), places)

    def sample(
        self, size: int | tuple[int, ...] = 1000, rng: np.random.Generator | int | None = None
    ) -> Lines:
        """Independent draws of the intercept and the slope from their joint posterior.

        Parameters
        ----------
        size : int or tuple of int, default 1000
            The shape of each array.
        rng : numpy.random.Generator or int, optional
            A generator or a seed.

        Returns
        -------
        Lines
            The named pair of arrays (intercept, slope).

        Raises
        ------
        InputError
            If `size` is not a whole number.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> fit.sample(10, rng=0).slope.shape
        (10,)
        """
        shape = shape_of_draws(size)
        generator, count = np.random.default_rng(rng), int(np.prod(shape))
        angles, offsets = np.empty(count), np.empty(count)
        for start in range(0, count, _DRAWS):
            part = slice(start, start + _DRAWS)
            angles[part], offsets[part] = self._table.draw(len(angles[part]), generator)
        frame, slopes = self._frame, self._frame.slope(angles)
        intercepts = frame.y0 + frame.y_unit * offsets / np.cos(angles) - slopes * frame.x0
        return Lines(intercepts.reshape(shape), slopes.reshape(shape))

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Draw the data, the median line and its pointwise credible band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.
        level : float, default 0.95
            The probability in the band.

        Returns
        -------
        matplotlib.axes.Axes

        Raises
        ------
        UnsupportedError
            If Matplotlib is not installed.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> fit.plot().get_xlabel()
        'x'
        """
        return plot_fit(self, ax, level)

    def summary(self, level: float = 0.95) -> Summary:
        """A table of the medians and central intervals, with χ² and what was assumed.

        Parameters
        ----------
        level : float, default 0.95
            The probability in each interval.

        Returns
        -------
        Summary
            It displays itself as text or as HTML.

        Raises
        ------
        InputError
            If `level` is not a probability.

        Examples
        --------
        >>> fit = fit_line([0, 1, 2, 3, 4], [0.1, 0.8, 2.3, 2.9, 4.1], sx=0, sy=0.2, scatter=0)
        >>> fit.summary().rows[1]
        ('slope', '1.010', '0.886', '1.134')
        """
        marginals = {"slope": self.slope, "intercept": self.intercept}
        if self._inferred is not None and self.scatter is not None:
            marginals["scatter"] = self.scatter
        estimates = [
            (name, *rounded(*map(float, (m.median(), *m.interval(level))))) for name, m in marginals.items()
        ]
        heading = ("", "median", f"{50 * (1 - level):g}%", f"{50 * (1 + level):g}%")
        notes = notes_on(self, self._stated_scatter)
        return Summary(
            f"y = intercept + slope * x, from {len(self.x):,} points", (heading, *estimates), notes
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
