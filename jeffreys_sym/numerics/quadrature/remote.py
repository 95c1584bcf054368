"""Peaks and corners too near an end, or too far out, for a cut: only the log of their distance is a float."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.quadrature.cutting import has_digits, slopes_differ
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks, ratio
from jeffreys_sym.numerics.quadrature.panels import FAR, Panels, joined, offsets
from jeffreys_sym.numerics.wide import Array, Wide

_LOGS = 0.8 * FAR * 4.0 ** np.arange(21)
"""The logs of the distances at which the landmarks are sampled."""
_FARTHEST = 1e9
"""Beyond this |log d|, the rounding of a logarithm leaves the integrand too few digits."""
_SHARES = np.linspace(0, 1, 65)
_POWERS = (1, 2)
"""A term counts by itself, as in a mixture, or by its square, as in I1."""


def with_remote_edges(panels: Panels, marks: Landmarks, scope: GridValues) -> tuple[Panels, Array]:
    """The panels, extended and split so that each such place is a node; and the elements with one out of reach."""
    out_of_reach = np.zeros(scope.size, dtype=bool)
    ends = panels.take(panels.open_low | panels.open_high)
    for row, log in remote_places(ends, marks, scope):
        if abs(log) > _FARTHEST:
            out_of_reach[ends.owner[row]] = True
            continue
        end = ends.take(row)
        mine = (
            (panels.owner == end.owner) & (panels.anchor == end.anchor) & (panels.direction == end.direction)
        )
        half, rest = panels.take(mine), panels.take(~mine)
        edges = np.unique([*half.low, *half.high])
        is_open = bool(half.open_high.any())
        if log < edges[-1] or is_open:
            edges = np.unique([*edges, log, *([2 * log] if log < 0 or is_open else [])])
            place = np.arange(len(edges) - 1)
            half = half.take(0 * place)._replace(
                low=edges[:-1], high=edges[1:], open_low=place == 0, open_high=is_open & (place == place[-1])
            )
            panels = joined(rest, half)
    return panels, out_of_reach


def remote_places(ends: Panels, marks: Landmarks, scope: GridValues) -> Iterator[tuple[int, float]]:
    """Each place past one of these open ends, as the row of that end and the log of its distance."""
    searches = []
    for term in marks.peaks:
        slope = marks.log_slope(term)
        searches += [_Search(term, slope, power, partial(has_digits, marks, slope)) for power in _POWERS]
    for total in marks.sums:
        if (slope := marks.log_slope(ratio(total))).level == marks.variable.level:
            searches.append(_Search(ratio(total), slope, is_signal=partial(slopes_differ, marks, total)))
    searches += map(_Search, marks.corners)
    searches += (_Search(pole, is_signal=partial(has_digits, marks, pole)) for pole in marks.poles)
    if not searches:
        return

    def at(ends: Panels, logs: Array) -> tuple[GridValues, Wide]:
        offset = offsets(ends.direction[:, None], logs, np.exp(logs))
        return scope.inner(marks.variable, ends.owner, ends.anchor[:, None], offset), offset

    scan = np.where(ends.open_low[:, None], -_LOGS, _LOGS)
    scanned = at(ends, scan)
    for search in searches:
        sign = search.signs(scan, *scanned)
        crossed = sign[:, :-1] * sign[:, 1:] < 0
        if search.power:
            is_rising = sign * scan > 0
            crossed &= is_rising[:, :-1]
            # A term that is negligible at the last sample, and still rising, peaks further out.
            is_negligible = (scanned[0][search.node].log_abs() + scan)[:, -1] < -_LOGS[0]
            yield from ((row, np.inf) for row in np.flatnonzero(is_rising[:, -1] & is_negligible))
        # Rounding noise changes sign again and again.
        rows, column = np.nonzero(crossed & (crossed.sum(axis=1, keepdims=True) <= 2))
        near, far, side = scan[rows, column], scan[rows, column + 1], sign[rows, column]
        for _ in range(8 if len(rows) else 0):
            logs = near[:, None] + (far - near)[:, None] * _SHARES
            past = search.signs(logs, *at(ends.take(rows), logs)) != side[:, None]
            past[:, 0], past[:, -1] = False, True
            near, far = (logs[np.arange(len(rows)), past.argmax(axis=1) + k] for k in (-1, 0))
        yield from zip(rows.tolist(), far, strict=True)


class _Search(NamedTuple):
    """The zeros of a node; or with its `log_slope`, its turns; or with a `power` too, the peaks of its mass."""

    node: Node
    log_slope: Node | None = None
    power: int = 0
    is_signal: Callable[[GridValues], Array] = lambda _: True

    def signs(self, logs: Array, scope: GridValues, offset: Wide) -> Array:
        """The signs whose changes are sought, at these logs of the distance. They are 0 where rounding hides them."""
        if self.log_slope is None:
            return np.broadcast_to(np.where(self.is_signal(scope), scope[self.node].sign(), 0.0), scope.shape)
        slope = (scope[self.log_slope] * offset).plain()
        slope = slope * self.power + 1 if self.power else slope
        return np.where(self.is_signal(scope) & (np.abs(slope) > 1e-12 * np.abs(logs)), np.sign(slope), 0.0)
