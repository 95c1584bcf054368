"""Carrying a density through a change of parameters, and a formula back again."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import sympy
from sympy import S

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.inequalities import inequality
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.laws.changes import ParameterChange, substituted
from jeffreys_sym.laws.regions import innermost
from jeffreys_sym.priors.forms import factors_in, tidied_density
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


def carried(prior: FormulaData, change: ParameterChange) -> FormulaData:
    """The density in the new parameters, as the plain product with the Jacobian."""
    value = sympy.Mul(*factors_in(substituted(prior.value, change.backward))) * sympy.Abs(
        change.jacobian, evaluate=False
    )
    conditions = plain_conditions(substituted(prior.conditions, change.backward), prior.known + change.new)
    scope = change.scope.extended(
        prior.known.symbols, {s: u for s, u in prior.scope.outer.items() if s in prior.known.symbols}
    )
    return replace(prior, value=value, params=change.new, scope=scope, conditions=conditions)


def transformed(prior: FormulaData, change: ParameterChange, keep_constant: bool) -> FormulaData:
    moved = carried(prior, change)
    value = tidied_density(moved.value, moved.params, moved.valid, keep_constant=keep_constant)
    left = sympy.Function("p" if keep_constant else "pi")(*moved.params.symbols)
    equations = ((sympy.Symbol("J"), change.jacobian), (left, value))
    step = Step(
        "The prior, carried over", "The density is multiplied by the size of the Jacobian.", equations
    )
    return replace(moved, value=value, steps=Steps(prior.steps, lambda: [change.step()], step))


def plain_conditions(conditions: Any, domain: Domain) -> Any:
    """Without the inequalities that the domain implies, and with the others in their shortest form."""
    kept = []
    for condition in sympy.And.make_args(conditions):
        try:
            if isinstance(condition, sympy.Gt | sympy.Lt):
                field = field_over(domain)
                gap = Converter(field)(condition.gts - condition.lts)
                if (sign := field.sign(gap)) is None:
                    condition = _solved(field, field.signs.doubtful(gap), domain)
                elif sign == 1:
                    continue
        except DOUBTS:
            pass
        kept.append(condition)
    return sympy.And(*kept)


def _solved(field: Field, positive: Rat, domain: Domain) -> Any:
    """As bounds, if it has one symbol and holds on one interval."""
    gap = tidy(field, positive)
    span = next((span for span in domain.ranges if gap.free_symbols == {span.symbol}), None)
    if span and not (span.integer or span.bound_symbols):
        line, others = innermost(
            Domain((replace(span, low_closed=False, high_closed=False),), (gap,)), span.symbol
        )
        if not (line.constraints or others.constraints):
            return sympy.And(*(i for i in line.inequalities() if i.rhs not in (span.low, span.high)))
    return inequality(field, positive)


def in_old_parameters(expr: Any, change: ParameterChange) -> Any:
    """A formula in the new parameters, with an unknown inverse and its first derivatives resolved."""
    if not change.unsolved:
        return substituted(expr, change.forward)
    # An old parameter may have the same symbol as a new one.
    held = {s: sympy.Dummy(s.name, **s.assumptions0) for s in change.backward}
    if change.new_in_old:
        known = {call: value.xreplace(held) for call, value in change.unsolved.items()}
        old, new = change.old.symbols, change.new.symbols
        jacobian = sympy.Matrix([change.forward.get(s, s) for s in new]).jacobian(old)
        # SymPy's `inv` tests the determinant at random numbers, which never ends for f′(μ + σ).
        slopes = jacobian.LUsolve(sympy.eye(len(new)), iszerofunc=lambda entry: entry == 0)
        for call, value in change.unsolved.items():
            derivatives = (sympy.Matrix([value]).jacobian(old) * slopes).xreplace(held)
            known |= {sympy.Derivative(call, by): slope for by, slope in zip(new, derivatives, strict=True)}
    else:
        known = {value: held[symbol] for symbol, value in change.backward.items()}
    forward = {symbol: value.xreplace(held) for symbol, value in change.forward.items()}
    result = substituted(S(expr.xreplace(known)), forward)
    return S(result.xreplace({dummy: symbol for symbol, dummy in held.items()}))
