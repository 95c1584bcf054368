"""Running a graph in wide floats over a grid, without losing the digits that cancel.

A variable is given as an anchor (an end, a corner or a mode) plus an offset. Where a sum cancels, its terms
are taken apart in the same way, into a base and a small rest. The bases then cancel exactly, and the rests
are left: so 1 - x**a near x = 1, 1 + erf(-z) and log(1 + tiny) need no rule of their own.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from jeffreys_sym import budget
from jeffreys_sym.numerics.exact_graph import SUMS, is_number
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.graph_derivatives import partial
from jeffreys_sym.numerics.quadrature.shaking import STRENGTH, error_of, shaken
from jeffreys_sym.numerics.wide import (
    EPSILON,
    LOG_LIMIT,
    ZERO,
    Array,
    Wide,
    aligned,
    choose,
    from_log,
)

_SMALL = 1e-4
"""A sum that is less than this share of its terms has lost enough digits to be worth recovering."""
_HIGHEST_ORDER = 1
"""A repair takes a slope, which may need a repair in turn. The slopes of a Bessel function would never end."""
_LEAST = 1e-290
"""A base below this may have lost digits to underflow."""
_UNITS_PER_OPERATION, _VALUES_PER_UNIT = 0.2, 1500
"""What an operation costs of the budget of work, by itself and for the size of its arrays."""


class Parts(NamedTuple):
    """The numbers `base + rest`. A base within `noise` of zero is zero but for rounding."""

    base: Array
    rest: Wide
    noise: Array


class GridValues:
    """The values of nodes on a grid of one variable, each computed when it is first asked for.

    Row i of the grid belongs to the element `owner[i]` of the `parent`, which holds the outer variables. The
    outermost scope has the given symbols, with a row for each point. `shake` is described in `shaking`.
    """

    def __init__(self, shape: tuple[int, int], parent: GridValues | None = None, owner: Array = None) -> None:
        self.shape, self.parent, self.owner = shape, parent, owner
        self.level: int = 0 if parent is None else parent.level + 1
        self.values: dict[Node, Wide] = {}
        self._parts: dict[Node, Parts] = {}
        self._snapping: Array = 2
        self._order = 0
        """Of the derivative that this scope computes."""
        self.shake: Array = None if parent is None or parent.shake is None else self._inherited(parent.shake)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def inner(
        self,
        variable: Node,
        owner: Array,
        anchor: Array,
        offset: Wide,
        whole: bool = False,
        shake: bool = False,
    ) -> GridValues:
        """The scope in which `variable` is anchor + offset, with a row for each entry of `owner`.

        With `whole` the variable is an integer. With `shake` the scope makes other errors than it would have.
        """
        scope = GridValues(offset.mantissa.shape, self, owner)
        if shake:
            scope.shake = np.array(1) if scope.shake is None else scope.shake % 2 + 1
        scope.values[variable] = choose(anchor == 0, offset, Wide(anchor + offset.plain()))
        if offset.scale is not None:
            scope.values[variable] = choose(offset.scale > 600, offset, scope.values[variable])
        if scope.shake is not None:
            # Where the anchor is no rounded root, the shaken runs show what snapping would hide.
            exact = (scope.level == 1) & (whole | (anchor == 0) | (np.abs(anchor) == 1))
            scope._snapping = np.where(scope.shake, np.where(exact, 0, 4 * STRENGTH), 2)
        scope._parts[variable] = Parts(anchor, offset, 2 * EPSILON * np.abs(anchor))
        return scope

    def flat(self, node: Node) -> Array:
        """Plain values, one for each element."""
        return self.spread(self[node].plain())

    def spread(self, array: Array) -> Array:
        """An array that broadcasts to the grid, with one entry for each element."""
        if array.shape != self.shape:
            array = np.full(self.shape, array)
        return array.reshape(-1)

    def largest_scale(self, nodes: Iterable[Node]) -> Array:
        """The largest |log| of any step to these nodes that has a scale. Times EPSILON, it is their relative error."""
        scales = (self[step].scale for step in reachable(nodes, self.level))
        return reduce(np.fmax, (np.abs(scale) for scale in scales if scale is not None), np.float64(0))

    def __getitem__(self, node: Node) -> Wide:
        value = self.values.get(node)
        if value is None:
            value = self._compute(node)
            if self.shake is not None and node.args and node.level == self.level:
                value = shaken(node, value, [self[arg] for arg in node.args], self.shake)
            self.values[node] = value
        return value

    def _inherited(self, array: Array) -> Array:
        assert self.parent is not None
        if array.ndim == 0:
            return array
        width = self.parent.shape[1]
        if array.shape[1] == 1:
            return array.take(self.owner if width == 1 else self.owner // width, axis=0)
        return array.reshape(-1, 1).take(self.owner, axis=0)

    def _compute(self, node: Node) -> Wide:
        op, args = node.op, node.args
        if is_number(node):
            return _number(node)
        if node.level < self.level and self.parent is not None:
            return self.parent[node].map(self._inherited)
        budget.spend(_UNITS_PER_OPERATION + self.size / _VALUES_PER_UNIT)
        if op == "add":
            return self._sum(node)
        if op == "pow":
            return self._power(*args)
        if op == "log":
            return self._log(args[0])
        if op == "nested":
            return cast(Wide, node.data(*[self[arg] for arg in args], shake=self.shake, lean=self.level > 0))
        value = node.operation.on_arrays(*[self[arg] for arg in args])
        return self._near_root(node, value) if op in ("sin", "cos") else value

    def _sum(self, node: Node) -> Wide:
        first, second, scale = aligned(self[node.args[0]], self[node.args[1]])
        total = first + second
        cancelled = np.abs(total) < _SMALL * np.abs(first)
        return self._repaired(node, Wide(total, scale), cancelled)

    def _near_root(self, node: Node, value: Wide) -> Wide:
        if self.level == 0:
            return value
        self.values[node] = value
        return self._repaired(node, value, np.abs(value.mantissa) < _SMALL**2)

    def _repaired(self, node: Node, value: Wide, cancelled: Array) -> Wide:
        """The value, computed again from its parts wherever it has cancelled."""
        if not cancelled.any() or self._order > _HIGHEST_ORDER:
            return value
        base, rest, _ = self.parts(node)
        better = Wide(base) + rest
        return choose(cancelled & np.isfinite(better.mantissa), better, value)

    def _power(self, base: Node, exponent: Node) -> Wide:
        power = self[exponent].plain()
        value: Wide = self[base] ** power
        if base.op == "add" and (np.abs(power) > 1e3).any():
            log = self._log(base) * self[exponent]
            return choose(self[base].mantissa > 0, from_log(log.plain()), value)
        return value

    def _log(self, argument: Node) -> Wide:
        if argument.level < self.level and self.parent is not None:
            return self.parent._log(argument).map(self._inherited)
        log = self[argument].log()
        if self[argument].scale is not None and (clipped := _is_clipped(log)).any():
            return choose(clipped, self._log_by_parts(argument), self._ordinary_log(argument, log))
        return self._ordinary_log(argument, log)

    def _log_by_parts(self, node: Node) -> Wide:
        """log |node|, which may itself be too large for a float, as that of exp(x²) is far out."""
        op, args = node.op, node.args
        if op == "exp":
            return self[args[0]]
        if op == "mul":
            return self._log_by_parts(args[0]) + self._log_by_parts(args[1])
        if op == "pow":
            return self._log_by_parts(args[0]) * self[args[1]]
        if op == "where":
            return choose(self[args[0]].mantissa != 0, *map(self._log_by_parts, args[1:]))
        log = self[node].log_abs()
        beyond = Wide(np.float64(np.nan))
        if op == "add":
            first, second = map(self._log_by_parts, args)
            beyond = choose((first - second).sign() > 0, first, second)
        return choose(_is_clipped(log), beyond, Wide(log))

    def _ordinary_log(self, argument: Node, log: Array) -> Wide:
        near_one = np.abs(log) < _SMALL
        if not near_one.any():
            return Wide(log)
        base, rest, noise = self.parts(argument)
        excess = Wide(self._snapped(base - 1, noise)) + rest
        return choose(near_one & np.isfinite(excess.mantissa), _log1p(excess), Wide(log))

    def _snapped(self, base: Array, noise: Array) -> Array:
        """An anchor is a rounded root. Given values are exact, and are left alone."""
        return base if self.level == 0 else np.where(np.abs(base) <= self._snapping * noise, 0.0, base)

    def parts(self, node: Node) -> Parts:
        """The node's value as its value at the anchor, and the change from there."""
        found = self._parts.get(node)
        if found is None:
            found = self._parts[node] = self._take_apart(node)
        return found

    def _take_apart(self, node: Node) -> Parts:
        op, args = node.op, node.args
        if node.level < self.level or not args or node.operation.steps:
            value = self[node].plain()
            found = Parts(value, ZERO, EPSILON * np.abs(value))
            return self._unless_lost(node, found, value, self[node].mantissa != 0)
        if op in SUMS:
            return self._sum_parts(node)
        if op == "mul":
            a, b = self.parts(args[0]), self.parts(args[1])
            base = self._rounded(node, a.base * b.base, (np.abs(a.base) == 1) | (np.abs(b.base) == 1))
            rest = Wide(a.base) * b.rest
            if a.rest is not ZERO:
                rest = rest + a.rest * self[args[1]]
            found = Parts(base, rest, np.abs(a.base) * b.noise + np.abs(b.base) * a.noise)
            return self._unless_lost(node, found, base, (a.base != 0) & (b.base != 0))
        if op == "where":
            return _either(self[args[0]].mantissa != 0, self.parts(args[1]), self.parts(args[2]))
        whole = Parts(ZERO.mantissa, self[node], ZERO.mantissa)
        if op in ("pow", "log"):
            return _either(*self._power_parts(node), whole)
        operation = node.operation
        # The last argument of a ratio of gamma functions only repeats the others, and cannot be moved alone.
        if (
            op != "gamma ratio"
            and operation.wide
            and len(operation.slopes) == len(args)
            and operation.slopes[-1]
        ):
            whole = _either(*self._function_parts(node), whole)
        if operation.tail is not None:
            far, limit, rest = operation.tail(*[self[arg] for arg in args])
            return _either(far, Parts(limit, rest, EPSILON * np.abs(limit)), whole)
        return whole

    def _rounded(self, node: Node, base: Array, exact: Array) -> Array:
        """A base with the error that a shaken run gives its operation."""
        return base if self.shake is None else np.where(exact, base, base * (1 + error_of(node, self.shake)))

    def _unless_lost(self, node: Node, found: Parts, base: Array, is_not_zero: Array) -> Parts:
        """A base that has underflowed is of no use."""
        lost = is_not_zero & (np.abs(base) < _LEAST)
        return _either(lost, Parts(0.0, self[node], 0.0), found) if lost.any() else found

    def _sum_parts(self, node: Node) -> Parts:
        first, second = node.args
        a, b = self.parts(first), self.parts(second)
        rest = b.rest if a.rest is ZERO else a.rest + b.rest
        if self.shake is not None and a.rest is not ZERO and b.rest is not ZERO:  # the rests may cancel too
            rest = shaken(node, rest, [a.rest, b.rest], self.shake)
        base, noise = a.base + b.base, a.noise + b.noise
        # A base that is much the smaller would be rounded away, so it joins the rest. But beside anything
        # other than a number it must stay, for an anchor may have been rounded in just the same way.
        for small, large, other in ((a.base, b.base, second), (b.base, a.base, first)):
            if self.level > 0 and not is_number(other):
                continue
            dwarfed = (np.abs(small) < _SMALL * np.abs(large)) & (small != 0)
            if dwarfed.any():
                base, rest = np.where(dwarfed, large, base), rest + Wide(np.where(dwarfed, small, 0.0))
        base = self._snapped(base, noise)
        return Parts(base, rest, np.where(base == 0, 0.0, noise))

    def _power_parts(self, node: Node) -> tuple[Array, Parts]:
        """Where a power or a log can be taken apart, by (b + r)^p = b^p exp(p log1p(r/b)), and its parts."""
        inner, rest, noise = self.parts(node.args[0])
        ratio = rest * Wide(1 / inner)
        close, log_ratio = np.abs(ratio.plain()) < 0.5, _log1p(ratio)
        if node.op == "log":
            base = np.log(inner)
            return close, Parts(base, log_ratio, noise / inner + EPSILON * np.abs(base))
        power, power_rest, _ = self.parts(node.args[1])
        base, growth = self._rounded(node, inner**power, np.abs(inner) == 1), self[node.args[1]] * log_ratio
        if power_rest is not ZERO:
            growth = growth + power_rest * Wide(np.log(inner))
        close = close & (np.abs(growth.plain()) < 1) & (np.abs(base) > _LEAST)
        found = Parts(
            base, Wide(base) * _expm1(growth), np.abs(base) * (EPSILON + np.abs(power * noise / inner))
        )
        log = self[node.args[1]] * self._log(node.args[0])
        near_one = np.abs(log.plain()) < _SMALL
        return close | near_one, _either(near_one, Parts(1.0, _expm1(log), EPSILON), found)

    def _function_parts(self, node: Node) -> tuple[Array, Parts]:
        """f(base + rest) as f(base) and the change from it, where the rest is small."""
        *orders, argument = node.args
        inner = self.parts(argument)
        tiny = np.abs(self[argument].plain()) < _SMALL
        inner = _either(tiny, Parts(0.0, self[argument], 0.0), inner)
        at_base = node.operation.on_arrays(*[self[order] for order in orders], Wide(inner.base))
        base, size = self._rounded(node, at_base.plain(), inner.base == 0), np.abs(inner.rest.plain())
        if node.op == "exp":
            found = Parts(base, Wide(base) * _expm1(inner.rest), base * (inner.noise + EPSILON))
            return (size < 1) & (base > _LEAST) & (base < 1 / _LEAST), found
        # Two-point Gauss quadrature of the slope, from the base to the argument.
        slopes = [
            self._slope(node, Wide(inner.base) + Wide(np.float64(share)) * inner.rest)
            for share in (0.5 - 12**-0.5, 0.5 + 12**-0.5)
        ]
        rest = inner.rest * (slopes[0] + slopes[1]) * Wide(np.float64(0.5))
        first, second = slopes[0].plain(), slopes[1].plain()
        noise = np.abs(first) * inner.noise + EPSILON * np.abs(base)
        smooth = (node.op in ("sin", "cos")) | (np.abs(first - second) <= 1e-3 * np.abs(first))
        found = self._unless_lost(
            node, Parts(self._snapped(base, noise), rest, noise), base, at_base.mantissa != 0
        )
        return (size < 1e-3) & smooth & np.isfinite(base), found

    def _slope(self, node: Node, at: Wide) -> Wide:
        """The derivative of a function by its last argument, at other values of that argument."""
        graph = node.graph
        slots = tuple(
            arg if is_number(arg) and i < len(node.args) - 1 else graph.leaf("input", i)
            for i, arg in enumerate(node.args)
        )
        scope = GridValues(self.shape)
        scope._order = self._order + 1
        scope.values.update(zip(slots, [*(self[arg] for arg in node.args[:-1]), at], strict=True))
        return scope[partial(graph(node.op, *slots, data=node.data), len(slots) - 1)]


def _number(node: Node) -> Wide:
    if isinstance(node.data, Fraction) and not _LEAST < abs(node.low) < 1 / _LEAST:
        log = math.log(abs(node.data.numerator)) - math.log(node.data.denominator)
        return from_log(np.float64(log), np.float64(1 if node.data > 0 else -1))
    return Wide(np.float64(node.data if node.op == "number" else node.low))


def _either(condition: Array, a: Parts, b: Parts) -> Parts:
    base, noise = np.where(condition, a.base, b.base), np.where(condition, a.noise, b.noise)
    return Parts(base, choose(condition, a.rest, b.rest), noise)


def _log1p(z: Wide) -> Wide:
    plain = z.plain()
    return z * Wide(np.where(plain == 0, 1.0, np.log1p(plain) / plain))


def _is_clipped(log: Array) -> Array:
    return (np.abs(log) > LOG_LIMIT / 1e10) & np.isfinite(log)


def _expm1(z: Wide) -> Wide:
    plain = z.plain()
    return z * Wide(np.where(plain == 0, 1.0, np.expm1(plain) / plain))
