"""Where to cut a range: at the integrand's corners, singularities and separate peaks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.quadrature.derivatives import derivative
from jeffreys_sym.numerics.quadrature.graph import Node, walk
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.panels import FAR, cover, grid
from jeffreys_sym.numerics.quadrature.shaking import error_of
from jeffreys_sym.numerics.wide import EPSILON, Array, Wide

_MOST_ROOTS = 40
_CROWD = np.outer([-1, 1], 8.0 ** -np.arange(1, 13)).ravel()
_EVEN = np.linspace(0, 1, 9)
_SUMS = ("add", "rough add")


@dataclass(frozen=True)
class Landmarks:
    """Nodes whose zeros in one variable are the places to cut."""

    variable: Node
    hints: tuple[Node, ...]
    """These are places themselves."""
    lines: tuple[Node, ...]
    """Linear in the variable."""
    peaks: tuple[Node, ...]
    """The log-derivatives of the terms that may peak."""
    turns: tuple[Node, ...]
    """The derivatives of the corners' arguments, which have at most one zero between two turns."""
    corners: tuple[Node, ...]


def is_linear(node: Node, variable: Node) -> bool:
    if node.level < variable.level or node is variable:
        return True
    if node.op == "mul":
        return node.args[0].level < variable.level and is_linear(node.args[1], variable)
    return node.op in _SUMS and all(is_linear(arg, variable) for arg in node.args)


def _without_coefficient(node: Node) -> Node:
    while node.op == "mul" and node.args[0].level < node.level:
        node = node.args[1]
    return node


def _is_positive(node: Node) -> bool:
    if node.op in ("add", "mul"):
        return all(map(_is_positive, node.args))
    if node.op == "pow":
        return _is_positive(node.args[0]) or (node.args[1].op == "number" and node.args[1].data % 2 != 1)
    return node.op == "exp" or (node.op == "number" and node.data > 0)


def _may_peak(term: Node, variable: Node) -> bool:
    """Whether a term of a sum can have a narrow peak of its own, as a mixture's component does."""
    core = _without_coefficient(term)
    if core.op in _SUMS or (core.op in ("exp", "pow") and all(is_linear(a, variable) for a in core.args)):
        return False
    return any(
        node.op in ("exp", "gamma", "gamma ratio")
        or (node.op == "pow" and node.args[1].op != "number")
        or (node.op == "pow" and not 0 < node.args[1].data <= 8)
        for node in walk([core], variable.level)
    )


def peaked_terms(roots: Sequence[Node], variables: Sequence[Node]) -> list[Node]:
    by_level = {variable.level: variable for variable in variables}
    # Terms and branches alike can hide each other's peaks.
    terms = (t for node in walk(roots, min(by_level)) if node.op in ("add", "where") for t in node.args[-2:])
    return list(dict.fromkeys(t for t in terms if t.level in by_level and _may_peak(t, by_level[t.level])))


def find_landmarks(roots: Sequence[Node], variable: Node, hints: Sequence[Node], *, poles: bool) -> Landmarks:
    """With `poles`, denominators are searched too: a pole far out in a tail would otherwise go unseen."""
    lines, corners, denominators = [], [], []
    for node in walk(roots, variable.level):
        mine = [arg for arg in node.args if arg.level == variable.level]
        linear = [arg for arg in mine if is_linear(arg, variable)]
        if node.level > variable.level or node.op not in ("mul", "exp", "sin", "cos", *_SUMS):
            lines += linear
        if node.op in ("sign", "positive") and mine and not linear:
            corners.append(mine[0])
        if poles and node.op == "pow" and node.args[1].op == "number" and node.args[1].data < 0:
            denominators += [
                arg for arg in mine if arg.op in ("add", "log", "sin", "cos") and not _is_positive(arg)
            ]
    peaks = [derivative(term, variable, of_log=True) for term in peaked_terms(roots, [variable])]
    turns = [derivative(corner, variable) for corner in corners]
    lines += [slope for slope in peaks + turns if is_linear(slope, variable)]

    def curved(nodes: list[Node]) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(node for node in nodes if not is_linear(node, variable)))

    distinct = dict.fromkeys(_without_coefficient(line) for line in lines if line.level == variable.level)
    usable = tuple(hint for hint in hints if hint.level < variable.level)
    return Landmarks(
        variable, usable, tuple(distinct), curved(peaks), curved(turns), curved(corners + denominators)
    )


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
    for nodes, peaks in ((marks.peaks + marks.turns, marks.peaks), (marks.corners, ())):
        if nodes:
            for place in _zeros(nodes, peaks, marks.variable, scope, np.sort(found, axis=1)).T[:, :, None]:
                if scope.shake is not None and scope.level == 0:
                    place = place * (1 + (-1) ** found.shape[1] * error_of(marks.variable, scope.shake))
                found = _with_places(found, place, 64 * EPSILON * np.abs(place))
    return np.sort(np.ceil(found) if integer else found, axis=1)


def _with_places(found: Array, place: Array, blur: Array) -> Array:
    """Add a column. A place outside the range, or one that we have but for rounding, repeats the top."""
    new = (
        (place > found[:, :1])
        & (place < found[:, 1:2])
        & (np.abs(found - place) > blur).all(1, keepdims=True)
    )
    return np.hstack([found, np.where(new, place, found[:, 1:2])]) if new.any() else found


def _zeros(
    nodes: Sequence[Node], peaks: Sequence[Node], variable: Node, scope: GridValues, known: Array
) -> Array:
    """Where the nodes change sign, as a row for each element of the scope, padded with NaN.

    The zero of one of the `peaks` is wanted only if the peak is too narrow for the panels to see.
    """
    panels = cover(known, integer=False, lean=scope.level > 0)
    offset = grid(panels, integer=False).offset.plain()
    scan = scope.inner(variable, panels.owner, panels.anchor[:, None], Wide(offset))
    owners, places = [], []
    for node in nodes:
        sign = np.broadcast_to(scan[node].sign(), offset.shape)
        row, column = np.nonzero((sign[:, 1:] * sign[:, :-1] <= 0) & (sign[:, 1:] != sign[:, :-1]))
        if not len(row):
            continue
        owner, anchor, side = panels.owner[row], panels.anchor[row], sign[row, column]
        pair = row[:, None], column[:, None] + np.arange(2)
        ends, logs = offset[pair], np.broadcast_to(scan[node].log_abs(), offset.shape)[pair]
        wanted = np.abs(ends[:, 1]) > 64 * EPSILON * np.abs(anchor)
        if node in peaks:
            wanted &= (side * ends[:, 0] > 0) & ~_is_gentle(ends, logs) & (np.abs(ends[:, 0]) < np.exp(FAR))
        # Rounding noise changes sign at random. Real zeros are likelier at moderate distances.
        kept = np.flatnonzero(wanted)
        kept = kept[_first_of_each(owner[kept], np.abs(np.log(np.abs(ends[kept, 0]))))]
        if len(kept):
            brackets = _Brackets(*(part[kept] for part in (owner, anchor, side, ends, logs)))
            owners.append(brackets.owner)
            places.append(_narrow(node, variable, scope, brackets, peak=node in peaks))
    if not owners:
        return np.empty((scope.size, 0))
    owner, place = np.concatenate(owners), np.concatenate(places)
    order = np.argsort(owner, kind="stable")
    rank = _ranks(owner[order])
    table = np.full((scope.size, rank.max() + 1), np.nan)
    table[owner[order], rank] = place[order]
    return table


def _ranks(sorted_owner: Array) -> Array:
    return np.arange(len(sorted_owner)) - np.searchsorted(sorted_owner, sorted_owner)


def _first_of_each(owner: Array, cost: Array) -> Array:
    order = np.lexsort((cost, owner))
    return order[_ranks(owner[order]) < _MOST_ROOTS]


def _is_gentle(ends: Array, log_slopes: Array) -> Array:
    """Whether a term's log changes little across the bracket."""
    return log_slopes.max(axis=1) + np.log(np.abs(ends[:, 1] - ends[:, 0])) < 0.5


class _Brackets(NamedTuple):
    owner: Array
    anchor: Array
    side: Array
    """The sign at the first end."""
    ends: Array
    logs: Array
    """Of the sizes at the two ends."""


def _narrow(node: Node, variable: Node, scope: GridValues, brackets: _Brackets, *, peak: bool) -> Array:
    """Shrink each bracket to the last digit, with trials that crowd round the secant's guess."""
    owner, anchor, side, ends, logs = brackets
    rows = np.arange(len(owner))[:, None]
    for _ in range(24):
        width = ends[:, 1:] - ends[:, :1]
        guess = np.nan_to_num(1 / (1 + np.exp(logs[:, 1:] - logs[:, :1])), nan=0.5)
        shares = np.sort(np.hstack([np.clip(guess + _CROWD, 0, 1), 0 * guess + _EVEN]), axis=1)
        offset = np.where(shares == 1, ends[:, 1:], ends[:, :1] + width * shares)
        values = scope.inner(variable, owner, anchor[:, None], Wide(offset))[node]
        crossed = np.broadcast_to(values.sign(), offset.shape) != side[:, None]
        crossed[:, 0], crossed[:, -1] = False, True
        pair = rows, crossed.argmax(axis=1)[:, None] + np.arange(-1, 1)
        ends, logs = offset[pair], np.broadcast_to(values.log_abs(), offset.shape)[pair]
        closed = np.abs(ends[:, 1] - ends[:, 0]) <= 2 * EPSILON * np.maximum(
            np.abs(anchor), np.abs(ends[:, 1])
        )
        if (closed | (peak & _is_gentle(ends, logs))).all():
            break
    return anchor + ends[:, 1]
