"""Import this from `jeffreys_sym.laws.marginalising`."""

from jeffreys_sym.laws.marginalising import marginalised

__all__ = ["marginalised"]
