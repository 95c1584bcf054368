"""Exact linear algebra on SymPy matrices over a domain: determinants, solutions, null spaces and ranks."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sympy
from sympy import Expr, ImmutableMatrix, Symbol, eye

from jeffreys_sym import budget
from jeffreys_sym.algebra import linear_algebra
from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.errors import InputError, UnsupportedError

Rows = list[list[Rat]]
MOST_RANK_WORK = 5_000
"""A matrix of low rank shows it at once. One of full rank must not use up the budget in the attempt."""


def rows_of(convert: Converter, matrix: ImmutableMatrix) -> Rows:
    """The entries in the canonical form."""
    return [list(map(convert, row)) for row in matrix.tolist()]


def determinant(matrix: ImmutableMatrix, domain: Domain) -> Expr:
    """The determinant. It stays a `sympy.Determinant` if it is too large to write out."""
    found = computed_from_entries(
        matrix, domain, lambda field, rows: [linear_algebra.determinant(field, rows)]
    )
    return sympy.Determinant(matrix) if found is None else found[0]


def solution(matrix: ImmutableMatrix, right: ImmutableMatrix, domain: Domain) -> ImmutableMatrix:
    """The X for which matrix·X = right. Raises `InputError` if the matrix is singular."""
    size = matrix.rows

    def columns(field: Field, rows: Rows) -> list[Rat]:
        vectors = linear_algebra.null_space(field, rows, size + right.cols)
        if any(not any(vector[size:]) for vector in vectors):
            raise InputError("The matrix is singular, so it has no inverse.")
        return [entry for vector in vectors for entry in vector[:size]]

    if (found := computed_from_entries(matrix.row_join(-right), domain, columns)) is None:
        raise UnsupportedError("The inverse is too large to write out.", "Invert the values of to_numpy().")
    return ImmutableMatrix(right.cols, size, found).T


def computed_from_entries(
    matrix: ImmutableMatrix, domain: Domain, compute: Callable[[Field, Rows], list[Rat]]
) -> list[Expr] | None:
    """Values computed from the entries, with a case for each combination of the signs that the entries hang on."""

    def in_one_case(field: Field) -> list[Expr]:
        return [tidy(field, value) for value in compute(field, rows_of(Converter(field), matrix))]

    if not (cases := attempt(lambda: by_signs(domain, in_one_case))):
        return None
    wheres = [sympy.And(*(gap > 0 for gap in gaps)) for gaps, _ in cases[:-1]] + [sympy.true]
    return [
        sympy.Piecewise(*zip(values, wheres, strict=True))
        for values in zip(*(own for _, own in cases), strict=True)
    ]


def jacobian_determinant(formulas: Sequence[Expr], symbols: Sequence[Symbol], domain: Domain) -> Expr:
    """The determinant of the derivatives of the formulas by the symbols."""

    def question(convert: Converter) -> Expr:
        field = convert.field
        rows = [[field.diff(convert(f), max(convert(s).gens)) for s in symbols] for f in formulas]
        return tidy(field, linear_algebra.determinant(field, rows))

    found = ask(domain, question)
    return sympy.Matrix(formulas).jacobian(symbols).det(method="berkowitz") if found is None else found


def null_vectors(matrix: ImmutableMatrix, domain: Domain) -> list[list[Expr]]:
    """A basis of the null space of a singular matrix. If it has branches, that of the first."""

    def on_branch(field: Field) -> list[list[Expr]]:
        vectors = linear_algebra.null_space(field, rows_of(Converter(field), matrix), matrix.cols)
        return [[tidy(field, entry) for entry in vector] for vector in vectors]

    return attempt(lambda: by_signs(domain, on_branch)[0][1]) or []


def constant_relations(field: Field, rows: Sequence[Sequence[Rat]], free: frozenset[int]) -> list[list[Rat]]:
    """The combinations of the columns that vanish in every row, with coefficients that are free of `free`."""
    markers = [field.variable() for _ in rows]
    columns = [total(m * x for m, x in zip(markers, c, strict=True)) for c in zip(*rows, strict=True)]
    return linear_algebra.relations_among(field, columns, free.union(*(marker.gens for marker in markers)))


def rank_factors(matrix: ImmutableMatrix, domain: Domain) -> tuple[ImmutableMatrix, ImmutableMatrix]:
    """G and C such that a symmetric matrix is CᵀGC, with G as small as we can prove, and no fraction in C."""

    def question(convert: Converter) -> tuple[ImmutableMatrix, ImmutableMatrix] | None:
        field, rows = convert.field, rows_of(convert, matrix)
        with budget.allowance(MOST_RANK_WORK):
            relations = {
                _last_place(vector): vector for vector in linear_algebra.null_space(field, rows, matrix.cols)
            }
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
