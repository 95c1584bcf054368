"""The metric, divergences and means of a law as formulas, for one observation or for several."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.arrays.rows import indexed
from jeffreys_sym.arrays.vectors import is_design
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, Range, sign, simplified
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information import chains, divergences, expectations, gaussian_quantities
from jeffreys_sym.information.design_checks import gaussian_checked
from jeffreys_sym.information.metric import metric_of_one
from jeffreys_sym.information.observations import arguments_of, multiplied, observations_of, summed, varies
from jeffreys_sym.information.pairs import Pair, paired
from jeffreys_sym.information.regression_metric import divergence_of_row, entropy_of_row, metric_of_regression
from jeffreys_sym.inputs import Expression, Values
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import Step, Steps

Other = Law | Values | None
Combine = Callable[[Law, Expr], Expr]
"""Gives a quantity of all the observations from that of one."""


def content_of(law: Law, value: Basic, name: Basic | None, conditions: Boolean, steps: Steps) -> FormulaData:
    """A formula in the parameters and constants of a law."""
    known, observations = arguments_of(law), observations_of(law)
    return FormulaData(
        value, law.params, known, law.scope, name, conditions, steps, observations=observations
    )


def _over_observations(law: Law, content: FormulaData, combine: Combine) -> FormulaData:
    if law.repeats is None or law.is_jointly_normal:
        return content
    value = content.value
    value = value.applyfunc(lambda entry: combine(law, entry)) if value.is_Matrix else combine(law, value)
    return content.then(value, "Independent observations")


def fisher(law: Law, quick: bool = False) -> FormulaData:
    """The metric. With `quick`, no time goes into making it short."""
    if law.is_jointly_normal:
        metric = gaussian_quantities.metric_of_gaussian(law)
    elif isinstance(law, Chain):
        metric = chains.metric_of_chain(law, quick)
    elif observations_of(law):
        metric = metric_of_regression(law, quick)
    else:
        metric = metric_of_one(law, quick)
    content = content_of(law, metric.matrix, Symbol("g"), metric.conditions, metric.steps)
    if law.is_jointly_normal:
        return replace(content, steps=Steps(content.steps, gaussian_checked(law, content)))
    return content if content.observations else _over_observations(law, content, summed)


def expect(law: Law, source: Expression) -> FormulaData:
    """The mean of an expression in one observation, or in two successive states of a chain."""
    law = law.two_states if isinstance(law, Chain) else law
    expr, scope = read_expression(source, law.scope, new_names=not isinstance(source, str), events=True)
    new = sorted(expr.free_symbols - {*law.ambient.symbols, *law.support.symbols}, key=str)
    one = replace(law, known=arguments_of(law) + Domain.assumed(new), scope=scope, repeats=None)
    found = expectations.mean(one, expr, one.ambient)
    assert found.values is not None
    content = content_of(one, found.values[0], sympy.Function("E")(expr), found.conditions, found.steps)
    if (rows := observations_of(law)) is None or not any(map(is_design, rows.varying)):
        return content
    # A design matrix always has rows, and so the mean is that of each.
    return replace(content, value=indexed(content.value, rows.varying, rows.index), observations=rows)


def entropy(law: Law) -> FormulaData:
    """Minus the mean of the log-density."""
    if isinstance(law, Chain):
        found = chains.entropy_of_chain(law)
    else:
        found = gaussian_quantities.entropy(law) if law.is_jointly_normal else entropy_of_row(law)
    assert found.values is not None
    return _over_observations(
        law, content_of(law, found.values[0], Symbol("H"), found.conditions, found.steps), summed
    )


def _divergence(
    law: Law,
    other: Other,
    name: str,
    derive: Callable[[Pair], Derived],
    combine: Combine,
    of_normal: Callable[[Pair], Derived] | None = None,
) -> FormulaData:
    """A divergence, which `derive` finds for one observation. It is infinite where its conditions fail."""
    pair, left = paired(law, other), Symbol(name)
    if pair.first.is_jointly_normal or pair.second.is_jointly_normal:
        found = of_normal(pair) if of_normal else gaussian_quantities.divergence(pair, name)
    elif isinstance(pair.first, Chain) or isinstance(pair.second, Chain):
        found = chains.divergence_of_chains(pair, name, derive)
    else:
        found = divergence_of_row(law if other is None else None, pair, derive)
    law = replace(pair.first, params=pair.params, known=pair.known, scope=pair.scope)
    if found.values is None:
        content = content_of(law, S.Infinity, left, S.true, found.steps)
    else:
        content = content_of(law, found.values[0], left, found.conditions, found.steps)
        content = _over_observations(replace(law, params=pair.params + pair.primed), content, combine)
    value = content.value
    if content.conditions is not S.true and not varies(law, content.conditions):
        value = sympy.Piecewise((value, content.conditions), (S.Infinity, True), evaluate=False)
    steps = content.steps.concluding(Step("The divergence", "", ((left, value),)))
    return replace(content, value=value, steps=steps, primed=pair.primed, unmet=S.Infinity)


def i1(law: Law, other: Other) -> FormulaData:
    return _divergence(law, other, "I_1", divergences.i1, _joint_i1)


def _joint_i1(law: Law, one: Expr) -> Expr:
    """Jeffreys' (32): 1 − I1/2 multiplies over independent observations."""
    if isinstance(one, sympy.Piecewise) and not any(varies(law, where) for _, where in one.args):
        return sympy.Piecewise(*((_joint_i1(law, value), where) for value, where in one.args))
    affinity = 1 - one / 2
    if not affinity.has(sympy.Integral, sympy.Sum):
        affinity = simplified(affinity, law.ambient)
    return 2 - 2 * multiplied(law, affinity)


def i2(law: Law, other: Other) -> FormulaData:
    return _divergence(law, other, "I_2", divergences.i2, summed)


def kl(law: Law, other: Other) -> FormulaData:
    return _divergence(law, other, "KL", divergences.kl, summed)


def renyi(law: Law, source: Expression, other: Other) -> FormulaData:
    """Rényi's divergence. An order that is a new name becomes a positive known constant."""
    order, scope = read_expression(source, law.scope, new_names=True)
    if taken := order.free_symbols & {*law.params.symbols, *law.support.symbols}:
        raise InputError(
            f"The order cannot use {min(taken, key=str)}, which the law uses.", "Give it a new name."
        )
    if order.is_Symbol and order not in law.known.symbols:
        law = replace(law, known=law.known + Domain((Range(order, S.Zero),)), scope=scope)
    if not order.free_symbols <= {*law.known.symbols} or order.is_infinite or sign(order, law.known) != 1:
        raise InputError(f"The order must be a positive number or a new name, and not {write_text(order)}.")
    if order == 1:
        return kl(law, other)
    derive = partial(divergences.renyi, order=order, constants=law.known.concerning(order.free_symbols))
    return _divergence(law, other, "D", derive, summed, partial(gaussian_quantities.renyi, order=order))


def im(law: Law, source: Expression, other: Other) -> FormulaData:
    m, _ = read_expression(source, law.scope)
    if not (m.is_number and m.is_positive and m.is_finite):
        raise InputError(f"m must be a positive number, such as 1/2 or 1, and not {m}.")
    if m == S.Half:
        return i1(law, other)
    if law.repeats is not None:
        raise UnsupportedError(
            "Only m = 1/2 follows from one observation's value.", "Use i1() for a repeated law."
        )
    return _divergence(law, other, "I_m", lambda pair: divergences.im(pair, m), summed)
