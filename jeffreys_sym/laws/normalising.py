"""From a declaration to a law: the density must be real, not negative, and have a total of 1."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy
from sympy import Expr, S

from jeffreys_sym.calculus.check import POINTS, check, plain_integrals, quadrature_of
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import (
    Point,
    can_fail,
    enclosure,
    equal,
    limit,
    positivity,
    sample,
    sign,
    simplified,
    write_point,
)
from jeffreys_sym.domains.branches import atoms_of
from jeffreys_sym.errors import Advice, InputError
from jeffreys_sym.laws.inner_integrals import with_inner_closed
from jeffreys_sym.laws.law import Atom, Law
from jeffreys_sym.laws.totals import OPEN, point_off_one, total_of
from jeffreys_sym.parsing import Declaration, write_ranges, write_text, write_values
from jeffreys_sym.results.declarations import require_points
from jeffreys_sym.steps import Step, Steps

# A longer formula for the total is of no use in a message, which then gives a value in its place.
LONGEST_TOTAL = 200
# A constant that was given as a float leaves the total this close to 1.
ROUNDING = 1e-13


def declared(declaration: Declaration, normalize: bool) -> Law:
    """The law of the one reading of the density that is valid."""
    return one_valid_reading(declaration, "density", lambda law: normalised(law, normalize))


def one_valid_reading(declaration: Declaration, noun: str, checked: Callable[[Law], Law]) -> Law:
    """`checked` is given each reading of the formula as a law's density, and returns a law or refuses it."""
    laws, errors = [], []
    for formula in declaration.readings:
        law = Law(formula, declaration.support, declaration.params, declaration.known, declaration.scope)
        try:
            laws.append(checked(replace(law, density=with_inner_closed(formula, law.ambient + law.support))))
        except InputError as error:
            errors.append(error)
    if len(laws) == 1:
        return laws[0]
    if len(declaration.readings) == 1:
        raise errors[0]
    readings = " or ".join(f"'{write_text(formula)}'" for formula in declaration.readings)
    calls = {call.func.__name__ for formula in declaration.readings for call in formula.atoms(sympy.Function)}
    shared = sorted(calls & declaration.scope.symbols.keys())
    cause = (
        "More than one is a valid law." if laws else f"None is a valid law. For the first: {errors[0].cause}"
    )
    raise InputError(
        f"The {noun} can be read as {readings}. {cause}",
        "Write the one that you mean, with its brackets and with * for each product."
        + "".join(f" For the function {name}, rename the symbol {name}." for name in shared),
    )


def normalised(law: Law, divide: bool, noun: str = "density") -> Law:
    """The law, divided by its total if `divide`. Raises `InputError` unless it is then a law.

    The messages call the density by `noun`.
    """
    if divide:
        _refuse_atoms(law)
    found = total_of(law)
    # The declared constant is itself an independent check of a total of 1.
    is_one = found.closed and found.derived.values == (1,)
    if is_one and found.positive:
        return law
    require_points(law.ambient)
    if not found.positive:
        refuse_negative(law, noun)
    if (total := _finite_total(law, found.derived, noun)) == 1:
        return law
    # An open total that is only to be compared with 1 needs no check of its own: we use the declared integral.
    is_used = divide or not total.has(*OPEN)
    verdict = check([total], quadrature_of(found.parts), sample(law.ambient, POINTS) if is_used else None)
    if verdict.wrong or not is_used:
        total = plain_integrals(found.parts)[0]
    # The search also raises an error if an integral has no value, so it is needed even if we divide.
    point = point_off_one(total, law.ambient, far=not divide)
    if divide:
        step = Step("Normalisation", "The density is divided by its total.", ((sympy.Symbol("Z"), total),))
        return replace(
            law,
            density=law.density / total,
            atoms=tuple(Atom(a.location, simplified(a.mass / total, law.ambient)) for a in law.atoms),
            history=Steps(law.history, found.derived.steps, step, verdict.step()),
        )
    if point is None and not sign(total - 1, law.ambient):
        return replace(law, total=S.One if total.has(*OPEN) else total)
    if point is not None and total.is_number and abs(enclosure(total - 1, {})) < ROUNDING:
        return replace(law, density=law.density / total)
    cause = f"The {noun}'s total over {write_ranges(law.support)} is {_total_in_words(total, point)}, not 1."
    raise InputError(cause, _advice_on_constant(law) or _advice_on_total(law, total))


def _refuse_atoms(law: Law) -> None:
    """A case at one point of a continuous law adds nothing to its total, so dividing by that would drop it."""
    span = law.support.ranges[0]
    for place in atoms_of(law.density, span.symbol) if not span.integer else ():
        near = limit(
            law.density, span.symbol, place, 1 if place == span.high else -1, law.ambient + law.support
        )
        value = S(law.density.xreplace({span.symbol: place}))
        if (
            near is not None
            and near.is_finite is not False
            and value != 0
            and not equal(value, near, law.ambient)
        ):
            raise InputError(
                f"The density has a value of its own at {span.symbol} = {write_text(place)}, which has no effect on "
                "a continuous law.",
                "For a point with a probability of its own, use censored(). Otherwise leave that case out.",
            )


def refuse_negative(law: Law, noun: str = "density") -> None:
    """Raises `InputError` if a point is found at which the density or an atom is negative or not real."""
    for part in law.parts():
        point = positivity(part.weight, law.ambient + part.over, part.over.symbols).counterexample
        if point is not None:
            raise InputError(
                f"The {noun} is negative or not real{' at ' * bool(point)}{write_point(point)}.",
                "Correct it, or narrow the support or the ranges of the parameters.",
            )


def _finite_total(law: Law, found: Derived, noun: str) -> Expr:
    subject = f"The {noun}'s total over {write_ranges(law.support)}"
    if found.values is None:
        advice = _advice_on_constant(law) or "Correct the density or the support."
        raise InputError(f"{subject} is infinite, not 1.", advice)
    if found.conditions is not S.true and can_fail(found.conditions, law.ambient):
        raise InputError(
            f"The {noun}'s total is finite only where {write_text(found.conditions)}; elsewhere it is "
            "infinite, not 1.",
            "Add that condition to the ranges.",
        )
    if found.values[0] == 0:
        raise InputError(
            f"{subject} is 0: the support is empty, or the {noun} vanishes on it.",
            "Correct the density or the support.",
        )
    return found.values[0]


def _total_in_words(total: Expr, point: Point | None) -> str:
    """The formula, its value at the point, or both."""
    text = write_text(total)
    if point is None or total.is_Integer:
        return text
    gap = enclosure(total - 1, point).mid()
    difference = f"1 {'+' if gap > 0 else '-'} {abs(gap).str(2, radius=False).replace('.0e', 'e')}"
    example = f"{1 + float(gap):.12g}" if abs(gap) > 1e-11 else difference
    if used := {symbol: value for symbol, value in point.items() if total.has(symbol)}:
        example += f" at {write_values(used)}"
    return example if total.has(*OPEN) or len(text) > LONGEST_TOTAL else f"{text} ({example})"


def _advice_on_constant(law: Law) -> str:
    if law.density.has(*law.support.symbols) or not law.density.has(sympy.Function):
        return ""
    return (
        f"It does not depend on {law.support.symbols[0]}. A name such as Gamma or Beta is read as a function and "
        "not as a law. Give a density, such as dgamma(x, a, b) or dbeta(x, a, b)."
    )


def _advice_on_total(law: Law, total: Expr) -> str | Advice:
    """A total that depends on the parameters may be part of the model, and dividing by it then loses that part."""
    moving = [symbol for symbol in law.params.symbols if total.has(symbol)]
    manual = "see 'Totals that are not 1' in docs/models.md."
    ratio = simplified(law.density / total, law.ambient + law.support) if moving else S.One
    if lost := [symbol for symbol in moving if not ratio.has(symbol)]:
        return (
            f"Dividing by the total would remove {lost[0]} from the law. Correct the formula; or if the total "
            f"is a fraction that is not cured or is not 0, or the mean count of a Poisson process, {manual}"
        )
    advice = "Correct it, or pass {} to divide by the total."
    if moving:
        advice += f" That changes a cure model or a Poisson intensity into another model: {manual}"
    return Advice(advice.format("normalize=True"), advice.format("--normalize"))
