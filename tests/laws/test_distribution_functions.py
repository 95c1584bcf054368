"""Laws that are declared by a distribution function or a hazard, and grouped laws, against SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats

import jeffreys_sym as js

F = js.families


def at(formula, *values):
    return formula.to_numpy()(*values)


def metric_by_differences(probabilities, point):
    """The metric of a discrete law, from a function that gives all its probabilities."""
    point, steps = np.array(point, dtype=float), 1e-5 * np.eye(len(point))
    slopes = np.array([(probabilities(*(point + h)) - probabilities(*(point - h))) / 2e-5 for h in steps])
    return slopes / probabilities(*point) @ slopes.T


@pytest.mark.parametrize(
    ("declaration", "point", "peer"),
    [
        (("(1 - exp(-x^c))^a", "x > 0", "a > 0, c > 0"), (2.5, 1.3), stats.exponweib),
        (("(1 + x^(-c))^(-d)", "x > 0", "c > 0, d > 0"), (2.5, 1.3), stats.burr),
        (("Phi(a + b*asinh(x))", "x real", "a real, b > 0"), (-0.4, 1.3), stats.johnsonsu),
        (
            ("1/2 + sign(x - m)*(1 - exp(-abs(x - m)/b))/2", "x real", "m real, b > 0"),
            (2.5, 1.3),
            stats.laplace,
        ),
        (("exp(-(1 - c*x)^(1/c))", "1 - c*x > 0", "c real"), (-0.2,), stats.genextreme),
        (("gammainc(a, x)", "x > 0", "a > 0"), (2.5,), stats.gamma),
    ],
)
def test_the_density_is_the_slope_of_the_distribution_function(declaration, point, peer):
    likelihood = js.Model.from_cdf(*declaration).likelihood()
    assert at(likelihood, *point, 2.0) == pytest.approx(peer(*point).pdf(2.0), rel=1e-9)


@pytest.mark.parametrize(
    ("declaration", "point", "pmf"),
    [
        (("1 - (1 - p)^k", "k in 1..oo", "0 < p < 1"), (0.3,), stats.geom(0.3).pmf),
        (("Sum(exp(-l)*l^j/j!, (j, 0, k))", "k in 0..oo", "l > 0"), (2.5,), stats.poisson(2.5).pmf),
        (("1 - p/2^k", "k in 1..oo", "0 < p < 1"), (0.3,), lambda k: 0.85 if k == 1 else 0.3 / 2**k),
    ],
)
def test_a_discrete_law_takes_the_steps_of_its_distribution_function(declaration, point, pmf):
    likelihood = js.Model.from_cdf(*declaration).likelihood()
    assert [at(likelihood, *point, k) for k in (1, 2, 30)] == pytest.approx(
        [pmf(k) for k in (1, 2, 30)], rel=1e-9, abs=0
    )


def test_a_copula_is_differentiated_in_each_variable():
    law = js.Model.from_cdf("u*v*(1 + a*(1 - u)*(1 - v))", "0 < u < 1, 0 < v < 1", "-1 < a < 1")
    assert at(law.expect("12*u*v - 3"), 0.6) == pytest.approx(0.2)  # Spearman's rho is a/3


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (("exp(-r*x)", "x > 0", "r > 0"), "survival function"),
        (("p*(1 - exp(-x))", "x > 0", "0 < p < 1"), "is p at x = oo"),
        (("1 - p*exp(-x)", "x > 0", "0 < p < 1"), "at x = 0, not 0"),
        (("x + a*sin(2*pi*x)", "0 < x < 1", "0 < a < 0.16"), "slope .* negative"),
        (("(1 - w)*x + w*(x > 1/2)", "0 < x < 1", "0 < w < 1"), "no jump"),
        (("u*v + a", "0 < u < 1, 0 < v < 1", "0 < a < 0.001"), "above 1"),
        (("1 - p^k", "k in 0..10", "0 < p < 1"), "at k = 10, not 1"),
    ],
)
def test_what_is_no_distribution_function_is_refused(declaration, message):
    with pytest.raises(js.InputError, match=message):
        js.Model.from_cdf(*declaration)


@pytest.mark.parametrize(
    ("text", "hazard"),
    [
        ("a + b*exp(t/3)", lambda t: 0.4 + 0.7 * np.exp(t / 3)),
        ("a*b*t^(b - 1)", lambda t: 0.28 * t**-0.3),
        ("a*(t < 1) + b*(t >= 1)", lambda t: 0.4 if t < 1 else 0.7),
        ("a*t^(b*t)", lambda t: 0.4 * t ** (0.7 * t)),
    ],
)
def test_a_censored_likelihood_follows_from_the_hazard(text, hazard):
    likelihood = js.Model.from_hazard(text, "t > 0", "a > 0, b > 0").censored(high=3).likelihood()
    for time, factor in ((2, hazard(2)), (3, 1)):
        survival = np.exp(-integrate.quad(hazard, 0, time, points=[1])[0])
        assert at(likelihood, 0.4, 0.7, time) == pytest.approx(factor * survival, rel=1e-8)


def test_a_discrete_hazard_is_a_conditional_probability():
    assert at(js.Model.from_hazard("p", "k in 0..oo", "0 < p < 1").fisher(), 0.25)[0, 0] == pytest.approx(
        64 / 3
    )
    likelihood = js.Model.from_hazard("a/(a + k)", "k in 1..oo", "a > 0").likelihood()
    assert [at(likelihood, 2.5, k) for k in (1, 4)] == pytest.approx(stats.yulesimon(2.5).pmf([1, 4]))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (("a/(1 + t)^2", "t > 0", "a > 0"), "total hazard stays finite: it is a"),
        (("exp(c*t)", "t > 0", "c real"), "stays finite where c < 0"),
        (("a", "0 < t < 10", "a > 0"), "stays finite"),
        (("p", "k in 0..5", "0 < p < 1"), "stays finite"),
        (("a/t", "t > 0", "a > 0"), "from t = 0 is infinite"),
        (("t^(a - 1)", "t > 0", "a real"), "infinite unless a > 0"),
        (("1 + b*t", "t > 0", "b > -0.001"), "hazard is negative"),
        (("a*k", "k in 1..oo", "0 < a < 0.001"), "above 1"),
    ],
)
def test_what_is_no_hazard_is_refused(declaration, message):
    with pytest.raises(js.InputError, match=message):
        js.Model.from_hazard(*declaration)


@pytest.mark.parametrize(
    ("law", "edges", "point", "cdf"),
    [
        (lambda: F.exponential, [1, 2], (0.7,), lambda x, r: stats.expon.cdf(x, scale=1 / r)),
        (lambda: F.normal, "-1, 0.5", (0.3, 1.2), stats.norm.cdf),
        (lambda: F.normal, np.linspace(-3, 3, 13), (0.3, 1.2), stats.norm.cdf),
        (lambda: F.weibull, [0.5, 1, 2], (1.5, 1.2), lambda x, k, s: stats.weibull_min.cdf(x, k, scale=s)),
        (lambda: F.poisson, [0, 2.5, 4], (2.2,), stats.poisson.cdf),
        (
            lambda: F.exponential.censored(high=3),
            [1, 2],
            (0.7,),
            lambda x, r: stats.expon.cdf(x, scale=1 / r),
        ),
    ],
)
def test_the_metric_of_a_grouped_law(law, edges, point, cdf):
    places = np.array(edges.split(",") if isinstance(edges, str) else edges, dtype=float)
    expected = metric_by_differences(lambda *p: np.diff([0, *cdf(places, *p), 1]), point)
    assert at(law().grouped(edges).fisher(), *point) == pytest.approx(expected, rel=1e-6)


def test_intervals_are_closed_on_the_right():
    law = F.exponential.censored(high=3).grouped([0, 1, 3, 4])
    assert str(law.support) == "x in 1..2"
    assert at(law.likelihood(), 0.5, [1, 2]) == pytest.approx([1 - np.exp(-0.5), np.exp(-0.5)])


def test_each_subject_may_have_its_own_edges():
    law = F.exponential.grouped(["a", "b"])
    assert str(law.known) == "a > 0, b > a"
    found = at(law.repeated(varying="a, b").likelihood(), 0.5, [0, 1, 2], [1, 2, 3], [2, 5, 4])
    assert found == pytest.approx((1 - np.exp(-0.5)) * (np.exp(-1) - np.exp(-2.5)) * np.exp(-2))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([2, 1], "increasing"),
        ([1, 1], "increasing"),
        ([], "from 1 to"),
        ([-1], "same interval"),
        ("x", "variable"),
    ],
)
def test_bad_edges_are_refused(edges, message):
    with pytest.raises(js.InputError, match=message):
        F.exponential.grouped(edges)


def test_a_change_of_parameters_may_declare_a_constant():
    law = F.normal.reparametrize("mu = q - z*sigma", known="z real")
    assert (str(law.params), str(law.known)) == ("q real, sigma > 0", "z real")
    assert at(law.fisher(), 0.0, 1.0, 2.0) == pytest.approx(np.array([[1, -2], [-2, 6]]))
    for change in ("mu = q - z*sigma", "q = mu + z*sigma"):
        with pytest.raises(js.InputError, match="known='z real'"):
            F.normal.reparametrize(change)
