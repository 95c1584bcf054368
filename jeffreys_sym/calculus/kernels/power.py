"""One power and its logs, over any interval."""

from __future__ import annotations

from math import perm

from jeffreys_sym.algebra.generators import Singular
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.calculus.terms import Term, Value


def power(term: Term) -> Value | None:
    """∫ t^(a−1) logⁿt dt, from its antiderivative."""
    if term.exponent or term.others != 1 or len(term.bases) > 1:
        return None
    if not term.bases:
        return _polynomial(term)
    base = term.bases[0]
    if (line := term.line(base)) is None:
        return None
    field, exponent, count = term.field, term.powers.get(base, ZERO), term.logs.get(base, 0)
    value = Value()
    for degree, coefficient in enumerate(term.about(line.root, line.side)):
        a = exponent + (degree + 1)
        for side, end in ((-1, line.near), (1, line.far)) if coefficient else ():
            if end:
                height = _antiderivative(a, count, field.log(end) + line.log_scale)
                value += Value.of(
                    height * coefficient * side * end ** (degree + 1), exponent * field.log(end)
                )
            elif end is None and a and (a.integer or 0) > 0:
                raise Singular  # its finite part would depend on where the base has its root
            else:
                # At 0 and ∞ we drop what diverges. Where the whole integral converges, those parts cancel.
                # A power of log t diverges, but a base's scale inside that log leaves a constant.
                finite = ZERO if a else _antiderivative(a, count, line.log_scale)
                value += Value.of(finite * coefficient * side, conditions=[-a * side])
    return value.times(Rat.of(1), exponent * line.log_scale)


def _antiderivative(a: Rat, count: int, log: Rat) -> Rat:
    """The antiderivative over t^a."""
    if not a:
        return log ** (count + 1) / (count + 1)
    return total(log ** (count - k) * ((-1) ** k * perm(count, k)) / a ** (k + 1) for k in range(count + 1))


def _polynomial(term: Term) -> Value:
    low, high = term.interval.low, term.interval.high
    if low is None or high is None:
        raise Singular
    return Value.of(
        total(c * (high ** (k + 1) - low ** (k + 1)) / (k + 1) for k, c in enumerate(term.about(ZERO)))
    )
