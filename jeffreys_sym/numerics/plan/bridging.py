"""Interpolation across a removable singularity for which no series was found, in a target with only float64.

The formula is run at four places on each side, where it is accurate again. The highest differences of those values
bound the error of the polynomial through them, so a pole, a jump or a corner is not mistaken for a smooth point.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy as sp

from jeffreys_sym.numerics.float_values import float_values
from jeffreys_sym.numerics.graph import Node, Operand, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds
from jeffreys_sym.numerics.plan.loops import Body, Reduction, batched, slot, substituted
from jeffreys_sym.numerics.plan.standard_numbers import points_at

_PLACES = (-3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5)
"""In steps from the singular point. The polynomial serves between the two innermost."""
_DIFFERENCES = ((1, -5, 9, -5, -5, 9, -5, 1), (1, -7, 21, -35, 35, -21, 7, -1))
"""The highest that see the even part of a function, and its odd part."""
_ERROR_PER_DIFFERENCE = 0.1
"""This covers the error at a jump or a corner. For a smooth function it is far too much."""
_STEPS = (2.0**-8, 2.0**-7, 2.0**-6, 2.0**-5)
"""A short step loses digits to the singularity, and a long one to the polynomial. The best is chosen by trial."""
_TRIALS = 16
"""The seeded points on a singular place at which a bridge must be seen to help."""


def bridged(plan: planning.Plan, values: list[Node]) -> list[Node]:
    """The values, with a bridge over each singular place at which that is seen to help."""
    if any(node.per_row or node.op == "quadrature" for node in reachable([*values, plan.admitted])):
        return values
    with_own_case = sp.Tuple(*plan.spec.expr.atoms(sp.Eq, sp.Ne)).free_symbols
    spans = {span.symbol: span for span in planning.ranges(plan.spec) if not span.integer}
    for symbol, point in plan.lower.patches.suspects:
        if symbol in spans.keys() - with_own_case - set(plan.spec.known) and point.is_number:
            x, centre = plan.lower(symbol), float(point)
            if x.low < centre < x.high and (lost := _failures(plan, values, x, centre)):
                bridges = [_bridge(plan, values, x, centre, step) for step in _STEPS]
                left, best = min((_failures(plan, own, x, centre), k) for k, own in enumerate(bridges))
                values = bridges[best] if left <= lost / 2 else values
    return values


def _failures(plan: planning.Plan, values: Sequence[Node], x: Node, centre: float) -> int:
    """At how many ordinary points on the singular place some value is not accurate."""
    random, spans = np.random.default_rng(0), planning.ranges(plan.spec)
    points = points_at(spans, {span.symbol: random.uniform(-1, 1, _TRIALS) for span in spans})
    inputs = {node: points[symbol] for node, symbol in zip(plan.inputs, plan.spec.symbols, strict=True)}
    g = plan.graph
    is_accurate = g.all(g("le", excess, 0) for excess in plan.excesses_of(values) if excess is not None)
    has_failed = g("and", plan.admitted, g("not", is_accurate))
    return int(np.sum(float_values([has_failed], inputs | {x: np.full(_TRIALS, centre)})))


def _bridge(plan: planning.Plan, values: Sequence[Node], x: Node, centre: float, step: float) -> list[Node]:
    g = plan.graph
    counter, offset = slot(g, (0, len(_PLACES))), (x - centre) / step
    moved = substituted(values, {x: g("exact", centre + step * (counter + _PLACES[0]))})
    basis = [
        g.product((offset - other) / (own - other) for other in _PLACES if other != own) for own in _PLACES
    ]
    weight, *differences = (_at_count(counter, own) for own in (basis, *_DIFFERENCES))
    bounds, results = Bounds(moved, plan.extremes), list[tuple[Reduction, Node]]()
    for value in moved:
        rounding = UNIT * abs(weight) * (bounds.total(value) + 32 * abs(value))
        results += [("sum", own) for own in (weight * value, rounding, *(d * value for d in differences))]
    sums = batched(Body("bridge", counter, [], results)(len(_PLACES) - 1, {}), 4)
    is_near = g("lt", abs(offset), 0.5)
    return [
        g.where(
            is_near, g("truncated", total, rounding + _ERROR_PER_DIFFERENCE * (abs(even) + abs(odd))), value
        )
        for value, (total, rounding, even, odd) in zip(values, sums, strict=True)
    ]


def _at_count(counter: Node, entries: Sequence[Operand]) -> Node:
    g = counter.graph
    return g.sum(g.where(g("eq", counter, k), entry, 0) for k, entry in enumerate(entries))
