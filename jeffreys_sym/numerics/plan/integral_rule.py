"""The fixed rule for integrals over one variable: the trapezoidal rule on the axis of each piece."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import rule_integrands
from jeffreys_sym.numerics.plan.loops import alternating
from jeffreys_sym.numerics.plan.range_pieces import Piece, Variable, ordered, peak_of, pieces_between
from jeffreys_sym.numerics.plan.rules import NodeValue, PieceRule, RuleEstimate, lowered_terms, over_pieces
from jeffreys_sym.numerics.plan.solving import linear_slope
from jeffreys_sym.numerics.plan.surveying import LARGEST_LOG

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_BEYOND_AN_END = 100
"""The mass past the first or the last node is charged as this many times the term there."""


def integrals(
    lower: Lowering,
    bodies: Sequence[sp.Expr],
    x: sp.Symbol,
    low: sp.Expr,
    high: sp.Expr,
    steps: int | Node,
    weights: Sequence[sp.Expr] = (),
) -> list[RuleEstimate]:
    """The integrals of several integrands over one range, on shared nodes.

    If `weights` are given, only they are searched for the components of a mixture.
    """
    g, ends, orientation = lower.graph, (lower(low), lower(high)), lower.graph.node(1)
    if rule_integrands.has_steps(bodies, x):
        raise rule_integrands.NoRule
    if low is sp.oo or high is -sp.oo:
        ends, orientation = ends[::-1], g.node(-1)
    elif not (low is -sp.oo or high is sp.oo or (high - low).is_nonnegative or lower(high - low).sign > 0):
        ends, orientation = ordered(*ends), g.where(g("le", *ends), 1, -1)
    places = [*rule_integrands.corners(bodies, x), *rule_integrands.centres(bodies, x)]
    anchors = {place: lower(place) for place in (low, high, *places) if not place.is_infinite}
    cuts = [
        node
        for place, node in anchors.items()
        if node.high > ends[0].low and node.low < ends[1].high and place not in (low, high)
    ]
    components = rule_integrands.components(weights or bodies, x)
    cuts += [peak_of(lower, term, x, *ends) for term in components if rule_integrands.hides_its_peak(term, x)]
    # A peak at a place such as exp(m) or 1 - exp(-m), which a float cannot hold, has had no cut.
    origins = [end for end in dict.fromkeys((sp.S.Zero, low, high)) if not end.is_infinite]
    logs = [lower.scaled(place - origin).exponent for place in places for origin in origins]
    is_in_reach = g.all(g("lt", abs(lower(log)), LARGEST_LOG) for log in logs if log != 0)

    def make_rule(pieces: Sequence[Piece]) -> PieceRule:
        rule = PieceRule(pieces)
        survey = rule.survey
        variable = Variable(survey.place, rule.piece, (ends[0].low, ends[1].high))
        terms, logs = lowered_terms(_lowering_at(lower, x, variable, anchors), bodies, x, weights)
        weight, logs = variable.weight * survey.spacing, logs.plus(variable.log_slope)
        is_inner_node = g("and", g("lt", 0, survey.counter), g("lt", survey.counter, survey.steps))
        rule.prepare(
            logs,
            [NodeValue(term.mantissa * weight, term.exponent + variable.log_weight) for term in terms],
            logs.components,
            wave=alternating(survey.counter),
            beyond=g.where(is_in_reach, g.where(is_inner_node, 0, _BEYOND_AN_END), INF),
        )
        return rule

    pieces = pieces_between(*ends, cuts)
    found = over_pieces(pieces, make_rule, steps, is_mixture=bool(components) and not lower.depth)
    return [estimate._replace(mantissa=orientation * estimate.mantissa) for estimate in found]


def _lowering_at(
    lower: Lowering, x: sp.Symbol, variable: Variable, anchors: Mapping[sp.Expr, Node]
) -> Lowering:
    """A lowering in which x is the variable, and x less an anchor, and the log of that, keep their digits."""
    g, places = lower.graph, {sp.S.Zero: lower.graph.node(0), **anchors}

    def line(expr: sp.Expr) -> tuple[sp.Expr, Node] | None:
        slope = linear_slope(expr, x) if expr.is_Add or expr == x else None
        if slope is not None:
            for place, node in places.items():
                if sp.expand_mul(expr.xreplace({x: place})) == 0:
                    return slope, node
        return None

    def unless_remote(
        expr: sp.Expr, slope: sp.Expr, measured: Node, then: Callable[[Node], Node] = lambda value: value
    ) -> Node:
        """The zero of 1 + ax runs off to infinity at a = 0, so far from it the line is computed as it is written."""
        if (rate := inner(slope)).sign or (start := inner(expr.xreplace({x: sp.S.Zero}))).number == 0:
            return measured
        rise = rate * variable.minus(places[sp.S.Zero])
        return g.where(g("lt", abs(rise), abs(start) / 2), then(start + rise), measured)

    def log_size(expr: sp.Expr) -> Node:
        if isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp.is_number):
            return log_size(expr.args[0]) * (inner(expr.exp) if expr.is_Pow else 1)
        if expr.is_Mul and expr.has(x):
            fixed, moving = expr.as_independent(x, as_Add=False)
            return log_size(fixed) + g.sum(map(log_size, sp.Mul.make_args(moving)))
        if (found := line(expr)) is not None:
            measured = log_size(found[0]) + variable.log_distance(found[1])
            return unless_remote(expr, found[0], measured, lambda value: g("log", abs(value)))
        value = inner.scaled(expr)
        return g("log", abs(value.mantissa)) + inner(value.exponent)

    def own_form(expr: sp.Expr) -> Node | None:
        if (found := line(expr)) is not None:
            return unless_remote(expr, found[0], inner(found[0]) * variable.minus(found[1]))
        if isinstance(expr, sp.log) and not (expr.args[0].is_Add and line(expr.args[0]) is None):
            size = log_size(expr.args[0])
            if (one := line(expr.args[0] - 1)) is not None:  # near that place, the log is a small difference
                excess = unless_remote(expr.args[0] - 1, one[0], inner(one[0]) * variable.minus(one[1]))
                size = g.where(g("lt", abs(excess), 0.5), g("log1p", excess), size)
            is_positive = inner.scaled(expr.args[0]).mantissa.sign > 0
            return size if is_positive else g.where(g("le", 0, inner(expr.args[0])), size, float("nan"))
        return None

    inner = lower.with_variable(x, variable.minus(places[sp.S.Zero]), own_form)
    return inner
