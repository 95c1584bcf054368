"""Sums and products over the observations, in which some constants take a value for each."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.simplification import log_of
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.plan.row_sums import is_row_sum
from jeffreys_sym.numerics.spec import Observations


def count_of(design: Observations | None) -> Domain:
    """The range of the number of observations, which is not among a formula's arguments."""
    counts = sorted(design.count.free_symbols, key=str) if design else []
    return Domain(tuple(Range(n, S.One, S.Infinity, integer=True) for n in counts))


def row_sums(expr: Any, design: Observations | None) -> list[sympy.Sum]:
    return sorted((s for s in expr.atoms(sympy.Sum) if is_row_sum(s, design)), key=sympy.default_sort_key)


def unindexed(expr: Any) -> Any:
    """With t_i as t."""
    return expr.xreplace({entry: entry.base.label for entry in expr.atoms(sympy.Indexed)})


def term_of(row_sum: sympy.Sum) -> Expr:
    """One observation's term. SymPy merges a sum inside it with the outer one."""
    inner = row_sum.limits[:-1]
    return unindexed(sympy.Sum(row_sum.function, *inner) if inner else row_sum.function)


def row_sum(design: Observations, term: Expr) -> Expr:
    constant, moving = term.as_independent(*design.varying, as_Add=False)
    if moving == 1 or term == 0:
        return term * design.count
    entries = {t: sympy.IndexedBase(t)[design.index] for t in design.varying}
    return constant * sympy.Sum(moving.xreplace(entries), (design.index, 1, design.count))


def row_product(design: Observations, factor: Expr, domain: Domain) -> tuple[Expr, Expr]:
    """The product of a positive factor over the observations, as a power and an exponential of sums."""
    constant, moving = factor.as_independent(*design.varying, as_Add=False)
    terms = sympy.Add.make_args(log_of(moving, domain))
    return constant**design.count, sympy.exp(sympy.Add(*(row_sum(design, term) for term in terms)))


def like_factors(value: Expr, design: Observations, symbols: Collection[Symbol]) -> tuple[Expr, Expr]:
    """(a, b): the value is a, which is free of the symbols, times the product of b over the observations."""
    marks = {s: sympy.Dummy(real=True) for s in row_sums(value, design) if s.has(*symbols)}
    shared, one = (
        value.xreplace(marks).as_independent(*marks.values(), as_Add=False) if marks else (value, S.One)
    )
    factors = []
    for base, exponent in (factor.as_base_exp() for factor in sympy.Mul.make_args(one) if marks):
        slopes = {total: exponent.diff(mark) for total, mark in marks.items()}
        if sympy.Tuple(base, *slopes.values()).has(*marks.values()):
            raise UnsupportedError(
                "The formula is not a product over the observations, so we cannot integrate over a constant "
                "of each. Integrate over those constants first, while it is still a likelihood."
            )
        shared *= base ** exponent.xreplace(dict.fromkeys(marks.values(), S.Zero))
        factors += [base ** (slope * term_of(total)) for total, slope in slopes.items()]
    return shared, sympy.Mul(*map(sympy.piecewise_fold, factors))
