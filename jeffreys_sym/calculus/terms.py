"""An integrand as a sum of terms in the shape that kernels read, and the values that they return."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product as combinations
from math import comb, prod

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, LOG, POWERS, Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product, total
from jeffreys_sym.algebra.sign_proofs import Undecided, shifted


@dataclass(frozen=True)
class Value:
    """The sum of exp(log)·coefficient over `terms`. It holds where each of `conditions` is positive."""

    terms: Mapping[Rat, Rat] = dataclasses.field(default_factory=dict)
    conditions: tuple[Rat, ...] = ()

    @staticmethod
    def of(coefficient: Rat, log: Rat = ZERO, conditions: Iterable[Rat] = ()) -> Value:
        return Value({log: coefficient} if coefficient else {}, tuple(conditions))

    def __add__(self, other: Value) -> Value:
        terms = dict(self.terms)
        for log, coefficient in other.terms.items():
            terms[log] = terms.get(log, ZERO) + coefficient
        return Value(
            {log: c for log, c in terms.items() if c},
            tuple(dict.fromkeys(self.conditions + other.conditions)),
        )

    def times(self, factor: Rat, log: Rat = ZERO) -> Value:
        """Multiplied by exp(log)·factor."""
        return Value({own + log: c * factor for own, c in self.terms.items() if factor}, self.conditions)

    def with_conditions(self, conditions: Iterable[Rat]) -> Value:
        return Value(self.terms, tuple(conditions))

    def joined(self, field: Field) -> Rat:
        """The sum as one value of the field."""
        return total(field.exp(log) * coefficient for log, coefficient in self.terms.items())


@dataclass(frozen=True)
class Term:
    """polynomial(v) · exp(exponent) · ∏|f|^power · ∏(log|f|)^count · others, over an interval of v."""

    field: Field
    interval: Interval
    polynomial: Rat
    exponent: Rat
    powers: Mapping[Rat, Rat]
    logs: Mapping[Rat, int]
    others: Rat
    """A ratio of monomials in any other functions of v."""

    @property
    def var(self) -> int:
        return self.interval.var

    @cached_property
    def bases(self) -> list[Rat]:
        """The factors that have a power or a log."""
        return list(dict.fromkeys((*self.powers, *self.logs)))

    def coefficients_of(self, value: Rat, most: int) -> list[Rat] | None:
        """The coefficients, padded, if the value is a polynomial in v of at most this degree."""
        if not is_polynomial(self.field, value, self.var) or value.degree(self.var) > most:
            return None
        found = value.coefficients(self.var)
        return found + [ZERO] * (most + 1 - len(found))

    def about(self, centre: Rat, side: int = 1) -> list[Rat]:
        """The polynomial's coefficients in t = side·(v − centre)."""
        return [c * side**k for k, c in enumerate(shifted(self.polynomial.coefficients(self.var), centre))]

    def line(self, base: Rat) -> LinearFactor | None:
        """A linear base, as a multiple of the distance from its root."""
        coefficients = self.coefficients_of(base, 1)
        if coefficients is None:
            return None
        root = -coefficients[0] / coefficients[1]
        side = self.field.signs.decide(self.interval.value - root)
        ends = [None if end is None else (end - root) * side for _, end in self.interval.ends][::side]
        near, far = (end if end is None else self.field.reduce(end) for end in ends)
        assert near is not None
        return LinearFactor(root, side, self.field.log(coefficients[1]), near, far)

    def lines(self) -> dict[Rat, LinearFactor]:
        """Those of the bases that are linear."""
        return {base: line for base in self.bases if (line := self.line(base)) is not None}

    def over(self, poles: Mapping[Rat, int]) -> Term:
        """The term divided by each factor to its power."""
        powers, sign = dict(self.powers), 1
        for factor, order in poles.items():
            powers[factor] = powers.get(factor, ZERO) - order
            sign *= self.field.signs.decide(factor) ** (order % 2)
        return replace(self, polynomial=self.polynomial * sign, powers={f: k for f, k in powers.items() if k})


@dataclass(frozen=True)
class LinearFactor:
    """|base| = exp(log_scale)·t, where t = side·(v − root) runs from `near` to `far`."""

    root: Rat
    side: int
    log_scale: Rat
    near: Rat
    far: Rat | None


Kernel = Callable[[Term], Value | None]


def is_polynomial(field: Field, value: Rat, var: int) -> bool:
    """Whether the value is a polynomial in the variable, with no function of it."""
    return var not in value.denom.gens and field.moving(value, var) in ([], [var])


def has_infinite_term(field: Field, log: Rat, factor: Rat, interval: Interval) -> bool:
    """Whether exp(log)·factor is provably infinite at one of the integers of a range."""
    var, at_least = interval.var, field.signs.at_least
    logs = [own.args[0] for gen in field.moving(factor, var) if (own := field.gens[gen]).head is LOG]
    for base in (*field.factored(factor.denom)[1], *logs):
        if is_polynomial(field, base, var) and base.degree(var) == 1:
            rest, slope = base.coefficients(var)
            root = -rest / slope
            ends = [(end * side, root * side) for side, end in interval.ends if end is not None]
            with suppress(Undecided, *FAILURES):
                inside = field.is_integer(root) and all(at_least(*pair) for pair in ends)
                if inside and isinstance(limit(field, field.exp(log) * factor, var, -1, root), float):
                    return True
    return False


def apart(field: Field, value: Rat, variables: Iterable[int]) -> tuple[Rat, Rat]:
    """The factors that are free of the variables, and the others."""
    factors, variables = field.factored(value)[1].items(), set(variables)
    inner = product(base**power for base, power in factors if field.uses(base) & variables)
    return value / inner, inner


def split_log(field: Field, log: Rat, var: int) -> tuple[Rat, dict[Rat, Rat], Rat]:
    """A log as its constant, the constant multiple of each log|f(v)|, and the rest."""
    key = ("split", log, var)
    if key not in field.memo:
        moving = field.moving(log, var)
        powers = {}
        if field.depends(log.denom, var):
            logs = [g for g in moving if field.gens[g].head is LOG and g not in log.denom.gens]
            slopes = {g: s for g in logs if not field.depends(s := log.partial(g), var)}
            rest = log - total(Rat.generator(g) * slope for g, slope in slopes.items())
            powers = {field.gens[g].args[0]: slope for g, slope in slopes.items()}
            constant = _constant_part(field, rest, var)
            rest -= constant
        else:
            constant = rest = ZERO
            for degrees, coefficient in log.collect(moving).items():
                own = field.gens[moving[degrees.index(1)]] if sum(degrees) == 1 else None
                if not any(degrees):
                    constant = coefficient
                elif own is not None and own.head is LOG:
                    powers[own.args[0]] = coefficient
                else:
                    rest += coefficient * monomial(moving, degrees)
        field.memo[key] = constant, powers, rest
    found: tuple[Rat, dict[Rat, Rat], Rat] = field.memo[key]
    return found


def constant_of_log(field: Field, log: Rat, variables: Iterable[int]) -> Rat:
    """The terms of a log that are free of all the variables."""
    for var in variables:
        log = split_log(field, log, var)[0]
    return log


def _constant_part(field: Field, value: Rat, var: int) -> Rat:
    """The part that is proportional to the denominator's leading term."""
    moving = field.moving(value, var)
    below = value.denom.collect(moving)
    top = max(below)
    return value.numer.collect(moving).get(top, ZERO) / below[top]


def terms_of(
    field: Field, interval: Interval, log: Rat, factor: Rat
) -> Iterator[tuple[Rat, Term, dict[Rat, int]]]:
    """exp(log)·factor as a sum of exp(constant)·term/∏ pole^order. Raises `Unknown` for other denominators."""
    var = interval.var
    poles: dict[Rat, int] = {}
    below = ONE
    if field.depends(factor.denom, var):
        for base, order in field.factored(factor.denom)[1].items():
            moving = field.moving(base, var)
            if moving == [var]:
                poles[base] = order
            elif moving and base.lone is None:
                raise Unknown
            elif moving:
                below *= base**order
            if moving:
                factor *= base**order
    functions = [gen for gen in field.moving(factor, var) if gen != var]
    for degrees, polynomial in factor.collect(functions).items():
        shift, logs, others = ZERO, {}, ONE
        for gen, count in (monomial(functions, degrees) / below).powers().items():
            own = field.gens[gen]
            if own.head in POWERS:
                shift += field.log(own.value) * count
            elif own.head is LOG and count > 0:
                logs[own.args[0]] = count
            else:
                others *= own.value**count
        constant, powers, exponent = split_log(field, log + shift, var)
        yield constant, Term(field, interval, polynomial, exponent, powers, logs, others), poles


def log_moment(cumulant: Callable[[tuple[int, ...]], Rat], orders: tuple[int, ...]) -> Rat:
    """A joint moment, from the joint cumulants."""
    if not any(orders):
        return ONE
    first = next(place for place, order in enumerate(orders) if order)
    rest = tuple(order - (place == first) for place, order in enumerate(orders))
    return total(
        cumulant(tuple(k + (place == first) for place, k in enumerate(taken)))
        * log_moment(cumulant, tuple(n - k for n, k in zip(rest, taken, strict=True)))
        * prod(map(comb, rest, taken))
        for taken in combinations(*(range(order + 1) for order in rest))
    )


def derivative_at(field: Field, function: Callable[[Rat], Rat], point: Rat, order: int) -> Rat:
    """A derivative of a function of one positive argument."""
    if not order:
        return function(point)
    stand_in = Interval.fresh(field, ZERO, None)
    value = function(stand_in.value)
    for _ in range(order):
        value = field.diff(value, stand_in.var)
    return field.substitute(value, {stand_in.var: point})


def pole_of_order(field: Field, simple: Callable[[Rat], Rat], distance: Rat, order: int) -> Rat:
    """An integral with the factor (t + d)^−order, from the same integral with (t + d)^−1 as a function of d."""
    return derivative_at(field, simple, distance, order - 1) / prod(range(-1, -order, -1))
