"""The rational functions through which the variables enter an integrand."""

from __future__ import annotations

from collections.abc import Collection

import sympy
from sympy import Basic, Expr, Symbol

from jeffreys_sym.domains.products import factors_in

# A product of more sums than this has too many terms once it is multiplied out.
MOST_SUMS = 5


def is_rational_in(expr: Basic, variables: Collection[Symbol]) -> bool:
    """Whether the expression is built from the variables by arithmetic alone."""
    if expr.is_Symbol or not expr.has(*variables):
        return True
    if expr.is_Pow:
        return bool(expr.exp.is_Integer) and is_rational_in(expr.base, variables)
    return bool(expr.is_Add or expr.is_Mul) and all(is_rational_in(arg, variables) for arg in expr.args)


def arguments_in(expr: Basic, variables: Collection[Symbol]) -> list[Expr]:
    """The largest parts of an expression that are rational functions of the variables, and are not constant."""
    if not expr.has(*variables):
        return []
    if is_rational_in(expr, variables):
        return [expr]
    return list(dict.fromkeys(found for arg in expr.args for found in arguments_in(arg, variables)))


def sums_in(expr: Basic, variables: Collection[Symbol]) -> list[Expr]:
    """The sums that are rational in the variables, such as x − μ, whose zeros may shape the integrand."""
    parts = (part for part in sympy.preorder_traversal(expr) if part.is_Add and part.has(*variables))
    return list(dict.fromkeys(part for part in parts if is_rational_in(part, variables)))


def is_long(integrand: Expr, variables: Collection[Symbol]) -> bool:
    """Whether the integrand must be read factor by factor, as the likelihood of many observations must."""

    def lengthens(factor: Expr) -> bool:
        if isinstance(factor, sympy.exp):  # Polynomials in an exponent only add up.
            calls = factor.args[0].atoms(sympy.Function)
            factor = sympy.Tuple(*calls, *(p for p in factor.atoms(sympy.Pow) if not p.exp.is_positive))
        return any(part.has(*variables) for part in factor.atoms(sympy.Add))

    return sum(map(lengthens, factors_in(integrand))) > MOST_SUMS


def with_sums_apart(integrand: Expr, variables: Collection[Symbol]) -> Expr:
    """With exp(c·(a₁ + … + aₙ)) as exp(c·a₁ + … + c·aₙ) for a long sum, so that each term is a factor."""

    def apart(term: Expr) -> list[Expr]:
        for factor in sympy.Mul.make_args(term):
            if factor.is_Add and sum(arg.has(*variables) for arg in factor.args) > MOST_SUMS:
                shared = sympy.Mul(*(other for other in sympy.Mul.make_args(term) if other is not factor))
                return [shared * arg for arg in factor.args]
        return [term]

    def separated(factor: Expr) -> Expr:
        terms = sympy.Add.make_args(factor.args[0]) if isinstance(factor, sympy.exp) else ()
        parts = [part for term in terms for part in apart(term)]
        return factor if len(parts) == len(terms) else sympy.exp(sympy.Add(*parts))

    return sympy.Mul(*map(separated, sympy.Mul.make_args(integrand)))
