"""A call of a function in a plan, as a mantissa and an exponent that holds its growth."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions import FUNCTIONS
from jeffreys_sym.functions.contract import Scaled

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_SAME_NAME = "sin cos tan tanh asin acos atan atan2 asinh acosh atanh sign floor"
_PLAIN = {getattr(sp, op): op for op in _SAME_NAME.split()}


class MissingFunction(UnsupportedError):
    """There is no float64 form of a function."""


def lower_function(lower: Lowering, expr: sp.Expr) -> Scaled:
    """The mantissa and the exponent of a call. A special function's come from its family."""
    g, f = lower.graph, expr.func
    if f in _PLAIN:
        return g(_PLAIN[f], *map(lower, expr.args)), 0
    if f in (sp.Max, sp.Min):
        return reduce(lambda a, b: g(f.__name__.lower(), a, b), map(lower, expr.args)), 0
    if f is sp.Abs:
        value = lower.scaled(expr.args[0])
        return abs(value.mantissa), value.exponent
    if f is sp.ceiling:
        return -g("floor", -lower(expr.args[0])), 0
    if f is sp.Heaviside:
        x = lower(expr.args[0])
        return g.where(g("eq", x, 0), lower(expr.args[1]), g.where(g("lt", 0, x), 1, 0)), 0
    if f is sp.DiracDelta:
        return g.node(0), 0
    rule = FUNCTIONS[f].scaled if f in FUNCTIONS else None
    if rule is None or (found := rule(lower, *expr.args)) is None:
        raise MissingFunction(f"There is no float64 form of {expr}.", "Use to_numpy() or to_mpmath().")
    return found
