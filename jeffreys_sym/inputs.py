"""The types of what a user may pass to the public methods, and the checks that several of them share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from numbers import Integral, Real
from typing import Any, Protocol, TypeAlias

from sympy import Basic, Symbol

from jeffreys_sym.errors import InputError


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


def require_one_order(columns: Mapping[str, Any]) -> None:
    """Refuse pandas objects with one index in two orders. Pandas would pair them by label, and we by position."""
    indexed = [(n, c.index) for n, c in columns.items() if hasattr(getattr(c, "index", None), "equals")]
    for (first, index), (second, other) in combinations(indexed, 2):
        if len(index) == len(other) and not index.equals(other) and index.isin(other).all():
            raise InputError(
                f"{first} and {second} have the same index in different orders.",
                f"Pair them by label with {second}.loc[{first}.index], or by position with {second}.to_numpy().",
            )


def shape_of_draws(size: int | tuple[int, ...]) -> tuple[int, ...]:
    """The `size` of a random sample, as a shape."""
    shape = size if isinstance(size, tuple) else (size,)
    if not all(isinstance(length, Integral) and length >= 0 for length in shape):
        raise InputError(f"size is {size!r}.", "Give a whole number of draws.")
    return shape
