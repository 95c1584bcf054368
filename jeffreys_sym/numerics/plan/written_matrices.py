"""The determinants and traces of matrices that are written out, by elimination in the operations of a plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.scaled import Scaled

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering


class Elimination(NamedTuple):
    """What Gauss and Jordan's elimination finds for a symmetric matrix M."""

    pivots: list[Node]
    triangle: list[list[Node]]
    """The lower triangular L, with ones on its diagonal, for which L M Lᵀ is the diagonal of the pivots."""
    inverse: list[list[Node]]


def eliminated(matrix: Sequence[Sequence[Node]]) -> Elimination:
    """A metric needs no exchange of rows, and the error bound guards any other matrix."""
    g, size = matrix[0][0].graph, len(matrix)
    rows = [[*row, *(g.node(i == k) for k in range(size))] for i, row in enumerate(matrix)]
    pivots, triangle = [], []
    for k in range(size):
        pivots.append(rows[k][k])
        triangle.append(rows[k][size:])
        rows[k] = [entry / pivots[k] for entry in rows[k]]
        for i in range(size):
            if i != k:
                rows[i] = [a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)]
    return Elimination(pivots, triangle, [row[size:] for row in rows])


def product_of_pivots(lower: Lowering, pivots: Sequence[Node]) -> Scaled:
    """The product as a sign and a logarithm, so that it cannot overflow."""
    g = lower.graph
    sign = g.product(pivot.sign or g("sign", pivot) for pivot in pivots)
    return Scaled(sign, lower.name(g.sum(g("log", abs(pivot)) for pivot in pivots)))


def determinant(lower: Lowering, expr: sp.Determinant) -> Scaled:
    matrix = sp.ImmutableMatrix(expr.arg.as_explicit())
    blocks = (_eliminated_block(lower, matrix, block) for block in _blocks(matrix))
    return product_of_pivots(lower, [pivot for block in blocks for pivot in block.pivots])


def trace(lower: Lowering, expr: sp.Trace) -> Scaled:
    """The trace of an inverse times a matrix, which is the derivative of a log-determinant."""
    product = expr.arg
    scalar, factors = product.as_coeff_matrices() if isinstance(product, sp.MatMul) else (sp.S.One, [product])
    inverses = [f.arg for f in factors if isinstance(f, sp.Inverse)]
    others = [f for f in factors if not isinstance(f, sp.Inverse)]
    if len(inverses) != 1 or len(others) != 1:
        raise UnsupportedError(
            f"Only the trace of an inverse times a matrix has a numeric form, not {product}."
        )
    matrix, change = (sp.ImmutableMatrix(m.as_explicit()) for m in (inverses[0], others[0]))
    terms = []
    for block in _blocks(matrix):
        inverse, places = _eliminated_block(lower, matrix, block).inverse, list(enumerate(block))
        terms += [inverse[k][i] * lower(change[row, column]) for i, row in places for k, column in places]
    return Scaled(lower(scalar) * lower.graph.sum(terms))


def _eliminated_block(lower: Lowering, matrix: sp.ImmutableMatrix, block: list[int]) -> Elimination:
    return eliminated([[lower(matrix[i, k]) for k in block] for i in block])


def _blocks(matrix: sp.ImmutableMatrix) -> list[list[int]]:
    """The rows of each diagonal block, once the matrix is permuted to have as many as it can."""
    links = [(i, j) for i in range(matrix.rows) for j in range(matrix.rows) if matrix[i, j] != 0]
    return [
        sorted(block) for block in sp.utilities.iterables.connected_components((range(matrix.rows), links))
    ]
