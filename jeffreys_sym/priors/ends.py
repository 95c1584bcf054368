"""Whether a density is integrable, from its order at the ends of its ranges and at the poles between them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sympy
from flint import fmpq

from jeffreys_sym.algebra.asymptotics import Approach
from jeffreys_sym.algebra.bessel_functions import BESSEL_I, BESSEL_K
from jeffreys_sym.algebra.circular_functions import ARCSIN, ARCTAN, COS, SIN
from jeffreys_sym.algebra.convert import ELLIPTIC_K, Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import ERF, GAMMA, POLYGAMMA, UPPER_GAMMA, ZETA
from jeffreys_sym.algebra.generators import ABS, EXP, FAILURES, LOG, POWERS, ROOT, SYMBOL, Generator, Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.signs import Contradiction, Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.integration.cells import Cell, split
from jeffreys_sym.integration.sampling import sample

DOUBTS = (Undecided, Contradiction, *FAILURES)
MARGIN = fmpq(1, 10**9)
_CONTINUOUS = (SYMBOL, EXP, ROOT, ABS, ERF, SIN, COS, ARCTAN, ARCSIN)
_CONTINUOUS_IF_POSITIVE = (GAMMA, POLYGAMMA, UPPER_GAMMA, BESSEL_I, BESSEL_K)


def require_continuous(field: Field, value: Rat, var: int) -> None:
    """Raises `Undecided` for a possible pole inside the variable's range, and `Unknown` if we cannot tell."""
    for factor in field.factored(value.denom)[1]:
        _require_no_zero(field, factor, var)
    for gen in field.moving(value, var):
        own = field.gens[gen]
        for arg in own.args:
            require_continuous(field, arg, var)
        if own.head is LOG:
            _require_no_zero(field, own.args[0], var)
        elif own.head not in _CONTINUOUS:
            for margin in _margins(own):
                if field.signs.decide(margin) != 1:
                    raise Unknown
                for factor in field.factored(margin)[1]:
                    _require_no_zero(field, factor, var)


def _margins(own: Generator) -> list[Rat]:
    """Values that keep a special function from its poles while they are positive."""
    if own.head in _CONTINUOUS_IF_POSITIVE:
        return [own.args[-1]]
    if own.head is ZETA:
        return [own.args[0] - 1, own.args[1]]
    if own.head is ELLIPTIC_K:
        return [1 - own.args[0]]
    raise Unknown


def _require_no_zero(field: Field, factor: Rat, var: int) -> None:
    """A proved sign holds only almost everywhere, so the places where a factor may touch 0 are cut out."""
    gens = field.moving(factor, var)
    if not gens or (factor.lone is not None and field.gens[factor.lone].head in (EXP, GAMMA)):
        return
    sign = field.signs.decide(factor)
    if gens == [var] or field.sign(factor * sign - MARGIN) == 1:
        return
    for own in (field.gens[gen] for gen in gens):
        parts = [own.value, *own.args]
        if own.head in (LOG, *POWERS):
            parts.append(own.value - 1 if own.head is EXP else own.args[0] ** 2 - 1)
        elif own.head in (SIN, COS):
            parts.append(field.diff(own.value, var))
        for part in (f for value in parts for f in field.factored(value)[1] if field.depends(f, var)):
            field.signs.decide(part)
            if max(field.moving(part, var)) < own.index:
                _require_no_zero(field, part, var)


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
    if not factor or (interval.integer and end is not None):
        return True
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
        log, factor = convert.split(density)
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
            yield from (end for ends in split(field_over(ambient), line, read) for end in ends)
            if careful:
                return
    yield End(symbol, sympy.nan, None)
