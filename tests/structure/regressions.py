"""Regressions, each with a metric from SciPy's log-density by differences and Gauss–Legendre sums."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from jeffreys_sym import Model
from jeffreys_sym import families as F

RNG = np.random.default_rng(15)
X = np.column_stack([np.ones(7), RNG.normal(size=(7, 2))])
Z, T, C = X[:, [0, 2]] * [1, 0.5], RNG.uniform(0.5, 3, 7), RNG.uniform(0.8, 4, 7)
BETA = np.array([0.3, -0.5, 0.4])
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


def mostly_slow(names, *quick):
    """Parameters of a test, of which all but the `quick` ones are left to the long run."""
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]


def panels(edges):
    half, middle = np.diff(edges)[:, None] / 2, (edges[1:] + edges[:-1])[:, None] / 2
    return (middle + half * NODES).ravel(), (half * WEIGHTS).ravel()


def on_line(law, low=-60.0, high=60.0):
    u, weights = panels(np.linspace(np.arcsinh(low), np.arcsinh(high), 41))
    return law.logpdf(np.sinh(u)), weights * np.cosh(u)


def on_half_line(law, high=400.0):
    u, weights = panels(np.linspace(-80, np.log(high), 81))
    return law.logpdf(np.exp(u)), weights * np.exp(u)


def counts(law, size):
    return law.logpmf(np.arange(size)), np.ones(size)


def beta_law(a, b):
    """In the log-odds, where both tails are exponential."""
    u, weights = panels(np.linspace(-200, 200, 101))
    return a * special.log_expit(u) + b * special.log_expit(-u) - special.betaln(a, b), weights


def with_atom(part, log_mass):
    return np.append(part[0], log_mass), np.append(part[1], 1)


def negative_binomial():
    return Model("gamma(y+r)/(gamma(r)*y!)*(r/(r+m))^r*(m/(r+m))^y", "y in 0..oo", "m > 0, r > 0")


def weibull_row(i, k, beta):
    law = stats.weibull_min(k, scale=np.exp(X[i] @ beta))
    return with_atom(on_half_line(law, C[i]), law.logsf(C[i]))


def tobit_row(i, beta, sigma):
    law = stats.norm(X[i] @ beta, sigma)
    return with_atom(on_line(law, 0.0), law.logcdf(0))


def truncated_row(i, beta):
    law = stats.poisson(np.exp(X[i] @ beta))
    return law.logpmf(np.arange(1, 80)) - law.logsf(0), np.ones(79)


# The model, its parameters, its data, and the log-density and quadrature weights of row i.
CASES = {
    "logistic": (
        lambda: F.bernoulli.regression(p="expit(X @ beta)"),
        {"beta": BETA},
        {"X": X},
        lambda i, beta: counts(stats.bernoulli(special.expit(X[i] @ beta)), 2),
    ),
    "probit": (
        lambda: F.bernoulli.regression(p="Phi(X @ beta)"),
        {"beta": BETA},
        {"X": X},
        lambda i, beta: counts(stats.bernoulli(special.ndtr(X[i] @ beta)), 2),
    ),
    "cloglog": (
        lambda: F.bernoulli.regression(p="1 - exp(-exp(X @ beta))"),
        {"beta": BETA},
        {"X": X},
        lambda i, beta: counts(stats.bernoulli(-np.expm1(-np.exp(X[i] @ beta))), 2),
    ),
    "exposure": (
        lambda: F.poisson.regression({"lambda": "t*exp(X @ beta)"}, varying="t > 0"),
        {"beta": BETA},
        {"X": X, "t": T},
        lambda i, beta: counts(stats.poisson(T[i] * np.exp(X[i] @ beta)), 90),
    ),
    "negative binomial": (
        lambda: negative_binomial().regression(m="exp(X @ beta)"),
        {"beta": BETA, "r": 2.5},
        {"X": X},
        lambda i, beta, r: counts(stats.nbinom(r, r / (r + np.exp(X[i] @ beta))), 300),
    ),
    "beta": (
        lambda: F.beta.regression(a="expit(X @ beta)*phi", b="(1 - expit(X @ beta))*phi", params="phi > 0"),
        {"beta": BETA, "phi": 6.0},
        {"X": X},
        lambda i, beta, phi: beta_law(phi * special.expit(X[i] @ beta), phi * special.expit(-X[i] @ beta)),
    ),
    "gamma": (
        lambda: F.gamma.regression(beta="alpha/exp(X @ beta)"),
        {"alpha": 2.2, "beta": BETA},
        {"X": X},
        lambda i, alpha, beta: on_half_line(stats.gamma(alpha, scale=np.exp(X[i] @ beta) / alpha)),
    ),
    "student": (
        lambda: F.student_t.regression(mu="X @ beta"),
        {"beta": BETA, "sigma": 1.3, "nu": 5.0},
        {"X": X},
        lambda i, beta, sigma, nu: on_line(stats.t(nu, X[i] @ beta, sigma), -1e5, 1e5),
    ),
    "heteroscedastic": (
        lambda: F.normal.regression(mu="X @ beta", sigma="exp(Z @ delta)"),
        {"beta": BETA, "delta": np.array([0.2, -0.3])},
        {"X": X, "Z": Z},
        lambda i, beta, delta: on_line(stats.norm(X[i] @ beta, np.exp(Z[i] @ delta))),
    ),
    "censored weibull": (
        lambda: F.weibull.censored(high="c").regression({"lambda": "exp(X @ beta)"}, varying="c"),
        {"k": 1.4, "beta": BETA},
        {"X": X, "c": C},
        weibull_row,
    ),
    "tobit": (
        lambda: F.normal.regression(mu="X @ beta").censored(low=0),
        {"beta": BETA, "sigma": 0.8},
        {"X": X},
        tobit_row,
    ),
    "no zeros": (
        lambda: F.poisson.truncated(low=1).regression({"lambda": "exp(X @ beta)"}),
        {"beta": BETA},
        {"X": X},
        truncated_row,
    ),
    "saturating": (
        lambda: F.poisson.regression({"lambda": "v*t/(h + t)"}, params="v, h > 0", varying="t > 0"),
        {"v": 4.0, "h": 1.5},
        {"t": T},
        lambda i, v, h: counts(stats.poisson(v * T[i] / (h + T[i])), 90),
    ),
    "mixed": (
        lambda: F.normal.regression(mu="a*t^b + exp(X @ beta)", params="a, b > 0", varying="t > 0"),
        {"a": 0.7, "b": 1.6, "beta": BETA, "sigma": 1.1},
        {"X": X, "t": T},
        lambda i, a, b, beta, sigma: on_line(stats.norm(a * T[i] ** b + np.exp(X[i] @ beta), sigma)),
    ),
}


@cache
def model(name):
    return CASES[name][0]()


def flat(point):
    return np.hstack(list(point.values()))


def unflat(values, like):
    parts = np.split(values, np.cumsum([np.size(v) for v in like.values()])[:-1])
    return {k: part if np.ndim(v) else part[0] for (k, v), part in zip(like.items(), parts, strict=True)}


def differences(function, point, step=2e-3):
    """The derivative along each flat parameter, to sixth order."""

    def along(unit):
        gaps = [
            function(**unflat(flat(point) + k * step * unit, point))
            - function(**unflat(flat(point) - k * step * unit, point))
            for k in (1, 2, 3)
        ]
        return (45 * gaps[0] - 9 * gaps[1] + gaps[2]) / (60 * step)

    return np.array([along(unit) for unit in np.eye(len(flat(point)))])


def metric(name, point):
    row, total = CASES[name][3], 0
    for i in range(len(X)):
        logs, weights = row(i, **point)
        scores = differences(lambda i=i, **own: row(i, **own)[0], point)
        total = total + scores * (weights * np.exp(logs)) @ scores.T
    return total


def moved(point):
    return unflat(flat(point) * 1.2 + 0.05, point)
