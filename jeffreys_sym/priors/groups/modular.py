"""The modular character of a group, by which its right Haar measure differs from its left one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.domains.matrices import constant_relations
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.priors.groups.motions import Motion, Vector, bracket

# Generators whose brackets span more than this most likely generate no group of finite dimension.
MOST_DIMENSIONS = 24


class ModularCharacter:
    """The function X → tr(ad X) on the Lie algebra that some generators span, where ad X is the map Y → [X, Y]."""

    def __init__(
        self, field: Field, variables: Sequence[int], generators: Iterable[Vector], maps: Sequence[Motion]
    ) -> None:
        self._field, self._variables = field, variables
        self._basis: list[Vector] = []
        waiting = list(generators)
        while waiting:
            if self._coordinates(vector := waiting.pop(0)) is None:
                waiting += [bracket(field, variables, other, vector) for other in self._basis]
                waiting += [motion.pulled_back(tuple(map(motion.moved, vector))) for motion in maps]
                self._basis.append(vector)
            if len(self._basis) > MOST_DIMENSIONS:
                raise self._not_a_group()

    def _coordinates(self, vector: Vector) -> list[Rat] | None:
        """The constant multiples of the basis that add up to the vector, if there are any."""
        if not any(vector):
            return [ZERO] * len(self._basis)
        rows = list(zip(*self._basis, vector, strict=True))
        relations = constant_relations(self._field, rows, frozenset(self._variables))
        return [-c for c in relations[0][:-1]] if relations else None

    def __call__(self, vector: Vector) -> Rat:
        diagonal = []
        for place, other in enumerate(self._basis):
            if (image := self._coordinates(bracket(self._field, self._variables, vector, other))) is None:
                raise self._not_a_group()
            diagonal.append(image[place])
        return self._field.reduce(total(diagonal))

    @staticmethod
    def _not_a_group() -> UnsupportedError:
        return UnsupportedError(
            f"These transformations generate no group of up to {MOST_DIMENSIONS} dimensions, so we find no right "
            "Haar prior.",
            "Give the transformations of one group.",
        )
