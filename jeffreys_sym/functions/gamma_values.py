"""The incomplete gamma functions and their derivatives in the shape, in balls and in wide floats."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from flint import acb, arb, ctx

from jeffreys_sym.functions import gamma_tails
from jeffreys_sym.functions.arrays import TINY, evaluate, scipy_special
from jeffreys_sym.functions.gamma import wide_gamma
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision, within
from jeffreys_sym.numerics.wide import Array, Wide, choose, from_log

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
    return acb(x).hypgeom([1], [a + 1], n=terms).real * x**a * (-x).exp() / a


def _shape_derivative(function: Callable[[arb, arb], arb], order: int, a: arb, x: arb, reach: arb) -> arb:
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


def wide_upper(order: Wide, argument: Wide) -> Wide:
    """Γ(a, z), for any a."""
    a, z = order.plain(), argument.plain()
    log = evaluate(gamma_tails.log_upper, a, np.clip(z, TINY, 1e300))
    result = from_log(np.where(argument.mantissa < 0, np.nan, log)).narrowed()
    if not (z < TINY).any():
        return result
    # Below TINY the integrand is a power, whose integral this is. It has no pole at a = 0.
    gap = np.maximum(math.log(TINY) - argument.log(), 0)
    peak = a * np.where(a < 0, argument.log(), math.log(TINY))
    share = np.where(np.isinf(gap), 1 / np.abs(a), gap * scipy_special().exprel(-np.abs(a) * gap))
    return choose(z < TINY, result + from_log(peak, share), result)


def wide_lower(order: Wide, argument: Wide) -> Wide:
    """γ(a, z), continued to a shape that is not positive."""
    a, z = order.plain(), argument.plain()
    log = evaluate(gamma_tails.log_share(False), np.where(a > 0, a, 1.0), np.clip(z, TINY, 1e300))
    result = from_log(log).narrowed() * wide_gamma(order)
    if (z < TINY).any():
        result = choose(z < TINY, from_log(a * argument.log(), np.sign(argument.mantissa) / a), result)
    if (a <= 0).any():
        result = choose(a <= 0, wide_gamma(order) - wide_upper(order, argument), result)
    return result


def wide_derivative(upper: bool, order: Wide, shape: Wide, argument: Wide) -> Wide:
    """A derivative of Γ(a, z) or of γ(a, z) in the shape."""
    n, a, z = int(np.max(order.plain())), shape.plain(), argument.plain()
    mean = evaluate(gamma_tails.log_moment(n, upper), a, np.clip(z, TINY, 1e300))
    if upper:  # below TINY, a positive shape adds nothing unless it is minute
        return Wide(np.where((z < TINY) & (a < 0.1), np.nan, mean)) * wide_upper(shape, argument)
    # Below TINY, log(z/t) is exponential with the rate a.
    log = np.maximum(argument.log(), -1e30)
    near = sum(math.perm(n, k) * log ** (n - k) / (-a) ** k for k in range(n + 1))
    return Wide(np.where(a > 0, np.where(z < TINY, near, mean), np.nan)) * wide_lower(shape, argument)


def lower_tail(order: Wide, z: Wide) -> tuple[Array, Array, Wide]:
    """Where γ(a, z) has levelled off, its limit Γ(a), and its distance from that."""
    limit = wide_gamma(order).plain()
    return (z.plain() > order.plain() + 2) & np.isfinite(limit), limit, -wide_upper(order, z)


def ball_derivative(upper: bool, order: arb, a: arb, x: arb) -> arb:
    """A derivative of Γ(a, x) or of γ(a, x) in the shape."""
    if not upper and a <= 0:
        raise NotReal
    if within(x, 0).is_zero() and upper:
        raise SingularPoint
    if x.is_zero():
        return x
    if not (x > 0 and (upper or a > 0)):
        return arb.nan()
    reach = 2 + abs(x.log()) + (1 + abs(a)).log() + (0 if upper else 1 / a)
    return _shape_derivative(upper_gamma if upper else lower_gamma, int(order.unique_fmpz()), a, x, reach)
