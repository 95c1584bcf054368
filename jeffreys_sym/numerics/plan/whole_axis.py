"""A table along the whole axis of one standardised number, with the function's asymptotes at its ends.

Towards an end of the axis s, a prior is commonly a power of the number times a power series in it. Its log
is then slope * s + a polynomial in exp(-|s|). That is fitted where the function can still be computed, and
it carries the table on to where the integrals would cancel to hundreds of digits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebvander
from numpy.typing import NDArray

from jeffreys_sym.numerics.plan import tables
from jeffreys_sym.numerics.plan.fitted_function import Shape
from jeffreys_sym.numerics.plan.tables import FittedBox
from jeffreys_sym.numerics.wide import Array

_OUTWARD = np.concatenate([np.arange(0.1, 4, 0.3), np.arange(4, 12, 0.7), np.arange(12, 80, 8)])
"""The distances from 0 at which we look whether floats are accurate."""
_BREAKS = (-110, -40, -16, -8, -4, -2.5, -1, 1, 2.5, 4, 8, 16, 40, 110)
"""None is 0, so that no node comes very near a zero of the prior there.
Beyond the outermost, every series that we fit has shrunk to its constant term."""
_RETREATS = (8, 4, 2.5, 1.6, 1, 0.5, 0.1)
"""How far before the last accurate float an asymptote may start."""
_ANCHORS = (0.6, 1.5, 4.0)
"""How far beyond it we turn to ball arithmetic, if floats alone leave the asymptote in doubt."""
_LEAST_NOISE = 1 / 100
"""A smooth error leaves no residual, so we take each error to be at least this share of its bound."""
ROUGH = 2e-9
"""The error that is allowed where the table's own cannot be had. That is still good enough for a sampler."""
_DEGREES = (0, 2, 4, 6, 8, 11, 14, 17, 21)
"""Tried in turn, so that an asymptote has no more terms than its data can fix."""


@dataclass(frozen=True)
class AxisPiece:
    """The function from `low` to `high`, as slope * s + a series in some variable of s."""

    low: float
    high: float
    slope: float
    series: Chebyshev
    variable: Callable[[Array], Array]
    is_rough: bool = False

    def holds(self, s: Array) -> NDArray[np.bool_]:
        return np.asarray((self.low <= s) & (s <= self.high))

    def __call__(self, s: Array) -> Array:
        return np.asarray(self.slope * s + self.series(self.variable(s)))


class Samples(NamedTuple):
    """Values of the function at the places s, with bounds on their errors."""

    s: Array
    values: Array
    errors: Array

    @staticmethod
    def of(shape: Shape, s: Array) -> Samples:
        values, errors = shape.in_floats(s)
        return Samples(*(x[errors < 1e-3] for x in (s, values, errors)))


class Covering(NamedTuple):
    """The pieces of a table."""

    pieces: list[FittedBox]
    slopes: tuple[float, float] | None = None
    """If given, the pieces leave no gap, and the function goes on in straight lines with these slopes."""
    rough: tuple[tuple[float, float], ...] = ()
    """The intervals on which the error may be `ROUGH`."""


def tabulated(shape: Shape) -> Covering:
    """Pieces for as much of the axis as they can be had on."""
    grid = np.concatenate([-_OUTWARD[::-1], _OUTWARD])
    values, errors = shape.in_floats(grid)
    if not len(good := np.flatnonzero(shape.is_accurate(values, errors))):
        return Covering([])

    def if_consistent(stretch: AxisPiece | None) -> AxisPiece | None:
        """Floats that are too rough for the table can still contradict it."""
        slack = 2 * errors + 4 * (ROUGH if stretch and stretch.is_rough else shape.tolerance) * tables.scale(
            values
        )
        return (
            None
            if stretch is None or np.any(stretch.holds(grid) & (abs(stretch(grid) - values) > slack))
            else stretch
        )

    first, last = (if_consistent(_asymptote(shape, grid[good[k]], side)) for k, side in ((0, -1), (-1, 1)))
    bridges = [_bridge(shape, grid[a], grid[b]) for a, b in pairwise(good) if b > a + 1]

    stretches = list(filter(None, (first, last, *bridges)))

    def function(s: Array) -> Array:
        found, is_left = np.empty_like(s), np.ones(s.shape, dtype=bool)
        for stretch in stretches:
            found[stretch.holds(s)], is_left = stretch(s[stretch.holds(s)]), is_left & ~stretch.holds(s)
        if is_left.any():
            found[is_left] = shape(s[is_left])
        return found

    low, high = _BREAKS[0] if first else grid[good[0]], _BREAKS[-1] if last else grid[good[-1]]
    rough = tuple((stretch.low, stretch.high) for stretch in stretches if stretch.is_rough)
    # A rough stretch ends with a small step, which no polynomial could follow.
    ends = {low, high, *(end for pair in rough for end in pair if low < end < high)}
    breaks = sorted(
        [*ends, *(s for s in _BREAKS if low < s < high and all(abs(s - end) > 0.5 for end in ends))]
    )
    pieces = tables.cover(
        function, [((float(a), float(b)),) for a, b in pairwise(breaks) if a < b], shape.tolerance
    )
    is_whole = np.isclose(sum(piece.box[0][1] - piece.box[0][0] for piece in pieces), high - low)
    return Covering(pieces, (first.slope, last.slope) if first and last and is_whole else None, rough)


def _asymptote(shape: Shape, last: float, direction: int) -> AxisPiece | None:
    """The function from a little before the last accurate float on, in the `direction` ±1."""
    steps = np.concatenate([np.arange(-8, -3, 0.2), np.arange(-3, 1, 0.05), np.arange(1, 6, 0.25)])
    samples = Samples.of(shape, last + direction * steps)
    if len(samples.s) < 30 or (slope := _final_slope(samples, direction)) is None:
        return None

    def form(start: float, rate: int) -> AxisPiece:
        low, high = sorted((start, direction * np.inf))
        return AxisPiece(
            low, high, slope, Chebyshev([0]), lambda s: 2 * np.exp(-rate * direction * (s - start)) - 1
        )

    # A function that is even in its number has a series in the square.
    forms = [form(last - direction * retreat, rate) for retreat, rate in product(_RETREATS, (2, 1))]
    found = _fitted(shape, samples, forms, last + direction * np.array(_ANCHORS))
    if found is None or not found.is_rough:
        return found
    return replace(found, low=last) if direction > 0 else replace(found, high=last)


def _bridge(shape: Shape, low: float, high: float) -> AxisPiece | None:
    """The function between two accurate floats, across a place at which it cancels."""

    def form(a: float, b: float) -> AxisPiece:
        return AxisPiece(a, b, 0, Chebyshev([0]), lambda s: (2 * s - a - b) / (b - a))

    width = high - low
    samples = Samples.of(shape, np.linspace(low - width / 2, high + width / 2, 240))
    forms = [form(low - margin * width, high + margin * width) for margin in (0.5, 0.25, 0.1, 0, -0.1, -0.2)]
    found = _fitted(shape, samples, forms, low + width * np.array([0.39, 0.53, 0.64]))
    return (
        replace(found, low=max(found.low, low), high=min(found.high, high))
        if found and found.is_rough
        else found
    )


def _final_slope(samples: Samples, direction: int) -> float | None:
    """The simple fraction at which the slope is levelling off. None for logs of logs, or faster growth."""
    outward = direction * samples.s
    earlier, later = np.diff(np.interp(outward[-1] - np.array([2, 1, 0]), outward, samples.values))
    slope = np.round(2 * later) / 2
    return (
        float(direction * slope) if abs(later - slope) < min(0.1, abs(earlier - slope) / 2 + 2e-3) else None
    )


def _fitted(shape: Shape, samples: Samples, forms: list[AxisPiece], anchors: Array) -> AxisPiece | None:
    """The first form that fits the floats and is fixed by them, if need be with a few values from balls."""

    def attempt(data: Samples, tolerance: float) -> AxisPiece | None:
        fits = (_least_squares(form, degree, data, tolerance) for form, degree in product(forms, _DEGREES))
        return next(filter(None, fits), None)

    found = attempt(samples, shape.tolerance)
    if found is None and (is_known := np.isfinite(exact := shape(anchors))).any():
        more = (x[is_known] for x in (anchors, exact, 1e-13 * np.abs(exact)))
        samples = Samples(*map(np.append, samples, more))
        found = attempt(samples, shape.tolerance)
    if found is None and (found := attempt(samples, ROUGH)) is not None:
        return replace(found, is_rough=True)
    return found


def _least_squares(form: AxisPiece, degree: int, samples: Samples, tolerance: float) -> AxisPiece | None:
    s, values, errors = (x[form.holds(samples.s)] for x in samples)
    if len(s) < 2 * degree + 8:
        return None
    allowed = tolerance * tables.scale(values).min()
    weights = 1 / (errors + allowed / 8)
    design, wanted = (
        chebvander(form.variable(s), degree) * weights[:, None],
        (values - form.slope * s) * weights,
    )
    q, r = np.linalg.qr(design)
    residuals = q @ (q.T @ wanted) - wanted
    if not np.abs(residuals).max() <= 0.5 or not np.diagonal(r).all():
        return None
    # The bounds are many times too large. The residuals show by how much.
    noise = np.clip(4 * np.std(residuals), _LEAST_NOISE, 1 / 8)
    deviation = np.linalg.norm(np.linalg.solve(r.T, chebvander(np.linspace(-1, 1, 41), degree).T), axis=0)
    return (
        replace(form, series=Chebyshev(np.linalg.solve(r, q.T @ wanted)))
        if noise * deviation.max() <= allowed
        else None
    )
