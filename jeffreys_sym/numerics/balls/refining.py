"""Raising the precision, and the accuracy of the integrals, until the ball of a formula is small."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import sympy as sp
from flint import arb

from jeffreys_sym import budget
from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_values import ZERO_BITS, Ball, Point
from jeffreys_sym.numerics.balls.precise_integrals import DivergenceProver, Integrator
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision

Values = dict[sp.Symbol, Any]
"""For each symbol an `arb` or a rational, or for a symbol with a value for each observation a list of them."""

_GUARD_BITS, _GOAL_GUARD_BITS = 64, 36
"""How far the first working precision, and the first goal of the integrals, exceed the bits that are wanted."""
_MOST_CANCELLED_BITS = ZERO_BITS // 2 + 16
"""How far integrals may cancel each other. It reaches below the smallest float."""
_ISOLATED_ZERO_BITS = 80
"""A value is 0 if it is smaller by this many bits than the values just beside it."""


class Evaluator(Protocol):
    """What is known of a formula apart from the point."""

    sign_if_infinite: DivergenceProver

    @property
    def may_diverge(self) -> set[sp.Expr]:
        """The integrals that may be infinite."""

    def point(
        self,
        values: Values,
        integrate: Callable[[Point, sp.Expr], Ball],
        *,
        last: bool,
        anchor: Values | None,
    ) -> Point:
        """The point with these values, whose integrals come from `integrate`."""

    def negligible(self, point: Point, expr: sp.Expr, bits: int) -> arb:
        """A size below which this entry may be reported as 0."""

    def moved(self, values: Values, expr: sp.Expr, side: int, depth: int) -> Values:
        """A point at a distance of about 2^-depth, inside the domain."""


def not_resolved() -> ConvergenceError:
    return ConvergenceError("No precision that we tried gave a value.", "Try less extreme arguments.")


def bit_length(values: Values) -> int:
    """How many bits it takes to write the longest argument in fixed point."""
    pairs = [x.man_exp() for x in values.values() if isinstance(x, arb) and x.is_finite()]
    sizes = [max(m.bit_length() + int(e), 0) + max(-int(e), 0) for m, e in pairs]
    sizes += [x.p.bit_length() + x.q.bit_length() for x in values.values() if isinstance(x, sp.Rational)]
    return min(max(sizes, default=0), 2**15)


def value_or_none(point: Point, expr: sp.Expr) -> Ball | None:
    """The value, which is NaN if it is not real, and None if the point is singular."""
    try:
        return point(expr)
    except SingularPoint:
        return None
    except NotReal:
        return math.nan


class Refinement:
    """The search for `bits` right bits of some expressions at one point.

    Precision is cheap and quadrature dear, so the integrals are kept until their error is what limits the result.
    """

    def __init__(self, formula: Evaluator, values: Values, bits: int, anchor: Values | None = None) -> None:
        self._formula, self._values, self._bits, self._anchor = formula, values, bits, anchor
        self._integrate = Integrator(
            bits + _GOAL_GUARD_BITS, values, formula.may_diverge, formula.sign_if_infinite
        )
        self._working = bits + _GUARD_BITS
        self._enough = self._working + ZERO_BITS + 4 * bit_length(values)
        """The precision at which what may be zero is taken to be."""
        self._highest_goal = bits + _MOST_CANCELLED_BITS
        self.zeros: list[sp.Expr] = []
        """The parts that were found to vanish at the point."""

    def __call__(self, exprs: Sequence[sp.Expr]) -> dict[sp.Expr, Ball | None]:
        """The values, with None for an expression that is singular at the point."""
        found: dict[sp.Expr, Ball | None] = {}
        while True:
            with precision(self._working):
                # A ball that an integral's error has put round zero must not be taken for zero.
                last = self._working >= self._enough and (
                    self._integrate.is_exact or self._is_at_highest_goal
                )
                point = self._point(self._integrate, last)
                balls = {expr: value_or_none(point, expr) for expr in exprs if expr not in found}
                budget.spend(len(point.known) * self._working / 5000)
                for expr, value in balls.items():
                    if not isinstance(value, arb) or value.rel_accuracy_bits() > self._bits + 1:
                        found[expr] = value
                    elif self._is_zero(point, expr, value):
                        found[expr] = arb(0)
                    elif not value.is_finite() and self._is_exhausted and self._integrate.is_exact:
                        found[expr] = None  # a pole of a special function
                left = {expr: value for expr, value in balls.items() if expr not in found}
                if not left:
                    return found
                if (zero := self._isolated_zero(point, left)) is None:
                    self._try_harder(left)
                else:
                    self.zeros.append(zero)

    def _point(self, integrate: Callable[[Point, sp.Expr], Ball], last: bool) -> Point:
        point = self._formula.point(self._values, integrate, last=last, anchor=self._anchor)
        for part in self.zeros:
            point.remember(part, 0)
        return point

    @property
    def _is_at_highest_goal(self) -> bool:
        return self._integrate.goal == self._highest_goal

    @property
    def _is_exhausted(self) -> bool:
        return self._working > 4 * self._enough

    def _is_zero(self, point: Point, expr: sp.Expr, value: arb) -> bool:
        if not (value.is_finite() and value.contains(0)):
            return False
        if point.last and value.rad() < arb(2) ** (-ZERO_BITS // 2):
            return True
        return bool(value.rad() < self._formula.negligible(point, expr, self._bits))

    def _isolated_zero(self, point: Point, exprs: Iterable[sp.Expr]) -> sp.Expr | None:
        if self._integrate.is_exact or self._integrate.goal < _ISOLATED_ZERO_BITS + _GUARD_BITS:
            return None
        parts = dict.fromkeys(part for part in _critical_parts(exprs) if part not in self.zeros)
        return next((part for part in parts if self._is_isolated_zero(point, part)), None)

    def _is_isolated_zero(self, point: Point, part: sp.Expr) -> bool:
        """Whether integrals cancel here, and far more than they do one digit past the last of the arguments.

        The point is then on the zero, as the skew normal law's α = 0 is, and the integrals need not be followed to
        the end of the floats. A value that is merely tiny is as tiny beside the point.
        """
        goal, value = self._integrate.goal - _ISOLATED_ZERO_BITS, value_or_none(point, part)
        if not (isinstance(value, arb) and value.is_finite() and value.contains(0)):
            return False
        depth = bit_length({s: x for s, x in self._values.items() if s in part.free_symbols}) + 8
        moved = self._formula.moved(self._values, part, 1, depth)
        beside = value_or_none(
            self._formula.point(moved, Integrator(goal, moved), last=False, anchor=None), part
        )
        return isinstance(beside, arb) and bool(abs(beside) > value.rad() * 2**_ISOLATED_ZERO_BITS)

    def _try_harder(self, balls: dict[sp.Expr, Any]) -> None:
        if self._is_limited_by_rounding(balls):
            if self._is_exhausted:
                raise not_resolved()
            self._working *= 2
            return
        if self._is_at_highest_goal:
            raise not_resolved()
        goal, missing = self._integrate.goal, max(self._bits - x.rel_accuracy_bits() for x in balls.values())
        self._integrate.aim(
            min(goal + (missing + 16 if missing < self._bits - 2 else goal), self._highest_goal)
        )
        needed = self._enough if self._is_at_highest_goal else self._integrate.goal + _GUARD_BITS
        self._working = max(self._working, needed)

    def _is_limited_by_rounding(self, exprs: Iterable[sp.Expr]) -> bool:
        if self._integrate.is_exact:
            return True
        point = self._point(self._integrate.midpoint, last=False)
        centres = (value_or_none(point, expr) for expr in exprs)
        is_rough = any(isinstance(x, arb) and x.rel_accuracy_bits() < self._bits + 8 for x in centres)
        return is_rough and not self._is_exhausted


def _critical_parts(exprs: Iterable[sp.Expr]) -> list[sp.Expr]:
    """The expressions, or what they take a power or a log of, where that is made of integrals and may vanish."""
    found = []
    for expr in exprs:
        factors = (factor for term in sp.Add.make_args(expr) for factor in sp.Mul.make_args(term))
        inner = [
            f.args[0] for f in factors if (f.is_Pow or isinstance(f, sp.log)) and f.has(sp.Integral, sp.Sum)
        ]
        found += [*_critical_parts(inner), expr]
    return found
