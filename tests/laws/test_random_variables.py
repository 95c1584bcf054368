"""Laws from sympy.stats. docs/generate.py runs every family; these are the mechanisms."""

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from laws.densities import density_at
from laws.oracles import assert_close
from scipy import stats

from jeffreys_sym import InputError, Model, NonRegularError, UnsupportedError

a, b, c, m, n, p, q, N = sp.symbols("a b c m n p q N")
law_of = Model.from_random_variable


@pytest.mark.parametrize(
    ("X", "support", "params", "known"),
    [
        (st.Normal("X", a, b), "X real", "a real, b > 0", ""),
        (st.Normal("X", b, sp.sqrt(a)), "X real", "b real, a > 0", ""),
        (st.Kumaraswamy("X", a, b), "0 < X < 1", "a > 0, b > 0", ""),
        (st.Kumaraswamy("X", a, 3), "0 < X < 1", "a > 0", ""),
        (st.Frechet("X", a, b, m), "X > m", "a > 0, b > 0, m real", ""),
        (st.Frechet("X", 2, b, -1), "X > -1", "b > 0", ""),
        (st.Frechet("X", 2, b, 1), "X > 1", "b > 0", ""),
        (st.Davis("X", b, 3, m), "X > m", "b > 0, m > 0", ""),
        (st.Triangular("X", a, b, c), "a < X < b", "a real, b > a, a < c < b", ""),
        (st.ChiSquared("X", a), "X > 0", "a > 0", ""),
        (st.Zeta("X", a), "X in 1..oo", "a > 1", ""),
        (st.Binomial("X", n, p), "X in 0..n", "0 < p < 1", "n in 1..oo"),
        (st.Binomial("X", 100, p), "X in 0..100", "0 < p < 1", ""),
        (st.Die("X", n), "X in 1..n", "n in 1..oo", ""),
        (st.Coin("X", p), "X in 0..1", "0 < p < 1", ""),
        (st.FiniteRV("X", {0: p, 1: q, 2: 1 - p - q}), "X in 0..2", "0 < p < 1, 0 < q < 1 - p", ""),
        (st.ContinuousRV(c, a * sp.exp(-a * c), sp.Interval(0, sp.oo)), "c > 0", "a > 0", ""),
        (st.DiscreteRV(c, (1 - p) * p**c, sp.S.Naturals0), "c in 0..oo", "0 < p < 1", ""),
        (st.MultivariateBeta("X", [a, b, c]), "0 < X_1 < 1, 0 < X_2 < 1 - X_1", "a > 0, b > 0, c > 0", ""),
        (
            st.Multinomial("X", n, p, q, 1 - p - q),
            "X_1 in 0..n, X_2 in 0..n - X_1",
            "0 < p < 1, 0 < q < 1 - p",
            "n in 1..oo",
        ),
    ],
    ids=lambda value: type(value.pspace.distribution).__name__ if hasattr(value, "pspace") else "",
)
def test_the_support_and_the_ranges_are_found(X, support, params, known):
    model = law_of(X)
    assert (str(model.support), str(model.params), str(model.known)) == (support, params, known)


def test_results_are_in_the_users_symbols():
    assert law_of(st.Normal("X", a, b)).fisher().expr == sp.diag(1 / b**2, 2 / b**2)


@pytest.mark.parametrize("params", [[b], b, "b", "b > 0", {b: sp.Interval.open(0, sp.oo)}])
def test_the_other_symbols_are_known(params):
    prior = law_of(st.Pareto("X", a, b), params).prior()
    assert (prior.expr, prior.symbols) == (1 / b, (b, a))


def test_params_give_the_order_and_narrow_the_ranges():
    assert str(law_of(st.Gamma("X", a, b), "1 < b < 2, a real").params) == "1 < b < 2, a > 0"


def test_a_declared_integer_stays_one():
    with pytest.raises(NonRegularError, match="discrete"):
        law_of(st.ChiSquared("X", sp.Symbol("k", integer=True, positive=True))).fisher()


def test_outcomes_keep_their_values():
    walk = law_of(st.Binomial("X", 3, p, 1, -1))
    assert_close(walk.expect("X").to_numpy()(0.7), 3 * (0.7 - 0.3))
    assert_close(float(law_of(st.DiscreteUniform("X", [1, 2, 9])).expect("X")), 4)


def test_the_hypergeometric_support_follows_its_counts():
    model = law_of(st.Hypergeometric("X", N, m, n))
    assert [r.subs({N: 10, m: 4, n: 7}) for r in model.support.values()] == [sp.Range(1, 5)]
    assert_close(density_at(model, X=2, N=10, m=4, n=7), stats.hypergeom(10, 4, 7).pmf(2))


def test_a_covariance_is_positive_definite():
    prior = law_of(st.MultivariateNormal("X", [m, n], [[a, c], [c, b]])).prior()
    assert prior.symbols == (m, n, a, c, b)
    # The prior of a normal law in d dimensions is det^(−(d + 2)/2).
    np.testing.assert_allclose(prior.to_numpy()(0, 0, 2, [1, 3], 3), [5.0**-2, 0])


@pytest.mark.parametrize(
    ("X", "params", "error", "message"),
    [
        (2 * st.Normal("X", a, b), None, InputError, "not an expression"),
        (stats.norm(), None, InputError, "sympy.stats"),
        (st.Normal("X", a, b), [c], InputError, "Undeclared"),
        (st.Normal("X", a, b), "X", InputError, "variable itself"),
        (st.Normal("X", a, b), "b < 0", InputError, "No values"),
        (st.Normal("X", st.Normal("Y", 0, 1), b), None, UnsupportedError, "marginalize"),
        (st.Wishart("X", 3, [[1, 0], [0, 1]]), None, UnsupportedError, "Model"),
        (st.FiniteRV("X", {0.5: p, 1: 1 - p}), None, UnsupportedError, "integers"),
        (st.ContinuousRV(c, sp.exp(-a * c**2)), None, InputError, "not a law"),
    ],
)
def test_what_is_no_law_is_refused(X, params, error, message):
    with pytest.raises(error, match=message):
        law_of(X, params)
