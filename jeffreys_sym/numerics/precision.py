"""The working precision of ball arithmetic, and the two ways in which a formula can lack a value."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import mpmath
from flint import arb, ctx

_LOCK = threading.RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """FLINT has one precision for the whole process, so threads take turns, and we put it back."""
    with _LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


class SingularPoint(ArithmeticError):
    """The formula divides by an exact zero, or the like. It may still have a limit."""


class NotReal(ArithmeticError):
    """The formula has no real value here."""


def within(x: arb, low: float, high: float = math.inf) -> arb:
    """The ball itself, unless all of it lies outside a function's real domain [low, high]."""
    if x < low or x > high:
        raise NotReal
    return x


def to_mpf(x: arb | float) -> mpmath.mpf:
    """The midpoint of a ball, unrounded."""
    if isinstance(x, float):
        return mpmath.mpf(x)
    mantissa, exponent = x.mid().man_exp()
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))
