"""The numerical check of a result against quadrature of its definition."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.calculus.open_integrals import plain_integral
from jeffreys_sym.calculus.sampling import Array, Points, concretely, point_at
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.quadrature import Estimate, evaluate, means, within_reason
from jeffreys_sym.steps import CHECK, Step

POINTS = 4
TOLERANCE = 1e-7

Reference = Callable[[Points], tuple[Array, Array]]
"""Values at each point, NaN where the quadrature did not converge, and how far a right result may differ."""


@dataclass(frozen=True)
class Definition:
    """The integrals of weight·multiplier over a domain, as they were asked for."""

    weight: sympy.Expr
    multipliers: Sequence[sympy.Expr]
    over: Domain


def plain_integrals(parts: Sequence[Definition]) -> list[sympy.Expr]:
    rows = ([plain_integral(part.weight * m, part.over) for m in part.multipliers] for part in parts)
    return [sympy.Add(*column) for column in zip(*rows, strict=True)]


def added(estimates: Sequence[Estimate]) -> tuple[Array, Array]:
    value = np.sum([np.where(e.converged, e.value, np.nan) for e in estimates], axis=0)
    return value, np.sum([TOLERANCE * e.magnitude + 10 * e.error for e in estimates], axis=0)


def quadrature_of(parts: Sequence[Definition]) -> Reference:
    return lambda points: added(
        [means(concretely(p.weight), [concretely(m) for m in p.multipliers], p.over, points) for p in parts]
    )


@dataclass(frozen=True)
class Check:
    wrong: tuple[int, ...] = ()
    """The values that the quadrature contradicts."""
    points: int = 0
    """How many points gave a converged quadrature for every value."""
    deviation: float = 0.0

    def step(self) -> Step:
        if self.wrong:
            text = "A derived form disagreed with quadrature of the definition, or had no value, and was discarded."
        elif self.points:
            text = (
                f"The result agrees with quadrature of the definition at {self.points} seeded "
                f"point{'s' * (self.points > 1)}, to {max(self.deviation, 1e-15):.0e} of its size."
            )
        else:
            text = "Quadrature of the definition did not converge, so the result is unchecked."
        return Step(CHECK, text)


def check(values: Sequence[sympy.Expr], reference: Reference, points: Points | None) -> Check:
    if points is None:
        return Check()
    values = [concretely(value) for value in values]
    try:
        with within_reason():
            expected, slack = reference(points)
            found = evaluate(values, points)
    except UnsupportedError:
        return Check()
    compared = np.isfinite(expected)
    # Parts of a convergent integral may each diverge. What has no value where the definition has one is no result.
    void = compared.any(axis=0) & ~(compared & np.isfinite(found)).any(axis=0)
    wrong = [int(column) for column in np.flatnonzero(void) if values[column].has(sympy.Integral, sympy.Sum)]
    for row, column in np.argwhere(compared & ~(abs(found - expected) <= slack)):
        value = values[column]
        if value.has(sympy.Integral, sympy.Sum):
            compared[row, column] = np.isfinite(found[row, column])
        elif column not in wrong:
            found[row, column] = precisely(value, point_at(points, row))
        if compared[row, column] and not abs(found - expected)[row, column] <= slack[row, column]:
            wrong.append(int(column))
    with np.errstate(invalid="ignore", divide="ignore"):
        relative = abs(found - expected) / slack * TOLERANCE
    deviation = np.max(relative, where=compared & (slack > 0), initial=0.0)
    return Check(tuple(sorted(set(wrong))), int(compared.all(axis=1).sum()), float(deviation))


def refutes_divergence(reference: Reference, points: Points) -> bool:
    """A divergent integral can settle where float64 runs out, but only at an enormous value."""
    try:
        with within_reason():
            return bool((abs(reference(points)[0]) < 1e30).all(axis=1).any())
    except UnsupportedError:
        return False


def precisely(value: sympy.Expr, point: dict[sympy.Symbol, float]) -> float:
    """A right formula may still lose all its digits in float64."""
    exact = {s: sympy.Integer(int(v)) if s.is_integer else sympy.Float(v, 50) for s, v in point.items()}
    result = sympy.S(value.xreplace(exact)).evalf(40)
    return float(result) if result.is_Number else np.nan
