"""Probability matching, and right Haar priors."""

import numpy as np
import pytest
import sympy as sp

import jeffreys_sym as js

F = js.families


@pytest.mark.parametrize(
    ("family", "prior", "interest", "holds"),
    [
        ("normal", "1/sigma", "sigma", True),
        ("normal", "1/sigma^2", "sigma", False),
        ("normal", "1/sigma^2", "mu", True),
        ("normal", "1/sigma", "mu/sigma", True),
        ("normal", "1", "mu + 2*sigma", False),
        ("poisson", "1/sqrt(lambda)", "lambda^2", True),
        ("poisson", "1/lambda", "lambda", False),
        ("gamma", "sqrt(polygamma(1, alpha) - 1/alpha)/beta", "alpha", True),
        ("gamma", "sqrt(alpha*polygamma(1, alpha) - 1)/beta", "alpha", False),
        ("weibull", "1/(k*lambda)", "k", True),
        ("weibull", "1/lambda", "k", False),
    ],
)
def test_matching(family, prior, interest, holds):
    """With an orthogonal nuisance, the matching priors are √g of the quantity times any function of the nuisance."""
    verdict = getattr(F, family).check_matching(prior, interest)
    assert verdict.holds is holds and (verdict.counterexample is None) is holds


def test_a_prior_in_a_name_that_the_model_lacks():
    with pytest.raises(js.InputError, match="sigm"):
        F.normal.check_matching("1/sigm", "mu")


def test_the_two_haar_priors_of_location_and_scale():
    sigma = sp.Symbol("sigma")
    left, right = (js.group_prior(F.normal, "x' = a*x + b", side=side).expr for side in ("left", "right"))
    assert (str(left), str(right)) == (str(sigma**-2), str(1 / sigma))


def test_the_right_haar_prior_of_the_bivariate_normal_law():
    law = js.Model(
        "phi((x - m1)/s1)*phi(((y - m2)/s2 - rho*(x - m1)/s1)/sqrt(1 - rho^2))/(s1*s2*sqrt(1 - rho^2))",
        "x, y real",
        "m1, m2 real, s1, s2 > 0, -1 < rho < 1",
    )
    prior = js.group_prior(law, "x' = a*x + c, y' = b*x + d*y + e", side="right").to_numpy()
    s1, rho = np.array([0.5, 2, 3]), np.array([0.1, -0.7, 0.4])
    ratios = prior([0, 1, 2], [3, -1, 0], s1, [1, 4, 0.3], rho) * s1**2 * (1 - rho**2)
    assert ratios == pytest.approx(ratios[0])


def test_an_unknown_side():
    with pytest.raises(js.InputError, match="side"):
        js.group_prior(F.normal, "x' = a*x + b", side="up")
