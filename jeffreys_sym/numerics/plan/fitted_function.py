"""The function that a table is fitted to: in floats where they are accurate, and otherwise in balls."""

from __future__ import annotations

import math
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import arb
from numpy.typing import NDArray

from jeffreys_sym import budget
from jeffreys_sym.algebra.ranges import Range
from jeffreys_sym.errors import ConvergenceError, UnsupportedError
from jeffreys_sym.numerics.balls.ball_values import Point, ball_of_number
from jeffreys_sym.numerics.balls.precise import Precise
from jeffreys_sym.numerics.float_values import float_values
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.loops import runs_a_loop, work
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.plan.score_covariance import ScoreCovariance
from jeffreys_sym.numerics.plan.standard_numbers import Points, Standardised, coordinate, points_at
from jeffreys_sym.numerics.plan.tables import NODES, Box, at_each, reach, scale
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

DOUBTFUL = 3e-8
"""A closed formula with a larger error bound needs a table. Its gradient loses more digits than its value."""
_TOLERANCE = 1.2e-11
"""A table within this keeps a log-prior within the accuracy of `to_numpy`."""
_PESSIMISM = 8
"""A bound on rounding errors is at least this much too large. What noise there is shows in a fit's last terms."""
_SIMPLE_VALUES = tuple(sp.Rational(sixths, 6) for sixths in (-12, -6, -3, -2, 0, 2, 3, 6, 12, 18, 24))
"""Removable singularities are too thin for a grid to meet, and they lie at such values."""
_BALL_OPERATIONS = 8_000_000
"""What one table of a closed formula may spend, which takes a few seconds."""
_SPECIAL_COST = 100
"""A special function takes about as long as this many sums or products do."""
_INTEGRATING_UNITS = 30_000
"""The same for a formula with integrals, in the units of `budget`."""
_FLOAT_OPERATIONS = 1e9
"""What a table of a rule in two numbers may spend, which takes a second or two."""
_DEAREST_POINT = 6e6
"""With more operations at each point, as a rule inside a rule has, even a survey would take seconds."""
_FEWEST_BOXES = 12
"""If no more than this can be afforded, such a table would not even hold the ordinary values."""
_BESIDE = 0.03
"""How far from a zero its power is measured."""
_PRECISIONS = (160, 640)
"""In bits. A point that cancels beyond the last is left out of the table."""
_BATCH = 256
"""The points that are computed in balls between two looks at the work that is left."""
_SPREADS = np.resize([1.5, 2.5, 4.5], 150)
"""How far along its axis a symbol may lie, at each point of a survey."""
IS_ORDINARY = _SPREADS < 2


class Evaluation(NamedTuple):
    """Values in floats, bounds on their errors, and whether each point is inside the ranges and conditions."""

    value: Array
    error: Array
    is_admitted: NDArray[np.bool_]

    @property
    def is_doubtful(self) -> NDArray[np.bool_]:
        return self.is_worse_than(DOUBTFUL)

    def is_worse_than(self, tolerance: float) -> NDArray[np.bool_]:
        size = np.fmax(np.minimum(np.abs(self.value), 1e300), 1)
        return np.asarray(self.is_admitted & ~(self.error <= tolerance * size))


class Logarithm:
    """A log-prior without observations, evaluated at many points while it is exported."""

    def __init__(self, spec: Spec, integration: Integration = Integration.FIXED) -> None:
        self.spec, self.ranges = spec, planning.ranges(spec)
        self._plan = planning.Plan(spec, Extremes.ALONE, integration)
        value = self._plan.values[0]
        self._roots = [value, UNIT * Bounds([value], Extremes.ALONE).total(value), self._plan.admitted]
        operations = {node.op for node in reachable([value])}
        if "quadrature" in operations or (each := work([value])) > _DEAREST_POINT:
            raise UnsupportedError("These integrals are too slow to fill a table.")
        self.is_open = "loop" in operations
        self.is_dear = any(runs_a_loop(node, "") for node in reachable([value]))
        """Whether it runs a rule, be it only inside a special function."""
        self.work = _INTEGRATING_UNITS if self.is_open else _BALL_OPERATIONS
        """What is left for ball arithmetic."""
        self.affordable_boxes = int(_FLOAT_OPERATIONS / each / NODES**2)
        """How many more boxes of a table in two numbers it may be evaluated on."""

    @property
    def can_fill_a_plane(self) -> bool:
        return self.affordable_boxes > _FEWEST_BOXES

    def plus(self, constant: float) -> Logarithm:
        """The logarithm with a constant added. It shares this one's plan, which is slow to make."""
        other = copy(self)
        other.spec = replace(self.spec, expr=self.spec.expr + sp.Rational(constant))
        other._roots = [self._roots[0] + constant, *self._roots[1:]]
        other.surveyed = self.surveyed._replace(value=self.surveyed.value + constant)
        return other

    def in_floats(self, points: Points) -> Evaluation:
        inputs = dict(zip(self._plan.inputs, (points[s] for s in self.spec.symbols), strict=True))
        value, error, admitted, *_ = np.broadcast_arrays(*float_values(self._roots, inputs), *points.values())
        return Evaluation(value, np.where(np.isfinite(value + error), error, np.inf), admitted)

    @cached_property
    def survey_points(self) -> Points:
        """The same ordinary values of the symbols for every formula in them, many of those simple."""
        random, places = np.random.default_rng(0), {}
        for span in self.ranges:
            spread = random.uniform(-1, 1, len(_SPREADS)) * _SPREADS
            simple = random.choice(list(simple_places(span).values()) or [0.0], len(_SPREADS))
            places[span.symbol] = np.where(random.random(len(_SPREADS)) < 0.3, simple, spread)
        return points_at(self.ranges, places)

    @cached_property
    def surveyed(self) -> Evaluation:
        return self.in_floats(self.survey_points)

    @cached_property
    def finer(self) -> Logarithm:
        return Logarithm(self.spec, Integration.FINE)

    def in_balls(self, points: Points) -> Array:
        """The values at points in a row. They are NaN where there are none, or no work is left."""
        columns = [points[symbol] for symbol in self.spec.symbols]
        values = np.full(len(columns[0]), np.nan)
        if self.is_open:
            for k, point in enumerate(zip(*columns, strict=True)):
                values[k] = self._integrated(point) if self.work > 0 else np.nan
                if not np.isfinite(values[k]):
                    break
            return values
        for start, bits in product(range(0, len(values), _BATCH), _PRECISIONS):
            if self.work > 0 and len(
                left := start + np.flatnonzero(np.isnan(values[start : start + _BATCH]))
            ):
                values[left] = self._closed([column[left] for column in columns], bits)
        return values

    @cached_property
    def _precise(self) -> Precise:
        plain = {node: node.as_determinant() for node in self.spec.expr.atoms(ScoreCovariance)}
        return Precise(replace(self.spec, expr=self.spec.expr.xreplace(plain)))

    @cached_property
    def _exact_nodes(self) -> list[Node]:
        translate = Point(dict.fromkeys(self.spec.symbols, 0.0)).translate
        return reachable([translate(self._precise.entries[0])])

    def _integrated(self, point: tuple[float, ...]) -> float:
        with budget.allowance(self.work):
            before = budget.spent()
            try:
                return float(self._precise(list(map(arb, point)), 40)[0])
            except (ConvergenceError, budget.TooLarge):
                return math.nan
            finally:
                self.work -= budget.spent() - before + 200

    def _closed(self, columns: list[Array], bits: int) -> list[float]:
        """NaN where this precision is too low. Arrays of balls spare most of the cost of walking the graph."""
        self.work -= sum(map(_cost, self._exact_nodes)) * len(columns[0]) * (1 + bits // 100) // 2
        inputs = dict(zip(self.spec.symbols, columns, strict=True))
        known: dict[Node, Any] = {}
        with precision(bits):
            for node in self._exact_nodes:
                args = [inputs[node.data]] if node.op == "input" else [known[arg] for arg in node.args]
                known[node] = _on_balls(node, args) if args else ball_of_number(node)
        return [float(x) if x.rad() < 1e-14 or x.rel_accuracy_bits() > 46 else math.nan for x in known[node]]


def _cost(node: Node) -> int:
    if not node.args or node.op in ("add", "mul"):
        return bool(node.args)
    return 4 if node.op in ("pow", "exp", "log", "where", "positive") else _SPECIAL_COST


def _on_balls(node: Node, args: list[Any]) -> Any:
    def function(*balls: arb) -> arb:
        if node.op == "where":
            return balls[2 if balls[0].is_zero() else 1] if balls[0].is_exact() else arb.nan()
        try:
            return (node.operation.ball or arb)(*balls)
        except (NotReal, SingularPoint):
            return arb.nan()

    if node.op in ("add", "mul"):
        return (np.add if node.op == "add" else np.multiply)(*args, dtype=object)
    return np.frompyfunc(function, len(args), 1)(*args)


class Shape:
    """The logarithm without its offset, as a function of places on the axes of its standardised numbers."""

    def __init__(self, logarithm: Logarithm, form: Standardised) -> None:
        self.logarithm, self.form, is_plane = logarithm, form, len(form.numbers) > 1
        self.tolerance = DOUBTFUL if is_plane and not logarithm.is_open else _TOLERANCE
        # A plane has too many points for anything but a plain rule.
        self._refines = not (is_plane and logarithm.is_open)

    def _points(self, *places: Array) -> Points:
        symbols = (span.symbol for span in self.form.ranges)
        return points_at(self.logarithm.ranges, dict(zip(symbols, places, strict=True)))

    def in_floats(self, *places: Array) -> tuple[Array, Array]:
        """The values, and bounds on their errors."""
        points = self._points(*places)
        value, error, _ = map(np.array, self.logarithm.in_floats(points))
        rough = ~self.is_accurate(value, error)
        if self._refines and rough.any() and self.logarithm.spec.expr.has(sp.Integral, ScoreCovariance):
            value[rough], error[rough], _ = self.logarithm.finer.in_floats(
                {s: x[rough] for s, x in points.items()}
            )
        return value - self.form.offset_at(points), error

    def is_accurate(self, value: Array, error: Array) -> Array:
        return np.asarray(error / scale(value) <= _PESSIMISM * self.tolerance)

    def __call__(self, *places: Array) -> Array:
        """Values that are accurate enough for a table, or else NaN."""
        values, errors = self.in_floats(*places)
        doubtful = ~self.is_accurate(values, errors)
        values[doubtful] = np.nan
        if self._refines and doubtful.any():
            points = {symbol: x[doubtful] for symbol, x in self._points(*places).items()}
            values[doubtful] = self.logarithm.in_balls(points) - self.form.offset_at(points)
        return values

    def zeros(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """Each difference u - v that the formula holds to a power, and that power.

        A prior vanishes where its law is not identifiable, as the skew normal's does at α = 0. No polynomial
        could follow the log of that.
        """
        found = []
        for axis, (span, number) in enumerate(zip(self.form.ranges, self.form.numbers, strict=True)):
            simple = simple_places(span)
            _, errors = self.in_floats(*self._along(axis, np.array([0.1, *simple.values()])))
            for value, place in (
                pair for pair, error in zip(simple.items(), errors[1:], strict=True) if error > 1e-3
            ):
                beside = self._along(axis, place + _BESIDE * np.array([-2, 2, -1, 1]))
                near, roughness = self.in_floats(*beside)
                near = near if roughness.max() < 1e-2 else self(*beside)
                power = (near[:2].mean() - near[2:].mean()) / math.log(2)
                if abs(2 * power - np.round(2 * power)) < 0.1 < abs(power):
                    found.append((number - value, sp.Rational(round(2 * power), 2)))
        return found

    def _along(self, axis: int, places: Array) -> list[Array]:
        """The places on one axis, with an arbitrary one on any other."""
        return [places if k == axis else np.full_like(places, 1.3) for k in range(len(self.form.numbers))]

    def affordable(self, boxes: list[Box]) -> list[Box]:
        """As many of the boxes as there is work left for, among those that have an accurate corner."""
        corners = [[grid.ravel() for grid in np.meshgrid(*box)] for box in boxes]
        found = at_each(lambda *places: np.isfinite(self(*places)), corners)
        kept = [box for box, accurate in zip(boxes, found, strict=True) if accurate.any()]
        kept = sorted(kept, key=reach)[: self.logarithm.affordable_boxes]
        self.logarithm.affordable_boxes -= len(kept)
        return kept

    def doubtful(self, boxes: list[Box]) -> list[Box]:
        """The boxes that need a table, while there is work left to make one."""

        def probes(box: Box) -> list[Array]:
            grids = [
                np.append(np.linspace(low, high, 9)[1:-1] + 0.01, [s for s in simple if low <= s <= high])
                for (low, high), simple in zip(box, self._simple_places, strict=True)
            ]
            return [grid.ravel() for grid in np.meshgrid(*grids)]

        found = at_each(
            lambda *places: self.logarithm.in_floats(self._points(*places)).is_doubtful,
            list(map(probes, boxes)),
        )
        return [
            box for box, doubts in zip(boxes, found, strict=True) if doubts.any() and self.logarithm.work > 0
        ]

    @cached_property
    def _simple_places(self) -> list[list[float]]:
        return [list(simple_places(span).values()) for span in self.form.ranges]


def simple_places(span: Range) -> dict[sp.Expr, float]:
    """The simple values inside the range, and their places on its axis."""
    inside = [] if span.bound_symbols else [x for x in _SIMPLE_VALUES if span.low < x < span.high]
    return {x: float(coordinate(span, x)) for x in inside}
