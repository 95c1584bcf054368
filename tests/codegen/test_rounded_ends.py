"""A datum that the user's arithmetic put a rounding error beside its censoring point is censored."""

import numpy as np
import pandas as pd
import pytest
from codegen.exports import EVERY
from scipy import stats

import jeffreys_sym as js

F = js.families
FOLLOW_UP = F.exponential.censored(high="T - e0")
# In floats, the first of each x lies below, above and at T − e0.
ROUNDED = [(0.3, 0.4), (0.2, 0.3), (0.3 - 0.1, 0.3), (0.4 - 0.1, 0.4)]


@pytest.mark.parametrize("export", EVERY)
def test_a_censoring_time_that_is_a_difference(export):
    function = export(FOLLOW_UP.repeated(varying="e0").likelihood().content.spec)
    names = [symbol.name for symbol in FOLLOW_UP.repeated(varying="e0").likelihood().symbols]
    for x, end in ROUNDED[:2]:
        point = {"lambda": 0.5, "x": np.array([x, 0.1]), "e0": np.array([0.1, 0.1]), "T": end}
        assert float(function(*map(point.get, names))) == pytest.approx(0.5 * np.exp(-(x + 0.1) / 2))


@pytest.mark.parametrize(("x", "end"), ROUNDED)
def test_bound_data_and_posteriors(x, end):
    assert FOLLOW_UP.likelihood().given(x=x, T=end, e0=0.1).to_numpy()(0.5) == pytest.approx(np.exp(-x / 2))
    for entry in 0.1, [0.1, 0.1]:
        assert FOLLOW_UP.posterior("1/lambda", x=[x, x], e0=entry, T=end).is_proper is False
        posterior = FOLLOW_UP.posterior("1/lambda", x=[x, 0.1], e0=entry, T=end).normalized()
        assert posterior.to_numpy()(0.5) == pytest.approx(stats.expon.pdf(0.5, scale=1 / (x + 0.1)))


def test_a_posterior_for_any_sample():
    posterior = FOLLOW_UP.repeated(varying="e0").likelihood().posterior("1/lambda").to_numpy()
    assert posterior(lambda_=0.5, x=[0.3, 0.1], e0=[0.1, 0.1], T=0.4) == pytest.approx(0.4 * np.exp(-0.2))


@pytest.mark.parametrize(("place", "x"), [("0.7", 0.7), ("log(3)", np.log(3)), ("0.1 + 0.2", 0.1 + 0.2)])
@pytest.mark.parametrize(("side", "chance"), [("low", stats.norm.cdf), ("high", stats.norm.sf)])
def test_a_censoring_point_that_no_float_holds(place, x, side, chance):
    likelihood = F.normal.censored(**{side: place}).likelihood()
    for function in likelihood.to_numpy(), likelihood.to_mpmath():
        assert float(function(0, 1, x)) == pytest.approx(chance(x))
    assert likelihood.given(x=x).to_numpy()(0, 1) == pytest.approx(chance(x))


@pytest.mark.parametrize("column", [np.float32([0.7]), pd.Series([0.7], dtype="float32")])
def test_float32_data_are_the_decimals_that_they_were_rounded_from(column):
    likelihood = F.exponential.censored(high="c").repeated().likelihood()
    assert likelihood.to_numpy()(0.5, x=column, c=0.7) == pytest.approx(np.exp(-0.35))
    assert likelihood.given(x=column, c=0.7).to_numpy()(0.5) == pytest.approx(np.exp(-0.35))


def test_float32_data_at_a_bound_that_no_float_holds():
    at_number = F.exponential.censored(high=0.7).likelihood().to_numpy()
    assert at_number(0.5, np.float32([0.7])) == pytest.approx(np.exp(-0.35))
    at_difference = FOLLOW_UP.likelihood().to_numpy()
    assert at_difference(0.5, x=np.float32([0.7]), T=0.8, e0=0.1) == pytest.approx(np.exp(-0.35))


def test_a_datum_beyond_rounding_is_not_censored():
    function = FOLLOW_UP.likelihood().to_numpy()
    assert function(0.5, x=0.3 - 1e-12, T=0.4, e0=0.1) == pytest.approx(0.5 * np.exp(-0.15))
    with pytest.raises(js.InputError, match="outside the declared range"):
        function(0.5, x=0.3 + 1e-12, T=0.4, e0=0.1)


def test_columns_with_one_index_in_two_orders_are_refused():
    table = pd.DataFrame({"x": [0.5, 2.0, 1.0], "c": [1.0, 2.0, 3.0]})
    function = F.exponential.censored(high="c").repeated(varying="c").likelihood().to_numpy()
    with pytest.raises(js.InputError, match="order"):
        function(0.5, x=table.x.sort_values(), c=table.c)
