"""The regularised incomplete beta function as a routine.

It follows `gamma_tails.py`: in v = logit(t) the integrand is log-concave, and we integrate the smaller tail by
a fixed rule.
"""

from __future__ import annotations

import math

from jeffreys_sym.functions.gamma import stirling_remainder
from jeffreys_sym.functions.routines import FLAT, NEGLIGIBLE, Routine, between, integral, scipy_call
from jeffreys_sym.numerics.graph import INF, Graph, Node

_LARGEST_EXPONENT = 690.0
"""exp of this is finite."""
_SCIPY_SHAPES = 1e-3, 1e4
"""Between these, SciPy's values are within our bound."""


def _log_mixture(x: Node, w: Node) -> Node:
    """log(1 + x(eʷ − 1)) with no branch, for 1e-280 < x ≤ ½."""
    g = x.graph
    # Past the cap the function is linear. A higher one would make a gradient underflow on its way through the log.
    capped = g("min", w, g("exact", g("min", NEGLIGIBLE - g("log", x), _LARGEST_EXPONENT)))
    return g("log1p", x * g("expm1", capped)) + (w - capped)


def _integrand(g: Graph, w: Node, a: Node, total: Node, x: Node) -> Node:
    """The density of the logit at w past that of x, over the density there."""
    return g("exp", a * w - total * _log_mixture(x, w))


def _is_left(a: Node, b: Node, v: Node) -> Node:
    """Whether the logit v is below an estimate of its median. Small shapes move that far from the mode."""
    g = a.graph
    shift = g("log", 2 * g("max", a, b) / (a + b)) / g.where(g("lt", a, b), -a, b)
    return g("lt", v, g("log", (a + 0.5) / (b + 0.5)) + shift)


def _reach(a: Node, b: Node, x: Node, side: int) -> Node:
    """How far the logit goes to one side of that of x ≤ ½ until the integrand is negligible."""
    g, total = a.graph, a + b
    slope, curvature = g("max", side * (total * x - a), 0), total * x * (1 - x)
    parabola = 2 * NEGLIGIBLE / (slope + g("sqrt", slope * slope + 2 * NEGLIGIBLE * curvature + 1e-200))
    asymptote = (NEGLIGIBLE - total * g("log", x if side > 0 else 1 - x)) / (b if side > 0 else a)
    reach = g("min", parabola, asymptote)
    for _ in range(2 if side > 0 else 0):  # Newton's steps crawl where the log falls exponentially
        level = (NEGLIGIBLE + a * reach) / total
        reach = g("min", reach, level + g("log1p", -g("expm1", -level) * (1 - x) / x))
    for _ in range(2):  # on a concave log, each of Newton's steps ends past the root
        mixture = _log_mixture(x, side * reach)
        fall, steepness = total * mixture - side * a * reach, total * x * g("exp", side * reach - mixture) - a
        reach += (NEGLIGIBLE - fall) / (side * steepness)
    return reach


def _log_ratio(share: Node, rest: Node, w: Node) -> Node:
    """log(rest + share·eʷ), where share + rest = 1."""
    g = w.graph
    excess, top = share * g("expm1", g("min", w, _LARGEST_EXPONENT)), g("max", w, 0)
    far = top + g("log", rest * g("exp", -top) + share * g("exp", w - top))
    return g.where(g("and", g("lt", -0.5, excess), g("lt", w, _LARGEST_EXPONENT)), g("log1p", excess), far)


def _log_smaller_share(g: Graph, a: Node, b: Node, v: Node) -> Node:
    """The log of the smaller tail over B(a, b), at the logit v ≤ 0."""
    total, x, left = a + b, g("exp", v) / (1 + g("exp", v)), _is_left(a, b, v)
    start, end = g.where(left, -_reach(a, b, x, -1), 0), g.where(left, 0, _reach(a, b, x, 1))
    bend = g("log", (a + 1) / (b + 1)) - v
    cuts = (bend + offset for offset in (-FLAT, -2, 2, FLAT))
    tail = integral("beta_panel", _integrand, [a, total, x], start, end, *cuts)
    # The density of the logit, from its value at the mode, with the terms that would cancel taken out.
    p, q, offset = a / total, b / total, v - g("log", a / b)
    remainders = stirling_remainder(total) - stirling_remainder(a) - stirling_remainder(b)
    peak = g("log", a * q / (2 * math.pi)) / 2 + remainders
    return peak - a * _log_ratio(q, p, -offset) - b * _log_ratio(p, q, offset) + g("log", tail)


_smaller_share = Routine("log_beta_tail", _log_smaller_share, (-INF, 0))


def _log_share(g: Graph, a: Node, b: Node, v: Node) -> Node:
    mirrored = g("lt", 0, v)
    args = g.where(mirrored, b, a), g.where(mirrored, a, b), g.where(mirrored, -v, v)
    smaller = _smaller_share(*args)
    is_smaller = g("eq", g.where(_is_left(*args), 0, 1), g.where(mirrored, 1, 0))
    return g.where(is_smaller, smaller, g("log1p", -g("exp", smaller)))


def _by_scipy(g: Graph, a: Node, b: Node, v: Node) -> tuple[Node, Node]:
    above = scipy_call("betaincc", b, a, scipy_call("expit", -v))
    # Close to 1, x itself has lost the digits of 1 − x.
    share = g.where(g("lt", v, 3), scipy_call("betainc", a, b, scipy_call("expit", v)), above)
    low, high = _SCIPY_SHAPES
    tests = [between(low, a, high), between(low, b, high), between(-600, v, 600), g("lt", 1e-200, share)]
    return g.all(tests), g("log", share)


def _error(value: Node, a: Node, b: Node, v: Node) -> Node:
    """The logit of the mode is rounded, and the log of the tail has a slope of up to √a or a in it."""
    g, size = value.graph, abs(value)
    steepness = g("sqrt", (g("min", a, b) + size) * (1 + size))
    return 64 + 32 * g("min", size, 1) * (8 + steepness * (2 + abs(g("log", a / b))))


log_share = Routine("log_inc_beta", _log_share, (-INF, 0), absolute_error=_error, scipy=_by_scipy)
"""The log of the regularised incomplete beta function of (a, b), at a finite logit."""
