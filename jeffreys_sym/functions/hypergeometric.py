"""Kummer's function ₁F₁(a; b; z) and Gauss's ₂F₁(a, b; c; z), the latter for z ≤ 1.

SymPy's `hyper` holds its parameters in tuples, which it sorts and cancels. These two are plain functions.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym import budget
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, rising, total
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    operation,
)
from jeffreys_sym.functions.hypergeometric_routines import OF_ANY_PARAMETERS, log_gauss, log_kummer
from jeffreys_sym.functions.order_derivatives import OrderDerivative
from jeffreys_sym.functions.routines import REALS, Routine, between
from jeffreys_sym.functions.scipy_values import TINY
from jeffreys_sym.numerics.by_element import by_element
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import SingularPoint, within
from jeffreys_sym.numerics.wide import Wide, choose

_QUADRATURE_ERROR = 1e5
"""The relative error of SciPy's value that quadrature accepts, in units of the rounding error."""
_UNITS_PER_BALL = 20
"""What FLINT's value costs of the budget of work. Near a whole difference of the parameters it takes a millisecond."""


class _Hypergeometric(sp.Function):
    is_real = True

    @classmethod
    def eval(cls, *args: sp.Expr) -> sp.Expr | None:
        *upper, lower, z = args
        if z == 0 or 0 in upper:
            return sp.S.One
        if lower in upper and lower.is_positive:
            return sp.exp(z) if len(upper) == 1 else (1 - z) ** (lower - sum(upper))
        return None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        *upper, lower, z = self.args
        if argindex < len(self.args):
            return super().fdiff(argindex)
        return sp.Mul(*upper) / lower * self.func(*(p + 1 for p in (*upper, lower)), z)

    def _eval_rewrite_as_hyper(self, *args: sp.Expr, **hints: Any) -> sp.Expr:
        return sp.hyper(args[:-2], args[-2:-1], args[-1])


class hyp1f1(_Hypergeometric):
    """`hyp1f1(a, b, z)`: Kummer's confluent hypergeometric function."""

    nargs = 3
    _imp_ = staticmethod(mpmath.hyp1f1)


class hyp2f1(_Hypergeometric):
    """`hyp2f1(a, b, c, z)`: Gauss's hypergeometric function."""

    nargs = 4
    _imp_ = staticmethod(mpmath.hyp2f1)


class hyp1f1_derivative(OrderDerivative):
    """`hyp1f1_derivative(m, n, a, b, z)`: ₁F₁(a; b; z), differentiated m times by a and n times by b."""

    plain, in_mpmath, orders = hyp1f1, staticmethod(mpmath.hyp1f1), 2


class hyp2f1_derivative(OrderDerivative):
    """`hyp2f1_derivative(l, m, n, a, b, c, z)`: the same for ₂F₁(a, b; c; z)."""

    plain, in_mpmath, orders = hyp2f1, staticmethod(mpmath.hyp2f1), 3


def _series_term(upper: Sequence[Rat], lower: Rat, z: Rat, k: int) -> Rat:
    return product(rising(p, k) for p in upper) / (rising(lower, k) * math.factorial(k)) * z**k


class _HypergeometricHead(Head):
    """Either function, by its number of arguments. Contiguous functions are separate generators."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        *upper, lower, z = map(field.reduce, args)
        degrees = [-p.integer for p in upper if p.integer is not None and -MOST_SHIFT <= p.integer <= 0]
        if lower.integer is not None and lower.integer <= 0:
            raise Unknown
        if degrees or not z:
            return total(_series_term(upper, lower, z, k) for k in range(min(degrees, default=0) + 1))
        if lower in upper:
            return field.exp(z) if len(upper) == 1 else field.power(1 - z, lower - total(upper))
        if len(upper) == 2 and z == 1:  # Gauss's sum
            (a, b), excess = upper, lower - total(upper)
            if field.signs.decide(excess) != 1:
                raise Singular
            return (
                GAMMA(field, lower)
                * GAMMA(field, excess)
                / (GAMMA(field, lower - a) * GAMMA(field, lower - b))
            )
        # ₂F₁ is symmetric in its upper parameters, and the order that was met first stands for both.
        upper = field.memo.setdefault(("upper parameters", frozenset(upper)), upper)
        return field.generator(self, *upper, lower, z)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        *upper, lower, z = own.args
        if place <= len(upper):
            raise Unknown
        return product(upper) / lower * self(field, *(p + 1 for p in (*upper, lower)), z)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        *upper, lower, _ = own.args
        by_series = all(field.sign(value) == 1 for value in own.args)
        by_integral = any(field.sign(p) == field.sign(lower - p) == 1 for p in upper)
        return (ONE if by_series else ZERO if by_integral else None), None

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[-2], *([1 - own.args[-1]] if len(own.args) == 4 else [])]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return (hyp1f1 if len(args) == 3 else hyp2f1)(*args)

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        if len(own.args) != 3:
            raise Unknown
        (a, b, _), side = own.args, field.signs.decide(large)
        a, x = a if side > 0 else b - a, large * side  # Kummer's transformation turns −∞ into +∞
        if field.sign(a) != 1:
            raise Unknown
        series = total(rising(1 - a, k) * rising(b - a, k) / (math.factorial(k) * x**k) for k in range(order))
        size = GAMMA(field, b) / GAMMA(field, a) * field.power(x, a - b) * (field.exp(x) if side > 0 else 1)
        return size * (series + error / x**order)


HYPERGEOMETRIC = _HypergeometricHead()


def _scaled(lower: PlanBuilder, *args: sp.Expr) -> Scaled:
    """Euler's integral, which has the wider range, where the ranges show that it applies."""
    *upper, c, z = args
    for b, *others in (upper, upper[::-1]):
        if lower(b).sign > 0 and lower(c - b).sign > 0:
            routine, last = (log_gauss, 1 - z) if others else (log_kummer, z)
            return lower.graph.node(1), lower.name(routine(*map(lower, (*others, b, c, last))))
    return OF_ANY_PARAMETERS[len(args)](*map(lower, args)), 0


def _scaled_hyper(lower: PlanBuilder, upper: sp.Tuple, below: sp.Tuple, z: sp.Expr) -> Scaled | None:
    """SymPy's general function, where it is one of these two."""
    return _scaled(lower, *upper, *below, z) if len(upper) in (1, 2) and len(below) == 1 else None


def _ball(*args: arb) -> arb:
    *upper, lower, z = args
    budget.spend(_UNITS_PER_BALL)
    ends = any(p.is_integer() and p <= 0 and not p < lower for p in upper)
    if lower.is_integer() and lower <= 0 and not ends:
        raise SingularPoint
    if len(upper) == 1:
        return z.hypgeom_1f1(*upper, lower)
    is_polynomial = any(p.is_integer() and p <= 0 for p in upper)
    return (z if is_polynomial else within(z, -INF, 1)).hypgeom_2f1(*upper, lower)


def _checked(g: Graph, *args: Node) -> Node:
    routine = OF_ANY_PARAMETERS[len(args)]
    value = routine(*args)
    *upper, c, z = args
    other = g.node(math.nan)
    for b, *others in (upper, upper[::-1]):
        by_integral = log_gauss(*others, b, c, 1 - z) if others else log_kummer(b, c, z)
        other = g.where(between(0, b, c), g("exp", by_integral), other)
    return g.where(g("lt", routine.own_error(value, *args), _QUADRATURE_ERROR * abs(value)), value, other)


_CHECKED = Routine("checked_hypergeometric", _checked, REALS)


def _wide(*args: Wide) -> Wide:
    """SciPy's value where it passes its check, or else Euler's integral, and FLINT's where neither serves."""
    value = _CHECKED.on_arrays(*(arg.plain() for arg in args))
    doubtful = ~(np.isfinite(value) & (np.abs(value) > TINY))
    if not doubtful.any():
        return Wide(value)
    others = [*args[:-1], choose(doubtful, args[-1], Wide(np.float64(0)))]
    return choose(doubtful, by_element(_ball, *others), Wide(value))


def _slopes(name: str, count: int) -> tuple[Callable[..., Node] | None, ...]:
    def by_argument(*args: Node) -> Node:
        *upper, lower, z = args
        return z.graph.product(upper) / lower * z.graph(name, *(p + 1 for p in (*upper, lower)), z)

    return (*[None] * count, by_argument)


def _slope_in_parameter(place: int, *args: sp.Expr) -> sp.Expr | None:
    *upper, c, z = args
    if place > len(upper):
        return None
    shape = next((k for k, b in enumerate(upper) if b.is_positive and (c - b).is_positive), None)
    if shape is None:
        return (hyp1f1_derivative if len(upper) == 1 else hyp2f1_derivative).by(place, *args)
    # Euler's integral, differentiated under the sign.
    t, b = sp.Dummy("t", positive=True), upper[shape]
    if place not in (shape, len(upper)):
        log, normaliser = -sp.log(1 - z * t), sp.S.Zero
    elif place == shape:
        log, normaliser = sp.log(t) - sp.log(1 - t), sp.digamma(b) - sp.digamma(c - b)
    else:
        log, normaliser = sp.log(1 - t), sp.digamma(c - b) - sp.digamma(c)
    function, factor = (
        (hyp1f1, sp.exp(z * t)) if len(upper) == 1 else (hyp2f1, (1 - z * t) ** -upper[1 - shape])
    )
    integral = sp.Integral(t ** (b - 1) * (1 - t) ** (c - b - 1) * factor * log, (t, 0, 1))
    return integral / sp.beta(b, c - b) - function(*args) * normaliser


def _rules(name: str, count: int) -> SpecialFunction:
    return SpecialFunction(
        lambda *args: Notation(f"{{}}_{{{count}}}F_{{1}}", args, semicolons=(count, count + 1)),
        canonical=HYPERGEOMETRIC,
        nodes=operation(name),
        scaled=_scaled,
        slope_in_order=_slope_in_parameter,
    )


FAMILY = FunctionFamily(
    functions={
        hyp1f1: _rules("hyp1f1", 1),
        hyp2f1: _rules("hyp2f1", 2),
        hyp1f1_derivative: hyp1f1_derivative.rules(_rules("hyp1f1", 1)),
        hyp2f1_derivative: hyp2f1_derivative.rules(_rules("hyp2f1", 2)),
        sp.hyper: SpecialFunction(scaled=_scaled_hyper),
    },
    spellings=[
        Spelling("hyp1f1 Hypergeometric1F1 hyperg_1F1 kummerM", hyp1f1, (Size.ARGUMENT,) * 3),
        Spelling("hyp2f1 Hypergeometric2F1 hyperg_2F1 hypergeo", hyp2f1, (Size.ARGUMENT,) * 4),
        hyp1f1_derivative.spelling(),
        hyp2f1_derivative.spelling(),
    ],
    operations={
        "hyp1f1": Operation(_wide, _ball, slopes=_slopes("hyp1f1", 2)),
        "hyp2f1": Operation(_wide, _ball, slopes=_slopes("hyp2f1", 3)),
    },
)
