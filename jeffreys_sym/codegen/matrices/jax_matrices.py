"""A formula with matrices in JAX."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from jeffreys_sym.codegen.matrices.traced import TracedMatrices
from jeffreys_sym.codegen.targets.jax import JaxFunction, imported_jax, jax_arguments
from jeffreys_sym.numerics.spec import Spec


def to_jax(spec: Spec) -> Callable[..., Any]:
    return JaxMatrixFunction(spec)


class JaxMatrixFunction(TracedMatrices):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._jax = jax = imported_jax()
        from jeffreys_sym.codegen.matrices import jax_algebra

        self._program, function = self._compile(JaxFunction, jax_algebra.OPERATIONS, {"np": jax.numpy})
        self._kind = self._program.result.kind
        # A known covariance is factorised while the caller's jit traces, and so only once. A size must be known.
        self._is_eager = bool(self._program.known_covariances) or spec.observations is None
        self._function = function if self._is_eager else jax.jit(function)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        jax = self._jax
        values, tables = self._values(args, keywords)
        concrete, arrays = jax_arguments(jax, values, self.names)
        _, count = self._sizes([array.shape for array in arrays])
        self._refuse_mistakes(self._program, concrete, tables)
        for k in self._with_rows:
            arrays[k] = arrays[k] if arrays[k].ndim else jax.numpy.full(count, arrays[k])
        with jax.ensure_compile_time_eval() if self._is_eager else nullcontext():
            return self._at_points(jax.numpy.vectorize, arrays)
