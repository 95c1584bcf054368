"""Where on an axis s the mass of some integrands lies, found by operations of the plan at each call.

The nodes are s = centre + width sinh(t), for equally spaced t. They are dense where the integrands fall
most steeply, and sparse along a slow tail. Each pass looks at the last pass's nodes and places better ones.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.plan.loops import Body, Reduction

STEPS = 63
_NEGLIGIBLE = 40
"""An integrand is followed until its log has fallen this far below its highest."""
_TOP = 0.5
"""The top of a peak is where the log has fallen by less than this."""
_FARTHEST = 1e4
_OVERFLOWING = 80
"""From this log of a distance on, a power of it may overflow."""
_WIDEST = 3.5
"""In the log of a distance, a bend is about one unit wide, however long the tails beside it are."""


class Axis(NamedTuple):
    """Node j lies at centre + width sinh(start + length j / steps)."""

    centre: Node
    width: Node
    start: Node
    length: Node

    @staticmethod
    def initial(g: Graph, lowest: float = -_FARTHEST) -> Axis:
        start = math.asinh(lowest)
        return Axis(*map(g.node, (0, 1, start, math.asinh(_FARTHEST) - start)))

    def at(self, share: Node) -> tuple[Node, Node]:
        """The place that lies this share of the way along, and its derivative by the share."""
        growth = (self.start + self.length * share).apply("exp")
        half = self.width / 2
        return self.centre + half * (growth - 1 / growth), half * self.length * (growth + 1 / growth)


class Finding(NamedTuple):
    """The axis that covers the mass, and the highest log of each integrand and each component."""

    axis: Axis
    heights: list[Node]
    peaks: list[Node]
    """For each component, 1 if it rises and falls inside the range, and otherwise 0."""


class Survey:
    """`place` is s at the node `counter` of `axis`. The logs of the integrands are given in terms of it."""

    def __init__(self, g: Graph) -> None:
        self.graph, self.counter = g, slot(g, (0, INF))
        self.axis = Axis(slot(g), slot(g, (0, INF)), slot(g), slot(g, (0, INF)))
        self._step = slot(g, (0, 1))
        place, rate = self.axis.at(self.counter * self._step)
        self.place, self.spacing = g("exact", place), g("exact", rate * self._step)

    def slots(self, axis: Axis, steps: int) -> dict[Node, Node]:
        return {**dict(zip(self.axis, axis, strict=True)), self._step: self.graph.node(1 / steps)}

    def prepare(self, logs: Sequence[Node], components: Sequence[Node], slots: Sequence[Node]) -> None:
        """A component is the log of a term that may have a peak of its own, as in a mixture."""
        g, self._count = self.graph, len(logs)
        heights = [g.where(g("lt", log, INF), log, -INF) for log in (*logs, *components)]
        top = reduce(lambda a, b: g("max", a, b), heights[: len(logs)]) / _TOP
        alive = g.where(g("lt", -INF, top), 0, -INF)
        results: list[tuple[Reduction, Node]] = [("first", top), ("last", top), ("last", alive)]
        for height in heights:
            results += [("max", height), ("first", height / _NEGLIGIBLE), ("last", height / _NEGLIGIBLE)]
        self._body = Body("survey", self.counter, STEPS, [*self.axis, self._step, *slots], results)

    def __call__(self, axis: Axis, values: Mapping[Node, Node], passes: int = 2) -> Finding:
        """Each pass can narrow the range about thirty-fold."""
        g = self.graph
        for remaining in reversed(range(passes)):
            top_first, top_last, alive, *found = self._body(
                {**values, **self.slots(axis, STEPS)}, detached=True
            )
            first, last, peaks = top_first, top_last, []
            for k, (height, begins, ends) in enumerate(zip(*(found[i::3] for i in range(3)), strict=True)):
                counts = g("lt", -INF, height)
                if k >= self._count:
                    counts = g("and", g("lt", 0, begins), g("lt", ends, STEPS))
                    peaks.append(g.where(counts, 1, 0))
                first = g("min", first, g.where(counts, begins, STEPS))
                last = g("max", last, g.where(counts, ends, 0))
            first, last = first - 1, last + 1
            if not remaining:  # a slow tail may run on to where floats overflow
                is_remote = g("lt", _OVERFLOWING, axis.at(last / STEPS)[0])
                last = g.where(is_remote, g("min", last, alive + 1e-3), last)
            axis = _fitted(*(axis.at(j / STEPS)[0] for j in (first, top_first, top_last, last)))
        return Finding(axis, [g("exact", height) for height in found[::3]], peaks)


def _fitted(low: Node, top_low: Node, top_high: Node, high: Node) -> Axis:
    """The axis from `low` to `high`, centred on the side of the top that falls more steeply."""
    g, rise, fall = low.graph, top_low - low, high - top_high
    centre, width = g.where(g("lt", rise, fall), top_low, top_high), g("min", g("min", rise, fall), _WIDEST)
    start, end = (g("asinh", (place - centre) / width) for place in (low, high))
    return Axis(centre, width, start, end - start)


def slot(g: Graph, span: tuple[float, float] = (-INF, INF)) -> Node:
    """A new leaf, for the counter of a loop or for a value that changes from one run of it to the next."""
    return g.leaf("input", ("slot", len(g.nodes)), span)
