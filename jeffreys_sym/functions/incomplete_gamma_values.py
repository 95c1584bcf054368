"""The values of the incomplete gamma functions and their derivatives in the shape: routines, wide floats and balls.

The error function and the exponential integrals rest on these too, so they are apart from their family's file.

With t = x·eʷ, either tail of ∫ t^(a−1) e^(−t) dt is xᵃe⁻ˣ ∫ exp(aw − x(eʷ − 1)) dw over a half-line. We integrate
the smaller tail by a fixed rule, whose terms are all positive, and take the other as its complement. That is
as accurate at a = 1e8 as at a = 1, where series and continued fractions need ever more terms.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from flint import acb, arb, ctx

from jeffreys_sym.functions.gamma import stirling_remainder, wide_gamma
from jeffreys_sym.functions.polygamma import signed_polygamma
from jeffreys_sym.functions.routines import FLAT, NEGLIGIBLE, REALS, Routine, between, integral, scipy_call
from jeffreys_sym.functions.scipy_values import TINY, scipy_special
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision, within
from jeffreys_sym.numerics.wide import Array, Wide, choose, from_log

_SCIPY_SHAPES = 1e-3, 2e3
"""Between these, SciPy's values are within our bound. Past 3e5 they have no correct digit in the tails."""


def _is_left(a: Node, x: Node) -> Node:
    """Whether x is below an estimate of the median, so that the lower tail is the smaller. Never if a ≤ 0."""
    g = a.graph
    return g("lt", x, g("exp", -math.log(2) / g("max", a, 1e-4)) * (a + 0.5))


def _window(a: Node, x: Node, fall: float) -> tuple[Node, Node]:
    """The range of w outside which the log of the smaller tail's integrand has fallen by more than this."""
    g = a.graph
    left = fall / g("max", a - x, fall / (fall / a + g("sqrt", 2 * fall / a)))
    # The exponent falls at least as fast as its Taylor polynomial of degree 2, and in the end much faster.
    root = g("sqrt", x)
    slope = g("max", x - a, 0) / root
    right = 2 * fall / root / (slope + g("sqrt", slope * slope + 2 * fall))
    for _ in range(2):
        right = g("min", right, g("log1p", (fall + g("max", a, 0) * right) / x))
    return g.where(_is_left(a, x), -left, 0), g.where(_is_left(a, x), 0, right)


@cache
def _smaller_tail(order: int) -> Routine:
    """The smaller tail of ∫ t^(a−1) e^(−t) logⁿt dt, over xᵃe⁻ˣ."""

    def integrand(g: Graph, w: Node, a: Node, x: Node, log_x: Node) -> Node:
        return g("exp", a * w - x * g("expm1", w)) * (w + log_x) ** order

    def body(g: Graph, a: Node, x: Node) -> Node:
        log_x = g("log", x)
        cuts = -FLAT - log_x, -1 - log_x
        window = _window(a, x, NEGLIGIBLE + 3 * order)  # the power of the log lengthens the tail
        return integral(f"gamma_panel{order}", integrand, [a, x, log_x], *window, *cuts)

    return Routine(f"gamma_tail{order}", body, REALS)


def _log_smaller_share(g: Graph, a: Node, x: Node) -> Node:
    """The log of the smaller tail over Γ(a). The terms of log(xᵃe⁻ˣ/Γ(a)) that would cancel are taken out."""
    excess = x - a
    log_ratio = g.where(g("lt", abs(excess), a / 2), g("log1p", excess / a), g("log", x) - g("log", a))
    height = a * log_ratio - excess + g("log", a / (2 * math.pi)) / 2 - stirling_remainder(a)
    return height + g("log", _smaller_tail(0)(a, x))


_smaller_share = Routine("log_gamma_tail", _log_smaller_share, (-INF, 0))


def _error(value: Node, a: Node, x: Node) -> Node:
    """The rule's exponent is a difference of terms as large as √|a|. The larger tail hardly sees that."""
    g = value.graph
    size = g("min", abs(value), 1)
    return 32 + 32 * size * (8 + g("sqrt", abs(a)) + g("min", abs(x - a), abs(a)))


@cache
def log_share(upper: bool) -> Routine:
    """log Q(a, x) or log P(a, x), the regularised tails, for finite a > 0 and x > 0."""

    def body(g: Graph, a: Node, x: Node) -> Node:
        smaller = _smaller_share(a, x)
        larger = g("log1p", -g("exp", smaller))
        return g.where(_is_left(a, x), *((larger, smaller) if upper else (smaller, larger)))

    def by_scipy(g: Graph, a: Node, x: Node) -> tuple[Node, Node]:
        share = scipy_call("gammaincc" if upper else "gammainc", a, x)
        low, high = _SCIPY_SHAPES
        return g("and", between(low, a, high), g("lt", 1e-280, share)), g("log", share)

    name = "log_gamma_q" if upper else "log_gamma_p"
    return Routine(name, body, (-INF, 0), absolute_error=_error, scipy=by_scipy)


def _log_upper(g: Graph, a: Node, x: Node) -> Node:
    direct = a * g("log", x) - x + g("log", _smaller_tail(0)(a, x))
    return g.where(g("lt", 0, a), log_share(True)(a, x) + g("lgamma", a), direct)


def _log_upper_error(value: Node, a: Node, x: Node) -> Node:
    return 256 + 32 * (x + abs(a) * (1 + abs(x.apply("log")) + (1 + abs(a)).apply("log")))


log_upper = Routine("log_upper_gamma", _log_upper, REALS, absolute_error=_log_upper_error)
"""log Γ(a, x), for an a of either sign, and a finite x > 0."""


def complete_log_moment(order: int, a: Node) -> Node:
    """Γ⁽ⁿ⁾(a)/Γ(a), the mean of logⁿt, from its cumulants ψₖ(a)."""
    moments = [a.graph.node(1)]
    for n in range(order):
        terms = (math.comb(n, k) * signed_polygamma(k, a) * moments[n - k] for k in range(n + 1))
        moments.append(a.graph.sum(terms))
    return moments[-1]


@cache
def log_moment(order: int, upper: bool) -> Routine:
    """The mean of logⁿt over one tail. Its product with that tail is the tail's n-th derivative in a."""

    def body(g: Graph, a: Node, x: Node) -> Node:
        smaller = _smaller_tail(order)(a, x) / _smaller_tail(0)(a, x)
        share = g("exp", _smaller_share(a, x))
        larger = (complete_log_moment(order, a) - share * smaller) / (1 - share)
        return g.where(_is_left(a, x), *((larger, smaller) if upper else (smaller, larger)))

    def error(value: Node, a: Node, x: Node) -> Node:
        size = (1 + abs(x.apply("log"))) ** order if upper else (1 + (1 + abs(a)).apply("log")) ** order
        return 32 * math.factorial(order) * (2 + abs(a).apply("sqrt")) * (abs(value) + size)

    return Routine(
        f"gamma_{'upper' if upper else 'lower'}_log_moment{order}", body, REALS, absolute_error=error
    )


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
    log = log_upper.on_arrays(a, np.clip(z, TINY, 1e300))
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
    log = log_share(False).on_arrays(np.where(a > 0, a, 1.0), np.clip(z, TINY, 1e300))
    result = from_log(log).narrowed() * wide_gamma(order)
    if (z < TINY).any():
        result = choose(z < TINY, from_log(a * argument.log(), np.sign(argument.mantissa) / a), result)
    if (a <= 0).any():
        result = choose(a <= 0, wide_gamma(order) - wide_upper(order, argument), result)
    return result


def wide_derivative(upper: bool, order: Wide, shape: Wide, argument: Wide) -> Wide:
    """A derivative of Γ(a, z) or of γ(a, z) in the shape."""
    n, a, z = int(np.max(order.plain())), shape.plain(), argument.plain()
    mean = log_moment(n, upper).on_arrays(a, np.clip(z, TINY, 1e300))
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
