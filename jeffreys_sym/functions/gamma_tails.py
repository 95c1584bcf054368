"""The incomplete gamma functions and their derivatives in the shape, as routines.

With t = x·eʷ, either tail of ∫ t^(a−1) e^(−t) dt is xᵃe⁻ˣ ∫ exp(aw − x(eʷ − 1)) dw over a half-line. We integrate
the smaller tail by a fixed rule, whose terms are all positive, and take the other as its complement. That is
as accurate at a = 1e8 as at a = 1, where series and continued fractions need ever more terms.
"""

from __future__ import annotations

import math
from functools import cache

from jeffreys_sym.functions.gamma import stirling_remainder
from jeffreys_sym.functions.polygamma import signed_polygamma
from jeffreys_sym.functions.routines import FLAT, NEGLIGIBLE, REALS, Routine, between, integral, scipy_call
from jeffreys_sym.numerics.graph import INF, Graph, Node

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
