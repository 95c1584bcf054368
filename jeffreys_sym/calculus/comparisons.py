"""Integrals that compare two laws: the affinity, the mean of a log ratio, and powers of a difference."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from math import comb
from typing import NamedTuple

from sympy import Basic, Expr, S, Symbol

from jeffreys_sym.algebra.building import multiplied
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.differences import with_differences
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import DOUBTS
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.cases import Draft
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.identities import bartlett_identities
from jeffreys_sym.calculus.integrals import draft_of, explained
from jeffreys_sym.calculus.line_integrals import Product
from jeffreys_sym.calculus.means import mean_outcome
from jeffreys_sym.calculus.midpoint import MIDPOINT, RangesOfPair, log_affinity
from jeffreys_sym.calculus.mixtures import Weight, weight_of
from jeffreys_sym.calculus.search import SEARCH_WORK
from jeffreys_sym.calculus.terms import Value
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.steps import Step, Steps

MOST_POWER = 8
"""A higher power of a difference is not multiplied out."""

_REASON = "One law gives probability to a region where the other gives none, so the divergence is infinite."
UNCOVERED = Draft(steps=Steps(Step("Supports", _REASON)), obstacle=_REASON)

Integrands = Callable[[Weight, Weight], list[tuple[Weight, tuple[Rat, ...]]]]
"""From the two densities on a cell, the weight and the multiplier of each term to integrate there."""


class Overlap(NamedTuple):
    """A part of one law, which is its density or an atom, beside the same part of the other law."""

    own: Expr
    other: Expr
    over: Domain
    inside_other: Sequence[Basic] = ()
    """Where these conditions fail, the other law has no probability."""


class Side(NamedTuple):
    """One law as the weight under which the two are compared."""

    overlaps: Sequence[Overlap]
    total: Expr
    """The total as the engine finds it, which may equal 1 by an identity that the algebra lacks."""


class Drafting(NamedTuple):
    """How one divergence is drafted in each case, and written."""

    draft: Callable[[Field], Draft]
    write: Callable[[Field, Rat], Expr]


@dataclass(frozen=True)
class Comparison:
    """Drafts of the divergences between two laws."""

    first: Side
    second: Side
    family: RangesOfPair | None
    """The first law's parameters, if every member of its family is known to have a total of 1."""
    twins: Sequence[tuple[Symbol, Symbol]]
    """Each parameter of the first law with its primed counterpart."""

    def hellinger(self) -> Drafting:
        """∫(√p − √q)², which is 2 less twice the affinity ∫√(p·q)."""
        return Drafting(self._hellinger, self._write_with_affinity)

    def affinity(self, order: Expr) -> Drafting:
        """∫ p^order·q^(1 − order), for a positive order."""
        return Drafting(lambda field: self._affinity(field, Converter(field)(order)), self._write)

    def logarithmic(self, symmetric: bool) -> Drafting:
        """The Kullback–Leibler divergence, or if `symmetric` its sum in both directions."""
        return Drafting(partial(self._mean_log_ratios, symmetric), self._write)

    def power_of_difference(self, m: Expr) -> Drafting:
        """∫ |q^m − p^m|^(1/m)."""
        return Drafting(partial(self._expanded_power, m), self._write)

    def _write(self, field: Field, value: Rat) -> Expr:
        return with_differences(field, value, self.twins)

    def _write_with_affinity(self, field: Field, value: Rat) -> Expr:
        if any(field.gens[gen].args for gen in value.gens):
            return 2 + multiplied(S(-2), self._write(field, 1 - value / 2))
        return self._write(field, value)

    def _hellinger(self, field: Field) -> Draft:
        draft = self._affinity(field, HALF)
        if draft.is_open and not draft.doubt:
            raise Unknown  # It is finite everywhere, so one integral serves all the cases.
        return replace(draft, outcomes=[Outcome(Value.of(Rat.of(2))) + draft.outcomes[0].times(Rat.of(-2))])

    def _affinity(self, field: Field, order: Rat) -> Draft:
        densities, uncovered = [], []

        def blend(p: Weight, q: Weight) -> list[tuple[Weight, tuple[Rat, ...]]]:
            densities.append(p)
            if not q.factor:
                uncovered.append(p)
                return []
            return [(Weight(order * p.whole_log(field) + (1 - order) * q.whole_log(field), ONE), (ONE,))]

        pieces = _pieces(field, self.first, blend)
        if uncovered and field.signs.decide(order - 1) >= 0:
            return UNCOVERED
        # By Hölder's inequality the integral converges for each order below 1.
        engine = Engine(field, lambda _: field.sign(1 - order) != 1)
        affinity = engine.integrate(pieces, [0])[0]
        if affinity.open_integrals and self.family and len(pieces) == len(densities) == 1:
            with suppress(*DOUBTS), allowance(SEARCH_WORK):
                log = log_affinity(field, self.family, pieces[0], densities[0].whole_log(field), order)
                return Draft([Outcome(Value.of(ONE, log))], Steps(MIDPOINT))
        return explained(engine, pieces, [affinity])

    def _mean_log_ratios(self, symmetric: bool, field: Field) -> Draft:
        uncovered = []

        def ratio(p: Weight, q: Weight) -> list[tuple[Weight, tuple[Rat, ...]]]:
            if not q.factor:
                uncovered.append(p)
                return []
            return [(p, (p.whole_log(field) - q.whole_log(field),))]

        sides = (self.first, self.second) if symmetric else (self.first,)
        pieces = [_pieces(field, side, ratio) for side in sides]
        if uncovered:
            return UNCOVERED
        engine = Engine(field)
        means = (mean_outcome(engine, own, side.total) for side, own in zip(sides, pieces, strict=True))
        draft = explained(engine, [piece for own in pieces for piece in own], [sum(means, Outcome())])
        return replace(draft, identities=partial(bartlett_identities, field, pieces[0]))

    def _expanded_power(self, m: Expr, field: Field) -> Draft:
        """Where 1/m is an integer, the power is expanded on each side of p = q."""
        if not (1 / m).is_Integer or (n := int(1 / m)) > MOST_POWER:
            raise Unknown

        def expanded(p: Weight, q: Weight) -> list[tuple[Weight, tuple[Rat, ...]]]:
            if not q.factor:
                return [(p, (ONE,))]
            gap = q.whole_log(field) - p.whole_log(field)
            side = field.signs.decide(gap) if n % 2 else 1
            return [
                (Weight(p.log + gap * j / n, p.factor), (Rat.of(side * comb(n, j) * (-1) ** (n - j)),))
                for j in range(n + 1)
            ]

        pieces = _pieces(field, self.first, expanded)
        pieces += _pieces(field, self.second, _where_alone)
        if (found := draft_of(field, pieces, 1)).is_open:
            raise Unknown
        return found


def _where_alone(p: Weight, q: Weight) -> list[tuple[Weight, tuple[Rat, ...]]]:
    """The first density, where the other is 0."""
    return [] if q.factor else [(p, (ONE,))]


def _pieces(field: Field, side: Side, integrands: Integrands) -> list[Piece]:
    """The terms to integrate over one law's support, which is cut wherever the other's begins or ends."""

    def terms(overlap: Overlap, cell: Cell, convert: Converter) -> list[tuple[Weight, Product]]:
        own = weight_of(convert, overlap.own, cell.variables)
        if not own.factor:
            return []
        shared = all(map(convert.holds, overlap.inside_other))
        other = weight_of(convert, overlap.other, cell.variables) if shared else Weight(ZERO, ZERO)
        return integrands(own, other)

    def read(overlap: Overlap, cell: Cell, convert: Converter) -> list[Piece]:
        found = cache(partial(terms, overlap, cell))

        def reading(place: int, own: Converter) -> tuple[Weight, list[Product]]:
            weight, multiplier = found(own)[place]
            return weight, [multiplier]

        return [Piece.read(cell, convert, partial(reading, place)) for place in range(len(found(convert)))]

    cells = (split(field, overlap.over, partial(read, overlap)) for overlap in side.overlaps)
    return [piece for overlap in cells for pieces in overlap for piece in pieces]
