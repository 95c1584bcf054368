"""Means under a law, and its entropy."""

from __future__ import annotations

from dataclasses import replace

import sympy

from jeffreys_sym.calculus.by_branch import by_branches
from jeffreys_sym.calculus.check import POINTS
from jeffreys_sym.calculus.convergence import ImproperIntegral
from jeffreys_sym.calculus.convergence.improper_integral import may_vanish
from jeffreys_sym.calculus.convergence.poles import by_pole
from jeffreys_sym.calculus.means import entropy_of_law, mean_under_law
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, assuming, each_point, sample, sign
from jeffreys_sym.errors import DivergentError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text, write_values
from jeffreys_sym.results.integrating import require_real
from jeffreys_sym.steps import Step, Steps


def mean(law: Law, expr: sympy.Expr, ambient: Domain) -> Derived:
    """The mean of an expression in one observation, as a function of the symbols in `ambient`."""
    if not may_vanish(law.density):
        require_real(expr, law.support, ambient)
    (density, *atoms), name = law.parts(expr), f"The mean of {write_text(expr)}"

    def derive(at_atoms: sympy.Tuple, domain: Domain) -> Derived:
        parts = (replace(atom, multipliers=[own]) for atom, own in zip(atoms, at_atoms, strict=True))
        return mean_under_law([density, *parts], law.total, domain)

    # A condition such as c = 2 holds on a null set of the constants, but there it has the atom's probability.
    found = by_branches(sympy.Tuple(*(atom.multipliers[0] for atom in atoms)), (), ambient, derive)
    if found.values is not None and not found.certain:
        _refuse_poles(law, expr, assuming(ambient, found.conditions), name)
    return _stated(law, found, name)


def _refuse_poles(law: Law, expr: sympy.Expr, ambient: Domain, name: str) -> None:
    """For a mean that was not proved to exist. Quadrature can step over a pole, as it does over those of tan(x)."""

    def reflected(z: sympy.Expr) -> sympy.Expr:
        is_finite = sign(z, ambient + law.support) == 1
        return sympy.gamma(z) if is_finite else sympy.pi / (sympy.sin(sympy.pi * z) * sympy.gamma(1 - z))

    # The poles are written as the zeros of a denominator.
    expr = expr.rewrite([sympy.tan, sympy.cot, sympy.sec, sympy.csc], "sincos").replace(
        sympy.gamma, reflected
    )
    integrand = law.density * sympy.together(expr)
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
