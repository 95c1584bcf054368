"""The values of a plan's nodes in NumPy, for what has to be measured while a formula is exported."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from jeffreys_sym.functions.array_values import UFUNCS, evaluate
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.loops import Loop, Reduction, unconditional
from jeffreys_sym.numerics.wide import Array

_CHUNK = 2**14
"""Elements at a time, so that the values in a loop stay in the cache."""
_RENAMED: dict[str, Callable[..., Any]] = {
    **{op: getattr(np, name) for op, name in UFUNCS.items()},
    "exact": lambda x: x,
    "truncated": lambda x, _: x,
}


@np.errstate(all="ignore")
def run(roots: Sequence[Node], inputs: Mapping[Node, Any]) -> list[Array]:
    """The roots' values, given those of the leaves. A side of a branch that no element takes is skipped."""
    known = dict(inputs)

    def value(node: Node) -> Any:
        if node not in known:
            if node.op != "where":
                known[node] = _apply(node, *map(value, node.args))
            elif (test := value(node.args[0])).all() or not test.any():
                known[node] = value(node.args[1 if test.all() else 2])
            else:
                known[node] = np.where(test, value(node.args[1]), value(node.args[2]))
        return known[node]

    for node in unconditional(roots):  # in order, so that long chains do not recurse
        value(node)
    found = [np.asarray(value(root)) for root in roots]
    known.clear()  # `value` refers to itself, so its arrays would otherwise wait for the garbage collector
    return found


def _apply(node: Node, *args: Any) -> Any:
    op, data = node.op, node.data
    if not args:
        return np.asarray(data)
    if op == "polynomial":
        return np.polynomial.polynomial.polyval(args[0], data[0])
    if op == "routine":
        return evaluate(data, *args)
    if op == "table":
        return data(*args)
    if op == "loop":
        return _run_loop(data, args)
    if op == "item":
        return args[0][data]
    return _function(op)(*args)


def _run_loop(loop: Loop, args: Sequence[Any]) -> list[Array]:
    counts, shape = np.arange(loop.first, loop.last + 1.0), np.broadcast_shapes(*map(np.shape, args))
    columns = [np.broadcast_to(arg, shape).reshape(-1, 1) if np.ndim(arg) else arg for arg in args]
    results, step = np.empty((len(loop.outputs), math.prod(shape))), _CHUNK // len(counts)
    for start in range(0, results.shape[1], step):
        inputs = [counts, *(x[start : start + step] if np.ndim(x) else np.asarray(x) for x in columns)]
        outputs = run(loop.outputs, dict(zip(loop.inputs, inputs, strict=True)))
        for result, reduction, output in zip(results, loop.reductions, outputs, strict=True):
            result[start : start + step] = _reduced(reduction, output + np.zeros_like(counts), counts)
    return list(results.reshape(-1, *shape))


def _reduced(reduction: Reduction, values: Array, counts: Array) -> Any:
    if reduction in ("sum", "max"):
        return getattr(values, reduction)(axis=-1)
    order = slice(None, None, 1 if reduction == "first" else -1)
    high = values >= values.max(axis=-1, keepdims=True) - 1
    return counts[order][high[..., order].argmax(axis=-1)]


@cache
def _function(op: str) -> Any:
    if op in _RENAMED or hasattr(np, op):
        return _RENAMED.get(op) or getattr(np, op)
    from scipy import special

    return getattr(special, "gammaln" if op == "lgamma" else op)
