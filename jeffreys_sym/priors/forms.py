"""A prior's density from a product, without the factors that do not matter."""

from __future__ import annotations

from collections.abc import Iterable

import sympy

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.rational import ONE, Rat
from jeffreys_sym.algebra.tidy import Writer, tidy


def root_in(field: Field, square: Rat, symbols: Iterable[sympy.Symbol]) -> sympy.Expr:
    """The root of a positive value, without its factors that are free of these symbols."""
    wanted = frozenset().union(*(field.symbols[symbol].gens for symbol in symbols))
    number, factors = field.factored(Writer(field).respelled(field.reduce(square)))
    signed, unsure, dropped = ONE, Rat.of(1 if number > 0 else -1), ONE
    for factor, power in factors.items():
        sign = field.sign(factor) if power % 2 else 1
        if not field.uses(factor) & wanted:
            dropped *= sign or factor
        elif sign:
            signed, unsure = signed * factor**power, unsure * sign
        else:
            # Factors of unknown sign stay under one root, where their product is positive.
            odd = 1 if power > 0 else -1
            signed, unsure = signed * factor ** (power - odd), unsure * factor**odd
    result = tidy(field, field.sqrt(signed))
    return result * sympy.sqrt(tidy(field, unsure * dropped)) if unsure.gens else result


def factors_in(expr: sympy.Expr) -> list[sympy.Expr]:
    """The factors of a product, with an exponential of a sum taken apart."""
    found = []
    for part in sympy.Mul.make_args(expr):
        terms = sympy.Add.make_args(part.args[0]) if isinstance(part, sympy.exp) else ()
        found += [sympy.exp(term) for term in terms] or [part]
    return found


def constant_and_rest(expr: sympy.Expr, symbols: Iterable[sympy.Symbol]) -> tuple[sympy.Expr, sympy.Expr]:
    """The factors that are free of the symbols, and the others."""
    wanted = set(symbols)
    rest, constants = sympy.sift(factors_in(expr), lambda part: bool(part.free_symbols & wanted), binary=True)
    if all(constant in sympy.Mul.make_args(expr) or constant == expr for constant in constants):
        rest = [part for part in sympy.Mul.make_args(expr) if part not in constants]
    elif len(exponentials := [part for part in rest if isinstance(part, sympy.exp)]) > 1:
        joined = sympy.exp(sympy.Add(*(part.args[0] for part in exponentials)))
        rest = [joined, *(part for part in rest if part not in exponentials)]
    return sympy.Mul(*constants), sympy.Mul(*rest)
