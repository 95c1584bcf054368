"""Jeffreys' rule (25): dλ·dσ/σ, times the root determinant of the shapes' block of the metric."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy

from jeffreys_sym.domains import jacobian_determinant, simplified
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.identity_proofs import proportional
from jeffreys_sym.information.quantities import fisher
from jeffreys_sym.laws.changes import ParameterChange, substituted
from jeffreys_sym.laws.law import Law
from jeffreys_sym.priors.carrying import in_old_parameters
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.priors.rules.symmetries import symmetry_of
from jeffreys_sym.priors.volume import Minors
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


def location_scale(request: Request) -> FormulaData:
    law = request.law
    symmetry = symmetry_of(law)
    moved, whole = symmetry.moved, request.from_law(sympy.S.One)
    element = tidied_density(sympy.Abs(symmetry.element, evaluate=False), law.params, law.ambient)
    names = ", ".join(map(str, moved))
    text = (
        f"A shift or a stretch of the observations changes {names}, and no other "
        f"parameter. The element is {{0}}."
    )
    found = Step("Location and scale", text, inline=(element,))
    shapes, held = law.params.parted(symbol for symbol in law.params.symbols if symbol not in moved)
    if not shapes.ranges:
        return request.from_law(element, found)
    # Only this block is needed, so the law may be irregular in its location and scale.
    metric = fisher(replace(law, params=shapes, known=law.known + held))
    minors = Minors(metric)
    volume = minors.of(shapes.symbols)

    def explanation() -> Iterator[Step]:
        equation = (sympy.Function("det")(*shapes.symbols), minors.written(volume))
        text = (
            f"The metric of the shapes is taken with {names} held. Its root "
            "multiplies the element, Jeffreys' (25)."
        )
        yield Step("The determinant", text, (equation,))

    root = minors.root([(minors.of(block), law.params.symbols) for block in minors.blocks(shapes.symbols)])
    # The constant is kept for now, so that the ratio of two such priors is that of their determinants.
    density = element * root * minors.root_constant(volume)
    return replace(
        whole, value=density, conditions=metric.conditions, steps=Steps(metric.steps, found, explanation)
    )


def what_survives(law: Law, new_law: Law, change: ParameterChange) -> list[Step]:
    """For a change of Jeffreys' form (23): what holds, and why the rule still fails."""
    old, new = symmetry_of(law), symmetry_of(new_law)
    shapes = [symbol for symbol in law.params.symbols if symbol not in old.moved]
    formulas = [change.backward.get(symbol, symbol) for symbol in old.moved]
    domain = new_law.ambient
    if len(old.moved) != len(new.moved) or any(change.backward.get(s, s).has(*new.moved) for s in shapes):
        return []
    slope = jacobian_determinant(formulas, new.moved, domain)
    if not proportional(substituted(old.element, change.backward) * slope, new.element, new.moved, domain):
        return []
    names, own = ", ".join(map(str, old.moved)), ", ".join(map(str, shapes))
    order = [[s.name for s in shapes], *([s.name] for s in sorted(old.moved, key=old.scales.__contains__))]
    holds = (
        "The change has the form of Jeffreys' (23). Its Jacobian is that of the "
        f"shapes times that of {names}, "
        "which is {0}: his (24). So the element of location and scale is kept, "
        "and (25) is an identity if the "
        f"shapes' metric is formed, on both sides, with the old {names} held."
    )
    differs = (
        "Applied afresh, the rule holds the new location and scale instead. A "
        f"step in {own} then moves the old "
        f"{names} too, so the shapes' block gains terms from the rest of the metric."
    )
    survives = (
        "Jeffreys' rule (12) survives every change. Under (23), so does the "
        "element times the root determinant of "
        "the shapes' Schur complement, where the whole metric exists. That is the "
        "reference prior with the shapes "
        f"first: prior('reference', order={order})."
    )
    return [
        Step("What holds", holds, inline=(simplified(in_old_parameters(1 / slope, change), law.ambient),)),
        Step("Why the fresh derivation differs", differs),
        Step("What survives", survives),
    ]


RULE = Rule(location_scale, why_not_invariant=what_survives)
