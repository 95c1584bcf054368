"""Integrals over a domain, one variable inside another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import itemgetter

import numpy as np

from jeffreys_sym.budget import TooLarge, spend
from jeffreys_sym.numerics.quadrature.adaptive import PanelValues, Totals, integrate_panels, no_totals
from jeffreys_sym.numerics.quadrature.axes import Axis
from jeffreys_sym.numerics.quadrature.cubature import cubature, is_smooth
from jeffreys_sym.numerics.quadrature.cutting import cuts
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.panels import Grid, Panels, cover
from jeffreys_sym.numerics.quadrature.remote import with_remote_edges
from jeffreys_sym.numerics.wide import Array, Wide, choose

_MOST_PANELS, _MOST_OUTER_PANELS, _MOST_INNER_PANELS = 1000, 150, 40
"""How far one integral is refined: by itself, and as the outer and the inner part of a joint one."""
_OUTER_NODES = 2048
"""The inner integrals that are computed at once, which bounds the memory."""
_LIMIT_LOGS = np.array([-1e6, -1e8])
"""The logs of the distances at which the limit of a singular term is taken, and must be the same."""
_LAST_SINGULAR_TERM = 1e6
"""Further out, a term with no value is a failure of float64."""
_PRODUCTS_PER_UNIT = 1500
"""How many values of a column can be formed and summed for one unit of the budget of work."""


def integrate(integrand: Integrand, axes: Sequence[Axis], scope: GridValues, tolerance: float) -> Totals:
    """The integrals over the axes, the first outermost, for each element of the scope."""
    if scope.size == 1 and is_smooth(integrand, axes):
        found = cubature(integrand, axes, scope, tolerance)
        if found is not None:
            return found
    if sum(not axis.integer for axis in axes) > 2:
        raise TooLarge
    low, high = axes[0].bounds(scope)
    backwards = high < low
    low, high = np.where(backwards & axes[0].signed, high, low), np.maximum(low, high)
    result = _between(integrand, axes, scope, low, high, tolerance)
    result.value[:, backwards] *= -1
    for part in result[:3]:
        part[:, np.isnan(low) | np.isnan(high)] = np.nan
    return result


def _between(
    integrand: Integrand, axes: Sequence[Axis], scope: GridValues, low: Array, high: Array, tolerance: float
) -> Totals:
    axis, is_joint = axes[0], len(axes) > 1 or scope.level > 0
    result, out_of_reach = no_totals(integrand.columns, scope.size), np.zeros(scope.size, dtype=bool)
    panels = cover(cuts(axis.marks, scope, low, high, axis.integer), axis.integer, is_joint or axis.lean)
    if not len(panels.owner):
        return result
    if not (is_joint or axis.integer):
        panels, out_of_reach = with_remote_edges(panels, axis.marks, scope)
    most = _MOST_INNER_PANELS if scope.level else _MOST_OUTER_PANELS if is_joint else _MOST_PANELS
    # The errors of a shaken run are not smooth, and no refinement would remove them.
    slack = np.ones(scope.size) if scope.shake is None else scope.spread(np.where(scope.shake, 100.0, 1.0))
    integrate_panels(
        partial(_inner_integrals, integrand, axes, scope, tolerance / 2)
        if len(axes) > 1
        else partial(_values, integrand, axis, scope),
        panels,
        result,
        integer=axis.integer,
        tolerances=tolerance * slack,
        most_panels=most + len(panels.owner) // scope.size,
    )
    result.error[:, out_of_reach] = np.inf
    return result


def _values(integrand: Integrand, axis: Axis, scope: GridValues, panels: Panels, nodes: Grid) -> PanelValues:
    spend(nodes.log_jacobian.size * integrand.columns / _PRODUCTS_PER_UNIT)
    inner = scope.inner(axis.variable, panels.owner, panels.anchor[:, None], nodes.offset, axis.integer)
    found = integrand.sample(inner, nodes.log_jacobian, (panels, nodes))
    return _with_limits(found, integrand, axis, inner) if axis.integer else found


def _inner_integrals(
    integrand: Integrand,
    axes: Sequence[Axis],
    scope: GridValues,
    tolerance: float,
    panels: Panels,
    nodes: Grid,
) -> PanelValues:
    """At each node of the first axis, the integrals over the others."""
    # A short sum fills its panel with nodes of no weight, which need no inner integral.
    used = np.broadcast_to(nodes.weights[..., 0] != 0, nodes.log_jacobian.shape)
    row = np.nonzero(used)[0]
    offset = nodes.offset.map(lambda array: array[used][:, None])
    step, results = 1 if is_smooth(integrand, axes[1:]) else _OUTER_NODES, []
    for start in range(0, len(row), step):
        part = slice(start, start + step)
        owner, anchor = panels.owner[row[part]], panels.anchor[row[part], None]
        inner = scope.inner(axes[0].variable, owner, anchor, offset.map(itemgetter(part)))
        results.append(integrate(integrand, axes[1:], inner, tolerance))
    position = np.cumsum(used).reshape(used.shape) - 1
    value, magnitude, error, scale = np.concatenate(results, axis=2)[:, :, position]
    scale = scale + nodes.log_jacobian
    return PanelValues(Wide(value, scale), np.log(magnitude[:1]) + scale[:1], magnitude, error)


def _with_limits(found: PanelValues, integrand: Integrand, axis: Axis, scope: GridValues) -> PanelValues:
    """The terms of a sum, with one that has no value, such as kᵇ log k at 0, as its limit from above."""
    k = scope[axis.variable].plain()
    missing = np.isnan(found.values.sign()) & (np.abs(k) < _LAST_SINGULAR_TERM)
    row, column = np.nonzero(missing.any(axis=0))
    if not 0 < len(row) < missing[0].size / 2:
        return found
    assert scope.parent is not None
    logs = np.broadcast_to(_LIMIT_LOGS, (len(row), 2))
    beside = scope.parent.inner(
        axis.variable, scope.owner[row], k[row, column, None], Wide(1 + 0 * logs, logs)
    )
    near, nearer = integrand.sample(beside, 0 * logs).values.plain().transpose(2, 0, 1)
    limits = np.full(missing.shape, np.nan)
    limits[:, row, column] = np.where(np.abs(near - nearer) <= 1e-12 * np.abs(nearer), nearer, np.nan)
    return found._replace(values=choose(missing, Wide(limits), found.values))
