"""NumPyro and PyMC sample a t model under Jeffreys' prior, and agree with quadrature."""

import numpy as np
import pytest
from codegen.formulas import PRIORS, formula, log, reference
from codegen.test_targets import jax  # noqa: F401
from scipy import stats

from jeffreys_sym.codegen.targets import to_jax, to_pytensor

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
