"""Sums and products over the observations, in which some constants take a value for each."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.plain import CORRELATED, written_out
from jeffreys_sym.arrays.rows import RowSum, indexed, sum_over_rows, unindexed
from jeffreys_sym.arrays.vectors import refuse_vectors
from jeffreys_sym.domains import Domain, Range, log_of, sign
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.spec import Observations
from jeffreys_sym.results.formula_data import FormulaData


def count_of(design: Observations | None) -> Domain:
    """The range of the number of observations, which is not among a formula's arguments."""
    counts = sorted(design.count.free_symbols, key=str) if design else []
    return Domain(tuple(Range(n, S.One, S.Infinity, integer=True) for n in counts))


def in_scalars(content: FormulaData, action: str) -> FormulaData:
    """The formula with its determinants written in their sums. `action` is as in "integrate".

    Raises `UnsupportedError` if it has a vector or a matrix, whose size is not fixed.
    """
    refuse_vectors(content.domain.symbols, f"{action} a formula in")
    if content.value.has(*CORRELATED):
        raise UnsupportedError(
            f"We cannot {action} a formula in any number of correlated observations.",
            "Export it, and do this step numerically.",
        )
    return replace(content, value=written_out(content.value))


def limits_of(design: Observations) -> sympy.Tuple:
    """(i, 1, n)."""
    return sympy.Tuple(design.index, 1, design.count)


def row_sums(expr: sympy.Basic, design: Observations | None) -> list[RowSum]:
    """The sums over the observations, in a fixed order."""
    return sorted(expr.atoms(RowSum), key=sympy.default_sort_key) if design else []


def term_of(total: RowSum) -> Expr:
    """One observation's term, with t in place of t[i]."""
    return unindexed(total.function)


def row_sum(design: Observations, term: Expr) -> Expr:
    """The sum of one observation's term, with the factors that all observations share outside it."""
    return sum_over_rows(indexed(term, design.varying, design.index), limits_of(design))


def row_product(design: Observations, factor: Expr, domain: Domain) -> tuple[Expr, Expr]:
    """The product of a positive factor over the observations, as a power and an exponential of sums."""
    constant, moving = factor.as_independent(*design.varying, as_Add=False)
    if sign(constant, domain) != 1 and sign(moving, domain) != 1:
        # Both may be negative, as in (exp(−ax) − exp(−bx))/(b − a).
        sure, unsure = sympy.sift(sympy.Mul.make_args(constant), lambda f: sign(f, domain) == 1, binary=True)
        constant, moving = sympy.Mul(*sure), sympy.Mul(moving, *unsure)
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
