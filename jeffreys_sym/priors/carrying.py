"""Carrying a density through a change of parameters, and a formula back again."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import Domain, as_bounds, without_implied
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.products import factors_in
from jeffreys_sym.laws.changes import ParameterChange, substituted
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
    # Jeffreys' rule gives the carried prior for the law in the new parameters.
    source = prior.source and replace(prior.source.xreplace(change.backward), params=change.new.symbols)
    return replace(prior, value=value, params=change.new, scope=scope, conditions=conditions, source=source)


def transformed(prior: FormulaData, change: ParameterChange, keep_constant: bool) -> FormulaData:
    """The density in the new parameters, in a short form and with its step of the derivation."""
    moved = carried(prior, change)
    value = tidied_density(moved.value, moved.params, moved.valid, keep_constant=keep_constant)
    left = sympy.Function("p" if keep_constant else "pi")(*moved.params.symbols)
    equations = ((sympy.Symbol("J"), change.jacobian), (left, value))
    step = Step(
        "The prior, carried over", "The density is multiplied by the size of the Jacobian.", equations
    )
    return replace(moved, value=value, steps=Steps(prior.steps, lambda: [change.step()], step))


def plain_conditions(conditions: Boolean, domain: Domain) -> Boolean:
    """Without the inequalities that the domain implies, and with the others in their shortest form."""
    return as_bounds(without_implied([conditions], domain), domain)


def in_old_parameters(expr: sympy.Basic, change: ParameterChange) -> sympy.Basic:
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
