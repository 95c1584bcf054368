"""Powers of two linear factors, between their roots or from one root to infinity."""

from __future__ import annotations

from typing import cast

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, POLYGAMMA
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
from jeffreys_sym.calculus.terms import Term, Value, log_moment


def beta(term: Term) -> Value | None:
    """∫ u^(a−1) (1 − u)^(b−1) du = B(a, b), and logs differentiate it."""
    u = term.interval.value
    if term.exponent or term.others != 1 or (term.interval.low, term.interval.high) != (ZERO, ONE):
        return None
    if not set(term.bases) <= {u, u - 1}:
        return None
    a, b = term.powers.get(u, ZERO) + 1, term.powers.get(u - 1, ZERO) + 1
    counts = term.logs.get(u, 0), term.logs.get(u - 1, 0)
    parts = {a + k: c for k, c in enumerate(term.about(ZERO)) if c}
    value = total(c * beta_moment(term.field, shifted, b, counts) for shifted, c in parts.items())
    return Value.of(value, conditions=[next(iter(parts)), b])


def beta_prime(term: Term) -> Value | None:
    """∫ t^(a−1) (t + d)^e dt = d^(a+e) B(a, −e − a) over t > 0, and logs differentiate it."""
    if term.exponent or term.others != 1 or len(term.bases) != 2:
        return None
    lines = {base: line for base, line in term.lines().items() if line.far is None}
    if len(lines) != 2 or all(line.near for line in lines.values()):
        return None
    bases = sorted(lines, key=lambda base: bool(lines[base].near))
    field, (own, other) = term.field, (lines[base] for base in bases)
    power, e = (term.powers.get(base, ZERO) for base in bases)
    log_d = field.log(other.near)

    def moment(a: Rat) -> Rat:
        def cumulant(orders: tuple[int, ...]) -> Rat:
            order = sum(orders) - 1
            value = POLYGAMMA(field, -e - a, data=order) * (-1) ** (order + 1)
            if not orders[0]:
                value += POLYGAMMA(field, -e, data=order) * (-1) ** order
            if not orders[1]:
                value += POLYGAMMA(field, a, data=order)
            return cast(Rat, value if order else value + log_d + (own if orders[0] else other).log_scale)

        size = GAMMA(field, a) * GAMMA(field, -e - a) / GAMMA(field, -e)
        return size * log_moment(cumulant, tuple(term.logs.get(base, 0) for base in bases))

    parts = {k + 1: c for k, c in enumerate(term.about(own.root, own.side)) if c}
    if not parts:  # The polynomial is 0, by a relation among its generators.
        return Value()
    value = total(c * moment(power + k) * other.near**k for k, c in parts.items())
    log = (power + e) * log_d + power * own.log_scale + e * other.log_scale
    return Value.of(value, log, [power + min(parts), -e - power - max(parts)])


def beta_moment(field: Field, a: Rat, b: Rat, counts: tuple[int, int], shift: Rat = ZERO) -> Rat:
    """B(a, b) times the mean of logⁱu · (log(1 − u) + shift)ʲ."""

    def cumulant(orders: tuple[int, ...]) -> Rat:
        order = sum(orders) - 1
        own = ZERO if all(orders) else POLYGAMMA(field, a if orders[0] else b, data=order)
        return own - POLYGAMMA(field, a + b, data=order) + (shift if orders == (0, 1) else ZERO)

    key = ("beta", a, b, counts, shift)
    if key not in field.memo:
        size = GAMMA(field, a) * GAMMA(field, b) / GAMMA(field, a + b)
        field.memo[key] = size * log_moment(cumulant, counts)
    moment: Rat = field.memo[key]
    return moment
