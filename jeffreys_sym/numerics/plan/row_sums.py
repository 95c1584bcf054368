"""Sums over the observations, and the determinants and traces of matrices that are written out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import LARGEST_PREDICTOR, Node, reachable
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


class Rows:
    """The part of a `Lowering` that handles them."""

    def __init__(self, lower: Lowering, observations: Observations | None) -> None:
        self._lower, self.graph, self.observations = lower, lower.graph, observations
        self._inverses: dict[sp.Basic, list[list[Node]]] = {}

    def handles(self, expr: sp.Expr) -> bool:
        return isinstance(expr, sp.Determinant | sp.Trace) or is_row_sum(expr, self.observations)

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

    def lower(self, expr: sp.Expr) -> tuple[Node, sp.Expr]:
        """A mantissa and an exponent."""
        if isinstance(expr, sp.Determinant):
            return self._determinant(sp.ImmutableMatrix(expr.arg.as_explicit()))
        if isinstance(expr, sp.Trace):
            return self._trace(expr.arg), sp.S.Zero
        assert self.observations
        value = self._lower.scaled(summand(expr, {t: t for t in self.observations.varying}))
        exponent = self._lower(value.exponent)
        if not (exponent.per_row and self._lower.careful):
            return self._total(self._lower.join(value)), sp.S.Zero
        shift = self.graph("exact", self.graph("rowmax", exponent))
        return self._total(value.mantissa * self.graph("exp", exponent - shift)), self._lower.name(shift)

    def _total(self, node: Node) -> Node:
        assert self.observations
        return self.graph("rowsum", node) if node.per_row else node * self._lower(self.observations.count)

    def _determinant(self, matrix: sp.ImmutableMatrix) -> tuple[Node, sp.Expr]:
        g = self.graph
        sign, logarithm = g.node(1), g.node(0)
        for block in _blocks(matrix):
            for pivot in self._eliminate(matrix[block, block])[0]:
                sign, logarithm = sign * (pivot.sign or g("sign", pivot)), logarithm + g("log", abs(pivot))
        return sign, self._lower.name(logarithm)

    def _eliminate(self, matrix: sp.ImmutableMatrix) -> tuple[list[Node], list[list[Node]]]:
        """The pivots and the inverse. A metric needs no exchange of rows, and the bound guards the rest."""
        size = matrix.rows
        rows = [[self._lower(e) for e in row] for row in matrix.row_join(sp.eye(size)).tolist()]
        pivots = []
        for k in range(size):
            pivots.append(rows[k][k])
            rows[k] = [entry / pivots[k] for entry in rows[k]]
            for i in range(size):
                if i != k:
                    rows[i] = [a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)]
        return pivots, [row[size:] for row in rows]

    def _trace(self, product: sp.Expr) -> Node:
        g = self.graph
        scalar, factors = (
            product.as_coeff_matrices() if isinstance(product, sp.MatMul) else (sp.S.One, [product])
        )
        inverses = [f.arg for f in factors if isinstance(f, sp.Inverse)]
        others = [f for f in factors if not isinstance(f, sp.Inverse)]
        if len(inverses) != 1 or len(others) != 1:
            raise UnsupportedError(
                f"Only the trace of an inverse times a matrix has a numeric form, not {product}."
            )
        matrix, change = (sp.ImmutableMatrix(m.as_explicit()) for m in (inverses[0], others[0]))
        return self._lower(scalar) * g.sum(
            self._block_trace(matrix[b, b], change[b, b]) for b in _blocks(matrix)
        )

    def _block_trace(self, matrix: sp.ImmutableMatrix, change: sp.ImmutableMatrix) -> Node:
        cells = [(i, j) for i in range(matrix.rows) for j in range(matrix.rows)]
        if matrix not in self._inverses:
            self._inverses[matrix] = self._eliminate(matrix)[1]
        return self.graph.sum(self._inverses[matrix][j][i] * self._lower(change[i, j]) for i, j in cells)


def _blocks(matrix: sp.ImmutableMatrix) -> list[list[int]]:
    """The rows of each diagonal block, once the matrix is permuted to have as many as it can."""
    links = [(i, j) for i in range(matrix.rows) for j in range(matrix.rows) if matrix[i, j] != 0]
    return [
        sorted(block) for block in sp.utilities.iterables.connected_components((range(matrix.rows), links))
    ]
