"""Jaynes, "Straight line fitting". Each expected formula is the paper's, by its equation number."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from numpy import cos, exp, sin, sqrt
from scipy import stats

import jeffreys_sym as js

LINE = "alpha real, beta real"
ERRORS = "sigma_x > 0, sigma_y > 0"
CHANGE = "beta = beta, sigma = sqrt(sigma_y^2 + beta^2*sigma_x^2), lambda = sigma_y/sigma_x"
INVERSE = {"sigma_x": "sigma/sqrt(lambda^2 + beta^2)", "sigma_y": "sigma*lambda/sqrt(lambda^2 + beta^2)"}


@pytest.fixture(scope="module")
def pair():
    """Equation (15), for one point."""
    return js.Model(
        "exp(-(y - alpha - beta*X)^2/(2*sigma_y^2) - (x - X)^2/(2*sigma_x^2))/(2*pi*sigma_x*sigma_y)",
        support="x real, y real",
        params=f"{LINE}, {ERRORS}",
        known="X real",
    )


@pytest.fixture(scope="module")
def likelihood(pair):
    return pair.repeated(varying="X").likelihood()


@pytest.fixture(scope="module")
def marginal(likelihood):
    return likelihood.integrate("X")


@pytest.fixture(params=[4, 9])
def at(request):
    """A data set of n points with its moments, and twelve values of every other symbol."""
    n, rng = request.param, np.random.default_rng(request.param)
    x = rng.normal(1, 1, n)
    y = 0.5 + 0.8 * x + rng.normal(0, 0.7, n)
    (s_xx, s_xy), (_, s_yy) = np.cov(x, y, bias=True)
    v = SimpleNamespace(n=n, x=x, y=y, xbar=x.mean(), ybar=y.mean(), s_xx=s_xx, s_xy=s_xy, s_yy=s_yy)
    vars(v).update(
        {name: rng.uniform(-1.4, 1.4, 12) for name in ("alpha", "beta", "theta", "X", "x_0", "x_1")}
    )
    vars(v).update(
        {name: rng.uniform(0.5, 2, 12) for name in ("sigma", "sigma_x", "sigma_y", "lambda_", "delta")}
    )
    v.Q = ((y - v.alpha[:, None] - v.beta[:, None] * x) ** 2).mean(axis=1)  # (20)
    v.S = s_xx * sin(v.theta) ** 2 - 2 * s_xy * sin(v.theta) * cos(v.theta) + s_yy * cos(v.theta) ** 2  # (46)
    return v


def value(formula, at, **others):
    known = vars(at) | {"lambda": at.lambda_} | others
    return formula.to_numpy()(*(known[symbol.name] for symbol in formula.symbols))


def assert_equal(formula, at, expected, **others):
    assert formula.closed_form
    np.testing.assert_allclose(value(formula, at, **others), expected, rtol=1e-9)


def assert_proportional(formula, at, expected):
    ratios = value(formula, at) / expected
    assert formula.closed_form and ratios[0] > 0
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-9)


def test_the_one_point_problem(at):
    one = js.Model(
        "exp(-(x_1 - X)^2/(2*sigma_x^2))/(sqrt(2*pi)*sigma_x)", "x_1 real", "X real", known="sigma_x > 0"
    )
    posterior = one.likelihood().posterior("exp(-(X - x_0)^2/(2*delta^2))", known="x_0 real, delta > 0")
    precision = 1 / at.delta**2 + 1 / at.sigma_x**2  # (27)
    mean = (at.x_0 / at.delta**2 + at.x_1 / at.sigma_x**2) / precision  # (26)
    assert_equal(posterior.integrate("X", "X"), at, mean)
    assert_equal(posterior.integrate("X", "X^2"), at, mean**2 + 1 / precision)
    assert_equal(posterior, at, stats.norm.pdf(at.X, mean, precision**-0.5))  # (28)
    assert_equal(posterior.limit(delta="oo"), at, stats.norm.pdf(at.X, at.x_1, at.sigma_x))


def test_30_integrates_out_the_true_points(marginal, at):
    variance = at.sigma_y**2 + at.beta**2 * at.sigma_x**2
    expected = variance ** (-at.n / 2) * exp(-at.n * at.Q / (2 * variance)) / (at.sigma_x * at.sigma_y)
    assert_proportional(marginal.times("1/(sigma_x*sigma_y)"), at, expected)


def test_30_is_the_limit_of_proper_priors_on_the_true_points(likelihood, marginal, at):
    vague = likelihood.integrate("X", "exp(-(X - x_0)^2/(2*delta^2))/delta", known="x_0 real, delta > 0")
    limit = vague.posterior(over="alpha").limit(delta="oo")
    spread = sqrt((at.sigma_y**2 + at.beta**2 * at.sigma_x**2) / at.n)
    for posterior in (limit, marginal.posterior(over="alpha")):
        assert_equal(posterior, at, stats.norm.pdf(at.alpha, at.ybar - at.beta * at.xbar, spread))


@pytest.mark.parametrize("over", ["sigma_x, sigma_y", "sigma_x"])
def test_30_diverges_over_the_errors(marginal, over):
    with pytest.raises(js.DivergentError):
        marginal.integrate(over, "1/(sigma_x*sigma_y)")


def test_32_and_33_do_not_depend_on_the_ratio(marginal, at):
    line = marginal.subs(sigma_y="lambda*sigma_x", params="lambda > 0").integrate("sigma_x", "1/sigma_x")
    assert_proportional(line, at, at.Q ** (-at.n / 2))
    gamma2 = (at.s_yy - at.s_xy**2 / at.s_xx) / at.s_xx
    assert_proportional(
        line.integrate("alpha"), at, (gamma2 + (at.beta - at.s_xy / at.s_xx) ** 2) ** ((1 - at.n) / 2)
    )
    slope = line.moments().integrate("alpha").posterior(over="beta")
    assert_equal(slope, at, stats.t.pdf(at.beta, at.n - 2, at.s_xy / at.s_xx, sqrt(gamma2 / (at.n - 2))))
    assert np.isnan(value(slope, at, n=2)).all()


def test_36_and_37_change_the_variables(at):
    flat, jeffreys = (js.Prior(f, f"beta real, {ERRORS}") for f in ("1", "1/(sigma_x*sigma_y)"))
    assert_proportional(flat.transform(CHANGE), at, at.sigma / (at.lambda_**2 + at.beta**2))
    assert_proportional(jeffreys.transform(CHANGE), at, 1 / (at.lambda_ * at.sigma))


def test_38_decouples_the_ratio(marginal, at):
    prior = js.Prior("1/(sigma_x*sigma_y)", f"beta real, {ERRORS}").transform(CHANGE)
    joint = marginal.subs(INVERSE, params="sigma > 0, lambda > 0").times(prior)
    assert_proportional(
        joint, at, at.sigma ** (-at.n - 1) * exp(-at.n * at.Q / (2 * at.sigma**2)) / at.lambda_
    )
    with pytest.raises(js.DivergentError):
        joint.integrate("sigma, lambda")


def test_40_is_the_limit_of_the_ratio(marginal, at):
    proper = js.Prior(
        "sigma^(-1 - epsilon)*exp(-epsilon/sigma^2)/lambda",
        "sigma > 0, 1/R < lambda < R",
        "epsilon > 0, R > 1",
    )
    above = (
        marginal.subs(INVERSE, params="sigma > 0, lambda > 0").moments().integrate("sigma, lambda", proper)
    )
    with pytest.raises(js.DivergentError):
        above.limit(R="oo")
    assert_proportional(above.posterior().limit(R="oo", epsilon=0), at, at.Q ** (-at.n / 2))


def test_42_for_a_general_prior(at):
    f, errors = sympy.Function("f"), sympy.symbols("sigma_x sigma_y", positive=True)
    general = js.Prior(f(*errors), f"beta real, {ERRORS}").transform(CHANGE)
    example = general.expr.replace(f, lambda a, b: sympy.exp(-a - 2 * b) / a)
    known = vars(at) | {"lambda": at.lambda_}
    found = sympy.lambdify(general.symbols, example)(*(known[symbol.name] for symbol in general.symbols))
    root = sqrt(at.lambda_**2 + at.beta**2)
    a, b = at.sigma / root, at.sigma * at.lambda_ / root
    np.testing.assert_allclose(found, at.sigma / root**2 * exp(-a - 2 * b) / a)


def test_a_prior_uniform_in_y_swaps_the_roles(likelihood, at):
    in_y = likelihood.subs(X="(Y - alpha)/beta", varying="Y real").integrate("Y")
    line = in_y.subs(sigma_y="lambda*sigma_x", params="lambda > 0").integrate("sigma_x", "1/sigma_x")
    assert_proportional(line, at, abs(at.beta) ** at.n * at.Q ** (-at.n / 2))
    with pytest.raises(js.DivergentError):
        line.integrate("alpha, beta")
    # In x = a + b*y it is the regression of x on y, and da db = dα dβ/|β|³.
    mirrored = line.subs(alpha="-a/b", beta="1/b", params="a real, b real")
    ratios = value(mirrored, at, a=at.alpha, b=at.beta) * (
        (at.x - at.alpha[:, None] - at.beta[:, None] * at.y) ** 2
    ).mean(axis=1) ** (at.n / 2)
    np.testing.assert_allclose(ratios, ratios[0])
    flat = js.Prior("1", "a real, b real").transform("alpha = -a/b, beta = 1/b")
    assert_proportional(flat, at, abs(at.beta) ** -3)


def test_43_and_51_follow_from_rotations(likelihood, at):
    turn = "x' = x*cos(t) - y*sin(t), y' = x*sin(t) + y*cos(t)"
    prior = js.group_prior(LINE, ["x' = x + t", "y' = y + t", turn], curve="y = alpha + beta*x")
    along = likelihood.subs(sigma_y="sigma_x").integrate("X", "sqrt(1 + beta^2)")
    line = along.integrate("sigma_x", "1/sigma_x").moments()
    assert_proportional(line, at, (at.Q / (1 + at.beta**2)) ** (-at.n / 2))
    angle = line.integrate("alpha", prior).subs(beta="tan(theta)", params="-pi/2 < theta < pi/2")
    assert_proportional(angle.times("1/cos(theta)^2"), at, at.S ** ((1 - at.n) / 2))


def test_46_to_50_reduce_the_form(likelihood, at):
    along = likelihood.subs(sigma_y=1, sigma_x=1).integrate("X", "sqrt(2*pi*(1 + beta^2))")
    form = along.moments().log().times("-2/n")
    assert_equal(form, at, at.Q / (1 + at.beta**2))
    best = form.subs(alpha="ybar - beta*xbar")
    assert form.grad()[0].subs(alpha="ybar - beta*xbar").expr == 0
    s = best.subs(beta="tan(theta)", params="-pi/2 < theta < pi/2")
    assert_equal(s, at, at.S)
    radius, phi = np.hypot(at.s_xx - at.s_yy, 2 * at.s_xy) / 2, np.arctan2(2 * at.s_xy, at.s_xx - at.s_yy)
    polar = s.subs(
        s_xx="m + R*cos(phi)", s_yy="m - R*cos(phi)", s_xy="R*sin(phi)", params="R > 0, m > R, -pi < phi < pi"
    )
    middle = (at.s_xx + at.s_yy) / 2
    assert_equal(polar, at, middle - radius * cos(2 * at.theta - phi), R=radius, m=middle, phi=phi)


def test_53_splits_the_error(pair, at):
    e, f = "(x - X)", "(y - alpha - beta*X)"
    parallel, across = (pair.expect(f"({c})^2/(1 + beta^2)") for c in (f"{e} + beta*{f}", f"{f} - beta*{e}"))
    assert_equal(parallel, at, (at.sigma_x**2 + at.beta**2 * at.sigma_y**2) / (1 + at.beta**2))
    assert_equal(across, at, (at.sigma_y**2 + at.beta**2 * at.sigma_x**2) / (1 + at.beta**2))


def test_12_predicts_by_students_law(pair, marginal, at):
    change = {"params": "sigma > 0, lambda > 0"}
    posterior = marginal.subs(INVERSE, **change).moments().posterior("1/sigma", "alpha, beta, sigma")
    new = pair.likelihood().integrate("X").subs(INVERSE, **change)
    predictive = posterior.integrate("alpha, beta, sigma", new)
    centre = at.ybar + at.s_xy / at.s_xx * (at.x_0 - at.xbar)
    variance = (at.s_yy - at.s_xy**2 / at.s_xx) * (at.n + 1 + (at.x_0 - at.xbar) ** 2 / at.s_xx) / (at.n - 2)
    assert_equal(predictive, at, stats.t.pdf(at.x_1, at.n - 2, centre, sqrt(variance)), x=at.x_0, y=at.x_1)
