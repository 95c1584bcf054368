"""The order of a function of a small positive t, and whether it is integrable at 0."""

from __future__ import annotations

from collections.abc import Sequence
from operator import methodcaller

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.limits import Neighbourhood
from jeffreys_sym.algebra.rational import ONE
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.convergence.improper_integral import may_vanish
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.products import factors_in


class _NearZero(Neighbourhood):
    def __init__(self, field: Field, small: Symbol) -> None:
        super().__init__(field, small, S.Zero, -1)
        self._small = small

    def log_order(self, expr: Expr) -> Expr:
        """Factor by factor, so that one whose terms cancel does not lengthen the series of the others."""
        logs = (
            self.read(methodcaller("log", factor)) for factor in factors_in(expr) if factor.has(self._small)
        )
        terms = sympy.Add(*(self.series(log, 0, self._small) for log in logs))
        return sympy.expand(terms, power_exp=False).as_independent(self._small, as_Add=True)[1]

    def convergence_conditions(self, expr: Expr, gaps: Sequence[Expr]) -> list[Expr]:
        """What must be positive for the integral to converge. It does if one of the gaps is negative near 0."""
        inside = sympy.And(*(sympy.Gt(gap, 0, evaluate=False) for gap in gaps))
        if not self.read(
            lambda convert: convert.holds(inside) and bool(convert.split(_with_corners(expr))[1])
        ):
            return []
        terms = self.log_order(expr)
        needs = self._approach.needs(self.read(lambda convert: convert(terms)), ONE)
        return [tidy(self._field, need) for need in needs]


def _with_corners(expr: Expr) -> Expr:
    """The factors that may be 0 on a whole stretch."""
    return sympy.Mul(*(factor for factor in factors_in(expr) if may_vanish(factor)))


def divergent_cases(expr: Expr, small: Symbol, gaps: Sequence[Expr], domain: Domain) -> list[list[Expr]]:
    """Parts of the domain on which the integral from 0, where the gaps are positive, diverges.

    Each part is where some expressions are positive. Those that were not found are left out.
    """
    cases = attempt(
        lambda: by_signs(domain, lambda f: _NearZero(f, small).convergence_conditions(expr, gaps))
    )
    return [[*facts, *([-need] if need else [])] for facts, needs in cases or () for need in needs]


def log_order(expr: Expr, small: Symbol, domain: Domain) -> Expr | None:
    """The terms of log |expr| that are unbounded as `small` tends to 0."""
    return ask(domain, lambda convert: _NearZero(convert.field, small).log_order(expr))


def order(expr: Expr, small: Symbol, domain: Domain) -> Expr | None:
    """A simple function that stays within constant multiples of |expr| as `small` tends to 0."""
    if (terms := log_order(expr, small, domain)) is None:
        return None
    power, rest = power_and_rest(terms, small)
    return small ** sympy.factor_terms(power) * sympy.exp(rest)


def power_and_rest(terms: Expr, small: Symbol) -> tuple[Expr, Expr]:
    """The constant multiple of log t in a sum, and the other terms."""
    log = sympy.log(small)
    multiples, rest = sympy.sift(sympy.Add.make_args(terms), lambda t: not (t / log).has(small), binary=True)
    return sympy.Add(*(term / log for term in multiples)), sympy.Add(*rest)
