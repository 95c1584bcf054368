"""Parameters integrated or summed out."""

import numpy as np
import pytest
import sympy as sp
from laws.densities import density_at
from laws.oracles import assert_close
from scipy import integrate, special, stats

from jeffreys_sym import InputError, Model, Prior, UnsupportedError, families

GAMMA = "b^a*lambda^(a-1)*exp(-b*lambda)/gamma(a)"
NORMAL = "exp(-(mu-m)^2/(2*tau^2))/(sqrt(2*pi)*tau)"


@pytest.mark.parametrize("weight", ["1/(pi*sqrt(p*(1-p)))", None])
def test_jeffreys_prior_for_a_finite_population(weight):
    model = families.binomial.marginalize("p", weight or families.binomial.prior())
    assert not model.params
    for r in (0, 3, 10):
        expected = special.gamma([r + 0.5, 10.5 - r]).prod() / (np.pi * special.factorial([r, 10 - r]).prod())
        assert_close(density_at(model, k=r, n=10), expected)


@pytest.mark.parametrize("weight", [GAMMA, ("lambda^(a-1)*exp(-b*lambda)", "lambda > 0", "a > 0, b > 0")])
def test_poisson_over_gamma_is_negative_binomial(weight):
    model = families.poisson.marginalize("lambda", weight if isinstance(weight, str) else Prior(*weight))
    assert str(model.known) == "a > 0, b > 0"
    assert_close(density_at(model, k=3, a=2.5, b=0.5), stats.nbinom(2.5, 1 / 3).pmf(3))


def test_normal_over_normal_keeps_its_other_parameter():
    model = families.normal.marginalize("mu", NORMAL)
    assert (str(model.params), str(model.known)) == ("sigma > 0", "m real, tau > 0")
    assert_close(density_at(model, x=1, sigma=3, m=2, tau=4), stats.norm(2, 5).pdf(1))
    assert_close(model.fisher().to_numpy()(3, 2, 4), [[2 * 9 / 625]])


def test_a_scale_mixture_of_normals_is_t():
    model = Model("sqrt(w/(2*pi))*exp(-w*(x-mu)^2/2)", "x real", "mu real, w > 0, nu > 0")
    mixed = model.marginalize("w", "(nu/2)^(nu/2)*w^(nu/2-1)*exp(-nu*w/2)/gamma(nu/2)")
    assert_close(density_at(mixed, x=1, mu=0.2, nu=3.5), stats.t(3.5, 0.2).pdf(1))
    assert_close(mixed.fisher()[0, 0].to_numpy()(0.2, 3.5), 4.5 / 6.5)


def test_two_parameters_at_once_in_sympy_symbols():
    x, mu = sp.symbols("x mu", real=True)
    w, a = sp.symbols("w a", positive=True)
    kernel = sp.sqrt(w / (2 * sp.pi))
    model = Model(kernel * sp.exp(-w * (x - mu) ** 2 / 2), [x], [mu, w])
    mixed = model.marginalize([mu, w], kernel * sp.exp(-w * mu**2 / 2) * a * sp.exp(-a * w))
    assert mixed.density.free_symbols == {x, a}
    assert_close(density_at(mixed, x=1, a=3), stats.t(2, scale=np.sqrt(6)).pdf(1))


def test_a_discrete_parameter_that_bounds_the_support():
    model = Model("choose(n,k)*p^k*(1-p)^(n-k)", "k in 0..n", "0 < p < 1, n in 0..oo")
    thinned = model.marginalize("n", "exp(-r)*r^n/n!")
    assert str(thinned.support) == "k in 0..oo"
    assert_close([density_at(thinned, k=k, p=0.4, r=5) for k in (0, 3)], stats.poisson(2).pmf([0, 3]))


def test_a_continuous_parameter_that_bounds_the_support():
    model = families.uniform.marginalize("theta", Prior(1, "1 < theta < 2"))
    assert str(model.support) == "0 < x < 2"
    assert_close([density_at(model, x=x) for x in (0.5, 1.5)], np.log([2, 2 / 1.5]))


def test_atoms_are_averaged():
    model = families.exponential.censored(high=2).marginalize("lambda", "exp(-lambda)")
    # The mean of min(x, 2) is the integral of the survival function 1/(1 + x).
    assert_close(float(model.expect("x")), np.log(3))


def test_a_marginal_with_no_closed_form_is_an_exact_integral():
    model = Model("exp(k*mu-exp(mu))/k!", "k in 0..oo", "mu real").marginalize("mu", NORMAL)
    expected = integrate.quad(lambda u: stats.poisson.pmf(2, np.exp(u)) * stats.norm.pdf(u, 0.3, 0.8), -9, 9)[
        0
    ]
    inner = model.density.subs(
        {s: {"k": 2, "m": 0.3, "tau": 0.8}[s.name] for s in model.density.free_symbols}
    )
    (integral,) = inner.atoms(sp.Integral)
    term = sp.lambdify(integral.variables, inner.xreplace({integral: integral.function}))
    assert_close(integrate.quad(term, -9, 9)[0], expected)


def test_a_shared_parameter_couples_the_observations():
    model = families.normal.repeated(2).marginalize("mu", NORMAL)
    expected = stats.multivariate_normal([1, 1], [[13, 4], [4, 13]]).pdf([0.5, 3])
    assert_close(density_at(model, x_1=0.5, x_2=3, sigma=3, m=1, tau=2), expected)
    with pytest.raises(UnsupportedError, match="dependent"):
        families.normal.repeated().marginalize("mu", NORMAL)


@pytest.mark.parametrize(
    ("over", "weight", "message"),
    [
        ("lambda", "1/lambda", "infinite"),
        ("lambda", "exp(-2*lambda)", "is 1/2"),
        ("lambda", "(3 - 2*lambda)*exp(-lambda)", "negative"),
        ("lambda", "k*exp(-k*lambda)", "variable"),
        ("lambda", ("1/lambda", "lambda > 0"), "improper"),
        ("lambda", ("exp(-lambda^2)", "lambda real"), "inside"),
        ("lambda", ("exp(-r)", "r > 0"), "is for r"),
        ("k", "1", "not a parameter"),
        ([], "1", "nothing"),
    ],
)
def test_bad_weights_are_refused(over, weight, message):
    with pytest.raises(InputError, match=message):
        families.poisson.marginalize(over, weight if isinstance(weight, str) else Prior(*weight))


def test_ranges_that_are_nested_in_the_parameter():
    model = families.trinomial.marginalize("p", "1/(1-q)")
    assert str(model.params) == "0 < q < 1"
    # Given k, the other two counts are split uniformly.
    assert_close(density_at(model, j=1, k=2, q=0.3, n=6), stats.binom(6, 0.3).pmf(2) / 5)


def test_a_new_name_is_held_to_where_the_weight_is_a_density():
    model = families.normal.marginalize("mu", "Piecewise((1/(2*h), abs(mu) < h), (0, True))")
    assert str(model.known) == "h > 0"
    assert_close(density_at(model, x=1, sigma=1, h=2), (special.ndtr(3) - special.ndtr(-1)) / 4)


def test_two_binomial_counts_with_a_poisson_total():
    counts = Model("binomial(N, k)*p^k*(1 - p)^(N - k)", "k in 0..N", "N in 0..oo, 0 < p < 1, lam > 0")
    metric = counts.repeated(2).marginalize("N", "exp(-lam)*lam^N/N!").fisher().to_numpy()(0.4, 3)
    # From a direct sum over both counts and N.
    assert list(metric.ravel()) == pytest.approx([11.20597, 1.37940, 1.37940, 0.195393], rel=1e-5)
