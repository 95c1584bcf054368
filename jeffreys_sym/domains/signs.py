"""Signs, comparisons and finiteness, as far as the algebra can prove them.

A sign holds at almost every point of a domain, so a square counts as positive.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy
from sympy import Expr, S, Symbol, Tuple

from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.continuity import require_continuous
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.tidy import tidy


def sign(expr: Expr, domain: Domain) -> int | None:
    """1, 0 or −1, if the expression has that sign wherever it is real. It may be infinite."""
    if expr.is_infinite or expr.is_Number:
        return int(sympy.sign(expr)) if expr.is_extended_real else None
    return ask(domain, lambda convert: convert.field.sign(convert.split(expr)[1]))


def is_real(expr: Expr, domain: Domain) -> bool:
    """Whether it is proved that the expression takes no log and no root of a negative number."""

    def question(convert: Converter) -> bool:
        convert.split(expr)
        return convert.all_real

    return bool(ask(domain, question))


def equal(a: Expr, b: Expr, domain: Domain) -> bool:
    """Whether a = b is proved, on each side of any corner such as that of an `Abs` or a `Piecewise`."""

    def same(field: Field) -> bool:
        convert = Converter(field)
        return field.is_zero(convert(a) - convert(b))

    return a == b or bool(attempt(lambda: all(found for _, found in by_signs(domain, same))))


def at_least(a: Expr, b: Expr, domain: Domain) -> bool:
    """Whether a ≥ b is proved. Between integers it then holds at every point."""
    if a == b:
        return True
    gap = a - b
    return sign(gap + S.Half if gap.is_integer else gap, domain) in (0, 1)


def larger(a: Expr, b: Expr, domain: Domain) -> Expr:
    """The larger of the two if it is always the same one, and otherwise their `Max`."""
    return a if at_least(a, b, domain) else b if at_least(b, a, domain) else sympy.Max(a, b)


def smaller(a: Expr, b: Expr, domain: Domain) -> Expr:
    """The smaller of the two if it is always the same one, and otherwise their `Min`."""
    return a if at_least(b, a, domain) else b if at_least(a, b, domain) else sympy.Min(a, b)


def is_continuous(expr: Expr, symbol: Symbol, domain: Domain) -> bool:
    """Whether it is proved that the expression has no pole and no jump as the symbol moves inside its range."""

    def question(convert: Converter) -> bool:
        var = max(convert(symbol).gens)
        require_continuous(convert.field, Converter(convert.field, smooth_in=[var])(expr), var)
        return True

    return bool(ask(domain, question))


def is_finite_at(exprs: Sequence[Expr], values: Mapping[Symbol, Expr], domain: Domain) -> bool:
    """Whether no expression is singular once each symbol in turn takes its value. Integrals count as finite."""

    def question(convert: Converter) -> bool:
        field, found = convert.field, list(map(convert, exprs))
        for symbol, value in values.items():
            found = [field.substitute(own, {max(convert(symbol).gens): convert(value)}) for own in found]
        return not Tuple(*(tidy(field, own) for own in found)).has(S.NaN, S.ComplexInfinity)

    return bool(ask(domain, question))


def positive_if_real(expr: Expr) -> list[Expr]:
    """What must not be negative for the expression to be real, outside its cases, integrals and sums.

    Inner parts come first, since the outer ones rest on them.
    """
    if isinstance(expr, sympy.Piecewise | sympy.Integral | sympy.Sum):
        return []
    gaps = [gap for arg in expr.args for gap in positive_if_real(arg)]
    if isinstance(expr, sympy.log) or (expr.is_Pow and not expr.exp.is_integer):
        gaps.append(expr.args[0])
    elif isinstance(expr, sympy.asin | sympy.acos | sympy.atanh):
        gaps += [1 + expr.args[0], 1 - expr.args[0]]
    elif isinstance(expr, sympy.acosh):
        gaps.append(expr.args[0] - 1)
    return [gap for gap in dict.fromkeys(gaps) if gap.free_symbols]
