"""Floats, unusual SymPy objects and named arguments give the law of the plain spelling, or a clear error."""

import math

import numpy as np
import pytest
import sympy as sp
import sympy.stats as ss

import jeffreys_sym as js
from jeffreys_sym.parsing import read_expression

x, m = sp.symbols("x m", real=True)
a, s, y = sp.symbols("a s y", positive=True)
HALF_LINE = (x, 0, sp.oo)
BELL = sp.exp(-((x - m) ** 2) / 2)


def exponential():
    return js.Model(a * sp.exp(-a * x), HALF_LINE, [a])


@pytest.mark.parametrize(
    ("expr", "cause"),
    [
        (sp.DiracDelta(x - 1), "DiracDelta"),
        (sp.SingularityFunction(x, 1, -1), "DiracDelta"),
        (sp.Derivative(sp.Heaviside(x - 1), x), "DiracDelta"),
        ("Derivative(abs(x - 1), x, x)", "DiracDelta"),
        ("Derivative(floor(x), x)", "derivative of floor"),
        ("Derivative(exp(exp(x)*sin(x))/(1 + x^2), (x, 50))", "limit"),
        (sp.Limit(sp.sin(x * y) / y, y, 0), "Limit"),
        (x + sp.O(x**2), "Order"),
        (x * sp.AccumBounds(0, 1), "Bounds"),
        (sp.LaplaceTransform(sp.exp(-y), y, x), "LaplaceTransform"),
        (sp.Integral(x * y, y), "no ends"),
        (sp.Lambda(x, 2 * x), "Lambda"),
        (sp.Lambda(x, x), "IdentityFunction"),
    ],
)
def test_what_cannot_be_read_is_refused(expr, cause):
    with pytest.raises(js.InputError, match=cause):
        exponential().expect(expr)


def test_a_point_mass_in_a_density_is_refused():
    with pytest.raises(js.InputError, match="DiracDelta"):
        js.Model(sp.DiracDelta(x - 1) + a * sp.exp(-a * x), HALF_LINE, [a])


@pytest.mark.parametrize(
    ("expr", "mean"),
    [
        (sp.SingularityFunction(x, 1, 1), math.exp(-2) / 2),
        (sp.Subs(y**2, y, x), 1 / 2),
        (sp.UnevaluatedExpr(x) * x, 1 / 2),
        (sp.Derivative(sp.Abs(x - 1), x), 2 * math.exp(-2) - 1),
        (sp.Piecewise((1, sp.Contains(x, sp.Interval(1, 2))), (0, True)), math.exp(-2) - math.exp(-4)),
        (sp.Piecewise((1, sp.Xor(x > 1, x > 2)), (0, True)), math.exp(-2) - math.exp(-4)),
    ],
)
def test_other_objects_are_read_as_what_they_equal(expr, mean):
    assert float(exponential().expect(expr).expr.subs(a, 2)) == pytest.approx(mean)


def test_a_kronecker_delta_is_a_case():
    k = sp.Symbol("k", integer=True, nonnegative=True)
    spikes = sp.KroneckerDelta(k, 0), sp.Piecewise((1, sp.Eq(k, 0)), (0, True))
    poisson = sp.exp(-a) * a**k / sp.factorial(k)
    first, second = (js.Model(s * spike + (1 - s) * poisson, k, [(s, 0, 1), a]) for spike in spikes)
    assert first == second and first.prior().closed_form


def test_a_density_may_be_a_derivative_or_a_lambda():
    assert js.Model(sp.Derivative(1 - sp.exp(-((x / s) ** a)), x), HALF_LINE, [a, s]).prior().expr == 1 / s
    assert js.Model(sp.Lambda(x, a * sp.exp(-a * x)), HALF_LINE, [a]) == exponential()
    with pytest.raises(js.InputError, match="Lambda of y"):
        js.Model(sp.Lambda(y, a * sp.exp(-a * y)), (x, 0, 1), [a], normalize=True)


@pytest.mark.parametrize("constant", [(2 * sp.pi) ** 0.5, np.sqrt(2 * np.pi), sp.Rational("2.5066282746310")])
def test_a_rounded_constant_gives_the_exact_law(constant):
    assert js.Model(BELL / constant, x, [m]) == js.Model(BELL / sp.sqrt(2 * sp.pi), x, [m])


def test_rounded_numbers_inside_a_density_become_exact():
    cauchy = js.Model(s / (np.pi * (1 + x**2)) + (1 - s) * BELL / np.sqrt(2 * np.pi), x, [m, (s, 0, 1)])
    assert cauchy.density.subs({s: 1, x: 0}) == 1 / sp.pi
    gamma = js.Model(x ** (2.3 - 1) * np.e ** (-x / a) / a**2.3 / math.gamma(2.3), HALF_LINE, [a])
    assert gamma.fisher().expr[0] == sp.Rational(23, 10) / a**2


@pytest.mark.parametrize(("family", "shape"), [(ss.Gamma, "0.5"), (ss.Gamma, "2.3"), (ss.Nakagami, "1.5")])
def test_a_float_argument_of_a_random_variable_is_exact(family, shape):
    rounded, exact = (js.Model.from_random_variable(family("X", n(shape), a)) for n in (float, sp.Rational))
    assert rounded == exact


@pytest.mark.parametrize(("factor", "shown"), [("1 + 10^-12", r"1 \+ 1e-12"), ("1 - a/10^20", "1 - .*e-2")])
def test_a_total_near_one_is_not_shown_as_one(factor, shown):
    with pytest.raises(js.InputError, match=shown):
        js.Model(f"({factor})*a*exp(-a*x)", "x > 0", "0 < a < 1")


@pytest.mark.parametrize("text", ["dnorm(x, sd=s, mean=m)", "dnorm(mean=m, x, s)", "norm.pdf(x, m, scale=s)"])
def test_arguments_may_be_named(text):
    ranges = "x real", "m real, s > 0"
    assert js.Model(text, *ranges) == js.Model("dnorm(x, m, s)", *ranges)


@pytest.mark.parametrize(
    ("density", "support", "advice"),
    [
        ("dnorm(x, sigma=s)", "x real", "takes x, mean, sd"),
        ("dnorm(sd=s)", "x real", "takes x, mean, sd"),
        ("exp(x=s)", "x real", "without names"),
        ("digama(x)", "x > 0", "'digamma'"),
        ("exp(s*k)/(2*cosh(s))", "k in {-1, 1}", r"'j in 0..1', and write \(2\*j - 1\)"),
    ],
)
def test_a_refused_spelling_gets_advice(density, support, advice):
    with pytest.raises(js.InputError, match=advice):
        js.Model(density, support, "s > 0")


@pytest.mark.parametrize("event", ["1 < x < 2", "x > 1 and x < 2", (x > 1) & (x < 2)])
def test_an_event_is_its_indicator_only_where_one_is_wanted(event):
    scope = exponential().law.scope
    indicator, _ = read_expression(event, scope, events=True)
    assert [indicator.subs(scope.symbols["x"], value) for value in (0.5, 1.5, 2.5)] == [0, 1, 0]
    with pytest.raises(js.InputError):
        read_expression(event, scope)
