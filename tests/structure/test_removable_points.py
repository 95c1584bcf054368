"""Means and kernels that are 0/0, 0·log 0 or 0·∞ as written, against mpmath just beside the point."""

from functools import partial

import mpmath
import numpy as np
import pytest
import sympy as sp
from structure.regressions import mostly_slow
from structure.test_exports import close, from_source

from jeffreys_sym import InputError, Model
from jeffreys_sym import families as F

# Each has its parameter, its observations, their log-density and the information in one of them.
POISSON = (
    F.poisson,
    "lambda",
    [0, 2, 2, 0, 3],
    lambda m, k: k * mpmath.log(m) - m - mpmath.loggamma(k + 1),
    lambda m: 1 / m,
)
BERNOULLI = (
    F.bernoulli,
    "p",
    [0, 1, 0, 1, 1],
    lambda m, k: mpmath.log(m if k else 1 - m),
    lambda m: 1 / m / (1 - m),
)
SCALE = (
    F.normal.fix(mu=0),
    "sigma",
    [0.3, 1.2, 2.0, 0.1, 3.0],
    lambda m, x: mpmath.log(mpmath.npdf(x, 0, m)),
    lambda m: 2 / m**2,
)
COVARIATES = {"t > 0": [0.5, 1, 2, 3, 5], "t >= 0": [0, 1, 2, 3, 5], "t real": [-1, 0, 0.5, 1, 2]}
MEANS = {
    "decay": (POISSON, "a*(1 - exp(-r*t))/r", "a > 0, r real", "t > 0", [1.5, 0]),
    "shifted box and cox": (POISSON, "a + (t^r - 1)/r", "a > 0, r real", "t > 0", [1.5, 0]),
    "no exposure": (POISSON, "a*t^h", "a, h > 0", "t >= 0", [2, 0.7]),
    "t log t": (POISSON, "exp(a + b*t*log(t))", "a real, b real", "t >= 0", [0.2, 0.1]),
    "planck": (POISSON, "a*t/(exp(b*t) - 1)", "a, b > 0", "t real", [1.5, 0.4]),
    "at a covariate of 1": (POISSON, "a*(t^h - 1)/log(t)", "a, h > 0", "t > 0", [1.2, 0.7]),
    "closed end": (BERNOULLI, "1 - (1 + r*exp(b*t))^(-1/r)", "r >= 0, b real", "t real", [0, 0.3]),
    "root of a quotient": (SCALE, "s*sqrt((1 - exp(-2*r*t))/(2*r))", "s > 0, r real", "t > 0", [1.2, 0]),
}
KERNELS = {
    "matern": (
        "(d/r)^(4/3)*besselk(4/3, d/r)",
        lambda d, r: (d / r) ** (4 / 3) * mpmath.besselk(4 / 3, d / r),
    ),
    "airy disc": ("besselj(1, d/r)*r/d", lambda d, r: mpmath.besselj(1, d / r) * r / d),
    "thin plate": ("1 + d^2*log(d/r)/50", lambda d, r: 1 + d**2 * mpmath.log(d / r) / 50),
}


def beside(point):
    return [mpmath.mpf(x) + mpmath.mpf("1e-20") for x in point]


def gradient(function, point):
    step = mpmath.mpf("1e-30")
    moved = ([x + step * (i == k) for i, x in enumerate(point)] for k in range(len(point)))
    return [(function(*own) - function(*point)) / step for own in moved]


def check(formula, reference, point, data, constant=0.0):
    for exported, expected in (
        (formula, reference(*beside(point)) + constant),
        (formula.grad(), gradient(reference, beside(point))),
    ):
        for function in (exported.to_numpy(), from_source(exported)):
            close(function(*point, **data), np.array(expected, dtype=float), 1e-7)


@pytest.mark.parametrize("name", mostly_slow(MEANS, "decay"))
@mpmath.workdps(150)
def test_a_mean_has_its_limit(name):
    (base, parameter, observed, log_density, weight), text, params, varying, point = MEANS[name]
    law, t = base.regression({parameter: text}, params=params, varying=varying), COVARIATES[varying]
    mean = sp.lambdify(["t", *map(str, law.params)], sp.sympify(text), "mpmath")
    means = [partial(mean, x + mpmath.mpf("1e-45")) for x in t]

    def log_likelihood(*at):
        return sum(log_density(own(*at), y) for own, y in zip(means, observed, strict=True))

    def log_prior(*at):
        rows = mpmath.matrix(
            [[mpmath.sqrt(weight(own(*at))) * x for x in gradient(own, at)] for own in means]
        )
        return mpmath.log(mpmath.det(rows.T * rows)) / 2

    check(law.likelihood().log(), log_likelihood, point, {"t": t, "x" if base is SCALE[0] else "k": observed})
    prior, regular = law.prior().log(), np.add(point, 0.25)
    check(prior, log_prior, point, {"t": t}, prior.to_numpy()(*regular, t) - log_prior(*beside(regular)))


def test_a_mean_that_is_positive_on_both_sides_needs_no_constraint():
    law = F.poisson.regression({"lambda": "exp(X @ b)*(1 - exp(-r*t))/r"}, params="r real", varying="t > 0")
    t, k = np.array([0.5, 1, 2]), np.array([1, 0, 3])
    found = law.likelihood().log().grad().to_numpy()(b=[0.0], r=0, X=np.ones((3, 1)), t=t, k=k)
    close(found, [np.sum(k - t), np.sum((t - k) * t / 2)])


@pytest.mark.parametrize("name", mostly_slow(KERNELS, "matern"))
@mpmath.workdps(80)
def test_a_kernel_has_its_limit_at_a_distance_of_0(name):
    (text, kernel), t, y = KERNELS[name], [0, 0.5, 0.5, 2], [0.3, -0.2, 0.1, 1]
    text = text.replace("d", "abs(t[i] - t[j])")
    law = Model.gaussian("0", f"{text} + v*(i == j)", "r, v > 0", varying="t real")

    def log_likelihood(r, v):
        cov = mpmath.matrix([[kernel(abs(a - b) + mpmath.mpf("1e-20"), r) for a in t] for b in t])
        cov += v * mpmath.eye(4)
        return -(mpmath.fdot(y, mpmath.lu_solve(cov, y)) + mpmath.log(mpmath.det(2 * mpmath.pi * cov))) / 2

    check(law.likelihood().log(), log_likelihood, [0.7, 0.3], {"t": t, "y": y})


def test_a_kernel_with_no_limit_is_refused():
    with pytest.raises(InputError, match="no value at i = j"):
        Model.gaussian("0", "s/abs(t[i] - t[j])", "s > 0", varying="t real")
