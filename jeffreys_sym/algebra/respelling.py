"""Equal values in other generators, for printing. The results are not canonical."""

from __future__ import annotations

import itertools

from jeffreys_sym.algebra.circular_functions import COS, SIN, added, turn, whole_turn
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import EXP, LOG, POWERS, ROOT
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product, total

# Finding the largest exponential of a sum compares every pair, so a sum with more is left as it is.
MOST_EXPONENTIALS = 12
# An exponent is sought as a combination of this many earlier ones. The search is exponential in their number.
MOST_BASIS = 4


def with_neighbours(field: Field, value: Rat) -> Rat:
    """Swap generators for their neighbours, such as Γ(z) for Γ(z + 1)/z, while that shortens the value."""

    def term_count(candidate: Rat) -> int:
        return sum(factor.length for factor in field.factored(candidate)[1])

    waiting, tried = sorted(value.gens), set(value.gens)
    while waiting:
        own = field.gens[waiting.pop()]
        for spelling in own.head.respellings(field, own, value):
            other = value.compose({own.index: spelling})
            if spelling.gens & field.relations.keys():
                other = field.reduce(other)
            if term_count(other) < term_count(value):
                waiting += sorted(spelling.gens - tried)
                tried |= spelling.gens
                value = other
                break
    return value


def with_whole_angles(field: Field, value: Rat) -> Rat:
    """Put sums of angles that were declared, such as ωt + φ, together again where that is shorter."""
    for angle in field.memo.get("angles", ()):
        waves = [own for gen in sorted(value.gens) if (own := field.gens[gen]).head in (COS, SIN)]
        parts = [own.args[0] for own in waves if own.args[0] != angle]
        sides = [(p, s) for p in parts for s in (1, -1) if (angle - p * s).length < angle.length]
        if sides and field.uses(angle) <= field.uses(value):
            part, side = sides[0]
            cos, sin = added(whole_turn(field, angle), turn(field, part * side - angle))
            images = {
                own.index: cos if own.head is COS else sin * side for own in waves if own.args[0] == part
            }
            other = field.reduce(value.compose(images))
            value = min(value, other, key=lambda own: own.length + own.denom.length)
    return value


def as_product_of_roots(field: Field, value: Rat) -> Rat | None:
    """a − 2√(ab) + b as (√a − √b)²."""
    roots = [own for g in value.gens if (own := field.gens[g]).head is ROOT and own.data == 2]
    bases = {own.args[0].lone: own.value**2 for own in roots if own.args[0].lone in value.gens}
    if value.length != 3 or not bases or any(field.sign(Rat.generator(g or 0)) != 1 for g in bases):
        return None
    other = value.compose({gen: square for gen, square in bases.items() if gen is not None})
    return other if list(field.factored(other)[1].values()) == [2] else None


def with_decay(field: Field, value: Rat) -> Rat:
    """Divide each sum by its largest exponential, so that e^r − 1 becomes e^r·(1 − e^(−r))."""
    logs = {g: field.log(Rat.generator(g)) for g in sorted(value.gens) if field.gens[g].head in POWERS}
    # A power of c belongs with the exponentials only beside exp(log²c).
    squared = {g for log in logs.values() for g in log.gens if log.degree(g) > 1}
    gens = [
        gen for gen, log in logs.items() if all(field.gens[g].head is not LOG for g in log.gens - squared)
    ]
    if not gens:
        return value
    number, factors = field.factored(value)
    basis: list[Rat] = []
    result = Rat.of(number)
    for factor, power in sorted(factors.items(), key=lambda item: item[0].length):
        terms: dict[Rat, Rat] = {}
        for degrees, coefficient in factor.collect(gens).items():
            exponent = field.reduce(field.log(monomial(gens, degrees)))
            terms[exponent] = terms.get(exponent, ZERO) + coefficient
        if 1 < len(terms) <= MOST_EXPONENTIALS:
            top = next((a for a in terms if all(field.sign(a - b) in (0, 1) for b in terms)), None)
            if top is not None:
                # The slowest decay first, so that the faster ones become its powers.
                order = sorted(terms, key=lambda a: sum(field.sign(b - a) == 1 for b in terms))
                factor = field.exp(top) * total(terms[a] * _in_basis(field, basis, a - top) for a in order)
        result *= factor**power
    return result


def _in_basis(field: Field, basis: list[Rat], exponent: Rat) -> Rat:
    """exp(exponent) as a product of small powers of the exponentials of `basis`, or else as a new one of them."""
    if not exponent:
        return ONE
    for counts in itertools.product(range(5 if len(basis) < 3 else 3), repeat=min(len(basis), MOST_BASIS)):
        if total(b * k for b, k in zip(basis, counts, strict=False)) == exponent:
            return product(field.generator(EXP, b) ** k for b, k in zip(basis, counts, strict=False))
    basis.append(exponent)
    return field.generator(EXP, exponent)
