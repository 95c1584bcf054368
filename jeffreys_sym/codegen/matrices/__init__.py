"""Exports of formulas that hold matrices: a regression's determinant, a design, a covariance or a series.

Such a formula becomes a short program of matrix operations. Whatever is computed entry by entry, such as a
weight or a kernel, is an ordinary export of the same target, so it has that export's accuracy and functions.
"""

from __future__ import annotations

from jeffreys_sym.arrays.outer_products import Gram
from jeffreys_sym.arrays.plain import CORRELATED
from jeffreys_sym.arrays.vectors import is_matrix, is_vector
from jeffreys_sym.numerics.spec import Spec


def has_matrices(spec: Spec) -> bool:
    """Whether the spec is for this package."""
    return any(is_vector(s) or is_matrix(s) for s in spec.symbols) or bool(spec.expr.has(Gram, *CORRELATED))
