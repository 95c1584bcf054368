"""Arrays of numbers that neither overflow nor underflow.

Everything here expects NumPy's floating-point warnings to be off, as the package's entry points arrange.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array or scalar. NumPy's stubs lose the type at nearly every operation that we use."""

EPSILON = 2.0**-52
LOG_LIMIT = 1e300
"""Logarithms are kept finite, so that exp(-exp(1000)) cannot lead to inf - inf."""

_strictly = np.errstate(over="raise", under="raise")
_multiply: Callable[[Array, Array], Array] = _strictly(lambda a, b: a * b)
_power: Callable[[Array, Array], Array] = _strictly(lambda a, b: a**b)
_expand: Callable[[Array, Array], Array] = _strictly(lambda m, e: m * np.exp(e))


class Wide:
    """The numbers `mantissa * exp(scale)`. While plain floats will do, `scale` is None."""

    __slots__ = ("mantissa", "scale")

    def __init__(self, mantissa: Array, scale: Array = None) -> None:
        self.mantissa = mantissa
        self.scale = scale

    def plain(self) -> Array:
        if self.scale is None:
            return self.mantissa
        try:
            return _expand(self.mantissa, self.scale)
        except FloatingPointError:
            return np.sign(self.mantissa) * np.exp(self.log_abs())

    def log_abs(self) -> Array:
        log = np.log(np.abs(self.mantissa))
        return log if self.scale is None else log + self.scale

    def log(self) -> Array:
        log = np.log(self.mantissa)
        return log if self.scale is None else log + self.scale

    def sign(self) -> Array:
        sign = np.sign(self.mantissa)
        return sign if self.scale is None else np.where(np.isnan(self.scale), np.nan, sign)

    def narrowed(self) -> Wide:
        """The same numbers, without a scale if they all fit."""
        if self.scale is None:
            return self
        try:
            return Wide(_expand(self.mantissa, self.scale))
        except FloatingPointError:
            return self

    def map(self, rearrange: Callable[[Array], Array]) -> Wide:
        return Wide(rearrange(self.mantissa), None if self.scale is None else rearrange(self.scale))

    def scaled_to(self, scale: Array) -> Array:
        """The numbers over exp(scale)."""
        gap = -scale if self.scale is None else self.scale - scale
        return self.mantissa * np.exp(np.minimum(gap, 709.0))

    def __neg__(self) -> Wide:
        return Wide(-self.mantissa, self.scale)

    def __abs__(self) -> Wide:
        return Wide(np.abs(self.mantissa), self.scale)

    def __mul__(self, other: Wide) -> Wide:
        try:
            mantissa = _multiply(self.mantissa, other.mantissa)
        except FloatingPointError:
            return from_log(
                self.log_abs() + other.log_abs(), np.sign(self.mantissa) * np.sign(other.mantissa)
            )
        if self.scale is None:
            return Wide(mantissa, other.scale)
        return Wide(mantissa, self.scale if other.scale is None else self.scale + other.scale)

    def __add__(self, other: Wide) -> Wide:
        first, second, scale = aligned(self, other)
        return Wide(first + second, scale)

    def __sub__(self, other: Wide) -> Wide:
        return self + -other

    def __pow__(self, exponent: Array) -> Wide:
        try:
            mantissa = _power(self.mantissa, exponent)
        except FloatingPointError:
            log = np.where(exponent == 0, 0.0, exponent * self.log_abs())
            return from_log(log, np.where(self.mantissa > 0, 1.0, np.sign(self.mantissa) ** exponent))
        return Wide(mantissa, None if self.scale is None else _bounded(self.scale * exponent))


ZERO = Wide(np.float64(0.0))
ONE = Wide(np.float64(1.0))


def _bounded(log: Array) -> Array:
    return np.minimum(np.maximum(log, -LOG_LIMIT), LOG_LIMIT)


def from_log(log: Array, sign: Array = ONE.mantissa) -> Wide:
    return Wide(sign, _bounded(log))


def aligned(first: Wide, second: Wide) -> tuple[Array, Array, Array]:
    """Two mantissas, and the scale that they share."""
    first, second = first.narrowed(), second.narrowed()
    if first.scale is None and second.scale is None:
        return first.mantissa, second.mantissa, None
    scale = _bounded(np.maximum(first.log_abs(), second.log_abs()))
    return first.scaled_to(scale), second.scaled_to(scale), scale


def choose(condition: Array, chosen: Wide, otherwise: Wide) -> Wide:
    mantissa = np.where(condition, chosen.mantissa, otherwise.mantissa)
    if chosen.scale is None and otherwise.scale is None:
        return Wide(mantissa)
    scales = [0.0 if part.scale is None else part.scale for part in (chosen, otherwise)]
    return Wide(mantissa, np.where(condition, *scales))


def stack(columns: Sequence[Wide], shape: tuple[int, ...]) -> Wide:
    """The columns along a new first axis, each broadcast to `shape`."""
    stacked = Wide(np.empty((len(columns), *shape)), np.zeros((len(columns), *shape)))
    for index, column in enumerate(columns):
        stacked.mantissa[index] = column.mantissa
        if column.scale is not None:
            stacked.scale[index] = column.scale
    return stacked


def by_row(numbers: Wide) -> Wide:
    """The same numbers with one scale along the last axis, that of the largest."""
    if numbers.scale.shape[-1] == 1:
        return numbers
    log = numbers.log_abs()
    scale = _bounded(np.fmax.reduce(log, axis=-1, keepdims=True, initial=-np.inf))
    return Wide(np.sign(numbers.mantissa) * np.exp(log - scale), scale)


def elementwise(function: Callable[..., Array]) -> Callable[..., Wide]:
    """A function of plain arrays, as one of wide numbers. It suits a value that cannot overflow."""
    return lambda *args: Wide(function(*(arg.plain() for arg in args)))


def through_zero(function: Callable[[Wide], Wide], slope: float = 1.0) -> Callable[[Wide], Wide]:
    """For a function that vanishes at 0 with this slope, keep the arguments that are too small for a float."""

    def value(z: Wide) -> Wide:
        if z.scale is None:
            return function(z)
        return choose(z.log_abs() < -200, z * Wide(np.float64(slope)), function(z))

    return value
