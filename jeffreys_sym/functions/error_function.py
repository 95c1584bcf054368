"""erf, erfc, erfi, and the inverses of the first two, which give the normal quantile."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, pi, side_of
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    named,
    operation,
)
from jeffreys_sym.functions.incomplete_gamma_values import upper_gamma
from jeffreys_sym.functions.routines import NEGLIGIBLE, REALS, Routine, between, integral, scipy_call
from jeffreys_sym.functions.scipy_values import TINY, from_scipy, in_scipy, scipy_special
from jeffreys_sym.numerics import spans
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import within
from jeffreys_sym.numerics.wide import Array, Wide, from_log, through_zero

_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)


class _Erf(Head):
    """erf. With `data` of ±1 it is 1 ± erf, which is only ever printed."""

    has_tails = True

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        z = field.reduce(args[0])
        if not z:
            return ZERO
        return field.generator(self, z) if z.leading > 0 else -field.generator(self, -z)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return 2 * field.exp(-(own.args[0] ** 2)) / field.sqrt(pi(field))

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return (ZERO, None) if own.data else side_of(ZERO, field.sign(own.args[0]), (-ONE, ONE))

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return sp.erfc(args[0]) if data == -1 else sp.erf(args[0]) + (data or 0)

    def respellings(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        z = own.args[0]
        if own.data:
            return [2 - field.generator(self, z, data=-own.data)]
        return [1 - field.generator(self, z, data=-1), field.generator(self, z, data=1) - 1]

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        side = field.signs.decide(large)
        series = total(rising(HALF, k) / (-(large**2)) ** k for k in range(order)) + error / large ** (
            2 * order
        )
        return side - field.exp(-(large**2)) / (large * field.sqrt(pi(field))) * series


class _Erfi(Head):
    """erfi(z) = 2/√π ∫ exp(t²) dt, from 0 to z."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        z = field.reduce(args[0])
        if not z:
            return ZERO
        return field.generator(self, z) if z.leading > 0 else -field.generator(self, -z)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return 2 * field.exp(own.args[0] ** 2) / field.sqrt(pi(field))

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return side_of(ZERO, field.sign(own.args[0]), (None, None))

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return sp.erfi(args[0])

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        series = total(rising(HALF, k) / large ** (2 * k) for k in range(order))
        return field.exp(large**2) / (large * field.sqrt(pi(field))) * (series + error / large ** (2 * order))


ERF, ERFI = _Erf(), _Erfi()


def _erfcx(g: Graph, x: Node) -> Node:
    series = [(-1) ** k * math.prod(range(1, 2 * k, 2)) / 2**k / math.sqrt(math.pi) for k in range(18)]
    far = g.polynomial(1 / x / x, series, 1 / 49) / x
    return g.where(g("lt", x, 7), g("exp", x * x) * g("erfc", x), far)


erfcx = Routine("erfcx", _erfcx, (0, 1), 64)
"""exp(x²) erfc(x), for x ≥ 0."""


def _dawson(g: Graph, x: Node) -> Node:
    """x ∫ exp(−x²u(2 − u)) du, from 0 to 1 or to where the integrand is negligible."""
    square = x * x
    share = g("min", NEGLIGIBLE / g("max", square, 1), 0.75)
    end = g.where(g("lt", square, NEGLIGIBLE / 0.75), 1, share / (1 + g("sqrt", 1 - share)))
    near = x * integral(
        "dawson_panel", lambda g, u, s: g("exp", s * u * (u - 2)), [square], g.node(0), end, end / 3
    )
    return g.where(between(-1e9, x, 1e9), near, 0.5 / x)


dawson = Routine(
    "dawson",
    _dawson,
    (-1, 1),
    128,
    condition=2,
    scipy=lambda g, x: (g.all([]), scipy_call("dawsn", x)),
)
"""Dawson's integral, √π/2 exp(−x²) erfi(x)."""


def _erfinv(g: Graph, x: Node) -> Node:
    side = g.where(g("lt", x, 0), -1, 1)
    rough = side * g("erfcinv", 1 - side * x)
    # Near 0 the subtraction has lost digits, which one of Newton's steps restores.
    refined = rough + (x - g("erf", rough)) * g("exp", rough * rough) / _SLOPE_AT_ZERO
    return g.where(between(-0.5, x, 0.5), refined, rough)


erfinv = Routine("erfinv", _erfinv, REALS, 32)


def _scaled_erfc(lower: PlanBuilder, argument: sp.Expr) -> Scaled:
    g, x = lower.graph, lower(argument)
    if x.sign > 0:
        return erfcx(x), -(argument**2)
    if x.sign < 0 or not lower.careful:
        return g("erfc", x), 0
    right = g("lt", 0, x)
    return g.where(right, erfcx(x), g("erfc", x)), -lower.name(g.where(right, x * x, 0))


def _scaled_erfi(lower: PlanBuilder, argument: sp.Expr) -> Scaled:
    x = lower(argument)
    value = lower.graph("routine", x, data=dawson, span=(0, 1) if x.sign > 0 else dawson.span)
    return lower.graph.constant(_SLOPE_AT_ZERO) * value, argument**2


def _scaled_erfcinv(lower: PlanBuilder, argument: sp.Expr) -> Scaled:
    """Above 1 it is found from 2 − x, which the symbolic argument may give more accurately."""
    g, x = lower.graph, lower(argument)
    return g.where(g("le", x, 1), g("erfcinv", x), -g("erfcinv", lower(2 - argument))), 0


def _wide_erfc(argument: Wide) -> Wide:
    special, z = scipy_special(), np.minimum(argument.plain(), 1e150)
    far = z > 20
    if not far.any():
        return Wide(special.erfc(z))
    return Wide(np.where(far, special.erfcx(z), special.erfc(z)), np.where(far, -z * z, 0.0))


def _wide_erfi(argument: Wide) -> Wide:
    z = np.clip(argument.plain(), -1e150, 1e150)
    return from_log(z * z, _SLOPE_AT_ZERO * scipy_special().dawsn(z))


def _wide_erfcinv(argument: Wide) -> Wide:
    special, z = scipy_special(), argument.plain()
    far = special.ndtri_exp(argument.log() - math.log(2)) / -math.sqrt(2)
    return Wide(np.where(z < TINY, far, special.erfcinv(z)))


def _erf_tail(z: Wide) -> tuple[Array, Array, Wide]:
    return np.abs(z.plain()) > 2, z.sign(), Wide(-z.sign()) * _wide_erfc(abs(z))


def _erfc_tail(z: Wide) -> tuple[Array, Array, Wide]:
    far, limit, rest = _erf_tail(z)
    return far, 1 - limit, -rest


def _ball_erfc(x: arb) -> arb:
    if x > 40:
        return upper_gamma(arb(0.5), x * x) / arb.pi().sqrt()
    return 2 - _ball_erfc(-x) if x < 0 else x.erfc()


def _bell(exponent: Node) -> Node:
    """2/√π exp(exponent)."""
    return 2 * exponent.graph.exact(sp.pi) ** -0.5 * exponent.apply("exp")


def _quantile(p: sp.Expr, mean: sp.Expr = sp.S.Zero, sd: sp.Expr = sp.S.One) -> sp.Expr:
    return mean - sd * sp.sqrt(2) * sp.erfcinv(2 * p)


def _library(name: str, stan: str, r: str) -> dict[str, str]:
    python = dict.fromkeys(("numpy", "jax", "pytensor"), f"special.{name}({{all}})")
    return {**python, "stan": f"{stan}({{all}})", "r": r}


FAMILY = FunctionFamily(
    functions={
        sp.erf: SpecialFunction(
            named(r"\operatorname{erf}"),
            canonical=ERF,
            nodes=operation("erf"),
            scaled=lambda lower, z: (lower(z).apply("erf"), 0),
            complements=lambda z: [
                (sp.S(side), -side * sp.erfc(side * z, evaluate=False)) for side in (1, -1)
            ],
        ),
        sp.erfc: SpecialFunction(
            named(r"\operatorname{erfc}"),
            canonical=lambda field, z: 1 - ERF(field, z),
            nodes=operation("erfc"),
            scaled=_scaled_erfc,
            complements=lambda z: [(sp.S(2), -sp.erfc(-z, evaluate=False))],
        ),
        sp.erf2: SpecialFunction(identity=lambda low, high: sp.erf(high) - sp.erf(low)),
        sp.erfi: SpecialFunction(
            named(r"\operatorname{erfi}"),
            canonical=ERFI,
            nodes=operation("erfi"),
            scaled=_scaled_erfi,
        ),
        sp.erfinv: SpecialFunction(
            named(r"\operatorname{erf}^{-1}"),
            nodes=operation("erfinv"),
            scaled=lambda lower, z: (erfinv(lower(z)), 0),
        ),
        sp.erfcinv: SpecialFunction(
            named(r"\operatorname{erfc}^{-1}"), nodes=operation("erfcinv"), scaled=_scaled_erfcinv
        ),
    },
    spellings=[
        Spelling("erf Erf", sp.erf),
        Spelling("erfc Erfc", sp.erfc),
        Spelling("erfi Erfi", sp.erfi),
        Spelling("erfinv Erfinv InverseErf", sp.erfinv),
        Spelling("erfcinv InverseErfc inv_erfc", sp.erfcinv),
        Spelling(
            "dawsn dawson DawsonF", lambda x: sp.sqrt(sp.pi) / 2 * sp.exp(-(x**2)) * sp.erfi(x), (Size.ORDER,)
        ),
        Spelling("ndtri inv_Phi", _quantile),
        *(
            Spelling(
                "qnorm norm.ppf norminv",
                _quantile,
                (Size.ANY,) * count,
                keywords=(("p q", None), ("mean loc", sp.S.Zero), ("sd scale", sp.S.One)),
            )
            for count in (1, 2, 3)
        ),
    ],
    operations={
        "erf": Operation(
            through_zero(from_scipy("erf"), _SLOPE_AT_ZERO),
            arb.erf,
            slopes=(lambda z: _bell(-(z**2)),),
            span=spans.increasing(math.erf),
            increasing=True,
            tail=_erf_tail,
            floats=in_scipy("erf"),
            # R has no erf, and 2 Φ − 1 loses the digits of a small value.
            targets=_library(
                "erf", "erf", "ifelse(abs({0}) < 1e-9, 2 * {0} / sqrt(pi), sign({0}) * pgamma(({0})^2, 0.5))"
            ),
        ),
        "erfc": Operation(
            _wide_erfc,
            _ball_erfc,
            slopes=(lambda z: -_bell(-(z**2)),),
            span=(0, 2),
            tail=_erfc_tail,
            floats=in_scipy("erfc"),
            targets=_library("erfc", "erfc", "(2 * pnorm(-sqrt(2) * {0}))"),
        ),
        "erfi": Operation(
            through_zero(_wide_erfi, _SLOPE_AT_ZERO),
            arb.erfi,
            slopes=(lambda z: _bell(z**2),),
            increasing=True,
        ),
        "erfinv": Operation(
            through_zero(from_scipy("erfinv"), 1 / _SLOPE_AT_ZERO),
            lambda z: within(z, -1, 1).erfinv(),
            slopes=(lambda z: 1 / _bell(-(z.apply("erfinv") ** 2)),),
            increasing=True,
        ),
        "erfcinv": Operation(
            _wide_erfcinv,
            lambda z: within(z, 0, 2).erfcinv(),
            slopes=(lambda z: -1 / _bell(-(z.apply("erfcinv") ** 2)),),
            floats=in_scipy("erfcinv"),
            error=(16, 2.0**-1021),
            targets={
                **_library("erfcinv", "inv_erfc", "(qnorm({0} / 2) / -sqrt(2))"),
                "jax": "(special.ndtri({0} / 2) / -np.sqrt(2.0))",
            },
        ),
    },
)
