"""Candidate expressions with a count of their operations. SymPy is slow, so only the cheapest is built."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from jeffreys_sym.algebra.building import multiplied
from jeffreys_sym.algebra.polynomials import Number


@dataclass(frozen=True)
class Form:
    """An expression that is not built yet. Its `cost` is about its number of operations."""

    cost: float
    build: Callable[[], sp.Expr]


def written_number(number: Number) -> sp.Expr:
    return sp.Rational(int(number.p), int(number.q))


def power_of(base: Form, exponent: Form | int) -> Form:
    if not isinstance(exponent, int):
        return Form(base.cost + exponent.cost + 1, lambda: sp.Pow(base.build(), exponent.build()))
    if exponent == 1:
        return base
    return Form(base.cost + (exponent != -1), lambda: sp.Pow(base.build(), exponent))


def applied(function: Callable[..., sp.Expr], *args: Form) -> Form:
    """A function of some forms."""
    return Form(sum(arg.cost for arg in args) + 1, lambda: function(*(arg.build() for arg in args)))


def product_of(number: Number, factors: list[Form]) -> Form:
    operations = len(factors) + (abs(number.p) != 1) + (number.q != 1) - 1
    cost = sum(factor.cost for factor in factors) + max(operations, 0)
    return Form(cost, lambda: multiplied(written_number(number), *(factor.build() for factor in factors)))


def sum_of(terms: list[Form]) -> Form:
    # One more than its operations, since each pair of brackets costs the reader something.
    return Form(sum(term.cost for term in terms) + len(terms), lambda: sp.Add(*(t.build() for t in terms)))
