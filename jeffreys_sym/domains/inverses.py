"""Determinants, inverses and solutions of linear equations, for SymPy matrices on a domain."""

from __future__ import annotations

from collections.abc import Callable

import sympy
from sympy import Expr, ImmutableMatrix

from jeffreys_sym.algebra import linear_algebra
from jeffreys_sym.algebra.attempts import attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.errors import InputError, UnsupportedError

Rows = list[list[Rat]]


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
        convert = Converter(field)
        return [
            tidy(field, value)
            for value in compute(field, [list(map(convert, row)) for row in matrix.tolist()])
        ]

    if not (cases := attempt(lambda: by_signs(domain, in_one_case))):
        return None
    wheres = [sympy.And(*(gap > 0 for gap in gaps)) for gaps, _ in cases[:-1]] + [sympy.true]
    return [
        sympy.Piecewise(*zip(values, wheres, strict=True))
        for values in zip(*(own for _, own in cases), strict=True)
    ]
