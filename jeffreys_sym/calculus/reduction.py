"""Reducing open integrals to closed terms and a small basis of integrals.

Each integral is first put into its standard form. Then the terms that close are closed, those that are odd are
dropped, and identities such as a score's mean of 0 eliminate others. Of the bases that remain, the smallest is
taken. An integral of the basis is one generator of the field, so a result is an ordinary value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product as combinations
from math import prod

from jeffreys_sym.algebra.convert import OPAQUE
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, LOG, Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.declared_forms import opened
from jeffreys_sym.calculus.engine import OpenIntegral, Outcome, never_zero
from jeffreys_sym.calculus.open_integrals import integral_generator, integrals_in
from jeffreys_sym.calculus.shapes import Measure, closed_integrals, complexity, converges, is_odd, shapes_of
from jeffreys_sym.calculus.standardising import StandardForm, standardised
from jeffreys_sym.calculus.terms import apart, constant_of_log, split_log

ELIMINATION_WORK = 9_000
"""Past this, the integrals are left as they stand in their standard form."""
MOST_SHAPES = 48
"""With more shapes than this, too many stay open for closing the others to shorten the basis."""
MOST_TERMS = 16
"""An integral is not split into more terms than this to take a parameter out of it."""

Shape = tuple[Measure, Rat]
Identities = Callable[[], Iterable[Outcome]]
"""Gives combinations of integrals that are known to be 0."""


@dataclass(frozen=True)
class _Term:
    """coefficient · ∫ weight · ∏ parts, under a measure."""

    coefficient: Rat
    measure: Measure
    weight: Rat
    parts: tuple[Rat, ...]
    converges: bool

    @property
    def integrand(self) -> Rat:
        return self.weight * product(self.parts)


@dataclass(frozen=True)
class _Combination:
    """A known value, plus multiples of the integrals of shapes."""

    known: Rat
    shapes: dict[Shape, Rat]

    def plus(self, other: _Combination, multiple: Rat = ONE) -> _Combination:
        shapes = dict(self.shapes)
        for shape, coefficient in other.shapes.items():
            shapes[shape] = shapes.get(shape, ZERO) + coefficient * multiple
        return _Combination(self.known + other.known * multiple, {s: c for s, c in shapes.items() if c})


class _Relations:
    """Combinations that are 0, in echelon form."""

    def __init__(self, field: Field, rows: Iterable[tuple[Shape, _Combination]] = ()) -> None:
        self._field, self.rows = field, list(rows)

    def reduced(self, combination: _Combination) -> _Combination:
        """An equal combination that holds no pivot."""
        for pivot, row in self.rows:
            if (coefficient := combination.shapes.get(pivot)) is not None:
                multiple = -coefficient / row.shapes[pivot]
                self._field.spend(len(row.shapes) * (1 + (multiple.length + multiple.denom.length) // 4))
                combination = combination.plus(row, multiple)
        shapes = {shape: self._field.reduce(c) for shape, c in combination.shapes.items()}
        return _Combination(
            combination.known, {s: c for s, c in shapes.items() if not self._field.is_zero(c)}
        )

    def add(self, zero: _Combination, wanted: Iterable[Shape] = ()) -> None:
        """Adds a relation. It eliminates a shape that is not `wanted`, if it has one."""
        field, zero, kept = self._field, self.reduced(zero), set(wanted)

        def priority(shape: Shape) -> tuple[bool, bool, tuple[int, int]]:
            safe = not _new_poles(field, 1 / zero.shapes[shape], ())
            return shape not in kept, safe, complexity(field, shape[1], shape[0].variables[0])

        if zero.shapes:
            self.rows.append((max(zero.shapes, key=priority), zero))


class Reduction:
    """Some outcomes as values of the field, in which each open integral is a generator."""

    def __init__(self, field: Field, outcomes: Sequence[Outcome]) -> None:
        outcomes = [
            replace(o, open_integrals=[own.as_declared() for own in o.open_integrals]) for o in outcomes
        ]
        self._field, self._outcomes = field, outcomes
        groups: dict[tuple[object, ...], list[OpenIntegral]] = {}
        for integral in (integral for outcome in outcomes for integral in outcome.open_integrals):
            groups.setdefault(_weight_of(integral), []).append(integral)
        self.forms = {key: standardised(field, group) for key, group in groups.items()}
        self._expanded = cache(self._expand)

    def values(self, identities: Identities) -> list[Rat]:
        """In the smallest basis that was found."""
        terms = [self._terms(outcome) for outcome in self._outcomes]
        best = unreduced = self._values(terms, self._as_it_stands)
        every = [term for own in terms for term in own]
        if not every or any(len(term.measure.intervals) > 1 for term in every):
            return best
        with suppress(Undecided, *FAILURES), allowance(ELIMINATION_WORK):
            known = self._known_relations(every, identities)
            with suppress(Unknown):
                best = self._safe(self._values(terms, self._basis_of_terms(known)), unreduced, every)
            shapes = self._safe(self._values(terms, self._basis_of_shapes(known)), unreduced, every)
            # A single integral cancels least as a term.
            if self._count(best) > 1 or not self._count(shapes):
                best = min(shapes, best, key=lambda values: (self._count(values), self._length(values)))
        return best

    def _length(self, values: Sequence[Rat]) -> int:
        """The number of terms in the values and in their integrands."""
        field = self._field
        integrands = {field.gens[gen].data for value in values for gen in integrals_in(field, value)}
        factors = [part for own in integrands for part, _ in own.parts]
        return sum(value.length for value in (*values, *factors))

    def _count(self, values: Sequence[Rat]) -> int:
        return len({gen for value in values for gen in integrals_in(self._field, value)})

    def _values(self, terms: Sequence[Sequence[_Term]], integral_of: Callable[[_Term], Rat]) -> list[Rat]:
        field, values = self._field, []
        short_first = sorted(
            (term for own in terms for term in own), key=lambda t: sum(p.length for p in t.parts)
        )
        integrals = {term: integral_of(term) for term in short_first}
        for outcome, own in zip(self._outcomes, terms, strict=True):
            value = total(term.coefficient * integrals[term] for term in own)
            doubtful = {g for term in own if not term.converges for g in integrals_in(field, integrals[term])}
            if not doubtful <= value.gens:  # ∞ − ∞ is not 0
                raise Unknown
            values.append(outcome.value.joined(field) + value)
        return values

    def _whole(self, integral: OpenIntegral, convergent: bool) -> _Term:
        """The integral in its standard form, with its constant factors outside."""
        field, form = self._field, self.forms[_weight_of(integral)]
        outside = _constant_outside(form)
        halves = [
            apart(field, part, form.variables) for part in (form.factor, *map(form, integral.multiplier))
        ]
        coefficient = field.exp(outside) * product(constant for constant, _ in halves)
        weight, *parts = (moving for _, moving in halves)
        measure = Measure(form.intervals, form.log - outside)
        return _Term(coefficient, measure, weight, tuple(part for part in parts if part != 1), convergent)

    def _terms(self, outcome: Outcome) -> list[_Term]:
        """The outcome's integrals, split so that each depends on the numbers of its standard form alone."""
        found = []
        for integral in outcome.open_integrals:
            form, whole = self.forms[_weight_of(integral)], self._whole(integral, outcome.certain)
            sums = [_split_by_parameters(form, part) for part in whole.parts]
            if prod(map(len, sums)) > MOST_TERMS:
                sums = [{part: ONE} for part in whole.parts]
            for choice in combinations(*(own.items() for own in sums)):
                coefficient = whole.coefficient * product(c for _, c in choice)
                parts = tuple(part for part, _ in choice if part != 1)
                found.append(replace(whole, coefficient=coefficient, parts=parts))
        return found

    def _as_it_stands(self, term: _Term) -> Rat:
        single = len(term.measure.intervals) == 1
        if term.converges and single and is_odd(self._field, term.measure, term.integrand):
            return ZERO
        return integral_generator(self._field, term.measure, term.weight, term.parts)

    def _expand(self, measure: Measure, integrand: Rat) -> _Combination:
        field = self._field
        # Lowering a root may bring back a kept sum.
        shapes = shapes_of(field, opened(field, field.reduce(opened(field, integrand))), measure.variables[0])
        return _Combination(ZERO, {(measure, shape): c for shape, c in shapes.items()})

    def _known_relations(self, terms: Sequence[_Term], identities: Identities) -> _Relations:
        """The integrals of the shapes that close, and then the identities."""
        field, relations = self._field, _Relations(self._field)
        wanted = dict.fromkeys(s for t in terms for s in self._expanded(t.measure, t.integrand).shapes)
        if len(wanted) > MOST_SHAPES:
            return relations
        for measure in dict.fromkeys(measure for measure, _ in wanted):
            closed = closed_integrals(field, measure, [shape for own, shape in wanted if own == measure])
            for shape, value in closed.items():
                relations.add(_Combination(-value, {(measure, shape): ONE}))
        with suppress(Undecided, *FAILURES), allowance(ELIMINATION_WORK // 3):
            for identity in identities():
                if any(_weight_of(integral) not in self.forms for integral in identity.open_integrals):
                    break
                zero = _Combination(identity.value.joined(field), {})
                for term in (self._whole(integral, True) for integral in identity.open_integrals):
                    zero = zero.plus(self._expanded(term.measure, term.integrand), term.coefficient)
                relations.add(zero, wanted)
        return relations

    def _basis_of_terms(self, known: _Relations) -> Callable[[_Term], Rat]:
        """A term joins the basis unless it follows from those before it."""
        field, relations = self._field, _Relations(self._field, known.rows)

        def integral_of(term: _Term) -> Rat:
            left = relations.reduced(self._expanded(term.measure, term.integrand))
            if not left.shapes:
                return left.known
            # A product reads best as it is. From a single factor, the terms that close are taken out.
            if len(term.parts) > 1 or {measure for measure, _ in left.shapes} != {term.measure}:
                value = self._as_it_stands(term)
            else:
                remainder = total(shape * c for (_, shape), c in left.shapes.items())
                constant, moving = apart(field, remainder, term.measure.variables)
                value = left.known + constant * self._as_it_stands(replace(term, weight=ONE, parts=(moving,)))
            relations.add(_Combination(left.known - value, left.shapes))
            return value

        return integral_of

    def _basis_of_shapes(self, known: _Relations) -> Callable[[_Term], Rat]:
        """The shapes that no relation eliminates are the basis. Each must converge by itself."""
        field = self._field

        @cache
        def integral_of_shape(measure: Measure, shape: Rat) -> Rat:
            if not converges(field, measure, shape):
                raise Unknown
            return integral_generator(field, measure, shape, ())

        def integral_of(term: _Term) -> Rat:
            left = known.reduced(self._expanded(term.measure, term.integrand))
            if len(left.shapes) > MOST_TERMS:
                raise Unknown
            return left.known + total(c * integral_of_shape(*shape) for shape, c in left.shapes.items())

        return integral_of

    def _safe(self, values: list[Rat], unreduced: list[Rat], terms: Sequence[_Term]) -> list[Rat]:
        """Raises `Unknown` if elimination has brought in a pole that only the integrals' values cancel.

        The numeric functions find the limit of a closed form at such a point, unless the point is an integer.
        """
        field = self._field
        old = [*unreduced, *(part for term in terms for part in term.parts)]
        for value in values:
            poles = _new_poles(field, value, old)
            if any(integrals_in(field, value) or field.uses(pole) <= field.integers for pole in poles):
                raise Unknown
        return values


def _weight_of(integral: OpenIntegral) -> tuple[object, ...]:
    return tuple(integral.intervals), integral.log, integral.factor


def _new_poles(field: Field, value: Rat, old: Iterable[Rat]) -> list[Rat]:
    """The factors of the value's denominator that may be 0, and are in the denominator of no old value."""
    poles = [f for f in field.factored(value.denom)[1] if field.uses(f) and not never_zero(field, f)]
    known = {f for own in old for f in field.factored(own.denom)[1]} if poles else set()
    return [pole for pole in poles if pole not in known]


def _constant_outside(form: StandardForm) -> Rat:
    """The part of the log that is written before the integral.

    The constant term of an exponent stays inside, or the two exponentials would overflow apart.
    """
    field, constant = form.field, constant_of_log(form.field, form.log, form.variables)
    if not any(split_log(field, form.log, var)[2] for var in form.variables):
        return constant
    functions = [g for g in sorted(constant.gens - constant.denom.gens) if field.gens[g].args]
    inside = constant.collect(functions).get((0,) * len(functions), ZERO)
    return constant - inside if field.uses(inside) <= form.numbers.symbols else constant


def _split_by_parameters(form: StandardForm, part: Rat) -> dict[Rat, Rat]:
    """A factor as a combination of functions that hold only the form's numbers, each with its coefficient."""
    field, found = form.field, dict[Rat, Rat]()
    outside = list(_foreign_generators(form, part.numer))
    # The log of a number is spread over the logs of its factors. One of those stands in for it meanwhile.
    restored: dict[int, Rat] = {}
    for number in (number for number in form.numbers.found if field.sign(number)):
        log = field.log(number)
        if len(logs := [gen for gen in outside if gen in log.gens and field.gens[gen].head is LOG]) > 1:
            gen = next((gen for gen in logs if log.partial(gen).number is not None), None)
            if gen is not None and not log.gens & restored.keys():
                stand_in = Rat.generator(gen)
                part = part.compose({gen: stand_in + (stand_in - log) / log.partial(gen)})
                restored[gen] = log
                outside.remove(gen)
    for degrees, function in part.collect(outside).items():
        constant, moving = apart(field, function.compose(restored), form.variables)
        found[moving] = found.get(moving, ZERO) + constant * monomial(outside, degrees)
    return found


def _foreign_generators(form: StandardForm, value: Rat) -> Iterator[int]:
    """The constants in a value that are no functions of the form's numbers, and those that are integrals."""
    numbers = form.numbers
    for own in (form.field.gens[gen] for gen in sorted(value.gens - {*numbers.moving(value)})):
        new = not own.uses <= numbers.symbols or (own.head is LOG and numbers.count(own.value) > form.cost[0])
        if new or (own.head is OPAQUE and not own.head.is_smooth(own)):
            yield own.index
