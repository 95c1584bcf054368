"""What is integrated: several columns that share one density."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.quadrature.adaptive import PanelValues, Totals
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.panels import FAR, Grid, Panels
from jeffreys_sym.numerics.wide import (
    EPSILON,
    LOG_LIMIT,
    ONE,
    ZERO,
    Array,
    Wide,
    by_row,
    choose,
    stack,
)

_FRAGILE_FROM = 9.0
"""The |log d| beyond which inner integrals and rare functions may give up, which is sooner than the usual ones do."""
_LOG_OF_LARGEST = 600.0
"""Beyond this |log|, digits that cancel can no longer be recovered."""
_LOG_OF_LAST_COUNT = 30.0
"""Beyond this log d, a difference such as F(k + 1) − F(k) has hardly a digit."""


@dataclass(frozen=True)
class Integrand:
    """The density times each factor, or with `pairs`, times each product of two factors (i <= k)."""

    density: Node
    factors: tuple[Node, ...]
    pairs: bool = False

    @property
    def columns(self) -> int:
        return len(self._pairs[0]) if self.pairs else len(self.factors)

    @property
    def roots(self) -> list[Node]:
        return [self.density, *self.factors]

    @cached_property
    def _pairs(self) -> Array:
        count = len(self.factors)
        return np.array([(i, k) for i in range(count) for k in range(i, count)]).T

    @cached_property
    def has_inner_integrals(self) -> bool:
        return any(node.op == "nested" for node in reachable(self.roots, 1))

    @cached_property
    def _is_fragile(self) -> bool:
        return self.has_inner_integrals or any(map(_is_by_element, reachable(self.roots, 1)))

    def _excused(self, largest_scale: Array, panels: Panels, nodes: Grid) -> Array:
        """Where a missing value may be a failure of float64, which does not matter if all around it is negligible.

        That is so far out, and in any tail where a step has left the range of floats or counts cannot be told apart.
        """
        log = nodes.log_distance
        is_extreme = (largest_scale > _LOG_OF_LARGEST) | (log > _LOG_OF_LAST_COUNT)
        is_far = np.abs(log) > (_FRAGILE_FROM if self._is_fragile else FAR)
        return is_far | (is_extreme & (log > panels.tail_from[:, None]))

    def weighted(self, scope: GridValues, log_weight: Array) -> tuple[Wide, Array, Array]:
        """Each factor times the weighted density (for pairs, its root); and that density's sign and log."""
        density = scope[self.density] * Wide(ONE.mantissa, log_weight)
        log = density.log_abs()
        weight = Wide(ONE.mantissa, log / 2) if self.pairs else density
        columns = stack([weight * scope[factor] for factor in self.factors], scope.shape)
        # Where there is no density, a factor need not exist.
        absent = log < -LOG_LIMIT / 1e10
        if absent.any():
            columns = choose(absent, ZERO, columns)
        return columns, np.sign(density.mantissa), log

    def sample(
        self, scope: GridValues, log_weight: Array, place: tuple[Panels, Grid] | None = None
    ) -> PanelValues:
        """The columns on a grid. With its `place` in the range, some of those that have no value are excused."""
        (columns, sign, log), excused = self.weighted(scope, log_weight), False
        if place is not None:
            largest = scope.largest_scale(self.roots)
            # Logs that were clipped add up to nonsense, which shows unless it is 0.
            is_nonsense = (largest > LOG_LIMIT / 1e10) & (columns.scale > LOG_LIMIT / 1e10)
            if (is_missing := is_nonsense | ~np.isfinite(columns.mantissa + columns.scale)).any():
                excused = self._excused(largest, *place)
                columns = choose(excused & is_missing, Wide(np.float64(np.nan)), columns)
        if not self.pairs:
            return PanelValues(columns, columns.log_abs(), excused=excused)
        roots, (first, second) = by_row(columns), self._pairs
        products = (roots.mantissa * sign)[first] * roots.mantissa[second]
        scale = roots.scale[first] + roots.scale[second]
        return PanelValues(Wide(products, scale), log[None], excused=excused)

    def with_rounding(self, totals: Totals, scope: GridValues) -> Totals:
        """Add the error of a score that is a small difference of large terms, which no refinement shows."""
        if not self.pairs:
            return totals
        shift = 8 * EPSILON * np.array([_constant_size(factor, scope) for factor in self.factors])
        first, second = self._pairs
        mass, left, right = (Wide(totals.magnitude[i], totals.scale[i]) for i in (0, first, second))
        left_shift, right_shift = Wide(shift[first]), Wide(shift[second])
        extra = left_shift * (right + right_shift * mass) + right_shift * left
        return totals._replace(error=totals.error + extra.scaled_to(totals.scale))

    def summed(self, scope: GridValues, log_weight: Array) -> tuple[Array, Array, Array]:
        """Each column's sum over the whole grid, the sum of its sizes, and the scale of both."""
        columns, sign, _ = self.weighted(scope, log_weight)
        scaled = by_row(columns.map(lambda array: array.reshape(len(array), -1)))
        rows, sizes, scale = scaled.mantissa, np.abs(scaled.mantissa), scaled.scale[:, 0]
        if not self.pairs:
            return rows.sum(axis=1), sizes.sum(axis=1), scale
        first, second = self._pairs
        products = (rows * scope.spread(sign)) @ rows.T
        return products[first, second], (sizes @ sizes.T)[first, second], scale[first] + scale[second]


def _is_by_element(node: Node) -> bool:
    return node.op == "custom" or (node.operation.ball is not None and node.operation.wide is None)


def _constant_size(score: Node, scope: GridValues) -> Array:
    """The sum of the sizes of a score's terms that are free of the variables."""
    if score.op == "rough add":
        return _constant_size(score.args[0], scope) + _constant_size(score.args[1], scope)
    return np.abs(scope.flat(score)) if score.level == 0 else np.zeros(scope.size)
