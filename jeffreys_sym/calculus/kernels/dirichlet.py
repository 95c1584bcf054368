"""Sums of one power of the index, with its logs or with a geometric factor."""

from __future__ import annotations

from math import comb

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import POLYGAMMA
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.calculus.terms import LinearFactor, Term, Value
from jeffreys_sym.functions.polylogarithm import POLYLOG
from jeffreys_sym.functions.zeta import ZETA

MOST_HEAD_TERMS = 24
"""A sum that starts later is not written as a whole series less its first terms."""


def dirichlet(term: Term) -> Value | None:
    """Σ t^(−s) = ζ(s, a) over t = a, a + 1, …, where logs differentiate in s; and Σ zᵗ t^(−s) = Li_s(z)."""
    field, low, high = term.field, term.interval.low, term.interval.high
    linear = term.coefficients_of(term.exponent, 1)
    if term.others != 1 or len(term.bases) > 1 or low is None or linear is None:
        return None
    base = term.bases[0] if term.bases else ZERO
    line = (
        term.line(base)
        if base
        else LinearFactor(low - 1, 1, ZERO, Rat.of(1), None if high is None else high - low + 1)
    )
    if line is None or line.side < 0 or (linear[1] and term.logs):
        return None
    exponent, count, rate = term.powers.get(base, ZERO), term.logs.get(base, 0), linear[1]
    starts = [(1, line.near), *([] if line.far is None else [(-1, line.far + 1)])]
    result, conditions = ZERO, []
    for degree, coefficient in enumerate(term.about(line.root)):
        s = -exponent - degree
        for side, start in starts if coefficient else ():
            tail = _lerch(field, rate, s, start) if rate else _hurwitz(field, s, start, count, line.log_scale)
            result += tail * coefficient * side
            conditions += [-rate if rate else s - 1] if high is None else []
    return Value.of(result, exponent * line.log_scale + rate * line.root, conditions)


def _hurwitz(field: Field, s: Rat, start: Rat, count: int, log_scale: Rat) -> Rat:
    if s == 1 and not count:
        return -POLYGAMMA(field, start, data=0)  # the harmonic sum, less the log that diverges
    return total(
        ZETA(field, s, start, data=k) * log_scale ** (count - k) * (comb(count, k) * (-1) ** k)
        for k in range(count + 1)
    )


def _lerch(field: Field, rate: Rat, s: Rat, start: Rat) -> Rat:
    first, z = start.integer, field.exp(rate)
    if first is None or not 0 < first <= MOST_HEAD_TERMS or field.signs.decide(rate) > 0:
        raise Unknown
    return POLYLOG(field, s, z) - total(z**k * field.power(Rat.of(k), -s) for k in range(1, first))
