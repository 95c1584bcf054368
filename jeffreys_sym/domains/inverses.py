"""Moved to `matrices.py`."""

from jeffreys_sym.domains.matrices import solution

__all__ = ["solution"]
