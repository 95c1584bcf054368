"""The square root of a product of positive values, as a person would print it."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from sympy import Expr

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.rational import ONE, Rat, product
from jeffreys_sym.algebra.tidy import Writer, tidy, without_leading_minus

Part = tuple[Rat, frozenset[int] | None]
"""A positive value, and the symbols that a factor must use to be kept. With `None`, all of it is kept."""
MOST_TERMS_TO_MOVE = 24
"""A denominator is not tried under the root of a longer sum, where it never makes the whole shorter."""


def root_of(field: Field, parts: Sequence[Part]) -> Expr:
    """The root of the product. Factors of unknown sign stay together, as their product is positive."""
    signed, even, roots = ONE, ONE, []
    for value, wanted in parts:
        kept, positive = wanted_factors(field, field.reduce(value), wanted)
        respelled, still = wanted_factors(field, Writer(field).respelled(kept), wanted)
        number, factors = field.factored(respelled)
        signed *= abs(number) if wanted is None else 1
        unsure = Rat.of(1 if number > 0 else -1)
        for factor, power in factors.items():
            if sign := field.sign(factor):
                signed, unsure = signed * factor**power, unsure * sign ** (power % 2)
            elif power % 2:
                unsure *= factor**power
            else:
                even *= factor ** (power // 2)
        if unsure.gens:
            roots.append((unsure, positive and still))
    signed = field.abs(signed)
    written = [_half_power(field, *root) for root in roots]
    for place, (value, positive) in enumerate(roots):
        # A denominator may read better under the root, as in √(ψ₁(a) − 1/a).
        below = product(f**k for f, k in field.factored(signed)[1].items() if k < 0 and f.gens <= value.gens)
        if positive and below.gens and value.length <= MOST_TERMS_TO_MOVE:
            inside, below = _root_of_unsigned(field, value, field.abs(below))
            before, after = written[place] * _root(field, signed), inside * _root(field, signed / below)
            twice = field.factored(below)[1].keys() & field.factored(signed / below)[1].keys()
            if not twice and sympy.count_ops(after) < sympy.count_ops(before):
                written[place], signed = inside, signed / below
    root = sympy.Mul(_root(field, signed), _size(field, even), *written)
    return without_leading_minus(root, lambda part: field.sign(Converter(field)(part)))


def _root_of_unsigned(field: Field, value: Rat, below: Rat) -> tuple[Expr, Rat]:
    """√(value·below) without its written factors of known sign, and what is then left of `below`."""
    kept = []
    for part in sympy.Mul.make_args(tidy(field, value * below)):
        factor = Converter(field)(part)
        if sign := field.sign(factor):
            below /= factor * sign
        kept.append(sign or part)
    return sympy.sqrt(sympy.Mul(*kept)), field.reduce(below)


def _root(field: Field, value: Rat) -> Expr:
    """The shorter form, unless that leaves a square under the root."""
    root = field.sqrt(value)
    apart, bases = tidy(field, root), field.factored(value)[1]
    if not root.gens & field.relations.keys() or all(
        base.lone is not None and not field.gens[base.lone].args and field.sign(base) == 1 for base in bases
    ):
        return apart  # It has no root, or only roots of positive symbols, which SymPy takes apart anyway.
    whole = sympy.sqrt(tidy(field, value))
    inside = (
        f for part in sympy.Mul.make_args(whole) if part.is_Pow and part.base.is_Mul for f in part.base.args
    )
    if any(factor.is_Pow and factor.exp.is_even for factor in inside):
        return apart
    return min(apart, whole, key=sympy.count_ops)


def wanted_factors(field: Field, value: Rat, wanted: frozenset[int] | None) -> tuple[Rat, bool]:
    """The wanted factors, and whether they are known to keep the value's sign."""
    if wanted is None:
        return value, True
    number, factors = field.factored(value)
    kept, sure = Rat.of(1 if number > 0 else -1), True
    for factor, power in factors.items():
        if field.uses(factor) & wanted:
            kept *= factor**power
        elif power % 2:
            kept, sure = kept * (field.sign(factor) or 1), sure and field.sign(factor) is not None
    return kept, sure


def _half_power(field: Field, value: Rat, positive: bool) -> Expr:
    number, factors = field.factored(value)
    if len(factors) > 1:
        return sympy.sqrt(tidy(field, value) if positive else sympy.Abs(tidy(field, value), evaluate=False))
    ((factor, power),) = factors.items()
    base = tidy(field, factor * number) if positive else sympy.Abs(tidy(field, factor), evaluate=False)
    return base ** sympy.Rational(power, 2)


def _size(field: Field, value: Rat) -> Expr:
    """|value|, with 1/|f| where SymPy would write |f|/f²."""
    odd = {f: 1 if power > 0 else -1 for f, power in field.factored(value)[1].items() if power % 2}
    sizes = (sympy.Abs(tidy(field, factor), evaluate=False) ** side for factor, side in odd.items())
    rest = value / product(factor**side for factor, side in odd.items())
    return sympy.Mul(tidy(field, rest * (1 if field.factored(rest)[0] > 0 else -1)), *sizes)
