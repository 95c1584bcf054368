"""Names for the integrals and sums that have no closed form, so that each is written out only once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sympy import Basic, Indexed, Integral, Sum, Symbol, default_sort_key

from jeffreys_sym.arrays.rows import RowSum
from jeffreys_sym.display.latex.caching import contents, holds
from jeffreys_sym.steps import Label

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


def _without_variable_names(integral: Basic) -> Basic:
    return integral.xreplace({own: Symbol(f"#{k}") for k, own in enumerate(integral.variables)})


def integral_names(exprs: Sequence[Basic]) -> dict[Basic, Label]:
    """A name for each open integral of the expressions. One integral that occurs once needs none."""
    found = [integral for expr in exprs for integral in _occurrences(expr)]
    if len(found) < 2:
        return {}
    shapes = {integral: _without_variable_names(integral) for integral in found}
    distinct = list(dict.fromkeys(shapes.values()))
    taken = {atom.name[0] for expr in exprs for atom in contents(expr)[1] if atom.is_Symbol}
    letter = next((letter for letter in _LETTERS if letter not in taken), "A")
    first = int(len(distinct) > 1)
    return {own: Label.of(letter, part=first + distinct.index(shape)) for own, shape in shapes.items()}


def integral_definitions(names: Mapping[Basic, Label]) -> list[tuple[Label, Basic]]:
    """Each name with one of its integrals, which differ only in the names of their variables."""
    return list({name: integral for integral, name in names.items()}.items())
