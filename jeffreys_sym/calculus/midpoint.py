"""The affinity of two members of one exponential family, with no integral.

√(p·q) is a multiple of the member whose natural parameters lie halfway between theirs, and that one's total is 1.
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
    "The root of the product is a multiple of the density whose natural parameters lie halfway between those "
    "of the two laws. That density integrates to 1, so the multiple is the integral.",
)


class Family(NamedTuple):
    """The ranges of a law whose total is 1 throughout, and those of the other law's own parameters."""

    support: Domain
    params: Domain
    primed: Domain


def log_affinity(field: Field, family: Family, root: Piece, log_density: Rat) -> Rat:
    """The log of the integral of `root`, which is √(p·q) on all of p's support. Raises one of `DOUBTS`."""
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
            field.substitute(gap, {unknown.var: _root(field, family, equation, own[0], unknown)})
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


def _root(field: Field, family: Family, equation: Rat, span: Range, unknown: Interval) -> Rat:
    """The zero of a monotonic function. It must be in the declared range, since only there is the total 1."""
    require_continuous(field, equation, unknown.var)
    field.signs.decide(field.diff(equation, unknown.var))
    root = invert(field, equation, unknown.var, ZERO)

    def at(own: Range) -> Rat:
        return field.substitute(equation, {unknown.var: field.symbols[own.symbol]})

    twins = [own for own in family.primed.ranges if (own.low, own.high) == (span.low, span.high)]
    between = any(field.is_zero(at(span) + at(twin)) for twin in twins)
    if between or all(end is None or field.sign(end - root) == side for side, end in unknown.ends):
        return root
    raise Unknown
