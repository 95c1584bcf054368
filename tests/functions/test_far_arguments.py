"""Laws at arguments where a library's special function fails. The references are sums and mpmath's quadrature."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special

import jeffreys_sym as js

F = js.families


def assert_exports(formula, point, expected):
    """NumPy and stand-alone Python are as accurate as each promises."""
    namespace = {}
    exec(formula.to_python("function"), namespace)
    assert formula.to_numpy()(*point) == pytest.approx(expected, rel=1e-9)
    assert namespace["function"](*point) == pytest.approx(expected, rel=1e-6)


def mean_of_counts(counts, log_ratios):
    """From the ratio of each probability to the one before it."""
    logs = np.concatenate([[0], np.cumsum(log_ratios)[:-1]])
    return counts[0] + np.average(counts - counts[0], weights=np.exp(logs - logs.max()))


@pytest.mark.parametrize(("c", "deviations"), [(1e7, 4.6), (1e5, 30), (4e9, -1)])
def test_the_mean_of_a_poisson_law_truncated_far_out(c, deviations):
    rate = c - deviations * math.sqrt(c)
    counts = c + np.arange(int(12 * math.sqrt(c)))
    expected = mean_of_counts(counts, np.log(rate / (counts + 1)))
    found = F.poisson.truncated(low="c").expect("k - c").to_numpy()(rate, c)
    assert found == pytest.approx(expected - c, rel=1e-8)


def test_the_prior_of_a_truncated_poisson_law():
    assert_exports(F.poisson.truncated(low="c").prior().log(), (9800, 10000), -5.673464611)


def mean_near(log_density, function, start, width, side):
    """The mean under a density that falls away from `start` on about this scale."""
    places = [start + side * width * k for k in (0, 1, 4, 15, 60)]
    with mpmath.workdps(30):
        top = log_density(mpmath.mpf(start))
        totals = [
            mpmath.quad(lambda x, f=f: f(x) * mpmath.exp(log_density(x) - top), places)
            for f in (function, lambda _: 1)
        ]
        return float(totals[0] / totals[1])


@pytest.mark.parametrize(
    ("density", "support", "params", "point", "log_density", "width", "side"),
    [
        (
            "x^(a-1)*exp(-x)",
            "0 < x < c",
            "a > 0",
            (1e8, 99954000),
            lambda x: (1e8 - 1) * mpmath.log(x) - x,
            2e3,
            -1,
        ),
        ("x^(a-1)*exp(-x)", "x > c", "a > 0", (1e6 + 1, 1e6), lambda x: 1e6 * mpmath.log(x) - x, 1e3, 1),
        ("x^(a-1)*exp(-x)", "0 < x < c", "a > 0", (300, 2), lambda x: 299 * mpmath.log(x) - x, 0.006, -1),
        ("x^(a-1)*exp(-x)", "x > c", "a real", (-40.5, 900), lambda x: -41.5 * mpmath.log(x) - x, 1, 1),
        (
            "x^(-a-1)*exp(-1/x)",
            "0 < x < c",
            "a > 0",
            (3, 1e-3),
            lambda x: -4 * mpmath.log(x) - 1 / x,
            1e-6,
            -1,
        ),
        ("exp(-(x-a)^2/2)", "x > c", "a real", (-300, 1), lambda x: -((x + 300) ** 2) / 2, 1 / 300, 1),
        ("exp(a*x^2)", "0 < x < c", "a > 0", (2000, 1), lambda x: 2000 * x * x, 1 / 4000, -1),
        ("exp(-a*x)/x", "x > c", "a > 0", (800, 2), lambda x: -800 * x - mpmath.log(x), 1 / 800, 1),
        (
            "(x*(1-x))^a",
            "0 < x < c/(1+c)",
            "a > 0",
            (1e5, 1),
            lambda x: 1e5 * mpmath.log(x * (1 - x)),
            1e-3,
            -1,
        ),
    ],
)
def test_a_law_truncated_far_in_its_tail(density, support, params, point, log_density, width, side):
    start = point[1] / (1 + point[1]) if "1+c" in support else point[1]
    expected = mean_near(log_density, lambda x: x, start, width, side)
    law = js.Model(density, support, params, known="c > 0", normalize=True)
    assert_exports(law.expect("x"), point, expected)


@pytest.mark.parametrize(
    ("text", "point", "exact"),
    [
        ("besseli(a, x)*exp(-x)", (-1.5, 1.19967864), lambda a, x: mpmath.besseli(a, x) * mpmath.exp(-x)),
        ("besselj(a, x)", (0.25, special.jn_zeros(0, 1)[0] + 0.376062), mpmath.besselj),
        ("hyp1f1(a, 3/2, x)", (-20.5, 60), lambda a, x: mpmath.hyp1f1(a, 1.5, x)),
        ("log(besselk(a, x))", (800, 0.5), lambda a, x: mpmath.log(mpmath.besselk(a, x))),
        ("zeta(a, x)", (-7.5, 0.3), mpmath.zeta),
        ("polylog(a, -x)", (2.5, 1e4), lambda a, x: mpmath.polylog(a, -x).real),
    ],
)
def test_numpy_near_a_zero_or_past_a_routine(text, point, exact):
    with mpmath.workdps(40):
        expected = float(exact(*point))
    assert js.Formula(text, "a real, x > 0").to_numpy()(*point) == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_gradient_of_a_prior_with_a_polylogarithm_at_minus_one():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    law = js.Model("a*l*exp(-l*x)/(1-(1-a)*exp(-l*x))^2", "x > 0", "a > 0, l > 0")
    assert jax.grad(law.prior().log().to_jax())(2.0, 1.0) == pytest.approx(-0.359975, abs=1e-6)
