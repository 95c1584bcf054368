"""Kummer's function ₁F₁(a; b; z) and Gauss's ₂F₁(a, b; c; z), the latter for z ≤ 1.

SymPy's `hyper` holds its parameters in tuples, which it sorts and cancels. These two are plain functions.

Their routines use Euler's integrals where these apply, and else the power series.
Euler's integrals are means under a beta law with the shapes b and c − b > 0. In v = logit(t) the integrand is
positive, with one mode. We sum it by the trapezoidal rule in τ, where v = centre + width·sinh τ. The even and the
odd points give two sums, and if these disagree the result is NaN.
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
from jeffreys_sym.functions.array_values import TINY, evaluate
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
from jeffreys_sym.functions.routines import NEGLIGIBLE, REALS, Routine, WeightedPoints, between, scipy_call
from jeffreys_sym.numerics.by_element import by_element
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import SingularPoint, within
from jeffreys_sym.numerics.wide import Wide, choose

_POINTS = 256
_EVEN_STEPS = WeightedPoints(tuple(map(float, range(_POINTS))), (1.0,) * _POINTS)
_AGREEMENT = 1e-7
"""Halving the step squares the error, so the mean of two sums that agree as well as this is exact to rounding."""
_HANDOVER, _HANDOVER_WIDTH, _HANDOVER_REACH = 55, 3.5, 22
"""Round this term a series is handed over to its integral, by a window so smooth that the two are equal."""
_LEAST_PARAMETER = -30
"""From the handover on, the terms must have one sign."""


def _softplus(v: Node) -> Node:
    top = v.apply("max", 0)
    return top + ((-top).apply("exp") + (v - top).apply("exp")).apply("log")


def _log_beta_mean(
    name: str, log_factor: Callable[..., Node], args: list[Node], quadratic: tuple[Node, Node], bends: Node
) -> Node:
    """The log of the mean of exp(log_factor(v, ...)), where `args` holds b, c and the factor's own arguments.

    The mode is near the root e = eᵛ of A·e² − B·e = b + 1, with (A, B) in `quadratic`. The integrand's log is
    linear further than `bends` from there.
    """

    def log_integrand(v: Node, b: Node, c: Node, *others: Node) -> Node:
        return log_factor(v, *others) - b * _softplus(-v) - (c - b) * _softplus(v)

    def term(
        g: Graph, k: Node, first: Node, step: Node, centre: Node, width: Node, peak: Node, *args: Node
    ) -> Node:
        grown = g("exp", first + step * k)
        v = centre + width * (grown - 1 / grown) / 2
        return g("exp", log_integrand(v, *args) - peak) * (grown + 1 / grown)

    (b, c, *_), (square, linear), g = args, quadratic, bends.graph
    root = g("sqrt", square) * g("sqrt", b + 1)
    centre = g("log", root / square) + g("asinh", linear / (2 * root))
    width, bends = 1 / g("sqrt", 1 + g("min", b, c - b)), bends + abs(centre)
    first, last = (
        side * g("asinh", (bends + NEGLIGIBLE / rate) / width) for side, rate in ((-1, b), (1, c - b))
    )
    # The sum does not depend on where its points are, so a gradient need not follow them.
    grid = first, (last - first) / _POINTS, centre, width, log_integrand(centre, *args)
    first, step, centre, width, peak = (g("exact", node) for node in grid)
    steps = Routine(name, term, rule=_EVEN_STEPS)
    even, odd = (steps(start, step, centre, width, peak, *args) for start in (first, first + step / 2))
    log_beta = g("lgamma", b) + g("lgamma", c - b) - g("lgamma", c)
    value = g("log", (even + odd) * step * width / 4) + peak - log_beta
    return g.where(g("le", abs(even - odd), _AGREEMENT * even), value, math.nan)


def _log_kummer(g: Graph, b: Node, c: Node, z: Node) -> Node:
    def log_factor(v: Node, z: Node) -> Node:
        return z * (-_softplus(-v)).apply("exp")

    bends = 4 + g("log", 1 + c + abs(z))
    return _log_beta_mean("kummer_steps", log_factor, [b, c, z], (c - b + 1, 2 * b - c + z), bends)


def _log_gauss(g: Graph, a: Node, b: Node, c: Node, rest: Node) -> Node:
    def log_factor(v: Node, a: Node, log_rest: Node) -> Node:
        return a * (_softplus(v) - _softplus(v + log_rest))

    log_rest = g("log", rest)
    quadratic = rest * (c - b + 1), (b + 1 - a) * rest + (a + b - c - 1)
    bends = 4 + g("log", 1 + c + abs(a)) + abs(log_rest)
    return _log_beta_mean("gauss_steps", log_factor, [b, c, a, log_rest], quadratic, bends)


def _integral_error(value: Node, size: Node, reach: Node) -> Node:
    """The logs that cancel are as large as the parameters, times logs of them and of the argument."""
    return 512 + 16 * (1 + size) * (1 + size.apply("log1p") + reach)


log_kummer = Routine(
    "log_hyp1f1",
    _log_kummer,
    REALS,
    absolute_error=lambda value, b, c, z: _integral_error(value, c, abs(z).apply("log1p")),
)
"""log ₁F₁(b; c; z), for c > b > 0."""
log_gauss = Routine(
    "log_hyp2f1",
    _log_gauss,
    REALS,
    absolute_error=lambda value, a, b, c, rest: _integral_error(value, abs(a) + c, abs(rest.apply("log"))),
)
"""log ₂F₁(a, b; c; z), from a, b, c and 1 − z > 0, for c > b > 0."""


def _rising(a: Node, k: Node) -> tuple[Node, Node]:
    """The rising factorial (a)ₖ as a factor and a log, with no branch and no pole at a negative whole a."""
    g, negative = a.graph, a.apply("min", 0)
    crossing = g("exact", -g("floor", negative))  # the number of negative factors
    before, base = g("min", k, crossing), a + crossing
    is_past = g("min", k - before, 1)
    log = g("lgamma", 1 - negative) - g("lgamma", (1 - before) - negative)
    log += g("lgamma", base + g("max", k - before, 1)) - g("lgamma", base + 1)
    return g("cos", math.pi * before) * ((1 - is_past) + is_past * base), log


def _term(g: Graph, k: Node, log_z: Node, log_factor: Node, lower: Node, *upper: Node) -> Node:
    """The k-th term of the series over z, times exp(log_factor)."""
    (divisor, log), (factors, logs) = _rising(lower, k), zip(*(_rising(p, k) for p in upper), strict=True)
    exponent = g.sum(logs) - log - g("lgamma", k + 1) + (k - 1) * log_z + log_factor
    return g.product(factors) / divisor * g("exp", exponent)


def _tail_term(g: Graph, count: Node, first: Node, step: Node, *args: Node) -> Node:
    k = g("exp", first + step * count)
    return k * step * g("erfc", (_HANDOVER - k) / _HANDOVER_WIDTH) / 2 * _term(g, k, *args)


_COUNTS = tuple(map(float, range(1, _HANDOVER + _HANDOVER_REACH + 1)))
_HEAD = WeightedPoints(_COUNTS, tuple(math.erfc((k - _HANDOVER) / _HANDOVER_WIDTH) / 2 for k in _COUNTS))


def _summed(name: str, parameters: list[Node], z: Node, log_factor: Node, start: Node, end: Node) -> Node:
    """exp(log_factor) times the series at z ≥ 0. Its late terms matter from `start` to `end`, and are integrated."""
    g = z.graph
    args = g("log", g("max", z, 1e-300)), log_factor, *parameters
    first = g("exact", g("log", g("max", start, _HANDOVER - _HANDOVER_REACH)))
    step = g("exact", (g("log", end + _HANDOVER + _HANDOVER_REACH) - first) / _POINTS)
    head = Routine(f"{name}_terms", _term, REALS, rule=_HEAD)(*args)
    tail = Routine(f"{name}_late_terms", _tail_term, REALS, rule=_EVEN_STEPS)
    even, odd = (tail(place, step, *args) for place in (first, first + step / 2))
    tests = [g("le", abs(even - odd), _AGREEMENT * (abs(even) + abs(head)))]
    tests += (g("lt", _LEAST_PARAMETER, p) for p in parameters)
    return g.where(g.all(tests), g("exp", log_factor) + z * (head + (even + odd) / 2), math.nan)


def kummer_series(g: Graph, a: Node, c: Node, z: Node) -> Node:
    """₁F₁(a; c; z). Left of 0 it is eᶻ ₁F₁(c − a; c; −z), whose terms soon have one sign."""
    is_left = g("lt", z, 0)
    a, x = g.where(is_left, c - a, a), g.where(is_left, -z, z)
    spread = 2 * (abs(a) + abs(c)) + 12 * g("sqrt", x + abs(a) + 1) + g("sqrt", abs(a) * x + 1)
    return _summed("hyp1f1", [c, a], x, g.where(is_left, z, 0), x - spread, x + spread)


def gauss_series(g: Graph, a: Node, b: Node, c: Node, z: Node) -> Node:
    """₂F₁(a, b; c; z) for z < 1. Left of 0 it is Pfaff's (1 − z)⁻ᵃ ₂F₁(a, c − b; c; z/(z − 1))."""
    is_left = g("lt", z, 0)
    left = g.where(is_left, z, 0)
    b, x = g.where(is_left, c - b, b), g.where(is_left, left / (left - 1), z)
    end = (1.5 * NEGLIGIBLE + 3 * (abs(a) + abs(b) + abs(c))) / -g("log", g("max", x, 0.01))
    return _summed("hyp2f1", [c, a, b], x, -a * g("log1p", -left), g.node(0), end)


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


def _of_any_parameters(name: str, series: Callable[..., Node]) -> Routine:
    """SciPy's function, or in other targets the series. Each fails in regions that no simple rule describes.

    So the error is measured at each call, as the residual of the differential equation, in which the derivatives
    are calls of their own.
    """

    def value(g: Graph, *args: Node) -> tuple[Node, Node]:
        *parameters, z = args
        # Past these sizes, one call can take seconds.
        return g.all([*(g("lt", abs(p), 1e4) for p in parameters), g("lt", abs(z), 1e8)]), scipy_call(
            name, *args
        )

    def error(found: Node, *args: Node) -> Node:
        g, (*upper, lower, z) = found.graph, args
        first, second = (routine(*(p + k for p in (*upper, lower)), z) / lower for k in (1, 2))
        second *= g.product(p + 1 for p in upper) / (lower + 1) * z * (1 - z if len(upper) == 2 else 1)
        drift = z * (g.sum(upper) + 1 if len(upper) == 2 else 1)
        residual = abs(second + (lower - drift) * first - found)
        if len(upper) == 2:  # left of −2, the three calls share one formula, and can err alike
            (a, b), left = upper, g("lt", z, -1)
            pfaff = g("pow", 1 - z, -a) * routine(a, lower - b, lower, z / (z - 1))
            residual += g.where(left, abs(pfaff - found), 0)
        return residual * 2.0**58 + 16 * (abs(second) + (abs(lower) + abs(drift)) * abs(first)) + 1e-270

    routine = Routine(f"{name}_of_any_parameters", series, REALS, 4096, error, scipy=value)
    return routine


_GENERAL = {3: _of_any_parameters("hyp1f1", kummer_series), 4: _of_any_parameters("hyp2f1", gauss_series)}
"""By the number of arguments."""


def _scaled(lower: PlanBuilder, *args: sp.Expr) -> Scaled:
    """Euler's integral, which has the wider range, where the ranges show that it applies."""
    *upper, c, z = args
    for b, *others in (upper, upper[::-1]):
        if lower(b).sign > 0 and lower(c - b).sign > 0:
            routine, last = (log_gauss, 1 - z) if others else (log_kummer, z)
            return lower.graph.node(1), lower.name(routine(*map(lower, (*others, b, c, last))))
    return _GENERAL[len(args)](*map(lower, args)), 0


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
    routine = _GENERAL[len(args)]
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
    value = evaluate(_CHECKED, *(arg.plain() for arg in args))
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
        return _slope_of_series(place, *args)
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


def _slope_of_series(place: int, *args: sp.Expr) -> sp.Expr:
    """The power series, differentiated term by term. Left of 0 it is that of Kummer's or Pfaff's form."""
    *upper, lower, z = args
    j = sp.Dummy("j", integer=True, nonnegative=True)

    def series(upper: Sequence[sp.Expr], moves: Sequence[int], z: sp.Expr) -> sp.Expr:
        term = sp.Mul(*(sp.rf(p, j) for p in upper)) / sp.rf(lower, j) * z**j / sp.factorial(j)
        rates = (
            k * (sp.digamma(p + j) - sp.digamma(p)) for p, k in zip((*upper, lower), moves, strict=True) if k
        )
        return sp.Sum(term * sp.Add(*rates), (j, 0, sp.oo))

    # How each rising factorial moves with the parameter. That of the lower one divides.
    unit = [int(k == place) for k in range(len(upper) + 1)]
    direct = series(upper, [*unit[:-1], -unit[-1]], z)
    if len(upper) == 1:
        (a,), (da, db) = upper, unit
        return sp.Piecewise((direct, z >= 0), (sp.exp(z) * series([lower - a], [db - da, -db], -z), True))
    (a, b), (da, db, dc) = upper, unit
    pfaff = (1 - z) ** -a * series([a, lower - b], [da, dc - db, -dc], z / (z - 1))
    return sp.Piecewise((direct, z >= 0), (pfaff - da * sp.log(1 - z) * hyp2f1(*args), True))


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
        sp.hyper: SpecialFunction(scaled=_scaled_hyper),
    },
    spellings=[
        Spelling("hyp1f1 Hypergeometric1F1 hyperg_1F1 kummerM", hyp1f1, (Size.ARGUMENT,) * 3),
        Spelling("hyp2f1 Hypergeometric2F1 hyperg_2F1 hypergeo", hyp2f1, (Size.ARGUMENT,) * 4),
    ],
    operations={
        "hyp1f1": Operation(_wide, _ball, slopes=_slopes("hyp1f1", 2)),
        "hyp2f1": Operation(_wide, _ball, slopes=_slopes("hyp2f1", 3)),
    },
)
