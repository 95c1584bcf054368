"""Exact linear algebra on SymPy matrices over a domain."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import ImmutableMatrix, eye

from jeffreys_sym import budget
from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.linear_algebra import null_space
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.algebra.tidy import tidy

MOST_RANK_WORK = 5_000
"""A matrix of low rank shows it at once. One of full rank must not use up the budget in the attempt."""


def rank_factors(matrix: ImmutableMatrix, domain: Domain) -> tuple[ImmutableMatrix, ImmutableMatrix]:
    """G and C such that a symmetric matrix is CᵀGC, with G as small as we can prove, and no fraction in C."""

    def question(convert: Converter) -> tuple[ImmutableMatrix, ImmutableMatrix] | None:
        field, rows = convert.field, [[convert(entry) for entry in row] for row in matrix.tolist()]
        with budget.allowance(MOST_RANK_WORK):
            relations = {_last_place(vector): vector for vector in null_space(field, rows, matrix.cols)}
        pivots = [k for k in range(matrix.cols) if k not in relations]
        if not relations or not pivots:
            return None
        slopes, scales = [], []
        for pivot in pivots:
            row = [-relations[k][pivot] if k in relations else ZERO for k in range(matrix.cols)]
            row[pivot] = scale = ONE
            for entry in row:
                scale *= field.reduce(entry * scale).denom
            slopes.append([tidy(field, entry * scale) for entry in row])
            scales.append(scale)
        pairs = list(zip(pivots, scales, strict=True))
        weights = [[tidy(field, rows[j][k] / (a * b)) for k, b in pairs] for j, a in pairs]
        return ImmutableMatrix(weights), ImmutableMatrix(slopes)

    return ask(domain, question) or (matrix, ImmutableMatrix(eye(matrix.rows)))


def _last_place(vector: Sequence[Rat]) -> int:
    return max(place for place, entry in enumerate(vector) if entry)
