"""The graph that is run directly, in wide floats by the quadrature and in balls for higher precision."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import groupby
from typing import Any

from sympy import Basic, Expr, Rational

from jeffreys_sym.numerics.graph import INF, NUMBER_LEVEL, Graph, Interval, Node, Operand
from jeffreys_sym.numerics.operations import OPERATIONS

SUMS = ("add", "rough add")
_UNBOUNDED = (-INF, INF)
_LONGEST_CHAIN = 24
"""A longer sum is added in halves, so that evaluating it cannot exhaust the stack."""


class ExactGraph(Graph):
    """A graph that never rounds a constant, and that uses few operations.

    An operation that has a definition is replaced by it, so a - b is a + (-1)·b and a/b is a·b⁻¹. The terms of a
    sum and the factors of a product are ordered by level, so what is free of a variable is computed only once.
    A "rounded" number keeps its exact value as its data.
    """

    def __init__(self) -> None:
        super().__init__()
        self.derivatives: dict[tuple[Node, Node, bool], Node] = {}
        self.zero, self.one = self.node(0), self.node(1)

    def symbol(self, symbol: Basic, level: int = 0) -> Node:
        """A given symbol, or at a level above 0 a variable of integration."""
        node = self.leaf("input", symbol)
        node.level = level
        return node

    def exact(self, number: Expr) -> Node:
        if number.is_Rational or number.is_Float:
            number = Rational(number)
            return self.fraction(Fraction(number.p, number.q))
        value = float(number)
        return self.leaf("rounded", number, (value, value)) if math.isfinite(value) else self.node(value)

    def fraction(self, number: Fraction) -> Node:
        try:
            value = float(number)
        except OverflowError:
            value = INF if number > 0 else -INF
        return self.node(value) if value == number else self.leaf("rounded", number, (value, value))

    def __call__(self, op: str, *operands: Operand, data: Any = None, span: Interval | None = None) -> Node:
        args = tuple(map(self.node, operands))
        operation = OPERATIONS[op]
        if operation.definition is not None:
            node = operation.definition(*args)
            if node.args and operation.span == (0, INF):  # the definition hides it, as sign(z)·z does
                node.low = 0
            return node
        if op in SUMS:
            return self.sum(args, op)
        if op == "mul":
            return self.product(args)
        if op == "pow":
            return self.power(*args)
        if op == "log" and args[0].op == "exp":
            return args[0].args[0]
        if op == "where" and (args[0] is self.one or args[1] is args[2]):
            return args[1]
        return self._make(op, args, data, _UNBOUNDED)

    def power(self, base: Node, exponent: Operand) -> Node:
        exponent = self.node(exponent)
        if exponent.number in (0, 1):
            return base if exponent.number else self.one
        if exponent.number == -1 and (number := _as_fraction(base)):
            return self.fraction(1 / number)
        return self._make("pow", (base, exponent), None, _UNBOUNDED)

    def sum(self, terms: Iterable[Operand], op: str = "add") -> Node:
        """An "add" recovers the digits that cancel. A "rough add" does not, and is quicker."""
        nodes = sorted(map(self.node, terms), key=_level)
        if len(nodes) > _LONGEST_CHAIN:
            nodes = [self.sum(half, op) for half in (nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :])]
        result = self.zero
        for term in nodes:
            result = self._combined(op, operator.add, self.zero, result, term)
        return result

    def product(self, factors: Iterable[Operand]) -> Node:
        flat = []
        for factor in map(self.node, factors):
            if factor is self.zero:
                return factor
            while factor.op == "mul" and factor.args[0].level < factor.level:
                flat.append(factor.args[1])
                factor = factor.args[0]
            flat.append(factor)
        result = self.one
        for _, group in groupby(sorted(flat, key=_level), _level):
            part = self.one
            for factor in group:
                part = self._combined("mul", operator.mul, self.one, part, factor)
            result = self._combined("mul", operator.mul, self.one, result, part)
        return result

    def _combined(
        self, op: str, on_fractions: Callable[[Fraction, Fraction], Fraction], unit: Node, a: Node, b: Node
    ) -> Node:
        if a is unit or b is unit:
            return b if a is unit else a
        if a.level == b.level == NUMBER_LEVEL:
            first, second = _as_fraction(a), _as_fraction(b)
            if first is not None and second is not None:
                return self.fraction(on_fractions(first, second))
        return self._make(op, (a, b), None, _UNBOUNDED)


def _level(node: Node) -> int:
    return node.level


def _as_fraction(node: Node) -> Fraction | None:
    if node.op == "number" and math.isfinite(node.data):
        return Fraction(node.data)
    return node.data if isinstance(node.data, Fraction) else None


def is_number(node: Node) -> bool:
    """Whether the node is a number, of which `node.low` is then the nearest float."""
    return node.level == NUMBER_LEVEL


def operands(node: Node, *ops: str) -> list[Node]:
    """The terms of a nested sum, or the factors of a nested product, according to `ops`."""
    return [leaf for arg in node.args for leaf in operands(arg, *ops)] if node.op in ops else [node]
