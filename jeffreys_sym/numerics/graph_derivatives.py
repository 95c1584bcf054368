"""Derivatives of the nodes of an `ExactGraph`, as further nodes. They share no rule with the algebra."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np
from flint import arb, ctx

from jeffreys_sym.numerics.exact_graph import SUMS, ExactGraph, is_number, operands
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.operations import Formula, Operation
from jeffreys_sym.numerics.wide import Array, Wide, aligned


def derivative(node: Node, by: Node, *, of_log: bool = False) -> Node:
    """d node / d by, or with `of_log` the same for log|node|, which stays finite where the node does not."""
    graph = _graph(node)
    if node.level < by.level or (not node.args and node is not by):
        return graph.zero
    key = (node, by, of_log)
    if key not in graph.derivatives:
        graph.derivatives.setdefault(key, _log_derivative(node, by) if of_log else _derivative(node, by))
    return graph.derivatives[key]


def _graph(node: Node) -> ExactGraph:
    return cast(ExactGraph, node.graph)


def _sum(terms: Iterable[Node], like: Node) -> Node:
    return _graph(like).sum(terms, "rough add")


def _without_opposites(terms: Iterable[Node], like: Node) -> Node:
    """A sum without the terms that cancel exactly, as the poles in the log-derivative of z^ν K_ν(z) do."""
    groups: dict[frozenset[tuple[Node, int]], list[tuple[float, Node]]] = {}
    for term in (leaf for whole in terms for leaf in operands(whole, "rough add")):
        factors = operands(term, "mul")
        key = frozenset(Counter(factor for factor in factors if not is_number(factor)).items())
        groups.setdefault(key, []).append((math.prod(f.low for f in factors if is_number(f)), term))
    kept = (group for group in groups.values() if sum(number for number, _ in group) != 0)
    return _sum((term for group in kept for _, term in group), like)


def _log_derivative(node: Node, by: Node) -> Node:
    op, args = node.op, node.args
    if op == "mul":
        return _without_opposites((derivative(arg, by, of_log=True) for arg in args), node)
    if op == "pow":
        base, exponent = args
        through_base = exponent * derivative(base, by, of_log=True)
        return _sum((through_base, derivative(exponent, by) * base.apply("log")), node)
    if op == "where":
        return node.graph(
            op, args[0], *(derivative(arg, by, of_log=True) for arg in args[1:]), data=node.data
        )
    if not node.operation.log_slopes:
        return derivative(node, by) / node
    terms = []
    for index, arg in enumerate(args):
        if derivative(arg, by) is not _graph(node).zero:
            rule = _rule(node.operation.log_slopes, index)
            slope = partial(node, index) / node if rule is None else rule(*args)
            terms += [_chained(term, arg, by) for term in operands(slope, *SUMS)]
    return _sum(terms, node)


def _chained(slope: Node, arg: Node, by: Node) -> Node:
    """slope · d arg. A pole c/arg becomes c · d log(arg), in which form it can cancel that of a power."""
    factors, inverse = operands(slope, "mul"), arg**-1
    if inverse not in factors:
        return slope * derivative(arg, by)
    factors.remove(inverse)
    return arg.graph.product(factors) * derivative(arg, by, of_log=True)


def _derivative(node: Node, by: Node) -> Node:
    graph, op, args = _graph(node), node.op, node.args
    if node is by:
        return graph.one
    if node.operation.steps:
        return graph.zero
    if op in ("log", "log abs"):
        return derivative(args[0], by, of_log=True)
    slopes = [derivative(arg, by) for arg in args]
    if op in SUMS:
        return _sum(slopes, node)
    if op == "mul":
        return _sum((slopes[0] * args[1], slopes[1] * args[0]), node)
    if op == "where":
        return graph(op, args[0], *slopes[1:], data=node.data)
    return _sum((slope * partial(node, i) for i, slope in enumerate(slopes) if slope is not graph.zero), node)


def _rule(rules: Sequence[Formula | None], index: int) -> Formula | None:
    return rules[index] if index < len(rules) else None


def partial(node: Node, index: int) -> Node:
    """The derivative of a function by one of its arguments."""
    if (rule := _rule(node.operation.slopes, index)) is not None:
        return rule(*node.args)
    if node.op != "nested":
        return node.graph("custom", *node.args, data=_by_differences(node.operation, index))
    if (under_the_sign := node.data.partial(index)) is not None:
        return node.graph("nested", *node.args, data=under_the_sign)
    return node.graph("custom", *node.args, data=Operation(_WideDifference(node.data, index)))


@lru_cache(maxsize=256)
def _by_differences(operation: Operation, index: int) -> Operation:
    def ball(*args: arb) -> arb:
        assert operation.ball is not None
        step = arb(2) ** -(ctx.prec // 3)
        ahead, behind = (
            operation.ball(*args[:index], args[index] + move, *args[index + 1 :]) for move in (step, -step)
        )
        return (ahead - behind) / (2 * step) * arb(1, 1024 * step * step)

    return Operation(operation.wide and _WideDifference(operation.wide, index), ball)


@dataclass(frozen=True)
class _WideDifference:
    """A partial derivative by central differences; NaN unless two orders agree at some step."""

    function: Callable[..., Wide]
    index: int

    def __call__(self, *args: Wide) -> Wide:
        centre, at = self.function(*args), args[self.index].plain()
        slope: Array = np.nan
        # The first step suits an order; the others suit an argument near a singularity at 0, or a large one.
        for step in (np.float64(2.0**-7), np.abs(at) * 2.0**-8, np.minimum(np.abs(at), 1) * 2.0**-14):
            slope = np.where(np.isnan(slope), self._relative_slope(args, centre, step), slope)
            if not (np.isnan(slope) & np.isfinite(centre.mantissa) & (centre.mantissa != 0)).any():
                break
        return centre * Wide(np.where(centre.mantissa == 0, 0.0, slope))

    def _relative_slope(self, args: tuple[Wide, ...], centre: Wide, step: Array) -> Array:
        # One call takes all six places, on a new first axis.
        shape = (6, *np.broadcast_shapes(*(np.shape(part.sign()) for part in (centre, *args))))
        moves = np.array([1, 2, 3, -1, -2, -3.0]).reshape(-1, *[1] * (len(shape) - 1)) * step
        found = self.function(*args[: self.index], args[self.index] + Wide(moves), *args[self.index + 1 :])
        ahead = found.map(lambda a: np.broadcast_to(a, shape)[:3])
        behind = found.map(lambda a: np.broadcast_to(a, shape)[3:])
        above, below, scale = aligned(ahead, behind)
        of_log = np.log(above / below) / (2 * moves[:3])
        direct = (Wide(above - below, scale) * centre**-1.0).plain() / (2 * moves[:3])
        best: Array = np.nan
        for first, second, third in (direct, of_log):
            fine, coarse = 1.5 * first - 0.6 * second + 0.1 * third, (4 * first - second) / 3
            rounding = 1e-15 * (100 + np.abs(centre.log_abs())) / step
            best = np.where(np.abs(fine - coarse) <= 1e-7 * np.abs(fine) + rounding, fine, best)
        return best
