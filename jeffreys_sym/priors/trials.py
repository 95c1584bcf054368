"""Numerical values of a formula at seeded points, with a seeded design if the observations have covariates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy
from flint import arb, arb_mat
from sympy import Basic, Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.outer_products import Gram, GramDeterminant
from jeffreys_sym.arrays.rows import RowSum, unindexed
from jeffreys_sym.arrays.vectors import is_design, is_square, is_vector, with_one_column
from jeffreys_sym.domains import Domain, Points, concretely, each_point, enclosure, regions_by_sign, sample
from jeffreys_sym.domains.enclosures import BITS
from jeffreys_sym.domains.masks import OPEN
from jeffreys_sym.errors import JeffreysError
from jeffreys_sym.numerics.plan.rule_integrands import switches
from jeffreys_sym.numerics.precision import precision
from jeffreys_sym.results.formula_data import FormulaData

SPARE_ROWS = 4
"""Rows beyond two for each parameter, so that a design is not singular by chance."""
MOST_ROWS = 400
"""A longer design is cut to this, since each row costs a value in balls."""
SPREADS = (1.0, 3.0, 8.0)
"""A search for a counterexample starts at moderate values, and then reaches further."""
SURE_BITS = 20
"""A value with fewer sure bits has cancelled too far to serve as evidence."""
APART = 1e-12
"""How far two values must differ beyond their errors, so that their floats show it."""
MOST_SWITCHES = 4
"""Each condition in a formula doubles the number of regions to visit."""
MATRIX_DIGITS = 18
"""For formulas in whole matrices, whose integrals, if there are any, must still be quick."""


def _branches(value: Basic, constants: Mapping[Symbol, Expr], params: Domain) -> list[Domain]:
    """The regions that a formula's conditions mark out, which may be too far or too narrow to hit by chance."""
    gaps = {gap for gap in switches(value) if not gap.has(AppliedUndef, sympy.Indexed, *OPEN)}
    gaps = {with_one_column(gap).xreplace(constants) for gap in gaps}
    own = sorted((gap for gap in gaps if gap.free_symbols <= {*params.symbols}), key=sympy.default_sort_key)
    return regions_by_sign(params, own[:MOST_SWITCHES]) if own else []


def _exactly(points: Points, symbols: Sequence[Symbol]) -> dict[Symbol, Expr]:
    """The first point, as fractions."""
    return {s: (sympy.Integer if s.is_integer else sympy.Rational)(float(points[s][0])) for s in symbols}


@dataclass(frozen=True)
class Trials:
    """The points share their known constants, so that only the parameters differ.

    A design matrix has one column, so it is a column of `design`, and its vector is a number.
    """

    content: FormulaData
    points: Points
    design: Points

    @staticmethod
    def of(
        content: FormulaData, count: int, seed: int = 0, spread: float = 1.0, by_branch: bool = False
    ) -> Trials | None:
        """There are `count` points, and with `by_branch` as many again on each branch of the formula."""
        rows, known = content.observations, content.known.symbols
        where = S.true if content.conditions.has(sympy.Indexed) else with_one_column(content.conditions)
        params = replace(content.params, constraints=tuple(map(with_one_column, content.params.constraints)))
        if (first := sample(content.known + params, 1, where, seed=seed)) is None:
            return None
        values = _exactly(first, known)
        own = params.xreplace(values)
        regions = [own, *(_branches(content.value, values, own) if by_branch else ())]
        batches = [sample(r, count, S(where.xreplace(values)), seed=seed, spread=spread) for r in regions]
        if not (found := [batch for batch in batches if batch]):
            return None
        points = {symbol: np.concatenate([batch[symbol] for batch in found]) for symbol in found[0]}
        size = len(points[params.symbols[0]])
        points |= {symbol: np.full(size, first[symbol][0]) for symbol in known}
        if rows is None:
            return Trials(content, points, {})
        length = int(rows.count) if rows.count.is_Integer else 2 * len(params.ranges) + SPARE_ROWS
        shared = _exactly(points, [s for s in points if s not in rows.varying])
        columns = (content.known + params).parted(rows.varying)[0].xreplace(shared)
        if (design := sample(columns, min(length, MOST_ROWS), seed=seed + 1)) is None:
            return None
        counts = dict.fromkeys(rows.count.free_symbols, np.full(size, float(len(design[rows.varying[0]]))))
        return Trials(content, points | counts, design)

    def __len__(self) -> int:
        return len(next(iter(self.points.values())))

    def place(self, number: int, symbols: Sequence[Symbol]) -> dict[Symbol, float]:
        """The values of some symbols at the point of this number."""
        return {symbol: float(self.points[symbol][number]) for symbol in symbols}

    def enclosure(self, expr: Expr, number: int) -> arb:
        """A ball around the value at a point. It is NaN where there is no real value."""
        point = self.place(number, list(self.points))
        rows = [point | row for row in each_point(self.design)]
        if not all(enclosure(gap, row) > 0 for gap in self.content.params.constraints for row in rows):
            return arb.nan()
        if expr.has(Entries):
            return self._by_export(expr, number)
        return _with_rows(concretely(expr), point, rows)

    def _by_export(self, expr: Expr, number: int) -> arb:
        is_determinant = isinstance(expr, sympy.Determinant)
        try:
            value = self.precisely(expr.arg if is_determinant else sympy.ImmutableMatrix([expr]), number)
        except JeffreysError:
            return arb.nan()
        return arb_mat([[float(x) * arb(1, 1e-15) for x in row] for row in value.tolist()]).det()

    def precisely(self, matrix: sympy.ImmutableMatrix, number: int, digits: int = MATRIX_DIGITS) -> Any:
        """The value at a point, as an mpmath matrix."""
        from jeffreys_sym.codegen.targets import to_mpmath

        content = self.content
        params = replace(content.params, constraints=())
        value = concretely(matrix) if matrix.has(AppliedUndef) else matrix
        spec = replace(content, value=value, params=params, conditions=S.true).spec
        return to_mpmath(spec, digits)(*(self._argument(symbol, number) for symbol in spec.symbols))

    def _argument(self, symbol: Symbol, number: int) -> Any:
        value = self.design.get(symbol, self.points[symbol][number])
        if is_square(symbol):  # any positive definite matrix will do
            return np.exp(-np.abs(value[:, None] - value)) + np.eye(len(value))
        return value[..., None] if is_design(symbol) or is_vector(symbol) else value


def _with_rows(expr: Expr, point: Mapping[Symbol, float], rows: Sequence[Mapping[Symbol, float]]) -> arb:
    """`enclosure` for an expression with sums over the rows."""

    def at(term: Expr, row: Mapping[Symbol, float]) -> arb:
        return _with_rows(term, row, rows)

    def share(gram: Gram, row: Mapping[Symbol, float]) -> arb_mat:
        weights = arb_mat([[at(w, row) for w in own] for own in gram.weights])
        columns = (zip(own, gram.designs, strict=True) for own in gram.slopes)
        slopes = arb_mat([[at(slope * design, row) for slope, design in own] for own in columns])
        return slopes.transpose() * weights * slopes

    def value(node: Expr) -> arb:
        with precision(BITS):
            if isinstance(node, RowSum):
                return sum((at(node.function, row) for row in rows), arb(0))
            first, *others = (share(node.gram, row) for row in rows)
            return sum(others, first).det()

    names = {node: sympy.Dummy(real=True) for node in expr.atoms(RowSum, GramDeterminant)}
    outer = unindexed(expr.xreplace(names))
    return enclosure(outer, {**point, **{s: value(node) for node, s in names.items() if outer.has(s)}})


def seeded_values(content: FormulaData, count: int, seed: int) -> Iterator[tuple[Trials, int, arb]]:
    """The formula's value at each seeded point where it is certainly not 0. The seed chooses one of `SPREADS`."""
    if trials := Trials.of(content, count, seed, SPREADS[seed], by_branch=seed > 0):
        for row in range(len(trials)):
            if (ball := trials.enclosure(content.value, row)).rel_accuracy_bits() >= SURE_BITS and abs(
                ball
            ) > 0:
                yield trials, row, ball


def are_apart(first: arb, second: arb) -> bool:
    """Whether two values certainly differ, by enough for their floats to show it."""
    return bool(abs(first - second) > APART * abs(first))


def is_seen_to_vary(content: FormulaData, count: int = 6) -> bool:
    """Whether a positive formula certainly differs between some of a few seeded points."""
    balls = [ball for _, _, ball in seeded_values(content, count, 0) if ball > 0]
    return any(are_apart(balls[0], ball) for ball in balls[1:])
