"""Curves and contours, and their windows."""

import sys

import numpy as np
import pytest
import sympy as sp

import jeffreys_sym as js
from jeffreys_sym.display.plots import plot
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.parsing import Scope, read_expression, read_ranges

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("Agg")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(text, ranges, when="1 > 0", **options):
    domain, scope = read_ranges(ranges, Scope())
    expr = read_expression(text, scope)[0]
    inside = sp.Piecewise((read_expression(f"({text})*({when})", scope)[0], domain.condition()), (0, True))
    function = np.vectorize(sp.lambdify(domain.symbols, inside, "numpy"), otypes=[float])
    ax = plot(function, Spec(expr, domain.symbols, domain, outside=sp.S.Zero), label=r"\pi", **options)
    ax.figure.canvas.draw()
    return ax


def test_a_curve_shows_the_function_and_not_just_its_poles():
    ax = drawn("1/sqrt(p*(1-p))", "0 < p < 1")
    p, height = ax.lines[0].get_data()
    assert height == pytest.approx((p * (1 - p)) ** -0.5)
    assert ax.get_xlim() == (0, 1) and 3 < ax.get_ylim()[1] < 8 and ax.get_xlabel() == "$p$"


def test_an_infinite_range_is_cut_where_the_mass_is():
    low, high = drawn("exp(-(mu-40)^2/50)", "mu real").get_xlim()
    assert 15 < low < 32 and 48 < high < 65
    assert drawn("1/sigma", "sigma > 0").get_xlim() == (0, 5)


def test_the_window_and_the_held_values_meet_the_conditions():
    assert drawn("k", "k > 0", "k > 2").get_xlim()[0] == pytest.approx(2, abs=0.3)
    assert drawn("k/s", "s > 0, k > 0", "k > 2", over="s").get_title() == "$k = 3$"


def test_contours_of_the_first_two_symbols_that_matter():
    ax = drawn("1/(sigma*nu*a)", "mu real, sigma > 0, nu > 0, 0 < a < 1")
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == (r"$\sigma$", r"$\nu$", "$a = 0.5$")
    nested = drawn("1/sqrt(p*q*(1-p-q))", "0 < p < 1, 0 < q < 1-p")
    assert nested.collections and nested.get_ylim() == (0, 1)


def test_values_hold_a_symbol_or_give_its_window():
    ax = drawn("lambda*b", "lambda > 0, b > 0", lambda_=3, b=(1, 2))
    b, height = ax.lines[0].get_data()
    assert ax.get_xlim() == (1, 2) and height == pytest.approx(3 * b)


def test_curves_share_axes():
    ax = drawn("exp(-a*s)", "s > 0, a > 0", a=1)
    assert drawn("exp(-a*s)", "s > 0, a > 0", a=2, ax=ax) is ax
    assert [text.get_text() for text in ax.get_legend().texts] == [r"$\pi$, $a = 1$", r"$\pi$, $a = 2$"]


@pytest.mark.parametrize("options", [{"c": 1}, {"a": (2, 1)}, {"a": "x"}, {"a": 1, "b": 1}, {"a": -1}])
def test_bad_values(options):
    with pytest.raises(InputError):
        drawn("a*b", "a > 0, b > 0", **options)


def test_a_derived_prior_plots_itself():
    ax = js.Model("exp(-r) r^k/k!", "k in 0..oo", "r > 0").prior().plot()
    ax.figure.canvas.draw()
    r, height = ax.lines[0].get_data()
    assert height == pytest.approx(r**-0.5) and ax.get_ylabel() == r"$\pi(r)$"


def test_a_sharp_mode_is_not_cut_off_like_a_pole():
    assert drawn("exp(-40*abs(r))", "-1 < r < 1", r=(-1, 1)).get_ylim()[1] > 0.9
    assert drawn("1/abs(r)", "-1 < r < 1", r=(-1, 1)).get_ylim()[1] < 50


def test_a_heavy_tail_gets_a_log_axis_that_holds_the_mode():
    ax = drawn("t^(-3/2)*exp(-3/sqrt(t))", "t > 0")
    t, height = ax.lines[0].get_data()
    assert ax.get_xscale() == "log" and t[np.argmax(height)] == pytest.approx(1, rel=0.02)


def test_a_growing_prior_is_shown_from_the_start_of_its_range_on_a_log_scale():
    prior = js.families.generalized_extreme_value.prior()
    ax = prior.plot(over="xi")
    assert ax.get_xlim()[0] == -0.5 and ax.get_xlim()[1] < 6
    assert ax.get_yscale() == "log" and ax.get_ylim()[1] < 1e4
    assert prior.plot().get_ylim()[0] == -0.5


def test_a_posterior_is_found_far_out_although_its_values_overflow():
    x = 1000 + 0.01 * np.random.default_rng(0).normal(size=500)
    ax = js.families.normal.posterior("1/sigma", x=x).plot()
    for (low, high), centre, error in [
        (ax.get_xlim(), x.mean(), x.std() / np.sqrt(500)),
        (ax.get_ylim(), x.std(), x.std() / np.sqrt(1000)),
    ]:
        assert 2 < (centre - low) / error < 5 and 2 < (high - centre) / error < 5


def test_a_posterior_that_starts_at_the_largest_datum():
    ax = js.families.uniform.posterior("1/theta", x=[1, 2, 7]).plot()
    theta, height = ax.lines[0].get_data()
    assert height[theta > 7] == pytest.approx(theta[theta > 7] ** -4.0) and 12 < ax.get_xlim()[1] < 40


def test_bound_constants_are_used_and_are_not_axes():
    prior = js.families.exponential.censored(high="c").prior().given(c=2)
    rate, height = prior.plot().lines[0].get_data()
    assert height == pytest.approx(np.sqrt(1 - np.exp(-2 * rate)) / rate)


def test_a_vector_of_coefficients_is_refused():
    with pytest.raises(InputError, match="scalar coefficients"):
        js.families.bernoulli.regression(p="expit(X @ beta)").prior().given(X=np.eye(2)).plot()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in js.families if name != "uniform"])
def test_every_family_plots_in_a_modest_window(name):
    ax = js.families[name].prior().plot()
    assert (ax.lines or ax.collections) and np.abs([ax.get_xlim(), ax.get_ylim()]).max() < 1e6


def test_without_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(UnsupportedError, match="pip install matplotlib"):
        drawn("a", "a > 0")
