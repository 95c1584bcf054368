"""Integrals over a domain, one variable inside another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jeffreys_sym.numerics.quadrature.adaptive import Sample, Totals, integrate_panels, no_totals
from jeffreys_sym.numerics.quadrature.graph import Node
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks, cuts
from jeffreys_sym.numerics.quadrature.panels import Grid, Panels, cover
from jeffreys_sym.numerics.quadrature.scope import Scope
from jeffreys_sym.numerics.quadrature.wide import Array, Wide


@dataclass(frozen=True)
class Axis:
    """One variable's range."""

    variable: Node
    low: Node
    high: Node
    integer: bool
    marks: Landmarks
    signed: bool
    """Bounds in the wrong order negate the result, as in SymPy, and do not mean an empty range."""

    def bounds(self, scope: Scope) -> tuple[Array, Array]:
        """For integers, the first that is in the range and the first that is past it."""
        low, high = scope.flat(self.low), scope.flat(self.high)
        return (np.ceil(low - 1e-9), np.floor(high + 1e-9) + 1) if self.integer else (low, high)


class OutOfBudgetError(Exception):
    """The integral would take too long."""


@dataclass
class Budget:
    """How many more values of the integrand may be computed."""

    left: float

    def spend(self, count: int) -> None:
        self.left -= count
        if self.left < 0:
            raise OutOfBudgetError


def integrate(
    integrand: Integrand, axes: Sequence[Axis], scope: Scope, tolerance: float, budget: Budget
) -> Totals:
    """The integrals over the axes, the first outermost, for each element of the scope."""
    axis, inner_axes = axes[0], axes[1:]
    joint = bool(inner_axes) or scope.level > 0

    def sample(panels: Panels, nodes: Grid) -> Sample:
        inner = scope.inner(axis.variable, panels.owner, panels.anchor[:, None], nodes.offset)
        if not inner_axes:
            budget.spend(inner.size)
            return integrand.sample(inner, nodes.log_jacobian)
        totals = integrate(integrand, inner_axes, inner, tolerance / 4, budget)
        value, magnitude, error, scale = (part.reshape(-1, *inner.shape) for part in totals)
        scale = scale + nodes.log_jacobian
        return Sample(Wide(value, scale), np.log(magnitude[:1]) + scale[:1], magnitude, error)

    low, high = axis.bounds(scope)
    backwards = high < low
    if backwards.any():
        low, high = np.where(backwards & axis.signed, high, low), np.maximum(low, high)
    result = no_totals(integrand.columns, scope.size)
    panels = cover(cuts(axis.marks, scope, low, high, axis.integer), axis.integer, lean=joint)
    if len(panels.owner):
        most = (40 if scope.level else 150) if joint else 1000
        most += len(panels.owner) // scope.size
        integrate_panels(sample, panels, result, integer=axis.integer, tolerance=tolerance, most_panels=most)
    result.value[:, backwards] *= -1
    for part in result[:3]:
        part[:, np.isnan(low) | np.isnan(high)] = np.nan
    return result
