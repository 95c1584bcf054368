"""I1, I2 and their relatives: other laws, other supports, and their general properties."""

import math

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from corpora import LAWS, at, derived, model, same
from scipy import integrate, stats

import jeffreys_sym as js
from jeffreys_sym.calculus.density_pairs import Densities, Integrand

RECTANGULAR = js.Model("1/a", "0 < x < a", "a > 0")
LINE = [-mp.inf, -0.4, 0.3, mp.inf]
SMOOTH = [
    "normal",
    "gamma",
    "beta",
    "cauchy",
    "laplace",
    "gumbel",
    "von-mises",
    "poisson",
    "zipf",
    "logistic",
]


def by_quadrature(p, q, cuts):
    return {
        "i1": mp.quad(lambda x: (mp.sqrt(p(x)) - mp.sqrt(q(x))) ** 2, cuts),
        "i2": mp.quad(lambda x: (p(x) - q(x)) * mp.log(p(x) / q(x)), cuts),
        "kl": mp.quad(lambda x: p(x) * mp.log(p(x) / q(x)), cuts),
    }


@pytest.mark.parametrize("quantity", ["i1", "i2", "kl"])
def test_normal_against_laplace(quantity):
    expected = by_quadrature(
        lambda x: mp.npdf(x, 0.3, 1.7), lambda x: mp.exp(-abs(x + 0.4) / 1.1) / 2.2, LINE
    )
    formula = getattr(model("normal"), quantity)(model("laplace"))
    assert [str(symbol) for symbol in formula.symbols] == ["mu", "sigma", "mu'", "sigma'"]
    assert formula.closed_form
    assert at(formula, 0.3, 1.7, -0.4, 1.1) == pytest.approx(float(expected[quantity]), rel=1e-10)


@pytest.mark.parametrize("quantity", ["i1", "i2", "kl"])
def test_gamma_against_lognormal(quantity):
    expected = by_quadrature(
        lambda x: 1.7**2.3 * x**1.3 * mp.exp(-1.7 * x) / mp.gamma(2.3),
        lambda x: mp.npdf(mp.log(x), 0.3, 0.7) / x,
        [0, 1, 5, mp.inf],
    )
    formula = getattr(model("gamma"), quantity)(model("lognormal"))
    assert formula.closed_form == (quantity != "i1")
    assert formula.to_numpy()(2.3, 1.7, 0.3, 0.7) == pytest.approx(float(expected[quantity]), rel=1e-8)


def test_against_given_values():
    normal = model("normal")
    assert same(normal.kl({"mu": 0, "sigma": 1}), "(mu**2 + sigma**2 - 1)/2 - log(sigma)")
    assert same(normal.i2({"mu": "mu + d"}), "d**2/sigma**2")
    assert same(normal.i2({"mu": "mu'"}), "(mu - mu_)**2/sigma**2")
    with pytest.raises(js.InputError, match="outside the ranges"):
        normal.i1({"sigma": -1})
    with pytest.raises(js.InputError, match="sigma"):
        normal.i1({"sigam": 1})


def test_known_constants_of_one_name_are_shared():
    formula = model("binomial").i2(model("binomial-logit"))
    assert [str(symbol) for symbol in formula.symbols] == ["p", "t'", "n"]
    assert same(formula, "n*(p - 1/(1 + exp(-t_)))*(log(p/(1 - p)) - t_)")


def test_the_rectangular_law():
    i1, i2, kl = (getattr(RECTANGULAR, name)().to_numpy() for name in ("i1", "i2", "kl"))
    assert [i1(1, 4), i1(4, 1), i1(3, 3)] == pytest.approx([1, 1, 0])
    assert [i2(1, 4), i2(4, 1), i2(3, 3)] == [math.inf, math.inf, 0]
    assert [kl(1, 4), kl(4, 1), kl(3, 3)] == pytest.approx([math.log(4), math.inf, 0])


def test_the_tramcar_has_an_i1():
    i1 = js.Model("1/n", "k in 1..n", "n in 1..oo").i1().to_numpy()
    assert [i1(4, 9), i1(9, 4), i1(5, 5)] == pytest.approx([2 / 3, 2 / 3, 0])


@pytest.mark.parametrize(
    "other", [js.Model("r*exp(r*x)", "x < 0", "r > 0"), js.Model("exp(-r)*r^k/k!", "k in 0..oo", "r > 0")]
)
def test_laws_that_share_no_probability(other):
    law = model("exponential")
    assert [law.i1(other).expr, law.i2(other).expr, law.im(1, other).expr] == [2, sp.oo, 2]


def test_a_divergence_that_is_finite_only_for_some_parameters():
    heavy = js.Model("a*x^(-a-1)", "x > 1", "a > 0")
    kl = heavy.kl(js.Model("r*exp(-r*(x-1))", "x > 1", "r > 0"))
    assert str(kl.conditions) == "a > 1"
    assert kl.to_numpy()([0.5, 1, 2], 3) == pytest.approx([math.inf, math.inf, math.log(2 / 3) + 1.5])
    assert at(kl, 0.5, 3) == math.inf


def test_cauchy_against_normal_is_infinite_one_way():
    assert model("cauchy").kl(model("normal")).expr == sp.oo
    assert math.isfinite(model("normal").kl(model("cauchy")).to_numpy()(0, 1, 1, 2))


def test_laplace_at_equal_scales():
    expected = 2 - 2 * (1 + 0.7 / 2.2) * math.exp(-0.7 / 2.2)
    assert derived("laplace", "i1").to_numpy()(0.3, 1.1, -0.4, 1.1) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", SMOOTH)
def test_bounds_and_agreement_with_the_metric(name):
    law, rng = LAWS[name], np.random.default_rng(7)
    first, second = map(np.array, law["points"])
    i1, i2 = (derived(name, quantity).to_numpy() for quantity in ("i1", "i2"))
    a, b = first + rng.uniform(size=(2, 12, len(first))) * (second - first)
    assert np.all(
        (i1(*a.T, *b.T) >= 0) & (i1(*a.T, *b.T) <= 2) & (i2(*a.T, *b.T) >= 4 * i1(*a.T, *b.T) - 1e-12)
    )
    step = 1e-5 * rng.normal(size=len(first))
    square = step @ np.array(law["fisher"][0]) @ step
    assert [4 * i1(*first, *first + step), i2(*first, *first + step)] == pytest.approx([square] * 2, rel=1e-3)


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize(("quantity", "factor"), [("i1", 4), ("i2", 1)])
def test_the_second_order_is_the_metric(name, quantity, factor):
    law = LAWS[name]
    step = np.array([0.3, -0.7][: len(law["points"][0])])
    expansion = derived(name, quantity).expansion()
    assert expansion.closed_form
    expected = step @ np.array(law["fisher"][0]) @ step
    assert factor * at(expansion, *law["points"][0], *step) == pytest.approx(expected, rel=1e-10)


def test_the_rectangular_law_is_of_first_order():
    expansion = RECTANGULAR.i1().expansion(1)
    assert [at(expansion, 2, 0.1), at(expansion, 2, -0.1)] == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize("m", ["1", "1/3", "1/4", "2/3", "2"])
def test_im_is_its_definition(m):
    power = mp.mpf(sp.Rational(m).p) / sp.Rational(m).q
    crossing = mp.log(1.3 / 0.6) / 0.7
    expected = mp.quad(
        lambda x: abs((0.6 * mp.exp(-0.6 * x)) ** power - (1.3 * mp.exp(-1.3 * x)) ** power) ** (1 / power),
        [0, crossing, mp.inf],
    )
    formula = model("exponential").im(m)
    assert formula.closed_form == m.startswith("1")
    assert formula.to_numpy()([1.3, 0.6], [0.6, 1.3]) == pytest.approx([float(expected)] * 2, rel=1e-8)


def test_im_at_one_half_and_at_one():
    assert model("gamma").im(0.5).expr == derived("gamma", "i1").expr
    assert same(model("normal").fix(sigma=1).im(1), "2*erf(Abs(mu - mu_)/sqrt(8))")
    assert RECTANGULAR.im(1).to_numpy()(1, 4) == pytest.approx(1.5)
    with pytest.raises(js.InputError, match="positive number"):
        RECTANGULAR.im(0)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("normal", "log(2*pi*E*sigma**2)/2"),
        ("cauchy", "log(4*pi*sigma)"),
        ("gamma", "alpha - log(beta) + loggamma(alpha) + (1 - alpha)*digamma(alpha)"),
        ("gumbel", "log(sigma) + EulerGamma + 1"),
        ("geometric", "-log(p) - (1 - p)*log(1 - p)/p"),
    ],
)
def test_entropy(name, expected):
    assert same(derived(name, "entropy"), expected)


def test_atoms_meet_where_their_points_are_equal_in_value():
    law = model("exponential")
    own, other = law.censored(high="c"), law.censored(high="d")
    # With c < d, the affinity is the probability below c.
    assert own.i1(other).to_numpy()(1, 1, 1, [1, 2]) == pytest.approx([0, 2 / math.e])
    assert own.kl(other).to_numpy()(1, 1, 1, [1, 2]) == pytest.approx([0, math.inf])
    expected = (2 - 1) * ((1 - math.exp(-1)) / 1 - (1 - math.exp(-2)) / 2) + math.log(2) * (
        math.exp(-1) - math.exp(-2)
    )
    assert own.i2(law.censored(high=1)).to_numpy()(1, 2, 1) == pytest.approx(expected)
    moving = law.censored(high="1/r")
    assert [moving.i1().to_numpy()(1, 1), moving.i2().to_numpy()(1, 1)] == pytest.approx([0, 0])


def test_a_censored_law_is_not_called_disjoint_from_a_discrete_one():
    with pytest.raises(js.UnsupportedError, match="atoms"):
        model("exponential").censored(high=1).i1(model("poisson"))
    assert model("exponential").censored(high=1.5).i1(model("poisson")).expr == 2


def test_a_log_ratio_past_the_range_of_floats_is_still_integrated():
    # With 2.02 degrees of freedom, a thousandth of the variance lies beyond x = 1e150.
    nu, found = 2.02, js.families.student_t.kl(js.families.normal)
    expected = math.log(2 * math.pi) / 2 + nu / (nu - 2) / 2 - stats.t(nu).entropy()
    assert found.closed_form and at(found, 0, 1, nu, 0, 1) == pytest.approx(expected, rel=1e-10)
    assert js.families.exponential.kl(js.families.inverse_gamma).expr == sp.oo


def test_nested_supports_give_one_formula_and_one_condition():
    found = js.Model("1/(b-a)", "a < x < b", "a real, b > a").kl()
    a, b, a_, b_ = found.symbols
    assert found.conditions == (a >= a_) & (b_ >= b)
    assert found.expr.args[0][0] == sp.log((b_ - a_) / (b - a))


def test_an_exponential_family_needs_no_kernel_for_i1():
    law = js.Model("exp(k*x^2)*x^4/(1+x^2)", "0 < x < 1", "k real", normalize=True)
    total = lambda k: mp.quad(lambda x: mp.exp(k * x**2) * x**4 / (1 + x**2), [0, 1])  # noqa: E731
    assert "weighted mean" in str(law.i1().explain())
    assert law.i1().to_numpy()(-1, 4) == pytest.approx(
        float(2 - 2 * total(1.5) / mp.sqrt(total(-1) * total(4)))
    )


def test_an_implicit_support_is_compared_both_ways_and_through_a_removable_singularity():
    tail = js.families.generalized_pareto
    i2 = tail.i2().to_numpy()
    assert i2(1, -0.3, 1, 0.2) == i2(1, 0.2, 1, -0.3) == i2(1, -0.3, 1, 0) == math.inf
    p, q = stats.expon(), stats.genpareto(0.2, scale=1.5)
    expected = integrate.quad(lambda x: (p.pdf(x) - q.pdf(x)) * (p.logpdf(x) - q.logpdf(x)), 0, math.inf)[0]
    assert i2(1, 0, 1.5, 0.2) == pytest.approx(expected, rel=1e-7)
    assert tail.kl({"xi": 0}).to_numpy()(2, 0.25) == pytest.approx(
        0.25**2 / 0.75
    )  # from the mean and the entropy


def test_the_definition_of_i2_is_infinite_where_either_law_is_alone():
    x = sp.Symbol("x", real=True)
    supports = ((x > low) & (x < low + 1) for low in (0, sp.S.Half))
    integrand = Integrand.log_ratio(symmetric=True).where(Densities(sp.S.One, sp.S.One), *supports)
    values = [integrand.subs(x, at) for at in (0.25, 0.75, 1.25, 2)]
    assert values == [sp.oo, 0, sp.oo, 0]


@pytest.mark.parametrize(
    ("law", "point", "expected"),
    [
        (lambda: js.families.laplace, (0, 1, 1, 1), 2 - 2 * math.exp(-0.5)),
        (lambda: js.Model("a*m^a/x^(a+1)", "x > m", "a > 0, m > 0"), (2, 1, 2, 2), 1.5),
        (lambda: js.families.cauchy.fix(sigma=1), (0, 1), 4 / math.pi * math.atan(0.5)),
    ],
)
def test_the_total_variation_of_a_pure_shift(law, point, expected):
    assert law().im(1).to_numpy()(*point) == pytest.approx(expected)


def test_a_discrete_heavy_tail_has_a_condition():
    found = js.families.yule_simon.kl(js.families.geometric)
    assert str(found.conditions) == "rho > 1" and found.to_numpy()(0.5, 0.5) == math.inf


def test_extreme_value_laws_with_one_end_have_a_closed_i2():
    p, q = stats.genextreme(-0.2, 0, 1), stats.genextreme(-0.4, 0, 2)
    expected = integrate.quad(lambda x: (p.pdf(x) - q.pdf(x)) * (p.logpdf(x) - q.logpdf(x)), -4.99, math.inf)[
        0
    ]
    found = js.families.generalized_extreme_value.i2()
    assert found.closed_form and found.to_numpy()(0, 1, 0.2, 0, 2, 0.4) == pytest.approx(expected, rel=1e-6)
