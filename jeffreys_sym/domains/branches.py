"""The branches of an expression that holds a `Piecewise`.

The algebra reads a condition at almost every point, so it never sees a branch that holds only on a null set,
such as the atom of a censored law. Splitting an expression into its branches first keeps every one of them.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from jeffreys_sym.budget import TooLarge

# Each branch is a derivation of its own.
MOST_BRANCHES = 16


@dataclass(frozen=True)
class Branch:
    """What an expression is wherever the condition holds."""

    condition: Boolean
    expr: Expr


def comparisons_in(expr: Basic) -> list[Relational]:
    """The comparisons on which the branches of the expression depend, in a fixed order."""
    conditions = (condition for part in expr.atoms(sympy.Piecewise) for _, condition in part.args)
    return sorted({test for c in conditions for test in c.atoms(Relational)}, key=sympy.default_sort_key)


def atoms_of(expr: Basic, symbol: Symbol) -> list[Expr]:
    """The values of a symbol that have a branch to themselves."""
    equations = (test for test in comparisons_in(expr) if isinstance(test, sympy.Eq))
    return [test.rhs if test.lhs == symbol else test.lhs for test in equations if symbol in test.args]


def branches(expr: Expr, variables: Collection[Symbol]) -> list[Branch]:
    """The expression under each outcome of those of its comparisons that are free of the variables.

    The conditions exclude each other, and one of them holds at every point.
    """
    constants = expr.free_symbols - set(variables)
    test = next((test for test in comparisons_in(expr) if test.free_symbols <= constants), None)
    if test is None:
        return [Branch(S.true, expr)]
    found = []
    for met, unmet in ((test, test.negated), (test.negated, test)):
        part = _using_equality(expr.xreplace({met: S.true, unmet: S.false}), met)
        found += [Branch(sympy.And(met, own.condition), own.expr) for own in branches(part, variables)]
    if len(found) > MOST_BRANCHES:
        raise TooLarge(f"The formula has more than {MOST_BRANCHES} cases.", "Write it with fewer.")
    return found


def _using_equality(expr: Expr, condition: Relational) -> Expr:
    """Where a symbol equals a value, the value replaces it, unless that adds a symbol or gives 0/0."""
    if isinstance(condition, sympy.Eq):
        for symbol, value in (condition.args, condition.args[::-1]):
            if symbol.is_Symbol and value.free_symbols <= expr.free_symbols - {symbol}:
                there = expr.xreplace({symbol: value})
                return expr if there.has(S.NaN, S.ComplexInfinity) else there
    return expr


def where_zero(expr: Expr) -> Boolean:
    """The condition under which a factor of the expression has a case that is 0."""
    found = []
    for factor in sympy.Mul.make_args(expr):
        cases = factor.args if factor.is_Piecewise else ()
        found += [
            sympy.And(condition, *(~earlier.cond for earlier in cases[:place]))
            for place, (value, condition) in enumerate(cases)
            if value == 0
        ]
    return sympy.Or(*found)


def finite_part(expr: Expr) -> Expr:
    """A formula without a last case that is infinite, as a divergence has outside its conditions."""
    if isinstance(expr, sympy.Piecewise) and expr.args[-1].expr.is_infinite:
        return sympy.Piecewise(*expr.args[:-2], (expr.args[-2].expr, True))
    return expr
