"""Refusing a singular metric, and naming the direction in which the law does not change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import mpmath
import sympy
from flint import arb_mat
from sympy import ImmutableMatrix, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.arrays.outer_products import Gram, GramDeterminant
from jeffreys_sym.arrays.rows import RowSum
from jeffreys_sym.calculus.scores import plain_score
from jeffreys_sym.domains import each_point, enclosure, point_at, sample
from jeffreys_sym.domains.enclosures import BITS
from jeffreys_sym.errors import JeffreysError, UnidentifiableError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.numerics.precision import precision
from jeffreys_sym.parsing import write_text, write_values
from jeffreys_sym.priors.trials import Trials
from jeffreys_sym.results.formula import FormulaData

POINTS = 2
"""A regular metric may be singular at one point by chance."""
SPARE_DATA = 2
"""Scores are compared at this many more data than parameters, since some of the data may coincide."""
DIGITS, DIGITS_WITH_INTEGRALS, DIGITS_LOST = 90, 24, 6
"""They keep a badly conditioned metric from passing for a singular one: a pivot must be 0 to nearly all."""


def unidentifiable(
    params: Sequence[Symbol], rank: int, direction: Mapping[Symbol, str], where: str = ""
) -> UnidentifiableError:
    """The error for a metric of this rank. `direction` has each parameter's step, as text."""
    if not (moving := {symbol: step for symbol, step in direction.items() if step != "0"}):
        return UnidentifiableError("The metric is singular.", "Declare the law with fewer parameters.")
    return UnidentifiableError(
        f"The metric is singular, of rank {rank} in {len(params)} parameters: the law does not "
        f"change along the direction ({', '.join(f'd{s}' for s in moving)}) = ({', '.join(moving.values())}){where}.",
        f"Fix one of {', '.join(map(str, moving))}, or declare the law with fewer parameters.",
    )


def singular_in_part(regions: Sequence[Boolean], error: UnidentifiableError) -> UnidentifiableError:
    """The error for a metric that is singular only in some regions, from that for the first of them."""
    listed = " or where ".join(
        " and ".join(map(write_text, sympy.ordered(sympy.And.make_args(region)))) for region in regions
    )
    return UnidentifiableError(
        f"In part of the ranges, where {listed}, the law does not identify its parameters. {error.cause}",
        "Narrow the ranges to leave that region out.",
    )


def has_independent_scores(law: Law, metric: FormulaData, symbols: Sequence[Symbol]) -> bool:
    """Whether ball arithmetic shows, at a seeded point, that no combination of these scores is 0 for all data.

    The metric is then regular there. That takes a few values of the scores, and none of the metric's integrals.
    """
    if (
        not law.is_independent
        or metric.observations
        or (points := sample(metric.valid, 1, metric.conditions)) is None
    ):
        return False
    point = point_at(points, 0)
    support = law.support.xreplace({symbol: sympy.Rational(value) for symbol, value in point.items()})
    data = [point | own for own in each_point(sample(support, len(symbols) + SPARE_DATA) or {})]
    scores = [plain_score(law.parts()[0], symbol) for symbol in symbols]
    if not data or None in scores:
        return False
    with precision(BITS):
        values = arb_mat([[enclosure(score, own) for score in scores] for own in data])
        return bool((values.transpose() * values).det() > 0)


def refuse_numerically_singular(
    metric: FormulaData, block: ImmutableMatrix, symbols: Sequence[Symbol], gram: Gram | None
) -> None:
    """Raise `UnidentifiableError` if a block of the metric is singular at seeded points.

    Integrals, sums and special functions can have relations that the algebra does not see.
    """
    open_ended = any(not isinstance(part, RowSum) for part in block.atoms(sympy.Integral, sympy.Sum))
    determinant = sympy.Determinant(block) if gram is None else GramDeterminant(gram)
    digits, flats = DIGITS_WITH_INTEGRALS if open_ended else DIGITS, []
    tried = []
    for seed in range(POINTS):
        trials = Trials.of(metric, 1, seed)
        if trials is None or trials.enclosure(determinant, 0) > 0:
            return
        tried.append(trials)
    for trials in tried:
        try:
            # A quadrature in float64 cannot tell a badly conditioned metric from a singular one.
            entries = trials.precisely(block, 0, digits)
        except JeffreysError:
            return
        flats.append(_flat_directions(entries.tolist(), digits) if all(map(mpmath.isfinite, entries)) else [])
        if not flats[-1]:
            return
    direction = {s: f"{float(step):.4g}" for s, step in zip(symbols, flats[-1][0], strict=True)}
    where = " at " + write_values(tried[-1].place(0, symbols))
    where += ", for a design drawn at random" if tried[-1].design else ""
    params = metric.params.symbols
    raise unidentifiable(params, len(params) - min(map(len, flats)), direction, where)


def _flat_directions(entries: list[list[mpmath.mpf]], digits: int) -> list[list[sympy.Rational]]:
    """A basis of the null space, by symmetric elimination in fractions, which adds no rounding of its own."""
    rows = [[sympy.QQ(*map(int, mpmath.libmp.to_rational(entry._mpf_))) for entry in row] for row in entries]
    size, noise = len(rows), sympy.QQ(1, 10 ** (digits - DIGITS_LOST))
    diagonal = [rows[k][k] for k in range(size)]
    basis = [[sympy.QQ(int(i == k)) for k in range(size)] for i in range(size)]
    flat = []
    for k in range(size):
        weights = [step**2 * size_ for step, size_ in zip(basis[k], diagonal, strict=True)]
        if abs(rows[k][k]) <= noise * sum(weights):
            flat.append(
                [s if w >= noise * max(weights) else 0 for s, w in zip(basis[k], weights, strict=True)]
            )
            continue
        for i in range(k + 1, size):
            multiple = rows[i][k] / rows[k][k]
            for table in (rows, basis):
                table[i] = [a - multiple * b for a, b in zip(table[i], table[k], strict=True)]
    return flat
