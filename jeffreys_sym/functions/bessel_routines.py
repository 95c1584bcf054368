"""The modified Bessel functions I and K as routines, with their exponential factors taken out."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache

from flint import fmpq, fmpq_poly

from jeffreys_sym.functions.routines import (
    FLAT,
    NEGLIGIBLE,
    REALS,
    Routine,
    Rule,
    between,
    integral,
    scipy_call,
)
from jeffreys_sym.numerics.graph import Graph, Node

_DEBYE_FROM, _DEBYE_TERMS = 40, 12
"""Where √(order² + x²) is past the first, that many terms of Debye's series are exact to rounding."""
_POWER_TERMS = 58
"""As many as the power series of I needs up to there."""


def name_of(order: Fraction) -> str:
    """An order, as part of an identifier."""
    return str(order).replace("/", "_").replace("-", "m")


def hankel_series(order: Fraction) -> tuple[float, list[float]]:
    """Where the asymptotic series of I becomes exact to rounding, and its coefficients in 1/x."""
    switch, far = 20 + float(order) ** 2 / 2, [Fraction(1)]
    while len(far) < 2 * switch and abs(far[-1]) / switch ** (len(far) - 1) > 1e-17:
        far.append(far[-1] * ((2 * len(far) - 1) ** 2 - 4 * order**2) / (8 * len(far)))
    return switch, list(map(float, far))


def power_series(order: Fraction, end: float) -> list[float]:
    """The coefficients in x²/4 of I over its leading term, as far as they count up to x = `end`."""
    near, terms = [Fraction(1)], [1.0]
    while terms[-1] > 1e-18 * sum(terms):
        near.append(near[-1] / (len(near) * (len(near) + order)))
        terms.append(float(near[-1]) * (end / 2) ** (2 * len(terms)))
    return list(map(float, near))


@cache
def bessel_i(order: Fraction) -> Routine:
    """exp(−x) I(order, x), for x ≥ 0 and a small fixed order above −1."""
    switch, far = hankel_series(order)

    def body(g: Graph, x: Node) -> Node:
        power = (x / 2) ** float(order) / math.gamma(order + 1)
        small = g("exp", -x) * power * g.polynomial(x * x / 4, power_series(order, switch), switch**2 / 4)
        large = g.polynomial(1 / x, far, 1 / switch) / g("sqrt", 2 * math.pi * x)
        return g.where(g("lt", x, switch), small, large)

    return Routine(f"scaled_bessel_i{name_of(order)}", body, relative_error=16 + 4 * float(order) ** 2)


@cache
def _debye_polynomials() -> list[list[float]]:
    """The coefficients in p² of uₖ(p)/pᵏ, where uₖ₊₁ = p²(1 − p²)uₖ'/2 + ∫(1 − 5p²)uₖ/8."""
    p, u, found = fmpq_poly([0, 1]), fmpq_poly([1]), []
    for k in range(_DEBYE_TERMS):
        found.append([float(c) for c in u.coeffs()[k::2]])
        u = p**2 * (1 - p**2) * u.derivative() * fmpq(1, 2) + ((1 - 5 * p**2) * u).integral() * fmpq(1, 8)
    return found


def _radius(order: Node, x: Node) -> Node:
    """√(order² + x²), without overflow."""
    size = x + abs(order)
    return size * ((x / size) ** 2 + (order / size) ** 2).apply("sqrt")


def _peak_place(order: Node, x: Node) -> Node:
    """asinh(order/x), without overflow."""
    g = x.graph
    return g.where(
        g("lt", order, x), g("asinh", order / x), g("log", order + _radius(order, x)) - g("log", x)
    )


def _debye(order: Node, x: Node, growth: int) -> Node:
    """The log of exp(−x) I, with the growth 1, or of exp(x) K."""
    g, radius = x.graph, _radius(order, x)
    series = g.node(0)
    for coefficients in reversed(_debye_polynomials()):
        series = series * (growth / radius) + g.polynomial((order / radius) ** 2, coefficients, 1)
    exponent = order * (order / (radius + x) - _peak_place(order, x)) - math.log(math.pi) / 2
    return growth * exponent - g("log", 2 * radius) / 2 + g("log", series)


def _power_term(g: Graph, k: Node, order: Node, square: Node) -> Node:
    return g("pow", square, k) * g("exp", g("lgamma", order + 1) - g("lgamma", order + 1 + k))


_COUNTS = range(1, _POWER_TERMS)
_power_sum = Routine(
    "bessel_i_series",
    _power_term,
    rule=Rule(tuple(map(float, _COUNTS)), tuple(1 / math.factorial(k) for k in _COUNTS)),
)


def _log_i(g: Graph, order: Node, x: Node) -> Node:
    leading = order * g("log", x / 2) - g("lgamma", order + 1) - x
    near = leading + g("log1p", _power_sum(order, x * x / 4))
    return g.where(g("lt", _radius(order, x), _DEBYE_FROM), near, _debye(order, x, 1))


def _k_integrand(g: Graph, t: Node, order: Node, x: Node, peak: Node) -> Node:
    """cosh(order·t) exp(−x(cosh t − 1) − peak)."""
    exponent = order * t + x / 2 * g("expm1", t) * g("expm1", -t) - peak
    return g("exp", exponent) * (1 + g("exp", -2 * order * t)) / 2


def _log_k(g: Graph, order: Node, x: Node) -> Node:
    """In τ = x·eᵗ/2 the integrand is much like that of Γ(order), which places the ends and the cuts."""
    radius, place, shift = _radius(order, x), _peak_place(order, x), g("log", x / 2)
    peak, spread = order * place - (radius - x), NEGLIGIBLE / (order + 1e-3)
    start = g("max", place - spread - g("sqrt", 2 * spread), 0)
    end = g("log", radius + NEGLIGIBLE + g("sqrt", 2 * NEGLIGIBLE * (order + 0.1))) - shift
    cuts = -FLAT - shift, -1 - shift, g("log", order + 1) - shift
    near = peak + g("log", integral("bessel_k_panel", _k_integrand, [order, x, peak], start, end, *cuts))
    return g.where(g("lt", radius, _DEBYE_FROM), near, _debye(order, x, -1))


def _with_scipy(name: str, body: Callable[..., Node], scipy_name: str) -> Routine:
    def by_scipy(g: Graph, order: Node, x: Node) -> tuple[Node, Node]:
        value = scipy_call(scipy_name, order, x)
        return g.all([g("lt", order, 100), between(1e-100, x, 1e8), between(1e-280, value, 1e280)]), g(
            "log", value
        )

    return Routine(
        name, body, REALS, absolute_error=lambda _, order, x: 2048 + 16 * abs(order), scipy=by_scipy
    )


log_scaled_i = _with_scipy("log_scaled_bessel_i", _log_i, "ive")
"""log(exp(−x) I(order, x)), for x > 0 and an order above −1."""
log_scaled_k = _with_scipy("log_scaled_bessel_k", _log_k, "kve")
"""log(exp(x) K(order, x)), for x > 0 and an order that is not negative."""
