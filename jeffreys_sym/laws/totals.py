"""The total probability of a declared density: its closed form, or a point at which it is not 1."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import Definition, plain_integrals
from jeffreys_sym.calculus.integrals import draft_of, pieces_of
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import (
    Domain,
    Point,
    Points,
    concretely,
    each_point,
    enclosure,
    far_and_wide,
    point_at,
    positivity,
    regions_by_sign,
    sample,
)
from jeffreys_sym.domains.searching import Search
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.transformed import peeled
from jeffreys_sym.numerics.plan.float_integrals import switches
from jeffreys_sym.numerics.quadrature import evaluate, within_reason

OPEN = (sympy.Integral, sympy.Sum)
# Each term of a density is integrated by itself, so more terms than this are not multiplied out.
MOST_TERMS = 12
# The least gaps from 1 that count: for a closed form in floats, and for a quadrature at moderate and far points.
CLOSED_GAP, NEAR_GAP, FAR_GAP = sympy.Rational(1, 10**9), 1e-7, 1e-3
# A quadrature loses its digits at the very corners, so they are visited at this share of the search's reach.
CORNER_REACH = 0.3
MOST_CORNERS, MOST_SWITCHES, MOST_QUADRATURES = 32, 3, 30_000


@dataclass(frozen=True)
class Total:
    """What the engine found for the integral of a density."""

    derived: Derived
    parts: Sequence[Definition]
    """The integrals that were added up."""
    positive: bool
    """Whether the density was proved to be real and not negative on the way."""

    @property
    def unconditional(self) -> bool:
        return self.derived.values is not None and self.derived.conditions is S.true

    @property
    def closed(self) -> bool:
        return self.unconditional and not sympy.Tuple(*self.derived.values or ()).has(*OPEN)


def total_of(law: Law) -> Total:
    """The total, term by term where that helps.

    A mixture's components close apart though not over a common denominator, and a quadrature of each one cannot
    miss a peak for another. But terms may also diverge apart, or close only together.
    """
    terms = _terms(law.density, law.support)
    if len(terms) == 1:
        return _derived(law, terms)
    is_mixture = law.density.as_independent(*law.support.symbols, as_Add=False)[1].is_Add
    first = _derived(law, terms if is_mixture else [law.density])
    if first.closed:
        return first
    second = _derived(law, [law.density] if is_mixture else terms)
    apart, whole = (first, second) if is_mixture else (second, first)
    return apart if apart.unconditional and not whole.closed else whole


def _terms(density: Expr, support: Domain) -> list[Expr]:
    """The density as a sum, with each factor multiplied out that is a sum and not a polynomial."""
    terms = [S.One]
    for factor in sympy.Mul.make_args(density):
        is_sum = factor.is_Add and factor.is_polynomial(*support.symbols) is not True
        own = [term for arg in factor.args for term in _terms(arg, support)] if is_sum else [factor]
        terms = [term * other for term in terms for other in own]
        if len(terms) > MOST_TERMS:
            return [density]
    return terms


def _derived(law: Law, terms: Sequence[Expr]) -> Total:
    parts = [peeled(replace(law, density=term)).parts(S.One)[0] for term in terms] + law.parts(S.One)[1:]
    proofs: list[bool] = []

    def draft(field: Field) -> Draft:
        proofs.append(False)
        pieces = pieces_of(field, parts)
        proofs[-1] = all(piece.all_real and field.sign(piece.factor) in (0, 1) for piece in pieces)
        return draft_of(field, pieces, 1)

    found = Derivation(law.ambient, draft, lambda: plain_integrals(parts), None).run()
    return Total(found, parts, bool(proofs) and all(proofs))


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
    values = _by_quadrature(total, near)
    if not np.isfinite(values).any():
        raise UnsupportedError(
            "The density's total has no closed form, and its quadrature did not converge.",
            "Check that the density is integrable over the support.",
        )
    if (point := _worst(total, near, values, NEAR_GAP)) is not None or not far:
        return point
    for points, gap in _far_batches(total, ambient):
        if (point := _worst(total, points, _by_quadrature(total, points), gap)) is not None:
            return point
    return None


def _far_batches(total: Expr, ambient: Domain) -> Iterator[tuple[Points, float]]:
    """Points in each case of the formula, ever further out, and at the corners; each with the gap that counts."""
    own = [gap for gap in switches(total) if gap.free_symbols and gap.free_symbols <= {*ambient.symbols}]
    for region in regions_by_sign(ambient, own[:MOST_SWITCHES]) if own else ():
        if points := sample(region, 4):
            yield points, NEAR_GAP
    # An integral or a sum inside the density is too slow to follow far out.
    is_nested = any(part.function.has(*OPEN) for part in total.atoms(*OPEN))
    for place, points in enumerate(far_and_wide(ambient, 16)):
        yield points, FAR_GAP if place else NEAR_GAP
        if is_nested:
            return
    search = Search(ambient)
    points, inside = search.points(search.corners(MOST_CORNERS) * CORNER_REACH)
    if points and inside.any():
        yield {symbol: column[inside] for symbol, column in points.items()}, FAR_GAP


def _by_quadrature(total: Expr, points: Points) -> np.ndarray:
    try:
        with within_reason(MOST_QUADRATURES):
            return evaluate([total], points)[:, 0]
    except UnsupportedError:
        return np.full(1, np.nan)


def _worst(total: Expr, points: Points, values: np.ndarray, least_gap: float) -> Point | None:
    """The point that is furthest from 1, unless the quadrature's error or its integrand's rounding explains that."""
    gaps = np.nan_to_num(abs(values - 1))
    point = point_at(points, gaps.argmax())
    return point if gaps.max() > least_gap and abs(enclosure(total - 1, point)) > 0 else None
