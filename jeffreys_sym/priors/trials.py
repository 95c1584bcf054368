"""Numerical values of formulas at seeded points, with a seeded design where observations have their own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy
from flint import arb
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import field_over
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.calculus.sampling import Points, concretely, sample
from jeffreys_sym.errors import JeffreysError
from jeffreys_sym.laws.regions import nested
from jeffreys_sym.numerics.balls.ball_values import NotReal, Point, SingularPoint, precision
from jeffreys_sym.numerics.plan.float_integrals import float_estimate, switches
from jeffreys_sym.priors.masks import OPEN, per_row
from jeffreys_sym.results.formula import FormulaData

SPARE_ROWS = MOST_CORNERS = 4
BITS = 320
# A quadrature's error is an estimate, so it is taken generously.
CAUTION, QUADRATURE_FLOOR = 16, 1e-12


def enclosure(expr: Expr, values: Mapping[Symbol, float | arb], design: Points | None = None) -> arb:
    """A ball around the value, however its terms cancel. It is NaN where there is no real value.

    Integrals enter with the errors of their quadratures. Comparisons of balls are true only if they are certain.
    """
    columns = design or {}

    def accumulate(point: Point, part: Expr) -> arb:
        if part.has(sympy.Indexed):
            term = per_row(part.function)
            return sum((row(term) for row in rows), arb(0))
        symbols = list(part.free_symbols)
        value, error, size = map(float, float_estimate(part, symbols, *(float(point(s)) for s in symbols)))
        return arb(value, CAUTION * error + QUADRATURE_FLOOR * size) if np.isfinite(error) else arb.nan()

    with precision(BITS), np.errstate(all="ignore"), suppress(NotReal, SingularPoint, JeffreysError):
        whole = Point({s: v if isinstance(v, arb) else arb(float(v)) for s, v in values.items()}, accumulate)
        rows = [
            whole.at(dict(zip(columns, map(arb, row), strict=True)))
            for row in zip(*columns.values(), strict=True)
        ]
        return arb(whole(concretely(expr)))
    return arb.nan()


def _branches(value: Any, constants: Mapping[Symbol, Expr], params: Domain) -> list[Domain]:
    """The regions that a formula's conditions mark out, which may be too far or too narrow to hit by chance."""
    gaps = {gap.xreplace(constants) for gap in switches(value) if not gap.has(AppliedUndef, *OPEN)}
    own = sorted((gap for gap in gaps if gap.free_symbols <= {*params.symbols}), key=sympy.default_sort_key)
    regions = [params]
    for gap in own[:MOST_CORNERS]:
        sides = [region.where([side * gap]) for region in regions for side in (1, -1)]
        regions = []
        for side in sides:
            with suppress(*DOUBTS):
                field_over(side)
                regions.append(nested(side, Domain(), [span.symbol for span in params.nested()]))
    return regions if own else []


@dataclass(frozen=True)
class Trials:
    """The points share their known constants, so that only the parameters differ."""

    content: FormulaData
    points: Points
    design: Points

    @staticmethod
    def of(
        content: FormulaData, count: int, seed: int = 0, spread: float = 1.0, by_branch: bool = False
    ) -> Trials | None:
        """There are `count` points, and with `by_branch` as many again on each branch of the formula."""
        plan, known = content.observations, content.known.symbols
        where = S.true if content.conditions.has(sympy.Indexed) else content.conditions
        first = sample(content.known + content.params, 1, where, seed=seed)
        if first is None:
            return None
        values = {s: (sympy.Integer if s.is_integer else sympy.Rational)(float(first[s][0])) for s in known}
        where = S(where.xreplace(values))
        params = content.params.xreplace(values)
        regions = [params, *(_branches(content.value, values, params) if by_branch else ())]
        batches = [b for region in regions if (b := sample(region, count, where, seed=seed, spread=spread))]
        if not batches:
            return None
        points = {symbol: np.concatenate([batch[symbol] for batch in batches]) for symbol in batches[0]}
        size = len(points[content.params.symbols[0]])
        points |= {symbol: np.full(size, first[symbol][0]) for symbol in known}
        if plan is None:
            return Trials(content, points, {})
        rows = int(plan.count) if plan.count.is_Integer else 2 * len(content.params.ranges) + SPARE_ROWS
        own = content.known.parted(plan.varying)[0].xreplace(
            {s: values[s] for s in known if s not in plan.varying}
        )
        design = sample(own, min(rows, 400), seed=seed + 1)
        if design is None:
            return None
        counts = dict.fromkeys(plan.count.free_symbols, np.full(size, float(rows)))
        return Trials(content, points | counts, design)

    def __len__(self) -> int:
        return len(next(iter(self.points.values())))

    def enclosure(self, expr: Expr, row: int) -> arb:
        return enclosure(expr, self.place(row, list(self.points)), self.design)

    def precisely(self, value: Any, row: int, digits: int) -> Any:
        """An `mpf`, or a matrix of them."""
        from jeffreys_sym.codegen.targets import to_mpmath

        content = self.content
        params = replace(content.params, constraints=())
        spec = replace(content, value=concretely(value), params=params, conditions=S.true).spec
        return to_mpmath(spec, digits)(*(self.design.get(s, self.points[s][row]) for s in spec.symbols))

    def place(self, row: int, symbols: Sequence[Symbol]) -> dict[Symbol, float]:
        return {symbol: float(self.points[symbol][row]) for symbol in symbols}
