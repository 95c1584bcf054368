"""The kernels whose normalisers are modified Bessel functions."""

from __future__ import annotations

from jeffreys_sym.algebra.bessel_functions import BESSEL_I, BESSEL_K
from jeffreys_sym.algebra.circular_functions import COS, SIN, turn
from jeffreys_sym.algebra.gamma_functions import ERF
from jeffreys_sym.algebra.generators import pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, total
from jeffreys_sym.integration.terms import Term, Value, pole_of_order


def bessel_k(term: Term) -> Value | None:
    """∫ u^(p−1) e^(−au − b/u) du = 2 (b/a)^(p/2) K_p(2√(ab)) over u > 0."""
    field, u = term.field, term.interval.value
    if (term.interval.low, term.interval.high) != (ZERO, None) or term.logs or term.others != 1:
        return None
    quadratic = term.coefficients_of(-term.exponent * u, 2)
    if quadratic is None or not quadratic[0] or not quadratic[2]:
        return None
    b, middle, a = quadratic
    if min(field.signs.decide(a), field.signs.decide(b)) < 0:
        return None
    exponent = term.powers.get(u, ZERO)
    if poles := [base for base in term.bases if base != u]:
        value = _over_pole(term, a, b, exponent, poles[0]) if len(poles) == 1 else None
        return None if value is None else value.times(ONE, -middle)
    ratio, z = field.sqrt(b / a), 2 * field.sqrt(a * b)
    moments = (
        c * ratio**k * BESSEL_K(field, exponent + k + 1, z) for k, c in enumerate(term.about(ZERO)) if c
    )
    return Value.of(2 * total(moments), (exponent + 1) * field.log(b / a) / 2 - middle)


def _over_pole(term: Term, a: Rat, b: Rat, exponent: Rat, base: Rat) -> Value | None:
    """∫ u^(−1/2) e^(−au − b/u)/(u + d) du = π e^(ad + b/d) erfc(√(ad) + √(b/d))/√d."""
    field, line, order = term.field, term.line(base), (-term.powers[base]).integer
    if line is None or order is None or order < 1 or exponent != -HALF or term.polynomial.degree(term.var):
        return None

    def simple(d: Rat) -> Rat:
        tail = 1 - ERF(field, field.sqrt(a * d) + field.sqrt(b / d))
        return pi(field) * field.exp(a * d + b / d) * tail / field.sqrt(d)

    return Value.of(term.polynomial * pole_of_order(field, simple, line.near, order), -line.log_scale * order)


def bessel_i(term: Term) -> Value | None:
    """Over a period, ∫ e^(a cos θ + b sin θ) dθ = 2π I₀(√(a² + b²)); cosines and sines differentiate it."""
    field, low, high = term.field, term.interval.low, term.interval.high
    gens = [field.gens[g] for g in field.moving(term.exponent, term.var)]
    if not gens or gens[0].head not in (COS, SIN) or low is None or high is None:
        return None
    angle = gens[0].args[0]
    speed = field.diff(angle, term.var)
    if term.bases or term.polynomial.degree(term.var) or field.depends(speed, term.var):
        return None
    if not (speed * (high - low) / (2 * pi(field))).integer:
        return None
    pair = [max(part.gens) for part in turn(field, angle)]
    weights = [term.exponent.partial(gen) for gen in pair]
    counts = term.others.powers()
    if term.exponent != total(w * Rat.generator(g) for w, g in zip(weights, pair, strict=True)):
        return None
    if any(field.depends(w, term.var) for w in weights) or any(
        g not in pair or k < 0 for g, k in counts.items()
    ):
        return None
    key = ("bessel", tuple(counts.get(gen, 0) for gen in pair))
    if key not in field.memo:
        a, b = field.variable(), field.variable()
        mean = BESSEL_I(field, ZERO, field.sqrt(a**2 + b**2))
        for stand_in, count in zip((a, b), key[1], strict=True):
            for _ in range(count):
                mean = field.diff(mean, max(stand_in.gens))
        field.memo[key] = max(a.gens), max(b.gens), mean
    *stand_ins, mean = field.memo[key]
    mean = field.reduce(field.substitute(mean, dict(zip(stand_ins, weights, strict=True))))
    return Value.of(mean * term.polynomial * (high - low))
