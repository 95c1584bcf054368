"""What a family of special functions tells the rest of the package about each of its members."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from sympy import Expr

from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation


class Size(Enum):
    """How large a constant argument may be in text. SymPy expands a function at a whole number as it is built."""

    ANY = auto()
    ARGUMENT = auto()
    ORDER = auto()


class Spelling(NamedTuple):
    """One way to call a function in text."""

    names: str
    """The names, separated by spaces."""
    build: Callable[..., Expr]
    sizes: tuple[Size, ...] = (Size.ARGUMENT,)
    """One for each argument."""
    keywords: Sequence[tuple[str, Expr | None]] = ()
    """For each argument, the names that it may be given by, and its default."""
    subscripted: str = ""
    """A name that takes the first argument as a subscript, as the K of `K_nu(x)`."""


class Notation(NamedTuple):
    """A call as it is printed in LaTeX: `name`, any `subscript`, and the groups of arguments."""

    name: str
    arguments: Sequence[Expr]
    subscript: Expr | None = None
    derivative: Expr | int = 0
    """The order of a derivative, which is shown by primes or a superscript."""
    semicolons: tuple[int, ...] = ()
    """The places of the arguments that follow a semicolon, and not a comma."""


def named(name: str) -> Callable[..., Notation]:
    """The notation name(arguments)."""
    return lambda *args: Notation(name, args)


def subscripted(name: str) -> Callable[..., Notation]:
    """The notation in which the first argument is a subscript."""
    return lambda order, *args: Notation(name, args, order)


class PlanBuilder(Protocol):
    """Turns expressions into the nodes of an evaluation plan."""

    graph: Graph
    careful: bool
    """Whether to take the slow steps that only extreme arguments need."""

    def __call__(self, expr: Expr) -> Node:
        """The node of an expression."""

    def name(self, node: Node) -> Expr:
        """A symbol that stands for a node."""


Scaled = tuple[Node, Expr | int]
"""mantissa·exp(exponent). The exponent is symbolic, so that growth cancels exactly in a ratio."""


@dataclass(frozen=True)
class SpecialFunction:
    """The rules for one SymPy function. Each takes the function's arguments, and any may be left out."""

    latex: Callable[..., Notation | None] | None = None
    canonical: Callable[..., Rat] | None = None
    """The algebra's form, from a field and canonical arguments. Without it the function is opaque there."""
    identity: Callable[..., Expr] | None = None
    """An equal expression in other functions, through which it is evaluated and expanded."""
    nodes: Callable[..., Node] | None = None
    """The value in the family's operations, for quadrature and for ball arithmetic."""
    scaled: Callable[..., Scaled | None] | None = None
    """The value in a plan, from a `PlanBuilder` and the arguments. None where it has no float64 form."""
    complements: Callable[..., Sequence[tuple[Expr, Expr]]] | None = None
    """For a function that levels off: each limit, with the function's difference from it as another function."""
    leading_term: Callable[..., Expr | None] | None = None
    """For a limit that the algebra cannot take: from the limits of the arguments, and then the arguments, a simpler
    equivalent. The limit of an argument that stays fixed is None. A `Dummy` stands for an unknown positive constant."""
    slope_in_order: Callable[..., Expr | None] | None = None
    """From a place and the arguments, a derivative that SymPy leaves unevaluated. None for any other."""


@dataclass(frozen=True)
class FunctionFamily:
    """All that one file of this package declares."""

    functions: Mapping[type, SpecialFunction]
    spellings: Sequence[Spelling]
    operations: Mapping[str, Operation] = field(default_factory=dict)
    """Their slopes are written apart from the algebra's and from SymPy's, so that a check is independent."""


def is_positive(lower: PlanBuilder, expr: Expr) -> bool:
    """Whether the ranges keep an expression above 0. A node's sign alone would allow 0 itself."""
    return lower(expr).low > 0 or bool(expr.is_positive)


def whole_order(order: Rat) -> int:
    """The order of a derivative in a canonical form. One that is no count leaves the function opaque."""
    if (whole := order.integer) is None or whole < 0:
        raise Unknown
    return whole


def operation(name: str) -> Callable[..., Node]:
    """The function that applies an operation to nodes."""
    return lambda *args: args[0].apply(name, *args[1:])
