"""What is known of the means under any law, because its total is 1 at all values of its parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations_with_replacement

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, SYMBOL, Unknown
from jeffreys_sym.algebra.linear_algebra import relations_among
from jeffreys_sym.algebra.rational import ONE, Rat, product
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.engine import Outcome, Piece
from jeffreys_sym.calculus.mixtures import components_in
from jeffreys_sym.calculus.terms import Value

SCORES_WORK = 10_000
"""What the search for combinations of the scores may spend. Where there is one, the scores are short."""


def moved_by(field: Field, pieces: Sequence[Piece]) -> frozenset[int]:
    """The symbols on which an end or a corner depends."""
    ends = [
        end for piece in pieces for interval in piece.intervals for _, end in interval.ends if end is not None
    ]
    return frozenset().union(*map(field.uses, ends))


def _scores(field: Field, pieces: Sequence[Piece]) -> dict[int, list[Rat]]:
    """The score on each piece, for each real symbol by which we may differentiate under the integral."""
    declared = {value.lone for value in field.symbols.values()} - field.integers - moved_by(field, pieces)
    used = frozenset().union(*(field.uses(part) for piece in pieces for part in (piece.log, piece.factor)))
    scores = {}
    for symbol in sorted(symbol for symbol in used & declared if field.gens[symbol].head is SYMBOL):
        with suppress(Unknown):  # as for the order of a Bessel function; the others may be enough
            scores[symbol] = [field.diff(p.log, symbol) + field.log_diff(p.factor, symbol) for p in pieces]
    return scores


def bartlett_identities(field: Field, pieces: Sequence[Piece]) -> Iterator[Outcome]:
    """The total less 1, and its first and second derivatives, for pieces whose weights make up one law."""
    pieces = [piece.as_declared() for piece in pieces if piece.factor]

    def mean(multipliers: Sequence[Rat]) -> Outcome:
        pairs = [
            (piece, multiplier) for piece, multiplier in zip(pieces, multipliers, strict=True) if multiplier
        ]
        at_points = (Value.of(piece.factor * m, piece.log) for piece, m in pairs if not piece.intervals)
        return Outcome(
            sum(at_points, Value()), [piece.left_open((m,)) for piece, m in pairs if piece.intervals]
        )

    yield mean([ONE] * len(pieces)) + Outcome(Value.of(-ONE))
    scores = {} if any(components_in(field, piece.factor) for piece in pieces) else _scores(field, pieces)
    yield from map(mean, scores.values())
    for first, second in combinations_with_replacement(scores, 2):
        with suppress(Unknown):
            yield mean(
                [s * t + field.diff(s, second) for s, t in zip(scores[first], scores[second], strict=True)]
            )


def means_from_scores(field: Field, pieces: Sequence[Piece], keys: Sequence[int]) -> dict[int, Value]:
    """The means of those multipliers that are a constant plus a combination of the scores, whose means are 0.

    In an exponential family that is so for every statistic, whatever the base measure.
    """
    found: dict[int, Value] = {}
    if not keys or len(pieces) != 1 or components_in(field, pieces[0].factor):
        return found
    variables = frozenset(pieces[0].cell.variables)

    def poles(value: Rat) -> dict[Rat, int]:
        return {f: k for f, k in field.factored(value.denom)[1].items() if field.uses(f) & variables}

    with suppress(*FAILURES), allowance(SCORES_WORK):
        known = [ONE, *(own[0] for own in _scores(field, pieces).values())]
        for key in keys:
            value = product(pieces[0].multipliers[key])
            # No combination has a pole of a higher order than its terms have.
            if all(any(poles(own).get(f, 0) >= k for own in known) for f, k in poles(value).items()):
                for relation in relations_among(field, [*known, value], variables):
                    if relation[-1]:
                        found[key] = Value.of(-relation[0] / relation[-1])
    return found
