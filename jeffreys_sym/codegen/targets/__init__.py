"""The targets. Each is one file here, and one line below that registers it.

A target is a function `to_<target>(spec, ...)` that gives a callable, or source text. Its contract:

1. It takes the spec's symbols in order, under the names that `identifiers` gives them.
2. Its value is right to the accuracy that `docs/exports.md` states, or it is NaN or an error.
   Outside the ranges it is `spec.outside`, and a NaN parameter gives NaN.
3. Data that no parameters allow are an error that names the argument, wherever their values can be seen.
4. A function that it lacks raises `UnsupportedError` at export, not when it is called.
5. No text of the user's is executed or reaches the source, other than as an identifier.
6. Importing its file is cheap, and needs no optional library.

A target in float64 gets nearly all of this by printing a `Program` with a subclass of `ScalarPrinter` or
`ElementwisePrinter`, as `stan.py` does. A callable subclasses `Exported`, which reads its arguments.

A formula that holds matrices goes to the function of the same name in `codegen/matrices/<target>_matrices.py`. A
target with no such file refuses it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Concatenate, ParamSpec, TypeVar

from jeffreys_sym.codegen.matrices import has_matrices
from jeffreys_sym.codegen.targets import jax, mpmath, numpy, pytensor, python, r, stan
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.rounded_ends import compared_data, with_wide_atoms
from jeffreys_sym.numerics.spec import Spec

P = ParamSpec("P")
T = TypeVar("T")


def _registered(export: Callable[Concatenate[Spec, P], T]) -> Callable[Concatenate[Spec, P], T]:
    @wraps(export)
    def dispatch(spec: Spec, /, *args: P.args, **keywords: P.kwargs) -> T:
        chosen = _with_matrices(export.__name__) if has_matrices(spec) else export
        expr, conditions = (with_wide_atoms(part, spec.known) for part in (spec.expr, spec.conditions))
        compared = frozenset(compared_data(spec.expr, spec.known))
        return chosen(replace(spec, expr=expr, conditions=conditions, compared=compared), *args, **keywords)

    return dispatch


def _with_matrices(name: str) -> Callable[..., Any]:
    module = f"jeffreys_sym.codegen.matrices.{name.removeprefix('to_')}_matrices"
    if find_spec(module) is None:
        raise UnsupportedError(
            f"{name}() cannot write a formula with matrices.", "Use to_numpy() or to_python()."
        )
    export: Callable[..., Any] = getattr(import_module(module), name)
    return export


to_jax = _registered(jax.to_jax)
to_mpmath = _registered(mpmath.to_mpmath)
to_numpy = _registered(numpy.to_numpy)
to_pytensor = _registered(pytensor.to_pytensor)
to_python = _registered(python.to_python)
to_r = _registered(r.to_r)
to_stan = _registered(stan.to_stan)
