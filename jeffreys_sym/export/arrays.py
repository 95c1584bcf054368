"""The NumPy function of a `Spec`.

Each element is computed in the cheapest way that is accurate for it: by the fast plan, then by the plan
that allows for overflow, and last in ball arithmetic.
"""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from jeffreys_sym.errors import InputError
from jeffreys_sym.export.boxes import box_test, trapped_at_zero
from jeffreys_sym.export.names import identifiers
from jeffreys_sym.export.printer import Printer
from jeffreys_sym.export.python_printers import FloatPrinter, KernelPrinter, execute
from jeffreys_sym.numerics import plan
from jeffreys_sym.numerics.bounds import Extremes
from jeffreys_sym.numerics.functions import MissingFunction
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.precise import Precise
from jeffreys_sym.numerics.precise_integrals import float_estimate
from jeffreys_sym.numerics.spec import Spec

Array = NDArray[np.float64]
Kernel = Callable[..., Any]
_CHUNKS = (2**16, 2**14)
"""Elements at a time, for a short plan and for a long one, so that the temporaries stay in the cache."""
_PLAIN_NUMBERS = frozenset({float, int, np.float64})
_FLOAT = np.dtype(float)


def length_advice(spec: Spec, names: Sequence[str]) -> str:
    columns = ", ".join(n for n, s in zip(names, spec.symbols, strict=True) if s in plan.varying(spec))
    each = f"each of the {count} observations" if (count := plan.stated_length(spec)) else "each observation"
    return f"Pass {columns} with one value for {each}, along the last axis"


class Exported:
    """A function of a spec's symbols, by position or keyword. It pickles as its spec."""

    def __init__(self, spec: Spec) -> None:
        plan.check(spec)
        self.spec, self.names, self.shape = spec, identifiers(spec.symbols), plan.shape(spec)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in self.names])
        self._varies = [symbol in plan.varying(spec) for symbol in spec.symbols]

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
            if len(lengths) != 1 or 0 in lengths or plan.stated_length(self.spec) not in (None, *lengths):
                got = f"lengths {sorted(lengths)}" if lengths else "no array"
                raise InputError(f"{length_advice(self.spec, self.names)}: got {got}.")
            (count,) = lengths
            arrays = [
                np.broadcast_to(a, (*a.shape[:-1], count)) if varies else a[..., None]
                for a, varies in zip(arrays, self._varies, strict=True)
            ]
        shapes = [a.shape[:-1] if self.spec.observations else a.shape for a in arrays]
        try:
            return list(arrays), shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes), count
        except ValueError:
            listed = ", ".join(f"{n} {s}" for n, s in zip(self.names, shapes, strict=True))
            raise InputError(f"The shapes do not broadcast together: {listed}.") from None


class NumPyFunction(Exported):
    """Matrices and gradients take the last axes of the result."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._precise = Precise(spec)
        planned = plan.Plan(spec, Extremes.TRAPPED)
        self._admit = _compile(KernelPrinter(), planned, [planned.admitted, planned.otherwise])
        self._tolerance = plan.LOG_TOLERANCE if planned.is_log else plan.TOLERANCE
        if self._precise.integrates > 1:
            self._tolerance = plan.LOOSE_TOLERANCE  # all that quadrature in several variables can promise
        self._fast: Kernel | None = None
        try:
            outputs = self._with_excess(planned)
            self._in_floats = True
            # An integral is too dear to compute twice, so it goes straight to the careful plan.
            self._fast = (
                None
                if self._precise.integrates
                else _compile(KernelPrinter(outputs[0], in_place=not spec.observations), planned, outputs)
            )
        except MissingFunction:
            self._in_floats = False
        self._elements = _CHUNKS[len(planned.graph.nodes) > 60]
        self._has_scalar_form = self._fast is not None and not spec.observations
        self._box_is_all = all(n.op == "truth" and n.data for n in (planned.beyond_box, planned.met))
        self._is_plain = self._has_scalar_form and self._box_is_all and not self.shape
        trapped = trapped_at_zero(planned.values) if self._fast else set()
        self._box_tests = [
            box_test(low, closed or (low == 0 and node in trapped), high, high_closed)
            for node, (low, closed, high, high_closed) in zip(planned.inputs, planned.box, strict=True)
        ]
        """Good only after the fast plan has run with no flag raised."""

    def _with_excess(self, planned: plan.Plan) -> list[Node]:
        return [*planned.values, *(e or planned.graph.node(0) for e in planned.excess(self._tolerance))]

    @cached_property
    def _careful_plan(self) -> plan.Plan:
        return plan.Plan(self.spec, Extremes.BOUNDED)

    @cached_property
    def _careful(self) -> Kernel:
        return _compile(KernelPrinter(), self._careful_plan, self._with_excess(self._careful_plan))

    @cached_property
    def _at_point(self) -> Kernel:
        """Whether the values are accurate, and then the values."""
        planned = self._careful_plan
        outputs, size, g = self._with_excess(planned), math.prod(self.shape), planned.graph
        accurate = g.all(g("le", excess, 0) for excess in outputs[size:])
        guarded = [g.where(planned.admitted, v, planned.otherwise) for v in outputs[:size]]
        return _compile(FloatPrinter(), planned, [g.where(planned.admitted, accurate, 1), *guarded])

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if keywords or len(args) != len(self.names):
            args = self._bind(args, keywords)
        if not self._has_scalar_form:
            return self._broadcast(args)
        floats = args
        for a in args:
            if type(a) is not float:
                if type(a) is np.ndarray or not _PLAIN_NUMBERS.issuperset(map(type, args)):
                    return self._on_vectors(args) if self._is_plain else self._broadcast(args)
                floats = map(float, args)  # type: ignore[assignment]
                break
        try:
            found = self._at_point(*floats)
            if found[0]:
                return np.array(found[1:]).reshape(self.shape) if self.shape else np.float64(found[1])
        except (ArithmeticError, ValueError):
            pass
        return self._broadcast(args)

    def _on_vectors(self, args: tuple[Any, ...]) -> Any:
        """Float vectors of one length need no laying out."""
        for a in args:
            if type(a) is not np.ndarray or a.dtype is not _FLOAT or a.ndim != 1 or len(a) != len(args[0]):
                return self._broadcast(args)
        out, step = np.empty(len(args[0])), self._elements
        if 0 < len(out) <= step and self._is_settled(args, out):
            return out
        # After one hard chunk we expect others, and do not try them twice.
        easy = len(out) > step
        for start in range(0, len(out), step):
            columns, part = [a[start : start + step] for a in args], out[start : start + step]
            if not (easy := easy and self._is_settled(columns, part)):
                self._chunk(columns, part[:, None])
        return out

    @np.errstate(all="raise")
    def _is_settled(self, columns: Sequence[Array], out: Array) -> bool:
        """Fill `out` by the fast plan, and say whether all of it is right."""
        try:
            value, excess = self._fast(*columns, out)  # type: ignore[misc]
        except FloatingPointError:
            return False
        if value is not out:
            out[...] = value
        return _largest(excess) <= 0 and self._in_box(columns)

    def _broadcast(self, args: tuple[Any, ...]) -> Any:
        arrays, points, count = self._lay_out(
            [_as_floats(a, name) for a, name in zip(args, self.names, strict=True)]
        )
        columns = [self._flattened(a, points) for a in arrays]
        out = np.empty((math.prod(points), math.prod(self.shape)))
        step = max(1, self._elements // count)
        for start in range(0, len(out), step):
            self._chunk(self._take(columns, slice(start, start + step)), out[start : start + step])
        return out.reshape(points + self.shape)[()]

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

    @np.errstate(all="raise")
    def _chunk(self, columns: list[Array], out: Array) -> None:
        # Arithmetic first: it hides the wait for memory, and leaves the arguments in the cache to be checked.
        doubtful = self._try_fast(columns, out)
        if not (doubtful is None and self._box_is_all and self._in_box(columns)):
            with np.errstate(all="ignore"):
                admitted, otherwise = (self._spread(x, out) for x in self._admit(*columns))
            if not admitted.all():
                out[:] = otherwise[:, None]
                columns, inner = self._take(columns, admitted), out[admitted]
                if len(inner):
                    self._settle(columns, inner, self._try_fast(columns, inner))
                    out[admitted] = inner
                return
        self._settle(columns, out, doubtful)

    def _in_box(self, columns: Sequence[Array]) -> bool:
        return all(map(operator.call, self._box_tests, columns))

    def _try_fast(self, columns: list[Array], out: Array) -> Array | None:
        if self._fast is not None:
            with suppress(FloatingPointError):
                return self._run(self._fast, columns, out)
        return np.ones(out.shape, bool)

    def _settle(self, columns: list[Array], out: Array, doubtful: Array | None) -> None:
        if doubtful is None:
            return
        which = np.flatnonzero(doubtful.any(axis=1))
        columns, rest = self._take(columns, which), out[which]
        with np.errstate(all="ignore"):
            doubtful = (
                self._run(self._careful, columns, rest) if self._in_floats else np.ones(rest.shape, bool)
            )
            if doubtful is not None:
                for row in np.flatnonzero(doubtful.any(axis=1)):
                    wanted = np.flatnonzero(doubtful[row]).tolist()
                    rest[row, wanted] = self._in_balls(self._take(columns, row), wanted)
        out[which] = rest

    def _run(self, kernel: Kernel, columns: list[Array], out: Array) -> Array | None:
        """Fill `out`, and say which of its elements are in doubt, if any."""
        size, doubtful = out.shape[1], None
        targets = [out[:, k : k + 1] if self.spec.observations else out[:, k] for k in range(size)]
        results = kernel(*columns, targets[0])
        for k, target in enumerate(targets):
            if results[k] is not target:
                target[...] = results[k]
            excess = results[size + k]
            if not _largest(excess) <= 0:
                doubtful = np.zeros(out.shape, bool) if doubtful is None else doubtful
                doubtful[:, k] = ~(self._spread(excess, out) <= 0)
        return doubtful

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


def _largest(x: Any) -> float:
    return x if type(x) is float else x.item(x.argmax())


def _as_floats(value: Any, name: str) -> Array:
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


def _compile(printer: Printer, planned: plan.Plan, outputs: Sequence[Node]) -> Kernel:
    names = [f"x{k}" for k in range(len(planned.inputs))]
    lines, results = printer.body(dict(zip(planned.inputs, names, strict=True)), outputs)
    kernel = printer.define("kernel", [*names, "out=None"], lines, f"({', '.join(results)},)")
    source = "\n".join([*printer.definitions.values(), kernel])
    namespace = {
        "np": np,
        "math": math,
        "operator": operator,
        "_estimate": float_estimate,
        "_integrals": getattr(printer, "integrals", ()),
    }
    namespace |= {"_any": np.count_nonzero, "_all": lambda mask: np.count_nonzero(mask) == np.size(mask)}
    if "special." in source:
        from scipy import special

        namespace["special"] = special
    return execute(source, namespace)["kernel"]  # type: ignore[no-any-return]
