"""Two posteriors under priors that have no closed form, on grids that use nothing of the package."""

from functools import cache

import numpy as np
from scipy import special, stats

SKEWED = stats.skewnorm(4).ppf((np.arange(120) + 0.5) / 120)
COUNTS = stats.nbinom(1.2, 0.15).ppf((np.arange(16) + 0.5) / 16).astype(int)
_LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def skew_normal_log_prior(alpha):
    """At scale 1, by the trapezoidal rule, which is exact to rounding on so smooth an integrand."""
    z, step = np.linspace(-10, 10, 8001, retstep=True)
    log_tail = special.log_ndtr(alpha * z)
    ratio = np.exp(-((alpha * z) ** 2) / 2 - log_tail) / np.sqrt(2 * np.pi)
    scores = np.array([z - alpha * ratio, z * z - 1 - alpha * z * ratio, z * ratio])
    return np.linalg.slogdet(scores * np.exp(log_tail - z * z / 2) @ scores.T * step)[1] / 2


def negative_binomial_log_prior(r, p):
    """For the number of failures before r successes of probability p."""
    k = np.arange(int((2 * r + 50) / p))
    scores = np.array([special.digamma(k + r) - special.digamma(r) + np.log(p), r / p - k / (1 - p)])
    mass = np.exp(
        special.gammaln(k + r)
        - special.gammaln(r)
        - special.gammaln(k + 1)
        + r * np.log(p)
        + k * np.log1p(-p)
    )
    return np.linalg.slogdet(scores * mass @ scores.T)[1] / 2


@cache
def _skew_normal_grid():
    axes = np.linspace(-0.4, 0.7, 56), np.linspace(-0.8, 0.4, 49), np.linspace(0.2, 6, 59)
    mu, log_sigma, u = np.meshgrid(*axes, indexing="ij", sparse=True)
    density = (
        np.vectorize(skew_normal_log_prior)(np.sinh(u)) + np.log(np.cosh(u)) - (1 + len(SKEWED)) * log_sigma
    )
    for x in SKEWED:
        z = (x - mu) * np.exp(-log_sigma)
        density = density + special.log_ndtr(np.sinh(u) * z) - z * z / 2
    return axes, density


@cache
def _negative_binomial_grid():
    axes = np.linspace(-2.5, 4, 53), np.linspace(-5.5, 2.5, 65)
    r, p = np.meshgrid(np.exp(axes[0]), special.expit(axes[1]), indexing="ij")
    density = sum(stats.nbinom.logpmf(k, r, p) for k in COUNTS) + np.log(r * p * (1 - p))
    matters = density > density.max() - 15
    density[matters] += np.vectorize(negative_binomial_log_prior)(r[matters], p[matters])
    return axes, np.where(matters, density, -np.inf)


def _assert_quantiles(grid, draws):
    """The share of the grid's mass below each quantile of the draws. A chain's own error in it is about 0.015."""
    axes, density = grid
    mass = np.exp(density - density.max())
    for k, (axis, values) in enumerate(zip(axes, draws, strict=True)):
        marginal = np.moveaxis(mass, k, 0).reshape(len(axis), -1).sum(axis=1) / mass.sum()
        below = np.interp(np.quantile(values, _LEVELS), axis + (axis[1] - axis[0]) / 2, marginal.cumsum())
        np.testing.assert_allclose(below, _LEVELS, atol=0.05)


def assert_skew_normal(mu, sigma, alpha):
    _assert_quantiles(_skew_normal_grid(), [mu, np.log(sigma), np.arcsinh(alpha)])


def assert_negative_binomial(r, p):
    _assert_quantiles(_negative_binomial_grid(), [np.log(r), special.logit(p)])
