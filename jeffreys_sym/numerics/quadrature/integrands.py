"""What is integrated: several columns that share one density."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from jeffreys_sym.numerics.quadrature.adaptive import Sample
from jeffreys_sym.numerics.quadrature.graph import Node
from jeffreys_sym.numerics.quadrature.scope import Scope
from jeffreys_sym.numerics.quadrature.wide import LOG_LIMIT, ZERO, Array, Wide, by_row, choose, stack


@dataclass(frozen=True)
class Integrand:
    """The density times each factor, or with `pairs`, times each product of two factors (i <= k)."""

    density: Node
    factors: tuple[Node, ...]
    pairs: bool = False

    @property
    def columns(self) -> int:
        count = len(self.factors)
        return count * (count + 1) // 2 if self.pairs else count

    def sample(self, scope: Scope, log_weight: Array) -> Sample:
        density = scope[self.density] * Wide(np.float64(1.0), log_weight)
        log = density.log_abs()
        weight = Wide(np.float64(1.0), log / 2) if self.pairs else density
        columns = stack([weight * scope[factor] for factor in self.factors], scope.shape)
        # Where there is no density, a factor need not exist.
        absent = log < -LOG_LIMIT / 1e10
        if absent.any():
            columns = choose(absent, ZERO, columns)
        if not self.pairs:
            return Sample(columns, columns.log_abs())
        roots = by_row(columns)
        first, second = np.array(
            [(i, k) for i in range(len(self.factors)) for k in range(i, len(self.factors))]
        ).T
        products = (roots.mantissa * np.sign(density.mantissa))[first] * roots.mantissa[second]
        return Sample(Wide(products, roots.scale[first] + roots.scale[second]), log[None])
