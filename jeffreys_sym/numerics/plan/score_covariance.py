"""The determinant of a Fisher metric as that of the covariance of the scores, in a form that does not cancel.

A covariance does not change if a constant is added to a score. So the scores need no normaliser, nor does the
density, and a truncated law takes no integral inside another.

Far out in a tail the scores are nearly collinear, and the determinant cancels far more than the error of a rule
allows. So the integrals are taken twice. The first pass finds the combinations of the scores that are orthogonal,
as Gram and Schmidt would. Their covariance, from the second pass, is nearly diagonal and has the same determinant.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan.loops import substituted
from jeffreys_sym.numerics.plan.scaled import Scaled
from jeffreys_sym.numerics.plan.written_matrices import eliminated, product_of_pivots

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering


class ScoreCovariance(sp.Expr):
    """The determinant of the covariance of some functions, under a measure whose total need not be 1.

    Its arguments are a `Lambda` from the variable to the weight and then the functions; the two ends of the
    variable's range; and for each atom a `Tuple` of its mass and then the values of the functions.
    """

    is_commutative = True
    is_nonnegative = True

    def moments(self, combinations: sp.Matrix | None = None) -> sp.ImmutableMatrix:
        """The integrals of the products of 1 and the functions, or of these linear combinations of them."""
        continuous, low, high, *atoms = self.args
        (x,), size = continuous.variables, len(continuous.expr)

        def products(weight: sp.Expr, *functions: sp.Expr) -> dict[tuple[int, ...], sp.Expr]:
            own = (sp.eye(size) if combinations is None else combinations) * sp.Matrix([1, *functions])
            return {
                (i, k): weight * own[i] * own[k] for i, k in combinations_with_replacement(range(size), 2)
            }

        total, at_atoms = sp.Sum if x.is_integer else sp.Integral, [products(*atom) for atom in atoms]
        entries = {
            place: total(term, (x, low, high)) + sp.Add(*(atom[place] for atom in at_atoms))
            for place, term in products(*continuous.expr).items()
        }
        return sp.ImmutableMatrix(size, size, lambda i, k: entries[min(i, k), max(i, k)])

    def as_determinant(self) -> sp.Expr:
        """The same value in plain SymPy, for higher precision."""
        moments = self.moments()
        return sp.Determinant(moments) / moments[0, 0] ** moments.rows


def covariance_determinant(lower: Lowering, expr: ScoreCovariance) -> Scaled:
    triangle = _held_fixed(eliminated(_means(lower, expr.moments())).triangle)
    combinations = sp.Matrix(
        [[sp.S(int(c.number)) if c.number in (0, 1) else lower.name(c) for c in row] for row in triangle]
    )
    return product_of_pivots(lower, eliminated(_means(lower, expr.moments(combinations))).pivots[1:])


def _means(lower: Lowering, moments: sp.ImmutableMatrix) -> list[list[Node]]:
    lower.open_parts.survey(*moments)
    for weight in moments[0, 0].atoms(sp.Integral, sp.Sum):
        alike = (own for own in moments.atoms(weight.func) if own.limits == weight.limits)
        lower.open_parts.totals.update(dict.fromkeys(alike, weight))
    total = lower.scaled(moments[0, 0])
    rows = [list(map(lower.scaled, row)) for row in moments.tolist()]
    return [
        [lower.join(Scaled(own.mantissa / total.mantissa, own.exponent - total.exponent)) for own in row]
        for row in rows
    ]


def _held_fixed(triangle: Sequence[Sequence[Node]]) -> list[list[Node]]:
    """Any such matrix leaves the determinant as it is, so its entries need no error bound and no derivative."""
    g, below = triangle[0][0].graph, [row[:k] for k, row in enumerate(triangle)]
    leaves = [node for row in below for node in reachable(row) if node.op == "input"]
    fixed = {leaf: g("exact", leaf) for leaf in leaves}
    return [
        [*(g("exact", node) for node in substituted(own, fixed)), *row[len(own) :]]
        for own, row in zip(below, triangle, strict=True)
    ]
