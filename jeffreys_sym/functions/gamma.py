"""Γ, its logarithm, and the ratios of it: factorials, binomial coefficients and the beta function.

The algebra's generators for Γ and ψ are in `algebra/gamma_functions.py`, since its own limits and tidying use them.
"""

from __future__ import annotations

import math

import numpy as np
import sympy as sp
from flint import arb, fmpq

from jeffreys_sym.algebra.field import Field, quotient
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, rising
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
from jeffreys_sym.functions.routines import REALS, Routine
from jeffreys_sym.functions.scipy_values import TINY, in_scipy, scipy_special
from jeffreys_sym.numerics import spans
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import SingularPoint, within
from jeffreys_sym.numerics.wide import Array, Wide, choose, from_log

_STIRLING = [float(fmpq.bernoulli(k) / (k * (k - 1))) for k in range(2, 17, 2)]
_STIRLING_FROM = 10
"""From here on, these terms of Stirling's series are exact to rounding."""


def _stirling_remainder(g: Graph, z: Node) -> Node:
    series = g.polynomial(1 / z / z, _STIRLING, _STIRLING_FROM**-2) / z
    direct = g("lgamma", z) - (z - 0.5) * g("log", z) + z - math.log(2 * math.pi) / 2
    return g.where(g("lt", z, _STIRLING_FROM), direct, series)


stirling_remainder = Routine("stirling_remainder", _stirling_remainder, REALS)
"""log Γ(z) − (z − ½) log z + z − ½ log 2π, for z > 0."""


def off_poles(x: arb) -> arb:
    """The ball itself, unless it is a pole of Γ."""
    if x.is_integer() and x <= 0:
        raise SingularPoint
    return x


def _is_pole(z: Array) -> Array:
    return (z <= 0) & (z == np.floor(z))


def wide_gamma(argument: Wide) -> Wide:
    """Γ of wide numbers, and +∞ at its poles."""
    special, z = scipy_special(), argument.plain()
    if ((z > TINY) & (z < 170)).all():
        return Wide(special.gamma(z))
    result = from_log(special.gammaln(z), np.where(_is_pole(z), 1.0, special.gammasgn(z)))
    return choose(np.abs(z) < TINY, argument**-1.0, choose(_is_pole(z), Wide(np.inf), result))


def _wide_ratio(top: Wide, bottom: Wide, difference: Wide) -> Wide:
    """Γ(top)/Γ(bottom), by Stirling's series where the two logarithms would cancel."""
    a, b, d = top.plain(), bottom.plain(), difference.plain()
    result = wide_gamma(top) * wide_gamma(bottom) ** -1.0
    poles = _is_pole(a) & _is_pole(b)
    if poles.any():
        gammaln = scipy_special().gammaln
        result = choose(poles, from_log(gammaln(1 - b) - gammaln(1 - a), (-1.0) ** d), result)
    large = (a > 100) & (b > 100)
    if not large.any():
        return result
    leading = np.where(b < 1e300, (a - 0.5) * np.log1p(d / b) - d, 0.0) + d * bottom.log()
    above, below = (np.polyval(_STIRLING[2::-1], z**-2.0) / z for z in (a, b))
    return choose(large, from_log(leading + above - below), result)


def _ball_ratio(top: arb, bottom: arb, difference: arb) -> arb:
    if top.is_integer() and top <= 0 and bottom.is_integer() and bottom <= 0:
        return (-1) ** difference * (1 - bottom).gamma() * (1 - top).rgamma()
    return off_poles(top).gamma() * bottom.rgamma()


def _wide_log(z: Wide) -> Wide:
    return Wide(np.where(z.mantissa >= 0, scipy_special().gammaln(z.plain()), np.nan))


def _digamma(z: Node) -> Node:
    return z.graph("polygamma", 0, z)


def _scaled_gamma(lower: PlanBuilder, z: sp.Expr) -> Scaled:
    g, x = lower.graph, lower(z)
    return (g.node(1), sp.loggamma(z, evaluate=False)) if x.sign > 0 else (g("gamma", x), 0)


def _canonical_binomial(field: Field, n: Rat, k: Rat) -> Rat:
    for count in (k.integer, (n - k).integer):
        if count is not None and count <= MOST_SHIFT:
            return rising(n - count + 1, count) / GAMMA(field, Rat.of(count + 1)) if count >= 0 else ZERO
    return GAMMA(field, n + 1) / (GAMMA(field, k + 1) * GAMMA(field, n - k + 1))


def _canonical_rising(field: Field, start: Rat, count: Rat) -> Rat:
    whole = count.integer
    if whole is None:
        return GAMMA(field, start + count) / GAMMA(field, start)
    return rising(start, whole) if whole >= 0 else quotient(ONE, rising(start + whole, -whole))


_TWO = (Size.ARGUMENT, Size.ARGUMENT)

FAMILY = FunctionFamily(
    functions={
        sp.gamma: SpecialFunction(
            named(r"\Gamma"), canonical=GAMMA, nodes=operation("gamma"), scaled=_scaled_gamma
        ),
        sp.loggamma: SpecialFunction(
            named(r"\log\Gamma"),
            canonical=lambda field, z: field.log(GAMMA(field, z)),
            nodes=operation("lgamma"),
            scaled=lambda lower, z: (lower.graph("lgamma", lower(z)), 0),
        ),
        sp.factorial: SpecialFunction(
            canonical=lambda field, n: GAMMA(field, n + 1), identity=lambda n: sp.gamma(n + 1)
        ),
        sp.beta: SpecialFunction(
            named(r"\mathrm{B}"),
            canonical=lambda field, a, b: GAMMA(field, a) * GAMMA(field, b) / GAMMA(field, a + b),
            identity=lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
        ),
        sp.binomial: SpecialFunction(
            canonical=_canonical_binomial,
            identity=lambda n, k: sp.gamma(n + 1) / (sp.gamma(k + 1) * sp.gamma(n - k + 1)),
        ),
        sp.RisingFactorial: SpecialFunction(
            canonical=_canonical_rising, identity=lambda x, k: sp.gamma(x + k) / sp.gamma(x)
        ),
        sp.FallingFactorial: SpecialFunction(
            canonical=lambda field, x, k: _canonical_rising(field, x - k + 1, k),
            identity=lambda x, k: sp.gamma(x + 1) / sp.gamma(x - k + 1),
        ),
    },
    spellings=[
        Spelling("gamma Gamma tgamma", sp.gamma),
        Spelling("lgamma loggamma gammaln LogGamma", sp.loggamma),
        Spelling("factorial Factorial", sp.factorial),
        Spelling("lfactorial", lambda n: sp.loggamma(n + 1)),
        Spelling("beta Beta B", sp.beta, _TWO),
        Spelling("lbeta betaln", lambda a, b: sp.log(sp.beta(a, b)), _TWO),
        Spelling("rf RisingFactorial poch Pochhammer", sp.RisingFactorial, (Size.ANY, Size.ORDER)),
        Spelling("ff FallingFactorial FactorialPower", sp.FallingFactorial, (Size.ANY, Size.ORDER)),
    ],
    operations={
        "gamma": Operation(
            floats=in_scipy("gamma"),
            wide=wide_gamma,
            ball=lambda x: off_poles(x).gamma(),
            slopes=(lambda z: z.graph("gamma", z) * _digamma(z),),
            log_slopes=(_digamma,),
            span=spans.positive_if_first_is,
            error=(32, 2.0**-1021),
            targets={
                **dict.fromkeys(("numpy", "jax", "pytensor"), "special.gamma({all})"),
                **{"stan": "tgamma({all})", "r": "gamma({all})"},
            },
        ),
        "rgamma": Operation(
            wide=lambda z: wide_gamma(z) ** -1.0,
            ball=arb.rgamma,
            slopes=(lambda z: -z.graph("rgamma", z) * _digamma(z),),
            log_slopes=(lambda z: -_digamma(z),),
        ),
        "gamma ratio": Operation(
            wide=_wide_ratio,
            ball=_ball_ratio,
            slopes=(
                lambda a, b, d: a.graph("gamma ratio", a, b, d) * _digamma(a),
                lambda a, b, d: -a.graph("gamma ratio", a, b, d) * _digamma(b),
                lambda a, b, d: a.graph.node(0),
            ),
            log_slopes=(
                lambda a, b, d: _digamma(a),
                lambda a, b, d: -_digamma(b),
                lambda a, b, d: a.graph.node(0),
            ),
        ),
        "lgamma": Operation(
            floats=in_scipy("gammaln"),
            wide=_wide_log,
            ball=lambda x: within(off_poles(x), 0).lgamma(),
            slopes=(_digamma,),
            has_cut=True,
            error=(4, 12),
            targets={
                **dict.fromkeys(("numpy", "jax", "pytensor"), "special.gammaln({all})"),
                **dict.fromkeys(("stan", "r"), "lgamma({all})"),
            },
        ),
    },
)
