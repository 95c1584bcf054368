"""Simpler equivalents of special functions near a point, for limits that the algebra cannot take."""

from __future__ import annotations

import sympy as sp

from jeffreys_sym.functions import FUNCTIONS


def with_leading_terms(expr: sp.Expr, symbol: sp.Symbol, point: sp.Expr) -> sp.Expr:
    """The expression as the symbol tends to the point, with each call replaced for which its family has a rule.

    A limit of the result holds for the expression if it is free of the new `Dummy` symbols.
    """
    terms = {}
    for call in sp.ordered(expr.atoms(sp.Function)):
        if call.has(symbol) and call.func in FUNCTIONS and (rule := FUNCTIONS[call.func].leading_term):
            limits = [arg.xreplace({symbol: point}) if arg.has(symbol) else None for arg in call.args]
            if (term := rule(limits, *call.args)) is not None:
                terms[call] = term
    return expr.xreplace(terms)
