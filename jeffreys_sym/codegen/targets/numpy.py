"""The NumPy function of a `Spec`.

Each element is computed in the cheapest way that is accurate for it: by the fast plan, then by the plan
that allows for overflow, and last in ball arithmetic. A regression first tries the fast plan with XᵀWX.
"""

from __future__ import annotations

import contextvars
import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from types import MethodType
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from jeffreys_sym.codegen.array_loops import ELEMENTS, Kernel, function_of
from jeffreys_sym.codegen.entry import entry
from jeffreys_sym.codegen.identifiers import identifiers
from jeffreys_sym.codegen.loop_printers import GramPrinter, KernelPrinter
from jeffreys_sym.codegen.python_printers import FloatPrinter
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.balls.precise import Precise
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import Extremes
from jeffreys_sym.numerics.plan.scaled_functions import MissingFunction
from jeffreys_sym.numerics.spec import Spec

Array = NDArray[np.float64]
_MANY_ROWS = 1000
"""From here on, a regression is faster one point at a time."""
_RAISING = contextvars.Context()
_RAISING.run(np.seterr, all="raise")


def length_advice(spec: Spec, names: Sequence[str]) -> str:
    columns = ", ".join(n for n, s in zip(names, spec.symbols, strict=True) if s in planning.varying(spec))
    each = (
        f"each of the {count} observations" if (count := planning.stated_length(spec)) else "each observation"
    )
    return f"Pass {columns} with one value for {each}, along the last axis"


class Exported:
    """A function of a spec's symbols, by position or keyword. It pickles as its spec."""

    def __init__(self, spec: Spec) -> None:
        planning.check(spec)
        self.spec, self.names, self.shape = spec, identifiers(spec.symbols), planning.shape(spec)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in self.names])
        self._varies = [symbol in planning.varying(spec) for symbol in spec.symbols]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec,)

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        if not keywords and len(args) == len(self.names):
            return args
        try:
            return self.__signature__.bind(*args, **keywords).args
        except TypeError as error:
            raise TypeError(f"{error}. The arguments are {self.__signature__}.") from None

    def _lay_out(self, arrays: Sequence[Any]) -> tuple[list[Any], tuple[int, ...], int]:
        """The arrays with an axis for the observations if there are any, the points' shape, and n."""
        count = 1
        if self.spec.observations:
            lengths = {
                a.shape[-1] for a, varies in zip(arrays, self._varies, strict=True) if varies and a.ndim
            }
            if len(lengths) != 1 or 0 in lengths or planning.stated_length(self.spec) not in (None, *lengths):
                got = f"lengths {sorted(lengths)}" if lengths else "no array"
                raise InputError(f"{length_advice(self.spec, self.names)}: got {got}.")
            (count,) = lengths
            arrays = [
                (a if a.ndim else np.broadcast_to(a, count)) if varies else a[..., None]
                for a, varies in zip(arrays, self._varies, strict=True)
            ]
        shapes = [a.shape[:-1] if self.spec.observations else a.shape for a in arrays]
        try:
            return list(arrays), shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes), count
        except ValueError:
            listed = ", ".join(f"{n} {s}" for n, s in zip(self.names, shapes, strict=True))
            raise InputError(f"The shapes do not broadcast together: {listed}.") from None


class NumPyFunction(Exported):
    """What stands behind `function`. Matrices and gradients take the last axes of the result.

    `function` is a bound method, which is the one kind of callable that both pickles and costs nothing to enter.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.raising = _RAISING.copy
        """A context in which NumPy raises on every flag. It costs a tenth of what `errstate` does."""
        self._precise = Precise(spec)
        planned = self._plan(Extremes.TRAPPED)
        try:
            self._in_floats = bool(planned.values)
        except MissingFunction:
            self._in_floats = False
        # An integral is too dear to compute twice, so it goes straight to the careful plan.
        self._is_quick = self._in_floats and not self._precise.integrates
        if self._is_quick:
            self.fast, self.gram = Kernel(planned), Kernel(planned, GramPrinter)
        self.function = MethodType(entry(planned, self.names, self._is_quick), self)

    def _plan(self, extremes: Extremes) -> planning.Plan:
        # Quadrature in several variables can promise no more.
        return planning.Plan(self.spec, extremes, loose=self._precise.integrates > 1)

    @cached_property
    def _careful(self) -> Kernel:
        return Kernel(self._plan(Extremes.BOUNDED))

    @cached_property
    def _admit(self) -> Callable[..., Any]:
        planned = self._plan(Extremes.BOUNDED)
        return function_of(KernelPrinter(), planned.inputs, [planned.admitted, planned.otherwise])

    @cached_property
    def _careful_point(self) -> Callable[..., Any]:
        """Whether the values are accurate, and then the values."""
        planned = self._careful.plan
        g = planned.graph
        accurate = g.all(g("le", excess, 0) for excess in planned.excesses if excess)
        guarded = [g.where(planned.admitted, v, planned.otherwise) for v in planned.values]
        return function_of(FloatPrinter(), planned.inputs, [g.where(planned.admitted, accurate, 1), *guarded])

    def at_point(self, *floats: float) -> Any:
        try:
            found = self._careful_point(*floats)
            if found[0]:
                return np.array(found[1:]).reshape(self.shape) if self.shape else np.float64(found[1])
        except (ArithmeticError, ValueError):
            pass
        return self.broadcast(floats)

    def broadcast(self, args: Sequence[Any], by_gram: bool = True) -> Any:
        arrays, points, count = self._lay_out(list(map(_as_floats, args, self.names)))
        columns = [self._flattened(a, points) for a in arrays]
        out = np.empty((math.prod(points), *self.shape))
        by_gram &= self._is_quick and bool(self.spec.observations) and (count >= _MANY_ROWS or len(out) == 1)
        step = 1 if by_gram else max(1, ELEMENTS // (4 * count if self.spec.observations else 1))
        for start in range(0, len(out), step):
            part, taken = out[start : start + step], self._take(columns, slice(start, start + step))
            if not (by_gram and self._by_gram(taken, part, count)):
                self._chunk(taken, part)
        return out.reshape(points + self.shape)[()]

    def _by_gram(self, columns: list[Array], out: Array, count: int) -> bool:
        point = [
            c.reshape(-1) if varies else c.flat[0] for c, varies in zip(columns, self._varies, strict=True)
        ]
        with suppress(ArithmeticError):
            return not self.raising().run(self.gram.for_rows(count), *point, out)
        return False

    def _flattened(self, array: Array, points: tuple[int, ...]) -> Array:
        """With one axis for the points, or none if it is the same at all of them."""
        tail = array.shape[-1:] if self.spec.observations else ()
        if array.size == math.prod(tail):
            return array.reshape(tail)
        return (array if array.shape == points + tail else np.broadcast_to(array, points + tail)).reshape(
            -1, *tail
        )

    def _take(self, columns: Sequence[Array], which: Any) -> list[Array]:
        shared = bool(self.spec.observations)
        return [c[which] if c.ndim > shared else c for c in columns]

    def _spread(self, value: Any, out: Array) -> Any:
        return (
            np.broadcast_to(value, (len(out), 1))[:, 0]
            if self.spec.observations
            else np.broadcast_to(value, len(out))
        )

    def _run(self, kernel: Kernel, columns: list[Array], out: Array) -> Any:
        if not self.spec.observations:
            return kernel.whole(*columns, out)
        count = max(c.shape[-1] for c in columns)
        return kernel.for_rows(count)(*columns, out[..., None])

    def _chunk(self, columns: list[Array], out: Array) -> None:
        if self._is_quick:
            try:
                excesses = self.raising().run(self._run, self.fast, columns, out)
            except FloatingPointError:
                pass
            else:
                return self.refine(columns, out, excesses) if excesses else None
        return self.recover(columns, out)

    def recover(self, columns: list[Array], out: Array) -> None:
        """Fill `out` where the fast plan has not, perhaps only because some arguments are not admitted."""
        with np.errstate(all="ignore"):
            admitted, otherwise = (self._spread(x, out) for x in self._admit(*columns))
        if admitted.all():
            return self.refine(columns, out, [math.nan])
        out.T[...] = otherwise
        if len(inner := out[admitted]):
            self._chunk(self._take(columns, admitted), inner)
            out[admitted] = inner
        return None

    def _doubtful(self, excesses: Sequence[Any], out: Array) -> list[NDArray[np.bool_]]:
        return [~(self._spread(excess, out) <= 0) for excess in excesses]

    @np.errstate(all="ignore")
    def refine(self, columns: list[Array], out: Array, excesses: Sequence[Any]) -> None:
        which = np.flatnonzero(np.any(self._doubtful(excesses, out), axis=0))
        columns, rest = self._take(columns, which), out[which]
        flat = rest.reshape(len(rest), -1)
        if (
            excesses := self._run(self._careful, columns, rest)
            if self._in_floats
            else [math.nan] * flat.shape[1]
        ):
            doubtful = np.transpose(self._doubtful(excesses, rest))
            for row in np.flatnonzero(doubtful.any(axis=1)):
                wanted = np.flatnonzero(doubtful[row]).tolist()
                flat[row, wanted] = self._in_balls(self._take(columns, row), wanted)
        out[which] = rest

    def _in_balls(self, point: list[Array], wanted: list[int]) -> list[float]:
        arguments = [
            list(map(arb, x.tolist())) if varies else arb(x.item())
            for x, varies in zip(point, self._varies, strict=True)
        ]
        bits = 36 if self._precise.integrates else 53
        values = [float(value) for value in self._precise(arguments, bits, wanted)]
        # Rounding can put a point that is just outside a bound on its inside.
        if any(map(math.isnan, values)) and (otherwise := self._precise.admit(arguments)) is not None:
            return [float(otherwise)] * len(wanted)
        return values


def _as_floats(value: Any, name: str) -> Array:
    if type(value) in (float, np.float64) or (type(value) is np.ndarray and value.dtype == float):
        return np.asarray(value)
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and hasattr(value, "to_numpy"):  # pandas' own missing value
            array = value.to_numpy(dtype=float, na_value=np.nan)
        if array.dtype.kind in "fiubO" and value is not None:
            return (
                np.ma.filled(value.astype(float), np.nan)
                if np.ma.isMaskedArray(value)
                else array.astype(float, copy=False)
            )
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a real number or an array of them, not {value!r:.60}.")
