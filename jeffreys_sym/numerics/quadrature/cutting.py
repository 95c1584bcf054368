"""Finding the places to cut a range, as the zeros of its landmarks, for many integrals at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.graph_derivatives import derivative
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks
from jeffreys_sym.numerics.quadrature.panels import FAR, cover, grid
from jeffreys_sym.numerics.quadrature.shaking import error_of
from jeffreys_sym.numerics.wide import EPSILON, Array, Wide

_MOST_ROOTS = 100
"""Of one landmark. It keeps a wave from cutting a range without end. Those at moderate distances are kept."""
_CROWD = np.outer([-1, 1], 8.0 ** -np.arange(1, 13)).ravel()
_EVEN = np.linspace(0, 1, 9)


class _Search(NamedTuple):
    """A node whose changes of sign are wanted."""

    node: Node
    is_sharp: Callable[[Array, Array], Array] | None = None
    """From the ends of brackets and the logs of the node's sizes there, whether the panels could miss what
    happens between them. Without it, every zero is wanted."""
    falling: bool = False
    """Whether only a change from positive to negative is wanted."""


def cuts(marks: Landmarks, scope: GridValues, low: Array, high: Array, integer: bool) -> Array:
    """For each element of the scope, a sorted row of places from `low` to `high`, with repeats."""
    places = [scope.flat(hint) for hint in marks.hints]
    blur = [8 * EPSILON * np.abs(place) for place in places]
    if marks.lines:
        zeros = np.zeros((scope.size, 1))
        origin = scope.inner(marks.variable, np.arange(scope.size), zeros, Wide(zeros))
        for line in marks.lines:
            slope = scope.flat(derivative(line, marks.variable))
            base, rest, noise = origin.parts(line)
            places.append(-origin.spread(base + rest.plain()) / slope)
            blur.append(8 * origin.spread(noise) / np.abs(slope))
    found = np.stack([low, high], axis=1)
    for place, width in zip(places, blur, strict=True):
        found = _with_places(found, place[:, None], width[:, None])
    found = _with_places(found, np.where(np.isinf(found).all(axis=1, keepdims=True), 0.0, np.nan), 0.0)
    for searches in filter(None, _stages(marks)):
        for place in _zeros(searches, marks.variable, scope, np.sort(found, axis=1)).T[:, :, None]:
            if scope.shake is not None and scope.level == 0:
                place = place * (1 + (-1) ** found.shape[1] * error_of(marks.variable, scope.shake))
            found = _with_places(found, place, 64 * EPSILON * np.abs(place))
    return np.sort(np.ceil(found) if integer else found, axis=1)


def _stages(marks: Landmarks) -> tuple[list[_Search], list[_Search]]:
    """The turning points come first, since a pair of zeros round one may lie between two nodes."""
    turning = [_Search(marks.log_slope(term), _is_narrow_peak, falling=True) for term in marks.peaks]
    turning += map(_Search, marks.turns)
    turning += (_Search(marks.log_slope(ratio), _is_sharp_turn) for ratio in marks.turning_ratios)
    crossing = [_Search(ratio.apply("log abs"), _is_sharp_crossing) for ratio in marks.ratios]
    return turning, [*map(_Search, marks.corners), *crossing]


def has_digits(node: Node, scope: GridValues, log_distance: Array = 0.0) -> Array:
    """Where rounding a logarithm does not spoil a step to a node's value. That of the distance itself is exact."""
    return scope.largest_scale([node]) < 1e10 + 3 * np.abs(log_distance)


def _is_signal(node: Node, variable: Node, scope: GridValues, brackets: _Brackets) -> Array:
    """Which changes of sign are not mere rounding: a shaken run has them too, with the same digits at one end."""
    shaken = scope.inner(variable, brackets.owner, brackets.anchor[:, None], Wide(brackets.ends), shake=True)
    sign, change = shaken[node].sign(), np.abs(shaken[node].log_abs() - brackets.logs)
    is_kept = (sign[:, 0] == brackets.side) & (sign[:, 0] != sign[:, 1]) & ~(change > 1).any(axis=1)
    return is_kept & ((change < 1e-4) & has_digits(node, shaken)).any(axis=1)


def _log_change(ends: Array, log_slopes: Array) -> Array:
    """The log of how far a function may change across each bracket, from its slopes at the ends."""
    return log_slopes.max(axis=1) + np.log(np.abs(ends[:, 1] - ends[:, 0]))


def _is_narrow_peak(ends: Array, log_slopes: Array) -> Array:
    return _log_change(ends, log_slopes) >= 0.5


def _is_sharp_turn(ends: Array, log_slopes: Array) -> Array:
    return _log_change(ends, log_slopes) >= 1.5


def _is_sharp_crossing(_: Array, log_sizes: Array) -> Array:
    """Whether one term of a sum outweighs the other by more than exp(8) at the next node."""
    return log_sizes.max(axis=1) > np.log(8)


def _with_places(found: Array, place: Array, blur: Array) -> Array:
    """Add a column. A place outside the range, or one that we have but for rounding, repeats the top."""
    new = (
        (place > found[:, :1])
        & (place < found[:, 1:2])
        & (np.abs(found - place) > blur).all(1, keepdims=True)
    )
    return np.hstack([found, np.where(new, place, found[:, 1:2])]) if new.any() else found


def _zeros(searches: Sequence[_Search], variable: Node, scope: GridValues, known: Array) -> Array:
    """The wanted zeros, as a row for each element of the scope, padded with NaN."""
    panels = cover(known, integer=False, lean=scope.level > 0)
    offset = grid(panels, integer=False).offset.plain()
    scan = scope.inner(variable, panels.owner, panels.anchor[:, None], Wide(offset))
    owners, places = [], []
    for search in searches:
        sign = np.broadcast_to(scan[search.node].sign(), offset.shape)
        row, column = np.nonzero((sign[:, 1:] * sign[:, :-1] <= 0) & (sign[:, 1:] != sign[:, :-1]))
        if not len(row):
            continue
        owner, anchor, side = panels.owner[row], panels.anchor[row], sign[row, column]
        pair = row[:, None], column[:, None] + np.arange(2)
        ends, logs = offset[pair], np.broadcast_to(scan[search.node].log_abs(), offset.shape)[pair]
        wanted = np.abs(ends[:, 1]) > 64 * EPSILON * np.abs(anchor)
        if search.is_sharp is not None:
            wanted &= search.is_sharp(ends, logs) & (np.abs(ends[:, 0]) < np.exp(FAR))
        if search.falling:
            wanted &= side * ends[:, 0] > 0
        brackets = _Brackets(owner, anchor, side, ends, logs).take(wanted)
        if len(brackets.owner):
            brackets = brackets.take(_is_signal(search.node, variable, scope, brackets))
        if len(brackets.owner):
            brackets = brackets.take(
                _first_of_each(brackets.owner, np.abs(np.log(np.abs(brackets.ends[:, 0]))))
            )
            owners.append(brackets.owner)
            places.append(_narrow(search, variable, scope, brackets))
    if not owners:
        return np.empty((scope.size, 0))
    owner, place = np.concatenate(owners), np.concatenate(places)
    order = np.argsort(owner, kind="stable")
    rank = _ranks(owner[order])
    table = np.full((scope.size, rank.max() + 1), np.nan)
    table[owner[order], rank] = place[order]
    return table


def _ranks(sorted_owner: Array) -> Array:
    """For each entry, how many before it have the same owner."""
    return np.arange(len(sorted_owner)) - np.searchsorted(sorted_owner, sorted_owner)


def _first_of_each(owner: Array, cost: Array) -> Array:
    """The indices of each owner's cheapest entries."""
    order = np.lexsort((cost, owner))
    return order[_ranks(owner[order]) < _MOST_ROOTS]


class _Brackets(NamedTuple):
    """Pairs of offsets from an anchor, between which a node changes sign."""

    owner: Array
    anchor: Array
    side: Array
    """The sign at the first end."""
    ends: Array
    logs: Array
    """Of the sizes at the two ends."""

    def take(self, rows: Array) -> _Brackets:
        return _Brackets(*(field[rows] for field in self))


def _narrow(search: _Search, variable: Node, scope: GridValues, brackets: _Brackets) -> Array:
    """Shrink each bracket until it is not sharp, or to the last digit. The trials crowd round the secant's guess."""
    owner, anchor, side, ends, logs = brackets
    rows = np.arange(len(owner))[:, None]
    for _ in range(24):
        width = ends[:, 1:] - ends[:, :1]
        guess = np.nan_to_num(1 / (1 + np.exp(logs[:, 1:] - logs[:, :1])), nan=0.5)
        shares = np.sort(np.hstack([np.clip(guess + _CROWD, 0, 1), 0 * guess + _EVEN]), axis=1)
        offset = np.where(shares == 1, ends[:, 1:], ends[:, :1] + width * shares)
        values = scope.inner(variable, owner, anchor[:, None], Wide(offset))[search.node]
        crossed = np.broadcast_to(values.sign(), offset.shape) != side[:, None]
        crossed[:, 0], crossed[:, -1] = False, True
        pair = rows, crossed.argmax(axis=1)[:, None] + np.arange(-1, 1)
        ends, logs = offset[pair], np.broadcast_to(values.log_abs(), offset.shape)[pair]
        closed = np.abs(ends[:, 1] - ends[:, 0]) <= 2 * EPSILON * np.maximum(
            np.abs(anchor), np.abs(ends[:, 1])
        )
        if search.is_sharp is not None:
            closed |= ~search.is_sharp(ends, logs)
        if closed.all():
            break
    return anchor + ends[:, 1]
