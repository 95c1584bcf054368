"""Solving an equation in which the unknown occurs once, by undoing one operation at a time."""

from __future__ import annotations

import sympy as sp

_INVERSES = {sp.exp: sp.log, sp.log: sp.exp, sp.asinh: sp.sinh, sp.sinh: sp.asinh, sp.atanh: sp.tanh}


def solved(expr: sp.Expr, x: sp.Symbol, value: sp.Expr) -> sp.Expr | None:
    """An x at which the expression has this value, with the positive root of any power.

    It is only a candidate: it may not be real, or the only one. Callers test it or use it as a hint.
    """
    while expr != x:
        if expr.is_Add or expr.is_Mul:
            fixed, rest = expr.as_independent(x, as_Add=expr.is_Add)
            if rest.func is expr.func or not rest.has(x):
                return _linear_solution(expr, x, value)
            expr, value = rest, value - fixed if expr.is_Add else value / fixed
        elif expr.is_Pow and not expr.exp.has(x):
            sign = -1 if value.is_negative else 1
            if sign < 0 and not expr.exp.is_odd:
                return None
            expr, value = expr.base, sign * (sign * value) ** (1 / expr.exp)
        elif expr.is_Pow and not expr.base.has(x):
            expr, value = expr.exp, sp.log(value) / sp.log(expr.base)
        elif expr.func in _INVERSES:
            expr, value = expr.args[0], _INVERSES[expr.func](value)
        else:
            return None
    return None if value.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo) else value


def _linear_solution(expr: sp.Expr, x: sp.Symbol, value: sp.Expr) -> sp.Expr | None:
    slope = linear_slope(expr, x)
    return None if slope is None else (value - expr.xreplace({x: sp.S.Zero})) / slope


def linear_slope(expr: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """The coefficient of x, if the expression is of the first degree in it as written."""
    if expr == x:
        return sp.S.One
    moving = [arg for arg in expr.args if x in arg.free_symbols]
    if not (expr.is_Add or (expr.is_Mul and len(moving) == 1)):
        return None
    slopes = [linear_slope(arg, x) for arg in moving]
    if not slopes or None in slopes:
        return None
    slope = sp.Add(*slopes) if expr.is_Add else sp.Mul(*slopes, *(a for a in expr.args if a not in moving))
    return slope if slope != 0 else None
