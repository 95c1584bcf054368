"""Data that no parameters allow are an error. Data at a closed end of their range have the limit as their value."""

import numpy as np
import pytest
from codegen.exports import EVERY, IN_PYTHON, from_jax, from_python
from codegen.formulas import assert_close
from scipy import special, stats

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_numpy
from jeffreys_sym.errors import InputError

F = js.families
NAN, INF = np.nan, np.inf


def log_likelihood(model, **options):
    return model.repeated("count", **options).likelihood().log().content.spec


@pytest.mark.parametrize("export", EVERY)
def test_a_known_constant_outside_its_range_is_named(export):
    function = export(F.binomial.prior().log().content.spec)
    assert float(function(1.5, 3)) == -INF
    assert np.isnan(float(function(NAN, 3)))
    for bad in (0, 2.5, NAN):
        with pytest.raises(ValueError, match=r"\bn (in|is|=)"):
            function(0.5, bad)


@pytest.mark.parametrize("export", EVERY)
def test_a_datum_that_only_these_parameters_exclude_has_no_density(export):
    function = export(log_likelihood(js.Model("1/theta", "0 < x < theta", "theta > 0")))
    assert float(function(2.0, [1.0, 3.0])) == -INF
    assert_close(function(4.0, [1.0, 3.0]), -np.log(16), 1e-12)
    with pytest.raises(ValueError, match="0 < x < theta"):
        function(4.0, [1.0, -3.0])


MISTAKES = {
    "a negative time": (F.gamma, (2, 1), [[1, 2, -3]], r"x\[2\] = -3 is outside .* x > 0"),
    "a missing value": (F.normal, (0, 1), [[1, NAN]], r"x\[1\] is NaN"),
    "an infinite value": (F.normal, (0, 1), [[INF, 1]], r"x\[0\] is inf"),
    "a fractional count": (F.poisson, (2,), [[1, 2.5]], r"k\[1\] = 2.5"),
    "too many successes": (F.binomial, (0.5,), [[1, 7], 5], r"k\[1\] = 7 .* where n = 5"),
    "a proportion of 1": (F.beta, (2, 2), [[0.5, 1]], r"x\[1\] = 1 "),
    "a time past its censoring": (
        F.exponential.censored(high="c"),
        (1,),
        [[1, 3], 2],
        r"x\[1\] = 3 .* c = 2",
    ),
    "an infinite time": (F.exponential.censored(high="c"), (1,), [[1, INF], INF], r"x\[1\] is inf"),
    "a negative censoring time": (F.exponential.censored(high="c"), (1,), [[1, 3], -2], "^c = -2"),
    "bounds out of order": (F.exponential.truncated("a", "b"), (1,), [[1.5], 2, 1], "^b = 1 .* a = 2"),
    "below any threshold": (js.Model("exp(m - x)", "x > m", "m > 1"), (2,), [[3, 0.5]], r"x\[1\] = 0.5"),
    "beyond any window": (js.Model("1/2", "m - 1 < x < m + 1", "0 < m < 5"), (2,), [[2, 6]], r"x\[1\] = 6"),
    "beyond any total": (js.Model("1/N", "k in 1..N", "N in 1..9"), (2,), [[9, 10]], r"k\[1\] = 10"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_the_message_names_the_element(name):
    model, point, data, message = MISTAKES[name]
    spec = log_likelihood(model)
    for export in IN_PYTHON[:2]:
        with pytest.raises(InputError, match=message):
            export(spec)(*point, *data)
    with pytest.raises(ValueError, match="The data must have"):
        from_python(spec)(*point, *data)


def test_a_mistake_is_found_among_many_points_and_at_bad_parameters():
    function, x = to_numpy(log_likelihood(F.exponential)), np.ones(50_000)
    x[-2] = 0
    for rate in (1.0, -1.0, NAN, np.ones(3)):
        with pytest.raises(InputError, match=r"x\[49998\] = 0"):
            function(rate, x)


def test_a_constraint_between_constants():
    function = js.Formula("p*a*b", "p > 0", known="a > 0, b > 0, a^2 + b^2 < 1").to_numpy()
    assert function(1, 0.5, 0.5) == 0.25
    with pytest.raises(InputError, match=r"a = 0\.9 and b = 0\.5 is outside"):
        function(1, 0.9, 0.5)


def test_traced_data_cannot_be_seen_but_data_beside_traced_parameters_can():
    jax = pytest.importorskip("jax")
    function = F.exponential.repeated().likelihood().log().to_jax()
    with jax.enable_x64(True):
        assert jax.jit(function)(1.0, np.array([1.0, -1.0])) == -INF
        with pytest.raises(InputError, match=r"x\[1\]"):
            jax.jit(jax.grad(lambda rate: function(rate, [1.0, -1.0])))(1.0)


@pytest.mark.parametrize("export", [*IN_PYTHON, *EVERY[3:5]])
def test_an_upright_column_is_not_taken_for_many_samples(export):
    function = export(log_likelihood(F.exponential))
    with pytest.raises(ValueError, match="along the last axis"):
        function(2.0, np.ones((3, 1)))
    assert_close(function(2.0, np.ones((2, 3))), [3 * np.log(2) - 6] * 2, 1e-12)


@pytest.mark.parametrize("export", [*IN_PYTHON[:2], *EVERY[3:5]])
def test_a_table_of_one_column_is_that_column(export):
    table = pytest.importorskip("pandas").DataFrame({"x": [1.0, 2, 3], "y": [1.0, 1, 1]}, index=[7, 8, 9])
    function = export(log_likelihood(F.exponential))
    assert_close(function(2.0, table[["x"]]), 3 * np.log(2) - 12, 1e-12)
    with pytest.raises(InputError, match="table of 2 columns"):
        function(2.0, table)


@pytest.mark.parametrize("export", EVERY)
def test_subjects_who_enter_at_0_or_are_never_censored(export):
    model = F.weibull.truncated(low="a").censored(high="c")
    x, a, c = np.array([[1.2, 2.0, 0.7, 3.0], [0, 0, 0.5, 1], [INF, 2.0, INF, 3.0]])
    law = stats.weibull_min(1.4, scale=2.2)
    expected = np.sum(np.where(x == c, law.logsf(x), law.logpdf(x)) - law.logsf(a))
    assert_close(export(log_likelihood(model, varying="a, c"))(1.4, 2.2, x, a, c), expected, 1e-10)


def test_the_gradient_passes_through_the_closed_ends():
    jax = pytest.importorskip("jax")
    function = (
        F.weibull.truncated(low="a").censored(high="c").repeated(varying="a, c").likelihood().log().to_jax()
    )
    x = np.array([1.2, 0.7])
    with jax.enable_x64(True):
        slope = jax.grad(function)(1.4, 2.2, x, [0.0, 0.0], [INF, INF])
    assert_close(slope, np.sum(1 / 1.4 + np.log(x / 2.2) * (1 - (x / 2.2) ** 1.4)), 1e-10)


GAMMA = [[special.polygamma(1, 1.7), -1 / 2], [-1 / 2, 1.7 / 4]]
LOMAX = js.Model("a/(1 + x)^(a + 1)", "x > 0", "a > 0")
UNCUT = {
    "exponential": (F.exponential.censored(high="c"), (2, INF), [[1 / 4]]),
    "heavy tail": (LOMAX.censored(high="c"), (0.001, INF), [[1e6]]),
    "normal": (F.normal.censored("l", "h"), (1, 2, -INF, INF), [[1 / 4, 0], [0, 1 / 2]]),
    "logistic": (F.logistic.fix(s=1).truncated(high="h"), (1, INF), [[1 / 3]]),
    "gamma, censored": (F.gamma.censored(high="c"), (1.7, 2, INF), GAMMA),
    "gamma, truncated": (F.gamma.truncated(low="a"), (1.7, 2, 0), GAMMA),
    "lognormal": (F.lognormal.truncated(low="a"), (1, 2, 0), [[1 / 4, 0], [0, 1 / 2]]),
    "Poisson, truncated": (F.poisson.truncated(low="a"), (4, 0), [[1 / 4]]),
    "Poisson, censored": (F.poisson.censored(high="c"), (4, INF), [[1 / 4]]),
    "geometric": (js.Model("p*(1 - p)^k", "k in 0..oo", "0 < p < 1").censored(high="c"), (0.5, INF), [[8]]),
}


@pytest.mark.parametrize("name", UNCUT)
def test_a_bound_that_cuts_nothing_off_leaves_the_metric_of_the_law(name):
    model, point, metric = UNCUT[name]
    assert_close(model.fisher().to_numpy()(*point), metric, 1e-9, floor=1e-3)


@pytest.mark.parametrize("export", [*IN_PYTHON, from_jax])
def test_a_prior_with_no_closed_form_at_an_infinite_censoring_time(export):
    function = export(F.weibull.censored(high="c").prior().log().content.spec)
    far, infinite = np.array(function([1.5, 3.0], [2.0, 0.5], [[60.0], [INF]]), dtype=float)
    assert_close(infinite, far, 1e-9)
    assert_close(infinite[1] - infinite[0], np.log(4), 1e-9)  # the uncensored law's prior is 1/λ


@pytest.mark.parametrize("export", [*IN_PYTHON, from_jax])
def test_a_design_with_some_censoring_times_infinite(export):
    function = export(F.exponential.censored(high="c").repeated(varying="c").prior().content.spec)
    assert_close(function(2.0, [INF, 1.0, INF]), np.sqrt(3 - np.exp(-2)) / 2, 1e-12)


@pytest.mark.parametrize("export", EVERY)
def test_a_dose_of_0(export):
    function = export(
        js.Formula("d^h*log(D/d)/(D^h + d^h)^2 + h", "D > 0, h > 0", known="d >= 0").content.spec
    )
    assert_close(function(2.0, 1.0, [0.0, 1.0]), [1, np.log(2) / 9 + 1], 1e-12)


def test_an_infinite_end_with_no_limit_is_an_error():
    function = js.Formula("a*sin(c)", "a > 0", known="c in [0, inf]").to_numpy()
    with pytest.raises(InputError, match="c is inf"):
        function(1, INF)
