"""The law of one observation in as few parameters as we can find, with a formula for each of them.

A quantity of a regression is derived once in those, whatever the number of coefficients.
"""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import Predictor
from jeffreys_sym.domains import Domain, Range
from jeffreys_sym.laws.fixing import fixed
from jeffreys_sym.laws.law import Law, Link
from jeffreys_sym.laws.repeating import unused_name
from jeffreys_sym.steps import Step, Steps


def link_of(law: Law) -> Link:
    """The declared link if there is one. Otherwise each linear predictor becomes a parameter."""
    if law.link is None or not law.is_linked:
        return through_predictors(law)
    base, formulas = law.link.base, law.link.formulas
    if numbers := {symbol: value for symbol, value in formulas.items() if value.is_number}:
        base = fixed(base, numbers)
    formulas = {symbol: formulas[symbol] for symbol in base.ambient.symbols}
    params, known = base.ambient.parted(s for s, value in formulas.items() if value.has(*law.params.symbols))
    return Link(replace(base, params=params, known=known), formulas, law.form)


def through_predictors(law: Law) -> Link:
    """With a new parameter for each `X @ beta`, and for each sum that takes the place of several parameters."""
    base = replace(law, repeats=None, link=None)
    formulas = {symbol: symbol for symbol in law.ambient.symbols}
    for predictor in sorted(_expressions(base).atoms(Predictor), key=str):
        eta = _new_symbol(base)
        moved = base.xreplace({predictor: eta})
        ties = base.params.xreplace({predictor: eta})
        base = _in_parameter(replace(moved, params=ties), eta, {predictor.vector})
        formulas[eta] = predictor
    for form in _sums(base):
        eta, absorbed = _new_symbol(base), form.free_symbols & {*base.params.symbols}
        if _spans_the_line(form, absorbed, base.params):
            moved = base.xreplace({form: eta}, lambda expr, _, f=form, e=eta: _with_sum_named(expr, f, e))  # type: ignore[misc]
            if not _expressions(moved).has(*absorbed):
                base, formulas[eta] = _in_parameter(moved, eta, absorbed), form.xreplace(formulas)
    if names := [(eta, value) for eta, value in formulas.items() if eta != value]:
        step = Step("The predictors", "One observation depends on the coefficients through these.", (*names,))
        base = replace(base, history=Steps(law.history, step))
        base = replace(base, known=_still_used(base))
    return Link(base, {symbol: formulas[symbol] for symbol in base.ambient.symbols}, law.form)


def _expressions(law: Law) -> sympy.Tuple:
    atoms = (part for atom in law.atoms for part in (atom.location, atom.mass))
    return sympy.Tuple(law.density, law.total, *atoms, *law.support.gaps())


def _new_symbol(law: Law) -> Symbol:
    return Symbol(unused_name(law.scope, "eta"), real=True)


def _in_parameter(law: Law, eta: Symbol, absorbed: set[Symbol]) -> Law:
    """With a real parameter in the place of the first of those that it absorbs."""
    first = next(symbol for symbol in law.params.symbols if symbol in absorbed)
    spans = [Range(eta) if span.symbol == first else span for span in law.params.ranges]
    params = Domain(
        tuple(span for span in spans if span.symbol not in absorbed),
        tuple(tie for tie in law.params.constraints if not tie.has(*absorbed)),
    )
    return replace(law, params=params, scope=law.scope.extended([eta]))


def _still_used(law: Law) -> Domain:
    """The known constants, without the covariates that only the predictors used."""
    bounds = (bound for span in law.ambient.ranges for bound in (span.low, span.high))
    used = sympy.Tuple(_expressions(law), *bounds, *law.ambient.constraints).free_symbols
    return replace(law.known, ranges=tuple(span for span in law.known.ranges if span.symbol in used))


def _sums(law: Law) -> list[Expr]:
    """The parts of sums that hold several parameters and no observation, the shortest first."""
    found = set()
    for total in _expressions(law).atoms(sympy.Add):
        terms = [t for t in total.args if t.free_symbols <= {*law.ambient.symbols}]
        form = sympy.Add(*(t for t in terms if t.has(*law.params.symbols)))
        if form.is_Add and len(form.free_symbols & {*law.params.symbols}) > 1:
            found.add(-form if form.could_extract_minus_sign() else form)
    return sorted(found, key=lambda form: (sympy.count_ops(form), sympy.default_sort_key(form)))


def _spans_the_line(form: Expr, absorbed: set[Symbol], params: Domain) -> bool:
    """Whether the form takes every real value, whatever the other parameters are."""
    others = [gap for gap in params.gaps() if gap.has(*absorbed) and not gap.free_symbols <= absorbed]
    bounded = sympy.Tuple(*params.gaps()).free_symbols
    return not others and any(
        not symbol.is_integer and not form.diff(symbol).has(symbol) for symbol in absorbed - bounded
    )


def _with_sum_named(expr: Expr, form: Expr, name: Symbol) -> Expr:
    """With the name for the form, or for its negative, in each sum that has all of its terms."""

    def named(total: Expr) -> Expr:
        for sign in (S.One, S.NegativeOne):
            if (terms := {*(sign * form).args}) <= {*total.args}:
                return sympy.Add(sign * name, *(term for term in total.args if term not in terms))
        return total

    return S(expr.replace(lambda part: part.is_Add, named))
