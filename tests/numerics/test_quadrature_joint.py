"""Integrals over several variables, against metrics that are known in closed form."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import special
from sympy import Abs, S, exp, factorial, gamma, log, oo, pi, sqrt

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.numerics.quadrature import means, negative_at, score_products

x, y, z, a, b, c, d, nu = sp.symbols("x y z a b c d nu")
PLANE, SPACE = Domain((Range(x), Range(y))), Domain((Range(x), Range(y), Range(z)))


def metric(density, over, values, known=None):
    points = {symbol: np.array([value], dtype=float) for symbol, value in (values | (known or {})).items()}
    found = score_products(density, list(values), over, points)
    assert found.converged.all()
    assert found.value[0, 0, 0] == pytest.approx(1, abs=1e-7)
    return found.value[0, 1:, 1:]


def assert_same_metric(found, expected):
    sizes = np.sqrt(np.diag(expected))
    np.testing.assert_allclose(found / np.outer(sizes, sizes), expected / np.outer(sizes, sizes), atol=2e-7)


@pytest.mark.parametrize("degrees", [None, 1, 6])
def test_trivariate_normal_and_t(degrees):
    pairs = [(i, k) for i in range(3) for k in range(i, 3)]
    entries, centre = sp.symbols("s:6"), sp.Matrix([a, b, c])
    scatter = sp.Matrix(3, 3, lambda i, k: entries[pairs.index((min(i, k), max(i, k)))])
    offset = sp.Matrix([x, y, z]) - centre
    form = (offset.T * scatter.adjugate() * offset)[0] / scatter.det()
    if degrees is None:
        density, first, second = exp(-form / 2) / sqrt((2 * pi) ** 3 * scatter.det()), 1, 0
    else:
        density = gamma((nu + 3) / 2) / gamma(nu / 2) / sqrt((nu * pi) ** 3 * scatter.det())
        density, first, second = (
            density * (1 + form / nu) ** (-(nu + 3) / 2),
            1 - 2 / (degrees + 5),
            1 / (degrees + 5),
        )
    numbers = np.array([[1e-4, 0.4, 0.02], [0.4, 2500, 110], [0.02, 110, 9]])
    values = dict(zip([a, b, c, *entries], [1e3, -50, 2, *(numbers[pair] for pair in pairs)], strict=True))
    inverse = np.linalg.inv(numbers)
    moves = [inverse @ np.array(scatter.diff(entry), dtype=float) for entry in entries]
    expected = np.zeros((9, 9))
    expected[:3, :3] = first * inverse
    expected[3:, 3:] = [
        [(first * np.trace(p @ q) - second * p.trace() * q.trace()) / 2 for p in moves] for q in moves
    ]
    assert_same_metric(metric(density, SPACE, values, {nu: degrees or 0}), expected)


@pytest.mark.parametrize("shapes", [(2, 3, 1.5, 4), (0.3, 0.2, 0.4, 0.5), (300, 2, 0.5, 80)])
@pytest.mark.parametrize("implicit", [False, True])
def test_dirichlet(shapes, implicit):
    density = x ** (a - 1) * y ** (b - 1) * z ** (c - 1) * (1 - x - y - z) ** (d - 1)
    density *= gamma(a + b + c + d) / (gamma(a) * gamma(b) * gamma(c) * gamma(d))
    over = Domain((Range(z, S.Zero, 1 - x - y), Range(x, S.Zero, S.One), Range(y, S.Zero, 1 - x)))
    if implicit:
        over = Domain(tuple(Range(v, S.Zero) for v in (x, y, z)), (1 - x - y - z,))
    expected = np.diag(special.polygamma(1, shapes)) - special.polygamma(1, sum(shapes))
    assert_same_metric(metric(density, over, dict(zip((a, b, c, d), shapes, strict=True))), expected)


def test_multinomial():
    rest = nu - x - y - z
    density = factorial(nu) * a**x * b**y * c**z * (1 - a - b - c) ** rest
    density /= factorial(x) * factorial(y) * factorial(z) * factorial(rest)
    over = Domain(
        (Range(x, S.Zero, nu, True), Range(y, S.Zero, nu - x, True), Range(z, S.Zero, nu - x - y, True))
    )
    found = metric(density, over, {a: 0.2, b: 0.3, c: 0.1}, {nu: 40})
    assert_same_metric(found, 40 * (np.diag([5, 1 / 0.3, 10]) + 2.5))


def test_normal_gamma():
    density = y ** (a - 1) * exp(-y) / gamma(a) * sqrt(c * y / (2 * pi)) * exp(-c * y * (x - b) ** 2 / 2)
    found = metric(density, Domain((Range(x), Range(y, S.Zero))), {a: 0.7, b: 40, c: 3})
    assert_same_metric(found, np.diag([special.polygamma(1, 0.7), 2.1, 1 / 18]))


def test_a_count_and_two_measurements():
    density = exp(-y) * y**x / factorial(x) * y ** (a - 1) * exp(-y) / gamma(a)
    density *= exp(-((z - b * x) ** 2) / 2) / sqrt(2 * pi)
    over = Domain((Range(y, S.Zero), Range(z), Range(x, S.Zero, oo, True)))
    assert_same_metric(metric(density, over, {a: 2, b: 1.5}), np.diag([special.polygamma(1, 2), 8]))


def test_corners_and_curved_ridges():
    corners = exp(-Abs(x - a) - Abs(y - b * x)) / 4
    assert_same_metric(metric(corners, PLANE, {a: 1, b: 3}), np.diag([1, 3.0]))
    ridge = exp(-((x - a) ** 2) / 2 - (y - b * x**2) ** 2 / 2) / (2 * pi)
    assert_same_metric(metric(ridge, PLANE, {a: 1, b: 3}), np.diag([1, 10.0]))


def test_separate_peaks_are_both_found():
    density = a * exp(-(x**2) - y**2 - x * y) + (1 - a) * exp(
        -((x - 80) ** 2) - (y + 9) ** 2 - (x - 80) * (y + 9)
    )
    assert_same_metric(metric(density * sqrt(3) / (2 * pi), PLANE, {a: 0.3}), np.array([[1 / 0.21]]))


def test_a_curved_constraint():
    found = means(1 / pi, [S.One, x**2], PLANE.where([1 - x**2 - y**2]), {})
    assert found.converged.all()
    np.testing.assert_allclose(found.value, [[1, 0.25]], rtol=1e-6)


def test_many_independent_variables():
    v = sp.symbols("v:6")
    density = exp(-sum((each - a) ** 2 for each in v) / (2 * b**2)) / (2 * pi * b**2) ** 3
    over = Domain(tuple(map(Range, v)))
    assert_same_metric(metric(density, over, {a: 1, b: 3}), np.diag([6 / 9, 12 / 9]))
    moved = density.subs(a, c)
    multipliers = [v[0] * v[1] + v[2] ** 2, log(density / moved), sqrt(moved / density)]
    found = means(density, multipliers, over, {a: np.ones(1), b: np.full(1, 3.0), c: np.full(1, 3.0)})
    assert found.converged.all()
    np.testing.assert_allclose(found.value, [[11, 4 / 3, np.exp(-1 / 3)]], rtol=1e-9)


@pytest.mark.parametrize(
    "integrand", [1 / (1 + x**2 + y**2), exp(-((x - y) ** 2)), exp(-Abs(x * y))], ids=str
)
def test_divergence_in_the_plane(integrand):
    assert not means(integrand, [S.One], PLANE, {}).converged.any()


def test_too_many_linked_variables_are_unconverged():
    v = sp.symbols("v:6")
    chain = exp(-(v[0] ** 2) - sum((v[i] - v[i + 1]) ** 2 for i in range(5)))
    assert not means(chain, [S.One], Domain(tuple(map(Range, v))), {}).converged.any()


def test_negative_at_in_the_plane():
    square = Domain((Range(x, S.Zero, S.One), Range(y, S.Zero, S.One)))
    copula = 1 + a * (1 - 2 * x) * (1 - 2 * y)
    assert negative_at(copula, square, {a: np.array([-1, 0.5, 1])}) is None
    place = negative_at(copula, square, {a: np.array([0.5, 1.1])})
    assert copula.subs(place) < 0


@pytest.mark.parametrize("power", [0.5, 0.75])
def test_a_cusp_inside_the_range(power):
    slopes = np.array([0.37, -0.6, 0.9])
    plane = Domain((Range(x), Range(y)))
    found = means(exp(-((x**2 - 2 * a * x * y + y**2) ** sp.Rational(power))), [1], plane, {a: slopes})
    expected = np.pi * math.gamma(1 / power + 1) / np.sqrt(1 - slopes**2)
    np.testing.assert_allclose(found.value[:, 0], expected, rtol=1e-7)
