"""Bounds on an expression over a whole box of its symbols, for proofs by subdivision.

A ball is a poor bound on a wide range, so each value is a pair of exact ends. A monotonic operation is computed at
the ends, and any other on the ball that covers them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import sympy as sp
from flint import arb

from jeffreys_sym.numerics.balls.ball_values import ball_of_number
from jeffreys_sym.numerics.exact_graph import SUMS, is_number
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.spans import Interval
from jeffreys_sym.numerics.translation import Translator

_Ends = tuple[arb, arb]


@lru_cache(maxsize=64)
def _translated(expr: sp.Basic) -> Node:
    return Translator(nested=lambda integral: integral)(expr)


def enclose(expr: sp.Basic, box: Mapping[sp.Symbol, Interval]) -> Interval:
    """Floats between which the value lies, wherever each symbol is strictly between its two bounds.

    A bound may be infinite, and an infinite result may be a pole inside the box. Both results are NaN unless
    the expression is provably real over the whole box. A condition is 1 where it holds and 0 where it does not.
    """
    with precision(64):
        try:
            low, high = _Box(box)[_translated(expr)]
        except (NotReal, SingularPoint):
            return math.nan, math.nan
        below, above = float(low), float(high)
        return (
            below if below <= low else math.nextafter(below, -math.inf),
            above if above >= high else math.nextafter(above, math.inf),
        )


class _Box(dict[Node, _Ends]):
    def __init__(self, box: Mapping[sp.Symbol, Interval]) -> None:
        self._box = box

    def __missing__(self, node: Node) -> _Ends:
        low, high = self._compute(node)
        self[node] = (arb(0) if node.low == 0 and low < 0 else low), high
        return self[node]

    def _compute(self, node: Node) -> _Ends:
        op, args = node.op, node.args
        if op == "input":
            return _hull([arb(end) for end in self._box[node.data]])
        if is_number(node):
            return _hull([ball_of_number(node)])
        if op == "where":
            least, most = self[args[0]]
            branches = [*([args[1]] if most > 0 else []), *([args[2]] if least < 1 else [])]
            return _hull([end for branch in branches for end in self[branch]])
        if op in ("nested", "custom"):  # their errors are estimates
            raise NotReal
        ends = [self[arg] for arg in args]
        if op in SUMS:
            return _hull([ends[0][0] + ends[1][0], ends[0][1] + ends[1][1]])
        if op in ("mul", "and"):
            return _product(*ends)
        if op == "pow":
            return _power(*ends)
        if op == "log":
            return _log(*ends)
        function = node.operation.ball
        assert function is not None
        if node.operation.increasing:
            return _hull([function(end) for end in ends[0]])
        value, span = function(*(low.union(high) for low, high in ends)), node.operation.span
        if op in ("sin", "cos") and not callable(span):
            return value.lower().max(span[0]), value.upper().min(span[1])
        return _hull([value])


def _hull(balls: Sequence[arb]) -> _Ends:
    if not all(x.is_finite() or abs(x) == math.inf for x in balls):
        raise NotReal
    return min(x.lower() if x.is_finite() else x for x in balls), max(
        x.upper() if x.is_finite() else x for x in balls
    )


def _product(first: _Ends, second: _Ends) -> _Ends:
    """An infinite end is never reached, so its product with 0 is 0."""
    return _hull([arb(0) if a.is_zero() or b.is_zero() else a * b for a in first for b in second])


def _log(argument: _Ends) -> _Ends:
    if argument[0] < 0 or argument[1] <= 0:
        raise NotReal
    return _hull([arb(-math.inf) if end.is_zero() else end.log() for end in argument])


def _power(base: _Ends, exponent: _Ends) -> _Ends:
    (low, high), (n, other) = base, exponent
    if n != other or not n.is_integer():
        return _hull([end.exp() for end in _product(exponent, _log(base))])
    if n < 0:
        if low < 0 < high or low == high == 0:
            raise SingularPoint
        pole = arb(math.inf if high > 0 else -math.inf)
        return _power(_hull([pole if end.is_zero() else 1 / end for end in base]), (-n, -n))
    return _hull([low**n, high**n, *([arb(0)] if low < 0 < high else [])])
