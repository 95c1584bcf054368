"""The targets that have only float64: stand-alone Python, JAX and PyTensor."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from codegen.formulas import (
    HARD_VALUES,
    SMOOTH_PRIORS,
    SMOOTH_VALUES,
    assert_close,
    formula,
    gradient,
    log,
    prior,
    reference,
)

from jeffreys_sym import Model
from jeffreys_sym.codegen.targets import to_jax, to_pytensor, to_python, to_stan
from jeffreys_sym.errors import InputError, UnsupportedError

HEADLINES = ["t", "gamma", "extreme value"]


def from_source(spec):
    namespace = {}
    exec(to_python(spec, "function"), namespace)
    return namespace["function"]


def full(columns):
    return [np.array(c, dtype=float) for c in np.broadcast_arrays(*columns)]


@pytest.fixture
def jax():
    module = pytest.importorskip("jax")
    before = module.config.jax_enable_x64
    module.config.update("jax_enable_x64", True)
    yield module
    module.config.update("jax_enable_x64", before)


@pytest.mark.parametrize("name", SMOOTH_PRIORS)
def test_python_source_of_a_log_prior(name):
    spec, points = SMOOTH_PRIORS[name]
    assert_close(from_source(log(spec))(*points), reference(log(spec), *points), 1e-10, floor=1)


@pytest.mark.parametrize("name", SMOOTH_VALUES)
def test_python_source_of_other_values(name):
    spec, points = SMOOTH_VALUES[name]
    assert_close(from_source(spec)(*points), reference(spec, *points), 1e-8)


def test_python_source_runs_without_this_package_or_sympy():
    blocked = "import sys\nsys.modules.update(jeffreys_sym=None, sympy=None, mpmath=None, flint=None)\n"
    source = to_python(prior("gev-jeffreys"), "gev") + "print(gev(0, sigma=1, xi=0), gev(0, -1, 0))"
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", blocked + source], capture_output=True, check=True
    )
    assert list(map(float, done.stdout.split())) == pytest.approx([1.857692839886758, 0], rel=1e-13)


def test_float_targets_give_nan_or_the_right_value():
    spec, points = HARD_VALUES["gamma I1"]
    found, expected = from_source(spec)(*points), reference(spec, *points)
    kept = ~np.isnan(found)
    assert 5 <= kept.sum() < len(kept)
    assert_close(found[kept], expected[kept], 1e-6, floor=1)


def test_an_overflow_does_not_make_a_log_prior_infinite():
    spec = log(formula("exp(a)*sqrt(polygamma(1, exp(a)))", "a real"))
    near, far = from_source(spec)([-50.0, -450.0])  # trigamma(x) nears 1/x², so the log-prior nears 0
    assert abs(near) < 1e-10
    assert np.isnan(far) or abs(far) < 1e-10


@pytest.mark.parametrize("name", [*HEADLINES, "beta", "von Mises", "logit"])
def test_jax_values_and_gradients(jax, name):
    spec, points = SMOOTH_PRIORS[name]
    function, points = to_jax(log(spec)), full(points)
    both = jax.jit(jax.vmap(jax.value_and_grad(function, argnums=range(len(points)))))
    values, slopes = both(*points)
    assert_close(values, reference(log(spec), *points), 1e-10, floor=1)
    floor = 0 if name in HEADLINES else 1e-3
    assert_close(np.stack(slopes, axis=-1), reference(gradient(log(spec)), *points), 1e-8, floor)


@pytest.mark.parametrize("name", ["Laplace I1", "corners", "truncated normal"])
def test_jax_gradients_pass_through_branches(jax, name):
    spec, points = SMOOTH_VALUES[name]
    function, points = to_jax(spec), full(points)
    assert_close(function(*points), reference(spec, *points), 1e-8)
    slopes = jax.vmap(jax.grad(lambda *x: function(*x).ravel()[0], argnums=range(len(points))))(*points)
    expected = gradient(replace(spec, expr=spec.expr[0] if spec.expr.is_Matrix else spec.expr))
    assert_close(np.stack(slopes, axis=-1), reference(expected, *points), 1e-6, floor=1e-3)


def test_jax_outside_the_ranges(jax):
    function = to_jax(log(prior("gamma-jeffreys")))
    np.testing.assert_array_equal(function([-1, 1, np.nan], b=[1, 0, 1]), [-np.inf, -np.inf, np.nan])
    assert jax.grad(function)(-1.0, 1.0) == 0


def test_jax_refuses_float32(jax):
    function = to_jax(prior("normal"))
    jax.config.update("jax_enable_x64", False)
    with pytest.raises(UnsupportedError, match="jax_enable_x64"):
        function(0.0, 1.0)


@pytest.mark.parametrize("name", HEADLINES)
def test_pytensor_values_and_gradients(name):
    pytensor = pytest.importorskip("pytensor")
    spec, points = SMOOTH_PRIORS[name]
    inputs, points = [pytensor.tensor.dvector() for _ in points], full(points)
    value = to_pytensor(log(spec))(*inputs)
    slopes = pytensor.grad(value.sum(), inputs, disconnected_inputs="ignore")
    mode = pytensor.compile.mode.Mode(linker="py", optimizer="fast_compile")
    with np.errstate(all="ignore"):
        values, *slopes = pytensor.function(inputs, [value, *slopes], mode=mode)(*points)
    assert_close(values, reference(log(spec), *points), 1e-10, floor=1)
    assert_close(np.stack(slopes, axis=-1), reference(gradient(log(spec)), *points), 1e-8)


def test_a_missing_function_is_refused_at_export(jax):
    with pytest.raises(UnsupportedError, match="airyai"):
        to_stan(formula("airyai(x)", "x > 0"), "f")
    with pytest.raises(UnsupportedError, match="no closed form"):
        to_jax(formula("Integral(floor(a*x)*exp(-x), (x, 0, oo))", "a > 0"))
    with pytest.raises(UnsupportedError, match="airyai"):
        to_python(formula("airyai(x)", "x > 0"), "f")


@pytest.mark.parametrize("export", [to_python, to_stan])
@pytest.mark.parametrize("name", ["", "2x", "f(x): pass #", "return", "_horner", "abs", None])
def test_a_bad_function_name_is_refused(export, name):
    with pytest.raises(InputError, match="cannot name"):
        export(prior("normal"), name)


def four_rates():
    return Model("(r + t)*exp(-x*(r + t))", "x > 0", "r > 0", known="t > 0").repeated(4, varying="t")


def check_stated_length(function, error=InputError):
    assert_close(np.array(function(1.0, [1.0, 1.0, 3.0, 3.0]), dtype=float), np.sqrt(5 / 8), 1e-14)
    for length in (3, 5):
        with pytest.raises(error, match="each of the 4 observations"):
            function(1.0, np.ones(length))


def test_a_stated_length_is_required():
    prior, namespace = four_rates().prior(), {}
    check_stated_length(prior.to_numpy())
    check_stated_length(prior.to_mpmath())
    exec(prior.to_python("function"), namespace)
    check_stated_length(namespace["function"], ValueError)
    assert "if (rows(t) != 4) reject(" in prior.to_stan("f")


def test_a_stated_length_is_required_by_jax(jax):
    check_stated_length(four_rates().prior().to_jax())


def test_a_stated_length_is_required_by_pytensor():
    t, function = pytest.importorskip("pytensor.tensor").vector("t"), four_rates().prior().to_pytensor()
    check_stated_length(lambda *args: function(*args).eval(mode="FAST_COMPILE"))
    with pytest.raises(AssertionError, match="SpecifyShape"):
        function(1.0, t).eval({t: np.ones(3)}, mode="FAST_COMPILE")


@pytest.mark.parametrize("target", ["python", "jax"])
def test_an_overflow_on_the_way_gives_nan_and_no_wrong_number(target, request):
    if target == "jax":
        request.getfixturevalue("jax")
    export = from_source if target == "python" else to_jax
    a, b = np.array([[3.0, 1e200, 1e-200, 1e20, 1e-20], [2.0, 1e160, 1e-170, 1e155, 1e-158]])
    found = np.asarray(export(formula("a/b**2", "a > 0, b > 0"))(a, b))
    known = ~np.isnan(found)
    assert known[0]
    assert_close(found[known], (a / b / b)[known], 1e-6)
