"""The functions that the rest of the package calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.quadrature.joint_integrals import Integrals, mean_columns, score_matrix
from jeffreys_sym.numerics.quadrature.problems import TOLERANCE, nested_integral, range_of, root_scope
from jeffreys_sym.numerics.quadrature.shaking import SHAKE, STRENGTH
from jeffreys_sym.numerics.translation import Translator
from jeffreys_sym.numerics.wide import EPSILON, Array, Wide, from_log

Points = Mapping[Symbol, ArrayLike]
"""For each symbol, its P values. With no symbols, P is 1."""

_quietly = np.errstate(all="ignore")
_LEAST_ERROR = 1e-300
"""A zero may be a rounded one."""


@dataclass(frozen=True)
class Estimate:
    """Integrals at each of P points, which are the first axis."""

    value: NDArray[np.float64]
    error: NDArray[np.float64]
    magnitude: NDArray[np.float64]
    """The integral of the absolute value, to a few digits."""
    converged: NDArray[np.bool_]
    """The error is small beside the magnitude. Where this is false, the other arrays mean little."""
    scale: NDArray[np.float64]
    """The first three are multiples of exp(scale). It is 0 unless `scaled` was asked for."""


def columns_of(points: Points) -> tuple[dict[Symbol, Wide], int]:
    arrays = np.broadcast_arrays(np.zeros(1), *(np.asarray(v, dtype=float) for v in points.values()))
    return {symbol: Wide(array) for symbol, array in zip(points, arrays[1:], strict=True)}, len(arrays[0])


@lru_cache(maxsize=256)
def _translated(exprs: tuple[Expr, ...]) -> tuple[list[Node], dict[Symbol, Node]]:
    translate = Translator(nested_integral)
    return [translate(expr) for expr in exprs], translate.given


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


def _plain(found: Integrals, scaled: bool = False) -> tuple[Array, ...]:
    """The fields of an `Estimate`, with the points still last."""
    log = found.magnitude.log_abs()
    scale = np.where(scaled & (np.abs(log) > 100) & (np.abs(log) < 1e9), np.round(log), 0.0)
    value, magnitude, error = ((part * from_log(-scale)).plain() for part in found[:3])
    error = np.where(np.isnan(error), np.inf, error + 1e-14 * magnitude)
    return value, error, magnitude, found.converged & np.isfinite(magnitude), scale


@_quietly
def means(
    density: Expr,
    multipliers: Sequence[Expr],
    over: Domain,
    points: Points,
    *,
    breaks: Sequence[Expr] = (),
    tolerance: float = TOLERANCE,
    scaled: bool = False,
    signed: bool = False,
) -> Estimate:
    """The integral or sum of density * multiplier, of shape (P, len(multipliers)).

    `breaks` are values of a variable at which to cut its range. They are only hints. With `scaled`, a result
    that would overflow has a `scale`. With `signed`, bounds in the wrong order negate an integral.
    """
    values, count = columns_of(points)
    columns = mean_columns(
        S(density), tuple(map(S, multipliers)), over, tuple(breaks), values, count, tolerance, signed
    )
    fields = zip(*(_plain(column, scaled) for column in columns), strict=True)
    return Estimate(*(np.stack(field, axis=1) for field in fields))


@_quietly
def score_products(
    density: Expr, params: Sequence[Symbol], over: Domain, points: Points, *, breaks: Sequence[Expr] = ()
) -> Estimate:
    """The integrals of density * s_i * s_k, of shape (P, m + 1, m + 1).

    Here s_0 = 1, and s_i is the derivative of the log density by the i-th parameter. So [0, 0] is the mass,
    and [1:, 1:] is the Fisher metric.
    """
    found = score_matrix(S(density), tuple(params), over, tuple(breaks), *columns_of(points), TOLERANCE)
    return Estimate(*(np.moveaxis(field, -1, 0) for field in _plain(found)))


@_quietly
def scaled_estimate(
    expr: Expr, symbols: Sequence[Symbol], *arguments: ArrayLike, tolerance: float = 1e-12
) -> tuple[Array, Array, Array, Array]:
    """An `Integral` or `Sum`, its error and its magnitude, as multiples of exp(scale); and that scale.

    The error is infinite where the quadrature failed. It includes rounding inside the integrand, such as that of
    (√p' - √p)², which is measured by two more runs that are shaken.
    """
    arrays = np.broadcast_arrays(0.0, *arguments)
    points = {s: np.tile(a.ravel(), 3) for s, a in zip(symbols, arrays[1:], strict=False)}
    points[SHAKE] = np.repeat([0, 1, 2], arrays[0].size)
    body, over = range_of(expr)
    found = means(body, [S.One], over, points, tolerance=tolerance, scaled=True, signed=True)
    error = np.where(found.error < 1e-4 * found.magnitude, 1000 * found.error, np.inf)
    parts = (found.value, np.where(found.converged, found.error, error), found.magnitude, found.scale)
    (value, *sides), (error, *_), (magnitude, *_), (scale, *scales) = (
        part.reshape(3, *arrays[0].shape) for part in parts
    )
    change = sum(np.abs(side * np.exp(own - scale) - value) for side, own in zip(sides, scales, strict=True))
    # A change as large as the value has no proportion to its cause.
    change = np.where(np.isnan(change), np.inf, change)
    noise = np.where(change < 1e-3 * magnitude, 4 / STRENGTH, 1.0) * change + _LEAST_ERROR
    return value, error + noise + 2 * EPSILON * np.abs(scale) * magnitude, magnitude, scale
