"""Polynomials in the variable, a sine and a cosine, times an exponential."""

from __future__ import annotations

from jeffreys_sym.algebra.circular_functions import COS, SIN, Turn, added, turn
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat
from jeffreys_sym.calculus.terms import Term, Value


def trigonometric(term: Term) -> Value | None:
    """The real part of ∫ P(v) e^(cv) dv = e^(cv) (P/c − P′/c² + …), for each harmonic c = b + ikω."""
    field, var, linear = term.field, term.var, term.coefficients_of(term.exponent, 1)
    if term.bases or linear is None or not (harmonics := harmonics_of(term)):
        return None
    antiderivative = ZERO
    for angle, weight in harmonics.items():
        rate, speed = linear[1], field.diff(angle, var)
        if not rate and not speed:
            powers = enumerate(term.about(ZERO), 1)
            antiderivative += sum((c * term.interval.value**k / k for k, c in powers), ZERO) * weight[0]
            continue
        inverse, part = (rate / (rate**2 + speed**2), -speed / (rate**2 + speed**2)), term.polynomial
        weight = added(weight, turn(field, angle))
        while part:
            weight = added(weight, inverse)
            antiderivative, part = antiderivative + part * weight[0], -part.partial(var)
    value = Value()
    for side, end in term.interval.ends:
        if end is None:
            value += Value(conditions=(-linear[1] * side,))
        else:
            value += Value.of(
                field.reduce(field.substitute(antiderivative, {var: end})) * side, linear[1] * end
            )
    return value


def harmonics_of(term: Term) -> dict[Rat, Turn]:
    """The term's sines and cosines of lines, as the real part of a sum of weight·e^(i·angle). Empty for others."""
    field, var = term.field, term.var
    counts = {field.gens[gen]: count for gen, count in term.others.powers().items()}
    if any(own.head not in (COS, SIN) or count < 0 for own, count in counts.items()):
        return {}
    if not counts or any(field.depends(field.diff(own.args[0], var), var) for own in counts):
        return {}
    harmonics: dict[Rat, Turn] = {ZERO: (ONE, ZERO)}
    for own, count in counts.items():
        for _ in range(count):
            harmonics = _times(harmonics, own.args[0], own.head is SIN)
    return harmonics


def _times(harmonics: dict[Rat, Turn], angle: Rat, sine: bool) -> dict[Rat, Turn]:
    """A sum of weight·e^(i·angle), times a sine or a cosine."""
    result: dict[Rat, Turn] = {}
    for own, weight in harmonics.items():
        for side in (1, -1):
            real, imaginary = added(weight, (ZERO, -HALF * side) if sine else (HALF, ZERO))
            before = result.get(own + angle * side, (ZERO, ZERO))
            result[own + angle * side] = before[0] + real, before[1] + imaginary
    return result
