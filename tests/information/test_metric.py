"""Conditions, regularity and invariance of the metric."""

import math
import random

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from corpora import LAWS, at, derived, model, same
from scipy import integrate, stats

import jeffreys_sym as js

Z = "((x-mu)/s)"
WEIBULL = "k/s*((x-c)/s)^(k-1)*exp(-((x-c)/s)^k)"
PARETO = "(1+xi*x/s)^(-1/xi-1)/s", "x > 0, 1 + xi*x/s > 0", "s > 0, xi real"
EXTREME = f"(1+xi*{Z})^(-1/xi-1)*exp(-(1+xi*{Z})^(-1/xi))/s", f"1 + xi*{Z} > 0", "mu real, s > 0, xi real"


@pytest.mark.parametrize(
    ("declaration", "condition"),
    [
        ((WEIBULL, "x > c", "c real, s > 0, k > 0"), "k > 2"),
        (("(x-c)^(k-1)*exp(c-x)/gamma(k)", "x > c", "c real, k > 0"), "k > 2"),
        (PARETO, "xi > -1/2"),
        (EXTREME, "xi > -1/2"),
        ((f"p/(2*s*gamma(1/p))*exp(-abs({Z})^p)", "x real", "mu real, s > 0, p > 0"), "p > 1/2"),
        (("a*b*x^(a-1)*(1-x^a)^(b-1)", "0 < x < 1", "a > 0, b > 0"), "True"),
    ],
)
def test_conditions_are_needed_and_sufficient(declaration, condition):
    metric = js.Model(*declaration).fisher()
    assert str(metric.conditions) == condition
    assert metric.closed_form
    assert not metric.expr.has(sp.Piecewise, sp.Abs)


def test_one_formula_serves_both_signs_of_the_shape():
    expected = "Matrix([[1/s**2, 1/(s*(1+xi))], [1/(s*(1+xi)), 2/(1+xi)]])/(1+2*xi)"
    metric = js.Model(*PARETO).fisher()
    assert same(metric, expected)
    assert at(metric, 2, -0.25)[1][1] == pytest.approx(16 / 3)


@pytest.mark.parametrize(("b", "expected"), [(0.6, 0.119064713032), (1.5, 0.268796673117)])
def test_terms_that_diverge_alone_do_not_limit_the_metric(b, expected):
    assert at(derived("kumaraswamy", "fisher"), 2.3, b)[0][0] == pytest.approx(expected, rel=1e-10)


def test_a_pole_of_the_terms_is_passed_through():
    assert at(model("kumaraswamy").fix(b=2).fisher(), 2.3)[0][0] == pytest.approx(0.341819964582, rel=1e-10)


@pytest.mark.parametrize(
    ("declaration", "culprit", "reason"),
    [
        (("1/a", "0 < x < a", "a > 0"), "a", "jumps"),
        (("1", "m < x < m + 1", "m real"), "m", "jumps"),
        (("r*exp(-r*(x-c))", "x > c", "r > 0, c real"), "c", "jumps"),
        (("a*m^a/x^(a+1)", "x > m", "a > 0, m > 0"), "m", "jumps"),
        (("(1-abs(x)/a)/a", "-a < x < a", "a > 0"), "a", "infinite"),
        (("2*sqrt(R^2-x^2)/(pi*R^2)", "-R < x < R", "R > 0"), "R", "infinite"),
        (("Piecewise((1/(4*c), x < c), (3/(4*(1-c)), True))", "0 < x < 1", "0 < c < 1/5"), "c", "jumps"),
        (("1/n", "k in 1..n", "n in 1..oo"), "n", "discrete"),
    ],
)
def test_irregular_laws_are_refused_with_the_parameter_and_the_reason(declaration, culprit, reason):
    with pytest.raises(js.NonRegularError, match=rf"for {culprit}: .*{reason}"):
        js.Model(*declaration).fisher()


def test_the_other_parameters_keep_their_metric():
    shifted = js.Model("r*exp(-r*(x-c))", "x > c", "r > 0, c real")
    assert same(shifted.fix(c=None).fisher(), "1/r**2")
    assert same(shifted.fix(c=3).fisher(), "1/r**2")


def test_a_corner_alone_is_regular():
    triangle = js.Model("Piecewise((2*x/c, x < c), (2*(1-x)/(1-c), True))", "0 < x < 1", "0 < c < 1")
    assert same(triangle.fisher(), "1/(c*(1-c))")


def test_an_open_entry_leaves_the_others_closed():
    metric = derived("negative-binomial-2", "fisher")
    assert same(metric[0, 0], "r/(mu*(mu+r))")
    assert metric.expr[0, 1] == 0
    assert metric.expr[1, 1].has(sp.Sum)


def test_location_and_scale_come_out_of_an_exact_integral():
    prior = derived("skew-normal", "prior")
    _, scale, shape = prior.symbols
    assert (prior.expr * scale**2).free_symbols == {shape}


def test_a_normaliser_with_no_closed_derivative():
    law = js.Model("x^(k-1)*exp(-b*x)", "0 < x < 2", "k > 0, b > 0", normalize=True)
    moments = [mp.quad(lambda x, j=j: x**1.5 * mp.exp(-x) * mp.log(x) ** j, [0, 1, 2]) for j in range(3)]
    variance = moments[2] / moments[0] - (moments[1] / moments[0]) ** 2
    assert law.fisher().to_numpy()(2.5, 1)[0, 0] == pytest.approx(float(variance), rel=1e-8)


y = sp.Symbol("y", real=True)
# Increasing maps from a range of y onto the line, the half line or the unit interval.
ONTO = {
    "x real": [(sp.sinh(y), "y real"), (y + y**3, "y real"), (sp.log(y), "y > 0"), (y - 1 / y, "y > 0"),
               (sp.tan(y), "-pi/2 < y < pi/2"), (sp.log(y / (1 - y)), "0 < y < 1")],
    "x > 0": [(sp.exp(y), "y real"), (y**3, "y > 0"), (y / (1 - y), "0 < y < 1"), (sp.log(1 + y), "y > 0"),
              (sp.log(1 + sp.exp(y)), "y real"), (sp.exp(y) - 1, "y > 0"), (-1 / y, "y < 0")],
    "0 < x < 1": [(1 / (1 + sp.exp(-y)), "y real"), (y / (1 + y), "y > 0"), (1 - sp.exp(-y), "y > 0"),
                  (sp.sin(y) ** 2, "0 < y < pi/2"), (y**2, "0 < y < 1")],
}  # fmt: skip
MOVABLE = [name for name, law in LAWS.items() if law["support"] in ONTO and "fisher" in law["closed"]]


def under_a_random_change(seed):
    rng = random.Random(seed)
    name = rng.choice(MOVABLE)
    law, (x,) = LAWS[name], model(name).support
    change, support = rng.choice(ONTO[law["support"]])
    if law["support"] != "0 < x < 1":
        change *= sp.Rational(rng.randint(1, 5), rng.randint(1, 3))
    density = model(name).density.subs(x, change) * change.diff(y)
    return name, js.Model(density, support, law["params"], known=law["known"] or None)


@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=pytest.mark.slow if k % 4 != 1 else ()) for k in range(30)]
)
def test_a_change_of_variable_keeps_the_metric_and_the_invariants(seed):
    name, changed = under_a_random_change(seed)
    law, metric = LAWS[name], changed.fisher()
    (first, second), known = law["points"], law["known_values"]
    np.testing.assert_allclose(metric.to_numpy()(*first, *known), law["fisher"][0], rtol=1e-8, atol=1e-11)
    assert metric.closed_form
    quantity = ["i1", "i2"][seed % 2]
    if quantity in law["closed"]:
        value = getattr(changed, quantity)().to_numpy()(*first, *second, *known)
        assert value == pytest.approx(law[quantity], rel=1e-8)


def test_a_corner_is_not_taken_for_a_jump_after_a_change_of_variable():
    law, (x,) = LAWS["two-piece-normal"], model("two-piece-normal").support
    changed = js.Model(
        model("two-piece-normal").density.subs(x, 5 * sp.log(y)) * 5 / y, "y > 0", law["params"]
    )
    np.testing.assert_allclose(at(changed.fisher(), *law["points"][0]), law["fisher"][0], rtol=1e-9)


def test_a_mixture_of_many_components_is_left_as_declared():
    components = " + ".join(f"exp(-(x-m{k})^2/2)" for k in range(6))
    mixture = js.Model(f"({components})/(6*sqrt(2*pi))", "x real", ", ".join(f"m{k} real" for k in range(6)))
    # Components that are far apart do not interact.
    np.testing.assert_allclose(mixture.fisher().to_numpy()(*range(0, 120, 20)), np.eye(6) / 6, atol=1e-9)


def test_a_sum_inside_a_sum_keeps_its_own_index():
    n, j, r = sp.Symbol("n", integer=True), sp.Symbol("j", integer=True), sp.Symbol("r", positive=True)
    # A Poisson count, plus a geometric one with the mean 1.
    term = sp.exp(-r) * r**j * sp.cos(sp.pi * j) ** 2 / (sp.factorial(j) * 2 ** (n - j + 1))
    entry = js.Model(sp.Sum(term, (j, 0, n)), {n: sp.S.Naturals0}, [r]).fisher().expr[0, 0]
    assert all(own.variables[0].name != "j" for own in entry.atoms(sp.Sum) if own.function.has(sp.Sum))
    counts = np.arange(80)
    poisson, geometric = stats.poisson(1.5).pmf(counts), 0.5 ** (counts + 1)
    mass, slope = (np.convolve(p, geometric)[:80] for p in (poisson, poisson * (counts / 1.5 - 1)))
    assert js.Formula(entry, [r]).to_numpy()(1.5) == pytest.approx(np.sum(slope**2 / mass), rel=1e-8)


@pytest.mark.parametrize("step", ["(t > c)", "Heaviside(t - c)"])
def test_a_change_point_is_irregular(step):
    law = js.Model(f"exp(-(y-b*{step})^2/2)/sqrt(2*pi)", "y real", "b real, c real", known="t real")
    with pytest.raises(js.NonRegularError, match="for c: the law changes with it only by jumps"):
        law.repeated(varying="t").prior()


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (lambda: js.Model("cos(t)*exp(t*x)/(2*cosh(pi*x/2))", "x real", "-pi/2 < t < pi/2"), "cos(t)**(-2)"),
        (lambda: js.Model("r*exp(-r*x)", "x > 0", "r > 0").censored(high=3), "(1 - exp(-3*r))/r**2"),
        (
            lambda: js.Model(
                "exp(-(y-cos(w*t+f))^2/2)/sqrt(2*pi)", "y real", "f real", known="w > 0, t real"
            ),
            "sin(f + t*w)**2",
        ),
    ],
)
def test_metrics_are_written_as_by_hand(law, expected):
    assert str(law().fisher().expr[0, 0]) == expected


def test_a_radial_law_in_the_plane():
    # The radius has the gamma law of shape 2, and a shift's score is cos θ/s.
    law = js.Model("exp(-sqrt((x-a)^2+y^2)/s)/(2*pi*s^2)", "x real, y real", "a real, s > 0")
    assert same(law.fisher(), "Matrix([[1/(2*s**2), 0], [0, 2/s**2]])")


def test_the_mean_of_an_event_is_its_probability():
    assert at(js.families.normal.expect("x > 1"), 0.3, 2) == pytest.approx(float(mp.ncdf(-0.35)))


@pytest.mark.parametrize("value", ["oo", np.inf])
def test_a_parameter_cannot_be_fixed_at_infinity(value):
    with pytest.raises(js.InputError, match="cannot be infinite"):
        js.families.student_t.fix(nu=value)


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        # With s = (x + y)/t and s = r², each is a mean under the beta laws (2, 4) and (1, 4).
        (("20*(t-x-y)^3/t^5", "0 < x < t, 0 < y < t-x", "t > 0"), "5/t**2"),
        (("4*(1-(x-m)^2-y^2)^3/pi", "x real, y real, (x-m)^2 + y^2 < 1", "m real"), "12"),
    ],
)
def test_a_moving_corner_of_a_joint_support_is_no_jump(declaration, expected):
    assert same(js.Model(*declaration).fisher(), expected)


def test_a_moving_face_of_a_joint_support_is_a_jump():
    with pytest.raises(js.NonRegularError, match="jumps at y = t"):
        js.Model("2/t^2", "0 < x < y < t", "t > 0").fisher()


@pytest.mark.parametrize(
    ("family", "of", "point", "expected", "condition"),
    [
        ("generalized_pareto", "x", (2, 0.25), lambda: stats.genpareto(0.25, scale=2).mean(), "xi < 1"),
        (
            "generalized_extreme_value",
            "x",
            (1, 2, 0.25),
            lambda: stats.genextreme(-0.25, 1, 2).mean(),
            "xi < 1",
        ),
        ("yule_simon", "k", (2.5,), lambda: stats.yulesimon(2.5).mean(), "rho > 1"),
        (
            "logarithmic",
            "2^k/(k+1)",
            (0.2,),
            lambda: stats.logser(0.2).expect(lambda k: 2.0**k / (k + 1)),
            "p <= 1/2",
        ),
    ],
)
def test_means_with_conditions(family, of, point, expected, condition):
    found = getattr(js.families, family).expect(of)
    assert str(found.conditions) == condition and at(found, *point) == pytest.approx(expected())


def test_parts_that_diverge_apart_give_way_to_the_definition():
    law = js.Model("a*(1+(2*exp(-a*x)-1)*(2*exp(-y)-1)/2)*exp(-a*x-y)", "x > 0, y > 0", "a > 0")

    def squared_score(v, u):  # in u = exp(−x) and v = exp(−y), at a = 1
        copula = 1 + (2 * u - 1) * (2 * v - 1) / 2
        return (1 + np.log(u) * (1 + u * (2 * v - 1) / copula)) ** 2 * copula

    expected = integrate.dblquad(squared_score, 0, 1, 0, 1)[0]
    assert law.fisher().to_numpy()(1.0)[0, 0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.slow
def test_the_edge_between_two_regular_cases_is_kept():
    """At xi = 0 it is the censored Gumbel law, whose entry for mu is found here by quadrature."""
    metric = js.families.generalized_extreme_value.censored(high="c").fisher()
    z = mp.exp(-1)
    inside = mp.quad(lambda x: (1 - mp.exp(-x)) ** 2 * mp.exp(-x - mp.exp(-x)), [-6, -2, 0, 1])
    at_atom = (z * mp.exp(-z)) ** 2 / (1 - mp.exp(-z))
    assert metric.to_numpy()(0, 1, 0, 1)[0, 0] == pytest.approx(float(inside + at_atom))


@pytest.mark.slow
def test_cases_in_the_normaliser_are_no_corner_of_the_density():
    metric = js.families.student_t.fix(sigma=1).truncated(low="c").fisher()

    def density(x, mu):
        return (1 + (x - mu) ** 2 / 3) ** -2 / mp.quad(lambda t: (1 + (t - mu) ** 2 / 3) ** -2, [1, mp.inf])

    slope = mp.diff(lambda mu: mp.log(density(2, mu)), 0) - 8 / 7
    total = (1 + 4 / 3) ** -2 / density(2, 0)
    expected = (
        mp.quad(lambda x: (4 * x / (3 + x**2) + slope) ** 2 * (1 + x**2 / 3) ** -2, [1, mp.inf]) / total
    )
    assert metric.to_numpy()(0, 3, 1)[0, 0] == pytest.approx(float(expected))


@pytest.mark.parametrize(
    ("family", "of", "error"),
    [
        ("poisson", "log(k)", js.DivergentError),
        ("exponential", "gamma(1 - x/100)", js.DivergentError),
        ("normal", "log(x + 40)", js.InputError),
    ],
)
def test_a_mean_is_refused_for_what_happens_at_unlikely_values(family, of, error):
    with pytest.raises(error):
        getattr(js.families, family).expect(of)


def test_an_event_at_the_censoring_point_has_the_atoms_probability():
    probability = js.families.exponential.censored(high="c").expect("x == 2").to_numpy()
    assert probability(0.3, [2, 3]) == pytest.approx([math.exp(-0.6), 0])
