"""The reference prior: for ordered groups of parameters, for a quantity of interest, or for an irregular law."""

from __future__ import annotations

from jeffreys_sym.errors import InputError, NonRegularError
from jeffreys_sym.information.geometry import read_quantity
from jeffreys_sym.inputs import Expression
from jeffreys_sym.priors.rules.interest import interest_after, prior_for_interest
from jeffreys_sym.priors.rules.moving_ends import has_moving_end, prior_for_moving_ends
from jeffreys_sym.priors.rules.ordered_groups import ordered_group_prior
from jeffreys_sym.priors.rules.request import Groups, Request, groups_of, groups_option
from jeffreys_sym.priors.rules.rule import Option, Rule
from jeffreys_sym.results.formula import FormulaData


def reference(
    request: Request, order: Groups | None = None, interest: Expression | None = None
) -> FormulaData:
    law = request.law
    if order is not None and interest is not None:
        advice = "Give one. The nuisance parameters are taken in the declared order."
        raise InputError("Both order and interest were given.", advice)
    groups = groups_of(law, order, "order")
    quantity = None if interest is None else read_quantity(law, interest)
    try:
        request.find_metric()
    except NonRegularError:
        if len(groups[0]) == len(groups) == 1 and has_moving_end(law):
            return prior_for_moving_ends(request)
        raise
    return ordered_group_prior(request, groups) if quantity is None else prior_for_interest(request, quantity)


RULE = Rule(reference, {"order": groups_option("order"), "interest": Option(carried=interest_after)})
