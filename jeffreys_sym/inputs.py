"""The types of what a user may pass to the public methods."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Protocol, TypeAlias

from sympy import Basic, Symbol


class Sympifiable(Protocol):
    """Anything that SymPy accepts in place of an expression, as it does a `Formula`."""

    def _sympy_(self) -> Basic: ...


Expression: TypeAlias = str | float | Real | Basic | Sympifiable
"""A formula: text such as "exp(-r*x)", a number, a SymPy expression or a `Formula`."""

Name: TypeAlias = str | Symbol

Names: TypeAlias = Name | Iterable[Name]
"""One name, several in one text such as "mu, sigma", or a list of them."""

Ranges: TypeAlias = str | Basic | Sequence[str | Basic | tuple[Basic, ...]] | Mapping[Name, str | Basic]
"""Names with their ranges: text such as "mu real, sigma > 0", or SymPy symbols, inequalities and sets."""

Values: TypeAlias = Mapping[Name, Expression]
"""A formula for each of some names."""

Change: TypeAlias = str | Basic | Sequence[str | Basic | tuple[Name, Expression]] | Values
"""A change of parameters: text such as "m = a/b, k = a", SymPy equations, or a formula for each name."""
