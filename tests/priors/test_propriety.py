"""Whether a prior is proper. Each expected answer has its reason beside it."""

import math

import pytest

import jeffreys_sym as js

F = js.families


@pytest.mark.parametrize(
    ("name", "proper"),
    [
        ("f", False),  # As m tends to 0, the information on it is about 1/m^2.
        ("rice", False),  # A scale family.
        ("beta_binomial", True),  # Finitely many outcomes, with rational probabilities.
        ("negative_binomial", False),  # It holds the Poisson laws as an edge.
        ("zeta", False),  # The information is about 1/(s - 1)^2 at 1.
        ("yule_simon", False),  # The information is about 1/rho^2 at 0.
        ("binomial", True),
        ("von_mises", False),
    ],
)
def test_jeffreys_priors(name, proper):
    assert F[name].prior().is_proper is proper


def test_the_weight_of_a_mixture_has_less_information_than_a_coin():
    assert js.Model("w*phi(x) + (1 - w)*phi(x - 1)", "x real", "0 < w < 1").prior().is_proper is True


# An integrand, its ranges, and whether its integral is finite. Most come in pairs that straddle an edge.
INTEGRALS = [
    ("exp(-a - b)/(a^2 + b^2)", "a > 0, b > 0", False),  # dr/r at the origin
    ("exp(-a - b)/(a^2 + b^2)^(9/10)", "a > 0, b > 0", True),
    ("1/(a^5 - a - 1)^2", "a > 0", False),  # a double pole near 1.167
    ("1/(a^5 - a - 1)^2", "a > 2", True),
    ("1/(a*log(a)^2)", "a > 2", True),
    ("1/(a*log(a)*log(log(a)))", "a > 3", False),
    ("1/(1 + a^2 + b^4)", "a real, b real", True),  # 1/2 + 1/4 < 1
    ("1/(1 + a^2 + b^2)", "a real, b real", False),
    ("1/(1 + a^2*b^2)", "a > 0, b > 0", False),  # pi/(2a) is left
    ("exp(-(a - b)^2)/(1 + a^2)", "a real, b real", True),
    ("exp(-(a - b)^2)/sqrt(1 + a^2)", "a real, b real", False),
    ("exp(-a - b)/abs(a - b)", "a > 0, b > 0", False),
    ("exp(-a - b)/sqrt(abs(a - b))", "a > 0, b > 0", True),
    ("exp(-a*b - a)", "a > 0, b > 0", False),  # 1/(1 + b) is left
    ("a^(b - 1)*exp(-b)", "0 < a < 1, b > 0", False),  # exp(-b)/b is left
    ("b*a^(b - 1)*exp(-b)", "0 < a < 1, b > 0", True),
    ("gamma(a)/gamma(a + 2)", "a > 1", True),
    ("gamma(a + 1)/gamma(a + 2)", "a > 1", False),
    ("a^5/((a + 1)*(a + 2)*(a + 3)*(a + 4)*(a + 5)*(a + 6))", "a > 0", False),
    ("a^4/((a + 1)*(a + 2)*(a + 3)*(a + 4)*(a + 5)*(a + 6))", "a > 0", True),
    ("a^4/((a + 1)*(a + 2)*(a + 3)*(a + 4)*(a + 5)*abs(a - 6))", "a > 0", False),
]


@pytest.mark.parametrize(("integrand", "ranges", "finite"), INTEGRALS)
def test_a_prior_is_proper_exactly_if_it_can_be_integrated(integrand, ranges, finite):
    assert js.Prior(integrand, ranges).is_proper is finite
    formula = js.Formula(integrand, ranges)
    if finite:
        assert formula.integrate(formula.symbols).to_numpy()() > 0
    else:
        with pytest.raises(js.DivergentError):
            formula.integrate(formula.symbols)


@pytest.mark.parametrize(
    ("name", "ranges", "proper"),
    [
        ("negative_binomial", "1 < r < 5, 0.2 < p < 0.8", True),
        ("skew_normal", "-1 < mu < 2, 1 < sigma < 3, -2 < alpha < 4", True),
        ("rice", "0.5 < nu < 3, 1 < sigma < 2", True),
        ("yule_simon", "1 < rho < 2", True),
        ("yule_simon", "0 < rho < 2", False),
    ],
)
def test_a_prior_with_no_closed_form_on_bounded_ranges(name, ranges, proper):
    assert F[name].prior().within(ranges).is_proper is proper


def test_a_shared_root_ties_nothing():
    prior = js.Prior("sqrt((exp(-a) - 1)*(exp(-b) - 1)*exp(-2*a - 2*b))", "a > 0, b > 0")
    # Each factor's total is that of sqrt(1 - u) on (0, 1).
    assert prior.normalized().to_numpy()(1, 1) == pytest.approx(9 / 4 * (1 - 1 / math.e) / math.e**2)


def test_an_answer_that_depends_on_a_constant_waits_for_its_value():
    prior = js.Prior("a^(-k)", "a > 1", known="k > 0")
    assert [own.is_proper for own in (prior, prior.given(k=1), prior.given(k=2))] == [None, False, True]


def test_a_weight_that_is_not_known_to_be_proper_is_refused_as_undecided():
    with pytest.raises(js.UnsupportedError, match=r"not known to be proper.*needs a proper weight"):
        F.poisson.marginalize("lambda", js.Prior("lambda^(-c)", "lambda > 1", known="c > 0"))


def test_a_constant_at_which_the_prior_is_improper_is_not_passed_over():
    assert js.Prior("exp(-n*x)", "x > 0", known="n in 0..oo").is_proper is None
    assert js.Prior("exp(-n*x)", "x > 0", known="n in 1..oo").is_proper is True
    with pytest.raises(js.InputError, match="0 everywhere"):
        js.Prior("exp(-c^2*x)", "x > 0", known="c real").normalized().given(c=0)
