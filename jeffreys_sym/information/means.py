"""Means under a law, and its entropy."""

from __future__ import annotations

from dataclasses import replace

import sympy

from jeffreys_sym.calculus.means import entropy_of_law, mean_under_law
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain
from jeffreys_sym.errors import DivergentError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step, Steps


def mean(law: Law, expr: sympy.Expr, ambient: Domain) -> Derived:
    """The mean of an expression in one observation, as a function of the symbols in `ambient`."""
    found = mean_under_law(law.parts(expr), law.total, ambient)
    return _stated(law, found, f"The mean of {write_text(expr)}")


def entropy_of_one(law: Law) -> Derived:
    """Minus the mean of the log-density of one observation."""
    return _stated(law, entropy_of_law(law.parts(), law.total, law.ambient), "The entropy")


def _stated(law: Law, found: Derived, name: str) -> Derived:
    if found.values is None:
        raise DivergentError(
            f"{name} does not exist under this law: its integral diverges for all parameters."
        )
    step = Step("The mean", "", ((None, found.values[0]),))
    return replace(found, steps=Steps(law.statement(), found.steps.concluding(step)))
