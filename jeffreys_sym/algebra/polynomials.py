"""Flint's polynomials over Q: their rings, and products and factors within limits."""

from __future__ import annotations

from functools import cache
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from jeffreys_sym.budget import TooLarge

Poly = Any
Number = Any  # an int or an fmpq

# Past these sizes, one product or one factorisation can take seconds.
MOST_PRODUCT_TERMS = 2_000_000
MOST_FACTORED_TERMS, MOST_FACTORED_DEGREE = 20_000, 400


@cache
def ring(size: int) -> tuple[Any, tuple[Poly, ...], Poly]:
    """The ring of polynomials in `size` generators: its context, its generators, and its 1."""
    # Later generators sort first, so that dividing by r² − f lowers the power of the root r.
    context = fmpq_mpoly_ctx.get(tuple(f"g{i}" for i in reversed(range(size))), "lex")
    return context, context.gens()[::-1], context.constant(1)


@cache
def _embedding(size: int, larger: int) -> dict[int, int]:
    return {position: position + larger - size for position in range(size)}


def embedded(poly: Poly, size: int, larger: int) -> Poly:
    """The same polynomial in a ring with more generators."""
    context, _, one = ring(larger)
    if poly.is_one():
        return one
    if size < 128:  # flint multiplies by a matrix of size × larger, which soon costs more than Python does
        return poly.project_to_context(context, _embedding(size, larger))
    padding = (0,) * (larger - size)
    return context.from_dict({padding + powers: c for powers, c in poly.terms()})


def times(a: Poly, b: Poly) -> Poly:
    """The product. Raises `TooLarge` if it could have too many terms."""
    if len(a) * len(b) > MOST_PRODUCT_TERMS:
        raise TooLarge
    return a * b


def irreducibles(poly: Poly) -> tuple[Number, list[tuple[Poly, int]]]:
    """A constant and the irreducible factors with their powers, for a polynomial with no monomial factor."""
    if poly.is_constant():
        return poly.leading_coefficient(), []
    degrees = poly.degrees()
    if 1 in degrees:
        # In a·g + b, all that can split off is the common factor of a and b.
        place = degrees.index(1)
        slope = poly.derivative(place)
        common = slope.gcd(poly) if len(slope) > 1 else None
        unit, factors = (fmpq(1), []) if common is None else irreducibles(common)
        rest, content = poly if common is None else poly / common, fmpq(0)
        for coefficient in rest.coeffs():
            content = content.gcd(coefficient)
        content = content if rest.leading_coefficient() > 0 else -content
        return unit * content, [*factors, (rest / content, 1)]
    if len(poly) > MOST_FACTORED_TERMS or poly.total_degree() > MOST_FACTORED_DEGREE:
        raise TooLarge
    # Flint factors much faster in a ring with no idle variables.
    used = [place for place, degree in enumerate(degrees) if degree]
    small = ring(len(used))[0].from_dict({tuple(m[k] for k in used): c for m, c in poly.terms()})
    unit, factors = small.factor()
    back = dict(enumerate(used))
    return unit, [(factor.project_to_context(poly.context(), back), power) for factor, power in factors]
