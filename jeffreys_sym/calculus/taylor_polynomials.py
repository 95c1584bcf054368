"""The Taylor polynomial of a formula, or of an integral, in the differences of some symbols from others."""

from __future__ import annotations

from collections.abc import Mapping

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.algebra.asymptotics import Approach
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, with_exponent
from jeffreys_sym.algebra.generators import Singular, Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.engine import Piece
from jeffreys_sym.calculus.integrals import draft_of
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.multiple_integrals import integrand_and_domain
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.errors import UnsupportedError


def taylor_polynomial(
    expr: Expr, shifts: Mapping[Symbol, tuple[Symbol, Symbol]], order: int, ambient: Domain
) -> tuple[Expr, Derived]:
    """The terms up to an order, and their conditions. `shifts` gives each symbol as a centre and a difference."""
    integrand, over = integrand_and_domain(expr)
    differences = [difference for _, difference in shifts.values()]

    def draft(field: Field) -> Draft:
        size, own = field.variable(ZERO), field.symbols
        near = {symbol: own[centre] + size * own[step] for symbol, (centre, step) in shifts.items()}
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
        parts = field.reduce(value).collect([max(field.symbols[step].gens) for step in differences]).items()
        return sympy.Add(*(tidy(field, c) * sympy.Mul(*map(sympy.Pow, differences, k)) for k, c in parts))

    found = Derivation(ambient, draft, refuse, None, write=by_difference, equalities=False).run()
    return (found.values or refuse())[0], found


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
