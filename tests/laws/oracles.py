"""Metrics and divergences by plain numerics on scipy.stats laws, with no use of the package."""

import numpy as np

NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


def rule(low, high, panels=40):
    """Nodes and weights on a finite interval."""
    edges = np.linspace(low, high, panels + 1)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel()


def metric(masses, point, step=1e-3):
    """The metric of the law whose cells have the probabilities `masses(*point)`."""
    point = np.array(point, dtype=float)

    def slope(shift):
        a, b, c, d = (np.sqrt(masses(*(point + k * shift))) for k in (2, 1, -1, -2))
        return (8 * (b - c) - (a - d)) / (12 * step)

    slopes = np.array([slope(shift) for shift in step * np.eye(len(point))])
    return 4 * slopes @ slopes.T


def log_prior(masses, point):
    return np.linalg.slogdet(metric(masses, point))[1] / 2


def i1(p, q):
    return ((np.sqrt(p) - np.sqrt(q)) ** 2).sum()


def i2(p, q):
    return ((q - p) * np.log(q / p)).sum()


def cells(law, low, high):
    """The probabilities of a scipy law's integers, or of the nodes of a quadrature rule."""
    if hasattr(law.dist, "pmf"):
        return law.pmf(np.arange(low, high + 1))
    x, w = rule(low, high)
    return law.pdf(x) * w


def truncated(law, low, high):
    inside = cells(law, low, high)
    return inside / inside.sum()


def censored(law, low, high):
    """Held to low..high. A bound that is out of reach adds nothing."""
    discrete = hasattr(law.dist, "pmf")
    inside = cells(law, low + discrete, high - discrete)
    tails = [law.cdf(low), law.sf(high - discrete)]
    return np.concatenate([inside, np.maximum(tails, 1e-300)])


def assert_close(found, expected, tolerance=1e-7):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * np.max(np.abs(expected)))


def assert_differ_by_a_constant(found, expected, tolerance=1e-8):
    assert np.ptp(np.subtract(found, expected)) < tolerance
