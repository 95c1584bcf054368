"""Proving at export that a log-density's error bound holds, so that its source need not compute the bound.

The plan is run in interval arithmetic. Rounding is monotonic, so the intervals enclose what the printed code
would compute. One argument's range is subdivided, and the others are taken whole, which serves wherever
they enter only through their logarithms.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan.planning import Plan
from jeffreys_sym.numerics.wide import Array

Interval = tuple[Any, Any]
"""Arrays of low and of high ends. NaN is unknown. A truth value is (certainly true, possibly true)."""
_DECADES = 10.0 ** np.arange(-300, 301, 10)
_ORDINARY = 1e100
"""Only arguments larger than this, or smaller than its reciprocal, may be left out of what is proved."""
_PARTS = 16
"""An interval that fails is cut into this many, so that a proof needs few rounds."""
_MOST_INTERVALS = 100_000
"""A proof that needs more would take over a tenth of a second, and probably does not exist."""


class Proved(NamedTuple):
    """The bound holds, and the value is finite, wherever this argument is between these limits."""

    argument: Node
    low: float
    high: float
    """Either is infinite if the argument may go to that end of its range."""


class _Unprovable(Exception):
    """The plan has an operation that intervals are not taken through."""


@np.errstate(all="ignore")
def settled(plan: Plan) -> list[Proved] | None:
    """The limits, if there are any, within which a log-density is accurate. None if there is no proof."""
    if not plan.is_log or (excess := plan.excesses[0]) is None:
        return None
    whole = {node: _floats_in(*box) for node, box in zip(plan.inputs, plan.box, strict=True)}

    def holds(inputs: Mapping[Node, Interval]) -> Any:
        (_, most), ends = _enclosures([excess, plan.values[0]], {**whole, **inputs})
        return (most <= 0) & np.isfinite(ends[0]) & np.isfinite(ends[1])

    try:
        if holds({}):
            return []
        for argument in (node for node in reachable([excess]) if node.op == "input"):
            found = _proved_limits(lambda *ends, x=argument: holds({x: ends}), *whole[argument])
            if found is not None:
                return [Proved(argument, *found)]
    except _Unprovable:
        pass
    return None


def _floats_in(low: float, low_closed: bool, high: float, high_closed: bool) -> Interval:
    return np.float64(low if low_closed else math.nextafter(low, high)), np.float64(
        high if high_closed else math.nextafter(high, low)
    )


def _proved_limits(holds: Callable[..., Any], low: float, high: float) -> tuple[float, float] | None:
    """How far towards each end of [low, high] the test can be proved. Infinite if it is all the way."""
    points = np.concatenate([-_DECADES[::-1], _DECADES])
    points = np.array([low, *points[(low < points) & (points < high)], high])
    passed = np.flatnonzero(holds(points, points) & np.ones(len(points), dtype=bool))
    is_ordinary = (np.abs(points) >= 1 / _ORDINARY) & (np.abs(points) <= _ORDINARY)
    if len(passed) < 2 or is_ordinary[: passed[0]].any() or is_ordinary[passed[-1] + 1 :].any():
        return None
    if not _holds_between(holds, points[passed[0] : passed[-1] + 1]):
        return None
    first, last = points[passed[0]], points[passed[-1]]
    return -math.inf if first == low else float(first), math.inf if last == high else float(last)


def _holds_between(holds: Callable[..., Any], points: Array) -> bool:
    """Whether the test holds from the first point to the last. An interval that fails it is subdivided."""
    lows, highs, work = points[:-1], points[1:], 0
    while len(lows):
        work += len(lows)
        if work > _MOST_INTERVALS or not np.all(holds(lows, lows)):
            return False
        failed = ~holds(lows, highs)
        edges = np.linspace(lows[failed], highs[failed], _PARTS + 1, axis=-1)
        lows, highs = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    return True


def _enclosures(roots: Sequence[Node], inputs: Mapping[Node, Interval]) -> list[Interval]:
    found = dict(inputs)
    for node in reachable(roots):
        if node not in found:
            found[node] = _enclosure(node, *(found[arg] for arg in node.args))
    return [found[root] for root in roots]


def _enclosure(node: Node, *args: Interval) -> Interval:
    op = node.op
    if op in ("number", "rounded", "truth"):
        return np.asarray(node.data), np.asarray(node.data)
    if op in _INCREASING:
        low, high = (node.operation.in_floats()(*ends) for ends in zip(*args, strict=True))
        return low, high
    if op == "mul" and node.args[0] is node.args[1]:
        return _product(*[_magnitude(args[0])] * 2)
    if op == "polynomial":
        constants = [(c, c) for c in reversed(node.data[0])]
        return reduce(lambda total, c: _sum(_product(total, args[0]), c), constants)
    if op == "routine" and node.data.body and not node.data.rule:
        inputs, output = node.data.define(len(args), "")
        return _enclosures([output], dict(zip(inputs, args, strict=True)))[0]
    if op not in _RULES:
        raise _Unprovable
    return _RULES[op](*args)


def _sum(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def _hull(values: Sequence[Array]) -> Interval:
    return reduce(np.minimum, values), reduce(np.maximum, values)


def _product(a: Interval, b: Interval) -> Interval:
    return _hull([x * y for x in a for y in b])


def _quotient(a: Interval, b: Interval) -> Interval:
    unknown_at_poles = np.where((b[0] > 0) | (b[1] < 0), 1.0, np.nan)
    return _hull([x / y * unknown_at_poles for x in a for y in b])


def _magnitude(a: Interval) -> Interval:
    return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])


def _either(test: Interval, then: Interval, otherwise: Interval) -> Interval:
    both = _hull([*then, *otherwise])
    low, high = (np.where(test[0], then[k], np.where(test[1], both[k], otherwise[k])) for k in (0, 1))
    return low, high


_INCREASING = {"add", "max", "min", "and", "or", "exact", "truncated"}
_INCREASING |= {"sqrt", "exp", "expm1", "log", "log1p", "tanh"}
"""These never decrease in any argument."""
_RULES: dict[str, Callable[..., Interval]] = {
    "sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "neg": lambda a: (-a[1], -a[0]),
    "mul": _product,
    "div": _quotient,
    "abs": _magnitude,
    "where": _either,
    "lt": lambda a, b: (a[1] < b[0], ~(a[0] >= b[1])),
    "le": lambda a, b: (a[1] <= b[0], ~(a[0] > b[1])),
    "not": lambda a: (~a[1], ~a[0]),
}
