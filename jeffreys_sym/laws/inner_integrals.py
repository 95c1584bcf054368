"""Closed forms for the integrals and sums that stand inside a declared formula."""

from __future__ import annotations

from itertools import product

import sympy
from sympy import Expr, S

from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import Domain, Range, at_least, is_differentiable, symbol_for
from jeffreys_sym.domains.simplifying import without_settled_cases
from jeffreys_sym.laws.theta_series import without_cancellation

# An integral that the engine closes at all closes quickly, and a model should not wait long for one that does not.
MOST_WORK = 8_000


def with_inner_closed(expr: Expr, domain: Domain) -> Expr:
    """The expression with each integral or sum replaced that has a closed form on all of the domain.

    Cases that the domain settles go first, since they would hide the integrals inside them.
    """
    expr = without_settled_cases(expr, domain)
    if not expr.has(sympy.Integral, sympy.Sum) or isinstance(expr, sympy.Piecewise):
        return expr
    if not isinstance(expr, sympy.Integral | sympy.Sum):
        return expr.func(*(with_inner_closed(arg, domain) for arg in expr.args))
    *inner, (variable, low, high) = expr.limits
    discrete = isinstance(expr, sympy.Sum)
    # The engine takes a range whose ends are crossed to be empty, whereas an integral changes its sign.
    if not discrete and not at_least(high, low, domain):
        return expr
    own = symbol_for(f"{variable.name}_{len(domain.ranges)}_inner", low, high, discrete)
    over = Domain((Range(own, low, high, discrete),))
    body = expr.func(expr.function, *inner) if inner else expr.function
    body = body.subs(variable, own)
    for start, end in product(_extremes(low, sympy.Max), _extremes(high, sympy.Min)):
        body = without_settled_cases(body, domain + Domain((Range(own, start, end, discrete),)))
    body = with_inner_closed(body, domain + over)
    closed = None if body.has(sympy.Integral, sympy.Sum) else _closed(body, over, domain)
    if closed is not None:
        return closed
    whole = expr.func(body.subs(own, variable), (variable, low, high))
    return without_cancellation(whole, domain) if isinstance(whole, sympy.Sum) else whole


def _extremes(end: Expr, kind: type) -> tuple[Expr, ...]:
    """A variable below min(a, b) is below each of a and b, which is easier to reason from."""
    return tuple(end.args) if end.func is kind else (end,)


def _closed(body: Expr, over: Domain, domain: Domain) -> Expr | None:
    with allowance(MOST_WORK):
        found = integrals([Definition(body, [S.One], over)], domain)
    if (
        found.values is None
        or found.conditions is not S.true
        or found.values[0].has(sympy.Integral, sympy.Sum)
    ):
        return None
    # The metric needs derivatives, and an integral is better than a function whose derivatives we lack.
    return found.values[0] if is_differentiable(found.values[0], domain) else None
