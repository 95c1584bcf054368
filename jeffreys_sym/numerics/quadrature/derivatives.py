"""Forward-mode derivatives of nodes, as further nodes of the same graph."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from jeffreys_sym.numerics.quadrature.functions import FUNCTIONS
from jeffreys_sym.numerics.quadrature.graph import Node, call, where
from jeffreys_sym.numerics.wide import Array, Wide, aligned


def derivative(node: Node, by: Node, *, of_log: bool = False) -> Node:
    """d node / d by, or with `of_log` the same for log|node|, which stays finite where the node does not."""
    graph = node.graph
    if node.level < by.level or (not node.args and node is not by):
        return graph.zero
    key = (node, by, of_log)
    if key not in graph.derivatives:
        graph.derivatives.setdefault(key, _log_derivative(node, by) if of_log else _derivative(node, by))
    return graph.derivatives[key]


def _sum(terms: Iterable[Node], like: Node) -> Node:
    return like.graph.total(terms, "rough add")


def _leaves(node: Node, op: str) -> list[Node]:
    return [leaf for arg in node.args for leaf in _leaves(arg, op)] if node.op == op else [node]


def _collected(terms: Iterable[Node], like: Node) -> Node:
    """A sum without the terms that cancel exactly, as the poles in the log-derivative of z^ν K_ν(z) do."""
    groups: dict[frozenset[tuple[Node, int]], list[tuple[float, Node]]] = {}
    for term in (leaf for whole in terms for leaf in _leaves(whole, "rough add")):
        factors = _leaves(term, "mul")
        key = frozenset(Counter(factor for factor in factors if factor.op != "number").items())
        groups.setdefault(key, []).append((math.prod(f.data for f in factors if f.op == "number"), term))
    kept = (group for group in groups.values() if sum(number for number, _ in group) != 0)
    return _sum((term for group in kept for _, term in group), like)


def _log_derivative(node: Node, by: Node) -> Node:
    op, args = node.op, node.args
    if op == "mul":
        return _collected((derivative(arg, by, of_log=True) for arg in args), node)
    if op == "exp":
        return derivative(args[0], by)
    if op == "pow":
        base, exponent = args
        through_base = exponent * derivative(base, by, of_log=True)
        return _sum((through_base, derivative(exponent, by) * call("log", base)), node)
    if op in ("gamma", "gamma ratio"):
        signed = zip((1.0, -1.0), args, strict=False)
        return _sum((sign * derivative(z, by) * call("polygamma", 0, z) for sign, z in signed), node)
    if op == "besselk":
        order, z = args
        pole = -order * derivative(z, by, of_log=True)
        rest = -derivative(z, by) * call(op, order - 1, z) / node
        return _sum((pole, rest, derivative(order, by) * partial(node, 0) / node), node)
    if op == "where":
        return where(args[0], *(derivative(arg, by, of_log=True) for arg in args[1:]))
    return derivative(node, by) / node


def _derivative(node: Node, by: Node) -> Node:
    graph, op, args = node.graph, node.op, node.args
    if node is by:
        return graph.one
    if op in FUNCTIONS and FUNCTIONS[op].steps:
        return graph.zero
    if op == "log":
        return derivative(args[0], by, of_log=True)
    if op == "gamma ratio":
        return node * derivative(node, by, of_log=True)
    slopes = [derivative(arg, by) for arg in args]
    if op in ("add", "rough add"):
        return _sum(slopes, node)
    if op == "mul":
        return _sum((slopes[0] * args[1], slopes[1] * args[0]), node)
    if op == "where":
        return where(args[0], slopes[1], slopes[2])
    return _sum((slope * partial(node, i) for i, slope in enumerate(slopes) if slope is not graph.zero), node)


def partial(node: Node, index: int) -> Node:
    """The derivative of a function by one of its arguments."""
    op, args = node.op, node.args
    if op == "pow":
        base, exponent = args
        if index == 0:
            return exponent * base ** (exponent - 1)
        return where(call("sign", base), node * call("log", base), 0.0)
    if op == "atan2" and index == 0:
        return args[1] / (args[0] ** 2 + args[1] ** 2)
    if op == "zeta" and index == 1:
        n, a, s = args
        lower = n * call(op, n - 1, a, s + 1) if n is not node.graph.zero else n
        return -(s * call(op, n, a, s + 1) + lower)
    if op == "opaque":
        exact = node.data.partial(index) if hasattr(node.data, "partial") else None
        return node.graph.node(op, args, exact or Difference(node.data, index))
    function = FUNCTIONS[op]
    if function.slope is not None and index == len(args) - 1:
        return function.slope(*args)
    return node.graph.node("opaque", args, Difference(function.value, index))


@dataclass(frozen=True)
class Difference:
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
        def moved(by: Array) -> Wide:
            return self.function(*args[: self.index], args[self.index] + Wide(by), *args[self.index + 1 :])

        of_log, direct = [], []
        for k in (1, 2, 3):
            above, below, scale = aligned(moved(k * step), moved(-k * step))
            of_log.append(np.log(above / below) / (2 * k * step))
            direct.append((Wide(above - below, scale) * centre**-1.0).plain() / (2 * k * step))
        best: Array = np.nan
        for first, second, third in (direct, of_log):
            fine, coarse = 1.5 * first - 0.6 * second + 0.1 * third, (4 * first - second) / 3
            rounding = 1e-15 * (100 + np.abs(centre.log_abs())) / step
            best = np.where(np.abs(fine - coarse) <= 1e-7 * np.abs(fine) + rounding, fine, best)
        return best
