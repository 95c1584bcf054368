"""Integrals over a domain, one variable inside another."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from jeffreys_sym.numerics.quadrature.adaptive import Sample, Totals, integrate_panels, no_totals
from jeffreys_sym.numerics.quadrature.axes import Axis, Budget, OutOfBudgetError
from jeffreys_sym.numerics.quadrature.cubature import cubature, is_smooth
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.landmarks import cuts
from jeffreys_sym.numerics.quadrature.panels import Grid, Panels, cover
from jeffreys_sym.numerics.quadrature.remote import with_remote_edges
from jeffreys_sym.numerics.wide import Wide

_OUTER_NODES = 2048


def integrate(
    integrand: Integrand, axes: Sequence[Axis], scope: GridValues, tolerance: float, budget: Budget
) -> Totals:
    """The integrals over the axes, the first outermost, for each element of the scope."""
    axis, inner_axes = axes[0], axes[1:]
    if scope.size == 1 and is_smooth(integrand, axes):
        found = cubature(integrand, axes, scope, tolerance, budget)
        if found is not None:
            return found
    if sum(not each.integer for each in axes) > 2:
        raise OutOfBudgetError
    one_by_one = is_smooth(integrand, inner_axes)
    joint = bool(inner_axes) or scope.level > 0

    def sample(panels: Panels, nodes: Grid) -> Sample:
        if not inner_axes:
            budget.spend(nodes.log_jacobian.size * (0.5 + integrand.columns / 15))
            inner = scope.inner(
                axis.variable, panels.owner, panels.anchor[:, None], nodes.offset, axis.integer
            )
            return integrand.sample(inner, nodes.log_jacobian)
        # A short sum fills its panel with nodes of no weight, which need no inner integral.
        used = np.broadcast_to(nodes.weights[..., 0] != 0, nodes.log_jacobian.shape)
        row = np.nonzero(used)[0]
        offset = nodes.offset.map(lambda array: array[used][:, None])
        step, found = 1 if one_by_one else _OUTER_NODES, []
        for start in range(0, len(row), step):
            part = slice(start, start + step)
            owner, anchor = panels.owner[row[part]], panels.anchor[row[part], None]
            inner = scope.inner(axis.variable, owner, anchor, offset.map(itemgetter(part)))
            found.append(integrate(integrand, inner_axes, inner, tolerance / 2, budget))
        position = np.cumsum(used).reshape(used.shape) - 1
        value, magnitude, error, scale = np.concatenate(found, axis=2)[:, :, position]
        scale = scale + nodes.log_jacobian
        return Sample(Wide(value, scale), np.log(magnitude[:1]) + scale[:1], magnitude, error)

    low, high = axis.bounds(scope)
    backwards = high < low
    if backwards.any():
        low, high = np.where(backwards & axis.signed, high, low), np.maximum(low, high)
    result = no_totals(integrand.columns, scope.size)
    panels = cover(cuts(axis.marks, scope, low, high, axis.integer), axis.integer, lean=joint)
    if len(panels.owner):
        if not (joint or axis.integer):
            panels = with_remote_edges(panels, axis.marks, scope)
        most = (40 if scope.level else 150) if joint else 1000
        most += len(panels.owner) // scope.size
        # The errors of a shaken run are not smooth, and no refinement would remove them.
        slack = (
            np.ones(scope.size) if scope.shake is None else scope.spread(np.where(scope.shake, 100.0, 1.0))
        )
        integrate_panels(
            sample, panels, result, integer=axis.integer, tolerances=tolerance * slack, most_panels=most
        )
    result.value[:, backwards] *= -1
    for part in result[:3]:
        part[:, np.isnan(low) | np.isnan(high)] = np.nan
    return result
