"""The straight line with errors in both variables."""

from __future__ import annotations

from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jeffreys_sym.errors import InputError
from jeffreys_sym.lines.angles import AngleTable, Posterior
from jeffreys_sym.lines.data import (
    Errors,
    numbers,
    read_errors,
    read_points,
    read_ratio,
    require,
    require_one_order,
)
from jeffreys_sym.lines.equal_errors import EqualErrors
from jeffreys_sym.lines.frame import frame_of
from jeffreys_sym.lines.known_errors import KnownErrors
from jeffreys_sym.lines.marginals import Height, Marginal, Regression, Slope, rounded
from jeffreys_sym.lines.picture import plot_fit
from jeffreys_sym.lines.summary import Summary
from jeffreys_sym.lines.unknown_errors import UnknownErrors
from jeffreys_sym.numerics.quadrature.wide import Array

_TRUE_POINTS = {
    "gaussian": "The true points are taken as Gaussian along the line, with unknown centre and spread.",
    "flat": "The true points are taken as uniform along the line.",
}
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
    true_points: str = "gaussian",
) -> LineFit:
    """The posterior of the line y = α + βx, where both x and y are measured with Gaussian errors.

    Give `ratio` = σy/σx (from 0 to inf), or the standard deviations `sx` and `sy` and perhaps their
    correlation `corr`, each one number or one per point. With neither, the result is averaged over the ratio.
    `true_points` is the prior of the true points along the line: "gaussian", or Jaynes' "flat".
    """
    if not isinstance(true_points, str) or true_points.lower() not in _TRUE_POINTS:
        raise InputError(f"true_points is {true_points!r}. Give 'gaussian' or 'flat'.")
    known = sx is not None or sy is not None
    if known and ratio is not None:
        raise InputError("Both ratio and the errors were given. Give either ratio, or sx and sy.")
    if corr is not None and not known:
        raise InputError("corr was given without the errors. Give sx and sy too.")
    require_one_order(x=x, y=y, sx=sx, sy=sy, corr=corr)
    x, y = read_points(x, y)
    errors = read_errors(sx, sy, corr, len(x)) if known else None
    return LineFit(x, y, None if ratio is None else read_ratio(ratio), errors, true_points.lower())


class LineFit:
    """The posterior of a line, as made by `fit_line`."""

    def __init__(
        self, x: Array, y: Array, ratio: float | None, errors: Errors | None, true_points: str
    ) -> None:
        self.x, self.y, self.ratio, self.errors, self.true_points = x, y, ratio, errors, true_points
        typical, gaussian = errors and errors.typical(), true_points == "gaussian"
        frame = self._frame = frame_of(x, y, errors, typical)
        self._posterior: Posterior
        if errors is None or typical is None:
            self._posterior = UnknownErrors(frame, len(x), ratio, gaussian)
        elif all((part == usual).all() for part, usual in zip(errors, typical, strict=True)):
            self._posterior = EqualErrors(frame, x, y, typical, gaussian)
        else:
            points = frame.vector(x - frame.x0, y - frame.y0)
            self._posterior = KnownErrors(frame, points, errors, typical, gaussian, measured=(x, y))
        self._table = AngleTable(self._posterior)
        self.slope: Marginal = Slope(frame, self._table)

    @cached_property
    def intercept(self) -> Marginal:
        return self.predict(0.0)

    def predict(
        self,
        x: ArrayLike,
        measured: bool = False,
        *,
        sx: float | None = None,
        sy: float | None = None,
        corr: float | None = None,
    ) -> Marginal:
        """The line's height at each true x, or with `measured`, a new measurement of y at each measured x.

        If the fit was given errors, `sx`, `sy` and `corr` are the new point's: by default, their medians.
        """
        places = numbers("x", x)
        require("x", places, np.isfinite(places), "Predict at finite values.")
        errors = None if sx is None and sy is None and corr is None else read_errors(sx, sy, corr, None)
        if not measured:
            if errors is not None:
                raise InputError("The line's height has no measurement errors. Add measured=True.")
            return Height(self._frame, self._table, places)
        noise = self._posterior.noise_across(errors)
        if noise is not None:
            return Height(self._frame, self._table, places, noise)
        return Regression(self._frame, self._posterior.new_points(self._table, errors), places)

    def sample(
        self, size: int | tuple[int, ...] = 1000, rng: np.random.Generator | int | None = None
    ) -> Lines:
        """Independent draws of the intercept and the slope. `rng` is a generator or a seed."""
        shape = size if isinstance(size, tuple) else (size,)
        if not all(isinstance(length, Integral) and length >= 0 for length in shape):
            raise InputError(f"size is {size!r}. Give a whole number of draws.")
        generator, count = np.random.default_rng(rng), int(np.prod(shape))
        angles, offsets = np.empty(count), np.empty(count)
        for start in range(0, count, _DRAWS):
            part = slice(start, start + _DRAWS)
            angles[part], offsets[part] = self._table.draw(len(angles[part]), generator)
        frame, slopes = self._frame, self._frame.slope(angles)
        intercepts = frame.y0 + frame.y_unit * offsets / np.cos(angles) - slopes * frame.x0
        return Lines(intercepts.reshape(shape), slopes.reshape(shape))

    def plot(self, ax: Any = None, level: float = 0.95) -> Any:
        """Draw the data, the median line and its pointwise credible band, and return the Matplotlib axes."""
        return plot_fit(self, ax, level)

    def summary(self, level: float = 0.95) -> Summary:
        """The medians and central intervals, and what was assumed."""
        estimates = [
            (name, *rounded(marginal.median(), *marginal.interval(level)))
            for name, marginal in (("slope β", self.slope), ("intercept α", self.intercept))
        ]
        heading = ("", "median", f"{50 * (1 - level):g}%", f"{50 * (1 + level):g}%")
        notes = (self._about_errors(), _TRUE_POINTS[self.true_points])
        return Summary(f"y = α + βx, from {len(self.x):,} points", (heading, *estimates), notes)

    def _about_errors(self) -> str:
        if self.errors is not None:
            return f"The errors are known{', point by point' if self.errors.sx.ndim else ''}."
        if self.ratio is None:
            return (
                "The error ratio σy/σx is unknown, so the data do not identify the slope. This is the "
                "average over all ratios: however many the points, the interval spans the regressions of "
                "y on x and of x on y. Give ratio, or sx and sy, to narrow it."
            )
        if self.ratio in (0, np.inf):
            return f"The errors are in {'y' if self.ratio else 'x'} only, and their size is unknown."
        return f"The error ratio σy/σx is {self.ratio:g}, and the errors' size is unknown."

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
