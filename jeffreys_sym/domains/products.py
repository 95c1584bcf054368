"""Taking a product apart by the symbols that its factors use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy
from sympy import Expr, Symbol


def factors_in(expr: Expr) -> list[Expr]:
    """The factors of a product, with an exponential of a sum taken apart."""
    found = []
    for part in sympy.Mul.make_args(_with_roots_apart(expr)):
        terms = sympy.Add.make_args(part.args[0]) if isinstance(part, sympy.exp) else ()
        found += [sympy.exp(term) for term in terms] or [part]
    return found


def constant_and_rest(expr: Expr, symbols: Iterable[Symbol]) -> tuple[Expr, Expr]:
    """The factors that are free of the symbols, and the others."""
    wanted, expr = set(symbols), _with_roots_apart(expr)
    rest, constants = sympy.sift(factors_in(expr), lambda part: bool(part.free_symbols & wanted), binary=True)
    if all(constant in sympy.Mul.make_args(expr) or constant == expr for constant in constants):
        rest = [part for part in sympy.Mul.make_args(expr) if part not in constants]
    elif len(exponentials := [part for part in rest if isinstance(part, sympy.exp)]) > 1:
        joined = sympy.exp(sympy.Add(*(part.args[0] for part in exponentials)))
        rest = [joined, *(part for part in rest if part not in exponentials)]
    return sympy.Mul(*constants), sympy.Mul(*rest)


def _with_roots_apart(expr: Expr) -> Expr:
    return sympy.Pow(*expr.args) if expr.is_Pow else expr


def linked(symbols: Sequence[Symbol], ties: Iterable[set[Symbol]]) -> list[tuple[Symbol, ...]]:
    """The smallest groups, in order, such that no tie joins two of them."""
    groups = [{symbol} for symbol in symbols]
    for tie in ties:
        if joined := set().union(*(group for group in groups if group & tie)):
            groups = [group for group in groups if not group & tie] + [joined]
    blocks = (tuple(symbol for symbol in symbols if symbol in group) for group in groups)
    return sorted(blocks, key=lambda block: symbols.index(block[0]))
