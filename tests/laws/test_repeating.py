"""Independent observations, and regressions."""

import pickle

import numpy as np
import pytest
import sympy as sp
from laws import oracles
from laws.oracles import assert_close, assert_differ_by_a_constant
from scipy import special, stats

from jeffreys_sym import InputError, Model, UnidentifiableError, families

T = np.array([-1.0, 0.3, 0.8, 2.0])


def normal(mean, params, known="t real", sd="sigma"):
    return Model(f"exp(-(y-({mean}))^2/(2*({sd})^2))/(sqrt(2*pi)*({sd}))", "y real", params, known=known)


def on_a_line(density, support):
    return Model(density.replace("eta", "(a+b*t)"), support, "a real, b real", known="t real")


LINE = normal("a+b*t", "a real, b real, sigma > 0")
REGRESSIONS = {
    "linear": (LINE, lambda t, a, b, s: oracles.cells(stats.norm(a + b * t, s), -14, 14)),
    "nonlinear": (
        normal("a*exp(-b*t)", "a real, b > 0, sigma > 0"),
        lambda t, a, b, s: oracles.cells(stats.norm(a * np.exp(-b * t), s), -14, 14),
    ),
    "meta-analysis": (
        normal("mu", "mu real, tau > 0", sd="sqrt(t^2+tau^2)"),
        lambda t, mu, tau: oracles.cells(stats.norm(mu, np.hypot(t, tau)), -20, 20),
    ),
    "logistic": (
        on_a_line("exp(y*eta)/(1+exp(eta))", "y in 0..1"),
        lambda t, a, b: special.expit(np.array([1, -1]) * (a + b * t)),
    ),
    "probit": (
        on_a_line("Phi(eta)^y*(1-Phi(eta))^(1-y)", "y in 0..1"),
        lambda t, a, b: special.ndtr(np.array([1, -1]) * (a + b * t)),
    ),
    "poisson": (
        on_a_line("exp(y*eta-exp(eta))/y!", "y in 0..oo"),
        lambda t, a, b: oracles.cells(stats.poisson(np.exp(a + b * t)), 0, 60),
    ),
    "tobit": (LINE.censored(0), lambda t, a, b, s: oracles.censored(stats.norm(a + b * t, s), 0, 14)),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_a_regression_agrees_with_numerics_row_by_row(name):
    one, masses = REGRESSIONS[name]
    model, size = one.repeated(varying="t"), len(one.params)
    first, second = [0.4, 0.7, 1.2][:size], [0.1, 0.9, 0.8][:size]
    rows = [(masses(t, *first), masses(t, *second)) for t in T]
    expected = sum(oracles.metric(lambda *point, t=t: masses(t, *point), first) for t in T)
    assert model.fisher().closed_form
    assert_close(model.fisher().to_numpy()(*first, T), expected)
    assert_close(model.i2().to_numpy()(*first, *second, T), sum(oracles.i2(*row) for row in rows))
    affinity = np.prod([1 - oracles.i1(*row) / 2 for row in rows])
    assert_close(model.i1().to_numpy()(*first, *second, T), 2 - 2 * affinity)


def test_what_is_free_of_the_design_stands_outside_the_sum():
    metric = LINE.repeated(varying="t").fisher()
    assert [s.name for s in metric.symbols] == ["a", "b", "sigma", "t"]
    assert str(metric[1, 1]) == "Sum(t[i]**2, (i, 1, n))/sigma**2"
    assert str(metric[0, 0]) == "n/sigma**2"
    assert r"\sum_{i=1}^{n}" in metric.latex()


def test_identical_observations_follow_jeffreys_32_and_33():
    one, many = families.poisson, families.poisson.repeated("N")
    assert [s.name for s in many.i1().symbols] == ["lambda", "lambda'", "N"]
    # The sum of 7 counts is sufficient, and is itself a Poisson count.
    p, q = (stats.poisson(7 * rate).pmf(np.arange(90)) for rate in (1.2, 2.0))
    assert_close(many.i1().to_numpy()(1.2, 2.0, 7), oracles.i1(p, q))
    assert_close(many.i2().to_numpy()(1.2, 2.0, 7), oracles.i2(p, q))
    assert_close(one.repeated(7).fisher().to_numpy()(1.2), [[7 / 1.2]])
    assert many.fix(N=7).fisher().expr == one.repeated(7).fisher().expr


def test_a_moving_support_repeats():
    assert_close(families.uniform.repeated(6).i1().to_numpy()([1, 3], 2), [2 - 2 / 8, 2 - 2 * 8 / 27])


def test_repeating_twice_multiplies():
    assert_close(families.exponential.repeated("m").repeated(3).fisher().to_numpy()(2, 5), [[15 / 4]])


@pytest.mark.parametrize("design_first", [True, False])
def test_copies_of_a_design(design_first):
    model = (
        LINE.repeated(varying="t").repeated("m") if design_first else LINE.repeated("m").repeated(varying="t")
    )
    plain, rows = LINE.repeated(varying="t"), np.tile(T, 3)
    for quantity, point in (("fisher", (0.4, 0.7, 1.2)), ("i1", (0.4, 0.7, 1.2, 0.1, 0.9, 0.8))):
        found = getattr(model, quantity)().to_numpy()(*point, t=T, m=3)
        assert_close(found, getattr(plain, quantity)().to_numpy()(*point, rows))


def test_a_design_of_stated_length():
    function = LINE.repeated(4, varying="t").fisher().to_numpy()
    assert_close(function(0, 1, 1, T), [[4, T.sum(), 0], [T.sum(), T @ T, 0], [0, 0, 8]])
    with pytest.raises(InputError):
        function(0, 1, 1, T[:3])


def test_trials_may_vary_and_the_index_avoids_declared_names():
    model = Model("choose(n,k)*i^k*(1-i)^(n-k)", "k in 0..n", "0 < i < 1", known="n in 1..oo")
    metric = model.repeated("m", varying="n").fisher()
    assert_close(metric.to_numpy()(0.25, [2, 3, 7]), [[12 / (0.25 * 0.75)]])


def test_the_users_own_symbols_come_back():
    x, r, t, N = sp.symbols("x r t N", positive=True)
    model = Model(r * t * sp.exp(-r * t * x), (x, 0, sp.oo), [r])
    assert model.repeated(N).fisher().expr == sp.Matrix([[N / r**2]])
    design = pickle.loads(pickle.dumps(model.repeated(N, varying=t)))
    assert design.fisher().symbols == (r, t)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("n",), "in use"),
        (("p",), "in use"),
        (("k",), "in use"),
        ((0,), "positive integer"),
        ((2.5,), "positive integer"),
        ((True,), "positive integer"),
        (("2*m",), "positive integer"),
        (("m", "p"), "known constant"),
        (("m", "t"), "Undeclared"),
    ],
)
def test_bad_repetitions_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        families.binomial.repeated(*arguments)


def test_the_logistic_prior_on_the_spector_data_agrees_with_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    data = sm.datasets.spector.load_pandas()
    peer, eta = sm.Logit(data.endog, sm.add_constant(data.exog)), "(b0 + b1*GPA + b2*TUCE + b3*PSI)"
    model = Model(
        f"exp(y*{eta})/(1+exp({eta}))",
        "y in 0..1",
        "b0 real, b1 real, b2 real, b3 real",
        known="GPA real, TUCE real, PSI real",
    )
    function = model.repeated(varying="GPA, TUCE, PSI").prior().log().to_numpy()
    points = np.array([[-13.0, 2.8, 0.1, 2.4], [0, 0, 0, 0], [1, -1, 0.2, -3]])
    expected = [np.linalg.slogdet(-peer.hessian(b))[1] / 2 for b in points]
    assert_differ_by_a_constant([function(*b, **data.exog) for b in points], expected)


def test_a_logistic_regression_with_ten_coefficients():
    eta = "(b0 + " + " + ".join(f"b{k}*t{k}" for k in range(1, 10)) + ")"
    params, names = ", ".join(f"b{k} real" for k in range(10)), [f"t{k}" for k in range(1, 10)]
    model = Model(f"exp(y*{eta})/(1+exp({eta}))", "y in 0..1", params, known=" real, ".join(names) + " real")
    function = model.repeated(varying=names).prior().log().to_numpy()
    rng = np.random.default_rng(0)
    x, points = np.vstack([np.ones(50), rng.normal(size=(9, 50))]), rng.normal(size=(3, 10)) / 2
    expected = [np.linalg.slogdet(x * stats.logistic.pdf(b @ x) @ x.T)[1] / 2 for b in points]
    assert_differ_by_a_constant([function(*b, *x[1:]) for b in points], expected)


def test_a_design_cannot_identify_a_product():
    with pytest.raises(UnidentifiableError):
        normal("a*b*t", "a > 0, b > 0, sigma > 0").repeated(varying="t").prior()


def test_a_divergence_over_a_design_is_infinite_where_the_supports_differ():
    model = Model("1/(a*t)", "0 < x < a*t", "a > 0", known="t > 0").repeated(varying="t")
    np.testing.assert_allclose(model.kl().to_numpy()([1, 3], 2, [1, 5]), [2 * np.log(2), np.inf])
    a, other, _ = model.kl().symbols
    assert model.kl().expr.subs({a: 3, other: 2}) == sp.oo
