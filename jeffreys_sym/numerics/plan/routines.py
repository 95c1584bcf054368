"""Special functions written in the plan's own operations, so that every target has them, with gradients."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from itertools import count

import sympy as sp

from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.balls.ball_values import constant
from jeffreys_sym.numerics.graph import INF, Graph, Node


@cache
def bernoulli(n: int) -> Fraction:
    return Fraction(*sp.bernoulli(n).as_numer_denom())


@cache
def polygamma(n: int) -> Routine:
    """|ψₙ(x)| for x > 0, or ψ(x): a fixed number of steps of the recurrence, then the asymptotic series."""
    steps = 8 + n
    tail = []
    for k in count(1):
        tail.append(bernoulli(2 * k) * Fraction(math.factorial(2 * k + n - 1), math.factorial(2 * k)))
        # The most, over x, of this term's share in the result.
        share = (n / (n + 2 * k)) ** n * (2 * k / (n + 2 * k) / steps) ** (2 * k)
        if abs(tail[-1]) * share < 1e-16 * math.factorial(max(n - 1, 0)):
            break

    def body(g: Graph, x: Node) -> Node:
        r = 1 / (x + steps)
        series = g.polynomial(r * r, map(float, tail), steps**-2)
        near = g.sum((1 / (x + k)) ** (n + 1) for k in reversed(range(steps)))
        if n == 0:
            return g("log", x + steps) - r * (0.5 + r * series) - near
        return (
            r**n * (math.factorial(n - 1) + r * (math.factorial(n) / 2 + r * series))
            + math.factorial(n) * near
        )

    if n == 0:
        return Routine("digamma", body, (-INF, INF), 4, 12)
    return Routine(f"abs_polygamma{n}", body, relative_error=3 + 2 * n, condition=n + 1)


@cache
def zeta(n: int) -> Routine:
    """|dⁿζ(s, a)/dsⁿ| by the Euler-Maclaurin formula, for s > 1 and a >= 1. Otherwise, NaN."""
    steps, corrections = 12, 10

    def body(g: Graph, s: Node, a: Node) -> Node:
        logs = [g("log", a + k) for k in range(steps + 1)]
        terms = [g("pow", a + k, -s) * logs[k] ** n for k in reversed(range(steps))]
        y = a + steps
        # The tail is y^-s times a rational function of s, whose Taylor coefficients these are.
        taylor = [y * (-1) ** j / (s - 1) ** (j + 1) + (0.5 if j == 0 else 0) for j in range(n + 1)]
        rising = [g.node(j == 0) for j in range(n + 1)]
        for m in range(2 * corrections - 1):
            rising = [(rising[j] * (s + m) + (rising[j - 1] if j else 0)) / y for j in range(n + 1)]
            if m % 2 == 0:
                weight = float(bernoulli(m + 2) / math.factorial(m + 2))
                taylor = [t + weight * r for t, r in zip(taylor, rising, strict=True)]
        tail = g.sum((-1) ** j * math.perm(n, j) * t * logs[-1] ** (n - j) for j, t in enumerate(taylor))
        return g.where(g("lt", 1, s), g.sum([g("pow", y, -s) * tail, *terms]), math.nan)

    # An absolute error, however small, makes the bound look at the value, and so see a NaN.
    return Routine(f"abs_zeta{n}", body, absolute_error=1e-290)


def _erfcx(g: Graph, x: Node) -> Node:
    series = [(-1) ** k * math.prod(range(1, 2 * k, 2)) / 2**k / math.sqrt(math.pi) for k in range(18)]
    far = g.polynomial(1 / x / x, series, 1 / 49) / x
    return g.where(g("lt", x, 7), g("exp", x * x) * g("erfc", x), far)


erfcx = Routine("erfcx", _erfcx, (0, 1), 64)
"""exp(x²) erfc(x), for x >= 0."""


@cache
def bessel_i(order: Fraction) -> Routine:
    """exp(-x) I(order, x), for x >= 0 and a small order above -1."""
    switch = 20 + float(order) ** 2 / 2
    near = [Fraction(1)]
    while near[-1] * (switch / 2) ** (2 * len(near) - 2) > 1e-18 * math.exp(switch) / switch ** (order + 1):
        near.append(near[-1] / (len(near) * (len(near) + order)))
    far = [Fraction(1)]
    while len(far) < 2 * switch and abs(far[-1]) / switch ** (len(far) - 1) > 1e-17:
        far.append(far[-1] * ((2 * len(far) - 1) ** 2 - 4 * order**2) / (8 * len(far)))

    def body(g: Graph, x: Node) -> Node:
        power = (x / 2) ** float(order) / math.gamma(order + 1)
        small = g("exp", -x) * power * g.polynomial(x * x / 4, map(float, near), switch**2 / 4)
        large = g.polynomial(1 / x, map(float, far), 1 / switch) / g("sqrt", 2 * math.pi * x)
        return g.where(g("lt", x, switch), small, large)

    return Routine(
        "scaled_bessel_i" + str(order).replace("/", "_").replace("-", "m"),
        body,
        relative_error=16 + 4 * float(order) ** 2,
    )


@cache
def exponential_integral(n: int) -> Routine:
    """exp(x) Eₙ(x), for x > 0: the power series, or a continued fraction."""
    series = [0 if k == n - 1 else -((-1) ** k) / ((k - n + 1) * math.factorial(k)) for k in range(n + 24)]
    digamma = constant(sp.polygamma(0, n))[0]

    def body(g: Graph, x: Node) -> Node:
        logarithm = (-x) ** (n - 1) / math.factorial(n - 1) * (digamma - g("log", x))
        fraction = x + (n + 140)
        for k in range(70, 0, -1):
            fraction = x + (n + 2 * k - 2) - k * (n + k - 1) / fraction
        return g.where(
            g("lt", x, 1.5), g("exp", x) * (g.polynomial(x, series, 1.5) + logarithm), 1 / fraction
        )

    return Routine(f"scaled_expint{n}", body, relative_error=64)


@cache
def elliptic(kind: str) -> Routine:
    """The complete integral "k" or "e", from 1 - m, by the arithmetic-geometric mean."""

    def body(g: Graph, complement: Node) -> Node:
        a, b, rest = g.node(1), g("sqrt", complement), (1 + complement) / 2
        for k in range(13):
            a, b, rest = (a + b) / 2, g("sqrt", a * b), rest - 2**k / 4 * (a - b) ** 2
        return math.pi / 2 / a * (rest if kind == "e" else 1)

    return Routine(f"elliptic_{kind}", body, relative_error=16 if kind == "k" else 512, condition=0.5)


@cache
def _polylog_of_fraction(n: int) -> Routine:
    """Liₙ(z) for 0 <= z <= 1: a series in z, or in log z."""
    harmonic = sum(1 / k for k in range(1, n))
    by_log = [harmonic if k == n - 1 else constant(sp.zeta(n - k))[0] for k in range(n + 20)]

    def body(g: Graph, z: Node) -> Node:
        u = g("log", z)
        corner = g.where(g("lt", u, 0), u ** (n - 1) * g("log", -u) / math.factorial(n - 1), 0)
        large = g.polynomial(u, [c / math.factorial(k) for k, c in enumerate(by_log)], 1) - corner
        return g.where(g("lt", z, 0.4), z * g.polynomial(z, [k**-n for k in range(1, 38)], 0.4), large)

    return Routine(f"polylog{n}", body)


def polylog(n: int, z: Node) -> Node:
    """Liₙ(z) for z <= 1, brought into [0, 1] by the duplication and inversion formulas."""
    g, inside = z.graph, _polylog_of_fraction(n)
    if z.sign > 0:
        return inside(z)

    def at_minus(x: Node) -> Node:
        return 2.0 ** (1 - n) * inside(x * x) - inside(x)

    u = g("log", -z)
    ends = [constant(-2 * (1 - sp.S(2) ** (1 - k)) * sp.zeta(k))[0] for k in range(0, n + 1, 2)]
    powers = g.sum(g.constant(c / math.factorial(n - 2 * k)) * u ** (n - 2 * k) for k, c in enumerate(ends))
    inverted = powers - (-1) ** n * at_minus(-1 / z)
    return g.where(g("le", 0, z), inside(z), g.where(g("le", -1, z), at_minus(-z), inverted))
