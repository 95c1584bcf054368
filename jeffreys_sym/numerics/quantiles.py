"""Quantiles of a density that is known only by its values: for one density, or for a different one in each row.

The variable is a coordinate t in which the tails fall fast. The caller maps its range to that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.density_table import DensityTable
from jeffreys_sym.numerics.tensor_series import coefficients
from jeffreys_sym.numerics.wide import Array

Rows = NDArray[np.intp]
LogDensities = Callable[[Rows, Array], Array]
"""From the numbers of some rows, and a row of points for each, to the log density at each point."""

# The half-widths that a window grows through. Far values are slow to compute, so they wait until they matter.
_REACHES = (3.0, 4.5, 6.0, 8.0, 12.0)
# A window holds every point whose log density is within this of the top.
_FALL = 34.0
# The points at which a window is tested, each time that it changes.
_TRIALS = 25
# The degrees of the series that are tried in turn, and the size to which their coefficients must fall.
_DEGREES, _SERIES_ACCURACY = (64, 128, 256), 1e-12
# A table whose total is further than this from the known one has lost some mass.
_TOTAL_ACCURACY = 5e-9
# The points of the scans for peaks that a window has lost, and the most peaks that one scan follows up.
_SCANS, _MOST_PEAKS = (2_001, 200_001), 50


def _significant(log_densities: LogDensities, rows: Rows, low: Array, high: Array) -> tuple[Array, Array]:
    """Evenly spaced points in each row's window, and whether the density at each is near its top."""
    trials = np.linspace(low, high, _TRIALS, axis=1)
    logs = log_densities(rows, trials)
    return trials, logs >= logs.max(axis=1, keepdims=True) - _FALL


def _windows(log_densities: LogDensities, count: int) -> tuple[Array, Array]:
    """For each row, the ends of an interval that holds the mass round the highest point and little else."""
    rows, ends = np.arange(count), np.tile([-_REACHES[0], _REACHES[0]], (count, 1))
    for reach in _REACHES[1:]:
        is_open = _significant(log_densities, rows, ends[rows, 0], ends[rows, 1])[1][:, [0, -1]]
        ends[rows] = np.where(is_open, [-reach, reach], ends[rows])
        if not len(rows := rows[is_open.any(axis=1)]):
            break
    return _shrunk(log_densities, ends[:, 0], ends[:, 1])


def _shrunk(log_densities: LogDensities, low: Array, high: Array) -> tuple[Array, Array]:
    low, high, rows = low.copy(), high.copy(), np.arange(len(low))
    while len(rows):
        trials, inside = _significant(log_densities, rows, low[rows], high[rows])
        first, last = inside.argmax(axis=1), _TRIALS - 1 - inside[:, ::-1].argmax(axis=1)
        each = np.arange(len(rows))
        low[rows] = trials[each, np.maximum(first - 1, 0)]
        high[rows] = trials[each, np.minimum(last + 1, _TRIALS - 1)]
        rows = rows[(last - first < _TRIALS // 2) & (high[rows] - low[rows] > 1e-13)]
    return low, high


def _edges(log_density: Callable[[Array], Array]) -> Iterator[Array]:
    """The edges of panels: round the highest peak, and then also round each peak that ever finer scans show."""

    def log_densities(_: Rows, points: Array) -> Array:
        return log_density(points)

    edges = np.linspace(*_windows(log_densities, 1), 17).ravel()
    yield edges
    for count in _SCANS:
        scan = np.linspace(min(edges[0], -_REACHES[1]), max(edges[-1], _REACHES[1]), count)
        logs = log_density(scan)
        peaks = np.flatnonzero((logs[1:-1] > logs[:-2]) & (logs[1:-1] >= logs[2:]))
        peaks = peaks[np.argsort(-logs[peaks + 1])[:_MOST_PEAKS]]
        low, high = _shrunk(log_densities, scan[peaks], scan[peaks + 2])
        # Panels that double in width lead from each peak out to the coarse ones.
        steps = np.outer(high - low, 2.0 ** np.arange(-4, 40))
        near = ((low + high)[:, None] / 2 + np.hstack([steps, -steps])).ravel()
        edges = np.union1d(np.append(edges, scan[:: count // 50]), near[(near > scan[0]) & (near < scan[-1])])
        yield edges


def table_of(log_density: Callable[[Array], Array], log_total: float) -> DensityTable:
    """The table of one density. Its total is known, which shows whether all its peaks were found."""
    for edges in _edges(log_density):
        table = DensityTable(log_density, edges)
        if abs(table.log_total - log_total) <= _TOTAL_ACCURACY + 1e-14 * abs(log_total):
            return table
    raise ConvergenceError(
        "We could not find all the mass of the prior: a peak is too narrow, or a tail too long.",
        "Narrow the ranges with within().",
    )


def quantiles_by_row(log_densities: LogDensities, log_totals: Array, levels: Array) -> Array:
    """Each row's quantiles at its own row of levels. Smooth densities share one pass, and any other gets a table."""
    rows, found = np.arange(len(levels)), np.empty(levels.shape)
    low, high = _windows(log_densities, len(rows))
    for degree in _DEGREES:
        middle, half = (high + low)[rows, None] / 2, (high - low)[rows, None] / 2
        logs = log_densities(rows, middle + half * chebyshev.chebpts1(degree))
        series = coefficients((np.exp(np.minimum(logs - log_totals[rows, None], 300)) * half).T)
        integral, rounding = chebyshev.chebint(series, lbnd=-1), 1e-14 * np.abs(log_totals[rows])
        good = np.abs(series[-4:]).max(axis=0) < _SERIES_ACCURACY + rounding
        good &= np.abs(integral.sum(axis=0) - 1) < _TOTAL_ACCURACY + rounding
        places = inverted(series[:, good], integral[:, good], levels[rows[good]].T).T
        found[rows[good]] = middle[good] + half[good] * places
        if not len(rows := rows[~good]):
            break
    for row in map(int, rows):
        found[row] = table_of(partial(_in_row, log_densities, row), log_totals[row]).ppf(levels[row])
    return found


def _in_row(log_densities: LogDensities, row: int, points: Array) -> Array:
    return log_densities(np.array([row]), points.reshape(1, -1)).reshape(points.shape)


def inverted(series: Array, integral: Array, levels: Array) -> Array:
    """Where each column's integral reaches its shares of the whole, by Newton's method inside one step of a grid."""
    grid, each = chebyshev.chebpts2(4 * len(series)), np.arange(series.shape[1])
    heights = chebyshev.chebvander(grid, len(series)) @ integral
    wanted = levels * heights[-1]
    step = np.clip([(heights < own).sum(axis=0) for own in wanted], 1, len(grid) - 1)
    low, high, below, above = grid[step - 1], grid[step], heights[step - 1, each], heights[step, each]
    place = low + (high - low) * np.clip((wanted - below) / np.maximum(above - below, 1e-300), 0, 1)
    for _ in range(3):
        mass, density = (chebyshev.chebval(place, own, tensor=False) for own in (integral, series))
        place = np.clip(place + (wanted - mass) / np.maximum(density, 1e-300), low, high)
    return place
