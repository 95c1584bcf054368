"""The kernels whose normalisers are modified Bessel functions, and one that holds such a function."""

from __future__ import annotations

from dataclasses import replace

from jeffreys_sym.algebra.circular_functions import COS, SIN, turn
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT
from jeffreys_sym.algebra.generators import Unknown, pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total
from jeffreys_sym.calculus.terms import Term, Value, derivative_at, pole_of_order
from jeffreys_sym.functions.error_function import ERF
from jeffreys_sym.functions.hypergeometric import HYPERGEOMETRIC
from jeffreys_sym.functions.incomplete_gamma import UPPER_GAMMA
from jeffreys_sym.functions.modified_bessel import BESSEL_I, BESSEL_K


def bessel_k(term: Term) -> Value | None:
    """∫ u^(p−1) e^(−au − b/u) du = 2 (b/a)^(p/2) K_p(2√(ab)) over u > 0."""
    field, u = term.field, term.interval.value
    if (
        (term.interval.low, term.interval.high) != (ZERO, None)
        or term.others != 1
        or term.logs not in ({}, {u: 1})
    ):
        return None
    quadratic = term.coefficients_of(-term.exponent * u, 2)
    if quadratic is None or not quadratic[0] or not quadratic[2]:
        return None
    b, middle, a = quadratic
    if min(field.signs.decide(a), field.signs.decide(b)) < 0:
        return None
    exponent = term.powers.get(u, ZERO)
    if poles := [base for base in term.bases if base != u]:
        value = _over_pole(term, a, b, exponent, poles[0]) if len(poles) == 1 and not term.logs else None
        return None if value is None else value.times(ONE, -middle)
    ratio, z = field.sqrt(b / a), 2 * field.sqrt(a * b)

    def moment(p: Rat) -> Rat:
        plain = BESSEL_K(field, p, z)
        return plain * field.log(ratio) + _slope_in_order(field, p, z) if term.logs else plain

    moments = (c * ratio**k * moment(exponent + k + 1) for k, c in enumerate(term.about(ZERO)) if c)
    return Value.of(2 * total(moments), (exponent + 1) * field.log(b / a) / 2 - middle)


def _slope_in_order(field: Field, order: Rat, z: Rat) -> Rat:
    """∂K/∂ν, which is closed where 2ν is whole: it is odd, 0 at 0, K₀/z at 1, and K·e^(2z)·E₁(2z) at 1/2."""
    if (twice := (2 * order).integer) is None or abs(twice) > MOST_SHIFT:
        raise Unknown
    if twice % 2:
        at, slope = HALF, BESSEL_K(field, HALF, z) * field.exp(2 * z) * UPPER_GAMMA(field, ZERO, 2 * z)
        before = -slope
    else:
        at, slope, before = ZERO, ZERO, -BESSEL_K(field, ZERO, z) / z
    for _ in range(abs(twice) // 2):
        at, slope, before = at + 1, before + 2 * (at * slope + BESSEL_K(field, at, z)) / z, slope
    return slope if twice > 0 else -slope


def _over_pole(term: Term, a: Rat, b: Rat, exponent: Rat, base: Rat) -> Value | None:
    """∫ u^(−1/2) e^(−au − b/u)/(u + d) du = π e^(ad + b/d) erfc(√(ad) + √(b/d))/√d."""
    field, line, order = term.field, term.line(base), (-term.powers[base]).integer
    if line is None or order is None or order < 1 or exponent != -HALF or term.polynomial.degree(term.var):
        return None

    def simple(d: Rat) -> Rat:
        tail = 1 - ERF(field, field.sqrt(a * d) + field.sqrt(b / d))
        return pi(field) * field.exp(a * d + b / d) * tail / field.sqrt(d)

    return Value.of(term.polynomial * pole_of_order(field, simple, line.near, order), -line.log_scale * order)


def weber(term: Term) -> Value | None:
    """Over u > 0, ∫ u^(n + ν/2) e^(−bu) I_ν(c√u) du = Γ(s) (c/2)^ν e^z ₁F₁(−n; ν + 1; −z)/(b^s Γ(ν + 1)).

    Here s = n + ν + 1 and z = c²/(4b). We take only a whole n ≥ 0, for which ₁F₁ is a polynomial.
    """
    field, u, linear = term.field, term.interval.value, term.coefficients_of(term.exponent, 1)
    own = None if term.others.lone is None else field.gens[term.others.lone]
    if own is None or own.head is not BESSEL_I or linear is None or not linear[1] or term.logs:
        return None
    (order, argument), rate = own.args, -linear[1]
    c = (
        field.reduce(argument / field.sqrt(u))
        if (term.interval.low, term.interval.high) == (ZERO, None)
        else u
    )
    lowest = (term.powers.get(u, ZERO) - order / 2).integer
    if (
        lowest is None
        or term.powers.keys() - {u}
        or field.depends(c, term.var)
        or field.depends(order, term.var)
    ):
        return None
    weights = {lowest + k: weight for k, weight in enumerate(term.about(ZERO)) if weight}
    if not all(0 <= n <= MOST_SHIFT for n in weights):
        return None
    z = field.reduce(c**2) / (4 * rate)
    value = total(
        weight * rising(order + 1, n) * HYPERGEOMETRIC(field, Rat.of(-n), order + 1, -z) / rate ** (n + 1)
        for n, weight in weights.items()
    )
    return Value.of(value * field.power(c / (2 * rate), order), z, [rate, order + 1])


def between_roots(term: Term) -> Value | None:
    """∫ |1 − t²|^(ν − 1/2) e^(−zt) dt = √π Γ(ν + 1/2) (2/z)^ν times I_ν(z) over (−1, 1), or K_ν(z)/π over t > 1."""
    field, linear = term.field, term.coefficients_of(term.exponent, 1)
    if term.logs or term.others != 1 or linear is None or not linear[1] or len(term.bases) != 2:
        return None
    lines = term.lines()
    if len(lines) != 2:
        return None
    (first, one), (second, other) = sorted(lines.items(), key=lambda item: bool(item[1].near))
    excess = (term.powers[first] - term.powers[second]).integer
    inside = not other.near and one.side != other.side
    if excess is None or abs(excess) > MOST_SHIFT or one.near or not (inside or one.far is None):
        return None
    # The larger power gives its excess to the polynomial.
    larger, power = (one, term.powers[second]) if excess > 0 else (other, term.powers[first])
    polynomial = term.polynomial * ((term.interval.value - larger.root) * larger.side) ** abs(excess)
    centre, radius = (one.root + other.root) / 2, field.abs(one.root - other.root) / 2
    side = -field.signs.decide(linear[1]) if inside else one.side
    rate = -linear[1] * side
    if field.signs.decide(rate) < 0:
        return None

    def simple(b: Rat) -> Rat:
        bessel = (BESSEL_I if inside else BESSEL_K)(field, power + HALF, b * radius)
        return bessel * field.power(b / (2 * radius), -power - HALF)

    weights = enumerate(replace(term, polynomial=polynomial).about(centre, side))
    value = total(c * derivative_at(field, simple, rate, k) * (-1) ** k for k, c in weights if c)
    log = linear[1] * centre + total(term.powers[base] * line.log_scale for base, line in lines.items())
    size = GAMMA(field, power + 1) * field.sqrt(pi(field)) ** (1 if inside else -1)
    return Value.of(value * size, log, [power + 1])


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
