"""Narrower ranges, quantiles and draws, against distribution functions that are found independently."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import jeffreys_sym as js

F = js.families
LEVELS = np.array([1e-7, 1e-3, 0.2, 0.5, 0.77, 0.999, 1 - 1e-7])


@pytest.mark.parametrize(
    ("density", "ranges", "cdf"),
    [
        ("1/s", "1 < s < 100", stats.loguniform(1, 100).cdf),
        ("1/sqrt(s*(1 - s))", "0 < s < 1", stats.beta(0.5, 0.5).cdf),
        ("s^(-0.9)*exp(-s)", "s > 0", stats.gamma(0.1).cdf),
        ("s^2000*exp(-1000*s)", "s > 0", stats.gamma(2001, scale=1e-3).cdf),
        ("(1 + s^2/0.5)^(-3/4)", "s real", stats.t(0.5).cdf),
        ("exp(s)*s^2", "s < 0", lambda s: stats.gamma(3).sf(-s)),
        ("exp(-abs(s - 3))", "s real", stats.laplace(3).cdf),
        ("phi(s) + phi(s - 1e4)", "s real", lambda s: (special.ndtr(s) + special.ndtr(s - 1e4)) / 2),
    ],
)
def test_one_parameter(density, ranges, cdf):
    values = js.Prior(density, ranges).unit_cube()(LEVELS[:, None])[:, 0]
    assert cdf(values) == pytest.approx(LEVELS, abs=1e-8)


def test_three_parameters_on_a_simplex():
    cube = js.Prior("1/sqrt(a*b*c*(1 - a - b - c))", "a > 0, b > 0, c > 0, a + b + c < 1").unit_cube()
    levels = np.random.default_rng(0).random((50, 3))
    a, b, c = cube(levels).T
    shares = [a, b / (1 - a), c / (1 - a - b)]
    found = [stats.beta.cdf(share, 0.5, rest) for share, rest in zip(shares, (1.5, 1, 0.5), strict=True)]
    assert np.transpose(found) == pytest.approx(levels, abs=1e-8)


def levels_in_a_box(density, low, high, point):
    """Each coordinate's distribution function given the earlier ones, by Gauss's rule."""
    nodes, weights = np.polynomial.legendre.leggauss(50)

    def mass(place, top):
        starts, ends = np.array(low[place:]), np.array([top, *high[place + 1 :]])
        axes = (starts + ends)[:, None] / 2 + (ends - starts)[:, None] / 2 * nodes
        values = density(*point[:place], *np.meshgrid(*axes, indexing="ij")) * (top - starts[0])
        for _ in axes:
            values = values @ weights
        return values

    return [mass(place, point[place]) / mass(place, high[place]) for place in range(len(point))]


def beta_prior(a, b):
    first, second, both = (special.polygamma(1, z) for z in (a, b, a + b))
    return np.sqrt(first * second - both * (first + second))


def negative_binomial_prior(r, p):
    counts = np.arange(200).reshape(-1, *[1] * np.ndim(r * p))
    on_r = special.polygamma(1, r) - (stats.nbinom.pmf(counts, r, p) * special.polygamma(1, r + counts)).sum(
        axis=0
    )
    return np.sqrt(on_r * r / (p**2 * (1 - p)) - 1 / p**2)


@pytest.mark.parametrize(
    ("prior", "density", "low", "high"),
    [
        (
            lambda: F.negative_binomial.prior().within("1 < r < 5, 0.2 < p < 0.8"),
            negative_binomial_prior,
            [1, 0.2],
            [5, 0.8],
        ),
        (lambda: F.beta.prior().within("0.5 < a < 5, 1 < b < 9"), beta_prior, [0.5, 1], [5, 9]),
        (
            lambda: js.Prior("exp(-a*b - b*c)", "0 < a < 2, 1 < b < 3, 0 < c < 1"),
            lambda a, b, c: np.exp(-a * b - b * c),
            [0, 1, 0],
            [2, 3, 1],
        ),
    ],
)
def test_tied_parameters_in_a_box(prior, density, low, high):
    levels = np.random.default_rng(0).random((6, len(low)))
    levels[0, 0], levels[1, -1] = 1e-7, 1 - 1e-7
    found = [levels_in_a_box(density, low, high, point) for point in prior().unit_cube()(levels)]
    assert np.array(found) == pytest.approx(levels, abs=1e-8)


def test_a_normal_posterior_has_students_margin():
    x = np.array([1, 3, 2.5, 0.7])
    cube = pickle.loads(pickle.dumps(F.normal.posterior("1/sigma", x=x).unit_cube()))
    mu, sigma = cube(np.column_stack([LEVELS, LEVELS[::-1]])).T
    assert stats.t(3, x.mean(), stats.sem(x)).cdf(mu) == pytest.approx(LEVELS, abs=1e-8)
    assert stats.chi2(4).sf(((x - mu[:, None]) ** 2).sum(axis=1) / sigma**2) == pytest.approx(
        LEVELS[::-1], abs=1e-8
    )


def test_draws_follow_the_seed_and_the_law():
    prior = F.normal.prior().within("-1 < mu < 3, 1 < sigma < 4")
    draws = prior.sample(2000, 5)
    assert draws.shape == (2000, 2) and (draws == prior.sample(2000, np.random.default_rng(5))).all()
    assert stats.kstest(draws[:, 1], lambda s: (1 - 1 / s) / 0.75).pvalue > 0.01


def test_dynesty_finds_the_evidence():
    dynesty = pytest.importorskip("dynesty")
    cube = F.poisson.prior().within("lambda < 20").unit_cube()
    sampler = dynesty.NestedSampler(
        lambda rate: 4 * np.log(rate[0]) - rate[0], cube, 1, nlive=200, rstate=np.random.default_rng(0)
    )
    sampler.run_nested(print_progress=False)
    exact = np.log(special.gamma(4.5) * special.gammainc(4.5, 20) / (2 * np.sqrt(20)))
    assert abs(sampler.results.logz[-1] - exact) < 4 * sampler.results.logzerr[-1]


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        (lambda: F.normal.prior().unit_cube(), js.NoSuchPriorError, "improper"),
        (lambda: js.Prior("exp(-r*s)", "s > 0", "r > 0").sample(3, 0), js.InputError, "given"),
        (lambda: F.bernoulli.prior().unit_cube()([0.2, 0.3]), js.InputError, "shape"),
        (lambda: F.bernoulli.prior().unit_cube()([1.2]), js.InputError, "between 0 and 1"),
        (lambda: F.bernoulli.prior().within("p > 2"), js.InputError, "no point"),
        (lambda: F.bernoulli.prior().within("q > 0"), js.InputError, "q"),
    ],
)
def test_refusals(action, error, words):
    with pytest.raises(error, match=words):
        action()


def test_binding_data_keeps_what_was_known_of_a_prior():
    assert F.beta_binomial.prior().given(n=8).within("0.1 < a < 20, 0.1 < b < 20").is_proper
    assert F.bernoulli.regression(p="expit(X @ beta)").prior().given(X=np.eye(3)).is_proper
    pc = F.normal.fix(mu=0).prior("pc", base={"sigma": 0}, rate="lam").given(lam=2)
    assert pc.normalized().to_numpy()(0.3) == pytest.approx(stats.expon.pdf(0.3, scale=0.5))
