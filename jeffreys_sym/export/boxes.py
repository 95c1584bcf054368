"""Whether all of an array lies within constant bounds, in as few passes over it as will tell."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys_sym.numerics.graph import Node, reachable

_BITS = np.dtype(np.uint64)
_FLAGGING = {"add", "sub", "mul", "div", "neg", "abs", "sqrt", "log", "log1p", "exp", "expm1", "input"}
"""These make an infinity or a NaN from finite numbers only by raising a flag of the processor."""


def box_test(low: float, low_closed: bool, high: float, high_closed: bool) -> Callable[[Any], bool]:
    """It never passes an array wrongly, and may fail one that holds -0.0."""
    least = low if low_closed else math.nextafter(low, math.inf)
    most = high if high_closed else math.nextafter(high, -math.inf)
    most_bits = np.float64(most).view(_BITS).item()

    # Unlike min and max, argmin and argmax cost little to call. They too find a NaN.
    def by_ends(x: Any) -> bool:
        return least <= x.item(x.argmin()) and x.item(x.argmax()) <= most  # type: ignore[no-any-return]

    def by_bits(x: Any) -> bool:
        """As unsigned integers, negative numbers and NaN lie above all others."""
        bits = x.view(_BITS)
        return bits.item(bits.argmax()) <= most_bits  # type: ignore[no-any-return]

    def is_finite(x: Any) -> bool:
        mask = np.isfinite(x)
        return mask.item(mask.argmin())  # type: ignore[no-any-return]

    if low == -math.inf and high == math.inf:
        return is_finite
    return by_bits if least == 0 < most else by_ends


def trapped_at_zero(values: list[Node]) -> set[Node]:
    """The nodes that cannot be zero unless a flag is raised, given finite arguments."""
    nodes = reachable(values)
    if not all(n.op in _FLAGGING or (n.op in ("number", "rounded") and math.isfinite(n.data)) for n in nodes):
        return set()
    found = {n.args[-1] for n in nodes if n.op in ("log", "div")}
    for node in reversed(nodes):
        if node in found and node.op in ("mul", "neg", "abs", "sqrt", "log1p", "expm1"):
            found.update(node.args)
    return found
