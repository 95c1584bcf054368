"""What JAX and PyTensor share for a formula with matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from jeffreys_sym.codegen.matrices.matrix_arguments import MatrixExported


class TracedMatrices(MatrixExported):
    """A function of a library's own arrays, which that library differentiates."""

    _function: Callable[..., Any]
    _kind: str

    def _at_points(self, vectorize: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        """The function is written for one point, and the library maps it over any others."""
        if all(array.ndim == axes for array, axes in zip(arrays, self._axes, strict=True)):
            return self._function(*arrays)
        cores = (
            "(" + ",".join(f"a{k}_{axis}" for axis in range(axes)) + ")" for k, axes in enumerate(self._axes)
        )
        result = {"scalar": "()", "column": "(r)", "matrix": "(r,c)"}[self._kind]
        return vectorize(self._function, signature=f"{','.join(cores)}->{result}")(*arrays)
