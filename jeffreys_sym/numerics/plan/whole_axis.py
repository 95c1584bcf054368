"""A table along the whole axis of one standardised number, with the function's asymptotes at its ends.

Towards an end of the axis s, a prior is commonly a power of the number times a power series in it. Its log
is then slope * s + a polynomial in exp(-|s|). That is fitted where the function can still be computed, and
it carries the table on to where the integrals would cancel to hundreds of digits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jeffreys_sym.numerics.plan import tables
from jeffreys_sym.numerics.plan.shapes import Shape
from jeffreys_sym.numerics.plan.tables import Piece
from jeffreys_sym.numerics.wide import Array

_OUTWARD = np.concatenate([np.arange(0.1, 12, 0.5), np.arange(12, 80, 6)])
"""The distances from 0 at which we look whether floats are accurate."""
_BREAKS = (-110, -40, -16, -8, -4, -2.5, -1, 1, 2.5, 4, 8, 16, 40, 110)
"""None is 0, so that no node comes very near a zero of the prior there. Beyond the outermost, every series that we fit has shrunk to its constant term."""
_DEPTH = 8.2
"""How far beyond its start an asymptote is fitted and checked."""
_RETREATS = (_DEPTH, 2.3, 0.0)
"""How far before the last accurate float an asymptote may start. The earlier, the less it needs of balls."""


@dataclass(frozen=True)
class Asymptote:
    """The function beyond `start`, in the `direction` ±1."""

    start: float
    direction: int
    slope: float
    series: Piece

    def holds(self, s: Array) -> Array:
        return self.direction * (s - self.start) >= 0

    def __call__(self, s: Array) -> Array:
        return self.slope * s + self.series(np.exp(-self.direction * (s - self.start)))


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
    pieces = tables.cover(function, boxes, shape.tolerance, lambda _: True)
    covered = sum(piece.box[0][1] - piece.box[0][0] for piece in pieces)
    if ends[0] and ends[1] and covered == high - low:
        return pieces, (ends[0].slope, ends[1].slope)
    return pieces, None


def _asymptote(shape: Shape, last: float, direction: int) -> Asymptote | None:
    for retreat in _RETREATS:
        start = last - direction * retreat
        if direction * start < -2 or not _settles(shape, start, direction, by_floats=retreat == _DEPTH):
            continue
        near, far = shape(start + direction * np.array([_DEPTH - 1, _DEPTH]))
        slope = direction * (far - near)
        if not abs(4 * slope - np.round(4 * slope)) < 0.02:  # as with logs of logs, or faster growth
            if retreat == _DEPTH:
                continue
            return None
        slope = float(np.round(4 * slope)) / 4
        if series := tables.fit(_less_line(shape, start, direction, slope), ((0.0, 1.0),), shape.tolerance):
            return Asymptote(start, direction, slope, series)
    return None


def _settles(shape: Shape, start: float, direction: int, *, by_floats: bool) -> bool:
    """Whether the slope is levelling off, as far as floats can tell. If it is not, balls would be wasted."""
    values, errors = shape.in_floats(start + direction * np.arange(4.0))
    first, second = np.abs(np.diff(values, 2))
    return by_floats or not second - 4 * errors.max() > 0.7 * first + 1e-9


def _less_line(shape: Shape, start: float, direction: int, slope: float) -> Callable[[Array], Array]:
    def function(y: Array) -> Array:
        s = start - direction * np.log(y)
        return shape(s) - slope * s

    return function
