"""Integrals whose mass is easy to miss: mixtures in any spelling, remote peaks, slow tails and singular points."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats
from sympy import Integral, exp, log, oo, sin

import jeffreys_sym as js
from jeffreys_sym.numerics.quadrature import evaluate

x, m, s = sp.symbols("x m s", positive=True)
z, log_z = (x - m) / s, log(x / m) / s
BUMPS = {
    "normal": exp(-(z**2) / 2) / (s * sp.sqrt(2 * sp.pi)),
    "logistic": exp(z) / (s * (1 + exp(z)) ** 2),
    "Gumbel": exp(-z - exp(-z)) / s,
    "hyperbolic secant": 2 / (sp.pi * s * (exp(z) + exp(-z))),
    "lognormal": exp(-(log_z**2) / 2) / (x * s * sp.sqrt(2 * sp.pi)),
    "Weibull": (x / m) ** (1 / s) * exp(-((x / m) ** (1 / s))) / (x * s),
    "log-logistic": (x / m) ** (1 / s) / (x * s * (1 + (x / m) ** (1 / s)) ** 2),
}


@pytest.mark.parametrize("name", BUMPS)
def test_a_common_denominator_hides_no_component(name):
    denominator = sp.Mul(*(1 / f for f in BUMPS[name].args if f.is_Pow and f.exp.is_negative))
    mixture = (denominator + 3 * BUMPS[name] * denominator * (1 + x) ** 2) / (4 * denominator * (1 + x) ** 2)
    points = {m: np.array([5.3, 17, 211]), s: np.array([1e-3, 3e-4, 1e-2])}
    np.testing.assert_allclose(evaluate([Integral(mixture, (x, 0, oo))], points), 1, rtol=1e-8)


def test_a_normal_mixture_with_a_narrow_component():
    law = js.Model("w*phi(x) + (1-w)*phi((x-m)/s)/s", "x real", "0<w<1, m real, s>0")
    apart = stats.entropy([0.3, 0.7]) + stats.norm.entropy() + 0.7 * np.log([0.01, 0.1])
    np.testing.assert_allclose(law.entropy().to_numpy()(0.3, [12, 500], [0.01, 0.1]), apart, rtol=1e-8)
    assert law.expect("expit(x)").to_numpy()(0.3, 20, 0.01) == pytest.approx(0.85, rel=1e-8)


@pytest.mark.parametrize("params", ["0<w<1, k>0, s>0", "s>0, k>0, 0<w<1"])
def test_a_mixture_is_accepted_in_any_order_of_its_parameters(params):
    law = js.Model("w*exp(-x) + (1-w)*k/s*(x/s)^(k-1)*exp(-(x/s)^k)", "x > 0", params)
    assert law.expect("x").to_numpy()(w=0.5, k=400, s=7) == pytest.approx(0.5 + 3.5 * special.gamma(1.0025))


def test_a_lognormal_bump_in_stand_alone_python():
    law = js.Model("(1-w)*exp(-x) + w*phi((log(x)-m)/s)/(s*x)", "x > 0", "0<w<1, m real, s>0")
    namespace = {}
    exec(law.fisher().to_python("metric"), namespace)
    assert namespace["metric"](0.1, 1, 0.001)[1, 1] == pytest.approx(95_897, abs=0.5)


@pytest.mark.parametrize(
    "component",
    [
        "{a}/{b}*(x/{b})^({a}-1)*exp(-(x/{b})^{a})",
        "{a}/{b}*(x/{b})^({a}-1)/(1+(x/{b})^{a})^2",
        "{a}*{b}*x^({a}-1)*(1-x^{a})^({b}-1)",
    ],
    ids=["Weibull", "log-logistic", "Kumaraswamy"],
)
def test_two_components_of_one_family_are_accepted(component):
    density = f"w*{component.format(a='a', b='b')} + (1-w)*{component.format(a='c', b='d')}"
    law = js.Model(density, "0 < x < 1" if "1-x" in component else "x > 0", "0<w<1, a, b, c, d > 0")
    assert law.expect("1").to_numpy()(0.3, 2, 3, 400, 5) == pytest.approx(1)


def test_the_metric_of_two_poisson_laws_far_apart():
    law = js.Model("w*exp(-a)*a^k/k! + (1-w)*exp(-b)*b^k/k!", "k in 0..oo", "0<w<1, a>0, b>0")
    found = law.fisher().to_numpy()(0.3, 1e4, 3e4)
    np.testing.assert_allclose(found, np.diag([1 / 0.21, 0.3 / 1e4, 0.7 / 3e4]), rtol=1e-8, atol=1e-12)


def value(text, a):
    return js.Formula(text, "a real").to_numpy()(a)


def test_a_sum_whose_first_term_is_a_limit():
    found = js.Model("q^(y^b) - q^((y+1)^b)", "y in 0..oo", "0<q<1, b>0").fisher().to_numpy()(0.8, 1.5)
    np.testing.assert_allclose(found, [[30.6788, -7.07719], [-7.07719, 2.22794]], rtol=3e-6)


def test_laws_whose_supports_are_shifted():
    found = js.families.generalized_extreme_value.kl().to_numpy()(0, 1, 0.2, [0.5, -0.5], 1, 0.2)
    p, q = stats.genextreme(-0.2), stats.genextreme(-0.2, loc=-0.5)
    expected, _ = integrate.quad(lambda u: p.logpdf(p.ppf(u)) - q.logpdf(p.ppf(u)), 0, 1)
    np.testing.assert_allclose(found, [np.inf, expected], rtol=1e-7)


def test_an_integral_has_its_limit_at_a_removable_singularity():
    found = value("Integral(exp(-u)*atan((u^(-a) - 1)/a), (u, 0, oo))", 0)
    expected, _ = integrate.quad(lambda y: np.arctan(y) * stats.gumbel_r.pdf(y), -5, 50, epsabs=1e-12)
    assert found == pytest.approx(expected, rel=1e-8)
    law = js.Model("2*atanh(1-2*l)/(1-2*l)*l^x*(1-l)^(1-x)", "0 < x < 1", "0 < l < 1")
    assert law.kl(js.families.gamma).to_numpy()(0.5, 1.4, 0.7) == pytest.approx(1.1297320, rel=1e-7)
    assert law.kl(js.families.beta).to_numpy()(0.5, 1.4, 3.1) == pytest.approx(0.7140256, rel=1e-7)


def test_a_prior_that_vanishes_where_two_scores_coincide():
    assert js.families.skew_normal.prior().to_numpy()(0.4, 1.3, 0) == 0


def test_balls_follow_a_power_of_a_distribution_function_into_its_tail():
    text = "Integral(a*exp(-x)*(1 - exp(-x))^(a - 1)/(1 - (1 - exp(-x))^a)^0.9, (x, 0, oo))"
    assert abs(js.Formula(text, "a > 0").to_mpmath(20)(1.5) - 10) < 1e-18


def test_waves_with_no_common_period_are_not_folded():
    waves = sin(x) ** 2 * sin(m * x) ** 2 / x**2
    found = evaluate([Integral(waves, (x, 0, oo))], {m: np.array([1.5, math.pi])})[:, 0]
    assert found[0] == pytest.approx(math.pi / 4, rel=1e-9)
    assert np.isnan(found[1]) or found[1] == pytest.approx(math.pi / 4, rel=1e-8)
