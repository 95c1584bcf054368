"""The equations X·∇log f + div X = 0, one for each generator X of the transformations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.matrices import null_space
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.priors.groups.motions import Motion, Vector, along, divergence


class Equations:
    """Independent generators, closed under everything that makes a new symmetry from old ones."""

    def __init__(self, field: Field, variables: tuple[int, ...], maps: Sequence[Motion]) -> None:
        self.field, self.variables, self.maps = field, variables, maps
        self.basis: list[Vector] = []
        self.implied: list[Vector] = []
        """Those of the basis that were not given."""
        self.conflict: Vector | None = None
        """A generator whose equation contradicts those of the basis."""
        self._solutions = null_space(field, [], len(variables) + 1)

    @property
    def freedom(self) -> int:
        """How many independent functions of the parameters the generators leave unchanged."""
        return len(self.variables) - len(self.basis)

    @property
    def gradient(self) -> Vector:
        """A solution for ∇log f. It is the only one if there is no freedom."""
        return tuple(self._solutions[-1][:-1])

    def _row(self, vector: Vector) -> list[Rat]:
        return [*vector, divergence(self.field, self.variables, vector)]

    def add(self, generators: Iterable[Vector], group: Sequence[int] = ()) -> None:
        """The generators may depend on the parameters in `group`, on which the prior does not."""
        field, waiting = self.field, [(vector, True) for vector in generators]
        while waiting and self.conflict is None:
            vector, given = waiting.pop(0)
            solutions = null_space(field, list(map(self._row, [*self.basis, vector])), len(vector) + 1)
            if len(solutions) == len(self._solutions):
                continue
            if not solutions or not solutions[-1][-1]:
                self.conflict = vector
                return
            # With no freedom left, the brackets' equations say that the gradient has no curl.
            news = [self._bracket(other, vector) for other in self.basis]
            news += [motion.pulled_back(tuple(map(motion.moved, vector))) for motion in self.maps]
            news += [tuple(field.diff(x, t) for x in vector) for t in group]
            waiting += [(new, False) for new in news if any(new)]
            self._solutions = solutions
            self.basis.append(vector)
            self.implied += [] if given else [vector]

    def _bracket(self, a: Vector, b: Vector) -> Vector:
        field, variables = self.field, self.variables
        return tuple(
            field.reduce(along(field, variables, a, y) - along(field, variables, b, x))
            for x, y in zip(a, b, strict=True)
        )

    def residual(self, vector: Vector, log: Rat) -> Rat:
        """What is left of a generator's equation for the density exp(log)."""
        field, variables = self.field, self.variables
        return field.reduce(along(field, variables, vector, log) + divergence(field, variables, vector))
