"""Rewriting a region of the parameters as nested ranges, in any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import sympy
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.signs import DOUBTS, Contradiction, Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.cells import split

T = TypeVar("T")
Ends = tuple[Expr, Expr]
MOST_SIGNS = 4


def by_signs(
    domain: Domain, attempt: Callable[[Field], T], facts: tuple[Expr, ...] = ()
) -> list[tuple[tuple[Expr, ...], T]]:
    """An attempt for each sign that it hangs on, with what is then positive. Arbitrary functions are."""
    try:
        field = field_over(domain.where(facts))
    except Contradiction:
        return []
    try:
        return [(facts, attempt(field))]
    except Undecided as doubt:
        gap = tidy(field, doubt.value)
        if len(facts) >= MOST_SIGNS or gap in facts or not gap.free_symbols <= set(domain.symbols):
            raise Unknown from None
    sides = (1,) if gap.has(AppliedUndef) else (1, -1)
    return [case for side in sides for case in by_signs(domain, attempt, (*facts, gap * side))]


def written_ends(field: Field, low: Rat | None, high: Rat | None) -> Ends:
    return -sympy.oo if low is None else tidy(field, low), sympy.oo if high is None else tidy(field, high)


def chained(stretches: Sequence[Ends]) -> Ends:
    """The one interval that these make when laid end to end. Raises `Unknown` if there is none."""
    following = dict(stretches)
    starts = [low for low in following if low not in following.values()]
    if len(following) != len(stretches) or len(starts) != 1:
        raise Unknown
    end = starts[0]
    while end in following:
        end = following.pop(end)
    if following:
        raise Unknown
    return starts[0], end


def innermost(domain: Domain, symbol: Symbol) -> tuple[Domain, Domain]:
    """One symbol's range given all the others, with the constraints that stay implicit, and the others'."""
    line, others = domain.parted([symbol])
    left = list(line.constraints)
    trials = [tuple(left)] + ([(constraint,) for constraint in left] if len(left) > 1 else [])
    for constraints in trials:
        if constraints and left and not line[symbol].integer:
            with suppress(*DOUBTS):
                span, facts = _solved(replace(line, constraints=constraints), others)
                line, others = Domain((span,)), others.where(facts)
                left = [constraint for constraint in left if constraint not in constraints]
    span = line[symbol]
    if span.bound_symbols and not (width := span.high - span.low).has(sympy.oo):
        others = others.where(undecided([width], others))
    return Domain((span,), tuple(left)), others


def _solved(line: Domain, others: Domain) -> tuple[Range, tuple[Expr, ...]]:
    """The range in which the constraints hold, and what the other symbols need for it not to be empty."""
    (span,) = line.ranges
    if any(call.has(span.symbol) for c in line.constraints for call in c.atoms(AppliedUndef)):
        raise Unknown

    def stretches(field: Field) -> list[Ends]:
        cells = split(field, line, lambda cell, _: cell.intervals[0])
        return [written_ends(field, cell.low, cell.high) for cell in cells]

    cases = by_signs(others, stretches)
    live = [(facts, chained(found)) for facts, found in cases if found]
    if len({ends for _, ends in live}) != 1 or 1 < len(live) < len(cases):
        raise Unknown
    facts, (low, high) = live[0]
    closed = span.low_closed and low == span.low, span.high_closed and high == span.high
    return Range(span.symbol, low, high, False, *closed), facts if len(live) == 1 else ()


def undecided(gaps: Sequence[Expr], domain: Domain) -> list[Expr]:
    """Those of the gaps that the domain does not make positive, without their factors of known sign."""
    kept: list[Expr] = []
    for gap in gaps:
        try:
            field = field_over(domain.where(kept))
            value = Converter(field)(gap)
            if field.sign(value) != 1:
                kept.append(tidy(field, field.signs.doubtful(value)) if value else gap)
        except DOUBTS:
            kept.append(gap)
    return kept


def nested(params: Domain, known: Domain, order: Sequence[Symbol]) -> Domain:
    """The same region, where each bound uses only the symbols before it in `order`."""
    rest, found = known + params, Domain()
    for symbol in reversed(order):
        line, rest = innermost(rest, symbol)
        found = line + found
    ranges = Domain(tuple(found[symbol] for symbol in params.symbols))
    return ranges.where(undecided(found.constraints, known + ranges))


def gaps_of(domain: Domain) -> list[Expr]:
    """What is positive just inside the domain."""
    gaps = [gap for span in domain.ranges for gap in (span.symbol - span.low, span.high - span.symbol)]
    return [gap for gap in (*gaps, *domain.constraints) if not gap.has(sympy.oo, -sympy.oo)]
