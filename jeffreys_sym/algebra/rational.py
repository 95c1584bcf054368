"""Rational functions over Q in numbered generators, on python-flint."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache, reduce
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
    cancelled,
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
# A derivation meets the same few monomials again and again, so this many are kept with their hashes.
MOST_MONOMIALS = 4_096


class Rat:
    """An immutable fraction in lowest terms, with a monic denominator.

    Finding the generators of a polynomial takes longer than multiplying two, so an operation passes them on
    wherever it knows them.
    """

    __slots__ = (
        "_gens",
        "_halves",
        "_hash",
        "_moved",
        "_terms",
        "den",
        "is_polynomial",
        "length",
        "num",
        "ring",
    )

    def __init__(self, num: Poly, den: Poly, ring: Ring, gens: frozenset[int] | None = None) -> None:
        self.num, self.den, self.ring = num, den, ring
        self.length: int = len(num)
        """The number of terms in the numerator."""
        self.is_polynomial: bool = den.is_one()
        self._gens = gens
        self._hash: int | None = None
        self._moved: Rat | None = None
        self._halves: tuple[Rat, Rat] | None = None
        self._terms: list[tuple[Number, Rat]] | None = None

    @staticmethod
    def of(value: Number) -> Rat:
        """A rational number."""
        own = ring_for(())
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
        if den.is_one():
            return Rat(num, den, self.ring)
        if not coprime:
            if len(num) * len(den) > MOST_GCD_TERMS and sum(map(bool, num.degrees())) > MOST_GCD_GENERATORS:
                raise TooLarge
            num, den = cancelled(num, den)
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
            # A product with a monomial shows the generators of both, and is quicker than looking at each.
            if self.is_polynomial or len(self.den) == 1:
                whole = self.num if self.is_polynomial else self.num * self.den
                self._gens = frozenset(compress(self.ring.indices, whole.degrees()) if self.length else ())
            else:
                self._gens = self.numer.gens | self.denom.gens
        return self._gens

    @property
    def number(self) -> Number | None:
        """The value, if it is a rational number."""
        if self._gens or self.length > 1 or not self.is_polynomial or not self.num.is_constant():
            return None
        return self.num.leading_coefficient() if self.length else fmpq(0)

    @property
    def integer(self) -> int | None:
        """The value, if it is an integer."""
        value = self.number
        return int(value.p) if value is not None and value.q == 1 else None

    def _numer_and_denom(self) -> tuple[Rat, Rat]:
        if self._halves is None:
            self._halves = self._polynomial(self.num), self._polynomial(self.den)
        return self._halves

    @property
    def numer(self) -> Rat:
        return self if self.is_polynomial else self._numer_and_denom()[0]

    @property
    def denom(self) -> Rat:
        return ONE if self.is_polynomial else self._numer_and_denom()[1]

    @property
    def leading(self) -> Number:
        """The leading coefficient of the numerator."""
        return self.num.leading_coefficient()

    def __bool__(self) -> bool:
        return self.length > 0

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rat):
            return self.length < 2 and self.is_polynomial and bool(self.num == other)
        if self.ring is other.ring:
            return bool(self.num == other.num and self.den == other.den)
        if self.length != other.length or self.gens != other.gens:
            return False
        a, b = self._paired(other)
        return bool(a.num == b.num and a.den == b.den)

    def __hash__(self) -> int:
        # Not from the text: python-flint 0.9 leaks memory each time it prints a polynomial.
        if self._hash is None:
            num, terms = self.num, self.length
            ends = (int(num.coefficient(0).p), int(num.coefficient(terms - 1).p)) if terms else ()
            self._hash = hash((self.gens, terms, len(self.den), int(num.total_degree()), ends))
        return self._hash

    def __repr__(self) -> str:
        return f"Rat({self.key})"

    def __neg__(self) -> Rat:
        return Rat(-self.num, self.den, self.ring, self._gens)

    def __add__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            return Rat(self.num + self.den * other, self.den, self.ring, self._gens)
        if not other.length:
            return self
        if not self.length:
            return other
        a, b = self._paired(other)
        if a.den == b.den:
            return a._fraction(a.num + b.num, a.den)
        if a.is_polynomial or b.is_polynomial:
            return Rat(times(a.num, b.den) + times(b.num, a.den), a.den * b.den, a.ring)
        a_only, b_only = cancelled(a.den, b.den)
        num = times(a.num, b_only) + times(b.num, a_only)
        return a._fraction(num, times(a.den, b_only), coprime=a_only is a.den)

    __radd__ = __add__

    def __sub__(self, other: Rat | Number) -> Rat:
        return self + -other

    def __rsub__(self, other: Number) -> Rat:
        return cast(Rat, -self + other)

    def __mul__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            if other == 1:
                return self
            return Rat(self.num * other, self.den, self.ring, self._gens) if other else ZERO
        if self is ONE or other is ONE:
            return other if self is ONE else self
        if (number := other.number) is not None:
            return cast(Rat, self * number)
        if (number := self.number) is not None:
            return cast(Rat, other * number)
        a, b = self._paired(other)
        a_num, b_den = (a.num, b.den) if b.is_polynomial else cancelled(a.num, b.den)
        b_num, a_den = (b.num, a.den) if a.is_polynomial else cancelled(b.num, a.den)
        den = a_den if b.is_polynomial else b_den if a.is_polynomial else times(a_den, b_den)
        known = a_num is a.num and b_num is b.num and self._gens and other._gens
        return Rat(times(a_num, b_num), den, a.ring, self.gens | other.gens if known else None)

    __rmul__ = __mul__

    def inverse(self) -> Rat:
        if not self.length:
            raise ZeroDivisionError
        result = self._fraction(self.den, self.num, coprime=True)
        result._gens = self._gens
        return result

    def __truediv__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            return cast(Rat, self * (1 / fmpq(other)))
        return self if other is ONE else self * other.inverse()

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
                while rest:
                    rest, free = (None, rest) if variable is None else divmod(rest, variable)
                    if free:
                        finer[*powers, power] = free
                    power += 1
            parts = finer
        return parts

    def collect(self, gens: Sequence[int]) -> dict[tuple[int, ...], Rat]:
        """The coefficient of each of the numerator's monomials in `gens`, over the whole denominator."""
        if self._gens and self._gens.isdisjoint(gens):
            return {(0,) * len(gens): self}
        return {powers: self._fraction(p, self.den) for powers, p in self._split(self.num, gens).items()}

    def coefficients(self, gen: int) -> list[Rat]:
        """As `collect`, for one generator: a list from degree 0 upwards."""
        parts = self.collect((gen,))
        return [parts.get((power,), ZERO) for power in range(max(parts, default=(0,))[0] + 1)]

    def terms(self) -> list[tuple[Number, Rat]]:
        """The numerator as (number, monomial) pairs."""
        if self._terms is None:
            self._terms = [
                (number, _monomial_in(self.ring, self.num.monomial(place)))
                for place, number in enumerate(self.num.coeffs())
            ]
        return self._terms

    def powers(self) -> dict[int, int]:
        """The exponent of each generator, the latest first, for a ratio of monomials."""
        found = self.ring.exponents(self.num)
        if not self.is_polynomial:
            found |= {gen: -power for gen, power in self.ring.exponents(self.den).items()}
        return dict(sorted(found.items(), reverse=True))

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
        for half, side in ((self.numer, 1), (self.denom, -1)) if not self.is_polynomial else ((self, 1),):
            poly = half.num
            content = poly.term_content() if half.length > 1 else poly
            if not content.is_one():
                for gen, power in self.ring.exponents(content).items():
                    found[Rat.generator(gen)] = side * power
            if half.length <= 1:
                number *= poly.leading_coefficient() ** side
                continue
            unit, factors = irreducibles(poly if content.is_one() else poly / content)
            number *= unit**side
            for factor, power in factors:
                own = half if factor is poly else self._polynomial(factor)
                found[own._narrowed()] = side * int(power)
        return number, found

    @property
    def lone(self) -> int | None:
        """The index of the generator that the value is, or `None` if it is anything else."""
        if self.length == 1 and self.is_polynomial and len(self.gens) == 1:
            (gen,) = self.gens
            return gen if self.num == self.ring.variables[self.ring.positions[gen]] else None
        return None


def _monomial_in(own: Ring, powers: tuple[int, ...]) -> Rat:
    """The monomial with these exponents at the ring's positions."""
    return monomial(tuple(compress(own.indices, powers)), tuple(map(int, filter(None, powers))))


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
    return _monomial(tuple(gens), tuple(powers))


@lru_cache(maxsize=MOST_MONOMIALS)
def _monomial(gens: tuple[int, ...], powers: tuple[int, ...]) -> Rat:
    return product(Rat.generator(gen) ** power for gen, power in zip(gens, powers, strict=True) if power)


def rising(start: Rat, count: int) -> Rat:
    """Γ(start + count)/Γ(start)."""
    if abs(count) > MOST_DEGREE:
        raise TooLarge
    if count < 0:
        return rising(start + count, -count).inverse()
    return product(start + k for k in range(count))
