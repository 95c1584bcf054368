"""Quantities of independent observations, from those of one."""

from __future__ import annotations

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.rows import indexed, split_constant, sum_over_rows
from jeffreys_sym.domains import Domain, log_of, sign, simplified
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.repeating import unused_name
from jeffreys_sym.numerics.spec import Observations
from jeffreys_sym.results.over_observations import limits_of


def observations_of(law: Law) -> Observations | None:
    """The design, if some constants take a value for each observation."""
    if law.repeats is None or not law.repeats.varying:
        return None
    name = unused_name(law.scope, "i", "h", "r", "s")  # Sums that the engine leaves open use j, k, l and m.
    return Observations(law.repeats.count, Symbol(name, integer=True), law.repeats.varying)


def arguments_of(law: Law) -> Domain:
    """The known constants that a formula takes. The length of a design is not one of them."""
    design = observations_of(law)
    if design is None:
        return law.known
    return law.known.parted(design.count.free_symbols)[1]


def varies(law: Law, value: sympy.Basic) -> bool:
    """Whether the value differs from one observation to the next."""
    return law.repeats is not None and not value.free_symbols.isdisjoint(law.repeats.varying)


def summed(law: Law, one: Expr) -> Expr:
    """The sum over the observations, with all that is free of the design outside it."""
    assert law.repeats is not None
    design, one = observations_of(law), law.repeats.copies * one
    if design is None or not varies(law, one):
        return law.repeats.count * one
    return summed_terms(indexed(one, design.varying, design.index), design, law.ambient)


def summed_terms(term: Expr, design: Observations, domain: Domain) -> Expr:
    """The sum of a term in t[i]. A constant plus one function of the design is summed in two parts."""
    limits, parts = limits_of(design), _coefficients(term, design.index)
    if len(parts) == 2 and S.One in parts:
        parts = {function: simplified(value, domain) for function, value in parts.items()}
        # Terms that may cancel, as in 1 − exp(−λc), stay in one sum.
        if not any(value.could_extract_minus_sign() for value in parts.values()):
            return sympy.Add(*(value * sum_over_rows(function, limits) for function, value in parts.items()))
    return sum_over_rows(term, limits)


def _coefficients(value: Expr, index: Symbol) -> dict[Expr, Expr]:
    """The coefficient of each function of the design, in a sum of such terms."""
    coefficient, moving = split_constant(value, index)
    if not moving.is_Add:
        return {moving: coefficient}
    terms: dict[Expr, Expr] = {}
    for term in moving.args:
        for function, own in _coefficients(term, index).items():
            terms[function] = terms.get(function, S.Zero) + coefficient * own
    return terms


def multiplied(law: Law, one: Expr) -> Expr:
    """The product over the observations of a value that is not negative."""
    assert law.repeats is not None
    design, copies = observations_of(law), law.repeats.copies
    if design is None or not varies(law, one**copies):
        return _power(one, law.repeats.count * copies)
    constant, moving = one.as_independent(*design.varying, as_Add=False)
    if sign(constant, law.ambient) != 1:
        constant, moving = S.One, one
    return _power(constant, summed(law, S.One)) * sympy.exp(summed(law, log_of(moving, law.ambient)))


def _power(base: Expr, exponent: Expr) -> Expr:
    """Roots share one power, and exponentials take the exponent inside."""
    factors = sympy.Mul.make_args(base)
    exponentials = [factor for factor in factors if isinstance(factor, sympy.exp)]
    rest = sympy.Mul(*(factor for factor in factors if factor not in exponentials))
    inside = sympy.exp(exponent * sympy.Add(*(factor.args[0] for factor in exponentials)))
    square = rest**2
    if sympy.count_ops(square) < sympy.count_ops(rest):
        return square ** (exponent / 2) * inside
    return rest**exponent * inside
