"""The polylogarithm Li_s(z) = Σ zᵏ/kˢ, for z ≤ 1."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import MOST_SHIFT
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, side_of
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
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
from jeffreys_sym.functions.routines import REALS, Routine, between
from jeffreys_sym.functions.zeta import ZETA
from jeffreys_sym.numerics.by_element import by_element
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import precision, within
from jeffreys_sym.numerics.wide import Wide, choose

_RADIUS = 0.4
"""Where the series in z gives way to that in log |z|. Each then needs under 40 terms."""
_ORDERS = range(2, 21)
"""The orders that have a routine."""
_ELEMENTARY_ORDERS = range(-4, 2)
"""The orders that are written out. SymPy's formula doubles in length with each lower one."""


class _Polylog(Head):
    """Li_s(z), for z ≤ 1."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        s, z = map(field.reduce, args)
        whole = s.integer
        if not z:
            return ZERO
        if whole is not None and -MOST_SHIFT <= whole <= 1:
            if z == 1:
                raise Singular
            if whole == 1:
                return -field.log(1 - z)
            stand_in = field.variable()
            value = stand_in / (1 - stand_in)
            for _ in range(-whole):
                value = stand_in * value.partial(max(stand_in.gens))
            return value.compose({max(stand_in.gens): z})
        if z in (ONE, -ONE):
            return ZETA(field, s, ONE, data=0) * (1 if z == 1 else field.power(Rat.of(2), 1 - s) - 1)
        return field.generator(self, s, z)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        s, z = own.args
        if place == 0:
            raise Unknown
        return self(field, s - 1, z) / z

    def bounds(self, field: Field, own: Generator) -> Bounds:
        s, z = own.args
        side = field.sign(z)
        return side_of(ZERO, side if side == 1 or field.sign(s) == 1 else None, (None, None))

    def margins(self, own: Generator) -> list[Rat]:
        return [1 - own.args[1]]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return sp.polylog(*args, evaluate=False)

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        terms = (small**k * field.power(Rat.of(k), -own.args[0]) for k in range(1, order + 1))
        return total(terms) + error * small ** (order + 1)


POLYLOG = _Polylog()


def _eta(s: int) -> arb:
    """The alternating zeta function, −Li_s(−1)."""
    return arb.const_log2() if s == 1 else (1 - arb(2) ** (1 - s)) * arb(s).zeta()


@cache
def _near_zero(n: int) -> Routine:
    def body(g: Graph, z: Node) -> Node:
        return z * g.polynomial(z, [float(k) ** -n for k in range(1, 40)], _RADIUS)

    return Routine(f"polylog{n}_series", body, REALS)


@cache
def _inversion_coefficients(n: int) -> list[float]:
    """Liₙ(z) + (−1)ⁿ Liₙ(1/z) as a polynomial in log(−z), from the constant term up."""
    with precision(64):
        return [0.0 if (n - k) % 2 else float(-2 * _eta(n - k) / math.factorial(k)) for k in range(n + 1)]


@cache
def polylog(n: int) -> Routine:
    """Liₙ(z): a series in z, in log z, in log(−z) or in 1/z. Each is analytic well past its own range."""
    with precision(64):
        harmonic = sum(arb(1) / k for k in range(1, n))
        zetas = [harmonic if k == n - 1 else arb(n - k).zeta() for k in range(max(n, 22))]
        near_one = [float(c / math.factorial(k)) for k, c in enumerate(zetas)]
        near_minus_one = [float(-_eta(n - k) / math.factorial(k)) for k in range(34)]

    def body(g: Graph, z: Node) -> Node:
        u, v = g("log", z), g("log", -z)
        corner = g.where(g("eq", u, 0), 0, u ** (n - 1) * g("log", -u) / math.factorial(n - 1))
        right = g.polynomial(u, near_one, 1) - corner
        powers = g.sum(c * v**k for k, c in enumerate(_inversion_coefficients(n)))
        inverted = powers - (-1) ** n * _near_zero(n)(1 / z)
        left = g.where(g("lt", -1 / _RADIUS, z), g.polynomial(v, near_minus_one, 1), inverted)
        return g.where(between(-_RADIUS, z, _RADIUS), _near_zero(n)(z), g.where(g("lt", 0, z), right, left))

    return Routine(f"polylog{n}", body, REALS, 16 + n)


def _scaled(lower: PlanBuilder, order: sp.Expr, argument: sp.Expr) -> Scaled | None:
    if order.is_Integer and int(order) in _ELEMENTARY_ORDERS:
        return lower(sp.expand_func(sp.polylog(order, argument))), 0
    if not (order.is_Integer and int(order) in _ORDERS):
        return None
    z = lower(argument)
    span = (0 if z.sign > 0 else -INF, 0 if z.sign < 0 else INF)
    return lower.graph("routine", z, data=polylog(int(order)), span=span), 0


def _ball(s: arb, z: arb) -> arb:
    if s.is_integer() and s <= 0:
        return acb(z).polylog(s).real
    return acb(within(z, -INF, 1)).polylog(s).real


def _wide(order: Wide, argument: Wide) -> Wide:
    s, z = order.plain(), argument.plain()
    if np.ndim(s) or s not in (0, 1, *_ORDERS):
        return by_element(_ball, order, argument)
    if s == 0:
        return argument * (Wide(np.float64(1)) - argument) ** -1.0
    value = -np.log1p(-z) if s == 1 else polylog(int(s)).on_arrays(z)
    if argument.scale is None:
        return Wide(value)
    far = np.polyval(_inversion_coefficients(int(s))[::-1], argument.log_abs())
    return choose(np.abs(z) < 1e-20, argument, Wide(np.where(z < -1e300, far, value)))


def _slope_in_order(place: int, s: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    j = sp.Dummy("j", integer=True, positive=True)
    return None if place else -sp.Sum(z**j * j**-s * sp.log(j), (j, 1, sp.oo))


def _slope(s: Node, z: Node) -> Node:
    return z.graph.where(z.apply("sign"), (s - 1).apply("polylog", z) / z, 1)


FAMILY = FunctionFamily(
    functions={
        sp.polylog: SpecialFunction(
            subscripted(r"\operatorname{Li}"),
            canonical=POLYLOG,
            nodes=operation("polylog"),
            scaled=_scaled,
            slope_in_order=_slope_in_order,
        )
    },
    spellings=[Spelling("polylog PolyLog", sp.polylog, (Size.ORDER, Size.ARGUMENT), subscripted="Li")],
    operations={"polylog": Operation(_wide, _ball, slopes=(None, _slope))},
)
