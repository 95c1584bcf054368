"""Adaptive quadrature and summation in one variable, for many integrals at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.quadrature.panels import (
    FAR,
    LOG_REACH,
    Grid,
    Panels,
    beyond,
    divided,
    grid,
    joined,
)
from jeffreys_sym.numerics.wide import EPSILON, LOG_LIMIT, Array, Wide, by_row

_ROUNDS = 40
"""After this many refinements, a panel is too short for floats to gain anything."""
_MANY_PANELS = 100
"""With more, a small error that has stopped falling is taken to be rounding, and refinement ends."""
_SLOWEST_DECAY = 1e-7
"""A tail that does not fall in log d is charged as if it fell at this rate."""


class PanelValues(NamedTuple):
    """An integrand's columns on a grid, of shape (columns, panels, nodes)."""

    values: Wide
    profile: Array
    """The log of the size of the first few columns, in which we look for peaks between the nodes."""
    magnitude: Array = None
    """For values that are integrals themselves: their magnitudes and errors, as multiples of their scale."""
    error: Array = None
    excused: Array = False
    """Where a NaN may be a mere failure of float64. Elsewhere it means that the integral has no value."""


class Totals(NamedTuple):
    """Arrays of shape (columns, integrals). The first three are multiples of exp(scale)."""

    value: Array
    magnitude: Array
    error: Array
    scale: Array


def no_totals(columns: int, count: int) -> Totals:
    value, magnitude, error = np.zeros((3, columns, count))
    return Totals(value, magnitude, error, np.full((columns, count), -LOG_LIMIT))


def added(parts: Totals) -> Totals:
    """The sums of totals that are stacked along a first axis."""
    scale = parts.scale.max(axis=0)
    value, magnitude, error = (np.array(parts[:3]) * np.exp(parts.scale - scale)).sum(axis=1)
    return Totals(value, magnitude, error, scale)


# What is measured on each panel, for each column. The first five are multiples of exp(scale).
_VALUE, _MAGNITUDE, _ERROR, _TAIL, _INHERITED, _SCALE, _PEAK, _RISING, _FAILED = range(9)


def integrate_panels(
    sample: Callable[[Panels, Grid], PanelValues],
    panels: Panels,
    result: Totals,
    *,
    integer: bool,
    tolerances: Array,
    most_panels: int,
) -> None:
    """Refine the panels until each owner's error is small beside its magnitude, and fill in `result`."""
    measures = _measure(sample, panels, integer)
    before = np.full(result.value.shape, np.inf)
    for round_ in range(_ROUNDS):
        order = np.argsort(panels.owner, kind="stable")
        panels, measures = panels.take(order), measures[:, :, order]
        is_first = np.concatenate([[True], panels.owner[1:] != panels.owner[:-1]])
        starts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        counts = np.bincount(group)

        scale = np.maximum.reduceat(measures[_SCALE], starts, axis=1)
        parts = measures[:_SCALE] * np.exp(measures[_SCALE] - scale[:, group])
        parts[_ERROR] += np.exp(np.minimum(measures[_PEAK] - scale[:, group], 50.0))
        parts[_TAIL] += measures[_RISING]
        value, magnitude, error, tail, inherited = np.add.reduceat(parts, starts, axis=2)
        value[(magnitude == 0) & np.logical_or.reduceat(measures[_FAILED], starts, axis=1)] = np.nan
        for target, found in zip(result, (value, magnitude, error + tail + inherited, scale), strict=True):
            target[:, panels.owner[starts]] = found

        owners = panels.owner[starts]
        allowed = np.maximum(tolerances[owners] * magnitude, inherited)
        unmet = error + tail > allowed
        # A small error that many more panels did not lessen is rounding inside the integrand.
        share = (error + tail) / magnitude
        unmet &= ~((counts > _MANY_PANELS) & (share < 1e-8) & (share > before[:, owners] / 1.5))
        before[:, owners] = share
        if round_ == _ROUNDS - 1 or not unmet.any():
            return
        share = np.where(unmet & (counts < most_panels), allowed / (2 * counts), np.inf)[:, group]
        rough, short = (parts[_ERROR : _TAIL + 1] > share).any(axis=1)
        rough &= panels.high - panels.low > 1e-14 * np.abs(panels.high)
        short &= panels.lattice | (np.maximum(panels.high, -panels.low) < LOG_REACH / 4)
        if not (rough | short).any():
            return
        closed = panels._replace(open_low=panels.open_low & ~short, open_high=panels.open_high & ~short)
        measures[_TAIL][:, short] = measures[_RISING][:, short] = 0.0
        fresh = divided(closed.take(rough))
        if short.any():
            fresh = joined(fresh, beyond(panels.take(short)))
        kept = np.logical_or.reduceat(rough | short, starts)[group] & ~rough
        panels = joined(closed.take(kept), fresh)
        measures = np.concatenate([measures[:, :, kept], _measure(sample, fresh, integer)], axis=2)


def _measure(sample: Callable[[Panels, Grid], PanelValues], panels: Panels, integer: bool) -> Array:
    step = 1024
    if len(panels.owner) > step:
        chunks = [panels.take(slice(start, start + step)) for start in range(0, len(panels.owner), step)]
        return np.concatenate([_measure(sample, chunk, integer) for chunk in chunks], axis=2)
    nodes = grid(panels, integer)
    found = sample(panels, nodes)
    measures = np.zeros((9, *found.values.mantissa.shape[:2]))
    if found.magnitude is None:
        scaled = by_row(found.values)
        values, sizes, errors = scaled.mantissa, np.abs(scaled.mantissa), None
    else:
        scaled = by_row(Wide(np.maximum(found.magnitude, found.error), found.values.scale))
        values, sizes, errors = (
            Wide(part, found.values.scale).scaled_to(scaled.scale)
            for part in (found.values.mantissa, found.magnitude, found.error)
        )
    if np.isnan(sizes.sum()):
        # A failure far out is taken as the end of the range, and what comes before it is charged as a tail.
        failed = (found.excused | (np.abs(nodes.log_distance) > FAR)) & np.isnan(sizes)
        values, sizes = np.where(failed, 0.0, values), np.where(failed, 0.0, sizes)
        errors = None if errors is None else np.where(failed, 0.0, errors)
        measures[_FAILED] = failed.any(axis=-1)
        heights = sizes * np.exp(nodes.log_distance - nodes.log_jacobian)
        measures[_ERROR] = measures[_FAILED] * heights.max(axis=-1) / _SLOWEST_DECAY
    sums, scale = _weighted(values, nodes.weights), scaled.scale[..., 0]
    measures[_VALUE], measures[_MAGNITUDE] = sums[..., 0], _weighted(sizes, nodes.weights)[..., 0]
    measures[_ERROR] += np.abs(sums[..., 1]) + np.abs(sums[..., 2])
    measures[_SCALE], measures[_PEAK] = scale, -np.inf
    measures[_PEAK, : len(found.profile)] = _hidden_peaks(found.profile)
    measures[_TAIL], rising = _tails(sizes, panels, nodes)
    if errors is None:
        # A tail that does not fall diverges, however small it is so far.
        measures[_RISING] = rising & (scale > -1e9)
        _forgive_rounding(measures, found.profile)
    else:
        measures[_INHERITED] = _weighted(errors, nodes.weights)[..., 0]
    if integer:
        measures[_PEAK][:, panels.exact] = -np.inf
    return measures


def _forgive_rounding(measures: Array, profile: Array) -> None:
    """A number like exp(-1e12) has few digits, or none, and no refinement will add any."""
    size = np.abs(measures[_SCALE])
    if (size > 1e4).any():
        noise = 256 * EPSILON * size
        level = profile[0].max(axis=-1) - profile[0].min(axis=-1) < noise
        settled = (size > 1e4) & (level | (measures[_ERROR] < np.minimum(noise, 1e-3) * measures[_MAGNITUDE]))
        measures[_ERROR][settled], measures[_PEAK][level] = 0.0, -np.inf


def _weighted(values: Array, weights: Array) -> Array:
    return values @ weights if weights.ndim == 2 else (values.swapaxes(0, 1) @ weights).swapaxes(0, 1)


def _tails(sizes: Array, panels: Panels, nodes: Grid) -> tuple[Array, Array]:
    """What lies past each open end, if the same power goes on; and whether it fails to fall."""
    tails, rising = np.zeros(sizes.shape[:2]), np.zeros(sizes.shape[:2], dtype=bool)
    rows = np.flatnonzero(panels.open_low | panels.open_high)
    if len(rows):
        # Pairs of nodes, lest a zero of the integrand be taken for its end.
        columns = np.where(panels.open_low[rows, None], [0, 1, 8, 9], [-1, -2, -9, -10])
        log = nodes.log_distance[rows[:, None], columns]
        height = sizes[:, rows[:, None], columns] * np.exp(log - nodes.log_jacobian[rows[:, None], columns])
        outer, inner = height[..., :2].max(axis=-1), height[..., 2:].max(axis=-1)
        decay = np.log(inner / outer) / np.abs(log[:, 0] - log[:, 3])
        tails[:, rows] = 2 * outer / np.fmin(np.fmax(decay, _SLOWEST_DECAY), 10.0)
        rising[:, rows] = decay < _SLOWEST_DECAY / 10
    return tails, rising


def _hidden_peaks(profile: Array) -> Array:
    """How high the log of the integrand may rise near a node that stands far above its neighbours."""
    rises = profile[..., 1:] - profile[..., :-1]
    bend = rises[..., :-1] - rises[..., 1:]
    sharp = (rises[..., :-1] > 0) & (rises[..., 1:] < 0) & (bend > 16) & (bend < LOG_LIMIT / 1e10)
    if not sharp.any():
        return -np.inf
    return np.where(sharp, profile[..., 1:-1] + bend, -np.inf).max(axis=-1)
