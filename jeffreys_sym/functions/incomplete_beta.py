"""The incomplete beta function, ∫ t^(a−1) (1 − t)^(b−1) dt between two ends.

Its routine follows that of the incomplete gamma function: in v = logit(t) the integrand is log-concave, and we
integrate the smaller tail by a fixed rule.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT, representative
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Unknown
from jeffreys_sym.algebra.rational import ZERO, Rat, rising, total
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    is_positive,
)
from jeffreys_sym.functions.gamma import stirling_remainder
from jeffreys_sym.functions.hypergeometric_routines import log_gauss
from jeffreys_sym.functions.routines import EMPTY, FLAT, NEGLIGIBLE, Routine, between, integral, scipy_call
from jeffreys_sym.functions.scipy_values import scipy_special
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.wide import Wide, choose, from_log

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


class _IncompleteBeta(Head):
    """B(a, b, z), the integral from 0 to z ≤ 1. Shapes that differ by integers share one generator."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        a, b, z = map(field.reduce, args)
        if a.integer is not None and a.integer <= 0:
            raise Unknown
        if not z:
            return ZERO
        if z == 1:
            return GAMMA(field, a) * GAMMA(field, b) / GAMMA(field, a + b)
        if b == 1:
            return field.power(z, a) / a
        if a == 1:
            return (1 - field.power(1 - z, b)) / b if b else -field.log(1 - z)
        if not a + b:
            return field.power(z / (1 - z), a) / a
        by_a, by_b = self._shifts(field, a, b)
        if not (by_a or by_b) or abs(by_a) + abs(by_b) > MOST_SHIFT:
            return field.generator(self, a, b, z)

        def edge(a: Rat, b: Rat) -> Rat:
            return field.power(z, a) * field.power(1 - z, b)

        # By parts, (a + b) B(a + 1, b) = a B(a, b) − edge, and (a + b) B(a, b + 1) = b B(a, b) + edge.
        # Raising comes first, so that a sum of the shapes that is whole never passes through 0.
        if by_a < 0:
            return ((a + b) * self(field, a + 1, b, z) + edge(a, b)) / a
        if by_b < 0:
            return ((a + b) * self(field, a, b + 1, z) - edge(a, b)) / b
        if by_a > 0:
            return ((a - 1) * self(field, a - 1, b, z) - edge(a - 1, b)) / (a + b - 1)
        return ((b - 1) * self(field, a, b - 1, z) + edge(a, b - 1)) / (a + b - 1)

    @staticmethod
    def _shifts(field: Field, a: Rat, b: Rat) -> tuple[int, int]:
        """How far each shape is above that of the generator."""
        by_a = representative(field, a)[1]
        if b.integer is not None:
            return (0, b.integer - 1) if b.integer > 0 else (by_a, b.integer)
        if (whole := (a + b).integer) is not None:
            return by_a, whole - 1 - by_a
        return by_a, 0 if a.integer else representative(field, b)[1]

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        a, b, z = own.args
        if place < 2:
            raise Unknown
        return field.power(z, a - 1) * field.power(1 - z, b - 1)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return (ZERO if field.sign(own.args[0]) == 1 else None), None

    def margins(self, own: Generator) -> list[Rat]:
        a, _, z = own.args
        return [a, z, 1 - z]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return sp.betainc(args[0], args[1], 0, args[2])

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        a, b, _ = own.args
        series = total(rising(1 - b, k) * small**k / (math.factorial(k) * (a + k)) for k in range(order))
        return field.power(small, a) * (series + error * small**order)


INCOMPLETE_BETA = _IncompleteBeta()


def _canonical(field: Field, a: Rat, b: Rat, low: Rat, high: Rat) -> Rat:
    if any(field.sign(end * (1 - end)) not in (0, 1) for end in (low, high)):
        raise Unknown
    if high == 1 and low:
        return INCOMPLETE_BETA(field, b, a, 1 - low)
    return INCOMPLETE_BETA(field, a, b, high) - INCOMPLETE_BETA(field, a, b, low)


def _log_complete(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b)


def _tail(lower: PlanBuilder, a: sp.Expr, b: sp.Expr, end: sp.Expr) -> tuple[Node, Node]:
    """The regularised function from 0 to `end`, as a mantissa and an exponent."""
    g, x, rest = lower.graph, lower(end), lower(1 - end)
    log = log_share(lower(a), lower(b), g("log", x) - g("log", rest))
    empty = g("eq", x, 0)
    return g.where(empty, 0, 1), g.where(empty, EMPTY, g.where(g("eq", rest, 0), 0, log))


def _scaled(regularised: bool, lower: PlanBuilder, *args: sp.Expr) -> Scaled | None:
    g, (a, b, low, high) = lower.graph, args
    if low == 0 and not (regularised or (is_positive(lower, a) and is_positive(lower, b))):
        # x^a/a · ₂F₁(1 − b, a; a + 1; x), for which b may have either sign.
        log = log_gauss(*map(lower, (1 - b, a, a + 1, 1 - high)))
        return g("pow", lower(high), lower(a)) / lower(a), lower.name(log)
    if lower(a).sign <= 0 or lower(b).sign <= 0:
        return None
    scale = 0 if regularised else _log_complete(a, b)
    if low == 0 or high == 1:
        mantissa, log = _tail(lower, a, b, high) if low == 0 else _tail(lower, b, a, 1 - low)
        return mantissa, scale + lower.name(log)
    # A difference of the two tails on the side of the mean where they are small.
    tails = [_tail(lower, *args) for args in ((a, b, high), (a, b, low), (b, a, 1 - low), (b, a, 1 - high))]
    left = g("lt", lower(low), lower(a / (a + b)))
    (first, top), (second, log) = (
        [g.where(left, *pair) for pair in zip(tails[k], tails[k + 2], strict=True)] for k in (0, 1)
    )
    return first - second * g("exp", log - top), scale + lower.name(top)


def _wide(first: Wide, second: Wide, argument: Wide) -> Wide:
    """From 0 to z, and continued to shapes that are not positive."""
    special, a, b, z = scipy_special(), first.plain(), second.plain(), argument.plain()
    continued = (a <= 0) | (b <= 0)
    logit = np.clip(argument.log() - np.log1p(-z), -1e290, 1e290)
    shapes = (np.where(continued, 1.0, shape) for shape in (a, b))
    log = np.where(
        z == 1, 0.0, log_share.on_arrays(*shapes, np.where((z == 1) | (logit < -1e280), 0.0, logit))
    )
    result = from_log(log + special.betaln(a, b), np.where(argument.mantissa == 0, 0.0, 1.0)).narrowed()
    if not (continued := continued | (z < 0)).any():
        return result
    series = Wide(special.hyp2f1(a + b, 1, a + 1, np.where(continued, z, 0.0)) / a)
    return choose(continued, argument**a * Wide(1 - z) ** b * series, result)


def _ball(a: arb, b: arb, z: arb) -> arb:
    if a > 0 and b > 0 and z > (a + 1) / (a + b + 2):  # there FLINT's own series may gain no digits
        return a.gamma() * b.gamma() * (a + b).rgamma() - _ball(b, a, 1 - z)
    return z if z.is_zero() and a > 0 else z.beta_lower(a, b)


def _nodes(a: Node, b: Node, low: Node, high: Node) -> Node:
    if high.number == 1:
        return b.apply("incomplete beta", a, 1 - low)
    upper = a.apply("incomplete beta", b, high)
    return upper if low.number == 0 else upper - a.apply("incomplete beta", b, low)


def _regularised_nodes(a: Node, b: Node, low: Node, high: Node) -> Node:
    return _nodes(a, b, low, high) * (a + b).apply("gamma ratio", a, b) * b.apply("rgamma")


def _slope_in_shape(regularised: bool, place: int, *args: sp.Expr) -> sp.Expr | None:
    if place > 1:
        return None
    t, (a, b, low, high) = sp.Dummy("t", positive=True), args
    slope = sp.Integral(t ** (a - 1) * (1 - t) ** (b - 1) * sp.log((t, 1 - t)[place]), (t, low, high))
    if not regularised:
        return slope
    return slope / sp.beta(a, b) - sp.betainc_regularized(*args) * (
        sp.digamma(args[place]) - sp.digamma(a + b)
    )


def _complements(a: sp.Expr, b: sp.Expr, low: sp.Expr, high: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The complete integral is written as B(a, b) in text, and with Γ by the algebra."""
    wholes = sp.beta(a, b), sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)
    return [(whole, -sp.betainc(b, a, 0, 1 - high)) for whole in wholes if low == 0]


def regularised_beta(a: sp.Expr, b: sp.Expr, x: sp.Expr) -> sp.Expr:
    """The distribution function of the beta law."""
    return sp.betainc(a, b, 0, x) / sp.beta(a, b)


_SHAPES, _END = (Size.ARGUMENT, Size.ARGUMENT), Size.ANY

FAMILY = FunctionFamily(
    functions={
        sp.betainc: SpecialFunction(
            lambda a, b, low, high: Notation(r"\mathrm{B}", [a, b], high) if low == 0 else None,
            canonical=_canonical,
            nodes=_nodes,
            scaled=partial(_scaled, False),
            complements=_complements,
            slope_in_order=partial(_slope_in_shape, False),
        ),
        sp.betainc_regularized: SpecialFunction(
            nodes=_regularised_nodes,
            scaled=partial(_scaled, True),
            slope_in_order=partial(_slope_in_shape, True),
        ),
    },
    spellings=[
        Spelling("betainc inc_beta", regularised_beta, (*_SHAPES, _END)),
        Spelling("betainc", sp.betainc, (*_SHAPES, _END, _END)),
        Spelling("betainc_regularized", sp.betainc_regularized, (*_SHAPES, _END, _END)),
        Spelling("BetaRegularized", lambda x, a, b: regularised_beta(a, b, x), (_END, *_SHAPES)),
        Spelling("Beta B", lambda x, a, b: sp.betainc(a, b, 0, x), (_END, *_SHAPES)),
    ],
    operations={
        "incomplete beta": Operation(
            _wide, _ball, slopes=(None, None, lambda a, b, z: z ** (a - 1) * (1 - z) ** (b - 1))
        )
    },
)
