"""The posteriors against published values, and against integrals done directly in the data's own units."""

from functools import partial

import numpy as np
import pytest
from scipy import integrate, special, stats

from jeffreys_sym import lines
from jeffreys_sym.lines.smooth import Smooth

# These posteriors believe the errors. test_scatter.py has those that infer the scatter.
fit_line = partial(lines.fit_line, scatter=0)

X = np.array([0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4])
Y = np.array([5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5])
YORK_SX = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1]) ** -0.5
YORK_SY = np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]) ** -0.5
LEVELS = np.array([0.001, 0.025, 0.3, 0.5, 0.9, 0.999])


def noisy(count, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.normal(2, 1, count)
    return true + 0.8 * rng.normal(size=count), 1 + 0.7 * true + 0.6 * rng.normal(size=count)


def second_moments(x, y, theta):
    """Jaynes' S(θ), and T = S(θ + π/2)."""
    (xx, xy), (_, yy) = np.cov(x, y, bias=True)
    across = xx * np.sin(theta) ** 2 - 2 * xy * np.sin(theta) * np.cos(theta) + yy * np.cos(theta) ** 2
    return across, xx + yy - across


def angle_cdf(log_density, angles):
    grid = np.linspace(-np.pi / 2, np.pi / 2, 40001)
    logs = log_density(grid)
    cdf = integrate.cumulative_simpson(np.exp(logs - logs.max()), x=grid, initial=0)
    return np.interp(angles, grid, cdf / cdf[-1])


def ratio_cdf(x, y, ratio, true_points, slopes):
    half = (len(x) - 1) / 2

    def log_density(theta):
        s, t = second_moments(x, y / ratio, theta)
        if true_points == "flat":
            return -half * np.log(s)
        return -half * np.log(s * t) + np.log(special.betainc(half, half, t / (s + t)))

    return angle_cdf(log_density, np.arctan(slopes / ratio))


@pytest.mark.parametrize(
    ("options", "interval"),
    [
        ({"ratio": 1}, (-0.649178, -0.450249)),
        ({"ratio": 1, "true_points": "flat"}, (-0.647992, -0.451253)),
        ({"ratio": np.inf}, (-0.636721, -0.442433)),
    ],
)
def test_pearsons_data(options, interval):
    assert fit_line(X, Y, **options).slope.interval(0.95) == pytest.approx(interval, abs=1e-6)


def test_pearsons_median():
    assert fit_line(X, Y, ratio=1).slope.median() == pytest.approx(-0.545561, abs=1e-6)


def test_yorks_weights():
    slope = fit_line(X, Y, sx=YORK_SX, sy=YORK_SY).slope
    low, high = slope.interval(0.6827)
    assert slope.median() == pytest.approx(-0.4805, abs=0.015)
    assert (high - low) / 2 == pytest.approx(0.057, abs=0.002)


@pytest.mark.parametrize("true_points", ["gaussian", "flat"])
@pytest.mark.parametrize("count", [3, 4, 12, 150])
def test_ratio_formula(count, true_points):
    x, y = noisy(count)
    slopes = fit_line(x, y, ratio=0.75, true_points=true_points).slope.ppf(LEVELS)
    np.testing.assert_allclose(ratio_cdf(x, y, 0.75, true_points, slopes), LEVELS, atol=2e-6)


@pytest.mark.parametrize("true_points", ["gaussian", "flat"])
@pytest.mark.parametrize("count", [3, 12, 150, 1500])
@pytest.mark.parametrize("size", [0.5, 1, 4])
def test_known_errors_formula(count, size, true_points):
    x, y = noisy(count)
    sx, sy, corr, half = 0.8 * size, 0.6 * size, 0.4, (count - 1) / 2
    unit = sy * np.sqrt(1 - corr**2)

    def log_density(theta):
        s, t = second_moments(x / sx, (y - corr * sy / sx * x) / unit, theta)
        z = count * t / 2
        series = np.log(special.hyp1f1(1, half + 1, np.minimum(z, half))) - z - special.gammaln(half + 1)
        whole = np.log(special.gammainc(half, np.maximum(z, half))) - half * np.log(z)
        spread = np.where(z < half, series, whole)
        return -count * s / 2 + (spread if true_points == "gaussian" else 0)

    slopes = fit_line(x, y, sx=sx, sy=sy, corr=corr, true_points=true_points).slope.ppf(LEVELS)
    found = angle_cdf(log_density, np.arctan((slopes * sx - corr * sy) / unit))
    np.testing.assert_allclose(found, LEVELS, atol=1e-5)


@pytest.mark.parametrize("count", [3, 25])
def test_unknown_ratio_is_the_average_over_ratios(count):
    x, y = noisy(count)
    slopes = fit_line(x, y).slope.ppf(LEVELS)
    nodes, weights = np.polynomial.legendre.leggauss(30)
    ratios = np.tan(np.pi / 4 * (1 + nodes)) * y.std() / x.std()
    each = [fit_line(x, y, ratio=ratio).slope.cdf(slopes) for ratio in ratios]
    np.testing.assert_allclose(weights / 2 @ each, LEVELS, atol=2e-6)


def test_unknown_ratio_keeps_spanning_the_regressions():
    x, y = noisy(200_000)
    (xx, xy), (_, yy) = np.cov(x, y)
    fit = fit_line(x, y)
    assert fit.slope.interval(0.95) == pytest.approx((xy / xx, yy / xy), rel=0.01)
    assert "do not identify" in " ".join(repr(fit).split())


@pytest.mark.parametrize("count", [3, 10, 5000])
def test_errors_in_y_only_give_least_squares(count):
    x, y = noisy(count)
    fit, line = fit_line(x, y, ratio=np.inf), stats.linregress(x, y)
    t = stats.t(count - 2)
    np.testing.assert_allclose(fit.slope.ppf(LEVELS), line.slope + line.stderr * t.ppf(LEVELS), rtol=1e-7)
    assert fit.slope.pdf(0.4) == pytest.approx(t.pdf((0.4 - line.slope) / line.stderr) / line.stderr)
    for place in (0, x.mean(), 3.5, -400, 1e12):
        for measured in (False, True):
            scale = line.stderr * np.sqrt(x.var() * (1 + count * measured) + (place - x.mean()) ** 2)
            values = line.intercept + line.slope * place + scale * t.ppf(LEVELS)
            height = fit.predict(place, measured)
            np.testing.assert_allclose(height.cdf(values), LEVELS, atol=1e-7)
            np.testing.assert_allclose(height.pdf(values) * scale, t.pdf(t.ppf(LEVELS)), rtol=1e-4)
            np.testing.assert_allclose(height.ppf(LEVELS), values, rtol=1e-4, atol=1e-6 * scale)


@pytest.mark.parametrize("true_points", ["gaussian", "flat"])
def test_exact_x_gives_weighted_least_squares(true_points):
    fit = fit_line(X, Y, sx=0, sy=YORK_SY, true_points=true_points)
    estimates, covariance = np.polyfit(X, Y, 1, w=1 / YORK_SY, cov="unscaled")
    expected = estimates[:, None] + np.sqrt(np.diag(covariance))[:, None] * stats.norm.ppf(LEVELS)
    np.testing.assert_allclose([fit.slope.ppf(LEVELS), fit.intercept.ppf(LEVELS)], expected, rtol=1e-6)


def test_per_point_errors_against_full_matrices():
    corr = np.linspace(-0.5, 0.7, 10)
    sx, sy, points = 3 * YORK_SX, YORK_SY, np.column_stack([X, Y])

    def covariance(sx, sy, corr):
        return np.moveaxis(np.array([[sx**2, corr * sx * sy], [corr * sx * sy, sy**2]]), (0, 1), (-2, -1))

    typical = covariance(*map(np.median, (sx, sy, corr)))
    theta, v = np.linspace(-1.5, 0.5, 500)[:, None], np.linspace(0.5, 13, 60)
    line = np.stack([np.cos(theta), np.sin(theta)], axis=-1) @ np.linalg.cholesky(typical).T
    spread = np.expm1(v)[:, None, None] * line[..., None] * line[..., None, :]
    precisions = np.linalg.inv(spread[:, :, None] + covariance(sx, sy, corr))
    uncertainty = np.linalg.inv(precisions.sum(axis=2))
    centre = np.einsum("tvij,tvnjk,nk->tvi", uncertainty, precisions, points)
    misses = points - centre[:, :, None]
    logs = np.log(np.linalg.det(precisions)).sum(axis=2) + np.log(np.linalg.det(uncertainty))
    weights = special.softmax((logs - np.einsum("tvni,tvnij,tvnj->tv", misses, precisions, misses)) / 2)

    def cdf(slopes, noise, place, values):
        tilt = np.stack(np.broadcast_arrays(-slopes, 1), axis=-1)
        sd = np.sqrt(noise + np.einsum("...i,...ij,...j->...", tilt, uncertainty, tilt))
        mean = centre[..., 1] + slopes * (place - centre[..., 0])
        return [(weights * special.ndtr((value - mean) / sd)).sum() for value in values]

    fit = fit_line(X, Y, sx=sx, sy=sy, corr=corr)
    found = cdf(line[..., 1] / line[..., 0], 0, 0, fit.intercept.ppf(LEVELS))
    np.testing.assert_allclose(found, LEVELS, atol=1e-6)
    new = spread + covariance(1.5, 0.2, 0.3)
    values = fit.predict(9, measured=True, sx=1.5, sy=0.2, corr=0.3).ppf(LEVELS)
    found = cdf(new[..., 0, 1] / new[..., 0, 0], np.linalg.det(new) / new[..., 0, 0], 9, values)
    np.testing.assert_allclose(found, LEVELS, atol=1e-6)


@pytest.mark.parametrize("ratio", [0.75, 0.05, None])
def test_heights_against_weighted_draws_of_all_parameters(ratio):
    x, y = noisy(8)
    rng, count, draws = np.random.default_rng(5), len(x), 200_000
    psi = (np.arange(40) + 0.5) * np.pi / 80
    ratios = np.full((1, 1), ratio) if ratio else np.tan(psi)[:, None] * y.std() / x.std()
    shape = (len(ratios), draws // len(ratios))
    # The slope is drawn from a Cauchy law, and reweighted.
    slopes = 0.5 + np.tan(np.pi * ((np.arange(shape[1]) + rng.random(shape)) / shape[1] - 0.5))
    theta = np.arctan(slopes / ratios)
    s, t = np.moveaxis(
        [second_moments(x, y / r, row) for r, row in zip(ratios[:, 0], theta, strict=True)], 1, 0
    )
    across, along = count * np.array([s, t]) / rng.chisquare(count - 1, (2, *shape))
    weights = (s * t) ** ((1 - count) / 2) * (along > across) * np.cos(theta) ** 2 * (1 + (slopes - 0.5) ** 2)
    weights /= weights.sum(axis=1, keepdims=True) * len(ratios)
    xx = along * np.cos(theta) ** 2 + across * np.sin(theta) ** 2
    regression = (along - across) * np.sin(theta) * np.cos(theta) / xx * ratios
    laws = {
        False: (slopes, ratios * np.sqrt(across / count) / np.cos(theta)),
        True: (regression, ratios * np.sqrt(along * across / xx * (1 + 1 / count))),
    }
    fit = fit_line(x, y, ratio=ratio)
    for measured, (slope, sd) in laws.items():
        for place in (x.mean(), 6):
            values = fit.predict(place, measured).ppf(LEVELS) - y.mean()
            found = [(weights * special.ndtr((v - slope * (place - x.mean())) / sd)).sum() for v in values]
            np.testing.assert_allclose(found, LEVELS, atol=2e-3)


@pytest.mark.parametrize("true_points", ["gaussian", "flat"])
def test_many_points_with_nearly_equal_errors_agree_with_their_moments(true_points):
    x, y = noisy(10_000)
    sx = np.append(0.8 + 1e-12, np.full(len(x) - 1, 0.8))
    each, shared = (fit_line(x, y, sx=error, sy=0.6, true_points=true_points) for error in (sx, 0.8))
    for name in ("slope", "intercept"):
        np.testing.assert_allclose(getattr(each, name).ppf(LEVELS), getattr(shared, name).ppf(LEVELS), 1e-8)


def brute_force_cdf(x, y, sx, sy, corr, slopes, spreads):
    """Full 2×2 matrices on a grid that is fine near both axes, and near the slopes asked for."""
    sx, sy, corr = np.broadcast_arrays(sx, sy, corr)
    ux, uy, r = np.median(sx[sx > 0]), np.median(sy[sy > 0]), np.median(corr)
    lean, rise = r * uy, uy * np.sqrt(1 - r * r)
    asked, level = np.arctan((slopes * ux - lean) / rise), np.arctan(-lean / rise)
    near = np.geomspace(1e-9, 1, 500)
    grids = [centre + sign * near for centre in (level, np.pi / 2, np.median(asked)) for sign in (-1, 1)]
    theta = (np.concatenate([*grids, np.linspace(1e-4, np.pi - 1e-4, 3000)]) + np.pi / 2) % np.pi - np.pi / 2
    theta = np.unique(np.concatenate([theta, asked]))
    dx, dy = (d[:, None] for d in (ux * np.cos(theta), lean * np.cos(theta) + rise * np.sin(theta)))
    logs = []
    for spread in spreads:
        xx, xy, yy = sx**2 + spread * dx**2, corr * sx * sy + spread * dx * dy, sy**2 + spread * dy**2
        across = (sx * dy) ** 2 - 2 * corr * sx * sy * dx * dy + (sy * dx) ** 2
        det = (sx * sy) ** 2 * (1 - corr**2) + spread * across
        # In the basis of the line and its normal, where the sums do not cancel.
        u, v = dx * x + dy * y, dx * y - dy * x
        uu = across / det
        uv = (dx * dy * (sx**2 - sy**2) - (dx**2 - dy**2) * corr * sx * sy) / det
        vv = (dx**2 * xx + 2 * dx * dy * xy + dy**2 * yy) / det
        u, v, v0 = u - u.mean(axis=1, keepdims=True), v, (vv * v).sum(axis=1) / vv.sum(axis=1)
        v, size = v - v0[:, None], (dx**2 + dy**2)[:, 0] ** 2
        p, q, s = uu.sum(axis=1), uv.sum(axis=1), vv.sum(axis=1)
        f, g = (uu * u + uv * v).sum(axis=1), (uv * u + vv * v).sum(axis=1)
        misfit = (uu * u * u + 2 * uv * u * v + vv * v * v).sum(axis=1)
        misfit -= (s * f * f - 2 * q * f * g + p * g * g) / (p * s - q * q)
        logs.append(-(misfit / size + np.log(det).sum(axis=1) + np.log((p * s - q * q) / size)) / 2)
    density = spreads / (1 + spreads) @ np.exp(logs - np.max(logs))
    cdf = integrate.cumulative_trapezoid(density, theta, initial=0)
    return np.interp(asked, theta, cdf / cdf[-1])


LEVEL = [-2, -1, 3, 0, 1, 2], [1.6, 0.9, 0.2, 1, 1, 1]
DEGENERATE = {
    "one exact y": (*LEVEL, 0.3, [0.3] * 5 + [0], 0),
    "nearly exact ties": (*LEVEL, 0.3, [0.3] * 3 + [1e-5] * 3, 0),
    "a spike far from the peak": (
        [-2, -1, 3, 0, 1, 2],
        [2.4, 1.6, -0.3, 1, 1, 1],
        0.3,
        [0.3] * 3 + [1e-7] * 3,
        0,
    ),
    "nearly exact vertical ties": (*LEVEL[::-1], [0.3] * 3 + [1e-5] * 3, 0.3, 0),
    "exact x or exact y": (X, Y, [0, 0.3] * 5, [0.3, 0] * 5, 0),
    "a pinned point": (X, Y, [1e-4] + [0.3] * 9, [1e-4] + [0.3] * 9, 0),
    "duplicates": ([0, 0, 1, 1], [0, 0, 1, 1], [0.1, 0.2, 0.3, 0.2], 0.2, 0),
    "one place": ([1, 1, 1], [2, 2, 2], 0.1, [0.1, 0.2, 0.4], 0),
    "vertical": ([1, 1, 1], [0, 1, 2], [0.1, 0.2, 0.4], 0.2, 0),
    "an outlier": ([*X, 4], [*Y, 300], np.linspace(0.2, 0.5, 11), 0.3, 0),
    "correlation near 1": (X, -Y, np.linspace(0.2, 0.5, 10), 0.3, 0.9999),
    "equal errors, correlation near -1": (X, Y, 0.3, 0.3, -0.9999),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_data_against_brute_force(name):
    x, y, sx, sy, corr = (np.array(part, dtype=float) for part in DEGENERATE[name])
    slopes = fit_line(x, y, sx=sx, sy=sy, corr=corr).slope.ppf(LEVELS)
    found = brute_force_cdf(x, y, sx + 0 * x, sy, corr, slopes, np.exp(np.arange(-14, 30, 0.3)))
    np.testing.assert_allclose(found, LEVELS, atol=3e-4)


def test_a_posterior_that_is_far_from_that_of_flat_true_points():
    rng = np.random.default_rng(91)
    sx, sy = 1.6 * np.exp(rng.normal(size=100) / 2), 0.35 * np.exp(rng.normal(size=100) / 2)
    sx[::3] = 0
    true = 0.1 * rng.normal(size=100)
    x, y = true + 0.3 * sx * rng.normal(size=100), 0.3 * sy * rng.normal(size=100)
    slopes = fit_line(x, y, sx=sx, sy=sy).slope.ppf(LEVELS)
    found = brute_force_cdf(x, y, sx, sy, 0, slopes, np.exp(np.arange(-10, 2, 0.15)))
    np.testing.assert_allclose(found, LEVELS, atol=3e-4)


@pytest.mark.parametrize("true_points", ["gaussian", "flat"])
def test_heights_where_the_lines_turn_about_a_distant_exact_point(true_points):
    x, y = [0, -0.004, 0.2], [50, -0.01, -0.02]
    fit = fit_line(x, y, sx=[0, 0.09, 0.18], sy=[0.04, 0.02, 0.02], true_points=true_points)
    draws = fit.sample(400_000, 0)
    below = (draws.intercept + 0.07 * draws.slope)[:, None] < fit.predict(0.07).ppf(LEVELS)
    np.testing.assert_allclose(below.mean(axis=0), LEVELS, atol=2.5e-3)


def test_a_measurement_far_away_follows_the_law_of_the_spread():
    """With y all but exact the new y is x times cov(x, y)/var(x), where only the spread is in doubt."""
    rng, count, slope, sx = np.random.default_rng(1), 60, 1000.0, 1e-5
    true = 0.02 * rng.normal(size=count)
    x, y = true + sx * rng.normal(size=count), slope * true
    fit = fit_line(x, y, sx=sx, sy=1e-6)
    # Then 1/β is normal, and var(y) has an inverse gamma law, independently.
    inverse = np.cov(x, y)[0, 1] / y.var(ddof=1) + sx / np.sqrt(count * y.var()) * rng.normal(size=10**6)
    variance = count * y.var() / rng.chisquare(count - 1, 10**6)
    regression = inverse * variance / (inverse**2 * variance + 0.03**2)
    values = fit.predict(1e4, measured=True, sx=0.03, sy=1e-6).ppf(LEVELS)
    found = (regression[:, None] < values / 1e4).mean(axis=0)
    np.testing.assert_allclose(found, LEVELS, atol=2e-3)


def test_a_polynomial_stands_only_for_a_smooth_function():
    assert Smooth.fitted(np.abs, -1, 2) is None
    values = Smooth.fitted(np.exp, -1, 2).or_else(np.sin, np.array([0.3, 2.5]))
    np.testing.assert_allclose(values, [np.exp(0.3), np.sin(2.5)], rtol=1e-13)
