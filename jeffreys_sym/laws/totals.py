"""The total probability of a declared density: its closed form, or a point at which it is not 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr, S

from jeffreys_sym.budget import TooLarge, allowance
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.masses import Total, total_mass
from jeffreys_sym.domains import (
    Domain,
    Point,
    Points,
    Range,
    at_least,
    concretely,
    each_point,
    enclosure,
    far_and_wide,
    point_at,
    positivity,
    regions_by_sign,
    sample,
    symbol_for,
)
from jeffreys_sym.domains.searching import PointSearch
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.transformed import peeled
from jeffreys_sym.numerics.plan.rule_integrands import switches
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.numerics.wide import Array

OPEN = (sympy.Integral, sympy.Sum)
# Each term of a density is integrated by itself, so more terms than this are not multiplied out.
MOST_TERMS = 12
# Exchanging the order of integration is only a short cut, so it may not cost much.
MOST_EXCHANGE_WORK = 10_000
# The least gaps from 1 that count: for a closed form in floats, and for a quadrature at moderate and far points.
CLOSED_GAP, NEAR_GAP, FAR_GAP = sympy.Rational(1, 10**9), 1e-7, 1e-3
# A quadrature loses its digits at the very corners, so they are visited at this share of the search's reach.
CORNER_REACH = 0.3
MOST_CORNERS, MOST_SWITCHES = 16, 3
# The work that the quadratures may spend, which keeps a nested or an oscillating integral from stalling.
MOST_FIRST_WORK, MOST_NEAR_WORK, MOST_FAR_WORK = 250_000, 50_000, 25_000
# A far total below this may be mass that floats cannot reach. We halve the way to it this often, to see it leave.
LOST, HALVINGS = 1e-3, 16


class _Batch(NamedTuple):
    points: Points
    values: Array
    least_gap: float


def total_of(law: Law) -> Total:
    """The total, term by term where that helps.

    A mixture's components close apart though not over a common denominator, and a quadrature of each one cannot
    miss a peak for another. But terms may also diverge apart, or close only together.
    """
    if (exchanged := _innermost_first(law)) is not None:
        return exchanged
    terms = _terms(law.density, law.support)
    if len(terms) == 1:
        return total_mass(_parts(law, terms), law.ambient)
    is_mixture = law.density.as_independent(*law.support.symbols, as_Add=False)[1].is_Add
    first = total_mass(_parts(law, terms if is_mixture else [law.density]), law.ambient)
    if first.closed:
        return first
    second = total_mass(_parts(law, [law.density] if is_mixture else terms), law.ambient)
    apart, whole = (first, second) if is_mixture else (second, first)
    return apart if apart.unconditional and not whole.closed else whole


def _terms(density: Expr, support: Domain) -> list[Expr]:
    """The density as a sum, with each factor multiplied out that is a sum and not a polynomial."""
    terms: list[tuple[Expr, ...]] = [()]
    for factor in sympy.Mul.make_args(density):
        is_sum = factor.is_Add and factor.is_polynomial(*support.symbols) is not True
        own = [term for arg in factor.args for term in _terms(arg, support)] if is_sum else [factor]
        terms = [(*term, other) for term in terms for other in own]
        if len(terms) > MOST_TERMS:
            return [density]
    return [density] if len(terms) == 1 else [sympy.Mul(*term) for term in terms]


def _innermost_first(law: Law) -> Total | None:
    """The closed total of a density that is an integral or a sum of laws, from the total of each of those.

    The order may be exchanged if the integrand is positive, by Tonelli's theorem.
    """
    weight, over = law.density, Domain()
    while len(inner := [f for f in sympy.Mul.make_args(weight) if isinstance(f, OPEN)]) == 1:
        body, discrete = inner[0].function, isinstance(inner[0], sympy.Sum)
        for variable, low, high in reversed(inner[0].limits):
            if not (discrete or at_least(high, low, law.ambient + over)):
                return None
            if sympy.Tuple(low, high).has(*law.support.symbols, *inner[0].variables):
                return None
            own = symbol_for(f"{variable.name}_{len(over.ranges)}_inner", low, high, discrete)
            body, over = body.subs(variable, own), over + Domain((Range(own, low, high, discrete),))
        weight = weight / inner[0] * body
    if not over.ranges or weight.has(*OPEN):
        return None
    with allowance(MOST_EXCHANGE_WORK):
        found = total_mass(
            [Definition(weight, [S.One], over + law.support), *law.parts(S.One)[1:]], law.ambient
        )
    return replace(found, parts=law.parts(S.One)) if found.closed and found.positive else None


def _parts(law: Law, terms: Sequence[Expr]) -> list[Definition]:
    return [peeled(replace(law, density=term)).parts(S.One)[0] for term in terms] + law.parts(S.One)[1:]


def point_off_one(total: Expr, ambient: Domain, *, far: bool = True) -> Point | None:
    """A point at which the total is certainly not 1, if the search finds one. Moderate points come first."""
    total, near = concretely(total), sample(ambient, 6) or {}
    if total.has(*OPEN):
        return _open_off_one(total, near, ambient, far)
    for point in each_point(near) if near else [{}]:
        if abs(enclosure(total - 1, point)) > 0:
            return point
    sides = (total - 1 + CLOSED_GAP, 1 + CLOSED_GAP - total) if far else ()
    found = (positivity(side, ambient).counterexample for side in sides)
    return next((point for point in found if point is not None), None)


def _open_off_one(total: Expr, near: Points, ambient: Domain, far: bool) -> Point | None:
    # One point goes first, so that an integral that is too dear for all of them is still checked at one.
    parts = ((slice(1), MOST_FIRST_WORK), (slice(1, 2 if _is_nested(total) else None), MOST_NEAR_WORK))
    found = [
        batch
        for rows, work in parts
        for batch in _quadratures(total, [({s: column[rows] for s, column in near.items()}, NEAR_GAP)], work)
    ]
    if not any(np.isfinite(values).any() for _, values, _ in found):
        raise UnsupportedError(
            "The density's total has no closed form, and its quadrature did not converge within the budget of work.",
            "Check that the density is integrable over the support.",
        )
    if (point := _furthest(total, found)) is not None or not far:
        return point
    found = _quadratures(total, _far_batches(total, ambient), MOST_FAR_WORK)
    lost = [point_at(own.points, row) for own in found for row in np.flatnonzero(own.values < LOST)]
    point = _furthest(
        total, [own._replace(values=np.where(own.values < LOST, 1, own.values)) for own in found]
    )
    return point or (_leaving(total, point_at(near, 0), lost[0], ambient) if lost and near else None)


def _leaving(total: Expr, whole: Point, lost: Point, ambient: Domain) -> Point | None:
    """A point between these two at which a part of the mass is found, and the rest is certainly missing."""
    with suppress(TooLarge), allowance(MOST_NEAR_WORK):
        for _ in range(HALVINGS):
            middle = {s: np.sinh((np.arcsinh(at) + np.arcsinh(lost[s])) / 2) for s, at in whole.items()}
            middle = {s: float(round(at) if s.is_integer else at) for s, at in middle.items()}
            value = enclosure(total, middle)
            if not (value.is_finite() and all(enclosure(gap, middle) > 0 for gap in ambient.gaps())):
                return None
            if value > LOST and value < 1 - FAR_GAP:
                return middle
            whole, lost = (middle, lost) if value > LOST else (whole, middle)
    return None


def _quadratures(total: Expr, batches: Iterable[tuple[Points, float]], most_work: int) -> list[_Batch]:
    """The total on as many of the batches as this much work allows."""
    found = []
    with suppress(TooLarge), allowance(most_work):
        for points, least_gap in batches:
            found.append(_Batch(points, evaluate([total], points)[:, 0], least_gap))
    return found


def _is_nested(total: Expr) -> bool:
    """Whether each value costs a quadrature in several dimensions, so that only a few points can be afforded."""
    return any(part.function.has(*OPEN) or len(part.limits) > 1 for part in total.atoms(*OPEN))


def _far_batches(total: Expr, ambient: Domain) -> Iterator[tuple[Points, float]]:
    """Points in each case of the formula, ever further out, and at the corners; each with the gap that counts."""
    own = [gap for gap in switches(total) if gap.free_symbols and gap.free_symbols <= {*ambient.symbols}]
    for region in regions_by_sign(ambient, own[:MOST_SWITCHES]) if own else ():
        if points := sample(region, 4):
            yield points, NEAR_GAP
    for place, points in enumerate(far_and_wide(ambient, 4 if _is_nested(total) else 16)):
        yield points, FAR_GAP if place else NEAR_GAP
    search = PointSearch(ambient)
    points, inside = search.points(search.corners(MOST_CORNERS) * CORNER_REACH)
    if points and inside.any():
        yield {symbol: column[inside] for symbol, column in points.items()}, FAR_GAP


def _furthest(total: Expr, batches: Sequence[_Batch]) -> Point | None:
    """A batch's furthest point from 1, unless the quadrature's error or its integrand's rounding explains it."""
    for points, values, least_gap in batches:
        gaps = np.nan_to_num(abs(values - 1))
        if (gaps > least_gap).any() and abs(
            enclosure(total - 1, point := point_at(points, gaps.argmax()))
        ) > 0:
            return point
    return None
