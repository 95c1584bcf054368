"""Measuring the effect of rounding inside an integrand, which no refinement of the rule would show.

A "shaken" run gives each operation a seeded error several times its real one. How far the integral then moves
estimates how far real rounding has moved it. This is stochastic arithmetic with fixed patterns of errors.
"""

from __future__ import annotations

import math
from functools import cache
from random import Random

import numpy as np
from sympy import Dummy

from jeffreys_sym.numerics.exact_graph import SUMS
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.wide import EPSILON, Array, Wide

SHAKE = Dummy("shake")
"""Among the points, it gives each the number of its pattern of errors: 1 or 2, or 0 for none."""
STRENGTH = 16
"""The mean size of an error, in last digits."""


@cache
def _errors(serial: int) -> Array:
    draw = Random(serial)
    sizes = [draw.choice((-1, 1)) * draw.uniform(0.5, 1.5) for _ in range(2)]
    return STRENGTH * EPSILON * np.array([0, *sizes])


def error_of(node: Node, pattern: Array) -> Array:
    """The relative error that an operation makes."""
    return _errors(node.order[1])[pattern]


def shaken(node: Node, value: Wide, args: list[Wide], pattern: Array) -> Wide:
    """The value of an operation with its error, unless it was exact."""
    if node.op == "where" or node.operation.steps:
        return value
    if node.op == "mul" and any(a.op == "number" and abs(math.frexp(a.data)[0]) == 0.5 for a in node.args):
        return value
    error, result = error_of(node, pattern), value.mantissa
    if value.scale is not None:  # its rounding counts too, but huge ones must still cancel in a ratio
        return Wide(result * (1 + error * np.minimum(1 + np.abs(value.scale), 1e12)), value.scale)
    if node.op in (*SUMS, "mul", "pow") and args[0].scale is args[1].scale is None:
        a, b = args[0].mantissa, args[1].mantissa
        if node.op in ("mul", "pow"):
            exact = (a == np.rint(a)) & (b == np.rint(b)) & (np.abs(result) >= 1) & (np.abs(result) < 2**53)
        else:
            exact = (result - a == b) & (result - b == a)
        error = np.where(exact, 0.0, error)
    return Wide(result * (1 + error))
