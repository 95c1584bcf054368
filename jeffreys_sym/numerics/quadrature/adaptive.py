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
from jeffreys_sym.numerics.quadrature.wide import LOG_LIMIT, Array, Wide, by_row

_ROUNDS = 40
_SLOWEST_DECAY = 1e-4
"""A tail that does not fall in log d is charged as if it fell at this rate."""


class Sample(NamedTuple):
    """An integrand's columns on a grid, of shape (columns, panels, nodes)."""

    values: Wide
    profile: Array
    """The log of the size of the first few columns, in which we look for peaks between the nodes."""
    magnitude: Array = None
    """For values that are integrals themselves: their magnitudes and errors, as multiples of their scale."""
    error: Array = None


class Totals(NamedTuple):
    """Arrays of shape (columns, integrals). The first three are multiples of exp(scale)."""

    value: Array
    magnitude: Array
    error: Array
    scale: Array


def no_totals(columns: int, count: int) -> Totals:
    return Totals(*np.zeros((3, columns, count)), np.full((columns, count), -LOG_LIMIT))


def integrate_panels(
    sample: Callable[[Panels, Grid], Sample],
    panels: Panels,
    result: Totals,
    *,
    integer: bool,
    tolerance: float,
    most_panels: int,
) -> None:
    """Refine the panels until each owner's error is small beside its magnitude, and fill in `result`."""
    measures = _measure(sample, panels, integer)
    for round_ in range(_ROUNDS):
        order = np.argsort(panels.owner, kind="stable")
        panels, measures = panels.take(order), measures[:, :, order]
        is_first = np.concatenate([[True], panels.owner[1:] != panels.owner[:-1]])
        starts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        counts = np.bincount(group)

        scale = np.maximum.reduceat(measures[4], starts, axis=1)
        parts = measures[:4] * np.exp(measures[4] - scale[:, group])
        parts[2] += np.exp(np.minimum(measures[5] - scale[:, group], 50.0))
        value, magnitude, error, tail = np.add.reduceat(parts, starts, axis=2)
        inherited = np.add.reduceat(measures[6] * np.exp(measures[4] - scale[:, group]), starts, axis=1)
        for target, found in zip(result, (value, magnitude, error + tail + inherited, scale), strict=True):
            target[:, panels.owner[starts]] = found

        allowed = np.maximum(tolerance * magnitude, inherited)
        unmet = error + tail > allowed
        if round_ == _ROUNDS - 1 or not unmet.any():
            return
        share = np.where(unmet & (counts < most_panels), allowed / (2 * counts), np.inf)[:, group]
        rough, short = (parts[2:] > share).any(axis=1)
        rough &= panels.high - panels.low > 1e-14 * np.abs(panels.high)
        short &= panels.lattice | (np.maximum(panels.high, -panels.low) < LOG_REACH / 4)
        if not (rough | short).any():
            return
        closed = panels._replace(open_low=panels.open_low & ~short, open_high=panels.open_high & ~short)
        measures[3][:, short] = 0.0
        fresh = divided(closed.take(rough))
        if short.any():
            fresh = joined(fresh, beyond(panels.take(short)))
        kept = np.logical_or.reduceat(rough | short, starts)[group] & ~rough
        panels = joined(closed.take(kept), fresh)
        measures = np.concatenate([measures[:, :, kept], _measure(sample, fresh, integer)], axis=2)


def _measure(sample: Callable[[Panels, Grid], Sample], panels: Panels, integer: bool) -> Array:
    """For each column and panel: value, magnitude, error, tail, scale, hidden peak's log, inherited error."""
    step = 2048
    if len(panels.owner) > step:
        chunks = [panels.take(slice(start, start + step)) for start in range(0, len(panels.owner), step)]
        return np.concatenate([_measure(sample, chunk, integer) for chunk in chunks], axis=2)
    nodes = grid(panels, integer)
    found = sample(panels, nodes)
    measures = np.zeros((7, *found.values.mantissa.shape[:2]))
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
        # Far out, a failure is forgiven if all before it is negligible: the error below sees to that.
        far = ((np.abs(nodes.log_distance) > FAR) & np.isnan(sizes)) & ~np.isnan(sizes).all(axis=(1, 2))[
            :, None, None
        ]
        values, sizes = np.where(far, 0.0, values), np.where(far, 0.0, sizes)
        errors = None if errors is None else np.where(far, 0.0, errors)
    sums = _weighted(values, nodes.weights)
    measures[0], measures[1] = sums[..., 0], _weighted(sizes, nodes.weights)[..., 0]
    measures[2] = np.abs(sums[..., 1]) + np.abs(sums[..., 2])
    measures[3] = _tails(sizes, panels, nodes)
    measures[4] = scaled.scale[..., 0]
    measures[5] = -np.inf
    measures[5, : len(found.profile)] = _hidden_peaks(found.profile)
    if integer:
        measures[5][:, panels.exact] = -np.inf
    if errors is not None:
        measures[6] = _weighted(errors, nodes.weights)[..., 0]
    return measures


def _weighted(values: Array, weights: Array) -> Array:
    return values @ weights if weights.ndim == 2 else (values.swapaxes(0, 1) @ weights).swapaxes(0, 1)


def _tails(sizes: Array, panels: Panels, nodes: Grid) -> Array:
    """What lies past each open end, if the integrand goes on falling as the same power of the distance."""
    tails = np.zeros(sizes.shape[:2])
    rows = np.flatnonzero(panels.open_low | panels.open_high)
    if len(rows):
        # Pairs of nodes, lest a zero of the integrand be taken for its end.
        columns = np.where(panels.open_low[rows, None], [0, 1, 8, 9], [-1, -2, -9, -10])
        log = nodes.log_distance[rows[:, None], columns]
        height = sizes[:, rows[:, None], columns] * np.exp(log - nodes.log_jacobian[rows[:, None], columns])
        outer, inner = height[..., :2].max(axis=-1), height[..., 2:].max(axis=-1)
        decay = np.log(inner / outer) / np.abs(log[:, 0] - log[:, 3])
        tails[:, rows] = 2 * outer / np.fmin(np.fmax(decay, _SLOWEST_DECAY), 10.0)
    return tails


def _hidden_peaks(profile: Array) -> Array:
    """How high the log of the integrand may rise near a node that stands far above its neighbours."""
    rises = profile[..., 1:] - profile[..., :-1]
    bend = rises[..., :-1] - rises[..., 1:]
    sharp = (rises[..., :-1] > 0) & (rises[..., 1:] < 0) & (bend > 16) & (bend < LOG_LIMIT / 1e10)
    if not sharp.any():
        return -np.inf
    return np.where(sharp, profile[..., 1:-1] + bend, -np.inf).max(axis=-1)
