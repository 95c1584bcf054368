"""The shifts and stretches of the observations that a law's own parameters can absorb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr, Symbol

from jeffreys_sym.algebra.attempts import attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.linear_algebra import determinant, relations_among
from jeffreys_sym.algebra.rational import ONE, Rat, total
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.arrays.vectors import Predictor, refuse_vectors, with_one_column
from jeffreys_sym.calculus.scores import score
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.errors import Advice, NoSuchPriorError, UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.singular import unidentifiable

_ADVICE = Advice(
    "Use reparametrize() to bring out a location or a scale, or use the rule 'jeffreys'.",
    "Rewrite the density to bring out a location or a scale, or use the rule 'jeffreys'.",
)


@dataclass(frozen=True)
class Symmetry:
    """How shifts and stretches of the observations act on the parameters."""

    moved: tuple[Symbol, ...]
    """The location and scale parameters."""
    scales: tuple[Symbol, ...]
    """Those of them that no shift moves."""
    element: Expr
    """The density of dλ·dσ/σ in them, up to its sign."""


def symmetry_of(law: Law) -> Symmetry:
    """Raises `NoSuchPriorError` unless some parameters are just the location and the scale."""
    if any(span.integer for span in law.support.ranges):
        raise _refusal("A discrete law has no location or scale.")
    law = law.with_same_symmetries()
    # A shift moves every coefficient of a vector alike, so a design of one column shows what any does.
    law = law.xreplace({product: with_one_column(product) for product in law.density.atoms(Predictor)})
    cases = attempt(lambda: by_signs(law.ambient, lambda field: _symmetry(field, law)))
    if len(found := {symmetry for _, symmetry in cases or ()}) != 1:
        raise UnsupportedError("We could not tell which parameters are a location and a scale.", _ADVICE)
    symmetry = found.pop()
    refuse_vectors(symmetry.element.free_symbols, "find the element of location and scale in")
    return symmetry


def _refusal(cause: str) -> NoSuchPriorError:
    return NoSuchPriorError(
        f"{cause} The location-scale rule needs a density of the form f((x - location)/scale)/scale, with at "
        "least one of the two as a parameter.",
        _ADVICE,
    )


def _symmetry(field: Field, law: Law) -> Symmetry:
    params = [span.symbol for span in law.params.ranges if not span.integer]
    gens = [max(field.symbols[symbol].gens) for symbol in params]
    motions, shifts = _motions(field, law, params, gens)
    places = [k for k in range(len(params)) if any(motion[k] for motion in motions)]
    moved = tuple(params[k] for k in places)
    if not moved:
        raise _refusal("No parameter is a location or a scale.")
    if len(moved) != len(motions):
        names = ", ".join(map(str, moved))
        raise _refusal(f"A shift or a stretch moves all of {names}, so it is unclear which are shapes.")
    shapes = frozenset(gens) - {gens[k] for k in places}
    if mixed := [params[k] for k in places if any(field.uses(motion[k]) & shapes for motion in motions)]:
        raise _refusal(f"{mixed[0]} is a location or a scale only in combination with a shape.")
    volume = determinant(field, [[motion[k] for k in places] for motion in motions])
    scales = tuple(params[k] for k in places if not any(motion[k] for motion in motions[:shifts]))
    return Symmetry(moved, scales, tidy(field, 1 / volume))


def _motions(
    field: Field, law: Law, params: Sequence[Symbol], gens: Sequence[int]
) -> tuple[list[list[Rat]], int]:
    """Velocities of the parameters that match a shift or a stretch, and how many of them are shifts.

    Under velocities c of the parameters and v of a variable, the law is unchanged if
    c·∂log p/∂θ + v·∂log p/∂x + ∂v/∂x = 0, and each end and corner moves with v.
    """
    part = law.parts()[0]
    censoring = [Converter(field)(atom.location) for atom in law.atoms]
    design = frozenset().union(*(field.symbols[t].gens for t in (law.repeats.varying if law.repeats else ())))

    def read(cell: Cell, convert: Converter) -> tuple[Sequence[Interval], list[Rat], list[Rat]]:
        log, factor = convert.split(part.weight)
        if not factor:
            return [], [], []
        slopes = [field.diff(log, i.var) + field.log_diff(factor, i.var) for i in cell.intervals]
        return cell.intervals, [score(convert, part, log, factor, symbol) for symbol in params], slopes

    cells = [found for found in split(field, part.over, read) if found[0]]
    variables = frozenset(interval.var for intervals, _, _ in cells for interval in intervals)
    size = len(part.over.ranges)
    # In a regression, the shift may be any function of the design.
    ratios = [field.reduce(-s / slope) for s in cells[0][1] for slope in cells[0][2] if design and slope]
    sizes = [ONE, *(r for r in ratios if field.uses(r) & design and not field.uses(r) & {*gens, *variables})]
    equations = []
    for intervals, scores, slopes in cells:
        velocities = [(k, v) for k in range(size) for v in sizes] + [
            (k, intervals[k].value) for k in range(size)
        ]
        changes = [v * slopes[k] + field.diff(v, intervals[k].var) for k, v in velocities]
        equations.append([*scores, *changes])
        for own in intervals:
            for end in (end for _, end in own.ends if end is not None and end not in censoring):
                gap = end - own.value
                row = [v * field.diff(gap, intervals[k].var) for k, v in velocities]
                row = [field.diff(gap, gen) for gen in gens] + row
                equations.append([field.substitute(entry, {own.var: end}) for entry in row])
    # One marker for each equation keeps them apart in a single sum.
    markers = [field.variable() for _ in equations]
    columns = [
        total(m * e for m, e in zip(markers, column, strict=True)) for column in zip(*equations, strict=True)
    ]
    relations = relations_among(field, columns, variables.union(design, *(marker.gens for marker in markers)))
    relations = [relation for relation in relations if any(relation[: len(gens)])]
    if any(not any(relation[len(gens) :]) for relation in relations):
        raise _flat(field, params, [relation for relation in relations if not any(relation[len(gens) :])])
    if any(field.uses(entry) & set(gens) for relation in relations for entry in relation[len(gens) :]):
        raise Unknown
    return [r[: len(gens)] for r in relations], sum(not any(r[-size:]) for r in relations)


def _flat(field: Field, params: Sequence[Symbol], directions: Sequence[Sequence[Rat]]) -> Exception:
    steps = {s: write_text(tidy(field, step)) for s, step in zip(params, directions[0], strict=False)}
    return unidentifiable(params, len(params) - len(directions), steps)
