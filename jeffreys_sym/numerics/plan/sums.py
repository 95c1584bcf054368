"""Long and infinite sums by a fixed number of terms, in operations that every target has.

A survey finds the terms that matter. If they are few, they are added one by one. Otherwise the summand
is smooth, and Σ f(k) = Σ f(φ(j)) φ'(j) for a map φ that starts as φ(j) = j and smoothly speeds up: by
the Euler-Maclaurin formula, both sums are one integral plus the same corrections at the ends.
A summand that is not smooth, as one that alternates is not, has a value only where its terms are few.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import rule_integrands
from jeffreys_sym.numerics.plan.loops import alternating
from jeffreys_sym.numerics.plan.range_pieces import Piece, peak_of, pieces_between
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.rules import NodeValue, PieceRule, RuleEstimate, lowered_terms, over_pieces
from jeffreys_sym.numerics.plan.solving import linear_slope
from jeffreys_sym.numerics.plan.surveying import Logs

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

STEPS = 383
"""The nodes of a sum, which must serve both its first terms and its tail."""
_WHOLE = 8
"""This many terms at an end lie exactly at whole numbers, so they may be special cases."""
_SLOW, _ONSET = 32, 6
"""The map starts to speed up after about `_SLOW` terms, over a few times `_ONSET` terms."""
_GEOMETRIC_REACH = 35
"""The terms of a slow power tail go on past this log of k. The nodes then thin out faster than geometrically."""
_INTERIOR = 0.05
"""Terms that keep this share of their own extent away from the ends are taken at equal steps."""


def sums(
    lower: Lowering,
    bodies: Sequence[sp.Expr],
    k: sp.Symbol,
    low: sp.Expr,
    high: sp.Expr,
    steps: int | Node = STEPS,
) -> list[RuleEstimate]:
    """The sums of several summands over one range, on shared nodes."""
    if low.is_infinite:
        j = sp.Dummy("k", integer=True, positive=True)
        sides = [-j, j - 1] if high.is_infinite else [high + 1 - j]
        folded = [sp.Add(*(body.xreplace({k: side}) for side in sides)) for body in bodies]
        return sums(lower, folded, j, sp.S.One, sp.oo, steps)
    g, is_smooth = lower.graph, _is_smooth(bodies, k, low)
    whole = Piece(lower(low), lower(high), g.node(1))
    components = rule_integrands.components(bodies, k) if is_smooth and not lower.depth else []
    peaks = [peak_of(lower, term, k, whole.start, whole.end) for term in components]
    others = pieces_between(whole.start, whole.end, peaks)[1:]
    starts = [whole.start, *(g("exact", g("floor", piece.start) + 1) for piece in others)]
    ends = [*(start - 1 for start in starts[1:]), whole.end]

    def make_rule(pieces: Sequence[Piece]) -> PieceRule:
        rule = PieceRule(pieces, lowest_place=-1, passes=3)
        survey, (first, last, _) = rule.survey, rule.piece
        count = g("floor", g("exp", survey.place))
        _, surveyed = _terms(lower, bodies, k, low, high, g("min", first + count, last))
        # The first node past the end stands for the last term, which may be the top of a peak.
        is_inside = g("le", first + g("floor", g("exp", survey.place - 1.5 * survey.spacing)), last)
        surveyed = surveyed.plus(g.where(is_inside, g("log1p", g("min", count, abs(last - first))), -INF))
        start, end = (first + g("floor", g("exp", survey.axis.at(g.node(share))[0])) for share in (0, 1))
        start, end, is_covered = g("min", start, last), g("min", end + 1, last), g.all([])
        if not is_smooth:  # the survey may have missed single terms, so we take all that we can
            needed = reduce(lambda a, b: g("max", a, lower(b)), rule_integrands.corners(bodies, k), end)
            start, end = first, g("min", first + survey.steps, last)
            is_covered = g("le", g("min", needed, last), end)
        start, end = g("exact", start), g("exact", end)
        place, spacing, wave = _nodes(survey.counter, survey.steps, start, end, first, last)
        terms, logs = _terms(lower, bodies, k, low, high, g("exact", place))
        weight = g.where(g("lt", last, first), 0, spacing)
        # In one-by-one summation the end comes early, and the nodes after it repeat it with no weight.
        is_last = g("and", g("le", end - (0 if is_smooth else _WHOLE), place), g("lt", end, last))
        beyond = g.where(g("eq", place, start), start - first, 0) + g.where(
            is_last, 10 * (end - first + 1), 0
        )
        rule.prepare(
            surveyed,
            [NodeValue(term.mantissa * weight, term.exponent) for term in terms],
            logs.plus(g("log", weight)).components,
            wave=wave,
            beyond=g.where(is_covered, beyond / g("max", spacing, 1), INF),
        )
        return rule

    pieces = [whole._replace(start=start, end=end) for start, end in zip(starts, ends, strict=True)]
    return over_pieces(pieces, make_rule, steps, is_mixture=bool(components))


def _is_smooth(bodies: Sequence[sp.Expr], k: sp.Symbol, low: sp.Expr) -> bool:
    """Whether, between whole numbers, the summands vary no faster than they do from one to the next."""
    for part in subexpressions(*bodies):
        waves = isinstance(part, sp.sin | sp.cos | sp.tan) or (part.is_Pow and part.base.is_negative)
        if (waves and part.args[-1].has(k)) or (isinstance(part, sp.Sum) and sp.Tuple(*part.limits).has(k)):
            return False
    corners = rule_integrands.corners(bodies, k)
    return not rule_integrands.has_steps(bodies, k) and all((c - low - _WHOLE).is_negative for c in corners)


def _terms(
    lower: Lowering, bodies: Sequence[sp.Expr], k: sp.Symbol, low: sp.Expr, high: sp.Expr, place: Node
) -> tuple[list[NodeValue], Logs]:
    def own_form(expr: sp.Expr) -> Node | None:
        """A line such as n - k + 1, written so that it is seen to be positive."""
        slope = linear_slope(expr, k) if expr.is_Add and expr.free_symbols <= {k, *lower.symbols} else None
        if slope is None or not slope.is_number or (end := low if slope > 0 else high).is_infinite:
            return None
        at_end = lower(expr.xreplace({k: end}))
        return at_end + lower(abs(slope)) * abs(place - lower(end)) if at_end.sign > 0 else None

    inner = lower.with_variable(k, abs(place) if lower(low).sign > 0 else place, own_form)
    return lowered_terms(inner, bodies, k)


def _nodes(j: Node, steps: Node, start: Node, end: Node, first: Node, last: Node) -> tuple[Node, Node, Node]:
    """The place and the weight of node j, and its sign in the comparison of even and odd nodes."""
    g, length, is_bounded = j.graph, end - start, last.low < INF
    extra = g("max", length - steps, 0)
    share, rate = _speeding_up(j, steps, extra, is_bounded)
    is_interior = g("lt", _INTERIOR * length, g("min", start - first, last - end))
    is_short = g("le", length, steps)
    share, rate = g.where(is_interior, j / steps, share), g.where(is_interior, 1 / steps, rate)
    place = g("min", start + j + extra * share, end)
    spacing = g.where(is_short, g.where(g("le", j, length), 1, 0), 1 + extra * rate)
    # The comparison fades out at the ends, where the sum is taken term by term.
    window = g("erfc", (20 - g("min", j, steps - j if is_bounded else INF)) / 3.5) / 2
    return place, g("exact", abs(spacing)), g.where(is_short, 0, window * alternating(j))


def _speeding_up(j: Node, steps: Node, extra: Node, is_bounded: bool) -> tuple[Node, Node]:
    """A smooth rise from 0 to 1 and its slope. It is geometric, and flat at the start and at a finite end."""
    g = j.graph
    early = g("exp", (_SLOW - j) / _ONSET)
    if not is_bounded:
        reach, along = g("log1p", extra), j / steps
        further = g("max", reach - _GEOMETRIC_REACH, 0)
        growth = (reach - further) / (steps - _SLOW)
        log_share = growth * (j - steps) - further * (1 - along**4) - early
        share = g.where(g("lt", j, _WHOLE), 0, g("exp", log_share))
        return share, share * (growth + 4 * further * along**3 / steps + early / _ONSET)
    late, growth = g("exp", (_SLOW - (steps - j)) / _ONSET), g("log1p", extra) / (steps / 2 - _SLOW)
    odds = g("exp", early - late - growth * (j - steps / 2))
    share = g.where(g("lt", j, _WHOLE), 0, 1 / (1 + odds))
    return share, share * (odds / (1 + odds)) * (growth + (early + late) / _ONSET)
