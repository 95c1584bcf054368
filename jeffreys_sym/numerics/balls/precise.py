"""The values of a `Spec` at one point, to any accuracy, in ball arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import mpmath
import sympy as sp
from flint import arb

from jeffreys_sym import budget
from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_values import Ball, Point, ball
from jeffreys_sym.numerics.balls.precise_integrals import DivergenceProver, Integrator, no_proof
from jeffreys_sym.numerics.balls.refining import Refinement, Values, bit_length, value_or_none
from jeffreys_sym.numerics.balls.removable_points import limit
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.row_sums import is_row_sum, summand
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.quadrature.problems import nested_integral
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.translation import Translator

_UNITS_PER_ELEMENT = 480_000
"""The budget of work for one point, which is about ten seconds."""
_MOST_ROW_OPERATIONS = 3e6
"""More terms than this, in the sums over the observations, take many seconds at each precision."""

Integrate = Callable[[Point, sp.Expr], Ball]


def exactly(x: float | mpmath.mpf) -> arb:
    """A float, an integer or a finite mpf, without rounding."""
    if isinstance(x, float | int):
        return arb(x)
    x = mpmath.mpmathify(x)
    with precision(max(x.bc, 2)):
        return arb((int(x.man) * (-1 if x < 0 else 1), int(x.exp)))


class Precise:
    """A `Spec` at one point. Arguments are `arb` or rational, or lists of them for the observations."""

    def __init__(self, spec: Spec, sign_if_infinite: DivergenceProver = no_proof) -> None:
        self.spec, self.sign_if_infinite = spec, sign_if_infinite
        parts = planning.parts(spec.expr)
        self._sums = [part for part in parts if isinstance(part, sp.Sum | sp.Integral)]
        self.integrates = max(
            (len(e.limits) - is_row_sum(e, spec.observations) for e in self._sums), default=0
        )
        """The most variables in any integral or sum, but for the observations."""
        self._translate = Translator(nested_integral)

    @cached_property
    def entries(self) -> list[sp.Expr]:
        return planning.entries(self.spec)

    @cached_property
    def may_diverge(self) -> set[sp.Expr]:
        """The integrals that may be infinite. An infinite normaliser must not pass for a density of 0."""
        parts = subexpressions(*self.entries) if self.integrates else []
        functions = (e for e in parts if e.is_Pow or (e.is_Function and not e.is_Piecewise))
        return set(parts) if self.spec.unmet is sp.oo else set(parts) - set(subexpressions(*functions))

    def admit(self, arguments: Sequence[Any]) -> sp.Expr | None:
        """The value, if the arguments are outside the domain or fail the conditions."""
        values = self._values(arguments)
        with precision(bit_length(values) + 256):
            counts = [
                values[r.symbol] for r in planning.ranges(self.spec) if r.integer and r.symbol in values
            ]
            is_whole = all(
                ball(x).is_integer() for row in counts for x in (row if isinstance(row, list) else [row])
            )
            if not (is_whole and self._is_inside(values)):
                return self.spec.outside
            return None if self._holds(values, [self.spec.conditions]) else self.spec.unmet

    def __call__(
        self, arguments: Sequence[Any], bits: int, wanted: Sequence[int] | None = None
    ) -> list[Ball]:
        """The entries, or those wanted, each with `bits` right. A float is an infinity or NaN."""
        values = self._values(arguments)
        exprs = self.entries if wanted is None else [self.entries[k] for k in wanted]
        if self._compares_a_law_with_itself(values):
            return [arb(0)] * len(exprs)
        try:
            with budget.allowance(_UNITS_PER_ELEMENT):
                refinement = Refinement(self, values, bits)
                found = refinement(list(dict.fromkeys(exprs)))
                singular = [e for e, value in found.items() if value is None]
                found |= {e: limit(self, e, values, bits, refinement.zeros) for e in singular}
        except budget.TooLarge:
            budget.spend(0)  # raises again if it is the caller's allowance that has run out
            raise ConvergenceError(
                f"{self._place(values)}The value did not converge within the budget of work for one point.",
                "Ask for fewer digits, or less extreme arguments.",
            ) from None
        except ConvergenceError as error:
            raise ConvergenceError(self._place(values) + error.cause, error.advice) from None
        return [found[expr] for expr in exprs]

    def _place(self, values: Values) -> str:
        """A sentence that tells which element of an array has no value."""
        scalars = [symbol for symbol in self.spec.symbols if not isinstance(values[symbol], list)]
        named = ", ".join(f"{symbol} = {float(values[symbol])!r}" for symbol in scalars)
        return f"There is no value at {named}. " if named else ""

    @cached_property
    def _unprimed(self) -> dict[sp.Symbol, sp.Symbol]:
        """For a divergence, the parameter that each primed one stands beside."""
        primed = {f"{symbol.name}'": symbol for symbol in self.spec.symbols if self.spec.unmet is sp.oo}
        return {symbol: primed[symbol.name] for symbol in self.spec.symbols if symbol.name in primed}

    @cached_property
    def _vanishes_unprimed(self) -> bool:
        same = self.spec.expr.xreplace(self._unprimed)
        return bool(
            same.replace(
                lambda e: isinstance(e, sp.Sum | sp.Integral) and e.function == 0, lambda _: sp.S.Zero
            )
            == 0
        )

    def _compares_a_law_with_itself(self, values: Values) -> bool:
        """Balls would have to follow such a 0 through hundreds of digits, which takes an integral many seconds."""
        pairs = self._unprimed.items()
        return bool(pairs) and all(values[a] == values[b] for a, b in pairs) and self._vanishes_unprimed

    def point(self, values: Values, integrate: Integrate, *, last: bool, anchor: Values | None) -> Point:
        """The point with these values, whose integrals come from `integrate`."""
        base = None if anchor is None else self.point(anchor, Integrator(64, anchor), last=True, anchor=None)
        return Point(
            values, partial(self._accumulated, integrate), last=last, anchor=base, translate=self._translate
        )

    def _values(self, arguments: Sequence[Any]) -> Values:
        values = dict(zip(self.spec.symbols, arguments, strict=True))
        if (design := self.spec.observations) and planning.stated_length(self.spec) is None:
            values.setdefault(design.count, arb(len(values[design.varying[0]])))
        return values

    def _is_inside(self, values: Values) -> bool:
        bounds = [inequality for r in planning.ranges(self.spec) for inequality in r.inequalities()]
        return self._holds(values, bounds) and self._holds(
            values, planning.constraints(self.spec), may_move=True
        )

    def _holds(self, values: Values, tests: Sequence[sp.Basic], *, may_move: bool = False) -> bool:
        """Whether all the tests hold, in every row for one that uses the observations."""
        point, varying = (
            self.point(values, Integrator(64, values), last=True, anchor=None),
            planning.varying(self.spec),
        )

        def holds(test: sp.Basic) -> bool:
            if not test.has(*varying) or test.has(sp.Sum):
                return bool(point.holds(test))
            test = test.xreplace({i: i.base.label for i in test.atoms(sp.Indexed)})
            rows = zip(*(values[t] for t in varying), strict=True)
            return all(point.at(dict(zip(varying, row, strict=True))).holds(test) for row in rows)

        try:
            return all(map(holds, tests))
        except NotReal:
            return False
        except SingularPoint:
            return may_move and self._holds_beside(values, tests)

    def _holds_beside(self, values: Values, tests: Sequence[sp.Basic]) -> bool:
        """Whether tests that are 0/0 at the point hold on both sides of it, within the ranges."""
        depth, unconstrained = 64 + bit_length(values), replace(self.spec.domain, constraints=())
        mover = Precise(replace(self.spec, domain=unconstrained))
        with precision(8 * depth):
            beside = (mover.moved(values, sp.Tuple(*tests), side, depth) for side in (1, -1))
            return all(self._holds(point, tests, may_move=False) for point in beside)

    def _accumulated(self, integrate: Integrate, point: Point, expr: sp.Expr) -> Ball:
        return (
            self._over_rows(point, expr)
            if is_row_sum(expr, self.spec.observations)
            else integrate(point, expr)
        )

    @cached_property
    def _shared_row_sums(self) -> list[sp.Sum]:
        """The sums over the observations that need no other, and no variable of integration."""
        sums = [e for e in subexpressions(*self.entries) if is_row_sum(e, self.spec.observations)]
        bound = {x for e in self._sums if not is_row_sum(e, self.spec.observations) for x in e.variables}
        return [e for e in sums if not e.function.has(sp.Sum, *bound)]

    @cached_property
    def _row_names(self) -> dict[sp.Symbol, sp.Dummy]:
        return {t: sp.Dummy() for t in planning.varying(self.spec)}

    def _over_rows(self, point: Point, expr: sp.Sum) -> arb:
        """All the sums in one pass, since they share most of their work."""
        sums, names = self._shared_row_sums if expr in self._shared_row_sums else [expr], self._row_names
        rows = list(zip(*(point.values[t] for t in names), strict=True))
        if len(rows) * (len(sums) + 10) > _MOST_ROW_OPERATIONS:
            raise ConvergenceError(
                f"The sums over {len(rows)} observations cancel too much for float64, and are too many for "
                "higher precision.",
                "Centre and scale the covariates, and drop any that the others determine.",
            )
        terms, totals = [point.translate(summand(s, names)) for s in sums], [arb(0)] * len(sums)
        for row in rows:
            at_row = point.at(dict(zip(names.values(), row, strict=True)))
            totals = [total + at_row[term] for total, term in zip(totals, terms, strict=True)]
        for s, total in zip(sums, totals, strict=True):
            point.remember(s, total)
        return totals[sums.index(expr)]

    def negligible(self, point: Point, expr: sp.Expr, bits: int) -> arb:
        """A size below which this entry is 0. Integrals that vanish by symmetry are too dear to follow further."""
        if not (self.integrates and self.spec.expr.is_Matrix and expr in self.entries):
            return arb(0)
        if self.spec.vector:
            return arb(2) ** (-4 * bits)
        size = self.spec.expr.cols
        row, column = divmod(self.entries.index(expr), size)
        if row == column or size != self.spec.expr.rows:
            return arb(0)
        first, second = (value_or_none(point, self.entries[k * (size + 1)]) for k in (row, column))
        if isinstance(first, arb) and isinstance(second, arb):
            return (first * second).abs_lower().sqrt() * arb(2) ** -bits
        return arb(0)

    def moved(self, values: Values, expr: sp.Expr, side: int, depth: int) -> Values:
        """The point, moved by about 2^-depth in an arbitrary direction that keeps it in the domain.

        A column moves too, unless it holds counts or chooses between the pieces of the formula.
        """
        counts = {r.symbol for r in self.spec.domain.ranges if r.integer} if expr.has(sp.Sum) else set()
        tested = sp.Tuple(*expr.atoms(sp.Rel)).free_symbols.intersection(planning.varying(self.spec))
        moved, movable = dict(values), expr.free_symbols - counts - tested
        with precision(2 * depth + 64 + bit_length(values)):
            for k, symbol in enumerate(self.spec.symbols):
                step = arb(side * math.sqrt(2.5 + k + side / 3)) * arb(2) ** -depth
                for signed in (step, -step) if symbol in movable else ():
                    if self._is_inside(trial := moved | {symbol: _shifted(values[symbol], signed)}):
                        moved = trial
                        break
        return moved


def _shifted(value: Any, step: arb) -> Any:
    return [_shifted(x, step) for x in value] if isinstance(value, list) else (ball(value) + step).mid()
