"""A Jeffreys log-prior by its definition, for where the derived formula cancels too much for float64.

Closing the integrals of a truncated or censored law leaves large terms that cancel in its far tails. The
covariance of the scores has no such terms, so a fixed rule keeps its digits.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.numerics.plan.fitted_function import Evaluation, Logarithm, simple_places
from jeffreys_sym.numerics.plan.score_covariance import ScoreCovariance
from jeffreys_sym.numerics.plan.standard_numbers import points_at
from jeffreys_sym.numerics.spec import SourceLaw
from jeffreys_sym.numerics.wide import Array

_MOST_PARAMETERS = 5
"""The number of integrals grows with the square of this."""
_FEWEST_AGREEMENTS = 12
"""At this many points of the survey, both formulas must be good enough to compare."""
_DISTANCES, _TRIALS = np.array([1e-3, 3e-4, 1e-4]), 8
"""How near to a zero the prior's power is measured, and at how many values of the other symbols."""

Tie = tuple[sp.Symbol, sp.Expr]
"""A symbol, and a simple number or another symbol that it may equal."""


class Definition(NamedTuple):
    """A log-prior by its definition, which is -inf wherever one of the conditions in `zeros` holds."""

    logarithm: Logarithm
    zeros: tuple[sp.Basic, ...]


def by_definition(derived: Logarithm, law: SourceLaw | None) -> Definition | None:
    """The same function from the law's scores, if it is seen to be the same wherever both are accurate."""
    if law is None or len(law.params) > _MOST_PARAMETERS or len(law.support.ranges) > 1:
        return None
    covariance = _covariance(law)
    expr = (sp.log(covariance, evaluate=False) - sp.log(law.omitted)) / 2
    if not expr.free_symbols <= set(derived.spec.symbols):
        return None
    try:
        defined = Logarithm(replace(derived.spec, expr=expr))
    except UnsupportedError:
        return None
    differences = derived.surveyed.value - defined.surveyed.value
    errors = derived.surveyed.error + defined.surveyed.error
    both = derived.surveyed.is_admitted & (errors < 1e-4)
    if both.sum() < _FEWEST_AGREEMENTS:
        return None
    best = np.argmin(np.where(both, errors, np.inf))
    if errors[best] > 1e-11 or np.any(
        np.abs(differences - differences[best])[both] > 2 * errors[both] + 1e-11
    ):
        return None
    return Definition(defined.plus(float(differences[best])), tuple(_zeros(covariance, defined)))


def _zeros(covariance: ScoreCovariance, defined: Logarithm) -> Iterator[sp.Basic]:
    """Conditions under which the scores are linearly dependent, which no rule could tell from nearly so."""
    continuous, low, high, *atoms = covariance.args
    if continuous.variables[0].is_integer and not (high - low).is_infinite:
        # The law has no more values than it has parameters.
        yield sp.Lt(high - low + len(atoms), len(continuous.expr) - 1, evaluate=False)
    spans = [span for span in defined.ranges if not span.integer]
    ties = [(span.symbol, value) for span in spans for value in simple_places(span)]
    ties += combinations((span.symbol for span in spans), 2)
    at_ties = _beside(defined, ties, np.zeros(1), 1)
    for tie, is_unresolved in zip(ties, at_ties.is_worse_than(1).ravel(), strict=True):
        if is_unresolved and _vanishes_at(defined, tie):
            yield sp.Eq(*tie, evaluate=False)


def _vanishes_at(defined: Logarithm, tie: Tie) -> bool:
    """Whether the prior falls as a positive power of the distance, whatever values the other symbols have."""
    (values,), (errors,), (is_admitted,) = _beside(defined, [tie], _DISTANCES, _TRIALS)
    kept = is_admitted.all(axis=-1)
    powers = np.diff(values[kept]) / np.diff(np.log(_DISTANCES))
    is_one_power = np.all(np.abs(powers - np.round(np.median(powers))) < 0.1) and np.all(powers > 0.5)
    return bool(kept.sum() > _TRIALS / 2 and np.all(errors[kept] < 0.01) and is_one_power)


def _beside(defined: Logarithm, ties: Sequence[Tie], distances: Array, trials: int) -> Evaluation:
    """The values with an axis for the ties, one for ordinary values of the other symbols, and one for the distances."""
    random, shape = np.random.default_rng(0), (len(ties), trials, len(distances))
    places = {span.symbol: random.uniform(-1, 1, (trials, 1)) + np.zeros(shape) for span in defined.ranges}
    points = points_at(defined.ranges, places)
    for k, (symbol, value) in enumerate(ties):
        points[symbol][k] = (points[value][k] if value.is_Symbol else float(value)) + distances
    return defined.in_floats(points)


def _covariance(law: SourceLaw) -> ScoreCovariance:
    """The metric's determinant, with nothing left in the density and its scores that is free of the variable."""

    def scores(chance: sp.Expr) -> list[sp.Expr]:
        logs = sp.Add.make_args(sp.expand_log(sp.log(chance), force=True))
        return [sp.Add(*(derivative(log, parameter) for log in logs)) for parameter in law.params]

    (span,) = law.support.ranges
    x = sp.Dummy("x", **{**span.symbol.assumptions0, "integer": span.integer or None})
    normaliser, weight = law.density.xreplace({span.symbol: x}).as_independent(x, as_Add=False)
    constants, own = zip(*(score.as_independent(x, as_Add=True) for score in scores(weight)), strict=True)
    masses = [mass / normaliser for mass in law.masses]
    atoms = [sp.Tuple(mass, *map(operator.sub, scores(mass), constants)) for mass in masses]
    return ScoreCovariance(sp.Lambda(x, sp.Tuple(weight, *own)), span.low, span.high, *atoms)
