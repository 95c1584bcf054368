"""The affinity of two members of one exponential family, with no integral.

p^α·q^(1 − α) is a multiple of the member whose natural parameters are the same blend of theirs, and that one's
total is 1. For α = 1/2 they lie halfway.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from jeffreys_sym.algebra.continuity import require_continuous
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.calculus.engine import Piece
from jeffreys_sym.calculus.terms import apart
from jeffreys_sym.steps import Step

MIDPOINT = Step(
    "Exponential family",
    "The integrand is a multiple of the density whose natural parameters are a weighted mean of those of the "
    "two laws. That density integrates to 1, so the multiple is the integral.",
)


class RangesOfPair(NamedTuple):
    """The ranges of a law whose total is 1 throughout, and those of the other law's own parameters."""

    support: Domain
    params: Domain
    primed: Domain


def log_affinity(field: Field, family: RangesOfPair, root: Piece, log_density: Rat, order: Rat) -> Rat:
    """The log of the integral of `root`, which is p^order·q^(1 − order) on p's support. Raises one of `DOUBTS`."""
    (support, params, _), convert = family, Converter(field)
    if support.constraints or params.constraints or any(span.integer for span in params.ranges):
        raise Unknown
    if any(span.bound_symbols & {*params.symbols} for span in (*support.ranges, *params.ranges)):
        raise Unknown
    unknowns = {
        span: Interval.fresh(field, convert.bound(span.low), convert.bound(span.high))
        for span in params.ranges
    }
    member = field.substitute(
        log_density, {max(convert(s.symbol).gens): u.value for s, u in unknowns.items()}
    )
    gap, variables = root.log - member, [interval.var for interval in root.intervals]
    while equations := _coefficients(field, gap, variables):
        left = {span: u for span, u in unknowns.items() if field.depends(gap, u.var)}
        equation = min(
            equations, key=lambda e: (sum(field.depends(e, u.var) for u in left.values()), e.length)
        )
        if len(own := [span for span, u in left.items() if field.depends(equation, u.var)]) != 1:
            raise Unknown
        unknown = unknowns.pop(own[0])
        gap = field.reduce(
            field.substitute(gap, {unknown.var: _root(field, family, equation, own[0], unknown, order)})
        )
    if field.uses(gap) & {*variables, *(unknown.var for unknown in unknowns.values())}:
        raise Unknown
    return gap


def _coefficients(field: Field, gap: Rat, variables: Sequence[int]) -> list[Rat]:
    """What must vanish for the gap to be free of the variables."""
    found: list[Rat] = []
    for var in variables:
        slope = field.diff(gap, var)
        slope = field.reduce(slope * apart(field, slope.denom, list(variables))[1])
        found += slope.collect(sorted({g for v in variables for g in field.moving(slope, v)})).values()
    return [coefficient for coefficient in found if not field.is_zero(coefficient)]


def _root(
    field: Field, family: RangesOfPair, equation: Rat, span: Range, unknown: Interval, order: Rat
) -> Rat:
    """The zero of a monotonic function. It must be in the declared range, since only there is the total 1."""
    require_continuous(field, equation, unknown.var)
    field.signs.decide(field.diff(equation, unknown.var))
    root = invert(field, equation, unknown.var, ZERO)

    def at(own: Range) -> Rat:
        return field.substitute(equation, {unknown.var: field.symbols[own.symbol]})

    twins = [own for own in family.primed.ranges if (own.low, own.high) == (span.low, span.high)]
    blended = any(field.is_zero(order * at(span) + (1 - order) * at(twin)) for twin in twins)
    between = blended and field.sign(1 - order) == 1
    if between or all(end is None or field.sign(end - root) == side for side, end in unknown.ends):
        return root
    raise Unknown
