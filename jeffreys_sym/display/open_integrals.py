"""Names for the integrals and sums that have no closed form, so that each is written out only once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from sympy import Basic, Indexed, Integral, Sum, Symbol, default_sort_key

from jeffreys_sym.arrays.rows import RowSum
from jeffreys_sym.display.latex.caching import contents, holds

# I and J would be taken for a divergence, a Jacobian or a Bessel function.
_LETTERS = "AQRSTUVW"


def _occurrences(expr: Basic) -> Iterator[Basic]:
    """The outermost open integrals and sums. One that differs from row to row cannot be named by a letter."""
    if isinstance(expr, Integral | Sum) and not isinstance(expr, RowSum):
        if not any(isinstance(symbol, Indexed) for symbol in expr.free_symbols) or holds(expr, RowSum):
            yield expr
    elif holds(expr, Integral, Sum) and not (hasattr(expr, "bound_symbols") or isinstance(expr, RowSum)):
        for arg in sorted(expr.args, key=default_sort_key) if expr.is_Add or expr.is_Mul else expr.args:
            yield from _occurrences(arg)


def integral_names(exprs: Sequence[Basic]) -> dict[Basic, Symbol]:
    """A name for each open integral of the expressions. It is empty unless one of them occurs twice."""
    counts = Counter(integral for expr in exprs for integral in _occurrences(expr))
    if max(counts.values(), default=0) < 2:
        return {}
    taken = {atom.name[0] for expr in exprs for atom in contents(expr)[1] if atom.is_Symbol}
    letter = next((letter for letter in _LETTERS if letter not in taken), "integral")
    marks = [f"_{k + 1}" for k in range(len(counts))] if len(counts) > 1 else [""]
    return {integral: Symbol(letter + mark) for integral, mark in zip(counts, marks, strict=True)}
