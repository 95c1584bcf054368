"""A transformation in the canonical form: its identity, its Jacobian and its generators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr, Symbol, atan, atan2, cos, sin, sqrt

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.linear_algebra import determinant, null_space
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
from jeffreys_sym.domains.matrices import constant_relations
from jeffreys_sym.errors import InputError
from jeffreys_sym.priors.groups.matching import matches, vanish
from jeffreys_sym.priors.groups.reading import Transformation

Vector = tuple[Rat, ...]


def along(field: Field, variables: Sequence[int], vector: Vector, value: Rat) -> Rat:
    """The derivative of a value in the direction of a vector field."""
    return total(x * field.diff(value, var) for x, var in zip(vector, variables, strict=True) if x)


def divergence(field: Field, variables: Sequence[int], vector: Vector) -> Rat:
    return field.reduce(total(field.diff(x, var) for x, var in zip(vector, variables, strict=True)))


def bracket(field: Field, variables: Sequence[int], a: Vector, b: Vector) -> Vector:
    """The Lie bracket [a, b] of two vector fields."""
    return tuple(
        field.reduce(along(field, variables, a, y) - along(field, variables, b, x))
        for x, y in zip(a, b, strict=True)
    )


@dataclass(frozen=True)
class Motion:
    """Variables and their images. `identity` maps each of the group's parameters to its neutral value."""

    field: Field
    variables: tuple[int, ...]
    images: Vector
    identity: Mapping[int, Rat]

    @cached_property
    def moved(self) -> Substitution:
        pairs = zip(self.variables, self.images, strict=True)
        return Substitution(self.field, {var: new for var, new in pairs if new.lone != var})

    @cached_property
    def _slopes(self) -> list[list[Rat]]:
        return [[self.field.diff(image, var) for var in self.variables] for image in self.images]

    @cached_property
    def jacobian(self) -> Rat:
        return determinant(self.field, self._slopes)

    def pulled_back(self, vector: Vector) -> Vector:
        """The vector at the old point that is carried to this one at the new point."""
        rows = [[*row, -x] for row, x in zip(self._slopes, vector, strict=True)]
        return tuple(null_space(self.field, rows, len(vector) + 1)[-1][:-1])

    def _velocity(self, parameter: int) -> Vector:
        return tuple(self.field.diff(image, parameter) for image in self.images)

    @cached_property
    def generators(self) -> list[Vector]:
        at_identity, reduce = Substitution(self.field, self.identity), self.field.reduce
        return [tuple(reduce(at_identity(x)) for x in self._velocity(t)) for t in self.identity]

    @cached_property
    def running_generators(self) -> list[Vector]:
        """The generators at any value of the group's parameters. The finite maps are their flow."""
        return [self.pulled_back(self._velocity(t)) for t in self.identity]

    def is_identity(self) -> bool:
        gaps = [new - Rat.generator(var) for var, new in zip(self.variables, self.images, strict=True)]
        return vanish(self.field, gaps, self.identity)


def _unwrapped(image: Expr, old: Symbol) -> Expr:
    """An angle given by atan2, on the branch that is nearest to the old angle."""
    if not isinstance(image, atan2):
        return image
    y, x = image.args
    return old + 2 * atan((y * cos(old) - x * sin(old)) / (sqrt(x**2 + y**2) + x * cos(old) + y * sin(old)))


def motion_of(field: Field, given: Transformation, variables: tuple[int, ...]) -> Motion:
    """Raises `InputError` unless the transformation is a group, or one invertible map."""
    convert = Converter(field)
    own = tuple(map(convert, given.group))
    new = {
        convert(old).lone: convert(_unwrapped(image, old) if given.group else image)
        for old, image in given.images.items()
    }
    images = tuple(new.get(var, Rat.generator(var)) for var in variables)
    group = [max(value.gens) for value in own]
    names = ", ".join(map(str, given.group))
    gaps = [image - Rat.generator(var) for image, var in zip(images, variables, strict=True)]
    free = frozenset().union(*map(field.uses, gaps)) - frozenset(group)
    found = matches(field, gaps, dict.fromkeys(group, (ZERO, ONE)), free) if group else iter([{}])
    identity = next(found, None)
    if identity is None:
        raise InputError(
            f"We found no value of {names} at which {given} leaves everything unchanged on all of the ranges, "
            "as a group must. Each undeclared name is a parameter of the group, so check the spelling, and "
            "put constants in known=."
        )
    motion = Motion(field, variables, images, identity)
    if not motion.jacobian:
        raise InputError(f"{given} is not one-to-one: its Jacobian is 0. Correct it.")
    if len(group) > 1:
        idle = len(
            constant_relations(field, list(zip(*motion.generators, strict=True)), free.union(variables))
        )
        # A projective map is the same when all its coefficients are scaled. Other slack is a misspelt name.
        if idle > all(field.is_zero(along(field, group, own, image)) for image in images):
            raise InputError(
                f"The undeclared names {names} in {given} do not act independently, so it is unclear which "
                "are the group's parameters. Check the spelling, and put constants in known=."
            )
    return motion
