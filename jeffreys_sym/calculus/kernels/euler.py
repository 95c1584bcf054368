"""Euler's integrals: a beta integrand times a third power, which gives ₂F₁, or an exponential, which gives ₁F₁."""

from __future__ import annotations

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA
from jeffreys_sym.algebra.rational import Rat, total
from jeffreys_sym.calculus.terms import Term, Value
from jeffreys_sym.functions.hypergeometric import HYPERGEOMETRIC


def euler(term: Term) -> Value | None:
    """∫ u^(b−1) (1 − u)^(c−b−1) f(u) du over (0, 1) is B(b, c − b) times ₂F₁(a, b; c; z) or ₁F₁(b; c; z).

    The factor f is (1 − zu)^−a or e^(zu).
    """
    field, (low, high), linear = (
        term.field,
        (term.interval.low, term.interval.high),
        term.coefficients_of(term.exponent, 1),
    )
    if low is None or high is None or linear is None or term.others != 1 or term.logs:
        return None
    lines = term.lines()
    outside = [base for base, line in lines.items() if line.near]
    if len(lines) < len(term.bases) or len(outside) + bool(linear[1]) != 1:
        return None
    length = high - low
    left, right = (
        total(term.powers[base] for base, line in lines.items() if not line.near and line.side == side)
        for side in (1, -1)
    )
    log = (left + right) * field.log(length) + total(
        term.powers[base] * line.log_scale for base, line in lines.items()
    )
    if outside:
        line, power = lines[outside[0]], term.powers[outside[0]]
        upper, z, log = [-power], length / (line.root - low), log + power * field.log(low - line.root)
    else:
        upper, z, log = [], linear[1] * length, log + linear[1] * low
    parts = {left + k + 1: c * length ** (k + 1) for k, c in enumerate(term.about(low)) if c}
    value = total(c * _beta_mean(field, upper, b, right + 1, z) for b, c in parts.items())
    return Value.of(value, log + linear[0], [next(iter(parts)), right + 1])


def euler_on_half_line(term: Term) -> Value | None:
    """∫ t^(b−1) (t + d)^e (t + f)^−a dt over t > 0, which t = d·u/(1 − u) makes Euler's integral for ₂F₁."""
    if term.exponent or term.others != 1 or term.logs:
        return None
    field, lines = term.field, term.lines()
    outside = [base for base, line in lines.items() if line.near]
    if (
        len(lines) < len(term.bases)
        or len(outside) != 2
        or any(line.far is not None for line in lines.values())
    ):
        return None
    (second, third), (e, other) = (lines[base] for base in outside), (term.powers[base] for base in outside)
    power = total(term.powers[base] for base in lines if base not in outside)
    end = second.root + second.near * second.side
    parts = {k + 1: c for k, c in enumerate(term.about(end, second.side)) if c}
    z, decay = 1 - second.near / third.near, -e - other - power
    value = total(
        c * second.near**k * _beta_mean(field, [-other], power + k, decay - k, z) for k, c in parts.items()
    )
    log = total(term.powers[base] * line.log_scale for base, line in lines.items())
    log += (power + e) * field.log(second.near) + other * field.log(third.near)
    return Value.of(value, log, [power + min(parts), decay - max(parts)])


def _beta_mean(field: Field, upper: list[Rat], b: Rat, rest: Rat, z: Rat) -> Rat:
    """The integral with the shapes b and c − b = `rest`."""
    beta = GAMMA(field, b) * GAMMA(field, rest) / GAMMA(field, b + rest)
    return beta * HYPERGEOMETRIC(field, *upper, b, b + rest, z)
