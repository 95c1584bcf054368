"""The derivatives ψₙ of log Γ, and the harmonic numbers. The algebra's head is in `algebra/gamma_functions.py`."""

from __future__ import annotations

import math
from functools import cache
from itertools import count

import numpy as np
import sympy as sp
from flint import acb, arb, fmpq

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import POLYGAMMA
from jeffreys_sym.algebra.generators import euler
from jeffreys_sym.algebra.rational import ONE, Rat
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    operation,
    whole_order,
)
from jeffreys_sym.functions.gamma import off_poles
from jeffreys_sym.functions.routines import REALS, Routine
from jeffreys_sym.functions.scipy_values import scipy_special
from jeffreys_sym.functions.zeta import ZETA, zeta_derivative
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.wide import Wide

_HIGHEST_ORDER = 24
"""A plan's series need many orders. Past this one, the powers in the routine overflow too soon."""


@cache
def polygamma(n: int) -> Routine:
    """|ψₙ(x)| for x > 0, or ψ(x): a fixed number of steps of the recurrence, then the asymptotic series."""
    steps = 8 + n
    tail = []
    for k in count(1):
        tail.append(float(fmpq.bernoulli(2 * k) * math.factorial(2 * k + n - 1) / math.factorial(2 * k)))
        # The most, over x, of this term's share in the result.
        share = (n / (n + 2 * k)) ** n * (2 * k / (n + 2 * k) / steps) ** (2 * k)
        if abs(tail[-1]) * share < 1e-16 * math.factorial(max(n - 1, 0)):
            break

    def body(g: Graph, x: Node) -> Node:
        r = 1 / (x + steps)
        series = g.polynomial(r * r, tail, steps**-2)
        near = g.sum((1 / (x + k)) ** (n + 1) for k in reversed(range(steps)))
        if n == 0:
            return g("log", x + steps) - r * (0.5 + r * series) - near
        far = r**n * (math.factorial(n - 1) + r * (math.factorial(n) / 2 + r * series))
        return far + math.factorial(n) * near

    if n == 0:
        return Routine(
            "digamma", body, REALS, 4, 12, targets={"numpy": "special.psi({0})", "r": "digamma({0})"}
        )
    hurwitz = f"special.zeta({n + 1}, abs({{0}}))"  # far left of 0 it never returns
    targets = {"numpy": hurwitz if n == 1 else f"({float(math.factorial(n))} * {hurwitz})"}
    if n <= 2:  # R's error grows with the order
        targets["r"] = "trigamma({0})" if n == 1 else "abs(psigamma({0}, 2))"
    return Routine(f"abs_polygamma{n}", body, relative_error=3 + 2 * n, condition=n + 1, targets=targets)


def signed_polygamma(n: int, x: Node) -> Node:
    """ψₙ(x), for x > 0."""
    return ((-1) ** (n + 1) if n else 1) * polygamma(n)(x)


def _scaled(lower: PlanBuilder, order: sp.Expr, argument: sp.Expr) -> Scaled | None:
    if not (order.is_Integer and 0 <= order <= _HIGHEST_ORDER):
        return None
    n, x = int(order), lower(argument)
    direct = signed_polygamma(n, x)
    return (direct if x.sign > 0 else lower.graph.where(x.graph("lt", 0, x), direct, _reflected(n, x))), 0


def _reflected(n: int, x: Node) -> Node:
    """ψₙ(x) from ψₙ(1 − x). Each derivative of cot is a polynomial in it."""
    g, c = x.graph, sp.Dummy()
    derivative = sp.Poly(c, c)
    for _ in range(n):
        derivative = derivative.diff() * sp.Poly(-1 - c**2, c)
    angle = g.constant(math.pi) * (x - g("floor", x + 0.5))
    cot = g("cos", angle) / g("sin", angle)  # 1/tan would have no error bound half-way between the poles
    wave = g.sum(int(k) * cot**power for (power,), k in derivative.terms())
    return (-1 if n % 2 else 1) * signed_polygamma(n, 1 - x) - g.constant(math.pi ** (n + 1)) * wave


def _wide(order: Wide, argument: Wide) -> Wide:
    special, n, z = scipy_special(), np.asarray(order.plain()), argument.plain()
    if (n == 0).all():
        return Wide(np.where(z > 1e300, argument.log(), special.psi(z)) + n)
    higher = (-1.0) ** (n + 1) * special.gamma(n + 1) * special.zeta(n + 1, np.abs(z))
    if (z < 0).any():  # there SciPy takes a step for each unit of z
        for k in map(int, np.unique(n[n > 0])):
            left = Routine(f"reflected_polygamma{k}", lambda _, x, k=k: _reflected(k, x)).on_arrays(z)
            higher = np.where((z < 0) & (n == k), left, higher)
    return Wide(np.where(n == 0, special.psi(z), higher))


def _ball(n: arb, x: arb) -> arb:
    return off_poles(x).digamma() if n == 0 else acb(off_poles(x)).polygamma(acb(n)).real


def _harmonic(n: sp.Expr, power: sp.Expr = sp.S.One) -> sp.Expr:
    if power == 1:
        return sp.polygamma(0, n + 1) + sp.EulerGamma
    return sp.zeta(power) - sp.zeta(power, n + 1)


def _canonical_harmonic(field: Field, n: Rat, power: Rat = ONE) -> Rat:
    if power == 1:
        return POLYGAMMA(field, n + 1, data=0) + euler(field)
    return ZETA(field, power, ONE, data=0) - ZETA(field, power, n + 1, data=0)


FAMILY = FunctionFamily(
    functions={
        sp.polygamma: SpecialFunction(
            lambda n, z: Notation(r"\psi", [z], None if n == 0 else n),
            canonical=lambda field, n, z: POLYGAMMA(field, z, data=whole_order(n)),
            nodes=operation("polygamma"),
            scaled=_scaled,
        ),
        sp.harmonic: SpecialFunction(
            canonical=_canonical_harmonic,
            identity=_harmonic,
            slope_in_order=lambda place, n, s=1: (
                zeta_derivative(1, s, 1) - zeta_derivative(1, s, n + 1) if place else None
            ),
        ),
    },
    spellings=[
        Spelling("digamma psi PolyGamma", lambda x: sp.polygamma(0, x)),
        Spelling("trigamma psi'", lambda x: sp.polygamma(1, x)),
        Spelling("polygamma PolyGamma", sp.polygamma, (Size.ORDER, Size.ARGUMENT), subscripted="psi"),
        Spelling("psigamma", lambda x, n: sp.polygamma(n, x), (Size.ARGUMENT, Size.ORDER)),
        Spelling("harmonic HarmonicNumber", sp.harmonic),
        Spelling("harmonic HarmonicNumber", sp.harmonic, (Size.ARGUMENT, Size.ORDER)),
    ],
    operations={
        "polygamma": Operation(
            wide=_wide, ball=_ball, slopes=(None, lambda n, z: z.graph("polygamma", n + 1, z))
        )
    },
)
