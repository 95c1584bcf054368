"""Polynomials that stand in for a formula near a point, in the small distance t > 0 from it.

Any terms in log t come from the algebra. For the rest of a formula in one symbol, we interpolate its values
in ball arithmetic. That gives every digit with fewer terms than a Taylor or an asymptotic series would.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import sympy as sp
from flint import arb, arb_mat, arb_poly, fmpz_poly

from jeffreys_sym import budget
from jeffreys_sym.algebra import limits
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.balls.ball_values import Point
from jeffreys_sym.numerics.plan.scaled import SingularPlace
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision

BITS = 192
"""The working precision, which leaves a float's digits after a formula has cancelled to forty."""
CORNERS = (sp.Abs, sp.sign, sp.Min, sp.Max)
_SERIES_WORK = 30_000
"""What the algebra may spend on one series, so that one which it cannot find does not stall an export."""
_NODES = 26
"""A polynomial that needs nearly as many terms is dearer than it is worth, so its radius shrinks instead."""
_LOSS = 64
"""The cancellation that we put up with: the sum of the terms' sizes over the size of their sum."""
_CLOSE = 2.0**-24
"""The distance at which a formula has taken on its limiting behaviour."""
_SHRINKINGS = 12
"""After this many, the radius would be too small to cover the cancellation."""


class NoSeries(Exception):
    """The formula has no series of our form, or we cannot find it."""


class Polynomial(NamedTuple):
    """For t below the radius, a formula is t^power (c₀ + c₁t + ...) to rounding."""

    coefficients: tuple[float, ...]
    power: float
    radius: float
    is_two_sided: bool
    """Whether that also holds for negative t."""


def is_zero(value: arb) -> bool:
    return bool(value.is_finite() and value.contains(0))


def logarithmic_terms(expr: sp.Expr, place: SingularPlace, side: int) -> sp.Expr:
    """The first terms of the series that hold log t, written in the symbol. There may be no others."""
    with budget.allowance(_SERIES_WORK):
        found = limits.series(expr, *place, side if place.point.is_infinite else -side, 0, Domain())
    t, terms = found or (sp.Dummy(), sp.S.Zero)
    distance = side / place.symbol if place.point.is_infinite else side * (place.symbol - place.point)
    logs = (term for term in sp.Add.make_args(sp.expand_mul(sp.expand_log(terms))) if term.has(sp.log(t)))
    return sp.Add(*logs).xreplace({sp.log(t): sp.log(distance), t: distance})


class NearbyValues:
    """Values of formulas in one symbol at a distance from a point, which is negative on its other side."""

    def __init__(self, place: SingularPlace, side: int) -> None:
        self.place, self.side, self._origin = place, side, Point({place.symbol: 0})

    def values(self, exprs: Sequence[sp.Expr], t: arb | float, accuracy: int = 66) -> list[arb]:
        """With this many bits right in the first."""
        for bits in (BITS, 4 * BITS):
            with precision(bits), suppress(NotReal, SingularPoint):
                step = self.side * arb(t).mid()
                x = 1 / step if self.place.point.is_infinite else self._origin.at({})(self.place.point) + step
                found = [arb(value) for value in map(self._origin.at({self.place.symbol: x}), exprs)]
                if (
                    found[0].is_finite()
                    and not found[0].is_zero()
                    and found[0].rel_accuracy_bits() > accuracy
                ):
                    return found
        raise NoSeries

    def reach_of_cancellation(self, expr: sp.Expr, *, absolute: bool) -> float:
        """Within what distance the terms of a sum cancel by more than we put up with."""

        def cancels(t: float) -> bool:
            total, *terms = map(abs, self.values([expr, *expr.args], t, 8))
            return bool(sum(terms) > _LOSS * (total.max(arb(1)) if absolute else total))

        if not (expr.is_Add and cancels(_CLOSE)):
            return 0
        radius = 2.0**-9
        with suppress(NoSeries):
            while radius < 1 and cancels(radius):
                radius *= 2
        return radius

    def power(self, expr: sp.Expr) -> float | None:
        """The whole or half power of t that the formula is near the point. None if it is no such power."""
        (near,), (nearer,) = (self.values([expr], t, 30) for t in (_CLOSE, _CLOSE / 2))
        slope = float((near / nearer).log()) / math.log(2)
        is_simple = abs(slope) < 50 and abs(2 * slope - round(2 * slope)) < 1e-3
        return round(2 * slope) / 2 if is_simple else None

    def polynomial(self, expr: sp.Expr, power: float, radius: float, *, two_sided: bool) -> Polynomial:
        """The one with the largest radius, up to this, at which few enough terms give every digit."""
        for step in range(_SHRINKINGS):
            with suppress(NoSeries), precision(BITS):
                reach = float(f"{radius * 0.6**step:.2g}")
                return Polynomial(self._interpolant(expr, power, reach, two_sided), power, reach, two_sided)
        raise NoSeries

    def _interpolant(self, expr: sp.Expr, power: float, radius: float, two_sided: bool) -> tuple[float, ...]:
        local = arb_poly([0, 1 / arb(radius)] if two_sided else [-1, 2 / arb(radius)])
        nodes, transform = _chebyshev()
        distances = [((node - local[0]) / local[1]).mid() for node in nodes]
        values = [[self.values([expr], t)[0] / t ** arb(power)] for t in distances]
        series = (transform * arb_mat(values)).entries()
        least = min(abs(float(value)) for (value,) in values)
        length = 1 + max(k for k, c in enumerate(series) if not abs(float(c)) < 2.0**-56 * least)
        if length > _NODES - 3:
            raise NoSeries
        # A derivative needs a term more.
        total = sum(
            (c * arb_poly(fmpz_poly.chebyshev_t(k)) for k, c in enumerate(series[: length + 1])), arb_poly()
        )
        powers = total(local).coeffs()
        sizes = [abs(float(c)) * radius**k for k, c in enumerate(powers)]
        close = self.values([expr], _CLOSE)[0] / arb(_CLOSE) ** arb(power)
        if sum(sizes) > _LOSS * least or not abs(total(local(arb(_CLOSE))) - close) < 1e-15 * abs(close):
            raise NoSeries
        return tuple(float(c) if size > 1e-30 * least else 0.0 for c, size in zip(powers, sizes, strict=True))


@cache
def _chebyshev() -> tuple[list[arb], arb_mat]:
    """The nodes, and the matrix that takes values at them to Chebyshev coefficients."""
    angles = [arb(2 * j + 1) / (2 * _NODES) for j in range(_NODES)]
    rows = [[(k * angle).cos_pi() * (2 if k else 1) / _NODES for angle in angles] for k in range(_NODES)]
    return [angle.cos_pi() for angle in angles], arb_mat(rows)


class Local(NamedTuple):
    """A formula near a point, on one side or both: `logs` + exp(`growth`) times the polynomial."""

    side: int
    polynomial: Polynomial
    growth: sp.Expr
    logs: sp.Expr


@lru_cache(maxsize=512)
def in_one_symbol(
    expr: sp.Expr,
    place: SingularPlace,
    sides: tuple[int, ...],
    growths: tuple[sp.Expr, ...],
    least: float,
    absolute: bool,
) -> tuple[Local, ...]:
    """Polynomials that reach as far as the formula cancels, and `least` far in any case.

    Each of the `growths` is an exponent that may have to be divided out. If only the `absolute` error
    matters, terms that stay small may cancel as they like.
    """
    found: list[Local] = []
    for side in sides:
        with suppress(NoSeries):
            approach = NearbyValues(place, side)
            if radius := max(approach.reach_of_cancellation(expr, absolute=absolute), least):
                found.append(
                    _local(approach, expr, growths, radius, may_be_two_sided=side == sides[0] != sides[-1])
                )
                if found[-1].polynomial.is_two_sided:
                    break
    return tuple(found)


def _local(
    approach: NearbyValues,
    expr: sp.Expr,
    growths: Sequence[sp.Expr],
    radius: float,
    *,
    may_be_two_sided: bool,
) -> Local:
    for growth in growths:
        rest = expr * sp.exp(-growth)
        if (power := approach.power(rest)) is not None:
            two_sided = may_be_two_sided and _is_mirrored(approach, rest, power)
            polynomial = approach.polynomial(rest, power, radius, two_sided=two_sided)
            return Local(approach.side, polynomial, growth, sp.S.Zero)
    logs = logarithmic_terms(expr, approach.place, approach.side) if expr.has(sp.Function) else sp.S.Zero
    if logs == 0 or (power := approach.power(expr - logs)) is None:
        raise NoSeries
    return Local(
        approach.side, approach.polynomial(expr - logs, power, radius, two_sided=False), sp.S.Zero, logs
    )


def _is_mirrored(approach: NearbyValues, expr: sp.Expr, power: float) -> bool:
    """Whether one power series serves on both sides, as far as its first two terms show."""
    if power % 1:
        return False
    try:
        left, right, far = (
            approach.values([expr], k * _CLOSE)[0] / (k * _CLOSE) ** power for k in (-1, 1, 3)
        )
    except NoSeries:
        return False
    with precision(BITS):
        return bool(abs(left - 2 * right + far) < 1e-10 * abs(right))
