"""The integrals and sums of one formula at one point, in ball arithmetic."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sympy as sp
from flint import arb, ctx

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_rule import BallRule
from jeffreys_sym.numerics.balls.ball_values import Point
from jeffreys_sym.numerics.balls.line_integrands import LineIntegrands, is_infinite
from jeffreys_sym.numerics.custom_operations import free_symbols
from jeffreys_sym.numerics.precision import precision
from jeffreys_sym.numerics.quadrature import scaled_estimate
from jeffreys_sym.numerics.quadrature.problems import nested_integral, range_of
from jeffreys_sym.numerics.translation import Translator

_GUARD_BITS = 48
"""The working precision exceeds the goal by this, for the rounding of many terms."""


def _not_converged() -> ConvergenceError:
    return ConvergenceError(
        "An integral or sum did not converge at these arguments.", "Check that it is finite there."
    )


class _Outermost(NamedTuple):
    """An `Integral` or `Sum` in its outermost variable. Any others are inside the body."""

    body: sp.Expr
    x: sp.Symbol
    low: sp.Expr
    high: sp.Expr


@lru_cache(maxsize=256)
def _outermost(expr: sp.Expr) -> _Outermost:
    body, over = range_of(expr)
    outer, *inner = ((r.symbol, r.low, r.high) for r in over.ranges)
    return _Outermost(expr.func(body, *reversed(inner)) if inner else body, *outer)


class Integrator:
    """Gives balls whose radius holds an estimate of the error, at about `goal` bits of the magnitude.

    It serves one set of `values`, and remembers its integrals while the caller raises the precision. An integral
    that evidently diverges is infinite if it is among `may_diverge`, and is otherwise an error.
    """

    def __init__(
        self, goal: int, values: Mapping[sp.Symbol, Any], may_diverge: Container[sp.Expr] = ()
    ) -> None:
        self._values, self._may_diverge = values, may_diverge
        self._first_results: dict[sp.Expr, arb] = {}
        self._float_cuts: dict[sp.Expr, tuple[list[float], bool]] = {}
        self._translators: dict[sp.Symbol, Translator] = {}
        self.is_exact = True
        """Whether no error but rounding has come in so far."""
        self.aim(goal)

    def aim(self, goal: int) -> None:
        """Set the accuracy, and forget the integrals that were computed to the last one."""
        self.goal = goal
        self._totals: dict[sp.Expr, arb] = {}
        self._lines: dict[tuple[sp.Expr, ...], LineIntegrands] = {}

    def midpoint(self, point: Point, expr: sp.Expr) -> arb:
        """The value, as if the quadrature had no error."""
        total = self(point, expr)
        return total.mid() if expr in self._totals else total

    def __call__(self, point: Point, expr: sp.Expr) -> arb:
        _, x, low, high = _outermost(expr)
        if isinstance(expr, sp.Sum) and not (low.is_infinite or high.is_infinite):
            return self._total(self._line(point, x), expr, ctx.prec - _GUARD_BITS)
        if any(point.values.get(s) is not self._values.get(s) for s in free_symbols(expr)):
            self.is_exact = False  # it changes with an outer variable, so it is not kept
            return self._total(self._line(point, x), expr, self.goal)
        if expr not in self._totals:
            if (x, low, high) not in self._lines:
                self._lines[x, low, high] = self._line(point, x)
            self._totals[expr] = self._confirmed(self._lines[x, low, high], expr)
            self.is_exact &= self._totals[expr].is_exact()
        return self._totals[expr]

    def _line(self, point: Point, x: sp.Symbol) -> LineIntegrands:
        if x not in self._translators:
            self._translators[x] = Translator(nested_integral, [x])
        return LineIntegrands(point, self._translators[x], self._translators[x](x))

    def _confirmed(self, line: LineIntegrands, expr: sp.Expr) -> arb:
        """The integral, which must agree with the quadrature in floats, and with itself at a lower goal."""
        # The quadrature in floats takes numbers, so it is given each sum over the data as one.
        sums = (s for s in expr.atoms(sp.Sum) if s.has(sp.Indexed) and s.free_symbols <= expr.free_symbols)
        statistics = {sp.Dummy(real=True): total for total in sums if total != expr}
        plain = expr.xreplace({total: symbol for symbol, total in statistics.items()})
        values = [line.point()(statistics.get(symbol, symbol)) for symbol in free_symbols(plain)]
        if expr not in self._float_cuts:
            self._float_cuts[expr] = nested_integral(plain).cuts(list(map(float, values)))
        cuts, has_remote_mass = self._float_cuts[expr]
        total = self._total(line, expr, self.goal, cuts)
        first = self._first_results.setdefault(expr, total)
        if is_infinite(total):
            return total
        if first is total:
            _compare_with_floats(plain, values, total, must_confirm=has_remote_mass)
        elif abs(total - first) > 1000 * first.rad():
            raise _not_converged()
        return total

    def _total(self, line: LineIntegrands, expr: sp.Expr, goal: int, cuts: Sequence[float] = ()) -> arb:
        body, x, low, high = _outermost(expr)
        rule, node = BallRule(line, line.translate(body), goal), line.translate
        with precision(goal + _GUARD_BITS):
            if isinstance(expr, sp.Integral):
                total = rule.integral(node(low), node(high), cuts)
            elif low.is_infinite:
                mirror = BallRule(line, node(body.xreplace({x: -x})), goal)
                total = mirror.series(node(sp.S.One if high.is_infinite else -high), [-cut for cut in cuts])
                total += rule.series(line.graph.zero, cuts) if high.is_infinite else 0
            else:
                total = (
                    rule.series(node(low), cuts)
                    if high.is_infinite
                    else rule.finite_sum(node(low), node(high))
                )
        if not (total.is_finite() or (is_infinite(total) and expr in self._may_diverge)):
            raise _not_converged()
        return total


def _compare_with_floats(expr: sp.Expr, values: Sequence[arb], total: arb, must_confirm: bool) -> None:
    """The rule's own error cannot show a peak that it missed, but the quadrature in floats samples elsewhere.

    That quadrature may fail, as it often does where balls are needed. With `must_confirm`, it may not.
    """
    if not must_confirm and any(value != float(value) for value in values):
        return  # the rounded arguments are another problem
    found = scaled_estimate(expr, free_symbols(expr), *map(float, values), tolerance=1e-7)
    rough, error, magnitude, scale = map(float, found)
    allowed = (1e-6 + 1e-14 * abs(scale)) * magnitude + 100 * error
    if must_confirm and not (error < 1e-3 * magnitude or abs(rough) <= error < float("inf")):
        raise ConvergenceError(
            f"{expr} may have mass too near an end of its range, or too far out, to be found."
        )
    if abs(scale) < 1e12 and abs(total / arb(scale).exp() - rough) > allowed + 1e-300:
        raise ConvergenceError(f"Two quadratures of {expr} disagree at these arguments, so we give neither.")
