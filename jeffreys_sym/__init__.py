"""Jeffreys' invariants, the Fisher metric and invariant priors, derived from a density."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jeffreys_sym.errors import (
    ConvergenceError,
    DivergentError,
    InputError,
    JeffreysError,
    NonRegularError,
    NoSuchPriorError,
    UnidentifiableError,
    UnsupportedError,
)

if TYPE_CHECKING:
    import jeffreys_sym.families as families
    from jeffreys_sym.lines import fit_line
    from jeffreys_sym.model import Model
    from jeffreys_sym.priors.groups import group_prior
    from jeffreys_sym.priors.prior import Prior
    from jeffreys_sym.results.formula import Formula
    from jeffreys_sym.results.verdict import Verdict

__all__ = [
    "ConvergenceError",
    "DivergentError",
    "Formula",
    "InputError",
    "JeffreysError",
    "Model",
    "NoSuchPriorError",
    "NonRegularError",
    "Prior",
    "UnidentifiableError",
    "UnsupportedError",
    "Verdict",
    "families",
    "fit_line",
    "group_prior",
]

# Loaded on first use, so that the command's --help does not wait for SymPy.
_HOMES = {
    "Formula": "results.formula",
    "Model": "model",
    "Prior": "priors.prior",
    "Verdict": "results.verdict",
    "fit_line": "lines",
    "group_prior": "priors.groups",
}


def __getattr__(name: str) -> Any:
    if name == "families":
        return import_module(f"{__name__}.families")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
