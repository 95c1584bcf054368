"""Means under a law, and its entropy."""

from __future__ import annotations

from dataclasses import replace

import sympy

from jeffreys_sym.calculus.check import POINTS
from jeffreys_sym.calculus.convergence import ImproperIntegral
from jeffreys_sym.calculus.convergence.poles import by_pole
from jeffreys_sym.calculus.means import entropy_of_law, mean_under_law
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, assuming, each_point, sample
from jeffreys_sym.errors import DivergentError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text, write_values
from jeffreys_sym.steps import Step, Steps


def mean(law: Law, expr: sympy.Expr, ambient: Domain) -> Derived:
    """The mean of an expression in one observation, as a function of the symbols in `ambient`."""
    found, name = mean_under_law(law.parts(expr), law.total, ambient), f"The mean of {write_text(expr)}"
    if found.values is not None and not found.certain:
        _refuse_poles(law, expr, assuming(ambient, found.conditions), name)
    return _stated(law, found, name)


def _refuse_poles(law: Law, expr: sympy.Expr, ambient: Domain, name: str) -> None:
    """For a mean that was not proved to exist. Quadrature can step over a pole, as it does over those of tan(x)."""
    integrand = law.density * sympy.together(
        expr.rewrite([sympy.tan, sympy.cot, sympy.sec, sympy.csc], "sincos")
    )
    for point in each_point(sample(ambient, POINTS) or {}) if ambient.symbols else [{}]:
        exact = {symbol: sympy.Rational(value) for symbol, value in point.items()}
        pole = by_pole(ImproperIntegral(integrand.subs(exact), law.support.xreplace(exact), Domain()))
        if pole is not None:
            raise DivergentError(
                f"{name} does not exist under this law{f' at {write_values(point)}' if point else ''}: {pole.reason}.",
                "If there are values at which it does exist, narrow the ranges to those.",
            )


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
