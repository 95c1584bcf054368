"""Seeded points inside a domain."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.arrays.vectors import with_one_column
from jeffreys_sym.numerics.quadrature import evaluate

Array = NDArray[np.float64]
Point = dict[sympy.Symbol, float]
Points = dict[sympy.Symbol, Array]
# Where constraints reject some of the points, this many are drawn.
DRAWS = 400
# Each range is cut into this many parts of equal probability, which successive draws visit in turn.
STRATA = 4
# Past this spread, values on the whole line range over orders of magnitude too.
FAR = 5


def concretely(expr: sympy.Basic) -> sympy.Basic:
    """The expression with each arbitrary function replaced by a smooth, positive and increasing one.

    A design matrix gets one column, so that it and its coefficients are numbers.
    """
    expr = with_one_column(expr)
    if not expr.has(AppliedUndef):
        return expr

    def example(call: sympy.Expr) -> sympy.Expr:
        seed = zlib.crc32(call.name.encode())
        slopes = (sympy.Rational(3 + (seed >> 3 * k) % 5, 23) for k in range(len(call.args)))
        return 1 + sympy.exp(sympy.Add(*(s * a for s, a in zip(slopes, call.args, strict=True))))

    @cache
    def concrete(part: sympy.Basic) -> sympy.Basic:
        if isinstance(part, sympy.Derivative):
            stand_ins = {variable: sympy.Dummy(real=True) for variable in part.variables}
            slope = concrete(part.expr.xreplace(stand_ins)).diff(*map(stand_ins.get, part.variables))
            return slope.xreplace({dummy: concrete(variable) for variable, dummy in stand_ins.items()})
        if isinstance(part, sympy.Subs):
            return concrete(part.expr).xreplace(
                dict(zip(part.variables, map(concrete, part.point), strict=True))
            )
        if isinstance(part, AppliedUndef):
            return example(part.func(*map(concrete, part.args)))
        calls = part.atoms(AppliedUndef, sympy.Derivative, sympy.Subs)
        return part.xreplace({call: concrete(call) for call in calls})

    return concrete(expr)


def sample(
    domain: Domain, count: int, where: sympy.Basic = sympy.true, *, spread: float = 1.0, seed: int = 0
) -> Points | None:
    """Up to `count` points at which `where` holds, or `None` if none was found.

    At a spread of 1 the values are moderate; larger spreads reach towards the ends of the ranges.
    """
    rng = np.random.default_rng(seed)
    tests = [concretely(c > 0) for c in domain.constraints] + (
        [] if where is sympy.true else [concretely(where)]
    )
    size = DRAWS if tests or any(span.bound_symbols for span in domain.ranges) else count
    for widening in (1, 3, 9):
        points: Points = {}
        kept = np.ones(max(size, count), dtype=bool)
        for span in domain.nested():
            low, high = (bound_values(end, points, len(kept)) for end in (span.low, span.high))
            kept &= low <= high if span.integer else low < high
            points[span.symbol] = _draw(rng, span, low, high, spread * widening)
        if tests:
            kept &= (evaluate(tests, points) == 1).all(axis=1)
        if kept.any():
            return {symbol: values[kept][:count] for symbol, values in points.items()}
    return None


def far_and_wide(domain: Domain, count: int) -> Iterator[Points]:
    """Batches of points that reach ever further towards the ends, the last from about 1e-8 to 1e8."""
    for seed, spread in enumerate((2.5, 5, 8, 14), 1):
        if (points := sample(domain, count, spread=spread, seed=seed)) is not None:
            yield points


def point_at(points: Points, row: int | np.integer[Any]) -> Point:
    return {symbol: float(column[row]) for symbol, column in points.items()}


def each_point(points: Points) -> Iterator[Point]:
    return (point_at(points, row) for row in range(min(map(len, points.values()), default=0)))


def bound_values(end: sympy.Expr, points: Points, size: int) -> Array:
    """An end of a range at each of the points."""
    if not end.free_symbols:
        return np.full(size, float(end))
    return evaluate([concretely(end)], points)[:, 0]


def _draw(rng: np.random.Generator, span: Range, low: Array, high: Array, spread: float) -> Array:
    # Each run of draws covers all the strata, so that even a few points lie on both sides of the middle.
    strata = rng.permuted(np.resize(np.arange(STRATA), (len(low) // STRATA + 1, STRATA)), axis=1).ravel()
    quantile = (strata[: len(low)] + rng.uniform(0.1, 0.9, len(low))) / STRATA
    if spread > FAR:
        quantile = rng.uniform(0.025, 0.975, len(low))
    normal = np.log(quantile / (1 - quantile)) * 0.6 * spread
    distance = np.exp(0.5 + 0.6 * normal) * (3 if span.integer else 1)
    with np.errstate(invalid="ignore"):
        inside = low + (high - low + span.integer) / (1 + np.exp(-0.9 * normal))
        values = np.select(
            [np.isfinite(low) & np.isfinite(high), np.isfinite(low), np.isfinite(high)],
            [inside, low + distance, high - distance],
            distance * rng.choice((-1, 1), len(low))
            if spread > FAR
            else normal * (3 if span.integer else 0.8),
        )
    return np.asarray(np.floor(values) if span.integer else values)
