"""Gradients of formulas, and expansions of divergences."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.multiple_integrals import without_steps
from jeffreys_sym.calculus.taylor_polynomials import taylor_polynomial
from jeffreys_sym.domains import Domain, Range, simplified
from jeffreys_sym.domains.edge_slopes import with_edge_slopes
from jeffreys_sym.errors import InputError
from jeffreys_sym.functions import derivatives
from jeffreys_sym.results.checking import checked_gradient
from jeffreys_sym.results.formula_data import FormulaData

# The number of terms grows steeply with the order.
MOST_ORDER = 4


def gradient(content: FormulaData) -> FormulaData:
    """The derivatives by the parameters, as a column."""
    params, valid = content.params.symbols, content.valid
    value = with_edge_slopes(without_steps(content.value, params, valid), params, content.domain)
    column = sympy.ImmutableMatrix([_derivative(value, symbol, valid) for symbol in params])
    changes = {"outside": S.NaN, "unmet": S.NaN, "name": None, "proportional": False}
    return checked_gradient(content.then(column, "Gradient", vector=True, **changes), content)


def _derivative(expr: Expr, symbol: Symbol, domain: Domain) -> Expr:
    """Term by term, which keeps the terms of a log apart. At a step it is that of either side."""
    terms = []
    for term in sympy.Add.make_args(expr):
        determinants = {d: sympy.Dummy(positive=True) for d in term.atoms(sympy.Determinant)}
        masked = term.xreplace(determinants)
        derivative = derivatives.derivative(masked, symbol)
        for determinant, stand_in in determinants.items():
            matrix = determinant.arg
            slope = sympy.Trace(sympy.MatMul(sympy.Inverse(matrix), matrix.diff(symbol)))
            derivative += masked.diff(stand_in) * stand_in * slope if matrix.has(symbol) else 0
        derivative = derivative.replace(sympy.DiracDelta, lambda *_: S.Zero)
        back = {stand_in: d for d, stand_in in determinants.items()}
        terms.append(derivative.xreplace(back) if back else _shortened(derivative, domain))
    return sympy.Add(*terms)


def _shortened(expr: Expr, domain: Domain) -> Expr:
    """Simplified, unless that writes the lower incomplete gamma function by the upper, which cancels in its tail."""
    short = simplified(expr, domain)
    return expr if short.has(sympy.uppergamma) and not expr.has(sympy.uppergamma) else short


def expansion(content: FormulaData, order: int) -> FormulaData:
    """A divergence as a polynomial in the differences of the primed parameters from the others."""
    if not isinstance(order, int) or not 0 <= order <= MOST_ORDER:
        raise InputError(f"The order must be an integer from 0 to {MOST_ORDER}.")
    unprimed = {s.name + "'": s for s in content.params.symbols}
    primed = content.primed.symbols
    if not primed or any(p.name not in unprimed or p.is_integer for p in primed):
        raise InputError(
            "Only a divergence between two values of the same continuous parameters can be expanded."
        )
    shifts = {p: (unprimed[p.name], Symbol(f"Delta_{unprimed[p.name].name}", real=True)) for p in primed}
    differences = Domain(tuple(Range(difference) for _, difference in shifts.values()))
    value, found = taylor_polynomial(
        content.value, shifts, order, content.known + content.params + differences
    )
    scope = content.scope.extended(differences.symbols)
    result = content.then(value, f"Expansion to order {order}", primed=differences, scope=scope, name=None)
    return replace(result, conditions=found.conditions, unmet=S.NaN)
