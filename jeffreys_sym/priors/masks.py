"""Moved to `domains/masks.py`."""

from jeffreys_sym.domains.masks import OPEN, Masks, open_parts

__all__ = ["OPEN", "Masks", "open_parts"]
