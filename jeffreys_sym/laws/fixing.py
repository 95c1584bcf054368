"""Setting parameters to values, or making them known constants."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.domains import Domain, limit_at
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Expression, Name
from jeffreys_sym.laws.law import Law, Repeats
from jeffreys_sym.laws.normalising import normalised
from jeffreys_sym.parsing import Scope, read_expression, read_names, write_values
from jeffreys_sym.results.restricting import restricted

T = TypeVar("T")


def named(values: Mapping[Name, T], scope: Scope, allowed: Domain, role: str) -> dict[Symbol, T]:
    """The mapping with its keys read as names, each of which must be in `allowed`."""
    symbols = read_names(list(values), scope)
    if len(symbols) != len(values):
        raise InputError("Give each name its own value.")
    for symbol in symbols:
        if symbol not in allowed.symbols:
            raise InputError(
                f"{symbol} is not {role}. Those are: {', '.join(map(str, allowed.symbols)) or 'none'}."
            )
    return dict(zip(symbols, values.values(), strict=True))


def fixed(law: Law, sources: Mapping[Name, Expression | None]) -> Law:
    """The law with some symbols set to values. A parameter whose value is `None` becomes a known constant."""
    given = named(sources, law.scope, law.ambient, "a parameter or a known constant")
    scope, values = law.scope, {}
    for symbol, source in given.items():
        if source is not None:
            values[symbol], scope = read_expression(source, scope, new_names=not isinstance(source, str))
    banned = {*values, *law.support.symbols}
    for symbol, value in values.items():
        if clash := sorted(map(str, value.free_symbols & banned)):
            raise InputError(f"The value of {symbol} uses {clash[0]}. It may use only names that stay.")
    new = sorted({s for v in values.values() for s in v.free_symbols} - set(law.ambient.symbols), key=str)
    ambient = restricted(law.ambient + Domain.assumed(new), values)
    stay = [s for s in law.params.symbols if s not in given]
    params, known = ambient.parted(stay)
    known = replace(known, ranges=tuple(sorted(known.ranges, key=lambda r: r.symbol in law.params.symbols)))
    scope = Scope.of([s for s in scope.symbols.values() if s not in values], scope.outer)
    result = replace(at_values(law, values, ambient), params=params, known=known, scope=scope)
    if law.repeats:
        varying = tuple(s for s in law.repeats.varying if s not in values)
        count, copies = law.repeats.count.subs(values), law.repeats.copies.subs(values)
        result = replace(
            result, repeats=Repeats(count, varying, copies) if varying else Repeats(count * copies)
        )
    return result


def at_values(law: Law, values: Mapping[Symbol, Expr], ambient: Domain) -> Law:
    """The law at these values, or its limit if the formula is 0/0 there, as the extreme value law's is at ξ = 0."""
    result = law.xreplace(values)
    if not result.density.has(sympy.nan, sympy.zoo):
        return result
    if (density := limit_at(law.density, values, ambient + result.support)) is None:
        given = write_values(values)
        raise InputError(f"The density is undefined at {given}.", "Declare that case as a law of its own.")
    return normalised(
        replace(result, density=density, total=sympy.S.One, params=Domain(), known=ambient), False
    )
