"""A declared density must be positive and have a total of 1, everywhere in its ranges."""

import re

import numpy as np
import pytest
import sympy as sp
from corpora import at
from scipy import stats

import jeffreys_sym as js
from jeffreys_sym.domains import Domain, Range
from jeffreys_sym.laws.theta_series import without_cancellation
from jeffreys_sym.laws.totals import point_off_one
from jeffreys_sym.parsing import Scope, read_expression, read_ranges


def test_the_exponentially_modified_normal_law_is_a_law():
    law = js.Model("l/2*exp(l*(m-x+l*s^2/2))*erfc((m+l*s^2-x)/(sqrt(2)*s))", "x real", "m real, s > 0, l > 0")
    assert at(law.expect("x^2"), 1, 2, 0.25) == pytest.approx(stats.exponnorm(2, 1, 2).moment(2))


def test_rounding_in_a_far_total_is_told_from_a_fault():
    x, rate, s = sp.Symbol("x", real=True), sp.Symbol("l", positive=True), sp.Rational(1627, 1000)
    tail = sp.exp(-rate * x) * (1 + sp.erf((x - rate * s**2) / (sp.sqrt(2) * s)))
    total = rate / 2 * sp.exp((rate * s) ** 2 / 2) * sp.Integral(tail, (x, -sp.oo, sp.oo))
    rates = Domain((Range(rate, sp.S.Zero),))
    assert point_off_one(total, rates) is None
    assert point_off_one(total * sp.Max(1, rate / 50), rates)[rate] > 50


WEIBULL = "{k}/{s}*(x/{s})^({k}-1)*exp(-(x/{s})^{k})"
LOG_LOGISTIC = "{k}/{s}*(x/{s})^({k}-1)/(1+(x/{s})^{k})^2"
KUMARASWAMY = "{k}*{s}*x^({k}-1)*(1-x^{k})^({s}-1)"
LOGISTIC = "exp(-(x-{k})/{s})/{s}/(1+exp(-(x-{k})/{s}))^2"


@pytest.mark.parametrize("order", ["wksjt", "tjskw", "kjwst"])
@pytest.mark.parametrize(
    ("first", "second", "support"),
    [
        ("exp(-x*{k}/{s})*{k}/{s}", WEIBULL, "x > 0"),
        (WEIBULL, WEIBULL, "x > 0"),
        (LOG_LOGISTIC, LOG_LOGISTIC, "x > 0"),
        (KUMARASWAMY, KUMARASWAMY, "0 < x < 1"),
        (LOGISTIC, LOGISTIC, "x real"),
    ],
)
def test_a_mixture_is_a_law_in_any_order_of_its_parameters(first, second, support, order):
    density = f"w*{first.format(k='k', s='s')} + (1-w)*{second.format(k='j', s='t')}"
    params = ", ".join("0 < w < 1" if name == "w" else f"{name} > 0" for name in order)
    assert [symbol.name for symbol in js.Model(density, support, params).params] == list(order)
    with pytest.raises(js.InputError, match="not 1"):
        js.Model(density.replace("(1-w)", "(1-0.999*w)"), support, params)


def test_a_zero_deflated_law_is_refused_at_a_point_where_it_is_negative():
    density = "w*(k == 0) + (1-w)*exp(-l)*l^k/k!"
    with pytest.raises(js.InputError, match="negative") as caught:
        js.Model(density, "k in 0..oo", "-0.001 < w < 1, 0 < l < 10")
    point = {name: float(value) for name, value in re.findall(r"(\w) = ([-\d.e]*\d)", caught.value.cause)}
    assert point["k"] == 0 and point["w"] + (1 - point["w"]) * np.exp(-point["l"]) < 0
    assert len(js.Model(density, "k in 0..oo", "-0.00004 < w < 1, 0 < l < 10").params) == 2


def test_a_tiny_alternating_series_is_not_negative():
    law = js.Model("8*x/s^2*Sum((-1)^(j-1)*j^2*exp(-2*j^2*x^2/s^2), (j, 1, oo))", "x > 0", "s > 0")
    places = np.array([0.3, 2.0, 5.0])
    expected = stats.kstwobign(scale=1.7).pdf(places)
    assert law.likelihood().to_numpy()(1.7, places) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("term", "first"),
    [
        ("j^2*(4*j^2*x^2 - 3)*exp(-2*j^2*x^2)", "1"),
        ("j*exp(-j^2*pi^2*x/2)*sin(j*pi*w)", "1"),
        ("(w + 2*j)*exp(-(w + 2*j)^2/(4*x))", "-oo"),
        ("(-1)^j*(2*j + 1)*exp(-(2*j + 1)^2*x)", "0"),
        ("w^(j^2)*cos(j*x)", "1"),
    ],
)
def test_a_theta_series_equals_its_transform(term, first):
    domain, scope = read_ranges("x > 0, 0 < w < 1", Scope())
    series = read_expression(f"Sum({term}, (j, {first}, oo))", scope)[0]
    rewritten, point = (
        without_cancellation(series, domain),
        dict(zip(domain.symbols, (0.6, 0.7), strict=True)),
    )

    def added(own):
        j, low, _ = own.limits[0]
        return float(sum(own.function.xreplace(point | {j: sp.S(k)}) for k in range(max(low, -12), 13)))

    assert rewritten.function.xreplace(point) != series.function.xreplace(point)
    assert added(rewritten) == pytest.approx(added(series), rel=1e-10)


def test_a_sum_of_laws_is_a_law():
    term = "exp(-l/2)*(l/2)^j/j! * x^(k/2+j-1)*(1-x)^(b-1)/beta(k/2+j, b)"
    assert len(js.Model(f"Sum({term}, (j, 0, oo))", "0 < x < 1", "l, k, b > 0").params) == 3
    with pytest.raises(js.InputError, match="not 1"):
        js.Model(f"Sum({term}, (j, 1, oo))", "0 < x < 1", "l, k, b > 0")


def test_an_inner_integral_is_closed():
    law = js.Model("(a + b*exp(c*x))*exp(-Integral(a + b*exp(c*u), (u, 0, x)))", "x > 0", "a, b, c > 0")
    assert not law.density.has(sp.Integral)
    hazard, total = 0.1 + 0.2 * np.exp(0.6), 0.2 + 0.2 * np.expm1(0.6) / 0.3
    assert at(law.likelihood(), 0.1, 0.2, 0.3, 2.0) == pytest.approx(hazard * np.exp(-total))


@pytest.mark.parametrize(
    ("declaration", "advice", "wrong_advice"),
    [
        (("p*r*exp(-r*x)", "x > 0", "0 < p < 1, r > 0"), "remove p from the law", "normalize=True"),
        (("n*r*exp(-r*x)", "0 < x < 5", "n > 0, r > 0"), "Poisson process", "normalize=True"),
        (("t*exp(-x - t*(1 - exp(-x)))", "x > 0", "t > 0"), "changes a cure model", "remove"),
        (("2*r*exp(-r*x)", "x > 0", "r > 0"), "normalize=True", "cure"),
        (("Gamma(a, b)", "x > 0", "a > 0, b > 0"), "does not depend on x", "support"),
    ],
)
def test_the_advice_on_a_total_suits_the_case(declaration, advice, wrong_advice):
    with pytest.raises(js.InputError, match=advice) as caught:
        js.Model(*declaration)
    assert wrong_advice not in caught.value.advice.python


def test_a_total_whose_convergence_rests_on_a_tangent():
    """The terms of the Felix law decay because 2a > log(2a) + 1."""
    law = js.Model("(a*(2*x+1))^x*exp(-a*(2*x+1))/((2*x+1)*x!)", "x in 0..oo", "0 < a < 1/2")
    assert law.fisher().to_numpy()(0.2)[0, 0] == pytest.approx(8.333333333333327)


@pytest.mark.parametrize(
    ("density", "support", "params"),
    [
        ("w*exp(-x) + (1 - w)*2*exp(-2*x)", "x > 0", "-1e-6 < w < 1"),
        ("(1 + 2*r*cos(x - m))/(2*pi)", "-pi < x < pi", "0 < r < 0.5001, -pi < m < pi"),
        ("phi(x)*(1 + k*(x^4 - 6*x^2 + 3)/24)", "x real", "0 < k < 4.001"),
        ("l*exp(-l*x)*(1 + exp(-(l - 300)^2))", "x > 0", "l > 0"),
        ("exp(-(x - m)^4 - (x - m)^2)/Integral(exp(-u^4 - u^2), (u, -oo, oo))", "x > -50", "m real"),
    ],
)
def test_a_fault_in_a_narrow_or_distant_part_of_the_ranges_is_found(density, support, params):
    with pytest.raises(js.InputError, match=r"negative|not 1"):
        js.Model(density, support, params)


def test_mass_that_floats_cannot_reach_is_no_counterexample():
    z = "d*asinh((x - m)/s) - g"
    density = f"d*cosh({z})*exp(-sinh({z})^2/2)/(s*sqrt(2*pi*(1 + ((x - m)/s)^2)))"
    model = js.Model(density, "x real", "g real, d > 0, m real, s > 0")
    assert model.likelihood().to_numpy()(0, 1, 0, 1, 0) == pytest.approx(0.3989422804)
