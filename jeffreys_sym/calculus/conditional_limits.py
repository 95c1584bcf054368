"""A limit as a function of the other symbols, with the conditions under which it exists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.limits import Neighbourhood
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.engine import Outcome
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.terms import Value
from jeffreys_sym.domains import Domain
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.parsing import write_text

# A limit need not pass through an integral, nor through a step.
_NOT_CONTINUOUS = (sympy.Integral, sympy.Sum, sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)


@dataclass(frozen=True)
class Tendency:
    """A symbol that tends to a target. A side is 1 if the target lies above the symbol, and −1 if below."""

    symbol: Symbol
    target: Expr
    sides: Sequence[int]
    conditions: Sequence[Boolean]
    """They must hold close to the target."""

    def __str__(self) -> str:
        return f"as {self.symbol} tends to {write_text(self.target)}"

    def limit(self, expr: Expr, ambient: Domain) -> Derived:
        """Where there is no finite limit, the result has no values, and its `obstacle` says why."""

        def draft(field: Field) -> Draft:
            if any(part.has(self.symbol) for part in expr.atoms(*_NOT_CONTINUOUS)):
                raise Unknown
            found = [self._one_sided(field, expr, side) for side in self.sides]
            if isinstance(found[0], str) or isinstance(found[-1], str):
                return Draft(obstacle=next(own for own in found if isinstance(own, str)))
            if not field.is_zero(found[0] - found[-1]):
                return Draft(obstacle="has different limits from the two sides")
            return Draft([Outcome(Value.of(found[0]))])

        def refuse() -> list[Expr]:
            raise UnsupportedError(
                f"We cannot find the limit {self}.", "Use to_mpmath() at values that approach it."
            )

        return Derivation(ambient, draft, refuse, None, equalities=True).run()

    def _one_sided(self, field: Field, expr: Expr, side: int) -> Rat | str:
        """The limit, or else why there is none."""
        near = Neighbourhood(field, self.symbol, self.target, side)
        if not near.read(lambda convert: all(map(convert.holds, self.conditions))):
            return "does not hold"
        found = near.limit(*near.read(lambda convert: convert.split(expr)))
        return found if isinstance(found, Rat) else "grows without bound"
