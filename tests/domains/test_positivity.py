"""The prover of signs. Each counterexample is evaluated again, by SymPy."""

import pytest
import sympy as sp

from jeffreys_sym.domains import positivity, sign_change
from jeffreys_sym.parsing import Scope, read_expression, read_ranges


def read(text, ranges):
    domain, scope = read_ranges(ranges, Scope())
    return read_expression(text, scope)[0], domain


def value_at(expr, point):
    exact = {s: sp.Integer(int(v)) if s.is_integer else sp.Float(v, 80) for s, v in point.items()}
    return expr.xreplace(exact).evalf(60)


NEGATIVE_SOMEWHERE = [
    ("w + (1-w)*exp(-l)", "-0.001 < w < 1, 0 < l < 10"),
    ("w + (1-w)*exp(-l)", "-0.00005 < w < 1, 0 < l < 10"),
    ("w + (1-w)*(1-p)^n", "-10^(-9) < w < 1, 0 < p < 0.9, n in 1..10"),
    ("(1 - m/100)*exp(-m/100)", "m > 0"),
    ("sin(m)", "0 < m < 3.1416"),
    ("(x - 37)*(x - 37.0001)", "x > 0"),
    ("x^2 - 74*x + 1368.99999", "x > 0"),
    ("1 - 1.001*exp(-((x - 300)/0.01)^2)", "x real"),
    ("1 - 1.001*exp(-(x - 30)^2 - (y + 70)^2)", "x real, y real"),
    ("1 + a*(1 - 2*u)*(1 - 2*v)", "0 < u < 1, 0 < v < 1, -1 < a < 1.00001"),
    ("1 + a*x + b*(3*x^2 - 1)/2", "-1 < x < 1, -0.4 < a < 0.4, 0 < b < 1.975"),
    ("1 + s*(x^3 - 3*x)/6", "x real, 0 < s < 10^(-9)"),
    ("exp(-x)*(1 + 1.0001*cos(x + f))", "x > 0, 0 < f < 1"),
    ("sqrt(1 - x*y)", "0 < x < 1, 0 < y < 1.0001"),
    ("log(x + 0.9999)", "x > 0"),
    ("1 - p - q", "0 < p < 1, 0 < q < 1.00001 - p"),
    ("(k - 700)^2 - 1/2", "k in 0..oo"),
    ("gamma(a) - 0.8857", "a > 0"),
    ("a + b - 2.0001*sqrt(a*b)", "a > 0, b > 0"),
    ("x - y", "x > 0, y > 0, x^2 + y^2 < 1, x > 0.999*y"),
    ("Integral(exp(-t^4)*cos(a*t), (t, 0, oo))", "0 < a < 4"),
]


@pytest.mark.parametrize(("text", "ranges"), NEGATIVE_SOMEWHERE)
def test_a_counterexample_is_found_and_is_one(text, ranges):
    expr, domain = read(text, ranges)
    found = positivity(expr, domain)
    assert not found.proved
    assert not value_at(expr, found.counterexample).is_nonnegative
    assert all(value_at(gap, found.counterexample) > 0 for gap in domain.gaps())


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("w + (1-w)*exp(-l)", "0 < w < 1, l > 0"),
        ("1 + a*(1 - 2*u)*(1 - 2*v)", "0 < u < 1, 0 < v < 1, -1 < a < 1"),
        ("abs(x - 1) + x - 1", "x real"),
        ("x*(1 - exp(-x))", "x real"),
        ("x^6 - x + 1", "x > 0"),
        ("x - sin(x)", "x > 0"),
        ("gamma(a) - 0.88", "1/2 < a < 3"),
        ("sin(m)", "0 < m < 3.14"),
        ("exp(-x)*(3 + sin(5*x) + a*cos(x))", "x > 0, -1 < a < 1.9"),
        ("1 - p*exp(q) + q^2/2", "0 < p < 0.9, 0 < q < 1 - p"),
    ],
)
def test_a_sign_is_proved(text, ranges):
    assert positivity(*read(text, ranges)).proved


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("exp(x) - 1 - x - x^2/2", "x > 0"),
        ("a*polygamma(1, a) - 1", "a > 0"),
        ("loggamma(a) + loggamma(b) - 2*loggamma((a + b)/2)", "a > 0, b > 0"),
        ("Sum((-1)^(k-1)*k^2*exp(-2*k^2*x^2), (k, 1, oo))", "x > 0"),
    ],
)
def test_rounding_is_no_counterexample(text, ranges):
    assert positivity(*read(text, ranges)).counterexample is None


def test_a_change_of_sign_has_a_point_on_each_side():
    expr, domain = read("x^5 - x - 1", "x > 0")
    above, below = sign_change(expr, domain)
    assert value_at(expr, above) > 0 > value_at(expr, below)
    assert sign_change(*read("x^6 - x + 1", "x > 0")) is None
