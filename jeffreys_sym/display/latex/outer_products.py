"""A regression's matrix as the literature writes it: one weighted sum of outer products, Σ w zᵀz."""

from __future__ import annotations

import itertools

from sympy import Expr, ImmutableMatrix, S

from jeffreys_sym.arrays.outer_products import Gram, gram_of
from jeffreys_sym.arrays.rows import RowSum, split_constant, uses_index

FEWEST_COLUMNS = 3
"""A smaller matrix is easier to read by its entries."""


class Row(Expr):
    """A row vector."""

    is_commutative = True


class Outer(Expr):
    """A `Row`'s transpose times the row."""

    is_commutative = True


class Gradient(Expr):
    """The name of a gradient, from that of the function."""

    is_commutative = True


class Blocks(Expr):
    """A block-diagonal matrix."""

    is_commutative = True


def outer_sum(gram: Gram) -> Expr | None:
    """Σ w zᵀz, or `None` unless the matrix has one weight for each row and enough columns."""
    if len(gram.weights) != 1 or len(gram.designs) < FEWEST_COLUMNS or gram.has_vectors:
        return None
    index, outer = gram.limits[0], Outer(Row(*gram.slopes[0]))
    constant, weight = split_constant(gram.weights[0][0], index)
    return constant * RowSum(weight * outer, gram.limits) if uses_index(weight * outer, index) else None


def outer_form(matrix: ImmutableMatrix) -> Expr | None:
    """A metric with its diagonal blocks as such sums, or `None` if no block is one."""
    if (gram := gram_of(matrix)) is None:
        return None
    rows = matrix.tolist()
    cuts = [k for k in range(len(rows) + 1) if all(e is S.Zero for row in rows[:k] for e in row[k:])]
    blocks = [list(range(low, high)) for low, high in itertools.pairwise(cuts)]
    forms = [outer_sum(gram.block(places)) for places in blocks]
    if len(forms) == 1 or all(form is None for form in forms):
        return forms[0]
    pairs = zip(blocks, forms, strict=True)
    return Blocks(*(matrix.extract(places, places) if form is None else form for places, form in pairs))
