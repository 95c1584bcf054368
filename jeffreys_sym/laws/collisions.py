"""A numerical search for two points that a map sends to one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy
from sympy import Expr, Symbol

from jeffreys_sym.calculus.check import precisely
from jeffreys_sym.domains import (
    Domain,
    Point,
    concretely,
    far_and_wide,
    point_at,
    sample,
    unproved,
)
from jeffreys_sym.numerics.quadrature import evaluate

TARGETS, STARTS, STEPS = 12, 24, 30


def turning(jacobian: Expr, domain: Domain) -> tuple[Point, Point] | None:
    """Two points at which a Jacobian has opposite signs, so that the map folds over between them."""
    if not unproved([jacobian], domain) or not unproved([-jacobian], domain):
        return None
    found: dict[int, Point] = {}
    for points in far_and_wide(domain, 8_000):
        values = evaluate([jacobian], points)[:, 0]
        for side in {1, -1} - found.keys():
            for row in np.flatnonzero(values * side > 0)[:1]:
                point = point_at(points, row)
                if precisely(jacobian, point) * side > 0:
                    found[side] = {symbol: value for symbol, value in point.items() if jacobian.has(symbol)}
    return (found[1], found[-1]) if len(found) == 2 else None


@np.errstate(all="ignore")
def collision(
    formulas: Sequence[Expr], sources: Sequence[Symbol], domain: Domain
) -> tuple[Point, Point] | None:
    """By Newton's method, from starts that are spread over the domain."""
    starts = sample(domain, STARTS, spread=2.5, seed=1)
    # A map that wraps around, as an angle just past 2π does, overlaps itself only near the ends.
    batches = [*far_and_wide(domain, TARGETS), *filter(None, [sample(domain, TARGETS)])]
    if not batches or starts is None:
        return None
    aims = {symbol: np.concatenate([batch[symbol] for batch in batches]) for symbol in starts}
    formulas = [concretely(formula) for formula in formulas]
    slopes = [f.diff(s).replace(sympy.DiracDelta, lambda *_: 0) for f in formulas for s in sources]
    size, tries = len(sources), len(starts[sources[0]])
    aims = {symbol: np.repeat(values, tries) for symbol, values in aims.items()}
    first = np.stack([aims[s] for s in sources], axis=1)
    second = np.tile(np.stack([starts[s] for s in sources], axis=1), (len(first) // tries, 1))
    wanted = evaluate(formulas, aims)
    for _ in range(STEPS):
        points = aims | dict(zip(sources, second.T, strict=True))
        values = np.nan_to_num(evaluate([*formulas, *slopes], points), nan=0.0, posinf=0.0, neginf=0.0)
        inverses = np.linalg.pinv(values[:, size:].reshape(-1, size, size))
        step = np.einsum("pik,pk->pi", inverses, wanted - values[:, :size])
        second = second + step / np.maximum(1, (abs(step) / (1 + abs(second))).max(axis=1, keepdims=True))
    points = aims | dict(zip(sources, second.T, strict=True))
    # Where a map flattens out, distant points agree to rounding; Newton's step there is not small.
    met = (abs(evaluate(formulas, points) - wanted) <= 1e-11 * abs(wanted)).all(axis=1)
    met &= np.linalg.norm(inverses, axis=(1, 2)) * np.linalg.norm(wanted, axis=1) < 1e6
    met &= abs(np.linalg.det(inverses)) > 0
    met &= (abs(second - first) > 1e-3 * (1 + abs(first))).any(axis=1)
    met &= evaluate([concretely(domain.condition())], points)[:, 0] == 1
    if not met.any():
        return None
    row = np.flatnonzero(met)[abs(second - first)[met].sum(axis=1).argmin()]
    return dict(zip(sources, first[row], strict=True)), dict(zip(sources, second[row], strict=True))
