"""Expressions as a graph of shared nodes, each of which knows the innermost variable that it uses."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

CONSTANT = -1
"""The level of numbers. Level 0 holds the given symbols, and level i the i-th variable of integration."""


class Node:
    """One operation. Equal nodes of a graph are the same object."""

    __slots__ = ("args", "data", "graph", "level", "op", "serial")

    def __init__(self, graph: Graph, op: str, args: tuple[Node, ...], data: Any, level: int) -> None:
        self.graph, self.op, self.args, self.data, self.level = graph, op, args, data, level
        self.serial = len(graph.nodes)

    def __add__(self, other: Node | float) -> Node:
        return self.graph.total((self, self.graph.lift(other)))

    def __mul__(self, other: Node | float) -> Node:
        return self.graph.product((self, self.graph.lift(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Node:
        return self * -1.0

    def __sub__(self, other: Node | float) -> Node:
        return self + -other

    def __rsub__(self, other: float) -> Node:
        return -self + other

    def __truediv__(self, other: Node | float) -> Node:
        return self * self.graph.lift(other) ** -1.0

    def __rtruediv__(self, other: float) -> Node:
        return self**-1.0 * other

    def __pow__(self, other: Node | float) -> Node:
        exponent = self.graph.lift(other)
        if exponent is self.graph.one:
            return self
        if exponent is self.graph.zero:
            return self.graph.one
        if self.op == exponent.op == "number" and self.data > 0 and abs(exponent.data) <= 1:
            return self.graph.lift(self.data**exponent.data)
        return self.graph.node("pow", (self, exponent))


def call(op: str, *args: Node | float) -> Node:
    """The function `op` of the arguments, of which at least one is a node."""
    graph = next(arg.graph for arg in args if isinstance(arg, Node))
    return graph.node(op, tuple(graph.lift(arg) for arg in args))


def where(condition: Node, chosen: Node | float, otherwise: Node | float) -> Node:
    graph = condition.graph
    if condition is graph.one or chosen is otherwise:
        return graph.lift(chosen)
    return call("where", condition, chosen, otherwise)


def walk(roots: Iterable[Node], level: int = CONSTANT) -> Iterator[Node]:
    """Each node under the roots, once, leaving out those below `level`."""
    seen: set[Node] = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if node.level >= level and node not in seen:
            seen.add(node)
            waiting.extend(node.args)
            yield node


class Graph:
    """Makes nodes. It only ever grows, by `setdefault`, so threads may share it."""

    def __init__(self) -> None:
        self.nodes: dict[Hashable, Node] = {}
        self.derivatives: dict[tuple[Node, Node, bool], Node] = {}
        self.zero = self.lift(0.0)
        self.one = self.lift(1.0)

    def node(self, op: str, args: tuple[Node, ...], data: Any = None, level: int | None = None) -> Node:
        key = (op, args, data)
        found = self.nodes.get(key)
        if found is None:
            if level is None:
                level = max([0, *[arg.level for arg in args]])
            found = self.nodes.setdefault(key, Node(self, op, args, data, level))
        return found

    def lift(self, value: Node | float) -> Node:
        if isinstance(value, Node):
            return value
        return self.node("number", (), np.float64(value), CONSTANT)

    def total(self, terms: Iterable[Node], op: str = "add") -> Node:
        """The sum, with outer terms first so that they are added once.

        An "add" recovers the digits that cancel. A "rough add" does not, and is quicker.
        """
        result = self.zero
        for term in sorted(terms, key=_level):
            if term.op == result.op == "number":
                result = self.lift(result.data + term.data)
            elif term is not self.zero:
                result = term if result is self.zero else self.node(op, (result, term))
        return result

    def product(self, factors: Iterable[Node]) -> Node:
        """The product, with outer factors first so that they are multiplied once."""
        flat = []
        for factor in factors:
            if factor is self.zero:
                return factor
            while factor.op == "mul" and factor.args[0].level < factor.level:
                flat.append(factor.args[1])
                factor = factor.args[0]
            flat.append(factor)
        groups: dict[int, Node] = {}
        for factor in flat:
            earlier = groups.get(factor.level)
            groups[factor.level] = factor if earlier is None else self._times(earlier, factor)
        result = self.one
        for level in sorted(groups):
            result = self._times(result, groups[level])
        return result

    def _times(self, first: Node, second: Node) -> Node:
        if first is self.one:
            return second
        if first.op == second.op == "number" and 1e-300 < abs(first.data * second.data) < 1e300:
            return self.lift(first.data * second.data)
        return self.node("mul", (first, second))


def _level(node: Node) -> int:
    return node.level
