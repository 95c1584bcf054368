"""Integrals over one variable by a fixed number of nodes, in operations that every target has.

The range is cut at corners and at the centres of peaks. Each piece is stretched over a whole axis s, the
log of the distance from its ends, so that a power at an end becomes an exponential tail. A survey finds
the mass on that axis, and the trapezoidal rule, which converges geometrically there, adds it up. The
difference from the rule on every other node estimates the error.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import rule_integrands
from jeffreys_sym.numerics.plan.error_bounds import EXACT_AT_A_TIE, UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.loops import Body, Reduction, batched
from jeffreys_sym.numerics.plan.solving import linear_slope
from jeffreys_sym.numerics.plan.surveying import Finding, Logs, Survey, SurveyAxis, slot

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_MOST_COMPONENTS = 16
_UNRESOLVED = 0.05
"""A component whose even and odd nodes differ by this share may hide any mass between them."""
_LARGEST_LOG = 60
"""Between cuts that are further apart on the axis, the survey's nodes are too sparse to see both."""
_CONVERGED = 1e-9
"""With a larger error, as a share of the integral of the absolute value, adaptive quadrature may do better."""
_SHORTEST = 1e-150
"""A piece between two cuts that coincide is given this length wherever its log is taken."""


class NodeValue(NamedTuple):
    """The value mantissa * exp(exponent) of an integrand at a node."""

    mantissa: Node
    exponent: Node

    @property
    def log(self) -> Node:
        return abs(self.mantissa).apply("log") + self.exponent


class PartialTotal(NamedTuple):
    """A piece's share of one integral or sum, in units of exp(shift)."""

    value: Node
    error: Node
    size: Node
    """The same total of the absolute values."""


class RuleEstimate(NamedTuple):
    """An integral or a sum as mantissa * exp(exponent). The mantissa carries its own error bound."""

    mantissa: Node
    exponent: Node
    has_converged: Node


def lowered_terms(inner: Lowering, bodies: Sequence[sp.Expr], x: sp.Symbol) -> tuple[list[NodeValue], Logs]:
    """The integrands at a node, and what a survey must look at there."""

    def moving_exponents(exprs: Sequence[sp.Expr]) -> list[sp.Expr]:
        return list(dict.fromkeys(inner.scaled(e).exponent.as_independent(x, as_Add=True)[1] for e in exprs))

    terms = [NodeValue(value.mantissa, inner(value.exponent)) for value in map(inner.scaled, bodies)]
    mixed = moving_exponents(rule_integrands.mixed_terms(bodies, x))
    components = (
        list(map(inner, filter(None, mixed))) if any(rule_integrands.may_peak(e, x) for e in mixed) else []
    )
    if len(components) > _MOST_COMPONENTS:
        raise rule_integrands.NoRule
    exponents = dict.fromkeys([*moving_exponents(bodies), *mixed])
    wavy = [inner(exponent) for exponent in exponents if not rule_integrands.has_one_peak(exponent, x)]
    return terms, Logs([term.log for term in terms], components, wavy)


class Summation:
    """Sums of terms over the nodes, with their errors. `shifts` keep the terms from overflowing.

    `wave` is ±1 at even and odd nodes, or 0 where they need not be compared. `beyond` is how many times
    its own size a node's term may stand for mass that lies outside all the nodes.
    """

    def __init__(
        self,
        counter: Node,
        steps: int,
        slots: Sequence[Node],
        terms: Sequence[NodeValue],
        components: Sequence[Node],
        *,
        wave: Node,
        beyond: Node,
    ) -> None:
        g = counter.graph
        self._shifts = [slot(g) for _ in (*terms, *components)]
        values = [t.mantissa * g("exp", t.exponent - s) for t, s in zip(terms, self._shifts, strict=False)]
        bounds, sums = Bounds(values, Extremes.ALONE), []
        for value in values:
            sums += [value, wave * value, abs(value), UNIT * bounds.total(value) + beyond * abs(value)]
        for component, shift in zip(components, self._shifts[len(terms) :], strict=True):
            sums += [size := g("exp", g("exact", component) - shift), wave * size]
        results: list[tuple[Reduction, Node]] = [("sum", node) for node in sums]
        self._body, self._count = Body("terms", counter, steps, [*slots, *self._shifts], results), len(terms)

    def __call__(
        self, values: Mapping[Node, Node], shifts: Sequence[Node], found: Finding
    ) -> list[PartialTotal]:
        g, count = shifts[0].graph, self._count
        own = [
            g.where(peak, height, 0) for peak, height in zip(found.peaks, found.heights[count:], strict=True)
        ]
        sums = self._body({**values, **dict(zip(self._shifts, (*shifts, *own), strict=True))})
        resolved = [
            g("or", g("not", peak), g("lt", abs(wave), _UNRESOLVED * size))
            for peak, (size, wave) in zip(found.peaks, batched(sums[4 * count :], 2), strict=True)
        ]
        is_sound, totals = g.all([found.is_complete, *resolved]), []
        for value, wave, size, error in batched(sums[: 4 * count], 4):
            # Halving the step squares the relative error. We claim a small part of that gain.
            gain = g("min", 0.01 + 10 * (abs(wave) / (size + 1e-300)) ** 0.5, 1)
            totals.append(
                PartialTotal(value, g.where(is_sound, error + gain * abs(wave) + 8 * UNIT * size, INF), size)
            )
        return totals


def shifts_of(findings: Sequence[Finding], count: int) -> list[Node]:
    """The highest log of each integrand over all the pieces, or 0 for one that vanishes."""
    g = findings[0].heights[0].graph
    highest = [reduce(lambda a, b: g("max", a, b), (f.heights[k] for f in findings)) for k in range(count)]
    return [g.where(g("lt", -INF, height), height, 0) for height in highest]


def combined(totals: Sequence[PartialTotal], shift: Node, sign: int) -> RuleEstimate:
    """The sum over the pieces. `sign` is that of the integrand, if it is known."""
    g = shift.graph
    value, error, size = (g.sum(part) for part in zip(*totals, strict=True))
    span = (0 if sign > 0 else -INF, 0 if sign < 0 else INF)
    return RuleEstimate(
        g("truncated", value, error, span=span), shift, g("le", error, _CONVERGED * size + 1e-290)
    )


def alternating(counter: Node) -> Node:
    return 1 - 2 * (counter - 2 * (counter / 2).apply("floor"))


class _Variable:
    """The variable of integration at a node of one piece, with its distance from any cut to every digit.

    A piece runs from `start` to `end`, or from `start` to infinity in the `direction` ±1.
    """

    def __init__(self, s: Node, start: Node, end: Node | None, direction: Node, span: tuple[float, float]):
        g = self.graph = s.graph
        self.start, self.end, self.span, self.is_nearer_start = start, end, span, g("lt", s, 0)
        if end is None:
            self.weight, self.log_weight = g.node(1), s
            self.steps, self.logs = [direction * g("exp", s)], [s]
        else:
            self.weight = g("sub", end, start, span=(0, INF))
            excess = g("log1p", g("exp", -abs(s)))
            shares = [g("min", side * s, 0) - excess for side in (1, -1)]
            self.log_weight = shares[0] + shares[1]
            self.steps = [side * self.weight * g("exp", v) for side, v in zip((1, -1), shares, strict=True)]
            self.logs = [g("log", g("max", self.weight, _SHORTEST)) + share for share in shares]

    def minus(self, place: Node) -> Node:
        g, span = self.graph, (self.span[0] - place.high, self.span[1] - place.low)
        ways = [
            self._gap(end, place) + step
            for end, step in zip((self.start, self.end), self.steps, strict=False)
        ]
        found = ways[0] if self.end is None or self.start is place else g.where(self.is_nearer_start, *ways)
        found = ways[1] if self.end is place else found
        # The same number, with what we know of its range.
        return found if found.sign or span[0] < 0 < span[1] else abs(found) * (1 if span[0] >= 0 else -1)

    def log_distance(self, place: Node) -> Node:
        """It keeps its digits where the distance underflows."""
        g = self.graph
        found = g("log", abs(self.minus(place)))
        for end, log in zip((self.start, self.end), self.logs, strict=False):
            if end is place:
                return log
            if end is not None and end.low <= place.high and place.low <= end.high:
                found = g.where(g("eq", end, place), log, found)
        return found

    def _gap(self, end: Node | None, place: Node) -> Node:
        assert end is not None
        g = self.graph
        if end is place or place.number == 0:
            return g.node(0) if end is place else end
        return g("sub", end, place, data=EXACT_AT_A_TIE)


class _Rule:
    """The survey and the summation for pieces of one kind, finite or not, which then share their code."""

    def __init__(
        self,
        lower: Lowering,
        bodies: Sequence[sp.Expr],
        x: sp.Symbol,
        pieces: Sequence[_Piece],
        whole: _Whole,
    ) -> None:
        g, self.survey, self._steps = lower.graph, Survey(lower.graph), whole.steps
        # What all the pieces have in common stays as it is, and the rest changes from run to run.
        self._fields = [
            nodes[0]
            if len(set(nodes)) == 1
            else slot(g, (min(n.low for n in nodes), max(n.high for n in nodes)))
            for nodes in zip(*pieces, strict=True)
        ]
        self._slots = [node for node, own in zip(self._fields, pieces[0], strict=True) if node is not own]
        start, end, direction = self._fields
        variable = _Variable(
            self.survey.place, start, None if _is_infinite(end) else end, direction, whole.span
        )
        terms, logs = lowered_terms(_inside(lower, x, variable, whole.anchors), bodies, x)
        self.signs = [term.mantissa.sign for term in terms]
        size = variable.log_weight + g("log", g("max", variable.weight, _SHORTEST))
        self.survey.prepare(logs.plus(size), self._slots)
        counter, weight = self.survey.counter, variable.weight * self.survey.spacing
        self._summation = Summation(
            counter,
            whole.steps,
            [*self._slots, *self.survey.slots(self.survey.axis, whole.steps)],
            [NodeValue(term.mantissa * weight, term.exponent + variable.log_weight) for term in terms],
            logs.plus(size).components,
            wave=alternating(counter),
            beyond=g.where(g("lt", abs(counter - whole.steps / 2), whole.steps / 2), 0, 100),
        )

    def look(self, piece: _Piece) -> Finding:
        return self.survey(SurveyAxis.initial(piece.start.graph), self._values(piece))

    def add(self, piece: _Piece, found: Finding, shifts: Sequence[Node]) -> list[PartialTotal]:
        return self._summation(
            {**self._values(piece), **self.survey.slots(found.axis, self._steps)}, shifts, found
        )

    def _values(self, piece: _Piece) -> dict[Node, Node]:
        return {field: own for field, own in zip(self._fields, piece, strict=True) if field in self._slots}


class _Piece(NamedTuple):
    start: Node
    end: Node
    """It is +inf for a half-line in either direction."""
    direction: Node


class _Whole(NamedTuple):
    span: tuple[float, float]
    anchors: dict[sp.Expr, Node]
    """The ends and the cuts, at which an integrand may be singular."""
    steps: int


def integrals(
    lower: Lowering, bodies: Sequence[sp.Expr], x: sp.Symbol, low: sp.Expr, high: sp.Expr, steps: int
) -> list[RuleEstimate]:
    """The integrals of several integrands over one range, on shared nodes."""
    g, ends, orientation = lower.graph, [lower(low), lower(high)], lower.graph.node(1)
    if not (low is -sp.oo or high is sp.oo or (high - low).is_nonnegative or lower(high - low).sign > 0):
        if low.is_infinite or high.is_infinite:
            raise rule_integrands.NoRule
        orientation, ends = g.where(g("le", *ends), 1, -1), list(_ordered(*ends))
    places = [*rule_integrands.corners(bodies, x), *rule_integrands.centres(bodies, x)]
    anchors = {place: lower(place) for place in (low, high, *places) if not place.is_infinite}
    inside = [
        node
        for place, node in anchors.items()
        if node.high > ends[0].low and node.low < ends[1].high and place not in (low, high)
    ]
    pieces = _pieces(ends[0], ends[1], inside)
    whole, rules = _Whole((ends[0].low, ends[1].high), anchors, steps), {}
    for kind in {_is_infinite(piece.end) for piece in pieces}:
        rules[kind] = _Rule(lower, bodies, x, [p for p in pieces if _is_infinite(p.end) == kind], whole)
    findings = [rules[_is_infinite(piece.end)].look(piece) for piece in pieces]
    shifts = shifts_of(findings, len(bodies))
    totals = [rules[_is_infinite(p.end)].add(p, f, shifts) for p, f in zip(pieces, findings, strict=True)]
    origins = [end for end in dict.fromkeys((0, low, high)) if sp.S(end).is_finite is not False]
    logs = [lower.scaled(place - origin).exponent for place in places for origin in origins]
    # A peak at a place such as exp(m) or 1 - exp(-m), which a float cannot hold, has had no cut.
    in_reach = g.all(g("lt", abs(lower(log)), _LARGEST_LOG) for log in logs if log != 0)
    totals = [[total._replace(error=g.where(in_reach, total.error, INF)) for total in own] for own in totals]
    found = []
    for k, shift in enumerate(shifts):
        signs = {rule.signs[k] for rule in rules.values()}
        value = combined([t[k] for t in totals], shift, signs.pop() if len(signs) == 1 else 0)
        found.append(value._replace(mantissa=orientation * value.mantissa))
    return found


def _is_infinite(node: Node) -> bool:
    return node.low == INF or node.high == -INF


def _ordered(a: Node, b: Node) -> tuple[Node, Node]:
    """Branches and not min and max, which at a tie would share one derivative between the two."""
    if a.high <= b.low or b.high <= a.low:
        return (a, b) if a.high <= b.low else (b, a)
    test = a.apply("le", b)
    return a.graph.where(test, a, b), a.graph.where(test, b, a)


def _pieces(low: Node, high: Node, places: Sequence[Node]) -> list[_Piece]:
    g = low.graph
    cuts: list[Node] = []
    for k, place in enumerate(places):
        if not (
            low.high <= place.low and place.high <= high.low and place.op in ("input", "number", "rounded")
        ):
            is_inside = g("and", g("lt", low, place), g("lt", place, high))
            place = g.where(is_inside, place, _spare_cut(low, high, k))
        for index, other in enumerate(cuts):
            cuts[index], place = _ordered(other, place)
        cuts.append(place)
    # Between two peaks, one axis would have to serve both, at its opposite ends.
    cuts = [place for a, b in pairwise(cuts) for place in (a, (a + b) / 2)] + cuts[-1:]
    edges = [edge for edge in (low, *cuts, high) if not _is_infinite(edge)] or [g.node(0)]
    pieces = [_Piece(a, b, g.node(1)) for a, b in pairwise(edges)]
    tails = [(low, edges[0], -1), (high, edges[-1], 1)]
    return pieces + [_Piece(a, g.node(INF), g.node(side)) for end, a, side in tails if _is_infinite(end)]


def _spare_cut(low: Node, high: Node, index: int) -> Node:
    """Some place inside the range, for a cut that has fallen outside it."""
    step = 0.9 ** (index + 1)
    if _is_infinite(low):
        return low.graph.node(step) if _is_infinite(high) else high - step
    return low + (step if _is_infinite(high) else (high - low) * (step / 2))


def _inside(lower: Lowering, x: sp.Symbol, variable: _Variable, anchors: Mapping[sp.Expr, Node]) -> Lowering:
    """A lowering in which x is the variable, and x less an anchor, and the log of that, keep their digits."""
    g, places = lower.graph, {sp.S.Zero: lower.graph.node(0), **anchors}

    def line(expr: sp.Expr) -> tuple[sp.Expr, Node] | None:
        slope = linear_slope(expr, x) if expr.is_Add or expr == x else None
        if slope is not None:
            for place, node in places.items():
                if sp.expand_mul(expr.xreplace({x: place})) == 0:
                    return slope, node
        return None

    def log_size(expr: sp.Expr) -> Node:
        if isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp.is_number):
            return log_size(expr.args[0]) * (inner(expr.exp) if expr.is_Pow else 1)
        if expr.is_Mul and expr.has(x):
            fixed, moving = expr.as_independent(x, as_Add=False)
            return log_size(fixed) + g.sum(map(log_size, sp.Mul.make_args(moving)))
        if (found := line(expr)) is not None:
            return log_size(found[0]) + variable.log_distance(found[1])
        value = inner.scaled(expr)
        return g("log", abs(value.mantissa)) + inner(value.exponent)

    def own_form(expr: sp.Expr) -> Node | None:
        if (found := line(expr)) is not None:
            return inner(found[0]) * variable.minus(found[1])
        if isinstance(expr, sp.log) and not (expr.args[0].is_Add and line(expr.args[0]) is None):
            size = log_size(expr.args[0])
            if (one := line(expr.args[0] - 1)) is not None:  # near that place, the log is a small difference
                excess = inner(one[0]) * variable.minus(one[1])
                size = g.where(g("lt", abs(excess), 0.5), g("log1p", excess), size)
            is_positive = inner.scaled(expr.args[0]).mantissa.sign > 0
            return size if is_positive else g.where(g("le", 0, inner(expr.args[0])), size, float("nan"))
        return None

    inner = lower.with_variable(x, variable.minus(places[sp.S.Zero]), own_form)
    return inner
