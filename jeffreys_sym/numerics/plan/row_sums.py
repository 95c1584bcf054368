"""Sums over the observations, in a plan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import LARGEST_PREDICTOR, Node, reachable
from jeffreys_sym.numerics.plan.scaled import Scaled
from jeffreys_sym.numerics.spec import Observations

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering


def is_row_sum(expr: sp.Basic, observations: Observations | None) -> bool:
    return bool(observations and isinstance(expr, sp.Sum) and expr.limits[-1][1:] == (1, observations.count))


def summand(expr: sp.Sum, names: Mapping[sp.Symbol, sp.Symbol]) -> sp.Expr:
    """What is summed over the observations, with a plain symbol for each constant that varies."""
    index, _, count = expr.limits[-1]
    # SymPy merges the sum with any sum directly inside it.
    body = sp.Sum(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
    inner = {s: s for s in body.atoms(sp.Sum) if s.limits[-1][2] == count and index not in s.free_symbols}
    plain = body.xreplace({**inner, **{sp.IndexedBase(t)[index]: name for t, name in names.items()}})
    if index in plain.free_symbols or any(
        s.limits[-1][2] == count and s not in inner for s in plain.atoms(sp.Sum)
    ):
        raise UnsupportedError(
            f"{expr} needs more than one observation at a time, so it has no numeric form."
        )
    return plain


def linear_terms(expr: sp.Expr, observations: Observations) -> list[tuple[sp.Expr, sp.Expr]]:
    """Pairs (factor, total) whose products add up to the expression.

    Each total is a sum over the observations, or their number, or else 1.
    """
    if expr == observations.count or (is_row_sum(expr, observations) and len(expr.limits) == 1):
        return [(sp.S.One, expr)]
    if expr.is_Add:
        return [pair for term in expr.args for pair in linear_terms(term, observations)]
    factors = expr.args if expr.is_Mul else ()
    counted = [f for f in factors if f.has(sp.Sum)] or [f for f in factors if f == observations.count]
    if len(counted) != 1:
        return [(expr, sp.S.One)]
    cofactor = sp.Mul(*(f for f in factors if f not in counted))
    return [(cofactor * factor, total) for factor, total in linear_terms(counted[0], observations)]


class Rows:
    """The part of a `Lowering` that handles them."""

    def __init__(self, lower: Lowering, observations: Observations | None) -> None:
        self._lower, self.graph, self.observations = lower, lower.graph, observations

    def is_data(self, node: Node) -> bool:
        """Whether a node depends on the columns alone."""
        return node.per_row and all(n.op != "input" for n in reachable([node]))

    def with_predictor(self, terms: list[Node]) -> list[Node]:
        """With the terms that are linear in the data as one operation, whose error is known beforehand."""
        if self._lower.careful or self.observations is None or abs(sum(t.sign for t in terms)) == len(terms):
            return terms
        g, factors, others = self.graph, [], []
        for term in (term for term in terms if term.per_row):
            sign, size = (-1, term.args[0]) if term.op == "neg" else (1, term)
            slope, column = (
                sorted(size.args, key=lambda n: n.per_row) if size.op == "mul" else (g.node(1), size)
            )
            if not slope.per_row and self.is_data(column):
                factors += [sign * slope, column]
            else:
                others.append(term)
        if all(slope.low == slope.high for slope in factors[::2]):
            return terms
        offset = g.sum(term for term in terms if not term.per_row)
        return [g("predictor", offset, *factors, span=(-LARGEST_PREDICTOR, LARGEST_PREDICTOR)), *others]

    def total(self, expr: sp.Sum) -> Scaled:
        assert self.observations
        value = self._lower.scaled(summand(expr, {t: t for t in self.observations.varying}))
        exponent = self._lower(value.exponent)
        if not (exponent.per_row and self._lower.careful):
            return Scaled(self._added(self._lower.join(value)))
        shift = self.graph("exact", self.graph("rowmax", exponent))
        return Scaled(
            self._added(value.mantissa * self.graph("exp", exponent - shift)), self._lower.name(shift)
        )

    def _added(self, node: Node) -> Node:
        assert self.observations
        return self.graph("rowsum", node) if node.per_row else node * self._lower(self.observations.count)
