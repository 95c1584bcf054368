"""Running a graph in ball arithmetic, which carries a rigorous error with each number."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.quadrature.problems import nested_integral
from jeffreys_sym.numerics.translation import PIECEWISE, Translator

Ball = Any
"""An `arb`, or a Python float for an infinity or NaN."""

ZERO_BITS = 2200
"""A sum whose terms cancel by this many bits more than its arguments hold is taken to be zero. It spans the
whole range of floats, so what is lost would have underflowed."""

_NAMED_CONSTANTS: dict[sp.Expr, Callable[[], arb]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}
_NEAR = arb(2) ** -8
_DECIDED_AT_ZERO = frozenset({"pow", "log", "sign", "positive"})
"""The operations for which it matters whether the first argument is exactly zero."""


def ball(x: arb | sp.Rational | Fraction | float) -> arb:
    """A number as a ball. A fraction is rounded anew at each precision."""
    return arb(x.numerator) / x.denominator if isinstance(x, sp.Rational | Fraction) else arb(x)


class Point:
    """Values for the symbols, and the balls that have been computed from them. Use it inside one `precision`.

    `accumulate` gives the value of an `Integral` or a `Sum`. With `last`, the precision is so high that a divisor
    or a difference that may be zero is taken to be. The pieces of a formula are chosen at `anchor`, if there is
    one, so that a limit stays on its own piece. Points that share a `translate` share its graph.
    """

    def __init__(
        self,
        values: Mapping[Any, Any],
        accumulate: Callable[[Point, sp.Expr], Ball] | None = None,
        *,
        last: bool = False,
        anchor: Point | None = None,
        translate: Translator | None = None,
    ) -> None:
        self.values, self.accumulate, self.last, self.anchor = values, accumulate, last, anchor
        self.translate = translate or Translator(nested_integral, given=values)
        self.known: dict[Node, arb] = {}
        self._outer, self._level = self, -1

    def at(self, more: Mapping[sp.Symbol, Any]) -> Point:
        """A point with these values added or changed, at which nothing has been computed yet."""
        anchor = self.anchor and self.anchor.at(more)
        values = {**self.values, **more}
        return Point(values, self.accumulate, last=self.last, anchor=anchor, translate=self.translate)

    def inner(self, variable: Node, value: arb) -> Point:
        """The point with a value for a variable of integration. What is free of it is still computed here."""
        point = Point({**self.values, variable.data: value}, self.accumulate, translate=self.translate)
        point._outer, point._level = self, variable.level
        return point

    def remember(self, expr: sp.Basic, value: Ball) -> None:
        self.known[self.translate(expr)] = arb(value)

    def __call__(self, expr: sp.Basic) -> Ball:
        """The value. Raises `NotReal` or `SingularPoint` where there is none."""
        value = self[self.translate(expr)]
        return math.inf if value == math.inf else -math.inf if value == -math.inf else value

    def holds(self, condition: sp.Basic) -> bool | None:
        """None if the precision is too low to tell."""
        return _truth(self[self.translate(condition)])

    def __getitem__(self, node: Node) -> arb:
        value = self.known.get(node)
        if value is None:
            if node.level < self._level:
                return self._outer[node]
            value = self.known[node] = self._compute(node)
        return value

    def _compute(self, node: Node) -> arb:
        op, args = node.op, node.args
        if op == "mul":
            return self[args[0]] * self[args[1]]
        if op == "add":
            total = self[args[0]] + self[args[1]]
            return self._without_cancelling(node, total) if args[0].op == "number" else total
        if op == "where":
            return self._chosen(node)
        if op == "nested":
            if self.accumulate is None:
                raise NotReal
            integral = node.data
            return arb(
                self(integral.expr.diff(integral.slope))
                if integral.slope
                else self.accumulate(self, integral.expr)
            )
        if op == "input":
            if node.data not in self.values:
                raise NotReal
            return ball(self.values[node.data])
        if op in ("number", "rounded"):
            return ball_of_number(node)
        balls = [self[arg] for arg in args]
        if op == "log" and abs(balls[0] - 1) < _NEAR:
            return self._less_one(args[0]).log1p()
        is_doubtful = self.last and op in _DECIDED_AT_ZERO and balls[0].is_finite() and balls[0].contains(0)
        if is_doubtful and not (op == "pow" and balls[1] > 0):
            balls[0] = arb(0)
        if (function := node.operation.ball) is None:
            raise UnsupportedError("This derivative of an integral has no value beyond float64.")
        return function(*balls)

    def _without_cancelling(self, node: Node, total: arb) -> arb:
        """c - c·t for t near 1. No precision could follow 1 - (1 - exp(-x))^a to large x."""
        number, term = node.args
        if abs(total) < _NEAR and (term.op != "mul" or term.args[0].op == "number"):
            factor, rest = (term.args[0].data, term.args[1]) if term.op == "mul" else (1, term)
            if factor == -number.data:
                return factor * self._less_one(rest)
        return total

    def _less_one(self, node: Node) -> arb:
        """The value less 1, with all its digits if the node's operands show why it is near 1."""
        op, args = node.op, node.args
        if op == "exp":
            return self[args[0]].expm1()
        if op == "add" and args[0].number == 1:
            return self[args[1]]
        if op == "pow" and abs(self[args[0]] - 1) < _NEAR:
            return (self[args[1]] * self._less_one(args[0]).log1p()).expm1()
        if op == "mul" and abs(self[args[0]] - 1) < _NEAR:
            return self._less_one(args[0]) * self[args[1]] + self._less_one(args[1])
        return self[node] - 1

    def _chosen(self, node: Node) -> arb:
        condition, then, otherwise = node.args
        judge = self._outer if condition.level < self._level else self
        holds = _truth(((node.data == PIECEWISE and judge.anchor) or judge)[condition])
        if holds is not None:
            return self[then if holds else otherwise]
        try:
            return self[then].union(self[otherwise])
        except (NotReal, SingularPoint):
            return arb.nan()


def _truth(value: arb) -> bool | None:
    return not value.is_zero() if value.is_exact() and value.is_finite() else None


def ball_of_number(node: Node) -> arb:
    """The ball of a leaf that is a number."""
    if isinstance(node.data, float):
        if math.isnan(node.data):
            raise NotReal
        return arb(node.data, 0 if node.op == "number" else math.ulp(node.data))
    return ball(node.data) if isinstance(node.data, Fraction) else _NAMED_CONSTANTS[node.data]()


def _nearest_float(expr: sp.Expr, values: Mapping[sp.Symbol, float]) -> tuple[float, bool]:
    point = Point(values)
    for bits in (128, 2048):
        with precision(bits):
            try:
                value = point.at({})(expr)
            except (NotReal, SingularPoint):
                return math.nan, True
            if isinstance(value, float):
                return value, True
            if value.rel_accuracy_bits() > 60:
                break
    if value.rel_accuracy_bits() <= 0:
        return (0.0 if value.is_finite() and value.abs_upper() < 1e-300 else math.nan), False
    return float(value), bool(value == float(value))


@lru_cache(maxsize=4096, typed=True)
def constant(expr: sp.Expr) -> tuple[float, bool]:
    """The nearest float to a number, and whether it is exact."""
    return _nearest_float(expr, {})


def value_at(expr: sp.Expr, values: Mapping[sp.Symbol, float]) -> float:
    """The float value of a closed form, however its terms cancel. It is NaN where none is found."""
    return _nearest_float(expr, values)[0]
