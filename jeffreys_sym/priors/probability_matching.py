"""Whether a prior's one-sided credible intervals for a quantity have the right coverage, to order 1/n.

For a quantity t, let v = g⁻¹∇t. The prior π matches exactly if div(πv/√(v·∇t)) = 0, which is Datta and Ghosh's
equation. Divided by its size, that is div v + v·∇log π − v·∇log √(v·∇t) = 0, in which no root is left.
"""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import refuse_vectors
from jeffreys_sym.domains import equal, log_of, simplified
from jeffreys_sym.domains.masks import Masks
from jeffreys_sym.domains.matrices import solution
from jeffreys_sym.errors import InputError
from jeffreys_sym.information.geometry import read_quantity
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.law import Law
from jeffreys_sym.priors.trials import SPREADS, seeded_values
from jeffreys_sym.priors.volume import Minors
from jeffreys_sym.results.combining import joined
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.results.verdict import MatchingVerdict, Mismatch
from jeffreys_sym.steps import Step, Steps

# The seeded points in each search for a counterexample.
POINTS = 6


def check_matching(law: Law, metric: FormulaData, prior: Expression, interest: Expression) -> MatchingVerdict:
    refuse_vectors(law.params.symbols, "check matching in")
    quantity, params = read_quantity(law, interest), law.params.symbols
    Minors(metric)  # It refuses a singular metric, and names the direction in which the law does not change.
    content, density = joined(replace(metric, value=S.One), prior, None, up_to_constant=True)
    if strays := [
        s for s in content.domain.symbols if s not in metric.domain.symbols and isinstance(prior, str)
    ]:
        raise InputError(
            f"The prior uses {strays[0]}, which the model does not declare.", "Check the spelling."
        )
    masks, valid = Masks(params), content.valid
    slopes = sympy.ImmutableMatrix([quantity.diff(symbol) for symbol in params])
    direction = solution(masks.hide(metric.value), slopes, valid)
    variance = simplified(direction.dot(slopes), valid)
    log_size = log_of(masks.hide(density), valid) - log_of(variance, valid) / 2
    residual = sympy.Add(*(v.diff(s) + v * log_size.diff(s) for v, s in zip(direction, params, strict=True)))
    holds: bool | None = True
    if equal(residual, S.Zero, valid):
        residual, mismatch = S.Zero, None
    else:
        residual = _unmasked(masks, simplified(residual, valid))
        mismatch = _mismatch(replace(content, value=residual))
        holds = None if mismatch is None else False
    text = (
        "With v the inverse metric times the gradient of {0}, a prior matches exactly if this residual is 0."
    )
    equations = (Symbol("v"), masks.show(direction)), (Symbol("residual"), residual)
    steps = Steps(metric.steps, Step("Datta and Ghosh's equation", text, equations, (quantity,)))
    found = Formula(replace(content, value=residual, name=Symbol("residual"), steps=steps))
    return MatchingVerdict(holds, found, mismatch, steps)


def _unmasked(masks: Masks, expr: Expr) -> Expr:
    """With the open integrals and sums put back, and their derivatives taken inside them."""
    return masks.show(expr).replace(sympy.Derivative, lambda part, *by: part.diff(*by))


def _mismatch(residual: FormulaData) -> Mismatch | None:
    for seed in range(len(SPREADS)):
        for trials, row, ball in seeded_values(residual, POINTS, seed):
            point = trials.place(row, residual.domain.symbols) | {
                s: tuple(v) for s, v in trials.design.items()
            }
            return Mismatch(
                {residual.scope.outer.get(s, s): value for s, value in point.items()}, float(ball)
            )
    return None
