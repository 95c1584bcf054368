"""The modified Bessel functions I and K."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, cast

import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT, representative
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, euler, pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total
from jeffreys_sym.functions.arrays import TINY, evaluate, scipy_special
from jeffreys_sym.functions.bessel_routines import bessel_i, log_scaled_i, log_scaled_k
from jeffreys_sym.functions.contract import (
    Family,
    Lowering,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    operation,
    subscripted,
)
from jeffreys_sym.functions.routines import side_of_zero
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.operations import Formula, Operation
from jeffreys_sym.numerics.wide import Wide, choose, from_log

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


def _scaled_i(lower: Lowering, order: sp.Expr, argument: sp.Expr) -> Scaled:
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


def _scaled_k(lower: Lowering, order: sp.Expr, argument: sp.Expr) -> Scaled:
    return lower.graph.node(1), lower.name(log_scaled_k(magnitude(lower(order)), lower(argument))) - argument


def _wide_k(order: Wide, argument: Wide) -> Wide:
    nu, z = np.abs(order.plain()), argument.plain()
    log = evaluate(log_scaled_k, nu, np.clip(z, TINY, 1e300)) - z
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
    log = evaluate(log_scaled_i, size, np.clip(z, TINY, 1e300)) + z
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


FAMILY = Family(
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
