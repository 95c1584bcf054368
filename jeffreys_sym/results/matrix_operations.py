"""The determinant and the inverse of a formula for a matrix."""

from __future__ import annotations

import sympy
from sympy import ImmutableMatrix

from jeffreys_sym.arrays.covariances import BlockDeterminant
from jeffreys_sym.arrays.outer_products import GramDeterminant, gram_of
from jeffreys_sym.arrays.vectors import is_vector
from jeffreys_sym.domains.matrices import determinant, solution
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.results.formula_data import FormulaData


def _square(content: FormulaData, noun: str) -> ImmutableMatrix:
    if not (content.value.is_Matrix and content.value.is_square):
        raise InputError(f"The formula is not a square matrix, so it has no {noun}.")
    if _is_in_blocks(content) and content.name != sympy.Symbol("g"):
        raise UnsupportedError(
            f"The size of this matrix is symbolic, and it is no metric, so we cannot write its {noun}.",
            "Use numpy.linalg on the values of to_numpy().",
        )
    return ImmutableMatrix(content.value)


def _is_in_blocks(content: FormulaData) -> bool:
    return any(map(is_vector, content.params.symbols))


def determinant_of(content: FormulaData) -> FormulaData:
    matrix = _square(content, "determinant")
    if not _is_in_blocks(content):
        value = determinant(matrix, content.valid)
    else:
        value = GramDeterminant(gram) if (gram := gram_of(content.value)) else BlockDeterminant.of(matrix)
    name = None if content.name is None else sympy.Function("det")(content.name)
    return content.then(value, "Determinant", name=name, vector=False)


def inverse_of(content: FormulaData) -> FormulaData:
    matrix = _square(content, "inverse")
    if _is_in_blocks(content):
        value = BlockDeterminant.of(matrix).inverse()
    else:
        value = solution(matrix, ImmutableMatrix(sympy.eye(matrix.rows)), content.valid)
    return content.then(value, "Inverse", name=None, vector=False)
