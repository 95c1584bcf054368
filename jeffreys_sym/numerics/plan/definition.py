"""A Jeffreys log-prior by its definition, for where the derived formula cancels too much for float64.

Closing the integrals of a truncated or censored law leaves large terms that cancel in its far tails. The
means of the products of the scores have no such terms, so a fixed rule keeps their digits.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.numerics.plan.fitted_function import Logarithm
from jeffreys_sym.numerics.spec import SourceLaw

_MOST_PARAMETERS = 4
"""The number of integrals grows with the square of this."""
_FEWEST_AGREEMENTS = 20


def by_definition(derived: Logarithm, law: SourceLaw | None) -> Logarithm | None:
    """The same function from the law's metric, if it is seen to be the same wherever both are accurate."""
    if law is None or len(law.params) > _MOST_PARAMETERS or len(law.support.ranges) > 1:
        return None
    # A further factor, which a user may have multiplied in, could differ from 1 just where we cannot compare.
    if not derived.spec.expr.atoms(sp.Function) - derived.spec.expr.atoms(sp.log) <= law.prior.atoms(
        sp.Function
    ):
        return None
    expr = sp.log(sp.Determinant(_metric(law)), evaluate=False) / 2
    if not expr.free_symbols <= set(derived.spec.symbols):
        return None
    try:
        defined = Logarithm(replace(derived.spec, expr=expr))
    except UnsupportedError:
        return None
    differences, errors = (
        derived.surveyed.value - defined.surveyed.value,
        derived.surveyed.error + defined.surveyed.error,
    )
    both = derived.surveyed.is_admitted & (errors < 1e-6)
    if both.sum() < _FEWEST_AGREEMENTS:
        return None
    best = np.argmin(np.where(both, errors, np.inf))
    if errors[best] > 1e-11 or np.any(
        np.abs(differences - differences[best])[both] > 2 * errors[both] + 1e-11
    ):
        return None
    return defined.plus(float(differences[best]))


def _metric(law: SourceLaw) -> sp.ImmutableMatrix:
    def scores(chance: sp.Expr) -> list[sp.Expr]:
        logs = sp.Add.make_args(sp.expand_log(sp.log(chance), force=True))
        return [sp.Add(*(derivative(log, parameter) for log in logs)) for parameter in law.params]

    (span,), own, at_atoms = law.support.ranges, scores(law.density), list(map(scores, law.masses))
    mean, entries = sp.Sum if span.integer else sp.Integral, {}
    for i, k in combinations_with_replacement(range(len(own)), 2):
        atoms = (mass * score[i] * score[k] for mass, score in zip(law.masses, at_atoms, strict=True))
        entry = mean(law.density * own[i] * own[k], (span.symbol, span.low, span.high)) + sp.Add(*atoms)
        entries[i, k] = entries[k, i] = entry
    return sp.ImmutableMatrix(len(own), len(own), lambda i, k: entries[i, k])
