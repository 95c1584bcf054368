"""The ready laws, also truncated and censored, have the same log-densities in every target, and no NaN."""

from itertools import product

import numpy as np
import pytest
from codegen.exports import from_python
from codegen.formulas import assert_close
from codegen.test_targets import jax  # noqa: F401

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_jax, to_numpy
from jeffreys_sym.numerics.plan.planning import ranges
from jeffreys_sym.numerics.plan.standard_numbers import points_at

pytestmark = pytest.mark.slow

VARIANTS = {
    "plain": lambda model: model,
    "truncated": lambda model: model.truncated(low="cut"),
    "censored": lambda model: model.censored(high="cut"),
}
JOINT = {"bivariate_normal", "bivariate_t", "dirichlet", "trinomial", "normal_gamma"}
# These have no Jeffreys prior, since their metric is singular or does not exist.
IRREGULAR = {
    *((name, "truncated", "prior") for name in ("uniform", "laplace", "asymmetric_laplace", "triangular")),
    ("uniform", "plain", "prior"),
    ("asymmetric_laplace", "censored", "prior"),
}
# A cut may lie beyond the end of its support, which leaves no law.
EMPTY = {("generalized_extreme_value", "truncated", quantity) for quantity in ("likelihood", "prior")}
CASES = [
    case
    for case in product(js.families, VARIANTS, ("likelihood", "prior"))
    if case not in IRREGULAR | EMPTY and (case[1] == "plain" or case[0] not in JOINT)
]
CUT_IN_CI = {
    "normal",
    "gumbel",
    "gamma",
    "weibull",
    "lognormal",
    "kumaraswamy",
    "poisson",
    "inverse_gaussian",
    "dagum",
}
IN_PYTHON = {case for case in CASES if case[0] in CUT_IN_CI or case[1] == "plain" or case[2] == "likelihood"}
IN_JAX = {
    ("generalized_pareto", "truncated", "prior"),
    ("generalized_pareto", "censored", "likelihood"),
    ("lognormal", "truncated", "prior"),
    ("gumbel", "truncated", "prior"),
    ("weibull", "censored", "prior"),
    ("gamma", "truncated", "likelihood"),
    ("skew_normal", "truncated", "likelihood"),
    ("rice", "plain", "prior"),
}
FAILING_IN_PYTHON = {("generalized_extreme_value", "censored", "prior"): "NaN where the log-prior is -1594"}
FAILING_IN_JAX = {
    (name, "censored", "prior"): "its gradient under vmap takes over four minutes to compile"
    for name in ("exponential_power", "generalized_pareto", "generalized_extreme_value")
}


def every_case(in_ci, failing):
    def marks(case):
        yield from [] if case in in_ci else [pytest.mark.exhaustive]
        yield from [pytest.mark.xfail(reason=failing[case], run=False)] if case in failing else []

    return pytest.mark.parametrize("case", [pytest.param(c, marks=[*marks(c)]) for c in CASES], ids="-".join)


def log_density(family, variant, quantity):
    return getattr(VARIANTS[variant](js.families[family]), quantity)().log().content.spec


def ordinary_points(spec):
    """Scales from 0.2 to 5 and locations from -2 to 2, with the point where samplers start. Also a small step."""
    random, spans = np.random.default_rng(1), ranges(spec)
    places = {span.symbol: np.append(0, random.uniform(-1.5, 1.5, 11)) for span in spans}
    for span in spans:
        places[span.symbol] += 1 if span.integer else 0.3 * (span.symbol in spec.known)
    points = points_at(spans, places)
    steps = [random.uniform(2e-5, 1e-4) * (symbol not in spec.known) for symbol in spec.symbols]
    return np.array([points[symbol] for symbol in spec.symbols]), np.array(steps)


def assert_same(found, expected):
    finite = np.isfinite(expected)
    assert finite.sum() > 1
    assert np.all(found[~finite] == expected[~finite])
    assert_close(found[finite], expected[finite], 1e-6, floor=1)


@every_case(IN_PYTHON, FAILING_IN_PYTHON)
def test_python_source(case):
    spec = log_density(*case)
    points, _ = ordinary_points(spec)
    assert_same(from_python(spec)(*points), to_numpy(spec)(*points))


@every_case(IN_JAX, FAILING_IN_JAX)
def test_jax_values_and_gradients(jax, case):  # noqa: F811
    spec = log_density(*case)
    function, (points, steps) = to_numpy(spec), ordinary_points(spec)
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(to_jax(spec), argnums=range(len(points)))))(*points)
    assert_same(np.asarray(values), function(*points))
    finite = np.isfinite(values)
    ahead, behind = (function(*(points[:, finite] + side * steps[:, None])) for side in (1, -1))
    jax.clear_caches()  # or some hundreds of compiled functions would fill the memory
    assert_close(
        steps[steps > 0] @ np.array(slopes)[steps > 0][:, finite],
        (ahead - behind) / 2,
        1e-4,
        floor=steps.max(),
    )
