"""What is integrated: several columns that share one density."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.quadrature.adaptive import Sample, Totals
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.panels import FAR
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
    def _trusted(self) -> float:
        """Inner integrals and rare functions give up sooner than the usual functions do."""
        is_fragile = self.has_inner_integrals or any(map(_is_by_element, reachable(self.roots, 1)))
        return 9.0 if is_fragile else FAR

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

    def sample(self, scope: GridValues, log_weight: Array) -> Sample:
        columns, sign, log = self.weighted(scope, log_weight)
        if not self.pairs:
            return Sample(columns, columns.log_abs(), trusted=self._trusted)
        roots, (first, second) = by_row(columns), self._pairs
        products = (roots.mantissa * sign)[first] * roots.mantissa[second]
        scale = roots.scale[first] + roots.scale[second]
        return Sample(Wide(products, scale), log[None], trusted=self._trusted)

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
