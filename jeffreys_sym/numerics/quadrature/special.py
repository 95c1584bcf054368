"""Special functions of wide numbers: SciPy where its result fits a float, and a series beyond."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys_sym.numerics.quadrature.wide import Array, Wide, choose, from_log

_TINY = 1e-280


def scipy_special() -> Any:
    import scipy.special

    return scipy.special


def _patched(result: Wide, wrong: Array, log_formula: Callable[..., Array], *args: Array) -> Wide:
    """The result, replaced where it is wrong by exp(log_formula), which sees only those elements."""
    if not wrong.any():
        return result
    wrong, *spread = np.broadcast_arrays(wrong, *args)
    log = np.zeros(wrong.shape)
    log[wrong] = log_formula(*(arg[wrong] for arg in spread))
    return choose(wrong, from_log(log), result)


def _unfit(value: Array) -> Array:
    return ~((np.abs(value) > _TINY) & (np.abs(value) < 1 / _TINY))


def _is_pole(z: Array) -> Array:
    return (z <= 0) & (z == np.floor(z))


def gamma(argument: Wide) -> Wide:
    special, z = scipy_special(), argument.plain()
    if ((z > _TINY) & (z < 170)).all():
        return Wide(special.gamma(z))
    result = from_log(special.gammaln(z), np.where(_is_pole(z), 1.0, special.gammasgn(z)))
    return choose(np.abs(z) < _TINY, argument**-1.0, choose(_is_pole(z), Wide(np.inf), result))


def gamma_ratio(top: Wide, bottom: Wide, difference: Wide) -> Wide:
    """Γ(top)/Γ(bottom), by Stirling's series where the two logarithms would cancel."""
    a, b, d = top.plain(), bottom.plain(), difference.plain()
    result = gamma(top) * gamma(bottom) ** -1.0
    poles = _is_pole(a) & _is_pole(b)
    if poles.any():
        gammaln = scipy_special().gammaln
        result = choose(poles, from_log(gammaln(1 - b) - gammaln(1 - a), (-1.0) ** d), result)
    large = (a > 100) & (b > 100)
    if not large.any():
        return result
    leading = np.where(b < 1e300, (a - 0.5) * np.log1p(d / b) - d, 0.0) + d * bottom.log()
    return choose(large, from_log(leading + _stirling_rest(a) - _stirling_rest(b)), result)


def _stirling_rest(z: Array) -> Array:
    square = z**-2.0
    return (1 / 12 - square * (1 / 360 - square / 1260)) / z


def polygamma(order: Wide, argument: Wide) -> Wide:
    special, n, z = scipy_special(), order.plain(), argument.plain()
    if (n == 0).all():
        return Wide(np.where(z > 1e300, argument.log(), special.psi(z)) + n)
    higher = (-1.0) ** (n + 1) * special.gamma(n + 1) * special.zeta(n + 1, z)
    return Wide(np.where(n == 0, special.psi(z), higher))


def erfc(argument: Wide) -> Wide:
    special, z = scipy_special(), np.minimum(argument.plain(), 1e150)
    far = z > 20
    if not far.any():
        return Wide(special.erfc(z))
    return Wide(np.where(far, special.erfcx(z), special.erfc(z)), np.where(far, -z * z, 0.0))


def _log_scaled_bessel(order: Array, z: Array, log_z: Array, kind: int) -> Array:
    """The log of exp(-z) I (kind 1) or exp(z) K (kind -1), by Debye's series: order or z must be large."""
    radius = np.hypot(order, z)
    t, w = (order / radius) ** 2, kind / radius
    u1 = (3 - 5 * t) / 24
    u2 = (81 + t * (-462 + t * 385)) / 1152
    u3 = (30375 + t * (-369603 + t * (765765 - t * 425425))) / 414720
    u4 = (4465125 + t * (-94121676 + t * (349922430 + t * (-446185740 + t * 185910725)))) / 39813120
    series = np.log1p(w * (u1 + w * (u2 + w * (u3 + w * u4))))
    angle = np.where(z > _TINY, np.arcsinh(order / z), np.log(2 * order) - log_z)
    log_radius = np.where(z < 1e300, np.log(radius), log_z)
    exponent = order**2 / (radius + z) - order * angle
    return kind * (exponent - np.log(np.pi) / 2) - (np.log(2) + log_radius) / 2 + series


def _log_scaled_i(order: Array, z: Array, log_z: Array) -> Array:
    special = scipy_special()
    near = order * (log_z - np.log(2)) - special.gammaln(order + 1) - z
    near += np.log(special.hyp0f1(order + 1, np.minimum(z, 30) ** 2 / 4))
    return np.where(z < 30, near, _log_scaled_bessel(np.abs(order), z, log_z, 1))


def _log_scaled_k(order: Array, z: Array, log_z: Array) -> Array:
    near = scipy_special().gammaln(order) - order * (log_z - np.log(2)) - np.log(2)
    near = np.where(order == 0, np.log(np.log(2) - np.euler_gamma - log_z), near)
    near += z - np.where(order > 2, z**2 / (4 * order - 4), 0.0)
    return np.where(z < 1e-3, near, _log_scaled_bessel(order, z, log_z, -1))


def besseli(order: Wide, argument: Wide) -> Wide:
    v, z = order.plain(), np.abs(argument.plain())
    v = np.where(v == np.floor(v), np.abs(v), v)
    scaled = scipy_special().ive(v, z)
    wrong = (_unfit(scaled) | (z < _TINY)) & (argument.mantissa != 0)
    result = _patched(Wide(scaled), wrong, _log_scaled_i, v, z, argument.log_abs())
    return result * from_log(z, np.where(argument.mantissa < 0, np.power(-1.0, v), 1.0))


def besselk(order: Wide, argument: Wide) -> Wide:
    v, z = np.abs(order.plain()), argument.plain()
    scaled = scipy_special().kve(v, z)
    wrong = _unfit(scaled) & (argument.mantissa > 0)
    return _patched(Wide(scaled), wrong, _log_scaled_k, v, z, argument.log()) * from_log(-z)


def _log_upper_fraction(a: Array, z: Array) -> Array:
    """log Γ(a, z) by Legendre's continued fraction, for z well above both a and 0."""
    z = np.minimum(z, 1e300)
    tail = np.zeros_like(z)
    for k in range(int(12 + 110 / min(max(np.min(z), 1.0), 4.0)), 0, -1):
        tail = k * (k - a) / (z + 2 * k + 1 - a - tail)
    return a * np.log(z) - z - np.log(z + 1 - a - tail)


def _log_upper_series(a: Array, log_z: Array) -> Array:
    """log Γ(a, z) for z < 1, as Γ(a, 1) plus the integral from z to 1, which has no poles in a."""
    scale = np.minimum(a, 0) * log_z
    total = np.exp(_log_upper_fraction(a, np.ones_like(a)) - scale)
    coefficient = 1.0
    for k in range(20):
        size = np.exp(np.minimum(a + k, 0) * log_z - scale)
        total -= coefficient * size * log_z * scipy_special().exprel(np.abs(a + k) * log_z)
        coefficient /= -(k + 1)
    return np.log(total) + scale


def uppergamma(order: Wide, argument: Wide) -> Wide:
    a, z = order.plain(), argument.plain()
    share = scipy_special().gammaincc(a, z)
    wrong = (_unfit(share) | (a <= 0)) & (argument.mantissa > 0)
    result = _patched(Wide(share) * gamma(order), wrong & (z >= 1), _log_upper_fraction, a, z)
    return _patched(result, wrong & (z < 1), _log_upper_series, a, argument.log())


def lowergamma(order: Wide, argument: Wide) -> Wide:
    special, a, z = scipy_special(), order.plain(), argument.plain()
    share = special.gammainc(a, z)

    def log_series(a: Array, z: Array, log_z: Array) -> Array:
        return a * log_z - z - np.log(a) + np.log(special.hyp1f1(1, a + 1, z))

    wrong = (_unfit(share) | (z < _TINY)) & (argument.mantissa > 0) & (a > 0)
    result = _patched(Wide(share) * gamma(order), wrong, log_series, a, z, argument.log())
    if (a < 0).any():
        result = choose(a < 0, gamma(order) - uppergamma(order, argument), result)
    return result


def incomplete_beta(first: Wide, second: Wide, argument: Wide) -> Wide:
    """The integral of t^(a-1) (1-t)^(b-1) from 0 to z, continued in a and b."""
    special, a, b, z = scipy_special(), first.plain(), second.plain(), argument.plain()
    share = special.betainc(a, b, z)
    result = from_log(special.betaln(a, b), share)
    wrong = _unfit(share) | (z < _TINY)
    if not wrong.any():
        return result
    series = Wide(special.hyp2f1(a + b, 1, a + 1, np.where(wrong, z, 0.0)) / a)
    return choose(wrong, argument**a * Wide(1 - z) ** b * series, result)


def exponential_integral(argument: Wide) -> Wide:
    """Ei."""
    z = argument.plain()
    result = Wide(np.where(np.abs(z) < _TINY, np.euler_gamma + argument.log_abs(), scipy_special().expi(z)))
    far = np.abs(z) > 600
    if not far.any():
        return result
    series = 1.0
    for k in range(8, 0, -1):
        series = 1 + k * series / z
    return choose(far, from_log(z, series) * argument**-1.0, result)


def zeta(order: Wide, shift: Wide, argument: Wide) -> Wide:
    """The n-th derivative in s of the Hurwitz function ζ(s, a), by Euler and Maclaurin's formula."""
    special, a, s = scipy_special(), shift.plain(), argument.plain()
    n, direct = int(np.max(order.plain())), 12
    log_end = np.log(a + direct)
    total = sum((-np.log(a + k)) ** n * (a + k) ** -s for k in range(direct))
    # Taylor coefficients in s of the tail over end^-s, and of the rising factorial in its terms.
    tail = [(a + direct) * (-1) ** j / (s - 1) ** (j + 1) + (j == 0) / 2 for j in range(n + 1)]
    rising = [1.0] + [0.0] * n
    for k, bernoulli in enumerate(special.bernoulli(18)[2:], start=1):
        rising = [(s + k - 1) * rising[j] + (rising[j - 1] if j else 0.0) for j in range(n + 1)]
        weight = bernoulli / math.factorial(k + 1) * (a + direct) ** -float(k)
        tail = [old + weight * new for old, new in zip(tail, rising, strict=True)]
    for j in range(n + 1):
        total = total + math.perm(n, j) * tail[j] * (-log_end) ** (n - j) * np.exp(-s * log_end)
    # Further left the terms cancel.
    left = np.where((a == 1) & (n == 0), special.zeta(s), np.nan)
    return Wide(np.where(s > -2, total, left))
