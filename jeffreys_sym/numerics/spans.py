"""Interval arithmetic in floats, by which each node of a plan knows bounds on its value.

The bounds choose between formulas, for instance where a sign is known. They are not rounded outward.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

INF = math.inf
Interval = tuple[float, float]


class Bounded(Protocol):
    """A value that lies in [low, high]."""

    low: float
    high: float


def _ordered(low: float, high: float) -> Interval:
    return (-INF if math.isnan(low) else low), (INF if math.isnan(high) else high)


def of_sum(a: Bounded, b: Bounded) -> Interval:
    return _ordered(a.low + b.low, a.high + b.high)


def of_difference(a: Bounded, b: Bounded) -> Interval:
    return _ordered(a.low - b.high, a.high - b.low)


def _times(a: Bounded, ends: list[float], is_square: bool) -> Interval:
    corners = [x * y if x and y else 0.0 for x in (a.low, a.high) for y in ends]
    return max(min(corners), 0 if is_square else -INF), max(corners)


def of_product(a: Bounded, b: Bounded) -> Interval:
    return _times(a, [b.low, b.high], a is b)


def of_quotient(a: Bounded, b: Bounded) -> Interval:
    if b.low < 0 < b.high or math.isnan(b.low):
        return -INF, INF
    pole = INF if b.low >= 0 else -INF
    return _times(a, [1 / x if x else pole for x in (b.low, b.high)], a is b)


def of_pick(pick: Callable[[float, float], float]) -> Callable[[Bounded, Bounded], Interval]:
    """The rule for the larger or the smaller of two values."""
    return lambda a, b: (pick(a.low, b.low), pick(a.high, b.high))


def positive_if_first_is(first: Bounded, *_: Bounded) -> Interval:
    return (0, INF) if first.low >= 0 else (-INF, INF)


def increasing(function: Callable[[float], float], start: float = -INF) -> Callable[[Bounded], Interval]:
    """The rule for a function that is defined from `start` on, and never decreases."""

    @np.errstate(all="ignore")
    def span(a: Bounded) -> Interval:
        return float(function(max(a.low, start))), float(function(max(a.high, start)))

    return span
