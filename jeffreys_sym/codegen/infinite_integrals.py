"""Proofs that an integral or a sum is +∞ or -∞ at the numbers of one element of an array."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from jeffreys_sym.calculus.convergence import End, ImproperIntegral, convergence, ends_of
from jeffreys_sym.domains import Domain, sign
from jeffreys_sym.numerics.quadrature.problems import range_of

_WORK = 2_000
"""The prover's budget for one element. Most of the integrals that it is asked about are finite, only hard."""
_NEIGHBOURHOODS = (2**4, 2**16, 2**64)
"""A sign is sought within 1/n of a finite end, or beyond n at an infinite one, for each of these n in turn."""


def sign_if_infinite(expr: sp.Expr) -> int:
    """1 or -1 if an `Integral` or `Sum` with no free symbols is proved to be +∞ or -∞, and otherwise 0."""
    body, over = range_of(expr)
    if any(
        sign(span.high - span.low, over) != 1
        for span in over.ranges
        if not (span.high - span.low).is_positive
    ):
        return 0
    named = {span.symbol: sp.Dummy(real=True, integer=span.integer or None) for span in over.ranges}
    integral = ImproperIntegral(body.xreplace(named), over.xreplace(named), Domain())
    if convergence(integral, closed_forms=False, work=_WORK).holds is not False:
        return 0
    if found := _sign_but_for_zeros(integral.integrand, integral.over):
        return found
    if len(named) > 1:
        return 0
    # The integrand changes sign, so it must keep one and the same sign near every end that may diverge.
    ends = [end for end in ends_of(integral, *named.values()) if not end.converges]
    signs = {_sign_near(end, integral) for end in ends}
    return signs.pop() if len(signs) == 1 else 0


def _sign_but_for_zeros(expr: sp.Expr, over: Domain) -> int:
    """1 if the expression is never negative, -1 if it is never positive, and 0 if neither is proved."""
    if expr.is_Mul:
        return int(sp.prod(_sign_but_for_zeros(factor, over) for factor in expr.args))
    if expr.is_Pow and (expr.exp.is_even or _sign_but_for_zeros(expr.base, over) > 0):
        return 1
    return 1 if isinstance(expr, sp.Abs) else sign(expr, over) or 0


def _sign_near(end: End, integral: ImproperIntegral) -> int:
    if end.place is sp.nan:  # it stands for a pole that was not found
        return 0
    for n in _NEIGHBOURHOODS:
        inner = end.side * sp.S(n) if end.place.is_infinite else end.place - sp.Rational(end.side, n)
        low, high = (inner, end.place)[:: end.side]
        near = replace(integral.over[end.symbol], low=low, high=high, low_closed=False, high_closed=False)
        if found := _sign_but_for_zeros(integral.integrand, Domain((near,))):
            return found
    return 0
