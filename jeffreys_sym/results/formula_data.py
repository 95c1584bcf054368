"""What a formula holds, in the internal symbols."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import Domain, assuming, simplified
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Name, Names
from jeffreys_sym.numerics.spec import Observations, SourceLaw, Spec
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.parsing import Scope, read_names
from jeffreys_sym.steps import Step, Steps

T = TypeVar("T")
Value: TypeAlias = Expr | sympy.ImmutableMatrix


@dataclass(frozen=True)
class BoundArray:
    """The numbers that a symbol was given. They are kept as bytes, so that formulas compare and hash."""

    symbol: Symbol
    shape: tuple[int, ...]
    buffer: bytes = field(repr=False)

    @staticmethod
    def of(symbol: Symbol, array: Array) -> BoundArray:
        return BoundArray(symbol, array.shape, array.tobytes())

    @property
    def array(self) -> Array:
        return np.frombuffer(self.buffer).reshape(self.shape)


@dataclass(frozen=True)
class FormulaData:
    """A formula in the internal symbols, whose assumptions match their ranges."""

    value: Value
    params: Domain
    known: Domain
    scope: Scope
    name: sympy.Basic | None = None
    """The left side of its equation."""
    conditions: Boolean = S.true
    """Where, inside the ranges, the value holds."""
    steps: Steps = field(default_factory=Steps, compare=False)
    primed: Domain = field(default_factory=Domain)
    """The parameters of the second law in a divergence."""
    outside: Expr = S.NaN
    """The value outside the ranges."""
    unmet: Expr = S.NaN
    """The value inside the ranges where the conditions fail."""
    vector: bool = False
    """Whether the matrix is one column that exports as a vector."""
    proportional: bool = False
    """Whether the value is given only up to a constant factor."""
    observations: Observations | None = None
    with_atoms: tuple[Symbol, ...] = ()
    """The observed variables for which a branch such as x = c gives a probability, and not a density."""
    data: tuple[BoundArray, ...] = ()
    """The known constants that are bound to numbers."""
    source: SourceLaw | None = field(default=None, compare=False)
    """The law, if this is a constant times its Jeffreys prior, or the log of that."""

    @property
    def bound(self) -> dict[Symbol, Array]:
        """The numbers of each bound symbol that the formula still has."""
        return {own.symbol: own.array for own in self.data if own.symbol in self.known.symbols}

    @property
    def arguments(self) -> tuple[Symbol, ...]:
        """The symbols that are not bound: parameters, primed parameters, then known constants."""
        bound = self.bound
        return tuple(symbol for symbol in self.domain.symbols if symbol not in bound)

    @property
    def varying(self) -> tuple[Symbol, ...]:
        """The known constants that take a value for each observation."""
        return self.observations.varying if self.observations else ()

    @property
    def entries(self) -> list[Expr]:
        """The entries of a matrix, row by row, or else the one value."""
        return list(self.value) if self.value.is_Matrix else [self.value]

    def shaped(self, entries: Sequence[Expr]) -> Value:
        """A value of the same shape, with these entries."""
        return sympy.ImmutableMatrix(*self.value.shape, entries) if self.value.is_Matrix else entries[0]

    @property
    def domain(self) -> Domain:
        return self.params + self.primed + self.known

    @property
    def valid(self) -> Domain:
        """The domain, narrowed by the conditions as far as ranges can say."""
        return assuming(self.known + self.params + self.primed, self.conditions)

    @property
    def spec(self) -> Spec:
        domain = self.domain
        return Spec(
            self.value,
            domain.symbols,
            domain,
            self.conditions,
            self.outside,
            self.unmet,
            self.vector,
            self.observations,
            known=self.known.symbols,
            data=self.bound,
            source=self.source,
        )

    def then(self, value: Value, title: str, **changes: Any) -> FormulaData:
        """With a new value, and a step of the derivation that shows it."""
        step = Step(title, "", ((changes.get("name", self.name), value),))
        changes.setdefault("source", None)
        return replace(self, value=value, steps=Steps(self.steps, step), **changes)

    def simplified(self) -> FormulaData:
        """With an equal value that has no more operations."""
        value, valid = self.value, self.valid

        def shorter(entry: sympy.Expr) -> sympy.Expr:
            # A formula is real, so the base of a real power in it is positive, even if we cannot prove that.
            powers = [f for f in sympy.Mul.make_args(entry) if f.is_Pow and not f.exp.is_integer]
            return simplified(entry, valid.where(power.base for power in powers))

        return replace(self, value=value.applyfunc(shorter) if value.is_Matrix else shorter(value))

    def own(self, names: Names) -> tuple[sympy.Symbol, ...]:
        """Some of the formula's symbols, by name."""
        symbols, listed = read_names(names, self.scope), ", ".join(map(str, self.arguments)) or "none"
        if not symbols:
            raise InputError(f"Name at least one of the formula's symbols. They are: {listed}.")
        if strangers := [symbol for symbol in symbols if symbol not in self.arguments]:
            raise InputError(f"{strangers[0]} is not one of the formula's symbols. They are: {listed}.")
        return symbols

    def named(self, values: Mapping[Name, T]) -> dict[Symbol, T]:
        """The mapping with its keys read as names of the formula's symbols."""
        symbols = self.own(list(values))
        if len(symbols) != len(values):
            raise InputError("A name is given twice.", "Give each name its own value.")
        return dict(zip(symbols, values.values(), strict=True))

    def within(self, whole: Domain) -> FormulaData:
        """On another domain. Each symbol keeps its role, and new ones are known constants."""
        parts, constraints = [], list(whole.constraints)
        for own in (self.primed.symbols, self.params.symbols):
            ties = tuple(c for c in constraints if c.has(*own))
            parts.append(Domain(tuple(whole[s] for s in own if s in whole.symbols), ties))
            constraints = [c for c in constraints if c not in ties]
        primed, params = parts
        known = Domain(
            tuple(r for r in whole.ranges if r.symbol not in (params + primed).symbols), tuple(constraints)
        )
        counts = sorted(self.observations.count.free_symbols, key=str) if self.observations else []
        scope = Scope.of([*whole.symbols, *counts], self.scope.outer)
        return replace(self, params=params, primed=primed, known=known, scope=scope)
