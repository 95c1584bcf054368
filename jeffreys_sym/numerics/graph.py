"""The graph on which all numerical work is done: equal subexpressions are one node.

Its operations are the rows of `operations.OPERATIONS`. A plan is a `Graph` that is printed as code, and so
runs in plain floats. An `ExactGraph` is run directly, in wide floats or in balls.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from sympy import Expr, Rational

from jeffreys_sym.numerics.operations import OPERATIONS, Operation
from jeffreys_sym.numerics.spans import INF as INF
from jeffreys_sym.numerics.spans import Interval as Interval

REDUCTIONS = frozenset({"rowsum", "rowmax", "count"})
"""These take a value for each observation, and give one value."""
CONSTANTS = frozenset({"number", "rounded"})
LARGEST_PREDICTOR = 512
"""The operation "predictor" is a + Σ b t. It raises a flag if the sizes of its terms add up to more."""
NUMBER_LEVEL = -1
"""The level of numbers. Level 0 holds the given symbols, and level i the i-th variable of integration."""


class Node:
    """One operation `op` on the nodes `args`, with any further `data` that it takes.

    Inside the declared ranges its value lies in [low, high]. It is `per_row` if it has a value for each
    observation, and its `level` is that of the innermost variable of integration that it uses.
    """

    __slots__ = ("args", "data", "graph", "high", "level", "low", "op", "order", "per_row")

    def __init__(self, graph: Graph, op: str, args: tuple[Node, ...], data: Any, span: Interval) -> None:
        self.graph, self.op, self.args, self.data = graph, op, args, data
        self.low, self.high = span
        self.per_row: bool = op == "column"
        self.level: int = NUMBER_LEVEL if op in CONSTANTS else 0
        for arg in args:
            self.per_row |= arg.per_row and op not in REDUCTIONS
            self.level = max(self.level, arg.level)
        self.order: tuple[int, int] = (graph.stage or len(graph.nodes), len(graph.nodes))

    @property
    def operation(self) -> Operation:
        """Its row of the table, unless its data is a row that was made for it alone."""
        return self.data if isinstance(self.data, Operation) else OPERATIONS[self.op]

    def apply(self, op: str, *others: Operand) -> Node:
        """The operation with this node as its first argument."""
        return self.graph(op, self, *others)

    @property
    def number(self) -> float | None:
        """The value, if it is an exact constant."""
        return self.data if self.op == "number" else None

    @property
    def sign(self) -> int:
        """1 if never negative, -1 if never positive, else 0."""
        return 1 if self.low >= 0 else -1 if self.high <= 0 else 0

    def __add__(self, other: Operand) -> Node:
        return self.graph("add", self, other)

    def __sub__(self, other: Operand) -> Node:
        return self.graph("sub", self, other)

    def __rsub__(self, other: Operand) -> Node:
        return self.graph("sub", other, self)

    def __mul__(self, other: Operand) -> Node:
        return self.graph("mul", self, other)

    def __truediv__(self, other: Operand) -> Node:
        return self.graph("div", self, other)

    def __rtruediv__(self, other: Operand) -> Node:
        return self.graph("div", other, self)

    def __neg__(self) -> Node:
        return self.graph("neg", self)

    def __abs__(self) -> Node:
        return self.graph("abs", self)

    def __pow__(self, exponent: Operand) -> Node:
        return self.graph.power(self, exponent)

    __radd__, __rmul__ = __add__, __mul__


Operand = Node | float


class Graph:
    """Makes nodes, each once. Rules that drop or merge an operation never change a rounding."""

    def __init__(self) -> None:
        self.nodes: dict[Any, Node] = {}
        self.stage = 0
        """If set, new nodes are scheduled beside the node of this rank, not at the end."""

    def leaf(self, op: str, data: Any, span: Interval = (-INF, INF)) -> Node:
        return self._make(op, (), data, span)

    def node(self, value: Operand) -> Node:
        return value if isinstance(value, Node) else self.constant(float(value), exact=True)

    def constant(self, value: float, exact: bool = False) -> Node:
        if math.isnan(value):
            return self.leaf("number", math.nan)
        return self.leaf("number" if exact else "rounded", value, (value, value))

    def exact(self, number: Expr) -> Node:
        """A fraction or a named constant such as π, as nearly as this graph can hold it."""
        return self.constant(
            float(number), exact=bool(number.is_Rational and Rational(float(number)) == number)
        )

    def __call__(self, op: str, *operands: Operand, data: Any = None, span: Interval | None = None) -> Node:
        args = tuple(map(self.node, operands))
        return self._shortcut(op, args) or self._make(op, args, data, span)

    def power(self, base: Node, exponent: Operand) -> Node:
        """Small whole and half powers are products and roots, which are several times faster than `pow`."""
        if isinstance(exponent, Node):
            return self("pow", base, exponent) if exponent.number is None else base**exponent.number
        if exponent < 0:
            return 1 / base**-exponent
        if exponent in (0, 1):
            return base if exponent else self.node(1)
        if exponent == 0.5:
            return self("sqrt", base)
        if exponent > 16 or 2 * exponent % 1:
            return self("pow", base, exponent)
        if exponent % 2 == 0:
            half = base ** (exponent / 2)
            return half * half
        return base ** (exponent - (exponent % 1 or 1)) * base ** (exponent % 1 or 1)

    def where(self, condition: Node, then: Operand, otherwise: Operand) -> Node:
        return self("where", condition, then, otherwise)

    def sum(self, terms: Iterable[Operand]) -> Node:
        return reduce(Node.__add__, terms, self.node(0))

    def product(self, factors: Iterable[Operand]) -> Node:
        return reduce(Node.__mul__, factors, self.node(1))

    def all(self, conditions: Iterable[Node]) -> Node:
        return reduce(lambda a, b: self("and", a, b), conditions, self.leaf("truth", True))

    def polynomial(self, x: Node, coefficients: Iterable[float], radius: float) -> Node:
        """From the constant term up. It will only be used where |x| <= radius."""
        first, *rest = map(float, coefficients)
        while rest and not rest[-1]:
            rest.pop()
        data = ((first, *rest), radius)
        spread = sum(abs(c) * radius ** (k + 1) for k, c in enumerate(rest))
        if not rest:
            return self.constant(first)
        return self("polynomial", x, data=data, span=(first - spread, first + spread))

    def _make(self, op: str, args: tuple[Node, ...], data: Any, span: Interval | None) -> Node:
        key = (op, frozenset(args) if op in ("add", "mul") else args, data)
        if key not in self.nodes:
            rule = span or OPERATIONS[op].span
            # Of two threads that make the same node, both must be given the first.
            self.nodes.setdefault(key, Node(self, op, args, data, rule(*args) if callable(rule) else rule))
        return self.nodes[key]

    def _shortcut(self, op: str, args: tuple[Node, ...]) -> Node | None:
        a, b = args[0], args[-1]
        if op in ("add", "sub"):
            if b.number == 0:
                return a
            if a.number == 0:
                return b if op == "add" else -b
            if b.op == "neg" or (not b.args and b.op in ("number", "rounded") and b.high < 0):
                return self("sub" if op == "add" else "add", a, -b)
            if a.op == "neg" and op == "add":
                return b - a.args[0]
        elif op in ("mul", "div"):
            if op == "mul" and a is b and a.op == "neg":
                return a.args[0] * a.args[0]
            if b.number in (1, -1):
                return a if b.number == 1 else -a
            if op == "mul" and a.number in (1, -1):
                return b if a.number == 1 else -b
            if a.number == 0 or (op == "mul" and b.number == 0):
                return self.node(0)
            if op == "div" and b.number and abs(math.frexp(b.number)[0]) == 0.5:
                return a * (1 / b.number)
        elif op == "neg":
            if a.op in ("number", "rounded"):
                return self.constant(0.0 - a.data, a.op == "number")
            return a.args[0] if a.op == "neg" else None
        elif op == "abs":
            return a if a.sign > 0 else -a if a.sign else abs(a.args[0]) if a.op == "neg" else None
        elif op in ("exp", "log") and a.number == (op == "log"):
            return self.node(op == "exp")
        elif op == "max" and (a.low >= b.high or b.low >= a.high):
            return a if a.low >= b.high else b
        elif op == "and" and a.op == "truth":
            return b if a.data else a
        elif op == "and" and b.op == "truth":
            return a if b.data else b
        elif (op == "rowmax" and not a.per_row) or (op == "exact" and a.op in CONSTANTS):
            return a
        elif op == "where" and (a.op == "truth" or args[1] is b):
            return args[1] if a.data else b
        if op not in _ARITHMETIC or any(x.op not in ("number", "rounded") for x in args):
            return None
        if op != "mul" and a.sign != (b.sign if op == "add" else -b.sign):
            return None  # the bound must see the cancellation
        value = _ARITHMETIC[op](a.data, b.data)
        whole = all(x.number is not None and x.data % 1 == 0 for x in args) and abs(value) < 2**53
        return self.constant(value, whole) if 1e-300 < abs(value) < 1e300 else None


_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "add": float.__add__,
    "sub": float.__sub__,
    "mul": float.__mul__,
}


def reachable(roots: Iterable[Node], level: int = NUMBER_LEVEL, *, sides: int = 2) -> list[Node]:
    """The nodes that the roots need, each after its arguments, leaving out those below `level`.

    Of each branch it follows the condition and this many `sides`. With none, it gives what is needed in any case.
    """
    seen, waiting = set(), list(roots)
    while waiting:
        node = waiting.pop()
        if node not in seen and node.level >= level:
            seen.add(node)
            waiting.extend(node.args[: 1 + sides] if node.op == "where" else node.args)
    return sorted(seen, key=lambda node: node.order[1])
