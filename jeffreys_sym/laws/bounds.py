"""Bounds on a law's variable, as truncating, censoring and grouping take them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy
from sympy import Expr, S

from jeffreys_sym.domains import Domain, Range, at_least, larger, smaller
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.constants import redeclared
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import Scope, read_expression


def read_bounds(law: Law, span: Range, sources: Sequence[Expression]) -> tuple[list[Expr], Domain, Scope]:
    """The bounds, the domain of the new names in them, and the scope with those names.

    A new name is an integer if the variable is one.
    """
    bounds, scope = [], law.scope
    for source in sources:
        if isinstance(source, str) and source.strip() in {"e", "E"} - scope.symbols.keys():
            raise InputError(
                f"The bound {source.strip()} could be a new name or Euler's number.",
                "Choose another name, or write exp(1).",
            )
        bound, scope = read_expression(source, scope, new_names=True)
        if clash := [symbol for symbol in law.support.symbols if bound.has(symbol)]:
            raise InputError(f"A bound cannot use the variable {clash[0]}.", "Give a number, or a new name.")
        bounds.append(bound)
    used = [symbol for bound in bounds for symbol in sorted(bound.free_symbols, key=str)]
    new = Domain.assumed(dict.fromkeys(symbol for symbol in used if symbol not in law.ambient.symbols))
    if not span.integer:
        return bounds, new, scope
    whole = (replace(r, low=S.One if r.symbol.is_positive else r.low, integer=True) for r in new.ranges)
    new, scope, renamed = redeclared(Domain(tuple(whole)), scope)
    return [S(bound.xreplace(renamed)) for bound in bounds], new, scope


def fixed_ends(law: Law, span: Range) -> tuple[Expr, Expr]:
    """Ends that hold the variable's range whatever the parameters and the other variables are."""
    moving = {*law.params.symbols, *law.support.symbols}
    first, last = span.low, span.high
    if first.free_symbols & moving:
        first = S.Zero if span.symbol.is_nonnegative else S.NegativeInfinity
    if last.free_symbols & moving:
        last = S.Zero if span.symbol.is_nonpositive else S.Infinity
    return first, last


def clamped(span: Range, low: Expr, high: Expr, ambient: Domain) -> Range:
    """The part of a range between two bounds. Where there is none, its ends meet and do not cross."""
    low, high = larger(span.low, low, ambient), smaller(span.high, high, ambient)
    high = larger(high, low - int(span.integer), ambient)
    return Range(
        span.symbol,
        low,
        high,
        span.integer,
        span.low_closed and low == span.low,
        span.high_closed and high == span.high,
    )


def mass_if_at_least(mass: Expr, a: Expr, b: Expr, ambient: Domain) -> Expr:
    """The mass if a ≥ b, and otherwise 0."""
    if at_least(a, b, ambient):
        return mass
    return S.Zero if at_least(b, a, ambient) else sympy.Piecewise((mass, a >= b), (0, True))
