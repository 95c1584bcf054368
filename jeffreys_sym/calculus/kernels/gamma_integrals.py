"""Powers times an exponential."""

from __future__ import annotations

from math import comb

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, POLYGAMMA
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
from jeffreys_sym.calculus.terms import LinearFactor, Term, Value, log_moment, pole_of_order
from jeffreys_sym.functions.incomplete_gamma import UPPER_GAMMA, UPPER_GAMMA_DERIVATIVE


def exponential(term: Term) -> Value | None:
    """∫ P(v) e^(bv) dv = e^(bv) (P/b − P′/b² + …)."""
    linear = term.coefficients_of(term.exponent, 1)
    if term.bases or term.others != 1 or linear is None or not linear[1]:
        return None
    slope, part, antiderivative = linear[1], term.polynomial, ZERO
    while part:
        antiderivative += part / slope
        part = -part.partial(term.var) / slope
    value = Value()
    for side, end in term.interval.ends:
        if end is None:
            value += Value.of(ZERO, conditions=[-slope * side])
        else:
            value += Value.of(antiderivative.compose({term.var: end}) * side, slope * end)
    return value


def gamma(term: Term) -> Value | None:
    """∫ t^(a−1) e^(−bt) dt = Γ(a)/b^a over t > 0, where log t has the cumulants ψ(a) − log b, ψ₁(a), …"""
    linear = term.coefficients_of(term.exponent, 1)
    if term.others != 1 or linear is None or not linear[1] or not 0 < len(term.bases) <= 2:
        return None
    lines = term.lines()
    if len(lines) < len(term.bases):
        return None
    base, *poles = sorted(lines, key=lambda base: bool(lines[base].near))
    field, line, exponent = term.field, lines[base], term.powers.get(base, ZERO)
    rate, complete = -linear[1] * line.side, not line.near and line.far is None
    count = term.logs.get(base, 0)
    if (poles and term.logs) or ((poles or not complete) and field.signs.decide(rate) < 0):
        return None
    order = (-term.powers[poles[0]]).integer if poles else 0
    if order is None or order < 0 or (poles and not complete):
        return None
    parts = {exponent + k + 1: (k, c) for k, c in enumerate(term.about(line.root, line.side)) if c}
    conditions = [*([] if line.near else parts), *([rate] if line.far is None else [])]
    log = linear[1] * line.root + exponent * line.log_scale
    if poles:
        pole = lines[poles[0]]
        result = total(c * _over_pole(field, a, rate, pole.near, order) for a, (_, c) in parts.items())
        return Value.of(result, log - pole.log_scale * order, conditions)
    result = total(c * _moment(field, a, rate, line, count) / rate ** (k + 1) for a, (k, c) in parts.items())
    return Value.of(result, log - exponent * field.log(rate), conditions)


def _moment(field: Field, a: Rat, rate: Rat, line: LinearFactor, count: int) -> Rat:
    def cumulant(orders: tuple[int, ...]) -> Rat:
        value = POLYGAMMA(field, a, data=orders[0] - 1)
        return value + line.log_scale - field.log(rate) if orders[0] == 1 else value

    def tail(t: Rat) -> Rat:
        if not t:
            return GAMMA(field, a) * log_moment(cumulant, (count,))
        # With u = rate·t, the log is log u plus a constant, and each power of log u is a derivative in a.
        offset = line.log_scale - field.log(rate)
        return total(
            UPPER_GAMMA_DERIVATIVE(field, a, rate * t, data=k) * comb(count, k) * offset ** (count - k)
            for k in range(count + 1)
        )

    return tail(line.near) - (ZERO if line.far is None else tail(line.far))


def _over_pole(field: Field, a: Rat, rate: Rat, distance: Rat, order: int) -> Rat:
    """∫ t^(a−1) e^(−bt)/(t + d) dt = Γ(a) d^(a−1) e^(bd) Γ(1 − a, bd)."""

    def simple(d: Rat) -> Rat:
        return field.power(d, a - 1) * field.exp(rate * d) * UPPER_GAMMA(field, ONE - a, rate * d)

    return GAMMA(field, a) * pole_of_order(field, simple, distance, order)
