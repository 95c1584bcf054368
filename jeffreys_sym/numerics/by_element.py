"""Wide floats from balls, one element at a time, for a function that has no form on arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from flint import arb

from jeffreys_sym import budget
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.wide import Wide, from_log

_MOST_ELEMENTS = 20_000
"""Each takes from ten microseconds to a millisecond."""
_LARGEST_ARGUMENT = 1e30
"""Beyond this a function can take any length of time. The quadrature treats a failure so far out as a tail."""
_PRECISIONS = {72: 5, 288: 50}
"""The precisions that are tried, and what a value costs of the budget of work at each."""


def by_element(ball: Callable[..., arb], *args: Wide) -> Wide:
    """The function at each distinct tuple of arguments. It is NaN where it is not real, or has too few digits."""
    columns = np.broadcast_arrays(np.float64(0), *(arg.plain() for arg in args))
    rows, position = np.unique(np.stack(columns, -1).reshape(-1, len(columns)), axis=0, return_inverse=True)
    if len(rows) > _MOST_ELEMENTS:
        raise UnsupportedError(
            f"A function of this formula is evaluated point by point, and {len(rows)} points are too many.",
            "Ask for fewer at a time, or write it with more common functions.",
        )
    results = np.array([_mantissa_and_scale(ball, row[1:]) for row in rows.tolist()])
    results = results[position.reshape(columns[0].shape)]
    return from_log(results[..., 1], results[..., 0]).narrowed()


def _mantissa_and_scale(ball: Callable[..., arb], arguments: Sequence[float]) -> tuple[float, float]:
    if not all(abs(argument) < _LARGEST_ARGUMENT for argument in arguments):
        return math.nan, 0.0
    for bits, units in _PRECISIONS.items():
        budget.spend(units)
        with precision(bits):
            try:
                value = ball(*map(arb, arguments))
            except (NotReal, SingularPoint):
                break
            if value.is_finite() and value.rel_accuracy_bits() > 52:
                if value.is_zero() or 1e-300 < abs(value) < 1e300:
                    return float(value), 0.0
                return float(value.sgn()), float(abs(value).log())
    return math.nan, 0.0
