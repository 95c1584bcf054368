"""The prior that is flat in the declared parameters."""

from __future__ import annotations

import sympy

from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step


def uniform(request: Request) -> FormulaData:
    return request.from_law(sympy.S.One, Step("The rule", "The prior is flat in the declared parameters."))


RULE = Rule(uniform)
