"""Γ and ψ as generators. Arguments that differ by an integer share one generator."""

from __future__ import annotations

from math import factorial
from typing import Any, cast

import sympy
from flint import fmpq

from jeffreys_sym.algebra.circular_functions import turn
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.functions import FUNCTIONS
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, euler, pi, side_of
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total
from jeffreys_sym.budget import TooLarge

# Further apart than this, two arguments get separate generators.
MOST_SHIFT = 24


def representative(field: Field, arg: Rat) -> tuple[Rat, int]:
    """The member of arg + Z that stands for them all, and arg less that member."""
    whole = int(arg.constant_term().floor())
    if (number := arg.number) is not None:
        if abs(whole) > 1_000:
            raise TooLarge
        return (ONE, whole - 1) if number.q == 1 else (arg - whole, whole)
    key = ("representative", arg - whole)
    if key not in field.memo:
        field.memo[key] = whole + next((k for k in range(3) if field.sign(arg + k) == 1), 0)
    shift = whole - field.memo[key]
    return (arg - shift, shift) if abs(shift) <= MOST_SHIFT else (arg, 0)


def _duplication(field: Field, head: Head, arg: Rat, data: Any) -> Rat | None:
    """Of z, z + 1/2 and 2z, the last to be met is written with the other two. Returns that z."""

    def met(value: Rat) -> bool:
        return (head, data, value - int(value.constant_term().floor())) in field.memo

    if not met(arg):
        for z, others in ((arg / 2, (arg / 2, (arg + 1) / 2)), (arg, (arg + HALF, 2 * arg))):
            if all(map(met, others)) and arg.number is None:
                return z
        field.memo[head, data, arg - int(arg.constant_term().floor())] = True
    return None


def _useful_shifts(field: Field, arg: Rat, value: Rat) -> list[int]:
    """The shifts of an argument that could absorb a factor of the value."""
    present = field.factored(value)[1].keys()
    if arg.number is not None:
        return []
    shifts = [(1, arg), (-1, arg - 1)]
    return [k for k, factor in shifts if value.length > 1 or field.factored(factor.numer)[1].keys() & present]


def _reject_pole(arg: Rat) -> None:
    if (whole := arg.integer) is not None and whole <= 0:
        raise Singular


class _Gamma(Head):
    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        arg = field.reduce(args[0])
        _reject_pole(arg)
        if (z := _duplication(field, self, arg, data)) is not None:
            rest = self(field, z + HALF) * field.power(Rat.of(2), 2 * z - 1) / field.sqrt(pi(field))
            return self(field, 2 * z) / rest if z == arg else self(field, z) * rest
        base, shift = representative(field, arg)
        start = ONE if base == 1 else field.sqrt(pi(field)) if base == HALF else field.generator(self, base)
        return start * rising(base, shift)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return own.value * POLYGAMMA(field, own.args[0], data=0)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return (ZERO if field.sign(own.args[0]) == 1 else None), None

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[-1]]

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        if args[0].is_Add and args[0].args[0] == 1 and args[0].is_integer:
            return sympy.factorial(args[0] - 1, evaluate=False)
        return sympy.gamma(args[0], evaluate=False)

    def respellings(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        arg = own.args[0]
        return [field.generator(self, arg + k) / rising(arg, k) for k in _useful_shifts(field, arg, value)]

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        if field.sign(large) == -1:
            raise Unknown
        return field.exp(stirling(field, large, order)) * (1 + error / large ** (order | 1))


def stirling(field: Field, large: Rat, order: int) -> Rat:
    """log Γ, with an error like the next odd power of 1/z."""
    terms = (fmpq.bernoulli(k) / (k * (k - 1)) / large ** (k - 1) for k in range(2, order + 1, 2))
    return (large - HALF) * field.log(large) - large + field.log(2 * pi(field)) / 2 + total(terms)


class _Polygamma(Head):
    """ψ of order `data`."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        arg = field.reduce(args[0])
        _reject_pole(arg)
        if (z := _duplication(field, self, arg, data)) is not None:
            rest = self(field, z + HALF, data=data) + (ZERO if data else field.log(Rat.of(4)))
            if z == arg:
                return cast(Rat, self(field, 2 * z, data=data) * 2 ** (data + 1) - rest)
            return cast(Rat, (self(field, z, data=data) + rest) / 2 ** (data + 1))
        base, shift = representative(field, arg)
        if base not in (ONE, HALF):
            start = field.generator(self, base, data=data)
        elif data == 0:
            start = -euler(field) + 2 * field.log(base)
        else:
            multiple = (-1) ** (data + 1) * factorial(data) * (1 if base == 1 else 2 ** (data + 1) - 1)
            start = multiple * FUNCTIONS[sympy.zeta](field, Rat.of(data + 1))
        return start + self._gain(base, shift, data)

    @staticmethod
    def _gain(base: Rat, shift: int, order: int) -> Rat:
        steps = total((base + k) ** -(order + 1) for k in range(min(shift, 0), max(shift, 0)))
        return cast(Rat, steps * ((-1) ** order * factorial(order) * (1 if shift > 0 else -1)))

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return self(field, own.args[0], data=own.data + 1)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        if own.data == 0 or field.sign(own.args[0]) != 1:
            return None, None
        return side_of(ZERO, 1 if own.data % 2 else -1, (None, None))

    def brackets(self, field: Field, own: Generator) -> Bounds:
        """For z > 0, ψ(z) lies between log z − 1/z and log z − 1/(2z), and the derivatives lie between theirs."""
        z, n = own.args[0], own.data
        if field.sign(z) != 1:
            return None, None
        first, second = factorial(n - 1) / z**n if n else -field.log(z), factorial(n) / z ** (n + 1)
        return (first + second / 2, first + second) if n % 2 else (-first - second, -first - second / 2)

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[-1]]

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.polygamma(data, args[0], evaluate=False)

    def respellings(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        arg = own.args[0]
        return [
            field.generator(self, arg + k, data=own.data) - self._gain(arg, k, own.data)
            for k in _useful_shifts(field, arg, value)
            if k < 0 or arg.constant_term() <= 0
        ] + self._reflections(field, own, value)

    def _reflections(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        """ψ(z) = ψ(1 − z) − π·cot πz, and its derivative, where the value holds both."""
        arg, order = own.args[0], own.data
        twins = (field.gens[gen] for gen in value.gens - {own.index})
        if order > 1 or not any(
            g.head is self and g.data == order and (g.args[0] + arg).integer == 1 for g in twins
        ):
            return []
        (cos, sin), other = turn(field, pi(field) * arg), self(field, 1 - arg, data=order)
        return [(pi(field) / sin) ** 2 - other if order else other - pi(field) * cos / sin]

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        if field.sign(large) == -1:
            raise Unknown
        n, terms = own.data, order // 2
        first = factorial(n - 1) / large**n if n else -field.log(large)
        rest = total(
            fmpq.bernoulli(2 * k) * fmpq(factorial(2 * k + n - 1), factorial(2 * k)) / large ** (2 * k + n)
            for k in range(1, terms + 1)
        )
        series = first + factorial(n) / (2 * large ** (n + 1)) + rest
        return cast(Rat, series * (1 if n % 2 else -1) + error / large ** (2 * terms + 2 + n))


GAMMA, POLYGAMMA = _Gamma(), _Polygamma()
