"""A numeric function, or its source, for each target. Each module is imported when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jeffreys_sym.numerics.spec import Spec


def to_numpy(spec: Spec) -> Callable[..., Any]:
    """A broadcasting function that is accurate wherever its value is a float64."""
    from jeffreys_sym.codegen.targets.numpy import NumPyFunction

    return NumPyFunction(spec).function


def to_mpmath(spec: Spec, dps: int | None = None) -> Callable[..., Any]:
    """A function that is right to `dps` digits, or to mpmath's precision at the time of the call."""
    from jeffreys_sym.codegen.targets.mpmath import MpmathFunction

    return MpmathFunction(spec, dps)


def to_jax(spec: Spec) -> Callable[..., Any]:
    """A function for `jit`, `grad` and `vmap`. JAX must be in 64-bit mode when it is called."""
    from jeffreys_sym.codegen.targets.python import JaxFunction

    return JaxFunction(spec)


def to_pytensor(spec: Spec) -> Callable[..., Any]:
    """A function from tensor variables to a tensor variable."""
    from jeffreys_sym.codegen.targets.python import PyTensorFunction

    return PyTensorFunction(spec)


def to_python(spec: Spec, name: str) -> str:
    """A module that defines the function `name`, and imports only NumPy and SciPy."""
    from jeffreys_sym.codegen.targets.python import python_source

    return python_source(spec, name)


def to_stan(spec: Spec, name: str) -> str:
    """A `functions` block that defines `name`."""
    from jeffreys_sym.codegen.targets.stan import stan_source

    return stan_source(spec, name)
