"""The order of a function of a small positive t, and whether it is integrable at 0."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter, is_opaque_in
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains import Domain, Neighbourhood, attempt, by_signs


class _NearZero(Neighbourhood):
    def __init__(self, field: Field, small: Symbol) -> None:
        super().__init__(field, small, S.Zero, -1)

    def convergence_conditions(self, expr: Expr, gaps: Sequence[Expr]) -> list[Expr]:
        """What must be positive for the integral to converge. It does if one of the gaps is negative near 0."""
        inside = sympy.And(*(sympy.Gt(gap, 0, evaluate=False) for gap in gaps))
        if not self.read(lambda convert: convert.holds(inside)):
            return []
        # The series of log Γ is far shorter than that of Γ.
        gammas, others = sympy.sift(sympy.Mul.make_args(expr), _is_power_of_gamma, binary=True)
        log, factor = self.read(lambda convert: convert.split(sympy.Mul(*others)))
        log += self.read(lambda convert: convert.log(sympy.Mul(*gammas)))
        if is_opaque_in(self._field, log, self._var) or is_opaque_in(self._field, factor, self._var):
            raise Unknown
        return [tidy(self._field, need) for need in self._approach.needs(log, factor)] if factor else []


def _is_power_of_gamma(factor: Expr) -> bool:
    return isinstance(factor.as_base_exp()[0], sympy.gamma | sympy.beta)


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

    def question(convert: Converter) -> Expr:
        near = _NearZero(convert.field, small)
        return near.series(near.read(lambda reader: reader.log(expr)), 0, small)

    terms = ask(domain, question)
    return (
        None if terms is None else sympy.expand(terms, power_exp=False).as_independent(small, as_Add=True)[1]
    )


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
