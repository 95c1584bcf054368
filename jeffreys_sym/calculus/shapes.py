"""An integrand as a combination of simple shapes, and what is known of the integral of each shape.

A shape is a monomial in the functions of the variable, perhaps over a denominator. Its coefficient is free of
the variable, so linear algebra on the coefficients finds the relations between integrals.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import FAILURES, POWERS
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.partial_fractions import partial_fractions
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.declared_forms import canonical
from jeffreys_sym.calculus.engine import conditions_for_either_sign, has_no_pole_inside
from jeffreys_sym.calculus.line_integrals import LineIntegral
from jeffreys_sym.calculus.mixtures import components_in
from jeffreys_sym.calculus.search import Search
from jeffreys_sym.calculus.terms import apart

WORK_PER_SHAPE = 400
"""What the search for a closed form, or a proof of convergence, may spend on one shape."""


class Measure(NamedTuple):
    """exp(log) over some intervals, outermost first."""

    intervals: tuple[Interval, ...]
    log: Rat

    @property
    def variables(self) -> list[int]:
        return [interval.var for interval in self.intervals]


def shapes_of(field: Field, integrand: Rat, var: int) -> dict[Rat, Rat]:
    """The coefficient of each shape in an integrand."""
    poles = {f: k for f, k in field.factored(integrand.denom)[1].items() if field.depends(f, var)}
    fractions = [(integrand * _power_product(poles), ONE)]
    while (family := _next_family(field, poles, var)) is not None:
        gen, orders = family
        poles = {f: k for f, k in poles.items() if f not in orders}
        fractions = [
            (numerator, below * _power_product(pole))
            for top, below in fractions
            for numerator, pole in partial_fractions(top, orders, gen)
        ]
    found: dict[Rat, Rat] = {}
    for top, below in fractions:
        gens = field.moving(top, var)
        for degrees, coefficient in top.collect(gens).items():
            field.spend()
            shape = monomial(gens, degrees) / (below * _power_product(poles))
            found[shape] = found.get(shape, ZERO) + coefficient
    return {shape: coefficient for shape, coefficient in found.items() if coefficient}


def _power_product(powers: dict[Rat, int]) -> Rat:
    return product(base**power for base, power in powers.items())


def _next_family(field: Field, poles: dict[Rat, int], var: int) -> tuple[int, dict[Rat, int]] | None:
    """A generator, and the denominators that can be split into partial fractions in it."""
    for pole in (pole for pole in poles if pole.lone is None and not components_in(field, pole)):
        *others, gen = field.moving(pole, var)
        if not others:
            return gen, {f: k for f, k in poles.items() if field.moving(f, var) == [gen]}
        if not field.depends(pole.coefficients(gen)[-1], var):
            return gen, {pole: poles[pole]}
    return None


def complexity(field: Field, shape: Rat, var: int) -> tuple[int, int]:
    """Orders shapes, so that relations eliminate the complicated ones."""
    functions = [gen for gen in field.moving(shape, var) if gen != var and field.gens[gen].head not in POWERS]
    degree = shape.num.total_degree() + shape.den.total_degree()
    return sum(shape.degree(gen) + 2 * shape.denom.degree(gen) for gen in functions), int(degree)


def closed_integrals(field: Field, measure: Measure, shapes: Sequence[Rat]) -> dict[Rat, Rat]:
    """The integrals of those shapes that converge and have a closed form."""
    wanted = {key: (canonical(field, s),) for key, s in enumerate(shapes) if not components_in(field, s)}
    integral = LineIntegral(field, measure.intervals[0], canonical(field, measure.log), ONE)
    found = Search(field).convergent_closed_forms(integral, wanted, WORK_PER_SHAPE * (4 + len(wanted) // 2))
    closed = {shapes[key]: value.joined(field) for key, value in found.items()}
    odd = (
        s for s in shapes if s not in closed and is_odd(field, measure, s) and converges(field, measure, s)
    )
    return closed | dict.fromkeys(odd, ZERO)


def is_odd(field: Field, measure: Measure, integrand: Rat) -> bool:
    """Whether exp(log)·integrand changes sign under reflection in the middle of its interval."""
    (interval,) = measure.intervals
    if interval.integer or (interval.low is None) != (interval.high is None):
        return False
    image = (interval.low or ZERO) + (interval.high or ZERO) - interval.value
    with suppress(Undecided, *FAILURES), allowance(WORK_PER_SHAPE):
        mirror = field.memo.setdefault(("mirror", interval), Substitution(field, {interval.var: image}))
        log = canonical(field, measure.log)
        ratio, integrand = field.exp(mirror(log) - log), canonical(field, integrand)
        # An irrational ratio of weights is not cancelled by the integrand.
        return ratio.gens <= integrand.gens and field.is_zero(mirror(integrand) * ratio + integrand)
    return False


def converges(field: Field, measure: Measure, shape: Rat) -> bool:
    """Whether the integral of a shape is proved to converge for all values of the parameters."""
    (interval,) = measure.intervals
    with suppress(Undecided, *FAILURES), allowance(4 * WORK_PER_SHAPE):
        log, shape = (canonical(field, part) for part in _without_components(field, measure, shape))
        return (
            not components_in(field, shape)
            and has_no_pole_inside(field, shape, interval)
            and all(field.sign(gap) == 1 for gap in conditions_for_either_sign(field, log, shape, interval))
        )
    return False


def _without_components(field: Field, measure: Measure, shape: Rat) -> tuple[Rat, Rat]:
    """A bound on a shape in the overlap of two components: p·q/(p + q) is less than p."""
    gens = components_in(field, shape)
    if len(gens) != 2:
        return measure.log, shape
    p, q = map(Rat.generator, gens)
    return measure.log + field.gens[gens[0]].args[0], apart(
        field, shape * (p + q) / (p * q), measure.variables
    )[1]
