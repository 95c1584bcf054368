"""Logs of one linear factor over a power of another."""

from __future__ import annotations

from math import perm

from jeffreys_sym.algebra.rational import Rat, total
from jeffreys_sym.calculus.terms import Term, Value, pole_of_order
from jeffreys_sym.functions.polylogarithm import POLYLOG


def polylogarithm(term: Term) -> Value | None:
    """∫ logⁿt/(t + d) dt = −Σ (−1)ᵏ n!/(n − k)! · logⁿ⁻ᵏt · Li_(k+1)(−t/d), over a finite interval."""
    if term.exponent or term.others != 1 or len(term.logs) != 1 or len(term.powers) != 1:
        return None
    ((base, count),), ((other, exponent),) = term.logs.items(), term.powers.items()
    field, order = term.field, (-exponent).integer
    if base == other or order is None or order < 1 or term.polynomial.degree(term.var):
        return None
    line, pole = term.line(base), term.line(other)
    if line is None or pole is None or line.far is None or not pole.near or pole.far == 0:
        return None
    # The factor is |t + d|, and it must not vanish between t = 0 and the interval.
    offset = (line.root - pole.root) * line.side
    side = line.side * pole.side
    if field.signs.decide(offset) != side:
        return None
    ends = [(-1, line.near), (1, line.far)]

    def simple(size: Rat) -> Rat:
        return total(
            (field.log(t) + line.log_scale) ** (count - k)
            * POLYLOG(field, Rat.of(k + 1), -t * side / size)
            * (-sign * side * (-1) ** k * perm(count, k))
            for sign, t in ends
            if t
            for k in range(count + 1)
        )

    value = pole_of_order(field, simple, offset * side, order)
    return Value.of(value * term.polynomial, -pole.log_scale * order)
