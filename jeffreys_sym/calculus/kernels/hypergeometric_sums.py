"""Sums whose terms have a rational ratio."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from math import factorial

from jeffreys_sym.algebra.convert import OPAQUE, Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, rising
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.terms import Term, Value
from jeffreys_sym.functions.incomplete_gamma import UPPER_GAMMA
from jeffreys_sym.functions.modified_bessel import BESSEL_I

MOST_HEAD_TERMS = 24
"""A sum that starts later is not written as a whole series less its first terms."""


@dataclass(frozen=True)
class HypergeometricSeries:
    """Σ zʲ ∏(a)_j / (j! ∏(b)_j) over j ≥ 0."""

    upper: tuple[Rat, ...]
    lower: tuple[Rat, ...]
    z: Rat

    def term(self, j: int) -> Rat:
        above, below = (product(rising(a, j) for a in side) for side in (self.upper, self.lower))
        if not below:  # the terms' ratio has a pole, past which they are another series
            raise Unknown
        return self.z**j * above / (below * factorial(j))

    def moved(self, steps: int) -> HypergeometricSeries:
        return HypergeometricSeries(
            tuple(a + steps for a in self.upper), tuple(b + steps for b in self.lower), self.z
        )


def hypergeometric(term: Term) -> Value | None:
    """A power series in closed form. A polynomial factor differentiates it."""
    field, var, (low, high) = term.field, term.var, (term.interval.low, term.interval.high)
    linear = term.coefficients_of(term.exponent, 1)
    orders = {base: power.integer for base, power in term.powers.items()}
    if term.logs or low is None or linear is None or None in orders.values():
        return None
    if any(field.gens[gen].head not in (GAMMA, OPAQUE) for gen in term.others.gens):
        return None
    weight = term.others * product((f * field.signs.decide(f)) ** (k or 0) for f, k in orders.items())
    ratio = field.substitute(weight, {var: term.interval.value + 1}) / weight * field.exp(linear[1])
    if field.moving(ratio, var) not in ([], [var]):
        return None
    value = _from(term, weight, linear[1], ratio, low)
    if high is None:
        return value
    if not ratio.numer.compose({var: high}):  # the series ends there by itself
        return value.with_conditions(())
    return (value + _from(term, weight, linear[1], ratio, high + 1).times(-ONE)).with_conditions(())


def _from(term: Term, weight: Rat, rate: Rat, ratio: Rat, start: Rat) -> Value:
    """The sum from `start` upwards."""
    field, var = term.field, term.var
    number, factors = field.factored(ratio)
    z, upper, lower = Rat.of(number), list[Rat](), list[Rat]()
    for factor, count in factors.items():
        *rest, slope = factor.coefficients(var)
        if len(rest) > 1:
            raise Unknown
        z *= slope**count
        if rest:
            (upper if count > 0 else lower).extend([rest[0] / slope + start] * abs(count))
    # A lower parameter m + 1 is the j! of a series that began m terms earlier.
    missing = min(
        (m for b in lower if 0 <= (m := (b.integer or 0) - 1) <= MOST_HEAD_TERMS
         and not any(0 < (a.integer or 0) <= m for a in upper)),
        default=None,
    )  # fmt: skip
    if missing is None:
        missing, upper = 0, [*upper, ONE]
    else:
        lower.remove(Rat.of(missing + 1))
    series = HypergeometricSeries(tuple(upper), tuple(lower), z).moved(-missing)
    values = [
        term.polynomial.compose({var: start + (j - missing)}) for j in range(term.polynomial.degree(var) + 1)
    ]
    result = Value()
    for order in range(len(values)):
        # Newton's form of the polynomial: C(j, r) shifts the series by r.
        if values[0] and (size := series.term(order)):
            result += _closed(field, series.moved(order)).times(values[0] * size)
        values = [b - a for a, b in pairwise(values)]
    for j in range(missing):
        result += Value.of(-term.polynomial.compose({var: start + (j - missing)}) * series.term(j))
    return result.times(field.substitute(weight, {var: start}) / series.term(missing), rate * start)


def _closed(field: Field, series: HypergeometricSeries) -> Value:
    """The series in the functions that the algebra knows. Raises `Unknown` for any other."""
    z = series.z
    match series.upper, series.lower:
        case (), ():
            return Value.of(ONE, z)
        case (a,), () if (power := a.integer) is not None and field.sign(1 - z) != 1:
            if z == 1:
                raise Unknown
            return Value.of((1 - z) ** -power, ZERO, [1 - z])
        case (a,), () if z != 1:
            ends = field.is_integer(a) and a.leading < 0
            if ends and field.sign(1 - z) != 1:  # a whole power, of a base that may be negative
                return Value.of(Converter(field)(tidy(field, 1 - z) ** tidy(field, -a)), ZERO, [1 - z])
            return Value.of(ONE, -a * field.log(1 - z), [1 - z] if ends else [1 - z, 1 + z])
        case (), (b,) if field.sign(z) == 1:
            return Value.of(
                GAMMA(field, b) * BESSEL_I(field, b - 1, 2 * field.sqrt(z)), (1 - b) * field.log(z) / 2
            )
        case (a,), (b,) if (shift := a.integer or 0) > 1:
            # (a − 1) M(a) = (2a − 2 − b + z) M(a − 1) + (b − a + 1) M(a − 2)
            near, far = (_closed(field, replace(series, upper=(a - k,))) for k in (1, 2))
            return near.times((2 * a - 2 - b + z) / (shift - 1)) + far.times((b - a + 1) / (shift - 1))
        case (a,), (b,) if a == 0:
            return Value.of(ONE)
        case (a,), (b,) if a == 1 and field.sign(z) == 1:
            below = GAMMA(field, b - 1) - UPPER_GAMMA(field, b - 1, z)
            return Value.of((b - 1) * below, z + (1 - b) * field.log(z))
        case (a, b), (c,) if a == b == c - 1 == 1 and z != 1 and field.sign(z) != 1:
            return Value.of(-field.log(1 - z) / z, ZERO, [1 - z, 1 + z])
        case (a, b), (c,) if z == 1:
            return _gauss(field, a, b, c)
    raise Unknown


def _gauss(field: Field, a: Rat, b: Rat, c: Rat) -> Value:
    """Gauss's sum. Where it ends at −a and c is negative, the reflected form keeps Γ away from its poles."""
    for last, other in ((-a, b), (-b, a)):
        if field.is_integer(last) and last.leading > 0 and field.sign(c) != 1 and c.leading < 0:
            above = GAMMA(field, 1 - c + other) * GAMMA(field, 1 - c - last)
            return Value.of(above / (GAMMA(field, 1 - c + other - last) * GAMMA(field, 1 - c)))
    value = GAMMA(field, c) * GAMMA(field, c - a - b) / (GAMMA(field, c - a) * GAMMA(field, c - b))
    return Value.of(value, ZERO, [c - a - b])
