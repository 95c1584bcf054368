"""Finding a jump of a density at a point that moves with a parameter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unnamed
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import Undecided, literally
from jeffreys_sym.calculus.check import POINTS
from jeffreys_sym.calculus.engine import Piece
from jeffreys_sym.calculus.narration import Narrator
from jeffreys_sym.domains import Domain, concretely, each_point, sample
from jeffreys_sym.numerics.balls.ball_values import value_at

NEGLIGIBLE = 1e-30
"""A sum that is this small beside its first term is taken for 0."""


class Jump(NamedTuple):
    """The density jumps where `variable` equals `place`, which moves with `parameter`."""

    parameter: Symbol
    variable: Symbol
    place: Expr


def moving_jump(
    field: Field, pieces: Sequence[Piece], params: Mapping[int, Symbol], ambient: Domain
) -> Jump | None:
    """A jump of the sum of the pieces' weights. A pole or a cusp is no jump: it shows later, as divergence."""
    steps: dict[tuple[int, Rat], Rat] = {}
    for piece in (piece for piece in pieces if piece.factor):
        # Each piece has variables of its own, and the steps are added up in those of the first.
        common = {
            own.var: first.value for own, first in zip(piece.intervals, pieces[0].intervals, strict=False)
        }
        for axis, interval in enumerate(piece.intervals):
            for side, end in interval.ends:
                if end is None or not field.uses(end) & params.keys():
                    continue
                if (height := _height(field, piece, axis, side, end)) is not None:
                    key = axis, field.reduce(field.substitute(end, common))
                    steps[key] = steps.get(key, ZERO) + field.substitute(height, common) * side
    for (axis, end), step in steps.items():
        if not field.is_zero(step) and not _vanishes(field, step, ambient):
            place = Narrator(field, [piece.cell for piece in pieces]).show(end)
            return Jump(params[min(field.uses(end) & params.keys())], pieces[0].cell.symbols[axis], place)
    return None


def _height(field: Field, piece: Piece, axis: int, side: int, end: Rat) -> Rat | None:
    """The weight's finite limit on one face of its cell. `None` if there is none, or if the face is a corner."""
    var, inner = piece.intervals[axis].var, piece.intervals[axis + 1 :]
    widths = [i.high - i.low for i in inner if i.high is not None and i.low is not None and not i.integer]
    try:
        if any(limit(field, width, var, side, end) == 0 for width in widths):
            return None
        height = limit(field, field.exp(piece.log) * piece.factor, var, side, end)
    except Undecided:
        return None  # a power whose sign depends on a parameter tends to 0 or ∞
    return height if isinstance(height, Rat) else None


def _vanishes(field: Field, value: Rat, ambient: Domain) -> bool:
    """Whether a value is 0 through some identity that the canonical form lacks."""
    terms = sympy.Add.make_args(concretely(literally(field, value.numer)))
    points = sample(ambient, POINTS)
    if len(terms) < 2 or points is None or any(t.has(Unnamed, sympy.Integral, sympy.Sum) for t in terms):
        return False
    return all(
        abs(value_at(sympy.Add(*terms) / terms[0], point)) < NEGLIGIBLE for point in each_point(points)
    )
