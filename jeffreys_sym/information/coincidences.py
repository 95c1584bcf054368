"""Divergences between laws with atoms, which are at one point for some values of the symbols only."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from itertools import product
from typing import Concatenate, ParamSpec

import sympy
from sympy import Expr

from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, is_empty, sign, solved_for_one
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.information.pairs import Pair
from jeffreys_sym.laws.law import Atom
from jeffreys_sym.steps import Step, Steps

P = ParamSpec("P")
Divergence = Callable[Concatenate[Pair, P], Derived]


def with_coincidences(derive: Divergence[P]) -> Divergence[P]:
    """`derive` matches atoms by how their points are written. This adds the cases where others meet."""

    @wraps(derive)
    def whole(pair: Pair, /, *args: P.args, **kwargs: P.kwargs) -> Derived:
        meetings = []
        for mine, theirs in product(pair.first.atoms, pair.second.atoms):
            if (together := _together(pair, mine.location, theirs.location)) is None:
                continue
            found = whole(together, *args, **kwargs)
            if together.ambient.symbols == pair.ambient.symbols:
                return found
            meetings.append((sympy.Eq(mine.location, theirs.location), found))
        apart = derive(pair, *args, **kwargs)
        live = [(where, found) for where, found in [*meetings, (sympy.true, apart)] if found.values]
        if not meetings or not live:
            return apart
        *first, (last, _) = [((found.values or ())[0], where) for where, found in live]
        value = sympy.Piecewise(*first, (last, True))
        cases = (Steps(Step("Case", "Where {0}:", inline=(where,)), found.steps) for where, found in meetings)
        conditions = sympy.Or(*(sympy.And(where, found.conditions) for where, found in live))
        return Derived(
            (value,), conditions, Steps(apart.steps, *cases), all(found.certain for _, found in live)
        )

    return whole


def _together(pair: Pair, mine: Expr, theirs: Expr) -> Pair | None:
    """The pair where two points are one, and written alike. `None` if they are so already, or never meet."""
    if mine == theirs:
        return None
    domain, values, side = pair.ambient, {}, sign(mine - theirs, pair.ambient)
    if side:
        return None
    if side is None:
        if (root := solved_for_one(mine - theirs, domain)) is None:
            raise UnsupportedError(
                f"We could not tell where the two laws' atoms at {mine} and {theirs} meet.",
                "Censor both laws at the same named bound.",
            )
        domain, values = domain.eliminating(*root), dict([root])
        if is_empty(domain):
            return None
    atoms = tuple(Atom(mine, atom.mass) if atom.location == theirs else atom for atom in pair.second.atoms)
    laws = (pair.first, replace(pair.second, atoms=atoms))
    first, second = (replace(law.xreplace(values), params=Domain(), known=domain) for law in laws)
    return Pair(first, second, Domain(), Domain(), domain, pair.scope, pair.one_family)
