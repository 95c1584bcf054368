"""A polynomial times an odd power of the root of a quadratic, over any interval."""

from __future__ import annotations

from typing import cast

from jeffreys_sym.algebra.circular_functions import ARCSIN
from jeffreys_sym.algebra.field import MOST_EXPANDED_POWER
from jeffreys_sym.algebra.rational import HALF, ZERO, Rat, product, total
from jeffreys_sym.algebra.sign_proofs import shifted
from jeffreys_sym.calculus.kernels.quadratic import parabola
from jeffreys_sym.calculus.terms import Term, Value


def root_of_quadratic(term: Term) -> Value | None:
    """With W = ±(t² + h) and J(e) = ∫ W^e dt, t·W^e = (2e + 1) J(e) ∓ 2eh J(e − 1). J(−1/2) is a log or an arcsine."""
    field = term.field
    counts = [(power + HALF).integer for power in term.powers.values()]
    whole = [count for count in counts if count is not None and abs(count) <= MOST_EXPANDED_POWER]
    if term.exponent or term.others != 1 or term.logs or not whole or len(whole) < len(counts):
        return None
    if (own := parabola(term, product(term.powers))) is None:
        return None
    # Of two lines, the one with the larger power gives its excess to the polynomial.
    lowest, decide = min(whole), field.signs.decide
    excess = product((f * decide(f)) ** (count - lowest) for f, count in zip(term.powers, whole, strict=True))
    weights = [*shifted((term.polynomial * excess).coefficients(term.var), own.centre), ZERO]
    h = own.height
    sign = decide(product(term.powers)) * decide(product(term.powers).coefficients(term.var)[-1])
    # The coefficients of W^(k − 1/2), alone and times t; and of t·W^(k − 1/2) in the antiderivative.
    even, odd = (
        {lowest + k: c * sign**k for k, c in enumerate(shifted(weights[start::2], -h))} for start in (0, 1)
    )
    outside: dict[int, Rat] = {}
    for k in range(max(even), 0, -1):
        outside[k] = even.get(k, ZERO) / (2 * k)
        even[k - 1] = even.get(k - 1, ZERO) + outside[k] * (2 * k - 1) * sign * h
    for k in range(lowest + 1, 1):
        outside[k] = -even.get(k - 1, ZERO) * sign / ((2 * k - 1) * h)
        even[k] = even.get(k, ZERO) - outside[k] * 2 * k

    def antiderivative(t: Rat) -> Rat:
        w = field.reduce(sign * (t**2 + h))
        root = field.sqrt(w)
        if sign < 0:
            first = ARCSIN(field, t / field.sqrt(-h))
        else:
            side = -1 if field.sign(term.interval.value - own.centre) == -1 else 1
            first = field.log(t * side + root) * side
        parts = [c * t * w ** (k - 1) for k, c in outside.items() if w]
        parts += [c * sign * w**k / (2 * k + 1) for k, c in odd.items() if w]
        return cast(Rat, total(parts) * root + even.get(0, ZERO) * first)

    value, conditions = ZERO, []
    for side, end in term.interval.ends:
        if end is not None:
            value += antiderivative(end - own.centre) * side
            conditions += [
                power + 1 for f, power in term.powers.items() if field.is_zero(f.compose({term.var: end}))
            ]
        elif len(weights) + 2 * lowest <= 1:
            value += outside[0]
        else:
            return None
    return Value.of(value, own.log_scale * (lowest - HALF), conditions)
