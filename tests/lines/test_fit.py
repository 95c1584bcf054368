"""What holds in every mode, and bad input."""

import pickle
import re

import numpy as np
import pytest
from scipy import stats

from jeffreys_sym.errors import InputError
from jeffreys_sym.lines import fit_line

RNG = np.random.default_rng(3)
TRUE = RNG.normal(1, 1.5, 12)
X, Y = TRUE + 0.6 * RNG.normal(size=12), 2 - 0.8 * TRUE + 0.5 * RNG.normal(size=12)
EACH = {"sx": RNG.uniform(0.2, 1, 12), "sy": RNG.uniform(0.2, 1, 12), "corr": RNG.uniform(-0.6, 0.6, 12)}
ERRORS = {
    "ratio": {"ratio": 0.8},
    "ratio 0": {"ratio": 0.0},
    "ratio inf": {"ratio": np.inf},
    "neither": {},
    "scalar": {"sx": 0.6, "sy": 0.5, "corr": 0.3},
    "per point": EACH,
    "per point, no scatter": EACH | {"scatter": 0},
    "scalar, no scatter": {"sx": 0.6, "sy": 0.5, "corr": 0.3, "scatter": 0},
    "exact y": {"sx": EACH["sx"], "sy": 0.0},
    "some exact x": {"sx": EACH["sx"] * (np.arange(12) % 3 > 0), "sy": 0.5},
}
LEVELS = np.array([0.01, 0.25, 0.5, 0.95])


@pytest.fixture(params=[(e, p) for e in ERRORS for p in ("gaussian", "flat")], ids=" ".join)
def options(request):
    return ERRORS[request.param[0]] | {"true_points": request.param[1]}


def rescaled(options, x_unit, y_unit):
    factors = {
        "ratio": abs(y_unit / x_unit),
        "sx": abs(x_unit),
        "sy": abs(y_unit),
        "corr": np.sign(x_unit * y_unit),
    }
    return {key: value * factors[key] if key in factors else value for key, value in options.items()}


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1e12), (-3.0, 0.2)])
def test_follows_shifts_and_units(options, x_unit, y_unit):
    fit = fit_line(X, Y, **options)
    moved = fit_line((X + 40) * x_unit, (Y - 7) * y_unit, **rescaled(options, x_unit, y_unit))
    found = moved.slope.cdf(fit.slope.ppf(LEVELS) * y_unit / x_unit)
    np.testing.assert_allclose(found, LEVELS if x_unit > 0 else 1 - LEVELS, atol=1e-7)
    for measured, tolerance in ((False, 1e-6), (True, 3e-4)):
        values = (fit.predict(3, measured).ppf(LEVELS) - 7) * y_unit
        np.testing.assert_allclose(moved.predict(43 * x_unit, measured).cdf(values), LEVELS, atol=tolerance)


def test_follows_a_swap_of_the_axes(options):
    options = options | {"scatter": 0}  # Scatter in y would single out an axis.
    swapped = {{"sx": "sy", "sy": "sx"}.get(key, key): value for key, value in options.items()}
    if "ratio" in options:
        swapped["ratio"] = 1 / options["ratio"] if options["ratio"] else np.inf
    slope, inverse = fit_line(X, Y, **options).slope, fit_line(Y, X, **swapped).slope
    values = slope.ppf(LEVELS)
    np.testing.assert_allclose(inverse.pdf(1 / values) / values**2, slope.pdf(values), rtol=1e-6)


def test_samples_follow_the_marginals(options):
    fit = fit_line(X, Y, **options)
    draws = fit.sample(4000, rng=np.random.default_rng(0))
    assert stats.kstest(draws.slope, fit.slope.cdf).pvalue > 1e-3
    for place in (0, 1.5):
        below = (draws.intercept + place * draws.slope)[:, None] < fit.predict(place).ppf(LEVELS)
        np.testing.assert_allclose(below.mean(axis=0), LEVELS, atol=0.025)


def test_density_is_the_slope_of_the_distribution(options):
    fit = fit_line(X, Y, **options)
    for law in (fit.slope, fit.intercept, fit.predict(2, measured=True)):
        value, step = law.ppf(0.3), 1e-4
        assert law.pdf(value) == pytest.approx(
            (law.cdf(value + step) - law.cdf(value - step)) / (2 * step), rel=1e-5
        )
        assert law.cdf([-np.inf, np.inf]).tolist() == [0, 1]
        assert law.ppf([0, 1]).tolist() == [-np.inf, np.inf]


def test_pickles(options):
    fit = fit_line(X, Y, **options)
    copy, new = pickle.loads(pickle.dumps((fit, fit.predict(2, measured=True))))
    assert copy.intercept.cdf(2) == fit.intercept.cdf(2)
    assert new.cdf(0) == fit.predict(2, measured=True).cdf(0)


def test_x_near_a_billion(options):
    x = np.round(X * 2**20) / 2**20
    near, far = fit_line(x, Y, **options), fit_line(x + 1e9, Y, **options)
    np.testing.assert_allclose(far.slope.ppf(LEVELS), near.slope.ppf(LEVELS), rtol=1e-6)
    np.testing.assert_allclose(far.predict(1e9).ppf(LEVELS), near.intercept.ppf(LEVELS), rtol=1e-5)
    np.testing.assert_allclose(far.intercept.ppf(LEVELS), -1e9 * near.slope.ppf(1 - LEVELS), rtol=1e-5)


@pytest.mark.parametrize(("ratio", "twin"), [(1e9, np.inf), (1e-9, 0), (1e300, np.inf), (1e-300, 0)])
def test_extreme_ratios_meet_their_limits(ratio, twin):
    first, second = fit_line(X, Y, ratio=ratio), fit_line(X, Y, ratio=twin)
    np.testing.assert_allclose(first.slope.ppf(LEVELS), second.slope.ppf(LEVELS), rtol=1e-7)
    values = second.predict(5, measured=True).ppf(LEVELS)
    np.testing.assert_allclose(first.predict(5, measured=True).cdf(values), LEVELS, atol=2e-4)


def test_nearly_equal_errors_give_the_scalar_result():
    scalar, each = (fit_line(X, Y, sx=sx, sy=0.5) for sx in (0.6, 0.6 + 1e-10 * np.arange(12)))
    np.testing.assert_allclose(each.intercept.ppf(LEVELS), scalar.intercept.ppf(LEVELS), rtol=1e-7)


def test_a_point_with_huge_errors_changes_nothing():
    plain = fit_line(X, Y, sx=0.6, sy=0.5)
    wild = fit_line([*X, 3e7], [*Y, 5e7], sx=[0.6] * 12 + [1e8], sy=[0.5] * 12 + [1e8])
    np.testing.assert_allclose(wild.slope.ppf(LEVELS), plain.slope.ppf(LEVELS), rtol=1e-5)


def test_collinear_points():
    x = np.arange(6) * 0.1
    for options in ({}, {"ratio": 1}, {"ratio": np.inf}):
        with pytest.raises(InputError, match=re.escape("exactly on the line y = 1 + 3·x")):
            fit_line(x, 1 + 3 * x, **options)
    error = 1e-9 * np.sqrt(10 / (6 * x.var()))
    slope = fit_line(x, 1 + 3 * x, sx=1e-9, sy=1e-9, scatter=0).slope
    assert (np.array(slope.interval(0.6827)) - 3) / error == pytest.approx([-1, 1], abs=1e-3)


def test_vertical_points():
    with pytest.raises(InputError, match="vertical"):
        fit_line([0.1] * 7, np.arange(7), ratio=1)
    slope = fit_line([0.1] * 7, np.arange(7), sx=0.01, sy=0.01, scatter=0).slope
    # 1/β is then normal about 0, with the least-squares error.
    assert slope.cdf(-np.sqrt(28) / 0.01) == pytest.approx(stats.norm.cdf(1) - 0.5, abs=1e-4)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("y", "sy", "who"),
    [
        ([1] * 6, 0, "All the points"),
        ([1.1, 0.9, 1.2, 1, 1, 1], [0.3] * 3 + [0] * 3, "Points 3 and 4"),
        ([1.1, 0.9, 1.2, 1.1, 1, 1], [0.3] * 4 + [0] * 2, "Points 4 and 5"),
        ([1.1] * 9 + [1] * 600, [0.3] * 9 + [0] * 600, "Points 9 and 10"),
        ([1.1] + [1] * 39, [0.3] + [0] * 39, "Points 1 and 2"),
    ],
)
def test_exact_points_along_an_axis_have_no_posterior(y, sy, who, swapped):
    x = np.arange(len(y)) / len(y)
    (x, sx), (y, sy) = [(x, 0.3), (y, sy)][:: -1 if swapped else 1]
    with pytest.raises(InputError, match=f"{who} have {'x = 1 and sx' if swapped else 'y = 1 and sy'} = 0"):
        fit_line(x, y, sx=sx, sy=sy)


def test_exact_ties_that_the_other_points_rule_out_are_harmless():
    x, y = np.arange(8.0), np.array([0, 1, 2, 3.5, 3.5, 5, 6, 7])
    exact, nearly = (fit_line(x, y, sx=0.4, sy=[0.3] * 3 + [small] * 2 + [0.3] * 3) for small in (0, 1e-5))
    np.testing.assert_allclose(exact.slope.ppf(LEVELS), nearly.slope.ppf(LEVELS), rtol=1e-6)


def test_pandas_columns():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"x": X, "y": Y, **EACH}, index=range(50, 62)).astype("Float64")
    assert fit_line(**table).slope.median() == fit_line(X, Y, **EACH).slope.median()
    with pytest.raises(InputError, match="x and y have the same index in different orders"):
        fit_line(table.x.sort_values(), table.y)


def test_whole_numbers_that_floats_would_round():
    times = 1_700_000_000 * 10**9 + np.arange(12)
    with pytest.raises(InputError, match="Subtract an origin"):
        fit_line(times + 100 * np.arange(12), Y, ratio=np.inf)
    slope = fit_line(times + 10**12 * np.arange(12), Y, ratio=np.inf).slope.median()
    assert slope * 1e12 == pytest.approx(stats.linregress(np.arange(12), Y).slope)


def test_many_places_give_what_each_does(options):
    fit, places = fit_line(X, Y, **options), np.linspace(-6, 30, 60).reshape(2, 30)
    low, high = fit.predict(places).interval(0.9)
    for ends, level in ((low, 0.05), (high, 0.95)):
        np.testing.assert_allclose(fit.predict(places[:, ::7]).cdf(ends[:, ::7]), level, atol=1e-6)


def test_shapes_of_input_and_output():
    fit = fit_line(X[:, None], list(Y), ratio=1)
    assert fit.slope.median() == fit_line(X, Y, ratio=1).slope.median()
    low, high = fit.predict([[0, 1, 2]]).interval(0.9)
    assert low.shape == high.shape == (1, 3)
    assert (low[0, 0], high[0, 0]) == fit.intercept.interval(0.9)
    assert fit.sample((2, 3), 1).slope.shape == (2, 3)
    assert fit.sample(5, 1).slope.tolist() == fit.sample(5, np.random.default_rng(1)).slope.tolist()


def test_summary_shows_the_least_squares_interval():
    line, fit = stats.linregress(X, Y), fit_line(X, Y, ratio=np.inf)
    lower = f"{line.slope - line.stderr * stats.t.ppf(0.975, 10):.3f}"
    assert lower in repr(fit)
    assert f"<td>{lower}</td>" in fit._repr_html_()


def test_plot_draws_the_band():
    figure = pytest.importorskip("matplotlib.figure")
    fit = fit_line(X, Y, sx=0.6, sy=0.5, true_points="flat")
    ax = fit.plot(figure.Figure().subplots())
    x, y = ax.collections[0].get_paths()[0].vertices.T
    assert (y[x == x.max()].min(), y[x == x.max()].max()) == pytest.approx(
        fit.predict(x.max()).interval(0.95)
    )


GOOD = [1.0, 2.0, 4.0, 3.0]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2, np.nan, 4], {}, "x[2] is nan"),
        ([1, np.inf, 3, 4], {}, "x[1] is inf"),
        ([1, 2, 3, None], {}, "x[3] is nan"),
        (np.ma.masked_equal([1, -999, 3, 4], -999), {}, "x[1] is nan"),
        ([1, 2, 3], {}, "x has 3 values and y has 4"),
        ([[1, 2], [3, 4]], {}, "shape (2, 2)"),
        (list("abcd"), {}, "x must hold real numbers"),
        ([1j, 2, 3, 4], {}, "x must hold real numbers"),
        (GOOD[::-1], {"ratio": -1}, "ratio is -1"),
        (GOOD[::-1], {"ratio": np.nan}, "ratio is nan"),
        (GOOD[::-1], {"ratio": GOOD}, "one number"),
        (GOOD[::-1], {"ratio": 1, "sx": 1, "sy": 1}, "either ratio"),
        (GOOD[::-1], {"sy": 1}, "sx=0 if x is exact"),
        (GOOD[::-1], {"corr": 0.5}, "Give sx and sy"),
        (GOOD[::-1], {"sx": 1, "sy": [1, 1, -2, 1]}, "sy[2] is -2"),
        (GOOD[::-1], {"sx": [1, 1], "sy": 1}, "sx has 2 values"),
        (GOOD[::-1], {"sx": [1, 0, 1, 1], "sy": 0}, "sx[1] is 0"),
        (GOOD[::-1], {"sx": 1, "sy": 1, "corr": 1}, "corr is 1"),
        (GOOD[::-1], {"sx": 1e-9, "sy": 1e-9, "scatter": 0}, "times their errors"),
        (GOOD[::-1], {"true_points": "normal"}, "'gaussian' or 'flat'"),
    ],
)
def test_bad_input_names_the_place(x, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fit_line(x, GOOD, **options)


def test_bad_requests():
    with pytest.raises(InputError, match="at least 3"):
        fit_line([1, 2], [1, 3])
    fit = fit_line(X, Y, ratio=1)
    with pytest.raises(InputError, match="level is 95"):
        fit.slope.interval(95)
    with pytest.raises(InputError, match=r"x\[1\] is nan"):
        fit.predict([0, np.nan])
    with pytest.raises(InputError, match="size"):
        fit.sample(2.5)
    with pytest.raises(InputError, match="infers the errors"):
        fit.predict(0, measured=True, sx=1, sy=1)
