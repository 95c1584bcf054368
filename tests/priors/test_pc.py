"""Penalised complexity priors, against divergences that are summed or integrated numerically."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import jeffreys_sym as js

F = js.families
PRECISION = ("sqrt(tau)*phi(sqrt(tau)*x)", "x real", "tau > 0")
CORRELATION = ("phi(x)*phi((y - rho*x)/sqrt(1 - rho^2))/sqrt(1 - rho^2)", "x, y real", "-1 < rho < 1")


def expected(divergence, rate, at, total=1.0):
    step = 1e-4
    below, distance, above = (np.sqrt(2 * divergence(at + k * step)) for k in (-1, 0, 1))
    return rate * np.exp(-rate * distance) * abs(above - below) / (2 * step) / total


def summed(first, second):
    return special.rel_entr(first, second).sum()


def test_the_negative_binomial_law_from_poissons():
    law = js.Model(
        "gamma(k + r)/(gamma(r)*k!)*(r/(r + m))^r*(m/(r + m))^k", "k in 0..oo", "r > 0", known="m > 0"
    )
    counts = np.arange(150)

    def divergence(r):
        return summed(stats.nbinom.pmf(counts, r, r / (r + 3)), stats.poisson.pmf(counts, 3))

    prior = law.prior("pc", base={"r": "oo"}, tail=("r < 1", 0.1))
    rate = np.log(10) / np.sqrt(2 * divergence(1))
    assert prior.normalized().to_numpy()(2.5, 3) == pytest.approx(expected(divergence, rate, 2.5), rel=1e-6)


@pytest.mark.slow
def test_the_beta_binomial_law_from_the_binomial():
    density = "binomial(n, k)*beta(k + m*s, n - k + (1 - m)*s)/beta(m*s, (1 - m)*s)"
    law, counts = js.Model(density, "k in 0..n", "s > 0", known="n in 2..oo, 0 < m < 1"), np.arange(7)
    base = stats.binom.pmf(counts, 6, 0.3)

    def divergence(s):
        return summed(stats.betabinom.pmf(counts, 6, 0.3 * s, 0.7 * s), base)

    # At s = 0 all the trials agree, which is at a finite distance.
    total = -np.expm1(-2 * np.sqrt(2 * summed([0.7, 0, 0, 0, 0, 0, 0.3], base)))
    prior = law.prior("pc", base={"s": "oo"}, rate=2).normalized()
    assert prior.to_numpy()(1.5, 6, 0.3) == pytest.approx(expected(divergence, 2, 1.5, total), rel=1e-6)


@pytest.mark.slow
def test_the_extreme_value_law_from_gumbels():
    def divergence(xi):
        law = stats.genextreme(-xi)
        return law.expect(
            lambda x: law.logpdf(x) - stats.gumbel_r.logpdf(x), lb=law.ppf(1e-300), epsabs=1e-12
        )

    prior = F.generalized_extreme_value.fix(mu=0, sigma=1).prior("pc", base={"xi": 0}, rate=1)
    ours = prior.normalized().to_numpy()
    for xi in (-0.2414, 0.2):
        assert ours(xi) == pytest.approx(expected(divergence, 1, xi, total=2), rel=1e-5)
    assert ours(0) == pytest.approx((ours(1e-4) + ours(-1e-4)) / 2, rel=1e-3)


def test_a_distance_that_stays_an_integral():
    def divergence(a):
        law = stats.skewnorm(a)
        return integrate.quad(
            lambda x: special.rel_entr(law.pdf(x), stats.norm.pdf(x)), -12, 12, epsabs=1e-13
        )[0]

    prior = js.Model("2*phi(x)*Phi(a*x)", "x real", "a real").prior("pc", base={"a": 0}, rate=4)
    total = -2 * np.expm1(-4 * np.sqrt(2 * np.log(2)))
    assert prior.normalized().to_numpy()(-1) == pytest.approx(expected(divergence, 4, -1, total), rel=1e-6)


@pytest.mark.parametrize(
    ("law", "base", "distance", "points"),
    [
        (PRECISION, {"tau": "oo"}, lambda t: t**-0.5, (0.3, 2.0)),
        (("exp(-m)*m^k/k!", "k in 0..oo", "m > 0"), {"m": 0}, np.sqrt, (0.3, 2.0)),
        (CORRELATION, {"rho": 1}, lambda r: np.sqrt(1 - r), (-0.4, 0.8)),
        (
            ("a^a*x^(a - 1)*exp(-a*x)/gamma(a)", "x > 0", "a > 0"),
            {"a": "oo"},
            lambda a: np.sqrt(np.log(a) - special.digamma(a)),
            (0.5, 3.0),
        ),
    ],
)
def test_a_degenerate_base(law, base, distance, points):
    ours = js.Model(*law).prior("pc", base=base, rate="lam").to_numpy()
    first, second = (ours(at, 1.7) / expected(lambda t: distance(t) ** 2 / 2, 1.7, at) for at in points)
    assert first == pytest.approx(second, rel=1e-6)


@pytest.mark.parametrize(
    ("law", "base", "event", "ends"),
    [
        (PRECISION, {"tau": "oo"}, "1/sqrt(tau) > 1", (0, 1)),
        (CORRELATION, {"rho": 0}, "rho > 0.5", (0.5, 1)),
        (CORRELATION, {"rho": 1}, "rho < 0", (-1, 0)),
    ],
)
def test_a_tail_has_its_probability(law, base, event, ends):
    density = js.Model(*law).prior("pc", base=base, tail=(event, 0.01)).normalized().to_numpy()
    assert integrate.quad(density, *ends)[0] == pytest.approx(0.01, rel=1e-5)


def test_a_tail_in_known_constants():
    law = js.Model("phi(x/s)/s", "x real", "s > 0", known="U > 0, 0 < a < 1")
    density = law.prior("pc", base={"s": 0}, tail=("s > U", "a")).normalized().to_numpy()
    assert integrate.quad(density, 3, np.inf, args=(3, 0.05))[0] == pytest.approx(0.05)


def test_a_tail_that_no_rate_gives():
    with pytest.raises(js.NoSuchPriorError, match="No rate"):
        js.Model(*CORRELATION).prior("pc", base={"rho": 0}, tail=("rho > 0.5", 0.7))


@pytest.mark.parametrize(
    "law",
    [
        ("phi(x - m*exp(-m/100))", "x real", "m > 0"),
        ("exp(2*cos(x - m))/(2*pi*besseli(0, 2))", "0 < x < 2*pi", "0 < m < 3.2"),
        ("phi(x - m + m^3/3e6)", "x real", "m > 0"),
        ("phi(x - sin(m))", "x real", "0 < m < 1.58"),
        ("exp(-x/(1 + m/(1 + m^2/1e4)))/(1 + m/(1 + m^2/1e4))", "x > 0", "m > 0"),
    ],
)
def test_a_distance_that_turns_is_refused(law):
    with pytest.raises(js.NoSuchPriorError, match="does not grow steadily"):
        js.Model(*law).prior("pc", base={"m": 0}, rate=1)


@pytest.mark.parametrize(
    ("density", "fault"),
    [
        ("dnorm(x, ifelse(a < 3, a, a - 2), 1)", "jumps at a = 3"),
        ("dnorm(x, ifelse(a < 3, a, a + 2), 1)", "jumps at a = 3"),
        # The slant falls only between 4.9 and 5.1, and the divergence has no closed form.
        ("2*phi(x)*Phi((a^3/3 - 5*a^2 + 24.99*a)*x/100)", r"falls at a = (4\.9|5)"),
    ],
)
def test_a_distance_that_jumps_or_briefly_falls_is_refused(density, fault):
    with pytest.raises(js.NoSuchPriorError, match=fault):
        js.Model(density, "x real", "a > 0").prior("pc", base={"a": 0}, rate=1)
