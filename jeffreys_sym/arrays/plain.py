"""The nodes in plain SymPy, as a user gets them."""

from __future__ import annotations

from typing import Any

import sympy

from jeffreys_sym.arrays.covariances import BlockDeterminant, Entries, MatrixScalar
from jeffreys_sym.arrays.outer_products import GramDeterminant, GramMatrix, GramSlope
from jeffreys_sym.arrays.rows import RowSum
from jeffreys_sym.arrays.time_series import SeriesSum

OVER_ROWS = (sympy.Sum, GramDeterminant, GramSlope, BlockDeterminant, MatrixScalar)
"""The kinds of expression that make one number from all the rows."""
CORRELATED = (Entries, SeriesSum)
"""The nodes in which the rows are not independent."""


def written_out(expr: Any) -> Any:
    """With each determinant over scalar parameters written in its sums. One over a vector stays a node."""
    nodes = expr.atoms(GramDeterminant, GramSlope)
    forms = {node: node.written_out() for node in nodes if not node.gram.has_vectors}
    return expr.xreplace(forms) if forms else expr


def in_plain_sympy(expr: Any) -> Any:
    """As `written_out`, and with SymPy's own classes for sums and matrices."""
    expr = written_out(sympy.ImmutableMatrix(expr.tolist()) if isinstance(expr, GramMatrix) else expr)
    expr = expr.xreplace({node: node.written_out() for node in expr.atoms(SeriesSum)})
    while totals := expr.atoms(RowSum):  # An outer sum hides those inside it.
        expr = expr.xreplace({total: sympy.Sum(*total.args) for total in totals})
    return expr
