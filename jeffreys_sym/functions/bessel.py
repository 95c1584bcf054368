"""The Bessel functions J and Y, which oscillate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import mpmath
import sympy as sp

from jeffreys_sym.functions.contract import (
    FunctionFamily,
    PlanBuilder,
    Scaled,
    SpecialFunction,
    operation,
    subscripted,
)
from jeffreys_sym.functions.modified_bessel import (
    HIGHEST_FIXED_ORDER,
    hankel_series,
    magnitude,
    name_of,
    neighbours,
    parity,
    power_series,
    spellings,
)
from jeffreys_sym.functions.order_derivatives import OrderDerivative
from jeffreys_sym.functions.routines import (
    NEGLIGIBLE,
    REALS,
    Routine,
    between,
    gauss_rule,
    integral,
    scipy_call,
    side_of_zero,
)
from jeffreys_sym.functions.scipy_values import from_scipy
from jeffreys_sym.numerics.graph import Graph, Node, Operand
from jeffreys_sym.numerics.operations import Formula, Operation

_SERIES_UP_TO = 4
"""Up to here the alternating power series loses at most one digit."""
_PANELS, _HIGHEST_FREQUENCY = 16, 220
"""Gauss's rule on so many panels follows waves of this frequency over (0, π). A small fixed order needs a quarter."""
_HANKEL_TERMS = 36
"""As many as Hankel's expansion needs from x = 25 + ν²/8 on."""


def _wave(panels: int, order: Node, x: Node, shift: Node, lag: float = 0) -> Node:
    """∫ exp(x sinh α cos θ − να) cos(x cosh α sin θ − νθ − lag) dθ/π over (0, π), for the `shift` α."""

    def term(g: Graph, share: Node, order: Node, sinh: Node, cosh: Node, log: Node, lag: Node) -> Node:
        angle = math.pi * share
        return g("exp", sinh * g("cos", angle) - log) * g("cos", cosh * g("sin", angle) - order * angle - lag)

    g, grown = x.graph, shift.apply("exp")
    routine = Routine(f"bessel_wave{panels}", term, REALS, rule=gauss_rule(panels))
    return routine(
        order, x * (grown - 1 / grown) / 2, x * (grown + 1 / grown) / 2, order * shift, g.node(lag)
    )


def _decay(order: Node, x: Node, start: Node) -> Node:
    """∫ exp(−x sinh t − νt) dt/π from `start` on. In τ = x·eᵗ/2 the integrand is much like that of Γ(−ν)."""

    def integrand(g: Graph, t: Node, order: Node, x: Node) -> Node:
        return g("exp", x * (g("expm1", -t) - g("expm1", t)) / 2 - order * t)

    g, growth = x.graph, (-order).apply("max", 0)
    end = g(
        "asinh", (NEGLIGIBLE + growth + g("sqrt", 2 * NEGLIGIBLE * growth + 1)) / x + g("expm1", abs(start))
    )
    end = g("min", end, start + NEGLIGIBLE / g("max", order, 1e-3))
    peak, width = g("log", 2 * (growth + 1) / x), 1 / g("sqrt", growth + 1)
    cuts = (peak - k * width for k in (NEGLIGIBLE, 12, 3, 0))
    return integral("bessel_decay_panel", integrand, [order, x], start, end, *cuts) / math.pi


def _half_turns(order: Node) -> tuple[Node, Node]:
    """cos πν and sin πν. The sine is exactly 0 at a whole order."""
    g, nearest = order.graph, (order + 0.5).apply("floor")
    angle = math.pi * (order - nearest)
    return g("cos", angle) * parity(nearest), g("sin", angle) * parity(nearest)


def _hankel(x: Node, even: Node, odd: Node, cos_lag: Operand, sin_lag: Operand) -> Node:
    """Hankel's expansion from its two series. Subtracting the lag from a large x would round away the phase."""
    cos, sin = x.apply("cos"), x.apply("sin")
    waves = even * (cos * cos_lag + sin * sin_lag) + odd * (cos * sin_lag - sin * cos_lag)
    return waves * (2 / math.pi / x).apply("sqrt")


def _schlafli_j(order: Node, x: Node) -> Node:
    """Schläfli's integral. Where J is small, its path is shifted through the saddle, so that nothing cancels."""
    g = x.graph
    shift = g("exact", side_of_zero(order) * g("acosh", g("max", abs(order) / x, 1)))
    return _wave(_PANELS, order, x, shift) - _half_turns(order)[1] * _decay(order, x, shift)


def _schlafli_y(order: Node, x: Node) -> Node:
    zero = x.graph.node(0)
    rest = _decay(-order, x, zero) + _half_turns(order)[0] * _decay(order, x, zero)
    return _wave(_PANELS, order, x, zero, math.pi / 2) - rest


@cache
def bessel_j(order: Fraction) -> Routine:
    """J(order, x), for x ≥ 0 and a small fixed order above −1: a series, an integral, or Hankel's expansion."""
    nu, (switch, far) = float(order), hankel_series(order)
    lag = math.pi * float((2 * order + 1) / 4 % 2)

    def body(g: Graph, x: Node) -> Node:
        series = g.polynomial(-x * x / 4, power_series(order, _SERIES_UP_TO), _SERIES_UP_TO**2 / 4)
        near = (x / 2) ** nu / math.gamma(nu + 1) * series
        even, odd = (g.polynomial(-1 / x / x, far[k::2] or [0], switch**-2) for k in (0, 1))
        large = _hankel(x, even, -odd / x, math.cos(lag), math.sin(lag))
        middle = _wave(_PANELS // 4, g.node(nu), x, g.node(0))
        if order % 1:
            middle -= math.sin(nu * math.pi) * _decay(g.node(nu), x, g.node(0))
        return g.where(g("lt", x, _SERIES_UP_TO), near, g.where(g("lt", x, switch), middle, large))

    def error(value: Node, x: Node) -> Node:
        return x.graph.where(x.apply("lt", 1), 0, 256 / x.apply("sqrt"))

    return Routine(f"bessel_j{name_of(order)}", body, REALS, absolute_error=error)


def _any_order(name: str, by_integral: Formula, lag: float) -> Routine:
    """J or Y, whose waves lag by π(ν/2 + `lag`). Once it oscillates, its error is a share of the amplitude."""

    def body(g: Graph, order: Node, x: Node) -> Node:
        size, terms = magnitude(x), [g.node(1)]
        for k in range(1, _HANKEL_TERMS):  # the signs go +, +, −, −
            terms.append(
                terms[-1] * (4 * order * order - (2 * k - 1) ** 2) / size / ((-1) ** (k + 1) * 8 * k)
            )
        far = _hankel(size, g.sum(terms[::2]), g.sum(terms[1::2]), *_half_turns(order / 2 + lag))
        is_followed = g("lt", g("max", size, abs(order)) + abs(order), _HIGHEST_FREQUENCY)
        near = g.where(is_followed, by_integral(order, size), math.nan)
        value = g.where(g("lt", size, 25 + order * order / 8), near, far)
        if name == "y":
            return g.where(g("lt", 0, x), value, math.nan)
        at_zero = g("pow", x / 2, g.where(g("eq", g("floor", order), order), abs(order), order))
        return g.where(g("eq", x, 0), at_zero, value * g.where(g("lt", x, 0), parity(order), 1))

    def by_scipy(g: Graph, order: Node, x: Node) -> tuple[Node, Node]:
        return g("and", between(-1e3, order, 1e3), g("lt", abs(x), 1e8)), scipy_call(f"{name}v", order, x)

    def error(value: Node, order: Node, x: Node) -> Node:
        g, size = x.graph, abs(order)
        # A negative order mixes in the other function, whose size a neighbouring order shows.
        mixed = g.where(g("lt", order, 0), abs(routine(order + 1, x)) * g("min", abs(x), 1), 0)
        amplitude = g.where(g("lt", abs(x), g("max", size, 0.5)), 0, 1 / g("sqrt", abs(x)))
        return (4096 + 32 * size + 4 * abs(x)) * (abs(value) + amplitude + mixed) + 1e-270

    routine = Routine(f"bessel_{name}_of_any_order", body, REALS, absolute_error=error, scipy=by_scipy)
    return routine


_ANY_J, _ANY_Y = _any_order("j", _schlafli_j, 0.25), _any_order("y", _schlafli_y, 0.75)


def _scaled_j(lower: PlanBuilder, order: sp.Expr, argument: sp.Expr) -> Scaled:
    x = lower(argument)
    if not (order.is_Rational and -1 < order <= HIGHEST_FIXED_ORDER):
        return _ANY_J(lower(order), x), 0
    routine = bessel_j(Fraction(order.p, order.q))
    if not order.is_Integer:
        return routine(x), 0
    return routine(magnitude(x)) * (side_of_zero(x) if order % 2 and x.sign <= 0 else 1), 0


def _j_near_zero(limits: Sequence[sp.Expr | None], order: sp.Expr, x: sp.Expr) -> sp.Expr | None:
    """The first term of the power series, and the size of the second."""
    if list(limits) != [None, 0] or not (order + 1).is_positive:
        return None
    return (x / 2) ** order / sp.gamma(order + 1) * (1 - sp.Dummy(positive=True) * x**2)


class besselj_derivative(OrderDerivative):
    """`besselj_derivative(n, v, x)`: ∂ⁿJ(v, x)/∂vⁿ."""

    plain, in_mpmath, orders = sp.besselj, staticmethod(mpmath.besselj), 1


class bessely_derivative(OrderDerivative):
    """`bessely_derivative(n, v, x)`: ∂ⁿY(v, x)/∂vⁿ."""

    plain, in_mpmath, orders = sp.bessely, staticmethod(mpmath.bessely), 1


_J = SpecialFunction(
    subscripted("J"),
    nodes=operation("besselj"),
    scaled=_scaled_j,
    leading_term=_j_near_zero,
    slope_in_order=besselj_derivative.by,
)
_Y = SpecialFunction(
    subscripted("Y"),
    nodes=operation("bessely"),
    scaled=lambda lower, order, z: (_ANY_Y(lower(order), lower(z)), 0),
    slope_in_order=bessely_derivative.by,
)

FAMILY = FunctionFamily(
    functions={
        sp.besselj: _J,
        sp.bessely: _Y,
        besselj_derivative: besselj_derivative.rules(_J),
        bessely_derivative: bessely_derivative.rules(_Y),
    },
    spellings=[
        *spellings("j"),
        *spellings("y"),
        besselj_derivative.spelling(),
        bessely_derivative.spelling(),
    ],
    operations={
        "besselj": Operation(
            from_scipy("jv"),
            lambda order, x: x.bessel_j(order),
            slopes=(None, neighbours("besselj", 0.5, -0.5)),
        ),
        "bessely": Operation(
            from_scipy("yv"),
            lambda order, x: x.bessel_y(order),
            slopes=(None, neighbours("bessely", 0.5, -0.5)),
        ),
    },
)
