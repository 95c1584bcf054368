"""Checking the arguments of a fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.wide import Array


class Errors(NamedTuple):
    """Standard deviations and their correlation: three scalars, or three arrays of one length."""

    sx: Array
    sy: Array
    corr: Array

    def typical(self) -> Errors:
        """Medians, which no single very good or very bad point can move."""
        if not self.sx.ndim:
            return self
        sx, sy = (_median(s[s > 0]) if s.any() else np.float64(0) for s in self[:2])
        return Errors(sx, sy, _median(self.corr))

    def with_scatter(self, scatter: float) -> Errors:
        """Scatter in y adds to the variance of y, and leaves its covariance with x as it is."""
        if not scatter:
            return self
        sy = np.hypot(self.sy, scatter)
        return Errors(self.sx, sy, self.corr * self.sy / sy)


def _median(values: Array) -> Array:
    return values[0] if values.min() == values.max() else np.median(values)


def numbers(name: str, values: ArrayLike) -> Array:
    """A new array of floats, with NaN for what is masked."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind in "biufO":
            array = array.astype(float)
            return np.asarray(array.filled(np.nan) if hasattr(array, "filled") else array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers only: {error}.") from None
    raise InputError(f"{name} must hold real numbers, but holds {array.dtype.name}. Convert it first.")


def require(name: str, array: Array, good: Array, advice: str) -> None:
    """Name the first entry that is not good."""
    if not good.all():
        index = np.unravel_index(np.argmin(good), np.shape(good))
        place = f"{name}[{', '.join(map(str, index))}]" if index else name
        raise InputError(f"{place} is {array[index]}. {advice}")


def _column(name: str, values: ArrayLike) -> Array:
    array = numbers(name, values)
    if sum(length != 1 for length in array.shape) > 1:
        raise InputError(f"{name} has shape {array.shape}. Give one value for each point.")
    array = array.reshape(-1) if array.ndim else array
    require(name, array, np.isfinite(array), "Remove that point, or give it a finite value.")
    return array


def _coordinate(name: str, values: ArrayLike) -> Array:
    array = np.atleast_1d(_column(name, values))
    # Past 2⁵³, as with times in nanoseconds, floats lose the last digits of whole numbers.
    if len(array) and abs(array[0]) > 2**52 and (whole := np.asarray(values)).dtype.kind in "iu":
        lost = np.spacing(np.abs(array).max())
        if 0 < int(whole.max()) - int(whole.min()) < 1e7 * lost:
            raise InputError(
                f"{name} holds whole numbers so large that floats round them to the nearest {lost:g}. "
                f"Subtract an origin first, as in {name} - {name}.min()."
            )
    return array


def read_points(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    x, y = _coordinate("x", x), _coordinate("y", y)
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} values and y has {len(y)}. Give one of each for every point.")
    if len(x) < 3:
        raise InputError(f"x and y hold {len(x)} point(s). A fit needs at least 3.")
    return x, y


def read_ratio(ratio: ArrayLike) -> float:
    value = numbers("ratio", ratio)
    if value.ndim:
        raise InputError("ratio must be one number. For errors that differ between points, give sx and sy.")
    require("ratio", value, value >= 0, "It is σy/σx, so give a number from 0 to inf.")
    return float(value)


def read_scatter(scatter: ArrayLike) -> float:
    value = numbers("scatter", scatter)
    if value.ndim or isinstance(scatter, bool | np.bool_):
        raise InputError("scatter must be one number.", "Give its standard deviation, or None to infer it.")
    advice = "Give a standard deviation, or None to infer it."
    require("scatter", value, np.isfinite(value) & (value >= 0), advice)
    return float(value)


def read_errors(
    sx: ArrayLike | None, sy: ArrayLike | None, corr: ArrayLike | None, count: int | None
) -> Errors:
    """With no `count`, these are the errors of one point."""
    if sx is None or sy is None:
        name = "sx" if sx is None else "sy"
        raise InputError(f"{name} is missing. Give both sx and sy, with {name}=0 if {name[1]} is exact.")
    errors = Errors(_column("sx", sx), _column("sy", sy), _column("corr", 0.0 if corr is None else corr))
    for name, array in zip(Errors._fields, errors, strict=True):
        if array.ndim and len(array) != count:
            wanted = "one number" if count is None else f"one number, or one for each of the {count} points"
            raise InputError(f"{name} has {len(array)} values. Give {wanted}.")
        if name == "corr":
            require(name, array, np.abs(array) < 1, "A correlation must lie strictly between -1 and 1.")
        else:
            require(name, array, array >= 0, "A standard deviation cannot be negative.")
    errors = Errors(*np.broadcast_arrays(*errors))
    advice = (
        "So is sy there. To pin the line to that point, give it errors a million times smaller than the rest."
    )
    advice = advice if errors.sx.ndim else "So is sy. Make one of them positive."
    require("sx", errors.sx, (errors.sx > 0) | (errors.sy > 0), advice)
    return errors
