"""Integrals of formulas. The expected values are textbook integrals, or SciPy's quadrature."""

import math

import numpy as np
import pytest
import sympy
from scipy import integrate, special

import jeffreys_sym as js
from jeffreys_sym import Formula

NORMAL = js.Model("exp(-(x - mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "x real", "mu real, sigma > 0")


@pytest.mark.parametrize(
    ("expr", "ranges", "over", "weight", "expected"),
    [
        ("x^(-a)", "x > 1, 2 < a < 3", "x, a", 1, math.log(2)),
        ("1/(x*log(x)^2)", "x > 2", "x", 1, 1 / math.log(2)),
        ("x*y*exp(-x^2 - y^2 - x*y)", "x real, y real", ["x", "y"], 1, -2 * math.pi / 3**1.5),
        ("exp(-r)*r^k/k!", "r > 0, k in 0..oo", "k r", "exp(-r)", 1),
        ("p*q", "0 < p < 1, 0 < q < 1 - p", "p, q", 1, 1 / 24),
        ("Piecewise((x, x <= 1), (2 - x, True))", "0 < x < 2", "x", 1, 1),
        ("exp(-1/s^2)/s^2", "s > 0", "s", "1/s", 1 / 2),
        ("k", "k in 1..10", "k", "k", 385),
        ("x", "x real", "x", js.Prior("1", "0 < x < 2"), 2),
        ("x", "x > 0", "x", js.Prior("exp(-x^2)", "x real").normalized(), 0.5 / math.sqrt(math.pi)),
        ("k", "k in 0..oo", "k", Formula("1", "k in 2..4"), 9),
    ],
)
def test_values(expr, ranges, over, weight, expected):
    result = Formula(expr, ranges).integrate(over, weight)
    assert (result.symbols, result.closed_form, result.conditions) == ((), True, True)
    assert float(result) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("expr", "ranges"),
    [
        ("1/x", "-1 < x < 1"),
        ("x/(1 + x^2)", "x real"),
        ("1/(x*log(x))", "x > 2"),
        ("1/k", "k in 1..oo"),
        ("1/(x^2 - 2)^2", "x > 0"),
        ("1/(1 - cos(x))", "-1 < x < 1"),
        ("exp(-x)/log(x)^2", "x > 0"),
        ("exp(-x^4 - x)/x", "x > 0"),
        ("x^(-a)", "x > 1, 0 < a < 3"),
        ("x^(-a)", "x > 1, 1 < a < 3"),
        ("exp(-(x - y)^2)", "x real, y real"),
        ("exp(-x^4 - y^4)/(x^2 + y^2)", "x > 0, y > 0"),
        # Its iterated integrals are π/4 and −π/4.
        ("(x^2 - y^2)/(x^2 + y^2)^2", "0 < x < 1, 0 < y < 1"),
    ],
)
def test_divergence_is_reported(expr, ranges):
    formula = Formula(expr, ranges)
    with pytest.raises(js.DivergentError):
        formula.integrate(formula.symbols)


@pytest.mark.parametrize(("expr", "ranges"), [("1/(x^3 - x - 1)^2", "x > 0"), ("exp(-x)/sin(x)^2", "x > 1")])
def test_a_pole_that_cannot_be_located_gets_no_value(expr, ranges):
    with pytest.raises((js.DivergentError, js.UnsupportedError)):
        Formula(expr, ranges).integrate("x")


def test_no_closed_form_stays_an_integral():
    result = Formula("exp(-x^4 - a*x)/(1 + x^2)", "x > 0", known="a > 0").integrate("x")
    expected = integrate.quad(lambda x: math.exp(-(x**4) - 2 * x) / (1 + x**2), 0, 10)[0]
    assert not result.closed_form
    assert result.to_numpy()(2.0) == pytest.approx(expected, rel=1e-8)


def test_conditions_are_derived_and_then_respected():
    tail = Formula("x^(-a)", "x > 1, a real").integrate("x")
    np.testing.assert_allclose(tail.to_numpy()([0.5, 1, 3]), [np.nan, np.nan, 0.5])
    with pytest.raises(js.DivergentError, match="a > 1"):
        tail.integrate("a", "exp(-a^2)")
    for weight in (js.Prior("1", "2 < a < 3"), "Piecewise((1, (a > 2) & (a < 3)), (0, True))"):
        assert float(tail.integrate("a", weight)) == pytest.approx(math.log(2))


def test_a_condition_over_a_range_becomes_one_on_its_ends():
    formula = Formula("x^(-a)", "x > 1, b < a < b + 1", known="b real")
    for result in (formula.integrate("x").integrate("a"), formula.integrate("x, a")):
        np.testing.assert_allclose(result.to_numpy()([-3, 0.5, 2]), [np.nan, np.nan, math.log(2)])


def test_a_disjunctive_condition_is_carried_on():
    pole = Formula("y/(x - a)^2", "0 < x < 1, 0 < y < 2", known="a real").integrate("x")
    np.testing.assert_allclose(pole.integrate("y").to_numpy()([-1, 0.5, 2]), [1, np.nan, 1])
    with pytest.raises(js.DivergentError):
        pole.integrate("a", "exp(-a^2)")


def test_new_constants_in_the_weight():
    moment = Formula("x", "x > 0")
    np.testing.assert_allclose(moment.integrate("x", "exp(-r*x)").to_numpy()([-1, 2]), [np.nan, 1 / 4])
    assert moment.integrate("x", "exp(-r*x)", known="r > 0").conditions is sympy.true
    rate = sympy.Symbol("rate", positive=True)
    assert moment.integrate("x", sympy.exp(-rate * moment.symbols[0])).expr == rate**-2


def test_the_other_ranges_are_projected():
    width = Formula("1", "0 < p < 1, 0 < q < 1 - p").integrate("p").to_numpy()
    np.testing.assert_allclose(width([0.25, 1.5]), [0.75, np.nan])


def test_a_matrix_is_integrated_entry_by_entry():
    assert NORMAL.fisher().integrate("sigma", "sigma^2*exp(-sigma)").expr == sympy.diag(1, 2)
    with pytest.raises(js.DivergentError):
        NORMAL.fisher().integrate("sigma")


def test_primed_parameters_and_known_constants_can_be_integrated():
    mean = NORMAL.fix(sigma=1).i2().integrate("mu'", "exp(-mu'^2/2)/sqrt(2*pi)")
    assert mean.to_numpy()(3.0) == pytest.approx(10)
    assert NORMAL.likelihood().integrate("x").expr == 1


@pytest.mark.parametrize(
    ("over", "weight", "message"),
    [
        ("tau", 1, "tau"),
        ([], 1, "at least one"),
        ("sigma", "1/sigam", "spelling"),
        ("mu", "sqrt(mu)*exp(-mu^2)", "not real"),
        ("sigma", NORMAL.fisher(), "matrix"),
        ("sigma", js.Prior("1", "-2 < sigma < -1"), "No values"),
        ("sigma", Formula("1", "sigma in 1..3"), "integer"),
    ],
)
def test_bad_input_names_its_cause(over, weight, message):
    with pytest.raises(js.InputError, match=message):
        NORMAL.prior().integrate(over, weight)


DATA = np.array([0.3, 1.1, 2.9, 1.7, 0.8])


def test_the_normal_evidence_for_any_n():
    evidence = NORMAL.repeated().likelihood().integrate("mu, sigma", "1/sigma").to_numpy()

    def joint(mu, sigma):
        return np.exp(-((DATA - mu) ** 2).sum() / (2 * sigma**2)) / (2 * np.pi * sigma**2) ** 2.5 / sigma

    expected = integrate.dblquad(joint, 0, np.inf, -np.inf, np.inf, epsabs=1e-11)[0]
    assert evidence(DATA) == pytest.approx(expected, rel=1e-5)
    assert np.isnan(evidence([1.0])) and np.isnan(evidence([1.0, 1.0]))


def test_counts_that_are_all_zero_are_excluded_only_where_they_must_be():
    likelihood = js.Model("exp(-r)*r^k/k!", "k in 0..oo", "r > 0").repeated().likelihood()
    assert likelihood.integrate("r", "1/r").to_numpy()([1, 2]) == pytest.approx(2 / 2**3 / 2)
    assert np.isnan(likelihood.integrate("r", "1/r").to_numpy()([0, 0]))
    assert likelihood.integrate("r").to_numpy()([0, 0]) == pytest.approx(1 / 2)
    posterior = likelihood.posterior("1/sqrt(r)").to_numpy()
    assert posterior(0.7, [1, 2]) == pytest.approx(2**3.5 * 0.7**2.5 * math.exp(-1.4) / special.gamma(3.5))


def test_weighted_and_polynomial_regressions():
    t, s = np.arange(5.0), np.array([1, 2, 0.5, 1, 3])
    density = "exp(-(y - a - b*t - c*t^2)^2/(2*s^2))/(sqrt(2*pi)*s)"
    model = js.Model(density, "y real", "a real, b real, c real", known="t real, s > 0")
    evidence = model.repeated(varying="t, s").likelihood().integrate("a, b, c").to_numpy()
    design = np.vander(t, 3) / s[:, None]
    residual = np.linalg.lstsq(design, DATA / s)[1][0]
    expected = np.exp(-residual / 2) / (2 * np.pi * s.prod() * np.sqrt(np.linalg.det(design.T @ design)))
    assert evidence(y=DATA, t=t, s=s) == pytest.approx(expected, rel=1e-9)


def test_a_regression_takes_its_own_prior():
    density = "exp(-(y - b*t)^2/(2*s^2))/(sqrt(2*pi)*s)"
    model = js.Model(density, "y real", "b real, s > 0", known="t real").repeated(varying="t")
    mean, t = model.likelihood().posterior(model.prior()).integrate("b, s", "b"), np.arange(5.0)
    assert mean.to_numpy()(y=DATA, t=t) == pytest.approx(t @ DATA / (t @ t))
    assert [s.name for s in model.prior().subs(b=0).symbols] == ["s", "t"]


def test_a_constant_of_each_observation_has_its_own_weight():
    model = js.Model("r*w*exp(-r*w*x)", "x > 0", "r > 0", known="w > 0").repeated(varying="w")
    mixed = model.likelihood().integrate("w", "exp(-w)").to_numpy()
    assert mixed(2.0, DATA) == pytest.approx(np.prod(2 / (1 + 2 * DATA) ** 2))
    assert NORMAL.repeated().likelihood().integrate("x").expr == 1
    with pytest.raises(js.InputError, match="two calls"):
        model.likelihood().integrate("w, r", "exp(-w)/r")
    with pytest.raises(js.InputError, match="each observation"):
        model.likelihood().integrate("r", "exp(-r*w)")
    with pytest.raises(js.DivergentError):
        model.likelihood().integrate("w", "1/w^2")


def test_a_likelihood_with_no_sufficient_statistic_is_refused():
    cauchy = js.Model("1/(pi*(1 + (x - m)^2))", "x real", "m real")
    with pytest.raises(js.UnsupportedError, match="statistics"):
        cauchy.repeated().likelihood().integrate("m")
    uniform = js.Model("1/a", "0 < x < a", "a > 0")
    with pytest.raises(js.UnsupportedError, match="largest"):
        uniform.repeated().likelihood().integrate("a")
    np.testing.assert_allclose(uniform.likelihood().posterior("1/a").to_numpy()([1, 4], 2), [0, 1 / 8])


def test_a_censored_likelihood_has_its_atom():
    likelihood = js.Model("r*exp(-r*x)", "x > 0", "r > 0").censored(high=2).repeated().likelihood()
    assert likelihood.to_numpy()(3.0, [1.0, 2.0]) == pytest.approx(3 * math.exp(-9))


def test_a_normaliser_that_stays_an_integral_evaluates():
    model, data = js.families.gamma.fix(beta=1), np.array([0.3, 1.1, 2.9, 1.7])
    posterior = model.repeated().likelihood().posterior(model.prior())
    assert posterior.to_numpy()(1.2, data) == pytest.approx(0.652521, rel=1e-6)
    assert float(posterior.to_mpmath()(1.2, data)) == pytest.approx(0.652521, rel=1e-6)


def test_too_few_observations_give_a_divergent_integral():
    with pytest.raises(js.DivergentError):
        js.families.gamma.repeated(1).likelihood().integrate("beta, alpha")
    with pytest.raises(js.DivergentError):
        NORMAL.repeated(1).likelihood().posterior("1/sigma")


def test_a_prior_whose_divisor_would_cancel_is_refused():
    with pytest.raises(js.InputError):
        js.Prior("(1+b^2)^3/2", "b real")
    with pytest.raises(js.InputError):
        NORMAL.likelihood().posterior("(1+mu^2)^3/2", over="mu")
