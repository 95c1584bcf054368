"""What every formula offers: its protocol, substitution and limits."""

import copy
import math
import pickle

import numpy as np
import pytest
import sympy

import jeffreys_sym as js
from jeffreys_sym import Formula

NORMAL = js.Model("exp(-(x - mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "x real", "mu real, sigma > 0")
DATA = np.array([0.3, 1.1, 2.9, 1.7, 0.8])


@pytest.mark.parametrize(
    "make",
    [
        NORMAL.fisher,
        NORMAL.prior,
        NORMAL.i1,
        lambda: NORMAL.repeated().likelihood().posterior("1/sigma"),
        lambda: NORMAL.repeated().likelihood().moments(),
        lambda: Formula("x^(a - 1)*exp(-x)", "x > 0", known="a real").integrate("x"),
        lambda: Formula("sin(x)/x", "x real").limit(x=0),
    ],
)
def test_copies_are_equal_and_explain_themselves_alike(make):
    formula = make()
    for other in (pickle.loads(pickle.dumps(formula)), copy.deepcopy(formula)):
        assert type(other) is type(formula)
        assert (other.symbols, other.conditions) == (formula.symbols, formula.conditions)
        assert sympy.expand(other.expr) == sympy.expand(formula.expr)
        assert [s.title for s in other.explain().steps] == [s.title for s in formula.explain().steps]
    assert formula.explain().latex().count(r"\paragraph") == len(formula.explain().steps)


def test_sympy_accepts_a_formula():
    formula = Formula("1/s^2", "s > 0")
    (s,) = formula.symbols
    assert sympy.diff(formula, s) == -2 / s**3
    assert sympy.sqrt(formula) == 1 / s
    assert (2 * formula, s * formula, formula + formula, -formula) == (2 / s**2, 1 / s, 2 / s**2, -1 / s**2)
    assert sympy.latex(formula) == formula.latex()
    assert sympy.det(NORMAL.fisher().expr) == 2 / NORMAL.fisher().symbols[1] ** 4


def test_results_are_in_the_users_symbols():
    x, a, b = sympy.symbols("x a b")
    formula = Formula(x**2 * sympy.exp(-a * x) * b, (x, 0, sympy.oo))
    result = formula.integrate(x)
    assert (result.expr, result.symbols, result.conditions) == (2 * b / a**3, (a, b), a > 0)
    assert result.subs({b: a}).expr == 2 / a**2
    assert result.limit({a: sympy.oo}).symbols == (b,)


def test_display():
    result = Formula("x^(a - 1)*exp(-x)", "x > 0", known="a real").integrate("x")
    assert repr(result) == "gamma(a)  for a > 0"
    assert result.latex() == r"\Gamma(a)"
    assert "a > 0" in result._repr_latex_()
    assert result.latex(names={"a": r"\nu"}) == r"\Gamma(\nu)"


def test_equality_takes_in_the_ranges():
    assert len({Formula("x", "x > 0"), Formula("x", "x > 0"), Formula("x", "x > 1")}) == 2


def test_a_log_likelihood_and_its_gradient():
    log = NORMAL.repeated().likelihood().log()
    squares = ((DATA - 1) ** 2).sum()
    assert log.to_numpy()(1, 2, DATA) == pytest.approx(-2.5 * math.log(8 * math.pi) - squares / 8)
    np.testing.assert_allclose(log.grad().to_numpy()(1, 2, DATA), [(DATA - 1).sum() / 4, squares / 8 - 2.5])


def test_moments_give_the_same_numbers():
    likelihood = NORMAL.repeated().likelihood()
    value = likelihood.moments().to_numpy()(mu=1, sigma=2, n=5, xbar=DATA.mean(), s_xx=DATA.var())
    assert value == pytest.approx(likelihood.to_numpy()(1, 2, DATA))


def test_substitution_is_simultaneous_and_keeps_the_ranges():
    formula = Formula("x - 2*y", "x > 0, 0 < y < 1")
    np.testing.assert_allclose(formula.subs(x="y", y="x").to_numpy()([0.25, 2], 0.5), [0, np.nan])
    polar = formula.subs(x="r*cos(w)", y="r*sin(w)", params="r > 0, 0 < w < pi/2")
    np.testing.assert_allclose(polar.to_numpy()([1, 3], np.pi / 6), [math.sqrt(3) / 2 - 1, np.nan])
    assert float(Formula("x + k", "0 <= x < 1, k in 0..5").subs(x=0, k=5)) == 5


def test_substitution_reaches_each_observation():
    likelihood = NORMAL.repeated().likelihood()
    logs = likelihood.subs(x="log(t)", varying="t > 0").to_numpy()
    assert logs(1, 2, np.exp(DATA)) == pytest.approx(likelihood.to_numpy()(1, 2, DATA))
    assert likelihood.subs(x=1).to_numpy()(1, 1, 4) == pytest.approx((2 * math.pi) ** -2)


@pytest.mark.parametrize(
    ("expr", "ranges", "values", "expected"),
    [
        ("sin(x)/x", "x real", {"x": 0}, 1),
        ("(1 + 2/n)^n", "n in 1..oo", {"n": "oo"}, math.exp(2)),
        ("x*log(x)", "x > 0", {"x": 0}, 0),
        ("(1 - x)/abs(1 - x)", "0 < x < 1", {"x": 1}, 1),
        ("Piecewise((1/x, x < 5), (atan(x), True))", "x > 0", {"x": math.inf}, math.pi / 2),
        ("x/(x + y)", "x > 0, y > 0", {"x": 0, "y": 0}, 0),
        ("x/(x + y)", "x > 0, y > 0", {"y": 0, "x": 0}, 1),
    ],
)
def test_limits(expr, ranges, values, expected):
    assert float(Formula(expr, ranges).limit(values)) == pytest.approx(expected)


def test_a_limit_has_conditions():
    limit = Formula("x^a", "x > 0", known="a real").limit(x="oo").to_numpy()
    np.testing.assert_allclose(limit([-1, 0, 1]), [0, 1, np.nan])


def test_the_limit_of_the_ratio_is_not_the_ratio_of_the_limits():
    likelihood, prior = (
        NORMAL.fix(sigma=1).repeated().likelihood(),
        js.Formula("exp(-mu^2/(2*d^2))/d", "mu real", known="d > 0"),
    )
    assert likelihood.integrate("mu", prior).limit(d="oo").expr == 0
    posterior = likelihood.posterior(prior).limit(d="oo").to_numpy()
    assert posterior(1, DATA) == pytest.approx(
        math.sqrt(2.5 / math.pi) * math.exp(-2.5 * (1 - DATA.mean()) ** 2)
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Formula("x"), js.InputError, "ranges"),
        (lambda: Formula("x*y", "x > 0"), js.InputError, "y"),
        (lambda: Formula("x", "x > 0").subs(x=-1), js.InputError, "outside"),
        (lambda: Formula("k", "k in 0..5").subs(k=0.5), js.InputError, "integer"),
        (lambda: Formula("1/x", "x real").subs(x=0), js.InputError, "limit"),
        (lambda: Formula("x^(-a)", "x > 1, a real").integrate("x").subs(a=0), js.InputError, "a > 1"),
        (lambda: Formula("x", "0 < x < 1").limit(x="oo"), js.InputError, "not an end"),
        (lambda: Formula("log(x)", "x > 0").limit(x=0), js.DivergentError, "without bound"),
        (lambda: Formula("abs(x)/x", "x real").limit(x=0), js.DivergentError, "two sides"),
        (lambda: Formula("sin(x)", "x > 0").limit(x="oo"), js.UnsupportedError, "cannot find"),
        (lambda: NORMAL.likelihood().posterior("1/sigma"), js.DivergentError, "improper"),
        (lambda: NORMAL.likelihood().moments(), js.InputError, "repeated"),
        (lambda: NORMAL.fisher().log(), js.InputError, "matrix"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_latex_refuses_a_name_that_the_formula_lacks():
    prior = js.families.normal.prior()
    assert prior.latex(names={"σ": "s", "mu": "m"}) == r"\frac{1}{s^{2}}"
    with pytest.raises(js.InputError, match=r"no name 'sigam'\. Did you mean 'sigma'"):
        prior.latex(names={"sigam": "s"})


def test_a_condition_on_a_covariate_is_stated_for_each_observation():
    one = js.Model("a*t*(x - m)^(a*t - 1)*exp(-(x - m)^(a*t))", "x > m", "a > 0, m real", known="t > 0")
    assert r"a t_{i} > 2 \text{ for all } i" in one.repeated(varying="t").fisher().latex(equation=True)


def test_a_gradient_is_named_after_its_function():
    assert (
        js.families.normal.prior().grad().latex(equation=True).startswith(r"\nabla \pi(\mu, \sigma) \propto")
    )
    one = js.Model("exp(b0 + b1*t)^y/(1 + exp(b0 + b1*t))", "y in 0..1", "b0 real, b1 real", known="t real")
    assert r"\partial_{b_{0}} \log(\pi) =" in one.repeated(varying="t").prior().log().grad().latex(
        equation=True
    )


def test_a_gradient_that_has_lost_a_parameter_still_prints():
    assert r"\nabla" in js.families.student_t.prior().log().grad().limit(mu=0).latex(equation=True)


def test_an_ambiguous_density_blames_a_name_only_if_it_is_the_cause():
    with pytest.raises(js.InputError, match=r"with \* for each product\.$"):
        js.Model("e^-x^2/a", "x real", "a > 0", normalize=True)
    with pytest.raises(js.InputError, match="rename the symbol gamma"):
        js.Model("exp(-gamma(1 + x))", "0 < x < 1", "gamma > 0", normalize=True)


@pytest.mark.parametrize(
    ("integral", "slope"),
    [
        ("Integral(exp(-t^2)/(1+t^4)*(t<a), (t,0,oo))", lambda a: np.exp(-a * a) / (1 + a**4)),
        ("Integral(exp(-t^4)*(t^2 > a), (t,-oo,oo))", lambda a: -np.exp(-a * a) / np.sqrt(a)),
        ("Integral(exp(-t^4)*sign(t - 2*a), (t,0,1))", lambda a: -4 * np.exp(-16 * a**4) * (a < 1 / 2)),
        ("log(Integral(Piecewise((t, t < a), (0, True)), (t,0,5)))", lambda a: 2 / a),
    ],
)
def test_the_gradient_of_an_integral_sees_a_step_that_moves(integral, slope):
    a = np.array([0.3, 1.1])
    np.testing.assert_allclose(Formula(integral, "a > 0").grad().to_numpy()(a)[:, 0], slope(a), rtol=1e-8)


def test_a_step_that_cannot_be_located_gives_no_gradient():
    with pytest.raises(js.UnsupportedError, match="steps"):
        Formula("Integral(exp(-t)*floor(t/a), (t,0,oo))", "a > 0").grad()
