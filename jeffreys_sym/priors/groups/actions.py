"""How a transformation of the data moves the parameters of a law or of a curve."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import sympy

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import FAILURES, Singular, Unknown
from jeffreys_sym.algebra.partial_fractions import divide
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance
from jeffreys_sym.domains.matrices import constant_relations
from jeffreys_sym.errors import UnidentifiableError, UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.priors.groups.matching import matches
from jeffreys_sym.priors.groups.motions import Motion, Vector, along
from jeffreys_sym.priors.groups.reading import GroupProblem

# A finite map is optional where the generators are known, so the search for one is kept short.
MOST_WORK = 6_000


@dataclass(frozen=True)
class InvariantObjects:
    """What must be carried into itself: densities, and the surfaces that are a curve, an edge or a corner."""

    field: Field
    params: tuple[int, ...]
    data: tuple[int, ...]
    """The observed variables, then the known constants."""
    observed: int
    measured: tuple[int, ...]
    """The variables that have a density."""
    logs: tuple[Rat, ...]
    surfaces: tuple[Vector, ...]
    """Each is where all its functions vanish."""

    def lifted(self, vector: Vector) -> Vector | None:
        """The generator on the parameters that matches one on the data, or `None` if there is none."""
        field, own = self.field, dict(zip(self.data, vector, strict=True))
        if any(own[var] for var in self.data[: self.observed] if var in field.integers):
            return None
        spread = sum((field.diff(own[var], var) for var in self.measured), ZERO)

        def row(value: Rat, extra: Rat = ZERO) -> list[Rat]:
            return [
                *(field.diff(value, p) for p in self.params),
                along(field, self.data, vector, value) + extra,
            ]

        rows = [row(log, spread) for log in self.logs]
        try:
            rows += [self._on(surface, row(part)) for surface in self.surfaces for part in surface]
        except Singular:
            return None
        for free in self._freedoms([var for var in self.data if own[var]]):
            found = constant_relations(field, rows, free)
            if found and found[-1][-1]:
                if len(found) > 1:
                    raise UnidentifiableError(
                        "Different parameters give the same law or curve, so a transformation of the data "
                        "does not say how they move. Declare it with fewer parameters."
                    )
                return tuple(found[0][:-1])
        return None

    def _freedoms(self, moved: Sequence[int]) -> list[frozenset[int]]:
        """A known constant may be a covariate, so it enters the action only if it has to."""
        return list(dict.fromkeys([frozenset(self.data), frozenset((*self.data[: self.observed], *moved))]))

    def finite(self, motion: Motion) -> Iterator[Motion]:
        """Maps of the parameters that match a finite map of the data. Some may be missed."""
        field = self.field
        with suppress(Undecided, *FAILURES), allowance(MOST_WORK):
            new = {var: max(field.variable(*_sign_bounds(field, var)).gens) for var in self.params}
            both = dict(zip(self.data, motion.images, strict=True))
            after = Substitution(field, both | {old: Rat.generator(var) for old, var in new.items()})
            stretch = Motion(field, self.measured, tuple(both[var] for var in self.measured), {})
            whole = [after(log) + field.log(stretch.jacobian) - log for log in self.logs]
            gaps = [field.diff(gap, var) for gap in whole for var in self.measured] + whole
            olds = [Rat.generator(var) for var in self.params]
            guesses = {var: (Rat.generator(old), -Rat.generator(old), *olds) for old, var in new.items()}
            through = (
                {**motion.identity, **dict(zip(new.values(), olds, strict=True))} if motion.identity else None
            )
            moved = [var for var, image in both.items() if image.lone != var]
            for free, ends in product(self._freedoms(moved), self._destinations(motion)):
                try:
                    pairs = zip(self.surfaces, ends, strict=False)
                    edges = [self._on(start, [after(part)])[0] for start, end in pairs for part in end]
                except Singular:
                    continue
                for found in matches(field, gaps + edges, guesses, free, through):
                    images = tuple(found[var] for var in new.values())
                    action = replace(motion, variables=self.params, images=images)
                    if action.jacobian and self._keeps_surfaces(motion, action):
                        yield action

    def _destinations(self, motion: Motion) -> list[tuple[Vector, ...]]:
        """Where the surfaces may go. A discrete map may swap a law's edges, or send one to infinity."""
        others = [self.surfaces[::-1], ()] if self.logs and not motion.identity else []
        return list(dict.fromkeys([self.surfaces, *others]))

    def _keeps_surfaces(self, motion: Motion, action: Motion) -> bool:
        images = dict(zip((*self.data, *self.params), (*motion.images, *action.images), strict=True))
        after = Substitution(self.field, images)

        def lands(start: Vector, end: Vector) -> bool:
            try:
                return all(map(self.field.is_zero, self._on(start, [after(part) for part in end])))
            except Singular:
                return False

        def leaves(start: Vector) -> bool:
            """Whether an edge goes to infinity, as 0 does under 1/x."""
            try:
                return not self._on(start, list(motion.images))
            except Singular:
                return True

        return all(
            leaves(start) or any(lands(start, end) for end in self.surfaces) for start in self.surfaces
        )

    def _on(self, surface: Vector, values: list[Rat]) -> list[Rat]:
        """The values on a surface, up to a common factor. Raises `Singular` where one is infinite."""
        field, equations = self.field, list(surface)
        while equations:
            equation = equations.pop().numer
            lone = [(var, gens[0]) for var in self.data if len(gens := field.moving(equation, var)) == 1]
            if not lone:
                raise Unknown
            var, gen = min(
                lone,
                key=lambda c: (
                    c[0] not in self.data[: self.observed],
                    c[0] != c[1],
                    equation.degree(c[1]),
                    len(equation.partial(c[1]).gens),
                ),
            )
            if var == gen and equation.degree(var) == 1:
                rest, slope = equation.coefficients(var)
                values = [_finite(limit(field, value, var, -1, -rest / slope)) for value in values]
                equations = [field.substitute(other, {var: -rest / slope}) for other in equations]
                continue
            for place in range(len(values)):
                denominator = values[place].denom
                values = [value * denominator for value in values]
            values = [divide(value, equation, gen)[1] for value in values]
        return values


def _finite(value: Rat | float) -> Rat:
    if not isinstance(value, Rat):
        raise Singular
    return value


def _sign_bounds(field: Field, var: int) -> tuple[Rat | None, Rat | None]:
    sign = field.sign(Rat.generator(var))
    return ZERO if sign == 1 else None, ZERO if sign == -1 else None


def family_of(field: Field, problem: GroupProblem) -> InvariantObjects:
    convert = Converter(field)

    def variables(symbols: Sequence[sympy.Symbol]) -> tuple[int, ...]:
        return tuple(max(convert(symbol).gens) for symbol in symbols)

    params, data = variables(problem.params.symbols), variables((problem.data + problem.known).symbols)
    family = InvariantObjects(field, params, data, len(problem.data.ranges), (), (), ())
    if problem.law is None:
        return replace(family, surfaces=(tuple(map(convert, problem.curve)),))
    if problem.law.atoms:
        raise UnsupportedError("We cannot transform censored data. Give the action on the parameters.")
    branches, corners = _branches(problem.law.density)
    edges = [convert(edge) for edge in (*corners, *_edges(problem.law, convert))]
    return replace(
        family,
        measured=variables([span.symbol for span in problem.data.ranges if not span.integer]),
        logs=tuple(convert.log(branch) for branch in branches if branch != 0),
        surfaces=tuple((edge,) for edge in edges if field.uses(edge).intersection(data[: family.observed])),
    )


def _branches(density: sympy.Expr) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """The formulas that a density has, and functions that vanish where it goes from one to another."""
    if density.has(sympy.Max, sympy.Min, sympy.Heaviside):
        density = density.replace(
            lambda e: isinstance(e, sympy.Max | sympy.Min | sympy.Heaviside),
            lambda e: e.rewrite(sympy.Piecewise),
        )
    folded = sympy.piecewise_fold(density)
    if not isinstance(folded, sympy.Piecewise):
        return [folded], []
    relations = sorted(folded.atoms(sympy.core.relational.Relational), key=sympy.default_sort_key)
    return [value for value, _ in folded.args], [relation.lhs - relation.rhs for relation in relations]


def _edges(law: Law, convert: Converter) -> list[sympy.Expr]:
    edges = list(law.support.constraints)
    for span in law.support.ranges:
        ends = [end for end in (span.low, span.high) if not end.is_infinite]
        # A density that repeats with the length of its support is on a circle, which has no edge.
        if len(ends) == 2 and law.density.has(sympy.sin, sympy.cos):
            around = law.density.xreplace({span.symbol: span.symbol + span.high - span.low})
            if convert.field.is_zero(convert(around) / convert(law.density) - ONE):
                continue
        edges += [span.symbol - end for end in ends]
    return edges
