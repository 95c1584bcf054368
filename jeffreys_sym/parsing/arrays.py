"""Formulas for one row of a table, which may hold `X @ beta`, `t[i]` and `C[i, j]`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sympy
from sympy import Expr, Symbol
from sympy.matrices.expressions.matexpr import MatrixElement

from jeffreys_sym.arrays.vectors import Predictor, is_matrix, is_vector
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing.expressions import checked_value, read_expression
from jeffreys_sym.parsing.reader import Reader
from jeffreys_sym.parsing.scope import Scope
from jeffreys_sym.parsing.syntax import Text
from jeffreys_sym.parsing.writing import write_text


def read_row_formula(source: Any, scope: Scope, indices: Sequence[Symbol], role: str) -> tuple[Expr, Scope]:
    """Read a formula in which the `indices` may pick entries. The scope comes back with the new arrays."""
    inner = scope.extended(indices)
    if isinstance(source, sympy.MatMul):
        source = " @ ".join(map(write_text, source.args))
    elif isinstance(source, sympy.Basic) and source.has(sympy.Indexed, MatrixElement):
        source = write_text(source)
    if isinstance(source, str):
        text = Text(source, role)
        reader = Reader(text, inner.symbols)
        reader.indices, reader.new_arrays = frozenset(index.name for index in indices), True
        with reader.guarded():
            value = checked_value(reader.whole(text.parse()), role)
        inner = inner.extended(reader.symbols)
    else:
        value, inner = read_expression(source, inner)
    _refuse_bare_arrays(value, role)
    outer = {own: user for own, user in inner.outer.items() if own not in indices}
    return value, Scope.of((s for s in inner.symbols.values() if s not in indices), outer)


def _refuse_bare_arrays(value: Expr, role: str) -> None:
    rest = value.xreplace({part: sympy.Dummy() for part in value.atoms(Predictor, sympy.Indexed)})
    for symbol in sorted(rest.free_symbols, key=str):
        if is_vector(symbol) or is_matrix(symbol):
            raise InputError(
                f"{symbol} is a {'vector' if is_vector(symbol) else 'matrix'}, and {role} uses it as a number.",
                "Give the number another name.",
            )
