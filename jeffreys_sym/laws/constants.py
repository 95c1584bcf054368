"""New known constants, and narrower ranges for the symbols of a law."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import FAILURES
from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.algebra.signs import Contradiction, Undecided
from jeffreys_sym.parsing import Scope


def redeclared(domain: Domain, scope: Scope) -> tuple[Domain, Scope, dict[Symbol, Symbol]]:
    """With each symbol replaced by one that has the assumptions of its range, and that replacement."""
    renamed: dict[Symbol, Symbol] = {}
    for span in domain.nested():
        span = span.xreplace(renamed)
        renamed[span.symbol] = symbol_for(span.symbol.name, span.low, span.high, span.integer)
    outer = {renamed.get(own, own): user for own, user in scope.outer.items()}
    return domain.xreplace(renamed), Scope.of([*scope.symbols.values(), *renamed.values()], outer), renamed


def sign_on(domain: Domain, value: Expr) -> int | None:
    """The sign of a value, which may be infinite, if it is the same all over the domain."""
    if value.is_infinite or value.is_Number:
        return int(sympy.sign(value))
    try:
        field = field_over(domain)
        return field.sign(Converter(field)(value))
    except (Undecided, Contradiction, *FAILURES):
        return None


def at_least(domain: Domain, a: Expr, b: Expr) -> bool:
    """Whether a ≥ b is proved. Between integers, a tie counts."""
    if a == b:
        return True
    gap = a - b
    return sign_on(domain, gap + S.Half if gap.is_integer else gap) in (0, 1)


def larger(domain: Domain, a: Expr, b: Expr) -> Expr:
    return a if at_least(domain, a, b) else b if at_least(domain, b, a) else sympy.Max(a, b)


def smaller(domain: Domain, a: Expr, b: Expr) -> Expr:
    return a if at_least(domain, b, a) else b if at_least(domain, a, b) else sympy.Min(a, b)


def narrowed(domain: Domain, gaps: Iterable[Expr], outside: Domain) -> Domain:
    """Where each gap is also positive: as a bound of its latest symbol if it can be, or else as a constraint."""
    for gap in gaps:
        whole = outside + domain
        if sign_on(whole, gap) == 1:
            continue
        used = [span for span in domain.nested() if gap.has(span.symbol)]
        tighter = _tightened(whole, used[-1], gap) if used else None
        if tighter is None:
            domain = domain.where([gap])
        else:
            domain = replace(domain, ranges=tuple(tighter if r is used[-1] else r for r in domain.ranges))
    return domain


def _tightened(domain: Domain, span: Range, gap: Expr) -> Range | None:
    slope = gap.diff(span.symbol)
    if not slope.is_Rational or slope == 0:
        return None
    edge = -gap.xreplace({span.symbol: S.Zero}) / slope
    if span.integer:
        edge = sympy.floor(edge) + 1 if slope > 0 else sympy.ceiling(edge) - 1
        if edge.has(sympy.floor, sympy.ceiling):
            return None
    if slope > 0:
        return replace(span, low=edge, low_closed=False) if at_least(domain, edge, span.low) else None
    return replace(span, high=edge, high_closed=False) if at_least(domain, span.high, edge) else None
