"""Joint laws and mixtures, against published metrics and plain numerics."""

import re

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from laws import oracles
from laws.oracles import assert_close, assert_differ_by_a_constant
from scipy import special, stats

from jeffreys_sym import Model, UnidentifiableError, families

SCATTER = np.array([[2.0, 0.3, -0.4], [0.3, 1.0, 0.2], [-0.4, 0.2, 1.5]])


def elliptical_metric(scatter, nu):
    """In the locations, then the upper triangle of the scatter matrix. An infinite ν is the normal law."""
    size, inverse = len(scatter), np.linalg.inv(scatter)
    shrink = 1 / (nu + size + 2)
    units = [np.zeros((size, size)) for _ in range(size * (size + 1) // 2)]
    for unit, i, k in zip(units, *np.triu_indices(size), strict=True):
        unit[i, k] = unit[k, i] = 1
    changes = [inverse @ unit for unit in units]
    metric = np.zeros((size + len(units),) * 2)
    metric[:size, :size] = (1 - 2 * shrink) * inverse
    metric[size:, size:] = [
        [((1 - 2 * shrink) * np.trace(a @ b) - shrink * np.trace(a) * np.trace(b)) / 2 for a in changes]
        for b in changes
    ]
    return metric


@pytest.mark.parametrize("nu", [np.inf, 5])
@pytest.mark.parametrize("size", [2, 3])
def test_normal_and_t(size, nu):
    mean = list(sp.symbols(f"m:{size}"))
    scatter = sp.Matrix(size, size, lambda i, k: sp.Symbol(f"c{min(i, k)}{max(i, k)}"))
    X = st.MultivariateT("X", mean, scatter, nu) if nu == 5 else st.MultivariateNormal("X", mean, scatter)
    metric, numbers = Model.from_random_variable(X).fisher(), SCATTER[:size, :size]
    assert metric.closed_form
    found = metric.to_numpy()(*range(size), *numbers[np.triu_indices(size)])
    assert_close(found, elliptical_metric(numbers, nu), 1e-10)


def test_the_divergences_of_the_bivariate_normal():
    first, second = (0.2, -1, 1.1, 0.8, 0.3), (0.5, -0.6, 0.9, 1.2, -0.4)
    x, w = oracles.rule(-10, 10, 8)

    def masses(m1, m2, a, b, r):
        law = stats.multivariate_normal([m1, m2], [[a * a, r * a * b], [r * a * b, b * b]])
        return (law.pdf(np.stack(np.meshgrid(x, x), axis=-1)) * np.outer(w, w)).ravel()

    for quantity in ("i1", "i2"):
        found = getattr(families.bivariate_normal, quantity)()
        assert found.closed_form
        assert_close(
            found.to_numpy()(*first, *second), getattr(oracles, quantity)(masses(*first), masses(*second))
        )


def test_dirichlet():
    shapes = np.array([0.7, 2.0, 3.5])
    expected = np.diag(special.polygamma(1, shapes)) - special.polygamma(1, shapes.sum())
    assert_close(families.dirichlet.fisher().to_numpy()(*shapes), expected, 1e-12)


def test_trinomial():
    counts = [(j, k, 6 - j - k) for j in range(7) for k in range(7 - j)]

    def masses(p, q):
        return stats.multinomial(6, [p, q, 1 - p - q]).pmf(counts)

    model = families.trinomial
    assert_close(model.fisher().to_numpy()(0.2, 0.5, 6), oracles.metric(masses, (0.2, 0.5)))
    assert_close(model.i1().to_numpy()(0.2, 0.5, 0.3, 0.1, 6), oracles.i1(masses(0.2, 0.5), masses(0.3, 0.1)))


def test_normal_gamma():
    mu, k, a, b = 0.3, 1.7, 2.5, 0.8
    expected = np.diag([k * a / b, 1 / (2 * k**2), special.polygamma(1, a), a / b**2])
    expected[2, 3] = expected[3, 2] = -1 / b
    assert_close(families.normal_gamma.fisher().to_numpy()(mu, k, a, b), expected, 1e-12)


def test_a_line_with_both_error_variances_unknown_has_a_flat_direction():
    variances = "((v+u)*(b^2*v+w) - b^2*v^2)"
    square = "((b^2*v+w)*(x-m)^2 - 2*b*v*(x-m)*(y-a-b*m) + (v+u)*(y-a-b*m)^2)"
    model = Model(
        f"exp(-{square}/(2*{variances}))/(2*pi*sqrt({variances}))",
        "x real, y real",
        "a real, b real, m real, v > 0, u > 0, w > 0",
    )
    with pytest.raises(UnidentifiableError, match="rank 5 in 6") as caught:
        model.prior()
    names, steps = re.search(r"direction \((.*?)\) = \((.*)\)\. ", str(caught.value)).groups()
    direction = dict(zip(names.split(", "), sp.sympify(steps), strict=True))
    a, b, m, v, u, w = symbols = sp.symbols("a b m v u w")
    assert direction["db"] != 0
    for moment in (m, a + b * m, v + u, b * v, b**2 * v + w):
        assert sp.cancel(sum(moment.diff(s) * direction.get(f"d{s}", 0) for s in symbols)) == 0


MIXTURES = {
    "normal": (
        ("(w*exp(-x^2/2) + (1-w)*exp(-(x-a)^2/(2*b^2))/b)/sqrt(2*pi)", "x real"),
        lambda a, b: (oracles.cells(stats.norm(), -30, 30), oracles.cells(stats.norm(a, b), -30, 30)),
    ),
    "poisson": (
        ("(w*exp(-a)*a^k + (1-w)*exp(-b)*b^k)/k!", "k in 0..oo"),
        lambda a, b: (oracles.cells(stats.poisson(a), 0, 50), oracles.cells(stats.poisson(b), 0, 50)),
    ),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_a_mixture_falls_back_to_exact_integrals(name):
    declaration, components = MIXTURES[name]
    model, points = Model(*declaration, "0 < w < 1, a > 0, b > 0"), [(0.3, 1.0, 3.0), (0.6, 2.5, 0.7)]

    def masses(w, a, b):
        return np.array([w, 1 - w]) @ components(a, b)

    prior = model.prior()
    assert not prior.closed_form
    assert_close(model.fisher().to_numpy()(*points[0]), oracles.metric(masses, points[0]))
    found = prior.log().to_numpy()(*np.transpose(points))
    assert_differ_by_a_constant(found, [oracles.log_prior(masses, point) for point in points], 1e-7)
