"""Two laws to be compared."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy
from sympy import S, Symbol

from jeffreys_sym.domains import Domain, symbol_for
from jeffreys_sym.errors import InputError
from jeffreys_sym.laws.fixing import at_values, named
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.transformed import peeled
from jeffreys_sym.parsing import Scope, read_expression, write_ranges, write_values
from jeffreys_sym.results.restricting import restricted


@dataclass(frozen=True)
class Pair:
    """The second law is written in the first one's parameters, in primed ones, and in the known constants."""

    first: Law
    second: Law
    params: Domain
    primed: Domain
    known: Domain
    scope: Scope
    one_family: bool = True
    """Whether the second law is the first at other values, so that the two can coincide."""
    declared: Pair | None = None
    """The pair as it was declared, if both laws have been taken to a simpler variable."""

    @property
    def ambient(self) -> Domain:
        return self.known + self.params + self.primed

    @property
    def comparable(self) -> bool:
        """False for a continuous law against a discrete one."""
        kinds = ([span.integer for span in law.support.ranges] for law in (self.first, self.second))
        return next(kinds) == next(kinds)

    def on_common_variables(self) -> tuple[Law, Law]:
        """Both laws in the same variables, which assume no sign if the supports differ."""
        first, second = self.first, in_variables_of(self.second, self.first)
        if first.support == second.support:
            return first, second
        neutral = {
            r.symbol: symbol_for(r.symbol.name, -S.Infinity, S.Infinity, r.integer)
            for r in first.support.ranges
        }
        first = first.xreplace(neutral)
        return first, in_variables_of(self.second, first)


def in_variables_of(law: Law, other: Law) -> Law:
    mapping = {a: b for a, b in zip(law.support.symbols, other.support.symbols, strict=True) if a != b}
    return law.xreplace(mapping) if mapping else law


def _primes(params: Domain, taken: set[str]) -> dict[Symbol, Symbol]:
    primes = {}
    for symbol in params.symbols:
        name = symbol.name + "'"
        while name in taken:
            name += "'"
        taken = taken | {name}
        primes[symbol] = Symbol(name, **symbol.assumptions0)
    return primes


def paired(law: Law, other: Law | Mapping[Any, Any] | None) -> Pair:
    """A law beside another, beside itself at given values, or by default beside itself at primed parameters."""
    declared, simpler = _paired(law, other), law if isinstance(other, Law) else peeled(law)
    return declared if simpler is law else replace(_paired(simpler, other), declared=declared)


def _paired(law: Law, other: Law | Mapping[Any, Any] | None) -> Pair:
    if isinstance(other, Mapping):
        return _at_values(law, other)
    if other is not None and not isinstance(other, Law):
        raise InputError(f"Cannot compare a law with a {type(other).__name__}. Give a Model or a mapping.")
    other = other or law
    if len(other.support.ranges) != len(law.support.ranges):
        raise InputError("The two laws have different numbers of variables, so they cannot be compared.")
    if law.repeats != other.repeats:
        raise InputError(
            "The two laws must be repeated alike. Call repeated() on both with the same arguments."
        )
    own = {symbol.name: symbol for symbol in (*law.ambient.symbols, *law.support.symbols)}
    for symbol in other.known.symbols:
        if symbol.name in own and own[symbol.name] not in law.known.symbols:
            raise InputError(
                f"{symbol} is a known constant of the other law but not of this one. Rename one."
            )
    shared = {s: own[s.name] for s in other.known.symbols if s.name in own}
    if {s.name for s in other.support.symbols} == {s.name for s in law.support.symbols}:
        by_name = {span.symbol.name: span for span in other.support.ranges}
        ranges = tuple(by_name[symbol.name] for symbol in law.support.symbols)
        other = replace(other, support=replace(other.support, ranges=ranges))
    # The other law's variables must not be mistaken for this law's constants.
    apart = {
        s: sympy.Dummy(s.name, **s.assumptions0) for s in other.support.symbols if s in law.ambient.symbols
    }
    mapping = shared | apart | _primes(other.params, {*own, *(s.name for s in other.known.symbols)})
    primed, their_known = other.params.xreplace(mapping), other.known.xreplace(mapping)
    stricter = [
        gap + S.Half * int(span.integer)
        for span in their_known.ranges
        if span.symbol in law.known.symbols and span != law.known[span.symbol]
        for gap in (span.symbol - span.low, span.high - span.symbol)
        if not gap.has(S.Infinity)
    ]
    known = (law.known + their_known).where(stricter)
    second = replace(other.xreplace(mapping), params=primed, known=known)
    outer = {
        s: user for s, user in other.scope.outer.items() if s in known.symbols and s not in law.scope.outer
    }
    scope = law.scope.extended((primed + known).symbols, outer)
    return Pair(law, second, law.params, primed, known, scope, one_family=other.density == law.density)


def _at_values(law: Law, given: Mapping[Any, Any]) -> Pair:
    """Against the same law with some parameters changed. Primed names may be used; other new names are constants."""
    primes = _primes(law.params, set(law.scope.symbols))
    scope, values = law.scope.extended(primes.values()), {}
    for symbol, source in named(given, law.scope, law.params, "a parameter").items():
        values[symbol], scope = read_expression(source, scope, new_names=True)
    used = {s for value in values.values() for s in value.free_symbols}
    if used & set(law.support.symbols):
        raise InputError("A parameter's value cannot depend on the variable of the law.")
    kept = [prime for prime in primes.values() if prime in used]
    new = sorted(used - {*law.ambient.symbols, *kept}, key=str)
    primed = Domain(
        tuple(law.params.xreplace({s: p for s, p in primes.items() if p in kept})[p] for p in kept)
    )
    stand_ins = {s: sympy.Dummy(s.name, **s.assumptions0) for s in law.params.symbols}
    whole = law.ambient + primed + Domain.assumed(new) + law.params.xreplace(stand_ins)
    try:
        whole = restricted(whole, {stand_ins[s]: values.get(s, s) for s in law.params.symbols})
    except InputError:
        asked = write_values(values)
        raise InputError(
            f"{asked} is outside the ranges {write_ranges(law.params)}. Choose values inside them."
        ) from None
    params, rest = whole.parted([*law.params.symbols, *kept])
    primed, params = params.parted(kept)
    second = replace(at_values(law, values, whole), params=primed, known=rest + params)
    return Pair(law, second, params, primed, rest, scope)
