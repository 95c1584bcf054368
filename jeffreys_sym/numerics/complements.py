"""Sums such as 1 + erf(x) and Γ(a) − Γ(a, x), written by the part that is left when their terms cancel.

No precision could follow such a difference far into the tail.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import sympy as sp

from jeffreys_sym.functions import FUNCTIONS

_COMPLEMENTS: dict[type, Callable[..., Sequence[tuple[sp.Expr, sp.Expr]]]] = {
    sp.tanh: lambda z: [(side, -2 * side / (1 + sp.exp(2 * side * z))) for side in (sp.S.One, -sp.S.One)],
    sp.atan: lambda z: [(sp.pi / 2, -sp.atan(1 / z))] if z.is_positive else [],
    **{call: rules.complements for call, rules in FUNCTIONS.items() if rules.complements},
}


@lru_cache(maxsize=1024)
def _complements_of(call: sp.Expr) -> Sequence[tuple[sp.Expr, sp.Expr]]:
    """A long sum holds the same few calls in hundreds of terms."""
    return _COMPLEMENTS[call.func](*call.args)


def by_complement(expr: sp.Expr) -> sp.Expr | None:
    """The sum without the terms that cancel the limit of one of its functions. None if it has no such terms."""
    terms = set(expr.args)
    for term in expr.args:
        factors = sp.Mul.make_args(term)
        for call in (factor for factor in factors if factor.func in _COMPLEMENTS):
            coefficient = sp.Mul(*(factor for factor in factors if factor is not call))
            for limit, rest in _complements_of(call):
                if all(-coefficient * part in terms for part in sp.Add.make_args(limit)):
                    cancelled = {term, *(-coefficient * part for part in sp.Add.make_args(limit))}
                    return sp.Add(*(terms - cancelled), coefficient * rest)
    return None
