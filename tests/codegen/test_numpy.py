"""`to_numpy` and `to_mpmath` against the formula as written, evaluated with 150 digits."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy as sp
from codegen.formulas import (
    HARD_VALUES,
    PRIORS,
    SMOOTH_PRIORS,
    SMOOTH_VALUES,
    assert_close,
    formula,
    gradient,
    log,
    logs,
    pairs,
    prior,
    reference,
)

from jeffreys_sym.codegen.targets import to_mpmath, to_numpy


def check(spec, points, tolerance, floor=0):
    """Arrays and single points take different paths."""
    function, expected = to_numpy(spec), reference(spec, *points)
    assert_close(function(*points), expected, tolerance, floor)
    singly = [function(*map(float, point)) for point in zip(*np.broadcast_arrays(*points), strict=True)]
    assert_close(singly, expected, tolerance, floor)


@pytest.mark.parametrize("name", SMOOTH_PRIORS)
def test_a_prior_its_log_and_its_gradient(name):
    spec, points = SMOOTH_PRIORS[name]
    check(spec, points, 1e-9)
    check(log(spec), points, 1e-10, floor=1)
    check(gradient(log(spec)), points, 1e-9)


@pytest.mark.parametrize("name", SMOOTH_VALUES | HARD_VALUES)
def test_metric_entries_and_divergences(name):
    check(*(SMOOTH_VALUES | HARD_VALUES)[name], 1e-9)


def test_beta_shapes_in_any_pairing():
    check(log(prior("beta")), pairs(logs(1e-6, 1e12, 13)), 1e-10, floor=1)


@pytest.mark.parametrize(
    "name", [name for name, row in PRIORS.items() if not any(w in row["prior"] for w in ("Sum", "Integral"))]
)
def test_every_closed_form_in_the_corpus(name):
    spec = prior(name)
    points = np.transpose(PRIORS[name]["points"])
    check(log(spec), (*points, *[2.0] * (len(spec.symbols) - len(points))), 1e-10, floor=1)


def test_a_series_that_few_elements_need():
    """Each branch gets its own elements of the vectors, and all of a number."""
    spec, z = SMOOTH_VALUES["Laplace I1"][0], np.array([0.2, 1.3, 5.0, 1.301, 1.3])
    for points in ((0.7, 1.3, z), (z, 1.3, 1.301), (z, 1.3, 2.0), (z[::-1], 1.3, z)):
        check(spec, points, 1e-9)


def test_values_that_lambdify_gets_wrong():
    assert to_numpy(prior("gev-jeffreys"))(0, 1, 0) == pytest.approx(1.857692839886758, rel=1e-14)
    assert to_numpy(SMOOTH_VALUES["Kumaraswamy"][0])(2.3, 2)[0, 0] == pytest.approx(0.341819964582, rel=1e-11)
    assert_close(to_numpy(HARD_VALUES["normal I1"][0])(0, 1, 1 + 1e-8), 5e-17, 1e-7)
    assert_close(1 - to_numpy(HARD_VALUES["gamma I1"][0])(200, 201) / 2, 0.999375195922446, 1e-12)


@pytest.mark.parametrize("export", [to_numpy, to_mpmath])
@pytest.mark.parametrize(
    ("text", "point", "expected"),
    [
        ("2 - 2*gamma((a+b)/2)/sqrt(gamma(a)*gamma(b))", (2.7, 2.7), 0),
        ("(a*log(a) - b*log(b))/(a - b)", (1, 1), 1),
        ("(a*log(a/b) - a + b)/(a - b)", (0.3, 0.3), 0),
        ("(a**2 - b**2)/(a - b)**1/(a + b) + (a**3 - b**3)/(a - b)", (2, 2), 13),
        ("1/(a - b)**2", (2, 2), np.inf),
        ("log(Abs(a - b))", (2, 2), -np.inf),
        ("1/(a - b)", (2, 2), np.nan),
        ("sqrt(a - b)", (1, 2), np.nan),
        ("Piecewise((7, Eq(a, b)), (1/(a - b), True))", (2, 2), 7),
        ("1 + 2*Piecewise((log(a - b), a > b), (oo, True))", (1, 2), np.inf),
        ("exp(a*b)", (1e3, 1e3), np.inf),
        ("(a - b)/(log(a) - log(b))", (0.3, 0.3), 0.3),
        ("sqrt(log(a) - log(b))", (0.3, 0.3), 0),
        ("log(1 - tanh(a*b))", (1e3, 1e3), np.log(2) - 2e6),
        ("(2 - erfc(-a))*exp(a**2)*a*sqrt(pi)*b", (1e8, 1), 1),
        ("erfc(sqrt(2)*a)*exp(2*a**2)*a*sqrt(2*pi)*b", (1e9, 1), 1),
        ("asin(a*b)", (2, 1), np.nan),
    ],
)
def test_limits_zeros_and_infinities(export, text, point, expected):
    found = float(export(formula(text, "a > 0, b > 0"))(*point))
    np.testing.assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize("export", [to_numpy, to_mpmath])
def test_a_closed_end_takes_the_limit_from_inside(export):
    spec = formula("[[p*log(p) + 3, 1/sqrt(p), p**(1 + p)]]", "0 < p < 1")
    spec = replace(
        spec, domain=replace(spec.domain, ranges=(replace(spec.domain.ranges[0], low_closed=True),))
    )
    assert export(spec)(0).tolist() == [[3, np.inf, 0]]


@pytest.mark.parametrize("export", [to_numpy, to_mpmath])
@pytest.mark.parametrize(
    ("text", "value"),
    [("(sqrt(1 + exp(-x)) - 1)*exp(x)", 0.5), ("log(sqrt(1 + exp(-x)) - 1)", -1e6 - np.log(2))],
)
def test_cancellation_to_half_a_million_digits_is_not_taken_for_zero(export, text, value):
    assert_close(float(export(formula(text, "x real"))(1e6)), value, 1e-12)


def test_intermediate_overflow_and_underflow_do_not_reach_the_result():
    check(
        formula("a*b/(a**2 + b**2)", "a > 0, b > 0"),
        ([1e200, 1e-200, 1.0, 1e160], [3e200, 3e-200, 2.0, 1.0]),
        1e-9,
    )
    check(log(prior("two-piece-normal")), (0, [1e-300, 1e308], [1e-300, 1e308]), 1e-10, floor=1)
    function = to_numpy(log(prior("student-t-independence")))
    assert_close(function(0, 1, 1e200), np.log(6) / 2 - 400 * np.log(10), 1e-13)


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        ("a**16*b**16/(a**2 + b**2)**16", [1e-10, 1e-11, 1e9, 1e12], [1e-10, 2e-11, 1e10, 1e12]),
        ("log(a**16*b**16 + a**15*b**16*exp(a))", [1e-10, 1e-12, 3.0], [1e-10, 1e-12, 1e19]),
        ("exp(-a)*b**16", [720.0, 760.0, 1400.0], [1e15, 1e15, 1e19]),
        ("erfc(a - b)*exp(a)", [26.0, 28.5, 1.0], [1e-3, 1.0, 40.0]),
    ],
)
def test_moderate_arguments_whose_powers_leave_the_range_of_floats(text, a, b):
    check(formula(text, "a > 0, b > 0"), (a, b), 1e-9)


@pytest.mark.parametrize("digits", [5, 15, 60, 300])
def test_mpmath_follows_the_current_precision(digits):
    function = to_mpmath(prior("gamma-jeffreys"))
    with mpmath.workdps(digits):
        found = function(10**30, "0.1")
    with mpmath.workdps(digits + 100):
        expected = 10 * mpmath.sqrt(10**30 * mpmath.psi(1, 10**30) - 1)
        assert abs(found / expected - 1) < mpmath.mpf(10) ** -digits


def test_mpmath_at_a_removable_singularity_and_with_exact_arguments():
    with mpmath.workdps(70):
        near = mpmath.mpf(
            prior("gev-jeffreys")
            .expr.subs(zip(prior("gev-jeffreys").symbols, (0, 1, sp.Rational(1, 10**60)), strict=True))
            .evalf(70, maxn=2000)
        )
        assert abs(to_mpmath(prior("gev-jeffreys"), 50)(0, 1, 0) - near) < 1e-49
        thirds = to_mpmath(formula("[[3*x - 1, x]]", "x > 0"))
        assert thirds(Fraction(1, 3)) == thirds(sp.Rational(1, 3)) == mpmath.matrix([[0, mpmath.mpf(1) / 3]])


def test_threads_share_a_function_and_leave_the_precisions_alone():
    spec, points = HARD_VALUES["gamma I1"]
    function, before = to_numpy(spec), (flint.ctx.prec, mpmath.mp.prec)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: function(*points), range(8)))
    assert_close(results, [reference(spec, *points)] * 8, 1e-9)
    assert (flint.ctx.prec, mpmath.mp.prec) == before
