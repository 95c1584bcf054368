"""Numerical evidence that a positive formula is not constant."""

from __future__ import annotations

from collections.abc import Iterator

from flint import arb

from jeffreys_sym.priors.trials import Trials
from jeffreys_sym.results.formula import FormulaData

# A value with fewer sure bits than this has cancelled too far to serve in one.
SURE_BITS = 20
# How far two ratios must differ beyond their errors, so that their floats show it.
APART = 1e-12


def enclosed_values(
    content: FormulaData, count: int, seed: int, spread: float
) -> Iterator[tuple[Trials, int, arb]]:
    """The value at each seeded point where it is known to several digits."""
    if trials := Trials.of(content, count, seed, spread, by_branch=spread > 1):
        for row in range(len(trials)):
            if (ball := trials.enclosure(content.value, row)) > 0 and ball.rel_accuracy_bits() >= SURE_BITS:
                yield trials, row, ball


def are_apart(first: arb, second: arb) -> bool:
    return bool(abs(first - second) > APART * first)


def is_seen_to_vary(content: FormulaData, count: int = 6) -> bool:
    """Whether the formula certainly differs between some of a few seeded points."""
    balls = [ball for _, _, ball in enclosed_values(content, count, 0, 1.0)]
    return any(are_apart(balls[0], ball) for ball in balls[1:])
