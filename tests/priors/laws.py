"""Laws that several test files use."""

from functools import cache

import numpy as np

import jeffreys_sym as js

DECLARATIONS = {
    "normal": ("exp(-(x-mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "x real", "mu real, sigma > 0"),
    "gamma": ("beta^alpha*x^(alpha-1)*exp(-beta*x)/gamma(alpha)", "x > 0", "alpha > 0, beta > 0"),
    "beta": ("x^(a-1)*(1-x)^(b-1)/beta(a,b)", "0 < x < 1", "a > 0, b > 0"),
    "binomial": ("binomial(n,k)*p^k*(1-p)^(n-k)", "k in 0..n", "0 < p < 1", "n in 1..oo"),
    "poisson": ("exp(-r)*r^k/k!", "k in 0..oo", "r > 0"),
    "exponential": ("lam*exp(-lam*x)", "x > 0", "lam > 0"),
    "weibull": ("k/s*(x/s)^(k-1)*exp(-(x/s)^k)", "x > 0", "k > 0, s > 0"),
    "t": (
        "gamma((nu+1)/2)/(gamma(nu/2)*sqrt(pi*nu)*sigma)*(1+((x-mu)/sigma)^2/nu)^(-(nu+1)/2)",
        "x real",
        "mu real, sigma > 0, nu > 0",
    ),
    "pearson7": (
        "gamma(m)/(sqrt(pi)*gamma(m-1/2)*sigma)*(1+((x-mu)/sigma)^2)^(-m)",
        "x real",
        "mu real, sigma > 0, m > 1/2",
    ),
    "gamma3": (
        "((x-mu)/sigma)^(k-1)*exp(-(x-mu)/sigma)/(sigma*gamma(k))",
        "x > mu",
        "mu real, sigma > 0, k > 0",
    ),
    "pearson1": (
        "((x-mu)/sigma)^(a-1)*(1-(x-mu)/sigma)^(b-1)/(sigma*beta(a,b))",
        "mu < x < mu + sigma",
        "mu real, sigma > 0, a > 0, b > 0",
    ),
    "skew-normal": (
        "exp(-((x-mu)/s)^2/2)*erfc(-lam*(x-mu)/(s*sqrt(2)))/(sqrt(2*pi)*s)",
        "x real",
        "mu real, s > 0, lam real",
    ),
    "categorical": ("p^x*q^y*(1-p-q)^(1-x-y)", "x in 0..1, y in 0..1-x", "0 < p < 1, 0 < q < 1-p"),
    "two means": ("exp(-(x-a)^2/2-(y-b)^2/2)/(2*pi)", "x real, y real", "a real, b real"),
}


@cache
def law(name):
    density, support, params, *known = DECLARATIONS[name]
    return js.Model(density, support, params, known=known[0] if known else None)


@cache
def regression(kind, size):
    covariates = [f"t{k}" for k in range(1, size)]
    line = "+".join(["b0", *(f"b{k}*t{k}" for k in range(1, size))])
    params, known = ", ".join(f"b{k} real" for k in range(size)), ", ".join(f"{t} real" for t in covariates)
    if kind == "linear":
        one = js.Model(
            f"exp(-(x-({line}))^2/(2*s^2))/(sqrt(2*pi)*s)", "x real", params + ", s > 0", known=known
        )
    else:
        one = js.Model(f"exp(x*({line}))/(1+exp({line}))", "x in 0..1", params, known=known)
    return one.repeated(varying=covariates)


def assert_proportional(formula, expected, points, rtol=1e-9):
    function = formula.to_numpy()
    ratios = [function(*point) / expected(*point) for point in points]
    assert 0 < ratios[0] < np.inf
    np.testing.assert_allclose(ratios, ratios[0], rtol=rtol)
