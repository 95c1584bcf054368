"""The integrand of a divergence, in the declared variable or in one that has no location and no scale."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import sympy
from sympy import Add, Expr, Mul, Pow, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.building import multiplied
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.rational import ONE, total
from jeffreys_sym.algebra.tidy import tidy, tidy_power
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.convergence.rational_arguments import is_rational_in
from jeffreys_sym.calculus.open_integrals import bound_variable
from jeffreys_sym.calculus.standardising import location_and_scale
from jeffreys_sym.domains import Domain, Range


@dataclass(frozen=True)
class Densities:
    """Two densities, where both are positive."""

    p: Expr
    q: Expr
    evaluate: bool = True
    """Whether SymPy evaluates what is built from them. For a check, that would outlast the quadrature."""

    def blend(self, first: Expr | int, second: Expr | int) -> Expr:
        """p^first·q^second."""
        pairs = [(base, S(power)) for base, power in ((self.p, first), (self.q, second)) if power != 0]
        if self.evaluate:
            return multiplied(*(_raised(*pair) for pair in pairs))
        return Mul(*(Pow(*pair, evaluate=False) for pair in pairs), evaluate=False)

    def log_ratio(self) -> Expr:
        """log(p/q), with the exponentials taken out of the log."""
        if not self.evaluate:
            return sympy.log(self.blend(1, -1), evaluate=False)
        exponentials, others = sympy.sift(Mul.make_args(self.blend(1, -1)), _is_exponential, binary=True)
        exponent = Add(*(own.args[0] for own in exponentials))
        return sympy.log(multiplied(*others)) + _shortest(exponent)


def _shortest(*forms: Expr) -> Expr:
    """Of some equal forms, and the last without its common factors, that with the fewest operations."""
    return min(*forms, sympy.factor_terms(forms[-1]), key=sympy.count_ops)


def _is_exponential(factor: Expr) -> bool:
    return isinstance(factor, sympy.exp)


def _is_plainly_positive(factor: Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return bool(base.is_positive and exponent.is_extended_real)


def _raised(density: Expr, power: Expr) -> Expr:
    """A power of a positive product. SymPy would take long to find out which factors may be raised apart."""
    apart, together = sympy.sift(Mul.make_args(density), _is_plainly_positive, binary=True)
    powers = (Pow(base, exponent * power) for base, exponent in (factor.as_base_exp() for factor in apart))
    return density if power == 1 else multiplied(*powers, multiplied(*together) ** power)


@dataclass(frozen=True)
class Integrand:
    """A function of two densities: where both are positive, where only the first is, and where only the second."""

    shared: Callable[[Densities], Expr]
    first_alone: Callable[[Densities], Expr]
    second_alone: Callable[[Densities], Expr]

    @staticmethod
    def gap_of_powers(m: Expr) -> Integrand:
        """|q^m − p^m|^(1/m)."""

        def shared(both: Densities) -> Expr:
            common, gap = _difference(both.blend(0, m), both.blend(m, 0), both.evaluate)
            if m == S.Half:
                size = Pow(gap, 2, both.evaluate and not gap.is_Add)
            else:
                size = Pow(sympy.Abs(gap, evaluate=False), 1 / m, both.evaluate)
            return multiplied(size, *(_raised(factor, 1 / m) for factor in common)) if common else size

        return Integrand(shared, lambda both: both.blend(1, 0), lambda both: both.blend(0, 1))

    @staticmethod
    def blend(order: Expr) -> Integrand:
        """p^order·q^(1 − order), where both are positive."""
        return Integrand(lambda both: both.blend(order, 1 - order), lambda _: S.Zero, lambda _: S.Zero)

    @staticmethod
    def log_ratio(symmetric: bool) -> Integrand:
        """p·log(p/q), or if `symmetric` (p − q)·log(p/q)."""

        def shared(both: Densities) -> Expr:
            p = both.blend(1, 0)
            common, weight = _difference(p, both.blend(0, 1), both.evaluate) if symmetric else ([], p)
            factors = (*common, weight, both.log_ratio())
            return multiplied(*factors) if both.evaluate else Mul(*factors, evaluate=False)

        return Integrand(shared, lambda _: S.Infinity, lambda _: S.Infinity if symmetric else S.Zero)

    def where(self, both: Densities, under_p: Boolean, under_q: Boolean) -> Expr:
        """The integrand, for densities that are 0 unless these conditions hold."""
        if under_p is under_q is S.true:
            return self.shared(both)
        regions = (under_p & under_q, under_p, under_q)
        formulas = (self.shared, self.first_alone, self.second_alone)
        cases = [
            (own(both), where) for own, where in zip(formulas, regions, strict=True) if where is not S.false
        ]
        return sympy.Piecewise(*cases, (0, True))

    def over(self, both: Densities, supports: Sequence[Domain], masks: Sequence[Boolean] = ()) -> Definition:
        """The integral over two supports in the same variables. `masks` say where in them each density is not 0."""
        first, second = supports
        masks = masks or (S.true, S.true)
        if first == second:
            return Definition(self.where(both, *masks), [S.One], first)
        hull = tuple(
            Range(a.symbol, sympy.Min(a.low, b.low), sympy.Max(a.high, b.high), a.integer)
            for a, b in zip(first.ranges, second.ranges, strict=True)
        )
        inside = (support.condition() & mask for support, mask in zip(supports, masks, strict=True))
        return Definition(self.where(both, *inside), [S.One], Domain(hull))


def standardised_pair(
    densities: Sequence[Expr], span: Range, ambient: Domain
) -> tuple[Densities, Domain] | None:
    """Two densities on one range, in (x − m)/s for the first one's location and scale. `None` if it has neither."""

    def question(convert: Converter) -> tuple[Densities, Domain]:
        field, x = convert.field, span.symbol
        location, scale = location_and_scale(convert, densities[0], span)
        low, high = (
            end if end.is_infinite else tidy(field, (convert(end) - location) / scale)
            for end in (span.low, span.high)
        )
        taken = {symbol.name for own in (*densities, *ambient.symbols) for symbol in own.atoms(sympy.Symbol)}
        u = bound_variable(taken, low, high)
        image = location + scale * field.variable(convert.bound(low), convert.bound(high), symbol=u)
        moved, images = Converter(field, {x: image}), {x: tidy(field, image)}

        def in_new_variable(expr: Expr) -> Expr:
            if not expr.has(x):
                return expr
            if is_rational_in(expr, [x]):
                return _shortest(expr.xreplace(images), tidy(field, moved(expr)))
            return expr.func(*map(in_new_variable, expr.args))

        def density_of_u(density: Expr) -> Expr:
            """The scale joins the powers of symbols, and the other factors stay as they were declared."""
            powers, others = sympy.sift(Mul.make_args(density), partial(_is_power_of_symbols, x), binary=True)
            log = total(map(moved.log, powers)) + field.log(scale)
            return multiplied(tidy_power(field, log, ONE), *map(in_new_variable, others))

        return Densities(*map(density_of_u, densities)), Domain((Range(u, low, high),))

    return ask(ambient, question)


def _is_power_of_symbols(x: Symbol, factor: Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return bool(base.is_Symbol and base.is_positive) and not exponent.has(x)


def _difference(a: Expr, b: Expr, evaluate: bool) -> tuple[list[Expr], Expr]:
    """The positive factors that a and b share, and a − b without them."""
    if not evaluate:
        return [], Add(a, Mul(S.NegativeOne, b, evaluate=False), evaluate=False)
    first, second = Mul.make_args(a), Mul.make_args(b)
    common = [factor for factor in first if factor in second and _is_plainly_positive(factor)]
    a, b = (multiplied(*(factor for factor in own if factor not in common)) for own in (first, second))
    return common, a + multiplied(S.NegativeOne, b)
