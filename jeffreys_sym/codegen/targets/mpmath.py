"""An mpmath function, which ball arithmetic makes right to any number of digits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from numbers import Integral, Rational
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from jeffreys_sym.codegen.arguments import Exported
from jeffreys_sym.codegen.closed_ends import LARGEST
from jeffreys_sym.codegen.infinite_integrals import sign_if_infinite
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.balls.precise import Precise, exactly
from jeffreys_sym.numerics.precision import to_mpf
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array


def to_mpmath(spec: Spec, dps: int | None = None) -> Callable[..., Any]:
    """A function that is right to `dps` digits, or to mpmath's precision at the time of the call."""
    return MpmathFunction(spec, dps)


class MpmathFunction(Exported):
    """One point gives an `mpf` or an `mpmath.matrix`. Arrays of points give an array of `mpf`."""

    def __init__(self, spec: Spec, dps: int | None = None) -> None:
        super().__init__(spec)
        self.dps, self._precise = checked_digits(dps), Precise(spec, sign_if_infinite)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self.dps)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        bits = mpmath.libmp.dps_to_prec(self.dps) if self.dps else mpmath.mp.prec
        given = zip(self._bind(args, keywords), self.names, strict=True)
        arrays = [elementwise(partial(read_number, name=name, bits=bits), value) for value, name in given]
        floats = [array.astype(float) for array in arrays]
        return self._for_data(floats)._on_arrays(arrays, floats, bits)

    def _on_arrays(self, arrays: list[NDArray[Any]], floats: list[Array], bits: int) -> Any:
        points, count = self._sizes([array.shape for array in arrays])
        rows = slice(-1, None) if self.spec.observations else slice(0)
        spread = [np.broadcast_to(a, points + a.shape[rows]) for a in self._lay_out(arrays, count)]
        out = np.empty((*points, math.prod(self.shape)), dtype=object)
        for index in np.ndindex(points):
            values = self._at([np.ravel(array[(*index, ...)]).tolist() for array in spread], floats, bits)
            out[index] = [
                mpmath.mp.make_mpf(mpmath.libmp.mpf_pos(to_mpf(v)._mpf_, bits, "n")) for v in values
            ]
        out = out.reshape(points + self.shape)
        return out if points else mpmath.matrix(out.tolist()) if self.shape else out[()]

    def _at(self, numbers: list[list[Any]], floats: list[Array], bits: int) -> Sequence[Any]:
        """The entries at one point. The data are checked in `floats` only if it is in doubt, as floats are rounded."""
        unusual = {s for s, row in zip(self.spec.symbols, numbers, strict=True) if float in map(type, row)}
        if unusual:
            self._check_data(floats)
        if unusual - set(self.spec.known):
            is_nan = any(isinstance(x, float) and math.isnan(x) for row in numbers for x in row)
            return [math.nan if is_nan else float(self.spec.outside)] * math.prod(self.shape)
        finite = [
            [exactly(math.copysign(LARGEST, x)) if isinstance(x, float) else x for x in row]
            for row in numbers
        ]
        arguments = [row if varies else row[0] for row, varies in zip(finite, self._varies, strict=True)]
        if (otherwise := self._precise.admit(arguments)) is None:
            return self._precise(arguments, bits)
        self._check_data(floats)
        return [float(otherwise)] * math.prod(self.shape)


def checked_digits(dps: int | None) -> int | None:
    if dps is not None and not (isinstance(dps, Integral) and 1 <= dps <= 100_000):
        raise InputError(f"dps must be a whole number of digits from 1 to 100000, not {dps!r}.")
    return dps


def elementwise(function: Callable[[Any], Any], value: Any) -> NDArray[Any]:
    array = np.array(value, dtype=object)
    for index in np.ndindex(array.shape):
        array[index] = function(array[index])
    return array


def read_number(x: Any, name: str, bits: int) -> Any:
    """The number, exactly where it has a finite form. A float only if it is not finite."""
    try:
        if isinstance(x, sp.Expr) and x.is_number and not x.is_Rational:
            x = x.evalf(mpmath.libmp.prec_to_dps(2 * bits + 64))
        if isinstance(x, str | Decimal):
            x = Fraction(x) if abs(Decimal(x).adjusted()) < 10_000 else None
        if isinstance(x, Rational):
            return (
                exactly(int(x.numerator))
                if x.denominator == 1
                else sp.Rational(int(x.numerator), int(x.denominator))
            )
        x = x if hasattr(x, "_mpf_") else float(x)
        return exactly(x) if mpmath.isfinite(x) else float(x)
    except (TypeError, ValueError, ArithmeticError):
        raise InputError(f"{name} must be a real number or an array of them.") from None
