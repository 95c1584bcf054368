"""The integrals and sums of one formula at one point, in ball arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb, ctx

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_rule import BallRule
from jeffreys_sym.numerics.balls.ball_values import Point
from jeffreys_sym.numerics.balls.line_integrands import LineIntegrands, is_infinite
from jeffreys_sym.numerics.custom_operations import free_symbols
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.precision import precision
from jeffreys_sym.numerics.quadrature import scaled_estimate
from jeffreys_sym.numerics.quadrature.oscillating import may_oscillate, with_waves_averaged
from jeffreys_sym.numerics.quadrature.problems import at_point, nested_integral, range_of
from jeffreys_sym.numerics.translation import Translator
from jeffreys_sym.numerics.wide import Wide

_GUARD_BITS = 48
"""The working precision exceeds the goal by this, for the rounding of many terms."""
_WINDOW_GUARD_BITS = 16
"""The waves in a tail are averaged out to this many bits beyond the goal, as no radius counts what is left."""
_LARGEST_EXACT = 1000
"""SymPy works out powers and factorials of exact numbers in full, so the prover is given none above this."""
_OPEN = sp.Integral, sp.Sum

DivergenceProver = Callable[[sp.Expr], int]
"""For an integral or sum with no free symbols, ±1 if it is proved to be ±∞, and otherwise 0."""


def no_proof(_: sp.Expr) -> int:
    return 0


def _not_converged() -> ConvergenceError:
    return ConvergenceError("An integral or sum did not converge.", "Check that it is finite there.")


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
    that diverges is infinite if it is among `may_diverge`, and is otherwise an error. Divergence is either evident
    from the integrand's growth, or is proved by `sign_if_infinite`.
    """

    def __init__(
        self,
        goal: int,
        values: Mapping[sp.Symbol, Any],
        may_diverge: Container[sp.Expr] = (),
        sign_if_infinite: DivergenceProver = no_proof,
    ) -> None:
        self._values, self._may_diverge, self._sign_if_infinite = values, may_diverge, sign_if_infinite
        self._first_results: dict[sp.Expr, arb] = {}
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
        if (first := self._first_results.get(expr)) is not None:
            total = first if is_infinite(first) else self._total(line, expr, self.goal)
            if abs(total - first) > 1000 * first.rad():
                raise _not_converged()
            return total
        in_floats = _InFloats(line.point(), expr)
        if not in_floats.has_converged and (sign := in_floats.sign_by(self._sign_if_infinite)):
            total = self._allowed(arb(sign * math.inf), expr)
        elif not is_infinite(total := self._total(line, expr, self.goal)):
            in_floats.confirm(total)
        return self._first_results.setdefault(expr, total)

    def _total(self, line: LineIntegrands, expr: sp.Expr, goal: int) -> arb:
        parts = None
        if may_oscillate(expr) and not expr.has(sp.Indexed):
            at = at_point(_InFloats(line.point(), expr).values)
            parts = with_waves_averaged(expr, at, goal + _WINDOW_GUARD_BITS, may_nest=False)
        with precision(goal + _GUARD_BITS):
            if parts is None:
                return self._allowed(_by_rule(line, expr, goal), expr)
            totals = (_by_rule(self._line(line.point(), _outermost(part).x), part, goal) for part in parts)
            return self._allowed(sum(totals, arb(0)), expr)

    def _allowed(self, total: arb, expr: sp.Expr) -> arb:
        if not (total.is_finite() or (is_infinite(total) and expr in self._may_diverge)):
            raise _not_converged()
        return total


def _by_rule(line: LineIntegrands, expr: sp.Expr, goal: int) -> arb:
    (body, x, low, high), node = _outermost(expr), line.translate
    rule = BallRule(line, node(body), goal)
    if isinstance(expr, sp.Sum) and not (low.is_infinite or high.is_infinite):
        return rule.finite_sum(node(low), node(high))
    for bound in (low, high):
        line.point()(bound)  # raises where it has no value
    cuts, _ = _InFloats(line.point(), expr).cuts
    if isinstance(expr, sp.Integral):
        return rule.integral(node(low), node(high), cuts)
    if not low.is_infinite:
        return rule.series(node(low), cuts)
    mirror = BallRule(line, node(body.xreplace({x: -x})), goal)
    total = mirror.series(node(sp.S.One if high.is_infinite else -high), [-cut for cut in cuts])
    return total + rule.series(line.graph.zero, cuts) if high.is_infinite else total


class _InFloats:
    """An integral at the floats nearest to a point. Each sum over the data in it is one number."""

    def __init__(self, point: Point, expr: sp.Expr) -> None:
        sums = (s for s in expr.atoms(sp.Sum) if s.has(sp.Indexed) and s.free_symbols <= expr.free_symbols)
        statistics = {sp.Dummy(real=True): total for total in sums if total != expr}
        self._expr = expr.xreplace({total: symbol for symbol, total in statistics.items()})
        balls = {symbol: point(statistics.get(symbol, symbol)) for symbol in free_symbols(self._expr)}
        self._floats = {symbol: float(value) for symbol, value in balls.items()}
        self._is_rounded = any(value != float(value) for value in balls.values())
        self._fractions = {s: x for s in balls if isinstance(x := point.values.get(s), sp.Rational)}
        self.values = {symbol: Wide(np.array([value])) for symbol, value in self._floats.items()}

    @cached_property
    def cuts(self) -> tuple[list[float], bool]:
        """The places to cut, and whether others are too remote to be floats."""
        return nested_integral(self._expr).cuts(self.values)

    @cached_property
    def _estimate(self) -> tuple[float, ...]:
        found = scaled_estimate(self._expr, list(self._floats), *self._floats.values(), tolerance=1e-7)
        return tuple(map(float, found))

    @property
    def has_converged(self) -> bool:
        value, error, magnitude, _ = self._estimate
        return error < 1e-3 * magnitude or abs(value) <= error < math.inf

    def sign_by(self, sign_if_infinite: DivergenceProver) -> int:
        """What a prover finds at the point itself, if its numbers are all known exactly."""
        is_exact = not self._is_rounded or len(self._fractions) == len(self._floats)
        if not (is_exact and all(map(math.isfinite, self._floats.values()))):
            return 0
        parts = (e for e in subexpressions(self._expr) if isinstance(e, sp.Expr) and not e.has(*_OPEN))
        constants = (e for e in parts if e.free_symbols <= self._floats.keys() and e.is_finite is not False)
        if not all(abs(at_point(self.values).value(e)) < _LARGEST_EXACT for e in constants):
            return 0
        numbers = {symbol: sp.Rational(value) for symbol, value in self._floats.items()}
        return sign_if_infinite(self._expr.subs(numbers | self._fractions))

    def confirm(self, total: arb) -> None:
        """The ball rule's own error cannot show a peak that it missed, but the quadrature in floats samples elsewhere.

        That quadrature may fail, as it often does where balls are needed, unless the mass may be remote.
        """
        _, has_remote_mass = self.cuts
        if self._is_rounded and not has_remote_mass:
            return  # the rounded arguments are another problem
        if has_remote_mass and not self.has_converged:
            raise ConvergenceError(
                f"{self._expr} may have mass too near an end of its range, or too far out, to be found."
            )
        rough, error, magnitude, scale = self._estimate
        allowed = (1e-6 + 1e-14 * abs(scale)) * magnitude + 100 * error
        if abs(scale) < 1e12 and abs(total / arb(scale).exp() - rough) > allowed + 1e-300:
            raise ConvergenceError(f"Two quadratures of {self._expr} disagree, so we give neither.")
