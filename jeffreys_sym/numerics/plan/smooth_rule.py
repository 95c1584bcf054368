"""A first attempt at a smooth integrand over a finite range, by Fejér's second rule on few nodes.

It takes a twentieth of the work of the general rule, which matters where each observation has its own
integral. The last coefficients of the integrand's Chebyshev series estimate the error.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan import rule_integrands
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.loops import Body, alternating, batched, slot
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.rules import RuleEstimate

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_INTERVALS = 32
"""Enough for a smooth integrand, and few enough to run once for each observation."""
_CONVERGED = 1e-12
"""With a larger error, as a share of the integral of the absolute value, the general rule takes over."""
_RESOLVED = 1e-8
"""Each term of a sum in the integrand must be followed this well, or it may have a peak between the nodes."""


def suits(bodies: Sequence[sp.Expr], x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> bool:
    """Whether the range is finite, and the integrands have no corner and are not plainly singular at an end."""
    together = sp.Tuple(*bodies)
    if low.is_infinite or high.is_infinite or together.has(sp.Integral, sp.Sum):
        return False
    if rule_integrands.corners(bodies, x):
        return False
    for part in subexpressions(together):
        is_entire = isinstance(part, sp.exp | sp.sin | sp.cos | sp.erf | sp.erfc) or (
            part.is_Pow and part.exp.is_Integer and part.exp > 0
        )
        if isinstance(part, sp.Pow | sp.Function) and not is_entire:
            moving = (arg for arg in part.args if isinstance(arg, sp.Expr) and arg.has(x))
            if any(arg.xreplace({x: end}) == 0 for arg in moving for end in (low, high)):
                return False
    return True


def integrals(
    lower: Lowering, bodies: Sequence[sp.Expr], x: sp.Symbol, low: Node, high: Node
) -> list[RuleEstimate]:
    """The integrals from `low` to `high`, in either order. They count only where they have converged."""
    g, length = lower.graph, high - low
    counter = slot(g, (0, _INTERVALS - 2))
    angle = g("exact", (counter + 1) * (math.pi / _INTERVALS))
    sine, cosine = g("exact", g("sin", angle), span=(0, 1)), g("exact", g("cos", angle))
    weight = g("exact", sine * g.sum(g("sin", k * angle) / k for k in range(1, _INTERVALS, 2)))
    wave = g("exact", alternating(counter) * sine * sine)
    span = (min(low.low, high.low), max(low.high, high.high))
    share = g("exact", g("sin", angle / 2) ** 2)
    inner = lower.with_variable(
        x, g("add", low, length * share, span=span) if low.number != 0 else length * share, lambda _: None
    )

    def sums(value: Node) -> list[Node]:
        return [abs(value), wave * value, wave * cosine * value]

    def is_within(tolerance: float, size: Node, last: Node, before: Node) -> Node:
        return g("lt", abs(last) + 2 * abs(before), tolerance * size)

    values = list(map(inner, bodies))
    terms = [inner(term) for term in rule_integrands.mixed_terms(bodies, x) if not term.is_polynomial(x)]
    bounds, outputs = Bounds(values, Extremes.ALONE), []
    for value in values:
        outputs += [weight * value, bounds.total(value), *sums(value)]
    outputs += [node for term in terms for node in sums(term)]
    results = Body("smooth_terms", counter, [], [("sum", node) for node in outputs])(_INTERVALS - 2, {})
    is_resolved = g.all(is_within(_RESOLVED, *own) for own in batched(results[5 * len(values) :], 3))
    found = []
    for total, rounding, size, last, before in batched(results[: 5 * len(values)], 5):
        error = abs(last) + 2 * abs(before) + UNIT * (rounding + 64 * size)
        mean = g("truncated", total, error) * (2 / _INTERVALS)
        has_converged = g("and", is_resolved, is_within(_CONVERGED, size, last, before))
        found.append(RuleEstimate(mean * length, g.node(0), has_converged, size * abs(length) / _INTERVALS))
    return found
