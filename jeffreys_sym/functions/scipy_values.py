"""The functions of `scipy.special`, which is slow to import, and which most derivations never need."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType

from jeffreys_sym.numerics.wide import Array, Wide, elementwise

TINY = 1e-280
"""Below this a float has lost digits to underflow, or soon will."""


def scipy_special() -> ModuleType:
    """The module, which is imported at the first call."""
    import scipy.special

    return scipy.special  # type: ignore[no-any-return]


def in_scipy(name: str) -> Callable[..., Array]:
    """One of its functions, on floats."""
    return lambda *args: getattr(scipy_special(), name)(*args)


def from_scipy(name: str) -> Callable[..., Wide]:
    """One whose values fit in floats, on wide numbers."""
    return elementwise(in_scipy(name))
