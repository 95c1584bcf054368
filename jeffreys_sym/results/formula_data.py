"""What a formula holds, in the internal symbols."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sympy
from sympy import S

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.simplification import simplified, with_conditions
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.spec import Observations, Spec
from jeffreys_sym.parsing import Scope, read_names
from jeffreys_sym.steps import Step, Steps


@dataclass(frozen=True)
class FormulaData:
    """A formula in the internal symbols."""

    value: Any
    params: Domain
    known: Domain
    scope: Scope
    name: sympy.Basic | None = None
    """The left side of its equation."""
    conditions: Any = S.true
    steps: Steps = field(default_factory=Steps, compare=False)
    primed: Domain = field(default_factory=Domain)
    outside: sympy.Expr = S.NaN
    unmet: sympy.Expr = S.NaN
    vector: bool = False
    proportional: bool = False
    observations: Observations | None = None

    @property
    def domain(self) -> Domain:
        return self.params + self.primed + self.known

    @property
    def valid(self) -> Domain:
        """The domain, narrowed by the conditions as far as ranges can say."""
        return with_conditions(self.known + self.params + self.primed, self.conditions)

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
        )

    def then(self, value: Any, step: str, **changes: Any) -> FormulaData:
        """After one more step."""
        told = Step(step, "", ((changes.get("name", self.name), value),))
        return replace(self, value=value, steps=Steps(self.steps, told), **changes)

    def simplified(self) -> FormulaData:
        value, valid = self.value, self.valid

        def shorter(entry: sympy.Expr) -> sympy.Expr:
            # A formula is real, so the base of a real power in it is positive, even if we cannot prove that.
            powers = [f for f in sympy.Mul.make_args(entry) if f.is_Pow and not f.exp.is_integer]
            return simplified(entry, valid.where(power.base for power in powers))

        return replace(self, value=value.applyfunc(shorter) if value.is_Matrix else shorter(value))

    def own(self, names: Any) -> tuple[sympy.Symbol, ...]:
        """Some of the formula's symbols, by name."""
        symbols, listed = read_names(names, self.scope), ", ".join(map(str, self.domain.symbols)) or "none"
        if not symbols:
            raise InputError(f"Name at least one of the formula's symbols. They are: {listed}.")
        if strangers := [symbol for symbol in symbols if symbol not in self.domain.symbols]:
            raise InputError(f"{strangers[0]} is not one of the formula's symbols. They are: {listed}.")
        return symbols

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


def narrowed_by(domain: Domain, conditions: Iterable[Any]) -> Domain:
    """Strict conditions narrow the ranges, and so do those between integers, which lose no point by it."""
    parts = sorted(sympy.And.make_args(sympy.And(*conditions)), key=sympy.default_sort_key)
    gaps = [c.gts - c.lts for c in parts if isinstance(c, sympy.Ge | sympy.Le)]
    return with_conditions(domain, sympy.And(*parts)).where(gap + S.Half for gap in gaps if gap.is_integer)


def unsettled(conditions: Iterable[Any], domain: Domain) -> Any:
    """The conditions, without the inequalities that the ranges and the others imply. It may be false."""
    kept = [
        sympy.Or(*(unsettled([case], domain) for case in c.args)) if isinstance(c, sympy.Or) else c
        for c in sorted(sympy.And.make_args(sympy.And(*conditions)), key=sympy.default_sort_key)
    ]
    for own in [c for c in kept if c.is_Relational and not isinstance(c, sympy.Eq | sympy.Ne)]:
        others = [c for c in kept if c != own]
        with suppress(*DOUBTS):
            if not Converter(field_over(narrowed_by(domain, others))).holds(own):
                return S.false if not others else sympy.And(*kept)
            kept = others
    return sympy.And(*kept)
