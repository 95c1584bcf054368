"""Integrals of several multipliers under one weight, over cells in any number of variables."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import NamedTuple

from jeffreys_sym.algebra.asymptotics import NEVER, convergence
from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import ABS, FAILURES, LOG, ROOT
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.declared_forms import DeclaredConverter
from jeffreys_sym.calculus.elliptical import forms_in, parts_of, radially
from jeffreys_sym.calculus.line_integrals import LineIntegral, Product
from jeffreys_sym.calculus.mixtures import Weight, components_in
from jeffreys_sym.calculus.search import SEARCH_WORK, Doubt, Route, Search
from jeffreys_sym.calculus.terms import Value, constant_of_log, is_polynomial, split_log
from jeffreys_sym.domains.cells import Cell

DECLARED_WORK = 10_000
"""What reading one piece in its declared form may spend. Past it, open integrals stay in the canonical form."""

Reading = Callable[[Converter], tuple[Weight, Sequence[Product]]]
"""Reads a weight and its multipliers."""


class Spellings(NamedTuple):
    """The declared form of a weight and of the factors of its multipliers, each under its canonical form."""

    weights: Mapping[Weight, Weight]
    parts: Mapping[Rat, Rat]


def _no_spellings() -> Spellings:
    return Spellings({}, {})


@dataclass(frozen=True)
class Piece:
    """The weight exp(log)·factor on one cell, and the multipliers there, each under a key."""

    cell: Cell
    intervals: Sequence[Interval]
    """The cell's variables that are still to be integrated, outermost first."""
    log: Rat
    factor: Rat
    multipliers: Mapping[int, Product]
    hints: Sequence[Rat] = ()
    """The subexpressions as they were declared, which suggest substitutions."""
    all_real: bool = True
    """Whether every log and root in the weight is proved to be real."""
    spellings: Callable[[], Spellings] = _no_spellings
    """They are read only if an integral stays open."""

    @staticmethod
    def read(cell: Cell, convert: Converter, reading: Reading) -> Piece:
        """As `on`, for a piece whose open integrals are to be written as they were declared."""
        weight, multipliers = reading(convert)

        @cache
        def spellings() -> Spellings:
            with suppress(Undecided, *FAILURES), allowance(DECLARED_WORK):
                declared, products = reading(DeclaredConverter.beside(convert))
                parts = zip(chain(*multipliers), chain(*products), strict=True)
                return Spellings({weight: declared}, dict(parts))
            return _no_spellings()

        piece = Piece.on(cell, convert, *weight, multipliers)
        return piece if cell.field.pinned or not cell.intervals else replace(piece, spellings=spellings)

    @staticmethod
    def on(cell: Cell, convert: Converter, log: Rat, factor: Rat, multipliers: Sequence[Product]) -> Piece:
        """Raises `Undecided` where a base or a denominator may pass through 0, so that the cell is cut there."""
        field = cell.field
        parts = list(dict.fromkeys([factor, *(part for multiplier in multipliers for part in multiplier)]))
        for interval in (interval for interval in cell.intervals if not interval.integer):
            var = interval.var
            logs = [log, *(field.gens[gen].args[0] for part in parts for gen in components_in(field, part))]
            bases = [base for own in logs for base in split_log(field, own, var)[1]]
            for part in parts:
                functions = (field.gens[gen] for gen in field.moving(part, var))
                bases += [own.args[0] for own in functions if own.head in (LOG, ROOT, ABS)]
                if var in part.denom.gens:
                    bases += field.factored(part.denom)[1]
            for base in dict.fromkeys(bases):
                if is_polynomial(field, base, var) and base.degree(var) == 1:
                    field.signs.decide(base)
        hints = list(convert.seen.values())
        return Piece(cell, cell.intervals, log, factor, dict(enumerate(multipliers)), hints, convert.all_real)

    def left_open(self, multiplier: Product) -> OpenIntegral:
        return OpenIntegral(self.intervals, self.log, self.factor, multiplier, self.hints, self.spellings)

    def as_declared(self) -> Piece:
        """With its weight in the declared form."""
        declared = self.left_open(()).as_declared()
        return replace(self, log=declared.log, factor=declared.factor, spellings=_no_spellings)


@dataclass(frozen=True)
class OpenIntegral:
    """The integral of exp(log)·factor·multiplier, for which no closed form was found."""

    intervals: Sequence[Interval]
    log: Rat
    factor: Rat
    multiplier: Product
    hints: Sequence[Rat]
    spellings: Callable[[], Spellings] = _no_spellings

    def as_declared(self) -> OpenIntegral:
        """In the declared form, unless an inner variable has been integrated out."""
        spellings = self.spellings()
        if (weight := spellings.weights.get(Weight(self.log, self.factor))) is None:
            return self
        multiplier = tuple(spellings.parts.get(part, part) for part in self.multiplier)
        return OpenIntegral(self.intervals, *weight, multiplier, self.hints)


@dataclass
class Outcome:
    """The integral of one multiplier: a closed part, plus the integrals that stay open."""

    value: Value = dataclasses.field(default_factory=Value)
    open_integrals: list[OpenIntegral] = dataclasses.field(default_factory=list)
    certain: bool = True
    """Whether the integral is proved to converge wherever the value's conditions hold."""

    @property
    def diverges(self) -> bool:
        return NEVER in self.value.conditions

    def __add__(self, other: Outcome) -> Outcome:
        open_integrals = self.open_integrals + other.open_integrals
        return Outcome(self.value + other.value, open_integrals, self.certain and other.certain)

    def times(self, factor: Rat) -> Outcome:
        scaled = [replace(own, multiplier=(*own.multiplier, factor)) for own in self.open_integrals]
        return self if factor == 1 else Outcome(self.value.times(factor), scaled, self.certain)


class Engine:
    """Integrates pieces one variable at a time, from the inside out.

    `wants_conditions` says for which keys the conditions of convergence are to be found. The caller knows that
    the other integrals converge wherever those do.
    """

    def __init__(self, field: Field, wants_conditions: Callable[[int], bool] = lambda _: True) -> None:
        self.field = field
        self._search = Search(field, wants_conditions)
        self._wants_conditions = wants_conditions

    @property
    def routes(self) -> list[Route]:
        return self._search.routes

    @property
    def doubt(self) -> Doubt | None:
        """A sign of the parameters which, if it were known, might close more integrals."""
        return self._search.doubt

    def integrate(self, pieces: Sequence[Piece], keys: Sequence[int]) -> dict[int, Outcome]:
        """For each key, the sum over the pieces of the integral of its multiplier."""
        outcomes = {key: Outcome() for key in keys}
        for piece in pieces:
            if piece.factor:
                wanted = {key: piece.multipliers[key] for key in keys if all(piece.multipliers[key])}
                piece = _centred(self.field, replace(piece, multipliers=wanted))
                piece = self._without_radial(piece, outcomes)
                self._add(piece, outcomes)
                self._require_absolute(piece, outcomes)
        return {key: self._across_cuts(outcome) for key, outcome in outcomes.items()}

    def _without_radial(self, piece: Piece, outcomes: dict[int, Outcome]) -> Piece:
        """Adds the integrals that reduce to one over a radius, and returns the others."""
        found: dict[int, Value] = {}
        if len(piece.intervals) > 1:
            with suppress(Undecided, *FAILURES), allowance(4 * SEARCH_WORK):
                weight = piece.log, piece.factor
                found = radially(
                    self._search, piece.intervals, weight, piece.multipliers, self._wants_conditions
                )
        for key, value in found.items():
            outcomes[key].value += value
        return replace(piece, multipliers={k: m for k, m in piece.multipliers.items() if k not in found})

    def _require_absolute(self, piece: Piece, outcomes: dict[int, Outcome]) -> None:
        """An odd term drops out of an inner integral, and with it a divergence of the outer one.

        Over one orthant nothing cancels, so its conditions are added. Exponential tails need no such care.
        """
        lines = [i for i in piece.intervals if i.whole_line and not i.integer]
        heavy = [i for i in lines if not split_log(self.field, piece.log, i.var)[2]]
        if len(piece.intervals) < 2 or not heavy:
            return
        signed = {
            key: multiplier
            for key, multiplier in piece.multipliers.items()
            if self._wants_conditions(key)
            and not outcomes[key].open_integrals
            and not _has_one_sign(self.field, multiplier)
        }
        orthant = [replace(i, low=ZERO) if i in heavy else i for i in piece.intervals]
        found = {key: Outcome() for key in signed}
        if signed:
            Engine(self.field)._add(replace(piece, intervals=orthant, multipliers=signed), found)
        for key, outcome in found.items():
            outcomes[key].value += Value(conditions=outcome.value.conditions)
            outcomes[key].certain &= outcome.certain

    def _add(self, piece: Piece, outcomes: dict[int, Outcome]) -> None:
        """Adds the piece's integrals to the outcomes."""
        field = self.field
        if not piece.intervals:
            for key, multiplier in piece.multipliers.items():
                outcomes[key].value += Value.of(piece.factor * product(multiplier), piece.log)
            return
        *outer, inner = piece.intervals
        outside = frozenset(interval.var for interval in outer)
        # No kernel reads the components of a mixture.
        readable = {
            key: multiplier
            for key, multiplier in piece.multipliers.items()
            if not any(components_in(field, part) for part in (piece.log, piece.factor, *multiplier))
        }
        integral = LineIntegral(field, inner, piece.log, piece.factor, piece.hints)
        found = self._by_moments(integral, readable) if outer else {}
        if readable and not found:
            found = self._search.solve(integral, readable)
        next_weights: dict[Rat, dict[int, Rat]] = {}
        for key, multiplier in piece.multipliers.items():
            value = found.get(key)
            if value is None or any(field.uses(condition) & outside for condition in value.conditions):
                outcomes[key].open_integrals.append(left := piece.left_open(multiplier))
                if self._wants_conditions(key):
                    self._add_conditions(left, outcomes[key])
                continue
            outcomes[key].value += Value(conditions=value.conditions)
            for log, coefficient in value.terms.items():
                # Weights that differ by a constant factor are one, or their number would grow with each variable.
                shared = next(
                    (own for own in next_weights if outer and not field.uses(own - log) & outside), log
                )
                own = next_weights.setdefault(shared, {})
                own[key] = own.get(key, ZERO) + coefficient * field.exp(log - shared)
        self._add_terms(replace(piece, intervals=outer), next_weights, outcomes)

    def _add_terms(
        self, piece: Piece, terms: Mapping[Rat, Mapping[int, Rat]], outcomes: dict[int, Outcome]
    ) -> None:
        """Adds the outer integrals of what an inner one left: for each log of a weight, a coefficient for each key.

        Terms of opposite signs may diverge apart and not together. They are then integrated again, as one.
        """
        field, found = self.field, {key: Outcome() for key in piece.multipliers}
        for log, coefficients in terms.items():
            factor = _shared_functions(field, list(coefficients.values())) if piece.intervals else ONE
            multipliers = {key: (own / factor,) for key, own in coefficients.items() if own}
            self._add(replace(piece, log=log, factor=factor, multipliers=multipliers), found)
        for key, outcome in found.items():
            own = {log: coefficients[key] for log, coefficients in terms.items() if coefficients.get(key)}
            may_diverge = len(own) > 1 and any(field.sign(c) != 1 for c in outcome.value.conditions)
            if may_diverge and {field.sign(coefficient) for coefficient in own.values()} not in ({1}, {-1}):
                first = next(iter(own))
                whole = field.reduce(total(c * field.exp(log - first) for log, c in own.items()))
                self._add_terms(piece, {first: {key: whole}}, outcomes)
            else:
                outcomes[key] += outcome

    def _by_moments(self, integral: LineIntegral, wanted: Mapping[int, Product]) -> dict[int, Value]:
        """Many polynomials are integrated through their few powers, if those close. Otherwise it is empty."""
        field, var = self.field, integral.var
        if not all(is_polynomial(field, part, var) for parts in wanted.values() for part in parts):
            return {}
        degree = max((sum(part.degree(var) for part in parts) for parts in wanted.values()), default=0)
        if len(wanted) <= degree + 1:
            return {}
        powers = {k: (integral.interval.value**k,) for k in range(degree + 1)}
        if len(moments := Search(field).convergent_closed_forms(integral, powers)) < len(powers):
            return {}
        polynomials = {key: enumerate(product(parts).coefficients(var)) for key, parts in wanted.items()}
        return {
            key: sum((moments[k].times(c) for k, c in terms), Value()).with_conditions(())
            for key, terms in polynomials.items()
        }

    def _add_conditions(self, integral: OpenIntegral, outcome: Outcome) -> None:
        """Adds the conditions under which an open integral converges, or marks the outcome as uncertain."""
        field, (interval, *others) = self.field, integral.intervals
        parts = (integral.log, integral.factor, *integral.multiplier)
        if others or any(components_in(field, part) for part in parts):
            outcome.certain = False
            return
        try:
            with allowance(SEARCH_WORK // 2):
                whole = integral.factor * product(integral.multiplier)
                conditions = conditions_for_either_sign(field, integral.log, whole, interval)
                outcome.certain &= has_no_pole_inside(field, whole, interval)
        except Undecided as doubt:
            outcome.certain = False
            if not field.uses(doubt.value) - frozenset(range(interval.var)):
                self._search.doubt = self._search.doubt or Doubt(doubt.value)
        except FAILURES:
            outcome.certain = False
        else:
            unmet = any(field.sign(condition) in (0, -1) for condition in conditions)
            outcome.value += Value(conditions=(NEVER,) if unmet else tuple(conditions))

    def _across_cuts(self, outcome: Outcome) -> Outcome:
        """Closes integrals over neighbouring cells which share a term that closes only over their union.

        With A and B side by side, ∫_A f + ∫_B g = ∫_(A ∪ B) f + ∫_B (g − f).
        """
        field, integrals = self.field, outcome.open_integrals
        if len(integrals) < 2 or any(len(own.intervals) > 1 or own.intervals[0].integer for own in integrals):
            return outcome
        intervals = [own.intervals[0] for own in integrals]
        lows, highs = [i.low for i in intervals], [i.high for i in intervals]
        if None in lows[1:] or lows[1:] != highs[:-1]:
            return outcome
        with suppress(Undecided, *FAILURES), allowance(SEARCH_WORK // 4):
            union = Interval.fresh(field, lows[0], highs[-1])
            lifts = [Substitution(field, {interval.var: union.value}) for interval in intervals]
            logs = {lift(own.log) for lift, own in zip(lifts, integrals, strict=True)}
            integrands = [own.factor * product(own.multiplier) for own in integrals]
            shared = lifts[0](integrands[0])
            if len(logs) > 1 or not has_no_pole_inside(field, shared, union):
                return outcome
            tasks = [LineIntegral(field, union, logs.pop(), shared)]
            for own, interval, integrand in zip(integrals[1:], intervals[1:], integrands[1:], strict=True):
                difference = integrand - field.substitute(shared, {union.var: interval.value})
                tasks.append(LineIntegral(field, interval, own.log, difference))
            search = Search(field)
            values = [search.convergent_closed_forms(task, {0: ()}).get(0) for task in tasks]
            if closed := [value for value in values if value is not None and None not in values]:
                self.routes.extend(search.routes)
                return Outcome(sum(closed, outcome.value), [], outcome.certain)
        return outcome


def conditions_for_either_sign(field: Field, log: Rat, factor: Rat, interval: Interval) -> list[Rat]:
    """As `convergence`. If that depends on the sign of a symbol, but is certain for each sign, there are none."""
    try:
        return convergence(field, log, factor, interval)
    except Undecided as doubt:
        ends = [end for _, end in interval.ends if end is not None]
        is_symbol = doubt.value.lone is not None and doubt.value in field.symbols.values()
        if not is_symbol or any(field.uses(end) & doubt.value.gens for end in ends):
            raise
        if (key := ("size", doubt.value)) not in field.memo:
            field.memo[key] = field.variable(ZERO)
        size = field.memo[key]
        for signed in (Substitution(field, {max(doubt.value.gens): size * side}) for side in (1, -1)):
            with suppress(Undecided):
                conditions = conditions_for_either_sign(field, signed(log), signed(factor), interval)
                if all(field.sign(condition) == 1 for condition in conditions):
                    continue
            raise
        return []


def _shared_functions(field: Field, values: Sequence[Rat]) -> Rat:
    """Factors such as factorials that all the values have, and that so belong to the weight."""
    shared = frozenset.intersection(*(value.gens for value in values))
    factors = field.factored(min(values, key=lambda value: value.length) or ONE)[1].items()
    return product(f**k for f, k in factors if (gen := f.lone) in shared and field.gens[gen or 0].args)


def _has_one_sign(field: Field, multiplier: Product) -> bool:
    return all(multiplier.count(part) % 2 == 0 or field.sign(part) for part in multiplier)


def has_no_pole_inside(field: Field, value: Rat, interval: Interval) -> bool:
    """Whether each factor of the denominator is proved not to vanish inside a real interval."""
    factors = [f for f in field.factored(value.denom)[1] if field.depends(f, interval.var)]
    return interval.integer or all(never_zero(field, factor) for factor in factors)


def never_zero(field: Field, factor: Rat) -> bool:
    """A sign holds only almost everywhere, and sines and cosines do reach their bounds."""
    waves = [gen for gen in factor.gens if field.gens[gen].head in (COS, SIN)]
    extremes = [factor.compose({gen: ONE * side}) for gen in waves for side in (1, -1)]
    return all(map(field.sign, (factor, *extremes)))


def _centred(field: Field, piece: Piece) -> Piece:
    """Measure each variable from its conditional centre, which makes a quadratic form a sum of squares."""
    if len(piece.intervals) < 2:
        return piece
    ends = [end for interval in piece.intervals for _, end in interval.ends if end is not None]
    for interval in reversed(piece.intervals):
        var = interval.var
        if not interval.whole_line or interval.integer or any(field.depends(end, var) for end in ends):
            continue
        forms = forms_in(field, parts_of(field, piece.log, piece.factor, var), var)
        if len(forms) != 1 or forms[0].degree(var) != 2:
            continue
        _, b, a = forms[0].coefficients(var)
        centre = -b / (2 * a)
        if centre and not any(field.depends(centre, i.var) for i in piece.intervals if i.var > var):
            move = Substitution(field, {var: interval.value + centre})
            multipliers = {key: tuple(map(move, parts)) for key, parts in piece.multipliers.items()}
            # The constant's logs would make the polynomials far longer on the way.
            constant = constant_of_log(field, piece.log, [own.var for own in piece.intervals])
            log = move(piece.log - constant) + constant
            piece = replace(piece, log=log, factor=move(piece.factor), multipliers=multipliers)
    return piece
