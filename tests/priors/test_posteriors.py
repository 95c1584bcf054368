"""Whether a posterior is proper: for almost every sample of a size, and at given data."""

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

import jeffreys_sym as js

F = js.families
JEFFREYS = None
SAMPLE = np.random.default_rng(0).gamma(2, size=50)


def prior_of(model, prior):
    if isinstance(prior, tuple):
        return js.Prior(*prior)
    return model.prior() if prior is JEFFREYS else prior


def line(family, **formulas):
    return family.regression(params="a, b real", varying="t real", **formulas)


@pytest.mark.parametrize(
    ("name", "prior", "size"),
    [
        ("normal", "1/sigma", 2),
        ("normal", "1", 3),
        ("gamma", JEFFREYS, 2),
        ("weibull", "1/(k*lambda)", 2),
        ("weibull", "1", sp.oo),
        ("lomax", JEFFREYS, 1),
        ("lomax", "1/(alpha*s)", sp.oo),
        ("student_t", JEFFREYS, sp.oo),
        # The total is a gamma function of n - 2.
        ("exponential", "lambda^-3", 3),
        # One observation leaves the integral of 1/sigma^2, and two leave that of 1/sigma at 0.
        ("cauchy", JEFFREYS, 3),
        # The total is that of theta^-n above the largest observation.
        ("uniform", "1", 2),
        # For one observation, sigma integrates out and leaves the prior of xi, which is proper.
        ("generalized_pareto", JEFFREYS, 1),
        # For two, mu and sigma do.
        ("generalized_extreme_value", ("exp(-xi/2)/sigma", "mu real, sigma > 0, xi > -1"), 2),
        # The prior grows exponentially as xi falls, and the likelihood falls only like a power.
        ("generalized_pareto", "exp(-xi)/sigma", sp.oo),
        ("rice", "exp(-nu - sigma)", 1),
    ],
)
def test_minimal_samples(name, prior, size):
    assert F[name].minimal_sample(prior_of(F[name], prior)) == size


def test_a_support_that_moves_with_the_location_is_equivariant():
    shifted = js.Model("exp(-(x - m)/s)/s", "x > m", "m real, s > 0")
    assert [shifted.minimal_sample(prior) for prior in ("1/s", "1")] == [2, 3]


def test_a_minimal_sample_needs_a_continuous_law():
    for model in (F.poisson, F.exponential.censored(high=1)):
        with pytest.raises(js.UnsupportedError, match="depends on the data"):
            model.minimal_sample("1/lambda")


@pytest.mark.parametrize(
    ("name", "prior", "data", "proper"),
    [
        ("gamma", JEFFREYS, {"x": [1, 3]}, True),
        ("gamma", JEFFREYS, {"x": [2, 2]}, False),
        ("normal", "1/sigma", {"x": [1, 1, 1]}, False),
        ("normal", "1/sigma", {"x": [1, 1, 2]}, True),
        # Near a value that t of n observations share, the total is that of sigma^(n - 2t) at 0.
        ("cauchy", "1/sigma", {"x": [1, 1, 2]}, False),
        ("cauchy", "1/sigma", {"x": [1, 1, 2, 3]}, True),
        ("cauchy", "1/sigma", {"x": [1, 1, 1, 2, 3]}, False),
        ("poisson", "1/lambda", {"k": [0, 0, 0]}, False),
        ("poisson", "1/lambda", {"k": [0, 1, 0]}, True),
        ("bernoulli", "1/(p*(1 - p))", {"k": [1, 1, 1]}, False),
        ("bernoulli", "1/(p*(1 - p))", {"k": [1, 0, 1]}, True),
        # The likelihood tends to the binomial one as a + b grows.
        ("beta_binomial", "1", {"k": [1, 2, 5], "n": 10}, False),
        ("beta_binomial", "(a + b)^(-5/2)", {"k": [1, 2, 5], "n": 10}, True),
        # The likelihood tends to the exponential one as alpha and s grow together.
        ("lomax", "1/(alpha*s)", {"x": SAMPLE[:12].round(2)}, False),
        ("student_t", JEFFREYS, {"x": SAMPLE[:12].round(2)}, False),
        ("lomax", JEFFREYS, {"x": SAMPLE}, True),
        ("generalized_pareto", JEFFREYS, {"x": SAMPLE}, True),
        ("gamma", JEFFREYS, {"x": np.random.default_rng(1).gamma(2, size=300)}, True),
        ("logistic", JEFFREYS, {"x": SAMPLE.round(1)}, True),
    ],
)
def test_ties_zeros_and_long_samples(name, prior, data, proper):
    assert F[name].posterior(prior_of(F[name], prior), **data).is_proper is proper


@pytest.mark.parametrize(
    ("name", "limits", "prior", "x", "proper"),
    [
        ("exponential", {"high": 2}, "1/lambda", [2, 2], False),
        ("exponential", {"high": 2}, "1/lambda", [1, 2], True),
        ("weibull", {"high": 2}, "1/(k*lambda)", [1, 2, 2], False),
        ("weibull", {"high": 3}, "1/(k*lambda)", np.minimum(SAMPLE, 3), True),
        ("normal", {"low": 0}, "1/sigma", [0, 0, 1], False),
        ("normal", {"low": 0}, "1/sigma", [0, 0, 1, 2], True),
    ],
)
def test_censored_observations_do_not_count_towards_the_minimal_sample(name, limits, prior, x, proper):
    assert F[name].censored(**limits).posterior(prior, x=x).is_proper is proper


@pytest.mark.parametrize("link", ["expit(a + b*t)", "Phi(a + b*t)", "1 - exp(-exp(a + b*t))"])
def test_a_flat_prior_is_improper_exactly_under_separation(link):
    model = line(F.bernoulli, p=link)
    assert model.posterior("1", k=[0, 1, 0, 1], t=[1, 2, 3, 4]).is_proper is True
    assert model.posterior("1", k=[0, 0, 1, 1], t=[1, 2, 3, 4]).is_proper is False
    assert model.posterior("1", k=[0, 0, 1, 1], t=[1, 2, 2, 4]).is_proper is False


def test_jeffreys_prior_of_a_logistic_line_needs_no_overlap():
    model = line(F.bernoulli, p="expit(a + b*t)")
    assert model.posterior(model.prior(), k=[0, 0, 1, 1], t=[1, 2, 3, 4]).is_proper is True


def test_separation_in_a_design_matrix():
    rng = np.random.default_rng(2)
    X = np.column_stack([np.ones(200), rng.normal(size=(200, 4))])
    eta, model = X @ [0.3, 1, -2, 0.5, 0], F.bernoulli.regression(p="expit(X @ beta)")
    assert model.posterior("1", k=1 * (rng.random(200) < special.expit(eta)), X=X).is_proper is True
    assert model.posterior("1", k=1 * (eta > 0), X=X).is_proper is False
    assert model.posterior(model.prior(), k=1 * (eta > 0), X=X).is_proper is True


def test_a_normal_regression_needs_a_residual():
    model, X = F.normal.regression(mu="X @ beta"), [[1, 1], [1, 2], [1, 3]]
    assert model.posterior("1/sigma", x=[0, 1, 3], X=X).is_proper is True
    assert model.posterior("1/sigma", x=[1, 2, 3], X=X).is_proper is False


def test_a_posterior_is_the_likelihood_times_the_prior():
    density = F.gamma.posterior("1/(alpha*beta)", x=[1, 3]).to_numpy()
    expected = [stats.gamma.pdf([1, 3], a, scale=1 / b).prod() / (a * b) for a, b in ((2, 1), (0.5, 3))]
    assert density(2, 1) / density(0.5, 3) == pytest.approx(expected[0] / expected[1])


def test_the_explanation_gives_the_argument():
    proper, tied = (str(F.gamma.posterior(F.gamma.prior(), x=x).explain()) for x in ([1, 3], [2, 2]))
    assert "Integrating out beta" in proper
    assert "of the order of" in proper
    assert "The posterior is proper" in proper
    assert "The posterior is improper" in tied
    assert "ridge" in str(F.student_t.posterior("exp(-nu)/sigma", x=[1, 1, 4]).explain())


@pytest.mark.parametrize(
    ("prior", "data", "message"),
    [
        ("1/sigma", {}, "no value for x"),
        ("1/sigma", {"x": [1, np.nan]}, "x"),
        ("-sigma", {"x": [1, 2]}, "negative"),
    ],
)
def test_bad_input(prior, data, message):
    with pytest.raises(js.InputError, match=message):
        F.normal.posterior(prior, **data)


# Laws of two positive parameters, with SciPy's log-density in the same order.
LOG_DENSITIES = {
    "gamma": lambda x, a, b: stats.gamma.logpdf(x, a, scale=1 / b),
    "inverse_gamma": lambda x, a, b: stats.invgamma.logpdf(x, a, scale=b),
    "lomax": lambda x, a, b: stats.lomax.logpdf(x, a, scale=b),
    "nakagami": lambda x, a, b: stats.nakagami.logpdf(x, a, scale=np.sqrt(b)),
    "beta": stats.beta.logpdf,
    "inverse_gaussian": lambda x, a, b: stats.invgauss.logpdf(x, a / b, scale=b),
    "birnbaum_saunders": lambda x, a, b: stats.fatiguelife.logpdf(x, a, scale=b),
    "gompertz": lambda x, a, b: stats.gompertz.logpdf(x, a, scale=1 / b),
    "beta_prime": stats.betaprime.logpdf,
    "f": stats.f.logpdf,
}


@pytest.mark.slow
@pytest.mark.parametrize("power", [0, -1, -2])
@pytest.mark.parametrize("name", LOG_DENSITIES)
def test_an_answer_agrees_with_the_growth_of_the_total_on_a_grid(name, power):
    x, (first, second) = [0.2, 0.5, 0.9], F[name].likelihood().symbols[:2]
    proper = F[name].posterior(f"({first}*{second})^({power})", x=x).is_proper
    a, b = np.meshgrid(*[np.arange(-24, 24, 0.08)] * 2)
    with np.errstate(all="ignore"):
        logs = sum(LOG_DENSITIES[name](own, np.exp(a), np.exp(b)) for own in x) + (power + 1) * (a + b)
    logs, reach = np.nan_to_num(logs, nan=-np.inf), np.maximum(abs(a), abs(b))
    growth = special.logsumexp(logs) - special.logsumexp(logs[reach < 12])
    if proper is None and (name, power) == ("f", -2):
        pytest.xfail("The prover has no bound on this integrand.")
    assert proper is bool(growth < 0.1)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (lambda: F.normal, {"x": [[1, 2], [3]]}, "x must be"),
        (lambda: F.normal.repeated(3), {"x": 1}, "x has 1"),
        (lambda: js.Model("1", "t < x < t + 1", "t real"), {"x": [0, 0.5, 3]}, "both x = 0 and x = 3"),
        (
            lambda: js.Model("p*(k == 0) + (1 - p)*(k == 2)", "k in 0..2", "0 < p < 1"),
            {"k": [0, 1]},
            "k = 1 has the probability 0",
        ),
        (
            lambda: F.normal.regression(mu="a*log(t)", params="a real", varying="t real"),
            {"x": [1, 2], "t": [-1, 2]},
            r"t\[0\] = -1",
        ),
    ],
)
def test_data_that_no_parameters_allow_are_refused(model, data, message):
    with pytest.raises(js.InputError, match=message):
        model().posterior("1", **data)


def test_columns_with_one_index_in_two_orders_are_refused():
    series = pytest.importorskip("pandas").Series
    with pytest.raises(js.InputError, match="different orders"):
        F.exponential.censored(high="c").posterior("1", x=series([1, 2], [0, 1]), c=series([2, 3], [1, 0]))


def test_a_count_with_no_exposure_says_nothing():
    counts = F.poisson.regression({"lambda": "a*t"}, params="a > 0", varying="t >= 0")
    density = counts.posterior("1", k=[0, 2], t=[0, 2]).normalized().to_numpy()
    assert density(1) == pytest.approx(4 * np.exp(-2))  # A gamma law of shape 3 and rate 2.
