"""Rational functions over Q in numbered generators, on python-flint."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from itertools import compress
from operator import or_
from typing import cast

from flint import fmpq

from jeffreys_sym.algebra.polynomials import (
    BLOCK,
    DENSE,
    Number,
    Poly,
    Ring,
    gcd,
    irreducibles,
    ring,
    ring_for,
    times,
)
from jeffreys_sym.budget import TooLarge

# A power or a rising factorial of a higher degree would fill the memory.
MOST_DEGREE = 2_000
# Past this product of their lengths, and in more than this many generators, a gcd can take minutes.
MOST_GCD_TERMS, MOST_GCD_GENERATORS = 300_000, 12


class Rat:
    """An immutable fraction in lowest terms, with a monic denominator."""

    __slots__ = ("_gens", "_hash", "_moved", "_terms", "den", "num", "ring")

    def __init__(self, num: Poly, den: Poly, ring: Ring, gens: frozenset[int] | None = None) -> None:
        self.num, self.den, self.ring = num, den, ring
        self._hash: int | None = None
        self._gens = gens
        self._moved: Rat | None = None
        self._terms: list[tuple[Number, Rat]] | None = None

    @staticmethod
    def of(value: Number) -> Rat:
        """A rational number."""
        own = ring(1)
        return Rat(own.context.constant(value), own.one, own, frozenset())

    @staticmethod
    @cache
    def generator(index: int) -> Rat:
        """The generator with this index."""
        own = ring_for([index])
        return Rat(own.variables[own.positions[index]], own.one, own, frozenset((index,)))

    def _polynomial(self, poly: Poly) -> Rat:
        return Rat(poly, self.ring.one, self.ring)

    def _fraction(self, num: Poly, den: Poly, *, coprime: bool = False) -> Rat:
        """num/den in lowest terms. If they are known to be `coprime`, the gcd is skipped."""
        if not coprime and not den.is_constant():
            if len(num) * len(den) > MOST_GCD_TERMS and sum(map(bool, num.degrees())) > MOST_GCD_GENERATORS:
                raise TooLarge
            common = gcd(num, den)
            if not common.is_one():
                num, den = num / common, den / common
        leading = den.leading_coefficient()
        return Rat(num, den, self.ring) if leading == 1 else Rat(num / leading, den / leading, self.ring)

    def _in(self, other: Ring) -> Rat:
        """The same value in another ring, which has its generators."""
        if other.blocks == self.ring.blocks:
            return self
        # Read once: the constants are shared by all threads.
        if (moved := self._moved) is None or moved.ring.blocks != other.blocks:
            num, den = other.converted(self.num, self.ring), other.converted(self.den, self.ring)
            moved = self._moved = Rat(num, den, other, self._gens)
        return moved

    def _paired(self, other: Rat) -> tuple[Rat, Rat]:
        if self.ring is other.ring:
            return self, other
        both = ring(self.ring.blocks | other.ring.blocks)
        if len(both.indices) > DENSE + BLOCK:
            both = ring_for(self.gens | other.gens)
        return self._in(both), other._in(both)

    def _narrowed(self) -> Rat:
        """In the smallest ring, so that rings do not grow from one substitution to the next."""
        return self if self.ring.blocks < 1 << DENSE // BLOCK else self._in(ring_for(self.gens))

    @property
    def key(self) -> str:
        """Text to sort by."""
        own = self._in(ring((1 << self.ring.blocks.bit_length()) - 1))
        return str(own.num) if own.den.is_one() else f"{own.num}|{own.den}"

    @property
    def gens(self) -> frozenset[int]:
        """The indices of the generators that occur."""
        if self._gens is None:
            indices = self.ring.indices
            found = frozenset(() if self.num.is_constant() else compress(indices, self.num.degrees()))
            self._gens = found if self.den.is_one() else found.union(compress(indices, self.den.degrees()))
        return self._gens

    @property
    def number(self) -> Number | None:
        """The value, if it is a rational number."""
        if self.num.is_constant() and self.den.is_one():
            return self.num.leading_coefficient() if self else fmpq(0)
        return None

    @property
    def integer(self) -> int | None:
        """The value, if it is an integer."""
        value = self.number
        return int(value.p) if value is not None and value.q == 1 else None

    @property
    def numer(self) -> Rat:
        return self if self.den.is_one() else self._polynomial(self.num)

    @property
    def denom(self) -> Rat:
        return self._polynomial(self.den)

    @property
    def is_polynomial(self) -> bool:
        return bool(self.den.is_one())

    @property
    def length(self) -> int:
        """The number of terms in the numerator."""
        return len(self.num)

    @property
    def leading(self) -> Number:
        """The leading coefficient of the numerator."""
        return self.num.leading_coefficient()

    def __bool__(self) -> bool:
        return not self.num.is_zero()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Rat):
            if self is other:
                return True
            if self.ring is not other.ring and self.gens != other.gens:
                return False
            a, b = self._paired(other)
            return bool(a.num == b.num and a.den == b.den)
        return bool(self.den.is_one() and self.num == other)

    def __hash__(self) -> int:
        # Not from the text: python-flint 0.9 leaks memory each time it prints a polynomial.
        if self._hash is None:
            num, terms = self.num, len(self.num)
            ends = (int(num.coefficient(0).p), int(num.coefficient(terms - 1).p)) if terms else ()
            self._hash = hash((self.gens, terms, len(self.den), int(num.total_degree()), ends))
        return self._hash

    def __repr__(self) -> str:
        return f"Rat({self.key})"

    def __neg__(self) -> Rat:
        return Rat(-self.num, self.den, self.ring, self._gens)

    def __add__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            return Rat(self.num + self.den * other, self.den, self.ring)
        if other.num.is_zero():
            return self
        if self.num.is_zero():
            return other
        a, b = self._paired(other)
        if a.den == b.den:
            return a._fraction(a.num + b.num, a.den)
        if a.den.is_one() or b.den.is_one():
            return Rat(times(a.num, b.den) + times(b.num, a.den), a.den * b.den, a.ring)
        common = gcd(a.den, b.den)
        a_only, b_only = a.den / common, b.den / common
        num = times(a.num, b_only) + times(b.num, a_only)
        return a._fraction(num, times(a.den, b_only), coprime=common.is_one())

    __radd__ = __add__

    def __sub__(self, other: Rat | Number) -> Rat:
        return self + -other

    def __rsub__(self, other: Number) -> Rat:
        return cast(Rat, -self + other)

    def __mul__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            return Rat(self.num * other, self.den, self.ring, self._gens) if other else ZERO
        if self.num.is_zero() or other.num.is_zero():
            return ZERO
        if other.num.is_constant() and other.den.is_one():
            return self if other.num.is_one() else self * other.leading
        if self.num.is_constant() and self.den.is_one():
            return other if self.num.is_one() else other * self.leading
        a, b = self._paired(other)
        a_num, a_den, b_num, b_den = a.num, a.den, b.num, b.den
        if not b_den.is_one() and not (common := gcd(a_num, b_den)).is_one():
            a_num, b_den = a_num / common, b_den / common
        if not a_den.is_one() and not (common := gcd(b_num, a_den)).is_one():
            b_num, a_den = b_num / common, a_den / common
        whole = a_num is a.num and b_num is b.num and self._gens and other._gens
        return Rat(
            times(a_num, b_num), times(a_den, b_den), a.ring, self.gens | other.gens if whole else None
        )

    __rmul__ = __mul__

    def inverse(self) -> Rat:
        if self.num.is_zero():
            raise ZeroDivisionError
        return self._fraction(self.den, self.num, coprime=True)

    def __truediv__(self, other: Rat | Number) -> Rat:
        return self * (other.inverse() if isinstance(other, Rat) else 1 / fmpq(other))

    def __rtruediv__(self, other: Number) -> Rat:
        return cast(Rat, self.inverse() * other)

    def __pow__(self, exponent: int) -> Rat:
        if exponent < 0:
            return self.inverse() ** -exponent
        if exponent < 2:
            return self if exponent else ONE
        if exponent * max(self.num.total_degree(), self.den.total_degree(), 1) > MOST_DEGREE:
            raise TooLarge
        num, den = self.num, self.den
        for bit in bin(exponent)[3:]:
            num, den = times(num, num), times(den, den)
            if bit == "1":
                num, den = times(num, self.num), times(den, self.den)
        return Rat(num, den, self.ring, self._gens)

    def degree(self, gen: int) -> int:
        """The numerator's degree in a generator."""
        return max(int(self.num.degrees()[self.ring.positions[gen]]), 0) if gen in self.gens else 0

    def _split(self, poly: Poly, gens: Sequence[int]) -> dict[tuple[int, ...], Poly]:
        """The coefficient of each monomial in `gens`, keyed by its exponents."""
        parts: dict[tuple[int, ...], Poly] = {(): poly}
        for position in map(self.ring.positions.get, gens):
            finer, variable = {}, None if position is None else self.ring.variables[position]
            for powers, rest in parts.items():
                power = 0
                while not rest.is_zero():
                    rest, free = (rest * 0, rest) if variable is None else divmod(rest, variable)
                    if not free.is_zero():
                        finer[*powers, power] = free
                    power += 1
            parts = finer
        return parts

    def collect(self, gens: Sequence[int]) -> dict[tuple[int, ...], Rat]:
        """The coefficient of each of the numerator's monomials in `gens`, over the whole denominator."""
        return {powers: self._fraction(p, self.den) for powers, p in self._split(self.num, gens).items()}

    def coefficients(self, gen: int) -> list[Rat]:
        """As `collect`, for one generator: a list from degree 0 upwards."""
        parts = self.collect((gen,))
        return [parts.get((power,), ZERO) for power in range(max(parts, default=(0,))[0] + 1)]

    def terms(self) -> list[tuple[Number, Rat]]:
        """The numerator as (number, monomial) pairs."""
        if self._terms is None:
            numbers, term = self.num.coeffs(), self.ring.context.term
            if len(numbers) == 1:
                self._terms = [(numbers[0], self._polynomial(self.num / numbers[0]))]
            else:
                self._terms = [
                    (c, self._polynomial(term(1, self.num.monomial(k)))) for k, c in enumerate(numbers)
                ]
        return self._terms

    def powers(self) -> dict[int, int]:
        """The exponent of each generator, for a ratio of monomials."""
        up, down = self.num.degrees(), self.den.degrees()
        positions = ((gen, self.ring.positions[gen]) for gen in sorted(self.gens, reverse=True))
        return {gen: power for gen, at in positions if (power := int(up[at] - down[at]))}

    def divided(self, other: Rat) -> tuple[Rat, Rat]:
        """Quotient and remainder of two polynomials."""
        a, b = self._paired(other)
        quotient, remainder = divmod(a.num, b.num)
        return a._polynomial(quotient), a._polynomial(remainder)

    def whole_part(self) -> Rat:
        """The polynomial part: the quotient of the numerator by the denominator."""
        return self if self.is_polynomial else self._polynomial(divmod(self.num, self.den)[0])

    def constant_term(self) -> Number:
        """The constant term of `whole_part`."""
        whole = self.whole_part().num
        last = len(whole) - 1
        return whole.coefficient(last) if last >= 0 and not any(whole.monomial(last)) else fmpq(0)

    def partial(self, gen: int) -> Rat:
        """The partial derivative by one generator, with all the others held fixed."""
        if gen not in self.gens:
            return ZERO
        position = self.ring.positions[gen]
        up, down = self.num.derivative(position), self.den.derivative(position)
        if down.is_zero():
            return self._fraction(up, self.den)
        return self._fraction(times(up, self.den) - times(self.num, down), times(self.den, self.den))

    def compose(self, images: Mapping[int, Rat]) -> Rat:
        """Replace generators all at once. They are treated as independent."""
        gens = sorted(self.gens & images.keys())
        if not gens:
            return self
        common = ring(reduce(or_, (images[gen].ring.blocks for gen in gens), self.ring.blocks))
        wide = self._in(common)
        halves = [wide._split(poly, gens) for poly in (wide.num, wide.den)]
        scaled = []
        for place, gen in enumerate(gens):
            image = images[gen]._in(common)
            used = {powers[place] for half in halves for powers in half}
            top = max(used)
            scaled.append({k: times((image.numer**k)._in(common).num, image.den ** (top - k)) for k in used})
        totals = []
        for half in halves:
            total = wide.num * 0
            for powers, poly in half.items():
                for place, power in enumerate(powers):
                    poly = times(poly, scaled[place][power])
                total += poly
            totals.append(total)
        if totals[1].is_zero():
            raise ZeroDivisionError
        return wide._fraction(*totals)._narrowed()

    def factored(self) -> tuple[Number, dict[Rat, int]]:
        """A number, and the exponent of each irreducible factor. Factors are primitive and lead positively."""
        number, found = fmpq(1), {}
        for poly, side in ((self.num, 1), (self.den, -1)):
            if poly.is_constant():
                number *= poly.leading_coefficient() ** side
                continue
            content = poly.term_content()
            if not content.is_one():
                poly = poly / content
                for gen, power in self._polynomial(content).powers().items():
                    found[Rat.generator(gen)] = side * power
            unit, factors = irreducibles(poly)
            number *= fmpq(unit) ** side
            found.update(
                {self._polynomial(factor)._narrowed(): side * int(power) for factor, power in factors}
            )
        return number, found

    @property
    def lone(self) -> int | None:
        """The index of the generator that the value is, or `None` if it is anything else."""
        if len(self.num) == 1 and self.den.is_one() and self.num.total_degree() == 1 and self.leading == 1:
            return next(iter(self.gens))
        return None


ZERO, ONE, HALF = Rat.of(0), Rat.of(1), Rat.of(fmpq(1, 2))


def total(values: Iterable[Rat]) -> Rat:
    return sum(values, ZERO)


def product(values: Iterable[Rat]) -> Rat:
    result = ONE
    for value in values:
        result *= value
    return result


def monomial(gens: Sequence[int], powers: Sequence[int]) -> Rat:
    """The product of the generators to these powers."""
    return product(Rat.generator(gen) ** power for gen, power in zip(gens, powers, strict=True) if power)


def rising(start: Rat, count: int) -> Rat:
    """Γ(start + count)/Γ(start)."""
    if abs(count) > MOST_DEGREE:
        raise TooLarge
    if count < 0:
        return rising(start + count, -count).inverse()
    return product(start + k for k in range(count))
