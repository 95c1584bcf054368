"""NumPyro and PyMC sample posteriors under Jeffreys' prior, and agree with quadrature. So does `test_stan.py`."""

import numpy as np
import pytest
from codegen.formulas import PRIORS, formula, log, reference
from codegen.posteriors import COUNTS, SKEWED, assert_negative_binomial, assert_skew_normal
from codegen.test_targets import jax  # noqa: F401
from scipy import stats

from jeffreys_sym import families
from jeffreys_sym.codegen.targets import to_jax, to_pytensor

pytestmark = pytest.mark.slow

# With nu > 0 the posterior is improper.
SPEC = log(formula(PRIORS["student-t-jeffreys"]["prior"], "mu real, sigma > 0, nu > 1"))
DATA = 1 + 2 * stats.t(3).ppf((np.arange(40) + 0.5) / 40)


def assert_agrees(mu, sigma, nu):
    """Compare the means of mu, log sigma and 1/nu, in posterior standard deviations.

    The chains' own error is about 0.015, so any seed passes. One power of sigma more would move a mean by 0.2.
    """
    axes = np.linspace(-1, 3, 41), np.linspace(-0.5, 1.7, 41), (np.arange(60) + 0.5) / 60
    grid = m, log_s, w = np.meshgrid(*axes, indexing="ij", sparse=True)
    density = sum(stats.t.logpdf(x, 1 / w, m, np.exp(log_s)) for x in DATA)
    density = density + reference(SPEC, 0, 1, 1 / axes[2]) - 2 * log_s + log_s - 2 * np.log(w)
    weights = np.exp(density - density.max())
    weights /= weights.sum()
    for draws, axis in zip((mu, np.log(sigma), 1 / nu), grid, strict=True):
        mean = (weights * axis).sum()
        spread = np.sqrt((weights * (axis - mean) ** 2).sum())
        assert abs(np.mean(draws) - mean) < 0.12 * spread
        assert np.std(draws) == pytest.approx(spread, rel=0.12)


def test_numpyro(jax):  # noqa: F811
    numpyro = pytest.importorskip("numpyro")
    dist, log_prior = numpyro.distributions, to_jax(SPEC)

    def model():
        ranges = {
            "mu": dist.constraints.real,
            "sigma": dist.constraints.positive,
            "nu": dist.constraints.greater_than(1),
        }
        mu, sigma, nu = (numpyro.sample(name, dist.ImproperUniform(r, (), ())) for name, r in ranges.items())
        numpyro.factor("prior", log_prior(mu, sigma, nu))
        numpyro.sample("x", dist.StudentT(nu, mu, sigma), obs=DATA)

    chain = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model), num_warmup=500, num_samples=16_000, progress_bar=False
    )
    chain.run(jax.random.PRNGKey(0))
    assert_agrees(**{name: np.asarray(draws) for name, draws in chain.get_samples().items()})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_pymc():
    pm = pytest.importorskip("pymc")
    with pm.Model():
        mu, sigma, nu = pm.Flat("mu"), pm.HalfFlat("sigma"), pm.Deterministic("nu", 1 + pm.HalfFlat("excess"))
        pm.Potential("prior", to_pytensor(SPEC)(mu, sigma, nu))
        pm.StudentT("x", nu=nu, mu=mu, sigma=sigma, observed=DATA)
        trace = pm.sample(
            16_000, tune=500, chains=1, random_seed=0, progressbar=False, compute_convergence_checks=False
        )
    assert_agrees(*(trace.posterior[name].values.ravel() for name in ("mu", "sigma", "nu")))


def by_numpyro(jax, log_prior, log_likelihood, ranges):  # noqa: F811
    numpyro = pytest.importorskip("numpyro")
    dist, function = numpyro.distributions, log_prior.to_jax()

    def model():
        point = [
            numpyro.sample(name, dist.ImproperUniform(getattr(dist.constraints, r), (), ()))
            for name, r in ranges.items()
        ]
        numpyro.factor("prior", function(*point))
        numpyro.factor("data", log_likelihood(*point).sum())

    start = numpyro.infer.init_to_value(values={"mu": 0.0, "sigma": 1.0, "alpha": 2.0, "r": 1.0, "p": 0.3})
    kernel = numpyro.infer.NUTS(model, dense_mass=True, init_strategy=start)
    chain = numpyro.infer.MCMC(kernel, num_warmup=400, num_samples=2500, progress_bar=False)
    chain.run(jax.random.PRNGKey(0))
    return chain.get_samples()


def test_numpyro_with_a_tabulated_prior(jax):  # noqa: F811
    def log_likelihood(mu, sigma, alpha):
        norm = jax.scipy.stats.norm
        return norm.logpdf(SKEWED, mu, sigma) + norm.logcdf(alpha * (SKEWED - mu) / sigma)

    ranges = {"mu": "real", "sigma": "positive", "alpha": "real"}
    assert_skew_normal(**by_numpyro(jax, families.skew_normal.prior().log(), log_likelihood, ranges))


def test_numpyro_with_a_prior_that_holds_a_sum(jax):  # noqa: F811
    def log_likelihood(r, p):
        return jax.scipy.stats.nbinom.logpmf(COUNTS, r, p)

    log_prior, ranges = families.negative_binomial.prior().log(), {"r": "positive", "p": "unit_interval"}
    assert_negative_binomial(**by_numpyro(jax, log_prior, log_likelihood, ranges))


def by_pymc(pm):
    trace = pm.sample(
        2500,
        tune=500,
        chains=1,
        init="adapt_full",
        random_seed=0,
        progressbar=False,
        compute_convergence_checks=False,
    )
    return {name: draws.values.ravel() for name, draws in trace.posterior.data_vars.items()}


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:QuadPotentialFullAdapt")
def test_pymc_with_a_tabulated_prior():
    pm = pytest.importorskip("pymc")
    with pm.Model():
        mu, sigma, alpha = pm.Flat("mu"), pm.HalfFlat("sigma"), pm.Flat("alpha", initval=2.0)
        pm.Potential("prior", families.skew_normal.prior().log().to_pytensor()(mu, sigma, alpha))
        pm.SkewNormal("x", mu=mu, sigma=sigma, alpha=alpha, observed=SKEWED)
        assert_skew_normal(**by_pymc(pm))


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:QuadPotentialFullAdapt")
def test_pymc_with_a_prior_that_holds_a_sum():
    pm = pytest.importorskip("pymc")
    with pm.Model():
        r, p = pm.HalfFlat("r"), pm.Uniform("p")
        pm.Potential("prior", families.negative_binomial.prior().log().to_pytensor()(r, p))
        pm.NegativeBinomial("k", n=r, p=p, observed=COUNTS)
        assert_negative_binomial(**by_pymc(pm))
