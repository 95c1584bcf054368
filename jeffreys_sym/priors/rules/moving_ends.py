"""The reference prior of one parameter that moves an end of the support, where the density jumps.

A sample of n then fixes θ to within 1/n. Raising θ by h/n puts some observation outside the support, unless h
is less than an exponential variable whose rate F is the density times the speed of the ends that move inwards.
Lowering θ does so at a rate B. Between those two bounds the likelihood is exp((F − B)h). The reference prior is
the exponential of the mean log posterior density at the true value, and that mean is a series for ψ:

    π(θ) ∝ |F − B| · exp ψ(max(F, B)/|F − B|).

If F = B, its limit is F. If one of them is 0, it is proportional to the other.
"""

from __future__ import annotations

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import Range, innermost, is_continuous, limit, sign, simplified
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step


def has_moving_end(law: Law) -> bool:
    """Whether a real parameter moves the support of a continuous law."""
    is_continuous_law = not any(span.integer for span in (law.support + law.params).ranges)
    return is_continuous_law and law.has_moving_support


def prior_for_moving_ends(request: Request) -> FormulaData:
    law = request.law
    forward, backward = _rates(law, _support(law))
    if forward == backward == 0:
        raise _unsupported("the density is 0 at each end that moves")
    side = sign(forward - backward, law.ambient)
    if forward == 0 or backward == 0 or side == 0:
        density = forward + backward
    else:
        gap = (forward - backward) * side if side else sympy.Abs(forward - backward)
        larger = simplified((forward + backward + gap) / (2 * gap), law.ambient)
        density = simplified(gap, law.ambient) * sympy.exp(sympy.polygamma(0, larger))
    text = (
        "The density jumps at an end that moves, so there is no metric. Raising {0} excludes an observation at the "
        "rate F, and lowering it does so at the rate B. The reference prior is |F − B| exp ψ(max(F, B)/|F − B|)."
    )
    step = Step(
        "The moving ends", text, ((Symbol("F"), forward), (Symbol("B"), backward)), law.params.symbols
    )
    return request.from_law(tidied_density(density, law.params, law.ambient), step)


def _unsupported(cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"The law has no metric, and we could not establish its reference prior: {cause}.",
        "Try the rule 'location-scale', or group_prior().",
    )


def _support(law: Law) -> Range:
    """The range of the one variable, inside which the density must be continuous."""
    variable, *others = law.support.symbols
    if others or law.varying:
        raise _unsupported("it has several variables, or covariates")
    line = innermost(law.ambient + law.support, variable)[0]
    if line.constraints or any(atom.location.has(*law.params.symbols) for atom in law.atoms):
        raise _unsupported("we found no formula for the ends of its support, or an atom moves")
    # A corner is harmless, and so is a jump that stays where it is.
    steps = law.density.atoms(sympy.Piecewise, sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling)
    switches = [c for f in steps for c in ([c for _, c in f.args] if f.is_Piecewise else f.args)]
    smooth = law.density.xreplace(dict.fromkeys(steps | law.density.atoms(sympy.Max, sympy.Min), S.One))
    smooth = smooth.replace(sympy.Abs, lambda inside: inside)
    if any(c.has(*law.params.symbols) for c in switches) or not is_continuous(
        smooth, variable, law.ambient + line
    ):
        raise _unsupported("the density may also jump, or have a pole, inside the support")
    return line[variable]


def _rates(law: Law, span: Range) -> tuple[Expr, Expr]:
    """The rates at which raising the parameter, and lowering it, puts an observation outside the support."""
    rates = {1: S.Zero, -1: S.Zero}
    for side, end in ((-1, span.low), (1, span.high)):
        if (inward_speed := -side * end.diff(law.params.symbols[0])) == 0:
            continue
        height = limit(law.density, span.symbol, end, side, law.ambient)
        if height is None or height.is_infinite:
            raise _unsupported(f"the density has no finite limit at {span.symbol} = {write_text(end)}")
        if not (direction := sign(inward_speed, law.ambient)):
            raise _unsupported(f"the end {write_text(end)} may not always move the same way")
        rates[direction] += height * inward_speed * direction
    return simplified(rates[1], law.ambient), simplified(rates[-1], law.ambient)
