"""Polynomials in polygamma functions of several arguments, with their leading terms cancelled exactly.

No series in one variable helps ψ₁(a)ψ₁(b) - (ψ₁(a) + ψ₁(b))ψ₁(a + b). But write each function as the first
terms of its asymptotic series plus a remainder, and what cancels is rational, so algebra can do it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import sympy as sp
from flint import arb

from jeffreys_sym.numerics.balls.ball_values import Point
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan.regrouping import is_polynomial, subexpressions
from jeffreys_sym.numerics.precision import precision

_MOST_SYMBOLS, _MOST_FUNCTIONS, _MOST_TERMS = 3, 8, 1500
"""Past these sizes, expanding the formula would stall an export."""
_MOST_PARTS = 60
"""The same for a formula that must first be brought over one denominator."""
_DEPTHS = (1, 2, 3, 5, 7)
"""How many leading terms of each ψ are taken out, in the order in which that is tried."""
_HARMLESS = math.log(1e4)


def leading_terms(n: int, x: sp.Expr, depth: int) -> sp.Expr:
    """The asymptotic series of ψₙ(x), up to but not including the power -(n + depth)."""
    terms = (
        sp.bernoulli(k, 1) * sp.factorial(k + n - 1) / sp.factorial(k) / x ** (k + n) for k in range(depth)
    )
    return (-1) ** (n + 1) * sp.Add(*terms)


def peeled(
    expr: sp.Expr, symbols: Mapping[sp.Symbol, Node]
) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr], int] | None:
    """The sum in terms of remainders, the function behind each, and the depth, if that cancels much less."""
    calls = [e for e in subexpressions(expr) if isinstance(e, sp.polygamma)]
    if not 2 <= len(calls) <= _MOST_FUNCTIONS or not all(
        f.args[0].is_Integer and f.args[0] > 0 and is_polynomial(f.args[1]) for f in calls
    ):
        return None
    remainders = {sp.Dummy(f"r{k}"): f for k, f in enumerate(calls)}
    plain, below = expr.xreplace({f: r for r, f in remainders.items()}), sp.S.One
    if not is_polynomial(plain) and plain.is_rational_function() and len(subexpressions(plain)) < _MOST_PARTS:
        plain, below = sp.fraction(sp.together(plain))
    free = [s for s in symbols if s in expr.free_symbols]
    if (
        below.has(*remainders)
        or not is_polynomial(plain)
        or len(free) > _MOST_SYMBOLS
        or any(symbols[s].low == -INF for s in free)
    ):
        return None
    polynomial = sp.ring([*remainders, *free], sp.QQ)[0](plain)
    with precision(256):
        points = [
            Point(dict(zip(free, x, strict=True))) for x in product(*(_samples(symbols[s]) for s in free))
        ]
        if not all(point(f.args[1]) > 0 for point in points for f in calls):
            return None
        best, least = None, _losses(polynomial, calls, free, points, 0)
        for depth in _DEPTHS:
            if (
                max(least) < _HARMLESS
                or len(candidate := _substituted(polynomial, calls, depth)) > _MOST_TERMS
            ):
                break
            losses = _losses(candidate, calls, free, points, depth)
            if sum(losses) < sum(least) - _HARMLESS:
                best, least = (candidate, depth), losses
    if best is None:
        return None
    terms = _collected(best[0], calls, best[1], polynomial.degrees())
    return sp.Add(*(term / below for term in terms)), remainders, best[1]


def _samples(node: Node) -> list[arb]:
    steps = (0.011, 3.1, 1.3e4, 1.7e9) if node.high == INF else (0.3 * (node.high - node.low),)
    return [arb(node.low + step) for step in steps]


def _substituted(polynomial: Any, calls: list[sp.Expr], depth: int) -> Any:
    """With each generator standing for the remainder, and the denominators multiplied out."""
    ring, x = polynomial.ring, sp.Dummy()
    for generator, (n, argument) in zip(ring.gens, (f.args for f in calls), strict=False):
        below = ring(argument) ** int(n + depth - 1)
        above = ring(
            sp.expand(leading_terms(int(n), x, depth) * x ** (n + depth - 1)).xreplace({x: argument})
        )
        degree = polynomial.degree(generator)
        polynomial = sum(
            polynomial.coeff_wrt(generator, k) * (above + below * generator) ** k * below ** (degree - k)
            for k in range(degree + 1)
        )
    return polynomial


def _losses(
    polynomial: Any, calls: list[sp.Expr], free: list[sp.Symbol], points: list[Point], depth: int
) -> list[float]:
    """At each point, the log of how much larger the terms are than their sum."""
    generators = [f - leading_terms(int(f.args[0]), f.args[1], depth) for f in calls] + free
    found = []
    for point in points:
        values = list(map(point, generators))
        terms = [
            math.prod(
                (v**k for v, k in zip(values, powers, strict=True) if k),
                start=arb(c.numerator) / c.denominator,
            )
            for powers, c in polynomial.items()
        ]
        loss = float((sum(map(abs, terms), arb(0)) / abs(sum(terms, arb(0)))).log())
        found.append(loss if math.isfinite(loss) else 100)
    return found


def _collected(polynomial: Any, calls: list[sp.Expr], depth: int, degrees: tuple[int, ...]) -> list[sp.Expr]:
    """One term for each product of remainders, in lowest terms."""
    ring, count = polynomial.ring, len(calls)
    groups: dict[tuple[int, ...], dict[tuple[int, ...], Any]] = {}
    for powers, c in polynomial.terms():
        groups.setdefault(powers[:count], {})[(0,) * count + powers[count:]] = c
    terms = []
    for powers, members in groups.items():
        above, factors = ring(members), [r**k for r, k in zip(ring.symbols, powers, strict=False)]
        for (n, argument), degree in zip((f.args for f in calls), degrees, strict=False):
            power = degree * int(n + depth - 1)
            while power and not (division := above.div(ring(argument)))[1]:
                above, power = division[0], power - 1
            factors.append(argument**-power)
        terms.append(sp.Mul(above.as_expr(), *factors))
    return terms
