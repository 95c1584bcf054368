"""Coordinates in which the data are centred and round.

A line is an angle φ in (-π/2, π/2) and an offset d along its normal (-sin φ, cos φ). In these coordinates no
posterior is very narrow, whatever the units, and however steep the line or small the scatter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from jeffreys_sym.errors import InputError
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.numerics.wide import EPSILON, Array


@dataclass(frozen=True)
class Frame:
    """ξ = (x - x0)/x_unit, and η = (y - y0 - tilt (x - x0))/y_unit."""

    x0: float
    y0: float
    tilt: float
    x_unit: float
    y_unit: float

    def vector(self, dx: Array, dy: Array) -> Array:
        return np.array([dx / self.x_unit, (dy - self.tilt * dx) / self.y_unit])

    def error_factors(self, errors: Errors) -> Array:
        """Two vectors f, as f[i] = (ξ, η), such that the errors' covariance is the sum of f fᵀ."""
        sx, sy, corr = errors
        return np.array([self.vector(sx, corr * sy), self.vector(0 * sx, sy * np.sqrt(1 - corr**2))])

    def slope(self, angle: Array) -> Array:
        return self.tilt + self.y_unit / self.x_unit * np.tan(angle)

    def baseline(self, x: Array) -> Array:
        """y where η is 0."""
        return self.y0 + self.tilt * (x - self.x0)


def _mean(values: Array, weights: Array) -> Array:
    return values.sum() / len(values) if weights is None else values @ weights


def _centred(values: Array, weights: Array) -> tuple[float, Array, float]:
    """The mean, the deviations over the largest of them, and that largest: squares then cannot overflow."""
    low, high = values.min(), values.max()
    if low == high:
        return float(low), np.zeros_like(values), 0.0
    mean = _mean(values, weights)
    deviations = values - mean
    rest = _mean(deviations, weights)
    deviations -= rest
    size = max(high - mean - rest, mean + rest - low)
    deviations /= size
    return float(mean), deviations, float(size)


def along_an_axis(points: str, name: str, value: float) -> InputError:
    line = "vertical" if name == "x" else "horizontal"
    return InputError(
        f"{points} have {name} = {value:.15g} and s{name} = 0, so the {line} line through them is infinitely "
        f"likely, and the slope has no posterior density. Give them a positive s{name}, such as the rounding of {name}."
    )


def frame_of(x: Array, y: Array, errors: Errors | None, typical: Errors | None) -> Frame:
    """The frame in which the covariance of the points, plus that of a typical error, is the identity."""
    weights, (sx, sy, corr) = None, typical or (0.0, 0.0, 0.0)
    if errors is not None and errors.sx.ndim:
        # A point with huge errors may lie anywhere, and must not set the scale.
        weights = np.maximum(1, np.maximum(errors.sx / (sx or 1), errors.sy / (sy or 1))) ** -2.0
        weights /= weights.sum()
    (x0, dx, x_size), (y0, dy, y_size) = _centred(x, weights), _centred(y, weights)

    def mean_product(first: Array, second: Array) -> float:
        if weights is None:
            return float(np.einsum("i,i", first, second)) / len(first)
        return float(_mean(first * second, weights))

    x_unit = float(np.hypot(x_size * np.sqrt(mean_product(dx, dx)), sx))
    for name, values, size, error in (("x", x, x_size, sx), ("y", y, y_size, sy)):
        if errors is not None and size == error == 0:
            raise along_an_axis("All the points", name, values[0])
    if x_unit == 0:
        raise InputError(
            f"Every x is {x0:.15g}, so the line is vertical and has no slope. "
            "Swap x and y, or give the errors as sx and sy, both positive."
        )
    rise = x_size / x_unit * y_size * mean_product(dx, dy) + sx / x_unit * sy * corr
    tilt = rise / x_unit
    size = max(y_size, sy) or 1.0
    dy *= y_size / size
    dy -= tilt * x_size / size * dx
    scatter = size * np.sqrt(mean_product(dy, dy))
    y_unit = float(np.hypot(scatter, np.hypot(corr * sy - tilt * sx, sy * np.sqrt(1 - corr**2))))
    rounding = EPSILON * (abs(y0) + y_size + abs(tilt) * (abs(x0) + x_size))
    if y_unit <= (rounding if errors is None else 0.0):
        raise InputError(
            f"The points lie exactly on the line y = {y0 - tilt * x0:.12g} + {tilt:.12g}·x, to within rounding, "
            "so their scatter says nothing of the errors. Give the errors as sx and sy, both positive, for a posterior."
        )
    return Frame(x0, y0, tilt, x_unit, y_unit)
