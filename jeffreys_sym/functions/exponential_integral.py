"""The exponential integrals Eₙ(z) = z^(n−1) Γ(1 − n, z) and Ei(z)."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym.functions import incomplete_gamma_values
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    named,
    operation,
    subscripted,
)
from jeffreys_sym.functions.incomplete_gamma import UPPER_GAMMA, uppergamma_derivative
from jeffreys_sym.functions.routines import REALS, Routine
from jeffreys_sym.functions.scipy_values import TINY, scipy_special
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.wide import Wide, choose, from_log

_HIGHEST_ORDER = 8
"""Up to this whole order, a routine of its own is several times faster than that of Γ(a, z)."""
_ASYMPTOTIC_FROM = 42
"""From here on, the least term of the asymptotic series of Ei is below rounding."""


@cache
def exponential_integral(n: int) -> Routine:
    """exp(x) Eₙ(x), for x > 0: the power series, or a continued fraction."""
    series = [0 if k == n - 1 else -((-1) ** k) / ((k - n + 1) * math.factorial(k)) for k in range(n + 24)]
    digamma = sum(1 / k for k in range(1, n)) - np.euler_gamma

    def body(g: Graph, x: Node) -> Node:
        logarithm = (-x) ** (n - 1) / math.factorial(n - 1) * (digamma - g("log", x))
        if n > 1:
            logarithm = g.where(g("eq", x, 0), 0, logarithm)
        fraction = x + (n + 140)
        for k in range(70, 0, -1):
            fraction = x + (n + 2 * k - 2) - k * (n + k - 1) / fraction
        near = g("exp", x) * (g.polynomial(x, series, 1.5) + logarithm)
        return g.where(g("lt", x, 1.5), near, 1 / fraction)

    return Routine(f"scaled_expint{n}", body, relative_error=64)


def _ei(g: Graph, x: Node) -> Node:
    # In x/16, so that the highest power does not overflow where a target forms it.
    series = [16**k / (k * math.factorial(k)) if k else np.euler_gamma for k in range(112)]
    near = g("exp", -x) * (g.polynomial(x / 16, series, _ASYMPTOTIC_FROM / 16) + g("log", x))
    far = g.polynomial(1 / x, map(math.factorial, range(_ASYMPTOTIC_FROM)), 1 / _ASYMPTOTIC_FROM) / x
    return g.where(g("lt", x, _ASYMPTOTIC_FROM), near, far)


_scaled_positive_ei = Routine(
    "scaled_ei", _ei, REALS, 64, lambda value, x: 8 * (-x.apply("min", 600)).apply("exp")
)
"""exp(−x) Ei(x), for x > 0. Its absolute error counts near the zero at 0.37."""


def _scaled_expint(lower: PlanBuilder, order: sp.Expr, argument: sp.Expr) -> Scaled:
    g, x = lower.graph, lower(argument)
    if order.is_Integer and 0 < order <= _HIGHEST_ORDER:
        return exponential_integral(int(order))(x), -argument
    a = lower(1 - order)
    at_zero = g.where(g("lt", a, 0), -g("log", -a), math.inf)
    log = g.where(g("eq", x, 0), at_zero, incomplete_gamma_values.log_upper(a, x) - a * g("log", x))
    return g.node(1), lower.name(log)


def _scaled_ei(lower: PlanBuilder, argument: sp.Expr) -> Scaled:
    g, x = lower.graph, lower(argument)
    left, right = -exponential_integral(1)(-x), _scaled_positive_ei(x)
    return (right if x.sign > 0 else left if x.sign else g.where(g("lt", x, 0), left, right)), argument


def _wide_ei(argument: Wide) -> Wide:
    z = argument.plain()
    result = Wide(np.where(np.abs(z) < TINY, np.euler_gamma + argument.log_abs(), scipy_special().expi(z)))
    far = np.abs(z) > 600
    if not far.any():
        return result
    series = np.polyval([float(math.factorial(k)) for k in range(8, -1, -1)], 1 / z)
    return choose(far, from_log(z, series) * argument**-1.0, result)


def _expint_nodes(n: Node, z: Node) -> Node:
    return z.graph.where(
        z.apply("sign"), z ** (n - 1) * (1 - n).apply("uppergamma", z), 1 / (n - 1).apply("max", 0)
    )


def _slope_in_order(place: int, n: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    return None if place else sp.log(z) * sp.expint(n, z) - z ** (n - 1) * uppergamma_derivative(1, 1 - n, z)


FAMILY = FunctionFamily(
    functions={
        sp.expint: SpecialFunction(
            subscripted("E"),
            canonical=lambda field, n, z: field.power(z, n - 1) * UPPER_GAMMA(field, 1 - n, z),
            nodes=_expint_nodes,
            scaled=_scaled_expint,
            slope_in_order=_slope_in_order,
        ),
        sp.Ei: SpecialFunction(
            named(r"\operatorname{Ei}"),
            nodes=operation("Ei"),
            scaled=_scaled_ei,
        ),
        sp.Si: SpecialFunction(nodes=operation("Si")),
        sp.Ci: SpecialFunction(nodes=operation("Ci")),
    },
    spellings=[
        Spelling("expint expn ExpIntegralE", sp.expint, (Size.ORDER, Size.ARGUMENT), subscripted="E"),
        Spelling("E1 exp1", lambda x: sp.expint(1, x)),
        Spelling("Ei expi ExpIntegralEi", sp.Ei),
    ],
    operations={
        "Ei": Operation(_wide_ei, arb.ei, slopes=(lambda z: z.apply("exp") / z,)),
        "Si": Operation(ball=arb.si, slopes=(lambda z: z.apply("sin") / z,)),
        "Ci": Operation(ball=arb.ci, slopes=(lambda z: z.apply("cos") / z,)),
    },
)
