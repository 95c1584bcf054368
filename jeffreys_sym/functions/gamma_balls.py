"""The incomplete gamma functions in ball arithmetic, also where FLINT's own are slow or gain no digits."""

from __future__ import annotations

import math
from collections.abc import Callable

from flint import acb, arb, ctx

from jeffreys_sym.numerics.precision import precision

_LARGE_SHAPE = 100
"""Below this FLINT's γ(a, x) is accurate. Above it, and near x = a, it sums too few terms at any precision."""


def upper_gamma(a: arb, x: arb) -> arb:
    """Γ(a, x). Far out, FLINT is slow or has no digits, and each term of the asymptotic series gains four bits."""
    if not x > 16 * (ctx.prec + abs(a)):
        return x.gamma_upper(a)
    total, term, k = arb(0), arb(1), 0
    while term.abs_upper() > arb(2) ** -ctx.prec and 4 * k < ctx.prec:
        k += 1
        total, term = total + term, term * (a - k) / x
    return (total + arb(0, 2 * term.abs_upper())) * x ** (a - 1) * (-x).exp()


def lower_gamma(a: arb, x: arb) -> arb:
    """γ(a, x): as Γ(a) − Γ(a, x) unless that cancels by many bits, and then the series converges fast."""
    if not (x > 0 and (a > _LARGE_SHAPE or x > 16 * ctx.prec)):
        return x.gamma_lower(a)
    lost = float(x - a - a * (x / a).log()) / math.log(2) if x < a else 0
    if lost < 2 * ctx.prec:
        with precision(ctx.prec + int(lost) + 16):
            return a.gamma() - upper_gamma(a, x)
    terms = int((ctx.prec + 64) * math.log(2) / float((a / x).log())) + 2
    return acb(x).hypgeom([1, 1], [a + 1], n=terms).real * x**a * (-x).exp() / a


def shape_derivative(function: Callable[[arb, arb], arb], order: int, a: arb, x: arb, reach: arb) -> arb:
    """∂ⁿ/∂aⁿ of ∫ t^(a−1) e^(−t) dt between x and 0 or ∞, by central differences at a higher precision.

    `reach` bounds the size of log t under the integrand, so each further derivative multiplies by about as much.
    """
    centre, end, bits = a.mid(), x.mid(), ctx.prec
    step = arb(2) ** -(bits // 2 + 8 + 2 * int(float(reach.log()) + 1))
    with precision(bits + 32 + order * (8 - int(float(step.log()) / math.log(2)))):
        values = [function(centre + (order - 2 * k) * step, end) for k in range(order + 1)]
        difference = sum(((-1) ** k * math.comb(order, k) * value for k, value in enumerate(values)), arb(0))
        found = difference / (2 * step) ** order
    size = values[0] * math.factorial(order + 2) * reach**order
    by_shape = size * reach * (a.rad() + reach * step**2)
    by_end = x ** (a - 1) * (-x).exp() * x.log() ** order * x.rad()
    return found + arb(0, by_shape.abs_upper()) + arb(0, by_end.abs_upper())
