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

    density = minors.root([(minors.of(b), params) for b in minors.blocks(params)])
    return replace(request.from_metric(density, explanation), source=_source(request))


def _source(request: Request) -> SourceLaw:
    law, minors, omitted = request.law, request.minors, sympy.S.One
    if law.known.symbols:
        constant, _ = minors.determinants.split(minors.of(minors.params), set(minors.params).isdisjoint)
        omitted = omitted if constant is None else minors.written(constant)
    if law.repeats:  # the density is that of one observation
        omitted = sympy.S(omitted.xreplace(dict.fromkeys(law.repeats.count.free_symbols, 1)))
    return SourceLaw(law.density, law.support, tuple(atom.mass for atom in law.atoms), minors.params, omitted)


RULE = Rule(jeffreys, is_volume_of_metric=True)
