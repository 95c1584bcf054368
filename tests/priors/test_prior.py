"""Declared priors, propriety, normalisation and transformation."""

import pickle

import numpy as np
import pytest
import sympy as sp
from priors.laws import assert_proportional, law
from scipy import integrate

import jeffreys_sym as js


@pytest.mark.parametrize(
    ("density", "params", "proper"),
    [
        ("1/x", "x > 1", False),
        ("1/(x*log(x)^2)", "x > 2", True),
        ("1/(x*log(x))", "x > 2", False),
        # Bertrand's scale: with u = log log x these are 1/u and 1/u², and the next is 1/u³ at the other end.
        ("1/(x*log(x)*log(log(x)))", "x > 3", False),
        ("1/(x*log(x)*log(log(x))^2)", "x > 3", True),
        ("-1/(x*log(x)*log(-log(x))^3)", "0 < x < 1/4", True),
        ("x^(-1.000001)", "x > 1", True),
        ("1/x^2", "-1 < x < 1", False),
        ("1/sqrt(abs(x))", "-1 < x < 1", True),
        ("1/(x^2 - 2)^2", "x real", False),
        ("1/(1 - cos(x))", "-1 < x < 1", False),
        ("1/(1 - exp(-x^2))", "-1 < x < 1", False),
        ("1/(2 + cos(x))", "0 < x < 20", True),
        ("1/n^2", "n in 1..oo", True),
        ("1/n", "n in 1..oo", False),
        ("1/sqrt(p*q*(1-p-q))", "0 < p < 1, 0 < q < 1-p", True),
        ("exp(-x)", "x > 0, y real", False),
        ("exp(-x*y)", "x > 0, y > 0", False),
        ("exp(-y)*x^(-y)", "x > 1, y > 0", False),
        ("exp(-x-y)*(2 + sin(x*y))", "x > 0, y > 0", True),
    ],
)
def test_propriety(density, params, proper):
    assert js.Prior(density, params).is_proper is proper


@pytest.mark.parametrize(
    ("density", "params", "known"),
    [
        ("1/(x^2 + y^2)", "-1 < x < 1, -1 < y < 1", None),
        ("x^(-a)", "x > 1", "a > 0"),
        ("1/(n-3)^2", "n in 1..9", None),
    ],
)
def test_corners_poles_and_doubtful_constants_are_never_called_proper(density, params, known):
    prior = js.Prior(density, params, known)
    assert prior.is_proper is not True
    with pytest.raises(js.UnsupportedError if known else js.NoSuchPriorError):
        prior.normalized()


def test_propriety_of_published_priors():
    assert law("poisson").prior().is_proper is False
    shape = law("t").fix(mu=0, sigma=1)
    with pytest.raises(js.NoSuchPriorError, match="nu tends to 0"):
        shape.prior().normalized()
    assert js.Model(shape.density, "x real", "nu > 1").prior().is_proper is True
    assert law("skew-normal").fix(mu=0, s=1).prior().is_proper is True


def test_a_regression_through_the_origin_is_judged_by_its_terms():
    one = js.Model("exp(x*b*t)/(1+exp(b*t))", "x in 0..1", "b real", known="t > 0")
    assert one.repeated(varying="t").prior().is_proper is True


def test_conditions_count_as_ranges():
    # On xi > -1/2 the prior is 1/((1 + xi)·sqrt(1 + 2·xi)), whose total is π.
    model = js.Model("(1+xi*x/s)^(-1/xi-1)/s", "x > 0, 1 + xi*x/s > 0", "s > 0, xi real")
    prior = model.prior()
    assert prior.to_numpy()(1.0, -0.7) == 0
    assert prior.integrate("xi").to_numpy()(1.0) == pytest.approx(np.pi)


def test_normalised_binomial_prior_keeps_its_constant_through_a_change():
    prior = law("binomial").prior().normalized()
    assert prior.to_numpy()(0.1, 7) == pytest.approx(1 / (np.pi * 0.3))
    assert r"\propto" not in prior.latex(equation=True)
    angle = prior.transform("p = sin(a)^2", "0 < a < pi/2")
    assert angle.expr == 2 / sp.pi and angle.is_proper and r"\propto" not in angle.latex(equation=True)
    assert angle.to_numpy()(2.0, 7) == 0 and angle.log().to_numpy()(2.0, 7) == -np.inf


def test_a_total_with_no_closed_form_stays_an_exact_integral():
    density = (
        js.Model(law("t").fix(mu=0, sigma=1).density, "x real", "nu > 1").prior().normalized().to_numpy()
    )
    assert integrate.quad(density, 1, np.inf)[0] == pytest.approx(1, rel=1e-7)


def test_transform_multiplies_by_the_jacobian():
    prior = js.Prior("1/(a*b^2)", "a > 0, b > 0").transform("m = a/(a+b), k = a+b")
    assert_proportional(prior, lambda m, k: 1 / (m * (1 - m) ** 2 * k**2), [(0.2, 1), (0.5, 3), (0.9, 0.2)])


def test_an_improper_prior_may_be_proper_on_narrower_ranges():
    prior = js.Prior("1/s", "s > 0")
    assert prior.transform("t = log(s)").is_proper is False
    assert prior.transform("t = log(s)", "0 < t < 1").is_proper is True


def test_a_normalised_prior_on_narrowed_ranges_is_normalised_again():
    half = js.Prior("1", "0 < p < 1").normalized().transform("q = 2*p", "0 < q < 1")
    assert half.expr == sp.Rational(1, 2) and half.normalized().expr == 1


def test_a_new_name_is_not_captured_by_an_integral():
    prior = law("skew-normal").fix(mu=0, s=1).prior()
    assert_proportional(prior.transform("u = 2*lam"), lambda u: prior.to_numpy()(u / 2), [(0.5,), (3.0,)])


def test_constants_are_dropped_and_sympy_symbols_kept():
    s, a = sp.symbols("s a", positive=True)
    prior = js.Prior(3 * a * sp.exp(2 - a * s), [s])
    assert prior.expr == sp.exp(-a * s) and prior.symbols == (s, a)
    assert prior.normalized().expr == a * sp.exp(-a * s)


@pytest.mark.parametrize("density", ["x", "-1", "0", "sqrt(x)", "x^2 - 1/100", "log(2+x)-1/100"])
def test_what_is_no_density_is_refused(density):
    with pytest.raises(js.InputError):
        js.Prior(density, "-1 < x < 1")


def test_priors_can_be_pickled():
    for prior in (law("categorical").prior(), law("binomial").prior().normalized().transform("o = p/(1-p)")):
        copy = pickle.loads(pickle.dumps(prior))
        assert copy == prior and copy.is_proper and len(copy.explain().steps) == len(prior.explain().steps)


def test_a_factor_of_a_density_needs_no_bars_or_root_after_a_change():
    s, f = sp.Symbol("s", positive=True), sp.Function("f")
    moved = js.Prior(f(s), [s]).transform("t = log(s)")
    assert moved.expr == f(sp.exp(*moved.symbols)) * sp.exp(*moved.symbols)
    moved = js.Prior("2 + sin(x) + cos(x)", "0 < x < 3").transform("y = x^2")
    x = sp.sqrt(*moved.symbols)
    assert moved.expr == (2 + sp.sin(x) + sp.cos(x)) / x
    assert js.Prior("-x*sin(x + 3)", "1/2 < x < 3").transform("y = x - 1").to_numpy()(1.0) > 0


def test_factors_of_known_sign_leave_the_root():
    prior = js.Model("-p^k/(k*log(1-p))", "k in 1..oo", "0 < p < 1").prior()
    assert not any(power.base.is_Mul for power in prior.expr.atoms(sp.Pow))
    k = np.arange(1, 200)
    masses = -(0.5**k) / (k * np.log(0.5))
    information = (masses @ k**2 - (masses @ k) ** 2) / 0.5**2
    assert prior.to_numpy()(0.5) == pytest.approx(information**0.5, rel=1e-12)
    assert prior.log().to_numpy()(0.5) == pytest.approx(np.log(information) / 2, rel=1e-12)


def test_a_density_that_a_scaling_only_multiplies_is_improper():
    assert js.Model("(a + b*x)*exp(-a*x - b*x^2/2)", "x > 0", "a, b > 0").prior().is_proper is False
    assert js.Prior("(a^2 + b^4)^(-k)", "a, b > 0", known="k > 0").is_proper is False
    # Its total is 2, though its derivatives are those of a homogeneous function.
    assert js.Prior("(1 + sign(a + b - 1))/(a + b)^3", "a, b > 0").is_proper is True


def test_a_metric_that_is_singular_in_a_region_names_it():
    with pytest.raises(js.UnidentifiableError, match=r"where mu < 0, .* Narrow the ranges"):
        js.families.laplace.truncated(low=0).prior()
