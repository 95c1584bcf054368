"""The motions of a density's parameters that match a shift or a stretch of its variables.

Under velocities c of the parameters and v of a variable, the law is unchanged if
c·∂log p/∂θ + v·∂log p/∂x + ∂v/∂x = 0, and each end and corner moves with v.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr, Symbol

from jeffreys_sym.algebra.attempts import attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.domains.matrices import constant_relations
from jeffreys_sym.functions.derivatives import derivative

Velocity = tuple[Expr, ...]
"""A rate of change for each parameter."""


@dataclass(frozen=True)
class AffineMotions:
    """Independent velocities of the parameters, by what they do to the variables."""

    shifts: tuple[Velocity, ...]
    stretches: tuple[Velocity, ...]
    idle: tuple[Velocity, ...]
    """These leave the density as it is, so its parameters are not identified."""


def affine_motions(
    density: Expr,
    support: Domain,
    params: Sequence[Symbol],
    ambient: Domain,
    *,
    covariates: Sequence[Symbol],
    ignored_ends: Sequence[Expr],
) -> list[AffineMotions] | None:
    """The motions in each case of the parameters' signs. A shift may be any function of the covariates."""

    def in_one_case(field: Field) -> AffineMotions:
        gens = [max(field.symbols[symbol].gens) for symbol in params]
        design = frozenset().union(*(field.symbols[symbol].gens for symbol in covariates))
        cells = split(field, support, lambda cell, convert: _log_slopes(cell, convert, density, params))
        ends = list(map(Converter(field), ignored_ends))
        shifts, stretches, idle = list[Velocity](), list[Velocity](), list[Velocity]()
        for relation in _relations(field, [cell for cell in cells if cell[0]], gens, design, ends):
            own, of_variables = relation[: len(gens)], relation[len(gens) :]
            if any(own):
                if any(field.uses(entry) & set(gens) for entry in of_variables):
                    raise Unknown
                kind = (
                    stretches
                    if any(relation[-len(support.ranges) :])
                    else shifts
                    if any(of_variables)
                    else idle
                )
                kind.append(tuple(tidy(field, entry) for entry in own))
        return AffineMotions(tuple(shifts), tuple(stretches), tuple(idle))

    cases = attempt(lambda: by_signs(ambient, in_one_case))
    return None if cases is None else [motions for _, motions in cases]


_Slopes = tuple[Sequence[Interval], list[Rat], list[Rat]]
"""A cell's intervals, and the derivatives there of the log-density by the parameters and by the variables."""


def _log_slopes(cell: Cell, convert: Converter, density: Expr, params: Sequence[Symbol]) -> _Slopes:
    field, (log, factor) = cell.field, convert.split(density)
    if not factor:
        return [], [], []

    def slope(var: int) -> Rat:
        return field.diff(log, var) + field.log_diff(factor, var)

    def score(symbol: Symbol) -> Rat:
        # The algebra cannot differentiate an integral, but it can read one that SymPy has differentiated.
        found = attempt(lambda: slope(max(field.symbols[symbol].gens)))
        return convert(derivative(density, symbol)) / convert(density) if found is None else found

    return cell.intervals, list(map(score, params)), [slope(interval.var) for interval in cell.intervals]


def _relations(
    field: Field,
    cells: Sequence[_Slopes],
    gens: Sequence[int],
    design: frozenset[int],
    ignored_ends: Sequence[Rat],
) -> list[list[Rat]]:
    """The solutions, each as the velocities of the parameters, then the shifts, and last a stretch of each variable."""
    variables = frozenset(interval.var for intervals, _, _ in cells for interval in intervals)
    ratios = [field.reduce(-s / slope) for s in cells[0][1] for slope in cells[0][2] if design and slope]
    sizes = [ONE, *(r for r in ratios if field.uses(r) & design and not field.uses(r) & {*gens, *variables})]
    equations = []
    for intervals, scores, slopes in cells:
        velocities = [(k, size) for k in range(len(intervals)) for size in sizes]
        velocities += [(k, interval.value) for k, interval in enumerate(intervals)]
        equations.append([*scores, *(v * slopes[k] + field.diff(v, intervals[k].var) for k, v in velocities)])
        for own in intervals:
            for end in (end for _, end in own.ends if end is not None and end not in ignored_ends):
                gap = end - own.value
                row = [field.diff(gap, gen) for gen in gens]
                row += [v * field.diff(gap, intervals[k].var) for k, v in velocities]
                equations.append([field.substitute(entry, {own.var: end}) for entry in row])
    return constant_relations(field, equations, variables | design)
