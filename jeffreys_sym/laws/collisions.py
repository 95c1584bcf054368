"""A numerical search for two points that a map sends to one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy
from flint import arb
from sympy import Expr, Symbol

from jeffreys_sym.domains import (
    Domain,
    Point,
    concretely,
    enclosure,
    far_and_wide,
    point_at,
    positivity,
    sample,
    sign,
)
from jeffreys_sym.domains.searching import near_zeros
from jeffreys_sym.numerics.plan.rule_integrands import switches
from jeffreys_sym.numerics.quadrature import evaluate

# Newton's method looks for a second preimage of this many points of each batch, from this many starts.
TARGETS, STARTS, STEPS = 12, 24, 30
# This many of the closest pairs are tested in balls, each within this relative distance of its second point.
MOST_CONFIRMATIONS, RADIUS = 6, 1e-7


def turning(jacobian: Expr, sources: Sequence[Symbol], domain: Domain) -> tuple[Point, Point] | None:
    """Two values of the sources at which a Jacobian has opposite signs, so that the map folds over between them.

    The other symbols have the same values at both.
    """
    if sign(jacobian, domain):
        return None
    twins = {symbol: sympy.Dummy(**symbol.assumptions0) for symbol in sources}
    both = domain + domain.parted(sources)[0].xreplace(twins)
    product = jacobian * jacobian.xreplace(twins)
    point = positivity(product, both).counterexample
    if point is None or not enclosure(product, point) < 0:
        return None
    first = {symbol: value for symbol, value in point.items() if jacobian.has(symbol)}
    return first, {symbol: point[twins.get(symbol, symbol)] for symbol in first}


@np.errstate(all="ignore")
def collision(
    formulas: Sequence[Expr], sources: Sequence[Symbol], domain: Domain
) -> tuple[Point, Point] | None:
    """Two values of the sources with one image, found by Newton's method and confirmed in balls."""
    starts = sample(domain, STARTS, spread=2.5, seed=1)
    # A map that wraps around, as an angle just past 2π does, overlaps itself only near the ends.
    batches = [*far_and_wide(domain, TARGETS), *filter(None, [sample(domain, TARGETS)])]
    # A map also overlaps itself across a jump or a pole.
    whole = sympy.Tuple(*formulas)
    divisors = sympy.ordered({power.base for power in whole.atoms(sympy.Pow) if power.exp.is_negative})
    batches += near_zeros([*switches(whole), *divisors], domain, 2 * TARGETS)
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
    met = (abs(evaluate(formulas, points) - wanted) <= 1e-11 * abs(wanted)).all(axis=1)
    # Where a map flattens out, distant points agree to rounding, and the inverse of its Jacobian is huge.
    met &= np.linalg.norm(inverses, axis=(1, 2)) * np.linalg.norm(wanted, axis=1) < 1e6
    met &= (abs(second - first) > 1e-3 * (1 + abs(first))).any(axis=1)
    met &= evaluate([concretely(domain.condition())], points)[:, 0] == 1
    closest = np.flatnonzero(met)[abs(second - first)[met].sum(axis=1).argsort()]
    for row in closest[:: len(closest) // MOST_CONFIRMATIONS + 1]:
        aim, near = point_at(aims, row), dict(zip(sources, second[row], strict=True))
        if _has_preimage_near(formulas, slopes, aim, near, inverses[row]):
            return {source: aim[source] for source in sources}, near
    return None


def _has_preimage_near(
    formulas: Sequence[Expr], slopes: Sequence[Expr], aim: Point, near: Point, inverse: np.ndarray
) -> bool:
    """Krawczyk's test: if a Newton step with a fixed matrix maps a box into itself, the box holds a solution."""
    size, radii = len(near), [RADIUS * (abs(value) + RADIUS) for value in near.values()]
    box = {**aim, **{s: arb(value, r) for (s, value), r in zip(near.items(), radii, strict=True)}}
    errors = [enclosure(formula, aim | near) - enclosure(formula, aim) for formula in formulas]
    jacobian = np.array([enclosure(slope, box) for slope in slopes], dtype=object).reshape(size, size)
    spread = (np.eye(size) - inverse @ jacobian) @ np.array([arb(0, r) for r in radii], dtype=object)
    moves = spread - inverse @ np.array(errors, dtype=object)
    return all(abs(move) < radius for move, radius in zip(moves, radii, strict=True))
