"""Proofs of sign, from the ranges of symbols and of functions.

A sign holds at almost every point: a square counts as positive, and so does an integer from 0 upwards.
"""

from __future__ import annotations

from itertools import chain
from math import comb, lcm
from typing import TYPE_CHECKING

import sympy

from jeffreys_sym.algebra.costs import written_number
from jeffreys_sym.algebra.generators import ABS, CONSTANT, EXP, FAILURES, LOG, POWERS, ROOT, SYMBOL
from jeffreys_sym.algebra.rational import HALF, ZERO, Rat, total
from jeffreys_sym.budget import TooLarge

if TYPE_CHECKING:
    from jeffreys_sym.algebra.field import Field

# A polynomial with more terms, or of a higher degree, is too dear to factor or to expand about a bound.
MOST_TERMS = 400
MOST_DEGREE = 40
# Taking logs or exponentials makes new values to decide, and could do so for ever.
MOST_NESTING = 3
# Concavity is dear to test, so it is tried only on a short sum, and only on a factor of the value that was asked.
MOST_CONCAVE_TERMS, MOST_CONCAVE_DEPTH = 16, 2
# SymPy evaluates a term of a constant in the time of this many steps of the algebra.
WORK_PER_CONSTANT = 10
# The polynomials that one proof may look at. Each can lead to several more, so a hopeless proof would explode.
MOST_STEPS = 600
# How many proofs may wait on each other. It keeps the recursion within Python's limit.
MOST_DEPTH = 90


class Undecided(Exception):
    """The derivation depends on the sign of `value`. The caller may take each sign in turn."""

    def __init__(self, value: Rat) -> None:
        self.value = value


class Contradiction(Exception):
    """The assumptions leave no point."""


DOUBTS = (Undecided, Contradiction, *FAILURES)
"""Every way in which the algebra can decline to answer."""


class Signs:
    """What is known of signs in one field: the bounds of each generator, assumed facts, and past proofs.

    A proof factors the value, and eliminates one generator at a time from each factor, the latest first.
    """

    def __init__(self, field: Field) -> None:
        self._field = field
        self._bounds: dict[int, tuple[list[Rat], list[Rat]]] = {}
        self._nesting = self._depth = self._steps = 0
        self._facts: list[Rat] = []
        self._proved: dict[Rat, int | None] = {}

    def bound(self, gen: int, low: Rat | None, high: Rat | None) -> None:
        """Record that a generator lies above `low` and below `high`."""
        lows, highs = self._bounds_of(gen)
        if low is not None:
            lows.insert(0, low)
        if high is not None:
            highs.insert(0, high)

    def _bounds_of(self, gen: int) -> tuple[list[Rat], list[Rat]]:
        """The known lower bounds of a generator and its upper ones, the tightest first."""
        if gen not in self._bounds:
            self._bounds[gen] = [], []
            own = self._field.gens[gen]
            if own.head is not SYMBOL:
                try:
                    self.bound(gen, *own.head.bounds(self._field, own))
                except TooLarge:
                    del self._bounds[gen]
                    raise
        return self._bounds[gen]

    def _latest(self, poly: Rat) -> int:
        """The generator to eliminate first. Constants go last, since their values can be computed."""
        return max(poly.gens, key=lambda gen: (bool(self._field.gens[gen].uses), gen))

    def _of_constant(self, poly: Rat) -> int | None:
        """The sign of a polynomial in constants such as π and log 2, from its value to 30 digits."""
        self._field.spend(WORK_PER_CONSTANT * poly.length)
        expr = literally(self._field, poly)
        if expr.has(sympy.Integral, sympy.Sum):
            return None
        terms = [term.evalf(30) for term in sympy.Add.make_args(expr)]
        if not all(term.is_Number for term in terms) or abs(sum(terms)) * 10**24 <= sum(map(abs, terms)):
            return None
        return 1 if sum(terms) > 0 else -1

    def of(self, value: Rat) -> int | None:
        """1, 0 or −1 if that sign is proved, and otherwise `None`."""
        if (number := value.number) is not None:
            return int(number > 0) - int(number < 0)
        if value in self._proved:
            return self._proved[value]
        if not self._depth:
            self._steps = 0
        elif self._steps > MOST_STEPS or self._depth > MOST_DEPTH:
            return None
        self._proved[value] = None  # a proof may not lean on itself
        self._depth += 1
        try:
            sign = self._proved[value] = self._of_product(value)
        except TooLarge:
            self._proved.pop(value, None)  # with more work it may yet be proved
            raise
        finally:
            self._depth -= 1
        if sign is None and self._depth and self._steps > MOST_STEPS:
            del self._proved[value]  # it may yet be proved by itself
        return sign

    def doubtful(self, value: Rat) -> Rat:
        """The product of those factors whose sign is unknown, negated if need be to have the value's sign."""
        number, factors = self._field.factored(value)
        result = Rat.of(1 if number > 0 else -1)
        for factor, power in factors.items():
            if power % 2:
                result *= self.of(factor) or factor
        return result

    def decide(self, value: Rat) -> int:
        """The sign of the value. Raises `Undecided`, naming one factor, if it is not proved."""
        sign = self.of(value)
        if sign is None:
            _, factors = self._field.factored(value)
            raise Undecided(next((f for f, k in factors.items() if k % 2 and self.of(f) is None), value))
        return sign

    def at_least(self, a: Rat, b: Rat) -> bool:
        """Whether a ≥ b. Raises `Undecided` unless it is proved true or false."""
        return self.decide(self.strictly(b - a)) <= 0

    def strictly(self, value: Rat) -> Rat:
        """For an integer value v, v − 1/2: it is positive exactly where v is, and never 0. Others are unchanged."""
        if not value.gens or not value.is_polynomial or not value.gens <= self._field.integers:
            return value
        return value * lcm(*(int(c.q) for c in value.num.coeffs())) - HALF

    def exact(self, value: Rat) -> int:
        """As `decide`, but an integer value must have the sign at every point, and not just at almost every one."""
        return int(not self.at_least(ZERO, value)) - int(not self.at_least(value, ZERO))

    def assume(self, value: Rat) -> None:
        """Take the value to be positive from here on. Raises `Contradiction` if it is proved not to be."""
        sign = self.of(value)
        if sign == 1:
            return
        if sign is not None:
            raise Contradiction
        fact = self.doubtful(self._field.reduce(value))
        if not fact.gens:  # its factors had signs after all
            return self.assume(fact)
        gen = self._latest(fact)
        *rest, slope = fact.coefficients(gen)
        direction = self.of(slope) if len(rest) == 1 else None
        self._facts.append(fact)
        self._proved = {known: proved for known, proved in self._proved.items() if proved is not None}
        self._proved[fact], self._proved[-fact] = 1, -1
        for index in [g for g in self._bounds if self._field.gens[g].head is not SYMBOL]:
            own = self._field.gens[index]
            if own.uses & self._field.uses(fact) and not any(self._bounds[index]):
                del self._bounds[index]
        if direction:
            edge = -rest[0] / slope
            opposite = list(self._bounds_of(gen)[direction > 0])
            self.bound(gen, *((edge, None) if direction > 0 else (None, edge)))
            for other in opposite:
                self.assume((other - edge) * direction)

    def _of_product(self, value: Rat) -> int | None:
        field = self._field
        if value.length > MOST_TERMS:
            return None
        number, factors = field.factored(value)
        sign = 1 if number > 0 else -1
        if list(factors.values()) == [1] and number == 1:
            return self._of_irreducible(value)
        unknown = Rat.of(1)
        for factor, power in factors.items():
            own = self.of(factor) if power % 2 or factor.gens & field.relations.keys() else 1
            if own == 0:
                return 0
            if power % 2:
                sign, unknown = sign * (own or 1), unknown * (1 if own else factor)
        if unknown == 1:
            return sign
        return sign if unknown in self._facts else -sign if -unknown in self._facts else None

    def _of_irreducible(self, poly: Rat) -> int | None:
        field = self._field
        field.spend()
        self._steps += 1
        if (reduced := field.reduce(poly)) != poly:
            return self.of(reduced)
        gen = self._latest(poly)
        if poly.lone is not None and field.gens[gen].head in (*POWERS, CONSTANT):
            return 1
        if not field.gens[gen].uses and (sign := self._of_constant(poly)):
            return sign
        if poly.degree(gen) > MOST_DEGREE:
            return None
        coefficients = poly.coefficients(gen)
        return (
            self._from_bounds(gen, coefficients)
            or self._from_square(gen, coefficients)
            or self._from_facts(poly)
            or self._from_logs(poly)
            or self._from_tangent(gen, coefficients)
            or self._from_concavity(poly)
            or self._from_brackets(poly)
        )

    def _common_sign(self, values: list[Rat]) -> int | None:
        """The one sign that all the values have, apart from those that are 0."""
        found = 0
        for value in values:
            sign = self.of(value)
            if sign is None or sign * found < 0:
                return None
            found = found or sign
        return found or None

    def _from_bounds(self, gen: int, coefficients: list[Rat]) -> int | None:
        """A polynomial has the sign that its Bernstein coefficients share, or its Taylor ones at an end."""
        lows, highs = self._bounds_of(gen)
        degree = len(coefficients) - 1
        for low in lows:
            taylor = shifted(coefficients, low)
            if not highs and (sign := self._common_sign(taylor)):
                return sign
            for high in highs:
                scaled = [c * (high - low) ** k for k, c in enumerate(taylor)]
                bernstein = [
                    total(scaled[k] * comb(degree - k, j - k) for k in range(j + 1))
                    for j in range(degree + 1)
                ]
                if sign := self._common_sign(bernstein):
                    return sign
        for high in highs if not lows else ():
            if sign := self._common_sign([c * (-1) ** k for k, c in enumerate(shifted(coefficients, high))]):
                return sign
        return None

    def _from_square(self, gen: int, coefficients: list[Rat]) -> int | None:
        """From even powers, from a discriminant, or by squaring a + b·r for a square root r."""
        if (
            len(coefficients) > 2
            and not any(coefficients[1::2])
            and (sign := self._common_sign(coefficients))
        ):
            return sign
        if len(coefficients) == 3:
            c, b, a = coefficients
            return self.of(a) if self.of(a) and self.of(4 * a * c - b * b) in (0, 1) else None
        relation = self._field.relations.get(gen)
        if len(coefficients) == 2 and relation and relation.degree == 2:
            # In a + b·r the larger of the two terms decides.
            a, b = coefficients
            excess = self.of(a * a - b * b * relation.value)
            if excess == 1:
                return self.of(a)
            if excess == -1 and self._field.gens[gen].head in (ROOT, ABS):
                return self.of(b)
        return None

    def _from_tangent(self, gen: int, coefficients: list[Rat]) -> int | None:
        """1 − 1/z < log z < z − 1, and exp z > 1 + z."""
        field, own = self._field, self._field.gens[gen]
        if own.head not in (LOG, EXP) or len(coefficients) != 2:
            return None
        (rest, slope), z = coefficients, own.args[0]
        if any(field.gens[g].args for g in rest.gens):
            return None
        # Each pair is a bound on the polynomial, or on it over exp z, and what has the sign of the rest.
        if own.head is EXP:
            bounds = [(rest + slope * (1 + z), slope), (rest * (1 - z) + slope, rest)]
        else:
            z *= self.of(z) or 0
            bounds = [(rest + slope * (z - 1), -slope), (rest + slope * (1 - 1 / z), slope)] if z else []
        for bound, excess in bounds:
            if (sign := self.of(excess)) and self.of(bound) in (0, sign):
                return sign
        return None

    def _from_brackets(self, poly: Rat) -> int | None:
        """If the polynomial is linear in a function, it has any sign that it has at both of that one's brackets."""
        field = self._field
        if poly.length > MOST_CONCAVE_TERMS or self._depth > MOST_CONCAVE_DEPTH:
            return None
        for own in (field.gens[gen] for gen in sorted(poly.gens) if poly.degree(gen) == 1):
            low, high = own.head.brackets(field, own)
            if low is not None and high is not None:
                return self._common_sign([poly.compose({own.index: end}) for end in (low, high)])
        return None

    def _from_concavity(self, poly: Rat) -> int | None:
        """A linear function plus logs of linear functions lies on one side of each of its tangents.

        That holds if the logs have weights of one sign. We try the tangents at the stationary point and at
        the ends of the symbol's range.
        """
        field = self._field
        logs = [g for g in sorted(poly.gens) if field.gens[g].head is LOG and field.gens[g].uses]
        if not logs or poly.length > MOST_CONCAVE_TERMS or self._depth > MOST_CONCAVE_DEPTH:
            return None
        for symbol in sorted(field.uses(poly), reverse=True):
            moving = field.moving(poly, symbol)
            insides = [field.gens[g].args[0] for g in moving if g in logs]
            if (
                insides
                and set(moving) <= {symbol, *logs}
                and max(map(sum, poly.collect(moving))) == 1
                and all(field.moving(z, symbol) == [symbol] and z.degree(symbol) == 1 for z in insides)
                and (side := self._common_sign([-poly.partial(g) for g in moving if g != symbol]))
                and all(map(self.of, insides))
                and self._beyond_a_tangent(poly, symbol, insides, side)
            ):
                return side
        return None

    def _beyond_a_tangent(self, poly: Rat, symbol: int, insides: list[Rat], side: int) -> bool:
        field, slope = self._field, self._field.diff(poly, symbol)
        linear = [f for f, k in field.factored(slope)[1].items() if k > 0 and f.degree(symbol) == 1]
        roots = [-rest / lead for rest, lead in (f.coefficients(symbol) for f in linear) if self.of(lead)]
        for point in (*roots, *chain(*self._bounds_of(symbol))):
            if all(self.of(z.compose({symbol: point})) == self.of(z) for z in insides):
                height, rate = (field.substitute(f, {symbol: point}) for f in (poly, slope))
                if self.of(height + rate * (Rat.generator(symbol) - point)) in (0, side):
                    return True
        return False

    def _from_facts(self, poly: Rat) -> int | None:
        """If poly = q·fact + r for a fact that is assumed positive, it has any sign that q and r share."""
        for fact in self._facts:
            quotient, remainder = poly.divided(fact)
            if quotient and (sign := self._common_sign([quotient, remainder])):
                return sign
        return None

    def _from_logs(self, poly: Rat) -> int | None:
        """From the sign of `comparable`."""
        if self._nesting >= MOST_NESTING:
            return None
        self._nesting += 1
        try:
            other = self.comparable(poly)
            return None if other is None else self.of(other) or None
        finally:
            self._nesting -= 1

    def comparable(self, poly: Rat) -> Rat | None:
        """Another value with the same sign: log a − log b for a − b, or exp(s) − 1 for a sum s of logs."""
        field = self._field
        heads = {field.gens[gen].head for gen in poly.gens}
        if poly.length == 2 and heads & set(POWERS):
            first, second = (c * m for c, m in poly.terms())
            if (sign := self.of(first)) and self.of(second) == -sign:
                return (field.log(first) - field.log(second)) * sign
        logs = sorted(gen for gen in poly.gens if field.gens[gen].head is LOG)
        if logs and poly.length <= 4 and all(poly.partial(gen).number is not None for gen in logs):
            return field.exp(poly) - 1
        return None


def shifted(coefficients: list[Rat], centre: Rat) -> list[Rat]:
    """The coefficients of p(centre + t), from those of p(t)."""
    result = list(coefficients)
    if centre != ZERO:
        for start in range(len(result) - 1):
            for k in range(len(result) - 2, start - 1, -1):
                result[k] += result[k + 1] * centre
    return result


def literally(field: Field, value: Rat) -> sympy.Expr:
    """The value in SymPy, term by term. Unlike `tidy`, it looks for no short form and proves no sign."""

    def generator(gen: int) -> sympy.Expr:
        if (key := ("literally", gen)) not in field.memo:
            own = field.gens[gen]
            field.memo[key] = own.head.written([literally(field, arg) for arg in own.args], own.data)
        return field.memo[key]

    def polynomial(poly: Rat) -> sympy.Expr:
        terms = ((c, [generator(gen) ** k for gen, k in m.powers().items()]) for c, m in poly.terms())
        return sympy.Add(*(sympy.Mul(written_number(c), *powers) for c, powers in terms))

    return polynomial(value.numer) / polynomial(value.denom)
