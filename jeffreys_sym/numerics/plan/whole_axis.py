"""A table along the whole axis of one standardised number, with the function's asymptotes at its ends.

Towards an end of the axis s, a prior is commonly a power of the number times a power series in it. Its log
is then slope * s + a polynomial in exp(-|s|). That is fitted where the function can still be computed, and
it carries the table on to where the integrals would cancel to hundreds of digits.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebvander

from jeffreys_sym.numerics.plan import tables
from jeffreys_sym.numerics.plan.shapes import Shape
from jeffreys_sym.numerics.plan.tables import Piece
from jeffreys_sym.numerics.wide import Array

_OUTWARD = np.concatenate([np.arange(0.1, 12, 0.5), np.arange(12, 80, 6)])
"""The distances from 0 at which we look whether floats are accurate."""
_BREAKS = (-110, -40, -16, -8, -4, -2.5, -1, 1, 2.5, 4, 8, 16, 40, 110)
"""None is 0, so that no node comes very near a zero of the prior there.
Beyond the outermost, every series that we fit has shrunk to its constant term."""
_RETREATS = (8, 4, 2.5, 1.6, 1, 0.5)
"""How far before the last accurate float an asymptote may start."""
_ANCHORS = (0.6, 1.5, 4.0)
"""How far beyond it we turn to ball arithmetic, if floats alone leave the asymptote in doubt."""
_DEGREES = (0, 2, 4, 6, 8, 10, 12, 14, 17)


@dataclass(frozen=True)
class Asymptote:
    """The function beyond `start`, in the `direction` ±1."""

    start: float
    direction: int
    slope: float
    series: Chebyshev
    rate: int
    """The series is in exp(-rate |s - start|). A function that is even in the number has the rate 2."""

    def holds(self, s: Array) -> Array:
        return self.direction * (s - self.start) >= 0

    def __call__(self, s: Array) -> Array:
        return self.slope * s + self.series(np.exp(-self.rate * self.direction * (s - self.start)))


def tabulated(shape: Shape) -> tuple[list[Piece], tuple[float, float] | None]:
    """The pieces, and if they leave no gap and end in straight lines, the slopes of those."""
    grid = np.concatenate([-_OUTWARD[::-1], _OUTWARD])
    values, errors = shape.in_floats(grid)
    if not len(accurate := grid[shape.is_accurate(values, errors)]):
        return [], None
    ends = [_asymptote(shape, float(last), side) for last, side in ((accurate[0], -1), (accurate[-1], 1))]
    # Floats that are too rough for the table can still contradict an asymptote.
    slack = 2 * errors + 4 * shape.tolerance * np.maximum(np.abs(values), 1)
    ends = [
        None if end is None or np.any(end.holds(grid) & (np.abs(end(grid) - values) > slack)) else end
        for end in ends
    ]
    low, high = (_BREAKS[k] if ends[k] else accurate[k] for k in (0, -1))

    def function(s: Array) -> Array:
        found, is_inner = np.empty_like(s), np.ones(s.shape, dtype=bool)
        for end in filter(None, ends):
            found[end.holds(s)], is_inner = end(s[end.holds(s)]), is_inner & ~end.holds(s)
        if is_inner.any():
            found[is_inner] = shape(s[is_inner])
        return found

    breaks = [low, *(s for s in _BREAKS if low + 0.5 < s < high - 0.5), high]
    boxes = [((float(a), float(b)),) for a, b in pairwise(breaks) if a < b]
    pieces = tables.cover(function, boxes, shape.tolerance)
    covered = sum(piece.box[0][1] - piece.box[0][0] for piece in pieces)
    if ends[0] and ends[1] and covered == high - low:
        return pieces, (ends[0].slope, ends[1].slope)
    return pieces, None


def _asymptote(shape: Shape, last: float, direction: int) -> Asymptote | None:
    """Fitted to floats on both sides of the last accurate one, and if need be to a few balls beyond it."""
    s = last + direction * np.concatenate(
        [np.arange(-8, -3, 0.1), np.arange(-3, 1, 0.04), np.arange(1, 6, 0.25)]
    )
    values, errors = shape.in_floats(s)
    s, values, errors = (x[errors < 1e-3] for x in (s, values, errors))
    if len(s) < 50 or (slope := _final_slope(s, values, direction)) is None:
        return None
    if found := _fitted(s, values, errors, last, direction, slope, shape.tolerance):
        return found
    anchors = last + direction * np.array(_ANCHORS)
    if not np.isfinite(exact := shape(anchors)).all():
        return None
    data = map(np.append, (s, values, errors), (anchors, exact, 1e-13 * np.abs(exact)))
    return _fitted(*data, last, direction, slope, shape.tolerance)


def _final_slope(s: Array, values: Array, direction: int) -> float | None:
    """The simple fraction at which the slope is levelling off. None for logs of logs, or faster growth."""
    earlier, later = np.diff(np.interp(direction * s[-1] - np.array([2, 1, 0]), direction * s, values))
    slope = np.round(2 * later) / 2
    return (
        float(direction * slope) if abs(later - slope) < min(0.1, abs(earlier - slope) / 2 + 2e-3) else None
    )


def _fitted(
    s: Array, values: Array, errors: Array, last: float, direction: int, slope: float, tolerance: float
) -> Asymptote | None:
    """By weighted least squares: a series that fits all the values, and that they fix all the way to its end."""
    allowed = tolerance * max(
        1, abs(np.interp(direction * last, np.sort(direction * s), values[np.argsort(direction * s)]))
    )
    errors = errors + allowed / 8
    for retreat, rate, degree in product(_RETREATS, (2, 1), _DEGREES):
        start = last - direction * retreat
        used = direction * (s - start) >= 0
        if used.sum() < 2 * degree + 8:
            continue
        design = (
            chebvander(2 * np.exp(-rate * direction * (s[used] - start)) - 1, degree) / errors[used, None]
        )
        wanted = (values - slope * s)[used] / errors[used]
        q, r = np.linalg.qr(design)
        coefficients = np.linalg.solve(r, q.T @ wanted)
        if np.abs(design @ coefficients - wanted).max() <= 0.5:
            # The deviation of the fit, if each value's were its whole bound, which is many times too large.
            deviation = np.linalg.norm(
                np.linalg.solve(r.T, chebvander(np.linspace(-1, 1, 41), degree).T), axis=0
            )
            if deviation.max() <= 8 * allowed:
                return Asymptote(start, direction, slope, Chebyshev(coefficients, domain=(0, 1)), rate)
    return None
