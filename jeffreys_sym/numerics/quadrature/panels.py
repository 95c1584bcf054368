"""Pieces of a range, and the rule that is applied to each.

A range is cut at its landmarks, and each stretch is halved. A half is measured by the distance d from its own
end, its anchor, and covered by panels in log d, so that every scale and every power law is in reach. A sum
has panels of whole numbers out to d = 2^40, beyond which it equals the integral.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from jeffreys_sym.numerics.wide import Array, Wide

NODES = 32
"""Of one panel. A sum over no more terms than this is exact."""
LOG_REACH = 1e9
"""How far log d may go."""
FAR = 39.0
"""Beyond this |log d|, floats run out of digits, and a function may fail where it does not matter."""

# No edge is a round number, so no node falls on a removable singularity.
_LOG_EDGES = np.array([-160.3, -40.1, -14.2, -5.1, -1.3, 0.7, 2.3, 5.3, 14.2, 40.1, 160.3])
_LEAN_LOG_EDGES = np.array([-27.1, -5.1, 0.7, 4.1, 17.2])
_COUNT_EDGES = np.array([0, 2**5, 2**6, 2**7, 2**9, 2**12, 2**16, 2**22, 2**30, 2**40], dtype=float)
_LEAN_COUNT_EDGES = _COUNT_EDGES[:2]
_LATTICE_END = _COUNT_EDGES[-1]
_PIECES = 4
"""A panel that is too rough is cut into this many, since each round has a high fixed cost."""
_BESIDE_A_CUT = -5.0
"""Within this log d of a landmark, the integrand must have a value."""


class Panels(NamedTuple):
    """Panels, one to a row: from `low` to `high` in log d, or on a lattice the d in [low, high)."""

    owner: Array
    anchor: Array
    direction: Array
    low: Array
    high: Array
    lattice: Array
    open_low: Array
    """More of the range lies below this panel, and no panel covers it."""
    open_high: Array
    tail_from: Array
    """The least log d at which the panel's half leads to an end of the range, with no landmark on the way."""

    def take(self, rows: Array) -> Panels:
        return Panels(*[field[rows] for field in self])

    @property
    def exact(self) -> Array:
        return self.lattice & (self.high - self.low <= NODES)


def joined(*parts: Panels) -> Panels:
    return Panels(*[np.concatenate(fields) for fields in zip(*parts, strict=True)])


@lru_cache(maxsize=4096)
def rule(count: float) -> tuple[Array, Array]:
    """Lobatto's rule for a sum of `count` terms, or for an integral over (0, 1) if that is infinite.

    Returns the nodes, and three columns of weights: for the result, and for the two highest Legendre
    coefficients, which measure the error. As the ends are nodes, no peak can hide between two panels.
    """
    if count <= NODES:
        weights = np.zeros((NODES, 3))
        weights[: int(count), 0] = 1
        return np.minimum(np.arange(NODES), count - 1), weights
    k, end = np.arange(1.0, NODES), 1 - 1 / count
    recurrence = k**2 * (1 - (k / count) ** 2) / (4 * k**2 - 1)
    ratio = end
    for coefficient in recurrence[:-1]:
        ratio = end - coefficient / ratio
    recurrence[-1] = end * ratio
    points, vectors = np.linalg.eigh(np.diag(np.sqrt(recurrence), -1))
    moments = vectors[0] ** 2 @ legvander(points, NODES - 1)
    nodes, length = (points + 1) / 2, 1.0
    if count < np.inf:
        nodes, length = np.round(nodes * count - 0.5), count
        points = (2 * nodes + 1) / count - 1
    coefficients = np.linalg.inv(legvander(points, NODES - 1))
    weights = length * np.stack([moments @ coefficients, *coefficients[-2:] / 4], axis=1)
    if count <= 4 * NODES:  # the nodes are nearly equidistant, and that inverse has lost up to six digits
        ratios = (np.arange(count)[:, None, None] - nodes) / (nodes[:, None] - nodes + np.eye(NODES))
        weights[:, 0] = np.where(np.eye(NODES), 1.0, ratios).prod(axis=2).sum(axis=0)
    return nodes, weights


class Grid(NamedTuple):
    offset: Wide
    """The signed distance of each node from its anchor."""
    log_distance: Array
    log_jacobian: Array
    weights: Array
    """Of shape (NODES, 3), or one such for each panel."""


def grid(panels: Panels, integer: bool) -> Grid:
    nodes, weights = rule(np.inf)
    width = (panels.high - panels.low)[:, None]
    log = panels.low[:, None] + width * nodes
    distance, log_jacobian = np.exp(log), log + np.log(width)
    if integer:
        lattice = panels.lattice[:, None]
        counts, kind = np.unique(np.where(lattice, width, np.inf)[:, 0], return_inverse=True)
        nodes, weights = (np.stack(part)[kind] for part in zip(*map(rule, counts), strict=True))
        distance = np.where(lattice, panels.low[:, None] + nodes, np.round(distance))
        log, log_jacobian = np.where(lattice, np.log1p(distance), log), np.where(lattice, 0.0, log_jacobian)
    return Grid(offsets(panels.direction[:, None], log, distance), log, log_jacobian, weights)


def offsets(direction: Array, log: Array, distance: Array) -> Wide:
    extreme = np.abs(log) > 600
    if not extreme.any():
        return Wide(direction * distance)
    return Wide(direction * np.where(extreme, 1.0, distance), np.where(extreme, log, 0.0))


def cover(cuts: Array, integer: bool, lean: bool = False) -> Panels:
    """Panels for the stretches between the sorted `cuts` of each row. Integer stretches lack their top."""
    low, high = cuts[:, :-1], cuts[:, 1:]
    owner, _ = used = np.nonzero(high > low)
    low, high = low[used], high[used]
    length = high - low
    first = np.ceil(length / 2) if integer else length * 0.4871
    if integer:
        first = np.where(length <= 4 * NODES, length, first)
    second = np.where(np.isinf(length), length, length - first)
    anchor = np.concatenate([low, high - integer])
    reach = np.concatenate([first, second])
    halves = np.flatnonzero(np.isfinite(anchor) & (reach > 0))
    reach = reach[halves, None]
    bounded = np.isfinite(reach)
    if integer:
        edges = np.minimum(_LEAN_COUNT_EDGES if lean else _COUNT_EDGES, reach)
        edges = np.hstack([edges, np.where(bounded, np.minimum(reach, 2.0**53), edges[:, -1:])])
    else:
        top, edges = np.log(reach), _LEAN_LOG_EDGES if lean else _LOG_EDGES
        edges = edges + np.minimum(top - 0.7, 0.0)
        edges = np.where(edges > top - 0.5, top, edges)
        edges[:, -1:] = np.where(bounded, top, edges[:, -1:])
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    half, upper = halves[row], edges[row, column + 1]
    is_end = np.concatenate([low == cuts[owner, 0], high == cuts[owner, -1]])
    return Panels(
        owner[half % len(owner)] if len(owner) else owner,
        anchor[half],
        np.where(half < len(owner), 1.0, -1.0),
        edges[row, column],
        upper,
        np.full(len(row), integer),
        (column == 0) & (not integer),
        (upper == edges[row, -1]) & ~bounded[row, 0],
        np.where(is_end[half], -np.inf, np.where(bounded[row, 0], np.inf, _BESIDE_A_CUT)),
    )


def divided(panels: Panels) -> Panels:
    """Each panel in several pieces."""
    width = (panels.high - panels.low)[:, None]
    steps = width * (np.arange(_PIECES + 1) / _PIECES)
    if panels.lattice.any():
        whole_blocks = np.minimum(np.ceil(width / (_PIECES * NODES)) * NODES * np.arange(_PIECES + 1), width)
        # A panel that spans many scales is divided by scale, as the terms are then near a power of d.
        low = np.maximum(panels.low, 1.0)[:, None]
        by_scale = np.round(low * (1 + width / low) ** (np.arange(_PIECES + 1) / _PIECES) - low)
        is_wide = (low >= NODES) & (width > 8 * low)
        steps = np.where(panels.lattice[:, None], np.where(is_wide, by_scale, whole_blocks), steps)
        steps[:, -1:] = width
    edges = np.where(steps == width, panels.high[:, None], panels.low[:, None] + steps)
    row, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    pieces, low, high = panels.take(row), edges[row, column], edges[row, column + 1]
    return pieces._replace(
        low=low,
        high=high,
        open_low=pieces.open_low & (low == pieces.low),
        open_high=pieces.open_high & (high == pieces.high),
    )


def beyond(panels: Panels) -> Panels:
    """The next panel past each open end."""
    leaves_lattice = panels.lattice & (panels.high >= _LATTICE_END)
    lattice = panels.lattice & ~leaves_lattice
    edge: Array = np.where(panels.open_high, panels.high, panels.low)
    edge = np.where(leaves_lattice, np.log(edge - 0.5), edge)
    step = np.where(lattice, edge * np.maximum(edge / 16 - 1, 1), 3 * np.abs(edge) + 10)
    step = np.where(lattice, np.minimum(step, _LATTICE_END - edge), step)
    return panels._replace(
        low=np.where(panels.open_high, edge, edge - step),
        high=np.where(panels.open_high, edge + step, edge),
        lattice=lattice,
    )
