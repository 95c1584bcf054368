"""Densities that are sums of components.

The canonical form would put such a sum over a common denominator, which is slow and in which no term peaks
any more. So a component can be kept whole, as one generator, and is then written as it was declared.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product as combinations
from math import prod
from typing import NamedTuple

import sympy

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import EXP, Bounds, Generator, Head, Singular
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, total
from jeffreys_sym.calculus.declared_forms import (
    KEPT,
    DeclaredConverter,
    canonical,
    moving_generators,
    terms_in_variables,
)
from jeffreys_sym.calculus.terms import split_log

MOST_COMPONENTS = 16
"""A product of sums is not multiplied out into more terms than this."""


class Weight(NamedTuple):
    """The function exp(log)·factor. The factor is 0 where a density vanishes."""

    log: Rat
    factor: Rat

    def whole_log(self, field: Field) -> Rat:
        return self.log + field.log(self.factor)


class Component(NamedTuple):
    """A term of a density, in the canonical form and as it was declared."""

    log: Rat
    factor: Rat
    declared: sympy.Expr


class _ComponentHead(Head):
    """exp(L), which is not split over the terms of L.

    The arguments after L serve only to write it: a factor, and the values of the declared term's symbols.
    """

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        return ZERO if place else own.value

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return ZERO, None

    def written(
        self, args: list[sympy.Expr], data: tuple[tuple[sympy.Symbol, ...], sympy.Expr]
    ) -> sympy.Expr:
        symbols, declared = data
        return args[1] * declared.xreplace(dict(zip(symbols, args[2:], strict=True)))


COMPONENT = _ComponentHead()


def components_in(field: Field, value: Rat) -> list[int]:
    """The generators of the components that a value holds, also inside its functions."""
    key = ("components", value.gens)
    if key not in field.memo:
        found = set[int]()
        for own in (field.gens[gen] for gen in value.gens):
            inside = (gen for arg in own.args for gen in components_in(field, arg))
            found.update([own.index] if own.head is COMPONENT else inside)
        field.memo[key] = sorted(found)
    gens: list[int] = field.memo[key]
    return gens


def _kept_whole(convert: Converter, component: Component) -> Rat:
    field, symbols = convert.field, tuple(sorted(component.declared.free_symbols, key=sympy.default_sort_key))
    log = component.log + field.log(component.factor)
    return COMPONENT(field, log, ONE, *map(convert, symbols), data=(symbols, component.declared))


def rescaled(field: Field, gen: int, change: Substitution, slope: Rat) -> Rat:
    """A component after a change of variable. It is a density, so it takes the slope with it and loses its scale."""
    own = field.gens[gen]
    log, factor, *values = map(change, own.args)
    return COMPONENT(field, log + field.log(slope), factor * slope, *values, data=own.data) / slope


def components_of(convert: Converter, density: sympy.Expr, variables: Sequence[int]) -> list[Component]:
    """The positive terms of a mixture. For any other density it is the density alone."""
    field = convert.field
    if variables and any(f.is_Add or f.is_Piecewise for f in sympy.Mul.make_args(density)):
        try:
            if isinstance(density, sympy.Piecewise):
                return components_of(convert, convert.branch(density), variables)
            groups = [components_of(convert, arg, variables) for arg in density.args]
        except Singular:  # the terms have a limit only together
            return [Component(*convert.split(density), density)]
        if density.is_Add:
            terms = [term for group in groups for term in group if term.factor]
            if _are_simpler_apart(field, terms, variables):
                return terms
        elif prod(map(len, groups)) <= MOST_COMPONENTS:
            columns = (zip(*parts, strict=True) for parts in combinations(*groups))
            terms = [
                Component(total(logs), product(factors), sympy.Mul(*own)) for logs, factors, own in columns
            ]
            if len(terms) == 1 or all(field.sign(term.factor) == 1 for term in terms):
                return terms
    return [Component(*convert.split(density), density)]


def _are_simpler_apart(field: Field, terms: Sequence[Component], variables: Sequence[int]) -> bool:
    """Whether positive terms are best integrated one by one.

    Kernels take a polynomial whole, and a constant plus one exponential is often the slope of a substitution.
    """

    def is_curved(term: Component) -> bool:
        return any(field.depends(part, var) for part in (term.log, term.factor.denom) for var in variables)

    if not 1 < len(terms) <= MOST_COMPONENTS or not any(map(is_curved, terms)):
        return False
    if not all(map(is_curved, terms)) and not is_intractable(field, terms, variables):
        return False
    return all(field.sign(term.factor) == 1 for term in terms)


def is_intractable(field: Field, components: Sequence[Component], variables: Sequence[int]) -> bool:
    """Whether the components' ratios hold several exponentials. No kernel divides by such a sum."""
    first, *others = components
    exponentials = {
        gen
        for other in others
        for var in variables
        for part in (
            field.exp(_moving(field, other.log - first.log, var)),
            other.factor / first.factor or ONE,
        )
        for gen in field.moving(part, var)
        if field.gens[gen].head is EXP
    }
    return len(exponentials) > 1


def _moving(field: Field, log: Rat, var: int) -> Rat:
    return log - split_log(field, log, var)[0]


def weight_of(convert: Converter, density: sympy.Expr, variables: Sequence[int]) -> Weight:
    """A density, in which the components of an intractable mixture are kept whole."""
    is_declared = isinstance(convert, DeclaredConverter)
    components = components_of(
        convert.plain if isinstance(convert, DeclaredConverter) else convert, density, variables
    )
    if len(components) == 1 and not is_declared:
        return Weight(*components[0][:2])
    if len(components) == 1 or not is_intractable(convert.field, components, variables):
        return Weight(*convert.split(density))
    if is_declared:
        terms = (_as_declared(convert, own) for own in components)
        return Weight(ZERO, KEPT(convert.field, *terms, data=sympy.Add))
    return Weight(ZERO, total(_kept_whole(convert, own) for own in components))


def _as_declared(convert: Converter, component: Component) -> Rat:
    """Squares in the exponent stay whole, unless they cancel, as in φ(z)/φ(a − z)."""
    field, (log, factor) = convert.field, convert.split(component.declared)
    squares = [term for term in terms_in_variables(field, log) if _is_square(field, term)]
    if not any(
        _is_square(field, term) for term in terms_in_variables(field, canonical(field, total(squares)))
    ):
        log += canonical(field, total(squares)) - total(squares)
    return field.exp(log) * factor


def _is_square(field: Field, term: Rat) -> bool:
    return any(term.degree(gen) == 2 for gen in moving_generators(field, term))
