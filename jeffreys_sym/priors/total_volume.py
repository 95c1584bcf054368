"""Whether Jeffreys' prior is proper, from the law itself, where the prior's formula does not tell.

The total of Jeffreys' prior is the volume of the surface that the roots of the densities form on the unit sphere.
"""

from __future__ import annotations

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import Predictor
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.convergence import Convergence, ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.ends import is_locally_bounded
from jeffreys_sym.calculus.convergence.improper_integral import OPEN, STEPS
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import (
    Domain,
    Range,
    jacobian_determinant,
    limit,
    sign,
    simplified,
)
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.bounded_metric import has_bounded_metric
from jeffreys_sym.steps import Step, Steps

# The functions that do not oscillate, and those that do not while their arguments are positive.
_TAME = (
    sympy.exp,
    sympy.log,
    sympy.erf,
    sympy.erfc,
    sympy.atan,
    sympy.tanh,
    sympy.cosh,
    sympy.sinh,
    sympy.Abs,
)
_TAME_IF_POSITIVE = (sympy.gamma, sympy.beta)
# The work for the moments of one law. Those that close take a small part of it.
MOST_WORK = 40_000


def total_volume(law: Law) -> Convergence | None:
    """Whether the volume of the law's parameters under the Fisher metric is finite, if that can be proved."""
    if any(span.integer for span in law.params.ranges) or law.has_moving_support:
        return None
    if has_bounded_metric(law):
        text = (
            "The parameters' ranges are bounded. On them, the density times each squared score has an integrable "
            "bound that is free of the parameters. So the metric is bounded."
        )
        return Convergence(
            True, "its ranges and its metric are bounded", Steps(Step("A bounded metric", text))
        )
    if law.atoms:
        return None
    if _is_finite_and_tame(law):
        reason = "the law has finitely many outcomes, whose probabilities do not oscillate"
        text = (
            "The roots of the probabilities form a bounded surface. Its equations hold no oscillating function, so a "
            "line meets it in a bounded number of pieces, and its volume is finite."
        )
        return Convergence(True, reason, Steps(Step("A bounded surface", text)))
    if _is_mixture_weight(law):
        text = (
            "The law is a mixture of those at the two ends. Seeing the component too would give the information of a "
            "Bernoulli law, which is larger."
        )
        return Convergence(True, "it is at most the prior of a Bernoulli law", Steps(Step("A mixture", text)))
    return None if law.varying else _by_escape(law) or _by_moments(law)


def _is_mixture_weight(law: Law) -> bool:
    """Whether the density is linear in its one parameter, which has a bounded range."""
    span, *others = law.params.ranges
    if others or law.params.constraints or len(span.gaps()) != 2 or law.density.has(*STEPS, *OPEN):
        return False
    return law.density.is_polynomial(span.symbol) is True and law.density.diff(span.symbol, 2) == 0


def _is_finite_and_tame(law: Law) -> bool:
    params, domain = law.params.symbols, law.ambient + law.support
    if not all(r.integer and not (r.low.is_infinite or r.high.is_infinite) for r in law.support.ranges):
        return False

    def is_tame(part: sympy.Basic) -> bool:
        if part.is_Symbol or not part.has(*params):
            return True
        if isinstance(part, _TAME_IF_POSITIVE):
            allowed = all(sign(arg, domain) == 1 for arg in part.args)
        else:
            allowed = part.is_Add or part.is_Mul or part.is_Pow or isinstance(part, (Predictor, *_TAME))
        return allowed and all(map(is_tame, part.args))

    return all(map(is_tame, (law.density, *law.params.gaps())))


def _by_escape(law: Law) -> Convergence | None:
    """If the density tends to 0 everywhere, its root is never near an earlier one, and the path is endless."""
    if len(law.params.ranges) != 1 or law.params.constraints:
        return None
    (span,) = law.params.ranges
    for side, end in ((-1, span.low), (1, span.high)):
        if _vanishes(law, span.symbol, end, side):
            reason = f"all of the probability escapes as {span.symbol} tends to {write_text(end)}"
            text = (
                "As {0} tends to {1}, the density tends to 0 at each point. So the path of the laws has infinitely "
                "many that are nearly disjoint, and its length is infinite."
            )
            return Convergence(False, reason, Steps(Step("An endless path", text, inline=(span.symbol, end))))
    return None


def _vanishes(law: Law, symbol: Symbol, end: Expr, side: int) -> bool:
    """Whether the density tends to 0 at almost every real point, or at every integer one."""
    if not any(span.integer for span in law.support.ranges):
        return limit(law.density, symbol, end, side, law.ambient + law.support) == 0
    # The density is g(k)/Σg. By Fatou's lemma that sum grows without bound if the limits of its terms diverge.
    terms = constant_and_rest(law.density, law.support.symbols)[1]
    if len(law.support.ranges) != 1 or end.is_infinite or not _is_continuous_at(terms, symbol, end, law):
        return False
    limits = ImproperIntegral(terms.xreplace({symbol: end}), law.support, law.known)
    return convergence(limits, closed_forms=False).holds is False


def _is_continuous_at(terms: Expr, symbol: Symbol, end: Expr, law: Law) -> bool:
    """Whether it is so at every integer of the support. A limit in the algebra could miss a single one."""
    (span,), real, calls = law.support.ranges, sympy.Dummy(real=True), terms.atoms(sympy.Function)
    if not all(isinstance(call, (sympy.exp, sympy.factorial, *_TAME_IF_POSITIVE)) for call in calls):
        return False
    parts = [p.base for p in terms.atoms(sympy.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    parts += [arg for call in calls if isinstance(call, _TAME_IF_POSITIVE) for arg in call.args]
    parts += [call.args[0] + 1 for call in calls if isinstance(call, sympy.factorial)]
    line = Domain((Range(real, span.low - S.Half, span.high + S.Half),))
    there = (part.xreplace({symbol: end, span.symbol: real}) for part in parts)
    return all(sign(p, law.known + line) == 1 and is_locally_bounded(1 / p, line, law.known) for p in there)


def _by_moments(law: Law) -> Convergence | None:
    """By the Cramér–Rao inequality, det g ≥ (det J)²/det C, for statistics with covariance C and means of slope J."""
    size = len(law.params.ranges)
    for step in (1, 2) if len(law.support.ranges) == 1 else ():
        powers = [law.support.symbols[0] ** (step * k) for k in range(1, 2 * size + 1)]
        with allowance(MOST_WORK):
            found = integrals(law.parts(*powers), law.ambient)
        if found.values is None or found.conditions is not S.true or sympy.Tuple(*found.values).has(*OPEN):
            continue
        means = found.values
        covariance = sympy.Matrix(size, size, lambda j, k, m=means: m[j + k + 1] - m[j] * m[k])
        spread = simplified(covariance.det(method="berkowitz"), law.ambient)
        bound = sympy.Abs(jacobian_determinant(means[:size], law.params.symbols, law.ambient)) / sympy.sqrt(
            spread
        )
        proof = convergence(ImproperIntegral(bound, law.params, law.known), closed_forms=False)
        if proof.holds is False:
            text = "By the Cramér–Rao inequality for the statistics {0}, the prior is at least this."
            comparison = Step("A lower bound", text, ((None, bound),), (sympy.Tuple(*powers[:size]),))
            return proof.after(comparison, clause="it exceeds the Cramér–Rao bound of some moments, and ")
    return None
