"""Flint's polynomials over Q: their rings, and products and factors within limits."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache, reduce
from itertools import compress
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from jeffreys_sym.budget import TooLarge, spend

Poly = Any
Number = Any  # an int or an fmpq

# Past these sizes, one product or one factorisation can take seconds.
MOST_PRODUCT_TERMS = 2_000_000
MOST_FACTORED_TERMS, MOST_FACTORED_DEGREE = 20_000, 400
# Long polynomials are charged to the budget by their length. The callers' own counts cover short ones.
PAIRS_PER_UNIT, TERMS_PER_GCD_UNIT = 2_000, 32
# Smaller blocks make the rings smaller, but more operations must first convert between two rings.
BLOCK = 16
# A ring with one of the first generators has all those before it, so that a short derivation needs few rings.
DENSE = 48
MOST_RINGS = 2_048
# Flint converts each term by a matrix. With more entries than this, Python does it faster.
MOST_PROJECTED = 5_000


@cache
def _context(size: int) -> tuple[Any, tuple[Poly, ...], Poly]:
    """Flint's context for this many variables, the variables, and its 1."""
    context = fmpq_mpoly_ctx.get(tuple(f"g{i}" for i in reversed(range(size))), "lex")
    return context, context.gens(), context.constant(1)


class Ring:
    """The polynomials in some blocks of generators. Bit k of `blocks` is set if it has the k-th block.

    Flint's cost grows with the number of variables, and a long derivation makes hundreds of generators of which
    each value holds a few. So a value lives in a ring with only the blocks that it needs.
    """

    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        self.indices = [i for i in reversed(range(BLOCK * blocks.bit_length())) if blocks >> (i // BLOCK) & 1]
        """The generator at each of flint's positions. Later ones come first, so that r² − f leads with r²."""
        self.positions = {index: position for position, index in enumerate(self.indices)}
        self.context, self.variables, self.one = _context(len(self.indices))

    def exponents(self, monomial: Poly) -> dict[int, int]:
        """The exponent of each generator of a monomial, the latest first."""
        degrees = monomial.degrees() if monomial else ()
        return dict(zip(compress(self.indices, degrees), map(int, filter(None, degrees)), strict=True))

    def converted(self, poly: Poly, source: Ring) -> Poly:
        """A polynomial of another ring, whose generators this ring has too."""
        if poly.is_constant():
            return self.one if poly.is_one() else self.context.constant(poly.leading_coefficient())
        positions, size = _positions(source, self), len(self.indices)
        # Rings of one size share a context, and then flint ignores the positions.
        if source.context is not self.context and len(source.indices) * size < MOST_PROJECTED:
            return poly.project_to_context(self.context, positions)
        used = [(own, positions[own]) for own, degree in enumerate(poly.degrees()) if degree]
        terms = {}
        for powers, coefficient in poly.terms():
            moved = [0] * size
            for own, position in used:
                moved[position] = powers[own]
            terms[tuple(moved)] = coefficient
        return self.context.from_dict(terms)


@lru_cache(maxsize=MOST_RINGS)
def ring(blocks: int) -> Ring:
    return Ring(blocks)


def ring_for(gens: Iterable[int]) -> Ring:
    """The smallest ring with these generators."""
    blocks = 1
    for gen in gens:
        blocks |= (2 << gen // BLOCK) - 1 if gen < DENSE else 1 << gen // BLOCK
    return ring(blocks)


@lru_cache(maxsize=MOST_RINGS)
def _positions(source: Ring, target: Ring) -> dict[int, int]:
    return {own: target.positions[gen] for gen, own in source.positions.items() if gen in target.positions}


def times(a: Poly, b: Poly) -> Poly:
    """The product. Raises `TooLarge` if it could have too many terms."""
    if (pairs := len(a) * len(b)) > PAIRS_PER_UNIT:
        if pairs > MOST_PRODUCT_TERMS:
            raise TooLarge
        spend(pairs / PAIRS_PER_UNIT)
    return a * b


def cancelled(a: Poly, b: Poly) -> tuple[Poly, Poly]:
    """Both without their greatest common divisor. They are the same objects if that is 1."""
    if (pairs := len(a) * len(b)) > PAIRS_PER_UNIT:
        spend(pairs / PAIRS_PER_UNIT + (len(a) + len(b)) / TERMS_PER_GCD_UNIT)
    common = a.gcd(b)
    return (a, b) if common.is_one() else (a / common, b / common)


def irreducibles(poly: Poly) -> tuple[Number, list[tuple[Poly, int]]]:
    """A constant and the irreducible factors with their powers, for a polynomial with no monomial factor."""
    if len(poly) == 1:
        return poly.leading_coefficient(), []
    degrees = poly.degrees()
    if 1 in degrees:
        # In a·g + b, all that can split off is the common factor of a and b.
        unit, factors, rest = fmpq(1), list[tuple[Poly, int]](), poly
        if len(poly) > 2 and len(slope := poly.derivative(degrees.index(1))) > 1:
            unit, factors = irreducibles(common := slope.gcd(poly))
            rest = poly / common if factors else poly
        coefficients = rest.coeffs()
        content = reduce(fmpq.gcd, coefficients) * (1 if coefficients[0] > 0 else -1)
        return unit * content, [*factors, (rest if content == 1 else rest / content, 1)]
    if len(poly) > MOST_FACTORED_TERMS or poly.total_degree() > MOST_FACTORED_DEGREE:
        raise TooLarge
    # Flint factors much faster in a ring with no idle variables.
    used = [place for place, degree in enumerate(degrees) if degree]
    small = _context(len(used))[0].from_dict({tuple(m[k] for k in used): c for m, c in poly.terms()})
    unit, factors = small.factor()
    back = dict(enumerate(used))
    return unit, [(factor.project_to_context(poly.context(), back), power) for factor, power in factors]
