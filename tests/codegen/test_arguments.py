"""How exported functions take their arguments, and what they give outside their ranges."""

import inspect
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from codegen.formulas import assert_close, formula, hostile_names, log, prior
from codegen.test_targets import from_source

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.codegen.targets import to_mpmath, to_numpy, to_python
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.spec import Spec

EXPORTS = [to_numpy, to_mpmath, from_source]
NAN, INF = np.nan, np.inf


@pytest.mark.parametrize("export", EXPORTS)
def test_outside_the_ranges_and_conditions(export):
    spec = formula(
        "p*q*k", "0 < p < 1, 0 < q < 1-p, k in 1..9", conditions="k > 2", outside=sp.S.Zero, unmet=sp.oo
    )
    table = [
        (0.5, 0.25, 8, 1),
        (0.5, 0.25, 9, 1.125),
        (0.5, 0.25, 2, INF),
        (0.5, 0.5, 8, 0),
        (0.5, 0.75, 2, 0),
        (0, 0.25, 8, 0),
        (0.5, 0.25, 3.5, 0),
        (0.5, 0.25, 10, 0),
        (INF, 0.25, 8, 0),
        (NAN, 0.25, 8, NAN),
        (-1, 0.25, NAN, NAN),
    ]
    function, (*points, expected) = export(spec), np.transpose(table)
    np.testing.assert_array_equal(np.array(function(*points), dtype=float), expected)
    np.testing.assert_array_equal([float(function(*row[:3])) for row in table], expected)


@pytest.mark.parametrize("export", EXPORTS)
def test_an_unused_argument_still_broadcasts_and_is_checked(export):
    found = export(log(prior("normal")))([[0], [NAN], [INF]], [1, -1])
    np.testing.assert_array_equal(np.array(found, dtype=float), [[0, -INF], [NAN, NAN], [-INF, -INF]])


@pytest.mark.parametrize("export", EXPORTS)
def test_matrices_and_gradients_take_the_last_axes(export):
    matrix = export(formula("[[1, 0, a], [0, b, 2]]", "a > 0, b > 0"))(np.ones((4, 1)), [3, 5, -1])
    assert matrix.shape == (4, 3, 2, 3)
    assert matrix[3, 1].tolist() == [[1, 0, 1], [0, 5, 2]]
    assert np.isnan(matrix[:, 2].astype(float)).all()
    assert export(formula("[[a], [2]]", "a > 0", vector=True))([3, 4, 5]).tolist() == [[3, 2], [4, 2], [5, 2]]


@pytest.mark.parametrize("export", EXPORTS)
def test_a_formula_without_arguments(export):
    assert float(export(Spec(sp.pi / 2, (), Domain()))()) == np.pi / 2


@pytest.mark.parametrize("export", EXPORTS)
def test_any_text_can_name_a_symbol(export):
    spec, values, expected = hostile_names()
    function = export(spec)
    names = list(inspect.signature(function).parameters)
    assert names[:6] == ["lambda_", "mu_prime_2", "mu_prime", "e", "pi", "gamma"]
    assert_close(float(function(**dict(zip(names, values, strict=True)))), expected, 1e-14)
    assert "import os" not in to_python(spec, "f")


def test_kinds_of_array():
    pd = pytest.importorskip("pandas")
    function = to_numpy(formula("x**5", "x real"))
    for column in (
        [10**5],
        np.array([10**5], np.int32),
        np.float32([1e5]),
        pd.Series([10**5]),
        (sp.Integer(10**5),),
    ):
        assert_close(function(column), [1e25], 1e-15)
    for column in (pd.Series([2, None], dtype="Int64"), np.ma.array([2, 3], mask=[0, 1])):
        np.testing.assert_array_equal(function(column), [32, NAN])
    assert function(np.empty((0, 3))).shape == (0, 3)
    assert type(function(2)) is type(function(np.array(2))) is np.float64


@pytest.mark.parametrize("bad", ["1.5", 1j, [1, [2]], None, np.array(["2020-01-01"], "datetime64[D]")])
def test_what_is_not_a_real_number_is_refused(bad):
    with pytest.raises(InputError, match="sigma must be a real number"):
        to_numpy(prior("normal"))(0, bad)


def test_wrong_calls_name_the_arguments():
    function = to_numpy(prior("normal"))
    with pytest.raises(TypeError, match=r"\(mu, sigma\)"):
        function(0, scale=1)
    with pytest.raises(InputError, match=r"mu \(2,\), sigma \(3,\)"):
        function([0, 1], [1, 2, 3])
    with pytest.raises(InputError, match=r"mu \(0,\), sigma \(3,\)"):
        function(np.ones(0), np.ones(3))
    for sigma in (1, np.ones(3)):
        with pytest.raises(InputError, match="mu must be a real number"):
            function(10**400, sigma)


@pytest.mark.parametrize("export", EXPORTS)
def test_an_arbitrary_function_or_an_undeclared_symbol_is_refused(export):
    with pytest.raises(UnsupportedError, match="g is an arbitrary function"):
        export(formula("g(x)", "x > 0"))
    with pytest.raises(InputError, match="uses y"):
        export(formula("x*y", "x > 0"))


@pytest.mark.parametrize("export", [to_numpy, to_mpmath])
def test_pickling(export):
    assert pickle.loads(pickle.dumps(export(prior("normal"))))(0, sigma=2) == 0.25


def test_pickling_by_value_as_process_pools_do():
    function = to_numpy(log(prior("gamma-jeffreys")))
    copy = pickle.loads(pytest.importorskip("cloudpickle").dumps(function))
    expected = np.log(np.pi**2 / 6 - 1) / 2
    assert_close([copy(1.0, b=1.0), copy(1, 1), *copy(np.ones(1), np.ones(1))], [expected] * 3, 1e-14)


def test_a_symbol_can_have_a_name_that_the_generated_code_uses():
    names = ["type", "float", "out", "length", "x1", "math", "len", "function"]
    symbols = sp.symbols(names, positive=True)
    function = to_numpy(Spec(sp.log(sp.Mul(*symbols)), tuple(symbols), Domain()))
    for value in (2.0, 2, np.array([2.0])):
        assert_close(np.ravel(function(**dict.fromkeys(names, value))), [8 * np.log(2)], 1e-15)


def test_long_arrays_need_little_more_memory_than_their_result():
    function, nu = to_numpy(log(prior("student-t-jeffreys"))), np.geomspace(0.1, 1e3, 10**6)
    nu[-5] = -1
    tracemalloc.start()
    found = function(0, 1, nu)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * nu.nbytes
    assert_close(found[::-1][[0, 4, 500_000]], [function(0, 1, x) for x in nu[::-1][[0, 4, 500_000]]], 1e-12)


def test_source_does_not_depend_on_the_hash_seed():
    script = (
        "from codegen.formulas import *; from jeffreys_sym.codegen.targets import *\n"
        "priors = [log(prior(name)) for name in ('gev-jeffreys', 'logistic-regression')]\n"
        "for spec in (*priors, SMOOTH_VALUES['Laplace I1'][0]):\n"
        "    print(to_python(spec, 'f'), to_stan(spec, 'f'))"
    )
    runs = [
        subprocess.run(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        )
        for seed in "12"
    ]
    assert runs[0].stdout == runs[1].stdout


@pytest.mark.parametrize(
    ("text", "inside"),
    [("-2*log(s)", np.log(1 / 4)), ("1/(s*sqrt(p))", 1), ("s*p", 0.5), ("exp(-1/s) + m/s", np.exp(-0.5) + 1)],
)
@pytest.mark.parametrize("length", [3, 70_000])
def test_one_bad_element_in_a_vector_is_found(text, inside, length):
    function = to_numpy(formula(text, "m real, s > 0, 0 < p < 1", outside=sp.Integer(-7)))
    bad = [[INF, -INF, NAN], [0.0, -0.0, -1.0, INF, -INF, NAN, -NAN], [0.0, 1.0, 2.0, -0.5, NAN]]
    for place, value in ((k, x) for k in range(3) for x in bad[k]):
        columns, expected = [np.full(length, x) for x in (2.0, 2.0, 0.25)], np.full(length, float(inside))
        columns[place][-2], expected[-2] = value, NAN if np.isnan(value) else -7
        before = np.copy(columns)
        np.testing.assert_allclose(function(*columns), expected, rtol=1e-15)
        np.testing.assert_array_equal(columns, before)


def test_vectors_whose_product_is_not_a_float():
    function, x = to_numpy(formula("sqrt(a)*sqrt(b)", "a > 0, b > 0")), np.array([1e-200, 4.0, 1e200])
    np.testing.assert_allclose(function(x, x), x, rtol=1e-15)
    assert function(x[:0], x[:0]).shape == (0,)
