"""A canonical form: rational functions of symbols and of functions with canonical arguments.

Logs are split over irreducible factors, and exponentials over the terms of their exponents, so that equal
values nearly always get equal forms. Two equal forms are always equal values.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from math import comb
from typing import Any, cast

import sympy
from flint import fmpq, fmpz

from jeffreys_sym import budget
from jeffreys_sym.algebra.generators import ABS, EXP, LOG, POWERS, ROOT, SYMBOL, Generator, Head, Singular
from jeffreys_sym.algebra.polynomials import Number
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, monomial, product, total
from jeffreys_sym.algebra.sign_proofs import Signs
from jeffreys_sym.budget import TooLarge

# What one stage of a derivation may make and spend, also where no public call has opened a budget.
MOST_GENERATORS = 1_000
MOST_WORK = 600_000
# The work that one derivation may spend on searches that fail, after which its searches are cut short.
PATIENCE = 24_000
# For a larger numerator or denominator of c, exp(c*m) is a generator of its own and not a power of exp(m),
# which keeps the degrees of polynomials low.
MOST_EXP_MULTIPLE = 48
# Larger powers of a positive sum are not multiplied out.
MOST_EXPANDED_POWER = 12
MOST_EXPANDED_TERMS = 2_000


def quotient(top: Rat, bottom: Rat) -> Rat:
    """top/bottom where a zero divisor is a pole of the user's formula. With `/` it would be a bug of ours."""
    if not bottom:
        raise Singular
    return top / bottom


def expands(base: Rat, power: int) -> bool:
    """Whether a whole power is small enough to multiply out. Otherwise it is kept as a multiple of the log."""
    size, terms = abs(power), max(base.length, base.denom.length)
    return size <= 1 or (size <= MOST_EXPANDED_POWER and comb(terms + size - 1, size) <= MOST_EXPANDED_TERMS)


@dataclass(frozen=True)
class Relation:
    """An algebraic relation of a generator g, such as a root or a sine: g**degree equals `value`."""

    degree: int
    value: Rat


class Field:
    """The generators of one derivation, and what is known of their signs. Not for sharing across threads."""

    def __init__(self) -> None:
        self.gens: list[Generator] = []
        self.signs = Signs(self)
        self.relations: dict[int, Relation] = {}
        self.symbols: dict[sympy.Basic, Rat] = {}
        self.pinned: dict[sympy.Basic, Rat] = {}
        """Symbols that were given a value for one case. Where a formula is 0/0 there, its limit is meant."""
        self.integers: set[int] = set()
        self.memo: dict[Hashable, Any] = {}
        self.patience = PATIENCE
        self._work = self._older_gens = 0
        self._known: dict[Hashable, Rat] = {}
        self._factored: dict[Rat, tuple[Number, dict[Rat, int]]] = {}
        self._logs: dict[Rat, Rat] = {}
        self._exps: dict[Rat, Rat] = {}
        self._derivatives: dict[tuple[int, int], Rat] = {}

    def spend(self, amount: int = 1) -> None:
        """Count work, not time, so that the same input always gives the same result."""
        # Values hold more generators as a stage goes on, and a search that has made many is seldom near its goal.
        units = amount * (1 + (len(self.gens) - self._older_gens) // 48)
        budget.spend(units)
        self._work += units
        if self._work > MOST_WORK:
            raise TooLarge

    def renew(self) -> None:
        """Start a new stage with its own work and generators, so that a result that was found can be written."""
        self._work, self._older_gens = 0, len(self.gens)

    def generator(self, head: Head, *args: Rat, data: Any = None) -> Rat:
        """The generator with exactly these arguments, which must be canonical. It is made on first use."""
        key = (head, args, data)
        if key not in self._known:
            index = len(self.gens)
            if index >= self._older_gens + MOST_GENERATORS:
                raise TooLarge
            uses = frozenset((index,)) if head is SYMBOL else frozenset().union(*map(self.uses, args))
            self.gens.append(Generator(index, head, args, data, uses))
            self._known[key] = Rat.generator(index)
        return self._known[key]

    def variable(
        self, low: Rat | None = None, high: Rat | None = None, *, symbol: Any = None, integer: bool = False
    ) -> Rat:
        """A new symbol, strictly between its bounds; an integer one may equal them."""
        index = len(self.gens)
        assumptions = ("integer", "nonnegative") if integer else ("real", "positive")
        value = self.generator(
            SYMBOL, data=(index, *assumptions[: 1 + (low == 0)]) if symbol is None else symbol
        )
        if symbol is not None:
            self.symbols[symbol] = value
        if integer:
            self.integers.add(index)
        self.signs.bound(index, low, high)
        return value

    def uses(self, value: Rat) -> frozenset[int]:
        """The symbols on which a value depends."""
        return frozenset().union(*(self.gens[gen].uses for gen in value.gens))

    def moving(self, value: Rat, symbol: int) -> list[int]:
        """Those generators of the value that depend on a symbol, in the order in which they were made."""
        return sorted(gen for gen in value.gens if symbol in self.gens[gen].uses)

    def depends(self, value: Rat, symbol: int) -> bool:
        """Whether the value is a function of the symbol."""
        return any(symbol in self.gens[gen].uses for gen in value.gens)

    def is_integer(self, value: Rat) -> bool:
        """Whether the value is a polynomial with integer coefficients in integer symbols."""
        return (
            value.is_polynomial and value.gens <= self.integers and all(c.q == 1 for c in value.num.coeffs())
        )

    def factored(self, value: Rat) -> tuple[Number, dict[Rat, int]]:
        """`Rat.factored`, remembered and counted as work."""
        if value not in self._factored:
            self.spend(1 + value.length // 8)
            self._factored[value] = value.factored()
        return self._factored[value]

    def sign(self, value: Rat) -> int | None:
        """The sign at almost every point of the ranges, if it can be proved."""
        return self.signs.of(value)

    def reduce(self, value: Rat) -> Rat:
        """Apply the relations of roots and sines, and clear those generators from monomial denominators."""
        done: set[int] = set()
        while pending := (value.gens & self.relations.keys()) - done:
            gen = max(pending)
            done.add(gen)
            relation, root = self.relations[gen], Rat.generator(gen)
            num, den = value.numer, value.denom
            if max(num.degree(gen), den.degree(gen)) < relation.degree and gen not in den.gens:
                continue
            den = self._lowered(den, gen)
            parts = den.collect((gen,))
            if len(parts) == 1 and (power := next(iter(parts))[0]):
                missing = root ** (relation.degree - power)
                num, den = num * missing, self._lowered(den * missing, gen)
            value = self._lowered(num, gen) / den
        return value

    def _lowered(self, value: Rat, gen: int) -> Rat:
        """The value with each power of the generator brought below the degree of its relation."""
        relation, root = self.relations[gen], Rat.generator(gen)
        if value.degree(gen) < relation.degree:
            return value
        if value.is_polynomial and relation.value.is_polynomial:
            return value.divided(root**relation.degree - relation.value)[1]
        return total(
            c * root ** (k % relation.degree) * relation.value ** (k // relation.degree)
            for (k,), c in value.collect((gen,)).items()
        )

    def rationalised(self, value: Rat, root: int) -> Rat:
        """A reduced value, with a square root cleared from its denominator."""
        if root not in value.denom.gens or self.relations[root].degree != 2:
            return value
        conjugate = value.denom.compose({root: -Rat.generator(root)})
        norm = self.reduce(value.denom * conjugate)
        return self.reduce(value.numer * conjugate) / norm if norm else value

    def is_zero(self, value: Rat) -> bool:
        """Whether the value is 0 by the relations. False does not prove that it is not."""
        value = self.reduce(value.numer)
        gens = sorted(g for g in value.gens if self.gens[g].head in POWERS)
        if len(gens) < 2 or value.length > 16:
            return not value
        # Exponentials of large multiples are not canonical, but their exponents are.
        sums: dict[Rat, Rat] = {}
        for degrees, coefficient in value.collect(gens).items():
            exponent = self.log(monomial(gens, degrees))
            sums[exponent] = sums.get(exponent, ZERO) + coefficient
        return not any(sums.values())

    def abs(self, value: Rat) -> Rat:
        """|value|, in which each factor of unknown sign becomes a generator."""
        if not value:
            return value
        number, factors = self.factored(value)
        return cast(Rat, abs(number) * product(self._abs_power(f, power) for f, power in factors.items()))

    def _abs_power(self, factor: Rat, power: int) -> Rat:
        if power % 2 == 0:
            return factor**power
        if (sign := self.sign(factor)) is not None:
            return (factor * sign) ** power
        size = self.generator(ABS, factor)
        self.relations[max(size.gens)] = Relation(2, factor**2)
        return size * factor ** (power - 1)

    def log(self, value: Rat) -> Rat:
        """log |value|."""
        if value not in self._logs:
            if not value:
                raise Singular
            # 1 − sin² must be seen as cos² before it is factored.
            forms = value, self.reduce(value) or value
            number, factors = self.factored(min(forms, key=lambda form: form.length + form.denom.length))
            parts = [self._log_factor(factor) * power for factor, power in factors.items()]
            for whole, side in ((abs(number.p), 1), (number.q, -1)):
                primes = fmpz(whole).factor_smooth(16) if whole != 1 else ()
                parts += [self.generator(LOG, Rat.of(prime)) * (side * int(k)) for prime, k in primes]
            self._logs[value] = total(parts)
        return self._logs[value]

    def _log_factor(self, factor: Rat) -> Rat:
        if (gen := factor.lone) is not None:
            own = self.gens[gen]
            if own.head is EXP:
                return own.args[0]
            if own.head in (ROOT, ABS):
                return self.log(own.args[0]) / (own.data or 1)
            return self.generator(LOG, factor)
        if (reduced := self.reduce(factor)) != factor:
            return self.log(reduced)
        for gen, relation in self.relations.items():
            # 1 − cos is written as sin²/(1 + cos), or the three logs would not be independent.
            if self.gens[gen].head not in (ROOT, ABS) and relation.value == -factor * (factor + 2):
                return self.log(Rat.generator(gen) ** 2 / (factor + 2))
        if roots := [
            g for g in factor.gens & self.relations.keys() if self.gens[g].head is ROOT and self.gens[g].uses
        ]:
            # (z + √(z² + 1))² is irreducible once multiplied out, but its log is not new.
            root = max(roots)
            for known in self.memo.setdefault(("logs with root", root), []):
                for power in (1, -1, 2, -2, 3, 4):
                    rest = self.rationalised(self.reduce(factor / known**power), root)
                    if root not in rest.gens:
                        return self.generator(LOG, known) * power + self.log(rest)
            if factor.length <= 4 and self.relations[root].degree == 2:
                self.memo["logs with root", root].append(factor)
        return self.generator(LOG, factor)

    def exp(self, value: Rat) -> Rat:
        """exp(value), as a product with one generator for each term of the exponent."""
        if not value:
            return ONE
        if value not in self._exps:
            self.spend()
            self._exps[value] = product(self._exp_term(*term) for term in self.summands(self.reduce(value)))
        return self._exps[value]

    def summands(self, value: Rat) -> list[tuple[Number, Rat]]:
        """The value as a sum of rational numbers times terms that are linearly independent over Q."""
        if value.is_polynomial:
            return value.terms()
        found = []
        functions = sorted(g for g in value.gens - value.denom.gens if self.gens[g].head is LOG)
        for powers, part in value.collect(functions).items():
            logs = product(Rat.generator(g) ** k for g, k in zip(functions, powers, strict=True))
            whole = part.whole_part()
            rest = part - whole
            pieces = [(c, m / rest.denom) for c, m in rest.terms()]
            found += [(c, m * logs) for c, m in whole.terms() + pieces]
        return found

    def _exp_term(self, number: Number, term: Rat) -> Rat:
        if (gen := term.lone) is not None and self.gens[gen].head is LOG:
            base = self.gens[gen].args[0]
            if number.q <= 1_000 and abs(number) <= (
                MOST_EXPANDED_POWER if base.length > 1 else 10 * MOST_EXP_MULTIPLE
            ):
                return self._rational_power(base, number)
        elif abs(number) <= MOST_EXP_MULTIPLE and number.q <= MOST_EXP_MULTIPLE:
            return self._rational_power(self.generator(EXP, term), number)
        return self.generator(EXP, term * abs(number)) ** (1 if number > 0 else -1)

    def _rational_power(self, base: Rat, exponent: Number) -> Rat:
        """|base|^exponent, in a tower of roots of prime degree, so that each power has one form."""
        result = ONE
        for prime, count in fmpz(exponent.q).factor() if exponent.q != 1 else ():
            prime, below, tower = int(prime), self._abs_power(base, 1), []
            for level in range(1, int(count) + 1):
                root = self.generator(ROOT, base, data=prime**level)
                self.relations[max(root.gens)] = Relation(prime, below)
                tower.append(below := root)
            for level in range(int(count), 0, -1):
                degree = prime**level
                if exponent.q % degree == 0:
                    digit = int(exponent.p) * pow(int(exponent.q) // degree, -1, prime) % prime
                    result *= tower[level - 1] ** digit
                    exponent -= fmpq(digit, degree)
        return result * self._abs_power(base, int(exponent.p))

    def power(self, base: Rat, exponent: Rat) -> Rat:
        """base^exponent. Unless the exponent is an integer, the base must not be negative."""
        if (whole := exponent.integer) is not None and (abs(whole) <= 64 or self.sign(base) != 1):
            return base**whole if whole >= 0 else quotient(ONE, base**-whole)
        if not base:
            if self.sign(exponent) == 1:
                return ZERO
            raise Singular
        return self.exp(exponent * self.log(base))

    def sqrt(self, value: Rat) -> Rat:
        return self.power(value, HALF)

    def diff(self, value: Rat, symbol: int) -> Rat:
        """The derivative by a symbol, with the chain rule through every generator."""
        gens = self.moving(value, symbol)
        self.spend(len(gens))
        up = total(value.numer.partial(gen) * self._derivative(gen, symbol) for gen in gens)
        if value.is_polynomial:
            return up
        den = value.denom
        down = total(den.partial(gen) * self._derivative(gen, symbol) for gen in gens if gen in den.gens)
        return (up - value * down) / den

    def log_diff(self, value: Rat, symbol: int) -> Rat:
        """The derivative of log |value|."""
        if not self.depends(value, symbol):
            return ZERO
        return self.diff(value.numer, symbol) / value.numer - self.diff(value.denom, symbol) / value.denom

    def _derivative(self, gen: int, symbol: int) -> Rat:
        if gen == symbol:
            return ONE
        if (gen, symbol) not in self._derivatives:
            own = self.gens[gen]
            self._derivatives[gen, symbol] = total(
                own.head.partial(self, own, place) * self.diff(arg, symbol)
                for place, arg in enumerate(own.args)
                if self.depends(arg, symbol)
            )
        return self._derivatives[gen, symbol]

    def substitute(self, value: Rat, images: Mapping[int, Rat]) -> Rat:
        """The value with symbols replaced, in canonical form. Raises `Singular` at a pole."""
        return Substitution(self, images)(value)


def with_exponent(field: Field, log: Rat, factor: Rat) -> tuple[Rat, Rat]:
    """The same product exp(log)·factor, with the exponentials and roots of `factor` moved into `log`."""
    for base, power in field.factored(factor)[1].items() if factor else ():
        if base.lone is not None and field.gens[base.lone].head in POWERS:
            log, factor = log + field.log(base) * power, factor / base**power
    return log, factor


class Substitution:
    """Replaces symbols, and puts every function of them back in canonical form."""

    def __init__(self, field: Field, images: Mapping[int, Rat]) -> None:
        self._field = field
        self._symbols = frozenset().union(*(field.gens[gen].uses for gen in images))
        self._images = dict(images)
        self._done: dict[Rat, Rat] = {}

    def __call__(self, value: Rat) -> Rat:
        if value not in self._done:
            field = self._field
            field.spend(1 + value.length // 16)
            for gen in sorted(value.gens - self._images.keys()):
                own = field.gens[gen]
                if own.args and own.uses & self._symbols:
                    self._images[gen] = own.head.apply(field, tuple(map(self, own.args)), own.data)
            try:
                result = value.compose(self._images)
            except ZeroDivisionError:
                raise Singular from None
            field.spend(result.length // 16)
            if result.denom.gens & field.relations.keys() and field.is_zero(result.denom):
                raise Singular
            self._done[value] = result
        return self._done[value]
