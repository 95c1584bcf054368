"""Derivatives of a function by its orders or parameters, where no integral or series gives them everywhere.

Such a derivative is a function of its own. Its values are differences of those of the function, and an estimate
of their error joins the error bound.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import mpmath
import sympy as sp

from jeffreys_sym.functions.contract import Notation, PlanBuilder, Scaled, Size, SpecialFunction, Spelling
from jeffreys_sym.numerics import graph_derivatives
from jeffreys_sym.numerics.graph import Node

_STEP = sp.Rational(1, 512)
"""A function that grows as exp(15·order) then keeps eight digits, against both truncation and rounding."""


class OrderDerivative(sp.Function):
    """Its arguments are how often to differentiate by each order, and then the arguments of the function `plain`."""

    is_real = True
    plain: ClassVar[Callable[..., sp.Expr]]
    in_mpmath: ClassVar[Callable[..., Any]]
    orders: ClassVar[int]
    """How many orders the function has. They are all its arguments but the last."""

    @classmethod
    def by(cls, place: int, *args: sp.Expr) -> sp.Expr | None:
        """The first derivative by the argument at this place, if that is an order."""
        return cls(*(int(k == place) for k in range(cls.orders)), *args) if place < cls.orders else None

    @classmethod
    def eval(cls, *args: sp.Expr) -> sp.Expr | None:
        return None if any(count != 0 for count in args[: cls.orders]) else cls.plain(*args[cls.orders :])

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        if not 0 <= (place := argindex - 1 - self.orders) < self.orders:
            return super().fdiff(argindex)
        return self.func(*(arg + int(k == place) for k, arg in enumerate(self.args)))

    @classmethod
    def _imp_(cls, *args: Any) -> Any:
        return mpmath.diff(cls.in_mpmath, args[cls.orders :], (*map(int, args[: cls.orders]), 0))

    def _eval_mpmath(self) -> tuple[Any, Any]:
        return self._imp_, self.args

    @classmethod
    def spelling(cls) -> Spelling:
        return Spelling(cls.__name__, cls, (Size.ORDER,) * cls.orders + (Size.ARGUMENT,) * (cls.orders + 1))

    @classmethod
    def rules(cls, plain: SpecialFunction) -> SpecialFunction:
        """The rules of the derivative, from those of the function."""
        return SpecialFunction(
            partial(_notation, cls.orders, plain),
            nodes=partial(_nodes, cls.orders, plain),
            scaled=cls._scaled,
        )

    @classmethod
    def _scaled(cls, lower: PlanBuilder, *args: sp.Expr) -> Scaled | None:
        """A first derivative by central differences of the sixth order, whose error those of the fourth estimate."""
        counts, args = args[: cls.orders], args[cls.orders :]
        if set(counts) - {0, 1} or sum(counts) != 1:
            return None

        def moved(steps: int) -> Node:
            orders = (order + count * steps * _STEP for order, count in zip(args, counts, strict=False))
            return lower(cls.plain(*orders, args[-1], evaluate=False))

        first, second, third = ((moved(k) - moved(-k)) / float(2 * k * _STEP) for k in (1, 2, 3))
        fine, coarse = (15 * first - 6 * second + third) / 10, (4 * first - second) / 3
        return lower.graph("truncated", fine, fine - coarse), 0


def _notation(orders: int, plain: SpecialFunction, *args: sp.Expr) -> Notation | None:
    notation = plain.latex and plain.latex(*args[orders:])
    if notation is None or not all(count.is_Integer for count in args[:orders]):
        return None
    return notation._replace(name=f"{notation.name}^{{({', '.join(map(str, args[:orders]))}, 0)}}")


def _nodes(orders: int, plain: SpecialFunction, *args: Node) -> Node:
    assert plain.nodes is not None
    node = plain.nodes(*args[orders:])
    for place, count in enumerate(args[:orders]):
        if count.number is None or count.number % 1 or count.number < 0:
            return node.graph.node(float("nan"))
        for _ in range(int(count.number)):
            node = graph_derivatives.partial(node, place)
    return node
