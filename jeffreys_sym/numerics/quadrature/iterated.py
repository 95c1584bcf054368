"""Integrals over a domain, one variable inside another."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from jeffreys_sym.budget import TooLarge, spend
from jeffreys_sym.numerics.quadrature.adaptive import Sample, Totals, integrate_panels, no_totals
from jeffreys_sym.numerics.quadrature.axes import Axis
from jeffreys_sym.numerics.quadrature.cubature import cubature, is_smooth
from jeffreys_sym.numerics.quadrature.cutting import cuts
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.panels import Grid, Panels, cover
from jeffreys_sym.numerics.quadrature.remote import with_remote_edges
from jeffreys_sym.numerics.wide import Wide

_OUTER_NODES = 2048
"""The inner integrals that are computed at once, which bounds the memory."""
_PRODUCTS_PER_UNIT = 1500
"""How many values of a column can be formed and summed for one unit of the budget of work."""


def integrate(integrand: Integrand, axes: Sequence[Axis], scope: GridValues, tolerance: float) -> Totals:
    """The integrals over the axes, the first outermost, for each element of the scope."""
    axis, inner_axes = axes[0], axes[1:]
    if scope.size == 1 and is_smooth(integrand, axes):
        found = cubature(integrand, axes, scope, tolerance)
        if found is not None:
            return found
    if sum(not each.integer for each in axes) > 2:
        raise TooLarge
    one_by_one = is_smooth(integrand, inner_axes)
    joint = bool(inner_axes) or scope.level > 0

    def sample(panels: Panels, nodes: Grid) -> Sample:
        if not inner_axes:
            spend(nodes.log_jacobian.size * integrand.columns / _PRODUCTS_PER_UNIT)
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
            found.append(integrate(integrand, inner_axes, inner, tolerance / 2))
        position = np.cumsum(used).reshape(used.shape) - 1
        value, magnitude, error, scale = np.concatenate(found, axis=2)[:, :, position]
        scale = scale + nodes.log_jacobian
        return Sample(Wide(value, scale), np.log(magnitude[:1]) + scale[:1], magnitude, error)

    low, high = axis.bounds(scope)
    backwards = high < low
    if backwards.any():
        low, high = np.where(backwards & axis.signed, high, low), np.maximum(low, high)
    result, out_of_reach = no_totals(integrand.columns, scope.size), np.zeros(scope.size, dtype=bool)
    panels = cover(cuts(axis.marks, scope, low, high, axis.integer), axis.integer, lean=joint)
    if len(panels.owner):
        if not (joint or axis.integer):
            panels, out_of_reach = with_remote_edges(panels, axis.marks, scope)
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
    result.error[:, out_of_reach] = np.inf
    for part in result[:3]:
        part[:, np.isnan(low) | np.isnan(high)] = np.nan
    return result
