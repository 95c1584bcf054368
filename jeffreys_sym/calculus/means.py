"""The mean of a function under a law, and the mean of the law's own log-density."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import sympy

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import Definition, plain_integrals, quadrature_under_law
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.identities import bartlett_identities, means_from_scores
from jeffreys_sym.calculus.integrals import explained, pieces_of
from jeffreys_sym.calculus.line_integrals import Product
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.mixtures import Weight, weight_of
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.cells import Cell, split


def mean_under_law(parts: Sequence[Definition], total: sympy.Expr, ambient: Domain) -> Derived:
    """The mean of the parts' one multiplier, where their weights are a law's density and atoms.

    `total` is the law's total as the engine finds it, which may equal 1 by an identity that the algebra lacks.
    """
    return _derived(parts, ambient, lambda field: _draft(field, pieces_of(field, parts), total))


def entropy_of_law(parts: Sequence[Definition], total: sympy.Expr, ambient: Domain) -> Derived:
    """Minus the mean of the log of the parts' weights. The arguments are as for `mean_under_law`."""

    def reading(part: Definition, cell: Cell, convert: Converter) -> tuple[Weight, list[Product]]:
        weight = weight_of(convert, part.weight, cell.variables)
        return weight, [(-weight.whole_log(cell.field),)] if weight.factor else []

    def read(part: Definition, cell: Cell, convert: Converter) -> Piece:
        return Piece.read(cell, convert, partial(reading, part, cell))

    def draft(field: Field) -> Draft:
        pieces = [piece for part in parts for piece in split(field, part.over, partial(read, part))]
        return _draft(field, pieces, total)

    defined = [replace(part, multipliers=[-sympy.log(part.weight, evaluate=False)]) for part in parts]
    return _derived(defined, ambient, draft)


def _derived(parts: Sequence[Definition], ambient: Domain, draft: Callable[[Field], Draft]) -> Derived:
    return Derivation(ambient, draft, partial(plain_integrals, parts), quadrature_under_law(parts)).run()


def _draft(field: Field, pieces: Sequence[Piece], total: sympy.Expr) -> Draft:
    engine = Engine(field)
    draft = explained(engine, pieces, [mean_outcome(engine, pieces, total)])
    return replace(draft, identities=partial(bartlett_identities, field, pieces))


def mean_outcome(engine: Engine, pieces: Sequence[Piece], total: sympy.Expr) -> Outcome:
    """The mean of the pieces' one multiplier, where their weights make up a law with this total."""
    outcome = engine.integrate(pieces, [0])[0]
    if not outcome.open_integrals:
        return replace(outcome, value=outcome.value.times(1 / Converter(engine.field)(total)))
    if (value := means_from_scores(engine.field, pieces, [0]).get(0)) is not None:
        return Outcome(value.with_conditions(outcome.value.conditions), [], outcome.certain)
    return outcome
