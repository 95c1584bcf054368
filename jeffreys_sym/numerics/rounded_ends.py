"""Comparisons of a datum with a place that no float holds exactly, such as a censoring time of 0.7, log 3 or T − e.

The user's own arithmetic may have put the datum a rounding error beside that place. It counts as lying there.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

import sympy as sp

from jeffreys_sym.algebra.ranges import Range
from jeffreys_sym.arrays.rows import unindexed

Data = Collection[sp.Symbol]
"""The symbols that are observations or known constants."""
_ROUNDING = sp.Float(1e-15)
"""A few units in the last place."""


def atom_tests(expr: sp.Basic, data: Data) -> Iterator[tuple[sp.Rel, sp.Expr, sp.Expr]]:
    """Each test of whether a real datum equals a place that no parameter moves, with the datum and the place."""
    for test in sp.ordered(expr.atoms(sp.Eq, sp.Ne)) if data else ():
        for datum, place in (test.args, test.args[::-1]):
            if unindexed(datum) in data and not datum.is_integer and _is_of_data(place, data):
                yield test, datum, place


def compared_data(expr: sp.Basic, data: Data) -> set[sp.Symbol]:
    """The data on whose last digits it depends whether an observation lies at an atom."""
    return {symbol for test, *_ in atom_tests(expr, data) for symbol in data if unindexed(test).has(symbol)}


def slack(place: sp.Expr) -> sp.Expr:
    """How far rounding can move a place. It is 0 for one that is a datum, or is exactly a float."""
    is_float = place.is_number and (place.is_infinite or sp.Rational(float(place)) == place)
    if is_float or unindexed(place).is_symbol or place.is_integer:
        return sp.S.Zero
    return _ROUNDING * sp.Add(*map(abs, sp.Add.make_args(place)))


def widened(span: Range, data: Data) -> Range:
    """A datum's range, with room for rounding at each closed end."""
    if span.symbol not in data or span.integer:
        return span
    low, high = (
        end + side * slack(end) if is_closed and _is_of_data(end, data) else end
        for side, end, is_closed in ((-1, span.low, span.low_closed), (1, span.high, span.high_closed))
    )
    return replace(span, low=low, high=high)


def with_wide_atoms(expr: sp.Basic, data: Data) -> sp.Basic:
    """With room for rounding in each test of whether a datum lies at an atom."""
    tests = {
        test: (sp.Le if isinstance(test, sp.Eq) else sp.Gt)(abs(datum - place), room)
        for test, datum, place in atom_tests(expr, data)
        if (room := slack(place)) != 0
    }
    return expr.xreplace(tests) if tests else expr


def _is_of_data(place: sp.Expr, data: Data) -> bool:
    return not place.has(sp.Sum, sp.Integral) and unindexed(place).free_symbols <= set(data)
