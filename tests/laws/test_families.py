"""Each ready declaration is the law that it says it is."""

import pickle

import numpy as np
import pytest
from laws.densities import density_at
from laws.oracles import assert_close
from scipy import special
from scipy import stats as s

from jeffreys_sym import Model, families


def bivariate(law):
    return lambda m1, m2, a, b, r, *more: law([m1, m2], [[a * a, r * a * b], [r * a * b, b * b]], *more)


# Each takes the parameters and then the constants, in their declared order.
PEERS = {
    "normal": s.norm,
    "cauchy": s.cauchy,
    "laplace": s.laplace,
    "logistic": s.logistic,
    "student_t": lambda mu, sigma, nu: s.t(nu, mu, sigma),
    "gumbel": s.gumbel_r,
    "hyperbolic_secant": s.hypsecant,
    "moyal": s.moyal,
    "exponential_power": lambda mu, sigma, p: s.gennorm(p, mu, sigma),
    "asymmetric_laplace": lambda mu, sigma, kappa: s.laplace_asymmetric(kappa, mu, sigma),
    "skew_normal": lambda mu, sigma, alpha: s.skewnorm(alpha, mu, sigma),
    "generalized_logistic": lambda mu, sigma, c: s.genlogistic(c, mu, sigma),
    "log_gamma": s.loggamma,
    "johnson_su": s.johnsonsu,
    "generalized_extreme_value": lambda mu, sigma, xi: s.genextreme(-xi, mu, sigma),
    "exponential": lambda rate: s.expon(scale=1 / rate),
    "gamma": lambda alpha, beta: s.gamma(alpha, scale=1 / beta),
    "inverse_gamma": lambda alpha, beta: s.invgamma(alpha, scale=beta),
    "generalized_gamma": lambda a, c, scale: s.gengamma(a, c, scale=scale),
    "chi": s.chi,
    "chi_squared": s.chi2,
    "f": s.f,
    "weibull": lambda k, scale: s.weibull_min(k, scale=scale),
    "frechet": lambda alpha, scale: s.invweibull(alpha, scale=scale),
    "lognormal": lambda mu, sigma: s.lognorm(sigma, scale=np.exp(mu)),
    "log_logistic": lambda scale, c: s.fisk(c, scale=scale),
    "inverse_gaussian": lambda mu, shape: s.invgauss(mu / shape, scale=shape),
    "levy": lambda c: s.levy(scale=c),
    "half_normal": lambda sigma: s.halfnorm(scale=sigma),
    "half_cauchy": lambda sigma: s.halfcauchy(scale=sigma),
    "half_logistic": lambda scale: s.halflogistic(scale=scale),
    "rayleigh": lambda sigma: s.rayleigh(scale=sigma),
    "maxwell": lambda a: s.maxwell(scale=a),
    "nakagami": lambda m, omega: s.nakagami(m, scale=omega**0.5),
    "rice": lambda nu, sigma: s.rice(nu / sigma, scale=sigma),
    "birnbaum_saunders": lambda a, scale: s.fatiguelife(a, scale=scale),
    "gompertz": lambda eta, b: s.gompertz(eta, scale=1 / b),
    "lindley": lambda theta: s.Mixture(
        [s.make_distribution(s.gamma)(a=a) / theta for a in (1, 2)],
        weights=np.array([theta, 1]) / (1 + theta),
    ),
    "beta_prime": s.betaprime,
    "lomax": lambda alpha, scale: s.lomax(alpha, scale=scale),
    "burr": lambda c, k, scale: s.burr12(c, k, scale=scale),
    "dagum": lambda a, p, b: s.burr(a, p, scale=b),
    "pareto": lambda alpha, m: s.pareto(alpha, scale=m),
    "generalized_pareto": lambda sigma, xi: s.genpareto(xi, scale=sigma),
    "uniform": lambda theta: s.uniform(0, theta),
    "beta": s.beta,
    "kumaraswamy": lambda a, b: s.exp(s.log(s.make_distribution(s.beta)(a=1, b=b)) / a),
    "power_function": s.powerlaw,
    "triangular": s.triang,
    "logit_normal": lambda mu, sigma: s.johnsonsb(-mu / sigma, 1 / sigma),
    "von_mises": lambda mu, kappa: s.vonmises(kappa, mu),
    "wrapped_cauchy": lambda mu, rho: s.wrapcauchy(rho, mu),
    "bernoulli": s.bernoulli,
    "binomial": lambda p, n: s.binom(n, p),
    "beta_binomial": lambda a, b, n: s.betabinom(n, a, b),
    "poisson": s.poisson,
    "geometric": s.geom,
    "negative_binomial": s.nbinom,
    "logarithmic": s.logser,
    "zeta": s.zipf,
    "yule_simon": s.yulesimon,
    "discrete_laplace": s.dlaplace,
}
JOINT = {
    "bivariate_normal": ((0.2, -1), lambda x, *point: bivariate(s.multivariate_normal)(*point).pdf(x)),
    "bivariate_t": ((0.2, -1), lambda x, *point: bivariate(s.multivariate_t)(*point).pdf(x)),
    "dirichlet": ((0.2, 0.5), lambda x, *shapes: s.dirichlet(shapes).pdf([*x, 1 - sum(x)])),
    "trinomial": ((2, 1), lambda x, p, q, n: s.multinomial(n, [p, q, 1 - p - q]).pmf([*x, n - sum(x)])),
    "normal_gamma": (
        (0.7, 1.2),
        lambda x, mu, k, a, b: s.gamma.pdf(x[0], a, scale=1 / b) * s.norm.pdf(x[1], mu, (k * x[0]) ** -0.5),
    ),
}


def point_of(model):
    """Unequal values inside the ranges."""
    point = {}
    for place, (symbol, values) in enumerate({**model.params, **model.known}.items()):
        choices = [7] if symbol.is_integer else [1.3 + 0.4 * place, 0.2 + 0.1 * place]
        point[symbol] = next(v for v in choices if symbol.is_integer or values.subs(point).contains(v))
    return {symbol.name: value for symbol, value in point.items()}


def test_every_family_has_a_peer():
    assert sorted(families) == dir(families) == sorted([*PEERS, *JOINT])
    assert len(families) >= 50


@pytest.mark.parametrize("name", PEERS)
def test_the_density_is_scipys(name):
    model = families[name]
    point, (variable,) = point_of(model), model.support
    peer = PEERS[name](*point.values())
    for x in (peer.icdf if hasattr(peer, "icdf") else peer.ppf)(np.array([0.1, 0.5, 0.9])):
        expected = peer.pmf(x) if variable.is_integer else peer.pdf(x)
        assert_close(density_at(model, **point, **{variable.name: x}), expected, 1e-11)


@pytest.mark.parametrize("name", JOINT)
def test_the_joint_density_is_scipys(name):
    model, (x, peer) = families[name], JOINT[name]
    point, place = point_of(model), {v.name: value for v, value in zip(model.support, x, strict=True)}
    assert_close(density_at(model, **point, **place), peer(x, *point.values()), 1e-11)


def test_a_family_is_a_model():
    assert isinstance(families.gamma, Model)
    assert pickle.loads(pickle.dumps(families.gamma)) == families["gamma"]


def test_a_typo_is_answered_with_the_nearest_name():
    with pytest.raises(AttributeError, match="Did you mean 'weibull'"):
        _ = families.Weibul
    with pytest.raises(KeyError, match="Did you mean 'poisson'"):
        families["poison"]


def metric_by_quantiles(peer, point, constants):
    """The mean of the products of scores, by differences of scipy's log-density."""
    law = peer(*point, *constants)
    if discrete := isinstance(getattr(law, "dist", None), s.rv_discrete):
        x = np.arange(max(law.support()[0], -200), min(law.support()[1], 200) + 1)
        weights = law.pmf(x)
    else:
        t = np.linspace(-3, 3, 601)
        share = special.expit(np.pi * np.sinh(t))
        x = (law.icdf if hasattr(law, "icdf") else law.ppf)(share)
        weights = share * (1 - share) * np.pi * np.cosh(t) / 100

    def log(shift):
        moved = peer(*(point + shift), *constants)
        return moved.logpmf(x) if discrete else moved.logpdf(x)

    scores = np.array([(log(shift) - log(-shift)) / 2e-6 for shift in 1e-6 * np.eye(len(point))])
    return scores * weights @ scores.T


# The rule above needs smooth scores, light tails, and a quantile function that is quick and reaches far.
BEYOND_THE_RULE = {
    *("uniform", "laplace", "asymmetric_laplace", "triangular", "exponential_power", "zeta", "yule_simon"),
    *("von_mises", "wrapped_cauchy", "skew_normal", "lindley", "kumaraswamy"),
}


@pytest.mark.parametrize("name", sorted(PEERS.keys() - BEYOND_THE_RULE))
def test_the_metric_agrees_with_scipys_density(name):
    model = families[name]
    values, size = list(point_of(model).values()), len(model.params)
    expected = metric_by_quantiles(PEERS[name], np.array(values[:size]), values[size:])
    assert_close(model.fisher().to_numpy()(*values), expected, 1e-6)
