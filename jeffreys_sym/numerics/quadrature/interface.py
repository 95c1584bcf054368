"""The functions that the rest of the package calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.quadrature.graph import Node
from jeffreys_sym.numerics.quadrature.problems import TOLERANCE, Problem, nested_integral, problem, root_scope
from jeffreys_sym.numerics.quadrature.translation import Translator
from jeffreys_sym.numerics.quadrature.wide import Wide

Points = Mapping[Symbol, ArrayLike]
"""For each symbol, its P values. With no symbols, P is 1."""

_quietly = np.errstate(all="ignore")


@dataclass(frozen=True)
class Estimate:
    """Integrals at each of P points, which are the first axis."""

    value: NDArray[np.float64]
    error: NDArray[np.float64]
    magnitude: NDArray[np.float64]
    """The integral of the absolute value, to a few digits."""
    converged: NDArray[np.bool_]
    """The error is small beside the magnitude. Where this is false, the other arrays mean little."""


def columns_of(points: Points) -> tuple[dict[Symbol, Wide], int]:
    arrays = np.broadcast_arrays(np.zeros(1), *(np.asarray(v, dtype=float) for v in points.values()))
    return {symbol: Wide(array) for symbol, array in zip(points, arrays[1:], strict=True)}, len(arrays[0])


@lru_cache(maxsize=256)
def _translated(exprs: tuple[Expr, ...]) -> tuple[list[Node], dict[Symbol, Node]]:
    translate = Translator((), nested_integral)
    return [translate.whole(expr) for expr in exprs], translate.given


@_quietly
def evaluate(exprs: Sequence[Expr], points: Points) -> NDArray[np.float64]:
    """Values of shape (P, len(exprs)): NaN where not real, and 0 or 1 for a Boolean."""
    nodes, given = _translated(tuple(map(S, exprs)))
    values, count = columns_of(points)
    result, step = np.empty((count, len(nodes))), 2**15
    for start in range(0, count, step):
        rows = slice(start, start + step)
        scope = root_scope(given, values, rows, count)
        for column, node in enumerate(nodes):
            result[rows, column] = scope.flat(node)
    return result


def _estimate(task: Problem, points: Points, tolerance: float) -> Estimate:
    totals = task.totals(*columns_of(points), tolerance)
    value, magnitude, error = Wide(np.stack(totals[:3]), totals.scale).plain()
    converged = task.converged(totals, tolerance) & np.isfinite(magnitude)
    return Estimate(
        value.T, np.where(np.isnan(error), np.inf, error + 1e-15 * magnitude).T, magnitude.T, converged.T
    )


@_quietly
def means(
    density: Expr,
    multipliers: Sequence[Expr],
    over: Domain,
    points: Points,
    *,
    breaks: Sequence[Expr] = (),
    tolerance: float = TOLERANCE,
) -> Estimate:
    """The integral or sum of density * multiplier, of shape (P, len(multipliers)).

    `breaks` are values of a variable at which to cut its range. They are only hints.
    """
    return _estimate(
        problem(S(density), over, tuple(map(S, multipliers)), None, tuple(breaks)), points, tolerance
    )


@_quietly
def score_products(
    density: Expr, params: Sequence[Symbol], over: Domain, points: Points, *, breaks: Sequence[Expr] = ()
) -> Estimate:
    """The integrals of density * s_i * s_k, of shape (P, m + 1, m + 1).

    Here s_0 = 1, and s_i is the derivative of the log density by the i-th parameter. So [0, 0] is the mass,
    and [1:, 1:] is the Fisher metric.
    """
    found = _estimate(problem(S(density), over, (), tuple(params), tuple(breaks)), points, TOLERANCE)
    first, second = np.triu_indices(len(params) + 1)
    column = np.empty((len(params) + 1,) * 2, dtype=int)
    column[first, second] = column[second, first] = np.arange(len(first))
    return Estimate(
        *(part[:, column] for part in (found.value, found.error, found.magnitude, found.converged))
    )
