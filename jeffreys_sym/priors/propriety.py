"""Whether a prior has a finite total, and that total."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.vectors import is_vector
from jeffreys_sym.calculus.check import plain_integral
from jeffreys_sym.calculus.convergence import Convergence, ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.improper_integral import OPEN
from jeffreys_sym.calculus.convergence.integrating_out import marginals
from jeffreys_sym.calculus.convergence.prover import MOST_WORK as MOST_PROOF_WORK
from jeffreys_sym.domains import innermost, nested
from jeffreys_sym.domains.implications import INEQUALITY, interior
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.probabilities import with_unused_variables
from jeffreys_sym.priors.total_volume import total_volume
from jeffreys_sym.results.binding import with_data_written_out
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import Step, Steps

# The work for one closed form in a total. An exact integral stands in for one that needs more.
MOST_WORK = 60_000


def total_to_find(content: FormulaData) -> ImproperIntegral:
    """The integral of a density over its parameters, with its conditions worked into the ranges."""
    content = with_data_written_out(content)
    others = [c for c in sympy.And.make_args(content.conditions) if not isinstance(c, INEQUALITY)]
    density = content.value * sympy.Piecewise((1, sympy.And(*others)), (0, True))
    domain = interior(content.known + content.params, content.conditions)
    params, known = domain.parted(content.params.symbols)
    if any(gap.free_symbols & {*known.symbols} for gap in params.gaps()):
        # Constants that leave the parameters no room do not count.
        for span in reversed(params.nested()):
            domain = innermost(domain, span.symbol)[1]
        known = known.where(domain.constraints)
    return ImproperIntegral(density, params, known)


def propriety_of(content: FormulaData, jeffreys_of: Law | None = None) -> Convergence:
    """Whether the total of a density is finite, for all values of its known constants or for none.

    If it is Jeffreys' prior of a law, that law may settle what the formula does not.
    """
    total = total_to_find(content)
    if jeffreys_of is None or content.conditions is not S.true:
        return proof_of(total, content.bound)
    # On bounded ranges the law is quicker to read than a prior that has no closed form.
    if total.integrand.has(*OPEN) and all(len(span.gaps()) == 2 for span in total.over.ranges):
        return total_volume(jeffreys_of) or proof_of(total, content.bound)
    found = proof_of(total, content.bound)
    return found if found.holds is not None else total_volume(jeffreys_of) or found


def proof_of(
    total: ImproperIntegral, bound: Collection[Symbol] = (), work: int = MOST_PROOF_WORK
) -> Convergence:
    """Whether a total converges. It is undecided if it holds arrays, or data that could not be written out."""
    whole = sympy.Tuple(total.integrand, *total.over.gaps())
    if not set(bound).isdisjoint(total.constants.symbols):
        return Convergence(None, "the data are too many, or are not all given")
    if any(map(is_vector, whole.free_symbols)):
        return Convergence(None, "it depends on a vector whose length is not fixed")
    if whole.has(Entries):
        return Convergence(None, "it depends on a covariance matrix")
    if whole.has(S.NaN, S.ComplexInfinity):
        return Convergence(None, "its formula has no value at these data")
    found = convergence(total, work=work)
    # The prover answers for almost all constants, and an integer's first value may be an exception.
    for span in total.constants.ranges if found.holds is not None and not whole.has(*OPEN) else ():
        if span.integer and span.low.is_Integer and whole.has(span.symbol):
            first = {span.symbol: span.low}
            constants = total.constants.eliminating(span.symbol, span.low)
            there = ImproperIntegral(
                S(total.integrand.xreplace(first)), total.over.xreplace(first), constants
            )
            if there.integrand != 0 and proof_of(there, work=MOST_WORK).holds is (not found.holds):
                return Convergence(
                    None, f"the answer at {span.symbol} = {span.low} differs from that above it"
                )
    return found


def total_of(integral: ImproperIntegral) -> tuple[Expr, Steps]:
    """The value of an integral that is known to converge. What has no closed form stays an exact integral."""
    if not integral.over.ranges:
        return integral.integrand, Steps()
    if marginal := next((own for own in marginals(integral, MOST_WORK) if own.is_finite), None):
        total, later = total_of(marginal.rest)
        return total, Steps(marginal.found.steps, later)
    return open_total(integral), Steps()


def open_total(integral: ImproperIntegral) -> Expr:
    """The integral as it stands, in variables with new names."""
    over = nested(integral.over, integral.ambient, [span.symbol for span in integral.over.nested()])
    taken = {symbol.name for symbol in (integral.ambient + over).symbols}
    return with_unused_variables(plain_integral(integral.integrand, over), taken)


def normalised(content: FormulaData, reason: str) -> FormulaData:
    """A prior that is known to be proper, divided by its total."""
    totals, steps = zip(*map(total_of, total_to_find(content).factors()), strict=True)
    moving = constant_and_rest(with_data_written_out(content).value, content.params.symbols)[1]
    return divided(replace(content, steps=Steps(content.steps, *steps)), moving, sympy.Mul(*totals), reason)


def divided(content: FormulaData, density: Expr, total: Expr, reason: str) -> FormulaData:
    """The prior with the value density/total, and the step that says why it is proper."""
    value, params = density / total, content.params
    text = f"The prior is proper: {reason}. It is divided by its total."
    step = Step("Normalisation", text, ((Symbol("Z"), total), (sympy.Function("p")(*params.symbols), value)))
    return replace(content, value=value, proportional=False, steps=Steps(content.steps, step))
