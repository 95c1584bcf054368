"""The prior that given transformations leave unchanged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from math import lcm
from typing import Literal

import numpy as np
import sympy
from sympy import S

from jeffreys_sym.algebra.attempts import attempt
from jeffreys_sym.algebra.convert import field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains import Points, each_point, enclosure, sample
from jeffreys_sym.errors import InputError, NoSuchPriorError, UnsupportedError
from jeffreys_sym.inputs import Change, Ranges
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.parsing import Scope, write_ranges, write_text
from jeffreys_sym.priors.groups.actions import family_of
from jeffreys_sym.priors.groups.equations import Equations
from jeffreys_sym.priors.groups.invariant_densities import invariants, log_prior
from jeffreys_sym.priors.groups.modular import ModularCharacter
from jeffreys_sym.priors.groups.motions import Motion, Vector, motion_of
from jeffreys_sym.priors.groups.reading import GroupProblem, HasLaw, Transformation, read_problem
from jeffreys_sym.priors.prior import Prior
from jeffreys_sym.progress import working
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps

# The seeded points at which a transformation is tested.
POINTS = 40
# How far from the identity a group is sampled. Further out it may have left the ranges.
REACH = 0.2
# A prior that is not proved invariant must be so to this accuracy in its log.
TOLERANCE = 1e-8
# A discrete map that has not returned to the identity after so many steps counts as of infinite order.
MOST_ORDER = 6
# Raising a ratio to a higher power, to clear its roots, is too slow.
MOST_POWER = 4


@working("deriving the group's prior")
def group_prior(
    params: Ranges | HasLaw,
    transformations: Change | Sequence[Change],
    *,
    curve: str | sympy.Eq | Sequence[str | sympy.Eq] | None = None,
    known: Ranges | None = None,
    side: Literal["left", "right"] = "left",
) -> Prior:
    """The prior that each transformation leaves unchanged, by Jaynes' (58); or the group's right Haar prior.

    Parameters
    ----------
    params : str, SymPy objects or Model
        The parameters with their ranges. With a `Model`, a transformation may act on the data.
    transformations : str, dict or a list of them
        Each gives primed names in terms of the old ones. Its undeclared names are its group's parameters.
    curve : str or list of str, optional
        Equations such as "y = alpha + beta*x", on whose coordinates a transformation may act.
    known : str or SymPy objects, optional
        Known constants with their ranges.
    side : {"left", "right"}
        The invariant prior is the left Haar measure of the group. The right one gives intervals whose coverage is
        exact, for any quantity that the group carries into itself.

    Returns
    -------
    Prior

    Raises
    ------
    InputError
        If a transformation has no identity, is not one-to-one, or takes the law or curve out of its family.
    NoSuchPriorError
        If there is no such prior, or a whole family of them.
    UnsupportedError
        If the transformations cannot be differentiated or compared exactly.

    Examples
    --------
    >>> group_prior("mu real, sigma > 0", ["mu' = mu + b", "sigma' = a*sigma"])
    1/sigma
    >>> [group_prior(families.normal, "x' = a*x + b", side=side) for side in ("left", "right")]
    [sigma**(-2), 1/sigma]
    """
    if side not in ("left", "right"):
        raise InputError(f"side is {side!r}.", "Give 'left' or 'right'.")
    problem = read_problem(params, transformations, curve, known)
    if (content := attempt(lambda: _Derivation(problem, side == "right").content())) is None:
        raise UnsupportedError(
            "We cannot differentiate or compare these transformations exactly.",
            "Write each as one smooth formula that is defined at its identity, with no cases.",
        )
    return Prior._of(content)


@dataclass(frozen=True)
class _Symmetry:
    """A transformation, as it acts on the parameters."""

    given: Transformation
    identity: dict[int, Rat]
    generators: list[Vector]
    finite: Motion | None
    """`None` where the map of the parameters has no formula that we can find."""
    flow: Sequence[Vector] = ()
    """In that case, the generators at every value of the group's parameters."""


class _Derivation:
    def __init__(self, problem: GroupProblem, is_right: bool) -> None:
        self.is_right = is_right
        self.problem, self.ambient = problem, problem.known + problem.params
        points = sample(self.ambient, POINTS)
        if points is None:
            raise InputError(f"No values satisfy the ranges {write_ranges(self.ambient)}. Widen them.")
        self.points = points
        # A transformation may carry the data past an edge, where signs that hold on the support would fail.
        data = problem.data if problem.law is None else Domain.assumed(problem.data.symbols)
        self.field: Field = field_over(self.ambient + data)
        self.variables = tuple(max(self.field.symbols[s].gens) for s in problem.params.symbols)

    def content(self) -> FormulaData:
        problem, field = self.problem, self.field
        symmetries = [self._symmetry(given) for given in problem.transformations]
        system = self._equations(symmetries)
        if system.conflict is not None:
            raise self._contradiction(symmetries)
        log = log_prior(system)
        if system.freedom:
            raise self._family(system, log)
        if log is None:
            raise UnsupportedError(
                "There is one invariant prior, but we found no formula for it. The gradient of its log is "
                f"{self._text(system.gradient)}. Try other parameters."
            )
        value = tidy(field, field.exp(log))
        proved = all([self._verify(symmetry, system, log) for symmetry in symmetries])  # noqa: C419
        steps = Steps(lambda: self._steps(symmetries, system, value, proved))
        return FormulaData(value, problem.params, problem.known, self._scope(), steps=steps)

    def _equations(self, symmetries: Sequence[_Symmetry]) -> Equations:
        maps = [s.finite for s in symmetries if s.finite and not s.identity]
        generators = [vector for symmetry in symmetries for vector in symmetry.generators]
        character = ModularCharacter(self.field, self.variables, generators, maps) if self.is_right else None
        system = Equations(self.field, self.variables, maps, character)
        for symmetry in symmetries:
            system.add(symmetry.generators)
        # A family of maps that is not quite a group says more than its generators at the identity do.
        for symmetry in symmetries:
            if system.freedom and system.conflict is None:
                flow = symmetry.finite.running_generators if symmetry.finite else symmetry.flow
                system.add(flow, list(symmetry.identity))
        return system

    def _scope(self) -> Scope:
        scope = self.problem.scope
        return scope.of((self.problem.params + self.problem.known).symbols, scope.outer)

    def _symmetry(self, given: Transformation) -> _Symmetry:
        field = self.field
        if not given.on_data:
            motion = motion_of(field, given, self.variables)
            if self._landing(motion) is None:
                raise InputError(
                    f"{given} takes the parameters out of their ranges, {write_ranges(self.problem.params)}. "
                    "Correct it, or widen the ranges."
                )
            return _Symmetry(given, dict(motion.identity), motion.generators, motion)
        family = family_of(field, self.problem)
        motion = motion_of(field, given, family.data)

        def lifted(vectors: list[Vector]) -> list[Vector]:
            found = [own for vector in vectors if (own := family.lifted(vector)) is not None]
            if len(found) < len(vectors):
                kind = "curve" if self.problem.law is None else "law"
                raise InputError(
                    f"The family of {kind}s is not closed under {given}: no change of the parameters gives "
                    f"the transformed {kind}. Add a parameter that absorbs it, or leave it out."
                    + (" A constant of the curve goes in known=." if self.problem.law is None else "")
                )
            return found

        generators = lifted(motion.generators)
        for action in family.finite(motion):
            if (not motion.identity or action.is_identity()) and self._landing(action) is not None:
                return _Symmetry(given, dict(motion.identity), generators, action)
        if not motion.identity:
            raise InputError(
                f"We found no change of the parameters that matches {given}, so the family seems not to be "
                "closed under it. If it is, give the change of the parameters."
            )
        return _Symmetry(given, dict(motion.identity), generators, None, lifted(motion.running_generators))

    def _near(self, identity: Mapping[int, Rat]) -> Points:
        """Seeded points of the ranges, each with values of the group's parameters."""
        rng, size = np.random.default_rng(0), len(next(iter(self.points.values())))
        # Some are very near, or a narrow range would keep none.
        reach = REACH * np.minimum(np.geomspace(1e12, 1e-12, size), 1)
        return self.points | {
            tidy(self.field, Rat.generator(t)): float(tidy(self.field, value))
            + rng.uniform(-1, 1, size) * reach
            for t, value in identity.items()
        }

    def _landing(self, motion: Motion) -> Points | None:
        """The points whose images are inside the ranges too."""
        points = self._near(motion.identity)
        images = evaluate([tidy(self.field, image) for image in motion.images], points)
        moved = points | dict(zip(self.problem.params.symbols, images.T, strict=True))
        kept = np.isfinite(images).all(axis=1)
        if tests := self.problem.params.inequalities():
            kept &= (evaluate([test.gts - test.lts for test in tests], moved) > 0).all(axis=1)
        return {symbol: values[kept] for symbol, values in points.items()} if kept.any() else None

    def _verify(self, symmetry: _Symmetry, system: Equations, log: Rat) -> bool:
        """Whether (58) is proved, and not only seen to hold. Raises `NoSuchPriorError` if it fails."""
        field, motion = self.field, symmetry.finite
        if motion is None:
            gaps, points = (
                [system.residual(vector, log) for vector in symmetry.flow],
                self._near(symmetry.identity),
            )
        else:
            gap = motion.moved(log) + field.log(motion.jacobian) - log
            if self.is_right and motion.identity:
                # The right Haar measure changes by a factor that depends on the group's parameters alone.
                gap = sum((field.diff(gap, var) ** 2 for var in self.variables), ZERO)
            # Logs of sums of sines have relations that only their product shows.
            power = lcm(*(int(c.q) for c, _ in field.summands(gap)), 2)
            gaps = [ZERO if power <= MOST_POWER and field.is_zero(field.exp(gap * power) - 1) else gap]
            points = self._landing(motion) or {}
        if all(map(field.is_zero, gaps)):
            return True
        places = list(each_point(points))
        errors = [abs(enclosure(expr, place)) for expr in [tidy(field, g) for g in gaps] for place in places]
        if any(error > TOLERANCE for error in errors):
            raise NoSuchPriorError(
                f"No prior exists: the generators allow only {write_text(tidy(field, field.exp(log)))}, and "
                f"{symmetry.given} changes that. Leave out a transformation."
            )
        if not any(error < TOLERANCE for error in errors):
            raise UnsupportedError(f"We could not verify the prior against {symmetry.given}. Simplify it.")
        return False

    def _text(self, values: Sequence[Rat]) -> str:
        return "(" + ", ".join(write_text(tidy(self.field, value)) for value in values) + ")"

    def _contradiction(self, symmetries: Sequence[_Symmetry]) -> NoSuchPriorError:
        """It names the first transformation that leaves no prior."""
        place = next(k for k in count() if self._equations(symmetries[: k + 1]).conflict is not None)
        given, system = symmetries[place].given, self._equations(symmetries[:place])
        if not place:
            return NoSuchPriorError(f"No prior exists that {given} leaves unchanged. Use a smaller group.")
        log = None if system.freedom else log_prior(system)
        allowed = (
            "" if log is None else f", which allow only {write_text(tidy(self.field, self.field.exp(log)))}"
        )
        return NoSuchPriorError(
            f"No prior exists that all these transformations leave unchanged: {given} contradicts those "
            f"before it{allowed}. Leave out a transformation."
        )

    def _family(self, system: Equations, log: Rat | None) -> Exception:
        maps = system.maps
        if len(maps) > 1 and not all(map(self._has_finite_order, maps)):
            return UnsupportedError(
                "We cannot tell what several discrete maps of infinite order imply together. Give the "
                'continuous groups that they belong to, as in "mu\' = mu + b".'
            )
        found = invariants(system)
        names = ", ".join(write_text(tidy(self.field, value)) for value in found)
        if len(found) < system.freedom:
            more = system.freedom - len(found)
            names += f"{' and ' if found else ''}{more} combination{'s' * (more > 1)} of the parameters"
        base = S.NaN if log is None else tidy(self.field, self.field.exp(log))
        times = "" if base == 1 else "one such prior times " if log is None else f"{write_text(base)} times "
        return NoSuchPriorError(
            f"The prior is not unique: a whole family is invariant, {times}any function of {names}"
            f"{', so far as the discrete maps allow' if maps else ''}. Add a transformation that changes "
            f"{'it' if system.freedom == 1 else 'them'}."
        )

    def _has_finite_order(self, motion: Motion) -> bool:
        start = images = tuple(map(Rat.generator, self.variables))
        for _ in range(MOST_ORDER):
            images = tuple(self.field.reduce(motion.moved(image)) for image in images)
            if images == start:
                return True
        return False

    def _steps(
        self, symmetries: Sequence[_Symmetry], system: Equations, value: sympy.Expr, proved: bool
    ) -> Iterator[Step]:
        field, params = self.field, self.problem.params.symbols

        def column(vector: Vector) -> sympy.ImmutableMatrix:
            return sympy.ImmutableMatrix([tidy(field, x) for x in vector])

        def primed(
            pairs: Iterable[tuple[sympy.Symbol, sympy.Expr]],
        ) -> list[tuple[sympy.Basic | None, sympy.Basic]]:
            return [(sympy.Symbol(f"{old}'"), new) for old, new in pairs if new != old]

        for symmetry in symmetries:
            equations = primed(symmetry.given.images.items())
            if symmetry.given.on_data and symmetry.finite:
                equations += primed(zip(params, column(symmetry.finite.images), strict=True))
            equations += [(sympy.Symbol("X"), column(vector)) for vector in symmetry.generators]
            neutral = tuple(x for t, v in symmetry.identity.items() for x in column((Rat.generator(t), v)))
            places = ", ".join(f"{{{k}}} = {{{k + 1}}}" for k in range(0, len(neutral), 2))
            text = (
                f"Its identity is at {places}, where its generator on the parameters is X." if neutral else ""
            )
            yield Step("A group" if neutral else "A discrete map", text, tuple(equations), neutral)
        if system.implied:
            implied = tuple((sympy.Symbol("X"), column(vector)) for vector in system.implied)
            yield Step("Closure", "Combining the transformations gives further generators.", implied)
        text = (
            "For the right Haar prior f, div(fX)/f is minus the trace of the map Y → [X, Y] on the group's generators"
            if self.is_right
            else "Each generator times the prior has no divergence"
        ) + ", which fixes this gradient."
        yield Step("The gradient of the log", text, ((None, column(system.gradient)),))
        yield Step("The prior", "", ((sympy.Function("pi")(*params), value),))
        how = "exactly" if proved else f"at seeded points, to {TOLERANCE:.0e}"
        effect = "multiplied only by a constant" if self.is_right else "unchanged"
        yield Step("Check", f"The prior is {effect} by each finite transformation, {how}.")
