"""Peaks and corners too near an end, or too far out, for a cut: only the log of their distance is a float."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.quadrature.cutting import has_digits
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks
from jeffreys_sym.numerics.quadrature.panels import FAR, Panels, joined, offsets
from jeffreys_sym.numerics.wide import ONE, Array, Wide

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
    searches = [_Search(term, marks.log_slope(term), power) for term in marks.peaks for power in _POWERS]
    searches += (_Search(ratio, marks.log_slope(ratio)) for ratio in marks.turning_ratios)
    searches += map(_Search, marks.corners)
    if not searches:
        return

    def at(ends: Panels, logs: Array, shake: bool = False) -> _Scan:
        offset = offsets(ends.direction[:, None], logs, np.exp(logs))
        inner = scope.inner(marks.variable, ends.owner, ends.anchor[:, None], offset, shake=shake)
        return _Scan(inner, offset, logs)

    scan = np.where(ends.open_low[:, None], -_LOGS, _LOGS)
    plain, shaken = at(ends, scan), at(ends, scan, shake=True)
    for search in searches:
        sign, log = search.values(plain)
        if search.power or (sign[:, :-1] * sign[:, 1:] < 0).any():  # rounding noise changes when it is shaken
            other_sign, other_log = search.values(shaken)
            sign = np.where((sign == other_sign) & (np.abs(log - other_log) < 0.1), sign, 0.0)
        crossed = sign[:, :-1] * sign[:, 1:] < 0
        if search.power:
            is_rising = sign * scan > 0
            crossed &= is_rising[:, :-1]
            # A term that is negligible at the last sample, and still rising, peaks further out.
            is_negligible = (plain.scope[search.node].log_abs() + scan)[:, -1] < -_LOGS[0]
            yield from ((int(row), np.inf) for row in np.flatnonzero(is_rising[:, -1] & is_negligible))
        # A wave changes sign again and again.
        rows, column = np.nonzero(crossed & (crossed.sum(axis=1, keepdims=True) <= 2))
        near, far, side = scan[rows, column], scan[rows, column + 1], sign[rows, column]
        for _ in range(8 if len(rows) else 0):
            logs = near[:, None] + (far - near)[:, None] * _SHARES
            past = search.values(at(ends.take(rows), logs))[0] != side[:, None]
            past[:, 0], past[:, -1] = False, True
            near, far = (logs[np.arange(len(rows)), past.argmax(axis=1) + k] for k in (-1, 0))
        yield from zip(rows.tolist(), far, strict=True)


class _Scan(NamedTuple):
    """The values of nodes at offsets from the ends, with the logs of those distances."""

    scope: GridValues
    offset: Wide
    logs: Array


class _Search(NamedTuple):
    """The zeros of a node; or with its `log_slope`, its turns; or with a `power` too, the peaks of its mass."""

    node: Node
    log_slope: Node | None = None
    power: int = 0

    def values(self, scan: _Scan) -> tuple[Array, Array]:
        """The signs whose changes are sought, and the logs of the sizes. A sign is 0 where rounding hides it."""
        node = self.log_slope or self.node
        value, is_clear = scan.scope[node], has_digits(node, scan.scope, scan.logs)
        if self.log_slope is not None:
            value = value * scan.offset
            value = value * Wide(np.float64(self.power)) + ONE if self.power else value
            is_clear = is_clear & (np.abs(value.plain()) > 1e-12 * np.abs(scan.logs))
        return np.broadcast_to(np.where(is_clear, value.sign(), 0.0), scan.scope.shape), value.log_abs()
