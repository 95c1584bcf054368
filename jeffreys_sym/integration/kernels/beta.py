"""Powers of u and 1 − u over the unit interval."""

from __future__ import annotations

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, POLYGAMMA
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.integration.terms import Term, Value, log_moment


def beta(term: Term) -> Value | None:
    """∫ u^(a−1) (1 − u)^(b−1) du = B(a, b), and logs differentiate it."""
    u = term.interval.value
    if term.exponent or term.others != 1 or (term.interval.low, term.interval.high) != (0, 1):
        return None
    if not set(term.bases) <= {u, u - 1}:
        return None
    a, b = term.powers.get(u, ZERO) + 1, term.powers.get(u - 1, ZERO) + 1
    counts = term.logs.get(u, 0), term.logs.get(u - 1, 0)
    parts = {a + k: c for k, c in enumerate(term.about(ZERO)) if c}
    value = total(c * beta_moment(term.field, shifted, b, counts) for shifted, c in parts.items())
    return Value.of(value, needs=[next(iter(parts)), b])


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
