"""Differences such as log Γ(r + k) − log Γ(r), which cancel at a large r unless each is computed as one.

They stand in the long tail of a sum, and in the likelihood of counts that are hardly overdispersed.
"""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.regrouping import with_ratios

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_STIRLING_FROM = 300
"""From here on, two terms of Stirling's series are exact to rounding."""


def in_log_gammas(expr: sp.Expr) -> sp.Expr:
    """With the log of each beta function written in log Γ."""
    logs = {log: log.args[0].args for log in expr.atoms(sp.log) if isinstance(log.args[0], sp.beta)}
    return expr.xreplace(
        {log: sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b) for log, (a, b) in logs.items()}
    )


def first_difference(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(c, a, b) for terms c (log Γ(a) - log Γ(b)) of a sum, where a symbol can make both large and cancels in a - b."""
    pairs = (term.as_coeff_Mul() for term in sp.Add.make_args(expr))
    calls = [(c, f.args[0]) for c, f in pairs if isinstance(f, sp.loggamma)]
    found = [
        (c, a, b)
        for (c, a), (other, b) in combinations(calls, 2)
        if c == -other and len(a.free_symbols | b.free_symbols) > len((a - b).free_symbols)
    ]

    def size_of_gap(difference: tuple[sp.Expr, sp.Expr, sp.Expr]) -> tuple[bool, bool, int]:
        """A variable of summation, which is a dummy, grows largest. A count is likelier to be small than a shape."""
        gap = difference[1] - difference[2]
        return gap.has(sp.Dummy), not gap.is_integer, len(gap.free_symbols)

    return min(found, key=size_of_gap, default=None)


def with_differences(lower: Lowering, expr: sp.Expr) -> Node | None:
    """The sum with each difference as one, or `None` if it has none."""
    differences = []
    while (found := first_difference(expr)) is not None:
        c, a, b = found
        if lower.depth and min(lower(a).sign, lower(b).sign) <= 0:
            break
        differences.append(lower(c) * _difference(lower(a), lower(b), lower(a - b)))
        expr = expr - c * sp.loggamma(a, evaluate=False) + c * sp.loggamma(b, evaluate=False)
    if not differences:
        return None
    if not lower.depth:  # the same large argument cancels in r (log r − log(r + m))
        expr = expr.replace(lambda e: e.is_Add and all(map(_is_signed_log, e.args)), with_ratios)
    return lower(expr) + lower.graph.sum(differences)


def _is_signed_log(term: sp.Expr) -> bool:
    return isinstance(term.as_coeff_Mul()[1], sp.log)


def _difference(a: Node, b: Node, gap: Node) -> Node:
    """log Γ(a) - log Γ(b), by Stirling's formula with its largest terms cancelled where both are large."""
    g = a.graph
    leading = (a - 0.5) * g("log1p", gap / b) + gap * (g("log", b) - 1)
    far = leading + (1 / a - 1 / b) / 12 - (a**-3 - b**-3) / 360
    return g.where(g("lt", _STIRLING_FROM, g("min", a, b)), far, g("lgamma", a) - g("lgamma", b))
