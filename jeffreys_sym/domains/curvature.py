"""The scalar curvature of a Riemannian metric."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import sympy
from sympy import Expr, ImmutableMatrix, Symbol

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import Rat, total
from jeffreys_sym.domains.inverses import Rows, computed_from_entries
from jeffreys_sym.errors import UnsupportedError


def scalar_curvature(
    metric: ImmutableMatrix, inverse: ImmutableMatrix, symbols: Sequence[Symbol], domain: Domain
) -> Expr:
    """R = g^jk (∂_i Γ^i_jk − ∂_k Γ^i_ij + Γ^i_im Γ^m_jk − Γ^i_km Γ^m_ij), which is 2/r² on a sphere of radius r."""
    size, places = len(symbols), range(len(symbols))
    # Each open integral is an unknown function of the symbols while it is differentiated.
    open_parts = sorted(metric.atoms(sympy.Integral, sympy.Sum), key=sympy.default_sort_key)
    calls = {
        part: sympy.Function(f"_open{k}")(*(s for s in symbols if part.has(s)))
        for k, part in enumerate(open_parts)
    }

    def contracted(field: Field, rows: Rows) -> list[Rat]:
        g, g_inverse = rows[:size], rows[size:]
        variables = [max(field.symbols[symbol].gens) for symbol in symbols]
        slopes = {(i, j, k): field.diff(g[i][j], variables[k]) for i, j, k in product(places, repeat=3)}
        christoffel = {
            (i, j, k): field.reduce(
                total(g_inverse[i][m] * (slopes[m, j, k] + slopes[m, k, j] - slopes[j, k, m]) for m in places)
                / 2
            )
            for i, j, k in product(places, repeat=3)
        }
        trace = [total(christoffel[i, i, j] for i in places) for j in places]

        def ricci(j: int, k: int) -> Rat:
            linear = total(field.diff(christoffel[i, j, k], variables[i]) for i in places)
            crossed = total(christoffel[i, k, m] * christoffel[m, i, j] for i, m in product(places, repeat=2))
            along = total(trace[m] * christoffel[m, j, k] for m in places)
            return linear - field.diff(trace[j], variables[k]) + along - crossed

        pairs = [(j, k) for j in places for k in places if j <= k and g_inverse[j][k]]
        return [field.reduce(total(g_inverse[j][k] * ricci(j, k) * (1 if j == k else 2) for j, k in pairs))]

    if (found := computed_from_entries(metric.col_join(inverse).xreplace(calls), domain, contracted)) is None:
        raise UnsupportedError("The curvature is too large to write out.", "Fix some of the parameters.")
    shown = found[0].xreplace({call: part for part, call in calls.items()})
    return shown.replace(sympy.Derivative, lambda part, *by: part.diff(*by))
