"""Long and infinite sums by a fixed number of terms, in operations that every target has.

A survey finds the terms that matter. If they are few, they are added one by one. Otherwise the summand
is smooth, and Σ f(k) = Σ f(φ(j)) φ'(j) for a map φ that starts as φ(j) = j and smoothly speeds up: by
the Euler-Maclaurin formula, both sums are one integral plus the same corrections at the ends.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import rule_integrands, rules
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.solving import linear_slope
from jeffreys_sym.numerics.plan.surveying import Logs, Survey, SurveyAxis, slot

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

STEPS = 383
_WHOLE = 8
"""This many terms at an end lie exactly at whole numbers, so they may be special cases."""
_SLOW, _ONSET = 32, 6
"""The map starts to speed up after about `_SLOW` terms, over a few times `_ONSET` terms."""
_INTERIOR = 0.05
"""Terms that keep this share of their own extent away from the ends are taken at equal steps."""


def sums(
    lower: Lowering, bodies: Sequence[sp.Expr], k: sp.Symbol, low: sp.Expr, high: sp.Expr
) -> list[rules.RuleEstimate]:
    """The sums of several summands over one range that has a lowest term."""
    _check_smooth(bodies, k, low)
    g, first, last = lower.graph, lower(low), lower(high)
    survey = Survey(g)
    count = g("floor", g("exp", survey.place))
    _, logs = _terms(lower, bodies, k, low, high, g("min", first + count, last))
    weight = g.where(g("le", first + count, last), g("log1p", count), -INF)
    survey.prepare(logs.plus(weight), [])
    found = survey(SurveyAxis.initial(g, lowest=-1), {}, passes=3)
    start, end = (first + g("floor", g("exp", found.axis.at(g.node(share))[0])) for share in (0, 1))
    start, end = g("min", start, last), g("min", end + 1, last)

    counter = slot(g, (0, INF))
    place, spacing, wave = _nodes(counter, g("exact", start), g("exact", end), first, last)
    terms, logs = _terms(lower, bodies, k, low, high, g("exact", place))
    is_empty = g("lt", last, first)
    weight = g.where(is_empty, 0, spacing)
    # In one-by-one summation the end comes early, and the nodes after it repeat it with no weight.
    beyond = g.where(g("eq", place, start), start - first, 0) + g.where(
        g("and", g("le", end, place), g("lt", end, last)), 10 * (end - first + 1), 0
    )
    summation = rules.Summation(
        counter,
        STEPS,
        [],
        [rules.NodeValue(term.mantissa * weight, term.exponent) for term in terms],
        logs.plus(g("log", weight)).components,
        wave=wave,
        beyond=beyond / g("max", spacing, 1),
    )
    shifts = rules.shifts_of([found], len(bodies))
    totals = zip(summation({}, shifts, found), shifts, terms, strict=True)
    return [rules.combined([total], shift, term.mantissa.sign) for total, shift, term in totals]


def _check_smooth(bodies: Sequence[sp.Expr], k: sp.Symbol, low: sp.Expr) -> None:
    """Between whole numbers, a summand must vary no faster than it does from one to the next."""
    if not all((place - low - _WHOLE).is_negative for place in rule_integrands.corners(bodies, k)):
        raise rule_integrands.NoRule
    for part in subexpressions(*bodies):
        waves = isinstance(part, sp.sin | sp.cos | sp.tan) or (part.is_Pow and part.base.is_negative)
        if (waves and part.args[-1].has(k)) or (isinstance(part, sp.Sum) and sp.Tuple(*part.limits).has(k)):
            raise rule_integrands.NoRule


def _terms(
    lower: Lowering, bodies: Sequence[sp.Expr], k: sp.Symbol, low: sp.Expr, high: sp.Expr, place: Node
) -> tuple[list[rules.NodeValue], Logs]:
    def own_form(expr: sp.Expr) -> Node | None:
        """A line such as n - k + 1, written so that it is seen to be positive."""
        slope = linear_slope(expr, k) if expr.is_Add and expr.free_symbols <= {k, *lower.symbols} else None
        if slope is None or not slope.is_number or (end := low if slope > 0 else high).is_infinite:
            return None
        at_end = lower(expr.xreplace({k: end}))
        return at_end + lower(abs(slope)) * abs(place - lower(end)) if at_end.sign > 0 else None

    inner = lower.with_variable(k, abs(place) if lower(low).sign > 0 else place, own_form)
    return rules.lowered_terms(inner, bodies, k)


def _nodes(j: Node, start: Node, end: Node, first: Node, last: Node) -> tuple[Node, Node, Node]:
    """The place and the weight of node j, and its sign in the comparison of even and odd nodes."""
    g, length, is_bounded = j.graph, end - start, last.low < INF
    extra = g("max", length - STEPS, 0)
    share, rate = _speeding_up(j, extra, is_bounded)
    is_interior = g("lt", _INTERIOR * length, g("min", start - first, last - end))
    is_short = g("le", length, STEPS)
    share, rate = g.where(is_interior, j / STEPS, share), g.where(is_interior, 1 / STEPS, rate)
    place = g("min", start + j + extra * share, end)
    spacing = g.where(is_short, g.where(g("le", j, length), 1, 0), 1 + extra * rate)
    # The comparison fades out at the ends, where the sum is taken term by term.
    window = g("erfc", (20 - g("min", j, STEPS - j if is_bounded else INF)) / 3.5) / 2
    return place, g("exact", abs(spacing)), g.where(is_short, 0, window * rules.alternating(j))


def _speeding_up(j: Node, extra: Node, is_bounded: bool) -> tuple[Node, Node]:
    """A smooth rise from 0 to 1 and its slope. It is geometric, and flat at the start and at a finite end."""
    g = j.graph
    early = g("exp", (_SLOW - j) / _ONSET)
    if not is_bounded:
        growth = g("log1p", extra) / (STEPS - _SLOW)
        share = g.where(g("lt", j, _WHOLE), 0, g("exp", growth * (j - STEPS) - early))
        return share, share * (growth + early / _ONSET)
    late, growth = g("exp", (_SLOW - (STEPS - j)) / _ONSET), g("log1p", extra) / (STEPS / 2 - _SLOW)
    odds = g("exp", early - late - growth * (j - STEPS / 2))
    share = g.where(g("lt", j, _WHOLE), 0, 1 / (1 + odds))
    return share, share * (odds / (1 + odds)) * (growth + (early + late) / _ONSET)
