"""The inverse and the determinant of a metric, scores, the Cramér–Rao bound and the scalar curvature."""

import numpy as np
import pytest
from scipy import stats

import jeffreys_sym as js

F = js.families


@pytest.mark.parametrize(
    ("model", "point", "expected"),
    [
        (lambda: F.normal, (0.3, 2), -1),
        (lambda: F.cauchy, (0.3, 2), -4),
        (lambda: F.weibull, (0.3, 2), -12 / np.pi**2),
        (lambda: F.normal.reparametrize("a = mu/sigma^2, b = 1/sigma^2"), (0.3, 2), -1),
        (lambda: F.normal.repeated(5), (0.3, 2), -1 / 5),
        (lambda: F.poisson, (2,), 0),
        (
            lambda: js.Model(
                "a^x*b^y*(1 - a - b)^(1 - x - y)", "x in 0..1, y in 0..1-x", "a > 0, b > 0, a + b < 1"
            ),
            (0.3, 0.2),
            0.5,
        ),
    ],
)
def test_curvature(model, point, expected):
    assert model().curvature().to_numpy()(*point) == pytest.approx(expected)


def curvature_by_differences(metric, point, step=2e-3):
    """Twice Gauss's curvature, by Brioschi's formula."""
    (u, v), offsets = point, np.array([-step, 0, step])
    grid = metric(u + offsets[:, None], v + offsets)
    g, by_u, by_v = grid[1, 1], (grid[2, 1] - grid[0, 1]) / (2 * step), (grid[1, 2] - grid[1, 0]) / (2 * step)
    mixed = (grid[2, 2] - grid[2, 0] - grid[0, 2] + grid[0, 0])[0, 1] / 4
    corner = (
        mixed - (grid[1, 2] + grid[1, 0] - 2 * g)[0, 0] / 2 - (grid[2, 1] + grid[0, 1] - 2 * g)[1, 1] / 2
    ) / step**2
    first = [
        [corner, by_u[0, 0] / 2, by_u[0, 1] - by_v[0, 0] / 2],
        [by_v[0, 1] - by_u[1, 1] / 2, *g[0]],
        [by_v[1, 1] / 2, *g[1]],
    ]
    second = [[0, by_v[0, 0] / 2, by_u[1, 1] / 2], [by_v[0, 0] / 2, *g[0]], [by_u[1, 1] / 2, *g[1]]]
    return 2 * (np.linalg.det(first) - np.linalg.det(second)) / np.linalg.det(g) ** 2


@pytest.mark.parametrize(
    ("family", "point"), [("gamma", (1.7, 2)), ("beta", (1.7, 2)), ("negative_binomial", (1.7, 0.4))]
)
def test_a_curvature_that_varies(family, point):
    model = getattr(F, family)
    expected = curvature_by_differences(model.fisher().to_numpy(), point)
    assert model.curvature().to_numpy()(*point) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("family", "point"),
    [("gamma", (1.7, 2)), ("generalized_extreme_value", (0.3, 2, 0.2)), ("negative_binomial", (1.7, 0.4))],
)
def test_inverse_and_determinant(family, point):
    metric = getattr(F, family).fisher()
    values = metric.to_numpy()(*point)
    assert metric.inverse().to_numpy()(*point) == pytest.approx(np.linalg.inv(values), rel=1e-8)
    assert metric.det().to_numpy()(*point) == pytest.approx(np.linalg.det(values), rel=1e-8)


def test_the_bound_for_a_mean_is_the_variance():
    assert F.gamma.cramer_rao("alpha/beta").to_numpy()(1.7, 2) == pytest.approx(
        stats.gamma(1.7, scale=0.5).var()
    )


def test_the_scores_are_the_slopes_of_the_log_density():
    scores, point, x = F.gamma.scores(), np.array([1.7, 2.0]), 0.6
    slopes = [
        np.diff([stats.gamma.logpdf(x, a, scale=1 / b) for a, b in (point - step, point + step)])[0] / 2e-6
        for step in 1e-6 * np.eye(2)
    ]
    assert scores.to_numpy()(alpha=1.7, beta=2.0, x=x).ravel() == pytest.approx(slopes, rel=1e-7)


def test_the_scores_have_the_mean_zero_and_the_metric_as_their_variance():
    scores = F.gamma.scores()
    assert F.gamma.expect(scores).to_numpy()(1.7, 2).ravel() == pytest.approx([0, 0])
    variance = F.gamma.expect(scores.expr * scores.expr.T)
    assert variance.to_numpy()(1.7, 2) == pytest.approx(F.gamma.fisher().to_numpy()(1.7, 2))


def test_only_a_square_matrix_has_an_inverse():
    with pytest.raises(js.InputError, match="matrix"):
        F.gamma.prior().inverse()
