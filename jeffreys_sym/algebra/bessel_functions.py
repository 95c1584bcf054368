"""The modified Bessel functions as generators. Orders that differ by integers share two generators."""

from __future__ import annotations

from math import factorial
from typing import Any, cast

import sympy

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT, representative
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, euler, pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total


class _Bessel(Head):
    """I (growth = 1) or K (growth = −1) of (order, z)."""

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

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return (sympy.besseli if self.growth > 0 else sympy.besselk)(*args, evaluate=False)

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        nu = own.args[0]
        if field.sign(large) != 1:
            raise Unknown
        series = total(
            rising(HALF - nu, k) * rising(HALF + nu, k) / (factorial(k) * (2 * self.growth * large) ** k)
            for k in range(order)
        )
        scale = field.sqrt(2 * large * pi(field) ** self.growth)
        return field.exp(large * self.growth) / scale * (series + error / large**order)

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        nu = own.args[0]
        if self.growth > 0:
            series = total(
                (small**2 / 4) ** k / (factorial(k) * GAMMA(field, nu + k + 1)) for k in range(order)
            )
            return field.power(small / 2, nu) * (series + error * small ** (2 * order))
        if not nu:
            return -field.log(small / 2) - euler(field) + error * small
        size = nu * field.signs.decide(nu)
        gap = field.power(small, size) + small
        return GAMMA(field, size) / 2 * field.power(small / 2, -size) * (1 + error * gap)


BESSEL_I, BESSEL_K = _Bessel(1), _Bessel(-1)
