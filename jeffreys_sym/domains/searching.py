"""A numerical search of a domain for the points at which an expression is likeliest to be negative.

It works in a chart that maps all of R^d on to the domain, with the ends of each range on a log scale. It starts
from the corners and from a seeded cloud. Then it follows each sum in the expression towards a change of sign, and
closes in on that change from both sides, so that it also finds a region that is too narrow to hit by chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import Expr

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.domains.sampling import Array, Points, bound_values, concretely
from jeffreys_sym.numerics.quadrature import evaluate

Mask = NDArray[np.bool_]

REACH = 28.0
"""The largest coordinate. It is about 1e-12 from a finite end, which floats can still tell from the end."""
SCALES = (1.0, 3.0, 9.0, REACH)
CLOUD = 1500
"""The random points of a search. With more, evaluating them would outlast the derivation."""
# Each descent moves this many points, and tries this many steps from each in every round.
STARTS, TRIALS, ROUNDS = 6, 16, 28
# A change of sign is bracketed in this many segments, each cut into this many parts in every round.
SEGMENTS, PARTS, CUTS = 12, 8, 14


class PointSearch:
    """The points of a domain are rows of coordinates, one column for each symbol."""

    def __init__(self, domain: Domain) -> None:
        self._ranges = domain.nested()
        self._constraints = [concretely(constraint) for constraint in domain.constraints]
        self._rng = np.random.default_rng(0)

    @np.errstate(all="ignore")
    def points(self, rows: Array) -> tuple[Points, Mask]:
        """The values of the symbols, and for each row whether it is inside the domain."""
        points: Points = {}
        inside = np.ones(len(rows), dtype=bool)
        for span, u in zip(self._ranges, rows.T, strict=True):
            low, high = (bound_values(end, points, len(rows)) for end in (span.low, span.high))
            width = high - low + span.integer
            between = np.where(u < 0, low + width / (1 + np.exp(-u)), low + width - width / (1 + np.exp(u)))
            values = np.select(
                [np.isfinite(width), np.isfinite(low), np.isfinite(high)],
                [between, low + np.exp(u), high + span.integer - np.exp(u)],
                np.sinh(u),
            )
            values = points[span.symbol] = np.floor(values) if span.integer else values
            inside &= (low <= values) & (values <= high) if span.integer else (low < values) & (values < high)
        if self._constraints:
            inside &= (evaluate(self._constraints, points) > 0).all(axis=1)
        return points, inside

    def values(self, exprs: Sequence[Expr], rows: Array) -> Array:
        """A column for each expression, with NaN outside the domain."""
        points, inside = self.points(rows)
        found = np.full((len(rows), len(exprs)), np.nan)
        if inside.any():
            found[inside] = evaluate(exprs, {symbol: column[inside] for symbol, column in points.items()})
        return found

    def corners(self, most: int) -> Array:
        """The corners and the middles of the edges and faces, or this many of them if there are more."""
        dimension, levels = len(self._ranges), (0.0, -REACH, REACH)
        if len(levels) ** dimension > most:
            return self._rng.choice(levels, (most, dimension))
        return np.array(list(product(levels, repeat=dimension)))

    def cloud(self, size: int = CLOUD) -> Array:
        """The corners, and random points on every scale."""
        dimension, rng = len(self._ranges), self._rng
        corners = self.corners(size // 2)
        # In half of the rows all coordinates share a scale, and in the others each has its own.
        scales = rng.choice(SCALES, (size, dimension))
        scales[::2] = scales[::2, :1]
        return np.concatenate([corners, scales * rng.uniform(-1, 1, (size, dimension))])

    def suspects(self, factors: Sequence[Expr]) -> Iterator[Array]:
        """Batches of rows: the cloud, and then rows that lie ever closer to where each factor changes sign."""
        cloud = self.cloud()
        yield cloud
        for margin in map(_margin, factors):
            rows, values = cloud, self.values([margin], cloud)[:, 0]
            for side in (1, -1):
                if not (values * side < 0).any() and (values * side > 0).any():
                    lowest, heights = self._descend(margin * side, rows, values * side)
                    rows, values = np.concatenate([lowest, rows]), np.concatenate([heights * side, values])
                    yield lowest
            if (values > 0).any() and (values < 0).any():
                yield self._around_zeros(margin, rows[values > 0], rows[values < 0])

    def near_zeros(self, factor: Expr, count: int) -> Array:
        """This many rows, on both sides of where the factor changes sign and at many distances from there."""
        cloud = self.cloud()
        values = self.values([factor], cloud)[:, 0]
        if not ((values > 0).any() and (values < 0).any()):
            return cloud[:0]
        rows = self._around_zeros(factor, cloud[values > 0], cloud[values < 0])
        return self._rng.choice(rows[len(rows) // CUTS : 3 * len(rows) // 4], count, replace=False)

    def _descend(self, margin: Expr, rows: Array, values: Array) -> tuple[Array, Array]:
        """From the lowest rows, by random steps whose size follows that of the last success."""
        rng, dimension = self._rng, rows.shape[1]
        # The lowest point on each scale is a start, or all the starts might lie on one plateau far out.
        far = np.abs(rows).max(axis=1)
        starts = [np.argsort(np.where(far <= scale, values, np.nan))[: STARTS // 2] for scale in SCALES]
        chosen = np.unique(np.concatenate(starts))
        rows, values = rows[chosen], np.nan_to_num(values[chosen], nan=np.inf, posinf=np.inf)
        sizes, each = np.ones(len(rows)), np.arange(len(rows))
        for _ in range(ROUNDS):
            tried = sizes[:, None] * np.geomspace(0.02, 4, TRIALS)
            # Half of the steps move only some of the coordinates, and so can follow an edge.
            moves = rng.normal(size=(*tried.shape, dimension))
            moves[:, ::2] *= rng.random(moves[:, ::2].shape) < 0.5
            trials = np.clip(rows[:, None] + tried[..., None] * moves, -REACH, REACH)
            heights = self.values([margin], trials.reshape(-1, dimension)).reshape(tried.shape)
            heights = np.where(np.isnan(heights), np.inf, heights)
            best = heights.argmin(axis=1)
            better = heights[each, best] < values
            rows = np.where(better[:, None], trials[each, best], rows)
            values = np.minimum(heights[each, best], values)
            sizes = np.where(better, 2 * tried[each, best], sizes / 4)
        return rows, values

    def _around_zeros(self, margin: Expr, above: Array, below: Array) -> Array:
        """All the rows that are visited while segments from `above` to `below` shrink on to a zero."""

        def some(rows: Array) -> Array:
            moderate = rows[np.argsort(np.abs(rows).max(axis=1))]
            return np.take(moderate, (np.linspace(0, 1, SEGMENTS) ** 3 * (len(rows) - 1)).astype(int), axis=0)

        starts, ends, each = some(above), some(below), np.arange(SEGMENTS)
        visited = []
        for _ in range(CUTS):
            rows = np.linspace(starts, ends, PARTS + 1, axis=1)
            visited.append(rows.reshape(-1, rows.shape[2]))
            past = ~(self.values([margin], visited[-1]).reshape(SEGMENTS, -1) > 0)
            first = np.maximum(past.argmax(axis=1), 1)
            starts, ends = rows[each, first - 1], rows[each, first]
        return np.concatenate(visited)


def near_zeros(factors: Sequence[Expr], domain: Domain, count: int) -> Iterator[Points]:
    """For each factor that changes sign, up to this many points close to the change."""
    search = PointSearch(domain)
    for factor in factors:
        if len(rows := search.near_zeros(factor, count)):
            points, inside = search.points(rows)
            yield {symbol: column[inside] for symbol, column in points.items()}


def _margin(factor: Expr) -> Expr:
    """An expression with the factor's sign. For a sum it is the log of the positive terms over the negative.

    Unlike the sum itself, that is free of scale, and still has a slope where one term is far below the others.
    """
    if not factor.is_Add:
        return factor
    gains, losses = (
        sympy.Add(*(sympy.Piecewise((t * side, t * side > 0), (0, True)) for t in factor.args))
        for side in (1, -1)
    )
    return sympy.S(sympy.log(gains) - sympy.log(losses)) if gains != 0 and losses != 0 else factor
