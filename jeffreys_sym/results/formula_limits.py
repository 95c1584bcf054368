"""The limit of a formula as some of its symbols tend to values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.by_branch import by_branches
from jeffreys_sym.calculus.conditional_limits import Tendency
from jeffreys_sym.domains import Domain, assuming, equal, without_implied
from jeffreys_sym.errors import DivergentError, InputError, UnsupportedError
from jeffreys_sym.inputs import Values
from jeffreys_sym.parsing import read_expression, write_ranges, write_text
from jeffreys_sym.results.checking import checked_limit
from jeffreys_sym.results.combining import require_shared
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.moments import MomentForm, summarised
from jeffreys_sym.results.over_observations import in_scalars
from jeffreys_sym.results.restricting import restricted
from jeffreys_sym.results.statistics import Edge
from jeffreys_sym.steps import Step, Steps


def limit(content: FormulaData, given: Values) -> FormulaData:
    """One symbol after another, in the order given."""
    content = in_scalars(content, "take a limit of")
    for symbol, source in content.named(given).items():
        if content.observations and symbol in content.observations.varying:
            raise InputError(f"{symbol} has a value for each observation. Use subs(), or moments() first.")
        target, _ = read_expression(source, content.scope)
        if target.has(symbol):
            raise InputError(f"{symbol} cannot tend to a value that uses {symbol}. Give a number, or oo.")
        require_shared(content, target)
        form, sides = summarised(content, [symbol]), _sides(content.domain, symbol, target)
        result = _limit(form, symbol, target, sides)
        step = Step("Limit", "The limit as {0} tends to {1}.", ((None, result.value),), (symbol, target))
        result = replace(result, steps=Steps(result.steps, step), proportional=False)
        content = checked_limit(result, content, symbol, target, sides[0])
    return content


def _sides(domain: Domain, symbol: Symbol, target: Expr) -> list[int]:
    """The sides of the symbol on which the target can lie: 1 is above it, and −1 below."""
    span = domain[symbol]
    sides = [side for side, end in ((-1, span.low), (1, span.high)) if end == target]
    if not sides and (target.is_infinite or span.integer):
        raise InputError(
            f"{write_text(target)} is not an end of {write_ranges(domain.parted([symbol])[0])}.",
            "Choose one, or use subs().",
        )
    return sides or [-1, 1]


def _limit(form: MomentForm, symbol: Symbol, target: Expr, sides: list[int]) -> FormulaData:
    content = form.content
    line, ambient = content.domain.parted([symbol])
    if len(sides) == 2:
        line, ambient = Domain(), restricted(content.domain, {symbol: target})
    conditions = sympy.And.make_args(content.conditions)
    others = [c for c in conditions if not c.has(symbol)]
    own = [c for c in conditions if c.has(symbol)] + [
        sympy.Gt(c, 0, evaluate=False) for c in line.constraints
    ]
    tendency, valid = Tendency(symbol, target, sides, own), assuming(ambient, *others)
    edges = [edge for edge in (*form.edges, *_closed_ends(ambient)) if not edge.gap.has(symbol)]
    values, derived, excluded = [], [], list[Edge]()
    for entry in content.entries:
        found = by_branches(entry, [symbol], valid, tendency.limit)
        if found.values is None:
            raise DivergentError(
                f"The formula {found.obstacle} {tendency}.",
                "For an improper prior, take the limit of posterior(), which is the ratio, and not of its two parts.",
            )
        cases = []
        for meeting, value in _exceptions(entry, found.values[0], edges, valid, tendency):
            there = sympy.And(*(sympy.Eq(edge.gap, 0, evaluate=False) for edge in meeting))
            if form.original.observations is not None:
                excluded.append(meeting[0])
            elif value is None:
                derived.append(~there)
            else:
                cases.append((value, there))
        values.append(sympy.Piecewise(*cases, (found.values[0], True)))
        derived.append(found.conditions)
    result = replace(
        content.within(ambient),
        value=content.shaped(values),
        conditions=without_implied([*others, *derived], ambient),
        unmet=content.unmet if sympy.And(*derived) is S.true and not excluded else S.NaN,
    )
    return form.restored(result, [symbol], excluded=excluded)


def _closed_ends(domain: Domain) -> Iterator[Edge]:
    """The ends that belong to their ranges, as those of integers do."""
    for span in reversed(domain.nested()):
        for side, end, closed in ((1, span.low, span.low_closed), (-1, span.high, span.high_closed)):
            if (closed or span.integer) and not end.is_infinite:
                yield Edge(side * (span.symbol - end), {span.symbol: end})


def _exceptions(
    entry: Expr, usual: Expr, edges: Sequence[Edge], domain: Domain, tendency: Tendency
) -> Iterator[tuple[tuple[Edge, ...], Expr | None]]:
    """The edges, and the corners where they meet, at which the limit is not the `usual` one, with the limit there.

    The algebra finds a limit for almost all values of the other symbols. So it has 0 for the limit of r^k as r
    tends to 0, which is 1 at k = 0. The limit is `None` where there is none, or none was found.
    """
    for place, edge in enumerate(edges):
        there, expected, *conditions = (
            S(e.xreplace(edge.statistics)) for e in (entry, usual, *tendency.conditions)
        )
        # A result with no value on an edge, as 1/k has none at k = 0, claims nothing there.
        if there == entry or S.false in conditions or expected.has(S.NaN, S.ComplexInfinity):
            continue
        spans = tuple(span for span in domain.ranges if span.symbol not in edge.statistics)
        others = replace(domain, ranges=spans).xreplace(edge.statistics)
        on_edge = replace(tendency, conditions=conditions)
        if (value := _limit_everywhere(there, others, on_edge)) is not None:
            later = [own for own in edges[place + 1 :] if not own.gap.has(*edge.statistics)]
            for meeting, inner in _exceptions(there, value, later, others, on_edge):
                yield (edge, *meeting), inner
        if value is None or not equal(value, expected, others):
            yield (edge,), value


def _limit_everywhere(expr: Expr, domain: Domain, tendency: Tendency) -> Expr | None:
    if expr.has(S.NaN, S.ComplexInfinity):
        return None
    try:
        found = by_branches(expr, [tendency.symbol], domain, tendency.limit)
    except UnsupportedError:
        return None
    return found.values[0] if found.values and found.conditions is S.true else None
