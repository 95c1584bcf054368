"""A symmetric beta integrand times a matching power of a line, where Euler's ₂F₁ is elementary."""

from __future__ import annotations

from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT
from jeffreys_sym.algebra.generators import pi
from jeffreys_sym.algebra.rational import HALF, Rat, total
from jeffreys_sym.algebra.sign_proofs import shifted
from jeffreys_sym.calculus.terms import Term, Value
from jeffreys_sym.functions.hypergeometric import HYPERGEOMETRIC


def gegenbauer(term: Term) -> Value | None:
    """Over (−1, 1), ∫ (1 − x²)^(λ − 1/2) (1 − 2tx + t²)^(−λ − j) dx = B(λ + 1/2, 1/2)·₂F₁(λ + j, j; λ + 1; t²).

    For a whole j that series ends, after Euler's transformation if j > 0.
    """
    field, var, low, high = term.field, term.var, term.interval.low, term.interval.high
    if low is None or high is None or term.exponent or term.others != 1 or term.logs or len(term.bases) != 3:
        return None
    if any(term.coefficients_of(base, 1) is None for base in term.bases):
        return None
    heights = {base: [field.reduce(base.compose({var: end})) for end in (low, high)] for base in term.bases}
    left, line, right = sorted(term.bases, key=lambda base: bool(heights[base][0]) - bool(heights[base][1]))
    excess = (term.powers[left] - term.powers[right]).integer
    if heights[left][0] or heights[right][1] or excess is None or term.powers[left].number is not None:
        return None
    # The larger power gives its excess to the polynomial.
    v, order = term.interval.value, term.powers[right if excess > 0 else left] + HALF
    first = (-term.powers[line] - order).integer
    if first is None or max(abs(first), abs(excess)) > MOST_SHIFT:
        return None
    polynomial = term.polynomial * (v - low if excess > 0 else high - v) ** abs(excess)
    rest, slope = (line * field.signs.decide(line)).coefficients(var)
    p, q = (field.sqrt(height) for height in heights[line])
    scale, square = ((p + q) / 2) ** 2, field.reduce(((p - q) / (p + q)) ** 2)

    def series(j: int) -> Rat:
        if j <= 0:
            return HYPERGEOMETRIC(field, order + j, Rat.of(j), order + 1, square)
        ended = HYPERGEOMETRIC(field, Rat.of(1 - j), order + 1 - j, order + 1, square)
        return ended / (1 - square) ** (2 * j - 1)

    weights = enumerate(shifted(polynomial.coefficients(var), -rest / slope))
    value = total(c / slope**k * scale ** (k - first) * series(first - k) for k, c in weights if c)
    size = GAMMA(field, order + HALF) * field.sqrt(pi(field)) / GAMMA(field, order + 1)
    log = order * field.log((high - low) ** 2 / (4 * scale))
    log += total(term.powers[base] * field.log(base.partial(var)) for base in (left, right))
    return Value.of(field.reduce(value) * size, log, [order + HALF])
