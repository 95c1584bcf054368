"""Rational functions over Q in numbered generators, on python-flint."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Any, cast

from flint import fmpq, fmpq_mpoly_ctx

Poly = Any
Number = Any  # an int or an fmpq

MOST_PRODUCT_TERMS = 2_000_000
MOST_DEGREE = 2_000


class TooLarge(Exception):
    """The algebra would take too long. Callers fall back to an exact integral, or refuse."""


@cache
def _ring(size: int) -> tuple[Any, tuple[Poly, ...], Poly]:
    # Later generators sort first, so that dividing by r² − f lowers the power of the root r.
    context = fmpq_mpoly_ctx.get(tuple(f"g{i}" for i in reversed(range(size))), "lex")
    return context, context.gens()[::-1], context.constant(1)


@cache
def _embedding(size: int, larger: int) -> dict[int, int]:
    return {position: position + larger - size for position in range(size)}


def _embedded(poly: Poly, size: int, larger: int) -> Poly:
    context, _, one = _ring(larger)
    if poly.is_one():
        return one
    if size < 128:  # flint multiplies by a matrix of size × larger, which soon costs more than Python does
        return poly.project_to_context(context, _embedding(size, larger))
    padding = (0,) * (larger - size)
    return context.from_dict({padding + powers: c for powers, c in poly.terms()})


def _times(a: Poly, b: Poly) -> Poly:
    if len(a) * len(b) > MOST_PRODUCT_TERMS:
        raise TooLarge
    return a * b


def _irreducibles(poly: Poly) -> tuple[Number, list[tuple[Poly, int]]]:
    """The factors of a polynomial that no generator divides."""
    if poly.is_constant():
        return poly.leading_coefficient(), []
    degrees = poly.degrees()
    if 1 in degrees:
        # In a·g + b, all that can split off is the common factor of a and b.
        place = degrees.index(1)
        slope = poly.derivative(place)
        common = slope.gcd(poly) if len(slope) > 1 else None
        unit, factors = (fmpq(1), []) if common is None else _irreducibles(common)
        rest, content = poly if common is None else poly / common, fmpq(0)
        for coefficient in rest.coeffs():
            content = content.gcd(coefficient)
        content = content if rest.leading_coefficient() > 0 else -content
        return unit * content, [*factors, (rest / content, 1)]
    if len(poly) > 20_000 or poly.total_degree() > 400:
        raise TooLarge
    # Flint factors much faster in a ring with no idle variables.
    used = [place for place, degree in enumerate(degrees) if degree]
    small = _ring(len(used))[0].from_dict({tuple(m[k] for k in used): c for m, c in poly.terms()})
    unit, factors = small.factor()
    back = dict(enumerate(used))
    return unit, [(factor.project_to_context(poly.context(), back), power) for factor, power in factors]


class Rat:
    """An immutable fraction in lowest terms, with a monic denominator.

    Flint's cost grows with the number of variables, so each value lives in the smallest ring that it needs.
    """

    __slots__ = ("_gens", "_hash", "_wide", "den", "num", "size")

    def __init__(self, num: Poly, den: Poly, size: int) -> None:
        self.num, self.den, self.size = num, den, size
        self._hash: int | None = None
        self._gens: frozenset[int] | None = None
        self._wide: Rat | None = None

    @staticmethod
    def of(value: Number, size: int = 16) -> Rat:
        context, _, one = _ring(size)
        return Rat(context.constant(value), one, size)

    @staticmethod
    @cache
    def generator(index: int) -> Rat:
        size = 16 * (index // 16 + 1) if index < 64 else 1 << index.bit_length()
        _, gens, one = _ring(size)
        return Rat(gens[index], one, size)

    def _polynomial(self, poly: Poly) -> Rat:
        return Rat(poly, _ring(self.size)[2], self.size)

    def _fraction(self, num: Poly, den: Poly, *, coprime: bool = False) -> Rat:
        if not coprime and not den.is_constant():
            common = num.gcd(den)
            if not common.is_one():
                num, den = num / common, den / common
        leading = den.leading_coefficient()
        return Rat(num, den, self.size) if leading == 1 else Rat(num / leading, den / leading, self.size)

    def _widened(self, size: int) -> Rat:
        if size <= self.size:
            return self
        # Read once: the constants are shared by all threads.
        if (wide := self._wide) is None or wide.size != size:
            wide = self._wide = Rat(
                _embedded(self.num, self.size, size), _embedded(self.den, self.size, size), size
            )
        return wide

    def _paired(self, other: Rat) -> tuple[Rat, Rat]:
        return self._widened(other.size), other._widened(self.size)

    @property
    def key(self) -> str:
        """Text to sort by."""
        return str(self.num) if self.den.is_one() else f"{self.num}|{self.den}"

    @property
    def gens(self) -> frozenset[int]:
        if self._gens is None:
            last = self.size - 1
            polys = (poly for poly in (self.num, self.den) if not poly.is_constant())
            self._gens = frozenset().union(*(compress(range(last, -1, -1), poly.degrees()) for poly in polys))
        return self._gens

    @property
    def number(self) -> Number | None:
        """The value, if it is a rational number."""
        if self.num.is_constant() and self.den.is_one():
            return self.num.leading_coefficient() if self else fmpq(0)
        return None

    @property
    def integer(self) -> int | None:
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
        return self.num.leading_coefficient()

    def __bool__(self) -> bool:
        return not self.num.is_zero()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Rat):
            if self is other:
                return True
            if self.size != other.size and self.gens != other.gens:
                return False
            a, b = (self, other) if self.size == other.size else self._paired(other)
            return bool(a.num == b.num and a.den == b.den)
        return bool(self.den.is_one() and self.num == other)

    def __hash__(self) -> int:
        # Not from the text: python-flint 0.9 leaks memory each time it prints a polynomial.
        if self._hash is None:
            num, terms = self.num, len(self.num)
            ends = [int(c.p) for c in (num.coefficient(0), num.coefficient(terms - 1))] if terms else []
            self._hash = hash((self.gens, terms, len(self.den), int(num.total_degree()), *ends))
        return self._hash

    def __repr__(self) -> str:
        return f"Rat({self.key})"

    def __neg__(self) -> Rat:
        return Rat(-self.num, self.den, self.size)

    def __add__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            return Rat(self.num + self.den * other, self.den, self.size)
        if other.num.is_zero():
            return self
        if self.num.is_zero():
            return other
        a, b = (self, other) if self.size == other.size else self._paired(other)
        if a.den == b.den:
            return a._fraction(a.num + b.num, a.den)
        if a.den.is_one() or b.den.is_one():
            return Rat(_times(a.num, b.den) + _times(b.num, a.den), a.den * b.den, a.size)
        common = a.den.gcd(b.den)
        a_only, b_only = a.den / common, b.den / common
        num = _times(a.num, b_only) + _times(b.num, a_only)
        return a._fraction(num, _times(a.den, b_only), coprime=common.is_one())

    __radd__ = __add__

    def __sub__(self, other: Rat | Number) -> Rat:
        return self + -other

    def __rsub__(self, other: Number) -> Rat:
        return cast(Rat, -self + other)

    def __mul__(self, other: Rat | Number) -> Rat:
        if not isinstance(other, Rat):
            return Rat(self.num * other, self.den, self.size) if other else ZERO
        if self.num.is_zero() or other.num.is_zero():
            return ZERO
        if other.num.is_constant() and other.den.is_one():
            return Rat(self.num * other.leading, self.den, self.size)
        if self.num.is_constant() and self.den.is_one():
            return Rat(other.num * self.leading, other.den, other.size)
        a, b = (self, other) if self.size == other.size else self._paired(other)
        a_num, a_den, b_num, b_den = a.num, a.den, b.num, b.den
        if not b_den.is_one() and not (common := a_num.gcd(b_den)).is_one():
            a_num, b_den = a_num / common, b_den / common
        if not a_den.is_one() and not (common := b_num.gcd(a_den)).is_one():
            b_num, a_den = b_num / common, a_den / common
        return Rat(_times(a_num, b_num), _times(a_den, b_den), a.size)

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
            num, den = _times(num, num), _times(den, den)
            if bit == "1":
                num, den = _times(num, self.num), _times(den, self.den)
        return Rat(num, den, self.size)

    def degree(self, gen: int) -> int:
        """The numerator's degree in a generator."""
        return max(int(self.num.degrees()[self.size - 1 - gen]), 0) if gen < self.size else 0

    def _split(self, poly: Poly, gens: Sequence[int]) -> dict[tuple[int, ...], Poly]:
        parts: dict[tuple[int, ...], Poly] = {(): poly}
        variables = _ring(self.size)[1]
        for gen in gens:
            finer = {}
            for powers, rest in parts.items():
                power = 0
                while not rest.is_zero():
                    rest, free = divmod(rest, variables[gen]) if gen < self.size else (rest * 0, rest)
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
        found, rest = [], self.num
        context = _ring(self.size)[0]
        for position, number in enumerate(rest.coeffs()):
            found.append((number, self._polynomial(context.term(1, rest.monomial(position)))))
        return found

    def powers(self) -> dict[int, int]:
        """The exponent of each generator, for a ratio of monomials."""
        last = self.size - 1
        pairs = enumerate(zip(self.num.degrees(), self.den.degrees(), strict=True))
        return {last - position: int(up - down) for position, (up, down) in pairs if up != down}

    def divided(self, other: Rat) -> tuple[Rat, Rat]:
        """Quotient and remainder of two polynomials."""
        a, b = self._paired(other)
        quotient, remainder = divmod(a.num, b.num)
        return a._polynomial(quotient), a._polynomial(remainder)

    def whole_part(self) -> Rat:
        """The quotient of numerator by denominator. Adding a polynomial to the value adds it to this."""
        return self if self.is_polynomial else self._polynomial(divmod(self.num, self.den)[0])

    def constant_term(self) -> Number:
        whole = self.whole_part().num
        last = len(whole) - 1
        return whole.coefficient(last) if last >= 0 and not any(whole.monomial(last)) else fmpq(0)

    def partial(self, gen: int) -> Rat:
        if gen not in self.gens:
            return ZERO
        position = self.size - 1 - gen
        up, down = self.num.derivative(position), self.den.derivative(position)
        if down.is_zero():
            return self._fraction(up, self.den)
        return self._fraction(_times(up, self.den) - _times(self.num, down), _times(self.den, self.den))

    def compose(self, images: Mapping[int, Rat]) -> Rat:
        """Replace generators all at once. They are treated as independent."""
        gens = sorted(self.gens & images.keys())
        if not gens:
            return self
        size = max(self.size, *(images[gen].size for gen in gens))
        wide = self._widened(size)
        halves = [wide._split(poly, gens) for poly in (wide.num, wide.den)]
        scaled = []
        for place, gen in enumerate(gens):
            image = images[gen]._widened(size)
            used = {powers[place] for half in halves for powers in half}
            top = max(used)
            scaled.append(
                {k: _times((image.numer**k)._widened(size).num, image.den ** (top - k)) for k in used}
            )
        totals = []
        for half in halves:
            total = wide.num * 0
            for powers, poly in half.items():
                for place, power in enumerate(powers):
                    poly = _times(poly, scaled[place][power])
                total += poly
            totals.append(total)
        if totals[1].is_zero():
            raise ZeroDivisionError
        return wide._fraction(*totals)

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
            unit, factors = _irreducibles(poly)
            number *= fmpq(unit) ** side
            found.update({self._polynomial(factor): side * int(power) for factor, power in factors})
        return number, found

    @property
    def lone(self) -> int | None:
        """The generator's index, if the value is just a generator."""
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
    return product(Rat.generator(gen) ** power for gen, power in zip(gens, powers, strict=True) if power)


def rising(start: Rat, count: int) -> Rat:
    """Γ(start + count)/Γ(start)."""
    if abs(count) > MOST_DEGREE:
        raise TooLarge
    if count < 0:
        return rising(start + count, -count).inverse()
    return product(start + k for k in range(count))
