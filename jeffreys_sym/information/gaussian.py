"""The metric, the entropy and the divergences of jointly normal observations, in matrices of any size."""

from __future__ import annotations

import sympy
from sympy import Expr, ImmutableMatrix, S, Symbol

from jeffreys_sym.arrays.covariances import (
    Inverted,
    NormalDensity,
    bilinear_form,
    log_determinant,
    trace,
)
from jeffreys_sym.arrays.vectors import DesignEntry, design_for
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information.metric import Metric
from jeffreys_sym.information.pairs import Pair
from jeffreys_sym.information.regression import may_jump, slope_of
from jeffreys_sym.information.regularity import refuse_discrete
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Step, Steps


def metric_of_gaussian(law: Law) -> Metric:
    """g_ab = μ_aᵀ Σ⁻¹ μ_b + ½ tr(Σ⁻¹ Σ_a Σ⁻¹ Σ_b), where a subscript is a derivative."""
    params, mean, covariance = law.params.symbols, law.density.mean, law.density.covariance
    if not params:
        raise InputError("The law has no parameters, so it has no metric.", "Declare some in params.")
    refuse_discrete(law)
    _refuse_steps(law)
    inverse = Inverted(covariance)
    slopes = [(slope_of(mean, s), design_for(s, mean), covariance.slope(s)) for s in params]

    def entry(j: int, k: int) -> Expr:
        (left, left_design, first), (right, right_design, second) = slopes[j], slopes[k]
        sides = left * DesignEntry(left_design, 0), right * DesignEntry(right_design, 1)
        return bilinear_form(sides[0], [inverse], sides[1]) + trace([inverse, first, inverse, second]) / 2

    matrix = ImmutableMatrix(len(params), len(params), entry)
    text = (
        "An entry is the product of two derivatives of the mean through the inverse covariance, plus half "
        "the trace of the product of two relative derivatives of the covariance."
    )
    return Metric(matrix, S.true, Steps(law.statement(), Step("The metric", text, ((Symbol("g"), matrix),))))


def _refuse_steps(law: Law) -> None:
    for parameter in law.params.symbols:
        if may_jump(law.density, [parameter]):
            raise UnsupportedError(
                f"The mean or the covariance may jump as {parameter} moves, and then there is no metric.",
                f"If it is continuous, write it with min() and max(). Otherwise use fix({parameter}=None).",
            )


def entropy(law: Law) -> Derived:
    """½ log det(2πe Σ)."""
    covariance = law.density.covariance
    value = (log_determinant(covariance) + covariance.size * (1 + sympy.log(2 * sympy.pi))) / 2
    return Derived((value,), steps=Steps(law.statement(), Step("The entropy", "", ((None, value),))))


def divergence(pair: Pair, name: str) -> Derived:
    """The divergence of that name between two laws of the same observations."""
    if not (pair.first.is_jointly_normal and pair.second.is_jointly_normal):
        raise UnsupportedError(
            "We compare jointly normal observations only with another such law.",
            "Declare both with Model.gaussian().",
        )
    value = {"KL": _kl, "I_1": _i1, "I_2": _i2}[name](pair.first.density, pair.second.density)
    return Derived((value,), steps=pair.first.statement())


def _mean_square(p: NormalDensity, q: NormalDensity) -> Expr:
    """The mean under p of the squared distance from q's mean in q's metric, less the number of rows."""
    gap, inverse = p.mean - q.mean, Inverted(q.covariance)
    return trace([inverse, p.covariance]) - p.covariance.size + bilinear_form(gap, [inverse], gap)


def _kl(p: NormalDensity, q: NormalDensity) -> Expr:
    return (_mean_square(p, q) + log_determinant(q.covariance) - log_determinant(p.covariance)) / 2


def _i2(p: NormalDensity, q: NormalDensity) -> Expr:
    return (_mean_square(p, q) + _mean_square(q, p)) / 2


def _i1(p: NormalDensity, q: NormalDensity) -> Expr:
    """2 − 2 exp(−D), where D is Bhattacharyya's distance."""
    middle = p.covariance.with_formula((p.covariance.formula + q.covariance.formula) / 2)
    gap = p.mean - q.mean
    spread = 2 * log_determinant(middle) - log_determinant(p.covariance) - log_determinant(q.covariance)
    return 2 - 2 * sympy.exp(-bilinear_form(gap, [Inverted(middle)], gap) / 8 - spread / 4)
