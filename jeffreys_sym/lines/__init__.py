"""Posteriors of a straight line with errors in both variables."""

from jeffreys_sym.lines.fit import LineFit, fit_line
from jeffreys_sym.lines.marginals import Marginal

__all__ = ["LineFit", "Marginal", "fit_line"]
