"""How fast a function of positive variables grows along the rays t_k = r^(w_k), as r tends to infinity.

A polynomial with positive coefficients stays within constant multiples of its largest monomial, so its degree along
a ray is the largest w·e over its exponents e. That is piecewise linear in w. So a product of powers of such
polynomials is integrable if it is along each of the finitely many rays at which those pieces meet.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from math import gcd, lcm

from flint import fmpz_mat

from jeffreys_sym.budget import spend

Exponent = tuple[Fraction, ...]
Monomials = frozenset[Exponent]
Ray = tuple[int, ...]


@dataclass(frozen=True)
class Growth:
    """A ratio of two sums of monomials with positive coefficients, known only by their exponents."""

    above: Monomials
    below: Monomials

    @staticmethod
    def one(dimension: int) -> Growth:
        origin = frozenset({(Fraction(0),) * dimension})
        return Growth(origin, origin)

    def __mul__(self, other: Growth) -> Growth:
        return Growth(_product(self.above, other.above), _product(self.below, other.below))

    def __add__(self, other: Growth) -> Growth:
        if self.below == other.below:
            return Growth(self.above | other.above, self.below)
        above = _product(self.above, other.below) | _product(other.above, self.below)
        return Growth(above, _product(self.below, other.below))

    def __pow__(self, power: Fraction) -> Growth:
        sides = (self.above, self.below) if power >= 0 else (self.below, self.above)
        above, below = (frozenset(tuple(e * abs(power) for e in own) for own in side) for side in sides)
        return Growth(above, below)

    def degree(self, ray: Ray) -> Fraction:
        above, below = (max(sum(map(Fraction.__mul__, e, ray)) for e in s) for s in (self.above, self.below))
        return Fraction(above - below)

    def is_bounded(self) -> bool:
        return all(self.degree(ray) <= 0 for ray in critical_rays([self.above, self.below]))


def _product(first: Monomials, second: Monomials) -> Monomials:
    spend(len(first) * len(second) // 4)
    return frozenset(tuple(map(Fraction.__add__, a, b)) for a in first for b in second)


def critical_rays(sums: Sequence[Monomials]) -> Iterator[Ray]:
    """Rays that span cones on each of which every one of these sums has one largest monomial."""
    dimension = len(next(iter(sums[0])))
    normals = {tuple(int(j == k) for j in range(dimension)) for k in range(dimension)}
    for monomials in set(sums):
        spend(len(monomials) ** 2 // 4)
        normals |= {_primitive(map(Fraction.__sub__, a, b)) for a, b in combinations(sorted(monomials), 2)}
    seen = set()
    for rows in combinations(sorted(normals), dimension - 1):
        spend()
        kernel, nullity = fmpz_mat(dimension - 1, dimension, [e for row in rows for e in row]).nullspace()
        ray = _primitive(Fraction(int(kernel[k, 0])) for k in range(dimension)) if rows else (1,)
        if (nullity == 1 or not rows) and ray not in seen:
            seen.add(ray)
            spend(sum(map(len, sums)) // 2)
            yield from (ray, tuple(-w for w in ray))


def _primitive(vector: Iterable[Fraction]) -> Ray:
    """The multiple that has coprime integer entries, of which the first that is not 0 is positive."""
    entries = list(vector)
    whole = [int(entry * lcm(*(e.denominator for e in entries))) for entry in entries]
    divisor = gcd(*whole) * (1 if next(filter(None, whole), 1) > 0 else -1)
    return tuple(entry // (divisor or 1) for entry in whole)
