"""What a numeric function has to compute."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sympy import Expr, ImmutableMatrix, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.wide import Array


@dataclass(frozen=True)
class Observations:
    """Constants with a value for each observation.

    A constant t appears as `IndexedBase(t)[index]`, inside `Sum(..., (index, 1, count))`.
    """

    count: Expr
    """A symbol, or a number if the length of the design was stated."""
    index: Symbol
    varying: tuple[Symbol, ...]


@dataclass(frozen=True)
class SourceLaw:
    """The law of a Jeffreys prior. Where the prior's formula cancels, an export turns to the definition."""

    density: Expr
    support: Domain
    masses: tuple[Expr, ...]
    """Those of its atoms."""
    params: tuple[Symbol, ...]
    omitted: Expr
    """The factor of the metric's determinant that the prior leaves out, because it is free of the parameters."""

    def xreplace(self, mapping: Mapping[Symbol, Expr]) -> SourceLaw:
        """With symbols replaced in the formulas. The parameters are the caller's."""
        density, omitted, *masses = (
            S(e.xreplace(mapping)) for e in (self.density, self.omitted, *self.masses)
        )
        return SourceLaw(density, self.support.xreplace(mapping), tuple(masses), self.params, omitted)


@dataclass(frozen=True)
class Spec:
    """An expression, its arguments, and its values where it does not apply."""

    expr: Expr | ImmutableMatrix
    symbols: tuple[Symbol, ...]
    domain: Domain
    conditions: Boolean = S.true
    outside: Expr = S.NaN
    """The value outside the domain."""
    unmet: Expr = S.NaN
    """The value inside the domain where the conditions fail."""
    vector: bool = False
    """The matrix is one column, and takes one axis of the output, not two."""
    observations: Observations | None = None
    """With these, `symbols` holds the varying constants and not the count."""
    known: tuple[Symbol, ...] = ()
    """The arguments that are data. A value that no parameters allow is an error."""
    data: Mapping[Symbol, Array] = field(default_factory=dict, compare=False)
    """Numbers that are already bound to some of the symbols."""
    source: SourceLaw | None = None
    compared: frozenset[Symbol] = frozenset()
    """The data on whose last digits it depends whether an observation lies at an atom."""
