"""Partial fractions in one generator, with coefficients in all the others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product


def divide(a: Rat, b: Rat, var: int) -> tuple[Rat, Rat]:
    """Quotient and remainder of two polynomials in `var`."""
    quotient, degree = ZERO, b.degree(var)
    leading = b.coefficients(var)[-1]
    while a and a.degree(var) >= degree:
        step = a.coefficients(var)[-1] / leading * Rat.generator(var) ** (a.degree(var) - degree)
        quotient, a = quotient + step, a - step * b
    return quotient, a


def _inverse_modulo(a: Rat, modulus: Rat, var: int) -> Rat:
    """The inverse of a polynomial modulo another, by the extended Euclidean algorithm."""
    (r0, s0), (r1, s1) = (modulus, ZERO), (divide(a, modulus, var)[1], ONE)
    while r1.degree(var):
        quotient, remainder = divide(r0, r1, var)
        (r0, s0), (r1, s1) = (r1, s1), (remainder, s0 - quotient * s1)
    return s1 / r1


def partial_fractions(top: Rat, poles: Mapping[Rat, int], var: int) -> Iterator[tuple[Rat, dict[Rat, int]]]:
    """The terms of top/∏ f^k, each as a numerator and {f: its power}. The polynomial part has no pole."""
    left = dict(poles)
    for factor, order in poles.items():
        del left[factor]
        others = product(f**k for f, k in left.items())
        inverse = _inverse_modulo(others, factor, var)
        for power in range(order, 0, -1):
            residue = divide(divide(top, factor, var)[1] * inverse, factor, var)[1]
            if residue:
                yield residue, {factor: power}
            top = (top - residue * others) / factor
    if top:
        yield top, {}
