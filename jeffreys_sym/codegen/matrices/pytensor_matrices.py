"""A formula with matrices in PyTensor."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jeffreys_sym.codegen.matrices.traced import TracedMatrices
from jeffreys_sym.codegen.targets.pytensor import (
    PyTensorFunction,
    as_constant,
    as_tensor,
    imported_pytensor,
    pytensor_arguments,
)
from jeffreys_sym.numerics.spec import Spec


def to_pytensor(spec: Spec) -> Callable[..., Any]:
    return PyTensorMatrixFunction(spec)


class PyTensorMatrixFunction(TracedMatrices):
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
