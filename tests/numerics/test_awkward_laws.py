"""Laws whose metrics stay integrals or sums that are hard to take: narrow mixtures, and the journals' families."""

import math

import numpy as np
import pytest
from numerics.references import information

import jeffreys_sym as js

INF = math.inf
RANGES = {"w": "0 < w < 1", "p": "0 < p < 1", "q": "0 < q < 1", "m": "m real"}


def bump(centre, width):
    return [centre + k * width for k in (-30, -3, 0, 3, 30)]


def mixture(broad, narrow, support, cuts, **values):
    return f"w*{broad} + (1-w)*{narrow}", support, cuts, {"w": 0.4, **values}


def by_survival(survival, terms, **values):
    density = f"({survival.format('x')}) - ({survival.format('(x+1)')})"
    return density, "x in 0..oo", range(terms), values


def generated(family, density, cdf, support="x > 0", **values):
    cuts = [0, 0.3, 1, 3, INF] if support == "x > 0" else [-INF, -2, 0, 2, INF]
    return family.format(g=f"({density})", G=f"({cdf})"), support, cuts, values


KUMARASWAMY = "a*b*{g}*{G}^(a-1)*(1-{G}^a)^(b-1)"
WEIBULL = "c*l^c*x^(c-1)*exp(-(l*x)^c)", "1-exp(-(l*x)^c)"
QUICK = {
    "Cauchy spike": mixture(
        "phi(x)", "s/(pi*(s^2+(x-m)^2))", "x real", [-INF, 0, 30, *bump(37, 1e-5), INF], m=37, s=1e-5
    ),
    "Poisson on geometric": mixture(
        "p*(1-p)^x", "exp(-l)*l^x/factorial(x)", "x in 0..oo", range(1400), p=0.3, l=1000
    ),
    "discrete Chen": by_survival("exp(l*(1-exp({}^b)))", 40, l=0.1, b=0.6),
}
SLOW = {
    "gamma bump": mixture(
        "exp(-x)", "b^a*x^(a-1)*exp(-b*x)/gamma(a)", "x > 0", [0, 1, *bump(5, 0.005), INF], a=1e6, b=2e5
    ),
    "beta bump": mixture(
        "1", "x^(a-1)*(1-x)^(b-1)/beta(a,b)", "0 < x < 1", [0, *bump(0.3, 4.6e-4), 1], a=3e5, b=7e5
    ),
    "Frechet bump": mixture(
        "exp(-x)", "a/s*(x/s)^(-1-a)*exp(-(x/s)^(-a))", "x > 0", [0, *bump(13, 0.014), INF], a=900, s=13
    ),
    "discrete Burr": by_survival("q^log(1+{}^a)", 300, q=0.02, a=2.5),
    "gamma-normal": generated(
        "{g}*(-log(1-{G}))^(a-1)/gamma(a)", "phi(x-m)", "Phi(x-m)", "x real", a=0.6, m=0.3
    ),
    "exponentiated gamma": generated(
        "a*{g}*{G}^(a-1)", "x^(c-1)*exp(-x)/gamma(c)", "gammainc(c,x)", a=0.4, c=1.7
    ),
    "Kumaraswamy-Lindley": generated(
        KUMARASWAMY, "l^2/(1+l)*(1+x)*exp(-l*x)", "1-(1+l+l*x)/(1+l)*exp(-l*x)", a=0.5, b=0.7, l=1.3
    ),
}


def declared(density, support, values):
    return js.Model(density, support, ", ".join(RANGES.get(name, f"{name} > 0") for name in values))


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_metric_and_entropy(name):
    density, support, cuts, values = (QUICK | SLOW)[name]
    law, (metric, entropy) = declared(density, support, values), information(density, values, cuts, 1 / 32)
    sizes = np.sqrt(np.diag(metric))
    assert (np.abs(law.fisher().to_numpy()(**values) - metric) < 1e-8 * np.outer(sizes, sizes)).all()
    assert law.entropy().to_numpy()(**values) == pytest.approx(entropy, abs=1e-8)


def test_the_prior_of_the_kumaraswamy_weibull_law():
    density, support, cuts, _ = generated(KUMARASWAMY, *WEIBULL)
    points = [
        dict(zip("abcl", row, strict=True))
        for row in [(2, 3, 1.5, 1), (0.5, 0.7, 0.8, 2), (1.2, 0.3, 3, 0.5)]
    ]
    log_prior = declared(density, support, points[0]).prior().log().to_numpy()
    gaps = [log_prior(**p) - np.linalg.slogdet(information(density, p, cuts)[0])[1] / 2 for p in points]
    assert np.ptp(gaps) < 1e-6
