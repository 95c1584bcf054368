"""The value of a covariance at a distance of 0, where its formula may be 0/0 or 0·∞, as Matérn's is."""

from __future__ import annotations

from collections.abc import Mapping

import sympy
from sympy import Expr, Indexed, S, Symbol

from jeffreys_sym.arrays.rows import split_constant
from jeffreys_sym.domains import Domain, limit
from jeffreys_sym.errors import InputError
from jeffreys_sym.functions.leading_terms import with_leading_terms

_NOT_FINITE = (S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity)
Places = Mapping[Expr, Expr]
"""For each coordinate of row j, such as t[j] or j itself, that of row i."""


def with_zero_distances(entry: Expr, indices: tuple[Symbol, Symbol], domain: Domain) -> Expr:
    """The formula for entry (i, j), with a case that holds the limit wherever a part of it needs one."""
    row, column = indices
    own = [e for e in sympy.ordered(entry.atoms(Indexed)) if e.indices == (column,)]
    coordinates = {e: e.base[row] for e in own}
    groups = [*({e: coordinates[e]} for e in own), coordinates, {column: row}]

    def with_cases(expr: Expr) -> Expr:
        """Each case goes around the smallest part that has a limit."""
        if not expr.has(column) or expr.is_Indexed or not expr.args or expr.is_Relational:
            return expr
        whole = expr.func(*map(with_cases, expr.args))
        for places in groups if isinstance(expr, Expr) and not expr.has(sympy.Piecewise) else ():
            if _has_no_value(whole, places):
                scale, rest = split_constant(expr, column)
                if (found := _limit(rest, places, domain)) is not None:
                    is_zero = sympy.And(*(sympy.Eq(first, second) for second, first in places.items()))
                    whole = scale * sympy.Piecewise(
                        (found, is_zero), (split_constant(whole, column)[1], True)
                    )
        return whole

    if S((entry := with_cases(entry)).xreplace({column: row})).has(*_NOT_FINITE):
        raise InputError(
            "The covariance has no value at i = j, and we found no finite limit there.",
            "Give its value at a distance of 0, as in ifelse(t[i] == t[j], s^2, ...).",
        )
    return entry


def _has_no_value(expr: Expr, places: Places) -> bool:
    """Whether the formula, or a part of it that no case guards, is infinite or undefined at these places."""
    if S(expr.xreplace(places)).has(*_NOT_FINITE):
        return True
    return (
        isinstance(expr, Expr) and not expr.is_Piecewise and any(_has_no_value(a, places) for a in expr.args)
    )


def _limit(expr: Expr, places: Places, domain: Domain) -> Expr | None:
    """The finite limit as row j nears row i, unless it depends on the direction."""
    distance = sympy.Dummy(positive=True)
    direction = [S.One, *(sympy.Dummy(positive=True) for _ in range(len(places) - 1))]
    near = {
        second: places[second] - share * distance for second, share in zip(places, direction, strict=True)
    }
    names = {e: sympy.Dummy(**e.base.label.assumptions0) for e in sympy.ordered(expr.atoms(Indexed))}
    plain = with_leading_terms(expr.xreplace(near).xreplace(names), distance, S.Zero)
    ambient = domain + Domain.assumed(sympy.ordered(plain.free_symbols - {*domain.symbols}))
    found = limit(plain, distance, S.Zero, -1, ambient)
    if found is None or found.atoms(sympy.Dummy) - {*names.values()} or _has_no_value(found, {}):
        return None
    return found.xreplace({name: e for e, name in names.items()})
