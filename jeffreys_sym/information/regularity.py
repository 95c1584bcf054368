"""The refusal of a metric that cannot exist, as far as the declaration alone shows it."""

from __future__ import annotations

import sympy
from sympy.core.relational import Relational

from jeffreys_sym.errors import Advice, NonRegularError, UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.theta_series import ThetaSeries

STEPS = (sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling)


def irregular(parameter: sympy.Symbol, reason: str, alone: bool) -> NonRegularError:
    """The error for a parameter that has no metric. `alone` says that the law has no other."""
    cause = f"The Fisher metric does not exist for {parameter}: {reason}."
    if alone:
        return NonRegularError(
            cause, Advice("Use i1() to compare two such laws.", "Run i1 to compare two such laws.")
        )
    make_known = _make_known(parameter)
    return NonRegularError(
        cause,
        Advice(
            f"{make_known.python}, or i1() to compare two such laws.",
            f"{make_known.command}, or run i1 to compare two such laws.",
        ),
    )


def _make_known(parameter: sympy.Symbol) -> Advice:
    purpose = "for the metric of the other parameters"
    return Advice(
        f"Use fix({parameter}=None) {purpose}", f"Move {parameter} from --params to --known {purpose}"
    )


def refuse_discrete(law: Law) -> None:
    """Raises `NonRegularError` for a parameter that is an integer, or that moves a point with a probability."""
    for span in law.params.ranges:
        if span.integer:
            reason = "it is discrete, so the law has no derivative in it"
        elif any(atom.location.has(span.symbol) for atom in law.atoms):
            reason = "it moves a point that has a probability of its own"
        elif any(r.integer and span.symbol in r.bound_symbols for r in law.support.ranges):
            reason = "it bounds a discrete variable, so the law jumps with it"
        else:
            continue
        raise irregular(span.symbol, reason, len(law.params.ranges) == 1)


def refuse_switches(law: Law) -> None:
    """A parameter that only chooses a branch, as a change point does, has a score of 0 wherever it has one."""
    switches = [step for step in law.density.atoms(Relational, *STEPS) if not step.has(*law.support.symbols)]
    others = law.density.xreplace({step: sympy.Dummy() for step in switches}) if switches else law.density
    for parameter in law.params.symbols:
        if law.density.has(parameter) and not others.has(parameter):
            raise irregular(parameter, "the law changes with it only by jumps", len(law.params.ranges) == 1)


def refuse_moving_edges(law: Law) -> None:
    """For a law that was not proved regular. Its squared scores are no metric if it jumps at a moving point."""
    bounds = [b for span in law.support.ranges for b in (span.low, span.high)] + list(law.support.constraints)
    # The cases of a theta series are two ways to sum one smooth function.
    density = law.density.xreplace({series: sympy.Dummy() for series in law.density.atoms(ThetaSeries)})
    corners = density.atoms(*STEPS)
    corners |= {c for piecewise in density.atoms(sympy.Piecewise) for _, c in piecewise.args}
    corners = {corner for corner in corners if corner.has(*law.support.symbols)}
    for parameter in law.params.symbols:
        if any(edge.has(parameter) for edge in (*bounds, *corners)):
            raise UnsupportedError(
                f"An end or a corner of the density moves with {parameter}, and we could not tell whether the "
                "metric exists.",
                Advice(*(f"{text}." for text in _make_known(parameter))),
            )
