"""SymPy expressions, built without the steps of SymPy's evaluation that are known to change nothing.

SymPy asks of each exponent in a product whether it is 0. For a sum of symbols that takes longer than most
integrals do. The results here are the same expressions as SymPy's own.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cmp_to_key

import sympy
from sympy import Add, Basic, Expr, Mul, Symbol

_POWERS = sympy.Dummy("powers")
"""Stands in a product for all its factors with a symbolic exponent."""


def _in_order(operator: type[Add | Mul], args: Iterable[Basic]) -> Expr:
    return operator(*sorted(args, key=cmp_to_key(Basic.compare)), evaluate=False)


def multiplied(*factors: Expr) -> Expr:
    """The product of some expressions."""
    parts = [part for factor in factors for part in Mul.make_args(factor)]
    powers, others = sympy.sift(parts, lambda part: not part.as_base_exp()[1].is_Number, binary=True)
    # SymPy joins powers of one base whose exponents are proportional, and powers of numbers.
    kinds = [
        None if base.is_Number else (base, exponent.as_coeff_Mul()[1])
        for base, exponent in (power.as_base_exp() for power in powers)
    ]
    is_plain = all(part.is_commutative for part in parts) and all(
        isinstance(power, sympy.exp) or (power.is_Pow and power.base.is_Number == power.base.is_Integer)
        for power in powers
    )
    if powers and is_plain and len({*kinds}) == len(kinds):
        rest = Mul(_POWERS, *others)
        if rest.has(_POWERS) and rest.as_coeff_Mul()[0].is_Rational:
            return _in_order(Mul, [*powers, *(part for part in Mul.make_args(rest) if part != _POWERS)])
    return Mul(*factors)


def replaced(expr: Basic, images: Mapping[Symbol, Expr]) -> Basic:
    """As `xreplace`. It is quick where each image is a new symbol with the same assumptions."""
    names = {old: new for old, new in images.items() if old != new}
    alike = all(
        old.is_Symbol and new.is_Symbol and old.assumptions0 == new.assumptions0 for old, new in names.items()
    )
    if alike and len({*names.values()}) == len(names) and not expr.has(*names.values()):
        return sympy.S(_renamed(expr, names))
    return sympy.S(expr.xreplace(names))


def _renamed(expr: Basic, names: Mapping[Symbol, Symbol]) -> Basic:
    if type(expr) not in (Add, Mul, sympy.Pow, sympy.exp, sympy.log, sympy.gamma):
        return expr.xreplace(names)
    args = tuple(_renamed(arg, names) for arg in expr.args)
    if args == expr.args:
        return expr
    return _in_order(expr.func, args) if expr.is_Add or expr.is_Mul else expr.func(*args, evaluate=False)
