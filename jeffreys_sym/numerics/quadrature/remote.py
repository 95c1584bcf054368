"""Peaks and corners too near an end, or too far out, for a cut: only the log of their distance is a float."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from jeffreys_sym.numerics.quadrature.graph import Node
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks
from jeffreys_sym.numerics.quadrature.panels import FAR, Panels, joined, offsets
from jeffreys_sym.numerics.wide import Array, Wide

_LOGS = 0.8 * FAR * 4.0 ** np.arange(21)
_SHARES = np.linspace(0, 1, 65)
_POWERS = (1, 2)
"""A term counts by itself, as in a mixture, or by its square, as in I1."""


def with_remote_edges(panels: Panels, marks: Landmarks, scope: GridValues) -> Panels:
    """The panels, extended and split so that each such place is a node."""
    if not (marks.peaks or marks.corners):
        return panels
    ends = panels.take(panels.open_low | panels.open_high)
    for row, log in _places(ends, marks, scope):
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
    return panels


def _places(ends: Panels, marks: Landmarks, scope: GridValues) -> Iterator[tuple[int, float]]:
    def at(ends: Panels, logs: Array) -> tuple[GridValues, Wide]:
        offset = offsets(ends.direction[:, None], logs, np.exp(logs))
        return scope.inner(marks.variable, ends.owner, ends.anchor[:, None], offset), offset

    def signs(node: Node, power: int, inner: GridValues, offset: Wide) -> Array:
        """Of a corner's argument, or of the slope in log d of the mass of a power of a term."""
        found = (inner[node] * offset).plain() * power + 1 if power else inner[node].sign()
        return np.broadcast_to(np.sign(found), inner.shape)

    scan = np.where(ends.open_low[:, None], -_LOGS[::-1], _LOGS)
    scanned = at(ends, scan)
    searches = [(node, power) for node in marks.peaks for power in _POWERS]
    for node, power in searches + [(node, 0) for node in marks.corners]:
        sign = signs(node, power, *scanned)
        crossed = (sign[:, :-1] * sign[:, 1:] < 0) & ((sign[:, :-1] > 0) | (power == 0))
        # Rounding noise changes sign again and again.
        rows, column = np.nonzero(crossed & (crossed.sum(axis=1, keepdims=True) <= 2))
        low, high, side = scan[rows, column], scan[rows, column + 1], sign[rows, column]
        for _ in range(8 if len(rows) else 0):
            logs = low[:, None] + (high - low)[:, None] * _SHARES
            past = signs(node, power, *at(ends.take(rows), logs)) != side[:, None]
            past[:, 0], past[:, -1] = False, True
            low, high = (logs[np.arange(len(rows)), past.argmax(axis=1) + k] for k in (-1, 0))
        yield from zip(rows, high, strict=True)
