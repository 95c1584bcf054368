"""Powers of two linear factors, over part of the range between their roots or beyond them."""

from __future__ import annotations

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.calculus.terms import Term, Value
from jeffreys_sym.functions.incomplete_beta import INCOMPLETE_BETA


def incomplete_beta(term: Term) -> Value | None:
    """∫ u^(a−1) (1 − u)^(b−1) du. Between the roots u = t/d, and beyond them u = t/(t + d).

    Here t is the distance from one root, and d that between the two.
    """
    if (
        term.exponent
        or term.others != 1
        or term.logs
        or len(term.bases) != 2
        or len(lines := term.lines()) != 2
    ):
        return None
    field, (first, second) = term.field, lines
    gap = (lines[first].root - lines[second].root) * lines[first].side
    between = lines[first].side != lines[second].side
    if (
        not between
        and lines[first].far is None
        and field.sign(gap) is None
        and lines[first].near
        and lines[second].near
    ):
        return None  # Euler's integral gives one formula for both orders of the roots.
    if not between and field.signs.decide(gap) < 0:
        first, second, gap = second, first, -gap
    own, distance = lines[first], -gap if between else gap
    power, other = term.powers[first], term.powers[second]
    low, high = (
        ONE if t is None else t / (distance if between else t + distance) for t in (own.near, own.far)
    )
    value = Value()
    for k, coefficient in enumerate(term.about(own.root, own.side)):
        if coefficient:
            a = power + k + 1
            part = _between(
                field, a, other + 1 if between else -other - a, field.reduce(low), field.reduce(high)
            )
            value += part.times(coefficient * distance ** (k + 1))
    scales = power * own.log_scale + other * lines[second].log_scale
    return value.times(ONE, (power + other) * field.log(distance) + scales)


def _between(field: Field, a: Rat, b: Rat, low: Rat, high: Rat) -> Value:
    """The antiderivative starts at an end of (0, 1) that the range touches, or where it is finite."""
    if not low:
        return Value.of(INCOMPLETE_BETA(field, a, b, high), ZERO, [a, b] if high == 1 else [a])
    if high == 1:
        return Value.of(INCOMPLETE_BETA(field, b, a, 1 - low), ZERO, [b])
    if field.sign(a) == 1:
        return Value.of(INCOMPLETE_BETA(field, a, b, high) - INCOMPLETE_BETA(field, a, b, low))
    if field.sign(b) == 1:
        return Value.of(INCOMPLETE_BETA(field, b, a, 1 - low) - INCOMPLETE_BETA(field, b, a, 1 - high))
    raise Unknown
