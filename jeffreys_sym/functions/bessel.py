"""The Bessel functions J and Y, which oscillate."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache

import sympy as sp

from jeffreys_sym.functions.arrays import from_scipy
from jeffreys_sym.functions.bessel_routines import hankel_series, name_of, power_series
from jeffreys_sym.functions.contract import Family, Lowering, Scaled, SpecialFunction, operation, subscripted
from jeffreys_sym.functions.modified_bessel import (
    HIGHEST_FIXED_ORDER,
    magnitude,
    neighbours,
    spellings,
)
from jeffreys_sym.functions.routines import (
    NEGLIGIBLE,
    REALS,
    Routine,
    between,
    integral,
    scipy_call,
    side_of_zero,
)
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation

_SERIES_UP_TO = 4
"""Up to here the alternating power series loses at most one digit."""


def _schlafli(order: float, x: Node) -> Node:
    """J as ∫ cos(νθ − x sin θ) dθ/π over (0, π), less sin(νπ)/π ∫ exp(−x sinh t − νt) dt over t > 0."""
    g = x.graph
    args, (start, *cuts, end) = [g.node(order), x], (g.node(k * math.pi / 4) for k in range(5))
    wave = integral(
        "bessel_j_panel", lambda g, t, nu, x: g("cos", nu * t - x * g("sin", t)), args, start, end, *cuts
    )
    if order % 1 == 0:
        return wave / math.pi

    def decay(g: Graph, t: Node, nu: Node, x: Node) -> Node:
        return g("exp", x * (g("expm1", -t) - g("expm1", t)) / 2 - nu * t)

    rest = integral("bessel_j_decay_panel", decay, args, start, g("asinh", NEGLIGIBLE / x))
    return (wave - math.sin(order * math.pi) * rest) / math.pi


@cache
def bessel_j(order: Fraction) -> Routine:
    """J(order, x), for x ≥ 0 and a small fixed order above −1: a series, an integral, or Hankel's expansion."""
    nu, (switch, far) = float(order), hankel_series(order)
    lag = math.pi * float((2 * order + 1) / 4 % 2)

    def body(g: Graph, x: Node) -> Node:
        series = g.polynomial(-x * x / 4, power_series(order, _SERIES_UP_TO), _SERIES_UP_TO**2 / 4)
        near = (x / 2) ** nu / math.gamma(nu + 1) * series
        even, odd = (g.polynomial(-1 / x / x, far[k::2] or [0], switch**-2) for k in (0, 1))
        # The lag is not subtracted from x, which would round away the phase of a large one.
        cos, sin = g("cos", x), g("sin", x)
        waves = even * (cos * math.cos(lag) + sin * math.sin(lag)) + odd / x * (
            sin * math.cos(lag) - cos * math.sin(lag)
        )
        large = waves * g("sqrt", 2 / math.pi / x)
        return g.where(g("lt", x, _SERIES_UP_TO), near, g.where(g("lt", x, switch), _schlafli(nu, x), large))

    def error(value: Node, x: Node) -> Node:
        return x.graph.where(x.apply("lt", 1), 0, 256 / x.apply("sqrt"))

    return Routine(f"bessel_j{name_of(order)}", body, REALS, absolute_error=error)


def _any_order(name: str) -> Routine:
    """J or Y from SciPy. Once it oscillates, its error is a share of the amplitude."""

    def by_scipy(g: Graph, order: Node, x: Node) -> tuple[Node, Node]:
        return g("and", between(-1e3, order, 1e3), g("lt", abs(x), 1e8)), scipy_call(f"{name}v", order, x)

    def error(value: Node, order: Node, x: Node) -> Node:
        g, size = x.graph, abs(order)
        # A negative order mixes in the other function, whose size a neighbouring order shows.
        mixed = g.where(g("lt", order, 0), abs(routine(order + 1, x)), 0)
        amplitude = g.where(g("lt", abs(x), g("max", size, 0.5)), 0, 1 / g("sqrt", abs(x)))
        return (4096 + 32 * size + 4 * abs(x)) * (abs(value) + amplitude + mixed) + 1e-270

    routine = Routine(f"bessel_{name}_of_any_order", None, REALS, absolute_error=error, scipy=by_scipy)
    return routine


_ANY_J, _ANY_Y = map(_any_order, "jy")


def _scaled_j(lower: Lowering, order: sp.Expr, argument: sp.Expr) -> Scaled:
    x = lower(argument)
    if not (order.is_Rational and -1 < order <= HIGHEST_FIXED_ORDER):
        return _ANY_J(lower(order), x), 0
    routine = bessel_j(Fraction(order.p, order.q))
    if not order.is_Integer:
        return routine(x), 0
    return routine(magnitude(x)) * (side_of_zero(x) if order % 2 and x.sign <= 0 else 1), 0


FAMILY = Family(
    functions={
        sp.besselj: SpecialFunction(
            subscripted("J"),
            nodes=operation("besselj"),
            scaled=_scaled_j,
        ),
        sp.bessely: SpecialFunction(
            subscripted("Y"),
            nodes=operation("bessely"),
            scaled=lambda lower, order, z: (_ANY_Y(lower(order), lower(z)), 0),
        ),
    },
    spellings=[*spellings("j"), *spellings("y")],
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
