"""Import these from `jeffreys_sym.domains`."""

from jeffreys_sym.domains import assuming as with_conditions
from jeffreys_sym.domains import log_of, simplified

__all__ = ["log_of", "simplified", "with_conditions"]
