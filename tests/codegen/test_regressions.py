"""Sums over observations, and determinants of them."""

import tracemalloc
from dataclasses import replace
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from codegen.formulas import assert_close, formula, gradient, log, logistic_oracle, prior
from codegen.test_targets import from_source, jax  # noqa: F401
from scipy.stats import norm

from jeffreys_sym import Model
from jeffreys_sym.codegen.array_loops import ROWS
from jeffreys_sym.codegen.targets import to_jax, to_mpmath, to_numpy, to_pytensor
from jeffreys_sym.errors import InputError


@cache
def logistic_prior(size):
    """The log of Jeffreys' prior for a logistic regression that is written out, and its gradient."""
    columns = [f"t{k}" for k in range(1, size)]
    eta = "(b0 + " + " + ".join(f"b{t[1:]}*{t}" for t in columns) + ")"
    params, known = ", ".join(f"b{k} real" for k in range(size)), " real, ".join(columns) + " real"
    one = Model(f"exp(y*{eta})/(1 + exp({eta}))", "y in 0..1", params, known=known)
    log_prior = one.repeated(varying=columns).prior().log()
    return log_prior.content.spec, log_prior.grad().content.spec


def design(size, rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=size) / 2, rng.normal(size=(size - 1, rows))


@pytest.mark.parametrize("export", [to_numpy, to_mpmath, from_source])
@pytest.mark.parametrize("size", [3, 10])
def test_log_determinant_and_its_gradient(export, size):
    (value, slope), (b, t) = logistic_prior(size), design(size, 25)
    expected = logistic_oracle(b, t)
    assert_close(float(export(value)(*b, *t)), expected[0], 1e-12)
    if size == 3 or export is to_numpy:
        assert_close(list(export(slope)(*b, *t)), expected[1], 1e-10)


def test_spector_agrees_with_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    data = sm.datasets.spector.load_pandas()
    model, function = sm.Logit(data.endog, sm.add_constant(data.exog)), to_numpy(logistic_prior(4)[0])
    for b in ([-13.0, 2.8, 0.1, 2.4], [0.0, 0.0, 0.0, 0.0]):
        expected = np.linalg.slogdet(-model.hessian(np.array(b)))[1] / 2
        assert_close(function(*b, *(data.exog[c] for c in data.exog)), expected, 1e-10)


@pytest.mark.parametrize("export", [to_numpy, from_source])
@pytest.mark.parametrize("b", [(-20.0, 0.01), (2000.0, 0.0), (0.0, -0.5)])
def test_an_uncentred_covariate_and_tiny_weights(export, b):
    t = 2000 + np.linspace(0, 0.1, 30)
    assert_close(export(logistic_prior(2)[0])(*b, t), logistic_oracle(b, [t])[0], 1e-10)


def test_gradient_of_a_written_determinant():
    b, t = design(2, 30)
    assert_close(
        to_numpy(gradient(log(prior("logistic-regression")), 2))(*b, *t), logistic_oracle(b, t)[1], 1e-10
    )


def test_a_matrix_that_is_no_weighted_design():
    s = "Sum({}, (i, 1, n))".format
    spec = formula(
        f"[[{s('exp(a*t(i))')}, {s('t(i)')}], [{s('t(i)')}, {s('a + t(i)**4')}]]", "a > 0, t real", ["t"]
    )
    matrix, a, t = spec.expr, spec.symbols[0], np.array([0.3, -1.2, 2.0])
    numbers = np.array([[np.exp(0.7 * t).sum(), t.sum()], [t.sum(), (0.7 + t**4).sum()]])
    change = np.diag([(t * np.exp(0.7 * t)).sum(), 3])
    trace = sp.Trace(sp.MatMul(sp.Inverse(matrix), matrix.applyfunc(lambda e: e.diff(a))))
    for export in (to_numpy, to_mpmath, from_source):
        found = export(replace(spec, expr=sp.Determinant(matrix) * trace))(0.7, t)
        assert_close(float(found), np.linalg.det(numbers) * np.trace(np.linalg.solve(numbers, change)), 1e-12)


def test_points_broadcast_against_the_observations():
    function, t = (
        to_numpy(prior("meta-analysis")),
        np.array([[0.5, 1, 2], [1, 1, 1], [1, -1, 1], [1, np.nan, 1]]),
    )
    tau = np.array([[0.3], [2.0]])
    expected = tau * np.sqrt((1 / (t**2 + tau[..., None] ** 2) ** 2).sum(axis=-1)) * [1, 1, 0, 1]
    for f in (function, from_source(prior("meta-analysis"))):
        np.testing.assert_allclose(f(0.0, tau, t), expected, rtol=1e-14)


@pytest.mark.parametrize("export", [to_numpy, to_mpmath, from_source])
def test_a_sum_or_an_integral_inside_the_sum(export):
    centred = formula("Sum((t(i) - Sum(t(i), (i, 1, n))/n)**2, (i, 1, n))", "t real", ["t"])
    assert float(export(centred)([1, 2, 6])) == 14
    integrals = formula("Sum(Integral(exp(-a*t(i)*x), (x, 0, oo)), (i, 1, n))", "a > 0, t > 0", ["t"])
    assert_close(float(export(integrals)(0.5, [1, 2, 4])), 3.5, 1e-12)


def test_n_is_the_length_of_the_arrays():
    spec = formula("n*s + Sum(s, (i, 1, n)) + Sum(t(i)*u(i), (i, 1, n))", "s > 0, t real, u real", ["t", "u"])
    for export in (to_numpy, to_mpmath, from_source):
        assert export(spec)(0.5, [1, 2, 3], u=2) == 15
    for bad in ([[1, 2], [1, 2, 3]], [1.0, 2.0], [[], []]):
        with pytest.raises(InputError, match="one value for each observation"):
            to_numpy(spec)(0.5, *bad)


@pytest.mark.parametrize("t", [[[1.0, 2.0], [0.5, 3.0]], [[1.0, 2.0, 3.0, 5.0], [2.0, 4.0, 6.0, 10.0]]])
def test_a_singular_design_is_named(t):
    with pytest.raises(
        InputError, match=r"rank-deficient: (t2 is a multiple of t1|it has 3 columns and only 2 rows)"
    ):
        to_numpy(logistic_prior(3)[0])(0.1, 0.2, 0.3, *t)


def test_memory_does_not_grow_with_the_points_or_the_square_of_the_coefficients():
    function, (b, t) = to_numpy(logistic_prior(10)[0]), design(10, 50_000)
    tracemalloc.start()
    found = function(b[0] + np.zeros(8), *b[1:], *t)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    x = np.vstack([np.ones(50_000), t])
    assert_close(found[-1], np.linalg.slogdet(x / (2 * np.cosh(b @ x / 2)) ** 2 @ x.T)[1] / 2, 1e-12)
    assert peak < 5 * t.nbytes


@pytest.mark.parametrize("copies", [1, ROWS // 10])
@pytest.mark.parametrize(("centre", "slope"), [(0, 1), (3, 1), (30, 0.1), (2e3, 1e-3), (2e5, 1e-5), (0, 400)])
def test_any_design_of_any_length(centre, slope, copies):
    """k copies of each row multiply the metric by k. Sorted so, a block of rows can be singular."""
    (value, slopes), (b, t) = logistic_prior(3), design(3, 25)
    b[2], t[1] = slope, t[1] + centre
    expected, long = logistic_oracle(b, t), np.repeat(t, copies, axis=1)
    for given in (b, [[b[0]] * 2, *b[1:]]):
        found = np.ravel(to_numpy(value)(*given, *long))[-1]
        assert_close(found, expected[0] + 1.5 * np.log(copies), 1e-10, floor=1)
    if centre < 100 and slope < 100:
        assert_close(to_numpy(slopes)(*b, *long), expected[1], 1e-9, floor=1)


@pytest.mark.parametrize("rows", [9, ROWS + 1])
def test_one_bad_covariate_or_coefficient_is_found(rows):
    function = to_numpy(logistic_prior(3)[0])
    for bad, expected in ((np.inf, -np.inf), (np.nan, np.nan)):
        b, t = design(3, rows)
        np.testing.assert_equal(function(bad, *b[1:], *t), expected)
        t[1, -1] = bad
        for slope in (b[2], 0.0):
            with pytest.raises(InputError, match=rf"t2\[{rows - 1}\]"):
                function(*b[:2], slope, *t)


@pytest.mark.parametrize("rows", [7, ROWS + 7])
@pytest.mark.parametrize(
    ("density", "support", "root_times_slopes"),
    [
        (
            "exp(-(y - a*t/(b + t))^2/2)/sqrt(2*pi)",
            "y real",
            lambda a, b, t: [t / (b + t), a * t / (b + t) ** 2],
        ),
        (
            "exp(y*(a - b*t) - exp(a - b*t))/y!",
            "y in 0..oo",
            lambda a, b, t: np.exp((a - b * t) / 2) * [t**0, t],
        ),
        (
            "Phi(a - b*t)^y*(1 - Phi(a - b*t))^(1-y)",
            "y in 0..1",
            lambda a, b, t: (
                norm.pdf(a - b * t) / np.sqrt(norm.cdf(a - b * t) * norm.sf(a - b * t)) * [t**0, t]
            ),
        ),
    ],
)
def test_other_regressions(density, support, root_times_slopes, rows):
    model = Model(density, support, "a > 0, b > 0", known="t > 0").repeated(varying="t")
    function, t = model.prior().log().to_numpy(), np.linspace(0.1, 4, rows)
    points = [(0.5, 0.7), (3.0, 0.01), (12.0, 6.0)]
    expected = [np.log(np.linalg.svdvals(root_times_slopes(a, b, t))).sum() for a, b in points]
    for found in ([function(a, b, t) for a, b in points], function(*np.transpose(points), t)):
        assert_close(np.diff(found), np.diff(expected), 1e-9, floor=1)


@pytest.mark.parametrize("rows", [3, ROWS + 3])
def test_a_branch_that_is_the_same_in_every_row_is_counted_in_each(rows):
    spec = formula(
        "Sum(Piecewise((exp(a*t(i))*(1 + t(i)**2), a > 0), (a, True)), (i, 1, n))", "a real, t real", ["t"]
    )
    assert to_numpy(spec)(-2.0, np.ones(rows)) == -2 * rows


def test_high_precision():
    b, t = design(3, 8)
    with mpmath.workdps(60):
        assert abs(to_mpmath(logistic_prior(3)[0])(*b, *t) - logistic_oracle(b, t, mpmath.mpf)[0]) < 1e-55


def test_jax_differentiates_the_log_determinant(jax):  # noqa: F811
    (b, t), function = design(10, 40), to_jax(logistic_prior(10)[0])
    value, slope = jax.jit(jax.value_and_grad(lambda b: function(*b, *t)))(b)
    assert_close([value, *slope], np.hstack(logistic_oracle(b, t)), 1e-10)


def test_pytensor_differentiates_the_log_determinant():
    pytensor = pytest.importorskip("pytensor")
    (b, t), symbolic = design(4, 40), pytensor.tensor.dvector()
    value = to_pytensor(logistic_prior(4)[0])(*(symbolic[k] for k in range(4)), *t)
    mode = pytensor.compile.mode.Mode(linker="py", optimizer="fast_compile")
    found = pytensor.function([symbolic], [value, pytensor.grad(value, symbolic)], mode=mode)(b)
    assert_close(np.hstack(found), np.hstack(logistic_oracle(b, t)), 1e-10)
