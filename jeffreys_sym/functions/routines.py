"""Functions written in the graph's elementary operations, so that every target has them, with gradients.

A library's special function is often good only on part of its domain, and its derivative on less. A routine
is differentiated by the target's own automatic differentiation, which is as accurate as the routine itself.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import arb

from jeffreys_sym import budget
from jeffreys_sym.functions.scipy_values import in_scipy
from jeffreys_sym.numerics.float_values import FloatValues
from jeffreys_sym.numerics.graph import INF, Graph, Interval, Node, Operand
from jeffreys_sym.numerics.operations import Operation, define
from jeffreys_sym.numerics.precision import precision
from jeffreys_sym.numerics.wide import Array

REALS = (-INF, INF)
NEGLIGIBLE = 40.0
"""An integral is cut off where the log of its integrand has fallen by this much, to below rounding."""
FLAT = 30.0
"""exp(−exp(v)) differs from 1 by 1e-13 at v = −FLAT, so beyond it a panel may be of any length."""
EMPTY = -1e15
"""The log of a tail that is empty. It is finite, so that its error is, and far below any other term's."""
_UNITS_PER_OPERATION, _VALUES_PER_UNIT = 0.1, {"scipy": 50, "lgamma": 500}
"""What an operation costs of the budget of work, by itself and for the size of its arrays."""


class WeightedPoints(NamedTuple):
    """The points and weights of a finite sum."""

    points: tuple[float, ...]
    weights: tuple[float, ...]


@dataclass(frozen=True)
class Routine:
    """A function that is printed once and called. Errors are in units of the rounding error."""

    name: str
    body: Callable[..., Node] = field(compare=False)
    """From a graph and the arguments."""
    span: Interval = (0, INF)
    relative_error: float = 16
    absolute_error: float | Callable[..., Node] = field(default=0, compare=False)
    """A number, or a function of the value and the arguments. A routine that gives NaN outside its range needs one
    above 0, however small: only then does the error bound look at the value, and NumPy turn to balls."""
    condition: float | None = None
    """A bound on |x f'(x) / f(x)|, if there is one."""
    scipy: Callable[..., tuple[Node, Node]] | None = field(default=None, compare=False)
    """From a graph and the arguments: whether they are in SciPy's good range, and its faster value."""
    targets: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Templates for the targets whose own function is good on the whole domain."""
    rule: WeightedPoints | None = field(default=None, compare=False)
    """If given, the value is the rule's sum of the body, which then takes a point before the arguments."""

    def __call__(self, *args: Node) -> Node:
        return args[0].graph("routine", *args, data=self, span=self.span)

    def define(self, arity: int, target: str = "numpy") -> tuple[list[Node], Node]:
        """The inputs and the result of the body, in a graph of its own."""
        graph = Graph()
        inputs = [graph.leaf("input", k) for k in range(arity + (self.rule is not None))]
        own = self.body(graph, *inputs)
        if self.scipy is not None and target == "numpy":
            return inputs, graph.where(*self.scipy(graph, *inputs), own)
        return inputs, own

    def on_arrays(self, *args: Array) -> Array:
        """Its values in floats."""
        inputs, output = _definition(self, len(args))
        if self.rule is None:
            return _SidesApart(zip(inputs, map(np.asarray, args), strict=True))[output]
        points, weights = map(np.array, self.rule)
        spread = [points, *(np.asarray(arg)[..., None] for arg in args)]
        return _SidesApart(zip(inputs, spread, strict=True))[output] @ weights

    def own_error(self, value: Node, *args: Node) -> Node:
        """The absolute error of a call, at exact arguments."""
        error = self.absolute_error
        return error(value, *args) if callable(error) else value.graph.node(error)


_definition = cache(Routine.define)


class _SidesApart(FloatValues):
    """Each side of a branch is computed only for the elements that take it, since at others it may take seconds."""

    def computed(self, node: Node) -> Array:
        value = super().computed(node)
        budget.spend(_UNITS_PER_OPERATION + value.size / _VALUES_PER_UNIT.get(node.op, 5000))
        return value

    def on_both_sides(self, taken: Array, then: Node, otherwise: Node) -> Array:
        shape = np.broadcast_shapes(*(value.shape for value in self.values()))
        taken, result = np.broadcast_to(taken, shape), np.empty(shape)
        for chosen, side in ((taken, then), (~taken, otherwise)):
            part = {n: np.broadcast_to(v, shape)[chosen] if v.ndim else v for n, v in self.items()}
            result[chosen] = _SidesApart(part)[side]
        return result


define("scipy", Operation(floats_of_data=in_scipy))


def scipy_call(name: str, *args: Node) -> Node:
    """A call of `scipy.special`, for use in `Routine.scipy`."""
    return args[0].graph("scipy", *args, data=name)


def between(low: Operand, x: Node, high: Operand) -> Node:
    """The test low < x < high, which a NaN fails."""
    g = x.graph
    return g("and", g("lt", low, x), g("lt", x, high))


def side_of_zero(x: Node) -> Node:
    """−1 or 1. Its product with x is |x| with the slope 1 at 0, where each target's `abs` has its own."""
    return x.graph.where(x.graph("lt", x, 0), -1, 1)


@cache
def gauss_rule(panels: int = 1) -> WeightedPoints:
    """Gauss and Legendre's rule on equal parts of (0, 1). With 32 points it is exact to rounding on exp(−80t)."""
    with precision(128):
        roots = [arb.legendre_p_root(32, k, weight=True) for k in range(32)]
        points = (float((2 * k + 1 - x) / (2 * panels)) for k in range(panels) for x, _ in roots)
        return WeightedPoints(tuple(points), tuple(float(w / (2 * panels)) for _, w in roots) * panels)


def integral(
    name: str, integrand: Callable[..., Node], args: Sequence[Node], start: Node, end: Node, *cuts: Node
) -> Node:
    """∫ integrand(graph, t, *args) dt, by Gauss's rule between the rising cuts that lie in (start, end).

    The integrand has no branch, and `name` is its own. Each end is a constant, or a place where the integrand is
    negligible, so a gradient need not follow them.
    """

    def term(g: Graph, share: Node, low: Node, width: Node, *others: Node) -> Node:
        return width * integrand(g, low + width * share, *others)

    g, panel = start.graph, Routine(name, term, REALS, rule=gauss_rule())
    edges = [g("exact", x) for x in (start, *(g("min", g("max", cut, start), end) for cut in cuts), end)]
    return g.sum(panel(low, high - low, *args) for low, high in pairwise(edges))
