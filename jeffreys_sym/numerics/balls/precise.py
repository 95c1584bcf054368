"""Values to any accuracy: raise the precision until the ball is small, and take limits where need be."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from flint import arb

from jeffreys_sym.budget import TooLarge, allowance
from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_values import ZERO_BITS, Ball, Point, ball
from jeffreys_sym.numerics.balls.precise_integrals import Integrator
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.regrouping import by_tail, subexpressions
from jeffreys_sym.numerics.plan.row_sums import is_row_sum, summand
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.quadrature.problems import nested_integral
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.translation import Translator

_GUARD_BITS = 64
_GOAL_BITS = 36
_MOST_CANCELLED_BITS = ZERO_BITS // 2 + 16
"""How far integrals may cancel each other."""
_UNITS_PER_ELEMENT = 250_000
"""The budget of work for the integrals of one point, which is about ten seconds."""
_MOST_ROW_OPERATIONS = 3e6
_CANCELS = "No precision that we tried gave a value at these arguments. Try less extreme ones."

Values = dict[sp.Symbol, Any]


def exactly(x: Any) -> arb:
    """A float, an integer or a finite mpf, without rounding."""
    if isinstance(x, float | int):
        return arb(x)
    sign, mantissa, exponent, bits = x._mpf_
    with precision(max(bits, 2)):
        return arb(((-1) ** sign * int(mantissa), int(exponent)))


class Precise:
    """A `Spec` at one point. Arguments are `arb` or rational, or lists of them for the observations."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.entries = spec, planning.entries(spec)
        if any(isinstance(part, sp.erf | sp.erfc | sp.tanh) for part in planning.parts(spec.expr)):
            # These near their limits so fast that no precision would be enough.
            self.entries = [e.replace(lambda x: x.is_Add, lambda x: by_tail(x) or x) for e in self.entries]
        found = [e for e in subexpressions(*self.entries) if isinstance(e, sp.Sum | sp.Integral)]
        self.row_sums = [e for e in found if is_row_sum(e, spec.observations)]
        self.integrates = max((len(e.limits) - is_row_sum(e, spec.observations) for e in found), default=0)
        """The most variables in any integral or sum, but for the observations."""
        self._translate = Translator(nested_integral)
        self._may_diverge = set(found) - (
            _inside_functions(self.entries) if found and spec.unmet is not sp.oo else set()
        )
        """An infinite term makes the formula infinite, but an infinite normaliser must not make it 0."""

    def admit(self, arguments: Sequence[Any]) -> sp.Expr | None:
        """The value, if the arguments are outside the domain or fail the conditions."""
        values = self._values(arguments)
        with precision(self._size(values) + 256):
            point = self._point(values)
            whole = [
                point(r.symbol).is_integer()
                for r in planning.ranges(self.spec)
                if r.integer and r.symbol not in planning.varying(self.spec)
            ]
            rows = [
                ball(x).is_integer()
                for r in planning.ranges(self.spec)
                if r.integer and r.symbol in planning.varying(self.spec)
                for x in point.values[r.symbol]
            ]
            if not (all(whole) and all(rows) and self._inside(point)):
                return self.spec.outside
            return None if self._holds(point, self.spec.conditions) else self.spec.unmet

    def _inside(self, point: Point) -> bool:
        tests = [i for r in planning.ranges(self.spec) for i in r.inequalities()] + planning.constraints(
            self.spec
        )
        return all(self._holds(point, test) for test in tests)

    def _holds(self, point: Point, test: sp.Basic) -> bool:
        try:
            if test.has(*planning.varying(self.spec)) and not test.has(sp.Sum):
                test = test.xreplace({i: i.base.label for i in test.atoms(sp.Indexed)})
                columns = zip(*(point.values[t] for t in planning.varying(self.spec)), strict=True)
                return all(
                    point.at(dict(zip(planning.varying(self.spec), row, strict=True))).holds(test)
                    for row in columns
                )
            return bool(point.holds(test))
        except (NotReal, SingularPoint):
            return False

    def __call__(
        self, arguments: Sequence[Any], bits: int, wanted: Sequence[int] | None = None
    ) -> list[Ball]:
        """The entries, or those wanted, each with `bits` right. A float is an infinity or NaN."""
        values = self._values(arguments)
        exprs = self.entries if wanted is None else [self.entries[k] for k in wanted]
        try:
            with allowance(_UNITS_PER_ELEMENT):
                found = self._refine(list(dict.fromkeys(exprs)), values, bits)
                singular = [expr for expr, value in found.items() if value is None]
                found.update({expr: self._limit(expr, values, bits) for expr in singular})
        except TooLarge:
            raise ConvergenceError(
                "An integral or sum did not converge to this accuracy within the budget of work for one point.",
                "Ask for fewer digits, or less extreme arguments.",
            ) from None
        return [found[expr] for expr in exprs]

    def _values(self, arguments: Sequence[Any]) -> Values:
        values = dict(zip(self.spec.symbols, arguments, strict=True))
        if (design := self.spec.observations) and planning.stated_length(self.spec) is None:
            values.setdefault(design.count, arb(len(values[design.varying[0]])))
        return values

    def _size(self, values: Values) -> int:
        """How many bits it takes to write the longest argument in fixed point."""
        pairs = [x.man_exp() for x in values.values() if isinstance(x, arb)]
        sizes = [abs(int(e)) + m.bit_length() for m, e in pairs]
        sizes += [x.p.bit_length() + x.q.bit_length() for x in values.values() if isinstance(x, sp.Rational)]
        return min(max(sizes, default=0), 2**15)

    def _point(
        self,
        values: Values,
        integrator: Callable[[Point, sp.Expr], Ball] | None = None,
        *,
        last: bool = True,
        anchor: Values | None = None,
    ) -> Point:
        integrate = integrator or Integrator(64, values)

        def accumulate(point: Point, expr: sp.Expr) -> Ball:
            return (
                self._over_rows(point, expr)
                if is_row_sum(expr, self.spec.observations)
                else integrate(point, expr)
            )

        base = None if anchor is None else self._point(anchor)
        return Point(values, accumulate, last=last, anchor=base, translate=self._translate)

    def _over_rows(self, point: Point, expr: sp.Sum) -> arb:
        """All the sums in one pass, since they share most of their work."""
        assert self.spec.observations
        flat = [s for s in self.row_sums if not s.function.has(sp.Sum)]
        sums = flat if expr in flat else [expr]
        count = len(point.values[self.spec.observations.varying[0]])
        if count * (len(sums) + 10) > _MOST_ROW_OPERATIONS:
            raise ConvergenceError(
                f"The sums over {count} observations cancel too much for float64, and are too many for "
                "higher precision. Centre and scale the covariates, and drop any that the others determine."
            )
        totals = dict.fromkeys(sums, arb(0))
        names = {t: sp.Dummy() for t in self.spec.observations.varying}
        bodies = [summand(s, names) for s in sums]
        for row in zip(*(point.values[t] for t in names), strict=True):
            at_row = point.at(dict(zip(names.values(), row, strict=True)))
            for s, body in zip(sums, bodies, strict=True):
                totals[s] += at_row(body)
        for s, total in totals.items():
            point.remember(s, total)
        return totals[expr]

    def _refine(
        self, exprs: list[sp.Expr], values: Values, bits: int, anchor: Values | None = None
    ) -> dict[sp.Expr, Ball]:
        """None for an expression that is singular at the point.

        Precision is cheap and quadrature dear, so the integrals are kept until their error is what limits us.
        """
        working, integrate = bits + _GUARD_BITS, Integrator(bits + _GOAL_BITS, values, self._may_diverge)
        most, highest_goal = working + ZERO_BITS + 4 * self._size(values), bits + _MOST_CANCELLED_BITS
        found: dict[sp.Expr, Ball] = {}
        while True:
            with precision(working):
                # A ball that an integral's error has put round zero must not be taken for zero.
                last = working >= most and (integrate.is_exact or integrate.goal == highest_goal)
                point = self._point(values, integrate, last=last, anchor=anchor)
                balls = {expr: _value(point, expr) for expr in exprs if expr not in found}
                for expr, value in balls.items():
                    if not isinstance(value, arb) or value.rel_accuracy_bits() > bits + 1:
                        found[expr] = value
                    elif not value.is_finite():
                        if working > 4 * most and integrate.is_exact:  # a pole of a special function
                            found[expr] = None
                    elif value.contains(0) and (
                        (last and value.rad() < arb(2) ** (-ZERO_BITS // 2))
                        or value.rad() < self._negligible(point, expr, bits)
                    ):
                        found[expr] = arb(0)
                if not (left := [expr for expr in exprs if expr not in found]):
                    return found
                if integrate.is_exact:
                    is_rounding = True
                else:
                    point = self._point(values, integrate.midpoint, last=False, anchor=anchor)
                    centres = (_value(point, expr) for expr in left)
                    is_rounding = working <= 4 * most and any(
                        isinstance(x, arb) and x.rel_accuracy_bits() < bits + 8 for x in centres
                    )
            if is_rounding and working <= 4 * most:
                working *= 2
            elif not is_rounding and integrate.goal < highest_goal:
                missing = max(bits - arb(balls[expr]).rel_accuracy_bits() for expr in left)
                more = missing + 16 if missing < bits - 2 else integrate.goal
                integrate.aim(min(integrate.goal + more, highest_goal))
                working = max(
                    working, most if integrate.goal == highest_goal else integrate.goal + _GUARD_BITS
                )
            else:
                raise ConvergenceError(_CANCELS)

    def _negligible(self, point: Point, expr: sp.Expr, bits: int) -> arb:
        """Integrals that vanish by symmetry are too dear to follow to the end of the floats."""
        if not (self.integrates and self.spec.expr.is_Matrix and expr in self.entries):
            return arb(0)
        if self.spec.vector:
            return arb(2) ** (-4 * bits)
        size = self.spec.expr.cols
        row, column = divmod(self.entries.index(expr), size)
        if row == column or size != self.spec.expr.rows:
            return arb(0)
        first, second = (_value(point, self.entries[k * (size + 1)]) for k in (row, column))
        known = isinstance(first, arb) and isinstance(second, arb)
        return (first * second).abs_lower().sqrt() * arb(2) ** -bits if known else arb(0)  # type: ignore[operator]

    def _limit(self, expr: sp.Expr, values: Values, bits: int) -> Ball:
        """The limit from two opposite sides, which must agree."""
        if self._has_no_mass(expr, values):
            return -math.inf
        first, second = (self._approach(expr, values, bits, side) for side in (1, -1))
        if isinstance(first, float) or isinstance(second, float):
            return first if first == second else math.nan
        return first if _close(first, second, bits - 4) else math.nan

    def _approach(self, expr: sp.Expr, values: Values, bits: int, side: int) -> Ball:
        seen: list[arb] = []
        for depth in (1, 2, 4, 8):
            moved = self._moved(values, expr, side, depth * (bits + 24) + 2 * self._size(values))
            value = self._refine([expr], moved, bits + 8, anchor=values)[expr]
            if value is None:
                if self.row_sums:  # the inverse of a singular design
                    return math.nan
                raise ConvergenceError(_CANCELS)
            if isinstance(value, float) or (seen and _close(value, seen[-1], bits + 2)):
                return value
            seen.append(value)
            if len(seen) > 2:
                with precision(bits + 64):
                    if abs(seen[-1]) * 2 ** (bits // 2) < abs(seen[-2]) < abs(seen[-3]):
                        return arb(0)
                    if abs(seen[-1] - seen[-2]) > abs(seen[-2] - seen[-3]):
                        return math.inf if seen[-1] > seen[-2] else -math.inf
        raise ConvergenceError("The formula is singular at these arguments, and nears its limit too slowly.")

    def _has_no_mass(self, expr: sp.Expr, values: Values) -> bool:
        """Whether a log-prior has the log of a zero that sums or integrals make, as too few rows do."""
        terms = [term.as_coeff_Mul() for term in sp.Add.make_args(expr)]
        inner = [
            f.args[0] for c, f in terms if isinstance(f, sp.log) and c > 0 and f.has(sp.Sum, sp.Integral)
        ]
        return any(value == 0 for value in self._refine(inner, values, 8).values())

    def _moved(self, values: Values, expr: sp.Expr, side: int, depth: int) -> Values:
        """The point, moved by about 2^-depth in an arbitrary direction that keeps it in the domain."""
        whole = {r.symbol for r in self.spec.domain.ranges if r.integer} if expr.has(sp.Sum) else set()
        moved = dict(values)
        with precision(2 * depth + 64):
            for k, symbol in enumerate(self.spec.symbols):
                if (
                    symbol in expr.free_symbols
                    and symbol not in whole
                    and not isinstance(values[symbol], list)
                ):
                    start = self._point(values)(symbol)
                    step = arb(side * math.sqrt(2.5 + k + side / 3)) * arb(2) ** -depth
                    moved[symbol] = (start + step).mid()
                    if not self._inside(self._point(moved)):
                        moved[symbol] = (start - step).mid()
        return moved


def _inside_functions(exprs: Sequence[sp.Expr]) -> set[sp.Basic]:
    """The parts on which the expressions depend other than as terms, factors or pieces."""
    functions = (e for e in subexpressions(*exprs) if e.is_Pow or (e.is_Function and not e.is_Piecewise))
    return set(subexpressions(*functions))


def _value(point: Point, expr: sp.Expr) -> Ball | None:
    try:
        return point(expr)
    except SingularPoint:
        return None
    except NotReal:
        return math.nan


def _close(a: arb, b: arb, bits: int) -> bool:
    with precision(bits + 64):
        return bool(abs(a.mid() - b.mid()) <= abs(a.mid()) * arb(2) ** -bits)
