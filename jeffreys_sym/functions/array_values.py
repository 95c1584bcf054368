"""The values of routines and of SciPy's functions on arrays, for quadrature."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from types import ModuleType

import numpy as np

from jeffreys_sym import budget
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.wide import Array, Wide, elementwise

TINY = 1e-280
"""Below this a float has lost digits to underflow, or soon will."""
_UNITS_PER_OPERATION, _VALUES_PER_UNIT = 0.1, {"scipy": 50, "lgamma": 500}
"""What an operation costs of the budget of work, by itself and for the size of its arrays."""
UFUNCS = {
    **{"sub": "subtract", "mul": "multiply", "div": "divide", "neg": "negative", "pow": "power"},
    **{"max": "maximum", "min": "minimum", "lt": "less", "le": "less_equal", "eq": "equal"},
    **{name: f"logical_{name}" for name in ("and", "or", "not")},
    **{name: f"arc{name[1:]}" for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")},
}
"""NumPy's name for each elementary operation, where it differs."""


def scipy_special() -> ModuleType:
    """`scipy.special`, which is slow to import, and which most derivations never need."""
    import scipy.special

    return scipy.special  # type: ignore[no-any-return]


def from_scipy(name: str) -> Callable[..., Wide]:
    """A function of `scipy.special` whose values fit in floats, on wide numbers."""
    return elementwise(lambda *args: getattr(scipy_special(), name)(*args))


def evaluate(routine: Routine, *args: Array) -> Array:
    """The routine's values. Each side of a branch is computed only for the elements that take it."""
    inputs, output = _definition(routine, len(args))
    if routine.rule is not None:
        points, weights = map(np.array, routine.rule)
        spread = [points, *(np.asarray(arg)[..., None] for arg in args)]
        return _Values(dict(zip(inputs, spread, strict=True)))[output] @ weights
    return _Values(dict(zip(inputs, map(np.asarray, args), strict=True)))[output]


@cache
def _definition(routine: Routine, arity: int) -> tuple[list[Node], Node]:
    return routine.define(arity, "numpy")


class _Values(dict[Node, Array]):
    """The values of nodes, each computed when it is first asked for."""

    def __missing__(self, node: Node) -> Array:
        self[node] = value = self._branch(*node.args) if node.op == "where" else self._operation(node)
        budget.spend(_UNITS_PER_OPERATION + value.size / _VALUES_PER_UNIT.get(node.op, 5000))
        return value

    def _operation(self, node: Node) -> Array:
        op, args = node.op, [self[arg] for arg in node.args]
        if not args:
            return np.float64(node.data)
        if op == "exact":
            return args[0]
        if op == "routine":
            return evaluate(node.data, *args)
        if op == "polynomial":
            return np.polyval(node.data[0][::-1], *args)
        if op in ("scipy", "lgamma", "erf", "erfc", "erfcinv"):
            return getattr(scipy_special(), node.data or op.replace("lgamma", "gammaln"))(*args)
        return getattr(np, UFUNCS.get(op, op))(*args)

    def _branch(self, condition: Node, then: Node, otherwise: Node) -> Array:
        taken = self[condition]
        if taken.all() or not taken.any():
            return self[then if taken.all() else otherwise]
        shape = np.broadcast_shapes(*(value.shape for value in self.values()))
        taken, result = np.broadcast_to(taken, shape), np.empty(shape)
        for chosen, side in ((taken, then), (~taken, otherwise)):
            part = {n: np.broadcast_to(v, shape)[chosen] if v.ndim else v for n, v in self.items()}
            result[chosen] = _Values(part)[side]
        return result
