"""The polylogarithm as a generator."""

from __future__ import annotations

from typing import Any

import sympy

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import ZETA
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, side_of
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total


class _Polylog(Head):
    """Li_s(z), for z ≤ 1."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        s, z = map(field.reduce, args)
        whole = s.integer
        if not z:
            return ZERO
        if whole is not None and -24 <= whole <= 1:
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

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.polylog(*args, evaluate=False)

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        terms = (small**k * field.power(Rat.of(k), -own.args[0]) for k in range(1, order + 1))
        return total(terms) + error * small ** (order + 1)


POLYLOG = _Polylog()
