"""Integrals and sums whose tails oscillate for ever and fall slowly, as those of sin x / x and (-1)^k / k do.

Write the tail as its local mean, plus waves with smooth amplitudes that tend to 0. Let w be a window that falls
from 1 to 0 like erfc(x/σ)/2. A wave of frequency ω, times 1 - w, integrates to exp(-ω²σ²/4) of its size. So

    ∫ f = ∫ f w + ∫ mean (1 - w),

in which the first integral has a finite range and the second has no waves. By Poisson's summation formula the
same holds for a sum, with each frequency taken modulo 2π.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy as sp

from jeffreys_sym.numerics.plan.solving import linear_slope

_PAIRS = ((sp.cos, sp.sin), (sp.besselj, sp.bessely))
"""For each pair (C, S), C + iS is exp(iz) times a smooth amplitude."""
_WAVES = tuple(function for pair in _PAIRS for function in pair)
_CALM = (
    *(sp.exp, sp.log, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.asinh, sp.erf, sp.erfc, sp.Abs, sp.sign),
    *(sp.gamma, sp.loggamma, sp.polygamma, sp.factorial, sp.binomial, sp.beta, sp.besseli, sp.besselk),
    *(sp.Piecewise, sp.Heaviside),
)
"""The functions that may be part of an amplitude. Any other might have waves of its own."""
_LARGEST_DENOMINATOR = 64
"""Of the ratio of two frequencies. A common period is then at most some dozens of waves long."""
_MOST_WAVES = 2000
"""The most periods of the fastest wave that the finite part may hold."""

_Harmonics = dict[sp.Expr, tuple[sp.Expr, sp.Expr]]
"""For each frequency, the real and the imaginary part of the terms that have it."""


class Numerics(NamedTuple):
    """What the quadrature can tell at the arguments in hand."""

    value: Callable[[sp.Expr], float]
    """That of an expression that is free of the variable. It is NaN for an integral that does not converge."""
    cuts: Callable[[sp.Expr], Sequence[float]]
    """The places at which the range of an integral is cut."""


def may_oscillate(*exprs: sp.Expr) -> bool:
    """A quick test, which most integrands fail."""
    parts = sp.Tuple(*exprs).atoms(sp.Function, sp.Pow)
    return any(
        isinstance(part, (*_WAVES, sp.sinc)) or (part.is_Pow and part.base.is_negative) for part in parts
    )


def with_waves_averaged(expr: sp.Expr, at: Numerics, bits: int, *, may_nest: bool) -> list[sp.Expr] | None:
    """Integrals or sums with no endless waves that add up to this one, to `bits` of its size; or None.

    The mean of what is not a polynomial in the waves is an inner integral, which needs `may_nest`.
    """
    (x, low, high), body = expr.limits[0], expr.function.replace(sp.sinc, lambda z: sp.sin(z) / z)
    if isinstance(expr, sp.Sum):
        body = body.replace(lambda e: e.is_Pow and e.base.is_negative and e.exp.has(x), _as_cosine)
    sides = [side for side, end in ((-1, low), (1, high)) if end == side * sp.oo]
    waves = _waves(body, x) if sides and len(expr.limits) == 1 else []
    if not waves:
        return None
    if (harmonics := _harmonics(body, x, body.has(sp.besselj, sp.bessely))) is not None:
        mean, slowest = _mean_of_polynomial(harmonics, at, is_sum=isinstance(expr, sp.Sum))
    elif may_nest and isinstance(expr, sp.Integral) and not body.has(sp.besselj, sp.bessely):
        mean, slowest = _mean_over_a_period(body, x, waves, at)
    else:
        return None
    amplitude = body.xreplace({wave: _typical_size(wave, k) for k, wave in enumerate(waves)})
    # A term of a sum has its narrow peaks among the landmarks. The window must lie beyond them all.
    marks = [*at.cuts(sp.Integral(1 + amplitude, (x, low, high))), *(at.value(e) for e in (low, high))]
    marks += [at.value(_onset(wave, x)) for wave in waves if len(wave.args) == 2]
    marks = [mark for mark in marks if math.isfinite(mark)] or [0]
    widths = math.ceil(math.sqrt(bits * math.log(2)))  # erfc falls to 2^-bits over this many
    fastest = max(abs(at.value(linear_slope(wave.args[-1], x))) for wave in waves)
    if not (
        0 < slowest < math.inf
        and (max(marks) - min(marks) + 4 * widths**2 / slowest) * fastest < 2 * math.pi * _MOST_WAVES
    ):
        return None
    width, window, ends, tails = sp.Rational(f"{2 * widths / slowest:.2g}"), sp.S.One, {-1: low, 1: high}, []
    for side in sides:
        start = side * math.ceil(max(side * mark for mark in marks) + 1)
        tail, place = (x, *sorted([start, side * sp.oo])), side * (x - start) / width - widths
        if not math.isfinite(at.value(sp.Integral(abs(amplitude) / (1 + side * (x - start)), tail))):
            return None  # the amplitude may not tend to 0
        window, ends[side] = window * sp.erfc(place) / 2, start + side * sp.ceiling(2 * widths * width)
        tails += [expr.func(mean * sp.erfc(-place) / 2, tail)] if mean != 0 else []
    return [expr.func(body * window, (x, ends[-1], ends[1])), *tails]


def _as_cosine(power: sp.Expr) -> sp.Expr:
    return (-power.base) ** power.exp * sp.cos(sp.pi * power.exp, evaluate=False)


def _waves(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """The waves of constant frequency, unless something else may oscillate too."""
    calls = [call for call in body.atoms(sp.Function, sp.Integral, sp.Sum) if call.has(x)]
    waves = sorted((call for call in calls if not isinstance(call, _CALM)), key=sp.default_sort_key)
    is_regular = (
        isinstance(wave, _WAVES) and not sp.Tuple(*wave.args[:-1]).has(x) and linear_slope(wave.args[-1], x)
        for wave in waves
    )
    return waves if all(is_regular) else []


def _typical_size(wave: sp.Expr, serial: int) -> sp.Expr:
    """A wave with its phase held at an arbitrary value. A Bessel function falls like 1/√z."""
    return sp.sqrt(sp.Rational(1, 3 + 2 * serial) / (1 if len(wave.args) == 1 else 1 + abs(wave.args[-1])))


def _onset(bessel: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The place from which a Bessel function's frequency is within 1% of its limit."""
    order, z = bessel.args
    return (8 * abs(order) + 4 - z.xreplace({x: 0})) / linear_slope(z, x)


@lru_cache(maxsize=256)
def _harmonics(expr: sp.Expr, x: sp.Symbol, has_bessel: bool) -> _Harmonics | None:
    """A polynomial in the waves, by frequency. Only the terms of frequency 0 are used, so phases are taken at x = 0.

    A Bessel function's phase cannot be parted from its amplitude, so beside one all phases keep their x.
    """
    if not any(wave.has(x) for wave in expr.atoms(*_WAVES)):
        return {sp.S.Zero: (expr, sp.S.Zero)}
    if isinstance(expr, _WAVES):
        pair, slope = next(pair for pair in _PAIRS if expr.func in pair), expr.args[-1].diff(x)
        c, s = (f(*expr.args).xreplace({} if has_bessel else {x: 0}) / 2 for f in pair)
        real, imaginary = (c, s) if expr.func is pair[0] else (s, -c)
        return {sp.expand_mul(slope): (real, imaginary), sp.expand_mul(-slope): (real, -imaginary)}
    is_product = expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= _LARGEST_DENOMINATOR
    if not (expr.is_Add or expr.is_Mul or is_product):
        return None
    args = [expr.base] * expr.exp if is_product else expr.args
    parts = [part for arg in args if (part := _harmonics(arg, x, has_bessel)) is not None]
    if len(parts) < len(args):
        return None
    return (
        _collected([item for part in parts for item in part.items()])
        if expr.is_Add
        else reduce(_product, parts)
    )


def _product(first: _Harmonics, second: _Harmonics) -> _Harmonics:
    return _collected(
        [
            (f + g, (a * c - b * d, a * d + b * c))
            for f, (a, b) in first.items()
            for g, (c, d) in second.items()
        ]
    )


def _collected(terms: Sequence[tuple[sp.Expr, tuple[sp.Expr, sp.Expr]]]) -> _Harmonics:
    found: _Harmonics = {}
    for frequency, (real, imaginary) in terms:
        before = found.get(frequency, (0, 0))
        found[frequency] = before[0] + real, before[1] + imaginary
    return found


def _mean_of_polynomial(harmonics: _Harmonics, at: Numerics, *, is_sum: bool) -> tuple[sp.Expr, float]:
    """The mean, and the lowest frequency of the rest."""
    # The waves of J² + Y² cancel, and it is its own mean.
    present = (f for f, parts in harmonics.items() if any(sp.expand_mul(part) != 0 for part in parts))
    frequencies = {f: abs(at.value(2 * sp.sin(f / 2) if is_sum else f)) for f in present}
    mean = sp.Add(*(harmonics[f][0] for f, size in frequencies.items() if size == 0))
    return mean, min(filter(None, frequencies.values()), default=0)


def _mean_over_a_period(
    body: sp.Expr, x: sp.Symbol, waves: Sequence[sp.Expr], at: Numerics
) -> tuple[sp.Expr, float]:
    """The mean, and the frequency of the waves' common period, which is 0 if they have none."""
    slopes = [at.value(linear_slope(wave.args[0], x)) for wave in waves]
    lowest = min(filter(None, map(abs, slopes)), default=0)
    if not (lowest and math.isfinite(sum(slopes))):
        return body, 0
    ratios = [Fraction(slope / lowest).limit_denominator(_LARGEST_DENOMINATOR) for slope in slopes]
    if not all(math.isclose(r * lowest, s, rel_tol=1e-14) for r, s in zip(ratios, slopes, strict=True)):
        return body, 0
    periods, t = math.lcm(*(ratio.denominator for ratio in ratios)), sp.Dummy("phase", real=True)
    phases = (
        wave.args[0].xreplace({x: 0}) + int(r * periods) * t for wave, r in zip(waves, ratios, strict=True)
    )
    held = body.xreplace({wave: wave.func(phase) for wave, phase in zip(waves, phases, strict=True)})
    return sp.Integral(held, (t, 0, 2 * sp.pi)) / (2 * sp.pi), lowest / periods
