"""Truncated and censored laws, against numerics on scipy.stats laws."""

import numpy as np
import pytest
import sympy as sp
from laws import oracles
from laws.oracles import assert_close
from scipy import stats

from jeffreys_sym import InputError, Model, NonRegularError, UnsupportedError, families

PEERS = {
    "exponential": (lambda r: stats.expon(scale=1 / r), [0.8], [1.3]),
    "normal": (stats.norm, [0.6, 1.2], [1.0, 0.9]),
    "weibull": (lambda k, s: stats.weibull_min(k, scale=s), [1.5, 2.0], [2.2, 1.6]),
    "gamma": (lambda a, b: stats.gamma(a, scale=1 / b), [2.5, 1.3], [1.7, 0.8]),
    "logistic": (stats.logistic, [0.6, 0.7], [1.0, 0.9]),
    "beta": (stats.beta, [2.0, 3.0], [1.5, 1.2]),
    "poisson": (stats.poisson, [2.5], [4.0]),
    "geometric": (stats.geom, [0.3], [0.45]),
    "negative_binomial": (stats.nbinom, [2.5, 0.4], [3.0, 0.55]),
}
# The bounds as given, the values of their new names, and the same as numbers that are out of reach if absent.
CASES = [
    ("exponential", (None, "c"), [2], (0, 2)),
    ("exponential", ("a", "b"), [0.5, 2], (0.5, 2)),
    ("normal", (0, None), [], (0, 14)),
    ("normal", ("-c", "c"), [1.5], (-1.5, 1.5)),
    ("weibull", (0.5, "c"), [2.5], (0.5, 2.5)),
    ("gamma", (0.5, 3), [], (0.5, 3)),
    ("logistic", ("c", None), [0.3], (0.3, 40)),
    ("beta", (0.1, "c"), [0.8], (0.1, 0.8)),
    ("poisson", (1, None), [], (1, 50)),
    ("poisson", (None, "c"), [4], (0, 4)),
    ("poisson", (2, 6), [], (2, 6)),
    ("geometric", ("a", "b"), [2, 6], (2, 6)),
    ("negative_binomial", (None, 4), [], (0, 4)),
]
QUICK = ("exponential", "normal", "poisson", "geometric")


@pytest.mark.parametrize("operation", ["truncated", "censored"])
@pytest.mark.parametrize(
    ("name", "bounds", "values", "numbers"),
    [pytest.param(*case, marks=() if case[0] in QUICK else pytest.mark.slow) for case in CASES],
)
def test_metric_and_divergences_agree_with_numerics(operation, name, bounds, values, numbers):
    peer, first, second = PEERS[name]
    model = getattr(families[name], operation)(*bounds)

    def masses(*point):
        return getattr(oracles, operation)(peer(*point), *numbers)

    assert_close(model.fisher().to_numpy()(*first, *values), oracles.metric(masses, first))
    for quantity in ("i1", "i2"):
        found = getattr(model, quantity)().to_numpy()(*first, *second, *values)
        assert_close(found, getattr(oracles, quantity)(masses(*first), masses(*second)))


def test_the_censored_exponential_has_the_published_prior():
    prior = families.exponential.censored(high="c").prior()
    rate, c = prior.symbols
    assert prior.expr == sp.sqrt(1 - sp.exp(-rate * c)) / rate


def test_means_count_the_atoms():
    model = families.exponential.censored(0.5, 2)
    assert_close(model.expect("x").to_numpy()(1), 0.5 + np.exp(-0.5) - np.exp(-2))
    assert_close(model.expect(1).to_numpy()(0.7), 1)


def test_each_observation_may_have_its_own_censoring_time():
    times, expected = np.array([0.5, 1, 4]), [[(3 - np.exp(-0.8 * np.array([0.5, 1, 4])).sum()) / 0.64]]
    model = families.exponential.censored(high="c").repeated(varying="c")
    assert_close(model.fisher().to_numpy()(0.8, times), expected)


def test_bounds_apply_to_each_of_several_observations():
    one = families.exponential
    assert one.repeated(3).censored(high=2).fisher().expr == one.censored(high=2).repeated(3).fisher().expr


@pytest.mark.parametrize(
    ("name", "bounds", "known"),
    [
        ("exponential", ("a", "b"), "a >= 0, b > a"),
        ("exponential", ("a", 5), "0 <= a < 5"),
        ("beta", (None, "c"), "0 < c <= 1"),
        ("normal", ("-c", "c"), "c > 0"),
        ("uniform", (None, "c"), "c > 0"),
        ("poisson", (None, "c"), "c in 1..oo"),
        ("binomial", (None, "c"), "n in 1..oo, c in 1..n"),
    ],
)
def test_a_new_name_takes_the_range_that_the_support_implies(name, bounds, known):
    assert str(families[name].censored(*bounds).known) == known


@pytest.mark.parametrize("operation", ["truncated", "censored"])
@pytest.mark.parametrize("bounds", [(-5, None), (0, np.inf), (-sp.oo, "oo"), ("-inf", None)])
def test_bounds_outside_the_support_change_nothing(operation, bounds):
    assert getattr(families.exponential, operation)(*bounds) == families.exponential


def test_a_discrete_truncation_rounds_inwards():
    assert families.poisson.truncated(0.5, 4.7) == families.poisson.truncated(1, 4)


@pytest.mark.parametrize("c", [1, 2, 3])
def test_censoring_twice_keeps_the_nearer_bound(c):
    metric = families.exponential.censored(high="c").censored(high=2).fisher()
    assert_close(metric.to_numpy()(0.8, c), [[(1 - np.exp(-0.8 * min(c, 2))) / 0.64]])


def test_censoring_one_side_and_then_the_other():
    found = families.poisson.censored(high=6).censored(2).fisher().to_numpy()(2.5)
    assert_close(found, oracles.metric(lambda r: oracles.censored(stats.poisson(r), 2, 6), [2.5]))


def test_truncation_keeps_only_the_atoms_inside():
    model = families.exponential.censored(0.5, 2).truncated(1, 2)
    # With no memory, this is an exponential censored after one unit.
    assert_close(model.fisher().to_numpy()(0.8), [[(1 - np.exp(-0.8)) / 0.64]])


def test_a_censored_law_against_the_uncensored():
    model = families.exponential.censored(high=2)
    assert model.i2(families.exponential).expr == sp.oo
    assert_close(model.i1(families.exponential).to_numpy()(0.8, 0.8), 2 * np.exp(-1.6))
    counts = stats.poisson(2.5)
    heaped = np.append(counts.pmf([0, 1, 2]), counts.sf(2))
    found = families.poisson.censored(high=3).i1(families.poisson).to_numpy()(2.5, 2.5)
    assert_close(found, oracles.i1(heaped, counts.pmf(range(4))) + counts.sf(3))


def test_a_bound_may_lie_on_either_side_of_a_moving_end():
    model = families.uniform.censored(high="c")
    assert_close(model.expect("x").to_numpy()([1, 4], 2), [0.5, 1.5])
    # Below the bound the end is seen, and the metric does not exist.
    np.testing.assert_allclose(model.fisher().to_numpy()([1, 4], 2).ravel(), [np.nan, 2 / (16 * 2)])
    assert_close(families.uniform.censored(2).expect("x").to_numpy()([1, 4]), [2, 2.5])


def test_a_truncated_law_exists_only_where_something_is_left():
    assert str(families.uniform.truncated(2).params) == "theta > 2"


def test_a_bound_that_moves_with_a_parameter_is_irregular():
    for model in (families.normal.censored("mu"), families.normal.truncated("mu")):
        with pytest.raises(NonRegularError, match="mu"):
            model.fisher()


def test_one_variable_of_a_joint_law():
    pair = Model("a*b*exp(-a*x-b*y)", "x > 0, y > 0", "a > 0, b > 0")
    along_y = oracles.metric(lambda b: oracles.truncated(stats.expon(scale=1 / b), 0, 2), [0.7])[0, 0]
    assert_close(pair.truncated(high={"y": 2}).fisher().to_numpy()(2, 0.7), np.diag([0.25, along_y]))
    with pytest.raises(InputError, match="several variables"):
        pair.truncated(1)
    with pytest.raises(UnsupportedError, match="joint"):
        pair.censored(1)


@pytest.mark.parametrize("operation", ["truncated", "censored"])
@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ((None, None), "no bound"),
        ((3, 2), "No part"),
        ((2, 2), "No part"),
        ((None, -1), "No part"),
        ((np.inf, None), "No part"),
        (("c", "c"), "No part"),
        (("x", None), "variable"),
        ((np.nan, None), "undefined"),
    ],
)
def test_bad_bounds_are_refused(operation, bounds, message):
    with pytest.raises(InputError, match=message):
        getattr(families.exponential, operation)(*bounds)


def test_a_discrete_law_is_censored_at_an_integer():
    with pytest.raises(InputError, match="integer"):
        families.poisson.censored(high=2.5)
