"""The part of each range that a plot shows, chosen so that the function's shape can be seen.

A density with a finite total is shown where its mass is. Any other function is shown from the start of its range.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sympy import Symbol

from jeffreys_sym.display.sections import Array, Section, Window, default_window, midpoints
from jeffreys_sym.errors import ConvergenceError

_PROBE_POINTS, _OPEN_PROBE_POINTS = 120, 20
"""How many points look for the mass. An integral is dearer at each, and gets fewer."""
# How far from 1 a search for the mass goes, in powers of ten. Quadratures are slow at extreme arguments.
_DECADES, _OPEN_DECADES, _DECADES_WITH_DATA = 5, 2.5, 20
# Falls of the log of the mass from its peak: at the ends of a finite total, and where nothing is left to see.
_FALL_AT_ENDS, _FALL_TO_NOTHING = 2.0, 12.0
# A tail below this share of the peak would be drawn on the axis.
_FAINT = 0.01
# If a window is this many times as long as the way to the peak, a linear axis would squeeze the peak.
_LOG_AXIS_RATIO = 30
_MOST_ZOOMS = 12
"""A peak that is still too narrow to see after this many is drawn as it is."""


@dataclass(frozen=True)
class PlotAxis:
    """A window, and whether it is on a log scale."""

    low: float
    high: float
    is_log: bool = False
    holds_mass: bool = False
    """Whether it was chosen to hold a density's mass."""

    def points(self, count: int) -> Array:
        if self.is_log:
            return np.exp(midpoints((math.log(self.low), math.log(self.high)), count))
        return midpoints((self.low, self.high), count)


@dataclass(frozen=True)
class _Chart:
    """A range as the image of the whole line, on which each scale takes the same room."""

    low: float
    high: float

    @property
    def has_end(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)

    def __call__(self, t: Array) -> Array:
        if math.isfinite(self.high - self.low):
            return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-t)))
        if math.isfinite(self.low):
            return self.low + np.exp(t)
        return np.asarray(self.high - np.exp(-t) if math.isfinite(self.high) else np.sinh(t))

    def log_slope(self, t: Array) -> Array:
        """The log of the derivative, up to a constant."""
        if math.isfinite(self.high - self.low):
            return -np.logaddexp(t, 0) - np.logaddexp(-t, 0)
        return t if math.isfinite(self.low) else -t if math.isfinite(self.high) else np.logaddexp(t, -t)


def _probe(
    section: Section, symbol: Symbol, chart: _Chart, held: Mapping[Symbol, Any]
) -> tuple[Array, Array]:
    """Points on the chart's line, and the log of the density there.

    A sample can put the peak far out. So with data, a side is followed further while the peak lies on it,
    unless the density has already grown large on its way to infinity.
    """
    count = _OPEN_PROBE_POINTS if section.is_open else _PROBE_POINTS
    decades = _OPEN_DECADES if section.is_open or section.has_data else _DECADES
    reach = np.array([-decades, decades]) * math.log(10)
    while True:
        t = midpoints((reach[0], reach[1]), count)
        masses = (logs := section.log_density({**held, symbol: chart(t)})) + chart.log_slope(t)
        further = masses[[0, -1]] >= masses.max() - _FALL_TO_NOTHING / 2
        further &= np.isfinite([chart.low, chart.high]) | (logs[[0, -1]] < 0)
        further &= np.abs(reach) < _DECADES_WITH_DATA * math.log(10) / 2
        if not (section.has_data and further.any()):
            return t, logs
        reach *= 1 + further


def move_to_peak(section: Section, symbols: Sequence[Symbol]) -> None:
    """Hold these symbols where a posterior peaks, if it has such a place."""
    from scipy.optimize import minimize

    charts = [_Chart(*section.widest(symbol, symbols)) for symbol in symbols]

    def point(place: Array) -> dict[Symbol, Any]:
        return {symbol: chart(t) for symbol, chart, t in zip(symbols, charts, place, strict=True)}

    def fall(place: Array) -> float:
        # The slopes keep the search out of a pole at a finite end, which holds no mass.
        slopes = (c.log_slope(t) for c, t in zip(charts, place, strict=True) if c.has_end)
        return -float(section.log_density(point(place)) + sum(slopes))

    with suppress(ConvergenceError), np.errstate(all="ignore"):
        # The start avoids 0, which is often a special case.
        place, bounds = np.full(len(symbols), 0.1), np.zeros((len(symbols), 2))
        for k in [*range(len(symbols))] * 2:
            t, logs = _probe(section, symbols[k], charts[k], point(place))
            best = int(np.argmax(logs + charts[k].log_slope(t) * charts[k].has_end))
            place[k] = t[best] if np.isfinite(logs[best]) else place[k]
            bounds[k] = t[[0, -1]] + np.array([-_FALL_TO_NOTHING, _FALL_TO_NOTHING])
            if best in (0, len(t) - 1) and logs[best] > 0:
                return
        for _ in range(2):  # A simplex can collapse on a narrow ridge, so it is started twice.
            if not np.isfinite(fall(place)):
                return
            simplex = np.vstack([place, place + np.eye(len(place)) / 2])
            options = {"initial_simplex": simplex, "fatol": 1e-3, "xatol": np.inf, "maxfev": 300 * len(place)}
            place = minimize(fall, place, method="Nelder-Mead", bounds=bounds, options=options).x
        if (np.abs(bounds - place[:, None]) > 1).all():
            section.point |= {symbol: float(value) for symbol, value in point(place).items()}


def _axis_of_mass(section: Section, symbol: Symbol, chart: _Chart) -> PlotAxis | None:
    """Where a density has its mass along one symbol, or `None` if its total seems to be infinite."""
    t, logs = _probe(section, symbol, chart, {})
    for zoom in range(_MOST_ZOOMS):
        masses = logs + chart.log_slope(t)
        if zoom == 0 and not max(masses[0], masses[-1]) < masses.max() - _FALL_AT_ENDS:
            return None
        visible = np.flatnonzero(masses >= masses.max() - _FALL_TO_NOTHING)
        if visible[-1] - visible[0] > len(t) // 3 or zoom == _MOST_ZOOMS - 1:
            break
        t = np.linspace(t[max(visible[0] - 1, 0)], t[min(visible[-1] + 1, len(t) - 1)], len(t))
        logs = section.log_density({symbol: chart(t)})
    x, shares = chart(t), np.exp(masses - masses.max())
    if shares[np.isfinite(masses)][[0, -1]].max() > math.exp(-_FALL_AT_ENDS) and not section.has_data:
        return None  # The values end at an overflow, or at a condition, and not by fading.
    first, quartile, last = np.interp([0.05, 0.25, 0.95], (np.cumsum(shares) - shares / 2) / shares.sum(), x)
    low, high, peak = first - (last - first) / 3, last + (last - first) / 3, int(np.argmax(logs))
    bright = np.flatnonzero(logs >= logs[peak] + math.log(_FAINT))
    if has_mode := bright[0] > 0 and bright[-1] < len(x) - 1:
        low, high = max(low, x[bright[0] - 1]), min(high, x[bright[-1] + 1])
    if chart.low == 0 and chart.high == math.inf:
        if has_mode and high > _LOG_AXIS_RATIO * x[peak]:
            return PlotAxis(x[bright[0] - 1], high, is_log=True, holds_mass=True)
        if not has_mode and last > _LOG_AXIS_RATIO**2 * quartile:
            return PlotAxis(first, last, is_log=True, holds_mass=True)
    # A window that nearly reaches an end of the range goes on to it.
    length = high - low
    start = chart.low if low - chart.low < length else float(low)
    end = chart.high if chart.high - high < length else float(high)
    return PlotAxis(start, end, holds_mass=True) if start < end else None


def _part_with_values(section: Section, symbol: Symbol, low: float, high: float) -> Window:
    """The default window, from where the values start if that is not the start of the range."""
    window = default_window(low, high)
    grid = midpoints(window, _OPEN_PROBE_POINTS if section.is_open else _PROBE_POINTS)
    valid = np.flatnonzero(np.isfinite(section({symbol: grid}).reshape(len(grid), -1)).any(axis=1))
    if math.isfinite(high - low) or len(valid) < 2:
        return window
    low = grid[valid[0] - 1] if valid[0] > 0 else low
    return default_window(low, grid[valid[-1] + 1] if valid[-1] + 1 < len(grid) else high)


def axes_for(
    section: Section, free: Sequence[Symbol], windows: Mapping[Symbol, Window]
) -> dict[Symbol, PlotAxis]:
    """An axis for each free symbol. `windows` holds those that the user gave."""
    axes = {}
    for symbol in free:
        axis = PlotAxis(*windows[symbol]) if symbol in windows else None
        low, high = section.widest(symbol, free)
        is_tied = any(symbol in section.ranges[s].bound_symbols for s in free if s in section.ranges)
        may_gather = section.is_density and not section.is_integer(symbol)
        if axis is None and may_gather and (section.has_data or not is_tied):
            with suppress(ConvergenceError):
                is_narrowed = not section.has_data and (low, high) != section.ends(symbol, section.point)
                axis = None if is_narrowed else _axis_of_mass(section, symbol, _Chart(low, high))
        if axis is None:
            alone = len(free) == 1
            axis = PlotAxis(
                *(_part_with_values(section, symbol, low, high) if alone else default_window(low, high))
            )
        axes[symbol] = axis
    is_joint = len(free) == 2 and all(axis.holds_mass for axis in axes.values())
    return _around_ridge(section, axes) if is_joint and not section.is_open else axes


def _around_ridge(section: Section, axes: dict[Symbol, PlotAxis]) -> dict[Symbol, PlotAxis]:
    """The axes, widened while a correlation carries the density's ridge out through a side."""
    for _ in range(2 * _MOST_ZOOMS):
        grids = np.meshgrid(*(axis.points(40) for axis in axes.values()), indexing="ij")
        logs = section.log_density(dict(zip(axes, grids, strict=True)))
        wider = {}
        for place, (symbol, axis) in enumerate(axes.items()):
            sides = logs.max(axis=1 - place)[[0, -1]] > logs.max() + math.log(5 * _FAINT)
            low, high = section.widest(symbol, list(axes))
            below, above = sides * (0 if axis.is_log else (axis.high - axis.low) / 4)
            wider[symbol] = PlotAxis(
                max(low, axis.low - below), min(high, axis.high + above), axis.is_log, True
            )
        if wider == axes:
            break
        axes = wider
    return axes


def value_window(section: Section, symbol: Symbol, axis: PlotAxis, grid: Array, values: Array) -> Window:
    """All the values of some curves, but for the tip of a pole, which would flatten the rest."""
    finite = values[np.isfinite(values)]
    least, low, high, most = np.percentile(finite, [0, 7, 93, 100]) if finite.size else np.zeros(4)
    spread = max(high - low, abs(np.median(finite)) / 2 if finite.size else 0) or 1.0

    def has_pole(side: int) -> bool:
        """A mode stops growing as the grid closes in on it, and a pole does not."""
        points, heights, ends, tops = grid, values, (axis.low, axis.high), []
        for _ in range(4):
            heights = np.nan_to_num(side * heights, nan=-np.inf).reshape(len(points), -1).max(axis=1)
            tops.append(heights.max())
            ends = tuple(np.array([ends[0], *points, ends[1]])[np.argmax(heights) + np.array([0, 2])])
            heights = section({symbol: (points := midpoints(ends, 10))}) if len(tops) < 4 else heights
        return bool(tops[3] - tops[2] > max(0.7 * (tops[2] - tops[1]), spread / 20))

    low = low - spread / 2 if least < low - 2 * spread and has_pole(-1) else least
    high = high + spread / 2 if most > high + 2 * spread and has_pole(1) else most
    low = 0.0 if low >= 0 else low - 0.05 * spread
    return float(low), float(high + 0.08 * ((high - low) or 1.0))
