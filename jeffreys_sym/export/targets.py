"""A numeric function, or its source, for each target."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mpmath
import sympy

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.spec import Spec


def to_mpmath(spec: Spec, dps: int | None = None) -> Callable[..., Any]:
    entries = list(spec.expr) if spec.expr.is_Matrix else [spec.expr]
    if any(e.has(sympy.Integral, sympy.Sum) for e in entries):
        raise UnsupportedError("Integrals and sums cannot be exported yet.")
    names = [s.name.replace("'", "_prime").replace("lambda", "lambda_") for s in spec.symbols]

    def function(*args: Any, **keywords: Any) -> Any:
        digits = dps or mpmath.mp.dps
        values = [*args, *(keywords[n] for n in names[len(args) :])]
        point = {
            s: sympy.Float(mpmath.mpf(v), digits + 80) for s, v in zip(spec.symbols, values, strict=True)
        }
        if not all(i.xreplace(point) for i in spec.domain.inequalities()):
            found = [spec.outside] * len(entries)
        elif not spec.conditions.xreplace(point):
            found = [spec.unmet] * len(entries)
        else:
            found = [e.xreplace(point) for e in entries]
        numbers = [mpmath.mpmathify(sympy.N(e, digits)._to_mpmath(4 * digits)) for e in found]
        if not spec.expr.is_Matrix:
            return numbers[0]
        width = spec.expr.cols
        return mpmath.matrix([numbers[i : i + width] for i in range(0, len(numbers), width)])

    return function


def to_numpy(spec: Spec) -> Callable[..., Any]:
    import numpy as np

    precise = to_mpmath(spec, 17)
    shape = () if not spec.expr.is_Matrix else spec.expr.shape[: 1 if spec.vector else 2]

    def function(*args: Any, **keywords: Any) -> Any:
        arrays = np.broadcast_arrays(*(np.asarray(a, float) for a in (*args, *keywords.values())))
        out = np.empty((arrays[0].shape if arrays else ()) + shape)
        for at in np.ndindex(arrays[0].shape if arrays else ()):
            row = [float(a[at]) for a in arrays]
            value = precise(*row[: len(args)], **dict(zip(keywords, row[len(args) :], strict=True)))
            out[at] = np.array(value.tolist() if shape else value, float).reshape(shape)
        return out[()]

    return function
