"""The slope of a formula across a case that holds at a single value of a symbol, such as ξ = 0.

The formula for that case does not contain the symbol, so its derivative would be 0. A term that vanishes on the
edge gives it the slope of the cases beside it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TypeVar

import sympy as sp
from sympy import Basic, Expr, Symbol

from jeffreys_sym import budget
from jeffreys_sym.algebra.limits import limit
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.domains.implications import assuming

T = TypeVar("T", bound=Basic)
_WORK = 20_000
"""For one slope, so that a formula whose slopes cannot be found is not held up."""


def with_edge_slopes(expr: T, symbols: Collection[Symbol], domain: Domain) -> T:
    """An equal expression, whose derivatives by these symbols are right on its edges too, or else undefined."""
    changed = {
        cases: sp.Piecewise(
            *((piece.expr + sum(_terms(cases, piece, symbols, domain)), piece.cond) for piece in cases.args)
        )
        for cases in expr.atoms(sp.Piecewise)
        if any(_equalities(piece.cond, symbols) for piece in cases.args)
    }
    result: T = expr.xreplace(changed) if changed else expr
    return result


def _equalities(condition: Basic, symbols: Collection[Symbol]) -> dict[Symbol, Expr]:
    """The value to which the condition pins each of the symbols."""
    equations = (test.args for test in sp.And.make_args(condition) if isinstance(test, sp.Eq))
    sides = (pair for left, right in equations for pair in ((left, right), (right, left)))
    return {symbol: point for symbol, point in sides if symbol in symbols and not point.has(symbol)}


def _terms(cases: sp.Piecewise, piece: Basic, symbols: Collection[Symbol], domain: Domain) -> Iterator[Expr]:
    """For each symbol that the piece pins, its distance from the edge times the slope."""
    pinned = _equalities(piece.cond, symbols)
    region = assuming(domain, sp.And(*(c for c in sp.And.make_args(piece.cond) if not isinstance(c, sp.Eq))))
    for symbol, point in pinned.items():
        # Of a = b, only the symbol that moves leaves the edge.
        held = {other: at for other, at in pinned.items() if other != symbol and at != symbol}
        beside = sp.Piecewise(*(other for other in cases.args if other != piece))
        slope = _slope((beside - piece.expr).xreplace(held), symbol, point, region)
        if slope is None:  # the derivative of this at 0 is undefined in every target
            yield sp.sqrt(sp.Abs(symbol - point))
        else:
            yield slope * (symbol - point)
        if point in pinned:
            return


def _slope(change: Expr, symbol: Symbol, point: Expr, domain: Domain) -> Expr | None:
    """The derivative, from either side, of a formula that should tend to 0 at the point."""
    for side in (1, -1):
        with budget.allowance(_WORK):
            found = limit(change / (symbol - point), symbol, point, side, domain)
        if found is not None and not found.has(sp.oo, -sp.oo, sp.nan):
            return found
    return None
