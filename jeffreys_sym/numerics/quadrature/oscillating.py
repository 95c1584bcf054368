"""Integrals with a tail that oscillates for ever and falls slowly, as that of (sin x / x)² does.

If the waves in f have a common period P, then ∫ f(x) dx from R to ∞ is ∫ Σₖ f(t + kP) dt over one period. In the
sum the waves keep their values at t, so its terms are smooth in k, and the usual rule can add them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import cast

import numpy as np
from sympy import Dummy

from jeffreys_sym.numerics.exact_graph import ExactGraph
from jeffreys_sym.numerics.graph import INF, Node, reachable
from jeffreys_sym.numerics.graph_derivatives import derivative
from jeffreys_sym.numerics.quadrature.adaptive import Totals
from jeffreys_sym.numerics.quadrature.axes import Axis
from jeffreys_sym.numerics.quadrature.cutting import cuts
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.iterated import integrate
from jeffreys_sym.numerics.quadrature.landmarks import find_landmarks, is_linear
from jeffreys_sym.numerics.wide import Array, Wide

_LARGEST_DENOMINATOR = 64
"""Of the ratio of two frequencies. A common period is then at most some dozens of waves long."""


def waves_in(integrand: Integrand, variable: Node) -> list[Node]:
    """The sines and cosines of linear functions of the variable."""
    nodes = reachable(integrand.roots, variable.level)
    return [node for node in nodes if node.op in ("sin", "cos") and is_linear(node.args[0], variable)]


class FoldedTails:
    """An integral in one real variable, as a middle part and the sums over the periods of its tails."""

    def __init__(self, integrand: Integrand, axis: Axis) -> None:
        x, graph = axis.variable, cast(ExactGraph, axis.variable.graph)
        waves = waves_in(integrand, x)
        self._integrand, self._axis = integrand, axis
        self._frequencies = [derivative(wave.args[0], x) for wave in waves]
        self._low, self._high, self._step = (graph.symbol(Dummy()) for _ in range(3))
        count = graph.symbol(Dummy(), x.level + 1)
        moved = {x: x + count * self._step, **{wave: wave for wave in waves}}
        for node in reachable(integrand.roots, x.level):
            if node not in moved:
                moved[node] = graph(node.op, *(moved.get(arg, arg) for arg in node.args), data=node.data)
        density, *factors = (moved.get(root, root) for root in integrand.roots)
        self._folded = replace(integrand, density=density, factors=tuple(factors))
        marks = find_landmarks(self._folded.roots, count, (), poles=False)
        self._periods = Axis(count, graph.zero, graph.node(INF), True, marks, False)

    def totals(self, scope: GridValues, tolerance: float) -> Totals | None:
        """The integrals at the scope's one point, or None if no tail has a period."""
        period = _common_period([abs(float(scope.flat(node)[0])) for node in self._frequencies])
        low, high = self._axis.bounds(scope)
        if period is None or not low[0] < high[0] or np.isfinite(high - low)[0]:
            return None
        # The zeros of the waves themselves go on for ever, so only the other landmarks mark out the middle.
        marks = replace(self._axis.marks, peaks=(), ratios=(), corners=(), turns=())
        places = cuts(marks, scope, low, high, integer=False)
        first, last = places[np.isfinite(places)][[0, -1]] + np.array([-period, period])
        parts = [self._between(scope, max(first, low[0]), min(last, high[0]), None, tolerance)]
        if low[0] == -INF:
            parts.append(self._between(scope, first - period, first, -period, tolerance))
        if high[0] == INF:
            parts.append(self._between(scope, last, last + period, period, tolerance))
        fields: Array = np.array(parts).swapaxes(0, 1)
        scale = fields[-1].max(axis=0)
        value, magnitude, error = (fields[:-1] * np.exp(fields[-1] - scale)).sum(axis=1)
        return Totals(value, magnitude, error, scale)

    def _between(
        self, outer: GridValues, low: float, high: float, step: float | None, tolerance: float
    ) -> Totals:
        """The integral from `low` to `high`, with all its shifts by multiples of `step` if there is one."""
        scope = GridValues(outer.shape)
        scope.shake, scope.values = outer.shake, dict(outer.values)
        for node, value in ((self._low, low), (self._high, high), (self._step, step or 0.0)):
            scope.values[node] = Wide(np.full(scope.shape, value))
        axis = replace(self._axis, low=self._low, high=self._high)
        if step is None:
            return integrate(self._integrand, [axis], scope, tolerance)
        return integrate(self._folded, [axis, self._periods], scope, tolerance)


def _common_period(frequencies: Sequence[float]) -> float | None:
    lowest = min(filter(None, frequencies), default=0.0)
    if not (lowest and math.isfinite(sum(frequencies))):
        return None
    ratios = [Fraction(f / lowest).limit_denominator(_LARGEST_DENOMINATOR) for f in frequencies]
    if not all(math.isclose(r * lowest, f, rel_tol=1e-14) for r, f in zip(ratios, frequencies, strict=True)):
        return None
    return 2 * math.pi / lowest * math.lcm(*(ratio.denominator for ratio in ratios))
