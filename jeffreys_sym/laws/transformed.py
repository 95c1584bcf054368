"""A law of the form f(T(x))·|T′(x)|, with T free of the parameters, as the law of T.

The total, the metric and the invariants are the same for both, and T may be hard or impossible to invert.
"""

from __future__ import annotations

from dataclasses import replace

from jeffreys_sym.calculus.inner_variables import inner_variable
from jeffreys_sym.domains import Domain
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.repeating import unused_name
from jeffreys_sym.steps import Step, Steps


def peeled(law: Law) -> Law:
    """The law of T, or the law itself if there is no such T."""
    span, *others = law.support.ranges
    if others or span.integer or span.bound_symbols or law.support.constraints or law.atoms:
        return law
    if (found := inner_variable(law.density, span, unused_name(law.scope, "y"))) is None:
        return law
    text = "This change of variable leaves the metric and the invariants as they are."
    step = Step("Change of variable", text, ((found.span.symbol, found.formula),))
    return replace(
        law, density=found.density, support=Domain((found.span,)), history=Steps(law.statement(), step)
    )
