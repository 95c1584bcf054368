"""A derivation made once for each branch of a `Piecewise`, so that no atom and no edge is lost."""

from __future__ import annotations

from collections.abc import Callable, Collection

import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, assuming, is_empty
from jeffreys_sym.domains.branches import branches
from jeffreys_sym.steps import Step, Steps


def by_branches(
    expr: Expr, variables: Collection[Symbol], ambient: Domain, derive: Callable[[Expr, Domain], Derived]
) -> Derived:
    """One value, derived on each branch whose condition is free of the variables. `ambient` has the others."""
    cases = [
        (branch.condition, derive(branch.expr, _where(branch.condition, ambient)))
        for branch in branches(expr, variables)
    ]
    finite = [(condition, found) for condition, found in cases if found.values is not None]
    if len(cases) == 1 or not finite:
        return cases[0][1]
    values = [(found.values[0], condition) for condition, found in finite if found.values]
    conditions = sympy.Or(*(sympy.And(condition, found.conditions) for condition, found in finite))
    if len(finite) == len(cases) and len({found.conditions for _, found in cases}) == 1:
        conditions = finite[0][1].conditions
    steps = (
        Steps(Step("Case", "Where {0}.", inline=(condition,)), found.steps) for condition, found in cases
    )
    value = sympy.Piecewise(*values[:-1], (values[-1][0], S.true))
    return Derived((value,), conditions, Steps(*steps), all(found.certain for _, found in finite))


def _where(condition: Boolean, ambient: Domain) -> Domain:
    """The interior of a branch. One that has none, as x ≥ c where x ≤ c, is derived for all values."""
    weak = (c for c in sympy.And.make_args(condition) if isinstance(c, sympy.Ge | sympy.Le))
    real = [gap for c in weak if not (gap := c.gts - c.lts).is_integer]
    interior = assuming(ambient, condition).where(real)
    return ambient if condition is S.true or is_empty(interior) else interior
