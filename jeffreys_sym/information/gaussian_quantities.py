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
from jeffreys_sym.arrays.rows import with_symbols_for_entries
from jeffreys_sym.arrays.vectors import DesignEntry, design_for, with_one_column
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, equal, sign
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information.metric import Metric
from jeffreys_sym.information.pairs import Pair
from jeffreys_sym.information.regression_metric import may_jump, slope_of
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
    formulas = sympy.Tuple(law.density.mean, law.density.covariance.formula)
    formulas = with_symbols_for_entries(with_one_column(formulas))
    domain = law.ambient + Domain.assumed(sympy.ordered(formulas.free_symbols - {*law.ambient.symbols}))
    for parameter in law.params.symbols:
        if any(may_jump(f, [parameter]) and not _cases_meet(f, parameter, domain) for f in formulas):
            raise UnsupportedError(
                f"The mean or the covariance may jump as {parameter} moves, and then there is no metric.",
                f"If it is continuous, write it with min() and max(). Otherwise use fix({parameter}=None).",
            )


def _cases_meet(formula: Expr, parameter: Symbol, domain: Domain) -> bool:
    """Whether the cases agree where the parameter crosses between them, as a spherical kernel's do at its range."""
    tests = [test for test in formula.atoms(sympy.Rel) if test.has(parameter)]
    marked = formula.xreplace({test: sympy.Dummy() > 0 for test in tests})
    gaps = [test.lhs - test.rhs for test in tests]
    if may_jump(marked, [parameter]) or not all(gap.diff(parameter).is_Number for gap in gaps):
        return False
    crossings = [sympy.expand(parameter - gap / gap.diff(parameter)) for gap in gaps]
    jumps = (formula.xreplace({test: S.true}) - formula.xreplace({test: S.false}) for test in tests)
    return len({*crossings}) == len(crossings) and all(
        equal(jump.xreplace({parameter: crossing}), S.Zero, domain)
        for jump, crossing in zip(jumps, crossings, strict=True)
    )


def entropy(law: Law) -> Derived:
    """½ log det(2πe Σ)."""
    covariance = law.density.covariance
    value = (log_determinant(covariance) + covariance.size * (1 + sympy.log(2 * sympy.pi))) / 2
    return Derived((value,), steps=Steps(law.statement(), Step("The entropy", "", ((None, value),))))


def divergence(pair: Pair, name: str) -> Derived:
    """The divergence of that name between two laws of the same observations."""
    value = {"KL": _kl, "I_1": _i1, "I_2": _i2}[name](*_densities(pair))
    return Derived((value,), steps=pair.first.statement())


def renyi(pair: Pair, order: Expr) -> Derived:
    p, q = _densities(pair)
    if p.covariance != q.covariance and sign(1 - order, pair.ambient) != 1:
        raise UnsupportedError(
            "Above the order 1 this divergence is finite only for some covariances, and we cannot say which.",
            "Give a number below 1 as the order, or compare laws with one covariance.",
        )
    return Derived((_log_affinity(p, q, order) / (order - 1),), steps=pair.first.statement())


def _densities(pair: Pair) -> tuple[NormalDensity, NormalDensity]:
    if not (pair.first.is_jointly_normal and pair.second.is_jointly_normal):
        raise UnsupportedError(
            "We compare jointly normal observations only with another such law.",
            "Declare both with Model.gaussian().",
        )
    return pair.first.density, pair.second.density


def _mean_square(p: NormalDensity, q: NormalDensity) -> Expr:
    """The mean under p of the squared distance from q's mean in q's metric, less the number of rows."""
    gap, inverse = p.mean - q.mean, Inverted(q.covariance)
    return trace([inverse, p.covariance]) - p.covariance.size + bilinear_form(gap, [inverse], gap)


def _kl(p: NormalDensity, q: NormalDensity) -> Expr:
    return (_mean_square(p, q) + log_determinant(q.covariance) - log_determinant(p.covariance)) / 2


def _i2(p: NormalDensity, q: NormalDensity) -> Expr:
    return (_mean_square(p, q) + _mean_square(q, p)) / 2


def _i1(p: NormalDensity, q: NormalDensity) -> Expr:
    return 2 - 2 * sympy.exp(_log_affinity(p, q, S.Half))


def _log_affinity(p: NormalDensity, q: NormalDensity, order: Expr) -> Expr:
    """log ∫ p^order·q^(1 − order)."""
    own, other, gap = p.covariance, q.covariance, p.mean - q.mean
    blend = own if own == other else own.with_formula((1 - order) * own.formula + order * other.formula)
    spread = log_determinant(blend) - (1 - order) * log_determinant(own) - order * log_determinant(other)
    distance = bilinear_form(gap, [Inverted(blend)], gap)
    return order * (order - 1) * distance / 2 - (0 if own == other else spread / 2)
