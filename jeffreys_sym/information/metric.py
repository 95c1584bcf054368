"""The Fisher metric, Jeffreys' (7): the mean of the products of the scores."""

from __future__ import annotations

from dataclasses import dataclass

import sympy
from sympy.logic.boolalg import Boolean

from jeffreys_sym.calculus.score_products import ScoreProducts
from jeffreys_sym.errors import InputError, NonRegularError
from jeffreys_sym.information.regularity import (
    irregular,
    refuse_discrete,
    refuse_moving_edges,
    refuse_switches,
)
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.transformed import peeled
from jeffreys_sym.steps import Step, Steps


@dataclass(frozen=True)
class Metric:
    matrix: sympy.ImmutableMatrix
    conditions: Boolean
    """Where the metric exists."""
    steps: Steps


def metric_of_one(law: Law, quick: bool = False) -> Metric:
    """The metric of one observation. With `quick`, no time goes into making it short."""
    params, size = law.params.symbols, len(law.params.symbols)
    if not params:
        raise InputError("The law has no parameters, so it has no metric.", "Declare some in params.")
    refuse_discrete(law)
    refuse_switches(law)
    simpler = peeled(law)
    products = ScoreProducts(simpler.parts(), law.parts(), simpler.total, params, law.ambient)
    found = products.derive(quick)
    if found.values is None:
        if products.irregularity:
            raise irregular(*products.irregularity, alone=size == 1)
        raise NonRegularError("The Fisher metric is infinite for all values of the parameters.")
    if not found.certain:
        refuse_moving_edges(simpler)
    entries = dict(zip(products.pairs, found.values, strict=True))
    matrix = sympy.ImmutableMatrix(
        size, size, [entries[min(i, k), max(i, k)] for i in range(size) for k in range(size)]
    )
    text = "Its rows and columns follow the order of the parameters."
    if found.conditions is not sympy.true:
        text += " From the order of the whole integrand at each end, the means exist just where {0}."
    result = Step("The metric", text, ((sympy.Symbol("g"), matrix),), (found.conditions,))
    return Metric(matrix, found.conditions, Steps(simpler.statement(), found.steps.concluding(result)))
