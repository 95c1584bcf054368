"""Stationary Markov chains, against enumeration of their paths and against their joint normal laws."""

from functools import cache, partial
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import stats

import jeffreys_sym as js


@cache
def autoregression():
    step = js.Model("phi((y - rho*u)/s)/s", "y real", "-1 < rho < 1, s > 0", known="u real")
    return step.chain(
        "u", js.Model("phi(y*sqrt(1 - rho^2)/s)*sqrt(1 - rho^2)/s", "y real", "-1 < rho < 1, s > 0")
    )


def switching_step():
    density = "(a^y*(1-a)^(1-y))^(1-u) * (b^(1-y)*(1-b)^y)^u"
    return js.Model(density, "y in 0..1", "0 < a < 1, 0 < b < 1", known="u in 0..1")


@cache
def two_states():
    return switching_step().chain("u", js.Model("a^x*b^(1-x)/(a+b)", "x in 0..1", "0 < a < 1, 0 < b < 1"))


def slopes(function, point):
    point = np.array(point, dtype=float)
    return [(function(*(point + h)) - function(*(point - h))) / 2e-6 for h in 1e-6 * np.eye(len(point))]


def paths(a, b, n):
    start, step = np.array([b, a]) / (a + b), np.array([[1 - a, a], [b, 1 - b]])
    return np.array(
        [start[p[0]] * np.prod([step[i] for i in pairwise(p)]) for p in product((0, 1), repeat=n)]
    )


def test_two_states_by_enumeration():
    chain = two_states()
    metric, entropy, kl, i2 = (f().to_numpy() for f in (chain.fisher, chain.entropy, chain.kl, chain.i2))
    for n in (1, 2, 6):
        p, q = paths(0.2, 0.7, n), paths(0.5, 0.4, n)
        scores = np.array(slopes(partial(paths, n=n), (0.2, 0.7)))
        assert metric(0.2, 0.7, n) == pytest.approx(scores / p @ scores.T, rel=1e-7)
        assert entropy(0.2, 0.7, n) == pytest.approx(-p @ np.log(p))
        assert kl(0.2, 0.7, 0.5, 0.4, n) == pytest.approx(p @ np.log(p / q))
        assert i2(0.2, 0.7, 0.5, 0.4, n) == pytest.approx((p - q) @ np.log(p / q))


def test_the_autoregressive_prior():
    prior = autoregression().prior().to_numpy()
    points = [(0.3, 1.0, 5), (-0.9, 2.5, 5), (0.6, 0.2, 5)]
    ratios = [prior(r, s, n) * s * (1 - r**2) / np.sqrt(n - (n - 2) * r**2) for r, s, n in points]
    assert ratios == pytest.approx([ratios[0]] * 3)


def test_an_ornstein_uhlenbeck_process_at_equal_steps():
    spread = "(s*sqrt((1 - exp(-2*t*h))/(2*t)))"
    step = js.Model(
        f"phi((y - u*exp(-t*h))/{spread})/{spread}", "y real", "t > 0, s > 0", known="u real, h > 0"
    )
    chain = step.chain("u", js.Model("phi(y*sqrt(2*t)/s)*sqrt(2*t)/s", "y real", "t > 0, s > 0"), n=7)

    def covariance(t, s):
        return s**2 / (2 * t) * np.exp(-t * 0.4 * abs(np.subtract.outer(range(7), range(7))))

    parts = [np.linalg.solve(covariance(0.8, 1.5), slope) for slope in slopes(covariance, (0.8, 1.5))]
    expected = [[np.trace(first @ second) / 2 for second in parts] for first in parts]
    assert chain.fisher().to_numpy()(0.8, 1.5, 0.4) == pytest.approx(np.array(expected), rel=1e-7)


def test_the_likelihood_of_a_series():
    def expected(rho, s):
        lags = abs(np.subtract.outer(range(len(series)), range(len(series))))
        return stats.multivariate_normal(cov=s**2 / (1 - rho**2) * rho**lags).logpdf(series)

    log = autoregression().likelihood().log()
    for series in ([0.3, 1.1, 0.4, -0.6, -0.2], [0.7]):
        assert log.to_numpy()(0.4, 1.2, series) == pytest.approx(expected(0.4, 1.2), rel=1e-12)
        assert log.grad().to_numpy()(0.4, 1.2, series) == pytest.approx(slopes(expected, (0.4, 1.2)))
    every_path = np.array(list(product((0, 1), repeat=4)))
    assert two_states().likelihood().to_numpy()(0.2, 0.7, every_path) == pytest.approx(paths(0.2, 0.7, 4))


def test_a_series_with_a_step_that_cannot_happen():
    density = "p^abs(y-u)*(1-p)^(1-abs(y-u))/(1 + p*(u == 1))"
    step = js.Model(density, "y in 0..2, u - 2 < y < u + 2", "0 < p < 1", known="u in 0..2")
    chain = step.chain("u", js.Model("(1 + p*(y == 1))/(3 + p)", "y in 0..2", "0 < p < 1"))
    found = chain.likelihood().to_numpy()(0.4, [[0, 1, 2], [0, 2, 2]])
    assert found == pytest.approx([0.4 * 0.4 / 1.4 / 3.4, 0])


def test_the_posterior_of_a_series():
    posterior = two_states().posterior("1", y=[0, 1, 1, 0]).normalized().to_numpy()
    nodes, weights = np.polynomial.legendre.leggauss(60)
    a, b = np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2)
    total = weights @ (b / (a + b) * a * (1 - b) * b) @ weights / 4
    assert posterior(0.2, 0.7) == pytest.approx(paths(0.2, 0.7, 4)[0b0110] / total)


def test_other_rules_on_a_chain():
    """The divergence from white noise is (nρ²/(1 − ρ²) + log(1 − ρ²))/2, and the distance is its root."""

    def distance(rho):
        return np.sqrt(10 * rho**2 / (1 - rho**2) + np.log(1 - rho**2))

    prior = autoregression().fix(s=1).prior("pc", base={"rho": 0}, rate=1).to_numpy()
    ratios = [prior(rho, 10) / (np.exp(-distance(rho)) * slopes(distance, [rho])[0]) for rho in (0.2, 0.7)]
    assert ratios[0] == pytest.approx(ratios[1])
    assert autoregression().prior("location-scale").expr == autoregression().prior("independence").expr


def test_a_chain_can_be_fixed_and_reparametrised():
    chain = autoregression()
    whole = chain.fisher().to_numpy()(0.6, 2.0, 9)
    assert chain.fix(s=2, n=9).fisher().to_numpy()(0.6)[0, 0] == pytest.approx(whole[0, 0])
    jacobian = np.diag([1, 2.0])
    found = chain.reparametrize("w = log(s)").fisher().to_numpy()(0.6, np.log(2), 9)
    assert found == pytest.approx(jacobian @ whole @ jacobian)
    assert chain.expect("u*y").to_numpy()(0.6, 2.0, 9) == pytest.approx(0.6 * 4 / 0.64)
    assert chain.check_invariance("w = log(s)")


@pytest.mark.parametrize(
    ("previous", "start", "message"),
    [
        ("u", ("1/2", "y in 0..1", "0 < a < 1"), "does not preserve"),
        ("u", ("a^y*(1-a)^(1-y)", "y in 0..1", "0 < a < 1"), "does not preserve"),
        ("u", ("c^y*(1-c)^(1-y)", "y in 0..1", "0 < c < 1"), "uses c"),
        ("u", ("(1-a)*a^y", "y in 0..oo", "0 < a < 1"), "declared only for"),
        ("u", ("a*y^(a-1)", "0 < y < 1", "0 < a < 1"), "as integers"),
        ("a", ("1/2", "y in 0..1", "0 < a < 1"), "known constant"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(previous, start, message):
    with pytest.raises(js.InputError, match=message):
        switching_step().chain(previous, js.Model(*start))


@pytest.mark.parametrize(
    "operation",
    [
        lambda chain: chain.i1(),
        lambda chain: chain.im(1),
        lambda chain: chain.likelihood().integrate("s"),
        lambda chain: chain.truncated(low={"y": 0}),
        lambda chain: chain.marginalize("s", "exp(-s)"),
        lambda chain: chain.repeated("m"),
    ],
)
def test_a_chain_is_never_taken_for_two_observations(operation):
    with pytest.raises(js.UnsupportedError):
        operation(autoregression())
