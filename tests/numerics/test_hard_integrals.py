"""Integrals and sums that defeat a plain rule, as a user writes them. The values are classical closed forms."""

import math
from contextlib import suppress
from math import exp, gamma, log, pi, sqrt

import numpy as np
import pytest
from scipy import special

import jeffreys_sym as js
from jeffreys_sym.errors import ConvergenceError


def value(text, a):
    return js.Formula(text, "a real").to_numpy()(a)


REVERSED = [
    ("Integral(1, (t, 0, a))", -1, -1),
    ("Integral(exp(-t^2), (t, a, -oo))", 0, -sqrt(pi) / 2),
    ("Integral(exp(-t^2)/t^2, (t, oo, a))", 1, sqrt(pi) * math.erfc(1) - exp(-1)),
    ("Integral(sin(t)/t, (t, 0, a))", -3, special.sici(-3)[0]),
    ("Integral(exp(cos(t)), (t, a*pi, 0))", 2, -2 * pi * special.i0(1)),
    ("Integral(abs(t)^(-1/2), (t, a, -a))", 4, -8),
    ("Integral(1/log(t), (t, 3, a))", 2, special.expi(log(2)) - special.expi(log(3))),
    ("Integral(exp(-x*y), (x, 1, a), (y, 0, 1))", 0, -np.euler_gamma - special.exp1(1)),
    (
        "Integral(Integral(exp(-x^2), (x, y, 0)), (y, a, 0))",
        1,
        sqrt(pi) / 2 * math.erf(1) + (exp(-1) - 1) / 2,
    ),
    ("Integral(floor(t), (t, a, 0))", 3.5, -4.5),
    ("Integral(t^t, (t, a, a))", 2, 0),
]
WAVES = [
    ("Integral((sin(a*x)/x)^2, (x, -oo, oo))", 2, 2 * pi),
    ("Integral(cos(a*x)/(1 + x^2), (x, 0, oo))", 1.5, pi / 2 * exp(-1.5)),
    ("Integral((1 - cos(a*x))/x^2, (x, 0, oo))", 3, 1.5 * pi),
    ("Integral((sin(a*x)/x)^4, (x, 0, oo))", 1, pi / 3),
    ("Integral((sin(a*x)/x)^3, (x, 0, oo))", 1, 3 * pi / 8),
    ("Integral((1 - cos(x))/x^a, (x, 0, oo))", 1.5, sqrt(2 * pi)),
    ("Integral(abs(sin(x))*exp(-a*x), (x, 0, oo))", 0.05, 1 / math.tanh(0.025 * pi) / 1.0025),
    ("Integral(cos(a*x)*exp(-x^2), (x, -oo, oo))", 12, sqrt(pi) * exp(-36)),
    ("Integral(cos(a*sin(x)), (x, 0, pi))", 300, pi * special.j0(300)),
]
SLOW_ENDS = [
    ("Integral(x^(-0.99999)*exp(a*cos(x)), (x, 0, 1))", 1, 271827.5998),
    ("Integral((1 - x)^(a - 1)*exp(x), (x, 0, 1))", 1e-6, special.hyp1f1(1, 1 + 1e-6, 1) / 1e-6),
    ("Integral(x^(-a)/(1 + x), (x, 1, oo))", 1e-5, (special.psi(0.500005) - special.psi(5e-6)) / 2),
    ("Integral(1/(x*(1 + log(x)^2)^a), (x, 0, oo))", 1, pi),
    ("Integral(1/(x*log(x)^a), (x, 2, oo))", 2, 1 / log(2)),
    (
        "Integral(log(x)^2*x^(a - 1)*exp(-x), (x, 0, oo))",
        1e-3,
        gamma(1e-3) * (special.psi(1e-3) ** 2 + special.zeta(2, 1e-3)),
    ),
    ("Integral(sin(x)^(a - 1), (x, 0, pi))", 0.01, special.beta(0.005, 0.5)),
    ("Integral(exp(-x) + exp(-(log(x) - a)^2)/x, (x, 0, oo))", -5e4, 1 + sqrt(pi)),
    ("Sum(1/(k*(k + 1))^a, (k, 1, oo))", 1, 1),
    ("Sum(log(k)/k^a, (k, 1, oo))", 2, 0.9375482543158438),
    ("Sum((k + 1/2)^(-a), (k, 0, oo))", 1.001, special.zeta(1.001, 0.5)),
    ("Sum(k^a*log(k)/k!, (k, 0, oo))", 0.5, sum(sqrt(k) * log(k) / gamma(k + 1) for k in range(1, 30))),
]
CUSPS = [
    ("Integral(abs(x^2 - a)^(-1/2), (x, 0, 2))", 2, pi / 2 + math.acosh(sqrt(2))),
    ("Integral(log(abs(x^2 - a)), (x, 0, 2))", 1, 3 * log(3) - 4),
    ("Integral(abs(log(x) - a)^(-1/2)*exp(-(log(x) - a)^2)/x, (x, 0, oo))", 0.3, gamma(0.25)),
    ("Integral(((exp(x) - a)^2)^(-1/4)*exp(x), (x, 0, log(6)))", 2, 6),
    ("Integral(exp(-((x - a)^2 + y^2)^(1/2)), (x, -oo, oo), (y, -oo, oo))", 0.7, 2 * pi),
    ("Integral(((x - a)^2 + (y - a)^2)^(-1/2), (x, 0, 1), (y, 0, 1))", 0.5, 4 * math.asinh(1)),
    ("Integral(abs(x - y)^a, (x, 0, 1), (y, 0, 1))", -0.5, 8 / 3),
    (
        "Integral(exp(-x^2 - y^2)*(x^2 + y^2 - x*y)^a, (x, -oo, oo), (y, -oo, oo))",
        0.5,
        gamma(1.5) * 2 * sqrt(1.5) * special.ellipe(2 / 3),
    ),
]


@pytest.mark.parametrize(("text", "a", "expected"), REVERSED + WAVES + SLOW_ENDS + CUSPS)
def test_a_hard_integral(text, a, expected):
    is_joint = "(y," in text
    assert value(text, a) == pytest.approx(expected, rel=1e-6 if is_joint else 1e-9, abs=0)


@pytest.mark.parametrize(
    ("text", "finite", "expected", "divergent"),
    [
        ("Integral(x^(-a)*exp(-x^2), (x, 0, oo))", 0.5, gamma(0.25) / 2, 1.5),
        ("Integral(x^(-a)*exp(-x^2), (x, 0, oo))", 0, sqrt(pi) / 2, 1),
        ("Integral((1 + x^2)^(-a), (x, -oo, oo))", 1, pi, 0.5),
        ("Integral(exp(a*x)/cosh(x), (x, -oo, oo))", 0.5, pi * sqrt(2), 1.01),
        ("Integral(exp(a*x^2 - abs(x)), (x, -oo, oo))", 0, 2, 1e-6),
        ("Integral(abs(x - 1/3)^(-a), (x, 0, 1))", 0.5, 2 * (sqrt(1 / 3) + sqrt(2 / 3)), 1.2),
        ("Sum(k^(-a)*(1 + 1/k), (k, 1, oo))", 2, special.zeta(2) + special.zeta(3), 1),
        ("Sum(a^k/(k + 1), (k, 0, oo))", 0.5, 2 * log(2), 1.001),
    ],
)
def test_a_divergent_element_leaves_the_others_their_values(text, finite, expected, divergent):
    np.testing.assert_allclose(value(text, [finite, divergent]), [expected, np.inf], rtol=1e-9)


@pytest.mark.parametrize(
    ("text", "a"),
    [
        ("Integral(exp(-x) + exp(-(log(x) - a)^2)/x, (x, 0, oo))", 3e10),
        ("Integral(exp(-x) + exp(-(log(x) - a)^2)/x, (x, 0, oo))", -1e20),
        ("Integral(1/(1 + x)^2 + 1/(x*cosh(log(x) - a)), (x, 0, oo))", 1e12),
        ("Integral(1 + exp(-(log(1 - x) + a)^2)/(1 - x), (x, 0, 1))", 1e11),
    ],
)
def test_a_peak_beyond_reach_is_an_error(text, a):
    with pytest.raises(ConvergenceError):
        value(text, a)


@pytest.mark.parametrize(
    ("text", "a", "expected"),
    [
        ("Integral(sin(a*x)/x, (x, 0, oo))", 2, pi / 2),
        ("Integral(((sin(x) - x*cos(x))/x^a)^2, (x, 0, oo))", 3, pi / 15),
        ("Integral((besselj(1, x)/x^a)^2, (x, 0, oo))", 1, 4 / (3 * pi)),
        ("Sum((-1)^k/(k + a), (k, 0, oo))", 1, log(2)),
        ("Integral(abs(cos(x))^a, (x, 0, 2*pi))", -0.9, 2 * special.beta(0.05, 0.5)),
        ("Integral((1 + cos(x))^a, (x, 0, 2*pi))", -0.25, 2**0.75 * special.beta(0.25, 0.5)),
    ],
)
@pytest.mark.slow
def test_what_the_rules_cannot_follow_gives_no_wrong_number(text, a, expected):
    with suppress(ConvergenceError):
        assert value(text, a) == pytest.approx(expected, rel=1e-9)
