"""The functions that a node can be: their values, and their derivatives as further nodes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jeffreys_sym.numerics.quadrature import special
from jeffreys_sym.numerics.quadrature.graph import Node, call
from jeffreys_sym.numerics.quadrature.wide import Wide, choose, from_log


@dataclass(frozen=True)
class Function:
    value: Callable[..., Wide]
    slope: Callable[..., Node] | None = None
    """The derivative by the last argument. All others are taken by differences."""
    steps: bool = False
    """Constant between its jumps."""


def _plain(name: str, source: Callable[[], Any] = special.scipy_special) -> Callable[..., Wide]:
    return lambda *args: Wide(getattr(source(), name)(*(arg.plain() for arg in args)))


def _numpy(name: str) -> Callable[..., Wide]:
    return _plain(name, lambda: np)


def _through_zero(function: Callable[..., Wide], slope: float = 1.0) -> Callable[[Wide], Wide]:
    """For a function that vanishes at 0, keep arguments that are too small for a float."""

    def value(z: Wide) -> Wide:
        if z.scale is None:
            return function(z)
        return choose(z.log_abs() < -200, z * Wide(np.float64(slope)), function(z))

    return value


def _asinh(z: Wide) -> Wide:
    log = z.log_abs()
    return Wide(np.where(log > 200, z.sign() * (log + math.log(2)), np.arcsinh(z.plain())))


def _lambert(branch: Wide, z: Wide) -> Wide:
    scipy, k = special.scipy_special(), branch.plain()
    value = scipy.lambertw(z.plain(), k.astype(int), tol=1e-14)
    real = np.where(value.imag == 0, value.real, np.nan)
    return Wide(np.where((z.log() > 600) & (k == 0), scipy.wrightomega(z.log()), real))


def _both(a: Wide, b: Wide) -> Wide:
    """Truth values: false wins over NaN."""
    return Wide(np.where((a.mantissa == 0) | (b.mantissa == 0), 0.0, a.mantissa * b.mantissa))


def _loggamma(z: Wide) -> Wide:
    return Wide(np.where(z.mantissa >= 0, special.scipy_special().gammaln(z.plain()), np.nan))


def _bessel_slope(name: str, lower: float, upper: float) -> Callable[[Node, Node], Node]:
    return lambda v, z: lower * call(name, v - 1, z) + upper * call(name, v + 1, z)


def exp(z: Node) -> Node:
    return call("exp", z)


_ERF_SLOPE = 2 / math.sqrt(math.pi)

FUNCTIONS: dict[str, Function] = {
    "exp": Function(lambda z: from_log(z.plain()), exp),
    "positive": Function(lambda z: Wide(np.maximum(z.sign(), 0.0)), steps=True),
    "sign": Function(lambda z: Wide(z.sign()), steps=True),
    "floor": Function(_numpy("floor"), steps=True),
    "and": Function(_both, steps=True),
    "mod": Function(_numpy("mod"), lambda a, b: -call("floor", a / b)),
    "sin": Function(_through_zero(_numpy("sin")), lambda z: call("cos", z)),
    "cos": Function(_numpy("cos"), lambda z: -call("sin", z)),
    "asin": Function(_through_zero(_numpy("arcsin")), lambda z: ((1 - z) * (1 + z)) ** -0.5),
    "acos": Function(_numpy("arccos"), lambda z: -(((1 - z) * (1 + z)) ** -0.5)),
    "atan": Function(_through_zero(_numpy("arctan")), lambda z: 1 / (1 + z**2)),
    "asinh": Function(_through_zero(_asinh), lambda z: (1 + z**2) ** -0.5),
    "atan2": Function(_numpy("arctan2"), lambda y, x: -y / (x**2 + y**2)),
    "erf": Function(_through_zero(_plain("erf"), _ERF_SLOPE), lambda z: _ERF_SLOPE * exp(-(z**2))),
    "erfc": Function(special.erfc, lambda z: -_ERF_SLOPE * exp(-(z**2))),
    "dawson": Function(_plain("dawsn"), lambda z: 1 - 2 * z * call("dawson", z)),
    "erfinv": Function(_plain("erfinv"), lambda z: exp(call("erfinv", z) ** 2) / _ERF_SLOPE),
    "erfcinv": Function(_plain("erfcinv"), lambda z: exp(call("erfcinv", z) ** 2) / -_ERF_SLOPE),
    "gamma": Function(special.gamma, lambda z: call("gamma", z) * call("polygamma", 0, z)),
    "gamma ratio": Function(special.gamma_ratio),
    "loggamma": Function(_loggamma, lambda z: call("polygamma", 0, z)),
    "polygamma": Function(special.polygamma, lambda n, z: call("polygamma", n + 1, z)),
    "uppergamma": Function(special.uppergamma, lambda a, z: -(z ** (a - 1)) * exp(-z)),
    "lowergamma": Function(special.lowergamma, lambda a, z: z ** (a - 1) * exp(-z)),
    "incomplete beta": Function(special.incomplete_beta, lambda a, b, z: z ** (a - 1) * (1 - z) ** (b - 1)),
    "Ei": Function(special.exponential_integral, lambda z: exp(z) / z),
    "besseli": Function(special.besseli, _bessel_slope("besseli", 0.5, 0.5)),
    "besselk": Function(special.besselk, _bessel_slope("besselk", -0.5, -0.5)),
    "besselj": Function(_plain("jv"), _bessel_slope("besselj", 0.5, -0.5)),
    "bessely": Function(_plain("yv"), _bessel_slope("bessely", 0.5, -0.5)),
    # K takes 1 - m, which keeps the distance to its singularity.
    "elliptic k": Function(
        _plain("ellipkm1"),
        lambda p: (call("elliptic k", p) - call("elliptic e", 1 - p) / p) / (2 * (1 - p)),
    ),
    "elliptic e": Function(
        _plain("ellipe"), lambda m: (call("elliptic e", m) - call("elliptic k", 1 - m)) / (2 * m)
    ),
    "lambert": Function(_lambert, lambda k, z: 1 / (z + exp(call("lambert", k, z)))),
    "zeta": Function(special.zeta, lambda n, a, s: call("zeta", n + 1, a, s)),
}
