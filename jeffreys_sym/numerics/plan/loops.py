"""A loop over a fixed range of whole numbers, as one operation of a plan."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.float_values import float_values
from jeffreys_sym.numerics.graph import INF, Graph, Node, reachable
from jeffreys_sym.numerics.wide import Array

Reduction = Literal["sum", "max", "first", "last"]
"""The last two give the first or last counter at which the output is at least its maximum less 1."""
_CHUNK = 2**14
"""Elements at a time, so that the values in a loop stay in the cache."""


@dataclass(frozen=True, eq=False)
class Loop:
    """The data of the operation "loop", whose results the operation "item" picks out."""

    name: str
    first: int
    last: int
    inputs: tuple[Node, ...]
    """Leaves of a graph of its own: the counter, which is a float, and then one for each argument."""
    outputs: tuple[Node, ...]
    reductions: tuple[Reduction, ...]
    takes_last: bool = False
    """Whether its final argument stands in for `last`. Only stand-alone Python has such loops."""

    @property
    def counts(self) -> range:
        return range(self.first, self.last + 1)

    def on_arrays(self, *args: Array) -> list[Array]:
        """Its results in floats."""
        counts, shape = np.array(self.counts, dtype=float), np.broadcast_shapes(*map(np.shape, args))
        columns = [np.broadcast_to(arg, shape).reshape(-1, 1) if np.ndim(arg) else arg for arg in args]
        results, step = np.empty((len(self.outputs), math.prod(shape))), _CHUNK // len(counts)
        for start in range(0, results.shape[1], step):
            inputs = [counts, *(x[start : start + step] if np.ndim(x) else np.asarray(x) for x in columns)]
            outputs = float_values(self.outputs, dict(zip(self.inputs, inputs, strict=True)))
            for result, reduction, output in zip(results, self.reductions, outputs, strict=True):
                result[start : start + step] = _reduced(reduction, output + np.zeros_like(counts), counts)
        return list(results.reshape(-1, *shape))


def _reduced(reduction: Reduction, values: Array, counts: Array) -> Array:
    if reduction in ("sum", "max"):
        return getattr(values, reduction)(axis=-1)
    order = slice(None, None, 1 if reduction == "first" else -1)
    high = values >= values.max(axis=-1, keepdims=True) - 1
    return counts[order][high[..., order].argmax(axis=-1)]


class Body:
    """Nodes that depend on a counter, cut out of their graph as a function that can be run several times.

    The `slots` are leaves that get new values in each run. Whatever depends on neither them nor the
    counter is computed once, outside the loop.
    """

    def __init__(
        self, name: str, counter: Node, slots: Sequence[Node], results: Sequence[tuple[Reduction, Node]]
    ) -> None:
        roots = [root for _, root in results]
        varying = {counter, *slots}
        for node in reachable(roots):
            if varying.intersection(node.args):
                varying.add(node)
        always, graph = set(reachable(roots, sides=0)), Graph()
        copies = {counter: graph.leaf("input", 0, (counter.low, counter.high))}
        self._graph = counter.graph
        self._arguments: list[Node] = []

        def copy(node: Node) -> Node:
            if node not in copies:
                span = node.low, node.high
                # What only one side of a branch needs may be undefined on the other, so it stays inside.
                stays = node in varying or node.op in _TRUTHS or not (node in always or node.op in _WHOLE)
                if node.op in ("number", "rounded", "truth"):
                    copies[node] = graph.leaf(node.op, node.data, span)
                elif node.args and stays:
                    copies[node] = graph(node.op, *map(copy, node.args), data=node.data, span=span)
                else:
                    self._arguments.append(node)
                    copies[node] = graph.leaf("input", len(self._arguments), span)
            return copies[node]

        # An array target reduces over an axis, which an output that is free of the counter would lack.
        zero = graph("min", copies[counter], 0)
        outputs = [
            output if copies[counter] in reachable([output]) else output + zero for output in map(copy, roots)
        ]
        inputs = [copies[node] for node in (counter, *self._arguments)]
        if not self._arguments:  # an operation needs one
            self._arguments.append(counter.graph.node(0))
            inputs.append(graph.leaf("input", 1))
        self._loop = Loop(name, 0, 0, tuple(inputs), tuple(outputs), tuple(kind for kind, _ in results))
        self._by_last: dict[int | Node, Loop] = {}

    def __call__(
        self, last: int | Node, values: Mapping[Node, Node], *, detached: bool = False
    ) -> list[Node]:
        """The results of counting from 0 to `last`, with these values of the slots.

        No derivative passes through a `detached` run.
        """
        g, loop, arguments = self._graph, self._loop, [values.get(node, node) for node in self._arguments]
        if isinstance(last, Node):
            arguments.append(last)
            loop = replace(loop, inputs=(*loop.inputs, slot(loop.inputs[0].graph)), takes_last=True)
        else:
            loop = replace(loop, last=last)
        loop = self._by_last.setdefault(last, loop)  # so that it is printed once
        run = g("loop", *(g("exact", a) if detached else a for a in arguments), data=loop)
        return [g("item", run, data=k) for k in range(len(loop.outputs))]


def slot(g: Graph, span: tuple[float, float] = (-INF, INF)) -> Node:
    """A new leaf, for the counter of a loop or for a value that changes from one run of it to the next."""
    return g.leaf("input", ("slot", len(g.nodes)), span)


def alternating(counter: Node) -> Node:
    """1 where the counter is even, and -1 where it is odd."""
    return 1 - 2 * (counter - 2 * (counter / 2).apply("floor"))


_TRUTHS = frozenset({"lt", "le", "eq", "and", "or", "not", "isnan"})
"""A loop's arguments are floats."""
_WHOLE = frozenset({"item", "rowsum", "rowmax", "count", "integral"})
"""These reduce over something else, which cannot be done inside the loop."""


def runs_a_loop(node: Node, target: str) -> bool:
    """Whether the node sums over many points, and not only where SciPy's function is out of its range."""
    if node.op != "routine" or (node.data.scipy and target == "numpy"):
        return node.op == "loop"
    return bool(node.data.rule) or _body_runs_a_loop(node.data, len(node.args), target)


@cache
def _body_runs_a_loop(routine: Routine, arity: int, target: str) -> bool:
    return any(runs_a_loop(node, target) for node in reachable(routine.define(arity, target)[1:]))


def work(roots: Sequence[Node], sides: int = 1) -> int:
    """About how many operations the roots take at one point, counting each pass through a loop.

    Outside loops it counts the first side of a branch, since the second is commonly a fallback that few points need.
    """
    return sum(
        len(node.data.counts) * work(node.data.outputs, sides=2) if node.op == "loop" else 1
        for node in reachable(roots, sides=sides)
    )


def width(roots: Sequence[Node]) -> int:
    """Over how many elements an array target spreads one point, at most."""
    loops = (node.data for node in reachable(roots) if node.op == "loop")
    return max((len(loop.counts) * width(loop.outputs) for loop in loops), default=1)


def substituted(roots: Sequence[Node], values: Mapping[Node, Node]) -> list[Node]:
    """The same operations, with values in place of some leaves."""
    copies = dict(values)
    for node in reachable(roots):
        if any(arg in copies for arg in node.args):
            args = (copies.get(arg, arg) for arg in node.args)
            copies[node] = node.graph(node.op, *args, data=node.data, span=(node.low, node.high))
    return [copies.get(root, root) for root in roots]


def batched(results: Sequence[Node], size: int) -> list[Sequence[Node]]:
    """A loop's results in consecutive groups of this size."""
    return [results[start : start + size] for start in range(0, len(results), size)]
