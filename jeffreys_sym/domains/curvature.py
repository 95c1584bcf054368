"""The scalar curvature of a Riemannian metric."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, combinations_with_replacement, product
from typing import TypeVar

import sympy
from sympy import Expr, ImmutableMatrix, Symbol

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat, total
from jeffreys_sym.domains.matrices import Rows, computed_from_entries

Value = TypeVar("Value", Rat, Expr)
# With more open integrals, the formula multiplied out has thousands of terms, and the contraction is the shorter.
_MOST_OPEN_PARTS = 2


def scalar_curvature(
    metric: ImmutableMatrix, inverse: ImmutableMatrix, symbols: Sequence[Symbol], domain: Domain
) -> Expr:
    """The curvature, which is 2/r² on a sphere of radius r. A large one stays a sum of products."""
    size = len(symbols)
    # Each open integral is an unknown function of the symbols while it is differentiated.
    open_parts = sorted(metric.atoms(sympy.Integral, sympy.Sum), key=sympy.default_sort_key)
    calls = {
        part: sympy.Function(f"_open{k}")(*(s for s in symbols if part.has(s)))
        for k, part in enumerate(open_parts)
    }
    both = metric.col_join(inverse).xreplace(calls)

    def simplified(field: Field, rows: Rows) -> list[Rat]:
        variables = [max(field.symbols[symbol].gens) for symbol in symbols]
        found = _contraction(
            rows[:size], rows[size:], lambda value, k: field.diff(value, variables[k]), total
        )
        return [field.reduce(found)]

    found = computed_from_entries(both, domain, simplified) if len(calls) <= _MOST_OPEN_PARTS else None
    if found is None:
        rows = both.tolist()
        found = [_contraction(rows[:size], rows[size:], lambda value, k: value.diff(symbols[k]), _added)]
    back = {call: part for part, call in calls.items()}
    slopes = {
        own: back[own.expr].diff(*own.variables)
        for own in found[0].atoms(sympy.Derivative)
        if own.expr in back
    }
    return found[0].xreplace(back | slopes)


def _added(terms: list[Expr]) -> Expr:
    return sympy.Add(*terms)


def _contraction(
    g: Sequence[Sequence[Value]],
    inverse: Sequence[Sequence[Value]],
    slope: Callable[[Value, int], Value],
    add: Callable[[list[Value]], Value],
) -> Value:
    """R = g^ik g^jl R_ijkl, from Christoffel's symbols of the first kind, so that the inverse is never differentiated.

    R_ijkl = (∂_j ∂_k g_il + ∂_i ∂_l g_jk − ∂_i ∂_k g_jl − ∂_j ∂_l g_ik)/2 + g^mn (Γ_mjk Γ_nil − Γ_mjl Γ_nik).
    """
    places = range(len(g))
    first = {(i, j, k): slope(g[i][j], k) for i, j, k in product(places, repeat=3)}
    christoffel = {(m, j, k): (first[m, j, k] + first[m, k, j] - first[j, k, m]) / 2 for m, j, k in first}

    def riemann(i: int, j: int, k: int, h: int) -> Value:
        second = slope(first[i, h, j] - first[j, h, i], k) + slope(first[j, k, i] - first[i, k, j], h)
        products: list[Value] = [
            inverse[m][n]
            * (christoffel[m, j, k] * christoffel[n, i, h] - christoffel[m, j, h] * christoffel[n, i, k])
            for m, n in product(places, repeat=2)
        ]
        return add([second / 2, *products])

    # By the symmetries of R_ijkl, each pair of planes is needed once.
    return add(
        [
            area * riemann(i, j, k, h) * (2 if (i, j) == (k, h) else 4)
            for (i, j), (k, h) in combinations_with_replacement(combinations(places, 2), 2)
            if (area := inverse[i][k] * inverse[j][h] - inverse[i][h] * inverse[j][k]) != 0
        ]
    )
