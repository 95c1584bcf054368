"""A NumPy function, in which each element is computed in the cheapest way that is accurate for it.

The fast plan leaves overflow and underflow to the processor's flags. What it cannot vouch for goes to the
careful plan, whose error bound covers those too, and what is still in doubt goes to ball arithmetic.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from jeffreys_sym.codegen.arguments import Exported, Shape, as_floats
from jeffreys_sym.codegen.array_loops import CompiledGraph
from jeffreys_sym.codegen.closed_ends import LARGEST
from jeffreys_sym.codegen.compiled_printers import FloatPrinter, Function, compiled
from jeffreys_sym.codegen.infinite_integrals import sign_if_infinite
from jeffreys_sym.numerics.balls.precise import Precise
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import Extremes
from jeffreys_sym.numerics.plan.loops import width
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.plan.scaled_functions import MissingFunction
from jeffreys_sym.numerics.plan.tabulating import TabulatedPlan
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

_CHUNK = 2**15
"""Elements at a time, so that the temporaries stay in the cache."""
_PLAIN_NUMBERS = frozenset({float, int, np.float64})


def to_numpy(spec: Spec) -> Callable[..., Any]:
    """A broadcasting function that is accurate wherever its value is a float64."""
    return NumPyFunction(spec)


class NumPyFunction(Exported):
    """Matrices and gradients take the last axes of the result.

    Inside, `columns` are the arguments of a chunk. Each has one axis for the points, or none if it is the
    same at all of them, and then the axis for the observations if there are any. `out` has a row for each
    point, and a column for each entry.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._precise = Precise(spec, sign_if_infinite)
        # For integrals, the fast plan has tables and fixed rules, and the careful one adaptive quadrature.
        is_line = self._precise.integrates == 1
        self._fast_plan = (
            TabulatedPlan(spec, Extremes.BOUNDED, Integration.FIXED, for_reading=False)
            if is_line
            else self._plan(Extremes.TRAPPED)
        )
        try:
            self._has_floats = bool(self._fast_plan.values)
        except MissingFunction:
            self._has_floats = False
        # Adaptive quadrature is too dear to run twice, so it is left to the careful plan.
        self._is_quick = self._has_floats and all(
            node.op != "quadrature" for node in reachable(self._fast_plan.values)
        )

    def _plan(self, extremes: Extremes) -> planning.Plan:
        # Quadrature in several variables can promise no more.
        return planning.Plan(self.spec, extremes, loose=self._precise.integrates > 1)

    @cached_property
    def _careful_plan(self) -> planning.Plan:
        return self._plan(Extremes.BOUNDED)

    @cached_property
    def _fast(self) -> CompiledGraph:
        """Whether the arguments are admitted, given that they are in their boxes. Then as `_careful`."""
        plan = self._fast_plan
        return CompiledGraph(plan.inputs, [plan.graph.all([plan.beyond_box, plan.met]), *_outputs(plan)])

    @cached_property
    def _careful(self) -> CompiledGraph:
        """The value of each entry, and then whether each is accurate."""
        return CompiledGraph(self._careful_plan.inputs, _outputs(self._careful_plan))

    @cached_property
    def _admission(self) -> CompiledGraph:
        """Whether the arguments are admitted, and the value if they are not."""
        plan = self._careful_plan
        return CompiledGraph(plan.inputs, [plan.admitted, plan.otherwise])

    @cached_property
    def _in_floats(self) -> Function:
        """For one point: whether the values can be handed out, and then the values."""
        plan = self._fast_plan if self._precise.integrates else self._careful_plan
        g, accurate = plan.graph, _outputs(plan)[len(plan.values) :]
        # Arguments that are not admitted may hold a mistake in the data, which the arrays' path reports.
        settled = g.where(plan.admitted, g.all(accurate), not self.spec.known)
        values = [g.where(plan.admitted, value, plan.otherwise) for value in plan.values]
        return compiled(FloatPrinter(), plan.inputs, [settled, *values])

    @cached_property
    def _chunk_size(self) -> int:
        """Tables and loops spread each element over a further axis."""
        values = self._fast_plan.values if self._has_floats else []
        sizes = [node.data.coefficients[0].size for node in reachable(values) if node.op == "table"]
        return _CHUNK // max(1, max([width(values), *sizes]) // 8)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        values = self._bind(args, keywords)
        if self._is_quick and not self.spec.observations and _PLAIN_NUMBERS.issuperset(map(type, values)):
            try:
                settled, *found = self._in_floats(*map(float, values))
                if settled:
                    return (
                        np.array(found, dtype=float).reshape(self.shape) if self.shape else np.float64(*found)
                    )
            except (ArithmeticError, ValueError):  # Python's floats raise where NumPy's give inf or NaN
                pass
        arrays = list(map(as_floats, values, self.names))
        return self._for_data(arrays)._on_arrays(arrays)

    def _on_arrays(self, arrays: list[Array]) -> Any:
        points, count = self._sizes([array.shape for array in arrays])
        columns = [self._flattened(array, points) for array in self._lay_out(arrays, count)]
        out = np.empty((math.prod(points), math.prod(self.shape)))
        step, is_checked = max(1, self._chunk_size // count), False
        for start in range(0, len(out), step):
            chunk = self._take(columns, slice(start, start + step)), out[start : start + step]
            if not self._fill_fast(*chunk):
                # The fast plan takes no chunk that holds a mistake in the data, so only now is there need to look.
                if not is_checked:
                    self._check_data(arrays)
                    is_checked = True
                self._fill_any(*chunk)
        return out.reshape(points + self.shape)[()]

    def _flattened(self, array: Array, points: Shape) -> Array:
        rows = array.shape[-1:] if self.spec.observations else ()
        if array.size == math.prod(rows):
            return array.reshape(rows)
        whole = array if array.shape == points + rows else np.broadcast_to(array, points + rows)
        return whole.reshape(-1, *rows)

    def _take(self, columns: Sequence[Array], which: slice | int | NDArray[Any]) -> list[Array]:
        shared_axes = 1 if self.spec.observations else 0
        return [column[which] if column.ndim > shared_axes else column for column in columns]

    def _as_table(self, results: Sequence[Any], table: NDArray[Any]) -> NDArray[Any]:
        """Fill a column of the table with each result."""
        for k, result in enumerate(results):
            (table[:, k, None] if self.spec.observations else table[:, k])[...] = result
        return table

    def _fill_fast(self, columns: list[Array], out: Array) -> bool:
        """Fill `out` from the fast plan, unless it overflows or underflows, or a point is not admitted."""
        if not self._is_quick or not all(map(_is_within, columns, self._fast_plan.box)):
            return False
        try:
            with np.errstate(all="raise" if self._fast_plan.extremes is Extremes.TRAPPED else "ignore"):
                admitted, *results = self._fast(*columns)
        except FloatingPointError:
            return False
        if not _everywhere(admitted):
            return False
        self._as_table(results[: out.shape[1]], out)
        if not all(map(_everywhere, accurate := results[out.shape[1] :])):
            doubtful = ~self._as_table(accurate, np.empty(out.shape, dtype=bool)).all(axis=1)
            self._fill_some(self._fill_carefully, np.asarray(doubtful), columns, out)
        return True

    def _fill_some(
        self,
        fill: Callable[[list[Array], Array], object],
        which: NDArray[Any],
        columns: list[Array],
        out: Array,
    ) -> None:
        if len(part := out[which]):
            fill(self._take(columns, which), part)
            out[which] = part

    def _fill_any(self, columns: list[Array], out: Array) -> None:
        """Fill `out` where the fast plan has not, perhaps only because some points are not admitted."""
        with np.errstate(all="ignore"):
            admitted, otherwise = self._as_table(self._admission(*columns), np.empty((len(out), 2))).T
        if admitted.all():
            self._fill_carefully(columns, out)
        else:
            out[...] = otherwise[:, None]
            self._fill_some(self._fill_admitted, admitted > 0, columns, out)

    def _fill_admitted(self, columns: list[Array], out: Array) -> None:
        if not self._fill_fast(columns, out):
            self._fill_carefully(columns, out)

    @np.errstate(all="ignore")
    def _fill_carefully(self, columns: list[Array], out: Array) -> None:
        accurate = np.zeros(out.shape, dtype=bool)
        if self._has_floats:
            results = self._careful(*columns)
            self._as_table(results[: out.shape[1]], out)
            self._as_table(results[out.shape[1] :], accurate)
        for row in np.flatnonzero(~accurate.all(axis=1)):
            wanted = np.flatnonzero(~accurate[row]).tolist()
            out[row, wanted] = self._in_balls(self._take(columns, int(row)), wanted)

    def _in_balls(self, point: list[Array], wanted: list[int]) -> list[float]:
        arguments = [
            list(map(arb, x.tolist())) if varies else arb(x.item())
            for x, varies in zip((np.clip(x, -LARGEST, LARGEST) for x in point), self._varies, strict=True)
        ]
        bits = 36 if self._precise.integrates else 53
        values = [float(value) for value in self._precise(arguments, bits, wanted)]
        # Rounding can put a point that is just outside a bound on its inside.
        if any(map(math.isnan, values)) and (otherwise := self._precise.admit(arguments)) is not None:
            return [float(otherwise)] * len(wanted)
        return values


def _outputs(plan: planning.Plan) -> list[Node]:
    g = plan.graph
    return [*plan.values, *(g("le", excess, 0) if excess else g.all([]) for excess in plan.excesses)]


def _everywhere(mask: Any) -> bool:
    """As `np.all`, at a fifth of the cost for a short array."""
    return mask is True or np.count_nonzero(mask) == np.size(mask)


def _is_within(x: Array, box: tuple[float, bool, float, bool]) -> bool:
    """Whether all elements lie between constant bounds. A NaN counts as both the least and the greatest."""
    (low, low_closed, high, high_closed), least, most = box, x.item(x.argmin()), x.item(x.argmax())
    return bool(
        (low <= least if low_closed else low < least) and (most <= high if high_closed else most < high)
    )
