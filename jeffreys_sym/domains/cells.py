"""Splitting a support into cells on which everything is smooth.

We try to read the integrand. Where that conditions a sign that changes inside the cell, the cell is cut at the change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import sympy

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.functions import floor
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import Contradiction, Undecided

T = TypeVar("T")
MOST_CUTS = 8
"""How often one cell may be cut. It ends the cutting of a function with many sign changes, such as a wave."""
MOST_POINTS = 3
"""A range with up to this many integers is listed point by point."""
CUT_WORK = 500
"""What is charged for a cut that needs another first, since the signs behind it are dear to find."""


@dataclass(frozen=True)
class Cell:
    """For each variable, outermost first, an interval or one integer value."""

    field: Field
    symbols: tuple[sympy.Symbol, ...]
    axes: tuple[Interval | Rat, ...] = ()
    facts: tuple[Rat, ...] = ()
    """Functions of the variables that are positive here."""

    @property
    def intervals(self) -> list[Interval]:
        return [axis for axis in self.axes if isinstance(axis, Interval)]

    @property
    def variables(self) -> list[int]:
        return [interval.var for interval in self.intervals]

    def converter(self) -> Converter:
        """A converter in which each symbol has its value on this cell."""
        values = [axis.value if isinstance(axis, Interval) else axis for axis in self.axes]
        return Converter(self.field, dict(zip(self.symbols, values, strict=False)), self.variables)

    def extended(self, low: Rat | None, high: Rat | None, integer: bool) -> Cell:
        """With one more variable, inside the others."""
        axis = (
            low
            if integer and low is not None and low == high
            else Interval.fresh(self.field, low, high, integer)
        )
        return Cell(self.field, self.symbols, (*self.axes, axis), self.facts)

    def narrowed(self, place: int, low: Rat | None, high: Rat | None, fact: Rat | None = None) -> Cell:
        """With new ends for one variable. It and those inside it are made anew, since their ranges change."""
        field, images = self.field, dict[int, Rat]()
        cell = Cell(field, self.symbols, self.axes[:place])
        for index, axis in enumerate(self.axes[place:]):
            if isinstance(axis, Rat):
                cell = Cell(field, self.symbols, (*cell.axes, field.substitute(axis, images)))
                continue
            ends = [end and field.substitute(end, images) for end in (axis.low, axis.high)]
            cell = cell.extended(*((ends[0], ends[1]) if index else (low, high)), axis.integer)
            new = cell.axes[-1]
            images[axis.var] = new.value if isinstance(new, Interval) else new
        facts = tuple(field.substitute(f, images) for f in (*self.facts, *([fact] if fact else [])))
        for known in facts:
            field.signs.assume(known)
        return Cell(field, self.symbols, cell.axes, facts)


def split(field: Field, over: Domain, read: Callable[[Cell, Converter], T]) -> list[T]:
    """Read each cell of a domain. `Undecided` escapes only for signs that are free of its variables."""
    spans = over.nested()

    def visit(cell: Cell, cuts: int) -> Iterator[T]:
        try:
            convert = cell.converter()
            if parts := _listed(cell):
                pass
            elif len(cell.axes) < len(spans):
                span = spans[len(cell.axes)]
                low, high = convert.bound(span.low), convert.bound(span.high)
                empty = low is not None and high is not None and (
                    not field.signs.at_least(high, low) if span.integer else field.signs.at_least(low, high)
                )  # fmt: skip
                parts = [] if empty else [cell.extended(low, high, span.integer)]
            else:
                if all(convert.holds(sympy.Gt(c, 0, evaluate=False)) for c in over.constraints):
                    yield read(cell, convert)
                return
        except Undecided as doubt:
            if cuts >= MOST_CUTS:
                raise Unknown from None
            parts, cuts = _cut(cell, doubt.value), cuts + 1
        for part in parts:
            yield from visit(part, cuts)

    return list(visit(Cell(field, tuple(span.symbol for span in spans)), 0))


def _listed(cell: Cell) -> list[Cell]:
    """One cell for each value of a short range of integers, or none if the cell has no such range."""
    for place, axis in enumerate(cell.axes):
        if isinstance(axis, Interval) and axis.integer and axis.low is not None and axis.high is not None:
            gap = (axis.high - axis.low).integer
            if gap is not None and gap < MOST_POINTS:
                return [cell.narrowed(place, axis.low + k, axis.low + k) for k in range(gap + 1)]
    return []


def _cut(cell: Cell, value: Rat, depth: int = 0) -> list[Cell]:
    """Cells on which `value`, or else something that its sign hangs on, keeps one sign."""
    field = cell.field
    places = [
        k for k, axis in enumerate(cell.axes) if isinstance(axis, Interval) and field.depends(value, axis.var)
    ]
    if not places:
        raise Undecided(value)
    axis = cell.axes[places[-1]]
    assert isinstance(axis, Interval)
    try:
        return (_cut_integers if axis.integer else _cut_reals)(cell, places[-1], axis, value)
    except Undecided as doubt:
        if depth >= MOST_CUTS:  # each derivative of an arbitrary function raises a new doubt
            raise Unknown from None
        field.spend(CUT_WORK)
        return _cut(cell, doubt.value, depth + 1)
    except Contradiction:
        raise Unknown from None


def _cut_reals(cell: Cell, place: int, axis: Interval, value: Rat) -> list[Cell]:
    field = cell.field
    direction = field.signs.decide(field.diff(value, axis.var))
    signs = []
    for side, end in axis.ends:
        edge = limit(field, value, axis.var, side, end)
        signs.append(field.signs.decide(edge) if isinstance(edge, Rat) else 1 if edge > 0 else -1)
    if signs[0] * signs[1] >= 0:
        return [cell.narrowed(place, axis.low, axis.high, value * (signs[0] or signs[1]))]
    root = field.reduce(invert(field, value, axis.var, ZERO))
    return [
        cell.narrowed(place, axis.low, root, -value * direction),
        cell.narrowed(place, root, axis.high, value * direction),
    ]


def _cut_integers(cell: Cell, place: int, axis: Interval, value: Rat) -> list[Cell]:
    field, at_least = cell.field, cell.field.signs.at_least
    if field.moving(value, axis.var) != [axis.var] or value.degree(axis.var) > 1:
        raise Unknown
    root = invert(field, value, axis.var, ZERO)
    below = floor(field, root)
    cuts = [below - 1, below] if below == root else [below]
    ranges: list[tuple[Rat | None, Rat | None]] = []
    low = axis.low
    for last in cuts:
        if (low is None or at_least(last, low)) and (axis.high is None or not at_least(last, axis.high)):
            ranges.append((low, last))
            low = last + 1
    if not ranges:
        raise Unknown
    return [cell.narrowed(place, *ends) for ends in (*ranges, (low, axis.high))]
