"""Zellner's maximal data information prior: the exponential of minus the entropy."""

from __future__ import annotations

from dataclasses import replace

import sympy

from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.information.quantities import entropy
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


def mdi(request: Request) -> FormulaData:
    law = request.law.one_state if isinstance(request.law, Chain) else request.law
    design = replace(law.repeats, copies=sympy.S.One) if law.repeats and law.repeats.varying else None
    # The information is that of one observation, so a design gives its average.
    found = entropy(replace(law, repeats=design))
    mean = found.value / found.observations.count if found.observations else found.value
    density = tidied_density(sympy.exp(-mean, evaluate=False), found.params, found.valid)
    text = "The prior is the exponential of minus the entropy of one observation"
    step = Step("The rule", text + (", averaged over the design." if design else "."))
    whole = request.from_law(density)
    return replace(whole, conditions=found.conditions, steps=Steps(found.steps, step))


RULE = Rule(mdi)
