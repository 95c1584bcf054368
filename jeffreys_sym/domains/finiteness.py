"""Whether a formula keeps a value on an edge of its domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sympy import Expr, S, Symbol, Tuple

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.tidy import tidy


def is_finite_at(exprs: Sequence[Expr], values: Mapping[Symbol, Expr], domain: Domain) -> bool:
    """Whether no expression is singular once each symbol in turn takes its value. Integrals count as finite."""

    def question(convert: Converter) -> bool:
        field, found = convert.field, list(map(convert, exprs))
        for symbol, value in values.items():
            found = [field.substitute(own, {max(convert(symbol).gens): convert(value)}) for own in found]
        return not Tuple(*(tidy(field, own) for own in found)).has(S.NaN, S.ComplexInfinity)

    return bool(ask(domain, question))
