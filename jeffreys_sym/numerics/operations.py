"""The one table of the operations that a node of a graph can be.

A row says how to compute an operation in plain floats, in wide floats and in balls, how to differentiate it, and
what is known of its range. A target's printer gives its spelling. This module holds the rows of arithmetic,
logic and the elementary functions, and each family in `jeffreys_sym.functions` defines its own.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb

from jeffreys_sym.numerics import spans
from jeffreys_sym.numerics.by_element import by_element
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, within
from jeffreys_sym.numerics.spans import INF, Interval
from jeffreys_sym.numerics.wide import Array, Wide, choose, elementwise, from_log, through_zero

if TYPE_CHECKING:
    from jeffreys_sym.numerics.graph import Node

Formula = Callable[..., "Node"]
"""Builds a node from the nodes of an operation's arguments. Its constants must be exact."""


@dataclass(frozen=True, eq=False)
class Operation:
    """One row of the table. Every field may be left out."""

    wide: Callable[..., Wide] | None = None
    """The value in wide floats. Without it, the ball is computed for one element at a time."""
    ball: Callable[..., arb] | None = None
    """The value in ball arithmetic. It may raise `NotReal` or `SingularPoint`."""
    floats: Callable[..., Array] | None = None
    """The value on NumPy's arrays, for an operation that a plan may hold."""
    floats_of_data: Callable[[Any], Callable[..., Any]] | None = None
    """The same for one that a node's data describes: from the data to that function."""
    definition: Formula | None = None
    """The same value in other operations, from which it then takes its wide floats, balls and derivatives."""
    slopes: tuple[Formula | None, ...] = ()
    """The partial derivative by each argument. One that is missing is taken by differences."""
    log_slopes: tuple[Formula | None, ...] = ()
    """The partial derivatives of log|f|, for a function that overflows where those do not."""
    span: Interval | Callable[..., Interval] = (-INF, INF)
    """Bounds on the value, or a function that finds them from the nodes of the arguments."""
    increasing: bool = False
    """Whether it has one argument, and never decreases over its whole real domain."""
    has_cut: bool = False
    """Whether its value may be complex where its last argument is negative."""
    steps: bool = False
    """Whether it is constant between its jumps."""
    tail: Callable[..., tuple[Array, Array, Wide]] | None = None
    """For a function that levels off: where it has done so, its limit, and its distance from that limit."""
    error: tuple[float, float] = (4, 0)
    """The relative and the absolute error of a library's float64 value, in units of the rounding error."""
    targets: Mapping[str, str] = field(default_factory=dict)
    """For a special function, the template by which each target calls it."""

    def in_floats(self, data: Any = None) -> Callable[..., Any]:
        """The function on NumPy's arrays, for a node with this data."""
        function = self.floats_of_data(data) if self.floats_of_data else self.floats
        assert function is not None
        return function

    def on_arrays(self, *args: Wide) -> Wide:
        """The value in wide floats, which is NaN where it is not real."""
        if self.wide is not None:
            return self.wide(*args)
        assert self.ball is not None
        return by_element(self.ball, *args)


OPERATIONS: dict[str, Operation] = {}


def define(name: str, operation: Operation) -> None:
    """Add a row to the table."""
    if OPERATIONS.setdefault(name, operation) is not operation:
        raise ValueError(f"The operation {name!r} is defined twice.")


def _ball_power(base: arb, exponent: arb) -> arb:
    if base > 0:
        return base**exponent
    if exponent < 0 and base.is_zero():
        raise SingularPoint
    if exponent > 0 and base.contains(0):
        return base if base.is_zero() else arb(0, base.abs_upper() ** exponent)
    return (base if exponent.contains_integer() else within(base, 0)) ** exponent


def _ball_log(x: arb) -> arb:
    if x.is_zero():
        raise SingularPoint
    return within(x, 0).log()


def _ball_positive(x: arb) -> arb:
    return arb(1) if x > 0 else arb(0) if x <= 0 else arb(0.5, 0.5)


def _ball_mod(a: arb, b: arb) -> arb:
    if b.is_zero():
        raise NotReal
    return a - b * (a / b).floor()


def _wide_asinh(z: Wide) -> Wide:
    log = z.log_abs()
    return Wide(np.where(log > 200, z.sign() * (log + math.log(2)), np.arcsinh(z.plain())))


def _wide_and(a: Wide, b: Wide) -> Wide:
    """False wins over NaN."""
    return Wide(np.where((a.mantissa == 0) | (b.mantissa == 0), 0.0, a.mantissa * b.mantissa))


def _wide_where(condition: Wide, then: Wide, otherwise: Wide) -> Wide:
    value = choose(condition.mantissa != 0, then, otherwise)
    return Wide(value.mantissa + 0 * condition.mantissa, value.scale)


_wide_atan = through_zero(elementwise(np.arctan))


def _atan_tail(z: Wide) -> tuple[Array, Array, Wide]:
    return np.abs(z.plain()) > 2, z.sign() * np.pi / 2, -_wide_atan(z**-1.0)


def _power_by_exponent(base: Node, exponent: Node) -> Node:
    return base.graph.where(base.apply("sign"), base**exponent * base.apply("log"), 0)


def _cosine_of_arcsine(z: Node) -> Node:
    return ((1 - z) * (1 + z)) ** 0.5


_ARITHMETIC = {
    "add": Operation(operator.add, operator.add, span=spans.of_sum, floats=np.add),
    # A sum in which no attempt is made to recover the digits that cancel. It is quicker, and serves derivatives.
    "rough add": Operation(operator.add, operator.add, span=spans.of_sum),
    "mul": Operation(operator.mul, operator.mul, span=spans.of_product, floats=np.multiply),
    "pow": Operation(
        lambda base, exponent: base ** exponent.plain(),
        _ball_power,
        slopes=(lambda base, exponent: exponent * base ** (exponent - 1), _power_by_exponent),
        span=spans.positive_if_first_is,
        floats=np.power,
    ),
    "neg": Operation(definition=lambda a: a * -1, span=lambda a: (-a.high, -a.low), floats=np.negative),
    "sub": Operation(definition=lambda a, b: a + -b, span=spans.of_difference, floats=np.subtract),
    "div": Operation(definition=lambda a, b: a * b**-1, span=spans.of_quotient, floats=np.divide),
    "sqrt": Operation(definition=lambda a: a**0.5, span=spans.increasing(np.sqrt, 0), floats=np.sqrt),
    "abs": Operation(definition=lambda a: a.apply("sign") * a, span=(0, INF), floats=np.abs),
    "max": Operation(
        definition=lambda a, b: a.graph.where(b.apply("lt", a), a, b),
        span=spans.of_pick(max),
        floats=np.maximum,
    ),
    "min": Operation(
        definition=lambda a, b: a.graph.where(b.apply("lt", a), b, a),
        span=spans.of_pick(min),
        floats=np.minimum,
    ),
    "sign": Operation(
        lambda z: Wide(z.sign()),
        arb.sgn,
        span=spans.increasing(np.sign),
        increasing=True,
        steps=True,
        floats=np.sign,
    ),
    "floor": Operation(
        elementwise(np.floor),
        arb.floor,
        span=spans.increasing(np.floor),
        increasing=True,
        steps=True,
        floats=np.floor,
    ),
    "mod": Operation(
        elementwise(np.mod),
        _ball_mod,
        slopes=(lambda a, _: a.graph.node(1), lambda a, b: -(a / b).apply("floor")),
        floats=np.mod,
    ),
    # The argument itself. A plan does not count its error, and a derivative can be taken by it.
    "exact": Operation(
        lambda z: z,
        lambda z: z,
        slopes=(lambda z: z.graph.node(1),),
        span=lambda z: (z.low, z.high),
        floats=np.asarray,
    ),
}

# In wide floats and in balls, true is 1 and false is 0.
_LOGIC = {
    "positive": Operation(
        lambda z: Wide(np.maximum(z.sign(), 0.0)), _ball_positive, increasing=True, steps=True
    ),
    "and": Operation(
        _wide_and,
        lambda a, b: a if a.is_zero() else b if b.is_zero() else a * b,
        steps=True,
        floats=np.logical_and,
    ),
    "lt": Operation(definition=lambda a, b: (b - a).apply("positive"), floats=np.less),
    "le": Operation(definition=lambda a, b: 1 - b.apply("lt", a), floats=np.less_equal),
    "eq": Operation(definition=lambda a, b: 1 - (a - b).apply("sign") ** 2, floats=np.equal),
    "not": Operation(definition=lambda a: 1 - a, floats=np.logical_not),
    "or": Operation(definition=lambda a, b: 1 - (1 - a).apply("and", 1 - b), floats=np.logical_or),
    "where": Operation(_wide_where, span=lambda _, a, b: (min(a.low, b.low), max(a.high, b.high))),
    "isnan": Operation(floats=np.isnan),
}

_ELEMENTARY = {
    "exp": Operation(
        lambda z: from_log(z.plain()),
        arb.exp,
        slopes=(lambda z: z.apply("exp"),),
        log_slopes=(lambda z: z.graph.node(1),),
        span=spans.increasing(np.exp),
        increasing=True,
        floats=np.exp,
    ),
    "log": Operation(
        lambda z: Wide(z.log()),
        _ball_log,
        span=spans.increasing(np.log, 0),
        increasing=True,
        has_cut=True,
        floats=np.log,
    ),
    "log abs": Operation(lambda z: Wide(z.log_abs()), lambda z: _ball_log(abs(z))),
    "expm1": Operation(
        definition=lambda z: z.apply("exp") - 1, span=spans.increasing(np.expm1), floats=np.expm1
    ),
    "log1p": Operation(
        definition=lambda z: (1 + z).apply("log"), span=spans.increasing(np.log1p, -1), floats=np.log1p
    ),
    "sin": Operation(
        through_zero(elementwise(np.sin)),
        arb.sin,
        slopes=(lambda z: z.apply("cos"),),
        span=(-1, 1),
        floats=np.sin,
    ),
    "cos": Operation(
        elementwise(np.cos), arb.cos, slopes=(lambda z: -z.apply("sin"),), span=(-1, 1), floats=np.cos
    ),
    "tan": Operation(definition=lambda z: z.apply("sin") / z.apply("cos"), floats=np.tan),
    "asin": Operation(
        through_zero(elementwise(np.arcsin)),
        lambda z: within(z, -1, 1).asin(),
        slopes=(lambda z: 1 / _cosine_of_arcsine(z),),
        increasing=True,
        floats=np.arcsin,
    ),
    "acos": Operation(
        elementwise(np.arccos),
        lambda z: within(z, -1, 1).acos(),
        slopes=(lambda z: -1 / _cosine_of_arcsine(z),),
        span=(0, INF),
        floats=np.arccos,
    ),
    "atan": Operation(
        _wide_atan,
        arb.atan,
        slopes=(lambda z: 1 / (1 + z**2),),
        span=spans.increasing(np.arctan),
        increasing=True,
        tail=_atan_tail,
        floats=np.arctan,
    ),
    "atan2": Operation(
        elementwise(np.arctan2),
        arb.atan2,
        slopes=(lambda y, x: x / (x**2 + y**2), lambda y, x: -y / (x**2 + y**2)),
        floats=np.arctan2,
    ),
    "tanh": Operation(
        definition=lambda z: 1 - 2 / (1 + (2 * z).apply("exp")),
        span=spans.increasing(np.tanh),
        floats=np.tanh,
    ),
    "asinh": Operation(
        through_zero(_wide_asinh),
        arb.asinh,
        slopes=(lambda z: (1 + z**2) ** -0.5,),
        span=spans.increasing(np.arcsinh),
        increasing=True,
        floats=np.arcsinh,
    ),
    "acosh": Operation(
        definition=lambda z: 2 * (((z - 1) / 2) ** 0.5).apply("asinh"), span=(0, INF), floats=np.arccosh
    ),
    "atanh": Operation(definition=lambda z: (z.apply("log1p") - (-z).apply("log1p")) / 2, floats=np.arctanh),
}

# Only a plan has these, so they need no wide floats or balls.
_PLANNED = {
    # A polynomial in one argument, with the coefficients in the node's data.
    "polynomial": Operation(floats_of_data=lambda data: partial(np.polyval, data[0][::-1])),
    # The first argument is a truncated series, and the second bounds what was left out.
    "truncated": Operation(floats=lambda series, _: series),
    # A call of the `Routine` in the node's data.
    "routine": Operation(floats_of_data=lambda routine: routine.on_arrays),
    # A look-up in the `Table` in the node's data.
    "table": Operation(floats_of_data=lambda table: table),
    # A run of the `Loop` in the node's data, and one item of its results.
    "loop": Operation(floats_of_data=lambda loop: loop.on_arrays),
    "item": Operation(floats_of_data=operator.itemgetter),
    # A call of the quadrature, and the three parts of its result.
    **dict.fromkeys(("quadrature", "integral", "integral_error", "integral_scale"), Operation()),
    # The sum, the largest value and the number of the observations.
    "rowsum": Operation(span=spans.positive_if_first_is),
    "rowmax": Operation(span=lambda z: (z.low, z.high)),
    "count": Operation(),
    # A regression's a + Σ b t. It raises a flag if the sizes of its terms add up to over LARGEST_PREDICTOR.
    "predictor": Operation(),
}

# The node's data says what these are.
_DESCRIBED_BY_DATA = {
    # An argument, an argument with a value for each observation, and a constant truth value.
    **dict.fromkeys(("input", "column", "truth"), Operation()),
    # A number that a float holds exactly, and one that it does not.
    **dict.fromkeys(("number", "rounded"), Operation()),
    # A function that has no row here. The data is an `Operation` that was made for it.
    "custom": Operation(),
    # An `Integral` or a `Sum` inside an expression, as a function of its free symbols.
    "nested": Operation(),
}

OPERATIONS.update(_DESCRIBED_BY_DATA | _ARITHMETIC | _LOGIC | _ELEMENTARY | _PLANNED)
