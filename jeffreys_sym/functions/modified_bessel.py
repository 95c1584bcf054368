"""The modified Bessel functions I and K. Their routines take out the exponential factors."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any, cast

import numpy as np
import sympy as sp
from flint import arb, fmpq, fmpq_poly

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT, representative
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, euler, pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    operation,
    subscripted,
)
from jeffreys_sym.functions.routines import (
    FLAT,
    NEGLIGIBLE,
    REALS,
    Routine,
    WeightedPoints,
    between,
    integral,
    scipy_call,
    side_of_zero,
)
from jeffreys_sym.functions.scipy_values import TINY, scipy_special
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.operations import Formula, Operation
from jeffreys_sym.numerics.wide import Wide, choose, from_log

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
    rule=WeightedPoints(tuple(map(float, _COUNTS)), tuple(1 / math.factorial(k) for k in _COUNTS)),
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


HIGHEST_FIXED_ORDER = 8
"""Up to this fixed order, the power series and the asymptotic series overlap with no loss of digits."""


class _Bessel(Head):
    """I (growth = 1) or K (growth = −1) of (order, z). Orders that differ by integers share two generators."""

    def __init__(self, growth: int) -> None:
        self.growth = growth

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        order, z = map(field.reduce, args)
        whole = order.integer
        if not z:
            if self.growth < 0 or (whole is None and field.sign(order) != 1):
                raise Singular
            return ZERO if order else ONE
        if order and order.leading < 0 and (self.growth < 0 or whole is not None):
            return self(field, -order, z)
        if whole is not None and self.growth > 0 and field.sign(z) == -1:
            return cast(Rat, self(field, order, -z) * (-1) ** (whole % 2))
        base, shift = (ZERO, whole) if whole is not None else representative(field, order)
        if base == HALF and shift in (-1, 0):
            if self.growth < 0:
                return field.sqrt(pi(field) / (2 * z)) * field.exp(-z)
            return (field.exp(z) + field.exp(-z) * (1 if shift else -1)) / field.sqrt(2 * pi(field) * z)
        if (shift in (0, 1) and base != HALF) or abs(shift) > MOST_SHIFT:
            return field.generator(self, order, z)
        step = 1 if shift < 0 else -1
        near, far = self(field, order + step, z), self(field, order + 2 * step, z)
        return far + near * (order + step) * (2 * step * self.growth) / z

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        order, z = own.args
        if place == 0:
            raise Unknown
        return self(field, order + 1, z) * self.growth + own.value * order / z

    def bounds(self, field: Field, own: Generator) -> Bounds:
        order, z = own.args
        if order == 0 and self.growth > 0:
            return ONE, None
        positive = field.sign(z) == 1 and (self.growth < 0 or field.sign(order + 1) == 1)
        return (ZERO if positive else None), None

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[-1]]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return (sp.besseli if self.growth > 0 else sp.besselk)(*args, evaluate=False)

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        nu = own.args[0]
        if field.sign(large) != 1:
            raise Unknown
        series = total(
            rising(HALF - nu, k) * rising(HALF + nu, k) / (math.factorial(k) * (2 * self.growth * large) ** k)
            for k in range(order)
        )
        scale = field.sqrt(2 * large * pi(field) ** self.growth)
        return field.exp(large * self.growth) / scale * (series + error / large**order)

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        nu = own.args[0]
        if self.growth > 0:
            series = total(
                (small**2 / 4) ** k / (math.factorial(k) * GAMMA(field, nu + k + 1)) for k in range(order)
            )
            return field.power(small / 2, nu) * (series + error * small ** (2 * order))
        if not nu:
            return -field.log(small / 2) - euler(field) + error * small
        size = nu * field.signs.decide(nu)
        gap = field.power(small, size) + small
        return GAMMA(field, size) / 2 * field.power(small / 2, -size) * (1 + error * gap)


BESSEL_I, BESSEL_K = _Bessel(1), _Bessel(-1)


def magnitude(x: Node) -> Node:
    """|x|, with a slope at 0 that does not depend on the target."""
    return x if x.sign > 0 else x.graph("mul", side_of_zero(x), x, span=(0, INF))


def parity(order: Node) -> Node:
    """(−1)^order, and NaN unless the order is whole."""
    g = order.graph
    return g.where(g("eq", g("floor", order), order), 1 - 2 * (order - 2 * g("floor", order / 2)), math.nan)


def _any_order_i(order: Node, x: Node) -> tuple[Node, Node]:
    """The mantissa and the exponent of exp(−x) I, for x > 0."""
    g = x.graph
    if order.low >= -1:
        return g.node(1), log_scaled_i(order, x)
    # I of the order −ν is I + 2/π sin(πν) K, of the order ν. Written out, its cancellation is in the bound.
    reflects, nearest = g("lt", order, -0.5), g("floor", order + 0.5)
    sine = g("sin", g.constant(math.pi) * (nearest - order)) * parity(nearest)
    log_i, log_k = log_scaled_i(g.where(reflects, -order, order), x), log_scaled_k(-order, x) - 2 * x
    top = g("exact", g.where(g("eq", sine, 0), g("max", log_i, log_k - 600), g("max", log_i, log_k)))
    reflected = g("exp", log_i - top) + g.constant(2 / math.pi) * sine * g("exp", log_k - top)
    return g.where(reflects, reflected, 1), g.where(reflects, top, log_i)


def _scaled_i(lower: PlanBuilder, order: sp.Expr, argument: sp.Expr) -> Scaled:
    g, x, nu = lower.graph, lower(argument), lower(abs(order) if order.is_integer else order)
    if order.is_Rational and -1 < order <= HIGHEST_FIXED_ORDER:
        routine = bessel_i(Fraction(order.p, order.q))
        if x.sign > 0 or not order.is_Integer:
            return routine(x), argument
        return routine(magnitude(x)) * (side_of_zero(x) if order % 2 else 1), lower.name(magnitude(x))
    mantissa, log = _any_order_i(nu, magnitude(x))
    if x.sign <= 0:
        mantissa *= g.where(g("lt", x, 0), parity(nu), 1)
    at_zero = g("eq", x, 0)
    leading = g("pow", x / 2, g.where(g("eq", g("floor", nu), nu), abs(nu), nu), span=(0, INF))
    growth = argument if x.sign > 0 else lower.name(magnitude(x))
    return g.where(at_zero, leading, mantissa), growth + lower.name(g.where(at_zero, 0, log))


def _scaled_k(lower: PlanBuilder, order: sp.Expr, argument: sp.Expr) -> Scaled:
    return lower.graph.node(1), lower.name(log_scaled_k(magnitude(lower(order)), lower(argument))) - argument


def _wide_k(order: Wide, argument: Wide) -> Wide:
    nu, z = np.abs(order.plain()), argument.plain()
    log = log_scaled_k.on_arrays(nu, np.clip(z, TINY, 1e300)) - z
    if (z < TINY).any():
        # Two terms, Γ(ν)(z/2)^−ν/2 + Γ(−ν)(z/2)^ν/2, in a form that has no pole at ν = 0.
        special, depth = scipy_special(), math.log(2) - argument.log()
        small = np.clip(nu, 1e-8, 0.5)
        span = 2 * depth + (special.gammaln(1 + small) - special.gammaln(1 - small)) / small
        near = special.gammaln(1 + nu) + nu * depth + np.log(span * special.exprel(-nu * span) / 2)
        log = np.where(z < TINY, np.where(argument.mantissa == 0, np.inf, near), log)
    return from_log(log)


def _wide_i(order: Wide, argument: Wide) -> Wide:
    nu, z = order.plain(), np.abs(argument.plain())
    reflects = (nu < -0.5) & (nu != np.floor(nu))
    size = np.where(nu < -0.5, -nu, nu)
    log = log_scaled_i.on_arrays(size, np.clip(z, TINY, 1e300)) + z
    if (z < TINY).any():
        power = np.where(size == 0, 0.0, size * (argument.log_abs() - math.log(2)))
        log = np.where(z < TINY, power - scipy_special().gammaln(size + 1), log)
    result = from_log(log, np.where((argument.mantissa == 0) & (size > 0), 0.0, 1.0))
    if reflects.any():
        sine = np.sin(np.pi * (size - np.round(size))) * (-1.0) ** np.round(size)
        result = choose(reflects, result + Wide(2 / np.pi * sine) * _wide_k(order, abs(argument)), result)
    return result * Wide(np.where(argument.mantissa < 0, np.power(-1.0, nu), 1.0))


def _ball_i(order: arb, x: arb) -> arb:
    """FLINT's unscaled form can take half a second at a large argument."""
    return x.bessel_i(order, scaled=True) * x.exp() if x > 1 else x.bessel_i(order)


def neighbours(name: str, below: float, above: float) -> Formula:
    """The slope of a Bessel function, as a sum of those of the two neighbouring orders."""
    return lambda order, z: below * (order - 1).apply(name, z) + above * (order + 1).apply(name, z)


def _log_slope_k(order: Node, z: Node) -> Node:
    """In this form its pole cancels exactly that of z^order, the factor that K comes with."""
    return -order / z - (order - 1).apply("besselk", z) / order.apply("besselk", z)


def _i_by_order(place: int, order: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    if place:
        return None
    j = sp.Dummy("j", integer=True, nonnegative=True)
    term = (
        (z / 2) ** (2 * j + order) * sp.digamma(j + order + 1) / (sp.factorial(j) * sp.gamma(j + order + 1))
    )
    return sp.besseli(order, z) * sp.log(z / 2) - sp.Sum(term, (j, 0, sp.oo))


def _k_by_order(place: int, order: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    t = sp.Dummy("t", positive=True)
    integrand = t ** (order - 1) * sp.log(t) * sp.exp(-z * (t + 1 / t) / 2)
    return None if place else sp.Integral(integrand, (t, 0, sp.oo)) / 2


def spellings(letter: str) -> list[Spelling]:
    """The names of one of the four Bessel functions in SymPy, Mathematica, SciPy and R, which puts the order last."""
    function, capital, sizes = getattr(sp, f"bessel{letter}"), letter.upper(), (Size.ARGUMENT, Size.ARGUMENT)
    return [
        Spelling(f"bessel{letter} Bessel{capital} {letter}v", function, sizes, subscripted=capital),
        Spelling(f"bessel{capital}", lambda x, n: function(n, x), sizes, (("x", None), ("nu", None))),
        Spelling(f"{letter}0 {capital}0", lambda x: function(0, x)),
        Spelling(f"{letter}1 {capital}1", lambda x: function(1, x)),
    ]


FAMILY = FunctionFamily(
    functions={
        sp.besseli: SpecialFunction(
            subscripted("I"),
            canonical=BESSEL_I,
            nodes=operation("besseli"),
            scaled=_scaled_i,
            slope_in_order=_i_by_order,
        ),
        sp.besselk: SpecialFunction(
            subscripted("K"),
            canonical=BESSEL_K,
            nodes=operation("besselk"),
            scaled=_scaled_k,
            slope_in_order=_k_by_order,
        ),
    },
    spellings=[*spellings("i"), *spellings("k")],
    operations={
        "besseli": Operation(_wide_i, _ball_i, slopes=(None, neighbours("besseli", 0.5, 0.5)), has_cut=True),
        "besselk": Operation(
            _wide_k,
            lambda order, x: x.bessel_k(order),
            slopes=(None, neighbours("besselk", -0.5, -0.5)),
            log_slopes=(None, _log_slope_k),
            has_cut=True,
        ),
    },
)
