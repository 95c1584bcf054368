"""The means of the products of a law's scores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES
from jeffreys_sym.algebra.inequalities import solved
from jeffreys_sym.algebra.rational import ZERO, Rat, monomial, total
from jeffreys_sym.algebra.sign_proofs import Undecided, literally
from jeffreys_sym.algebra.tidy import only_factored, tidy
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import Definition, plain_integrals, quadrature_of_metric
from jeffreys_sym.calculus.engine import Engine, OpenIntegral, Outcome, Piece
from jeffreys_sym.calculus.identities import bartlett_identities, means_from_scores, moved_by
from jeffreys_sym.calculus.jumps import moving_jump
from jeffreys_sym.calculus.line_integrals import Product
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.mixtures import Weight, components_in, weight_of
from jeffreys_sym.calculus.narration import steps_of_metric
from jeffreys_sym.calculus.open_integrals import integral_generator
from jeffreys_sym.calculus.scores import plain_score, score
from jeffreys_sym.calculus.shapes import Measure
from jeffreys_sym.calculus.terms import Value, is_polynomial
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.errors import Advice, UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Steps

MOST_TIDY_ENTRIES = 60
"""A larger metric is read by programs, so no time goes into making its entries short."""
MOST_GROWTH = 2
"""How many times longer a sum may become by being put over a common denominator."""
CORNERS = (sympy.Abs, sympy.Piecewise, sympy.Max, sympy.Min, sympy.Heaviside, sympy.sign)


class Irregularity(NamedTuple):
    """Why the products have no finite mean, and the parameter that is to blame."""

    parameter: Symbol
    reason: str


class _Scored(NamedTuple):
    piece: Piece
    scores: list[Rat]


@dataclass
class ScoreProducts:
    """The derivation of the upper triangle of a law's Fisher metric."""

    parts: Sequence[Definition]
    """The density and the atoms, in the variable in which they are integrated."""
    declared: Sequence[Definition]
    """The same as they were declared. The result is checked against these."""
    total: Expr
    """The total as the engine finds it, which may equal 1 by an identity that the algebra lacks."""
    params: Sequence[Symbol]
    ambient: Domain
    irregularity: Irregularity | None = None
    """The first reason that was found for a case to have no metric."""

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations_with_replacement(range(len(self.params)), 2))

    def derive(self, quick: bool = False) -> Derived:
        """One value for each of `pairs`. With `quick`, no time goes into making them short."""
        reference = quadrature_of_metric(self.declared, self.params)
        write = _quickly if quick or len(self.pairs) > MOST_TIDY_ENTRIES else tidy
        corners = sympy.Tuple(*(part.weight for part in self.parts)).atoms(*CORNERS)
        smooth_in = [parameter for parameter in self.params if not any(own.has(parameter) for own in corners)]
        return Derivation(
            self.ambient, self._draft, self._plain, reference, write, equalities=False, smooth_in=smooth_in
        ).run()

    def _plain(self) -> list[Expr]:
        parts = []
        for part in self.declared:
            scores = [own for own in (plain_score(part, p) for p in self.params) if own is not None]
            if len(scores) < len(self.params):
                raise UnsupportedError(
                    "The density holds a function whose derivative in a parameter has no closed form.",
                    Advice(
                        "Make that parameter known, with fix(name=None).", "Move it from --params to --known."
                    ),
                )
            parts.append(replace(part, multipliers=[scores[i] * scores[k] for i, k in self.pairs]))
        return plain_integrals(parts)

    def _read(self, part: Definition, cell: Cell, convert: Converter) -> _Scored:
        piece = Piece.read(cell, convert, partial(self._reading, part, cell))
        squares = (piece.multipliers[key] for key, (i, k) in enumerate(self.pairs) if i == k)
        return _Scored(piece, [square[0] for square in squares] if piece.factor else [])

    def _reading(self, part: Definition, cell: Cell, convert: Converter) -> tuple[Weight, list[Product]]:
        log, factor = weight = weight_of(convert, part.weight, cell.variables)
        if not factor:
            return weight, []
        scores = [score(convert, part, log, factor, parameter) for parameter in self.params]
        return Weight(log, factor / convert(self.total)), self._products(scores)

    def _products(self, scores: Sequence[Rat]) -> list[Product]:
        return [(scores[i], scores[k]) for i, k in self.pairs]

    def _irregular(self, parameter: Symbol, reason: str) -> Draft:
        self.irregularity = self.irregularity or Irregularity(parameter, reason)
        return Draft(obstacle=reason)

    def _draft(self, field: Field) -> Draft:
        cells = [own for part in self.parts for own in split(field, part.over, partial(self._read, part))]
        pieces = [piece for piece, _ in cells]
        free = {max(field.symbols[p].gens): p for p in self.params if p not in field.pinned}
        unmixed = [component for piece in pieces for component in _components(field, piece)]
        if jump := moving_jump(field, unmixed, free, self.ambient):
            place = f"{jump.variable} = {write_text(jump.place)}"
            return self._irregular(jump.parameter, f"the density jumps at {place}, which moves with it")
        # By Cauchy and Schwarz, the other entries exist wherever the diagonal does.
        engine = Engine(field, lambda key: self.pairs[key][0] == self.pairs[key][1])
        working = partial(steps_of_metric, field, cells, self.params, self.parts[0].over.symbols)
        if not field.pinned and (outcomes := self._from_statistics(engine, cells, list(free))):
            return Draft(outcomes, Steps(partial(working, self.pairs)))
        outcomes, by_curvature = list(engine.integrate(pieces, range(len(self.pairs))).values()), []
        if len(unmixed) > len(pieces) and not field.pinned:
            with suppress(Undecided, *FAILURES):
                outcomes = self._through_components(engine, pieces, outcomes, list(free))
        for (i, k), outcome in zip(self.pairs, outcomes, strict=True):
            if i == k and outcome.diverges:
                return self._irregular(self.params[i], "the mean of its squared score is infinite")
        if len(unmixed) == len(pieces) and not field.pinned:
            stuck = {key: pair for key, pair in enumerate(self.pairs) if outcomes[key].open_integrals}
            for key, value in _by_curvature(engine, cells, list(free), stuck).items():
                value = value.with_conditions(outcomes[key].value.conditions)
                outcomes[key] = Outcome(value, [], outcomes[key].certain)
                by_curvature.append(self.pairs[key])
        if not any(piece.intervals for piece in pieces):
            outcomes = [_term_by_term(field, pieces, key, outcome) for key, outcome in enumerate(outcomes)]
        return Draft(
            outcomes,
            Steps(partial(working, by_curvature)),
            engine.doubt,
            identities=partial(bartlett_identities, field, pieces),
            exceptions=[] if field.pinned else list(dict.fromkeys(_vanishing_poles(field, cells, outcomes))),
        )

    def _from_statistics(
        self, engine: Engine, cells: Sequence[_Scored], symbols: Sequence[int]
    ) -> list[Outcome]:
        """For a joint law whose scores are polynomials: minus the mean of the Hessian, from a few moments.

        That law is an exponential family. The moments are far fewer than the entries and of half their degree,
        and each variable is summed out given those before it. The list is empty if this does not apply.
        """
        field, (piece, scores), variables = engine.field, cells[0], cells[0].piece.cell.variables
        polynomial = all(is_polynomial(field, own, var) for own in scores for var in variables)
        if len(cells) > 1 or len(variables) < 3 or not polynomial or moved_by(field, [piece]) & {*symbols}:
            return []
        entries = [-field.diff(scores[i], symbols[k]) for i, k in self.pairs]
        numerators = {entry: entry.numer.collect(variables) for entry in dict.fromkeys(entries)}
        degrees = list(dict.fromkeys(own for terms in numerators.values() for own in terms))
        statistics = {key: (monomial(variables, own),) for key, own in enumerate(degrees)}
        found = Engine(field).integrate([replace(piece, multipliers=statistics)], list(statistics)).values()
        if any(own.open_integrals or any(field.sign(c) != 1 for c in own.value.conditions) for own in found):
            return []
        means = {own: outcome.value.joined(field) for own, outcome in zip(degrees, found, strict=True)}
        values = {
            entry: total(c * means[own] for own, c in terms.items()) / entry.denom
            for entry, terms in numerators.items()
        }
        return [Outcome(Value.of(values[entry])) for entry in entries]

    def _through_components(
        self, engine: Engine, pieces: Sequence[Piece], direct: list[Outcome], symbols: Sequence[int]
    ) -> list[Outcome]:
        """A mixture has the information of its components, less what is lost by not knowing which was drawn.

        For two components p and q with scores s and t, the loss is ∫ (s − t)(s − t)ᵀ·p·q/(p + q). If s − t is a
        polynomial, that is a few moments of one weight. Otherwise the components only prove convergence.
        """
        field, complete, losses = engine.field, [], []
        for piece in (piece for piece in pieces if piece.factor):
            components = _components(field, piece)
            scores = [
                [field.diff(c.log, s) + field.log_diff(c.factor, s) for s in symbols] for c in components
            ]
            complete += [
                replace(own, multipliers=dict(enumerate(self._products(s))))
                for own, s in zip(components, scores, strict=True)
            ]
            if len(components) > 1:
                losses.append(self._loss(field, piece, scores))
        keys = [key for key, (i, k) in enumerate(self.pairs) if i == k or all(losses)]
        found = engine.integrate(complete, keys)
        conditions = [condition for outcome in found.values() for condition in outcome.value.conditions]
        if not all(o.certain for o in found.values()) or any(field.sign(c) != 1 for c in conditions):
            return direct
        if not all(losses) or any(outcome.open_integrals for outcome in found.values()):
            return [replace(outcome, certain=True) for outcome in direct]
        return [sum((loss[key] for loss in losses), outcome) for key, outcome in found.items()]

    def _loss(self, field: Field, piece: Piece, scores: Sequence[Sequence[Rat]]) -> list[Outcome]:
        """Minus the lost information on one piece. It is empty unless that is a few moments."""
        if len(scores) != 2 or len(piece.intervals) != 1:
            return []
        gaps = [s - t for s, t in zip(*scores, strict=True)]
        if not all(is_polynomial(field, gap, piece.intervals[0].var) for gap in gaps):
            return []
        p, q = map(Rat.generator, components_in(field, piece.factor))
        overlap = partial(OpenIntegral, piece.intervals, ZERO, -p * q * piece.factor / (p + q) ** 2)
        return [
            Outcome(open_integrals=[overlap(m, piece.hints)] if all(m) else []) for m in self._products(gaps)
        ]


def _quickly(field: Field, value: Rat) -> Expr:
    """A long polynomial over a monomial seldom has factors, so it is written as it stands."""
    is_plain = value.denom.length == 1 and not any(field.gens[gen].args for gen in value.gens)
    return literally(field, value) if is_plain and value.length > 2 else only_factored(field, value)


def _components(field: Field, piece: Piece) -> list[Piece]:
    """A piece for each component that the weight keeps whole, or else the piece itself."""
    gens = components_in(field, piece.factor)
    return [replace(piece, log=field.gens[g].args[0], factor=piece.factor.partial(g)) for g in gens] or [
        piece
    ]


def _term_by_term(field: Field, points: Sequence[Piece], key: int, joined: Outcome) -> Outcome:
    """A sum over a few points with each term kept whole, if it is far longer over a common denominator."""
    terms = [
        (piece, piece.multipliers[key]) for piece in points if piece.factor and all(piece.multipliers[key])
    ]
    apart = sum(part.length + part.denom.length for _, parts in terms for part in parts)
    if sum(value.length for value in joined.value.terms.values()) <= MOST_GROWTH * apart:
        return joined
    kept = (integral_generator(field, Measure((), piece.log), piece.factor, parts) for piece, parts in terms)
    return Outcome(Value.of(total(kept)))


def _by_curvature(
    engine: Engine, cells: Sequence[_Scored], symbols: Sequence[int], pairs: Mapping[int, tuple[int, int]]
) -> dict[int, Value]:
    """The entries that close by Jeffreys' (30). It holds where nothing moves with the parameter of the derivative."""
    field, cells = engine.field, [cell for cell in cells if cell.scores]
    moving, slopes = moved_by(field, [piece for piece, _ in cells]), {}
    for key, pair in pairs.items():
        first, second = pair[::-1] if symbols[pair[1]] in moving else pair
        if symbols[second] not in moving:
            with suppress(*FAILURES):
                slopes[key] = [-field.diff(scores[first], symbols[second]) for _, scores in cells]
    pieces = [
        replace(piece, multipliers={key: (own[place],) for key, own in slopes.items()})
        for place, (piece, _) in enumerate(cells)
    ]
    found = means_from_scores(field, pieces, list(slopes))
    with suppress(*FAILURES):
        left = [key for key in slopes if key not in found and field.patience > 0]
        outcomes = engine.integrate(pieces, left) if left else {}
        found |= {key: own.value for key, own in outcomes.items() if not (own.open_integrals or own.diverges)}
    return dict(sorted(found.items()))


def _vanishing_poles(
    field: Field, cells: Sequence[_Scored], outcomes: Sequence[Outcome]
) -> Iterator[tuple[Symbol, Expr]]:
    """The values of a symbol that break a condition of convergence, but at which a score loses a term.

    The score (c − 1)/x has no pole at c = 1, so the metric may exist there, though it does not nearby. A symbol
    that moves an end is left out, since a jump that moves with it would not be seen once it is pinned.
    """
    gaps = {gap for outcome in outcomes for gap in outcome.value.conditions if field.sign(gap) != 1}
    moved = moved_by(field, [piece for piece, _ in cells])
    for piece, scores in cells if gaps else ():
        for own in scores:
            moving = sorted({gen for var in piece.cell.variables for gen in field.moving(own, var)})
            factors = {f: None for c in own.numer.collect(moving).values() for f in field.factored(c)[1]}
            for factor in (
                f for f in factors if len(f.gens) == 1 and not f.gens & moved and field.sign(f) is None
            ):
                if (root := solved(field, factor)) is not None:
                    point = {max(factor.gens): Converter(field)(root[1])}
                    with suppress(*FAILURES):
                        if any(field.sign(field.substitute(gap, point)) in (0, -1) for gap in gaps):
                            yield root
