"""The change of variable that leaves an open integral with the fewest numbers.

The numbers of an integral are the independent functions of the parameters on which it depends. A location and
a scale leave altogether, and Rice's law is left with the one number ν/σ.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq, fmpq_mat
from sympy import Expr

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, Substitution, with_exponent
from jeffreys_sym.algebra.generators import ABS, EXP, FAILURES, LOG, ROOT, Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.declared_forms import DeclaredConverter, canonical
from jeffreys_sym.calculus.engine import OpenIntegral
from jeffreys_sym.calculus.line_integrals import LineIntegral
from jeffreys_sym.calculus.mixtures import COMPONENT, components_in, rescaled
from jeffreys_sym.calculus.terms import apart, constant_of_log, is_polynomial, split_log
from jeffreys_sym.domains import Range

MOST_FORMS = 16
"""How many substitutions are tried in one round."""
WORK_PER_FORM = 1_500
"""A substitution that takes longer than this would not make the integral simpler."""


class Numbers:
    """The functions of the parameters that stand beside the variables in some values."""

    def __init__(self, field: Field, variables: Sequence[int]) -> None:
        self._field, self._variables = field, frozenset(variables)
        self.found: dict[Rat, None] = {}
        self._visited: set[int] = set()

    def moving(self, value: Rat) -> list[int]:
        return sorted(gen for gen in value.gens if self._field.gens[gen].uses & self._variables)

    def add(self, value: Rat, up_to_scale: bool = False) -> None:
        """Adds the value's coefficients, or if it is only known `up_to_scale`, their ratios."""
        gens = self.moving(value)
        above, below = (list(poly.collect(gens).values()) for poly in (value.numer, value.denom))
        ratios = [c / (above[-1] if up_to_scale else below[-1]) for c in above] + [
            c / below[-1] for c in below
        ]
        for ratio in ratios:
            if self._field.uses(ratio):
                self.found[ratio] = None
        self.add_arguments(gens)

    def add_factors(self, value: Rat) -> None:
        for factor in self._field.factored(value)[1]:
            if self.moving(factor):
                self.add(factor, up_to_scale=True)

    def add_arguments(self, gens: Iterable[int]) -> None:
        for own in (self._field.gens[gen] for gen in gens if gen not in self._visited):
            self._visited.add(own.index)
            for arg in own.args[:1] if own.head is COMPONENT else own.args:
                self.add(arg, up_to_scale=own.head in (LOG, ROOT, ABS))

    @property
    def symbols(self) -> frozenset[int]:
        return frozenset().union(*map(self._field.uses, self.found))

    def count(self, *further: Rat) -> int:
        """How many of the numbers are independent: the rank of their Jacobian at an arbitrary point."""
        gradients = [row for number in (*self.found, *further) for row in self._gradients(number)]
        symbols = sorted({symbol for row in gradients for symbol in row})
        return int(fmpq_mat([[row.get(s, 0) for s in symbols] for row in gradients]).rank()) if symbols else 0

    def _gradients(self, number: Rat) -> list[dict[int, fmpq]]:
        """The number's gradient. A special function counts as many numbers as it has arguments."""
        field, key = self._field, ("gradients", number)
        if key not in field.memo:
            special = [own for own in (field.gens[gen] for gen in number.gens) if own.args]
            if all(own.head in (EXP, LOG, ROOT, ABS) for own in special):
                with suppress(*FAILURES):
                    field.memo[key] = [{s: _anywhere(field.diff(number, s)) for s in field.uses(number)}]
            if key not in field.memo:
                field.memo[key] = [{symbol: fmpq(1)} for symbol in field.uses(number)]
        rows: list[dict[int, fmpq]] = field.memo[key]
        return rows


def _anywhere(value: Rat) -> fmpq:
    """The value at a point whose coordinates satisfy no simple relation."""
    point = {gen: Rat.of(fmpq(pow(7, gen + 11, 10_007), 1_009)) for gen in value.gens}
    return fmpq(value.compose(point).number)


@dataclass(frozen=True)
class StandardForm:
    """The weight exp(log)·factor of some open integrals, after changes of variable."""

    field: Field
    intervals: tuple[Interval, ...]
    log: Rat
    factor: Rat
    functions: tuple[Rat, ...]
    """The functions of the variables, and the denominators, that the multipliers are made of."""
    original: tuple[Interval, ...]
    changes: tuple[Substitution, ...] = ()

    @property
    def variables(self) -> list[int]:
        return [interval.var for interval in self.intervals]

    def __call__(self, value: Rat) -> Rat:
        """A function of the original variables, in the present ones."""
        for change in self.changes:
            value = change(value)
        return self.field.reduce(value)

    @cached_property
    def numbers(self) -> Numbers:
        numbers = Numbers(self.field, self.variables)
        numbers.add(self.log - constant_of_log(self.field, self.log, self.variables))
        numbers.add_factors(self.factor)
        for function in self.functions:
            numbers.add_arguments(numbers.moving(function))
            numbers.add_factors(function.denom)
        for end in (end for interval in self.intervals for _, end in interval.ends if end is not None):
            numbers.add(end)
        return numbers

    @cached_property
    def cost(self) -> tuple[int, int, int]:
        """How many numbers there are, how many symbols they hold, and how many ends move with them."""
        ends = [end for interval in self.intervals for _, end in interval.ends if end is not None]
        return (
            self.numbers.count(),
            len(self.numbers.symbols),
            sum(bool(self.field.uses(end)) for end in ends),
        )

    def substituted(self, place: int, form: Rat) -> StandardForm:
        """With the variable at this place replaced by u = form. Raises unless that is provably monotonic."""
        old = self.intervals[place]
        direction, new = LineIntegral(self.field, old, ZERO, ONE).image(form)
        return self.rewritten(place, new, invert(self.field, form, old.var, new.value), direction)

    def rewritten(self, place: int, new: Interval, old: Rat, direction: int) -> StandardForm:
        """In a new variable, of which the one at this place is the function `old`."""
        field, var = self.field, self.intervals[place].var
        slope = field.diff(old, new.var) * direction
        plain, images = Substitution(field, {var: old}), {var: old}
        for part in (self.log, self.factor, *self.functions):
            images |= {gen: rescaled(field, gen, plain, slope) for gen in components_in(field, part)}
        change = Substitution(field, images)
        log, factor = with_exponent(
            field, change(self.log) + field.log(slope), field.reduce(change(self.factor))
        )
        whole = LineIntegral(field, new, field.reduce(log), factor).with_whole_powers_expanded()
        intervals = (*self.intervals[:place], new, *self.intervals[place + 1 :])
        functions = tuple(map(change, self.functions))
        changes = (*self.changes, change)
        return StandardForm(field, intervals, whole.log, whole.factor, functions, self.original, changes)


def standardised(field: Field, integrals: Sequence[OpenIntegral]) -> StandardForm:
    """The standard form of some integrals that share their intervals and their weight."""
    first = integrals[0]
    variables = [interval.var for interval in first.intervals]
    parts = dict.fromkeys(part for integral in integrals for part in integral.multiplier)
    functions = [Rat.generator(gen) for part in parts for gen in Numbers(field, variables).moving(part)]
    functions += [1 / apart(field, part.denom, variables)[1] for part in parts]
    intervals = tuple(first.intervals)
    best = StandardForm(field, intervals, first.log, first.factor, tuple(dict.fromkeys(functions)), intervals)
    ends = [end for interval in first.intervals for _, end in interval.ends if end is not None]
    for place, interval in enumerate(first.intervals):
        if not interval.integer and not any(field.depends(end, interval.var) for end in ends):
            while best.cost[0] and (better := _with_fewer_numbers(best, place, first.hints)):
                best = better
    return _on_shared_interval(best) if len(variables) == 1 and not first.intervals[0].integer else best


def location_and_scale(convert: Converter, density: Expr, span: Range) -> tuple[Rat, Rat]:
    """(m, s) such that the density of (x − m)/s has the fewest numbers, with s > 0. Raises `Unknown` if none helps."""
    field = convert.field
    interval = Interval.fresh(field, convert.bound(span.low), convert.bound(span.high))
    weight = DeclaredConverter(field, {span.symbol: interval.value}).split(density)
    best = StandardForm(field, (interval,), *weight, (), (interval,))
    while best.cost[0] and (better := _with_fewer_numbers(best, 0, [], only_affine=True)):
        best = better
    location, scale = best(interval.value).coefficients(best.variables[0])
    if not best.changes or field.sign(scale) != 1:
        raise Unknown
    return location, scale


def _with_fewer_numbers(
    start: StandardForm, place: int, hints: Sequence[Rat], only_affine: bool = False
) -> StandardForm | None:
    """The best affine substitution that takes a number out, or failing that, the best of all that help."""
    field, var = start.field, start.variables[place]
    forms: dict[Rat, None] = {}
    with suppress(*FAILURES):
        for form in _candidate_forms(start, place, hints):
            if field.uses(form) & {*start.variables} == {var} and field.uses(form) & start.numbers.symbols:
                forms[form] = None
    affine = [form for form in forms if is_polynomial(field, form, var) and form.degree(var) == 1]
    found = list[StandardForm]()
    for group in (affine, [form for form in forms if form not in affine and not only_affine]):
        earlier, found = found, []
        for form in group[:MOST_FORMS]:
            with suppress(Undecided, *FAILURES), allowance(WORK_PER_FORM):
                if (other := start.substituted(place, form)).cost < start.cost:
                    found.append(other)
        found += earlier  # which only fixed an end, and so lose a tie
        if any(other.cost[:2] < start.cost[:2] for other in found):
            break
    return min(found, key=lambda other: other.cost, default=None)


def _candidate_forms(start: StandardForm, place: int, hints: Sequence[Rat]) -> Iterator[Rat]:
    """The centre and scale of each exponent, a shift or a scale by each symbol, and the declared parts."""
    field, var, variable = start.field, start.variables[place], start.intervals[place].value
    components = (
        g for part in (start.log, start.factor, *start.functions) for g in components_in(field, part)
    )
    for log in (start.log, *(field.gens[gen].args[0] for gen in dict.fromkeys(components))):
        exponent = canonical(field, split_log(field, log, var)[2])
        if is_polynomial(field, exponent, var) and (degree := exponent.degree(var)):
            *_, second, leading = exponent.coefficients(var)
            if field.sign(leading):
                scale = field.power(field.abs(leading / field.factored(leading)[0]), ONE / degree)
                yield (variable + second / (leading * degree)) * scale
        elif exponent.length == 1:
            yield -exponent
    for symbol in map(Rat.generator, sorted(start.numbers.symbols)):
        yield from (variable / symbol, variable * symbol) if field.sign(symbol) == 1 else (variable - symbol,)
    for hint in dict.fromkeys(hints):
        gens = field.moving(hint, start.original[place].var)
        if len(gens) == 1 and hint.degree(gens[0]) + hint.denom.degree(gens[0]) == 1:
            number, factors = field.factored(form := start(hint))
            form /= product(f**power for f, power in factors.items() if not field.uses(f)) * number
            yield -form if field.sign(form.partial(var)) == -1 else form


def _on_shared_interval(form: StandardForm) -> StandardForm:
    """In the one variable that stands for its range, so that mirror images of a cell become one integral."""
    field, (interval,) = form.field, form.intervals
    low, high, direction = interval.low, interval.high, 1
    if high is not None and (low is None or not high):
        low, high, direction = -high, None if low is None else -low, -1
    key = ("standard interval", low, high)
    if key not in field.memo:
        field.memo[key] = Interval.fresh(field, low, high)
    shared = field.memo[key]
    return form.rewritten(0, shared, shared.value * direction, direction)
