"""Formulas that keep an integral or a sum. Each has a known value that the export never sees."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from codegen.formulas import PRIORS, assert_close, formula, gradient, log, prior, reference
from codegen.test_targets import from_source

from jeffreys_sym.codegen.targets import to_mpmath, to_numpy
from jeffreys_sym.numerics.quadrature import scaled_estimate

KNOWN = {
    "far peak": ("Integral(exp(-(x - a)**2/2), (x, -oo, oo))", "sqrt(2*pi) + 0*a", [0.5, 100]),
    "singular end": ("Integral(x**(a - 1), (x, 0, 1))", "1/a", [0.1, 2.5]),
    "narrow peak": ("Integral(exp((a - 1)*log(x) - x - loggamma(a)), (x, 0, oo))", "1", [3.5, 1e4]),
    "double exponential": ("Integral(exp(-a*x - exp(-x)), (x, -oo, oo))", "gamma(a)", [0.7]),
    "corner": ("Integral(exp(-Abs(x - a))*x**2, (x, -oo, oo))", "4 + 2*a**2", [1.7]),
    "heavy tail": ("log(Integral(1/(1 + x)**(1 + a), (x, 0, oo)))", "-log(a)", [0.6]),
    "Poisson": ("Sum(k*exp(k*log(a) - a)/factorial(k), (k, 0, oo))", "a", [0.3, 60, 2000]),
    "power tail": ("Sum(k**(-a), (k, 1, oo))", "zeta(a)", [4.5]),
    "finite sum": ("Sum(k**2*a, (k, 0, 100)) + Sum(a**k, (k, 0, 2))", "338351*a + 1 + a**2", [0.3]),
}


@pytest.mark.parametrize("export", [to_numpy, from_source])
@pytest.mark.parametrize("name", KNOWN)
def test_in_float64(export, name):
    text, known, points = KNOWN[name]
    assert_close(export(formula(text, "a > 0"))(points), reference(formula(known, "a > 0"), points), 1e-9)


@pytest.mark.parametrize("name", KNOWN)
def test_to_thirty_digits(name):
    text, known, points = KNOWN[name]
    found = to_mpmath(formula(text, "a > 0"), 30)(points[-1])
    with mpmath.workdps(50):
        spec = formula(known, "a > 0")
        assert abs(found / spec.expr.evalf(45, subs={spec.symbols[0]: mpmath.mpf(points[-1])}) - 1) < 1e-29


def test_a_singularity_at_the_far_end_and_a_slow_sum():
    assert abs(to_mpmath(formula("Integral((1 - x)**(a - 1), (x, 0, 1))", "a > 0"), 20)(0.125) - 8) < 1e-18
    assert_close(
        float(to_mpmath(formula("Sum(k**(-a), (k, 1, oo))", "a > 1"))(1.25)), float(mpmath.zeta(1.25)), 1e-15
    )


def test_skew_normal_prior_and_its_gradient():
    def exact(lam):
        f = lambda u: u**2 * mpmath.exp(-(u**2) / 2 - lam**2 * u**2)  # noqa: E731
        tails = lambda z: mpmath.erfc(z) * mpmath.erfc(-z)  # noqa: E731
        return mpmath.log(mpmath.quad(lambda u: f(u) / tails(lam * u / 2**0.5), [0, 1, 3, 12])) / 2

    spec, points = log(prior("skew-normal-shape")), np.ravel(PRIORS["skew-normal-shape"]["points"])
    expected = [float(exact(lam)) for lam in points]
    assert_close(to_numpy(spec)(points), expected, 1e-10, floor=1)
    assert_close(from_source(spec)(points), expected, 1e-10, floor=1)
    assert_close(to_numpy(gradient(spec))(1.5), [float(exact(1.5 + 1e-5) - exact(1.5 - 1e-5)) / 2e-5], 1e-8)


def test_divergences_of_laws_that_nearly_or_exactly_agree():
    p, q = "exp(-(x - a)**2/2)/sqrt(2*pi)", "exp(-(x - b)**2/2)/sqrt(2*pi)"
    a, b = 0.3, np.array([0.3 + 1e-8, 0.3, 2.0])
    i1 = to_numpy(formula(f"Integral((sqrt({q}) - sqrt({p}))**2, (x, -oo, oo))", "a real, b real"))
    i2 = to_numpy(formula(f"Integral(({q} - {p})*log({q}/({p})), (x, -oo, oo))", "a real, b real"))
    assert_close(i1(a, b), -2 * np.expm1(-((b - a) ** 2) / 8), 1e-9)
    assert_close(i2(a, b), (b - a) ** 2, 1e-9)


@pytest.mark.parametrize("export", [to_numpy, from_source])
@pytest.mark.parametrize("a", [0.2, 30.3])
def test_rounding_inside_a_sum_counts_as_error(export, a):
    p, q = (f"exp(k*log({rate}) - {rate} - loggamma(k + 1))" for rate in "ab")
    function = export(formula(f"Sum((sqrt({q}) - sqrt({p}))**2, (k, 0, oo))", "a > 0, b > 0"))
    b = a * (1 + np.geomspace(1e-9, 1e-3, 13))
    expected = -2 * np.expm1(-((b - a) ** 2) / (np.sqrt(a) + np.sqrt(b)) ** 2 / 2)
    assert_close(function(a, b), expected, 1e-9, floor=0 if export is to_numpy else 1e-6)


def test_two_variables():
    spec = formula("Integral(exp(-a*x)*y, (y, 0, x), (x, 0, oo))", "a > 0")
    assert_close(to_numpy(spec)([0.5, 2]), [8, 1 / 8], 1e-7)


def test_an_entry_that_is_zero_by_symmetry():
    moments = [f"Integral(x**{k}*exp(-a*x**2), (x, -oo, oo))" for k in range(3)]
    spec = formula("[[{0}, {1}], [{1}, {2}]]".format(*moments), "a > 0")
    assert_close(to_numpy(spec)(np.pi), [[1, 0], [0, 0.5 / np.pi]], 1e-12, floor=1)


def test_a_divergent_integral_is_no_number_and_nothing_is_integrated_outside_the_ranges():
    spec = formula("Integral((1 + x)**(-a), (x, 0, oo))", "a > 0")
    for export in to_numpy, to_mpmath:
        np.testing.assert_allclose(
            np.array(export(spec)([3.0, 0.5, -1.0]), dtype=float), [0.5, np.inf, np.nan]
        )
    np.testing.assert_allclose(from_source(spec)([3.0, 0.5, -1.0]), [0.5, np.nan, np.nan])


def test_the_slope_of_an_integral_is_not_taken_for_error():
    a, x = sp.symbols("a x", positive=True)
    points = np.linspace(40.1, 50.1, 21)
    value, error, _, scale = scaled_estimate(sp.Integral(sp.exp(-x), (x, a, sp.oo)), [a], points)
    value, error = value * np.exp(scale), error * np.exp(scale)
    assert np.all(np.abs(value - np.exp(-points)) <= error) and np.median(error / value) < 1e-12
