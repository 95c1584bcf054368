"""Numerical checks of the metric of a regression or of a Gaussian model, from the law as it was declared."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import sympy
from sympy import Expr, Symbol

from jeffreys_sym.arrays.outer_products import Gram
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.vectors import Predictor, is_design, is_square, is_vector, with_one_column
from jeffreys_sym.calculus.check import quadrature_of_metric, verify
from jeffreys_sym.domains import Point, Points, concretely, each_point, sample
from jeffreys_sym.errors import JeffreysError, UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import CHECK, Step

MOST_PARAMETERS = 6
"""Of a longer list, the first and the last few are checked, since the work grows as the square."""
ROWS, POINTS = 5, 8
"""The size of a seeded design, and the number of seeded points. Small ones keep the check quicker than the derivation."""
STEP, TOLERANCE = 1e-4, 1e-4
"""A divergence over a step of this relative size gives the metric to well within this tolerance."""


def _refuse_if(wrong: bool) -> None:
    if wrong:
        raise UnsupportedError(
            "The metric that we derived disagrees with its definition on a seeded design, and was discarded.",
            "Declare the formulas in other terms.",
        )


def regression_checked(law: Law, gram: Gram, conditions: sympy.Basic) -> Step:
    """Compare one row's share with quadrature of the scores. Each seeded point is one row of a design."""
    params, half = law.params.symbols, MOST_PARAMETERS // 2
    places = sorted({*range(len(params))[:half], *range(len(params))[-half:]})
    assert law.repeats is not None
    values = [
        with_one_column(unindexed(gram.term(j, k))) / law.repeats.copies
        for j in places
        for k in places
        if j <= k
    ]
    parts = [replace(part, over=part.over.xreplace(_one_column(law))) for part in law.parts()]
    found = verify(values, quadrature_of_metric(parts, [params[k] for k in places]), law.ambient, conditions)
    _refuse_if(bool(found.wrong))
    step = found.step()
    return replace(step, text=f"This is for the rows of a seeded design. {step.text}")


def _one_column(law: Law) -> dict[Expr, Expr]:
    return {p: with_one_column(p) for gap in law.support.gaps() for p in gap.atoms(Predictor)}


def gaussian_checked(law: Law, metric: FormulaData) -> Step:
    """Compare the metric along a seeded direction with the divergence over a small step."""
    from jeffreys_sym.codegen.targets import to_numpy

    assert law.repeats is not None
    count, varying = law.repeats.count, law.repeats.varying
    size = int(count) if count.is_Integer else ROWS
    points = sample(law.ambient, POINTS) if size <= ROWS**3 else None
    for seed, point in enumerate(each_point(points or {})):
        point |= {count: float(size)}
        shared = {s: sympy.Rational(value) for s, value in point.items() if s not in varying}
        columns = sample(law.known.parted(varying)[0].xreplace(shared), size, seed=seed) or {}
        arrays = {s: _as_array(s, values) for s, values in columns.items()}
        steps = STEP * np.random.default_rng(seed).uniform(0.5, 1, len(law.params.ranges))
        steps *= [max(abs(point[symbol]), 0.1) for symbol in law.params.symbols]
        try:
            expected = _square_of_step(law, point, steps, arrays, size)
            arguments = (
                arrays.get(s, np.array([point[s]] if is_vector(s) else point[s])) for s in metric.spec.symbols
            )
            found = steps @ to_numpy(metric.spec)(*arguments) @ steps
        except (JeffreysError, np.linalg.LinAlgError):
            continue
        if np.isfinite(found) and np.isfinite(expected):
            _refuse_if(abs(found - expected) > TOLERANCE * expected + STEP**3)
            return Step(
                CHECK, f"On a seeded design of {size} rows, it agrees with differences of the divergence."
            )
    return Step(CHECK, "No seeded design gave a positive definite covariance, so the metric is unchecked.")


def _as_array(symbol: Symbol, column: Array) -> Array:
    if is_square(symbol):
        return np.exp(-np.abs(column[:, None] - column)) + np.eye(len(column))
    return column[:, None] if is_design(symbol) else column


def _square_of_step(law: Law, point: Point, steps: Array, arrays: Points, size: int) -> float:
    """Jeffreys' I2 between the laws half a step to either side, which is the step's square in the metric."""
    (first_mean, first), (second_mean, second) = (
        _moments(
            law,
            point | {s: point[s] + side * h for s, h in zip(law.params.symbols, steps, strict=True)},
            arrays,
            size,
        )
        for side in (-0.5, 0.5)
    )
    if np.linalg.cond(np.linalg.cholesky(first)) > 1 / np.sqrt(STEP):
        return np.nan  # The step is not small beside the least variance.
    gap, change = second_mean - first_mean, second - first
    distance = gap @ (np.linalg.solve(first, gap) + np.linalg.solve(second, gap))
    return float(distance + np.trace(np.linalg.solve(first, change) @ np.linalg.solve(second, change))) / 2


def _moments(law: Law, point: Point, arrays: Points, size: int) -> tuple[Array, Array]:
    """The mean and the covariance, from the declared formulas at each pair of rows."""
    covariance = law.density.covariance
    formulas = concretely(sympy.Tuple(law.density.mean, covariance.formula))
    places = dict(zip(covariance.indices, np.indices((size, size)).reshape(2, -1), strict=True))
    names = {entry: sympy.Dummy(real=True) for entry in formulas.atoms(sympy.Indexed)}
    values = {symbol: np.full(size**2, value) for symbol, value in point.items()}
    values |= {index: place + 1.0 for index, place in places.items()}
    for entry, name in names.items():
        values[name] = arrays[unindexed(entry)][tuple(places[index] for index in entry.indices)].ravel()
    mean, matrix = evaluate(list(formulas.xreplace(names)), values).T.reshape(2, size, size)
    return mean[:, 0], matrix
