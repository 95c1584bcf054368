"""Divergence along a ridge, on which several variables tend to their ends together.

The ridge is a family of curves in a small t, such as σ = t and μ = x + u·t. If the integral over t diverges for an
open set of u, so does the whole, by Tonelli's theorem. Floats only choose which curves are worth a proof.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count, permutations, product

import numpy as np
import sympy
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.linear_algebra import relations_among
from jeffreys_sym.algebra.rational import ONE
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.budget import allowance, spend
from jeffreys_sym.calculus.convergence.gamma_ratios import peak_of
from jeffreys_sym.calculus.convergence.improper_integral import (
    OPEN,
    POINTS,
    Convergence,
    ImproperIntegral,
    positive_somewhere,
)
from jeffreys_sym.calculus.convergence.orders import divergent_cases, order
from jeffreys_sym.calculus.convergence.rational_arguments import is_long, sums_in
from jeffreys_sym.domains import (
    Domain,
    Points,
    Range,
    equal,
    far_and_wide,
    sample,
    sign,
    simplified,
    symbol_for,
)
from jeffreys_sym.domains.sampling import Array
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step, Steps

# The powers of t at which two variables may approach their anchors.
POWERS = ((1, 1), (1, 2), (2, 1))
# Each zero inside a range multiplies the number of curves, and each proof takes a series.
MOST_ZEROS, MOST_PROOFS, MOST_LONG_PROOFS, MOST_WORK = 12, 8, 3, 8_000
# The values of t between which the slope of a curve is measured, and how far a log or a correction may bend it.
PROBES, SLACK = (1e-3, 1e-5), 0.2


@dataclass(frozen=True)
class _Approach:
    """A variable that is anchor + side·u·t^power. A negative power takes it to infinity."""

    symbol: Symbol
    anchor: Expr
    side: int
    power: Expr


Curve = tuple[_Approach, ...]
"""The first variable has u = 1. An anchor may depend on the variables before it."""


def by_curves(integral: ImproperIntegral, avoiding: Collection[Symbol] = ()) -> Convergence | None:
    """Divergence along a curve that does not depend on the symbols in `avoiding`."""
    real = [span.symbol for span in integral.over.ranges if not span.integer]
    groups = [*combinations(real, 1), *combinations(real, 2), *([tuple(real)] if len(real) > 2 else [])]
    ranked, size = [], sum(1 for _ in sympy.preorder_traversal(integral.integrand))
    for group in groups:
        spend(len(group) * size)  # SymPy does the work of finding the curves, and does not count it.
        curves = [c for c in _curves(integral, group) if not any(step.anchor.has(*avoiding) for step in c)]
        shares = zip(_promise(integral, group, curves), curves, strict=True)
        promising = sorted((pair for pair in shares if pair[0] > 0), key=lambda pair: -pair[0])
        ranked += [(rank, -share, curve) for rank, (share, curve) in enumerate(promising)]
    # The best curve of each group comes first, since one whose series is too long may have many like it.
    best = [curve for *_, curve in sorted(ranked, key=lambda entry: entry[:2])]
    most = MOST_LONG_PROOFS if is_long(integral.integrand, real) else MOST_PROOFS
    return next(filter(None, (_proof(integral, curve) for curve in best[:most])), None)


def _curves(integral: ImproperIntegral, group: Sequence[Symbol]) -> Iterator[Curve]:
    if integral.separated(group)[1].has(AppliedUndef, *OPEN):
        return
    anchors = {symbol: _anchors(integral, symbol) for symbol in group}
    fixed = [[a for a in anchors[symbol] if not a.anchor.has(*group)] for symbol in group]
    for powers in POWERS if len(group) == 2 else [(1,) * len(group)]:
        for curve in product(*fixed) if len(group) < 4 else ():
            yield tuple(
                _Approach(a.symbol, a.anchor, a.side, a.power * k) for a, k in zip(curve, powers, strict=True)
            )
    # A variable may also follow another, as y follows x in exp(−(x − y)²).
    for first, second in permutations(group) if len(group) == 2 else ():
        followers = [a for a in anchors[second] if a.anchor.has(first)]
        for lead, other, power in product(fixed[group.index(first)], followers, (0, 1, 2)):
            yield lead, _Approach(second, other.anchor, other.side, S(power))
        # The ridge of a ratio of gamma functions is as wide as the root of its distance from the origin.
        if (peak := peak_of(integral, second)) is not None:
            yield _Approach(first, S.Zero, 1, S(-2)), _Approach(second, peak, 1, S.NegativeOne)


def _anchors(integral: ImproperIntegral, symbol: Symbol) -> list[_Approach]:
    """The ends of a variable's range, and each side of each zero of a sum that is linear in it."""
    span, whole = integral.over[symbol], integral.ambient + integral.over
    ends = [
        _Approach(symbol, S.Zero, side, S.NegativeOne)
        if end.is_infinite
        else _Approach(symbol, end, -side, S.One)
        for side, end in ((-1, span.low), (1, span.high))
    ]
    zeros = {S.Zero: 0}
    for part in sums_in(sympy.Tuple(integral.integrand, *integral.over.gaps()), [symbol]):
        if not (slope := part.diff(symbol)).has(symbol) and slope != 0:
            zero = sympy.cancel(-part.xreplace({symbol: S.Zero}) / slope)
            zeros[zero] = zeros.get(zero, 0) + 1
    inside = [
        z for z in zeros if all(sign(gap.xreplace({symbol: z}), whole) not in (0, -1) for gap in span.gaps())
    ]
    inside.sort(key=lambda zero: -zeros[zero])
    return ends + [_Approach(symbol, zero, side, S.One) for zero in inside[:MOST_ZEROS] for side in (1, -1)]


def _promise(integral: ImproperIntegral, group: Sequence[Symbol], curves: Sequence[Curve]) -> list[float]:
    """For each curve, the share of sample points at which the integrand seems to grow as fast as 1/t."""
    if not curves or (held := _held_points(integral, group)) is None:
        return [0.0] * len(curves)
    gaps = integral.over.parted(group)[0].gaps()
    size = sympy.log(sympy.Abs(integral.separated(group)[1], evaluate=False), evaluate=False)
    try:
        places = [_place(curve, held, t) for curve in curves for t in PROBES]
        points = {symbol: np.concatenate([place[symbol] for place in places]) for symbol in places[0]}
        inside = (evaluate([S.One, *gaps], points) > 0).all(axis=1)
        sizes = np.full(np.size(inside), np.nan)
        sizes[inside] = evaluate([size], {symbol: column[inside] for symbol, column in points.items()})[:, 0]
    except UnsupportedError:
        return [0.0] * len(curves)
    far, near = sizes.reshape(len(curves), len(PROBES), -1).swapaxes(0, 1)
    volume = np.array([[float(sum(step.power for step in curve))] for curve in curves])
    with np.errstate(invalid="ignore"):
        return list(((near - far) / np.log(PROBES[1] / PROBES[0]) + volume < SLACK).mean(axis=1))


def _held_points(integral: ImproperIntegral, group: Sequence[Symbol]) -> Points | None:
    """Moderate data, since close ones would pass for ties, and far values of the variables that are held."""
    if (ambient := sample(integral.ambient, 1)) is None:
        return None
    values = {symbol: sympy.Rational(float(column[0])) for symbol, column in ambient.items()}
    batches = list(far_and_wide(integral.over.parted(group)[1].xreplace(values), POINTS))
    if not batches:
        return None
    points = {symbol: np.concatenate([batch[symbol] for batch in batches]) for symbol in batches[0]}
    rows = max(map(len, points.values()), default=POINTS)
    return points | {symbol: np.full(rows, column[0]) for symbol, column in ambient.items()}


def _place(curve: Curve, held: Points, t: float) -> Points:
    rows = max(map(len, held.values()), default=POINTS)
    points: dict[Symbol, Array] = dict(held)
    for number, step in enumerate(curve):
        anchor = float(step.anchor) if step.anchor.is_number else evaluate([step.anchor], points)[:, 0]
        spread = np.resize([0.3, 2.7, 0.9] if number else [1.0], rows)
        points[step.symbol] = anchor + step.side * spread * t ** float(step.power)
    return points


def _change(integral: ImproperIntegral, curve: Curve) -> tuple[Symbol, Domain, dict[Symbol, Expr]]:
    """t, the domain of the u, and each variable in those."""
    taken = {symbol.name for symbol in (integral.ambient + integral.over).symbols}
    names = (name for k in count() for letter in "tuvw" if (name := f"{letter}{k or ''}") not in taken)
    small, *offsets = (symbol_for(next(names), S.Zero, S.Infinity) for _ in curve)
    images: dict[Symbol, Expr] = {}
    for step, offset in zip(curve, (S.One, *offsets), strict=True):
        images[step.symbol] = step.anchor.xreplace(images) + step.side * offset * small**step.power
    return small, Domain(tuple(Range(offset, S.Zero) for offset in offsets)), images


def _proof(integral: ImproperIntegral, curve: Curve) -> Convergence | None:
    group = [step.symbol for step in curve]
    small, offsets, images = _change(integral, curve)
    jacobian = small ** (sum(step.power for step in curve) - 1)
    integrand = integral.separated(group)[1].xreplace(images) * jacobian
    gaps = [gap.xreplace(images) for gap in integral.over.parted(group)[0].gaps()]
    held = integral.held(group) + offsets
    with allowance(MOST_WORK):
        cases = divergent_cases(integrand, small, gaps, integral.constants + held)
    case = next((own for own in cases if positive_somewhere(own, held, integral.constants)), None)
    if case is None:
        return None
    along = " and ".join(f"{symbol} = {write_text(image)}" for symbol, image in images.items())
    steps = Steps(partial(_explained, integrand, small, images, case, integral.constants + held))
    return Convergence(False, f"its integral diverges along {along}, as {small} tends to 0", steps)


def _explained(
    integrand: Expr, small: Symbol, images: Mapping[Symbol, Expr], case: Sequence[Expr], domain: Domain
) -> list[Step]:
    size = order(integrand, small, domain.where(case))
    where = sympy.And(*(gap > 0 for gap in case if sign(gap, domain) != 1))
    text = f"Change the variable{'s' * (len(images) > 1)} as follows. "
    text += "As {0} tends to 0, the integrand times the Jacobian is "
    text += "not integrable" if size is None else "of the order of {1}, which is not integrable"
    text += "." if where is S.true else " where {2}."
    return [
        Step(
            "A ridge" if len(images) > 1 else "Order at an end",
            text,
            tuple(images.items()),
            (small, S.One if size is None else size, where),
        )
    ]


def by_scaling(integral: ImproperIntegral) -> Convergence | None:
    """If a scaling of the variables keeps their ranges and only multiplies the integrand, it diverges."""
    over, integrand, domain = integral.over, integral.integrand, integral.ambient + integral.over
    ends = {end for span in over.ranges for end in (span.low, span.high)}
    cone = ends <= {S.Zero, S.Infinity, S.NegativeInfinity} and not over.constraints
    if not cone or any(span.integer for span in over.ranges):
        return None

    def weights(convert: Converter) -> list[list[Expr]]:
        """The solutions of Euler's equation for a homogeneous function."""
        field, own = convert.field, list(map(convert, over.symbols))
        degrees = [value * field.diff(convert.log(integrand), max(value.gens)) for value in own]
        relations = relations_among(field, [ONE, *degrees], frozenset().union(*(v.gens for v in own)))
        return [[tidy(field, weight) for weight in relation[1:]] for relation in relations]

    with allowance(MOST_WORK):
        found = [[S.One] * len(over.ranges)] if integrand.has(*OPEN) else ask(domain, weights)
    for powers in found or ():
        images = {s: s * 4**power for s, power in zip(over.symbols, powers, strict=True)}
        # The derivatives do not see a jump, so the ratio is compared on each side of every corner.
        scaled, plain = map(sympy.factor_terms, (integrand.xreplace(images), integrand))
        ratio = simplified(scaled / plain, domain)
        if not ratio.has(*over.symbols) and equal(scaled, ratio * plain, domain):
            text = (
                "This scaling keeps the ranges, and multiplies the integrand by {0}. So no total is finite."
            )
            step = Step("A scaling", text, tuple(images.items()), (ratio,))
            return Convergence(
                False, f"a scaling of {integral.names} only multiplies it by a constant", Steps(step)
            )
    return None
