"""The former home of `integration.ends`."""

from jeffreys_sym.integration.ends import End, ends_of

__all__ = ["End", "ends_of"]
