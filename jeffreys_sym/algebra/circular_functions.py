"""Sines, cosines and their inverses as generators. Sums of angles are expanded."""

from __future__ import annotations

from typing import Any

import sympy
from flint import fmpq

from jeffreys_sym.algebra.field import Field, Relation, quotient
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, pi, side_of
from jeffreys_sym.algebra.polynomials import Number
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, total
from jeffreys_sym.budget import TooLarge

Turn = tuple[Rat, Rat]  # (cos, sin)
MOST_MULTIPLE = 12
# Each summand of an angle doubles the terms of its cosine.
MOST_TERMS = 256


def turn(field: Field, angle: Rat) -> Turn:
    """The cosine and sine of an angle."""
    result = ONE, ZERO
    for number, term in field.summands(field.reduce(angle)):
        result = added(result, _turn_of_term(field, number, term))
        if result[0].length > MOST_TERMS:
            raise TooLarge
    return result


def added(a: Turn, b: Turn) -> Turn:
    """The sum of two angles, which is the product of two complex numbers."""
    return a[0] * b[0] - a[1] * b[1], a[1] * b[0] + a[0] * b[1]


def _multiple(single: Turn, count: int) -> Turn:
    result = ONE, ZERO
    for _ in range(abs(count)):
        result = added(result, single)
    return result[0], result[1] * (1 if count > 0 else -1)


def _turn_of_term(field: Field, number: Number, term: Rat) -> Turn:
    if term == pi(field) and 12 % number.q == 0:
        two, three = field.sqrt(Rat.of(2)), field.sqrt(Rat.of(3)) if number.q % 3 == 0 else ZERO
        units = {1: (-ONE, ZERO), 2: (ZERO, ONE), 3: (HALF, three / 2), 4: (two / 2, two / 2)}
        units |= {6: (three / 2, HALF), 12: (two * (three + 1) / 4, two * (three - 1) / 4)}
        cos, sin = _multiple(units[int(number.q)], int(number.p % (2 * number.q)))
        return field.reduce(cos), field.reduce(sin)
    if term.lone is not None and number.q == 1 and abs(number) <= MOST_MULTIPLE:
        own = field.gens[term.lone]
        if own.head is ARCTAN:
            slope, count = own.args[0], int(number.p)
            cos, sin = _multiple((ONE, slope), count)
            scale = field.power(1 + slope**2, Rat.of(fmpq(-abs(count), 2)))
            return cos * scale, sin * scale
        if own.head is ARCSIN:
            return _multiple((field.sqrt(1 - own.args[0] ** 2), own.args[0]), int(number.p))
    unit = field.memo.setdefault(("unit of angle", term), abs(number))
    if (number / unit).q != 1 or abs(number / unit) > MOST_MULTIPLE:
        unit = abs(number)
    return _multiple(whole_turn(field, term * unit), int((number / unit).p))


def whole_turn(field: Field, angle: Rat) -> Turn:
    """The generators of just this angle."""
    cos, sin = field.generator(COS, angle), field.generator(SIN, angle)
    field.relations[max(sin.gens)] = Relation(2, 1 - cos**2)
    return cos, sin


def within(field: Field, angle: Rat, low: Number, high: Number) -> bool:
    """Whether the angle is provably between low·π and high·π."""
    return field.sign(angle - pi(field) * low) == 1 and field.sign(pi(field) * high - angle) == 1


class _Cos(Head):
    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        return turn(field, args[0])[0]

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return -turn(field, own.args[0])[1]

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def bounds(self, field: Field, own: Generator) -> Bounds:
        angle, half = own.args[0], fmpq(1, 2)
        side = (
            1 if within(field, angle, -half, half) else -1 if within(field, angle, half, 3 * half) else None
        )
        return side_of(ZERO, side, (-ONE, ONE))

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.cos(args[0])

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        for side in (1, -1):
            if within(field, own.args[0] * side, 0, 1):
                return (pi(field) / 2 - ARCSIN(field, value)) * side
        raise Unknown


class _Sin(Head):
    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        return turn(field, args[0])[1]

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return turn(field, own.args[0])[0]

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def bounds(self, field: Field, own: Generator) -> Bounds:
        angle = own.args[0]
        side = 1 if within(field, angle, 0, 1) else -1 if within(field, angle, -1, 0) else None
        return side_of(ZERO, side, (-ONE, ONE))

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.sin(args[0])

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        if not within(field, own.args[0], fmpq(-1, 2), fmpq(1, 2)):
            raise Unknown
        return ARCSIN(field, value)


class _Inverse(Head):
    """An odd inverse function, with values between ±π/2."""

    def _of_angle(self, cos: Rat, sin: Rat) -> Rat:
        raise NotImplementedError

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        z = field.reduce(args[0])
        if not z:
            return ZERO
        if z.leading < 0:
            return -self(field, -z)
        half = fmpq(1, 2)
        angles = [pi(field) / k for k in (2, 4, 3, 6)] if not field.uses(z) else []
        for gen in sorted(z.gens):
            if field.gens[gen].head in (COS, SIN):
                angle = field.gens[gen].args[0]
                angles += [a for a in (angle, pi(field) / 2 - angle) if within(field, a, -half, half)]
        for angle in angles:
            try:
                exact = self._of_angle(*turn(field, angle))
            except Singular:
                continue
            for side in (1, -1):
                if field.is_zero(exact * side - z):
                    return angle * side
        pi(field)  # the bounds must be older than the generator
        return field.generator(self, z)

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return side_of(ZERO, field.sign(own.args[0]), (-pi(field) / 2, pi(field) / 2))

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        return self._of_angle(*turn(field, value))


class _Arctan(_Inverse):
    def _of_angle(self, cos: Rat, sin: Rat) -> Rat:
        return quotient(sin, cos)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return 1 / (1 + own.args[0] ** 2)

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.atan(args[0])

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        series = total(fmpq((-1) ** k, 2 * k + 1) / large ** (2 * k + 1) for k in range(order))
        return pi(field) / 2 * field.signs.decide(large) - series + error / large ** (2 * order + 1)


class _Arcsin(_Inverse):
    def _of_angle(self, cos: Rat, sin: Rat) -> Rat:
        return sin

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return 1 / field.sqrt(1 - own.args[0] ** 2)

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.asin(args[0])


COS, SIN, ARCTAN, ARCSIN = _Cos(), _Sin(), _Arctan(), _Arcsin()
