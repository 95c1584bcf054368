"""Gradients of formulas, and expansions of divergences."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra import special
from jeffreys_sym.algebra.asymptotics import Approach
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, with_exponent
from jeffreys_sym.algebra.generators import Singular, Unknown
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.simplification import simplified
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.cells import Cell, split
from jeffreys_sym.calculus.engine import Piece
from jeffreys_sym.calculus.integrals import draft_of
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.results.formula import FormulaData

MOST_ORDER = 4


def gradient(content: FormulaData) -> FormulaData:
    entries = [_derivative(content.value, symbol, content.valid) for symbol in content.params.symbols]
    changes = {"outside": S.NaN, "unmet": S.NaN, "name": None, "proportional": False}
    return content.then(sympy.ImmutableMatrix(entries), "Gradient", vector=True, **changes)


def _derivative(expr: Expr, symbol: sympy.Symbol, domain: Domain) -> Expr:
    """Term by term, which keeps the terms of a log apart."""
    terms = []
    for term in sympy.Add.make_args(expr):
        determinants = {d: sympy.Dummy(positive=True) for d in term.atoms(sympy.Determinant)}
        masked = term.xreplace(determinants)
        derivative = special.derivative(masked, symbol)
        for determinant, stand_in in determinants.items():
            matrix = determinant.arg
            slope = sympy.Trace(sympy.MatMul(sympy.Inverse(matrix), matrix.diff(symbol)))
            derivative += masked.diff(stand_in) * stand_in * slope if matrix.has(symbol) else 0
        derivative = derivative.replace(sympy.DiracDelta, lambda *_: S.Zero)
        back = {stand_in: d for d, stand_in in determinants.items()}
        terms.append(derivative.xreplace(back) if back else simplified(derivative, domain))
    return sympy.Add(*terms)


def expansion(content: FormulaData, order: int) -> FormulaData:
    if not isinstance(order, int) or not 0 <= order <= MOST_ORDER:
        raise InputError(f"The order must be an integer from 0 to {MOST_ORDER}.")
    unprimed = {s.name + "'": s for s in content.params.symbols}
    primed = content.primed.symbols
    if not primed or any(p.name not in unprimed or p.is_integer for p in primed):
        raise InputError(
            "Only a divergence between two values of the same continuous parameters can be expanded."
        )
    steps = {p: sympy.Symbol(f"Delta_{unprimed[p.name].name}", real=True) for p in primed}
    differences = Domain(tuple(Range(step) for step in steps.values()))
    integrand, over = _opened(content.value)

    def draft(field: Field) -> Draft:
        size = field.variable(ZERO)
        near = {p: field.symbols[unprimed[p.name]] + size * field.symbols[step] for p, step in steps.items()}
        approach = Approach(field, max(size.gens), -1, ZERO)

        def read(cell: Cell, convert: Converter) -> Piece:
            convert.seen.update(near)
            while True:
                try:
                    value = convert(integrand)
                    break
                except Undecided as doubt:
                    if not field.uses(doubt.value) & size.gens:
                        raise
                    field.signs.assume(doubt.value * approach.sign(doubt.value))
            series = field.reduce(_series(approach, value, max(size.gens), order))
            return Piece.on(cell, convert, *with_exponent(field, ZERO, series), [()])

        return draft_of(field, split(field, over, read), 1)

    def refuse() -> list[Expr]:
        raise UnsupportedError(
            "This divergence has no expansion that we can derive. It may be infinite nearby."
        )

    def by_difference(field: Field, value: Rat) -> Expr:
        gens = [max(field.symbols[step].gens) for step in steps.values()]
        parts = field.reduce(value).collect(gens).items()
        return sympy.Add(*(tidy(field, c) * sympy.Mul(*map(sympy.Pow, steps.values(), k)) for k, c in parts))

    ambient = content.known + content.params + differences
    found = Derivation(ambient, draft, refuse, None, write=by_difference, equalities=False).run()
    value = (found.values or refuse())[0]
    scope = content.scope.extended(steps.values())
    result = content.then(value, f"Expansion to order {order}", primed=differences, scope=scope, name=None)
    return replace(result, conditions=found.conditions, unmet=S.NaN)


def _series(approach: Approach, value: Rat, var: int, order: int) -> Rat:
    """The terms up to an order in a variable near 0, with that variable then set to 1."""
    field = approach.field
    try:
        derivative, series = value, field.substitute(value, {var: ZERO})
        for k in range(1, order + 1):
            derivative = field.diff(derivative, var) / k
            series += field.substitute(derivative, {var: ZERO})
        return series
    except (Singular, Unknown):
        return field.substitute(approach.series(value, order), {max(approach.small.gens): ONE})


def _opened(value: Expr) -> tuple[Expr, Domain]:
    """A lone integral or sum, as its integrand and domain."""
    ranges: list[Range] = []
    while isinstance(value, sympy.Integral | sympy.Sum):
        ranges += [Range(x, low, high, isinstance(value, sympy.Sum)) for x, low, high in value.limits[::-1]]
        value = value.function
    return value, Domain(tuple(ranges))
