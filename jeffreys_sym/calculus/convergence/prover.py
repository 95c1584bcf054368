"""The order in which the rules of convergence are tried."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from jeffreys_sym.arrays.plain import CORRELATED
from jeffreys_sym.arrays.vectors import Predictor, is_vector
from jeffreys_sym.budget import TooLarge, allowance
from jeffreys_sym.calculus.convergence.comparison_test import by_equivalents, by_powers, by_rounding
from jeffreys_sym.calculus.convergence.curves import by_curves, by_scaling
from jeffreys_sym.calculus.convergence.ends import by_ends
from jeffreys_sym.calculus.convergence.gamma_ratios import by_beta_bound, with_shifts_cancelled
from jeffreys_sym.calculus.convergence.improper_integral import Convergence, ImproperIntegral, undecided
from jeffreys_sym.calculus.convergence.integrating_out import by_marginals
from jeffreys_sym.calculus.convergence.majorants import by_majorant
from jeffreys_sym.calculus.convergence.poles import by_pole
from jeffreys_sym.calculus.convergence.rational_arguments import is_long, with_sums_apart
from jeffreys_sym.steps import Steps

# The work for one question. Past it, the answer is undecided, and the caller has budget left to go on.
MOST_WORK = 200_000


def convergence(
    integral: ImproperIntegral, *, closed_forms: bool = True, work: int = MOST_WORK
) -> Convergence:
    """Whether the integral converges absolutely.

    Pass `closed_forms=False` if the integrand may change sign, or if no closed form is worth seeking.
    """
    try:
        with allowance(work):
            prove = partial(_of_product, closed_forms=closed_forms)
            return by_rounding(integral, prove) or prove(integral)
    except TooLarge:
        return undecided(integral)


def _of_product(integral: ImproperIntegral, closed_forms: bool) -> Convergence:
    """The ends of every factor are looked at before any other rule is tried, since that is far quicker."""
    integral = replace(integral, integrand=with_sums_apart(integral.integrand, integral.over.symbols))
    factors, found = with_shifts_cancelled(integral).factors(), []
    for factor in factors:
        has_vector = factor.integrand.has(*filter(is_vector, factor.over.symbols))
        found.append((None if has_vector else by_ends(factor)) or undecided(factor))
        if found[-1].holds is False:
            return found[-1]
    for place, factor in enumerate(factors):
        for answer in _answers(factor, closed_forms) if found[place].holds is None else ():
            found[place] = answer or found[place]
            if found[place].holds is False:
                return found[place]
            if found[place].holds:
                break
    doubtful = next((own for own in found if own.holds is None), None)
    return doubtful or Convergence(
        True, "; ".join(own.reason for own in found), Steps(*(o.steps for o in found))
    )


def _answers(integral: ImproperIntegral, closed_forms: bool) -> Iterator[Convergence | None]:
    if integral.integrand.has(Predictor, *CORRELATED):  # These rules evaluate it, and it has no fixed size.
        return
    prove = partial(_of_product, closed_forms=closed_forms)
    long = is_long(integral.integrand, integral.over.symbols)
    yield by_curves(integral) if long else by_scaling(integral)
    yield by_equivalents(integral, prove)
    yield by_pole(integral)
    if closed_forms:
        yield by_marginals(integral, prove)
    yield by_majorant(integral)
    yield by_beta_bound(integral)
    yield None if long else by_curves(integral)
    if closed_forms:
        yield by_powers(integral, prove)
