"""A Jeffreys log-prior by its definition, for where the derived formula cancels too much for float64.

Closing the integrals of a truncated or censored law leaves large terms that cancel in its far tails. The
covariance of the scores has no such terms, so a fixed rule keeps its digits.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from jeffreys_sym.algebra.ranges import Range
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.numerics.plan.fitted_function import Logarithm, simple_places
from jeffreys_sym.numerics.plan.score_covariance import ScoreCovariance
from jeffreys_sym.numerics.plan.solving import linear_slope
from jeffreys_sym.numerics.plan.standard_numbers import Points, points_at, values_at
from jeffreys_sym.numerics.spec import SourceLaw
from jeffreys_sym.numerics.wide import Array

_MOST_PARAMETERS = 5
"""The number of integrals grows with the square of this."""
_FEWEST_AGREEMENTS = 12
"""At this many points of the survey, both formulas must be good enough to compare."""
_EXACT = 5e-12
"""An error that leaves a log-prior well within the accuracy of `to_numpy`."""
_DISTANCES, _TRIALS = np.array([1e-3, 3e-4, 1e-4]), 16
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
    constant = _constant_difference(derived, defined)
    if constant is None:
        return None
    return Definition(defined.plus(constant), tuple(_zeros(covariance, defined, derived.spec.expr)))


def _constant_difference(derived: Logarithm, defined: Logarithm) -> float | None:
    """The log of the constant that the prior was written without. None if the two differ by more than one."""
    own, other = derived.surveyed, defined.surveyed
    errors = np.where(own.is_admitted, own.error + other.error, np.inf)
    best = np.argmin(errors + np.where(other.error < _EXACT, 0, np.inf))
    if np.sum(errors < 1e-4) < _FEWEST_AGREEMENTS or not other.error[best] < _EXACT:
        return None
    value = own.value[best]
    if own.error[best] > _EXACT:
        (value,) = derived.in_balls({symbol: x[[best]] for symbol, x in derived.survey_points.items()})
    constant = float(value - other.value[best])
    agrees = np.abs(own.value - other.value - constant) <= 2 * (errors + _EXACT)
    return constant if np.all(agrees[errors < 1e-4]) else None


def _zeros(covariance: ScoreCovariance, defined: Logarithm, formula: sp.Expr) -> Iterator[sp.Basic]:
    """Conditions under which the scores are linearly dependent, which no rule could tell from nearly so."""
    continuous, low, high, *atoms = covariance.args
    if continuous.variables[0].is_integer and not (high - low).is_infinite:
        # The law has no more values than it has parameters.
        yield sp.Lt(high - low + len(atoms), len(continuous.expr) - 1, evaluate=False)
    spans = [span for span in defined.ranges if not span.integer]
    ties = [(span.symbol, value) for span in spans for value in simple_places(span)]
    ties += combinations((span.symbol for span in spans), 2)
    # A zero may lie in only one of the formula's cases.
    cases = [
        test for test in sp.ordered(formula.atoms(Relational)) if test.free_symbols <= formula.free_symbols
    ]
    regions = [sp.true, *cases, *map(sp.Not, cases)]
    at_ties = defined.in_floats(_beside(defined, ties, np.zeros(1), 4 if cases else 1))
    for tie in compress(ties, map(np.any, at_ties.is_worse_than(1))):
        if (region := _region_of_zero(defined, tie, regions)) is not None:
            yield sp.And(sp.Eq(*tie, evaluate=False), region)


def _region_of_zero(defined: Logarithm, tie: Tie, regions: Sequence[sp.Basic]) -> sp.Basic | None:
    """The first region throughout which the prior falls as a positive power of the distance from the tie."""
    points = _beside(defined, [tie], _DISTANCES, _TRIALS)
    (values,), (errors,), (is_admitted,) = defined.in_floats(points)
    powers = np.diff(values) / np.diff(np.log(_DISTANCES))
    is_power = (np.abs(powers - np.round(powers[:, :1])) < 0.1) & (powers > 0.5)
    vanishes = is_power.all(axis=1) & (errors < 0.01).all(axis=1)
    for region in regions:
        inside = values_at([sp.Piecewise((1, region), (0, True))], points)[0, 0]
        trials = (is_admitted & (inside == 1)).all(axis=1)
        if trials.sum() >= _TRIALS / 4 and vanishes[trials].all():
            return region
    return None


def _beside(defined: Logarithm, ties: Sequence[Tie], distances: Array, trials: int) -> Points:
    """Points with an axis for the ties, one for ordinary values of the other symbols, and one for the distances."""
    random, shape = np.random.default_rng(0), (len(ties), trials, len(distances))
    places = {span.symbol: random.uniform(-1, 1, (trials, 1)) + np.zeros(shape) for span in defined.ranges}
    points = points_at(defined.ranges, places)
    for k, (symbol, value) in enumerate(ties):
        points[symbol][k] = (points[value][k] if value.is_Symbol else float(value)) + distances
    return points


def _covariance(law: SourceLaw) -> ScoreCovariance:
    """The metric's determinant, with nothing left in the density and its scores that is free of the variable."""

    def scores(chance: sp.Expr) -> list[sp.Expr]:
        # A case for one value of a parameter has no slope of its own, so the plan takes its neighbour's limit.
        chance = chance.xreplace({test: sp.false for test in chance.atoms(sp.Eq) if test.has(*law.params)})
        if chance.is_Piecewise:
            cases = [(scores(own), test) for own, test in chance.args]
            return [sp.Piecewise(*((own[k], test) for own, test in cases)) for k in range(len(law.params))]
        logs = sp.Add.make_args(sp.expand_log(sp.log(chance), force=True))
        return [sp.Add(*(derivative(log, parameter) for log in logs)) for parameter in law.params]

    (declared,) = law.support.ranges
    x = sp.Dummy("x", **{**declared.symbol.assumptions0, "integer": declared.integer or None})
    span, density, at_ends = _without_special_ends(
        replace(declared, symbol=x), law.density.xreplace({declared.symbol: x})
    )
    normaliser, weight = density.as_independent(x, as_Add=False)
    constants, own = zip(*(score.as_independent(x, as_Add=True) for score in scores(weight)), strict=True)
    shifts = list(map(operator.add, scores(normaliser), constants))
    masses = (*law.masses, *at_ends)
    atoms = [sp.Tuple(mass / normaliser, *map(operator.sub, scores(mass), shifts)) for mass in masses]
    return ScoreCovariance(sp.Lambda(x, sp.Tuple(weight, *own)), span.low, span.high, *atoms)


def _without_special_ends(span: Range, density: sp.Expr) -> tuple[Range, sp.Expr, list[sp.Expr]]:
    """A censored or inflated count has a case for one end of its range. That end's chance is taken as an atom's."""
    x, (factor, cases) = span.symbol, density.as_independent(sp.Piecewise, as_Add=False)
    chance, test = cases.args[0] if span.integer and cases.is_Piecewise else (cases, sp.true)
    if test.is_Relational and not isinstance(test, sp.Ne) and linear_slope(test.lhs - test.rhs, x):
        for name, end, inward in (("low", span.low, 1), ("high", span.high, -1)):
            if end.is_finite and (test.subs(x, end), test.subs(x, end + inward)) == (True, False):
                rest = factor * sp.Piecewise(*cases.args[1:])
                span, rest, masses = _without_special_ends(replace(span, **{name: end + inward}), rest)
                return span, rest, [(factor * chance).subs(x, end), *masses]
    return span, density, []
