"""Integrals of several multipliers under one weight, over cells in any number of variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from jeffreys_sym.algebra.asymptotics import NEVER, convergence
from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import ABS, FAILURES, LOG, ROOT
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.calculus.cells import Cell
from jeffreys_sym.calculus.elliptical import forms_in, parts_of, radially
from jeffreys_sym.calculus.line_integrals import LineIntegral, Product
from jeffreys_sym.calculus.search import MOST_WORK, Route, Search
from jeffreys_sym.calculus.terms import Value, is_polynomial, split_log


@dataclass(frozen=True)
class Piece:
    """The weight exp(log)·factor on one cell, and the multipliers there."""

    cell: Cell
    intervals: Sequence[Interval]
    """The cell's variables that are still to be integrated, outermost first."""
    log: Rat
    factor: Rat
    multipliers: Mapping[int, Product]
    hints: Sequence[Rat] = ()
    all_real: bool = True

    @staticmethod
    def on(cell: Cell, convert: Converter, log: Rat, factor: Rat, multipliers: Sequence[Product]) -> Piece:
        """Raises `Undecided` where a base or a denominator may pass through 0, so that the cell is cut there."""
        algebra = cell.field
        for interval in cell.intervals:
            bases = list(split_log(algebra, log, interval.var)[1])
            for part in dict.fromkeys([factor, *(part for multiplier in multipliers for part in multiplier)]):
                bases += [algebra.gens[g].args[0] for g in _kinked(algebra, part, interval.var)]
                if not interval.integer and interval.var in part.denom.gens:
                    bases += algebra.factored(part.denom)[1]
            for base in dict.fromkeys(bases):
                if (
                    not interval.integer
                    and is_polynomial(algebra, base, interval.var)
                    and base.degree(interval.var) == 1
                ):
                    algebra.signs.decide(base)
        hints = list(convert.seen.values())
        return Piece(cell, cell.intervals, log, factor, dict(enumerate(multipliers)), hints, convert.all_real)


def _kinked(algebra: Field, value: Rat, var: int) -> list[int]:
    return [g for g in algebra.moving(value, var) if algebra.gens[g].head in (LOG, ROOT, ABS)]


@dataclass(frozen=True)
class Rest:
    """An integral with no closed form."""

    intervals: Sequence[Interval]
    log: Rat
    factor: Rat
    multiplier: Product
    hints: Sequence[Rat]


@dataclass
class Outcome:
    value: Value = field(default_factory=Value)
    rests: list[Rest] = field(default_factory=list)
    certain: bool = True
    """Whether the needs are known to be all that convergence takes."""

    @property
    def diverges(self) -> bool:
        return NEVER in self.value.needs


class Engine:
    def __init__(self, algebra: Field, judged: Callable[[int], bool] = lambda _: True) -> None:
        self.field = algebra
        self._search = Search(algebra, judged)
        self._judged = judged
        self.centres: dict[Rat, Rat] = {}
        """Where variables were measured from, for the explanation."""

    @property
    def routes(self) -> list[Route]:
        return self._search.routes

    @property
    def doubt(self) -> Undecided | None:
        return self._search.doubt

    def integrate(self, pieces: Sequence[Piece], keys: Sequence[int]) -> dict[int, Outcome]:
        outcomes = {key: Outcome() for key in keys}
        for piece in pieces:
            if piece.factor:
                wanted = {key: piece.multipliers[key] for key in keys if all(piece.multipliers[key])}
                piece = _sheared(self.field, replace(piece, multipliers=wanted), self.centres)
                piece = self._without_radial(piece, outcomes)
                self._add(piece, outcomes)
                self._require_absolute(piece, outcomes)
        return outcomes

    def _without_radial(self, piece: Piece, outcomes: dict[int, Outcome]) -> Piece:
        """Adds the integrals that reduce to one over a radius, and returns the others."""
        found: dict[int, Value] = {}
        if len(piece.intervals) > 1:
            with suppress(Undecided, *FAILURES), self.field.allowance(4 * MOST_WORK):
                weight = piece.log, piece.factor
                found = radially(self._search, piece.intervals, weight, piece.multipliers, self._judged)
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
            if self._judged(key) and not outcomes[key].rests and not _one_signed(self.field, multiplier)
        }
        orthant = [replace(i, low=ZERO) if i in heavy else i for i in piece.intervals]
        found = {key: Outcome() for key in signed}
        if signed:
            Engine(self.field)._add(replace(piece, intervals=orthant, multipliers=signed), found)
        for key, outcome in found.items():
            outcomes[key].value += Value(needs=outcome.value.needs)
            outcomes[key].certain &= outcome.certain

    def _add(self, piece: Piece, outcomes: dict[int, Outcome]) -> None:
        algebra = self.field
        if not piece.intervals:
            for key, multiplier in piece.multipliers.items():
                outcomes[key].value += Value.of(piece.factor * product(multiplier), piece.log)
            return
        *outer, inner = piece.intervals
        outside = frozenset(interval.var for interval in outer)
        found = self._search.solve(
            LineIntegral(algebra, inner, piece.log, piece.factor, piece.hints), piece.multipliers
        )
        next_weights: dict[Rat, dict[int, Product]] = {}
        for key, multiplier in piece.multipliers.items():
            value = found.get(key)
            if value is None or any(algebra.uses(need) & outside for need in value.needs):
                rest = Rest(piece.intervals, piece.log, piece.factor, multiplier, piece.hints)
                self._leave(rest, outcomes[key], self._judged(key))
                continue
            outcomes[key].value += Value(needs=value.needs)
            for log, coefficient in value.terms.items():
                next_weights.setdefault(log, {})[key] = (coefficient,)
        for log, multipliers in next_weights.items():
            self._add(replace(piece, intervals=outer, log=log, factor=ONE, multipliers=multipliers), outcomes)

    def _leave(self, rest: Rest, outcome: Outcome, judged: bool) -> None:
        outcome.rests.append(rest)
        if not judged:
            return
        algebra = self.field
        try:
            if len(rest.intervals) > 1:
                outcome.certain = False
                return
            with algebra.allowance(MOST_WORK // 2):
                whole = rest.factor * product(rest.multiplier)
                needs = convergence(algebra, rest.log, whole, rest.intervals[0])
                inside = [
                    f for f in algebra.factored(whole.denom)[1] if algebra.depends(f, rest.intervals[0].var)
                ]
                outcome.certain &= rest.intervals[0].integer or all(_never_zero(algebra, f) for f in inside)
        except Undecided as doubt:
            outcome.certain = False
            if not algebra.uses(doubt.value) - frozenset(range(rest.intervals[0].var)):
                self._search.doubt = self._search.doubt or doubt
        except FAILURES:
            outcome.certain = False
        else:
            outcome.value += Value(needs=tuple(NEVER if algebra.sign(n) in (0, -1) else n for n in needs))


def _one_signed(algebra: Field, multiplier: Product) -> bool:
    return all(multiplier.count(part) % 2 == 0 or algebra.sign(part) for part in multiplier)


def _never_zero(algebra: Field, value: Rat) -> bool:
    """A sign holds only almost everywhere, and sines and cosines do reach their bounds."""
    waves = [gen for gen in value.gens if algebra.gens[gen].head in (COS, SIN)]
    extremes = [value.compose({gen: ONE * side}) for gen in waves for side in (1, -1)]
    return all(map(algebra.sign, (value, *extremes)))


def _sheared(algebra: Field, piece: Piece, centres: dict[Rat, Rat]) -> Piece:
    """Measure each variable from its conditional centre, which makes a quadratic form a sum of squares."""
    if len(piece.intervals) < 2:
        return piece
    for interval in reversed(piece.intervals):
        var = interval.var
        if not interval.whole_line or interval.integer:
            continue
        if any(
            end is not None and algebra.depends(end, var)
            for other in piece.intervals
            for _, end in other.ends
        ):
            continue
        forms = forms_in(algebra, parts_of(algebra, piece.log, piece.factor, var), var)
        if len(forms) != 1 or forms[0].degree(var) != 2:
            continue
        _, b, a = forms[0].coefficients(var)
        centre = -b / (2 * a)
        if centre and not any(algebra.depends(centre, i.var) for i in piece.intervals if i.var > var):
            centres[interval.value] = centre
            move = Substitution(algebra, {var: interval.value + centre})
            multipliers = {key: tuple(map(move, parts)) for key, parts in piece.multipliers.items()}
            piece = replace(piece, log=move(piece.log), factor=move(piece.factor), multipliers=multipliers)
    return piece
