"""What the fixed rules for integrals and for sums share. They use only operations that every target has.

The range is cut into pieces, at corners and at peaks. A survey finds where the mass of each piece lies, and a
trapezoidal rule on a stretched axis, which converges geometrically, adds it up. The difference from the rule
on every other node estimates the error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp

from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import rule_integrands
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.loops import Body, Reduction, batched, slot
from jeffreys_sym.numerics.plan.range_pieces import Piece
from jeffreys_sym.numerics.plan.surveying import Finding, Logs, Survey, SurveyAxis

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_UNRESOLVED = 0.05
"""A component whose even and odd nodes differ by this share may hide any mass between them."""
_MIXTURE_STEPS = 2047
"""Where one component takes over from another, the integrand bends sharply, and may need this many nodes."""
_CONVERGED = 1e-9
"""With a larger error, as a share of the integral of the absolute value, more nodes may do better."""
_VANISHED = -2000
"""With a lower exponent, a term is 0 whatever its mantissa."""


class NodeValue(NamedTuple):
    """The value mantissa * exp(exponent) of an integrand at a node."""

    mantissa: Node
    exponent: Node

    @property
    def log(self) -> Node:
        return abs(self.mantissa).apply("log") + self.exponent


class RuleEstimate(NamedTuple):
    """An integral or a sum as mantissa * exp(exponent). The mantissa carries its own error bound."""

    mantissa: Node
    exponent: Node
    has_converged: Node
    size: Node
    """The mantissa of the same total of the absolute values."""


class _PieceTotal(NamedTuple):
    """A piece's share of one integral or sum, in units of exp(shift)."""

    value: Node
    error: Node
    size: Node


def lowered_terms(
    inner: Lowering, bodies: Sequence[sp.Expr], x: sp.Symbol, weights: Sequence[sp.Expr] = ()
) -> tuple[list[NodeValue], Logs]:
    """The integrands at a node, and what a survey must look at there. Any `weights` hold all the mixtures."""

    def moving_exponents(exprs: Sequence[sp.Expr]) -> list[sp.Expr]:
        return list(dict.fromkeys(inner.scaled(e).exponent.as_independent(x, as_Add=True)[1] for e in exprs))

    terms = [NodeValue(value.mantissa, inner(value.exponent)) for value in map(inner.scaled, bodies)]
    mixed = moving_exponents(rule_integrands.mixed_terms(weights or bodies, x))
    may_peak = any(rule_integrands.may_peak(exponent, x) for exponent in mixed)
    components = [inner(exponent) for exponent in mixed if may_peak and exponent != 0]
    exponents = dict.fromkeys([*moving_exponents(bodies), *mixed])
    wavy = [inner(exponent) for exponent in exponents if not rule_integrands.has_one_peak(exponent, x)]
    return terms, Logs([term.log for term in terms], components, wavy)


class PieceRule:
    """The two loops, of the survey and of the summation, that pieces of one kind share.

    The caller writes its integrands in terms of `piece` and `survey`, and then calls `prepare`. The survey starts
    at `lowest_place` on its axis, which it narrows in each of its `passes`.
    """

    def __init__(self, pieces: Sequence[Piece], lowest_place: float = -INF, passes: int = 2) -> None:
        g = self.graph = pieces[0].start.graph
        self._first_axis, self._passes = SurveyAxis.initial(g, lowest_place), passes
        self.survey = Survey(g)
        # What all the pieces have in common stays as it is, and the rest changes from run to run.
        # So does an end that was sorted from several cuts, or the loop would hold the error bounds of them all.
        self.piece = Piece(
            *(
                nodes[0]
                if len(set(nodes)) == 1 and nodes[0].op != "where"
                else slot(g, (min(n.low for n in nodes), max(n.high for n in nodes)))
                for nodes in zip(*pieces, strict=True)
            )
        )
        self._slots = [node for node, own in zip(self.piece, pieces[0], strict=True) if node is not own]

    def prepare(
        self, surveyed: Logs, terms: Sequence[NodeValue], components: Sequence[Node], wave: Node, beyond: Node
    ) -> None:
        """Make the loops. The `terms` and the logs of the `components` include the weight of their node.

        `wave` is ±1 at even and odd nodes, or 0 where they need not be compared. `beyond` is how many times
        its own size a node's term may stand for mass that lies outside all the nodes.
        """
        g, self.signs = self.graph, [term.mantissa.sign for term in terms]
        self.survey.prepare(surveyed, self._slots)
        self._shifts = [slot(g) for _ in (*terms, *components)]
        exponents = [term.exponent - shift for term, shift in zip(terms, self._shifts, strict=False)]
        values = [t.mantissa * g("exp", exponent) for t, exponent in zip(terms, exponents, strict=True)]
        bounds, sums = Bounds(values, Extremes.ALONE), []
        for value, exponent in zip(values, exponents, strict=True):
            rounding = UNIT * bounds.total(value)
            if components:  # between two of them, the mantissa may have no bound at all
                rounding = g.where(g("lt", exponent + UNIT * bounds.total(exponent), _VANISHED), 0, rounding)
            sums += [value, wave * value, abs(value), rounding + beyond * abs(value)]
        for component, shift in zip(components, self._shifts[len(terms) :], strict=True):
            sums += [size := g("exp", g("exact", component) - shift), wave * size]
        results: list[tuple[Reduction, Node]] = [("sum", node) for node in sums]
        slots = [*self._slots, *self.survey.axis, self.survey.steps, *self._shifts]
        self._body = Body("terms", self.survey.counter, slots, results)

    def look(self, piece: Piece) -> Finding:
        """The survey of one piece."""
        return self.survey(self._first_axis, self._values(piece), self._passes)

    def add(
        self, piece: Piece, found: Finding, shifts: Sequence[Node], steps: int | Node
    ) -> list[_PieceTotal]:
        """The totals over one piece. The `shifts` keep the terms from overflowing."""
        g, count = self.graph, len(shifts)
        own = [
            g.where(peak, height, 0) for peak, height in zip(found.peaks, found.heights[count:], strict=True)
        ]
        values = self._values(piece) | self.survey.slots(found.axis, steps)
        sums = self._body(steps, values | dict(zip(self._shifts, (*shifts, *own), strict=True)))
        resolved = [
            g("or", g("not", peak), g("lt", abs(wave), _UNRESOLVED * size))
            for peak, (size, wave) in zip(found.peaks, batched(sums[4 * count :], 2), strict=True)
        ]
        is_sound, totals = g.all([found.is_complete, *resolved]), []
        for value, wave, size, error in batched(sums[: 4 * count], 4):
            # Halving the step squares the relative error. We claim a small part of that gain.
            gain = g("min", 0.01 + 10 * (abs(wave) / (size + 1e-300)) ** 0.5, 1)
            totals.append(
                _PieceTotal(value, g.where(is_sound, error + gain * abs(wave) + 8 * UNIT * size, INF), size)
            )
        return totals

    def _values(self, piece: Piece) -> dict[Node, Node]:
        return {field: own for field, own in zip(self.piece, piece, strict=True) if field in self._slots}


def over_pieces(
    pieces: Sequence[Piece],
    make_rule: Callable[[Sequence[Piece]], PieceRule],
    steps: int | Node,
    *,
    is_mixture: bool,
) -> list[RuleEstimate]:
    """The totals over all the pieces. A mixture gets more nodes where it needs them, unless `steps` is a node."""
    g = pieces[0].start.graph
    kinds = dict.fromkeys(piece.is_bounded for piece in pieces)
    rules = {kind: make_rule([piece for piece in pieces if piece.is_bounded == kind]) for kind in kinds}
    findings = [(piece, rules[piece.is_bounded].look(piece)) for piece in pieces]
    signs = [
        own[0] if len(set(own)) == 1 else 0 for own in zip(*(r.signs for r in rules.values()), strict=True)
    ]
    highest = [
        reduce(lambda a, b: g("max", a, b), (f.heights[k] for _, f in findings)) for k in range(len(signs))
    ]
    shifts = [g.where(g("lt", -INF, height), height, 0) for height in highest]

    def estimates(steps: int | Node) -> list[RuleEstimate]:
        totals = (rules[piece.is_bounded].add(piece, found, shifts, steps) for piece, found in findings)
        return list(map(_combined, zip(*totals, strict=True), shifts, signs))

    found = estimates(steps)
    if not is_mixture or isinstance(steps, Node):
        return found
    is_enough = g.all(estimate.has_converged for estimate in found)
    return [
        RuleEstimate(*(g.where(is_enough, a, b) for a, b in zip(coarse, fine, strict=True)))
        for coarse, fine in zip(found, estimates(_MIXTURE_STEPS), strict=True)
    ]


def _combined(totals: Sequence[_PieceTotal], shift: Node, sign: int) -> RuleEstimate:
    """The sum over the pieces. `sign` is that of the integrand, if it is known."""
    g = shift.graph
    value, error, size = (g.sum(part) for part in zip(*totals, strict=True))
    span = (0 if sign > 0 else -INF, 0 if sign < 0 else INF)
    has_converged = g("le", error, _CONVERGED * size + 1e-290)
    return RuleEstimate(g("truncated", value, error, span=span), shift, has_converged, size)
