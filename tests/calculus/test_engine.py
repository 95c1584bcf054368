"""The engine on single integrals, with the cases that general computer algebra gets wrong."""

import math

import mpmath as mp
import pytest
import sympy as sp
from corpora import LAWS, at, model, same, told

import jeffreys_sym as js
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.calculus import kernels


def over_x(integrand, ranges, known=None):
    return js.Formula(integrand, ranges, known=known).integrate("x")


@pytest.mark.parametrize(
    ("integrand", "low", "high"),
    [
        ("x^2*log(x)^3", "1/2", "3"),
        ("x^3*exp(2*x)", "-1", "2"),
        ("x^(1/3)*exp(-2*x)", "1", "4"),
        ("exp(-x)/(sqrt(x)*(x+2)^2)", "0", "oo"),
        ("log(x)*log(1-x)/(x*(1-x))", "0", "1"),
        ("log(x)/((1+x)*(2+x))", "0", "oo"),
        ("(x^3+1)*exp(x-x^2)", "-1", "oo"),
        ("x^2*log(x^2+3)/(x^2+3)^(7/3)", "-oo", "oo"),
        ("(x+5)/((x^2+x+1)^2*(x+4))", "-2", "oo"),
        ("1/(x^2-2)^2", "2", "5"),
        ("x*log(x^2-2*x+5)/(x^2+3)^2", "-oo", "oo"),
        ("1/sqrt((x^2+1)*(x^2-2*x+5))", "-oo", "oo"),
        ("x^(1/3)*exp(-2*x-3/x)", "0", "oo"),
        ("exp(-2*x-3/x)/(sqrt(x)*(x+5))", "0", "oo"),
        ("sin(x)^2*cos(x)*exp(2*cos(x)+sin(x))", "0", "2*pi"),
        ("x^2*sin(x)*cos(2*x)*exp(-x)", "1", "oo"),
        ("log(x)^2/(3+x)^2", "1/2", "2"),
        ("log(1-x)/(x-3)", "0", "1"),
        ("x*exp(-x^2)*erf(2*x)", "-oo", "oo"),
        ("exp(-2*sqrt(1+x^2)+x)", "-oo", "oo"),
        ("1/(2+sin(x))", "0", "pi/2"),
        ("1/(x*(3*x+2))", "1", "oo"),
        ("(1-2*exp(-x))^2*exp(-x)/(1/3+4/3*exp(-x))", "0", "oo"),
        ("x^2*log(2*x+3)*exp(-5*x)", "0", "oo"),
        ("x*log(x)*exp(-2*x)", "0", "3"),
        ("cos(2*x-1)/(3-cos(2*x-1))^2", "0", "2*pi"),
        ("x^2*(2*x+2)^(1/3)*(3-x)^(4/3)*exp(2*x)", "-1", "3"),
        ("x*(x^2-4)^(1/4)*exp(-3*x)", "2", "oo"),
        ("(x^2-4)^(3/2)*exp(3*x)/(2-x)", "-oo", "-2"),
        ("(x^5+2*x)*exp(-3*x^2)*besseli(0,2*x)", "0", "oo"),
        ("x^(4/3)*(x^2+1)*exp(-2*x^2)*besseli(1/3,3*x)", "0", "oo"),
        ("x^2/(x^4-x^2+3)^2", "0", "oo"),
        ("(x^2+1/x^2)*log(x)*exp(-2*x-3/x)/sqrt(x)", "0", "oo"),
        ("(x^2+1/x^3)*log(x)*exp(-2*x-3/x)", "0", "oo"),
        ("log(x+2)/(x^2*(x+1))", "1", "oo"),
        ("(x^4+x^3)*exp(x-2*x^2)*erf(3*x+1)", "-oo", "oo"),
        ("(x^2+x)*exp(x-2*x^2)*sin(x+1)*cos(x)", "-oo", "oo"),
        ("sqrt(x)/(1+x)", "0", "2"),
        ("x^(1/3)/(1+x)", "0", "2"),
        ("x*sqrt((2*x+1)*(x+3))", "0", "2"),
        ("x^(3/2)/sqrt(1-x)", "0", "1/3"),
        ("(x^4+x)*sqrt(3+x-2*x^2)", "-1", "1"),
        ("(x^3+1)/(2*x^2+x+2)^(5/2)", "-1", "2"),
        ("(x+1)/(x^2-2)^(5/2)", "-oo", "-2"),
        ("x^4/(x^2-2)^(3/2)", "-3", "-2"),
        ("x^2/(4-x^2)^(3/2)", "-1", "3/2"),
        ("(x+4)/(sqrt(2*x-2)*x*(3*x^2+x+1))", "1", "oo"),
    ],
)
def test_each_kernel_against_mpmath(integrand, low, high):
    x, ends = sp.Symbol("x"), [sp.S(end) for end in (low, high)]
    with mp.workdps(25):
        ends = [end.evalf(30)._to_mpmath(100) for end in ends]
        inner = [c for c in (-5, -1, 0.25, 1.5, 5, 20) if ends[0] < c < ends[1]]
        expected = mp.quad(sp.lambdify(x, sp.sympify(integrand), "mpmath"), [ends[0], *inner, ends[1]])
    found = over_x(integrand, f"{low} < x < {high}")
    assert found.closed_form
    assert at(found) == pytest.approx(float(expected), rel=1e-11)


@pytest.mark.parametrize(
    ("term", "low", "high"),
    [
        ("x^2*3^x/x!", 2, 200),
        ("x*2^x/(x!*(x+1)!)", 0, 200),
        ("x^3*(2/3)^x", 1, 400),
        ("x*(-3)^x/x!", 1, 200),
        ("(-2/3)^(x+1)/x", 1, 400),
        ("(1/2)^x/(x^2*(x+1))", 1, 200),
        ("x*gamma(x+1/3)*(1/4)^x/x!", 0, 200),
    ],
)
def test_each_series_against_direct_summation(term, low, high):
    f = sp.lambdify(sp.Symbol("x"), sp.sympify(term), "mpmath")
    found = over_x(term, f"x in {low}..oo")
    assert found.closed_form
    assert at(found) == pytest.approx(float(mp.fsum(f(mp.mpf(k)) for k in range(low, high))), rel=1e-11)


@pytest.mark.parametrize(
    ("integrand", "low", "high"),
    [
        ("x^(a-1)*(1-x)^(b-1)", "0", "1/3"),
        ("x^a*(2-x)^b*(x+3)", "1/2", "3/2"),
        ("(2*x)^a*(x+3)^(-a-b-1)", "2", "oo"),
        ("(x-1)^a*(x+2)^b", "1", "4"),
        ("x^a*(1-x)^b*(2+x)^(1/3-a)", "0", "1"),
        ("(x+2)*(x-1)^a*(3-x)^b*(7-2*x)^(a*b)", "1", "3"),
        ("x^a*(2-x)^b*exp(3*x)", "0", "2"),
        ("x^a*(x+1)^(-a-1)*(2*x+5)^(-b)", "0", "oo"),
        ("(x+2)*(x+a)^(-a-1)*(2*x+b)^(-b)", "1", "oo"),
        ("(x^2+x)*(x+1)^a*(2-x)^(a+1)*(7+3*x)^(-a-3/2)", "-1", "2"),
        ("x*(1-x^2)^(a-1/2)*(5-4*x)^(-a-2)", "-1", "1"),
    ],
)
def test_the_incomplete_beta_and_eulers_integrals(integrand, low, high):
    f = sp.lambdify(sp.symbols("x a b"), sp.sympify(integrand), "mpmath")
    found = over_x(integrand, f"{low} < x < {high}", "a > 0, b > 0")
    expected = mp.quad(lambda x: f(x, 1.7, 2.4), [float(sp.S(low)), float(sp.S(high))])
    assert found.closed_form
    assert found.to_numpy()(1.7, 2.4) == pytest.approx(float(expected), rel=1e-9)


def test_a_sum_whose_term_ratio_has_a_pole():
    law = js.Model.from_cdf("pbinom(k, 5, p)", "k in 0..5", "0 < p < 1")
    assert law.fisher().to_numpy()(0.3) == pytest.approx(5 / 0.21)


def test_finite_sums_with_a_symbolic_end():
    assert same(over_x("x^2", "x in 1..n", "n in 1..oo"), "n*(n+1)*(2*n+1)/6")
    powers = over_x("exp(t*x)", "x in 1..6", "t real")
    assert [at(powers, t) for t in (-1, 1)] == pytest.approx(
        [sum(math.exp(t * k) for k in range(1, 7)) for t in (-1, 1)]
    )


@pytest.mark.parametrize(("b", "expected"), [("3/2", sp.Rational(-2, 3)), ("5/2", sp.Rational(-2, 5))])
def test_the_mean_log_under_a_beta_law(b, expected):
    assert model("beta").fix(a=1, b=b).expect("log(1-x)").expr == expected


def test_rational_integrals_keep_their_value_for_all_parameters():
    assert at(over_x("1/(x^2-2*m*x+a)", "x real", "m real, a > m^2"), 1, 3) == pytest.approx(math.pi / 2**0.5)
    assert at(over_x("1/(m-cos(x))", "0 < x < 2*pi", "m > 1"), 3) == pytest.approx(math.pi / 2**0.5)


def test_a_sum_far_from_its_first_term():
    assert model("poisson").expect("log(k+1)").to_numpy()(200) == pytest.approx(5.30081946, rel=1e-8)


def test_means_carry_their_conditions():
    variance = model("student-t").expect("(x-mu)^2")
    assert str(variance.conditions) == "nu > 2"
    assert at(variance, 0, 3, 5) == pytest.approx(15)
    with pytest.raises(js.DivergentError):
        model("cauchy").expect("x")


def test_a_condition_on_an_integer_is_strict():
    found = over_x("x^(-n)", "x > 1", "n in 1..oo")
    assert str(found.conditions) == "n >= 2"


def test_the_edge_between_two_cases_is_not_assumed():
    found = js.Formula("1/(a-1)", "b < a < b+1", known="b real").integrate("a")
    assert [bool(found.conditions.subs(found.symbols[0], b)) for b in (-1, 0, 0.5, 1, 2)] == [1, 0, 0, 0, 1]


def test_a_doubt_about_a_sign_is_not_taken_for_divergence():
    found = over_x("(x^(-b)-x^(-b-1))/log(x)", "x > 1", "b real")
    assert found.to_numpy()(3) == pytest.approx(math.log(1.5), rel=1e-8)


@pytest.mark.parametrize(("kernel", "name"), [("gamma", "weibull"), ("beta", "beta"), ("Student", "cauchy")])
def test_the_check_catches_a_broken_kernel(monkeypatch, kernel, name):
    law, sound = LAWS[name], kernels.INTEGRALS[kernel]
    declared = js.Model(law["density"], law["support"], law["params"])

    def broken(term):
        value = sound(term)
        return value and value.times(Rat.of(100_001) / 100_000)

    monkeypatch.setitem(kernels.INTEGRALS, kernel, broken)
    metric = declared.fisher()
    assert not metric.closed_form
    assert "disagreed" in told(metric)
    assert metric.to_numpy()(*law["points"][0])[-1, -1] == pytest.approx(law["fisher"][0][-1][-1], rel=1e-8)


def test_the_explanation_names_the_substitution_the_kernel_and_the_check():
    account = told(model("weibull").fisher())
    for part in ("Scores", "Substitution", "gamma", "kernel", "agrees with quadrature"):
        assert part in account


def test_a_mean_in_several_variables_must_converge_absolutely():
    spherical = js.Model("(1+((x-m)^2+y^2)/n)^(-(n+2)/2)/(2*pi)", "x real, y real", "m real, n > 0")
    assert [str(spherical.expect(e).conditions) for e in ("x", "y", "x*y")] == ["n > 1", "n > 1", "n > 2"]
    with pytest.raises(js.DivergentError):
        spherical.fix(n=1).expect("y")


def test_one_infinite_term_makes_a_sum_diverge():
    with pytest.raises(js.DivergentError):
        model("poisson").expect("1/k")
    assert js.Prior("1/k^2", "k in 0..oo").is_proper is False
    assert js.Prior("1/k", "k in 0..5").is_proper is False
    assert js.Prior("1/k", "k in 0..2").is_proper is not True
    assert js.Prior("1/(k*(n-k))", "k in 0..n", known="n in 2..oo").is_proper is False
    assert js.Prior("1/k^2", "k in 1..oo").is_proper is True


@pytest.mark.parametrize(
    ("integrand", "high", "points"),
    [
        ("cos(n*x)", "2*pi", [(0, 1), (1, 1)]),
        ("cos(n*x)*(2+cos(x))", "2*pi", [(0, 1), (1, 1), (2, 1)]),
        ("sin(n*x)*sin(m*x)", "pi", [(0, 1), (2, 2), (2, 3)]),
        ("x*sin(n*x)", "pi", [(0, 1), (3, 1)]),
    ],
)
def test_integers_at_which_waves_resonate(integrand, high, points):
    found = over_x(integrand, f"0 < x < {high}", "n in 0..oo, m in 1..oo")
    f = sp.lambdify(sp.symbols("x n m"), sp.sympify(integrand), "mpmath")
    assert found.closed_form
    for n, m in points:
        expected = mp.quad(lambda x, n=n, m=m: f(x, n, m), [0, 1, 2, float(sp.S(high))])
        assert at(found, n, m) == pytest.approx(float(expected), abs=1e-12)


@pytest.mark.parametrize("integrand", ["cos((a+1)*x)*(x+2*b)^(1/3)", "((x-2*b)^2+a)^(3/2)*cos(3*x)"])
def test_a_wave_times_a_root_stays_an_integral(integrand):
    found = over_x(integrand, "1 < x < 2", "a > 0, b > 0")
    f = sp.lambdify(sp.symbols("x a b"), sp.sympify(integrand), "mpmath")
    assert found.to_numpy()(0.7, 0.4) == pytest.approx(float(mp.quad(lambda x: f(x, 0.7, 0.4), [1, 2])))


def test_a_total_that_fails_at_one_integer_is_refused():
    with pytest.raises(js.InputError, match="n = 0"):
        js.Model("(1+t*cos(n*x))/(2*pi)", "0 < x < 2*pi", "-1 < t < 1", known="n in 0..oo")


def test_a_form_inside_a_function_is_integrated_over_its_radius():
    form = "2*(x-1)^2 + 2*(x-1)*y + y^2"  # (x − 1)² + (x − 1 + y)², a shear of determinant 1
    found = js.Formula(f"x^2*exp(-({form})^(2/3))", "x real, y real").integrate("x, y")
    shells = mp.quad(lambda r: mp.pi * r * (2 + r**2) * mp.exp(-(r ** (mp.mpf(4) / 3))), [0, 1, 10, mp.inf])
    assert found.closed_form and at(found) == pytest.approx(float(shells), rel=1e-11)


def test_an_odd_term_must_converge_at_the_centre():
    law = js.Model("exp(-sqrt(x^2+y^2)/s)/(2*pi*s^2)", "x real, y real", "s > 0")
    assert law.expect("x/(x^2+y^2)").expr == 0
    with pytest.raises(js.DivergentError):
        law.expect("x/(x^2+y^2)^2")
