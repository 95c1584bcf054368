"""Poles whose place has no closed form, proved in ball arithmetic."""

from __future__ import annotations

import sympy
from flint import arb
from sympy import Expr, Heaviside, Mod, Piecewise, Symbol, acot, atan2, ceiling, floor, sign
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.calculus.sampling import each_point, far_and_wide
from jeffreys_sym.laws.regions import gaps_of
from jeffreys_sym.priors.masks import OPEN
from jeffreys_sym.priors.trials import enclosure

Point = dict[Symbol, float]
POINTS, HALVINGS = 16, 64
RADIUS = 1e-9
_JUMPS = (Piecewise, sign, Heaviside, floor, ceiling, Mod, atan2, acot)


def pole_of(density: Expr, params: Domain) -> Point | None:
    """A point near which the density is at least c/|f|, where f changes sign and has a bounded slope.

    The density then exceeds a multiple of 1/distance from the zeros of f, and is not integrable.
    """
    gaps = gaps_of(params)
    if (
        not sympy.Tuple(density, *gaps).free_symbols <= {*params.symbols}
        or density.has(AppliedUndef, *OPEN)
        or any(span.integer for span in params.ranges)
    ):
        return None
    parts = sympy.Mul.make_args(density)
    for part in parts:
        base, power = part.as_base_exp()
        base = base.args[0] if isinstance(base, sympy.Abs) else base
        if (power + 1).is_nonpositive and not base.has(*_JUMPS) and (ends := _bracket(base, params)):
            box = {s: arb(at, abs(at - ends[1][s]) + RADIUS * abs(at)) for s, at in ends[0].items()}
            rest = sympy.Mul(*(other for other in parts if other is not part))
            aside = {s: at * (1 + RADIUS / 2) for s, at in ends[0].items()}
            if (
                abs(height := enclosure(rest, box)) > 0
                # A function that has no ball arithmetic is evaluated only at the centre.
                and height.overlaps(enclosure(rest, aside))
                and all(enclosure(gap, box) > 0 for gap in gaps)
                and all(enclosure(e, box).is_finite() for e in (base, *map(base.diff, params.symbols)))
            ):
                return ends[0]
    return None


def _bracket(value: Expr, params: Domain) -> tuple[Point, Point] | None:
    """Two close points at which the value has opposite signs."""
    sides: dict[bool, Point] = {}
    for batch in far_and_wide(params, POINTS):
        for point in each_point(batch):
            if abs(ball := enclosure(value, point)) > 0:
                sides.setdefault(ball > 0, point)
    if len(sides) < 2:
        return None
    for _ in range(HALVINGS):
        middle = {symbol: (at + sides[False][symbol]) / 2 for symbol, at in sides[True].items()}
        if abs(ball := enclosure(value, middle)) > 0:
            sides[ball > 0] = middle
    return sides[False], sides[True]
