"""The form in which the lowering keeps a value."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from jeffreys_sym.numerics.graph import Node


class SingularPlace(NamedTuple):
    """A value of a symbol, inside its range, at which an operation divides by zero or the like."""

    symbol: sp.Symbol
    point: sp.Expr


class Scaled(NamedTuple):
    """The value mantissa * exp(exponent). The exponent is still symbolic, so it can cancel against another."""

    mantissa: Node
    exponent: sp.Expr = sp.S.Zero
    poles: tuple[SingularPlace, ...] = ()
    """Places at which these operations fail, and a larger expression may have a limit."""
