"""Integrals, sums and determinants as opaque functions of the parameters, for quick algebra."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import sympy
from sympy import Expr, Symbol

OPEN = (sympy.Integral, sympy.Sum, sympy.Determinant)


def open_parts(expr: sympy.Basic) -> Iterator[Expr]:
    """The outermost ones."""
    if isinstance(expr, OPEN):
        yield expr
    else:
        for arg in expr.args:
            yield from open_parts(arg)


def per_row(term: Expr) -> Expr:
    """A term of a sum over the observations, with each constant of the design in place of its entry."""
    return term.replace(lambda e: isinstance(e, sympy.Indexed), lambda e: e.base.label)


class Masks:
    def __init__(self, params: Iterable[Symbol]) -> None:
        self._params = tuple(params)
        self._calls: dict[Expr, Expr] = {}

    def of(self, part: Expr, positive: bool = False) -> Expr:
        if part not in self._calls:
            function = sympy.Function(f"_open{len(self._calls)}", **({"positive": True} if positive else {}))
            self._calls[part] = function(*(symbol for symbol in self._params if part.has(symbol)))
        return self._calls[part]

    def hide(self, expr: Any) -> Any:
        return expr.xreplace({part: self.of(part) for part in open_parts(expr)})

    def show(self, expr: Any) -> Any:
        return expr.xreplace({call: part for part, call in self._calls.items()}) if self._calls else expr
