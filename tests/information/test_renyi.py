"""Rényi's divergence, against quadrature of its definition."""

import numpy as np
import pytest
from scipy import integrate, stats

import jeffreys_sym as js
from jeffreys_sym import families as F


def by_quadrature(p, q, order):
    def integrand(x):
        return np.exp(order * p.logpdf(x) + (1 - order) * q.logpdf(x))

    return np.log(integrate.quad(integrand, *np.clip(p.support(), -80, 80), limit=200)[0]) / (order - 1)


@pytest.mark.parametrize(
    ("law", "point", "p", "q"),
    [
        (F.normal, (0.3, 1, 1, 2), stats.norm(0.3, 1), stats.norm(1, 2)),
        (F.gamma, (3, 2, 2, 1), stats.gamma(3, scale=0.5), stats.gamma(2)),
        (F.logistic, (0.3, 1, 1, 2), stats.logistic(0.3, 1), stats.logistic(1, 2)),
    ],
)
def test_a_named_order(law, point, p, q):
    divergence = law.renyi("r").to_numpy()
    for order in (0.3, 1.7):
        assert divergence(*point, order) == pytest.approx(by_quadrature(p, q, order))
    assert divergence(*point, 1) == pytest.approx(law.kl().to_numpy()(*point))


def test_it_is_infinite_where_the_other_tail_is_too_light():
    assert F.normal.renyi(2).to_numpy()(0, 2, 0, 1) == np.inf


def test_supports_that_differ():
    divergence = js.Model("1/a", "0 < x < a", "a > 0").renyi("r").to_numpy()
    np.testing.assert_allclose(divergence(2, 1, [0.25, 1, 2]), [np.log(2) / 3, np.inf, np.inf])
    assert divergence(1, 2, 3) == pytest.approx(np.log(2))
    shifted = js.Model("1", "a < x < a + 1", "a real").renyi(0.5).to_numpy()
    np.testing.assert_allclose(shifted(0, [0.5, -3]), [2 * np.log(2), np.inf])


def test_it_adds_over_observations():
    one = (2**1.5 / 3**0.5 - 1.5 * 2 + 0.5 * 3) / 0.5
    assert F.poisson.repeated(4).renyi(1.5).to_numpy()(2, 3) == pytest.approx(4 * one)


def test_jointly_normal_observations():
    law, t = js.Model.gaussian("a*t", "s^2*(i == j)", "a real, s > 0", varying="t real"), np.array([1.0, 2.0])
    expected = sum(by_quadrature(stats.norm(0.3 * own, 1), stats.norm(own, 2), 0.3) for own in t)
    assert law.renyi(0.3).to_numpy()(0.3, 1, 1, 2, t) == pytest.approx(expected)


@pytest.mark.parametrize("order", [0, -1, "oo", "alpha", "x", "r - 1"])
def test_a_bad_order(order):
    with pytest.raises(js.InputError, match="order"):
        F.gamma.renyi(order)
