"""What a numeric function has to compute."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, ImmutableMatrix, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.ranges import Domain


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
