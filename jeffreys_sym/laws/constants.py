"""New known constants, and narrower ranges for the symbols of a law."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.parsing import Scope


def redeclared(domain: Domain, scope: Scope) -> tuple[Domain, Scope, dict[Symbol, Symbol]]:
    """With each symbol replaced by one that has the assumptions of its range, and that replacement."""
    renamed: dict[Symbol, Symbol] = {}
    for span in domain.nested():
        low, high = S(span.low.xreplace(renamed)), S(span.high.xreplace(renamed))
        renamed[span.symbol] = symbol_for(span.symbol.name, low, high, span.integer)
    outer = {renamed.get(own, own): user for own, user in scope.outer.items()}
    return domain.xreplace(renamed), Scope.of([*scope.symbols.values(), *renamed.values()], outer), renamed


def sign_on(domain: Domain, value: Expr) -> int | None:
    """The sign of a value, which may be infinite, if it is the same all over the domain."""
    if value.is_infinite or value.is_Number:
        return int(sympy.sign(value))
    try:
        field = field_over(domain)
        return field.sign(Converter(field)(value))
    except DOUBTS:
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
    """Where each gap is also positive. A gap becomes a bound of its latest symbol, or else a constraint."""
    waiting = list(gaps)
    while waiting:
        whole = outside + domain
        gap = waiting.pop(0)
        if sign_on(whole, gap) == 1:
            continue
        if not _is_linear(gap):
            gap = _doubtful(whole, gap)
        if ends := _between_roots(gap):
            waiting[:0] = ends
            continue
        used = [span for span in domain.nested() if gap.has(span.symbol)]
        tighter = _tightened(whole, used[-1], gap) if used else None
        if tighter is None:
            domain = domain.where([gap])
            continue
        domain = replace(domain, ranges=tuple(tighter if r is used[-1] else r for r in domain.ranges))
        # 0 < q < 1 − p also says that p < 1.
        width = tighter.high - tighter.low + int(tighter.integer)
        if width.free_symbols & set(domain.symbols) and not width.has(S.Infinity, S.NegativeInfinity):
            earlier = replace(domain, ranges=tuple(r for r in domain.ranges if r is not tighter))
            if _is_linear(width) and not any(tighter.symbol in r.bound_symbols for r in earlier.ranges):
                spans = iter(narrowed(Domain(earlier.ranges), [width], outside).ranges)
                domain = replace(
                    domain, ranges=tuple(r if r is tighter else next(spans) for r in domain.ranges)
                )
    return domain


def _is_linear(gap: Expr) -> bool:
    return all(gap.diff(symbol).is_number for symbol in gap.free_symbols)


def _doubtful(domain: Domain, gap: Expr) -> Expr:
    """Without the factors whose sign is known."""
    try:
        field = field_over(domain)
        value = Converter(field)(gap)
        return gap if field.sign(value) is not None else tidy(field, field.signs.doubtful(value))
    except DOUBTS:
        return gap


def _between_roots(gap: Expr) -> list[Expr]:
    """1 − ρ² > 0 as two linear gaps."""
    if len(gap.free_symbols) != 1 or not gap.is_polynomial():
        return []
    (symbol,) = gap.free_symbols
    poly = sympy.Poly(gap, symbol)
    roots = (
        sorted(poly.ground_roots())
        if poly.degree() == 2 and poly.LC() < 0 and poly.domain.is_Numerical
        else []
    )
    return [symbol - roots[0], roots[1] - symbol] if len(roots) == 2 else []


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


def gaps_of(span: Range) -> list[Expr]:
    """What is positive just where the symbol is in its range."""
    gaps = (span.symbol - span.low, span.high - span.symbol)
    return [gap + int(span.integer) for gap in gaps if not gap.has(S.Infinity, S.NegativeInfinity)]


def under_roots(expr: Expr) -> list[Expr]:
    """What a formula takes to be positive: bases of real powers, and the arguments of logs and gammas."""
    if isinstance(expr, sympy.Piecewise):
        return []
    found = [gap for arg in expr.args for gap in under_roots(arg)]
    if expr.is_Pow and not expr.exp.is_Integer:
        found.append(expr.base)
    elif isinstance(expr, sympy.log | sympy.gamma | sympy.beta):
        found.extend(expr.args)
    elif isinstance(expr, sympy.binomial):
        top, bottom = expr.args
        found.extend((top + 1, bottom + 1, top - bottom + 1))
    return found


def presumed_positive(density: Expr) -> list[Expr]:
    """Those, and the linear factors of a density with no leading minus. The simplest come first."""
    found = under_roots(density)
    if not density.as_coeff_Mul()[0].is_negative:
        powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(density))
        found += [
            base for base, power in powers if power.is_odd and base.is_polynomial() and _is_linear(base)
        ]
    usable = {gap for gap in found if gap.free_symbols and gap.free_symbols <= density.free_symbols}
    return sorted(usable, key=lambda gap: (len(gap.free_symbols), sympy.default_sort_key(gap)))
