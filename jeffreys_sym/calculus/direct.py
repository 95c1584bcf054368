"""An integral that needs no further substitution: each of its terms goes to a kernel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.field import MOST_EXPANDED_POWER
from jeffreys_sym.algebra.generators import Singular, Unknown
from jeffreys_sym.algebra.partial_fractions import partial_fractions
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.calculus.kernels import INTEGRALS, LAST_RESORTS, SUMS
from jeffreys_sym.calculus.line_integrals import LineIntegral
from jeffreys_sym.calculus.terms import Kernel, Term, Value, terms_of


def by_kernels(integral: LineIntegral, integrand: Rat, used: list[str], regulator: Rat = ZERO) -> Value:
    """The integral of exp(log + regulator)·integrand. The names of the kernels are added to `used`.

    Raises `Unknown` if a term has no kernel, and else `Undecided` or `Singular` if a kernel needs a sign or has
    a pole there.
    """
    value = Value()
    obstacle: Singular | Undecided | None = None
    for constant, term, poles in terms_of(
        integral.field, integral.interval, integral.log + regulator, integrand
    ):
        try:
            value += _term(term, poles, used).times(ONE, constant)
        except (Singular, Undecided) as error:
            # Neither matters if a later term has no kernel at all.
            obstacle = obstacle if isinstance(obstacle, Undecided) else error
    if obstacle:
        raise obstacle
    return value


def _term(term: Term, poles: dict[Rat, int], used: list[str]) -> Value:
    try:
        return _fraction(term, poles, used)
    except Unknown:
        if term.interval.integer or (value := _kernel(term.over(poles), used, LAST_RESORTS)) is None:
            raise
        return value


def _fraction(term: Term, poles: dict[Rat, int], used: list[str]) -> Value:
    """The integral of a term over some poles: whole if a kernel takes it, and otherwise by partial fractions."""
    whole = term.over(poles)
    if (value := _kernel(whole, used)) is not None:
        return value
    # Whole powers of a base go with the fraction, so that its half or symbolic power is the same in each part.
    top, powers, poles = term.polynomial, dict(term.powers), dict(poles)
    for base, power in term.powers.items():
        count = int((power + HALF).constant_term().floor()) if power.number is not None else 0
        if 0 < abs(count) <= MOST_EXPANDED_POWER and term.coefficients_of(base, 2) is not None:
            powers[base] = power - count
            top *= term.field.signs.decide(base) ** (count % 2) * base ** max(count, 0)
            poles[base] = poles.get(base, 0) + max(-count, 0)
    if not poles or (len(poles) == 1 and top.degree(term.var) < next(iter(poles)).degree(term.var)):
        raise Unknown
    value = Value()
    for numerator, pole in partial_fractions(top, poles, term.var):
        part = _kernel(replace(term, polynomial=numerator, powers=powers).over(pole), used)
        if part is None:
            raise Unknown
        value += part
    return value


def _kernel(term: Term, used: list[str], kernels: Mapping[str, Kernel] | None = None) -> Value | None:
    term.field.spend(2)
    for name, kernel in (kernels or (SUMS if term.interval.integer else INTEGRALS)).items():
        try:
            value = kernel(term)
        except Unknown:
            continue
        if value is not None:
            used.append(name)
            return value
    return None


def through_poles(integral: LineIntegral, integrand: Rat, used: list[str]) -> Value:
    """A convergent integral whose terms diverge: raise the distances to the ends to a power ε, then let ε → 0."""
    field, interval = integral.field, integral.interval
    epsilon = field.variable(ZERO, HALF)
    distances = [interval.value - end for _, end in interval.ends if end is not None]
    if not distances or interval.integer:
        raise Unknown
    value = by_kernels(integral, integrand, used, sum((epsilon * field.log(d) for d in distances), ZERO))
    result = limit(field, value.joined(field), max(epsilon.gens), -1, ZERO)
    if not isinstance(result, Rat):
        raise Unknown
    return Value.of(result)
