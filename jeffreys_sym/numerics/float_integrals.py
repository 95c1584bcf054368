"""An integral or sum as one operation of a plan, and the places at which to cut its range."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.numerics import quadrature
from jeffreys_sym.numerics.bounds import UNIT
from jeffreys_sym.numerics.regrouping import subexpressions


def float_estimate(
    expr: sp.Expr, symbols: Sequence[sp.Symbol], *arguments: Any, tolerance: float = 1e-12
) -> tuple[Any, Any, Any]:
    """An `Integral` or `Sum` in float64, its error (infinite where it did not converge) and its magnitude.

    A quadrature cannot see rounding inside its integrand, such as that of (√p' - √p)². So we integrate
    again a few last digits to each side. The bend of the three values is rounding alone, and we count a
    generous multiple of it as error. Their slope is mostly real, and stands only for rounded constants.
    """
    arrays = np.broadcast_arrays(0.0, *arguments)
    points = {
        s: np.ravel([a, a + _jiggle(a), a - _jiggle(a)]) for s, a in zip(symbols, arrays[1:], strict=False)
    }
    ranges = [Range(x, low, high, isinstance(expr, sp.Sum)) for x, low, high in reversed(expr.limits)]
    found = quadrature.means(expr.function, [sp.S.One], Domain(tuple(ranges)), points, tolerance=tolerance)
    parts = (found.value, np.where(found.converged, found.error, np.inf), found.magnitude)
    (value, *sides), (error, *_), (magnitude, *_) = (np.resize(part, (3, *arrays[0].shape)) for part in parts)
    ahead, behind = (side - value for side in sides)
    noise = 16 * np.abs(ahead + behind) + 2 * (np.abs(ahead) + np.abs(behind))
    if _compares_two_laws(expr):
        # Two runs can round alike. By Cauchy-Schwarz, rounding in densities of unit mass gives about this.
        noise = noise + 64 * UNIT * np.sqrt(magnitude)
    return value, error + noise, magnitude


@lru_cache(maxsize=256)
def _compares_two_laws(expr: sp.Expr) -> bool:
    """Whether the integrand holds a difference of two functions of the variable with unlike symbols."""
    pairs = (e.args for e in subexpressions(expr.function) if e.is_Add and len(e.args) == 2)
    return any(
        a.could_extract_minus_sign() != b.could_extract_minus_sign()
        and a.free_symbols != b.free_symbols
        and not any(term.is_polynomial(*expr.variables) for term in (a, b))
        for a, b in pairs
    )


def _jiggle(x: Any) -> Any:
    """Whole numbers stay as they are, and equal numbers stay equal."""
    return np.where(x % 1 == 0, 0, np.spacing(x) * (1 + np.array(x).view(np.int64) % 5))


@lru_cache(maxsize=256)
def corners(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Expressions whose zeros are where the integrand is not smooth."""
    found = []
    for node in sp.preorder_traversal(body):
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            found.append(node.args[0])
        elif isinstance(node, sp.Min | sp.Max) or node.is_Relational:
            found += [a - b for a, b in combinations(node.args, 2)]
    return [c for c in dict.fromkeys(found) if c.has(x) and c.free_symbols <= body.free_symbols]


@lru_cache(maxsize=256)
def linear_zeros(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Where a linear part of the integrand vanishes: the likely places of its corners and peaks."""
    parts = [e for e in sp.preorder_traversal(body) if e.is_Add and e.free_symbols <= body.free_symbols]
    lines = [
        (e, e.diff(x))
        for e in dict.fromkeys(parts + corners(body, x))
        if not e.has(sp.Function) or e.is_polynomial(x)
    ]
    zeros = [-e.xreplace({x: sp.S.Zero}) / slope for e, slope in lines if slope != 0 and not slope.has(x)]
    return list(dict.fromkeys(zeros))
