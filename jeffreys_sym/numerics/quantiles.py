"""Quantiles of a density that is known only by its values: for one density, or for a different one in each row.

The variable is a coordinate t in [−REACH, REACH] in which the tails fall fast. The caller maps its range to that.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.density_table import DensityTable
from jeffreys_sym.numerics.wide import Array

REACH = 12.0
LogDensities = Callable[[Array, Array], Array]
"""From the numbers of some rows, and a row of points for each, to the log density at each point."""

# A window holds every point whose log density is within this of the top.
_FALL = 34.0
# The points at which a window is tested, each time that it shrinks.
_TRIALS = 25
# The degrees of the series that are tried in turn, and the size to which their coefficients must fall.
_DEGREES, _SERIES_ACCURACY = (64, 128, 256), 1e-11
# A table whose total is further than this from the known one has lost some mass.
_TOTAL_ACCURACY = 1e-8
# The points of the scan that finds what a window has lost.
_FINE_SCAN = 4001


def _windows(log_densities: LogDensities, rows: Array) -> tuple[Array, Array]:
    """For each row, the ends of an interval that holds the mass round the highest point and little else."""
    low, high = np.full(len(rows), -REACH), np.full(len(rows), REACH)
    active = np.arange(len(rows))
    while len(active):
        trials = np.linspace(low[active], high[active], _TRIALS, axis=1)
        logs = log_densities(rows[active], trials)
        inside = logs >= logs.max(axis=1, keepdims=True) - _FALL
        first, last = inside.argmax(axis=1), _TRIALS - 1 - inside[:, ::-1].argmax(axis=1)
        each = np.arange(len(active))
        low[active] = trials[each, np.maximum(first - 1, 0)]
        high[active] = trials[each, np.minimum(last + 1, _TRIALS - 1)]
        active = active[(last - first < _TRIALS // 2) & (high[active] - low[active] > 1e-13)]
    return low, high


def table_of(log_density: Callable[[Array], Array], log_total: float) -> DensityTable:
    """The table of one density. Its total is known, which shows whether all its peaks were found."""
    (low,), (high,) = _windows(lambda _, points: log_density(points), np.zeros(1, dtype=int))
    edges = np.linspace(low, high, 17)
    for scan in (edges, np.union1d(edges, np.linspace(-REACH, REACH, _FINE_SCAN))):
        table = DensityTable(log_density, scan, accuracy=1e-11)
        if abs(table.log_total - log_total) <= _TOTAL_ACCURACY + 1e-14 * abs(log_total):
            return table
    raise ConvergenceError(
        "We could not find all the mass of the prior: a peak is too narrow, or a tail too long.",
        "Narrow the ranges.",
    )


def quantiles_by_row(log_densities: LogDensities, log_totals: Array, levels: Array) -> Array:
    """Each row's quantile at its own level. Smooth densities share one pass, and any other gets a table."""
    rows, found = np.arange(len(levels)), np.empty(len(levels))
    low, high = _windows(log_densities, rows)
    for degree in _DEGREES:
        middle, half = (high + low)[rows] / 2, (high - low)[rows] / 2
        nodes = chebyshev.chebpts1(degree)
        logs = log_densities(rows, middle[:, None] + half[:, None] * nodes)
        values = np.exp(np.minimum(logs - log_totals[rows, None], 300)) * half[:, None]
        series = chebyshev.chebvander(nodes, degree - 1).T @ values.T * (2 / degree)
        series[0] /= 2
        integral = chebyshev.chebint(series, lbnd=-1)
        good = np.abs(series[-4:]).max(axis=0) < _SERIES_ACCURACY
        good &= np.abs(integral.sum(axis=0) - 1) < _TOTAL_ACCURACY + 1e-14 * np.abs(log_totals[rows])
        found[rows[good]] = middle[good] + half[good] * _inverted(
            series[:, good], integral[:, good], levels[rows[good]]
        )
        if not len(rows := rows[~good]):
            break
    for row in rows:
        table = table_of(
            lambda points, row=row: log_densities(np.array([row]), points.reshape(1, -1)).reshape(
                points.shape
            ),
            log_totals[row],
        )  # type: ignore[misc]
        found[row] = table.ppf(levels[row : row + 1])[0]
    return found


def _inverted(series: Array, integral: Array, levels: Array) -> Array:
    """Where each column's integral reaches its share of the whole, by Newton's method inside one step of a grid."""
    grid, each = chebyshev.chebpts2(2 * len(series)), np.arange(len(levels))
    heights = chebyshev.chebvander(grid, len(series)) @ integral
    wanted = levels * heights[-1]
    step = np.clip((heights < wanted).sum(axis=0), 1, len(grid) - 1)
    low, high, below, above = grid[step - 1], grid[step], heights[step - 1, each], heights[step, each]
    place = low + (high - low) * np.clip((wanted - below) / np.maximum(above - below, 1e-300), 0, 1)
    for _ in range(3):
        gap, density = (
            wanted - chebyshev.chebval(place, integral, tensor=False),
            chebyshev.chebval(place, series, tensor=False),
        )
        place = np.clip(place + gap / np.maximum(density, 1e-300), low, high)
    return place
