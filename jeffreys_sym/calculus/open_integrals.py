"""An integral with no closed form, as a generator of a field and as a SymPy expression."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from jeffreys_sym.algebra.building import multiplied, replaced
from jeffreys_sym.algebra.field import Field, with_exponent
from jeffreys_sym.algebra.generators import EXP, Head
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product
from jeffreys_sym.algebra.tidy import common_factor, only_factored, tidy, tidy_power
from jeffreys_sym.calculus.declared_forms import KEPT, terms_in_variables
from jeffreys_sym.calculus.shapes import Measure
from jeffreys_sym.calculus.terms import split_log
from jeffreys_sym.domains import symbol_for

MOST_TIDY_TERMS = 12
"""Regrouping a longer factor of an integrand would take most of the time of a derivation."""


@dataclass(frozen=True)
class _Integrand:
    """weight·∏ part^count under a measure. It is written only if a result holds it."""

    field: Field
    measure: Measure
    weight: Rat
    parts: frozenset[tuple[Rat, int]]

    @cached_property
    def integral(self) -> sympy.Expr:
        field, result = self.field, self._written()
        # A name must not be captured by an integral or a sum inside.
        taken = {symbol.name for symbol in (*field.symbols, *result.atoms(sympy.Symbol))}
        names: dict[sympy.Expr, sympy.Symbol] = {}
        limits = []
        for interval in self.measure.intervals:
            low, high = [
                s * sympy.oo if end is None else tidy(field, end).xreplace(names) for s, end in interval.ends
            ]
            variable = names[tidy(field, interval.value)] = bound_variable(taken, low, high, interval.integer)
            taken.add(variable.name)
            limits.append((sympy.Sum if interval.integer else sympy.Integral, (variable, low, high)))
        result = replaced(result, names)
        for operator, own in reversed(limits):
            result = operator(result, own)
        return result

    def _written(self) -> sympy.Expr:
        field, (log, weight) = self.field, with_exponent(self.field, self.measure.log, self.weight)
        # A base that has a power in the log takes its whole powers there too.
        bases = {base for var in self.measure.variables for base in split_log(field, log, var)[1]}
        for base, power in field.factored(weight)[1].items():
            if base in bases and (sign := field.sign(base)):
                log, weight = log + field.log(base) * power, weight / (base * sign) ** power
        powers = (_written_part(field, part) ** count for part, count in self.parts)
        return multiplied(tidy_power(field, log, weight), *powers)


def _written_part(field: Field, part: Rat) -> sympy.Expr:
    """A factor of an integrand. One in the declared form is a sum of simple terms, and is written as that."""
    kept = any(field.gens[gen].head is KEPT for gen in part.gens)
    if kept and len(terms_in_variables(field, part.denom)) == 1:
        return sympy.Add(*(only_factored(field, term) for term in terms_in_variables(field, part)))
    return tidy(field, part) if part.length <= MOST_TIDY_TERMS else only_factored(field, part)


def bound_variable(taken: set[str], low: sympy.Expr, high: sympy.Expr, integer: bool = False) -> sympy.Symbol:
    """A variable of integration or summation, with a name that is not taken."""
    names = (*("jklm" if integer else "uvwz"), *"abcdefgh", *(f"u{k}" for k in range(len(taken) + 1)))
    return symbol_for(next(name for name in names if name not in taken), low, high, integer)


class _Integral(Head):
    def written(self, args: list[sympy.Expr], data: _Integrand) -> sympy.Expr:
        return data.integral


INTEGRAL = _Integral()


def integral_generator(field: Field, measure: Measure, weight: Rat, parts: tuple[Rat, ...]) -> Rat:
    """The integral of weight·∏ parts under a measure. The algebra takes it for a constant, so it is only for writing."""
    if len(parts) == 1 and parts[0].length == 1:
        weight, parts = weight * parts[0], ()
    return field.generator(
        INTEGRAL, data=_Integrand(field, measure, weight, frozenset(Counter(parts).items()))
    )


def write_reduced(field: Field, value: Rat, write: Callable[[Field, Rat], sympy.Expr]) -> sympy.Expr:
    """A closed part plus multiples of integrals, with the factors that they all share taken out."""
    gens = sorted(integrals_in(field, value))
    if not gens:
        return write(field, value)
    parts = dict(_balanced(field, monomial(gens, degrees), c) for degrees, c in value.collect(gens).items())
    shared = common_factor(field, list(parts.values())) if len(parts) > 1 else ONE
    terms = (write(field, c / shared) * tidy(field, integral) for integral, c in parts.items())
    return write(field, shared) * sympy.Add(*terms)


def _balanced(field: Field, integral: Rat, coefficient: Rat) -> tuple[Rat, Rat]:
    """With a factor such as exp(1/ξ) moved into an integrand whose exponent has that pole, which it cancels."""
    if integral.lone is None:
        return integral, coefficient
    own: _Integrand = field.gens[integral.lone].data
    poles = with_exponent(field, ZERO, own.weight)[0].denom.gens - {*own.measure.variables}
    inside = product(
        base**power
        for base, power in field.factored(coefficient)[1].items()
        if base.lone is not None and field.gens[base.lone].head is EXP
        if poles & field.log(base).denom.gens
        and not any(field.gens[gen].args for gen in field.log(base).gens)
    )
    return field.generator(INTEGRAL, data=replace(own, weight=own.weight * inside)), coefficient / inside


def integrals_in(field: Field, value: Rat) -> list[int]:
    """The generators of the open integrals in a value."""
    return [gen for gen in value.gens if field.gens[gen].head is INTEGRAL]
