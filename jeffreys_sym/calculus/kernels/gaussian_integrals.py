"""A polynomial times a Gaussian, over any interval; and times a wave or an error function, over the line."""

from __future__ import annotations

from math import comb, prod

from jeffreys_sym.algebra.circular_functions import added, turn
from jeffreys_sym.algebra.generators import pi
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.calculus.kernels.trigonometric import harmonics_of
from jeffreys_sym.calculus.terms import Term, Value
from jeffreys_sym.functions.error_function import ERF, ERFI


def gaussian(term: Term) -> Value | None:
    """∫ tⁿ e^(−at²) dt, lowered by parts to ∫ e^(−at²) dt = √(π/a)·erf(√a·t)/2, or erfi if a < 0."""
    quadratic = term.coefficients_of(term.exponent, 2)
    if term.bases or term.others != 1 or quadratic is None or not quadratic[2]:
        return None
    field, a = term.field, -quadratic[2]
    centre = quadratic[1] / (2 * a)
    bounded = [end for _, end in term.interval.ends if end is not None]
    grows = bool(bounded) and field.signs.decide(a) < 0
    if grows and len(bounded) < 2:
        return None
    size, function = (-a, ERFI) if grows else (a, ERF)
    weights, at_ends = term.about(centre), {}
    for n in range(len(weights) - 1, 0, -1):
        at_ends[n - 1] = -weights[n] / (2 * a)
        if n > 1:
            weights[n - 2] -= at_ends[n - 1] * (n - 1)
    value, mass = Value.of(ZERO, ZERO, [size]), ZERO
    for side, end in term.interval.ends:
        if end is None:
            mass += 1
            continue
        mass += function(field, field.sqrt(size) * (end - centre)) * side
        height = total(c * (end - centre) ** n for n, c in at_ends.items())
        value += Value.of(height * side, term.exponent.compose({term.var: end}))
    log: Rat = a * centre**2 + (field.log(pi(field)) - field.log(size)) / 2
    return value + Value.of(weights[0] * mass / 2, log)


def smoothed(term: Term) -> Value | None:
    """Under a Gaussian of variance s, the mean of e^(iωt) is e^(−ω²s/2), and that of erf(αt + β) is erf(β/√(1 + 2α²s)).

    A power of t differentiates the mean in the Gaussian's centre.
    """
    field, var, quadratic = term.field, term.var, term.coefficients_of(term.exponent, 2)
    if term.bases or not term.interval.whole_line or quadratic is None or not quadratic[2]:
        return None
    variance = -1 / (2 * quadratic[2])
    own = None if term.others.lone is None else field.gens[term.others.lone]
    if own is not None and own.head is ERF and (line := term.coefficients_of(own.args[0], 1)):
        mean = ERF(field, own.args[0] / field.sqrt(1 + 2 * line[1] ** 2 * variance))
    elif harmonics := harmonics_of(term):
        mean = total(
            added(weight, turn(field, angle))[0] * field.exp(-(field.diff(angle, var) ** 2) * variance / 2)
            for angle, weight in harmonics.items()
        )
    else:
        return None
    centre = quadratic[1] * variance
    weights, result = term.about(centre), ZERO
    for order in range(len(weights)):
        evens = range(0, len(weights) - order, 2)
        moments = (
            weights[order + k] * comb(order + k, k) * prod(range(1, k, 2)) * variance ** (k // 2)
            for k in evens
        )
        result += total(moments) * variance**order * field.substitute(mean, {var: centre})
        mean = field.diff(mean, var)
    log = quadratic[1] * centre / 2 + field.log(2 * pi(field) * variance) / 2
    return Value.of(result, log, [variance])
