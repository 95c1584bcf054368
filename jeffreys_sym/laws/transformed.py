"""A law of the form f(T(x))·|T′(x)|, with T free of the parameters, as the law of T.

The total, the metric and the invariants are the same for both, and T may be hard or impossible to invert.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import FAILURES
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.rational import ONE, ZERO
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.line_integrals import LineIntegral
from jeffreys_sym.domains import (
    Domain,
    Range,
    symbol_for,
)
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Step, Steps

# Each candidate for T costs a derivative and perhaps an inversion.
MOST_TRIES = 6


def peeled(law: Law) -> Law:
    """The law of T, or the law itself if there is no such T."""
    span, *others = law.support.ranges
    if others or span.integer or span.bound_symbols or law.support.constraints or law.atoms:
        return law
    x = span.symbol
    forms = [form for form in dict.fromkeys(_forms(law.density, x)) if not _is_simple(form, x)]
    for form in sorted(forms, key=lambda form: -len(list(sympy.preorder_traversal(form))))[:MOST_TRIES]:
        with suppress(Undecided, *FAILURES):
            if (found := _in_terms_of(law, form)) is not None:
                return found
    return law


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


def _in_terms_of(law: Law, form: Expr) -> Law | None:
    """The law of `form`, if the density is a function of it times its derivative."""
    (span,), u = law.support.ranges, sympy.Dummy(real=True)
    outside, inside = _replaced(law.density, form, u).as_independent(span.symbol, as_Add=False)
    if not outside.has(u) or inside.free_symbols - {span.symbol, u}:
        return None
    field = field_over(law.support)
    convert = Converter(field)
    interval = Interval(max(convert(span.symbol).gens), convert.bound(span.low), convert.bound(span.high))
    direction, image = LineIntegral(field, interval, ZERO, ONE).image(convert(form))
    left = field.reduce(convert(inside) / field.diff(convert(form), interval.var)) * direction
    if field.depends(left, interval.var):
        left = field.substitute(left, {interval.var: invert(field, convert(form), interval.var, image.value)})
    low, high = (side * sympy.oo if end is None else tidy(field, end) for side, end in image.ends)
    names = ("y", *(f"y{k}" for k in range(1, len(law.scope.symbols) + 1)))
    new = symbol_for(next(name for name in names if name not in law.scope.symbols), low, high)
    text = "This change of variable leaves the metric and the invariants as they are."
    return replace(
        law,
        density=(outside * tidy(field, left)).xreplace({u: new, tidy(field, image.value): new}),
        support=Domain((Range(new, low, high),)),
        history=Steps(law.statement(), Step("Change of variable", text, ((new, form),))),
    )
