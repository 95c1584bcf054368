"""Integrals and sums of SymPy expressions: the entry point of the engine."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sympy import Expr

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import Definition, plain_integrals, quadrature_of
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.line_integrals import Product
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.mixtures import Weight, components_of
from jeffreys_sym.calculus.narration import steps_of_integrals
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.steps import Steps


def integrals(parts: Sequence[Definition], ambient: Domain, *, checked: bool = True) -> Derived:
    """For each multiplier, the sum over the parts of its integral, as a function of the symbols in `ambient`."""
    return Derivation(
        ambient,
        lambda field: draft_of(field, pieces_of(field, parts), len(parts[0].multipliers)),
        partial(plain_integrals, parts),
        quadrature_of(parts) if checked else None,
    ).run()


def pieces_of(field: Field, parts: Sequence[Definition]) -> list[Piece]:
    """One piece for each cell of each part, and there for each component of a mixture."""

    def read(part: Definition, cell: Cell, convert: Converter) -> list[Piece]:
        components = components_of(convert, part.weight, cell.variables)
        return [Piece.read(cell, convert, partial(reading, part, own.declared)) for own in components]

    def reading(part: Definition, weight: Expr, convert: Converter) -> tuple[Weight, list[Product]]:
        log, factor = convert.split(weight)
        return Weight(log, factor), [(convert(m),) for m in part.multipliers] if factor else []

    return [piece for part in parts for own in split(field, part.over, partial(read, part)) for piece in own]


def draft_of(field: Field, pieces: Sequence[Piece], count: int) -> Draft:
    """The integrals of the pieces' first `count` multipliers."""
    engine = Engine(field)
    return explained(engine, pieces, list(engine.integrate(pieces, range(count)).values()))


def explained(engine: Engine, pieces: Sequence[Piece], outcomes: Sequence[Outcome]) -> Draft:
    """The outcomes, with the steps by which the engine found them."""
    return Draft(outcomes, Steps(partial(steps_of_integrals, engine.field, pieces)), engine.doubt)
