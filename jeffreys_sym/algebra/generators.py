"""The kinds of generator, and what each kind must know about itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy

from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.budget import TooLarge

if TYPE_CHECKING:
    from jeffreys_sym.algebra.field import Field

Bounds = tuple[Rat | None, Rat | None]


class Singular(ArithmeticError):
    """A function was applied at a pole, or outside the reals."""


class Unknown(Exception):
    """The algebra has no rule for this."""


# The ways in which an attempt can fail without anything being wrong with the input.
FAILURES = (Singular, Unknown, TooLarge)


@dataclass(frozen=True)
class Generator:
    index: int
    head: Head
    args: tuple[Rat, ...]
    data: Any
    uses: frozenset[int]

    @property
    def value(self) -> Rat:
        return Rat.generator(self.index)


class Head:
    """A kind of generator: the algebra's rules for one function. A rule that is left out raises `Unknown`."""

    has_tails = False
    """Whether the function runs from −1 to 1, so that 1 ± f is a tail, which is best kept as one factor."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        """The canonical form of the function at these arguments."""
        return field.generator(self, *args, data=data)

    def __call__(self, field: Field, *args: Rat, data: Any = None) -> Rat:
        key = (self, args, data)
        if key not in field.memo:
            field.spend()
            field.memo[key] = self.apply(field, args, data)
        value: Rat = field.memo[key]
        return value

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        """The derivative by the argument at `place`."""
        raise Unknown

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return None, None

    def brackets(self, field: Field, own: Generator) -> Bounds:
        """Bounds that are sharper than `bounds` and dearer, so that they are tried last."""
        return None, None

    def margins(self, own: Generator) -> list[Rat]:
        """Values that keep the function continuous for as long as they are positive."""
        raise Unknown

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        raise Unknown

    def is_smooth(self, own: Generator) -> bool:
        """Whether a Taylor series holds wherever the function and its slope are finite."""
        return True

    def respellings(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        """The generator in terms of related ones, in which `value` may be shorter."""
        return []

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        """An expansion for a last argument `large` near ±∞. `error` stands for some bounded quantity."""
        raise Unknown

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        """The same near 0, for a function that has no Taylor series there."""
        raise Unknown

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        """The last argument at which the function takes this value."""
        raise Unknown


class Unnamed(sympy.Symbol):
    """A variable that a field made for itself. It never equals a user's symbol, and its name is its index."""

    @property
    def index(self) -> int:
        return int(self.name[1:])


class _Symbol(Head):
    def margins(self, own: Generator) -> list[Rat]:
        return []

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        if isinstance(data, tuple):
            return Unnamed(f"u{data[0]}", **dict.fromkeys(data[1:], True))
        return data


class _Constant(Head):
    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return data


class _Log(Head):
    """log |f|, for an irreducible f."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        return field.log(args[0])

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return 1 / own.args[0]

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return side_of(ZERO, field.sign(own.args[0] ** 2 - 1), (None, None))

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        return field.exp(value) * field.signs.decide(own.args[0])

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.log(abs(args[0]))


class _Exp(Head):
    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        return field.exp(args[0])

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return own.value

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return side_of(ONE, field.sign(own.args[0]), (ZERO, None))

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        return field.log(value)

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return sympy.exp(args[0])


class _Root(Head):
    """|f|^(1/data), for an irreducible f. With no `data` it is |f|, for an f of unknown sign."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        return field.power(args[0], ONE / data) if data else field.abs(args[0])

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return own.value / (own.args[0] * (own.data or 1))

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return side_of(ONE, field.sign(own.args[0] ** 2 - 1), (ZERO, None))

    def inverse(self, field: Field, own: Generator, value: Rat) -> Rat:
        power: Rat = value ** (own.data or 1)
        return power * field.signs.decide(own.args[0])

    def margins(self, own: Generator) -> list[Rat]:
        return []

    def written(self, args: list[sympy.Expr], data: Any) -> sympy.Expr:
        return abs(args[0]) ** sympy.Rational(1, data or 1)


def side_of(middle: Rat, side: int | None, widest: Bounds) -> Bounds:
    if side == 1:
        return middle, widest[1]
    return (widest[0], middle) if side == -1 else widest


SYMBOL, CONSTANT, LOG, EXP, ROOT, ABS = _Symbol(), _Constant(), _Log(), _Exp(), _Root(), _Root()
POWERS = (EXP, ROOT, ABS)


def pi(field: Field) -> Rat:
    return field.generator(CONSTANT, data=sympy.pi)


def euler(field: Field) -> Rat:
    return field.generator(CONSTANT, data=sympy.EulerGamma)
