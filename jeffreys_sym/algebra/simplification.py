"""Shorter forms of SymPy expressions, by way of the canonical form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import sympy

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import FAILURES
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.signs import DOUBTS, Undecided
from jeffreys_sym.algebra.tidy import tidy


def with_conditions(domain: Domain, conditions: Any) -> Domain:
    """The domain, narrowed by those of the conditions that are strict inequalities."""
    strict = [c for c in sympy.And.make_args(conditions) if isinstance(c, sympy.Gt | sympy.Lt)]
    gaps = (c.gts - c.lts for c in sorted(strict, key=sympy.default_sort_key))
    return domain.where(gap - sympy.S.Half if gap.is_integer else gap for gap in gaps)


def simplified(expr: sympy.Expr, domain: Domain) -> sympy.Expr:
    """An equal expression on the domain, and never a longer one."""
    if isinstance(expr, sympy.Piecewise):
        return sympy.Piecewise(*((simplified(value, domain), where) for value, where in expr.args))
    try:
        field = field_over(domain)
        tidied = tidy(field, Converter(field)(expr))
    except DOUBTS:
        return expr
    return min((tidied, expr), key=sympy.count_ops)


def log_of(expr: sympy.Expr, domain: Domain) -> sympy.Expr:
    """The log of a positive expression, as a sum over its factors. Those of unknown sign stay together."""
    convert = Converter(field_over(domain))

    def positive(factor: sympy.Expr) -> bool:
        try:
            return convert.field.sign(convert(factor)) == 1
        except (Undecided, *FAILURES):
            return False

    def log(part: sympy.Expr) -> sympy.Expr:
        if isinstance(part, sympy.exp):
            return part.args[0]
        if isinstance(part, sympy.gamma) and positive(part.args[0]):
            return sympy.loggamma(part.args[0])
        if isinstance(part, sympy.Piecewise):
            return sympy.Piecewise(*((log(value), where) for value, where in part.args))
        if part.is_Pow and (not part.exp.is_integer or positive(part.base)):
            return part.exp * log(part.base)
        if part.is_Mul:
            apart = [f for f in part.args if (f.is_Pow and not f.exp.is_integer) or positive(f)]
            rest = sympy.Mul(*(f for f in part.args if f not in apart))
            return sympy.Add(*map(log, apart), sympy.log(rest) if rest.is_Mul else log(rest))
        return -sympy.oo if part == 0 else sympy.log(part)

    return log(expr)


def limit_of(
    expr: sympy.Expr, values: Mapping[sympy.Symbol, sympy.Expr], domain: Domain
) -> sympy.Expr | None:
    """The finite limit as symbols tend to values from above, on a domain of the other symbols."""
    try:
        field = field_over(domain)
        convert = Converter(field)
        return tidy(
            field, convert.at_limit(expr, {symbol: convert(value) for symbol, value in values.items()})
        )
    except DOUBTS:
        return None
