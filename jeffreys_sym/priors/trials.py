"""Numerical values of formulas at seeded points, with a seeded design where observations have their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.integration.sampling import Array, Points, concretely, sample
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.priors.masks import open_parts
from jeffreys_sym.results.formula import Content

SPARE_ROWS = 4


@dataclass(frozen=True)
class Trials:
    """The points share their known constants, so that only the parameters differ."""

    content: Content
    points: Points
    design: Points

    @staticmethod
    def of(content: Content, count: int, seed: int = 0, spread: float = 1.0) -> Trials | None:
        plan, known = content.observations, content.known.symbols
        where = S.true if content.conditions.has(sympy.Indexed) else content.conditions
        first = sample(content.known + content.params, 1, where, seed=seed)
        if first is None:
            return None
        values = {s: (sympy.Integer if s.is_integer else sympy.Rational)(float(first[s][0])) for s in known}
        where = S(where.xreplace(values))
        points = sample(content.params.xreplace(values), count, where, seed=seed, spread=spread)
        if points is None:
            return None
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

    @np.errstate(all="ignore")
    def values(self, exprs: Sequence[Expr]) -> Array:
        """One row for each point."""
        exprs = [concretely(S(expr)) for expr in exprs]
        parts = dict.fromkeys(
            p for e in exprs for p in open_parts(e) if p.has(sympy.Indexed, sympy.Determinant)
        )
        names = {part: Symbol(f"_part{k}", real=True) for k, part in enumerate(parts)}
        columns = {name: self._part(part) for part, name in names.items()}
        return evaluate([expr.xreplace(names) for expr in exprs], self.points | columns)

    def _part(self, part: Expr) -> Array:
        if isinstance(part, sympy.Determinant):
            determinants: Array = np.linalg.det(self.values(list(part.arg)).reshape(-1, *part.arg.shape))
            return determinants
        term = part.function.replace(lambda e: isinstance(e, sympy.Indexed), lambda e: e.base.label)
        rows, size = (len(next(iter(columns.values()))) for columns in (self.design, self.points))
        grid = {symbol: np.repeat(values, rows) for symbol, values in self.points.items()}
        grid |= {symbol: np.tile(values, size) for symbol, values in self.design.items()}
        sums: Array = evaluate([term], grid).reshape(size, rows).sum(axis=1)
        return sums

    def precisely(self, value: Any, row: int, digits: int) -> Any:
        """An `mpf`, or a matrix of them."""
        from jeffreys_sym.export.targets import to_mpmath

        content = self.content
        params = replace(content.params, constraints=())
        spec = replace(content, value=concretely(value), params=params, conditions=S.true).spec
        return to_mpmath(spec, digits)(*(self.design.get(s, self.points[s][row]) for s in spec.symbols))

    def place(self, row: int, symbols: Sequence[Symbol]) -> dict[Symbol, float]:
        return {symbol: float(self.points[symbol][row]) for symbol in symbols}
