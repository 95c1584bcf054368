"""A running bound on the rounding error, built into the plan.

Most operations have a relative error that is known beforehand, and cost nothing to bound. Only what
can cancel or is ill-conditioned adds operations. All errors are in units of `UNIT`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from jeffreys_sym.numerics.graph import LARGEST_PREDICTOR, Node, reachable
from jeffreys_sym.numerics.plan.tables import LARGE

UNIT = 2.0**-53
"""The largest relative error of one rounding."""
EXACT_AT_A_TIE = "exact at a tie"
"""The data of a difference between two copies of one number, if they are equal, whose errors then cancel."""
WITH_ROUNDING = "with rounding"
"""The data of a "truncated" value whose stated error already holds that of its rounding."""
_UNDERFLOW = 2.0**-1021
"""What an underflow can lose, in units of `UNIT`."""
_LARGEST_LOG = 745
"""No float has a log of a larger size."""
_NUDGE = 2.0**16
"""An argument moves by this many times its error, so that the change in a function stands clear of rounding."""


class Extremes(Enum):
    """Who notices overflow and underflow."""

    TRAPPED = auto()
    """The caller, from the processor's flags."""
    BOUNDED = auto()
    """The bound."""
    ALONE = auto()
    """The bound, in a target that has no higher precision, and may flush subnormal numbers to zero."""


class Bound(NamedTuple):
    """The error of a value v is at most relative * |v| + absolute."""

    relative: float
    absolute: Node


_EXACT = frozenset(
    {"input", "column", "count", "number", "truth", "exact", "floor", "quadrature", "integral_scale"}
    | {"loop", "item"}  # a loop returns its own errors, which the operation "truncated" then attaches
)
_LOGICAL = frozenset({"lt", "le", "eq", "and", "or", "not", "isnan"})


class Bounds:
    def __init__(self, roots: Sequence[Node], extremes: Extremes) -> None:
        self.extremes = extremes
        self.g = roots[0].graph
        self._underflow = _UNDERFLOW / (2 * UNIT if extremes is Extremes.ALONE else 1)
        self.zero = self.g.node(0)
        self._found: dict[Node, Bound] = {}
        for node in reachable(roots):
            # Beside its node, so that an array over a million observations need not be kept.
            self.g.stage = node.order[0]
            self._found[node] = self._bound(node)
        self.g.stage = 0

    def __getitem__(self, node: Node) -> Bound:
        return self._found[node]

    def total(self, node: Node) -> Node:
        relative, absolute = self[node]
        most = relative * max(-node.low, node.high)
        if absolute.high == absolute.low and 0 < most <= absolute.high:  # little looser, and free
            return absolute + most
        return relative * abs(node) + absolute

    def of_logarithm(self, node: Node) -> tuple[float, Node]:
        """An absolute bound, as a constant and a variable part. It is cheap for a sum of logs."""
        if self.extremes is Extremes.TRAPPED:
            if node.op == "log":
                error = self[node].absolute
                return (
                    (2 * _LARGEST_LOG + error.high, self.zero)
                    if not error.args
                    else (2 * _LARGEST_LOG, error)
                )
            if node.op in ("number", "rounded"):
                return (abs(node.data) if math.isfinite(node.data) else 0), self.zero
            if node.op in ("add", "sub", "neg"):
                parts = [self.of_logarithm(a) for a in node.args]
                # The rounding of the sum itself is within what we allowed for its terms.
                return sum(p[0] for p in parts), self.g.sum(p[1] for p in parts)
            if node.op == "mul":
                for factor, other in (node.args, node.args[::-1]):
                    if factor.op in ("number", "rounded"):
                        fixed, variable = self.of_logarithm(other)
                        return 2 * abs(factor.data) * fixed, abs(factor) * variable
        return 0, self.total(node)

    def _bound(self, v: Node) -> Bound:
        if v.op in _EXACT or v.op in _LOGICAL:
            return Bound(0, self.zero)
        if v.op == "rounded":
            return Bound(1, self.zero if 1e-300 < abs(v.data) < 1e300 else self.g.node(math.inf))
        relative, absolute = self._propagate(v)
        if self.extremes is not Extremes.TRAPPED and v.op not in ("neg", "abs", "where"):
            # As a variable, the error of an overflow is infinite, and stays so.
            underflow = 0 if v.op in ("add", "sub", "log", "sqrt") else self._underflow
            return Bound(0, relative * abs(v) + absolute + underflow)
        return Bound(relative, absolute)

    def _least(self, node: Node) -> Node:
        """|node| less its error: a quotient by what may be zero has no bound."""
        absolute = self[node].absolute
        return abs(node) if absolute is self.zero else self.g("max", abs(node) - UNIT * absolute, 0)

    def _propagate(self, v: Node) -> tuple[float, Node]:
        g, op = self.g, v.op
        if op == "integral":
            return 0, g("integral_error", *v.args) / UNIT
        a, b = v.args[0], v.args[-1]
        (ra, ea), (rb, eb) = self[a], self[b]
        if op in ("neg", "abs"):
            return ra, ea
        if op == "sub" and v.data == EXACT_AT_A_TIE:
            return 1, g.where(g("eq", a, b), 0, self.total(a) + self.total(b))
        if op in ("add", "sub"):
            if a.sign and a.sign == (b.sign if op == "add" else -b.sign):
                return max(ra, rb) + 1, ea + eb
            return 1, self.total(a) + self.total(b)
        if op == "mul":
            scaling = any(x.number and abs(math.frexp(x.number)[0]) == 0.5 for x in v.args)
            return ra + rb + (not scaling), ea * (abs(b) + UNIT * eb) + eb * abs(a)
        if op == "div":
            return ra + rb + 1, (ea + eb * abs(v)) / self._least(b)
        if op == "sqrt":
            return ra / 2 + 1, ea / (v + _UNDERFLOW)
        if op == "log":
            return 2, ra + ea / self._least(a)
        if op == "log1p" and a.sign > 0:
            return ra + 2, ea / (1 + a)
        if op in ("exp", "expm1"):
            if ea is self.zero and (ra == 0 or self.extremes is Extremes.TRAPPED):
                return 2 + ra * (1 if op == "expm1" and a.sign < 0 else _LARGEST_LOG), ea
            error = self.total(a)
            if op == "exp" and not error.args and error.high < 1e9:
                return 3 + error.high, self.zero
            return 2, error * g("exp", a + UNIT * error)
        if op == "pow" and b.op in ("number", "rounded"):
            relative = abs(b.data) * ra + rb * _LARGEST_LOG + 2
            return relative, abs(b) * ea * abs(v) / self._least(a)
        if op in ("sin", "cos", "tan"):  # a difference would wrap around
            return 4, self.total(a) * (1 + v * v if op == "tan" else 1)
        if op in ("max", "min"):
            return max(ra, rb), ea + eb
        if op == "where":
            then = self[v.args[1]]
            return max(then.relative, rb), g.where(a, then.absolute, eb)
        if op == "sign":
            return 0, ea if ea is self.zero else g.where(g("le", UNIT * ea, abs(a)), 0, math.inf)
        if op == "truncated":
            return (0, abs(b) / UNIT) if v.data == WITH_ROUNDING else (ra, ea + abs(b) / UNIT)
        if op == "table":
            moved = v.data.slope * g.sum(map(self.total, v.args))
            return 0, (v.data.error / UNIT + moved) * g("max", abs(v) / LARGE, 1)
        if op == "polynomial":
            coefficients, radius = v.data
            sizes = [abs(c) * radius**k for k, c in enumerate(coefficients)]
            rounding = sum((2 + (2 + ra) * k) * size for k, size in enumerate(sizes))
            slope = sum(k * size for k, size in enumerate(sizes)) / radius
            least = min(abs(v.low), abs(v.high)) if v.sign else 0
            return (rounding / least, ea * slope) if least > sizes[0] / 4 else (0, ea * slope + rounding)
        if op == "erfc":
            # The steepest slope within the error. The cap spares an underflow where erfc is 2.
            error = self.total(a)
            nearest = g("min", g("max", abs(a) - UNIT * error, 0), 26)
            rounding = (16 + g("max", a, 0) ** 2) * v + _UNDERFLOW  # SciPy clears the flags
            return 0, rounding + 1.13 * error * g("exp", -(nearest**2))
        if op == "predictor":
            pairs = list(zip(v.args[1::2], v.args[2::2], strict=True))
            relative = max(ra, *(self[x].relative + self[t].relative for x, t in pairs)) + len(pairs) + 1
            errors = (self[x].absolute * abs(t) + self[t].absolute * abs(x) for x, t in pairs)
            return 0, ea + g.sum(errors) + relative * LARGEST_PREDICTOR
        if op in ("rowsum", "rowmax"):
            return self._over_rows(v)
        if op == "routine" and v.data.condition is not None:
            condition = v.data.condition
            return condition * ra + v.data.relative_error, condition * ea * abs(v) / self._least(a)
        return self._by_difference(v)

    def _by_difference(self, v: Node) -> tuple[float, Node]:
        """Any other function: see how far it moves when each argument moves by a multiple of its error."""
        g = self.g
        if v.op == "routine":
            relative, error = v.data.relative_error, v.data.own_error(v, *v.args)
        else:
            relative, absolute = v.operation.error
            error = g.node(absolute)
        # SciPy raises no flags, and a routine may give up with a NaN, so their bounds must see the value.
        watched = error.number != 0
        for k, arg in enumerate(v.args):
            if self[arg] != (0, self.zero):
                moved = [*v.args[:k], arg + _NUDGE * UNIT * self.total(arg), *v.args[k + 1 :]]
                error += abs(g(v.op, *moved, data=v.data) - v) / (_NUDGE * UNIT)
        return (0, relative * abs(v) + error) if watched else (relative, error)

    def _count(self, node: Node) -> Node:
        return self.g("count", next(n for n in reachable([node]) if n.op == "column"), span=(1, math.inf))

    def _over_rows(self, v: Node) -> tuple[float, Node]:
        g, a = self.g, v.args[0]
        relative, absolute = self[a]
        if v.op == "rowmax":
            return relative, g("rowmax", absolute)
        summation = 8  # pairwise sums lose a few units
        if not a.sign:
            return 0, g("rowsum", (relative + summation) * abs(a) + absolute)
        return relative + summation, g("rowsum", absolute) if absolute.per_row else absolute * self._count(a)
