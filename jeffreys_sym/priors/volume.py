"""The determinant of a metric, which must not vanish."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.matrices import determinant, null_space
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.errors import UnidentifiableError
from jeffreys_sym.integration.sampling import concretely, sample
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.parsing import write_text


def rows_of(field: Field, matrix: sympy.ImmutableMatrix) -> list[list[Rat]]:
    convert = Converter(field)
    return [[convert(entry) for entry in row] for row in matrix.tolist()]


def volume(
    field: Field, matrix: sympy.ImmutableMatrix, params: Sequence[sympy.Symbol], domain: Domain
) -> Rat:
    """The determinant. Raises `UnidentifiableError` if the metric is singular."""
    rows = rows_of(field, matrix)
    value = determinant(field, rows)
    if not value:
        flat = null_space(field, rows, len(rows))
        direction = [write_text(tidy(field, entry)) for entry in flat[0]]
        raise _unidentifiable(params, len(rows) - len(flat), direction, "")
    if any(factor.length > 1 and field.sign(factor) is None for factor in field.factored(value)[1]):
        _refuse_numerically_singular(matrix, params, domain)
    return value


def _unidentifiable(
    params: Sequence[sympy.Symbol], rank: int, direction: list[str], where: str
) -> UnidentifiableError:
    moving = {symbol: step for symbol, step in zip(params, direction, strict=True) if step != "0"}
    return UnidentifiableError(
        f"The metric is singular, of rank {rank} in {len(params)} parameters: the law does not change along the "
        f"direction ({', '.join(f'd{s}' for s in moving)}) = ({', '.join(moving.values())}){where}. "
        f"Fix one of {', '.join(map(str, moving))}, or declare the law with fewer parameters."
    )


def _refuse_numerically_singular(
    matrix: sympy.ImmutableMatrix, params: Sequence[sympy.Symbol], domain: Domain
) -> None:
    """Integrals and special functions can have relations that the algebra does not see."""
    points = sample(domain, 4)
    if points is None or matrix.has(sympy.Indexed):
        return
    metrics = evaluate(list(concretely(matrix)), points).reshape(-1, *matrix.shape)
    rows = np.flatnonzero(np.isfinite(metrics).all(axis=(1, 2)))
    if not rows.size:
        return
    sizes = np.sqrt(np.maximum(np.diagonal(metrics[rows], axis1=1, axis2=2), 1e-300))
    values, vectors = np.linalg.eigh(metrics[rows] / sizes[:, :, None] / sizes[:, None, :])
    noise = 1e-9 if matrix.has(sympy.Integral, sympy.Sum) else 1e-13
    if (values[:, 0] < noise).all():
        flat = np.where(abs(vectors[0, :, 0]) > 1e-6, vectors[0, :, 0] / sizes[0], 0.0)
        direction = [f"{step:.4g}" if step else "0" for step in flat / abs(flat).max()]
        where = " at " + ", ".join(f"{symbol} = {points[symbol][rows[0]]:.4g}" for symbol in params)
        raise _unidentifiable(params, int((values >= noise).sum(axis=1).max()), direction, where)
