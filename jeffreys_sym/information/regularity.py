"""Whether the metric can exist: a law must not jump at a point that moves with a parameter."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from sympy.core.relational import Relational

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unnamed
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.tidy import literally
from jeffreys_sym.calculus.check import POINTS, precisely
from jeffreys_sym.calculus.engine import Piece
from jeffreys_sym.calculus.narration import Narrator
from jeffreys_sym.calculus.sampling import concretely, each_point, sample
from jeffreys_sym.errors import NonRegularError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text


def irregular(parameter: sympy.Symbol, reason: str) -> str:
    return (
        f"The Fisher metric does not exist for {parameter}: {reason}. "
        f"Use fix({parameter}=None) for the metric of the other parameters, or i1() to compare two such laws."
    )


def refuse_discrete(law: Law) -> None:
    for span in law.params.ranges:
        if span.integer:
            raise NonRegularError(
                irregular(span.symbol, "it is discrete, so the law has no derivative in it")
            )
        if any(atom.location.has(span.symbol) for atom in law.atoms):
            raise NonRegularError(
                irregular(span.symbol, "it moves a point that has a probability of its own")
            )
        if any(r.integer and span.symbol in r.bound_symbols for r in law.support.ranges):
            raise NonRegularError(
                irregular(span.symbol, "it bounds a discrete variable, so the law jumps with it")
            )


def refuse_switches(law: Law) -> None:
    """A parameter that only chooses a branch, as a change point does, has a score of 0 wherever it has one."""
    steps = law.density.atoms(Relational, sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling)
    switches = [step for step in steps if not step.has(*law.support.symbols)]
    rest = law.density.xreplace({step: sympy.Dummy() for step in switches}) if switches else law.density
    for parameter in law.params.symbols:
        if law.density.has(parameter) and not rest.has(parameter):
            raise NonRegularError(irregular(parameter, "the law changes with it only by jumps"))


def moved_by(field: Field, pieces: Sequence[Piece]) -> frozenset[int]:
    """The symbols on which an end or a corner depends."""
    ends = [
        end for piece in pieces for interval in piece.intervals for _, end in interval.ends if end is not None
    ]
    return frozenset().union(*map(field.uses, ends))


def jump(field: Field, pieces: Sequence[Piece], params: dict[int, sympy.Symbol], ambient: Domain) -> str:
    """The reason, if the density jumps at a moving point. A pole or a cusp shows later, as divergence."""
    steps: dict[tuple[int, Rat], Rat] = {}
    for piece in pieces:
        for place, interval in enumerate(piece.intervals):
            for side, end in interval.ends:
                if end is None or not piece.factor or not field.uses(end) & params.keys():
                    continue
                try:
                    widths = [
                        i.high - i.low
                        for i in piece.intervals[place + 1 :]
                        if i.high is not None and i.low is not None and not i.integer
                    ]
                    if any(limit(field, width, interval.var, side, end) == 0 for width in widths):
                        continue  # a corner of the support, not a face
                    height = limit(field, field.exp(piece.log) * piece.factor, interval.var, side, end)
                except Undecided:
                    continue  # a power whose sign hangs on a parameter tends to 0 or ∞
                if isinstance(height, Rat):
                    others = {
                        own.var: first.value
                        for own, first in zip(piece.intervals, pieces[0].intervals, strict=False)
                    }
                    key = place, field.reduce(field.substitute(end, others))
                    steps[key] = steps.get(key, ZERO) + field.substitute(height, others) * side
    for (place, end), step in steps.items():
        if not field.is_zero(step) and not _vanishes(field, step, ambient):
            where = write_text(Narrator(field, [piece.cell for piece in pieces]).show(end))
            parameter = params[min(field.uses(end) & params.keys())]
            return irregular(
                parameter,
                f"the density jumps at {pieces[0].cell.symbols[place]} = {where}, which moves with it",
            )
    return ""


def _vanishes(field: Field, value: Rat, ambient: Domain) -> bool:
    """Whether a value is 0 through some identity that the canonical form lacks, judged at 40 digits."""
    terms = sympy.Add.make_args(concretely(literally(field, value.numer)))
    points = sample(ambient, POINTS)
    if len(terms) < 2 or points is None or any(t.has(Unnamed, sympy.Integral, sympy.Sum) for t in terms):
        return False
    return all(abs(precisely(sympy.Add(*terms) / terms[0], point)) < 1e-30 for point in each_point(points))
