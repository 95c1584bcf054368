"""Each special function as a mantissa, and an exponent that holds its growth."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import reduce
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.algebra.special import zeta_derivative
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan import routines

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_PLAIN = {
    **{
        getattr(sp, op): op
        for op in ["sin", "cos", "tan", "tanh", "asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"]
    },
    **{sp.erf: "erf", sp.sign: "sign", sp.floor: "floor"},
}
_HIGHEST_ORDER = 8


class MissingFunction(UnsupportedError):
    """There is no float64 form of a function."""


def lower_function(lower: Lowering, expr: sp.Expr) -> tuple[Node, sp.Expr | int]:
    g, f = lower.graph, expr.func
    if f in _PLAIN:
        return g(_PLAIN[f], *map(lower, expr.args)), 0
    if f in (sp.Max, sp.Min):
        return reduce(lambda a, b: g(f.__name__.lower(), a, b), map(lower, expr.args)), 0
    if f is sp.Abs:
        value = lower.scaled(expr.args[0])
        return abs(value.mantissa), value.exponent
    if f is sp.ceiling:
        return -g("floor", -lower(expr.args[0])), 0
    if f is sp.Heaviside:
        x = lower(expr.args[0])
        return g.where(g("eq", x, 0), lower(expr.args[1]), g.where(g("lt", 0, x), 1, 0)), 0
    if f is sp.DiracDelta:
        return g.node(0), 0
    found = _special(lower, expr) if isinstance(expr, sp.Function) else None
    if found is None:
        raise MissingFunction(f"There is no float64 form of {expr}. Use to_numpy() or to_mpmath().")
    return found


def _special(lower: Lowering, expr: sp.Expr) -> tuple[Node, sp.Expr | int] | None:
    g, f, first, last = lower.graph, expr.func, expr.args[0], expr.args[-1]
    if not all(isinstance(arg, sp.Expr) for arg in expr.args):
        return None
    x = lower(last)
    order = int(first) if first.is_Integer and 0 <= first <= _HIGHEST_ORDER else None
    if f is sp.gamma:
        return (g.node(1), sp.loggamma(last, evaluate=False)) if x.sign > 0 else (g("gamma", x), 0)
    if f is sp.loggamma:
        return g("lgamma", x), 0
    if f is sp.polygamma and first.is_Integer and 0 <= first <= 3 * _HIGHEST_ORDER:  # series need many
        return _polygamma(int(first), x), 0
    if f is sp.zeta:
        return routines.zeta(0)(lower(first), x if len(expr.args) > 1 else g.node(1)), 0
    if f is zeta_derivative and order is not None and x.low >= 1:
        return (-1) ** order * routines.zeta(order)(lower(expr.args[1]), x), 0
    if f is sp.erfc:
        if x.sign:
            return (routines.erfcx(x), -(last**2)) if x.sign > 0 else (g("erfc", x), 0)
        if not lower.careful:
            return g("erfc", x), 0
        right = g("lt", 0, x)
        return g.where(right, routines.erfcx(x), g("erfc", x)), -lower.name(g.where(right, x * x, 0))
    if f is sp.besseli:
        return _bessel_i(lower, first, last)
    if f is sp.besselk:
        return g("kve", lower(first), x), -last
    if f is sp.polylog and order is not None and order >= 2:
        return routines.polylog(order, x), 0
    if f is sp.expint and order:
        return routines.exponential_integral(order)(x), -last
    if f is sp.Ei and x.sign < 0:
        return -routines.exponential_integral(1)(-x), last
    if f in (sp.elliptic_k, sp.elliptic_e) and len(expr.args) == 1:
        return routines.elliptic(f.__name__[-1])(lower(1 - last)), 0
    if f in (sp.lowergamma, sp.uppergamma) and lower(first).sign > 0:
        return g("gammainc" if f is sp.lowergamma else "gammaincc", lower(first), x), sp.loggamma(first)
    if f in (sp.betainc, sp.betainc_regularized):
        a, b, low, high = expr.args
        if lower(a).sign > 0 and lower(b).sign > 0:
            a, b, low, high = (b, a, sp.S.Zero, 1 - low) if high == 1 else (a, b, low, high)
            ends = [
                g.node(0) if end == 0 else g("betainc", lower(a), lower(b), lower(end)) for end in (low, high)
            ]
            complete = sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b)
            return ends[1] - ends[0], complete if f is sp.betainc else 0
    return None


def _polygamma(n: int, x: Node) -> Node:
    g, sign = x.graph, (-1) ** (n + 1) if n else 1
    direct = sign * routines.polygamma(n)(x)
    if x.sign > 0:
        return direct
    # The reflection formula. Each derivative of cot is a polynomial in it.
    c = sp.Dummy()
    derivative = sp.Poly(c, c)
    for _ in range(n):
        derivative = derivative.diff() * sp.Poly(-1 - c**2, c)
    cot = 1 / g("tan", g.constant(math.pi) * (x - g("floor", x + 0.5)))
    wave = g.sum(int(k) * cot**power for (power,), k in derivative.terms())
    reflected = (-1) ** n * sign * routines.polygamma(n)(1 - x) - g.constant(math.pi ** (n + 1)) * wave
    return g.where(g("lt", 0, x), direct, reflected)


def _bessel_i(lower: Lowering, order: sp.Expr, argument: sp.Expr) -> tuple[Node, sp.Expr]:
    g, x = lower.graph, lower(argument)
    if not (order.is_Rational and -1 < order <= _HIGHEST_ORDER):
        return g("ive", lower(order), x), argument if x.sign > 0 else sp.Abs(argument)
    routine = routines.bessel_i(Fraction(order.p, order.q))
    if x.sign > 0 or not order.is_Integer:
        return routine(x), argument
    # A branch and not |x|, whose derivative at 0 each target defines in its own way.
    side = g.where(g("lt", x, 0), -1, 1)
    size = g("mul", side, x, span=(0, math.inf))
    return routine(size) * (side if order % 2 else 1), lower.name(size)
