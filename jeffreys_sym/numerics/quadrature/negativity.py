"""Looking for a place where a density is not one."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.quadrature.cutting import cuts
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.interface import Points, columns_of
from jeffreys_sym.numerics.quadrature.panels import cover, grid
from jeffreys_sym.numerics.quadrature.problems import Problem, problem, root_scope
from jeffreys_sym.numerics.wide import Array, Wide

_MOST_NODES = 60_000
"""At each point, over all the variables together. It keeps the search quick for a joint law."""
_REACH = 28.0
"""The largest |log| of a distance from a landmark at which a sign is believed."""


@np.errstate(all="ignore")
def negative_at(density: Expr, over: Domain, points: Points) -> dict[Symbol, float] | None:
    """Values of all the symbols at which the density is clearly negative or not real, if we find any."""
    task = problem(S(density), over, (S.One,), None, ())
    values, count = columns_of(points)
    step = 32 if len(task.axes) < 2 else 1
    for start in range(0, count, step):
        scope, oddness = _search_grid(task, root_scope(task.given, values, slice(start, start + step), count))
        if not scope.size:
            continue
        value = scope[task.integrand.density]
        negative = (value.sign() < 0) & (value.log_abs() > _log_size(task.integrand.density, scope, {}) - 20)
        wrong = scope.spread(negative | (np.isnan(value.sign()) & _is_complex(task.integrand.density, scope)))
        candidates = np.flatnonzero(wrong & (oddness < _REACH))
        if len(candidates):
            return _witness(task, scope, candidates[oddness[candidates].argmin()], values, start)
    return None


def _search_grid(task: Problem, scope: GridValues) -> tuple[GridValues, Array]:
    """The innermost scope, and for each of its elements how extreme its distances from the landmarks are."""
    oddness = np.zeros(scope.size)
    for axis in task.axes:
        low, high = axis.bounds(scope)
        panels = cover(cuts(axis.marks, scope, low, np.maximum(low, high), axis.integer), axis.integer)
        nodes = grid(panels, axis.integer)
        row, column = np.nonzero(np.abs(nodes.log_distance) < _REACH)
        most = scope.size * _MOST_NODES ** (1 / len(task.axes))
        if len(row) > most:
            # Moderate distances are favoured; the seed keeps the answer the same from run to run.
            luck = np.random.default_rng(0).random(len(row)) * (1 + np.abs(nodes.log_distance[row, column]))
            chosen = np.argsort(luck)[: int(most)]
            row, column = row[chosen], column[chosen]
        oddness = np.maximum(oddness[panels.owner[row]], np.abs(nodes.log_distance[row, column]))
        offset = Wide(nodes.offset.plain()[row, column, None])
        scope = scope.inner(axis.variable, panels.owner[row], panels.anchor[row, None], offset)
    return scope, oddness


def _log_size(node: Node, scope: GridValues, known: dict[Node, Array]) -> Array:
    """The log of what the value would be if no terms cancelled: rounding errors are a share of this."""
    if node not in known:
        if node.op in ("add", "mul"):
            first, second = (_log_size(arg, scope, known) for arg in node.args)
            known[node] = first + second if node.op == "mul" else np.maximum(first, second)
        elif node.op == "where":
            sizes = [_log_size(arg, scope, known) for arg in node.args[1:]]
            known[node] = np.where(scope[node.args[0]].mantissa != 0, *sizes)
        else:
            known[node] = scope[node].log_abs()
    return known[node]


def _is_complex(density: Node, scope: GridValues) -> Array:
    """Where a NaN comes from outside a function's domain, and not from 0/0 or a failed evaluation."""
    found = np.False_
    for node in reachable([density]):
        if node.op == "pow" or node.operation.has_cut:
            argument = node.args[0 if node.op == "pow" else -1]
            outside = scope[argument].sign() < 0
            outside = outside & (scope[argument].log_abs() > _log_size(argument, scope, {}) - 20)
        elif node.op in ("asin", "acos"):
            outside = scope[node.args[0]].log_abs() > 1e-9
        elif node.op == "custom":
            outside = np.all(np.broadcast_arrays(True, *(scope[a].log_abs() < 5 for a in node.args)), axis=0)
        else:
            continue
        found = found | (outside & np.isnan(scope[node].sign()))
    return found


def _witness(
    task: Problem, scope: GridValues, index: int, values: Mapping[Symbol, Wide], start: int
) -> dict[Symbol, float]:
    place = {}
    for axis in reversed(task.axes):
        assert scope.parent is not None
        place[axis.variable.data] = float(scope.flat(axis.variable)[index])
        index, scope = scope.owner[index], scope.parent
    given = {symbol: float(column.mantissa[start + index]) for symbol, column in values.items()}
    return dict(reversed(place.items())) | {s: value for s, value in given.items() if s not in place}
