"""The Fisher metric, Jeffreys' (7): the mean of the products of the scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import sympy

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import EXP, FAILURES, Unknown
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.tidy import briskly, tidy
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.cells import Cell, split
from jeffreys_sym.calculus.check import Definition, added, plain_integrals
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.integrals import told
from jeffreys_sym.calculus.narration import Narrator
from jeffreys_sym.calculus.sampling import Array, Points, concretely
from jeffreys_sym.errors import InputError, NonRegularError, UnsupportedError
from jeffreys_sym.information.regularity import irregular, jump, moved_by, refuse_discrete, refuse_switches
from jeffreys_sym.information.scores import plain_score, score, without_integrating
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.transformed import peeled
from jeffreys_sym.numerics.quadrature import score_products
from jeffreys_sym.steps import Step, Steps


@dataclass(frozen=True)
class Metric:
    matrix: sympy.ImmutableMatrix
    conditions: Any
    steps: Steps


def metric_of_one(law: Law, quick: bool = False) -> Metric:
    """The metric of one observation. With `quick`, no time goes into making it short."""
    params = law.params.symbols
    if not params:
        raise InputError("The law has no parameters, so it has no metric. Declare some in params.")
    refuse_discrete(law)
    refuse_switches(law)
    law = peeled(law)
    work = _Work(law)
    try:
        found = Derivation(
            law.ambient, work.draft, work.plain, work.reference, briskly if quick else tidy, equalities=False
        ).run()
    except Unknown:
        raise UnsupportedError(
            "The density holds a function whose derivative in a parameter has no closed form. "
            "Make that parameter known, with fix(name=None)."
        ) from None
    if found.values is None:
        raise NonRegularError(
            found.obstacle or "The Fisher metric is infinite for all values of the parameters."
        )
    if not found.certain:
        _refuse_unsure(law)
    entries = dict(zip(work.pairs, found.values, strict=True))
    size = len(params)
    matrix = sympy.ImmutableMatrix(
        size, size, [entries[min(i, k), max(i, k)] for i in range(size) for k in range(size)]
    )
    text = "Each entry is the mean of the product of two scores."
    if found.conditions is not sympy.true:
        text += " From the order of the whole integrand at each end, the means exist just where {0}."
    result = Step("The metric", text, ((sympy.Symbol("g"), matrix),), (found.conditions,))
    return Metric(matrix, found.conditions, Steps(law.statement(), found.steps.concluding(result)))


def _refuse_unsure(law: Law) -> None:
    """An integral of squared scores is not the metric if the density jumps at a moving point."""
    bounds = [b for span in law.support.ranges for b in (span.low, span.high)] + list(law.support.constraints)
    corners = law.density.atoms(sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling)
    corners |= {c for piecewise in law.density.atoms(sympy.Piecewise) for _, c in piecewise.args}
    for parameter in law.params.symbols:
        if any(edge.has(parameter) for edge in (*bounds, *corners)):
            raise UnsupportedError(
                f"An end or a corner of the density moves with {parameter}, and we could not tell whether the "
                f"metric exists. Use fix({parameter}=None) for the metric of the other parameters."
            )


def _is_mixture(field: Field, piece: Piece) -> bool:
    """No kernel has a sum of several exponentials in a denominator, and such integrals read best as declared."""
    variables = {interval.var for interval in piece.intervals}
    return any(
        sum(field.gens[gen].head is EXP and bool(field.gens[gen].uses & variables) for gen in base.gens) > 2
        for base in (field.factored(piece.factor.numer)[1] if piece.factor else ())
    )


class _Work:
    def __init__(self, law: Law) -> None:
        self._law = law
        self._params = law.params.symbols
        size = len(self._params)
        self.pairs = [(i, k) for i in range(size) for k in range(i, size)]

    def plain(self) -> list[sympy.Expr]:
        parts = []
        for part in self._law.parts():
            scores = [plain_score(part, parameter) for parameter in self._params]
            parts.append(replace(part, multipliers=[scores[i] * scores[k] for i, k in self.pairs]))
        return plain_integrals(parts)

    def reference(self, points: Points) -> tuple[Array, Array]:
        parts = self._law.parts()
        value, slack = added(
            [score_products(concretely(p.weight), self._params, p.over, points) for p in parts]
        )
        rows, columns = np.array(self.pairs).T + 1
        return value[:, rows, columns], slack[:, rows, columns]

    def _read(self, part: Definition, cell: Cell, convert: Converter) -> tuple[Piece, list[Rat]]:
        log, factor = convert.split(part.weight)
        if not factor:
            return Piece.on(cell, convert, log, factor, []), []
        scores = [score(convert, part, log, factor, parameter) for parameter in self._params]
        factor /= convert(self._law.total)
        return Piece.on(cell, convert, log, factor, [(scores[i], scores[k]) for i, k in self.pairs]), scores

    def draft(self, field: Field) -> Draft:
        cells = [
            found
            for part in self._law.parts()
            for found in split(field, part.over, partial(self._read, part))
        ]
        pieces = [piece for piece, _ in cells]
        symbols = [max(field.symbols[parameter].gens) for parameter in self._params]
        if reason := jump(field, pieces, dict(zip(symbols, self._params, strict=True)), self._law.ambient):
            return Draft(obstacle=reason)
        if any(_is_mixture(field, piece) for piece in pieces) and not moved_by(field, pieces) & set(symbols):
            raise Unknown
        # By Cauchy and Schwarz, the other entries exist wherever the diagonal does.
        engine = Engine(field, lambda key: self.pairs[key][0] == self.pairs[key][1])
        outcomes = engine.integrate(pieces, range(len(self.pairs)))
        notes = []
        for key, (i, k) in enumerate(self.pairs):
            if i == k and outcomes[key].diverges:
                return Draft(obstacle=irregular(self._params[i], "the mean of its squared score is infinite"))
            if outcomes[key].rests and (closed := self._by_curvature(engine, cells, symbols, i, k)):
                outcomes[key] = Outcome(
                    closed.value.needing(outcomes[key].value.needs), [], outcomes[key].certain
                )
                text = "The entry for {0} and {1} is taken as minus the mean of a derivative of the score."
                notes.append(Step("Curvature", text, inline=(self._params[i], self._params[k])))
        draft = told(engine, pieces, list(outcomes.values()))
        return replace(draft, steps=Steps(partial(self._scores_told, field, cells), draft.steps, *notes))

    def _by_curvature(
        self, engine: Engine, cells: Sequence[tuple[Piece, list[Rat]]], symbols: list[int], i: int, k: int
    ) -> Outcome | None:
        """Jeffreys' (30), which holds where no end or corner moves with the parameter of the derivative."""
        field = engine.field
        moving = moved_by(field, [piece for piece, _ in cells])
        for first, second in ((i, k), (k, i)):
            if symbols[second] not in moving and field.patience > 0:
                with suppress(*FAILURES):
                    pieces = [
                        replace(piece, multipliers={0: (-field.diff(scores[first], symbols[second]),)})
                        for piece, scores in cells
                        if scores
                    ]
                    outcome = (
                        without_integrating(field, pieces, 0, symbols) or engine.integrate(pieces, [0])[0]
                    )
                    return None if outcome.rests or outcome.diverges else outcome
        return None

    def _scores_told(self, field: Field, cells: Sequence[tuple[Piece, list[Rat]]]) -> Iterator[Step]:
        narrator = Narrator(field, [piece.cell for piece, _ in cells])
        for piece, scores in cells:
            if scores:
                at_atom = not {*piece.cell.symbols} <= {*self._law.support.symbols}
                words, inline = (
                    ("a point with a probability of its own", ()) if at_atom else narrator.place(piece.cell)
                )
                names = [sympy.Function("score")(parameter) for parameter in self._params]
                equations = tuple(zip(names, map(narrator.show, scores), strict=True))
                yield Step("Scores", f"The derivatives of the log-density, for {words}.", equations, inline)
