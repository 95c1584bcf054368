"""The float64 routines of ₁F₁ and ₂F₁.

They use Euler's integrals where these apply, and else the power series.
Euler's integrals are means under a beta law with the shapes b and c − b > 0. In v = logit(t) the integrand is
positive, with one mode. We sum it by the trapezoidal rule in τ, where v = centre + width·sinh τ. The even and the
odd points give two sums, and if these disagree the result is NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from jeffreys_sym.functions.routines import NEGLIGIBLE, REALS, Routine, WeightedPoints, scipy_call
from jeffreys_sym.numerics.graph import Graph, Node

_POINTS = 256
"""The nodes of each of the two trapezoidal sums. Where they are too few, the sums disagree and the value is NaN."""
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


OF_ANY_PARAMETERS = {
    3: _of_any_parameters("hyp1f1", kummer_series),
    4: _of_any_parameters("hyp2f1", gauss_series),
}
"""By the number of arguments."""
