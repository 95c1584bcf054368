"""Integrals and sums of SymPy expressions: the engine's front door."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.cells import Cell, split
from jeffreys_sym.calculus.check import Definition, plain_integrals, quadrature_of
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.narration import Narrator
from jeffreys_sym.steps import Steps


def integrals(parts: Sequence[Definition], ambient: Domain, *, checked: bool = True) -> Derived:
    """For each multiplier, the sum over the parts, as a function of the symbols in `ambient`."""
    return Derivation(
        ambient,
        lambda field: draft_of(field, pieces_of(field, parts), len(parts[0].multipliers)),
        partial(plain_integrals, parts),
        quadrature_of(parts) if checked else None,
    ).run()


def pieces_of(field: Field, parts: Sequence[Definition]) -> list[Piece]:
    def read(part: Definition, cell: Cell, convert: Converter) -> Piece:
        log, factor = convert.split(part.weight)
        return Piece.on(
            cell, convert, log, factor, [(convert(m),) for m in part.multipliers] if factor else []
        )

    return [piece for part in parts for piece in split(field, part.over, partial(read, part))]


def draft_of(field: Field, pieces: Sequence[Piece], count: int) -> Draft:
    engine = Engine(field)
    return told(engine, pieces, list(engine.integrate(pieces, range(count)).values()))


def told(engine: Engine, pieces: Sequence[Piece], outcomes: Sequence[Outcome]) -> Draft:
    cells = [piece.cell for piece in pieces]
    return Draft(outcomes, Steps(lambda: Narrator(engine.field, cells).work(engine)), engine.doubt)
