"""The ranges of an integral as nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from sympy import Add, Max, Min, S

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.landmarks import Landmarks
from jeffreys_sym.numerics.wide import Array


@dataclass(frozen=True)
class Axis:
    """One variable's range."""

    variable: Node
    low: Node
    high: Node
    integer: bool
    marks: Landmarks
    signed: bool
    """Whether bounds in the wrong order negate the result, as those of an `Integral` do. Otherwise it is 0."""
    lean: bool = False
    """Whether to start from few panels, as an integral should that is needed at each node of another."""

    def bounds(self, scope: GridValues) -> tuple[Array, Array]:
        """For integers, the first that is in the range and the first that is past it."""
        low, high = scope.flat(self.low), scope.flat(self.high)
        return (np.ceil(low - 1e-9), np.floor(high + 1e-9) + 1) if self.integer else (low, high)


def with_constraints_as_bounds(over: Domain) -> Domain:
    """Turn each constraint such as 1 - x - y > 0 into a bound of its innermost real variable.

    An indicator would do, but a bound leaves the integrand smooth.
    """
    ranges, waiting = list(over.nested()), list(over.constraints)
    for index in reversed(range(len(ranges))):
        inner = [r.symbol for r in ranges[index + 1 :]]
        for constraint in [c for c in waiting if not c.has(*inner)]:
            r, terms = ranges[index], Add.make_args(constraint)
            own = [term.as_coeff_Mul() for term in terms if term.has(r.symbol)]
            if r.integer or len(own) != 1 or own[0][1] != r.symbol:
                continue
            slope, rest = own[0][0], Add(*(term for term in terms if not term.has(r.symbol)))
            edge, other = -rest / slope, r.low if slope < 0 else r.high
            if slope < 0:
                ranges[index] = replace(
                    r, high=edge if r.high is S.Infinity else Min(r.high, edge, evaluate=False)
                )
            else:
                ranges[index] = replace(
                    r, low=edge if -r.low is S.Infinity else Max(r.low, edge, evaluate=False)
                )
            waiting.remove(constraint)
            if not other.has(S.Infinity, S.NegativeInfinity, Min, Max):
                waiting.append(rest + slope * other)
    return Domain(tuple(ranges), tuple(waiting))
