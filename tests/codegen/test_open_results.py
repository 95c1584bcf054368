"""Results with no closed form, in the targets that have only float64, against SciPy's quadrature."""

from functools import cache

import numpy as np
import pytest
from codegen.exports import from_python, from_r
from codegen.formulas import assert_close
from codegen.posteriors import negative_binomial_log_prior, skew_normal_log_prior
from scipy import integrate, special

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_jax, to_pytensor

F = js.families


def truncated_normal_log_prior(mu, sigma, high=np.inf):
    def moments(x):
        return x ** np.arange(5) * np.exp((mu - x / 2) * x / sigma**2)

    total, *raw = integrate.quad_vec(moments, 0, min(high, 30), epsrel=1e-14)[0]
    m1, m2, m3, m4 = np.array(raw) / total
    return np.log((m2 - m1**2) * (m4 - m2**2) - (m3 - m1 * m2) ** 2) / 2 - 5 * np.log(sigma)


def truncated_gamma_mean(a, c):
    return a * special.gammainc(a + 1, c) / special.gammainc(a, c)


CASES = {
    "a table in one number": (
        lambda: F.skew_normal.prior().log(),
        lambda _, scale, alpha: skew_normal_log_prior(alpha) - 2 * np.log(scale),
        [(0.0, 1.0, 1.0), (0.3, 2.0, -4.0), (0.3, 0.5, 0.4), (0.0, 1.0, 30.0)],
    ),
    "the definition": (
        lambda: F.normal.truncated(low=0, high=1).prior().log(),
        lambda mu, sigma: truncated_normal_log_prior(mu, sigma, 1),
        [(0.5, 2.0), (0.2, 0.3), (-1.0, 5.0), (3.0, 1.0)],
    ),
    "a table in two numbers": (
        lambda: js.Prior("(cosh(a*b)^2 - sinh(a*b)^2)*(1 + a*b)/(a + b)", "0 < a < 5, 0 < b < 5").log(),
        lambda a, b: np.log((1 + a * b) / (a + b)),
        [(0.5, 2.0), (4.0, 4.5), (3.0, 4.0), (4.4, 3.6)],
    ),
    "a loop": (
        lambda: F.negative_binomial.prior().log(),
        negative_binomial_log_prior,
        [(2.0, 0.5), (0.3, 0.1), (20.0, 0.7), (5.0, 0.02)],
    ),
    "a rule": (
        lambda: js.Formula("lowergamma(a + 1, c)/lowergamma(a, c)", "a > 0, c > 0"),
        truncated_gamma_mean,
        [(2.0, 0.5), (0.3, 4.0), (200.0, 210.0), (5.0, 0.02)],
    ),
}


@cache
def case(name):
    """The spec, its arguments, and the reference values and gradients. A log-prior's constant is arbitrary."""
    formula, reference, points = CASES[name]
    steps = 1e-3 * np.eye(len(points[0]))

    def slope(point, step):
        step = step * np.where(point, np.abs(point), 1)
        near, far = (reference(*(point + h)) - reference(*(point - h)) for h in (step, 2 * step))
        return (8 * near - far) / (12 * step.sum())

    values = np.array([reference(*point) for point in points])
    slopes = np.array([[slope(np.array(point), step) for step in steps] for point in points])
    return formula().content.spec, np.transpose(points), values, slopes


def check(name, found, slopes=None):
    _, _, values, expected_slopes = case(name)
    assert_close(found - found[0], values - values[0], 1e-7, floor=1)
    if slopes is not None:
        assert_close(slopes, expected_slopes, 1e-5, floor=0.1)


@pytest.mark.parametrize("export", [from_python, from_r])
@pytest.mark.parametrize("name", CASES)
def test_source(name, export):
    spec, points, _, _ = case(name)
    function = export(spec)
    check(name, found := function(*points))
    assert_close(function(*points[:, 1]), found[1], 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_jax(name):
    jax = pytest.importorskip("jax")
    spec, points, _, _ = case(name)
    both = jax.value_and_grad(to_jax(spec), argnums=range(len(points)))
    with jax.enable_x64(True):
        values, slopes = jax.jit(jax.vmap(both))(*points)
    check(name, np.asarray(values), np.transpose(slopes))


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_pytensor(name):
    pytensor = pytest.importorskip("pytensor")
    spec, points, _, _ = case(name)
    inputs = [pytensor.tensor.dvector() for _ in points]
    value = to_pytensor(spec)(*inputs)
    slopes = pytensor.grad(value.sum(), inputs, disconnected_inputs="ignore")
    mode = pytensor.compile.mode.Mode(linker="py", optimizer=None)
    with np.errstate(all="ignore"):
        values, *slopes = pytensor.function(inputs, [value, *slopes], mode=mode)(*points)
    check(name, values, np.transpose(slopes))


@pytest.mark.slow
def test_the_skew_normal_prior_in_jax_over_the_whole_range():
    """The reference is ball arithmetic, which shares nothing with the table's asymptotes at these slants."""
    jax = pytest.importorskip("jax")
    log_prior, slants = F.skew_normal.prior().log(), np.array([1e-6, -1e-3, 30, -1e3, 1e6])
    expected = np.array(log_prior.to_mpmath(12)(0, 1, slants), dtype=float)
    with jax.enable_x64(True):
        assert_close(np.asarray(log_prior.to_jax()(0.0, 1.0, slants)), expected, 1e-10, floor=1)
