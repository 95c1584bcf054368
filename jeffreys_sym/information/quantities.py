"""The metric, divergences and means of a law as formulas, for one observation or for several."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.simplification import simplified
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information import divergences, means
from jeffreys_sym.information.metric import metric_of_one
from jeffreys_sym.information.observations import arguments_of, multiplied, observations_of, summed, varies
from jeffreys_sym.information.pairs import Pair, paired
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_expression
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps

Other = Law | Mapping[Any, Any] | None


def content_of(law: Law, value: Any, name: sympy.Basic | None, conditions: Any, steps: Steps) -> FormulaData:
    known, observations = arguments_of(law), observations_of(law)
    return FormulaData(
        value, law.params, known, law.scope, name, conditions, steps, observations=observations
    )


def _over_observations(law: Law, content: FormulaData, combine: Callable[[Law, Expr], Expr]) -> FormulaData:
    if law.repeats is None:
        return content
    value = content.value
    value = value.applyfunc(lambda entry: combine(law, entry)) if value.is_Matrix else combine(law, value)
    return content.then(value, "Independent observations")


def fisher(law: Law, quick: bool = False) -> FormulaData:
    metric = metric_of_one(law, quick)
    return _over_observations(
        law, content_of(law, metric.matrix, sympy.Symbol("g"), metric.conditions, metric.steps), summed
    )


def expect(law: Law, source: Any) -> FormulaData:
    expr, scope = read_expression(source, law.scope, new_names=not isinstance(source, str), events=True)
    new = sorted(expr.free_symbols - {*law.ambient.symbols, *law.support.symbols}, key=str)
    law = replace(law, known=arguments_of(law) + Domain.assumed(new), scope=scope, repeats=None)
    found = means.mean(law, expr, law.ambient)
    assert found.values is not None
    return content_of(law, found.values[0], sympy.Function("E")(expr), found.conditions, found.steps)


def entropy(law: Law) -> FormulaData:
    found = means.entropy_of_one(law)
    assert found.values is not None
    return _over_observations(
        law, content_of(law, found.values[0], sympy.Symbol("H"), found.conditions, found.steps), summed
    )


def _divergence(pair: Pair, found: Derived, name: str, combine: Callable[[Law, Expr], Expr]) -> FormulaData:
    law, left = (
        replace(pair.first, params=pair.params, known=pair.known, scope=pair.scope),
        sympy.Symbol(name),
    )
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
    pair = paired(law, other)
    return _divergence(pair, divergences.i1(pair), "I_1", _joint_i1)


def _joint_i1(law: Law, one: Expr) -> Expr:
    """Jeffreys' (32): 1 − I1/2 multiplies over independent observations."""
    if isinstance(one, sympy.Piecewise) and not any(varies(law, where) for _, where in one.args):
        return sympy.Piecewise(*((_joint_i1(law, value), where) for value, where in one.args))
    affinity = 1 - one / 2
    if not affinity.has(sympy.Integral, sympy.Sum):
        affinity = simplified(affinity, law.ambient)
    return 2 - 2 * multiplied(law, affinity)


def i2(law: Law, other: Other) -> FormulaData:
    pair = paired(law, other)
    return _divergence(pair, divergences.i2(pair), "I_2", summed)


def kl(law: Law, other: Other) -> FormulaData:
    pair = paired(law, other)
    return _divergence(pair, divergences.kl(pair), "KL", summed)


def im(law: Law, source: Any, other: Other) -> FormulaData:
    m, _ = read_expression(source, law.scope)
    if not (m.is_number and m.is_positive and m.is_finite):
        raise InputError(f"m must be a positive number, such as 1/2 or 1, and not {m}.")
    if m == S.Half:
        return i1(law, other)
    if law.repeats is not None:
        raise UnsupportedError(
            "Only m = 1/2 follows from one observation's value. Use i1() for a repeated law."
        )
    pair = paired(law, other)
    return _divergence(pair, divergences.im(pair, m), "I_m", summed)
