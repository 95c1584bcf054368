"""Cases in a declared formula that its ranges have already settled."""

from __future__ import annotations

import sympy
from sympy import Expr, S

from jeffreys_sym.domains import Domain, holds


def without_settled_cases(expr: Expr, domain: Domain) -> Expr:
    """The expression without the tests a ≥ b that hold throughout the domain.

    `dbeta(x, a, b)` is 0 outside (0, 1), which need not be said where x is declared to be inside.
    """
    # A variable of integration may have a declared name, but it has a range of its own.
    declared = {*domain.symbols} - {
        v for part in expr.atoms(sympy.Integral, sympy.Sum) for v in part.variables
    }
    # A test between continuous sides that holds almost everywhere holds on the edges too.
    tests = [
        test
        for test in expr.atoms(sympy.Ge, sympy.Le)
        if test.free_symbols <= declared
        and not test.has(sympy.floor, sympy.ceiling, sympy.sign, sympy.Piecewise)
    ]
    settled = {test: S.true for test in tests if holds(test, domain)}
    return S(expr.xreplace(settled)) if settled else expr
