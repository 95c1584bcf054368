"""What is integrated: several columns that share one density."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys_sym.numerics.quadrature.adaptive import Sample
from jeffreys_sym.numerics.quadrature.graph import Node
from jeffreys_sym.numerics.quadrature.scope import Scope
from jeffreys_sym.numerics.quadrature.wide import LOG_LIMIT, ONE, ZERO, Array, Wide, by_row, choose, stack


@dataclass(frozen=True)
class Integrand:
    """The density times each factor, or with `pairs`, times each product of two factors (i <= k)."""

    density: Node
    factors: tuple[Node, ...]
    pairs: bool = False

    @property
    def columns(self) -> int:
        return len(self._pairs[0]) if self.pairs else len(self.factors)

    @cached_property
    def _pairs(self) -> Array:
        count = len(self.factors)
        return np.array([(i, k) for i in range(count) for k in range(i, count)]).T

    def weighted(self, scope: Scope, log_weight: Array) -> tuple[Wide, Array, Array]:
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

    def sample(self, scope: Scope, log_weight: Array) -> Sample:
        columns, sign, log = self.weighted(scope, log_weight)
        if not self.pairs:
            return Sample(columns, columns.log_abs())
        roots, (first, second) = by_row(columns), self._pairs
        products = (roots.mantissa * sign)[first] * roots.mantissa[second]
        return Sample(Wide(products, roots.scale[first] + roots.scale[second]), log[None])

    def summed(self, scope: Scope, log_weight: Array) -> tuple[Array, Array, Array]:
        """Each column's sum over the whole grid, the sum of its sizes, and the scale of both."""
        columns, sign, _ = self.weighted(scope, log_weight)
        scaled = by_row(columns.map(lambda array: array.reshape(len(array), -1)))
        rows, sizes, scale = scaled.mantissa, np.abs(scaled.mantissa), scaled.scale[:, 0]
        if not self.pairs:
            return rows.sum(axis=1), sizes.sum(axis=1), scale
        first, second = self._pairs
        products = (rows * scope.spread(sign)) @ rows.T
        return products[first, second], (sizes @ sizes.T)[first, second], scale[first] + scale[second]
