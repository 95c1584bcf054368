"""Means that need no integral, because they follow from means that are known to be 0."""

from __future__ import annotations

from collections.abc import Sequence

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.matrices import relations_among
from jeffreys_sym.algebra.rational import ONE, Rat
from jeffreys_sym.calculus.engine import Piece


def mean_from_scores(field: Field, piece: Piece, scores: Sequence[Rat], value: Rat) -> Rat | None:
    """The mean of a value that is a constant plus a combination of the scores, whose means are 0.

    In an exponential family that is so for every statistic, whatever the base measure.
    """
    variables = frozenset(interval.var for interval in piece.intervals)
    for relation in relations_among(field, [ONE, *scores, value], variables):
        if relation[-1]:
            return -relation[0] / relation[-1]
    return None
