"""Numeric values, integrals and sums of SymPy expressions, independent of the symbolic engine."""

from jeffreys_sym.numerics.quadrature.interface import (
    Estimate,
    evaluate,
    means,
    scaled_estimate,
    score_products,
)
from jeffreys_sym.numerics.quadrature.negativity import negative_at
from jeffreys_sym.numerics.quadrature.problems import within_reason

__all__ = [
    "Estimate",
    "evaluate",
    "means",
    "negative_at",
    "scaled_estimate",
    "score_products",
    "within_reason",
]
