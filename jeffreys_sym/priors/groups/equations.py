"""The equations X·∇log f + div X = 0, one for each generator X of the transformations.

For the right Haar prior, the modular character of X is added to div X.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.linear_algebra import null_space
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.priors.groups.motions import Motion, Vector, along, bracket, divergence


class Equations:
    """Independent generators, closed under everything that makes a new symmetry from old ones."""

    def __init__(
        self,
        field: Field,
        variables: tuple[int, ...],
        maps: Sequence[Motion],
        character: Callable[[Vector], Rat] | None = None,
    ) -> None:
        self.field, self.variables, self.maps, self._character = field, variables, maps, character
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
        return [*vector, self._constant_term(vector)]

    def _constant_term(self, vector: Vector) -> Rat:
        own = divergence(self.field, self.variables, vector)
        return own + self._character(vector) if self._character else own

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
            news = [bracket(field, self.variables, other, vector) for other in self.basis]
            news += [motion.pulled_back(tuple(map(motion.moved, vector))) for motion in self.maps]
            news += [tuple(field.diff(x, t) for x in vector) for t in group]
            waiting += [(new, False) for new in news if any(new)]
            self._solutions = solutions
            self.basis.append(vector)
            self.implied += [] if given else [vector]

    def residual(self, vector: Vector, log: Rat) -> Rat:
        """What is left of a generator's equation for the density exp(log)."""
        field, variables = self.field, self.variables
        return field.reduce(along(field, variables, vector, log) + self._constant_term(vector))
