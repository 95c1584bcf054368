"""Recognising a density of the form f(T(x))·|T′(x)|, where T is free of the parameters, as the density f of T."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.algebra.attempts import attempt
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.rational import ONE, ZERO
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.line_integrals import LineIntegral
from jeffreys_sym.domains import Domain, Range, symbol_for

# Each candidate for T costs a derivative and perhaps an inversion.
MOST_TRIES = 6


class InnerVariable(NamedTuple):
    formula: Expr
    """T, in the old variable."""
    span: Range
    density: Expr


def inner_variable(density: Expr, span: Range, name: str) -> InnerVariable | None:
    """The longest such T that we find, as a variable with this name."""
    x = span.symbol
    forms = [form for form in dict.fromkeys(_forms(density, x)) if not _is_simple(form, x)]
    for form in sorted(forms, key=lambda form: -len(list(sympy.preorder_traversal(form))))[:MOST_TRIES]:
        if found := attempt(partial(_in_terms_of, form, density, span, name)):
            return found
    return None


def _forms(density: Expr, x: Symbol) -> Iterator[Expr]:
    """The subexpressions in x alone, without their constant terms and factors."""
    for part in sympy.preorder_traversal(density):
        if part.is_Add:
            own = [term for term in part.args if term.free_symbols == {x}]
            if len(own) > 1:
                yield sympy.Add(*own).primitive()[1]
        elif part.is_Function and isinstance(part, Expr) and part.free_symbols == {x}:
            yield part


def _is_simple(form: Expr, x: Symbol) -> bool:
    """Whether the engine makes this substitution itself, which is faster."""
    polynomial = form.is_Add and form.is_polynomial(x) and sympy.degree(form, x) < 3
    return polynomial or isinstance(form, sympy.exp | sympy.Abs) or form == sympy.log(x)


def _replaced(expr: sympy.Basic, form: Expr, u: Symbol) -> sympy.Basic:
    """The expression with `form` replaced by u, also where a multiple of it is part of a longer sum."""
    if expr == form:
        return u
    if not expr.args:
        return expr
    if expr.is_Add and form.is_Add:
        have = {rest: number for number, rest in (term.as_coeff_Mul() for term in expr.args)}
        ratios = {have.get(rest, 0) / number for number, rest in (term.as_coeff_Mul() for term in form.args)}
        if len(ratios) == 1 and (ratio := ratios.pop()):
            return _replaced(expr - ratio * form, form, u) + ratio * u
    return expr.func(*(_replaced(arg, form, u) for arg in expr.args))


def _in_terms_of(form: Expr, density: Expr, span: Range, name: str) -> InnerVariable | None:
    """The density of `form`, if the given one is a function of it times its derivative."""
    u = sympy.Dummy(real=True)
    outside, inside = _replaced(density, form, u).as_independent(span.symbol, as_Add=False)
    if not outside.has(u) or inside.free_symbols - {span.symbol, u}:
        return None
    field = field_over(Domain((span,)))
    convert = Converter(field)
    interval = Interval(max(convert(span.symbol).gens), convert.bound(span.low), convert.bound(span.high))
    direction, image = LineIntegral(field, interval, ZERO, ONE).image(convert(form))
    left = field.reduce(convert(inside) / field.diff(convert(form), interval.var)) * direction
    if field.depends(left, interval.var):
        left = field.substitute(left, {interval.var: invert(field, convert(form), interval.var, image.value)})
    low, high = (side * sympy.oo if end is None else tidy(field, end) for side, end in image.ends)
    new = symbol_for(name, low, high)
    density = (outside * tidy(field, left)).xreplace({u: new, tidy(field, image.value): new})
    return InnerVariable(form, Range(new, low, high), density)
