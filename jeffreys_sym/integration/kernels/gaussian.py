"""A polynomial times a Gaussian, over any interval."""

from __future__ import annotations

from jeffreys_sym.algebra.gamma_functions import ERF
from jeffreys_sym.algebra.generators import pi
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.integration.terms import Term, Value


def gaussian(term: Term) -> Value | None:
    """∫ tⁿ e^(−at²) dt, lowered by parts to ∫ e^(−at²) dt = √(π/a)·erf(√a·t)/2."""
    quadratic = term.coefficients_of(term.exponent, 2)
    if term.bases or term.others != 1 or quadratic is None or not quadratic[2]:
        return None
    field, a = term.field, -quadratic[2]
    centre = quadratic[1] / (2 * a)
    bounded = [end for _, end in term.interval.ends if end is not None]
    if bounded and field.signs.decide(a) < 0:
        return None
    weights, at_ends = term.about(centre), {}
    for n in range(len(weights) - 1, 0, -1):
        at_ends[n - 1] = -weights[n] / (2 * a)
        if n > 1:
            weights[n - 2] -= at_ends[n - 1] * (n - 1)
    value, mass = Value(needs=(a,)), ZERO
    for side, end in term.interval.ends:
        if end is None:
            mass += 1
            continue
        mass += ERF(field, field.sqrt(a) * (end - centre)) * side
        height = total(c * (end - centre) ** n for n, c in at_ends.items())
        value += Value.of(height * side, term.exponent.compose({term.var: end}))
    log: Rat = a * centre**2 + (field.log(pi(field)) - field.log(a)) / 2
    return value + Value.of(weights[0] * mass / 2, log)
