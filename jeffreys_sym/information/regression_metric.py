"""The metric of a regression by the chain rule: g = Σᵢ Jᵢᵀ Gᵢ Jᵢ, where G is the metric of one observation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial

import sympy
from sympy import Basic, Expr, ImmutableMatrix, S, Symbol

from jeffreys_sym.arrays.outer_products import Gram, GramMatrix, may_be_pole, shared_factors, without_factors
from jeffreys_sym.arrays.rows import RowSum, indexed, split_constant, uses_index
from jeffreys_sym.arrays.vectors import DesignEntry, Predictor, design_for
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, sign, simplified, without_implied
from jeffreys_sym.domains.matrices import rank_factors
from jeffreys_sym.errors import NonRegularError
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.information.design_checks import regression_checked
from jeffreys_sym.information.expectations import entropy_of_one
from jeffreys_sym.information.metric import Metric, metric_of_one
from jeffreys_sym.information.observations import observations_of, summed_terms
from jeffreys_sym.information.pairs import Pair, paired
from jeffreys_sym.information.regularity import refuse_discrete, refuse_switches
from jeffreys_sym.laws.changes import substituted
from jeffreys_sym.laws.law import Law, Link
from jeffreys_sym.laws.links import link_of, through_predictors
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.over_observations import limits_of
from jeffreys_sym.steps import Step, Steps


def metric_of_regression(law: Law, quick: bool) -> Metric:
    """The metric of a law with a design, as a `GramMatrix`. With `quick`, no time goes into making it short."""
    refuse_discrete(law)
    refuse_switches(law)
    link = link_of(law)
    one = metric_of_one(link.base, quick)
    singular = substituted(one.matrix, link.formulas).has(S.NaN, S.ComplexInfinity)
    if singular or may_jump(sympy.Tuple(*link.formulas.values()), law.params.symbols):
        # The formulas lead to a removable singularity of G, or have no derivative everywhere.
        link = through_predictors(law)
        one = metric_of_one(link.base, quick)
    conditions = without_implied([S(substituted(one.conditions, link.formulas))], law.ambient)
    if conditions is S.false:
        raise NonRegularError(
            f"The metric exists only where {write_text(one.conditions)}, which the formulas never meet."
        )
    weights, slopes = _per_row(law, link, one.matrix)
    matrix = _summed(law, weights, slopes, [design_for(s, law.density) for s in law.params.symbols])
    text = (
        "With J the derivatives of its parameters, each observation adds the transpose of J times g times J."
    )
    steps = Steps(one.steps, Step("The chain rule", text, ((Symbol("g"), matrix),)))
    assert matrix.gram is not None
    return Metric(matrix, conditions, Steps(steps, regression_checked(law, matrix.gram, conditions)))


def may_jump(expr: Basic, params: Iterable[Symbol]) -> bool:
    """Whether a formula may jump as a parameter moves, which its derivatives would not show."""
    switches = expr.atoms(sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling, sympy.Mod, sympy.Rel)
    return bool(sympy.Tuple(*switches).has(*params))


def entropy_of_row(law: Law) -> Derived:
    """The entropy of one observation. That of a regression is derived in the parameters that it replaced."""
    if law.is_linked:
        link = link_of(law)
        if found := _with_formulas(entropy_of_one(link.base), link.formulas, law.ambient):
            return found
    return entropy_of_one(law)


def divergence_of_row(law: Law | None, pair: Pair, derive: Callable[[Pair], Derived]) -> Derived:
    """The same for a divergence. `law` is given if the pair is that law and itself with primed parameters."""
    if law is not None and law.is_linked:
        link = link_of(law)
        own = paired(link.base, None)
        primes = dict(zip(pair.params.symbols, pair.primed.symbols, strict=True))
        moved = {
            prime: link.formulas[symbol].xreplace(primes)
            for symbol, prime in zip(own.params.symbols, own.primed.symbols, strict=True)
        }
        if found := _with_formulas(derive(own), {**link.formulas, **moved}, pair.ambient):
            return found
    predictors = sympy.Tuple(pair.first.density, pair.second.density).atoms(Predictor)
    if not predictors:
        return derive(pair)
    names = {p: Symbol(write_text(p), real=True) for p in sympy.ordered(predictors)}
    known = pair.known + Domain.assumed(names.values())
    first, second = (replace(own.xreplace(names), known=known) for own in (pair.first, pair.second))
    params, primed = pair.params.xreplace(names), pair.primed.xreplace(names)
    found = derive(Pair(first, second, params, primed, known, pair.scope))
    back = {name: predictor for predictor, name in names.items()}
    values = found.values and tuple(value.xreplace(back) for value in found.values)
    return replace(found, values=values, conditions=S(found.conditions.xreplace(back)))


def _with_formulas(found: Derived, formulas: Mapping[Symbol, Expr], domain: Domain) -> Derived | None:
    """`None` if the formulas may lead to a special case, which has to be derived by itself."""
    if found.values is None or found.conditions is not S.true or found.values[0].has(sympy.Piecewise):
        return None
    value = substituted(found.values[0], formulas)
    if value.has(S.NaN, S.ComplexInfinity):
        return None
    return replace(
        found, values=(value if value.has(sympy.Integral, sympy.Sum) else simplified(value, domain),)
    )


def _per_row(law: Law, link: Link, metric: ImmutableMatrix) -> tuple[ImmutableMatrix, ImmutableMatrix]:
    """G and C such that one observation's metric is CᵀGC, but for the designs of the vectors."""
    base, short = link.base, cache(partial(simplified, domain=law.ambient))
    weights, inner = metric, sympy.eye(metric.rows)
    assert law.repeats is not None
    if metric.rows > 1 and metric.has(*law.repeats.varying):
        weights, inner = rank_factors(metric, base.ambient)
    outer = [[slope_of(link.formulas[own], by) for by in law.params.symbols] for own in base.params.symbols]
    slopes = substituted(inner, link.formulas) * ImmutableMatrix(outer)
    slopes = slopes.applyfunc(lambda entry: entry if entry.is_Atom else short(entry))
    return _by_direction(substituted(weights, link.formulas), slopes, law, short)


def slope_of(formula: Expr, parameter: Symbol) -> Expr:
    """The derivative by a scalar. For a vector, it is what multiplies the row of the design."""
    slope = derivative(formula, parameter).replace(sympy.DiracDelta, lambda *_: S.Zero)
    return S(slope.xreplace(dict.fromkeys(slope.atoms(DesignEntry), S.One)))


def _by_direction(
    weights: ImmutableMatrix, slopes: ImmutableMatrix, law: Law, short: Callable[[Expr], Expr]
) -> tuple[ImmutableMatrix, ImmutableMatrix]:
    """The same CᵀGC, with one row of C for each set of proportional columns, unless that needs more rows.

    So the weights are those of the linear predictors, and blocks that are orthogonal show it.
    """
    factors = [shared_factors(slopes[:, k]) for k in range(slopes.cols)]
    columns = [
        ImmutableMatrix([without_factors(e, own) for e in slopes[:, k]]) for k, own in enumerate(factors)
    ]
    directions = list(dict.fromkeys(column for column in columns if any(entry != 0 for entry in column)))
    if not 0 < len(directions) <= weights.rows:
        return weights.applyfunc(short), slopes
    rows, scaled = [], []
    for direction in directions:
        row = [
            sympy.Mul(*own) * int(column == direction) for own, column in zip(factors, columns, strict=True)
        ]
        shared = [factor for factor in shared_factors(row) if factor.has(*law.params.symbols)]
        shared = [f for f in shared if not _may_be_pole(f, law)]
        rows.append([without_factors(entry, shared) for entry in row])
        scaled.append(direction * sympy.Mul(*shared))
    basis = ImmutableMatrix.hstack(*scaled)
    products = basis.T * weights * basis
    upper = ImmutableMatrix(*products.shape, lambda j, k: short(products[min(j, k), max(j, k)]))
    return upper, ImmutableMatrix(rows)


def _may_be_pole(factor: Expr, law: Law) -> bool:
    return may_be_pole(factor, lambda base: sign(base, law.ambient) == 1)


def _summed(law: Law, weights: ImmutableMatrix, slopes: ImmutableMatrix, designs: list[Expr]) -> GramMatrix:
    rows = observations_of(law)
    assert rows is not None and law.repeats is not None
    in_row = partial(indexed, columns=rows.varying, index=rows.index)
    weights, slopes = in_row(weights * law.repeats.copies), in_row(slopes)
    gram = Gram.of(weights, slopes, list(map(in_row, designs)), limits_of(rows))

    @cache
    def total(term: Expr) -> Expr:
        if any(_may_be_pole(f, law) for f in sympy.Mul.make_args(split_constant(term, rows.index)[0])):
            return RowSum(term, gram.limits) if uses_index(term, rows.index) else rows.count * term
        return summed_terms(term, rows, law.ambient)

    places = range(len(designs))
    entries = [[total(gram.term(j, k)) for k in places] for j in places]
    return GramMatrix.of(entries, gram)
