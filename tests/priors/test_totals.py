"""Propriety and totals that the ends of the ranges do not settle."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad

import jeffreys_sym as js

F = js.families


@pytest.mark.parametrize(
    ("name", "fixed", "base", "cuts"),
    [
        ("weibull", {"lambda": 1}, {"k": 1}, [0.05, 1, np.inf]),
        ("von_mises", {"mu": 0}, {"kappa": 0}, [0, 1, 100, 1e4, 1e6]),
        ("student_t", {"mu": 0, "sigma": 1}, {"nu": "oo"}, [2, 10, np.inf]),
        ("bernoulli", {}, {"p": "1/3"}, [0, 1 / 3, 1]),
    ],
)
def test_a_pc_prior_is_proper_and_normalises(name, fixed, base, cuts):
    prior = (F[name].fix(fixed) if fixed else F[name]).prior("pc", base=base, rate=3)
    assert (
        prior.is_proper is pickle.loads(pickle.dumps(prior)).is_proper is prior.simplify().is_proper is True
    )
    density = prior.normalized().to_numpy()
    total = sum(quad(density, low, high, epsabs=1e-6)[0] for low, high in pairwise(cuts))
    assert total == pytest.approx(1, abs=1e-4)


def test_a_part_of_a_proper_prior_is_proper():
    prior = F.weibull.fix({"lambda": 1}).prior("pc", base={"k": 1}, rate=1)
    assert prior.transform("k = exp(u)", "u > 0").is_proper is True


@pytest.mark.parametrize(
    ("density", "params", "proper"),
    [
        ("exp(-m^2/s^2 - s)/s", "m real, s > 0", True),
        ("exp(-b - a*b)", "a > 0, b > 0", False),
        ("1/(x^5 - x - 1)^2", "x > 0", False),
        ("1/(x^5 - x - 1)^2", "x > 2", True),
        ("exp(-x)/abs(x - cos(x))", "x > 0", False),
        ("exp(-x - y)/(x^5 + y^5 - x*y - 1)^2", "x > 0, y > 0", False),
    ],
)
def test_marginals_and_poles_decide_propriety(density, params, proper):
    assert js.Prior(density, params).is_proper is proper


@pytest.mark.parametrize(
    "density",
    ["1/sqrt(abs(x - cos(x)))", "(exp(x^5 - x - 1) - 1)^2/(x^5 - x - 1)^2", "1/atan2(x^5 - x - 1, -1)^2"],
)
def test_a_change_of_sign_that_is_no_strong_pole_does_not_make_a_prior_improper(density):
    assert js.Prior(density, "0 < x < 2").is_proper is not False


def test_a_total_closes_through_a_marginal():
    density = js.Prior("exp(-m^2/s^2 - s)/s", "m real, s > 0").normalized()
    assert density.closed_form
    assert density.to_numpy()(0, 1) == pytest.approx(np.exp(-1) / np.sqrt(np.pi))


def test_constants_that_leave_no_room_stay_out_of_the_total():
    density = F.trinomial.fix(q=None).prior().normalized()
    p, _, q = density.symbols
    assert density.expr == 1 / (sp.pi * sp.sqrt(p) * sp.sqrt(1 - p - q))


def test_a_carried_condition_becomes_bounds():
    prior = F.generalized_pareto.prior().transform("z = 1/(1 + xi), sigma = sigma")
    sigma, z = prior.symbols
    assert prior.expr == 1 / (sigma * sp.sqrt(z * (2 - z)))
    assert prior.conditions == (z > 0) & (z < 2)


def test_a_rule_may_return_open_integrals_but_not_a_negative_prior():
    model = F.skew_normal.fix(mu=0)
    determinant = model.fisher().expr.det(method="berkowitz")
    assert not model.prior(lambda _: sp.sqrt(determinant)).closed_form
    for wrong in (-determinant, sp.sqrt(-determinant)):
        with pytest.raises(js.InputError, match="negative or not real"):
            model.prior(lambda _, wrong=wrong: wrong)
