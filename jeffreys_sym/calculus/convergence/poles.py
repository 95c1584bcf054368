"""Poles whose place has no closed form, proved in ball arithmetic."""

from __future__ import annotations

import sympy
from flint import arb
from sympy import Expr
from sympy.core.function import AppliedUndef

from jeffreys_sym.calculus.convergence.improper_integral import OPEN, STEPS, Convergence, ImproperIntegral
from jeffreys_sym.domains import Domain, Point, enclosure, point_at, sample, sign_change
from jeffreys_sym.parsing import write_values
from jeffreys_sym.steps import Step, Steps

# Enough halvings to bring two points of opposite sign as close as floats allow.
HALVINGS = 128
# The relative size of the box around them, in which the other factors must stay away from 0.
RADIUS = 1e-9


def by_pole(integral: ImproperIntegral) -> Convergence | None:
    """Near a change of sign of f, where its slope is bounded, 1/|f| exceeds a multiple of 1/distance."""
    integrand, over = integral.integrand, integral.over
    if (
        not sympy.Tuple(integrand, *over.gaps()).free_symbols <= {*over.symbols}
        or integrand.has(AppliedUndef, *OPEN)
        or any(span.integer for span in over.ranges)
    ):
        return None
    parts = sympy.Mul.make_args(integrand)
    for part in parts:
        base, power = part.as_base_exp()
        base = base.args[0] if isinstance(base, sympy.Abs) else base
        if (power + 1).is_nonpositive and not base.has(*STEPS, sympy.atan2, sympy.acot):
            rest = sympy.Mul(*(other for other in parts if other is not part))
            if (pair := _bracket(base, over)) and _is_pole(base, rest, over, *pair):
                place = write_values(pair[0])
                text = f"{{0}} changes sign near {place}, where the other factors are not 0, so {{1}} is not integrable."
                step = Step("A pole", text, inline=(base, part))
                return Convergence(False, f"it has a pole near {place}", Steps(step))
    return None


def _is_pole(base: Expr, rest: Expr, over: Domain, point: Point, other: Point) -> bool:
    box = {s: arb(at, abs(at - other[s]) + RADIUS * abs(at)) for s, at in point.items()}
    height, aside = enclosure(rest, box), {s: at * (1 + RADIUS / 2) for s, at in point.items()}
    return bool(
        abs(height) > 0
        # A function that has no ball arithmetic is evaluated only at the centre.
        and height.overlaps(enclosure(rest, aside))
        and all(enclosure(gap, box) > 0 for gap in over.gaps())
        and all(enclosure(e, box).is_finite() for e in (base, *map(base.diff, over.symbols)))
    )


def _bracket(value: Expr, over: Domain) -> tuple[Point, Point] | None:
    """Two close points at which the value has opposite signs."""
    if (pair := sign_change(value, over)) is None or (inside := sample(over, 1)) is None:
        return None
    above, below = (point_at(inside, 0) | point for point in pair)
    for _ in range(HALVINGS):
        middle = {symbol: (at + below[symbol]) / 2 for symbol, at in above.items()}
        ball = enclosure(value, middle)
        above, below = middle if ball > 0 else above, middle if ball < 0 else below
    return below, above
