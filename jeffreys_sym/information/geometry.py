"""The geometry of a law: its scores, the means of matrices, the Cramér–Rao bound and the scalar curvature."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy
from sympy import Expr, ImmutableMatrix, Symbol

from jeffreys_sym.arrays.covariances import BlockDeterminant
from jeffreys_sym.arrays.vectors import is_vector, refuse_vectors
from jeffreys_sym.domains import simplified
from jeffreys_sym.domains.curvature import scalar_curvature
from jeffreys_sym.domains.matrices import solution
from jeffreys_sym.domains.products import linked
from jeffreys_sym.errors import InputError, UnidentifiableError
from jeffreys_sym.information.likelihood import likelihood
from jeffreys_sym.information.quantities import expect
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.steps import Steps


def read_quantity(law: Law, source: Expression) -> Expr:
    """A quantity of interest: a function of the parameters, and perhaps of constants that the rows share."""
    quantity = read_expression(source, law.scope)[0]
    observed = (*law.support.symbols, *(law.repeats.varying if law.repeats else ()))
    if used := [symbol for symbol in observed if quantity.has(symbol)]:
        raise InputError(f"The quantity of interest uses {used[0]}, which has a value for each observation.")
    if not simplified(quantity, law.ambient).has(*law.params.symbols):
        names = ", ".join(map(str, law.params.symbols))
        raise InputError(
            f"The quantity of interest, {write_text(quantity)}, is free of the parameters.", f"Use {names}."
        )
    return quantity


def raised(metric: FormulaData, covectors: ImmutableMatrix) -> ImmutableMatrix:
    """The inverse of the metric times some columns."""
    try:
        return solution(ImmutableMatrix(metric.value), covectors, metric.valid)
    except InputError:
        raise UnidentifiableError(
            "The metric is singular.", "prior() names the direction in which it is flat."
        ) from None


def cramer_rao(law: Law, metric: FormulaData, interest: Expression) -> FormulaData:
    quantity = read_quantity(law, interest)
    refuse_vectors(quantity.free_symbols, "write the Cramér–Rao bound of")
    slopes = ImmutableMatrix([quantity.diff(symbol) for symbol in law.params.symbols])
    # Parameters that are orthogonal to those of the quantity play no part.
    symbols, rows = law.params.symbols, metric.value.tolist()
    groups = linked(
        symbols, ({s for s, entry in zip(symbols, row, strict=True) if entry != 0} for row in rows)
    )
    places = [symbols.index(symbol) for group in groups if quantity.has(*group) for symbol in group]
    block, slopes = metric.value.extract(places, places), slopes.extract(places, [0])
    if any(is_vector(symbols[place]) for place in places):
        bound = (BlockDeterminant.of(block).inverse() * slopes).dot(slopes)
    else:
        bound = simplified(raised(replace(metric, value=block), slopes).dot(slopes), metric.valid)
    return metric.then(bound, "The Cramér–Rao bound", name=sympy.Function("V")(quantity))


def curvature(law: Law, metric: FormulaData) -> FormulaData:
    refuse_vectors(law.params.symbols, "write the curvature in")
    inverse = raised(metric, ImmutableMatrix(sympy.eye(len(law.params.ranges))))
    value = scalar_curvature(ImmutableMatrix(metric.value), inverse, law.params.symbols, metric.valid)
    return metric.then(value, "The scalar curvature", name=Symbol("R"))


def scores(law: Law) -> FormulaData:
    """The gradient of the log-likelihood."""
    found = Formula(likelihood(law)).log().grad().content
    return replace(found, name=Symbol("s" if "s" not in law.scope.symbols else "score"))


def expect_matrix(law: Law, matrix: ImmutableMatrix | Sequence[Sequence[Expression]]) -> FormulaData:
    """The mean of each entry, where all of them exist."""
    rows = matrix.tolist() if isinstance(matrix, sympy.MatrixBase) else [_as_row(row) for row in matrix]
    if not rows or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
        raise InputError("The matrix is empty, or its rows differ in length.")
    means = {entry: expect(law, entry) for entry in dict.fromkeys(entry for row in rows for entry in row)}
    widest = max(means.values(), key=lambda own: len(own.known.symbols))
    if any({*own.known.symbols} - {*widest.known.symbols} for own in means.values()):
        raise InputError(
            "The entries of the matrix use names that the law does not declare.", "Add them to known."
        )
    return replace(
        widest,
        value=ImmutableMatrix([[means[entry].value for entry in row] for row in rows]),
        name=Symbol("E"),
        conditions=sympy.And(*(own.conditions for own in means.values())),
        steps=Steps(*(own.steps for own in means.values())),
    )


def _as_row(row: Expression | Sequence[Expression]) -> Sequence[Expression]:
    return row if isinstance(row, list | tuple) else [row]
