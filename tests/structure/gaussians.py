"""Jointly normal models, each with its mean and covariance in NumPy."""

from functools import cache

import numpy as np
from structure.regressions import BETA, T, X, differences

from jeffreys_sym import Model

GROUP = np.array([0, 0, 1, 1, 1, 2, 0])
LAG, GAP, EYE = abs(np.subtract.outer(range(7), range(7))), abs(T[:, None] - T), np.eye(7)
KNOWN = np.cov(np.random.default_rng(3).normal(size=(7, 20)))
Y = np.random.default_rng(4).normal(size=7)

# The declaration, the parameters, the data, and the mean and covariance.
CASES = {
    "known": (
        ("a*t^b", "C[i, j]", "a > 0, b real", "t > 0"),
        {"a": 0.8, "b": 1.3},
        {"t": T, "C": KNOWN},
        lambda a, b: (a * T**b, KNOWN),
    ),
    "scaled": (
        ("exp(X @ beta)", "s^2*C[i, j]", "s > 0", None),
        {"beta": BETA, "s": 1.3},
        {"X": X, "C": KNOWN},
        lambda beta, s: (np.exp(X @ beta), s**2 * KNOWN),
    ),
    "kernel": (
        ("X @ beta", "s^2*exp(-abs(t[i] - t[j])/r) + v*(i == j)", "s, r, v > 0", "t real"),
        {"beta": BETA, "s": 1.2, "r": 0.7, "v": 0.4},
        {"X": X, "t": T},
        lambda beta, s, r, v: (X @ beta, s**2 * np.exp(-GAP / r) + v * EYE),
    ),
    "random effects": (
        ("m", "v*(g[i] == g[j]) + w*(i == j)", "m real, v, w > 0", "g in 0..oo"),
        {"m": 0.3, "v": 0.9, "w": 0.6},
        {"g": GROUP},
        lambda m, v, w: (np.full(7, m), v * (GROUP[:, None] == GROUP) + w * EYE),
    ),
    "autoregressive": (
        ("0", "s^2*rho^abs(i - j)", "s > 0, -1 < rho < 1", None),
        {"s": 1.1, "rho": -0.45},
        {"n": 7},
        lambda s, rho: (np.zeros(7), s**2 * rho**LAG),
    ),
    "banded": (
        ("m*i", "(i == j) + c*(abs(i - j) == 1)", "m real, -1 < c < 1", None),
        {"m": 0.2, "c": 0.3},
        {"n": 7},
        lambda m, c: (m * np.arange(1, 8), EYE + c * (LAG == 1)),
    ),
    "fractional": (
        ("0", "(t[i]^(2*H) + t[j]^(2*H) - abs(t[i] - t[j])^(2*H))/2 + (i == j)", "0 < H < 1", "t > 0"),
        {"H": 0.4},
        {"t": T},
        lambda H: (np.zeros(7), (T[:, None] ** (2 * H) + T ** (2 * H) - GAP ** (2 * H)) / 2 + EYE),
    ),
    "triangular": (
        ("0", "(1 - abs(i - j)/r)*(abs(i - j) < r)", "r > 0", None),
        {"r": 2.7},
        {"n": 7},
        lambda r: (np.zeros(7), np.maximum(1 - LAG / r, 0)),
    ),
    "shared": (
        ("a + a^2*t", "C[i, j] + a*exp(-abs(t[i] - t[j])^p)", "a > 0, 0 < p < 2", "t real"),
        {"a": 0.7, "p": 1.2},
        {"t": T, "C": KNOWN},
        lambda a, p: (a + a**2 * T, KNOWN + a * np.exp(-(GAP**p))),
    ),
}


@cache
def model(name):
    *declaration, varying = CASES[name][0]
    return Model.gaussian(*declaration, varying=varying)


def kl(first, second):
    (m, a), (k, b) = first, second
    logs = np.linalg.slogdet(b)[1] - np.linalg.slogdet(a)[1]
    return (np.trace(np.linalg.solve(b, a)) - len(m) + (m - k) @ np.linalg.solve(b, m - k) + logs) / 2


def metric(name, point):
    """The Hessian of the divergence, by differences."""
    law = CASES[name][3]

    def slope(**near):
        return differences(lambda **nearer: kl(law(**point), law(**nearer)), near, 4e-3)

    return differences(slope, point, 4e-3)
