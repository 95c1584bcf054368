"""Rewriting a region as nested ranges, so that constraints become bounds where they can."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import sympy
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.inequalities import inequality
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains.cells import split
from jeffreys_sym.domains.implications import STRICT, is_empty, unproved, without_known_factors
from jeffreys_sym.domains.signs import at_least, sign

Ends = tuple[Expr, Expr]


def innermost(domain: Domain, symbol: Symbol) -> tuple[Domain, Domain]:
    """One symbol's range given all the others, with the constraints that stay implicit, and the others' domain."""
    line, others = domain.parted([symbol])
    left = list(line.constraints)
    trials = [tuple(left)] + ([(constraint,) for constraint in left] if len(left) > 1 else [])
    for constraints in trials:
        if not (constraints and left) or line[symbol].integer:
            continue
        if found := attempt(partial(_solved, replace(line, constraints=constraints), others)):
            line, others = Domain((found[0],)), others.where(found[1])
            left = [constraint for constraint in left if constraint not in constraints]
    span = line[symbol]
    if span.bound_symbols and not (width := span.high - span.low).has(sympy.oo):
        others = others.where(unproved([width], others))
    return Domain((span,), tuple(left)), others


def nested(params: Domain, known: Domain, order: Sequence[Symbol]) -> Domain:
    """The same region, where each bound uses only the symbols before it in `order`."""
    rest, found = known + params, Domain()
    for symbol in reversed(order):
        line, rest = innermost(rest, symbol)
        found = line + found
    ranges = Domain(tuple(found[symbol] for symbol in params.symbols))
    return ranges.where(unproved(found.constraints, known + ranges))


def regions_by_sign(domain: Domain, gaps: Iterable[Expr]) -> list[Domain]:
    """The parts of the domain on which each gap keeps one sign, less those that are proved to be empty."""
    regions, order = [domain], [span.symbol for span in domain.nested()]
    for gap in gaps:
        sides = (region.where([side * gap]) for region in regions for side in (1, -1))
        regions = [nested(side, Domain(), order) for side in sides if not is_empty(side)]
    return regions


def as_bounds(conditions: Boolean, domain: Domain) -> Boolean:
    """The conditions with each strict inequality in its plainest form, which is bounds if it has one symbol."""

    def plainest(condition: Boolean) -> Boolean:
        gap = without_known_factors(condition.gts - condition.lts, domain)
        span = next((span for span in domain.ranges if gap.free_symbols == {span.symbol}), None)
        if span and not (span.integer or span.bound_symbols):
            open_span = replace(span, low_closed=False, high_closed=False)
            line, others = innermost(Domain((open_span,), (gap,)), span.symbol)
            if not (line.constraints or others.constraints):
                return sympy.And(*(i for i in line.inequalities() if i.rhs not in (span.low, span.high)))
        found = ask(domain, partial(_inequality, gap))
        return condition if found is None else found

    return sympy.And(*(plainest(c) if isinstance(c, STRICT) else c for c in sympy.And.make_args(conditions)))


def _inequality(gap: Expr, convert: Converter) -> Boolean | None:
    positive = convert.field.signs.doubtful(convert(gap))
    return inequality(convert.field, positive) if positive.gens else None


def ends_in_sympy(field: Field, low: Rat | None, high: Rat | None) -> Ends:
    return -sympy.oo if low is None else tidy(field, low), sympy.oo if high is None else tidy(field, high)


def joined_intervals(intervals: Sequence[Ends]) -> Ends:
    """The one interval that these make when laid end to end. Raises `Unknown` if there is none."""
    following = dict(intervals)
    starts = [low for low in following if low not in following.values()]
    if len(following) != len(intervals) or len(starts) != 1:
        raise Unknown
    end = starts[0]
    while end in following:
        end = following.pop(end)
    if following:
        raise Unknown
    return starts[0], end


def _solved(line: Domain, others: Domain) -> tuple[Range, tuple[Expr, ...]]:
    """The range in which the constraints hold, and what must be positive for it not to be empty."""
    (span,) = line.ranges
    if any(call.has(span.symbol) for c in line.constraints for call in c.atoms(AppliedUndef)):
        raise Unknown

    def intervals(field: Field) -> list[Ends]:
        cells = split(field, line, lambda cell, _: cell.intervals[0])
        return [ends_in_sympy(field, cell.low, cell.high) for cell in cells]

    cases = by_signs(others, intervals)
    live = [(facts, joined_intervals(found)) for facts, found in cases if found]
    if len({ends for _, ends in live}) != 1 or 1 < len(live) < len(cases):
        raise Unknown
    facts, (low, high) = live[0]
    closed = span.low_closed and low == span.low, span.high_closed and high == span.high
    return Range(span.symbol, low, high, False, *closed), facts if len(live) == 1 else ()


def narrowed(domain: Domain, gaps: Iterable[Expr], outside: Domain) -> Domain:
    """The part of the domain where each gap is positive. `outside` holds the other symbols that the gaps use.

    A linear gap becomes a bound of its latest symbol if it can, and any other becomes a constraint.
    """
    waiting = list(gaps)
    while waiting:
        whole = outside + domain
        gap = waiting.pop(0)
        if sign(gap, whole) == 1:
            continue
        if not is_linear(gap):
            gap = without_known_factors(gap, whole)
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
            if is_linear(width) and not any(tighter.symbol in r.bound_symbols for r in earlier.ranges):
                spans = iter(narrowed(Domain(earlier.ranges), [width], outside).ranges)
                domain = replace(
                    domain, ranges=tuple(r if r is tighter else next(spans) for r in domain.ranges)
                )
    return domain


def is_linear(gap: Expr) -> bool:
    """Whether the expression is linear in its symbols, with numbers for coefficients."""
    return all(gap.diff(symbol).is_number for symbol in gap.free_symbols)


def _between_roots(gap: Expr) -> list[Expr]:
    """A quadratic that is positive between two rational roots, such as 1 − ρ², as two linear gaps."""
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
    """The range with the gap as one of its bounds, if that is proved to be tighter than the present one."""
    slope = gap.diff(span.symbol)
    if not slope.is_Rational or slope == 0:
        return None
    edge = -gap.xreplace({span.symbol: S.Zero}) / slope
    if span.integer:
        edge = sympy.floor(edge) + 1 if slope > 0 else sympy.ceiling(edge) - 1
        if edge.has(sympy.floor, sympy.ceiling):
            return None
    if slope > 0:
        return replace(span, low=edge, low_closed=False) if at_least(edge, span.low, domain) else None
    return replace(span, high=edge, high_closed=False) if at_least(span.high, edge, domain) else None
