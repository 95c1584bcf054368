"""Where to cut a range: at the integrand's corners, singularities and separate peaks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jeffreys_sym.numerics.quadrature.derivatives import derivative
from jeffreys_sym.numerics.quadrature.graph import Node, walk
from jeffreys_sym.numerics.quadrature.panels import NODES, cover, grid
from jeffreys_sym.numerics.quadrature.scope import Scope
from jeffreys_sym.numerics.quadrature.wide import EPSILON, Array, Wide

_MOST_ROOTS = 40
_SUMS = ("add", "rough add")


@dataclass(frozen=True)
class Landmarks:
    """Nodes whose zeros in one variable are the places to cut."""

    variable: Node
    hints: tuple[Node, ...]
    """These are places themselves."""
    lines: tuple[Node, ...]
    """Linear in the variable."""
    slopes: tuple[Node, ...]
    """Of the terms that may peak, and of the corners' arguments, which have one zero between two turns."""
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


def may_peak(term: Node, variable: Node) -> bool:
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


def find_landmarks(roots: Sequence[Node], variable: Node, hints: Sequence[Node]) -> Landmarks:
    lines, slopes, corners = [], [], []
    for node in walk(roots, variable.level):
        mine = [arg for arg in node.args if arg.level == variable.level]
        if node.op in _SUMS:
            slopes += [derivative(arg, variable, of_log=True) for arg in mine if may_peak(arg, variable)]
            if node.level > variable.level:
                lines += [arg for arg in mine if is_linear(arg, variable)]
        elif node.op != "mul" or node.level > variable.level:
            linear = [arg for arg in mine if is_linear(arg, variable)]
            if node.op not in ("exp", "sin", "cos"):
                lines += linear
            if node.op in ("sign", "positive") and mine and not linear:
                corners.append(mine[0])
                slopes.append(derivative(mine[0], variable))
    lines += [slope for slope in slopes if is_linear(slope, variable)]
    slopes = [slope for slope in slopes if not is_linear(slope, variable)]

    def distinct(nodes: list[Node]) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(_without_coefficient(n) for n in nodes if n.level == variable.level))

    usable = tuple(hint for hint in hints if hint.level < variable.level)
    return Landmarks(variable, usable, distinct(lines), distinct(slopes), distinct(corners))


def cuts(marks: Landmarks, scope: Scope, low: Array, high: Array, integer: bool) -> Array:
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
    for nodes in (marks.slopes, marks.corners):
        if nodes:
            for place in _zeros(nodes, marks.variable, scope, np.sort(found, axis=1)).T[:, :, None]:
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


def _zeros(nodes: Sequence[Node], variable: Node, scope: Scope, known: Array) -> Array:
    """Where the nodes change sign, as a row for each element of the scope, padded with NaN."""
    panels = cover(known, integer=False, lean=scope.level > 0)
    offset = grid(panels, integer=False).offset.plain()
    scan = scope.inner(variable, panels.owner, panels.anchor[:, None], Wide(offset))
    owners, places = [], []
    for node in nodes:
        sign = np.broadcast_to(scan[node].sign(), offset.shape)
        row, column = np.nonzero((sign[:, 1:] * sign[:, :-1] <= 0) & (sign[:, 1:] != sign[:, :-1]))
        owner, anchor = panels.owner[row], panels.anchor[row]
        near, far, side = offset[row, column], offset[row, column + 1], sign[row, column]
        # Rounding noise changes sign at random. Real zeros are likelier at moderate distances.
        kept = _first_of_each(owner, np.abs(np.log(np.abs(near))))
        kept = kept[np.abs(far[kept]) > 64 * EPSILON * np.abs(anchor[kept])]
        if len(kept):
            owners.append(owner[kept])
            places.append(
                _narrow(node, variable, scope, *(a[kept] for a in (owner, anchor, near, far, side)))
            )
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


def _narrow(
    node: Node,
    variable: Node,
    scope: Scope,
    owner: Array,
    anchor: Array,
    near: Array,
    far: Array,
    side: Array,
) -> Array:
    """Shrink each bracket to the last digit, by cutting it into many parts at a time."""
    parts = 2 * NODES if len(owner) < 64 else 4
    shares, rows = np.arange(1, parts + 1) / parts, np.arange(len(owner))
    for _ in range(int(64 / np.log2(parts))):
        offset = near[:, None] + (far - near)[:, None] * shares
        crossed = scope.inner(variable, owner, anchor[:, None], Wide(offset))[node].sign() != side[:, None]
        crossed[:, -1] = True
        first = crossed.argmax(axis=1)
        near, far = np.where(first > 0, offset[rows, first - 1], near), offset[rows, first]
        if (np.abs(far - near) <= EPSILON * np.abs(anchor + far)).all():
            break
    return anchor + far
