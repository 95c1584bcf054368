"""The name of a gradient."""

from jeffreys_sym.display.latex.matrix_notation import Gradient

__all__ = ["Gradient"]
