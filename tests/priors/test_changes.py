"""Changes of parameters: names, derived ranges, and refusals."""

import pickle

import numpy as np
import pytest
import sympy as sp
from priors.laws import law, regression

import jeffreys_sym as js


@pytest.mark.parametrize(
    ("name", "change", "ranges"),
    [
        ("normal", "v = sigma^2", "mu real, v > 0"),
        ("normal", "sigma' = log(sigma)", "mu real, sigma real"),
        ("normal", "sigma = exp(sigma')", "mu real, sigma real"),
        ("normal", "sigma = 1/sqrt(tau)", "mu real, tau > 0"),
        ("normal", "e1 = mu/sigma^2, e2 = -1/(2*sigma^2)", "e1 real, e2 < 0"),
        ("normal", "m1 = mu, m2 = mu^2 + sigma^2", "m1 real, m2 > m1**2"),
        ("normal", "m = atan(mu)", "-pi/2 < m < pi/2, sigma > 0"),
        ("normal", "mu' = 1/mu", "mu real, sigma > 0"),
        ("normal", "c = sigma/mu, mu = mu", "mu real, c real, c*mu > 0"),
        ("gamma", "m = alpha/beta, k = alpha", "m > 0, k > 0"),
        ("gamma", "beta = alpha/m", "alpha > 0, m > 0"),
        ("binomial", "e = log(p/(1-p))", "e real"),
        ("binomial", "c = log(-log(1-p))", "c real"),
        ("binomial", "p = o/(1+o)", "o > 0"),
        ("binomial", "a = asin(sqrt(p))", "0 < a < pi/2"),
        ("beta", "a = m*k, b = (1-m)*k", "0 < m < 1, k > 0"),
        ("beta", "m = a/(a+b), v = a*b/((a+b)^2*(a+b+1))", "0 < m < 1, 0 < v < m*(1 - m)"),
        ("beta", "s = a+b, d = a-b", "s > 0, -s < d < s"),
        ("categorical", "u = log(p/(1-p-q)), v = log(q/(1-p-q))", "u real, v real"),
        ("categorical", "s = p+q, r = p/(p+q)", "0 < s < 1, 0 < r < 1"),
        ("categorical", "r = p^2", "0 < r < 1, 0 < q < 1 - sqrt(r)"),
        ("two means", "phi = a/b, m = b", "phi real, m real"),
    ],
)
def test_new_ranges_are_the_image(name, change, ranges):
    assert str(law(name).reparametrize(change).params) == ranges


@pytest.mark.parametrize("mu", [-1.7, 0.4])
def test_an_inverse_in_two_branches_gives_the_same_density(mu):
    density = law("normal").reparametrize("m = mu^3").density
    values = {"m": mu**3, "sigma": 2.0, "x": 0.3}
    found = float(density.subs({s: values[s.name] for s in density.free_symbols}))
    assert found == pytest.approx(np.exp(-((0.3 - mu) ** 2) / 8) / np.sqrt(8 * np.pi))


@pytest.mark.parametrize(
    ("name", "change", "params", "message"),
    [
        ("normal", "mu' = mu^2", None, "not one-to-one"),
        ("normal", "m = sin(mu)", None, "not one-to-one"),
        ("binomial", "p = sin(a)^2", None, "Give params"),
        ("binomial", "p = sin(a)^2", "0 < a < pi", "not one-to-one"),
        ("beta", "s = a+b, r = a*b", None, "not one-to-one"),
        ("gamma", "m = alpha/beta, k = 2*alpha/beta", None, "Jacobian"),
        ("two means", "a = r*cos(t), b = r*sin(t)", "r > 0, t real", "not one-to-one"),
        ("two means", "a = r*cos(t), b = r*sin(t)", "r > 0, 0 < t < 6.3", "not one-to-one"),
        ("gamma", "m = alpha/beta", None, "unclear which"),
        ("gamma", "m = alpah/beta, k = alpha", None, "Did you mean 'alpha'"),
        ("normal", "sigma = 2*sigma", None, "both sides"),
        ("normal", "m = log(mu)", None, "not real"),
        ("normal", "sigma = s", "s real", "leaves the old ranges"),
        ("normal", "v = sigma^2", "v real", "no old value gives"),
        ("normal", "v = sigma^2", "w > 0", "not a parameter after"),
        ("normal", "x = sigma^2", None, "variable"),
        ("normal", "v = sigma*x", None, "variable"),
        ("normal", "sigma = exp(s), m = mu/2", None, "two directions"),
        ("binomial", "n = 2*p", None, "known constant"),
    ],
)
def test_bad_changes_are_refused(name, change, params, message):
    with pytest.raises(js.InputError, match=message):
        law(name).reparametrize(change, params)


def test_a_change_cannot_use_a_covariate():
    with pytest.raises(js.InputError, match="each observation"):
        regression("linear", 2).reparametrize("c = b0 + t1")


def test_a_change_with_no_closed_inverse_is_refused_but_can_be_checked():
    with pytest.raises(js.UnsupportedError, match="old parameters in the new"):
        law("normal").reparametrize("m = mu + exp(mu)")
    assert law("normal").check_invariance("m = mu + exp(mu)")
    ratio = law("normal").check_invariance("m = mu + exp(mu)", rule="uniform").ratio
    assert ratio.to_numpy()(0.5, 1.0) == pytest.approx(1 + np.exp(0.5))


def test_results_are_in_the_users_symbols():
    x, rate, mean = sp.symbols("x rate mean", positive=True)
    model = js.Model(rate * sp.exp(-rate * x), (x, 0, sp.oo), [rate]).reparametrize({mean: 1 / rate})
    assert pickle.loads(pickle.dumps(model)).prior().expr == 1 / mean


def test_a_primed_parameter_sheds_assumptions_that_no_longer_hold():
    x, rate = sp.symbols("x rate", positive=True)
    model = js.Model(rate * sp.exp(-rate * x), (x, 0, sp.oo), [rate]).reparametrize("rate' = log(rate)")
    assert [symbol.is_positive for symbol in model.params] == [None]


def test_a_censored_law_keeps_its_atom():
    prior = law("exponential").censored(high="c").reparametrize("m = 1/lam").prior().to_numpy()
    expected = [np.sqrt(1 - np.exp(-2 / m)) / m for m in (0.5, 3.0)]
    assert prior(0.5, 2) / prior(3.0, 2) == pytest.approx(expected[0] / expected[1])
