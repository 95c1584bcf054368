"""Jeffreys' rule (12): the root of the metric's determinant."""

from __future__ import annotations

from dataclasses import replace

import sympy

from jeffreys_sym.numerics.spec import SourceLaw
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step


def jeffreys(request: Request) -> FormulaData:
    minors = request.minors
    params = minors.params

    def explanation() -> list[Step]:
        equation = (sympy.Function("det")(sympy.Symbol("g")), minors.written(minors.of(params)))
        return [Step("The determinant", "The prior is its square root, Jeffreys' (12).", (equation,))]

    density, law = minors.root([(minors.of(b), params) for b in minors.blocks(params)]), request.law
    masses = tuple(atom.mass for atom in law.atoms)
    source = SourceLaw(density, law.density, law.support, masses, law.params.symbols)
    return replace(request.from_metric(density, explanation), source=source)


RULE = Rule(jeffreys, is_volume_of_metric=True)
