"""The NumPy function of a formula with matrices. Where float64 loses too much, it turns to higher precision."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.vectors import is_square, is_vector
from jeffreys_sym.codegen.arguments import Shape, as_floats
from jeffreys_sym.codegen.matrices import blas
from jeffreys_sym.codegen.matrices.matrix_arguments import (
    MatrixExported,
    Tables,
    require_definite,
    require_symmetric,
)
from jeffreys_sym.codegen.matrices.mpmath_matrices import NotAdmitted, PreciseFunction
from jeffreys_sym.codegen.targets.numpy import NumPyFunction
from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.plan.error_bounds import UNIT
from jeffreys_sym.numerics.plan.planning import LOG_TOLERANCE, LOOSE_TOLERANCE
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

COVARIANCE_TOLERANCE = 1e-8
"""Kernels are often ill-conditioned, and higher precision is too slow to be the rule for them."""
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
        sizes = {matrix.size for matrix in spec.expr.atoms(Entries)}
        self._stated_sizes = [k for k, symbol in enumerate(spec.symbols) if symbol in sizes]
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

    def _one(self, arrays: Sequence[Array], count: int, tables: Tables) -> Any:
        try:
            value, loss = self._at_point(*[array if array.ndim else array[()] for array in arrays])
        except NotAdmitted as refusal:
            self._check_data(arrays)
            return self._filled(refusal.value, arrays)
        count = max([count, *(int(arrays[k]) for k in self._stated_sizes)])
        is_finite = np.isfinite(value).all() if self._sides else math.isfinite(value)
        if is_finite and self._is_accurate(value, loss, count):
            return value
        self._refuse_mistakes(self._program, arrays, tables)
        vectors = [
            array for array, symbol in zip(arrays, self.spec.symbols, strict=True) if is_vector(symbol)
        ]
        if not np.isfinite(entries := np.hstack([0, *vectors])).all():
            return self._filled(math.nan if np.isnan(entries).any() else float(self.spec.outside), arrays)
        if not is_finite and loss * UNIT <= LOG_TOLERANCE:  # as a scalar function gave it
            return value
        return self._more_precisely(arrays, count, value, loss)

    def _is_accurate(self, value: Any, loss: Any, count: int) -> Any:
        """For each point, given that its value is finite."""
        if self._has_covariance and self._is_divergence:  # It is a difference of terms as large as the count.
            return 16 * (loss + count) * UNIT <= COVARIANCE_TOLERANCE * abs(value)
        error, tolerance = loss * UNIT, COVARIANCE_TOLERANCE if self._has_covariance else LOG_TOLERANCE
        return (error <= tolerance) | (self._is_log and error <= LOG_TOLERANCE * abs(value))

    def _more_precisely(self, arrays: Sequence[Array], count: int, value: Any, loss: float) -> Any:
        work = count * (self._size(arrays) ** 2 + 100)
        if count <= _MOST_PRECISE_ROWS if self._has_covariance else work <= _MOST_PRECISE_WORK:
            found = self._precise.at_point(arrays, 53)
            return self._filled(found, arrays) if isinstance(found, float) else found.astype(float)[()]
        if loss * UNIT <= LOOSE_TOLERANCE * (max(abs(value), 1) if self._is_log else 1):
            return value
        subject, advice = (
            ("covariance", "Add a variance to its diagonal.")
            if self._has_covariance
            else ("weighted design", "Drop the columns that the others nearly determine.")
        )
        raise ConvergenceError(
            f"The {subject} is too nearly singular for float64 at these parameters, and its {count} rows are "
            "too many for higher precision.",
            advice,
        )

    def _size(self, arrays: Sequence[Array]) -> int:
        return sum(arrays[k].shape[-1] if self._axes[k] == 2 else 1 for k in self._with_rows) + 1

    def _filled(self, value: float, arrays: Sequence[Array]) -> Any:
        return np.full(self._result_shape([array.shape for array in arrays]), value)[()]

    def _many(self, arrays: Sequence[Array], points: Shape, count: int, tables: Tables) -> Array:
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
            is_finite = np.isfinite(out[which]).reshape(len(done[which]), -1).all(axis=1)
            done[which] = is_finite & self._is_accurate(out[which], loss, count)
        for k in np.flatnonzero(~done):
            out[k] = self._one(taken(int(k)), count, tables)
        return out.reshape(points + shape)


def _admit(admitted: float) -> None:
    if admitted != 1:
        raise NotAdmitted(admitted)
