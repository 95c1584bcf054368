"""Sums over the rows of a table, in which a column t appears as its entry t[i]."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar

import sympy
from sympy import Basic, Expr, S, Symbol, Tuple

T = TypeVar("T", bound=Basic)


@lru_cache(maxsize=4096)
def symbols_in(expr: Basic) -> frozenset[Basic]:
    """The free symbols, remembered: the entries of a regression's metric share most of their parts."""
    if expr.is_Add or expr.is_Mul or expr.is_Pow or isinstance(expr, Tuple):
        return frozenset().union(*map(symbols_in, expr.args))
    return frozenset(expr.free_symbols)


class RowSum(sympy.Sum):
    """Σ term for i from 1 to n. Unlike a plain `Sum`, it is never merged with a sum inside it."""

    def __new__(cls, term: Expr, limits: Any, **_: Any) -> RowSum:
        node: RowSum = Expr.__new__(cls, S(term), Tuple(*limits))
        node.is_commutative = True
        return node

    @property
    def free_symbols(self) -> set[Basic]:
        index, _, count = self.limits[0]
        return {*(symbols_in(self.function) - {index}), *count.free_symbols}

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        slope = self.function.diff(symbol)
        return S.Zero if slope == 0 else RowSum(slope, self.limits[0])


def indexed(expr: T, columns: Iterable[Symbol], index: Symbol) -> T:
    """With each column t as its entry t[index]. Entries that are there already stay."""
    entries = {t: sympy.IndexedBase(t)[index] for t in columns}
    found: T = expr.xreplace(entries | {entry: entry for entry in expr.atoms(sympy.Indexed)})
    return found


def unindexed(expr: T) -> T:
    """With each entry t[i] as its column t."""
    found: T = expr.xreplace({entry: entry.base.label for entry in expr.atoms(sympy.Indexed)})
    return found


def with_symbols_for_entries(expr: T) -> T:
    """With a plain symbol for each of t[i], t[j] and so on, which has the assumptions of its column."""
    entries = expr.atoms(sympy.Indexed)
    found: T = expr.xreplace(
        {entry: Symbol(str(entry), **unindexed(entry).assumptions0) for entry in entries}
    )
    return found


def uses_index(expr: Basic, index: Symbol) -> bool:
    """Whether the expression differs from row to row."""
    return index in symbols_in(expr)


def split_constant(expr: Expr, index: Symbol) -> tuple[Expr, Expr]:
    """The factors that are the same in every row, and the others."""
    moving, constant = sympy.sift(sympy.Mul.make_args(expr), lambda f: uses_index(f, index), binary=True)
    return sympy.Mul(*constant), sympy.Mul(*moving)


def sum_over_rows(term: Expr, limits: Tuple) -> Expr:
    """Σ term, with the factors that are the same in every row outside the sum."""
    constant, moving = split_constant(term, limits[0])
    return constant * (limits[2] if moving == 1 else RowSum(moving, limits))


def with_row_sums(expr: T) -> T:
    """With each plain `Sum` whose index picks entries of columns, as a user writes it, as a `RowSum`."""

    def is_over_rows(part: Basic) -> bool:
        return type(part) is sympy.Sum and any(
            part.limits[-1][0] in entry.indices for entry in part.atoms(sympy.Indexed)
        )

    def as_node(total: sympy.Sum) -> RowSum:
        *inner, limits = total.limits
        return RowSum(sympy.Sum(total.function, *inner) if inner else total.function, limits)

    found: T = expr.replace(is_over_rows, as_node) if expr.has(sympy.Indexed) else expr
    return found
