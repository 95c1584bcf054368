"""An integral or sum as one operation of a plan, and the places at which to cut its range."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.numerics import quadrature
from jeffreys_sym.numerics.plan.error_bounds import UNIT
from jeffreys_sym.numerics.plan.integrands import switches
from jeffreys_sym.numerics.quadrature.shaking import SHAKE, STRENGTH

_LEAST_ERROR = 1e-300


def float_estimate(expr: sp.Expr, symbols: Sequence[sp.Symbol], *arguments: Any) -> tuple[Any, ...]:
    """An `Integral` or `Sum` in float64, its error (infinite if it failed) and its magnitude."""
    *parts, scale = scaled_estimate(expr, symbols, *arguments)
    return tuple(part * np.exp(scale) for part in parts)


def scaled_estimate(
    expr: sp.Expr, symbols: Sequence[sp.Symbol], *arguments: Any, tolerance: float = 1e-12
) -> tuple[Any, Any, Any, Any]:
    """The same as multiples of exp(scale), and that scale.

    A quadrature cannot see rounding inside its integrand, such as that of (√p' - √p)². So we integrate
    twice more with far larger rounding errors, and count a share of the change as error.
    """
    arrays = np.broadcast_arrays(0.0, *arguments)
    points = {s: np.tile(a.ravel(), 3) for s, a in zip(symbols, arrays[1:], strict=False)}
    points[SHAKE] = np.repeat([0, 1, 2], arrays[0].size)
    ranges = [Range(x, low, high, isinstance(expr, sp.Sum)) for x, low, high in reversed(expr.limits)]
    over = Domain(tuple(ranges))
    found = quadrature.means(expr.function, [sp.S.One], over, points, tolerance=tolerance, scaled=True)
    error = np.where(found.error < 1e-4 * found.magnitude, 1000 * found.error, np.inf)
    parts = (found.value, np.where(found.converged, found.error, error), found.magnitude, found.scale)
    (value, *sides), (error, *_), (magnitude, *_), (scale, *scales) = (
        part.reshape(3, *arrays[0].shape) for part in parts
    )
    change = sum(np.abs(side * np.exp(own - scale) - value) for side, own in zip(sides, scales, strict=True))
    # A change as large as the value has no proportion to its cause. And a zero may be a rounded one.
    change = np.where(np.isnan(change), np.inf, change)
    noise = np.where(change < 1e-3 * magnitude, 4 / STRENGTH, 1.0) * change + _LEAST_ERROR
    return value, error + noise + 4 * UNIT * np.abs(scale) * magnitude, magnitude, scale


@lru_cache(maxsize=256)
def corners(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Expressions whose zeros are where the integrand is not smooth."""
    return [c for c in switches(body) if c.has(x) and c.free_symbols <= body.free_symbols]


@lru_cache(maxsize=256)
def linear_zeros(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Where a linear part of the integrand vanishes: the likely places of its corners and peaks."""
    parts = [e for e in sp.preorder_traversal(body) if e.is_Add and e.free_symbols <= body.free_symbols]
    parts += [e.diff(x) for e in parts if e.is_polynomial(x)]  # the vertex of a parabola
    lines = [
        (e, e.diff(x))
        for e in dict.fromkeys(parts + corners(body, x))
        if not e.has(sp.Function) or e.is_polynomial(x)
    ]
    zeros = [-e.xreplace({x: sp.S.Zero}) / slope for e, slope in lines if slope != 0 and not slope.has(x)]
    return list(dict.fromkeys(zeros))
