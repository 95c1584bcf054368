"""Jeffreys (1946), equation by equation. Each expected value is the paper's formula, written out here."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from sympy import Rational, cos, cosh, exp, factorial, log, pi, polygamma, sech, sin, sqrt, tan

import jeffreys_sym as js

HALF = Rational(1, 2)
SHAPED = "lambda real, sigma > 0, nu > 0"
CHANGE_23 = "lambda' = lambda + sigma*f(nu), sigma' = sigma*g(nu)"
ZETA = "sigma_0 > 0, zeta real"
LAWS = {
    "normal": ("exp(-(x - alpha)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "x real", "alpha real, sigma > 0"),
    "coin": ("p^k*(1 - p)^(1 - k)", "k in 0..1", "0 < p < 1"),
    "poisson": ("exp(-r)*r^m/m!", "m in 0..oo", "r > 0"),
    "rectangular": ("1/alpha", "0 < x < alpha", "alpha > 0"),
    "tramcar": ("1/n", "m in 1..n", "n in 1..oo"),
    "student": (
        "gamma((nu+1)/2)/(gamma(nu/2)*sqrt(pi*nu)*sigma) * (1 + ((x - lambda)/sigma)^2/nu)^(-(nu+1)/2)",
        "x real",
        SHAPED,
    ),
}


def law(name):
    return js.Model(*LAWS[name])


def symbols(formula, names):
    by_name = {symbol.name: symbol for symbol in formula.symbols}
    return [by_name[name] for name in names.split()]


def values(expr):
    """By SymPy alone, at three points. Real symbols lie in (0, 1/2), which is inside every range here."""
    free = sorted(expr.free_symbols, key=str)
    for step in (3, 7, 11):
        point = {
            symbol: step + k if symbol.is_integer else Rational(2 + (step * (k + 1)) % 17, 41)
            for k, symbol in enumerate(free)
        }
        yield complex(expr.subs(point).evalf(30))


def assert_equal(found, expected):
    assert list(values(sp.S(found) - expected)) == pytest.approx([0, 0, 0], abs=1e-20)


def assert_proportional(found, expected):
    first, *others = values(sp.S(found) / expected)
    assert first.real > 0 and others == pytest.approx([first, first], rel=1e-14)


def equation_14(a, s, a1, s1):
    return 2 * (1 - sqrt(2) / sqrt(s / s1 + s1 / s) * exp(-((a - a1) ** 2) / (4 * (s**2 + s1**2))))


def equation_16(a, s, a1, s1):
    shift = (a - a1) ** 2 * (s**2 + s1**2) / (2 * s**2 * s1**2)
    return -1 + s1**2 / (2 * s**2) + s**2 / (2 * s1**2) + shift


def in_zeta(divergence):
    """To second order, where sigma = sigma_0 e^-zeta and sigma' = sigma_0 e^zeta."""
    return divergence.expansion().subs(sigma="sigma_0", Delta_sigma="2*sigma_0*zeta", params=ZETA)


def test_14():
    i1 = law("normal").i1()
    assert_equal(i1, equation_14(*i1.symbols))


def test_15():
    i1 = law("normal").i1()
    exact = i1.subs({"sigma": "sigma_0*exp(-zeta)", "sigma'": "sigma_0*exp(zeta)"}, params=ZETA)
    a, a1, s0, z = symbols(exact, "alpha alpha' sigma_0 zeta")
    assert_equal(exact, 2 * (1 - sqrt(sech(2 * z)) * exp(-((a - a1) ** 2) / (8 * s0**2 * cosh(2 * z)))))
    near = in_zeta(i1)
    da, s0, z = symbols(near, "Delta_alpha sigma_0 zeta")
    assert_equal(near, 2 * z**2 + da**2 / (4 * s0**2))


def test_16():
    i2 = law("normal").i2()
    assert_equal(i2, equation_16(*i2.symbols))


def test_17():
    i2 = law("normal").i2()
    near = in_zeta(i2)
    da, s0, z = symbols(near, "Delta_alpha sigma_0 zeta")
    assert_equal(near, 8 * z**2 + da**2 / s0**2)
    _, s, da, ds = i2.expansion().symbols
    assert_equal(i2.expansion(), 2 * (ds / s) ** 2 + da**2 / s**2)


def test_18_and_the_two_cases_before_it():
    normal = law("normal")
    _, s = normal.fisher().symbols
    assert_equal(normal.fisher().expr.det(), 2 / s**4)
    assert_proportional(normal.prior(), 1 / s**2)
    assert_proportional(normal.fix(alpha=None).prior(), 1 / s)
    assert normal.fix(sigma=None).prior().expr == 1


@pytest.fixture(scope="module")
def angle():
    return law("coin").reparametrize("p = sin(alpha)^2", "0 < alpha < pi/2")


def test_19(angle):
    i1 = angle.i1()
    a, a1 = i1.symbols
    assert_equal(i1, (sin(a) - sin(a1)) ** 2 + (cos(a) - cos(a1)) ** 2)
    assert_equal(i1, 4 * sin((a1 - a) / 2) ** 2)


def test_20(angle):
    i2 = angle.i2()
    a, a1 = i2.symbols
    assert_equal(i2, (sin(a1) ** 2 - sin(a) ** 2) * log(tan(a1) ** 2 / tan(a) ** 2))
    assert_equal(i2.expansion(), 4 * i2.expansion().symbols[1] ** 2)


def test_21(angle):
    even = angle.prior().normalized()
    assert_equal(even, 2 / pi)
    for prior in even.transform("p = sin(alpha)^2"), law("coin").prior().normalized():
        (p,) = prior.symbols
        assert_equal(prior, 1 / (pi * sqrt(p * (1 - p))))


@pytest.fixture(scope="module")
def binomial():
    return js.Model("binomial(n, r)*p^r*(1 - p)^(n - r)", "r in 0..n", "0 < p < 1", known="n in 1..oo")


def test_22_makes_the_mean_the_sampling_ratio(binomial):
    haldane = js.Prior("1", "t real").transform("t = log(p/(1 - p))", "0 < p < 1")
    (p,) = haldane.symbols
    assert_proportional(haldane, 1 / (p * (1 - p)))
    mean = binomial.likelihood().posterior(haldane).integrate("p", weight="p")
    r, n = symbols(mean, "r n")
    assert_equal(mean, r / n)
    assert [count for count in range(5) if mean.conditions.subs({r: count, n: 4})] == [1, 2, 3]


def test_poisson_law():
    i1 = law("poisson").i1()
    r, r1 = i1.symbols
    assert_equal(i1, 2 - 2 * exp(-((sqrt(r1) - sqrt(r)) ** 2) / 2))
    assert_proportional(law("poisson").prior(), 1 / sqrt(r))


@pytest.mark.parametrize("name", ["rectangular", "tramcar"])
def test_laws_with_a_moving_end_have_divergences_but_no_metric(name):
    i1, i2 = law(name).i1().to_numpy(), law(name).i2().to_numpy()
    for first, second in itertools.product([1, 2, 3, 7], repeat=2):
        low, high = sorted([first, second])
        assert i1(first, second) == pytest.approx(2 * (1 - math.sqrt(low / high)))
        assert i2(first, second) == (0 if first == second else math.inf)
    with pytest.raises(js.NonRegularError):
        law(name).fisher()


def test_the_rectangular_i1_is_of_the_first_order():
    near = law("rectangular").i1().expansion(order=1).to_numpy()
    assert near(4, [-0.01, 0.01]) == pytest.approx([0.01 / 4, 0.01 / 4])


def test_finite_population(binomial):
    chance = binomial.marginalize("p", binomial.prior()).likelihood()
    r, n = symbols(chance, "r n")
    expected = factorial(r - HALF) * factorial(n - r - HALF) / (pi * factorial(r) * factorial(n - r))
    for count in range(6):
        point = {r: count, n: 5}
        assert_equal(chance.expr.subs(point), expected.subs(point))


def test_23_has_the_jacobian_24():
    """With nu' = 1/nu the Jacobian is g(nu)/nu^2, and a density is divided by it."""
    carried = js.Prior("1", SHAPED).transform(CHANGE_23 + ", nu' = 1/nu")
    old = 1 / carried.symbols[2]
    g = 1 + old**3
    concrete = carried.expr.replace(lambda e: str(e.func) == "g", lambda e: 1 + e.args[0] ** 3)
    assert_proportional(concrete, old**2 / g)


def test_25_is_an_identity_with_the_old_location_and_scale_held():
    element = js.Prior("1/sigma", SHAPED).transform(CHANGE_23)
    assert_proportional(element, 1 / element.symbols[1])
    shape_alone = law("student").fix({"lambda": None, "sigma": None})
    assert shape_alone.check_invariance("nu' = h(nu)").holds is True
    prior = law("student").prior("location-scale")
    assert_proportional(prior, sqrt(shape_alone.fisher().expr[0, 0]) / prior.symbols[1])


def test_25_applied_afresh_is_not_invariant():
    """The ratios are from quadrature."""
    verdict = law("student").check_invariance("sigma' = sigma*sqrt(nu)", rule="location-scale")
    assert verdict.holds is False
    assert verdict.ratio.to_numpy()(0, 1, [1, 3, 10]) == pytest.approx([1.35575, 2.07004, 4.68472], abs=1e-5)


def test_what_survives_23_afresh():
    student, order = law("student"), ["nu", "lambda", "sigma"]
    assert student.check_invariance(CHANGE_23 + ", nu' = h(nu)").holds is True
    assert student.check_invariance(CHANGE_23, rule="reference", order=order).holds is True
    prior = student.prior("reference", order=order)
    _, s, nu = prior.symbols
    schur = polygamma(1, nu / 2) - polygamma(1, (nu + 1) / 2) - 2 * (nu + 3) / (nu * (nu + 1) ** 2)
    assert_proportional(prior, sqrt(schur) / s)


def test_27_exactly_and_for_large_n():
    counts = js.Model(
        "N!/(j!*k!*(N - j - k)!) * a^j * b^k * (1 - a - b)^(N - j - k)",
        support="j in 0..N, k in 0..N - j",
        params="0 < a < 1, 0 < b < 1 - a",
        known="N in 1..oo, 0 < p < 1, 0 < q < 1 - p",
    )
    mean = counts.expect("(j - N*p)^2/(N*p) + (k - N*q)^2/(N*q) + (N*(p + q) - j - k)^2/(N*(1 - p - q))")
    a, b, size, p, q = mean.symbols
    gaps = [(a - p, p), (b - q, q), (p + q - a - b, 1 - p - q)]
    assert_equal(mean, 3 - 1 + sum(d / trial + (size - 1) * d**2 / trial for d, trial in gaps))

    one = js.Model(
        "p^j * q^k * (1 - p - q)^(1 - j - k)", "j in 0..1, k in 0..1 - j", "0 < p < 1, 0 < q < 1 - p"
    )
    i2 = one.i2().to_numpy()(0.2, 0.3, 0.2002, 0.2997)
    assert mean.to_numpy()(0.2002, 0.2997, 10**7, 0.2, 0.3) == pytest.approx(3 - 1 + 10**7 * i2, rel=1e-3)


@pytest.mark.parametrize("name", ["normal", "poisson", "coin"])
def test_30(name):
    model = law(name)
    metric, score = model.repeated("N").fisher(), model.likelihood().log().grad()
    size = metric.symbols[-1]
    for i, k in np.ndindex(metric.expr.shape):
        assert_equal(size * model.expect(score[i].grad()[k]).expr / 2, -metric.expr[i, k] / 2)
        assert_equal(metric[i, k], size * model.fisher().expr[i, k])


def test_32():
    i1 = law("normal").repeated("N").i1()
    *parameters, size = i1.symbols
    assert_equal(i1, 2 - 2 * (1 - equation_14(*parameters) / 2) ** size)


def test_33():
    i2 = law("normal").repeated("N").i2()
    *parameters, size = i2.symbols
    assert_equal(i2, size * equation_16(*parameters))
