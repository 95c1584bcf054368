"""A removable singularity, the edge between two cases and a far tail all have a value and a gradient.

Each reference is the textbook formula or the definition in mpmath, a hair's breadth away from the edge.
"""

import json
from functools import cache
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from codegen.exports import from_pytensor, from_python, from_r
from codegen.formulas import assert_close
from scipy import stats

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_jax, to_numpy

F = js.families
X = [0.3, 1.1, 2.9]
DOSES = [0, 0, 1, 3, 10, 30, 100, 300]
DATES = [2_459_000 + day for day in (0, 1.3, 2.1, 4.7, 5.2, 8.8)]
CONTINUOUS_BERNOULLI = "2*atanh(1 - 2*l)/(1 - 2*l)*l^x*(1 - l)^(1 - x)", "0 < x < 1", "0 < l < 1"


def log_likelihood(model, **data):
    return (model if "t" in data else model.repeated()).likelihood().log().given(**data)


def curve(mean, params, varying="t >= 0"):
    return F.normal.fix(sigma=1).regression(mu=mean, params=params, varying=varying)


def log_volume(mean, rows):
    """Jeffreys' log-prior for a curve with unit errors, from its slopes."""

    def function(*point):
        orders = np.eye(len(point), dtype=int).tolist()
        slopes = mp.matrix([[mp.diff(lambda *p, t=t: mean(t, *p), point, k) for k in orders] for t in rows])
        return mp.log(mp.det(slopes.T * slopes)) / 2

    return function


def by_log_normaliser(log_total):
    """Jeffreys' log-prior for an exponential family of one parameter."""
    return lambda theta: mp.log(mp.diff(log_total, theta, 2)) / 2


def truncated_normal(mu, sigma, high=mp.inf):
    def log_total(a, b):
        centre, spread = a / b, b**-0.5
        tails = mp.ncdf(centre / spread) - mp.ncdf((centre - high) / spread)
        return a * a / (2 * b) + mp.log(spread * tails)

    aa, ab, bb = (mp.diff(log_total, (mu / sigma**2, sigma**-2), k) for k in ((2, 0), (1, 1), (0, 2)))
    return mp.log(aa * bb - ab**2) / 2 - 5 * mp.log(sigma)


def extreme_value(mu, sigma, xi):
    logs = [mp.log(1 + xi * (x - mu) / sigma) for x in (100, 140, 90, 200)]
    return sum(-(1 / xi + 1) * log - mp.exp(-log / xi) - mp.log(sigma) for log in logs)


def squares(mean, times):
    return lambda *point: -sum((x - mean(t, *point)) ** 2 for x, t in zip(X, times, strict=True)) / 2


def emax(d, base, effect, half, h):
    return base + effect * d**h / (half**h + d**h)


def two_compartments(t, a, b):
    return (mp.exp(-a * t) - mp.exp(-b * t)) / (b - a)


# A formula, its reference up to a constant, the edge, and an ordinary point.
# fmt: off
EDGES = {
    "normal, truncated in its tail": (
        lambda: F.normal.truncated(low=0).prior().log(), truncated_normal, (-3.5, 1), (1, 2)),
    "normal, truncated to a narrow window": (
        lambda: F.normal.truncated(low=0, high=1).prior().log(),
        lambda mu, sigma: truncated_normal(mu, sigma, 1), (0.5, 2), (0.2, 0.3)),
    "extreme value": (
        lambda: log_likelihood(F.generalized_extreme_value, x=[100, 140, 90, 200]),
        extreme_value, (100, 30, 0), (90, 40, 0.2)),
    "placebo dose": (
        lambda: curve("a + b*t^h/(D^h + t^h)", "a real, b real, D > 0, h > 0").prior().log().given(t=DOSES),
        log_volume(emax, DOSES), (0, 1, 10, 1), (1, 2, 20, 1.5)),
    "Julian dates": (
        lambda: curve("a*sin(w*t + f)", "a > 0, w > 0, f real", "t real").prior().log().given(t=DATES),
        log_volume(lambda t, a, w, f: a * mp.sin(w * t + f), DATES), (1, 0.7, 0.2), (2, 1.3, 1)),
    "generalised Pareto": (
        lambda: log_likelihood(F.generalized_pareto, x=X),
        lambda s, xi: sum(-(1 / xi + 1) * mp.log(1 + xi * x / s) - mp.log(s) for x in X), (2, 0), (1, 0.3)),
    "Box-Cox": (
        lambda: log_likelihood(curve("b*(t^l - 1)/l", "b real, l real", "t > 0"), x=X, t=[0.5, 2, 7]),
        squares(lambda t, b, power: b * (t**power - 1) / power, [0.5, 2, 7]), (1.5, 0), (1, 0.5)),
    "Box-Cox, prior": (
        lambda: curve("b*(t^l - 1)/l", "b > 0, l real", "t > 0").prior().log().given(t=X),
        log_volume(lambda t, b, power: b * (t**power - 1) / power, X), (1.5, 0), (1, 0.5)),
    "equal rates": (
        lambda: log_likelihood(curve("(exp(-a*t) - exp(-b*t))/(b - a)", "a > 0, b > 0"), x=X, t=[0, 1, 2]),
        squares(two_compartments, [0, 1, 2]), (1, 1), (1, 2)),
    "sum of two equal exponentials": (
        lambda: log_likelihood(js.Model("a*b*(exp(-a*x) - exp(-b*x))/(b - a)", "x > 0", "a > 0, b > 0"), x=X),
        lambda a, b: sum(mp.log(a * b * two_compartments(x, a, b)) for x in X), (2, 2), (1, 2)),
    "continuous Bernoulli": (
        lambda: js.Model(*CONTINUOUS_BERNOULLI).prior().log(),
        lambda p: by_log_normaliser(lambda t: mp.log(mp.expm1(t) / t))(mp.log(p / (1 - p))) - mp.log(p - p * p),
        (0.5,), (0.2,)),
    "exponential tilt": (
        lambda: js.Model("t*exp(t*x)/(exp(t) - 1)", "0 < x < 1", "t real").prior().log(),
        by_log_normaliser(lambda t: mp.log(mp.expm1(t) / t)), (0,), (2,)),
    "exponential-Poisson": (
        lambda: log_likelihood(js.Model("l*exp(l*exp(-x) - x)/(exp(l) - 1)", "x > 0", "l real"), x=X),
        lambda rate: sum(mp.log(rate / mp.expm1(rate)) + rate * mp.exp(-x) for x in X), (0,), (1,)),
    "power law on a window": (
        lambda: js.Model("(1 - a)*x^(-a)/(9^(1 - a) - 1)", "1 < x < 9", "a real").prior().log(),
        by_log_normaliser(lambda a: mp.log((9 ** (1 - a) - 1) / (1 - a))), (1,), (2,)),
    "power of a dose of 0": (
        lambda: curve("a*t^b", "a > 0, b > 0").prior().log().given(t=DOSES),
        log_volume(lambda t, a, b: a * t**b, DOSES), (1, 0.5), (2, 1.5)),
    "sinc at its centre": (
        lambda: log_likelihood(curve("sin(w*t)/(w*t)", "w > 0", "t real"), x=X, t=[-1, 0, 2]),
        squares(lambda t, w: mp.sinc(w * t), [-1, 0, 2]), (1.5,), (1,)),
    "Poisson without zeros": (
        lambda: F.poisson.truncated(low=1).prior().log(),
        lambda rate: by_log_normaliser(lambda t: mp.log(mp.expm1(mp.exp(t))))(mp.log(rate)) - mp.log(rate),
        (1e-9,), (2,)),
    "normal, censored in its tail": (
        lambda: log_likelihood(F.normal.censored(high=2.9), x=X),
        lambda mu, s: mp.log(mp.npdf(0.3, mu, s) * mp.npdf(1.1, mu, s) * mp.ncdf((mu - 2.9) / s)),
        (-2, 0.1), (1, 1)),
}
# fmt: on


@cache
def edge(name):
    """The spec, the two points, and at the edge the value less the ordinary one, and the gradient."""
    formula, reference, *points = EDGES[name]
    with mp.workdps(90):
        at, ordinary = ([x + (k + 1) * mp.mpf(10) ** -20 for k, x in enumerate(point)] for point in points)
        orders = np.eye(len(at), dtype=int).tolist()
        slopes = [float(mp.diff(reference, at, k, h=mp.mpf(10) ** -23)) for k in orders]
        change = float(reference(*at) - reference(*ordinary))
    return formula().content.spec, np.array(points, dtype=float), change, slopes


@pytest.mark.parametrize("export", [to_numpy, from_python, pytest.param(from_r, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", EDGES)
def test_value(name, export):
    spec, points, change, _ = edge(name)
    function = export(spec)
    assert_close(function(*points[0]) - function(*points[1]), change, 1e-6, floor=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", EDGES)
def test_value_and_gradient_in_jax(name):
    jax = pytest.importorskip("jax")
    spec, points, change, slopes = edge(name)
    both = jax.jit(jax.value_and_grad(to_jax(spec), argnums=range(len(slopes))))
    with jax.enable_x64(True):
        (at, found), (ordinary, _) = (both(*point) for point in points)
    assert_close(float(at) - float(ordinary), change, 1e-6, floor=1)
    assert_close(np.array(found), slopes, 1e-5, floor=1)


def test_the_extreme_value_likelihood_where_pymc_starts():
    assert_close(from_pytensor(edge("extreme value")[0])(100, 30, 0), -20.633006, 1e-7)


@pytest.mark.parametrize("export", [to_numpy, from_python])
def test_the_marshall_olkin_prior_where_it_is_the_exponential_law(export):
    model = js.Model("a*l*exp(-l*x)/(1 - (1 - a)*exp(-l*x))^2", "x > 0", "a > 0, l > 0")
    assert_close(export(model.prior().log().content.spec)(1, 1), -0.14384, 1e-5)


OUTSIDE = {
    law["name"]: law for law in json.loads((Path(__file__).parents[1] / "corpus/outside.json").read_text())
}


@pytest.mark.parametrize("name", ["pearson3/edge", "dweibull/c1"])
def test_a_metric_on_the_edge_between_two_cases(name):
    law = OUTSIDE[name]
    spec = js.Model(law["density"], law["support"], law["params"]).fisher().content.spec
    for export in to_numpy, from_python:
        assert_close(export(spec)(*law["point"]), law["fisher"], 1e-7, floor=1)


@pytest.mark.parametrize("export", [to_numpy, from_python, pytest.param(from_r, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("other", "point", "expected"), [(F.gamma, (1.4, 0.7), 1.1297320), (F.beta, (1.4, 3.1), 0.7140256)]
)
def test_a_divergence_from_the_continuous_bernoulli_law_at_one_half(other, point, expected, export):
    """The law is uniform there, and its score is 4x − 2. The slope is the covariance of that with −log q."""
    divergence = js.Model(*CONTINUOUS_BERNOULLI).kl(other)
    assert_close(export(divergence.content.spec)(0.5, *point), expected, 1e-7, floor=1)
    log_other = sp.lambdify([*other.support, *other.params], sp.log(other.density), "mpmath")
    slope = mp.quad(lambda x: (2 - 4 * x) * log_other(x, *point), [0, 1])
    assert_close(np.ravel(export(divergence.grad().content.spec)(0.5, *point))[0], float(slope), 1e-6)


def test_a_removable_singularity_in_a_shape_is_bridged():
    """No series is known for this, so the value comes from both sides."""
    function = from_python(
        js.Formula("(gammainc(1 + x, a) - gammainc(1, a))/x", "-1 < x < 1, a > 0").content.spec
    )
    slope = float(mp.diff(lambda shape: mp.gammainc(shape, 0, 1.3, regularized=True), 1))
    assert_close(function(np.array([0, 1e-12]), 1.3), [slope, slope], 1e-6)


@pytest.mark.parametrize("above", ["gammainc(1 + abs(x), a) - gammainc(1, a)", "gammainc(1 + x, a)"])
def test_a_jump_or_a_pole_is_not_bridged(above):
    assert not np.isfinite(from_python(js.Formula(f"({above})/x", "-1 < x < 1, a > 0").content.spec)(0, 1.3))


def test_a_prior_is_zero_where_every_observation_is_censored():
    assert (
        F.generalized_extreme_value.censored(high="c").prior().log().to_numpy()(1.8, 0.6, 2, 0.68) == -np.inf
    )


@pytest.mark.parametrize("size", [1e6, 1e9, 1e12])
def test_counts_that_are_hardly_overdispersed(size):
    """The laws tend to Poisson's and to the binomial law, and differ from them by about 1/size."""
    k = [0, 3, 1]
    mixed = js.Model("gamma(k + r)/(gamma(r)*k!)*(r/(r + m))^r*(m/(r + m))^k", "k in 0..oo", "r, m > 0")
    found = from_python(mixed.repeated().likelihood().log().content.spec)(size, 2, k)
    assert_close(found, stats.poisson.logpmf(k, 2).sum(), 1e-5)
    found = from_python(F.beta_binomial.repeated("N").likelihood().log().content.spec)(size, size, k, 5)
    assert_close(found, stats.binom.logpmf(k, 5, 0.5).sum(), 1e-5)


def test_franks_copula_has_a_total_of_1_although_its_terms_diverge_apart():
    density = "t*(1 - exp(-t))*exp(-t*(u + v))/(1 - exp(-t) - (1 - exp(-t*u))*(1 - exp(-t*v)))^2"
    likelihood = js.Model(density, "0 < u < 1, 0 < v < 1", "t real").likelihood()
    assert_close(from_python(likelihood.content.spec)(0, 0.3, 0.6), 1, 1e-9)


@pytest.mark.parametrize(
    ("text", "at", "slope"),
    [
        ("Integral(erf(a*u)*exp(-u^2/2), (u, s/100, oo))", 0, 2 / np.sqrt(np.pi) * np.exp(-0.125)),
        ("Integral(tanh(a*u)*exp(-u/s), (u, 0, oo))", 0, 50**2),
        ("Integral(exp(-u^2) + a*exp(-u/s), (u, 0, oo))", 0, 50),
        ("Integral((exp(-u/a) - exp(-u/s))/u, (u, 0, oo))", 50, 1 / 50),
        ("Integral(exp(-u/s)*sqrt(1 + a*u/s), (u, 0, s))", 0, 25 * (1 - 2 / np.e)),
        ("Sum((a^k - 1)*exp(-k/s)/k, (k, 1, oo))", 1, 1 / np.expm1(1 / 50)),
    ],
)
def test_the_slope_of_an_integral_where_its_integrand_vanishes(text, at, slope):
    jax = pytest.importorskip("jax")
    function = js.Formula(text, "a > 0, s > 0" if at else "a real, s > 0").to_jax()
    with jax.enable_x64(True):
        assert_close(float(jax.jit(jax.grad(function))(float(at), 50.0)), slope, 1e-6)


def test_the_slope_of_a_size_whose_argument_sympy_cannot_see_to_be_real():
    gradient = js.Formula("abs(log(1/p - 1)) + sign(log(1 - p) + 1)*sqrt(1 - p)", "0 < p < 1").grad()
    expected = [-1 / 0.16 - 0.5 / np.sqrt(0.8), 1 / 0.16 + 0.5 / np.sqrt(0.2)]
    assert_close(from_python(gradient.content.spec)(np.array([0.2, 0.8]))[:, 0], expected, 1e-12)


@pytest.mark.parametrize("export", [to_numpy, from_python])
def test_the_prior_of_mcdonalds_law(export):
    """The reference is the covariance of the scores, under the beta law that x^c has."""

    def log_prior(a, b, c):
        def mean(f):
            return mp.quad(lambda u: f(u) * u ** (a - 1) * (1 - u) ** (b - 1), [0, 0.5, 1]) / mp.beta(a, b)

        scores = (
            lambda u: 1,
            mp.log,
            lambda u: mp.log(1 - u),
            lambda u: mp.log(u) * (a - (b - 1) * u / (1 - u)) / c,
        )
        moments = mp.matrix([[mean(lambda u, f=f, g=g: f(u) * g(u)) for f in scores] for g in scores])
        return float(mp.log(mp.det(moments)) / 2)

    model = js.Model("c*x^(a*c - 1)*(1 - x^c)^(b - 1)/beta(a, b)", "0 < x < 1", "a, b, c > 0")
    points = [(1.5, 3.5, 0.7), (0.8, 2, 1.3), (4, 1, 2), (6, 0.9, 0.5)]
    with mp.workdps(25):
        expected = np.array([log_prior(*map(mp.mpf, point)) for point in points])
    found = export(model.prior().log().content.spec)(*np.transpose(points))
    assert_close(found - found[0], expected - expected[0], 1e-6, floor=1)


@pytest.mark.slow
def test_a_metric_where_two_edges_meet():
    laws = [law for name, law in OUTSIDE.items() if name.startswith("kappa4/edge")]
    function = js.Model(laws[0]["density"], laws[0]["support"], laws[0]["params"]).fisher().to_numpy()
    for law in laws:
        assert_close(function(*law["point"]), law["fisher"], 1e-8)
