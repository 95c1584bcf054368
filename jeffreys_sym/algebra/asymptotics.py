"""Behaviour at the end of a range: limits, series and the convergence of integrals.

The variable is written with a small t > 0. Each function of t is replaced by a truncated series in *scales*
(t, log t, and exponentials of what diverges) plus a remainder with an unknown bounded coefficient. An answer
that involves such a coefficient is not trusted, and the series are lengthened.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from flint import fmpq

from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.field import Field, Substitution, with_exponent
from jeffreys_sym.algebra.gamma_functions import GAMMA, stirling
from jeffreys_sym.algebra.generators import ABS, EXP, FAILURES, LOG, ROOT, Generator, Singular, Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, monomial, product, rising
from jeffreys_sym.algebra.sign_proofs import Undecided

T = TypeVar("T")
# The lengths of series that are tried in turn. Most limits need the first, and each costs several times the last.
ORDERS = (1, 2, 3, 5, 8)
NEVER = -ONE
"""A convergence condition that is never positive."""


class _Imprecise(Exception):
    """The series are too short."""


class Approach:
    """The behaviour of values as a variable tends to `end`, where `None` is infinity.

    `side` is 1 if the end lies above the variable, and −1 if it lies below. `small` is the variable t.
    """

    def __init__(self, field: Field, var: int, side: int, end: Rat | None) -> None:
        self.field = field
        self.small = field.variable(ZERO, Rat.of(fmpq(1, 16)))
        self._t = max(self.small.gens)
        self._near = Substitution(field, {var: side / self.small if end is None else end - self.small * side})
        self._log_t = field.log(self.small)
        self._log_step = -self._log_t if end is None else self._log_t
        self._remainders: set[int] = set()
        self._order = 1
        self._series: dict[tuple[int, int], Rat] = {}
        self._trends: dict[Rat, int] = {}

    @staticmethod
    def to(field: Field, var: int, side: int, end: Rat | None) -> Approach:
        """The field's one `Approach` to this end, so that the series it has found are used again."""
        key = ("approach", var, side, end)
        if key not in field.memo:
            field.memo[key] = Approach(field, var, side, end)
        found: Approach = field.memo[key]
        return found

    def _with_longer_series(self, attempt: Callable[[], T]) -> T:
        """The result of the attempt, with the shortest series that are long enough for it."""
        for self._order in ORDERS:
            try:
                return attempt()
            except _Imprecise:
                continue
        raise Unknown

    def limit(self, value: Rat) -> Rat | float:
        """The limit, or ±inf."""

        def attempt() -> Rat | float:
            series = self._expand(self._near(value))
            if not series:
                return ZERO
            coefficient, scale = self._leading_term(series)
            trend = self._trend(scale)
            if trend < 0:
                return ZERO
            self._require_exact(coefficient)
            return self.field.signs.decide(coefficient * scale) * math.inf if trend else coefficient

        return self._with_longer_series(attempt)

    def sign(self, value: Rat) -> int:
        """The sign of the value close enough to the end."""

        def attempt() -> int:
            coefficient, scale = self._leading_term(self._expand(self._near(value)))
            self._require_exact(coefficient)
            return self.field.signs.decide(coefficient * scale)

        return self._with_longer_series(attempt)

    def series(self, value: Rat, order: int) -> Rat:
        """The terms that are at least as large as `small` to this power."""

        def attempt() -> Rat:
            unit = self.small**order
            large, constant, _ = self._by_growth(self._expand(self._near(value)) / unit)
            return (large + constant) * unit

        return self._with_longer_series(attempt)

    def needs(self, log: Rat, factor: Rat) -> list[Rat]:
        """Values that are all positive if and only if exp(log)·factor is integrable at this end."""

        def attempt() -> list[Rat]:
            series = self._expand(self._near(factor))
            below, scale = self._dominant(series.denom)
            self._require_exact(below)
            size = self._expand(self._near(log)) + self._log_step - self.field.log(scale)
            terms = self._terms(series.numer)
            exact = [scale for scale, c in terms.items() if not c.gens & self._remainders]
            found = []
            for scale, coefficient in terms.items():
                if any(self._is_negligible(scale, other) for other in exact):
                    continue
                condition = self.field.signs.strictly(self._decay(size + self.field.log(scale), self._log_t))
                if self.field.sign(condition) != 1:
                    self._require_exact(coefficient)
                    found.append(condition)
            return found

        return self._with_longer_series(attempt)

    def _decay(self, size: Rat, measure: Rat) -> Rat:
        """A value that is positive if exp(size) is integrable by `measure`, which is log t or an iterated log."""
        if not size:
            return NEVER
        below, unit = self._dominant(size.denom)
        self._require_exact(below)
        conditions, finer = [], self.field.log(measure)
        for coefficient, scale in self._undominated(size.numer):
            coefficient, scale = coefficient / below, scale / unit
            speed = self._trend(scale / finer)
            if speed < 0:
                return NEVER
            self._require_exact(coefficient)
            conditions.append(-coefficient * self.field.signs.decide(scale) - int(speed == 0))
            if not conditions[-1]:  # on the edge, as for 1/(t·log t), so the next scale decides
                return self._decay(size + finer, finer)
        if len({self.field.sign(condition) or condition for condition in conditions}) > 1:
            self._dominant(size.numer)
        return conditions[0]

    def _require_exact(self, value: Rat) -> None:
        """Ask for longer series if the value holds the coefficient of a remainder."""
        if value.gens & self._remainders:
            raise _Imprecise

    def _remainder(self) -> Rat:
        """A new symbol for the unknown, bounded coefficient of a remainder."""
        error = self.field.variable()
        self._remainders |= error.gens
        return error

    def _terms(self, poly: Rat) -> dict[Rat, Rat]:
        """The coefficient of each product of scales."""
        scales = self.field.moving(poly, self._t)
        return {monomial(scales, powers): c for powers, c in poly.collect(scales).items()}

    def _trend(self, scale: Rat) -> int:
        """1 if a product of scales grows, −1 if it vanishes, 0 if it is constant."""
        if scale not in self._trends:
            powers = scale.powers()
            ranks = {gen: self._rank(gen) for gen in powers}
            if not powers:
                trend = 0
            elif min(ranks.values()) >= 0:
                first = min(powers, key=ranks.__getitem__)
                trend = (1 if powers[first] > 0 else -1) * (1 if ranks[first] else -1)
            elif size := self.field.log(scale):
                coefficient, largest = self._leading_term(size)
                trend = self.field.signs.decide(coefficient * largest)
            else:
                trend = 0
            self._trends[scale] = trend
        return self._trends[scale]

    def _rank(self, gen: int) -> int:
        """0 for t, 1 for log t, 2 for log log t, and −1 for other scales."""
        own = self.field.gens[gen]
        if gen == self._t:
            return 0
        inner = own.args[0].lone if own.head is LOG else None
        return -1 if inner is None or self._rank(inner) < 0 else self._rank(inner) + 1

    def _is_negligible(self, scale: Rat, other: Rat) -> bool:
        """Whether it is proved that scale/other tends to 0."""
        try:
            return scale is not other and self._trend(scale / other) < 0
        except Undecided:
            return False

    def _undominated(self, poly: Rat) -> list[tuple[Rat, Rat]]:
        """The terms that are not negligible beside another, each as (coefficient, scale)."""
        kept: list[tuple[Rat, Rat]] = []
        for scale, coefficient in self._terms(poly).items():
            self.field.spend()
            if not any(self._is_negligible(scale, other) for _, other in kept):
                kept = [(c, other) for c, other in kept if not self._is_negligible(other, scale)]
                kept.append((coefficient, scale))
        return kept

    def _dominant(self, poly: Rat) -> tuple[Rat, Rat]:
        """The one term beside which all the others are negligible, as (coefficient, scale)."""
        first, *rivals = self._undominated(poly)
        if rivals:
            self._trend(first[1] / rivals[0][1])  # raises Undecided, with the reason
            raise Unknown
        return first

    def _leading_term(self, series: Rat) -> tuple[Rat, Rat]:
        """The same for a ratio of two series."""
        (above, top), (below, bottom) = self._dominant(series.numer), self._dominant(series.denom)
        self._require_exact(below)
        return above / below, top / bottom

    def _by_growth(self, series: Rat) -> tuple[Rat, Rat, Rat]:
        """The terms that diverge, the constant, and the terms that vanish."""
        parts = {1: ZERO, 0: ZERO, -1: ZERO}
        if len(self._terms(series.denom)) == 1:
            below, unit = self._dominant(series.denom)
            for scale, coefficient in self._terms(series.numer).items():
                parts[self._trend(scale / unit)] += coefficient / below * scale / unit
        else:
            while series and (trend := self._trend((lead := self._leading_term(series))[1])) >= 0:
                self.field.spend(20)
                self._require_exact(lead[0])
                parts[trend] += lead[0] * lead[1]
                series = self.field.reduce(series - lead[0] * lead[1])
            parts[-1] = series
        self._require_exact(parts[1] + parts[0])
        return parts[1], parts[0], parts[-1]

    def _expand(self, value: Rat) -> Rat:
        """The value with each function of t replaced by its series."""
        field = self.field
        field.spend(1 + value.length // 4)
        images = {}
        for gen in field.moving(value, self._t):
            if (gen, self._order) not in self._series:
                self._series[gen, self._order] = self._expand_generator(field.gens[gen])
            images[gen] = self._series[gen, self._order]
        series = field.reduce(value.compose(images))
        field.spend(series.length // 2)
        return series

    def _power_series(self, coefficient: Callable[[int], Rat], small: Rat) -> Rat:
        """Σ coefficient(k)·small^k up to the present order, with a remainder."""
        if not small:
            return coefficient(0)
        series = self._remainder()
        for k in reversed(range(self._order)):
            series = series * small + coefficient(k)
        return series

    def _expand_generator(self, own: Generator) -> Rat:
        field = self.field
        if self._rank(own.index) >= 0:
            return own.value
        if own.head is EXP:
            large, constant, small = self._by_growth(self._expand(own.args[0]))
            return field.exp(large + constant) * self._power_series(lambda k: ONE / math.factorial(k), small)
        if own.head not in (LOG, ROOT, ABS):
            return self._expand_function(own)
        if own.head is LOG and (gen := own.args[0].lone) is not None and field.gens[gen].head is GAMMA:
            z = field.gens[gen].args[0]
            if self._by_growth(self._expand(z))[0] and field.sign(z) == 1:
                return self._expand(
                    stirling(field, z, self._order) + self._remainder() / z ** (self._order | 1)
                )
        inner = self._expand(own.args[0])
        if not inner:
            raise Singular
        coefficient, scale = self._leading_term(inner)
        self._require_exact(coefficient)
        lead = coefficient * scale
        if own.head is LOG:
            series = self._power_series(
                lambda k: ONE / (k * (-1) ** (k + 1)) if k else ZERO, inner / lead - 1
            )
            return field.log(lead) + series
        power = ONE / (own.data or 1)
        series = self._power_series(lambda k: rising(power - k + 1, k) / math.factorial(k), inner / lead - 1)
        return field.exp(power * field.log(lead)) * series

    def _expand_function(self, own: Generator) -> Rat:
        """The series of a special function: its head's own at 0 or at infinity, or else Laurent's."""
        field = self.field
        places = [place for place, arg in enumerate(own.args) if field.depends(arg, self._t)]
        if len(places) > 1 or not own.head.is_smooth(own):
            raise Unknown
        place, arg = places[0], own.args[places[0]]
        inner = self._expand(arg)
        large, point, small = self._by_growth(inner)
        if large and own.head in (COS, SIN):
            return self._remainder()
        if place == len(own.args) - 1 and (large or not point):
            coefficient, scale = self._leading_term(inner)
            self._require_exact(coefficient)
            side = field.sign(coefficient * scale)
            stand_in = field.variable(ZERO if side == 1 else None, ZERO if side == -1 else None)
            try:
                rule = own.head.at_infinity if large else own.head.at_zero
                series = rule(field, own, stand_in, self._order, self._remainder())
            except Undecided as doubt:
                raise Undecided(coefficient if doubt.value == stand_in else doubt.value) from None
            except Unknown:
                pass
            else:
                return self._expand(field.substitute(series, {max(stand_in.gens): arg}))
        if large:
            raise Unknown
        return self._laurent(own, place, point, small)

    def _laurent(self, own: Generator, place: int, point: Rat, small: Rat) -> Rat:
        """The series about a finite `point` of the argument at `place`, which is point + small."""
        field = self.field
        step = field.variable(-HALF, HALF)
        var = max(step.gens)
        GAMMA(field, step + 1)  # so that a pole of Γ or ψ shows as a power of the step
        function = own.head(field, *own.args[:place], point + step, *own.args[place + 1 :], data=own.data)
        pole = max(-field.factored(function)[1].get(step, 0), 0)
        derivatives = [function * step**pole]
        while len(derivatives) < self._order:
            derivatives.append(field.diff(derivatives[-1], var))
        at_point = Substitution(field, {var: ZERO})
        try:
            series = self._power_series(lambda k: at_point(derivatives[k]) / math.factorial(k), small)
            at_point(field.diff(derivatives[0], var))  # the remainder's form needs a slope
        except Singular:
            raise Unknown from None
        return series / small**pole


def limit(field: Field, value: Rat, var: int, side: int, end: Rat | None) -> Rat | float:
    """The limit as `var` tends to `end`, which lies on `side` of it; or ±inf."""
    if end is not None:
        try:
            return field.substitute(value, {var: end})
        except Singular:
            pass
    elif field.moving(value, var) == [var]:
        up, down = value.numer.coefficients(var), value.denom.coefficients(var)
        excess, ratio = len(up) - len(down), up[-1] / down[-1]
        if excess > 0:
            return float(field.signs.decide(ratio) * side**excess * math.inf)
        return ZERO if excess else ratio
    return limit_of_product(field, ZERO, value, var, side, end)


def limit_of_product(
    field: Field, log: Rat, factor: Rat, var: int, side: int, end: Rat | None
) -> Rat | float:
    """The same for exp(log)·factor. The two limits apart are far quicker to find, and often settle it."""
    log, factor = _with_gammas_in_log(field, log, factor, var)
    if log:
        with suppress(Undecided, *FAILURES):
            exponent, size = (limit(field, part, var, side, end) for part in (log, factor))
            if isinstance(exponent, float) and factor != 1 and (sign := field.sign(factor)):
                # For ∞·0 the logs add up. Their series is short, whereas that of the exponential is very long.
                exponent, size = limit(field, log + field.log(factor), var, side, end), Rat.of(sign)
            if isinstance(size, Rat) and isinstance(exponent, Rat):
                return field.exp(exponent) * size
            if isinstance(size, Rat) and isinstance(exponent, float) and (size or exponent < 0):
                return ZERO if exponent < 0 else field.signs.decide(size) * math.inf
    return Approach.to(field, var, side, end).limit(field.exp(log) * factor)


def _with_gammas_in_log(field: Field, log: Rat, factor: Rat, var: int) -> tuple[Rat, Rat]:
    """The same exp(log)·factor, with the factor's positive gamma functions of the variable moved into the log.

    A ratio of gamma functions has a very long series, whereas the series of its log is short.
    """
    gammas = product(
        base**power
        for base, power in (field.factored(factor)[1].items() if factor else ())
        if base.lone is not None and field.gens[base.lone].head is GAMMA
        if field.depends(base, var) and field.sign(base) == 1
    )
    return (log, factor) if gammas == 1 else with_exponent(field, log + field.log(gammas), factor / gammas)


def convergence(field: Field, log: Rat, factor: Rat, interval: Interval) -> list[Rat]:
    """What must be positive for exp(log)·factor to be integrable, or summable, at both ends."""
    ends = [
        (side, end) for side, end in interval.ends if factor and not (interval.integer and end is not None)
    ]
    conditions = []
    for side, end in ends:
        parts = (log, factor) if end is not None else _by_stirling(field, log, factor, interval.var, side)
        conditions += Approach.to(field, interval.var, side, end).needs(*parts)
    return conditions


def _by_stirling(field: Field, log: Rat, factor: Rat, var: int, side: int) -> tuple[Rat, Rat]:
    """With each factor Γ(z) of a growing z moved into the log, where its series is short."""
    for base, power in field.factored(factor)[1].items():
        if base.lone is not None and (own := field.gens[base.lone]).head is GAMMA:
            z = own.args[0]
            if (
                field.moving(z, var) == [var]
                and z.degree(var) == 1
                and var not in z.denom.gens
                and field.sign(z.partial(var)) == side
            ):
                log, factor = log + stirling(field, z, 0) * power, factor / base**power
    return log, factor
