"""The scores of a density: the derivatives of its log by its parameters."""

from __future__ import annotations

from contextlib import suppress

import sympy
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import Rat, total
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.functions.derivatives import derivative


def score(convert: Converter, part: Definition, log: Rat, factor: Rat, parameter: Symbol) -> Rat:
    """The score of a part's weight, which is exp(log)·factor in the canonical form."""
    field = convert.field
    # The canonical form has lost a symbol that is pinned to a value.
    if not field.pinned:
        with suppress(Unknown):
            symbol = max(field.symbols[parameter].gens)
            return field.diff(log, symbol) + field.log_diff(factor, symbol)
    if (found := plain_score(part, parameter)) is None:
        raise Unknown
    return convert(found) if field.pinned else total(map(convert, sympy.Add.make_args(found)))


def plain_score(part: Definition, parameter: Symbol) -> Expr | None:
    """The score of a part's weight as it was declared, or `None` if one of its functions has no derivative."""
    found = _log_derivative(part.weight, parameter)
    unevaluated = any(not isinstance(d.expr, AppliedUndef) for d in found.atoms(sympy.Derivative))
    return None if unevaluated or found.has(sympy.meijerg) else found


def _log_derivative(expr: Expr, parameter: Symbol) -> Expr:
    if not expr.has(parameter):
        return sympy.S.Zero
    if expr.is_Mul:
        return sympy.Add(*(_log_derivative(factor, parameter) for factor in expr.args))
    if isinstance(expr, sympy.exp):
        return derivative(expr.args[0], parameter)
    if expr.is_Pow:
        by_exponent = derivative(expr.exp, parameter) * sympy.log(expr.base)
        return expr.exp * _log_derivative(expr.base, parameter) + by_exponent
    return derivative(expr, parameter) / expr
