"""Formulas with matrices in JAX and PyTensor, which differentiate the program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from jeffreys_sym.codegen.matrices.matrix_arguments import MatrixExported
from jeffreys_sym.codegen.targets.jax import JaxFunction, imported_jax, jax_arguments
from jeffreys_sym.codegen.targets.pytensor import (
    PyTensorFunction,
    as_constant,
    as_tensor,
    imported_pytensor,
    pytensor_arguments,
)
from jeffreys_sym.numerics.spec import Spec


def to_jax(spec: Spec) -> Callable[..., Any]:
    return JaxMatrixFunction(spec)


def to_pytensor(spec: Spec) -> Callable[..., Any]:
    return PyTensorMatrixFunction(spec)


class _Traced(MatrixExported):
    _function: Callable[..., Any]

    def _at_points(self, vectorize: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        """The function is written for one point, and the library maps it over any others."""
        if all(array.ndim == axes for array, axes in zip(arrays, self._axes, strict=True)):
            return self._function(*arrays)
        cores = (
            "(" + ",".join(f"a{k}_{axis}" for axis in range(axes)) + ")" for k, axes in enumerate(self._axes)
        )
        result = {"scalar": "()", "column": "(r)", "matrix": "(r,c)"}[self._kind]
        return vectorize(self._function, signature=f"{','.join(cores)}->{result}")(*arrays)

    _kind: str


class JaxMatrixFunction(_Traced):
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


class PyTensorMatrixFunction(_Traced):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._pt = pt = imported_pytensor()

        def preconditioner(design: Any) -> Any:
            size = design.shape[1]
            r = pt.linalg.qr(pt.concatenate([as_constant(design), pt.zeros((size, size))]), mode="economic")[
                1
            ]
            return as_constant(triangular(r, pt.eye(size)))

        def solve(lower: Any, matrix: Any) -> Any:
            return triangular(lower.T, triangular(lower, matrix, lower=True))

        def cholesky(matrix: Any) -> Any:
            return pt.linalg.cholesky(matrix, check_finite=False, on_error="nan")

        triangular = partial(pt.linalg.solve_triangular, b_ndim=2, check_finite=False)
        operations: dict[str, Callable[..., Any]] = {
            "real": as_tensor,
            "width": lambda design: as_tensor(design.shape[1]),
            "whole_number": lambda count: pt.as_tensor(count).astype("int64"),
            "indices": lambda count: as_tensor(pt.arange(count) + 1),
            "stack": lambda *entries: pt.stack(entries),
            "beside": lambda *blocks: pt.concatenate(blocks, axis=1),
            "above": lambda *blocks: pt.concatenate(blocks),
            "cholesky": cholesky,
            "solve": solve,
            "inverse": lambda lower: solve(lower, pt.eye(lower.shape[0])),
            "preconditioner": preconditioner,
            "unless_spoilt": lambda loss, most, value: pt.switch(as_constant(loss) < most, value, np.nan),
            "if_admitted": lambda gate, value: pt.switch(pt.eq(gate, 1), value, gate),
        }
        self._program, self._function = self._compile(PyTensorFunction, operations, {"np": pt})
        self._kind = self._program.result.kind

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        pt, (values, tables) = self._pt, self._values(args, keywords)
        concrete, tensors = pytensor_arguments(values, self.names)
        _, count = self._sizes([tensor.type.shape for tensor in tensors])
        self._refuse_mistakes(self._program, concrete, tables)
        lengths = (tensors[k].shape[-self._axes[k]] for k in self._with_rows if tensors[k].ndim)
        count = next(lengths, count)
        for k in self._with_rows:
            tensors[k] = tensors[k] if tensors[k].ndim else pt.full((count,), tensors[k])
        return self._at_points(pt.vectorize, tensors)
