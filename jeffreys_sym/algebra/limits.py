"""Limits and series of SymPy expressions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from sympy import Dummy, Expr, S, Symbol

from jeffreys_sym.algebra import asymptotics
from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter, is_opaque_in
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.algebra.tidy import tidy

T = TypeVar("T")


class Neighbourhood:
    """The values of a symbol close to a point, which lies above them if `side` is 1 and below them if it is −1."""

    def __init__(self, field: Field, symbol: Symbol, point: Expr, side: int) -> None:
        self._field, self._step = field, field.variable(ZERO)
        self._var = max(self._step.gens)
        near = side / self._step if point.is_infinite else Converter(field)(point) - self._step * side
        self._values = {symbol: near}
        self._approach = asymptotics.Approach.to(field, self._var, -1, ZERO)

    def read(self, reader: Callable[[Converter], T]) -> T:
        """What the reader finds, with each corner resolved as it is close enough to the point."""
        while True:
            try:
                return reader(Converter(self._field, self._values, self._step.gens))
            except Undecided as doubt:
                if not self._field.depends(doubt.value, self._var):
                    raise
                self._field.signs.assume(doubt.value * self._approach.sign(doubt.value))

    def limit(self, log: Rat, factor: Rat) -> Rat | float:
        """The limit of exp(log)·factor, which may be ±inf."""
        field = self._field
        if is_opaque_in(field, log, self._var) or is_opaque_in(field, factor, self._var):
            raise Unknown
        if not log:
            return asymptotics.limit(field, factor, self._var, -1, ZERO)
        return asymptotics.limit_of_product(field, log, factor, self._var, -1, ZERO)

    def series(self, value: Rat, order: int, small: Symbol) -> Expr:
        """The terms up to this power of the distance from the point, which is written as `small`."""
        if is_opaque_in(self._field, value, self._var):
            raise Unknown
        terms = tidy(self._field, self._approach.series(value, order))
        return S(terms.xreplace({tidy(self._field, self._approach.small): small}))


def limit(expr: Expr, symbol: Symbol, point: Expr, side: int, domain: Domain) -> Expr | None:
    """The one-sided limit as the symbol tends to a point. It may be ±oo, and is `None` if it was not found.

    `side` is 1 if the point lies above the symbol, as the high end of its range does, and −1 if it lies below.
    The domain is that of the other symbols, and any range that it has for this one is ignored.
    """
    return _limit(lambda convert: convert.split(expr), symbol, point, side, domain)


def limit_of_logs(
    terms: Sequence[tuple[Expr, Expr]], symbol: Symbol, point: Expr, side: int, domain: Domain
) -> Expr | None:
    """As `limit`, for the sum of weight·log |expr| over pairs (weight, expr). No product is multiplied out."""

    def reader(convert: Converter) -> tuple[Rat, Rat]:
        return ZERO, total(convert(S(weight)) * convert.log(expr) for weight, expr in terms)

    return _limit(reader, symbol, point, side, domain)


def _limit(
    reader: Callable[[Converter], tuple[Rat, Rat]], symbol: Symbol, point: Expr, side: int, domain: Domain
) -> Expr | None:
    def question(convert: Converter) -> Expr:
        near = Neighbourhood(convert.field, symbol, point, side)
        found = near.limit(*near.read(reader))
        return tidy(convert.field, found) if isinstance(found, Rat) else S(found)

    return ask(domain.parted([symbol])[1], question)


def series(
    expr: Expr, symbol: Symbol, point: Expr, side: int, order: int, domain: Domain
) -> tuple[Symbol, Expr] | None:
    """A small positive t, and the terms of the expression that are at least as large as t^order.

    The symbol is point − side·t, or side/t at an infinite point. The other arguments are those of `limit`.
    """
    small = Dummy("t", positive=True)

    def question(convert: Converter) -> tuple[Symbol, Expr]:
        near = Neighbourhood(convert.field, symbol, point, side)
        return small, near.series(near.read(lambda reader: reader(expr)), order, small)

    return ask(domain.parted([symbol])[1], question)


def limit_at(expr: Expr, values: Mapping[Symbol, Expr], domain: Domain) -> Expr | None:
    """The finite limit as symbols tend together to values from above, on a domain of the other symbols."""

    def question(convert: Converter) -> Expr:
        pinned = {symbol: convert(value) for symbol, value in values.items()}
        return tidy(convert.field, convert.at_limit(expr, pinned))

    return ask(domain, question)
