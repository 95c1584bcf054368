"""The rules, against formulas from the literature or worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from priors.laws import assert_proportional, law, regression
from scipy import integrate, stats
from scipy.special import expit, polygamma

import jeffreys_sym as js
from jeffreys_sym.priors.rules.reference import reference
from jeffreys_sym.priors.rules.request import Request

PAIRS = [(0.3, 0.5), (1.7, 2.0), (4.0, 0.9)]


def trigamma(x):
    return polygamma(1, x)


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        (("1/(2*w)", "c - w < x < c + w", "c real, w > 0"), "1/w"),
        (("1/(b-a)", "a < x < b", "a real, b > a"), "1/(b - a)"),
        (("1/t", "0 < x < t", "t > 0"), "1/t"),
        (("exp(-(x-m))", "x > m", "m real"), "1"),
        (("exp(-abs(x-m)/b)/(2*b)", "x real", "b > 0, m real"), "1/b"),
        (("exp(-(x-m)^2/(2*v))/sqrt(2*pi*v)", "x real", "m real, v > 0"), "1/v"),
        (("k/s*(x/s)^(k-1)*exp(-(x/s)^k)", "x > 0", "k > 0, s > 0"), "1/(k*s)"),
    ],
)
def test_location_and_scale_are_found_from_the_density(declaration, expected):
    assert str(js.Model(*declaration).prior("location-scale")) == expected


def test_location_scale_rule_needs_only_the_shapes_block():
    def expected(mu, sigma, a, b):
        return np.sqrt(trigamma(a) * trigamma(b) - (trigamma(a) + trigamma(b)) * trigamma(a + b)) / sigma

    points = [(0, 1, 0.3, 0.6), (1, 2, 0.9, 3.0), (-1, 0.5, 4.0, 0.2)]
    assert_proportional(law("pearson1").prior("location-scale"), expected, points)


@pytest.mark.parametrize("name", ["beta", "poisson"])
def test_location_scale_rule_refuses_a_law_with_neither(name):
    with pytest.raises(js.NoSuchPriorError, match="location or"):
        law(name).prior("location-scale")


@pytest.mark.parametrize("rule", ["location-scale", "independence", "reference", "mdi"])
def test_linear_regression_under_the_other_rules(rule):
    assert str(regression("linear", 3).prior(rule)) == "1/s"


def test_ten_coefficients():
    assert str(regression("linear", 10).prior()) == "s**(-11)"
    prior, rng = regression("logistic", 10).prior(), np.random.default_rng(0)
    design = np.column_stack([np.ones(40), rng.normal(size=(40, 9))])

    def expected(*values):
        p = expit(design @ values[:10])
        return np.sqrt(np.linalg.det(design.T @ (design * (p * (1 - p))[:, None])))

    assert prior.expr.has(sp.Determinant)
    assert_proportional(prior, expected, [(*rng.normal(size=10) / 3, *design.T[1:]) for _ in range(3)])


def line(mean, params, known="t real"):
    return js.Model(f"exp(-(x-({mean}))^2/2)/sqrt(2*pi)", "x real", params, known=known)


def test_a_badly_conditioned_design_is_not_singular():
    mean, params = ("+".join(f"b{k}*t^{k}" for k in range(10)), ", ".join(f"b{k} real" for k in range(10)))
    assert line(mean, params, "10 < t < 11").repeated(varying="t").prior().expr == 1


@pytest.mark.parametrize("rule", ["jeffreys", "independence", "reference"])
def test_singular_metrics_name_the_flat_direction(rule):
    with pytest.raises(js.UnidentifiableError, match=r"\(da, db\) = \(-1/t, 1\)"):
        line("a*t + b", "a real, b real").repeated().prior(rule)
    with pytest.raises(js.UnidentifiableError, match=r"rank 2 in 3.*\(da, db, dc\) = \(1, -1, 1\)"):
        line("a*t + b*(t+1) + c", "a real, b real, c real").repeated(varying="t").prior(rule)
    with pytest.raises(js.UnidentifiableError):
        line("a*t + b", "a real, b real").repeated(1, varying="t").prior(rule)


def test_branches_of_a_metric_keep_their_relative_size():
    prior = line("2*m + abs(m)", "m real", None).prior().to_numpy()
    assert prior(1.0) / prior(-1.0) == pytest.approx(3)


def test_skew_normal_prior_is_a_function_of_the_shape_over_the_squared_scale():
    prior = law("skew-normal").prior()
    assert {symbol.name for symbol in (prior.expr * prior.symbols[1] ** 2).free_symbols} == {"lam"}


def test_a_factor_of_either_sign_is_written_once():
    prior = js.Model("a*b*x^(a-1)*(1-x^a)^(b-1)", "0 < x < 1", "a > 0, b > 0").prior()
    b = prior.symbols[1]
    assert 1 / sp.Abs(b - 1) in prior.expr.args


def test_explanation_ends_with_the_determinant_and_the_prior():
    prior = law("gamma").prior()
    *_, determinant, last = prior.explain().steps
    assert "determinant" in determinant.title
    assert last.equations == ((sp.Function("pi")(*prior.symbols), prior.expr),)


@pytest.mark.parametrize(
    ("name", "change", "order", "expected", "points"),
    [
        ("gamma", None, "beta, alpha", lambda a, b: np.sqrt(trigamma(a)) / b, PAIRS),
        (
            "normal",
            "phi = mu/sigma, sigma = sigma",
            None,
            lambda phi, s: 1 / (s * np.sqrt(2 + phi**2)),
            PAIRS,
        ),
        ("normal", "m = mu + sigma^2/2, sigma = sigma", None, lambda m, s: np.sqrt(1 + 2 / s**2), PAIRS),
        (
            "categorical",
            None,
            ["q", "p"],
            lambda p, q: 1 / np.sqrt(p * q * (1 - q) * (1 - p - q)),
            [(0.1, 0.2), (0.5, 0.4), (0.2, 0.7)],
        ),
    ],
)
def test_reference_priors(name, change, order, expected, points):
    model = law(name).reparametrize(change) if change else law(name)
    assert_proportional(model.prior("reference", order=order), expected, points)


def test_reference_prior_averages_over_a_proper_nuisance():
    # Here h(a) = exp(2ab) and b is uniform on (0, 1), so the prior is exp(E[ab]).
    model = js.Model("exp(-(x-a)^2/2-(y-b)^2/2)/(2*pi)", "x real, y real", "a real, 0 < b < 1")
    a, b = model.params
    metric = replace(model.fisher().content, value=sp.ImmutableMatrix([[sp.exp(2 * a * b), 0], [0, 1]]))
    assert reference(Request(model.law, lambda: metric)).value == sp.exp(a / 2)


def test_reference_prior_that_depends_on_the_boxes_is_refused():
    with pytest.raises(js.NoSuchPriorError, match="depends on how the boxes grow"):
        law("beta").prior("reference", order=[["a"], ["b"]])


def test_one_group_gives_jeffreys_rule():
    model = law("beta")
    assert model.prior("reference", order=[["a", "b"]]).expr == model.prior().expr


def test_mdi_prior_of_a_coin():
    prior = law("binomial").fix(n=1).prior("mdi")
    assert_proportional(prior, lambda p: p**p * (1 - p) ** (1 - p), [(0.1,), (0.5,), (0.8,)])
    # Zellner's constant.
    assert prior.normalized().to_numpy()(0.5) == pytest.approx(1.6186 * 0.5, rel=1e-4)


def test_pc_prior_from_a_base_at_an_end():
    # KL from N(0, 1) to N(m, 1) is m²/2, so the distance is m.
    prior = line("m", "m > 0", None).prior("pc", base={"m": 0}, rate=3)
    assert prior.normalized().to_numpy()(0.5) == pytest.approx(3 * np.exp(-1.5))


def test_pc_prior_of_students_t_starts_from_the_normal_law():
    def distance(nu):
        t, normal = stats.t(nu), stats.norm()
        return np.sqrt(
            2 * integrate.quad(lambda x: t.pdf(x) * (t.logpdf(x) - normal.logpdf(x)), -np.inf, np.inf)[0]
        )

    def expected(nu):
        return np.exp(-distance(nu)) * (distance(nu - 1e-3) - distance(nu + 1e-3))

    prior = law("t").fix(mu=0, sigma=1).prior("pc", base={"nu": "oo"}, rate=1)
    assert_proportional(prior, expected, [(5.0,), (9.0,)], rtol=1e-4)


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("jefreys", {}, "Did you mean 'jeffreys'"),
        ("jeffreys", {"order": ["mu"]}, "no option 'order'"),
        ("reference", {"order": [["mu"]]}, "sigma is missing"),
        ("independence", {"groups": [["mu"], ["mu", "sigma"]]}, "twice"),
        ("independence", {"groups": [["mu"], ["sigma"], ["x"]]}, "not a parameter"),
        ("pc", {"base": {"mu": 0}, "rate": 1}, r"fix\(sigma=None\)"),
        (lambda model: "mu", {}, "negative"),
        (lambda model: model.density, {}, "variable x"),
    ],
)
def test_bad_rules_and_options_are_refused(rule, options, message):
    with pytest.raises(js.InputError, match=message):
        law("normal").prior(rule, **options)


def test_a_value_at_which_alone_the_law_is_regular_keeps_its_prior():
    """The double Weibull law is Laplace's at c = 1, where the information on the location is 1/s²."""
    law = js.Model("c/(2*s)*abs((x - m)/s)^(c - 1)*exp(-abs((x - m)/s)^c)", "x real", "c > 0, m real, s > 0")
    prior = law.prior().to_numpy()
    assert prior(1, 0, 2) / prior(4, 0, 2) == pytest.approx(1 / (3 * np.pi**0.25))
