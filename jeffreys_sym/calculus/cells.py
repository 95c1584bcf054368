"""Import these from `jeffreys_sym.domains.cells`."""

from jeffreys_sym.domains.cells import Cell, split

__all__ = ["Cell", "split"]
