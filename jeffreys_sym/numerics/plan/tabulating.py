"""Tables in place of a formula in one or two standardised numbers, made when it is exported.

A closed formula is tabulated only where it cancels too much for float64, as the determinant of a
truncated law does. One that holds integrals is tabulated all along its axis, because a table is faster.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise, product

import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym.algebra.ranges import Range
from jeffreys_sym.errors import ConvergenceError, UnsupportedError
from jeffreys_sym.numerics.balls.precise import Precise
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan import planning, tables
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.plan.regrouping import split_logs, subexpressions
from jeffreys_sym.numerics.plan.running import run
from jeffreys_sym.numerics.plan.standardising import (
    Points,
    Standardised,
    coordinate,
    points_at,
    standardised,
)
from jeffreys_sym.numerics.plan.tables import Box, Piece, Table
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

_DOUBTFUL = 3e-8
"""A closed formula with a larger error bound is tabulated. Its gradient loses more digits than its value."""
_TOLERANCES = {1: 1.2e-11, 2: 3e-8}
"""For a table in this many numbers. The first keeps a log-prior within the accuracy of `to_numpy`."""
_BREAKS = {1: (-32, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32), 2: (-7, -3, 0, 3, 7)}
"""The first boxes along each axis, for a table in this many numbers."""
_SIMPLE_VALUES = (-2, -1, -1 / 2, -1 / 3, 0, 1 / 3, 1 / 2, 1, 2, 3, 4)
"""Removable singularities are too thin for a grid to meet, and they lie at such values."""
_BALL_WORK = 1_500_000
"""Operations in ball arithmetic that one export may spend, which take a second or two."""
_INTEGRAL_WORK = 8_000
"""What one integral in ball arithmetic is counted as."""


class _Logarithm:
    """The logarithm that is to be tabulated: in floats with an error bound, and in balls while work is left."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.ranges = spec, planning.ranges(spec)
        self._plan = planning.Plan(spec, Extremes.ALONE, Integration.FIXED)
        value = self._plan.values[0]
        self._roots = [value, UNIT * Bounds([value], Extremes.ALONE).total(value), self._plan.admitted]
        self.is_open = any(node.op == "loop" for node in reachable([value]))
        if any(node.op == "quadrature" for node in reachable([value])):
            raise UnsupportedError("Adaptive quadrature is too slow to fill a table.")
        self.work = 1 if self.is_open else _BALL_WORK
        parts = subexpressions(spec.expr)
        self._cost = len(parts) + _INTEGRAL_WORK * sum(isinstance(e, sp.Integral | sp.Sum) for e in parts)

    def _run(self, points: Points) -> list[Array]:
        inputs = dict(zip(self._plan.inputs, (points[s] for s in self.spec.symbols), strict=True))
        value, error, admitted, *_ = np.broadcast_arrays(*run(self._roots, inputs), *points.values())
        return [value, np.where(np.isfinite(value + error), error, np.inf), admitted]

    def in_floats(self, points: Points) -> tuple[Array, Array]:
        value, error, _ = self._run(points)
        return value, error

    def is_doubtful(self, points: Points) -> bool:
        value, error, admitted = self._run(points)
        return bool(np.any(admitted & ~(error <= _DOUBTFUL * np.fmax(np.minimum(np.abs(value), 1e300), 1))))

    @cached_property
    def _precise(self) -> Precise:
        return Precise(self.spec)

    def in_balls(self, point: list[float]) -> float:
        self.work -= self._cost
        if self.work < 0:
            return math.nan
        try:
            return float(self._precise(list(map(arb, point)), 44)[0])
        except ConvergenceError:
            self.work -= 10 * self._cost
            return math.nan


class _Shape:
    """What is left of the logarithm without its offset, as a function of places on the numbers' axes."""

    def __init__(self, logarithm: _Logarithm, form: Standardised) -> None:
        self.logarithm, self.form, self.tolerance = logarithm, form, _TOLERANCES[len(form.numbers)]

    def points(self, *places: Array) -> Points:
        symbols = (span.symbol for span in self.form.ranges)
        return points_at(self.logarithm.ranges, dict(zip(symbols, places, strict=True)))

    def in_floats(self, *places: Array) -> Array:
        """NaN where floats are not accurate enough."""
        points = self.points(*places)
        value, error = self.logarithm.in_floats(points)
        value = value - self.form.offset_at(points)
        return np.where(error <= self.tolerance * np.maximum(np.abs(value), 1), value, np.nan)

    def __call__(self, *places: Array) -> Array:
        values, points = self.in_floats(*places), self.points(*places)
        offsets = self.form.offset_at(points)
        for index in map(tuple, np.argwhere(np.isnan(values))):
            point = [float(points[symbol][index]) for symbol in self.logarithm.spec.symbols]
            values[index] = self.logarithm.in_balls(point) - offsets[index]
            if not np.isfinite(values[index]):  # the box is lost, so the other values would be wasted
                return np.full_like(values, np.nan)
        return values

    def is_doubtful(self, box: Box) -> bool:
        grids = [
            np.append(np.linspace(low, high, 9)[1:-1] + 0.01, [s for s in simple if low <= s <= high])
            for (low, high), simple in zip(box, self._simple_places, strict=True)
        ]
        return self.logarithm.work > 0 and self.logarithm.is_doubtful(self.points(*np.meshgrid(*grids)))

    @cached_property
    def _simple_places(self) -> list[list[float]]:
        return [_simple_places(span) for span in self.form.ranges]


def _simple_places(span: Range) -> list[float]:
    if span.bound_symbols:
        return []
    return [float(coordinate(span, sp.Float(x))) for x in _SIMPLE_VALUES if span.low < x < span.high]


@dataclass(frozen=True)
class Tabulation:
    """A formula's logarithm as `rest` + `part`, where the part is `offset` + the table at `coordinates`."""

    rest: sp.Expr
    part: sp.Expr
    offset: sp.Expr
    coordinates: tuple[sp.Expr, ...]
    table: Table


class TabulatedPlan(planning.Plan):
    """A plan that looks its value up wherever a table holds it."""

    @cached_property
    def values(self) -> list[Node]:
        found, g = tabulation(self.spec), self.graph
        if found is None:
            return super().values
        offset, *places = self.lowered([found.rest + found.offset, *found.coordinates], logarithmic=True)
        looked_up = g("table", *places, data=found.table)
        value = offset + looked_up if self.is_log else g("exp", offset + looked_up)
        return [g.where(g("isnan", looked_up), super().values[0], value)]


@lru_cache(maxsize=32)
@np.errstate(all="ignore")
def tabulation(spec: Spec) -> Tabulation | None:
    """The table for a prior or a log-prior, if it needs one and depends on few enough numbers."""
    if spec.expr.is_Matrix or spec.outside not in (0, -sp.oo):
        return None
    whole = spec.expr if spec.outside != 0 else sp.log(spec.expr, evaluate=False)
    terms = sp.Add.make_args(split_logs(whole, lambda factor: bool(factor.is_positive)))
    own = {span.symbol for span in planning.ranges(spec)} & set(spec.symbols) - set(planning.varying(spec))
    part = sp.Add(*(t for t in terms if t.free_symbols <= own and not t.has(sp.Indexed)))
    if not any(
        e.is_Add or isinstance(e, sp.Integral | sp.Sum) for e in subexpressions(*sp.Add.make_args(part))
    ):
        return None
    try:
        logarithm = _Logarithm(_spec_of(spec, part, own))
    except UnsupportedError:
        return None
    if not logarithm.is_open and not logarithm.is_doubtful(_survey(logarithm.ranges)):
        return None
    plain = [term for term in sp.Add.make_args(part) if len(subexpressions(term)) < 10]
    form = standardised(part, logarithm.ranges, logarithm.in_floats, plain, 1 if logarithm.is_open else 2)
    if form is None:
        return None
    shape = _Shape(logarithm, form)
    boxes = product(*[pairwise(_BREAKS[len(form.numbers)])] * 1, repeat=len(form.numbers))
    pieces: list[Piece] = tables.cover(shape, boxes, shape.tolerance, shape.is_doubtful)
    if not pieces:
        return None
    coordinates = tuple(map(coordinate, form.ranges, form.numbers))
    table = tables.table_of("shape", pieces, shape.tolerance)
    return Tabulation(sp.Add(*terms) - part, part, form.offset, coordinates, table)


def _spec_of(spec: Spec, part: sp.Expr, symbols: set[sp.Symbol]) -> Spec:
    """The part as a log-prior of its own, with no observations."""
    conditions = [c for c in sp.And.make_args(spec.conditions) if c.free_symbols <= symbols]
    kept = tuple(symbol for symbol in spec.symbols if symbol in symbols)
    domain = spec.domain.parted([s for s in spec.domain.symbols if s not in symbols])[1]
    return replace(
        spec,
        expr=part,
        symbols=kept,
        domain=domain,
        conditions=sp.And(*conditions),
        outside=-sp.oo,
        observations=None,
    )


def _survey(ranges: list[Range]) -> Points:
    """Points over the ordinary values of every symbol, many of them simple."""
    random, places = np.random.default_rng(0), {}
    for span in ranges:
        spread = random.uniform(-1, 1, 400) * np.repeat([2.5, 6], 200)
        simple = random.choice(_simple_places(span) or [0.0], 400)
        places[span.symbol] = np.where(random.random(400) < 0.3, simple, spread)
    return points_at(ranges, places)
