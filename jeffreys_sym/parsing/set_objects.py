"""Ranges given as SymPy objects, alone or mixed with text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import Basic, Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import size_limits
from jeffreys_sym.parsing.clauses import Claim, Clause, TextRanges, stand_in
from jeffreys_sym.parsing.number_sets import SIGNS, Span, consecutive, signed_span
from jeffreys_sym.parsing.objects import UserSymbols, as_sympy, name_of, rebuilt
from jeffreys_sym.parsing.syntax import Text
from jeffreys_sym.parsing.writing import write_ranges, write_text

_SEQUENCES = (list, tuple, sp.Tuple)


def assumed(symbol: Symbol) -> Span:
    """The set that a symbol's assumptions give it."""
    sign = next((word for word in SIGNS if getattr(symbol, f"is_{word}")), None)
    return signed_span(sign, bool(symbol.is_integer))


def parts_of(source: Any, role: str, users: UserSymbols) -> list[TextRanges | Clause]:
    """The texts and the clauses in a `support`, `params` or `known`."""
    parts = []
    for part in _Objects(role, users).parts(source):
        parts.append(part)
        if len(parts) > 10 * size_limits.MAX_SYMBOLS:
            raise size_limits.past_limit(f"The number of names in {role}", size_limits.MAX_SYMBOLS)
    return parts


class _Objects:
    def __init__(self, role: str, users: UserSymbols) -> None:
        self.role, self.users = role, users

    def parts(self, source: Any, depth: int = 0) -> Iterator[TextRanges | Clause]:
        if isinstance(source, Domain):
            source = write_ranges(source)
        if isinstance(source, str):
            if source.strip():
                yield TextRanges(Text(source, self.role))
        elif isinstance(source, Symbol):
            yield Clause.of(self._value(source), assumed(source), source.name)
        elif isinstance(source, Mapping | sp.Dict):
            for symbol, values in source.items():
                yield self._member(symbol, values)
        elif isinstance(source, _SEQUENCES) and self._is_triple(source):
            yield self._member(source[0], tuple(source[1:]))
        elif isinstance(source, _SEQUENCES) and len(source) == 2 and isinstance(source[1], sp.Set):
            yield self._member(*source)
        elif isinstance(source, _SEQUENCES) and depth < size_limits.MAX_NESTING:
            for item in source:
                yield from self.parts(item, depth + 1)
        elif isinstance(source, sp.And):
            yield from self.parts(sorted(source.args, key=sp.default_sort_key), depth + 1)
        elif isinstance(source, sp.Contains):
            yield self._member(*source.args)
        elif isinstance(source, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            yield from self._inequality(source)
        elif source is True or source is S.true or source is S.false:
            raise InputError(
                f"An inequality in {self.role} is already {source}, by its symbol's assumptions, so the "
                "symbol is lost. Give the symbol itself, or (symbol, low, high)."
            )
        elif source is not None:
            raise InputError(
                f"Cannot read a {type(source).__name__} as {self.role}. Give text such as 'x > 0', or a "
                "list of symbols, of (symbol, low, high) or of inequalities, or a dict from symbols to sets."
            )

    def _is_triple(self, source: Any) -> bool:
        """(x, 0, oo) is a range. Three symbols are three names, except as a tuple for the support."""
        if len(source) != 3 or not isinstance(source[0], Symbol):
            return False
        if all(isinstance(item, Symbol) for item in source):
            return self.role == "the support" and not isinstance(source, list)
        return not any(
            isinstance(item, (str, Mapping, *_SEQUENCES))
            or (isinstance(item, Basic) and not isinstance(item, Expr))
            for item in source[1:]
        )

    def _value(self, source: Any) -> Expr:
        value = as_sympy(source, f"a bound in {self.role}")
        return rebuilt(value, {symbol: stand_in(name) for symbol, name in self.users.meet(value).items()})

    def _member(self, symbol: Any, values: Any) -> Clause:
        if isinstance(symbol, str):
            symbol, own = stand_in(name_of(Symbol(symbol))), False
        elif not (own := isinstance(symbol, Symbol)):
            raise InputError(f"{symbol} in {self.role} is not a symbol. Give a range to each symbol.")
        span = self._span(symbol, values)
        span = replace(span, integer=span.integer or bool(symbol.is_integer))
        written = f"{symbol.name} from {write_text(span.low)} to {write_text(span.high)}"
        if span.integer and isinstance(values, sp.Interval):
            clause = Clause.of(self._value(symbol), replace(span, integer=False), written)
            return replace(clause, integer=True)
        return Clause.of(self._value(symbol) if own else symbol, span, written)

    def _span(self, symbol: Symbol, values: Any) -> Span:
        if isinstance(values, _SEQUENCES) and len(values) == 2:
            return Span(self._value(values[0]), self._value(values[1]))
        if isinstance(values, sp.Interval):
            closed = (not values.left_open, not values.right_open)
            return Span(self._value(values.start), self._value(values.end), closed)
        if isinstance(values, sp.Range | range) and values.step == 1:
            return Span(self._value(values.start), self._value(values.stop) - 1, integer=True)
        if isinstance(values, sp.FiniteSet | set | frozenset):
            numbers = sorted(map(self._value, values), key=sp.default_sort_key)
            return consecutive(numbers, f"{symbol} in {numbers}")
        for named, sign in ((S.Naturals, "positive"), (S.Naturals0, "nonnegative"), (S.Integers, None)):
            if values is named:
                return signed_span(sign, True)
        raise InputError(
            f"Cannot use {values} as the range of {symbol}. Give an Interval that is not empty, a Range of "
            "step 1, consecutive integers, S.Reals, S.Integers, S.Naturals, S.Naturals0 or (low, high)."
        )

    def _inequality(self, relation: Basic) -> Iterator[Clause]:
        left, right = relation.args
        subject = left.args[0] if isinstance(left, sp.Abs) else left
        claims = []
        if subject.is_Symbol:
            claims.append((subject, Claim.LIKELY if right.is_Symbol else Claim.FIRM))
        if right.is_Symbol:
            claims.append((right, Claim.NONE if claims else Claim.FIRM if left.is_number else Claim.LOOSE))
        yield Clause(
            (self._value(relation.lts), self._value(relation.gts)),
            (isinstance(relation, sp.Le | sp.Ge),),
            tuple((self._value(symbol), claim) for symbol, claim in claims),
            str(relation),
        )


def check_assumptions(domain: Domain, users: UserSymbols) -> None:
    """Refuse a range that is wider than the assumptions on the user's symbol allow."""
    for r in (r for r in domain.ranges if r.symbol.name in users.by_name):
        given = assumed(users.by_name[r.symbol.name])
        if any(
            gap.is_number and gap.is_extended_negative for gap in (r.low - given.low, given.high - r.high)
        ):
            raise InputError(
                f"The range of {r.symbol} is wider than its assumptions allow, and SymPy may have used them "
                "already. Make the symbol without assumptions, or narrow the range."
            )
