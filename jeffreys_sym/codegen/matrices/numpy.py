"""The NumPy function of a formula with matrices. Where float64 loses too much, it turns to higher precision."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.vectors import is_square
from jeffreys_sym.codegen.arguments import Shape, as_floats
from jeffreys_sym.codegen.matrices import blas
from jeffreys_sym.codegen.matrices.arguments import MatrixExported, require_definite, require_symmetric
from jeffreys_sym.codegen.matrices.precise import NotAdmitted, PreciseFunction
from jeffreys_sym.codegen.targets.numpy import NumPyFunction
from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.plan.planning import LOG_TOLERANCE, LOOSE_TOLERANCE
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

COVARIANCE_TOLERANCE = 1e-8
"""Kernels are often ill-conditioned, and higher precision is too slow to be the rule for them."""
_UNIT = 2.0**-53
_MOST_PRECISE_ROWS, _MOST_PRECISE_WORK = 60, 5e6
"""For a covariance, and for rows × columns² of a design: they keep a call in higher precision to seconds."""
_CHUNK = 2**15
"""Entries of designs at a time, when there are many points."""
_CLEARLY_INDEFINITE = 1e-9
"""A matrix that this share of its diagonal does not make positive definite did not fail by rounding."""


def to_numpy(spec: Spec) -> Callable[..., Any]:
    return MatrixFunction(spec)


class MatrixFunction(MatrixExported):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._export = cache(NumPyFunction)
        self._has_covariance = bool(spec.expr.has(Entries))
        self._is_log = float(spec.outside) == -math.inf and not self._sides
        self._is_divergence = float(spec.unmet) == math.inf
        self._squares = [k for k, symbol in enumerate(spec.symbols) if is_square(symbol)]
        self._factors: list[tuple[Array, Array]] = []
        own = {"admit": _admit, "known_cholesky": self._known_cholesky, "covariance_cholesky": self._cholesky}
        self._program, self._at_point = self._compile(
            self._export, blas.OPERATIONS | own, {"np": np}, guarded=False
        )

    @cached_property
    def _at_points(self) -> Callable[..., Any]:
        own = {"predictor": blas.predictor}
        return self._compile(self._export, own, {"np": np}, guarded=False, has_points=True)[1]

    @cached_property
    def _precise(self) -> PreciseFunction:
        return PreciseFunction(self.spec, in_floats=self._export)

    def _cholesky(self, matrix: Array) -> Array:
        lower = blas.cholesky(matrix)
        if math.isnan(lower[-1, -1]) and np.isfinite(matrix).all():
            margin = _CLEARLY_INDEFINITE * np.diag(np.abs(matrix.diagonal()))
            if math.isnan(blas.cholesky(matrix + margin)[-1, -1]):
                raise NotAdmitted(float(self.spec.outside))
        return lower

    def _known_cholesky(self, matrix: Array) -> Array:
        """Comparing a matrix with the last ones costs far less than to factorise it again."""
        for known, lower in self._factors:
            if np.array_equal(known, matrix):
                return lower
        if math.isnan((lower := blas.cholesky(matrix))[-1, -1]) and np.isfinite(matrix).all():
            require_definite(matrix, "The known covariance")
        self._factors = [(matrix.copy(), lower), *self._factors][: len(self._program.known_covariances)]
        return lower

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        values, tables = self._values(args, keywords)
        arrays = list(map(as_floats, values, self.names))
        points, count = self._sizes([array.shape for array in arrays])
        for k in self._with_rows:
            arrays[k] = arrays[k] if arrays[k].ndim else np.full(count, arrays[k])
        for k in self._squares:
            require_symmetric(arrays[k], self.names[k])
        if self._unused_matrices:
            self._refuse_mistakes(self._program, arrays, tables)
        with np.errstate(all="ignore"):
            return self._many(arrays, points, count, tables) if points else self._one(arrays, count, tables)

    def _one(self, arrays: Sequence[Array], count: int, tables: Mapping[int, list[str]]) -> Any:
        try:
            value, loss = self._at_point(*(array if array.ndim else array[()] for array in arrays))
        except NotAdmitted as refusal:
            self._check_data(arrays)
            return self._filled(refusal.value, arrays)
        size = abs(value) if self._is_log else 0
        if self._is_accurate(value, loss, count) or (loss * _UNIT < LOG_TOLERANCE * size < math.inf):
            return value
        self._refuse_mistakes(self._program, arrays, tables)
        if not all(np.isfinite(arrays[k]).all() for k, _ in self._products):
            has_nan = any(np.isnan(arrays[k]).any() for k, _ in self._products)
            return self._filled(math.nan if has_nan else float(self.spec.outside), arrays)
        if self._can_be_precise(arrays, count):
            found = self._precise.at_point(arrays, 53)
            return (
                self._filled(found, arrays)
                if isinstance(found, float)
                else np.asarray(found, dtype=float)[()]
            )
        if loss * _UNIT <= LOOSE_TOLERANCE * max(size, 1) and not np.isnan(value).any():
            return value
        raise ConvergenceError(
            f"The {'covariance' if self._has_covariance else 'weighted design'} is too nearly singular for "
            f"float64 at these parameters, and its {count} rows are too many for higher precision.",
            "Add a variance to its diagonal."
            if self._has_covariance
            else "Drop columns that the others nearly determine.",
        )

    def _is_accurate(self, value: Any, loss: Any, count: int) -> Any:
        """For each point."""
        finite = (
            np.isfinite(value).reshape(*np.shape(loss), -1).all(axis=-1)
            if np.ndim(value)
            else math.isfinite(value)
        )
        if not self._has_covariance:
            return finite & (loss * _UNIT <= LOG_TOLERANCE)
        if self._is_divergence:  # A divergence is a difference of terms as large as the number of rows.
            return finite & ((loss + count) * _UNIT <= COVARIANCE_TOLERANCE * abs(value) / 16)
        return finite & (loss * _UNIT <= COVARIANCE_TOLERANCE)

    def _can_be_precise(self, arrays: Sequence[Array], count: int) -> bool:
        if self._has_covariance:
            return (
                max(
                    count,
                    *(
                        x
                        for x, s in zip(arrays, self.spec.symbols, strict=True)
                        if s.is_integer and not x.ndim
                    ),
                    0,
                )
                <= _MOST_PRECISE_ROWS
            )
        return count * (self._size(arrays) ** 2 + 100) <= _MOST_PRECISE_WORK

    def _size(self, arrays: Sequence[Array]) -> int:
        return sum(arrays[k].shape[-1] if self._axes[k] == 2 else 1 for k in self._with_rows) + 1

    def _filled(self, value: float, arrays: Sequence[Array]) -> Any:
        return np.full(self._result_shape([array.shape for array in arrays]), value)[()]

    def _many(
        self, arrays: Sequence[Array], points: Shape, count: int, tables: Mapping[int, list[str]]
    ) -> Array:
        """Small designs are taken at many points together, and any point that is in doubt again by itself."""
        shape = self._result_shape([array.shape for array in arrays])
        flat = [
            np.broadcast_to(a, points + a.shape[a.ndim - axes :]).reshape(-1, *a.shape[a.ndim - axes :])
            if a.ndim > axes
            else a
            for a, axes in zip(arrays, self._axes, strict=True)
        ]

        def taken(which: int | slice) -> list[Array]:
            return [a[which, ...] if a.ndim > axes else a for a, axes in zip(flat, self._axes, strict=True)]

        out, done = np.empty((math.prod(points), *shape)), np.zeros(math.prod(points), dtype=bool)
        step = 0 if self._has_covariance else _CHUNK // (count * self._size(arrays))
        for start in range(0, len(out), step) if min(step, len(out)) > 4 else ():
            which = slice(start, start + step)
            out[which], loss = self._at_points(*taken(which))
            done[which] = self._is_accurate(out[which], np.broadcast_to(loss, len(out[which])), count)
        for k in np.flatnonzero(~done):
            out[k] = self._one(taken(int(k)), count, tables)
        return out.reshape(points + shape)


def _admit(admitted: float) -> None:
    if admitted != 1:
        raise NotAdmitted(admitted)
