"""Numerical checks of an operation on a formula, which start from the formula as it was declared.

The operation's definition is evaluated on a small seeded sample that has each atom and each closed edge. Nothing
that the derivation made of the formula is used, so a mistake in restating it cannot pass.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.outer_products import Gram
from jeffreys_sym.arrays.plain import CORRELATED
from jeffreys_sym.arrays.vectors import Predictor, is_vector
from jeffreys_sym.calculus.check import POINTS, TOLERANCE, Definition, Reference, check, quadrature_of
from jeffreys_sym.domains import Domain, Points, concretely, each_point, enclosure, sample
from jeffreys_sym.domains.branches import atoms_of, comparisons_in
from jeffreys_sym.domains.sampling import Array
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.numerics.rounded_ends import with_wide_atoms
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.samples import Sample
from jeffreys_sym.steps import CHECK, Step, Steps

ROWS = 6
"""The observations of a seeded sample. With this many, a point commonly has both an atom and an ordinary value."""
# Writing out more observations than this, or integrating over more symbols, costs more than the derivation.
MOST_ROWS, MOST_DIMENSIONS = 12, 2
# The step of a central difference, relative to the parameter, and the accuracy that is then asked of a slope.
STEP, SLOPE_TOLERANCE = 1e-4, 1e-4
# The distances from its target at which a limit is compared. It must have settled between them.
DISTANCES = (1e-20, 1e-30)


class _Trial:
    """A declared formula and a result from it, both written out for one small sample."""

    def __init__(self, result: FormulaData, declared: FormulaData, rows: int = ROWS) -> None:
        count = declared.observations.count if declared.observations else S.Zero
        self._result, self._declared = result, declared
        self.sample = Sample.symbolic(declared, min(int(count) if count.is_Integer else rows, MOST_ROWS + 1))
        self.entries = [self.sample.value(entry) for entry in declared.entries]
        self.domain = self.sample.domain(declared.domain + result.domain)

    def copies(self, symbols: Collection[Symbol]) -> list[Symbol]:
        """The symbols, with one for each observation in place of a constant that varies."""
        return list(dict.fromkeys(row.get(s, s) for s in symbols for row in self.sample.rows or [{}]))

    def widened(self, expr: sympy.Basic, moved: Collection[Symbol] = ()) -> sympy.Basic:
        """With room at its atoms, since a point that is put on one is rounded."""
        return with_wide_atoms(expr, set(self.domain.symbols) - set(self.copies(moved)))

    def passed(
        self, reference: Reference, moved: Collection[Symbol], images: Mapping[Symbol, Expr] | None = None
    ) -> FormulaData:
        """The result with its check as a last step. The symbols in `moved` are not put on edges."""
        result = self._result
        if len(self.sample.rows) > MOST_ROWS:
            return result
        values, conditions = (
            sympy.Tuple(*result.entries).xreplace(images or {}),
            sympy.And(S(result.conditions).xreplace(images or {}), self._declared.conditions),
        )
        found = check(
            self.widened(self.sample.value(values), moved),
            reference,
            self._points(conditions, self.copies(moved)),
        )
        if found.wrong:
            raise UnsupportedError(
                "The form that we derived disagrees with the definition, evaluated numerically, and was discarded.",
                "Evaluate the formula with to_numpy(), and do this step numerically.",
            )
        if not found.points:
            return result
        text = (
            f"The result agrees with the definition, evaluated from the declared formula at {found.points} "
            "seeded points, which have its atoms and edges."
        )
        return replace(result, steps=Steps(result.steps, Step(CHECK, text)))

    def _points(self, conditions: sympy.Basic, moved: Collection[Symbol]) -> Points | None:
        """Seeded points. In a changing pattern, each symbol is put on each of its edges."""
        where = self.sample.conditions(conditions)
        points = sample(self.domain, 4 * POINTS)
        if points is None:
            return None
        rng = np.random.default_rng(0)
        for symbol, edge in self._edges(moved):
            on_edge = rng.random(len(points[symbol])) < 1 / 3
            points[symbol] = np.where(on_edge, evaluate([concretely(edge)], points)[:, 0], points[symbol])
        inside = self.domain.inequalities()
        try:
            kept = (evaluate([concretely(test) for test in (where, *inside)], points) == 1).all(axis=1)
        except UnsupportedError:
            return None
        return {symbol: column[kept][:POINTS] for symbol, column in points.items()} if kept.any() else None

    def _edges(self, moved: Collection[Symbol]) -> list[tuple[Symbol, Expr]]:
        """The values of single symbols at which the formula changes branch."""
        free = set(self.domain.symbols) - set(moved)
        tests = (test for test in comparisons_in(sympy.Tuple(*self.entries)) if test.free_symbols <= free)
        sides = (test.args if test.lhs.is_Symbol else test.args[::-1] for test in tests)
        return list(dict.fromkeys((symbol, edge) for symbol, edge in sides if symbol.is_Symbol))

    def integrals(self, symbols: Collection[Symbol], weight: Expr) -> Reference:
        """Quadrature of each entry times the weight, plus the atoms of the observed variables among the symbols."""
        over = self.domain.parted(self.copies(symbols))[0]
        observed = self.copies([s for s in self._declared.with_atoms if s in symbols])

        def of_entry(entry: Expr, points: Points) -> tuple[Array, Array]:
            parts = [Definition(entry * weight, [S.One], over)]
            for symbol in observed:
                for place in dict.fromkeys(atoms_of(entry * weight, symbol)):
                    point = Domain((replace(over[symbol], low=S.Zero, high=S.Zero, integer=True),))
                    there = (entry * weight).xreplace({symbol: place})
                    parts.append(Definition(there, [S.One], point + over))
            return quadrature_of(parts)({s: column for s, column in points.items() if s not in over.symbols})

        def reference(points: Points) -> tuple[Array, Array]:
            if len(over.ranges) > MOST_DIMENSIONS:
                raise UnsupportedError
            values, slacks = zip(*(of_entry(entry, points) for entry in self.entries), strict=True)
            return np.hstack(values), np.hstack(slacks)

        return reference


def checked_integral(
    result: FormulaData, declared: FormulaData, symbols: Sequence[Symbol], weight: Expr
) -> FormulaData:
    """The result, if quadrature of the declared formula times the weight does not contradict it."""
    design = declared.observations
    each = design is not None and not set(symbols).isdisjoint(design.varying)
    trial = _Trial(result, declared, 1 if each else ROWS)
    weights = [weight.xreplace(row) for row in trial.sample.rows] if each else [weight]
    return trial.passed(trial.integrals(symbols, trial.sample.value(sympy.Mul(*weights))), symbols)


def checked_posterior(
    result: FormulaData, declared: FormulaData, symbols: Sequence[Symbol], prior: Expr
) -> FormulaData:
    """The result, if the declared formula times the prior, over its quadrature, does not contradict it."""
    trial = _Trial(result, declared)
    weight = trial.sample.value(prior)

    def reference(points: Points) -> tuple[Array, Array]:
        total, slack = trial.integrals(symbols, weight)(points)
        ratio = evaluate([concretely(trial.entries[0] * weight)], points) / total
        return ratio, abs(ratio) * (TOLERANCE + slack / abs(total))

    return trial.passed(np.errstate(all="ignore")(reference), symbols)


def checked_moments(
    result: FormulaData, declared: FormulaData, definitions: Mapping[Symbol, Expr]
) -> FormulaData:
    """The result, if at the statistics of a sample it has the value of the declared formula."""
    trial = _Trial(replace(result, known=declared.known), declared)
    checked = trial.passed(
        _in_balls(list(map(trial.widened, trial.entries)), lambda point: [point]), (), definitions
    )
    return replace(checked, known=result.known)


def checked_limit(
    result: FormulaData, declared: FormulaData, symbol: Symbol, target: Expr, side: int
) -> FormulaData:
    """The result, if the declared formula does not settle at another value close to the target."""
    trial = _Trial(result, declared)
    near = [
        side / S(d) if target.is_infinite else target - side * S(d) for d in map(sympy.Rational, DISTANCES)
    ]

    def approaching(point: Mapping[Symbol, float]) -> list[Mapping[Symbol, float]]:
        return [{**point, symbol: enclosure(place, point)} for place in near]

    entries = [trial.widened(entry, [symbol]) for entry in trial.entries]
    return trial.passed(_in_balls(entries, approaching, 1), [symbol])


def _in_balls(
    entries: Sequence[Expr],
    places: Callable[[Mapping[Symbol, float]], list[Mapping[Symbol, float]]],
    floor: int = 0,
) -> Reference:
    """The value at the last of each point's places, where it agrees with the values at the others."""

    def reference(points: Points) -> tuple[Array, Array]:
        balls = np.array(
            [[[enclosure(e, at) for at in places(p)] for e in entries] for p in each_point(points)]
        )
        values, radii = np.vectorize(lambda ball: (float(ball), float(ball.rad())))(balls)
        slack = TOLERANCE * (abs(values[..., -1]) + floor)
        settled = np.ptp(values, axis=-1) + radii.max(axis=-1) <= slack / 100
        return np.where(settled, values[..., -1], np.nan), slack

    return np.errstate(all="ignore")(reference)


def checked_gradient(result: FormulaData, declared: FormulaData) -> FormulaData:
    """The result, if central differences of the declared formula do not contradict it."""
    if declared.value.has(Gram, Predictor, *CORRELATED) or any(map(is_vector, declared.params.symbols)):
        return result  # A sample has no vectors or matrices.
    trial, params = _Trial(result, declared), declared.params.symbols
    (value,) = map(concretely, trial.entries)

    def slope(points: Points, symbol: Symbol) -> tuple[Array, Array]:
        step = STEP * np.maximum(abs(points[symbol]), 0.1)
        offsets = np.array([-4, -1, 1, 4])[:, None]
        moved = {s: np.tile(column, len(offsets)) for s, column in points.items()}
        moved[symbol] = (points[symbol] + offsets * step).ravel()
        far_below, below, above, far_above = evaluate([value], moved).reshape(len(offsets), -1)
        narrow, wide = (above - below) / (2 * step), (far_above - far_below) / (8 * step)
        return narrow, SLOPE_TOLERANCE * (abs(narrow) + abs(above)) + 10 * abs(narrow - wide)

    def reference(points: Points) -> tuple[Array, Array]:
        slopes, slacks = zip(*(slope(points, symbol) for symbol in params), strict=True)
        return np.column_stack(slopes), np.column_stack(slacks)

    smooth = params and not any(symbol.is_integer for symbol in params)
    return trial.passed(np.errstate(all="ignore")(reference), params) if smooth else result
