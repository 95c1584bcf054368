"""The edges of a domain, on which a result that was derived for almost all values may fail.

The algebra has 0 for the limit of r^k as r tends to 0, which is 1 at k = 0. So the operation is done again on
each edge that belongs to the domain, and the result gets a case for each edge on which it differs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, equal, without_implied
from jeffreys_sym.errors import UnsupportedError

Operation = Callable[[Expr, Domain, Sequence[Boolean]], Derived]
"""From an expression, the domain of its other symbols, and conditions of the operation's own, to the result."""


@dataclass(frozen=True)
class Edge:
    """A boundary that the symbols can reach, as a count reaches 0, and as equal data reach s_xx = 0."""

    gap: Expr
    """It is 0 on the edge only."""
    values: dict[Symbol, Expr]
    """Those that some symbols have on the edge."""


@dataclass(frozen=True)
class EdgeCase:
    """The result where some edges meet. Its value is `None` if there is none, or none was found."""

    edges: tuple[Edge, ...]
    value: Expr | None


def closed_ends(domain: Domain) -> Iterator[Edge]:
    """The finite ends that belong to their ranges, as those of integers do."""
    for span in reversed(domain.nested()):
        for side, end, closed in ((1, span.low, span.low_closed), (-1, span.high, span.high_closed)):
            if (closed or span.integer) and not end.is_infinite:
                yield Edge(side * (span.symbol - end), {span.symbol: end})


def integer_zeros(expr: Expr, domain: Domain) -> Iterator[Edge]:
    """The integers at which a size such as |k| or (k − n)² is 0, although it is positive on both sides."""
    sizes = expr.atoms(sympy.Abs) | {power for power in expr.atoms(sympy.Pow) if power.exp.is_even}
    for inner in sympy.ordered({size.args[0] for size in sizes}):
        if inner.is_integer and inner.free_symbols <= {*domain.symbols}:
            for symbol in [s for s in domain.symbols if inner.diff(s) in (1, -1)][:1]:
                yield Edge(sympy.Abs(inner), {symbol: symbol - inner.diff(symbol) * inner})


def edge_cases(
    expr: Expr,
    usual: Expr,
    edges: Sequence[Edge],
    domain: Domain,
    operation: Operation,
    conditions: Sequence[Boolean] = (),
) -> Iterator[EdgeCase]:
    """The cases in which the operation on the expression does not give the `usual` result. Corners come first."""
    for place, edge in enumerate(edges):
        there, expected, *required = (S(own.xreplace(edge.values)) for own in (expr, usual, *conditions))
        # A result with no value on an edge, as 1/k has none at k = 0, claims nothing there.
        if there == expr or S.false in required or expected.has(S.NaN, S.ComplexInfinity):
            continue
        spans = tuple(span for span in domain.ranges if span.symbol not in edge.values)
        others = replace(domain, ranges=spans).xreplace(edge.values)
        if (value := _value_everywhere(operation, there, others, required)) is not None:
            later = [own for own in edges[place + 1 :] if not own.gap.has(*edge.values)]
            for corner in edge_cases(there, value, later, others, operation, required):
                yield EdgeCase((edge, *corner.edges), corner.value)
        if value is None or not equal(value, expected, others):
            yield EdgeCase((edge,), value)


def _value_everywhere(
    operation: Operation, expr: Expr, domain: Domain, conditions: Sequence[Boolean]
) -> Expr | None:
    if expr.has(S.NaN, S.ComplexInfinity):
        return None
    try:
        found = operation(expr, domain, conditions)
    except UnsupportedError:
        return None
    return found.values[0] if found.values and without_implied([found.conditions], domain) is S.true else None


def with_cases(usual: Expr, holds: Boolean, cases: Sequence[EdgeCase]) -> tuple[Expr, Boolean]:
    """The result with a branch for each case that has a value, and the conditions that exclude the others.

    The `usual` result `holds` under conditions of its own, which may exclude a case already.
    """
    branches, conditions = [], []
    for case in cases:
        there = sympy.And(*(sympy.Eq(edge.gap, 0, evaluate=False) for edge in case.edges))
        if case.value is not None:
            branches.append((case.value, there))
        elif all(S(holds.xreplace(edge.values)) is not S.false for edge in case.edges):
            conditions.append(~there)
    return sympy.Piecewise(*branches, (usual, True)), sympy.And(*conditions)
