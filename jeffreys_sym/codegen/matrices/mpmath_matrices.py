"""A formula with matrices at any precision: the same program, on arrays of FLINT's numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mpmath
import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import NDArray

from jeffreys_sym.codegen.matrices.matrix_arguments import Export, MatrixExported
from jeffreys_sym.codegen.targets.mpmath import MpmathFunction, checked_digits, elementwise, read_number
from jeffreys_sym.numerics.balls.ball_values import ball
from jeffreys_sym.numerics.precision import precision, to_mpf
from jeffreys_sym.numerics.spec import Spec

Numbers = NDArray[np.object_]
_GUARD_BITS = 64
"""The first precision exceeds the goal by this, for what a factorisation loses."""
_MOST_LOST_BITS = 6000
"""A matrix that loses more is taken to be singular. Weights that differ by exp(4000) lose fewer."""


def to_mpmath(spec: Spec, dps: int | None = None) -> Callable[..., Any]:
    return PreciseFunction(spec, dps)


class NotAdmitted(Exception):
    """The arguments are outside the domain, where the function has this value."""

    def __init__(self, value: float) -> None:
        self.value = value


def _exact(x: Any) -> arb:
    if isinstance(x, mpmath.mpf) and mpmath.isfinite(x):
        return arb((int(x.man) * (-1 if x < 0 else 1), int(x.exp)))
    return arb(float(x)) if isinstance(x, float | mpmath.mpf) else arb(ball(x))


def _as_mpf(x: Any) -> Any:
    return (to_mpf(x) if x.is_finite() else mpmath.mpf(float(x))) if isinstance(x, arb) else x


def _middles(values: Any) -> Numbers:
    """Balls widen much faster than errors do in an elimination, so the runs are compared instead."""
    return elementwise(lambda x: arb(x).mid(), values)


def _cholesky(matrix: Numbers) -> Numbers:
    lower = np.full(matrix.shape, arb(0))
    for k in range(len(matrix)):
        column = _middles(matrix[k:, k] - lower[k:, :k] @ lower[k, :k])
        if not column[0] > 0:
            # A pivot that is clearly negative stays so at any precision.
            is_negative = column[0] < -abs(matrix[k, k]) * arb(2) ** (-ctx.prec // 2)
            raise _Indefinite(bool(is_negative))
        lower[k:, k] = _middles(column / column[0].sqrt())
    return lower


class _Indefinite(ArithmeticError):
    """Its argument says whether that is more than rounding."""


def _solve(lower: Numbers, matrix: Numbers) -> Numbers:
    factor, found = arb_mat(lower.tolist()), arb_mat(_middles(matrix).tolist())
    for triangle in (factor, factor.transpose()):
        found = triangle.solve(found, algorithm="approx", nonstop=True)
    return np.array(found.tolist(), dtype=object)


def _admit(admitted: arb) -> None:
    if admitted != 1:
        raise NotAdmitted(float(admitted))


def _identity(matrix: Numbers) -> Numbers:
    return _middles(np.eye(matrix.shape[1]))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "admit": _admit,
    "cholesky": _cholesky,
    "solve": _solve,
    "inverse": lambda lower: _solve(lower, _identity(lower)),
    "preconditioner": _identity,
    "collinearity": lambda *_: 0,
    "ones": lambda count: _middles(np.ones(count)),
    "whole_number": lambda count: int(float(count)),
    "relative": lambda logs, shift: np.exp(logs - shift),
}


def _precisely(spec: Spec) -> Callable[..., Any]:
    """A scalar function of FLINT's numbers, at FLINT's precision."""
    function = MpmathFunction(spec)

    def call(*arguments: Any) -> Any:
        with mpmath.workprec(ctx.prec):
            found = function(*(elementwise(_as_mpf, argument) for argument in arguments))
        if isinstance(found, mpmath.matrix):
            found = np.array(found.tolist(), dtype=object).reshape(function.shape)
        return elementwise(_exact, found)[()]

    return call


class PreciseFunction(MatrixExported):
    """`to_mpmath`. With `in_floats`, the logs of weights come from that export: their errors are never magnified."""

    def __init__(self, spec: Spec, dps: int | None = None, in_floats: Export | None = None) -> None:
        super().__init__(spec)
        self.dps, self._in_floats = checked_digits(dps), in_floats
        self._program, self._run = self._compile(
            _precisely, _OPERATIONS, {"np": np}, guarded=False, in_rows=self._in_rows
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self.dps)

    def _in_rows(self, spec: Spec) -> Callable[..., Any]:
        if self._in_floats is None or float(spec.outside) != -math.inf:
            return _precisely(spec)
        function = self._in_floats(spec)
        return lambda *values: elementwise(_exact, function(*(np.asarray(v, dtype=float) for v in values)))

    def at_point(self, arguments: Sequence[Any], bits: int) -> Any:
        """Balls whose middles have `bits` right, or the float that fills the result where there is none."""
        working, before = bits + _GUARD_BITS, None
        while working <= 2 * (bits + _MOST_LOST_BITS):
            with precision(working):
                try:
                    value, loss = self._run(*(elementwise(_exact, a)[()] for a in arguments))
                except NotAdmitted as refusal:
                    return refusal.value
                except _Indefinite as failure:
                    if failure.args[0]:
                        break
                else:
                    value, noise = (
                        _middles(value),
                        (arb(loss).mid() + 1) * arb(2) ** (_GUARD_BITS // 2 - working),
                    )
                    if not noise > arb(2) ** -bits:
                        value = elementwise(partial(_zero_below, noise), value)
                        if before is not None and all(
                            map(partial(_agree, bits=bits), value.flat, before.flat)
                        ):
                            return value
                        before = value
            working *= 2
        return float(self.spec.outside)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        bits = mpmath.libmp.dps_to_prec(self.dps) if self.dps else mpmath.mp.prec
        values, tables = self._values(args, keywords)
        arrays = [
            elementwise(partial(read_number, name=n, bits=bits), v)
            for v, n in zip(values, self.names, strict=True)
        ]
        points, count = self._sizes([array.shape for array in arrays])
        for k in self._with_rows:
            arrays[k] = arrays[k] if arrays[k].ndim else np.full(count, arrays[k][()])
        self._refuse_mistakes(self._program, [array.astype(float) for array in arrays], tables)
        shape = self._result_shape([array.shape for array in arrays])
        out = np.empty(points + shape, dtype=object)
        for index in np.ndindex(points):
            pairs = zip(arrays, self._axes, strict=True)
            point = [
                np.broadcast_to(a, points + a.shape[a.ndim - axes :])[(*index, ...)] for a, axes in pairs
            ]
            out[(*index, ...)] = self.at_point(point, bits)
        with mpmath.workprec(bits):
            out = elementwise(lambda x: +mpmath.mpf(_as_mpf(x)), out)
        return out if points else mpmath.matrix(out.tolist()) if shape else out[()]


def _zero_below(noise: arb, x: arb) -> arb:
    return arb(0) if abs(x) < noise else x


def _agree(a: arb, b: arb, bits: int) -> bool:
    if not (a.is_finite() and b.is_finite()):
        return not a.is_finite() and not b.is_finite()
    return bool(abs(a - b) <= abs(a) * arb(2) ** -bits)
