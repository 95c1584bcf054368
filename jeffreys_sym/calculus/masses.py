"""The integral of a density, with a proof that the density is positive where the derivation gives one for free."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import S

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import Definition, plain_integrals
from jeffreys_sym.calculus.integrals import draft_of, pieces_of
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain


@dataclass(frozen=True)
class Total:
    """What the engine found for the integral of a density."""

    derived: Derived
    parts: Sequence[Definition]
    """The integrals that were added up."""
    positive: bool
    """Whether the density was proved to be real and not negative on the way."""

    @property
    def unconditional(self) -> bool:
        return self.derived.values is not None and self.derived.conditions is S.true

    @property
    def closed(self) -> bool:
        return self.unconditional and not sympy.Tuple(*self.derived.values or ()).has(
            sympy.Integral, sympy.Sum
        )


def total_mass(parts: Sequence[Definition], ambient: Domain, *, reduce: bool = True) -> Total:
    """The sum of the parts, each with the one multiplier 1. It is not checked by quadrature.

    Unless `reduce` is set, a total with no closed form is left as it was declared.
    """
    proofs: list[bool] = []

    def draft(field: Field) -> Draft:
        proofs.append(False)
        pieces = pieces_of(field, parts)
        proofs[-1] = all(piece.all_real and field.sign(piece.factor) in (0, 1) for piece in pieces)
        return draft_of(field, pieces, 1)

    found = Derivation(
        ambient, draft, lambda: plain_integrals(parts), None, unreduced=None if reduce else tuple
    ).run()
    return Total(found, parts, bool(proofs) and all(proofs))
