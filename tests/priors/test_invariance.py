"""The check of invariance, which must be able to fail."""

import json
import pickle
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from priors.laws import law, regression

import jeffreys_sym as js
from jeffreys_sym.domains.sampling import concretely
from jeffreys_sym.priors.invariance import check_invariance

SHAPES = {"t": ["nu"], "pearson7": ["m"], "gamma3": ["k"], "pearson1": ["a", "b"]}
SHAPE_FIRST = [["nu"], ["mu"], ["sigma"]]


def change_23(shapes, also_shapes=False):
    names = ", ".join(shapes)
    rest = "".join(f", {shape}' = h{k}({names})" for k, shape in enumerate(shapes)) if also_shapes else ""
    return f"mu' = mu + sigma*f({names}), sigma' = sigma*g({names}){rest}"


@pytest.mark.parametrize("also_shapes", [False, True])
@pytest.mark.parametrize("name", SHAPES)
def test_jeffreys_rule_survives_23_with_arbitrary_functions(name, also_shapes):
    verdict = law(name).check_invariance(change_23(SHAPES[name], also_shapes))
    assert verdict.holds is True and verdict.ratio.expr == 1


@pytest.mark.parametrize("also_shapes", [False, True])
def test_reference_prior_with_the_shape_first_survives_23(also_shapes):
    assert law("t").check_invariance(change_23(["nu"], also_shapes), rule="reference", order=SHAPE_FIRST)


def test_location_scale_rule_fails_afresh_under_23():
    verdict = law("t").check_invariance("sigma' = sigma*sqrt(nu)", rule="location-scale")
    assert verdict.holds is False and not verdict
    ratio = verdict.ratio.to_numpy()
    np.testing.assert_allclose(ratio(0.3, 2.0, [1, 3, 10]), [1.35575, 2.07004, 4.68472], rtol=5e-6)
    example = verdict.counterexample
    assert [ratio(*point.values()) for point in example.points] == pytest.approx(example.ratios)
    text = " ".join(str(pickle.loads(pickle.dumps(verdict)).explain()).split())
    assert "(24)" in text and "(25) is an identity" in text and "prior('reference'" in text


def test_location_scale_rule_fails_for_arbitrary_functions_and_says_which_it_took():
    verdict = law("t").check_invariance(change_23(["nu"]), rule="location-scale")
    assert verdict.holds is False
    assert {call.name for call in verdict.counterexample.functions} == {"f", "g"}
    assert "assumed to be smooth" in " ".join(str(verdict.explain()).split())


def test_a_change_of_the_shape_alone_adds_nothing_to_the_ratio():
    plain, more = (
        law("t").check_invariance(change_23(["nu"], also), rule="location-scale") for also in (0, 1)
    )
    values = [concretely(verdict.ratio.expr).subs(verdict.ratio.symbols[2], 3.0) for verdict in (plain, more)]
    assert more.holds is False and float(values[0]) == pytest.approx(float(values[1]))


def test_location_scale_rule_survives_changes_that_are_free_of_the_shape():
    change = "mu' = mu + 2*sigma, sigma' = 3*sigma, nu' = log(nu)"
    assert law("t").check_invariance(change, rule="location-scale")


def test_binomial_in_the_angle():
    check = law("binomial").check_invariance
    assert check("p = sin(a)^2", "0 < a < pi/2").holds is True
    verdict = check("p = sin(a)^2", "0 < a < pi/2", rule="uniform")
    assert verdict.holds is False
    assert verdict.ratio.to_numpy()(0.1, 5) == pytest.approx(1 / (2 * 0.3))


def test_a_tiny_failure_is_not_called_invariant():
    assert law("poisson").check_invariance("s = r + r^2/10^10", rule="uniform").holds is False


def test_a_ratio_that_only_jumps_is_not_called_invariant():
    verdict = law("normal").check_invariance("m = 2*mu + abs(mu)", rule="uniform")
    assert verdict.holds is False
    assert max(verdict.counterexample.ratios) / min(verdict.counterexample.ratios) == pytest.approx(3)


def test_an_identity_that_the_algebra_lacks_is_undecided():
    def rule(model):
        (s,) = model.params
        return (sp.atan(s) + sp.atan(s + 1) + sp.atan(1 / s) + sp.atan(1 / (s + 1))) / s

    verdict = law("exponential").check_invariance("m = 1/lam", rule=rule)
    assert verdict.holds is None and not verdict and verdict.counterexample is None
    assert "seeded points" in " ".join(str(verdict.explain()).split())


def test_a_users_rule_is_applied_to_the_new_model():
    check = law("gamma").check_invariance
    assert check("m = alpha/beta, k = alpha", rule=lambda model: sp.sqrt(model.fisher().expr.det()))
    assert check("m = alpha/beta, k = alpha", rule=lambda model: model.fisher().expr.det()).holds is False


def test_options_follow_the_names():
    check = law("gamma").check_invariance
    with pytest.raises(js.InputError, match="new_options"):
        check("m = alpha/beta, k = alpha", rule="reference", order=["alpha", "beta"])
    options = {"rule": "reference", "order": ["alpha", "beta"], "new_options": {"order": ["k", "m"]}}
    assert check("m = alpha/beta, k = alpha", **options)


def test_the_base_of_a_pc_prior_moves_with_the_change():
    assert law("exponential").check_invariance("lam' = log(lam)", rule="pc", base={"lam": 2}, rate="r")


@pytest.mark.parametrize("change", ["s' = log(s)", "s' = 3*s", "mu' = mu + s*f(lam)"])
def test_metrics_with_integrals_are_proved_invariant(change):
    assert law("skew-normal").check_invariance(change)


def test_a_censored_law_with_integrals_is_proved_invariant():
    assert law("weibull").censored(high="c").check_invariance("s' = log(s)")


MEAN = "m = alpha/beta, k = alpha"


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (lambda: js.families.gamma.censored(high="c"), MEAN),
        (lambda: js.families.gamma.truncated(high="c"), MEAN),
        (lambda: js.families.gamma.truncated(low=1), MEAN),
        (lambda: js.families.normal.truncated(low=0), "a = mu/sigma^2, b = 1/sigma^2"),
        (lambda: js.families.weibull.censored(low="c"), "r = lambda^(-k), k = k"),
        (lambda: js.Model("a*b*exp(b*x - a*(exp(b*x) - 1))", "x > 0", "a, b > 0"), "c = a*b, b = b"),
    ],
)
def test_jeffreys_rule_is_proved_where_the_derivations_differ_in_form(model, change):
    verdict = model().check_invariance(change)
    assert verdict.holds is True and verdict.ratio.expr == 1


def test_integrals_inside_integrands_are_matched_under_any_rule():
    assert js.families.chi_squared.truncated(low=1).check_invariance("t = log(k)", rule="reference")


def test_equal_integrands_do_not_excuse_a_wrong_metric():
    model = js.Model("a*b*exp(b*x - a*(exp(b*x) - 1))", "x > 0", "a, b > 0")
    metric = model.fisher().content
    wrong = replace(metric, value=metric.value * metric.params.symbols[0])
    verdict = check_invariance(model.law, "c = a*b, b = b", None, "jeffreys", {}, None, lambda: wrong)
    assert verdict.holds is False


def test_values_lost_to_cancellation_are_no_counterexample():
    def rule(model):
        (s,), u = model.params, sp.Symbol("u", positive=True)
        one = sp.Integral(s * sp.exp(-s * u), (u, 0, sp.oo))
        return (1 + 10**14 * (one - 1) * s**2) / s

    assert law("exponential").check_invariance("m = 3*lam", rule=rule).holds is not False


def test_a_failure_is_still_found_among_integrals():
    verdict = js.families.gamma.truncated(low=1).check_invariance(MEAN, rule="independence")
    assert verdict.holds is False


@pytest.mark.parametrize("size", [2, 5])
def test_regressions_are_proved_invariant(size):
    assert regression("logistic", size).check_invariance("b0' = b0 + 2*b1, b1' = exp(b1)")


def test_a_counterexample_for_a_regression_holds_its_design():
    verdict = regression("logistic", 2).check_invariance("b0' = b0 + 2*b1", rule="independence")
    example, ratio = verdict.counterexample, verdict.ratio.to_numpy()
    assert [ratio(*point.values()) for point in example.points] == pytest.approx(example.ratios)
    assert example.ratios[0] != pytest.approx(example.ratios[1])


def random_change(model, rng):
    """A change that is one-to-one on any ranges, and whether its Jacobian varies."""
    names = [symbol.name for symbol in model.params]
    name = rng.choice(names)
    low, scale = model.params[name].start, rng.choice([2, 3, -2])
    options = [(f"{scale}*{name} + 1", False), (f"exp({name}/{scale})", True)]
    if low.is_number and low.is_finite:
        options += [(f"log({name} - ({low}))", True), (f"({name} - ({low}))^({scale})", True)]
    for other in (other for other in names if other != name):
        options += [(f"{name} + {scale}*{other}", False), (f"{name}*exp({other})", True)]
    formula, varies = rng.choice(options)
    return f"{name}' = {formula}", varies


LAWS = json.loads((Path(__file__).parents[1] / "corpus/laws.json").read_text())
CLOSED = [row for row in LAWS if "fisher" in row["closed"]]


@pytest.mark.parametrize("seed", range(24))
def test_random_changes_of_corpus_laws(seed):
    rng = random.Random(seed)
    row = rng.choice(CLOSED)
    model = js.Model(row["density"], row["support"], row["params"], known=row["known"] or None)
    change, varies = random_change(model, rng)
    assert model.check_invariance(change).holds is not False, (row["name"], change)
    assert model.check_invariance(change, rule="uniform").holds is (not varies), (row["name"], change)


@pytest.mark.parametrize("rule", ["independence", "reference"])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("normal", "mu' = mu + mu^5, sigma' = sigma + sigma^5"),
        ("normal", "mu' = f(mu), sigma' = g(sigma)"),
        ("gamma", "alpha' = h(alpha), beta' = g(beta)"),
    ],
)
def test_rules_by_groups_survive_a_change_within_each_group(name, change, rule):
    assert js.families[name].check_invariance(change, rule=rule).holds is True


def test_a_triangular_change_keeps_the_reference_prior_in_its_order():
    """Each new parameter uses only its own group and earlier ones."""
    change = "mu' = mu + f(sigma), sigma' = sigma + sigma^5"
    normal = js.families.normal
    assert normal.check_invariance(change, rule="reference", order=["sigma", "mu"]).holds is True
    assert normal.check_invariance(change, rule="independence").holds is False


@pytest.mark.parametrize("change", ["mu' = f(mu/sigma)", "mu' = mu/sigma + (mu/sigma)^5"])
def test_an_unknown_inverse_hides_no_factor_from_a_rule(change):
    # In z = mu/sigma the metric's diagonal is 1, (2 + z^2)/sigma^2, so the rule gives dz dsigma/sigma.
    ratio = js.families.normal.check_invariance(change, rule="independence").ratio
    assert ratio.expr == 1 / ratio.symbols[1]


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [
        ("2*mu + abs(mu - 20)", {1, 3}),
        ("2*mu + abs(mu - 10^9)", {1, 3}),
        ("3*mu + abs(mu - 20) - abs(mu - 20.001)", {3, 5}),
        ("mu + max(mu, 20000)", {1, 2}),
    ],
)
def test_a_counterexample_is_found_on_a_remote_or_narrow_branch(formula, slopes):
    verdict = js.families.normal.check_invariance(f"mu' = {formula}", rule="uniform")
    assert verdict.holds is False
    assert set(verdict.counterexample.ratios) == slopes


@pytest.mark.parametrize("change", ["mu' = f(mu + sigma)", "mu' = f(mu + sigma), sigma' = g(sigma)"])
def test_an_arbitrary_function_of_a_sum_gives_a_verdict(change):
    assert js.families.normal.check_invariance(change).holds is True
    assert js.families.normal.check_invariance(change, rule="uniform").holds is False
