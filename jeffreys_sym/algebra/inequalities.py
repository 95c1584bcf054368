"""Conditions on the symbols, written as SymPy inequalities."""

from __future__ import annotations

from collections.abc import Iterable

import sympy

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import SYMBOL
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
from jeffreys_sym.algebra.sign_proofs import Contradiction
from jeffreys_sym.algebra.tidy import tidy


def essential(domain: Domain, field: Field, conditions: Iterable[Rat]) -> list[Rat]:
    """Of values that must each be positive, those that the domain and the others do not imply.

    Raises `Contradiction` if they cannot all be positive.
    """
    signs = {gap: field.sign(gap) for gap in conditions}
    if any(sign in (0, -1) for sign in signs.values()):
        raise Contradiction
    kept = list(dict.fromkeys(plainer(field, gap) for gap, sign in signs.items() if sign is None))
    for place in [*range(len(kept))] * 2 if len(kept) > 1 else ():
        rest = field_over(domain.where(tidy(field, n) for k, n in enumerate(kept) if k != place and n.gens))
        gap = rest.signs.doubtful(Converter(rest)(tidy(field, kept[place])))
        if (sign := rest.sign(gap)) in (0, -1):
            raise Contradiction
        kept[place] = ONE if sign else Converter(field)(tidy(rest, gap))
    return [gap for gap in kept if gap.gens]


def plainer(field: Field, gap: Rat) -> Rat:
    """A value with the same sign, without its factors of known sign and with fewer logs and exponentials."""
    gap = field.signs.doubtful(gap)
    other = field.signs.comparable(gap)
    functions = [
        sum(bool(field.gens[g].args and field.gens[g].uses) for g in value.gens)
        for value in (other or gap, gap)
    ]
    return field.signs.doubtful(other) if other and functions[0] < functions[1] else gap


def solved(field: Field, value: Rat, besides: Rat = ZERO) -> tuple[sympy.Symbol, sympy.Expr] | None:
    """The latest symbol for which value = 0 can be solved linearly, and the solution.

    The symbols of `besides` are not solved for.
    """
    for gen in sorted(value.gens - besides.gens, reverse=True):
        if field.gens[gen].head is SYMBOL and field.moving(value, gen) == [gen] and value.degree(gen) == 1:
            rest, slope = value.coefficients(gen)
            if field.sign(slope):
                return tidy(field, Rat.generator(gen)), tidy(field, -rest / slope)
    return None


def inequality(field: Field, positive: Rat) -> sympy.Rel:
    """The inequality `positive > 0` as a person would write it, such as k > 2 or 2·a > b."""
    gen = max(positive.gens)
    if positive.gens == {gen} and positive.degree(gen) == 1:
        rest, slope = positive.coefficients(gen)
        left, edge, rising = tidy(field, Rat.generator(gen)), tidy(field, -rest / slope), slope.leading > 0
        if gen in field.integers:
            return (
                sympy.Ge(left, sympy.floor(edge) + 1) if rising else sympy.Le(left, sympy.ceiling(edge) - 1)
            )
        return (sympy.Gt if rising else sympy.Lt)(left, edge, evaluate=False)
    whole = positive.is_polynomial and positive.gens <= field.integers
    if whole:
        # Between integers, 2n − 2r − 1 > 0 is n ≥ r + 1, which is n > r.
        constant = positive.constant_term()
        unit = abs(field.factored(positive - constant)[0])
        positive = (positive - constant) / unit - (-constant / unit).floor() - 1
    strict = not whole or positive.constant_term() < 0
    positive += int(whole and strict)
    larger = total(m * c for c, m in positive.terms() if c > 0)
    sides = tidy(field, larger), tidy(field, larger - positive)
    relation = (sympy.Gt if strict else sympy.Ge)(*sides, evaluate=False)
    return relation if larger.gens else relation.reversed
