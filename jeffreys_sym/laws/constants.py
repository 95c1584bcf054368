"""New known constants: their symbols, and the ranges that a formula implies for them."""

from __future__ import annotations

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import Domain, symbol_for
from jeffreys_sym.domains.regions import is_linear
from jeffreys_sym.parsing import Scope


def redeclared(domain: Domain, scope: Scope) -> tuple[Domain, Scope, dict[Symbol, Symbol]]:
    """The domain and scope with each symbol given the assumptions of its range, and the old symbols' images."""
    renamed: dict[Symbol, Symbol] = {}
    for span in domain.nested():
        low, high = S(span.low.xreplace(renamed)), S(span.high.xreplace(renamed))
        renamed[span.symbol] = symbol_for(span.symbol.name, low, high, span.integer)
    outer = {renamed.get(own, own): user for own, user in scope.outer.items()}
    return domain.xreplace(renamed), Scope.of([*scope.symbols.values(), *renamed.values()], outer), renamed


def under_roots(expr: Expr) -> list[Expr]:
    """What must be positive for a formula to be real: bases of real powers, and arguments of logs and gammas."""
    if isinstance(expr, sympy.Piecewise):
        return []
    found = [gap for arg in expr.args for gap in under_roots(arg)]
    if expr.is_Pow and not expr.exp.is_Integer:
        found.append(expr.base)
    elif isinstance(expr, sympy.log | sympy.gamma | sympy.beta):
        found.extend(expr.args)
    elif isinstance(expr, sympy.binomial):
        top, bottom = expr.args
        found.extend((top + 1, bottom + 1, top - bottom + 1))
    return found


def presumed_positive(density: Expr) -> list[Expr]:
    """What a density takes to be positive: `under_roots`, and its linear factors. The simplest come first."""
    found = under_roots(density)
    if not density.as_coeff_Mul()[0].is_negative:
        powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(density))
        found += [base for base, power in powers if power.is_odd and base.is_polynomial() and is_linear(base)]
    usable = {gap for gap in found if gap.free_symbols and gap.free_symbols <= density.free_symbols}
    return sorted(usable, key=lambda gap: (len(gap.free_symbols), sympy.default_sort_key(gap)))
