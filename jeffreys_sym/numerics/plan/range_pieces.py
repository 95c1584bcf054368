"""Cutting the range of a fixed rule into pieces, and stretching each piece over a whole axis s.

The axis is the log of the distance from the piece's ends. A power at an end becomes an exponential tail there,
and a peak at a cut becomes a broad bump, however narrow it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from jeffreys_sym.numerics.graph import INF, Interval, Node
from jeffreys_sym.numerics.plan.error_bounds import EXACT_AT_A_TIE
from jeffreys_sym.numerics.plan.surveying import highest_place

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_SHORTEST = 1e-150
"""A piece between two cuts that coincide is given this length wherever its log is taken."""
_FARTHEST_PEAK = 30
"""Beyond this log of a distance, a cut could not be told from the end that it is near."""


class Piece(NamedTuple):
    """A piece runs from `start` to `end`, or from `start` to infinity in the `direction` ±1."""

    start: Node
    end: Node
    """It is +inf for a half-line in either direction."""
    direction: Node

    @property
    def is_bounded(self) -> bool:
        return not _is_infinite(self.end)


class Variable:
    """The variable at the place s on a piece's axis, with its distance from any cut to every digit.

    Its derivative by s is weight * exp(log_weight). The whole range lies within `span`.
    """

    def __init__(self, s: Node, piece: Piece, span: Interval) -> None:
        g = self._graph = s.graph
        self._span, self._is_nearer_start = span, g("lt", s, 0)
        if not piece.is_bounded:
            self.weight, self.log_weight, self.log_slope = g.node(1), s, s
            self._ends, self._offsets, self._logs = [piece.start], [piece.direction * g("exp", s)], [s]
            return
        self.weight = g("sub", piece.end, piece.start, span=(0, INF))
        log_length, excess = g("log", g("max", self.weight, _SHORTEST)), g("log1p", g("exp", -abs(s)))
        shares = [g("min", side * s, 0) - excess for side in (1, -1)]
        self.log_weight = shares[0] + shares[1]
        self.log_slope = self.log_weight + log_length
        self._ends, self._logs = [piece.start, piece.end], [log_length + share for share in shares]
        self._offsets = [side * self.weight * g("exp", v) for side, v in zip((1, -1), shares, strict=True)]

    def minus(self, place: Node) -> Node:
        """The variable less a place, measured from the nearer end of the piece."""
        g, span = self._graph, (self._span[0] - place.high, self._span[1] - place.low)
        ways = [_gap(end, place) + offset for end, offset in zip(self._ends, self._offsets, strict=True)]
        if place in self._ends:
            found = ways[self._ends.index(place)]
        else:
            found = g.where(self._is_nearer_start, ways[0], ways[-1])
        # The same number, with what we know of its range.
        return found if found.sign or span[0] < 0 < span[1] else abs(found) * (1 if span[0] >= 0 else -1)

    def log_distance(self, place: Node) -> Node:
        """The log of the distance from a place. It keeps its digits where the distance underflows."""
        g = self._graph
        found = g("log", abs(self.minus(place)))
        for end, log in zip(self._ends, self._logs, strict=True):
            if end is place:
                return log
            if end.low <= place.high and place.low <= end.high:
                found = g.where(g("eq", end, place), log, found)
        return found


def _gap(end: Node, place: Node) -> Node:
    if end is place or place.number == 0:
        return end.graph.node(0) if end is place else end
    return end.graph("sub", end, place, data=EXACT_AT_A_TIE)


def _is_infinite(node: Node) -> bool:
    return node.low == INF or node.high == -INF


def ordered(a: Node, b: Node) -> tuple[Node, Node]:
    """The lower and the higher. These are branches, since at a tie min and max would share one derivative."""
    if a.high <= b.low or b.high <= a.low:
        return (a, b) if a.high <= b.low else (b, a)
    test = a.apply("le", b)
    return a.graph.where(test, a, b), a.graph.where(test, b, a)


def pieces_between(low: Node, high: Node, places: Sequence[Node]) -> list[Piece]:
    """The pieces into which the places cut a range. Their number is fixed, wherever the places fall."""
    g = low.graph
    cuts: list[Node] = []
    for k, place in enumerate(places):
        if not (
            low.high <= place.low and place.high <= high.low and place.op in ("input", "number", "rounded")
        ):
            is_inside = g("and", g("lt", low, place), g("lt", place, high))
            place = g.where(is_inside, place, _spare_cut(low, high, k))
        for index, other in enumerate(cuts):
            cuts[index], place = ordered(other, place)
        cuts.append(place)
    # Between two peaks, one axis would have to serve both, at its opposite ends.
    cuts = [place for a, b in pairwise(cuts) for place in (a, (a + b) / 2)] + cuts[-1:]
    edges = [edge for edge in (low, *cuts, high) if not _is_infinite(edge)] or [g.node(0)]
    pieces = [Piece(a, b, g.node(1)) for a, b in pairwise(edges)]
    tails = [(low, edges[0], -1), (high, edges[-1], 1)]
    return pieces + [Piece(a, g.node(INF), g.node(side)) for end, a, side in tails if _is_infinite(end)]


def _spare_cut(low: Node, high: Node, index: int) -> Node:
    """Some place inside the range, for a cut that has fallen outside it."""
    step = 0.9 ** (index + 1)
    if _is_infinite(low):
        return low.graph.node(step) if _is_infinite(high) else high - step
    return low + (step if _is_infinite(high) else (high - low) * (step / 2))


def peak_of(lower: Lowering, term: sp.Expr, x: sp.Symbol, low: Node, high: Node) -> Node:
    """Where a term has most of its mass. It is `low`, and so no cut, if that is at an end of the range."""
    g, (piece, *other_half) = lower.graph, pieces_between(low, high, [])

    def place_and_log_slope(s: Node) -> tuple[Node, Node]:
        if other_half:
            return g("exp", s) - g("exp", -s), abs(s)
        variable = Variable(s, piece, (low.low, high.high))
        return variable.minus(g.node(0)), variable.log_slope

    def log_mass(s: Node) -> Node:
        place, log_slope = place_and_log_slope(s)
        inner = lower.with_variable(x, place, lambda _: None)
        value = inner.scaled(term.as_independent(x, as_Add=False)[1])
        return g("log", abs(value.mantissa)) + inner(value.exponent) + log_slope

    s = highest_place(g, log_mass)
    return g.where(g("lt", abs(s), _FARTHEST_PEAK), place_and_log_slope(s)[0], low)
