"""The posterior at given data, and the least sample that makes a posterior proper."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.convergence import Convergence, ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.curves import by_curves
from jeffreys_sym.calculus.convergence.improper_integral import OPEN, STEPS
from jeffreys_sym.calculus.convergence.separation import by_separation
from jeffreys_sym.codegen.arguments import as_floats
from jeffreys_sym.domains import Domain, Range, is_empty, log_of, sign
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information.likelihood import likelihood
from jeffreys_sym.inputs import Expression, Name
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.repeating import repeated, unused_name
from jeffreys_sym.parsing import read_names, write_values
from jeffreys_sym.priors.declaring import as_density
from jeffreys_sym.priors.equivariance import by_equivariance
from jeffreys_sym.priors.prior import Prior
from jeffreys_sym.priors.propriety import proof_of, propriety_of, total_to_find
from jeffreys_sym.progress import working
from jeffreys_sym.results.binding import given
from jeffreys_sym.results.combining import joined, require_shared
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.samples import Sample, exactly
from jeffreys_sym.steps import Step, Steps

if TYPE_CHECKING:
    from jeffreys_sym.display.explanations import Explanation

# How many observations beyond the number of parameters are tried, before the question is left undecided.
SPARE_OBSERVATIONS = 4
# The work for one part of a sample. Most of the budget is kept for the whole of it.
MOST_PART_WORK = 20_000
# With more distinct observations than this, a bound on the likelihood is quicker than the likelihood itself.
MOST_WRITTEN_OUT = 3
_CONCLUSIONS = {True: "The posterior is proper", False: "The posterior is improper", None: "It is undecided"}


@dataclass(frozen=True)
class _Factors:
    """What a posterior was made from, with the constants that were given as single numbers substituted."""

    law: Law
    total: ImproperIntegral
    """The total of the prior alone."""
    prior: Expression
    numbers: Collection[Symbol] = ()

    @property
    def is_prior_proper(self) -> bool | None:
        # A prior's own answer holds for almost all real constants, and a given number may be an exception.
        if isinstance(self.prior, Prior) and all(symbol.is_integer for symbol in self.numbers):
            return self.prior.is_proper
        return proof_of(self.total).holds


class Posterior(Prior):
    """The likelihood at some data times a prior. Its explanation ends with the proof of `is_proper`."""

    _factors: _Factors | None = None

    @cached_property
    def _propriety(self) -> Convergence:
        content = self.content
        shortcuts = _shortcuts(self._factors, content) if self._factors else ()
        return next((own for own in shortcuts if own and own.holds is not None), None) or propriety_of(
            content
        )

    @working("writing the derivation")
    def explain(self) -> Explanation:
        """The likelihood and the prior, and then why the posterior is proper or improper.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> "is improper" in str(families.poisson.posterior("1/lambda", k=[0, 0]).explain())
        True
        """
        from jeffreys_sym.display.explanations import Explanation

        found = self._propriety
        conclusion = Step("Propriety", f"{_CONCLUSIONS[found.holds]}: {found.reason}.")
        return Explanation(Steps(self.content.steps, found.steps, conclusion), self.content.scope.outer)


def posterior_at(law: Law, prior: Expression, data: Mapping[Name, ArrayLike]) -> Prior:
    """The likelihood times the prior, with the data bound. An array makes the law a repeated one."""
    symbols = read_names(list(data), law.scope) if data else ()
    if missing := [symbol for symbol in law.observed if symbol not in symbols]:
        raise InputError(
            f"The data have no value for {missing[0]}.",
            f"Give the observations, as in {missing[0]}=[1, 2, 3].",
        )
    values = {s: as_floats(value, s.name) for s, value in zip(symbols, data.values(), strict=False)}
    # An infinite censoring time cannot stand in the formula, but it can be the value of a column.
    arrays = [s for s, array in values.items() if array.ndim or (np.isinf(array) and s in law.known.symbols)]
    if arrays and law.repeats is None and law.is_independent:
        law = _repeated(law, [symbol for symbol in arrays if symbol in law.known.symbols])
    joint, total = _joint(law, prior)
    if joint.observations:  # One number is one observation. Only a constant is shared by all the rows.
        single = {s: values[s][None] for s in law.observed if s not in arrays}
        data = {key: single.get(s, value) for s, (key, value) in zip(symbols, data.items(), strict=False)}
    posterior = Posterior._of(given(joint, data))
    _require_possible(law, posterior.content)
    numbers = {s: exactly(float(values[s])) for s in law.known.symbols if s in values and s not in arrays}
    if law.is_independent:
        total = replace(total, integrand=total.integrand.xreplace(numbers), over=total.over.xreplace(numbers))
        posterior._factors = _Factors(law.xreplace(numbers), total, prior, numbers)
    return posterior


def _require_possible(law: Law, content: FormulaData) -> None:
    """Refuse data that no values of the parameters allow together, though each lies in the declared support."""
    if not (law.is_independent and (law.has_moving_support or law.density.has(sympy.Piecewise))):
        return
    advice = "Correct the data, or declare a law that allows them."
    if (sample := Sample.of_data(content)) is None:
        if content.value == 0:
            raise InputError("The data have the probability 0 at all values of the parameters.", advice)
        return
    for row, density in zip(sample.rows, sample.each(law.density_with_atoms()[0]), strict=True):
        if density == 0:
            raise InputError(
                f"{write_values(row)} has the probability 0 at all values of the parameters.", advice
            )
    extremes = sample.where(lambda row: row is sample.rows[0] or row is sample.rows[-1])
    if law.has_moving_support and is_empty(extremes.domain(content.known + content.params)):
        both = " and ".join(map(write_values, extremes.rows))
        raise InputError(f"No values of the parameters have both {both} in the support.", advice)


def _shortcuts(factors: _Factors, content: FormulaData) -> Iterator[Convergence | None]:
    """The arguments that use the structure of the law, and so do not grow longer with the sample."""
    law, sample = factors.law, Sample.of_data(content)
    is_discrete = all(span.integer for span in law.support.ranges)
    if is_discrete and factors.is_prior_proper:
        yield Convergence(True, "the prior is proper, and the likelihood is a probability")
    if sample is None:
        return
    if is_discrete:
        params, total = law.params.symbols, factors.total
        if not (total.over.gaps() or sympy.Tuple(total.integrand, *law.support.gaps()).has(*params)):
            coefficients = [entry for symbol in params for entry in sample.entries.get(symbol, [symbol])]
            yield by_separation(law.density, params, coefficients, sample.each)
        for part in sample.parts(len(law.params.ranges) + SPARE_OBSERVATIONS):
            yield _from_part(proof_of(total_to_find(part.formula(content)), work=MOST_PART_WORK), part)
    elif len(law.support.ranges) == 1 and law.repeats and not set(law.varying) & law.density.free_symbols:
        variable, places = law.support.symbols[0], [atom.location for atom in law.atoms]
        exact = sample.where(lambda row: all(row[variable] != S(place.xreplace(row)) for place in places))
        found = by_equivariance(law, factors.total, exact.ties(variable))
        yield found and (found if len(exact.rows) == len(sample.rows) else _from_part(found, exact))
        if len(exact.rows) > MOST_WRITTEN_OUT and not law.varying and _falls(law, factors.total.over):
            yield _from_least(content, exact)


def _falls(law: Law, params: Domain) -> bool:
    """Whether the density of one variable never rises, from a low end of its support that does not move."""
    (span,) = law.support.ranges
    slopes = [gap.diff(span.symbol) for gap in law.support.constraints]
    domain = law.known + params + law.support
    if span.bound_symbols or span.low.is_infinite or law.density.has(*STEPS, *OPEN):
        return False
    # A constraint that holds at the low end, and is linear, holds from there up to any point at which it holds.
    starts = [gap.xreplace({span.symbol: span.low}) for gap in law.support.constraints]
    return (
        not sympy.Tuple(*slopes).has(span.symbol)
        and all(sign(gap, law.ambient) == 1 for gap in starts)
        and sign(log_of(law.density, domain).diff(span.symbol), domain) == -1
    )


def _from_least(content: FormulaData, sample: Sample) -> Convergence | None:
    """A falling density is largest at the least observation, so that one may stand for them all."""
    found = proof_of(total_to_find(Sample(content, sample.rows[:1], [sample.size]).formula(content)))
    text = "The density falls, so the likelihood is at most that of as many copies of the least observation."
    return found.after(Step("Comparison", text)) if found.holds else None


def _from_part(found: Convergence, part: Sample) -> Convergence | None:
    """What a part of the sample shows, if each of the other observations has a probability and not a density."""
    text = f"We keep {part.size} of the observations. The likelihood of the others is a probability, so it is at most 1."
    clause = f"with only {part.size} of the observations, "
    return found.after(Step("Fewer observations", text), clause=clause) if found.holds else None


def _repeated(law: Law, varying: list[Symbol]) -> Law:
    return repeated(law, unused_name(law.scope, "n", "N", "n_obs"), varying or None)


def _joint(law: Law, prior: Expression) -> tuple[FormulaData, ImproperIntegral]:
    """The likelihood times the prior, and the total of the prior alone.

    The product is not simplified, since the prover reads the law best as it was declared.
    """
    params = law.params.symbols
    if not params:
        raise InputError("The law has no parameters, so it has no posterior.", "Declare some in params.")
    own = likelihood(law)
    content, density = joined(own, prior, None, up_to_constant=True)
    require_shared(content, density)
    if strangers := [s for s in content.params.symbols if s not in params]:
        raise InputError(
            f"The prior has the parameter {strangers[0]}, and the law has not.",
            f"Give a prior for {', '.join(map(str, params))}.",
        )
    if not isinstance(prior, Prior):
        density = as_density(density, content.params, content.known, content.conditions)
    stated = Step("The prior", "", ((sympy.Function("pi")(*params), density),))
    content = replace(content, steps=Steps(own.steps, stated))
    joint = content.then(content.value * density, "The likelihood times the prior", name=None)
    without_data = content.within(content.domain.parted(law.support.symbols)[1])
    return joint, total_to_find(replace(without_data, value=density))


def minimal_sample(law: Law, prior: Expression) -> int | Expr | None:
    """The least n at which the posterior is proper for almost every sample, `oo`, or `None` if undecided.

    A posterior that is proper stays so with one more observation, almost surely, since the predictive density has
    the total 1. So the answer is the first n that is proper, once each n before it is shown not to be.
    """
    if law.atoms or any(span.integer for span in law.support.ranges) or law.varying:
        raise UnsupportedError(
            "A minimal sample is defined for identical observations of a continuous law. With counts, censoring or "
            "covariates, propriety depends on the data themselves.",
            "Ask posterior(prior, ...).is_proper with the data.",
        )
    joint, total = _joint(
        law if law.repeats and law.repeats.count.is_Symbol else _repeated(replace(law, repeats=None), []),
        prior,
    )
    if _Factors(law, total, prior).is_prior_proper:
        return 1
    if _is_never_proper(joint):
        return S.Infinity
    for size in range(1, len(law.params.ranges) + SPARE_OBSERVATIONS + 1):
        found = by_equivariance(law, total, [1] * size)
        if found is None or found.holds is None:
            found = convergence(_total_for(joint, Sample.symbolic(joint, size)))
        if found.holds is not False:
            return size if found.holds else None
    return None


def _total_for(joint: FormulaData, sample: Sample, order: int = 1) -> ImproperIntegral:
    """The total of the posterior. The values of one variable are put in order, which loses no generality."""
    total = total_to_find(sample.formula(joint))
    data, constants = total.constants.parted(symbol for row in sample.rows for symbol in row.values())
    column = [next(iter(row.values())) for row in sample.rows][::order]
    for lower, higher in pairwise(column):
        data = data.with_range(replace(data[higher], low=lower, low_closed=False))
    return replace(total, constants=constants, data=data)


def _is_never_proper(joint: FormulaData) -> bool:
    """Whether the total diverges for one observation x₁ and any number m of others that are close to some x₂.

    Their likelihood is at least the m-th power of that of one of them. So they may be taken as equal, provided
    that the curve along which the total diverges does not depend on them.
    """
    others = sympy.Dummy("m", integer=True, positive=True)
    sample = Sample.symbolic(joint, 2, [S.One, others])
    counted = replace(joint, known=Domain((Range(others, S.One, S.Infinity, integer=True),)) + joint.known)
    return any(
        by_curves(_total_for(counted, sample, order), list(sample.rows[1].values())) for order in (1, -1)
    )
