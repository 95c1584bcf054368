"""A change of parameters must be one-to-one, and may use constants of its own."""

import re

import pytest
import sympy as sp

import jeffreys_sym as js

NORMAL = js.families.normal


@pytest.mark.parametrize(
    "formula",
    [
        "mu - 1.0001*atan(mu - 500)",
        "mu + 1.00001*sin(mu)",
        "mu - 0.018*erf((mu - 40)/0.02)",
        "(mu - 77)^3 - (mu - 77)/10^6",
        "mu^5/5 - 2*mu^3/3 + 0.999999*mu",
    ],
)
def test_a_narrow_fold_is_refused_with_points_on_both_sides(formula):
    with pytest.raises(js.InputError, match="turns back") as caught:
        NORMAL.check_invariance(f"u = {formula}")
    slope = sp.sympify(formula, rational=True).diff("mu")
    first, second = re.findall(r"mu = ([-+\d.e]*\d)", caught.value.cause)
    assert slope.subs("mu", sp.Rational(first)) * slope.subs("mu", sp.Rational(second)) < 0


def test_a_constant_of_either_sign_is_no_fold():
    law = js.Model("phi(x - mu)", "x real", "mu real", known="c real")
    assert law.check_invariance("u = c*(mu^5 + mu)")


def test_a_monotonic_change_with_no_closed_inverse_is_proved_one_to_one():
    assert "not proved" not in str(NORMAL.check_invariance("u = mu + exp(mu)").explain())


def test_a_range_that_is_slightly_too_wide_is_refused():
    with pytest.raises(js.InputError, match="leaves the old ranges"):
        js.families.bernoulli.reparametrize("p = 4.00001*t*(1 - t)", "0 < t < 1/2")


@pytest.mark.parametrize(
    "change", ["mu = ifelse(t < 100, t, t - 1)", "mu = max(t, -50)", "mu = t + 1e-6/(50 - t)"]
)
def test_pieces_that_overlap_or_are_flat_are_not_one_to_one(change):
    with pytest.raises(js.InputError, match="not one-to-one"):
        js.families.normal.reparametrize(change, "t real, sigma > 0")
