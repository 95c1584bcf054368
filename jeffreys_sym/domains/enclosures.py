"""Values at points in ball arithmetic, on which a sign or a counterexample can rest."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import sympy
from flint import arb
from sympy import Expr, Symbol

from jeffreys_sym.domains.sampling import concretely
from jeffreys_sym.errors import JeffreysError
from jeffreys_sym.numerics.balls.ball_values import Point as BallPoint
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.quadrature import scaled_estimate

BITS = 320
"""Enough for a value that cancels to dozens of digits to keep its sign."""
# A quadrature's error is an estimate and not a bound, so it is enlarged by this factor,
# and is never taken to be less than this share of the integral of the absolute value.
CAUTION, QUADRATURE_FLOOR = 16, 1e-12


def enclosure(expr: Expr, values: Mapping[Symbol, float | arb]) -> arb:
    """A ball around the value, however its terms cancel. It is NaN where no real value was found.

    Integrals and sums enter with the errors of their quadratures. A comparison of balls is true only if it is
    certain.
    """
    try:
        return _ball(expr, values)
    except NotReal:
        return arb.nan()


def is_negative_or_complex(expr: Expr, values: Mapping[Symbol, float]) -> bool:
    """Whether it is certain that the value is negative, or is not real."""
    try:
        return bool(_ball(expr, values) < 0)
    except NotReal:
        return True


@np.errstate(all="ignore")
def _ball(expr: Expr, values: Mapping[Symbol, float | arb]) -> arb:
    with precision(BITS):
        balls = {symbol: v if isinstance(v, arb) else arb(float(v)) for symbol, v in values.items()}
        try:
            return arb(BallPoint(balls, _by_quadrature)(concretely(sympy.S(expr))))
        except (SingularPoint, JeffreysError):
            return arb.nan()


def _by_quadrature(point: BallPoint, part: Expr) -> arb:
    symbols = list(part.free_symbols)
    value, error, size, scale = map(
        float, scaled_estimate(part, symbols, *(float(point(s)) for s in symbols))
    )
    if not np.isfinite(error):
        return arb.nan()
    return arb(value, CAUTION * error + QUADRATURE_FLOOR * size) * arb(scale).exp()
