"""Powers of quadratics with no root in the interval."""

from __future__ import annotations

from dataclasses import dataclass

from jeffreys_sym.algebra.circular_functions import ARCTAN
from jeffreys_sym.algebra.generators import pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, total
from jeffreys_sym.calculus.kernels.beta import beta_moment
from jeffreys_sym.calculus.terms import Term, Value, pole_of_order
from jeffreys_sym.functions.elliptic import ELLIPTIC_K


@dataclass(frozen=True)
class Parabola:
    """|base| = exp(log_scale)·|(v − centre)² + height|."""

    log_scale: Rat
    centre: Rat
    height: Rat


def parabola(term: Term, base: Rat) -> Parabola | None:
    coefficients = term.coefficients_of(base, 2)
    if coefficients is None or not coefficients[2]:
        return None
    c, b, a = coefficients
    centre = term.field.reduce(-b / (2 * a))
    return Parabola(term.field.log(a), centre, term.field.reduce(c / a - centre**2))


def _only_quadratics(term: Term, count: int) -> list[Parabola]:
    if term.exponent or term.others != 1 or len(term.bases) != count:
        return []
    found = [own for base in term.bases if (own := parabola(term, base)) is not None]
    return found if len(found) == count else []


def _sides(term: Term, first: Parabola, second: Parabola) -> int:
    """2 for the whole line, 1 for a half line from the common centre, and otherwise 0."""
    finite = [end for _, end in term.interval.ends if end is not None]
    return 2 if not finite else int(finite == [first.centre] == [second.centre])


def student(term: Term) -> Value | None:
    """∫ tⁿ (t² + h)^e dt over t > 0 is h^(e + a)·B(a, −e − a)/2, with a = (n + 1)/2."""
    if not (found := _only_quadratics(term, 1)):
        return None
    field, base, own = term.field, term.bases[0], found[0]
    sides = [side for side, end in term.interval.ends if end is None]
    if any(end not in (None, own.centre) for _, end in term.interval.ends) or not sides:
        return None
    if field.signs.decide(own.height) <= 0:
        return None
    exponent, count = term.powers.get(base, ZERO), term.logs.get(base, 0)
    log_height = field.log(own.height)
    weights, value = term.about(own.centre), Value()
    for n, coefficient in enumerate(weights):
        if coefficient := coefficient * sum(side**n for side in sides):
            a = HALF * (n + 1)
            moment = beta_moment(field, a, -exponent - a, (0, count), -log_height - own.log_scale)
            scale = own.height ** ((n + 1) // 2) * (-1) ** count / 2
            value += Value.of(coefficient * moment * scale, ZERO if n % 2 else log_height / 2)
    conditions = [-2 * exponent - len(weights)]
    return value.times(ONE, exponent * (log_height + own.log_scale)).with_conditions(conditions)


def arctangent(term: Term) -> Value | None:
    """∫ (A + Bt)/(t² + h)ⁿ dt, by an arctangent or a log, and their derivatives in h."""
    if not (found := _only_quadratics(term, 1)) or term.logs or term.polynomial.degree(term.var) > 1:
        return None
    field, own = term.field, found[0]
    order = (-term.powers[term.bases[0]]).integer
    if order is None or order < 1:
        return None
    opening = field.signs.decide(own.height)
    sign = field.signs.decide((term.interval.value - own.centre) ** 2 + own.height) ** order
    even, odd = (*term.about(own.centre), ZERO)[:2]

    def simple(size: Rat) -> Rat:
        root, result = field.sqrt(size), ZERO
        for side, end in term.interval.ends:
            if end is None:
                result += even * pi(field) / (2 * root) if opening > 0 else ZERO
                continue
            t = end - own.centre
            angle = ARCTAN(field, t / root) if opening > 0 else field.log((t - root) / (t + root)) / 2
            result += (even * angle / root + odd * field.log(t**2 + size * opening) / 2) * side
        return result

    value = pole_of_order(field, simple, own.height * opening, order) * (sign * opening ** (order - 1))
    unbounded = any(end is None for _, end in term.interval.ends)
    return Value.of(value, -own.log_scale * order, [ZERO] if odd and order == 1 and unbounded else [])


def log_over_quadratic(term: Term) -> Value | None:
    """Over the line, ∫ log((t − m)² + s²)/(t² + d²) dt = π·log(m² + (s + d)²)/d, by residues."""
    if term.exponent or term.others != 1:
        return None
    if len(term.powers) != 1 or list(term.logs.values()) != [1] or term.polynomial.degree(term.var) > 1:
        return None
    field, ((base, exponent),) = term.field, term.powers.items()
    below, inside, order = parabola(term, base), parabola(term, next(iter(term.logs))), (-exponent).integer
    if below is None or inside is None or order is None or order < 1:
        return None
    if min(field.signs.decide(below.height), field.signs.decide(inside.height)) < 0:
        return None
    m, s = inside.centre - below.centre, field.sqrt(inside.height)
    even, odd = (*term.about(below.centre), ZERO)[:2]
    sides = _sides(term, below, inside)
    if not sides or (sides == 1 and odd):
        return None

    def simple(height: Rat) -> Rat:
        d = field.sqrt(height)
        turned = -2 * odd * ARCTAN(field, m / (s + d))
        return pi(field) * (even * (field.log(m**2 + (s + d) ** 2) + inside.log_scale) / d + turned)

    value = pole_of_order(field, simple, below.height, order) * sides / 2
    return Value.of(value, -below.log_scale * order, [ZERO] if odd and order == 1 else [])


def root_over_quadratic(term: Term) -> Value | None:
    """Over t > 0, ∫ t^(∓1/2)/(t² + bt + c) dt = π/√(b + 2√c), times 1/√c for the upper sign."""
    if term.exponent or term.others != 1 or term.logs or len(term.powers) != 2:
        return None
    field, (root, curve) = term.field, sorted(term.powers, key=lambda base: base.degree(term.var))
    line, own = term.line(root), parabola(term, curve)
    lowest, order = (term.powers[root] + HALF).integer, (-term.powers[curve]).integer
    if line is None or own is None or line.near or line.far is not None or lowest is None or (order or 0) < 1:
        return None
    if field.signs.decide(curve) != field.signs.decide(curve.coefficients(term.var)[-1]):
        return None
    assert order is not None
    b = 2 * (line.root - own.centre) * line.side
    weights = {lowest + k: c for k, c in enumerate(term.about(line.root, line.side)) if c}

    def simple(c: Rat) -> Rat:
        # A lone power of t integrates to 0 by continuation, so the moments obey the quadratic's own recurrence.
        moments = {1: pi(field) / field.sqrt(b + 2 * field.sqrt(c))}
        moments[0] = moments[1] / field.sqrt(c)
        for k in range(2, max(weights) + 1):
            moments[k] = -b * moments[k - 1] - c * moments[k - 2]
        for k in range(-1, min(weights) - 1, -1):
            moments[k] = -(moments[k + 2] + b * moments[k + 1]) / c
        return total(moments[k] * weight for k, weight in weights.items())

    value = pole_of_order(field, simple, field.reduce(b**2 / 4 + own.height), order)
    log = term.powers[root] * line.log_scale - own.log_scale * order
    return Value.of(value, log, [min(weights) + HALF, 2 * order - max(weights) - HALF])


def elliptic(term: Term) -> Value | None:
    """Over the line, ∫ dt/√((t² + d²)((t − m)² + s²)) = 4K(r₋²/r₊²)/r₊, with r±² = m² + (s ± d)²."""
    found = _only_quadratics(term, 2)
    if not found or term.logs or term.polynomial.degree(term.var):
        return None
    field, (first, second) = term.field, found
    sides = _sides(term, first, second)
    if any(power != -HALF for power in term.powers.values()) or not sides:
        return None
    if min(field.signs.decide(own.height) for own in found) < 0:
        return None
    s, d, m = field.sqrt(first.height), field.sqrt(second.height), first.centre - second.centre
    far = field.reduce(m**2 + (s + d) ** 2)
    value = ELLIPTIC_K(field, (m**2 + (s - d) ** 2) / far) * term.polynomial * (2 * sides)
    return Value.of(value, -(field.log(far) + first.log_scale + second.log_scale) / 2)
