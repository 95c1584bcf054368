"""Refusing a singular metric, and naming the direction in which the law does not change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sympy
from sympy import ImmutableMatrix, Symbol

from jeffreys_sym.errors import JeffreysError, UnidentifiableError
from jeffreys_sym.parsing import write_text, write_values
from jeffreys_sym.priors.trials import Trials
from jeffreys_sym.results.formula import FormulaData

POINTS = 2
# Digits for the closer look. A pivot that is not 0 to nearly all of them shows a regular metric.
DIGITS, DIGITS_WITH_INTEGRALS, DIGITS_LOST = 90, 24, 6


def unidentifiable(
    params: Sequence[Symbol], rank: int, direction: dict[Symbol, str], where: str = ""
) -> UnidentifiableError:
    moving = {symbol: step for symbol, step in direction.items() if step != "0"}
    return UnidentifiableError(
        f"The metric is singular, of rank {rank} in {len(params)} parameters: the "
        "law does not change along the "
        f"direction ({', '.join(f'd{s}' for s in moving)}) = ({', '.join(moving.values())}){where}. "
        f"Fix one of {', '.join(map(str, moving))}, or declare the law with fewer parameters."
    )


def singular_in_part(errors: Mapping[Any, Exception]) -> UnidentifiableError:
    """`errors` has the refusal for each region in which the metric is singular."""
    regions = " or where ".join(
        " and ".join(map(write_text, sympy.ordered(sympy.And.make_args(at)))) for at in errors
    )
    return UnidentifiableError(
        f"In part of the ranges, where {regions}, the law does not identify its parameters. "
        f"{str(next(iter(errors.values()))).partition('. ')[0]}. Narrow the ranges to leave that region out."
    )


def refuse_numerically_singular(
    metric: FormulaData, block: ImmutableMatrix, symbols: Sequence[Symbol]
) -> None:
    """Integrals, sums and special functions can have relations that the algebra does not see."""
    open_ended = block.has(sympy.Integral) or (block.has(sympy.Sum) and not block.has(sympy.Indexed))
    digits, flats = DIGITS_WITH_INTEGRALS if open_ended else DIGITS, []
    tried = []
    for seed in range(POINTS):
        trials = Trials.of(metric, 1, seed)
        if trials is None or trials.enclosure(sympy.Determinant(block), 0) > 0:
            return
        tried.append(trials)
    for trials in tried:
        try:
            # A quadrature in float64 cannot tell a badly conditioned metric from a singular one.
            flats.append(_flat_directions(trials.precisely(block, 0, digits).tolist(), digits))
        except (JeffreysError, ValueError):
            return
        if not flats[-1]:
            return
    direction = {s: f"{float(step):.4g}" for s, step in zip(symbols, flats[-1][0], strict=True)}
    where = " at " + write_values(tried[-1].place(0, symbols))
    where += ", for a design drawn at random" if tried[-1].design else ""
    params = metric.params.symbols
    raise unidentifiable(params, len(params) - min(map(len, flats)), direction, where)


def _flat_directions(entries: list[list[Any]], digits: int) -> list[list[sympy.Rational]]:
    """By symmetric elimination in exact fractions, which adds no rounding of its own."""
    rows = [[sympy.QQ(*_fraction(entry)) for entry in row] for row in entries]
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


def _fraction(value: Any) -> tuple[int, int]:
    from mpmath import isfinite, libmp

    if not isfinite(value):
        raise ValueError
    numerator, denominator = libmp.to_rational(value._mpf_)
    return int(numerator), int(denominator)
