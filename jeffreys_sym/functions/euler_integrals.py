"""₁F₁ and ₂F₁ as routines, by Euler's integrals: means under a beta law with the shapes b and c − b > 0.

In v = logit(t) the integrand is positive, with one mode. We sum it by the trapezoidal rule in τ, where
v = centre + width·sinh τ. The even and the odd points give two sums, and if these disagree the result is NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from jeffreys_sym.functions.routines import NEGLIGIBLE, REALS, Routine, Rule
from jeffreys_sym.numerics.graph import Graph, Node

_POINTS = 256
_EVEN_STEPS = Rule(tuple(map(float, range(_POINTS))), (1.0,) * _POINTS)
_AGREEMENT = 1e-7
"""Halving the step squares the error, so the mean of two sums that agree as well as this is exact to rounding."""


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


def _error(value: Node, size: Node, reach: Node) -> Node:
    """The logs that cancel are as large as the parameters, times logs of them and of the argument."""
    return 512 + 16 * (1 + size) * (1 + size.apply("log1p") + reach)


log_kummer = Routine(
    "log_hyp1f1",
    _log_kummer,
    REALS,
    absolute_error=lambda value, b, c, z: _error(value, c, abs(z).apply("log1p")),
)
"""log ₁F₁(b; c; z), for c > b > 0."""
log_gauss = Routine(
    "log_hyp2f1",
    _log_gauss,
    REALS,
    absolute_error=lambda value, a, b, c, rest: _error(value, abs(a) + c, abs(rest.apply("log"))),
)
"""log ₂F₁(a, b; c; z), from a, b, c and 1 − z > 0, for c > b > 0."""
