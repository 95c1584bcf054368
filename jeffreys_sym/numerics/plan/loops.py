"""A loop over a fixed range of whole numbers, as one operation of a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from jeffreys_sym.numerics.graph import Graph, Node, reachable

Reduction = Literal["sum", "max", "first", "last"]
"""The last two give the first or last counter at which the output is at least its maximum less 1."""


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


class Body:
    """Nodes that depend on a counter, cut out of their graph as a function that can be run several times.

    The `slots` are leaves that get new values in each run. Whatever depends on neither them nor the
    counter is computed once, outside the loop.
    """

    def __init__(
        self,
        name: str,
        counter: Node,
        slots: Sequence[Node],
        results: Sequence[tuple[Reduction, Node]],
    ) -> None:
        roots = [root for _, root in results]
        varying = {counter, *slots}
        for node in reachable(roots):
            if varying.intersection(node.args):
                varying.add(node)
        always, graph = set(unconditional(roots)), Graph()
        copies = {counter: graph.leaf("input", 0, (counter.low, counter.high))}
        self._graph, self._arguments = counter.graph, []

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

        outputs = [copy(root) for root in roots]
        inputs = tuple(copies[node] for node in (counter, *self._arguments))
        # Each output must have a value for each count.
        outputs = [
            output if inputs[0] in reachable([output]) else output + graph("floor", inputs[0] * 2.0**-40)
            for output in outputs
        ]
        reductions = tuple(reduction for reduction, _ in results)
        self._loop = Loop(name, int(counter.low), int(counter.high), inputs, tuple(outputs), reductions)

    def __call__(self, values: Mapping[Node, Node], *, detached: bool = False) -> list[Node]:
        """The results for these values of the slots. No derivative passes through a `detached` run."""
        g, arguments = self._graph, [values.get(node, node) for node in self._arguments]
        if detached:
            arguments = [g("exact", argument) for argument in arguments]
        run = g("loop", *(arguments or [0]), data=self._loop if arguments else _with_idle_input(self._loop))
        return [g("item", run, data=k) for k in range(len(self._loop.outputs))]


_TRUTHS = frozenset({"lt", "le", "eq", "and", "or", "not", "isnan"})
"""A loop's arguments are floats."""
_WHOLE = frozenset({"item", "rowsum", "rowmax", "count", "gram", "collinearity", "leverage", "integral"})
"""These reduce over something else, which cannot be done inside the loop."""


def _with_idle_input(loop: Loop) -> Loop:
    """An operation needs an argument."""
    inputs = (*loop.inputs, loop.inputs[0].graph.leaf("input", 1))
    return Loop(loop.name, loop.first, loop.last, inputs, loop.outputs, loop.reductions)


def unconditional(roots: Sequence[Node]) -> list[Node]:
    """What the roots need whichever way their branches go, each after its arguments."""
    found, waiting = set(), list(roots)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting.extend(node.args[:1] if node.op == "where" else node.args)
    return sorted(found, key=lambda node: node.order[1])
