"""Integrands in the form in which they were declared.

The canonical form multiplies sums out, so that 1 − (1 − e^−u)^a becomes (e^(au) − (e^u − 1)^a)/e^(au). That finds
closed forms, but an open integral written so is long, loses its digits in the tails, and hides the peaks of a
mixture. Here each sum and each function of the variables is *kept whole*, as one generator. Such values are equal
to the canonical ones, and can be differentiated and substituted into as they are.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sympy
from sympy import Expr

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.functions import FUNCTIONS
from jeffreys_sym.algebra.generators import FAILURES, Bounds, Generator, Head, Unknown, side_of
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance
from jeffreys_sym.functions.derivatives import derivative

SIGN_WORK = 1_000
"""What the sign of one kept generator may cost. Without a sign it is merely written inside an `Abs`."""

_CORNERS = (sympy.Max, sympy.Min, sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling)


def moving_generators(field: Field, value: Rat) -> list[int]:
    """The generators of a value that hold a variable of integration, which is a symbol with no name."""
    named = {gen for symbol in field.symbols.values() for gen in symbol.gens}
    return sorted(gen for gen in value.gens if field.gens[gen].uses - named)


def terms_in_variables(field: Field, value: Rat) -> list[Rat]:
    """The value as a sum with one term for each product of functions of the variables."""
    gens = moving_generators(field, value)
    return [c * monomial(gens, degrees) for degrees, c in value.collect(gens).items()]


class _Kept(Head):
    """A sum, or a function that the canonical form writes with sums, such as cosh. `data` is `Add` or that function."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        if data is sympy.Add:
            return _kept_sum(field, field.reduce(total(args)))
        with suppress(Unknown):
            value = FUNCTIONS[data](field, *args)
            if not any(
                factor.length > 1 and moving_generators(field, factor) for factor in field.factored(value)[1]
            ):
                return value
        return field.generator(self, *args, data=data)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        if own.data is sympy.Add:
            return ONE
        names = [sympy.Dummy(real=True) for _ in own.args]
        slope = derivative(own.data(*names), names[place])
        if slope.has(sympy.Derivative, sympy.meijerg):
            raise Unknown
        return DeclaredConverter(field, dict(zip(names, own.args, strict=True))).terms(slope)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        for unfold in (opened, canonical):
            with suppress(Undecided, *FAILURES), allowance(SIGN_WORK):
                value = unfold(field, own.value)
                if sign := field.sign(value):
                    below_one = sign == field.sign(1 - value) == 1
                    return (ZERO, ONE) if below_one else side_of(ZERO, sign, (None, None))
        return None, None

    def written(self, args: list[Expr], data: Any) -> Expr:
        return data(*args)


KEPT = _Kept()


def _kept_sum(field: Field, value: Rat) -> Rat:
    """A constant times a kept sum. One of its terms is free of the parameters, so that a scale drops out of it."""
    gens = moving_generators(field, value)
    coefficients = list(value.collect(gens).values())
    if len(coefficients) < 2:
        return value
    below = value.denom.collect(gens)
    constants = [c * value.denom / below[max(below)] for c in coefficients]
    signed = (c * sign for c in sorted(constants, key=lambda c: len(c.gens)) if (sign := field.sign(c)))
    # As one argument, 1 ± erf is written as the tail that it is.
    is_tail = len(value.gens) == 1 and field.gens[gens[0]].head.has_tails
    scale = next(signed, ONE) if is_tail or all(c.gens for c in constants) else ONE
    value /= scale
    terms = [value] if is_tail else terms_in_variables(field, value)
    return scale * field.generator(KEPT, *terms, data=sympy.Add)


def opened(field: Field, value: Rat) -> Rat:
    """With the kept generators multiplied out, except inside a log, a power or another function."""

    def image(own: Generator) -> Rat:
        if own.data is sympy.Add:
            return opened(field, total(own.args))
        return canonical(field, own.value)

    return _composed(field, value, "opened", lambda own: image(own) if own.head is KEPT else own.value)


def canonical(field: Field, value: Rat) -> Rat:
    """The same value with nothing kept whole, as the kernels and the series need it."""

    def image(own: Generator) -> Rat:
        args = tuple(canonical(field, arg) for arg in own.args)
        if own.head is KEPT:
            return total(args) if own.data is sympy.Add else FUNCTIONS[own.data](field, *args)
        return own.value if args == own.args else own.head.apply(field, args, own.data)

    return _composed(field, value, "canonical", image)


def _composed(field: Field, value: Rat, purpose: str, image: Callable[[Generator], Rat]) -> Rat:
    images = {}
    for gen in sorted(value.gens):
        if (key := (purpose, gen)) not in field.memo:
            field.memo[key] = image(field.gens[gen])
        if field.memo[key].lone != gen:
            images[gen] = field.memo[key]
    result = value.compose(images)
    field.spend(result.length // 8)
    return result


class DeclaredConverter(Converter):
    """Converts expressions with their sums and functions kept whole, wherever these hold the variables."""

    def __init__(self, field: Field, values: dict[sympy.Basic, Rat], plain: Converter | None = None) -> None:
        super().__init__(field, values)
        self.plain = plain or Converter(field, values)
        self._variables = {symbol for symbol, value in values.items() if moving_generators(field, value)}

    @staticmethod
    def beside(plain: Converter) -> DeclaredConverter:
        """The converter with the same values for its symbols."""
        values = {symbol: value for symbol, value in plain.seen.items() if symbol.is_Symbol}
        return DeclaredConverter(plain.field, values, plain)

    def terms(self, expr: Expr) -> Rat:
        """The value, with its outermost sum not kept."""
        return total(map(self, sympy.Add.make_args(expr)))

    def holds(self, condition: sympy.Basic) -> bool:
        return self.plain.holds(condition)

    def _convert(self, expr: Expr) -> Rat:
        if not expr.free_symbols & self._variables or isinstance(expr, _CORNERS):
            return self.plain(expr)
        self._open_exponent(expr)
        if expr.is_Add or expr.func in FUNCTIONS:
            return KEPT(self.field, *map(self.terms, expr.args), data=expr.func)
        return super()._convert(expr)

    def _split(self, expr: Expr) -> tuple[Rat, Rat]:
        self._open_exponent(expr)
        return super()._split(expr)

    def _open_exponent(self, expr: Expr) -> None:
        """The terms of an exponent stay apart, so that exponentials multiply and cancel."""
        if expr.is_Pow or isinstance(expr, sympy.exp):
            self.seen[expr.exp] = self.terms(expr.exp)
