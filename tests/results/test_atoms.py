"""Likelihoods with atoms and other branches. The expected values are SciPy's quadrature of SciPy's densities."""

import math

import numpy as np
import pytest
import sympy
from scipy import stats
from scipy.integrate import quad

import jeffreys_sym as js
from jeffreys_sym import Formula
from jeffreys_sym.domains.branches import Branch
from jeffreys_sym.results import moments

F = js.families


def censored_exponential():
    return F.exponential.censored(high="c").repeated().likelihood()


def test_a_censored_posterior_and_evidence():
    likelihood, data = censored_exponential(), [0.1, 2, 2, 2, 2]
    posterior = likelihood.posterior("1/lambda").to_numpy()
    assert posterior(0.5, data, 2) == pytest.approx(8.1 * math.exp(-4.05))
    assert posterior(0.5, [0.1, 1.9], 2) == pytest.approx(stats.gamma.pdf(0.5, 2, scale=1 / 2))
    assert np.isnan(posterior(0.5, [2, 2, 2], 2))
    assert likelihood.integrate("lambda", weight="1/lambda").to_numpy()(data, 2) == pytest.approx(1 / 8.1)
    assert likelihood.integrate("lambda").to_numpy()([2, 2, 2], 2) == pytest.approx(1 / 6)


def test_the_check_alone_catches_a_lost_atom(monkeypatch):
    def only_the_density(terms, _):
        return [Branch(sympy.true, terms.replace(sympy.Eq, lambda *_: sympy.false))]

    monkeypatch.setattr(moments, "branches", only_the_density)
    likelihood = F.exponential.censored(high=2).repeated().likelihood()
    for operation in (
        lambda: likelihood.posterior("1/lambda"),
        lambda: likelihood.integrate("lambda"),
        likelihood.moments,
    ):
        with pytest.raises(js.UnsupportedError, match="disagrees with the definition"):
            operation()


def test_censored_moments_count_the_censored_points():
    likelihood = F.normal.fix(sigma=1).censored(low=0).repeated().likelihood()
    expected = stats.norm.cdf(-0.3) ** 3 * stats.norm.pdf([0.5, 1.2], 0.3).prod()
    found = likelihood.moments().to_numpy()(mu=0.3, n=5, n_1=3, xbar=0.85, s_xx=0.35**2)
    assert found == pytest.approx(expected)


def at_or_past(law, x, low=-np.inf, high=np.inf):
    return np.where(x <= low, law.cdf(low), np.where(x >= high, law.sf(high), law.pdf(x))).prod()


def with_zeros(w, mass, k):
    return (w * (k == 0) + (1 - w) * mass).prod()


ZERO_INFLATED = "w*(k == 0) + (1 - w)*exp(-r)*r^k/k!", "k in 0..oo", "0 < w < 1, r > 0"
HURDLE = "Piecewise((w, k == 0), ((1 - w)*p*(1 - p)^(k - 1), True))", "k in 0..oo", "0 < w < 1, 0 < p < 1"
POSTERIORS = {
    "normal below": (
        lambda: F.normal.fix(sigma=1).censored(low=0),
        "1",
        lambda m, x: at_or_past(stats.norm(m), x, low=0),
        (-9, 9),
        [[0, 0, 0, 0.5, 1.2], [0, 0.5], [0.5, 1.2]],
    ),
    "rayleigh": (
        lambda: F.rayleigh.censored(high=2),
        "1/sigma",
        lambda s, x: at_or_past(stats.rayleigh(scale=s), x, high=2) / s,
        (0, np.inf),
        [[0.4, 2, 1.1, 2], [0.7, 0.7]],
    ),
    "exponential on both sides": (
        lambda: F.exponential.censored(low="1/2", high=2),
        "exp(-lambda)",
        lambda r, x: at_or_past(stats.expon(scale=1 / r), x, 0.5, 2) * np.exp(-r),
        (0, np.inf),
        [[0.5, 2, 1.1, 0.5], [0.5, 2], [1.0]],
    ),
    "pareto": (
        lambda: F.pareto.fix(m=1).censored(high=3),
        "1/alpha",
        lambda a, x: at_or_past(stats.pareto(a), x, high=3) / a,
        (0, np.inf),
        [[1.5, 3, 3], [1.5]],
    ),
    "zero-inflated": (
        lambda: js.Model(*ZERO_INFLATED).fix(w="1/4"),
        "exp(-r)",
        lambda r, k: with_zeros(0.25, stats.poisson.pmf(k, r), k) * np.exp(-r),
        (0, np.inf),
        [[0, 0, 3, 1], [0, 0], [2, 5]],
    ),
    "hurdle": (
        lambda: js.Model(*HURDLE).fix(p="1/3"),
        "1",
        lambda w, k: with_zeros(w, stats.geom.pmf(k, 1 / 3), k),
        (0, 1),
        [[0, 0, 3, 1], [0, 0], [2, 5]],
    ),
}


@pytest.mark.parametrize("name", POSTERIORS)
def test_posteriors_with_atoms(name):
    model, prior, joint, ends, samples = POSTERIORS[name]
    posterior = model().repeated().likelihood().posterior(prior).to_numpy()
    for data in map(np.array, samples):
        total = quad(joint, *ends, args=(data,), epsabs=0)[0]
        assert posterior(0.6, data) == pytest.approx(joint(0.6, data) / total, rel=1e-7)


def test_each_observation_may_have_its_own_censoring_time():
    likelihood = F.exponential.censored(high="c").repeated(varying="c").likelihood()
    posterior = likelihood.posterior("1/lambda").to_numpy()
    assert posterior(0.5, [1, 3, 0.5], [1, 4, 2]) == pytest.approx(stats.gamma.pdf(0.5, 2, scale=1 / 4.5))
    assert posterior(0.5, [1, 3, 0.5], [2, 4, 2]) == pytest.approx(stats.gamma.pdf(0.5, 3, scale=1 / 4.5))


@pytest.mark.parametrize("rows", [None, 1])
def test_one_censored_observation(rows):
    model = F.exponential.censored(high=2)
    likelihood = (model.repeated(rows) if rows else model).likelihood()
    evidence = likelihood.integrate("lambda", "exp(-lambda)").to_numpy()
    assert evidence([2.0]) == pytest.approx(1 / 3) and evidence([1.0]) == pytest.approx(1 / 4)
    assert np.isnan(likelihood.posterior("1/lambda").to_numpy()(1.0, [2.0]))


def test_atoms_survive_products_new_names_and_normalising():
    likelihood, mean = F.exponential.censored(high=2).likelihood(), 2 * (1 - math.exp(-1))
    x = Formula("x", "x > 0")
    for found in (x.integrate("x", likelihood), x.times(likelihood).integrate("x")):
        assert found.to_numpy()(0.5) == pytest.approx(mean)
    for density in (likelihood.subs(x="y", params="0 < y <= 2"), likelihood.posterior("x", over="x")):
        assert density.integrate(density.symbols[-1]).to_numpy()(0.5) == pytest.approx(1)


def test_a_mean_takes_its_value_at_each_atom():
    tobit = F.normal.censored(low=0)
    expected = quad(lambda x: x * np.log(x) * stats.norm.pdf(x, 0.3, 1.2), 0, np.inf)[0]
    assert tobit.expect("x*log(x)").to_numpy()(0.3, 1.2) == pytest.approx(expected)
    for infinite in ("log(x)", "1/sqrt(x)"):
        with pytest.raises(js.DivergentError, match="x = 0"):
            tobit.expect(infinite)


def test_an_atom_may_lie_outside_a_moving_support():
    shifted = js.Model("exp(t - x)", "x > t", "t real").censored(high=2)
    assert shifted.repeated().likelihood().to_numpy()([1, 3], [2, 2]) == pytest.approx([math.exp(-2), 1])
    assert F.generalized_extreme_value.censored(high=-3).likelihood().to_numpy()(0, 1, 0.5, -3) == 1
    uniform = F.uniform.censored(high=2)
    assert uniform.repeated().likelihood().to_numpy()([1.5, 3], [1, 2]) == pytest.approx([0, 1 / 9])
    # The integral of (1 − 2/θ)²/θ² from 2 is 1/6.
    assert uniform.posterior("1/theta", x=[1, 2, 2]).normalized().to_numpy()(3) == pytest.approx(6 / 81)


def test_a_limit_is_right_at_the_ends_of_the_other_ranges():
    assert F.poisson.likelihood().limit({"lambda": 0}).to_numpy()([0, 1]) == pytest.approx([1, 0])
    decay = Formula("exp(-t*x)", "t > 0", known="x >= 0").limit(t="oo")
    assert decay.to_numpy()([0, 1]) == pytest.approx([1, 0])
    assert F.discrete_laplace.likelihood().limit(a="oo").to_numpy()([-1, 0, 1]) == pytest.approx([0, 1, 0])
    # If every observation is censored the limit is 1, so the conditions of the limit 0 exclude that.
    vanishing = F.exponential.censored(high=2).repeated().likelihood().limit({"lambda": 0}).to_numpy()
    assert vanishing([1, 2]) == 0 and np.isnan(vanishing([2, 2]))


def test_an_integral_and_a_prior_are_right_at_a_closed_end():
    total = Formula("t*exp(-t*x)", "x > 0", known="t >= 0").integrate("x")
    assert total.to_numpy()([0, 2]) == pytest.approx([0, 1])
    prior = js.Prior("Piecewise((exp(-s), t == 0), (t*exp(-t*s), True))", "s > 0", known="t >= 0")
    assert prior.to_numpy()(1, 0) == pytest.approx(math.exp(-1))


def test_a_posterior_may_have_an_infinite_censoring_time():
    posterior = F.exponential.censored(high="c").posterior("1", x=[1, 2], c=np.inf)
    assert posterior.normalized().to_numpy()(1) == pytest.approx(stats.gamma.pdf(1, 3, scale=1 / 3))


def test_normalising_does_not_drop_a_declared_atom():
    density = "Piecewise((exp(-2*r), x == 2), (r*exp(-r*x), True))"
    with pytest.raises(js.InputError, match="censored"):
        js.Model(density, "0 < x <= 2", "r > 0", normalize=True)


def test_an_integral_over_the_data_counts_the_atoms():
    model = F.exponential.censored(high="c")
    assert model.likelihood().integrate("x").expr == model.repeated().likelihood().integrate("x").expr == 1
    mean = model.likelihood().integrate("x", "x").to_numpy()
    assert mean(0.5, 2) == pytest.approx(2 * (1 - math.exp(-1)))


@pytest.mark.parametrize(
    ("expr", "known", "edge"),
    [
        ("Piecewise((exp(-2*r), x == 0), (r*exp(-r*x), True))", "x >= 0", 0),
        ("Piecewise((exp(-2*r), x >= 3), (r*exp(-r*x), True))", "0 < x <= 3", 3),
    ],
)
def test_a_declared_branch_on_an_edge_is_kept_by_each_operation(expr, known, edge):
    formula = Formula(expr, "r > 0", known=known)
    assert formula.integrate("r").to_numpy()([edge, 1]) == pytest.approx([1 / 2, 1])
    assert formula.limit(r=0).to_numpy()([edge, 1]) == pytest.approx([1, 0])
    assert formula.times("1/r").simplify().to_numpy()(1, edge) == pytest.approx(math.exp(-2))
    assert formula.log().grad().to_numpy()(1, edge) == pytest.approx([-2])
    assert formula.subs(r=1).to_numpy()(edge) == pytest.approx(math.exp(-2))
