"""How an exported function takes its arguments: their names, types and shapes."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from jeffreys_sym.codegen.closed_ends import closed_ends, with_limits
from jeffreys_sym.codegen.data_checks import DataCheck
from jeffreys_sym.codegen.identifiers import identifiers
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import require_one_order
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

Shape = tuple[int, ...]


def as_floats(value: Any, name: str) -> Array:
    """A number, list, array or pandas object as a float64 array, with NaN for what is missing or masked."""
    if type(value) in (float, np.float64) or (type(value) is np.ndarray and value.dtype == float):
        return np.asarray(value)
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and hasattr(value, "to_numpy"):  # pandas' own missing value
            array = value.to_numpy(dtype=float, na_value=np.nan)
        if np.ma.isMaskedArray(value) and array.dtype.kind in "fiubO":
            return np.asarray(np.ma.filled(value.astype(float), np.nan))
        if array.dtype.kind in "fiubO" and value is not None:
            return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a real number or an array of them, not {value!r:.60}.")


def as_typed(value: Any) -> Any:
    """Float32 data as the decimals that they were rounded from, so that a 0.7 among them equals a cut at 0.7."""
    is_concrete = isinstance(value, np.ndarray | np.generic) or hasattr(value, "to_numpy")
    if is_concrete and getattr(value, "dtype", None) == np.float32:
        return np.asanyarray(value).astype(str).astype(float)
    return value


def as_column(value: Any, name: str) -> Any:
    """A table's rows are its observations, so a table of one column is that column."""
    if not hasattr(value, "columns"):
        return value
    if len(value.columns) != 1:
        raise InputError(
            f"{name} takes one value for each observation, and got a table of {len(value.columns)} columns.",
            "Pass one of the columns.",
        )
    return value[value.columns[0]]


def length_advice(spec: Spec, names: Sequence[str]) -> str:
    columns = ", ".join(n for n, s in zip(names, spec.symbols, strict=True) if s in planning.varying(spec))
    count = planning.stated_length(spec)
    each = f"each of the {count} observations" if count else "each observation"
    return f"Pass {columns} with one value for {each}, along the last axis"


class Exported:
    """A function of a spec's symbols, by position or keyword. It pickles as its spec."""

    def __init__(self, spec: Spec) -> None:
        planning.check(spec)
        self._ends = [(spec.symbols.index(end.span.symbol), float(end.point)) for end in closed_ends(spec)]
        self.spec, self.names, self.shape = spec, identifiers(spec.symbols), planning.shape(spec)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        free = [
            name for name, symbol in zip(self.names, spec.symbols, strict=True) if symbol not in spec.data
        ]
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in free])
        self._varies = [symbol in planning.varying(spec) for symbol in spec.symbols]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec,)

    @cached_property
    def _check_data(self) -> DataCheck:
        return DataCheck(self.spec, self.names)

    def _for_data(self, arrays: Sequence[Array]) -> Self:
        """This function, or if a datum is at a closed end of its range, the one that has the limits there."""
        return self._with_limits if any(np.any(arrays[place] == end) for place, end in self._ends) else self

    @cached_property
    def _with_limits(self) -> Self:
        kind, (spec, *options) = self.__reduce__()
        function: Self = kind(with_limits(spec), *options)
        function._ends = []
        return function

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Sequence[Any]:
        """The value of each symbol, in order, including those that the spec has data for."""
        if keywords or len(args) != len(self.names) - len(self.spec.data):
            try:
                args = self.__signature__.bind(*args, **keywords).args
            except TypeError as error:
                raise TypeError(f"{error}. The arguments are {self.__signature__}.") from None
        if data := self.spec.data:
            given = iter(args)
            args = tuple(data[symbol] if symbol in data else next(given) for symbol in self.spec.symbols)
        if not (self.spec.observations or self.spec.compared):
            return args
        named = dict(zip(self.names, args, strict=True))
        columns = {name: as_column(named[name], name) for name in compress(self.names, self._varies)}
        require_one_order(columns)
        described = zip((named | columns).values(), self.spec.symbols, strict=True)
        return [as_typed(value) if symbol in self.spec.compared else value for value, symbol in described]

    def _sizes(self, shapes: Sequence[Shape]) -> tuple[Shape, int]:
        """The shape of the points, and the number of observations, for arguments of these shapes."""
        count = 1
        if self.spec.observations:
            count = self._count(shapes)
            shapes = [own[:-1] if varies else own for own, varies in zip(shapes, self._varies, strict=True)]
        distinct = set(shapes) - {()}
        try:
            return distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct), count
        except ValueError:
            listed = ", ".join(f"{name} {shape}" for name, shape in zip(self.names, shapes, strict=True))
            raise InputError(f"The shapes do not broadcast together: {listed}.") from None

    def _count(self, shapes: Sequence[Shape]) -> int:
        described = zip(self.names, shapes, self._varies, strict=True)
        columns = {name: shape for name, shape, varies in described if varies and shape}
        for name, shape in columns.items():
            self._refuse_upright(name, shape)
        lengths = {shape[-1] for shape in columns.values()}
        if len(lengths) != 1 or 0 in lengths or planning.stated_length(self.spec) not in (None, *lengths):
            got = f"lengths {sorted(lengths)}" if lengths else "no array"
            raise InputError(f"{length_advice(self.spec, self.names)}: got {got}.")
        return lengths.pop()

    def _refuse_upright(self, name: str, shape: Sequence[int | None]) -> None:
        """An n×1 array is far likelier to be one sample of n than n samples of one, as its axes would say."""
        if len(shape) > 1 and shape[-1] == 1 != shape[-2] and planning.stated_length(self.spec) != 1:
            raise InputError(
                f"{name} has the shape {tuple(shape)}, but the observations go along the last axis.",
                f"Pass {name}.ravel() for one sample, or export repeated(1) for samples of one observation.",
            )

    def _lay_out(self, arrays: Sequence[Any], count: int) -> list[Any]:
        """With a last axis for the observations, if there are any. It has length 1 where nothing varies."""
        if not self.spec.observations:
            return list(arrays)
        return [
            (array if array.ndim else np.broadcast_to(array, count)) if varies else array[..., None]
            for array, varies in zip(arrays, self._varies, strict=True)
        ]
