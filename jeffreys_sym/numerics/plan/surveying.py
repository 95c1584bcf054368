"""Where on an axis s the mass of some integrands lies, found by operations of the plan at each call.

The nodes are s = centre + width sinh(t), for equally spaced t. They are dense where the integrands fall
most steeply, and sparse along a slow tail. Each pass looks at the last pass's nodes and places better ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.plan.loops import Body, Reduction, batched, slot, substituted

STEPS = 63
"""The nodes of one pass. Each pass then narrows the range about thirty-fold."""
_NEGLIGIBLE = 40
"""An integrand is followed until its log has fallen this far below its highest."""
_TOP = 0.5
"""The top of a peak is where the log has fallen by less than this."""
_FARTHEST = 1e4
"""The ends of the axis, as the log of a distance. A tail that falls like a slow power still has mass far out."""
_STEEP = 8
"""Where a log changes by less from node to node, no peak between them rises far above both."""
_OVERFLOWING = 80
"""From this log of a distance on, a power of it may overflow."""
_WIDEST = 3.5
"""In the log of a distance, a bend is about one unit wide, however long the tails beside it are."""
_SEARCH_PASSES = 7
"""Each narrows the search for a peak thirty-fold, so these find one whose width is 1e-8 of its distance from an end."""
LARGEST_LOG = 60
"""Between cuts that are further apart on the axis, the survey's nodes are too sparse to see both."""


class SurveyAxis(NamedTuple):
    """Node j lies at centre + width sinh(start + length j / steps)."""

    centre: Node
    width: Node
    start: Node
    length: Node

    @staticmethod
    def initial(g: Graph, lowest: float) -> SurveyAxis:
        """The widest axis that starts no lower than this."""
        start = math.asinh(max(lowest, -_FARTHEST))
        return SurveyAxis(*map(g.node, (0, 1, start, math.asinh(_FARTHEST) - start)))

    def at(self, share: Node) -> tuple[Node, Node]:
        """The place that lies this share of the way along, and its derivative by the share."""
        growth = (self.start + self.length * share).apply("exp")
        half = self.width / 2
        return self.centre + half * (growth - 1 / growth), half * self.length * (growth + 1 / growth)


class Logs(NamedTuple):
    """What a survey looks at, each as a logarithm at one node."""

    integrands: Sequence[Node]
    components: Sequence[Node]
    """Terms that may each have a narrow peak of their own, as in a mixture."""
    wavy: Sequence[Node]
    """Exponents that may have several peaks. The nodes would then find one, and lose the others."""

    def plus(self, log: Node) -> Logs:
        """The logs with that of a node's weight. It has no peak, so the wavy exponents do without it."""
        return Logs(
            [node + log for node in self.integrands], [node + log for node in self.components], self.wavy
        )


class Finding(NamedTuple):
    """The axis that covers the mass, and the highest log of each integrand and then each component."""

    axis: SurveyAxis
    heights: list[Node]
    peaks: list[Node]
    """For each component, whether it rises and falls inside the range."""
    is_complete: Node
    """False if an exponent has peaks with a deep valley between them."""


class Survey:
    """`place` is s at the node `counter` of `axis`. The logs of the integrands are given in terms of it."""

    def __init__(self, g: Graph) -> None:
        self.graph, self.counter = g, slot(g, (0, INF))
        self.axis = SurveyAxis(slot(g), slot(g, (0, INF)), slot(g), slot(g, (0, INF)))
        self.steps = slot(g, (1, INF))
        place, rate = self.axis.at(self.counter / self.steps)
        self.place, self.spacing = g("exact", place), g("exact", rate / self.steps)

    def slots(self, axis: SurveyAxis, steps: int | Node) -> dict[Node, Node]:
        return {**dict(zip(self.axis, axis, strict=True)), self.steps: self.graph.node(steps)}

    def prepare(self, logs: Logs, slots: Sequence[Node]) -> None:
        """Make the loop that each pass runs. The logs may depend on the `slots` too."""
        g, j, self._logs = self.graph, self.counter, logs
        heights = [g.where(g("lt", log, INF), log, -INF) for log in (*logs.integrands, *logs.components)]
        top = reduce(lambda a, b: g("max", a, b), heights[: len(logs.integrands)]) / _TOP
        alive = g.where(g("lt", -INF, top), j, -1)
        results: list[tuple[Reduction, Node]] = [("first", top), ("last", top), ("max", alive)]
        for height in heights:
            results += [("max", height), ("first", height / _NEGLIGIBLE), ("last", height / _NEGLIGIBLE)]
        for log, following in zip(logs.wavy, substituted(logs.wavy, {j: j + 1}), strict=True):
            steepness = _STEEP + 2 * self.spacing + 1e-9 * abs(log)  # a mild power at an end is no peak
            rises, falls = g("lt", steepness, following - log), g("lt", steepness, log - following)
            results += [("max", g.where(test, at, -INF)) for test in (rises, falls) for at in (-j, j)]
        self._body = Body("survey", j, [*self.axis, self.steps, *slots], results)

    def __call__(self, axis: SurveyAxis, values: Mapping[Node, Node], passes: int) -> Finding:
        """Each pass can narrow the range about thirty-fold."""
        g, count, valleys = self.graph, len(self._logs.integrands), []
        for remaining in reversed(range(passes)):
            top_first, top_last, alive, *rest = self._body(
                STEPS, {**values, **self.slots(axis, STEPS)}, detached=True
            )
            extents = list(batched(rest[: 3 * (count + len(self._logs.components))], 3))
            valleys += [_has_valley(*turns) for turns in batched(rest[3 * len(extents) :], 4)]
            counted = [g("lt", -INF, height) for height, _, _ in extents[:count]]
            counted += [_is_peak(axis, *extent) for extent in extents[count:]]
            first, last = top_first, top_last
            for counts, (_, begins, ends) in zip(counted, extents, strict=True):
                first = g("min", first, g.where(counts, begins, STEPS))
                last = g("max", last, g.where(counts, ends, 0))
            first, last = first - 1, last + 1
            if not remaining:  # a slow tail may run on to where floats overflow
                is_remote = g("lt", _OVERFLOWING, axis.at(last / STEPS)[0])
                last = g.where(is_remote, g("min", last, alive + 1e-3), last)
            places = (axis.at(j / STEPS)[0] for j in (first, top_first, top_last, last))
            # An integrand that vanishes at every node gets a range in which nothing overflows.
            ordinary = (-_NEGLIGIBLE, 0, 0, 3)
            axis = _fitted(*(g.where(g("lt", alive, 0), a, b) for a, b in zip(ordinary, places, strict=True)))
        heights = [g("exact", height) for height, _, _ in extents]
        return Finding(axis, heights, counted[count:], g.all(g("not", valley) for valley in valleys))


def _is_peak(axis: SurveyAxis, height: Node, begins: Node, ends: Node) -> Node:
    """Whether a component falls on both sides. One that grows until it overflows only seems to."""
    g, is_moderate = height.graph, height.apply("lt", 1e15)
    is_near = g("lt", abs(axis.at(ends / STEPS)[0]), 4 * _OVERFLOWING)
    return g.all([g("lt", 0, begins), g("lt", ends, STEPS), is_moderate, is_near])


def _has_valley(before_rise: Node, last_rise: Node, before_fall: Node, last_fall: Node) -> Node:
    """Whether a log has both a peak and a valley. The first rise and the first fall are given with a minus sign."""
    g = last_rise.graph
    return g("and", g("lt", -before_rise, last_fall), g("lt", -before_fall, last_rise))


def _fitted(low: Node, top_low: Node, top_high: Node, high: Node) -> SurveyAxis:
    """The axis from `low` to `high`, centred on the side of the top that falls more steeply."""
    g, rise, fall = low.graph, top_low - low, high - top_high
    centre, width = g.where(g("lt", rise, fall), top_low, top_high), g("min", g("min", rise, fall), _WIDEST)
    start, end = (g("asinh", (place - centre) / width) for place in (low, high))
    return SurveyAxis(centre, width, start, end - start)


def highest_place(g: Graph, log_at: Callable[[Node], Node]) -> Node:
    """The s within ±`LARGEST_LOG` at which a log with one peak is highest. No derivative passes through it."""
    counter, start, step = slot(g, (0, INF)), slot(g), slot(g, (0, INF))
    log = log_at(start + counter * step)
    # The reduction takes the first node that is within 1 of the top, which this factor makes a near tie.
    body = Body("peak", counter, [start, step], [("first", 1000 * g.where(g("lt", log, INF), log, -INF))])
    place, reach = g.node(0), float(LARGEST_LOG)
    for _ in range(_SEARCH_PASSES):
        spacing = 2 * reach / STEPS
        (best,) = body(STEPS, {start: place - reach, step: g.node(spacing)}, detached=True)
        place, reach = place - reach + best * spacing, spacing
    return g("exact", place)
