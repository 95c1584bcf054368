"""Whether a density is integrable, from its order at the ends of its ranges and at the poles between them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sympy

from jeffreys_sym.algebra.asymptotics import Approach
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.cells import Cell, split
from jeffreys_sym.calculus.continuity import is_opaque_in, require_continuous
from jeffreys_sym.calculus.sampling import sample
from jeffreys_sym.calculus.terms import has_infinite_term

MOST_WORK = 4_000


@dataclass(frozen=True)
class End:
    """One end of a stretch of a range, and whether the integral converges there."""

    symbol: sympy.Symbol
    place: sympy.Expr
    converges: bool | None


def converges_at(
    field: Field, log: Rat, factor: Rat, interval: Interval, side: int, free: Domain, ambient: Domain
) -> bool | None:
    """False if it diverges for an open set of the `free` symbols, whatever the other constants are."""
    end = interval.low if side < 0 else interval.high
    if not factor:
        return True
    if interval.integer and has_infinite_term(field, log, factor, interval):
        return False
    if interval.integer and end is not None:
        try:
            field.substitute(field.exp(log) * factor, {interval.var: end})
        except DOUBTS:
            return None
        return True
    if is_opaque_in(field, log, interval.var) or is_opaque_in(field, factor, interval.var):
        return None
    try:
        needs = Approach.to(field, interval.var, side, end).needs(log, factor)
        signs = [field.sign(need) for need in needs]
    except DOUBTS:
        return None
    if all(sign == 1 for sign in signs):
        return True
    if 0 in signs or -1 in signs:
        return False
    bounded_by = {s for span in free.ranges for s in span.bound_symbols}
    if bounded_by.union(*(c.free_symbols for c in free.constraints)) <= set(free.symbols):
        for need in (tidy(field, need) for need in needs):
            if need.free_symbols <= set(free.symbols) and sample(ambient, 1, need < 0) is not None:
                return False
    return None


def ends_of(density: sympy.Expr, symbol: sympy.Symbol, params: Domain, known: Domain) -> Iterator[End]:
    """Along one parameter, with the others held. An end with `None` stands also for a doubt in between."""
    line, others = params.parted([symbol])
    ambient = known + others

    def read(cell: Cell, convert: Converter) -> list[End]:
        field = cell.field
        log, factor = convert.split(density) if careful else Converter(field, convert.seen).split(density)
        ends = []
        for interval in cell.intervals:
            if careful:
                require_continuous(field, field.exp(log) * factor, interval.var)
            for side, end in interval.ends:
                place = side * sympy.oo if end is None else tidy(field, end)
                ends.append(
                    End(symbol, place, converges_at(field, log, factor, interval, side, others, ambient))
                )
        return ends

    for careful in (True, False):
        with suppress(*DOUBTS):
            field = field_over(ambient)
            with field.allowance(MOST_WORK):
                found = split(field, line, read)
            yield from (end for ends in found for end in ends)
            if careful:
                return
    yield End(symbol, sympy.nan, None)
