"""Integrals, sums and determinants as opaque functions of the parameters, so that the algebra skips them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

import sympy
from sympy import Basic, Expr, Symbol

from jeffreys_sym.arrays.covariances import BlockDeterminant
from jeffreys_sym.arrays.outer_products import GramDeterminant
from jeffreys_sym.arrays.plain import OVER_ROWS
from jeffreys_sym.arrays.rows import symbols_in

T = TypeVar("T", bound=Basic)
OPEN = (sympy.Integral, sympy.Determinant, *OVER_ROWS)
"""The kinds of expression that have no closed form."""
_DETERMINANTS = GramDeterminant | BlockDeterminant


def open_parts(expr: Basic) -> Iterator[Expr]:
    """The outermost parts of the expression that have no closed form."""
    if isinstance(expr, OPEN):
        yield expr
    else:
        for arg in expr.args:
            yield from open_parts(arg)


class Masks:
    """Stands an unknown function in for each open part. Its arguments are the parameters that the part uses."""

    def __init__(self, params: Iterable[Symbol]) -> None:
        self._params = tuple(params)
        self._calls: dict[Expr, Expr] = {}

    def of(self, part: Expr, positive: bool = False) -> Expr:
        """The function for a part. The first call for that part says whether it is known to be positive."""
        if part not in self._calls:
            assumptions = {"positive": True} if positive or isinstance(part, _DETERMINANTS) else {}
            function = sympy.Function(f"_open{len(self._calls)}", **assumptions)
            self._calls[part] = function(*(symbol for symbol in self._params if symbol in symbols_in(part)))
        return self._calls[part]

    def hide(self, expr: T) -> T:
        """With each open part, and whatever else was given to `of`, replaced by its function."""
        for part in open_parts(expr):
            self.of(part)
        hidden: T = expr.xreplace(self._calls)
        return hidden

    def show(self, expr: T) -> T:
        """With the open parts put back."""
        # A later part may hold the functions of earlier ones.
        back: dict[Expr, Expr] = {}
        for part, call in self._calls.items():
            back[call] = part.xreplace(back)
        shown: T = expr.xreplace(back)
        return shown
