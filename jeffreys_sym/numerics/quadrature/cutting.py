"""Finding the places to cut a range, as the zeros of its landmarks, for many integrals at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.derivatives import derivative
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks, ratio
from jeffreys_sym.numerics.quadrature.panels import FAR, cover, grid
from jeffreys_sym.numerics.quadrature.shaking import error_of
from jeffreys_sym.numerics.wide import EPSILON, Array, Wide

_MOST_ROOTS = 40
"""Of one landmark. It keeps a wave, or rounding noise, from cutting a range without end."""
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
    is_signal: Callable[[GridValues], Array] | None = None
    """Where the node's sign is not mere rounding. It must be so at one end of a bracket."""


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
    slopes = map(marks.log_slope, marks.peaks)
    turning = [_Search(slope, _is_narrow_peak, True, partial(has_digits, marks, slope)) for slope in slopes]
    turning += map(_Search, marks.turns)
    crossing = list(map(_Search, marks.corners))
    crossing += (_Search(pole, is_signal=partial(has_digits, marks, pole)) for pole in marks.poles)
    for total in marks.sums:
        if (slope := marks.log_slope(ratio(total))).level == marks.variable.level:
            turning.append(_Search(slope, _is_sharp_turn, is_signal=partial(slopes_differ, marks, total)))
        log_ratio = ratio(total).apply("log abs")
        crossing.append(_Search(log_ratio, _is_sharp_crossing, is_signal=partial(_sizes_differ, total)))
    return turning, crossing


def has_digits(marks: Landmarks, node: Node, scope: GridValues) -> Array:
    """Where no step to a node's value is so large, or so small, that rounding its logarithm spoils it."""
    return scope.largest_scale([node]) < 1e10 + 3 * np.abs(scope[marks.variable].log_abs())


def _log_sizes(total: Node, scope: GridValues) -> Array:
    """The size of the logs on the way to a sum's terms. Times EPSILON, it is their relative error."""
    return sum(np.abs(scope[term].log_abs()) for term in total.args) + scope.largest_scale(total.args)


def _sizes_differ(total: Node, scope: GridValues) -> Array:
    """Where the terms of a sum differ in size by more than their rounding can explain."""
    return np.abs(scope[ratio(total)].log_abs()) >= 1e-10 * _log_sizes(total, scope)


def slopes_differ(marks: Landmarks, total: Node, scope: GridValues) -> Array:
    """Where the log-derivatives of the terms of a sum differ by more than their rounding can explain."""
    first, second = (scope[marks.log_slope(term)] for term in total.args)
    share = (first - second).log_abs() - (abs(first) + abs(second)).log_abs()
    noise = np.minimum(1000 * EPSILON * (1 + _log_sizes(total, scope)), 0.1)
    return (
        ~(share < np.log(noise))
        & _sizes_differ(total, scope)
        & has_digits(marks, marks.log_slope(ratio(total)), scope)
    )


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
        if search.is_signal is not None and wanted.any():
            wanted &= np.broadcast_to(search.is_signal(scan), offset.shape)[pair].any(axis=1)
        if search.falling:
            wanted &= side * ends[:, 0] > 0
        # Rounding noise changes sign at random. Real zeros are likelier at moderate distances.
        kept = np.flatnonzero(wanted)
        kept = kept[_first_of_each(owner[kept], np.abs(np.log(np.abs(ends[kept, 0]))))]
        if len(kept):
            brackets = _Brackets(*(part[kept] for part in (owner, anchor, side, ends, logs)))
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
