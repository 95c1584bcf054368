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
    sums = (f for f in factors_in(integrand) if any(part.has(*variables) for part in f.atoms(sympy.Add)))
    return sum(1 for _ in sums) > MOST_SUMS
