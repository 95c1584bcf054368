"""The shifts and stretches of the observations that a law's own parameters can absorb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr, ImmutableMatrix, Symbol, Tuple

from jeffreys_sym.arrays.vectors import Predictor, refuse_vectors, with_one_column
from jeffreys_sym.domains import Domain, simplified
from jeffreys_sym.domains.affine_motions import AffineMotions, affine_motions
from jeffreys_sym.domains.matrices import determinant
from jeffreys_sym.errors import Advice, NoSuchPriorError, UnsupportedError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.singular import unidentifiable

_ADVICE = Advice(
    "Use reparametrize() to bring out a location or a scale, or use the rule 'jeffreys'.",
    "Rewrite the density to bring out a location or a scale, or use the rule 'jeffreys'.",
)


@dataclass(frozen=True)
class Symmetry:
    """How shifts and stretches of the observations act on the parameters."""

    moved: tuple[Symbol, ...]
    """The location and scale parameters."""
    scales: tuple[Symbol, ...]
    """Those of them that no shift moves."""
    element: Expr
    """The density of dλ·dσ/σ in them, up to its sign."""


def symmetry_of(law: Law) -> Symmetry:
    """Raises `NoSuchPriorError` unless some parameters are just the location and the scale."""
    if any(span.integer for span in law.support.ranges):
        raise _refusal("A discrete law has no location or scale.")
    law = law.with_same_symmetries()
    # A shift moves every coefficient of a vector alike, so a design of one column shows what any does.
    law = law.xreplace({product: with_one_column(product) for product in law.density.atoms(Predictor)})
    params = [span.symbol for span in law.params.ranges if not span.integer]
    censoring = [atom.location for atom in law.atoms]
    cases = affine_motions(
        law.density, law.support, params, law.ambient, covariates=law.varying, ignored_ends=censoring
    )
    if len(found := {_symmetry(motions, params, law.ambient) for motions in cases or ()}) != 1:
        raise UnsupportedError("We could not tell which parameters are a location and a scale.", _ADVICE)
    symmetry = found.pop()
    refuse_vectors(symmetry.element.free_symbols, "find the element of location and scale in")
    return symmetry


def _refusal(cause: str) -> NoSuchPriorError:
    return NoSuchPriorError(
        f"{cause} The location-scale rule needs a density of the form f((x - location)/scale)/scale, with at "
        "least one of the two as a parameter.",
        _ADVICE,
    )


def _symmetry(found: AffineMotions, params: Sequence[Symbol], domain: Domain) -> Symmetry:
    if found.idle:
        steps = dict(zip(params, map(write_text, found.idle[0]), strict=True))
        raise unidentifiable(params, len(params) - len(found.idle), steps)
    motions = found.shifts + found.stretches
    columns = {symbol: Tuple(*(motion[k] for motion in motions)) for k, symbol in enumerate(params)}
    moved = tuple(symbol for symbol in params if any(entry != 0 for entry in columns[symbol]))
    if not moved:
        raise _refusal("No parameter is a location or a scale.")
    if len(moved) != len(motions):
        names = ", ".join(map(str, moved))
        raise _refusal(f"A shift or a stretch moves all of {names}, so it is unclear which are shapes.")
    if mixed := [symbol for symbol in moved if columns[symbol].has(*{*params} - {*moved})]:
        raise _refusal(f"{mixed[0]} is a location or a scale only in combination with a shape.")
    volume = determinant(ImmutableMatrix([list(columns[symbol]) for symbol in moved]).T, domain)
    scales = tuple(s for s in moved if all(entry == 0 for entry in columns[s][: len(found.shifts)]))
    return Symmetry(moved, scales, simplified(1 / volume, domain))
