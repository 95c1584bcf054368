"""A law that is declared by its distribution function, or by its hazard."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S

from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import (
    Domain,
    Range,
    can_fail,
    equal,
    is_continuous,
    limit,
    positivity,
    simplified,
    symbol_for,
    write_point,
)
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.laws.inner_integrals import with_inner_closed
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import normalised, one_valid_reading, refuse_negative
from jeffreys_sym.laws.probabilities import with_unused_variables
from jeffreys_sym.laws.totals import point_off_one
from jeffreys_sym.parsing import Declaration, write_ranges, write_text
from jeffreys_sym.results.declarations import require_points
from jeffreys_sym.steps import Step, Steps


def law_of_cdf(declaration: Declaration) -> Law:
    """The law whose distribution function is the declared formula."""
    require_points(declaration.known + declaration.params)
    support = declaration.support
    if len(support.ranges) > 1 and (
        support.constraints or any(span.bound_symbols & {*support.symbols} for span in support.ranges)
    ):
        raise UnsupportedError(
            "A joint distribution function needs a support in which no variable bounds another.",
            "Declare the density with Model().",
        )
    return one_valid_reading(declaration, "distribution function", _from_cdf)


def _from_cdf(given: Law) -> Law:
    cdf, domain = given.density, given.ambient + given.support
    ends_proved = _has_right_ends(given)
    density = cdf
    for span in given.support.ranges:
        density = (_difference if span.integer else _derivative)(density, span, domain)
    name = sympy.Function("F")(*given.support.symbols)
    step = Step("The distribution function", "The density is derived from it.", ((name, cdf),))
    law = replace(given, density=density, history=Steps(step))
    first = law.support.ranges[0]
    if ends_proved and (first.integer or is_continuous(cdf, first.symbol, domain)):
        refuse_negative(law, "slope of the distribution function")
        return law
    # A total of 1 leaves open a constant term, which would take the function below 0 or above 1.
    for gap, fault in ((cdf, "negative or not real"), (1 - cdf, "above 1")):
        if (point := positivity(gap, domain).counterexample) is not None:
            raise InputError(
                f"The distribution function is {fault} at {write_point(point)}.",
                "Correct it, or narrow the support or the ranges of the parameters.",
            )
    refuse_negative(law, "slope of the distribution function")
    try:
        return normalised(law, False, "derived density")
    except InputError as error:
        raise InputError(
            error.cause, "A distribution function must rise from 0 to 1, with no jump unless it is discrete."
        ) from None


def _has_right_ends(law: Law) -> bool:
    """Whether a function of one variable is proved to run from 0 to 1. Raises `InputError` if it does not."""
    span, *others = law.support.ranges
    if others or law.support.constraints:
        return False
    proved = True
    # At the first value of a discrete variable, the function is that value's probability.
    for side, end, wanted in ((-1, span.low, 0), (1, span.high, 1))[span.integer and span.low.is_finite :]:
        if span.integer and end.is_finite:
            found = simplified(law.density.subs(span.symbol, end), law.ambient)
        else:
            found = limit(law.density, span.symbol, end, side, law.ambient)
        if found is not None and equal(found, S(wanted), law.ambient):
            continue
        proved = False
        if found is not None and (
            found.is_infinite or point_off_one(1 + found - wanted, law.ambient) is not None
        ):
            is_survival = found == 1 - wanted
            raise InputError(
                f"The distribution function is {write_text(found)} at {span.symbol} = {write_text(end)}, "
                f"not {wanted}.",
                "If it is a survival function, give 1 minus it."
                if is_survival
                else "Correct it, or the support.",
            )
    return proved


def _derivative(cdf: Expr, span: Range, domain: Domain) -> Expr:
    """Term by term, so that a mixture stays a sum. A jump adds nothing, and so shows in the total."""
    slopes = (sympy.powsimp(term.diff(span.symbol), combine="exp") for term in sympy.Add.make_args(cdf))
    return sympy.Add(*(simplified(s.replace(sympy.DiracDelta, lambda *_: S.Zero), domain) for s in slopes))


def _difference(cdf: Expr, span: Range, domain: Domain) -> Expr:
    k = span.symbol
    # The last term of a partial sum is taken out, so that the others cancel exactly.
    partial_sums = [
        part for part in cdf.atoms(sympy.Sum) if part.limits[-1][2] == k and not part.function.has(k)
    ]
    last_apart = {
        part: part.subs(k, k - 1) + part.function.subs(part.variables[0], k) for part in partial_sums
    }
    step = simplified(sympy.expand_mul(cdf.xreplace(last_apart), deep=False) - cdf.subs(k, k - 1), domain)
    if span.low.is_infinite or equal(cdf.subs(k, span.low - 1), S.Zero, domain):
        return step
    return sympy.Piecewise((cdf.subs(k, span.low), sympy.Eq(k, span.low)), (step, True))


def law_of_hazard(declaration: Declaration) -> Law:
    """The law whose hazard is the declared formula. A discrete hazard is P(X = k | X ≥ k)."""
    require_points(declaration.known + declaration.params)
    if len(declaration.support.ranges) > 1 or declaration.support.constraints:
        raise InputError(
            f"A hazard is of one variable on an interval, which {write_ranges(declaration.support)} is not.",
            "Give a support such as 't > 0', and declare any covariates in known.",
        )
    return one_valid_reading(declaration, "hazard", _from_hazard)


def _from_hazard(given: Law) -> Law:
    hazard, (span,), domain = given.density, given.support.ranges, given.ambient + given.support
    refuse_negative(given, "hazard")
    if span.integer and (point := positivity(1 - hazard, domain).counterexample) is not None:
        raise InputError(
            f"The hazard is above 1 at {write_point(point)}.",
            "A discrete hazard is a probability. Correct it.",
        )
    # The survival function is exp(−∫ rate), with a sum in place of the integral for a discrete law.
    rate = -sympy.log(1 - hazard) if span.integer else hazard
    cumulative, is_finite = _cumulative(rate, span, domain)
    step = Step(
        "The hazard",
        "The density is the hazard times the probability of surviving so far.",
        ((sympy.Function("h")(span.symbol), hazard), (sympy.Function("H")(span.symbol), cumulative)),
    )
    law = replace(given, density=hazard * simplified(sympy.exp(-cumulative), domain), history=Steps(step))
    ends_early = span.integer and span.high.is_finite
    if not ends_early and _diverges(rate, given) and is_finite:
        return law
    try:
        return normalised(law, False, "derived density")
    except InputError as error:
        raise InputError(f"The total hazard stays finite. {error.cause}", _CURE_ADVICE) from None


_CURE_ADVICE = (
    "So some subjects never fail. Narrow the ranges, or for a cure model see 'Totals that are not 1' in "
    "docs/models.md."
)


def _cumulative(rate: Expr, span: Range, domain: Domain) -> tuple[Expr, bool]:
    """The hazard that has built up before each value, and whether it is proved to be finite."""
    earlier = symbol_for(f"{span.symbol}_earlier", span.low, span.high, span.integer)
    over = Range(earlier, span.low, span.symbol - int(span.integer), span.integer)
    body = rate.subs(span.symbol, earlier)
    found = integrals([Definition(body, [S.One], Domain((over,)))], domain, checked=False)
    if found.values is None or can_fail(found.conditions, domain):
        where = "" if found.values is None else f" unless {write_text(found.conditions)}"
        raise InputError(
            f"The hazard's integral from {span.symbol} = {write_text(span.low)} is infinite{where}.",
            "Correct the hazard, or narrow the ranges.",
        )
    whole = (sympy.Sum if span.integer else sympy.Integral)(body, (earlier, over.low, over.high))
    taken = {symbol.name for symbol in domain.symbols} | {earlier.name}
    closed = with_inner_closed(whole, domain)
    if span.integer and isinstance(closed, sympy.Piecewise):
        # The empty sum at the first value is a case of its own, which the other formula usually covers.
        usual = simplified(closed, domain.with_range(replace(span, low=span.low + 1)))
        closed = usual if equal(usual.subs(span.symbol, span.low), S.Zero, domain) else closed
    return with_unused_variables(closed, taken), found.certain


def _diverges(rate: Expr, law: Law) -> bool:
    """Whether the total hazard is proved to be infinite. Raises `InputError` if it is proved finite anywhere."""
    found = integrals([Definition(rate, [S.One], law.support)], law.ambient)
    if found.values is None:
        return True
    if found.certain and can_fail(~found.conditions, law.ambient):
        (total,), where = found.values, found.conditions
        cause = "The total hazard stays finite" + ("" if where is S.true else f" where {write_text(where)}")
        value = "" if total.has(sympy.Integral, sympy.Sum) else f": it is {write_text(total)}"
        raise InputError(f"{cause}{value}.", _CURE_ADVICE)
    return False
