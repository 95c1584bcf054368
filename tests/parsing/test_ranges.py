"""Supports, parameters and known constants, as text and as SymPy objects."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from sympy import Interval, Rational, S, exp, oo

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import (
    Scope,
    read_change,
    read_declaration,
    read_expression,
    read_names,
    read_ranges,
    write_ranges,
)

x, y, a, b, n = sp.symbols("x y a b n")
SCOPE = read_ranges("alpha > 0, beta > 0, lambda > 0, mu real, mu' real", Scope())[1]
alpha, beta, lam, mu, mu_prime = SCOPE.symbols.values()


@pytest.mark.parametrize(
    ("clean", "spellings"),
    [
        ("x > 0", ["x in (0, Inf)", "x ∈ [0, ∞)", "x >= 0", "0 < x", "0 ≤ x < oo", "x positive", "x ∈ ℝ⁺"]),
        (
            "x > 0",
            [r"x \in \mathbb{R}_{>0}", r"x \geq 0", "x in R+", "x > -1, x > 0", r"$x \in (0, \infty)$"],
        ),
        ("x > 0", [{x: Interval.open(0, oo)}, (x, 0, oo), [(x, 0, np.inf)], x > 0, {"x": (0, oo)}]),
        ("x > 0", [sp.Symbol("x", positive=True), (x, Interval(0, oo))]),
        ("x real", ["x ∈ ℝ", "x in R", "-inf < x < inf", "x in Reals", "x: real", x, {x: S.Reals}]),
        ("0 < x < 1", ["x in [0,1]", "1 > x > 0", "x > 0 and x < 1", "(x > 0) & (x < 1)", (x > 0) & (x < 1)]),
        ("a - 1 < x < a + 1", ["|x - a| < 1", "abs(a - x) <= 1", abs(x - a) < 1]),
        ("x > a", ["a < x", "x in (a, oo)", (x, a, oo), a < x]),
        ("x > 2*a", ["2a < x"]),
        ("x > a*n", ["x > an"]),
        ("x in 0..oo", ["x = 0,1,2,...", "x ∈ {0, 1, 2, …}", "x ∈ ℕ₀", "x >= 0 integer", {x: S.Naturals0}]),
        ("x in 0..oo", ["x = 0..", "x nonnegative integer", (sp.Symbol("x", integer=True), 0, oo)]),
        ("x in 1..oo", ["x integer, x > 0", "x in Z+", {x: S.Naturals}, {x: sp.Range(1, oo)}]),
        ("x in 0..n", ["x = 0,1,...,n", r"x \in \{0, \dots, n\}", "x in 0:n", "x in {0..n}"]),
        ("x in 0..n", [{x: sp.Range(0, n + 1)}, "x in Z, 0 <= x <= n"]),
        ("x in 0..1", ["x in {0, 1}", "x = 0, 1", {x: sp.FiniteSet(0, 1)}, {x: range(2)}]),
        ("x in -oo..oo", ["x in Z", "x integer", "x = ..., -1, 0, 1, ..."]),
        ("x real, y real", ["x, y real", "(x, y) ∈ ℝ²", "x real; y real", "x real\n y real", [x, y]]),
        ("0 < x < 1, x < y < 1", ["0 < x < y < 1"]),
        ("y > 0, 0 < x < y", ["y > 0, 0 < x < y"]),
        ("x real, y real, 1 - x**2 - y**2 > 0", ["x^2 + y^2 < 1"]),
        ("x real, a*x + 1 > 0", ["1 + a*x > 0", "x real, a*x > -1", 1 + a * x > 0]),
        ("x > 0, x - a > 0", ["x > 0, x > a"]),
        ("x in 0..n, y in 0..n, n + 1 - x - y > 0", ["x, y in 0..n, x + y <= n"]),
    ],
)
def test_support(clean, spellings):
    for spelling in [clean, *spellings]:
        found = read_declaration("a", spelling, "a real", "n in 1..oo")
        assert write_ranges(found.support) == clean, spelling


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0 < a < b", "a > 0, b > a"),
        ("a, b > 0", "a > 0, b > 0"),
        ("|rho| < 1", "-1 < rho < 1"),
        ("p in [0, 1)", "0 <= p < 1"),
        ("0 < q < 1-p, 0 < p < 1", "0 < q < 1 - p, 0 < p < 1"),
        ("p > 0, q > 0, p + q < 1", "p > 0, q > 0, 1 - p - q > 0"),
        ("a > c, b > 0, c > 0", "a > c, b > 0, c > 0"),
        ("a > 0, b > 0, a < b", "0 < a < b, b > 0"),
        ("0 < a < 1, b > 0, a < b", "0 < a < 1, b > a"),
        ("-π < μ ≤ π, e > 0", "-pi < mu <= pi, e > 0"),
        ("ξ ≠ 0, σ₁ > 0", "xi real, sigma_1 > 0"),
        ([(b, 0, 0.5), a], "0 < b < 1/2, a real"),
        ([sp.Symbol("p", positive=True) < 1, "q > 0"], "0 < p < 1, q > 0"),
        ((a, b, n), "a real, b real, n real"),
    ],
)
def test_params(written, meant):
    assert write_ranges(read_declaration("1", "x real", written, None).params) == meant
    assert write_ranges(read_ranges(written, Scope())[0]) == meant


@pytest.mark.parametrize(
    ("support", "params", "known", "message"),
    [
        ("1 < x < 0", "a > 0", "", "empty"),
        ("x > 1, x < 1", "a > 0", "", "empty"),
        ("x in 3..2", "a > 0", "", "empty"),
        ("0 < x < -a", "a > 0", "", "empty"),
        ("x > 0", "a > 0, a > 0", "", "twice"),
        ("x > 0", "a > 0", "a > 1", "second time"),
        ("x > 0", "a > 0, x > 0", "", "second time"),
        ("x > 0", "0 < a < x", "", "uses x, which is declared in the support"),
        ("x > alpah", "a > 0, alpha > 0", "", "column 5 of the support.*Did you mean 'alpha'"),
        ("0 < x < alpah", "a > 0, alpha > 0", "", "Did you mean 'alpha'"),
        ("1 + x/alpah > 0", "a > 0, alpha > 0", "", "Did you mean 'alpha'"),
        ("x > 0", "0 < a < 1 - p", "", "Undeclared name 'p'"),
        ("x ∈ ℕ", "a > 0", "", "0..oo.*1..oo"),
        ("x > 0", "0 < a, b < 1", "", "ambiguous"),
        ("x = 0, 2, 4, ...", "a > 0", "", "consecutive"),
        ("x in 0..2.5", "a > 0", "", "not integers"),
        ("x in Z, x != 0", "a > 0", "", "gap"),
        ("x", "a > 0", "", "no range"),
        ("x > 0", "a > b, b > a", "", "empty"),
        ("x > 0", "a^2 > 0", "", "a name such as a2"),
        ("", "a > 0", "", "no variable"),
        ("0 < x > 1", "a > 0", "", "one way"),
        ("x > 0", [sp.Symbol("a", positive=True) > 0], "", "already True"),
        ((sp.Symbol("x", positive=True), -1, 1), "a > 0", "", "wider"),
        (3, "a > 0", "", "Cannot read"),
    ],
)
def test_bad_ranges(support, params, known, message):
    with pytest.raises(InputError, match=message):
        read_declaration("a*x", support, params, known)


def test_symbols_take_assumptions_from_their_ranges():
    found = read_declaration("1", "k in 0..n, x > m", "m > 0, b < 0", "n > 0")
    k, x, m, b, n = found.scope.symbols.values()
    assert k.is_integer and k.is_nonnegative and x.is_positive and m.is_positive and b.is_negative
    assert n.is_integer and found.known[n].low == 1


def test_sympy_input_keeps_the_users_symbols():
    t, r, z, c = sp.Dummy("t"), sp.Symbol(r"\lambda"), sp.Symbol("z", positive=True), sp.Symbol("c")
    found = read_declaration(0.1 * z * c * r * exp(-r * t ** (1 / 3)), (t, 0, oo), "λ > 0", None)
    assert write_ranges(found.known) == "c real, z > 0"
    assert all(type(symbol) is sp.Symbol for symbol in found.readings[0].free_symbols)
    assert found.readings[0].xreplace(found.scope.outer) == z * c * r * exp(-r * t ** Rational(1, 3)) / 10
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_support_bounds_the_constants_that_end_it():
    assert write_ranges(read_declaration(a * x, (x, 0, b), a, None).known) == "b > 0"
    assert write_ranges(read_declaration(a * x, {x: sp.Range(n + 1)}, a, None).known) == "n in 1..oo"
    assert write_ranges(read_declaration("x", "a < x < b", "a < b", None).params) == "a real, b > a"


def test_text_may_not_widen_a_symbols_assumptions():
    with pytest.raises(InputError, match="wider"):
        read_declaration(sp.Symbol("a", positive=True) * x, x, "-1 < a < 1", None)


def test_two_symbols_with_one_name_are_refused():
    with pytest.raises(InputError, match="both named 'a'"):
        read_declaration(a * x, x, sp.Symbol("a", positive=True), None)
    scope = read_declaration(a * x, x, a, None).scope
    with pytest.raises(InputError, match="both named 'a'"):
        read_expression(sp.Dummy("a"), scope)


@pytest.mark.parametrize(
    "tenth", [0.1, np.float64(0.1), np.float32(0.1), Fraction(1, 10), sp.Float(0.1), ".1"]
)
def test_numbers_are_exact(tenth):
    assert read_expression(tenth, SCOPE)[0] == Rational(1, 10)


def test_new_names_and_functions_only_on_request():
    value, scope = read_expression("c + f(mu')", SCOPE, new_names=True, functions=True)
    assert value == scope.symbols["c"] + sp.Function("f", real=True)(mu_prime)
    assert read_expression("-inf", SCOPE)[0] == -oo
    for source in ("c", "f(mu)", a, float("nan"), None):
        with pytest.raises(InputError):
            read_expression(source, SCOPE)


def test_new_ranges_shadow_old_names():
    domain, scope = read_ranges("0 < mu < alpha", SCOPE)
    assert domain.symbols == (scope.symbols["mu"],) and domain.ranges[0].high == alpha
    assert scope.symbols["mu"].is_positive


@pytest.mark.parametrize(
    "change",
    [
        "m = alpha/beta, k = alpha",
        "m = α/β; k = α",
        r"m = \frac{\alpha}{\beta}, \quad k = \alpha",
        "m <- alpha/beta\nk <- alpha",
        {"m": "alpha/beta", "k": alpha},
        [sp.Eq(sp.Symbol("m"), alpha / beta), "k = alpha"],
    ],
)
def test_change(change):
    pairs, scope = read_change(change, SCOPE)
    assert pairs == [(scope.symbols["m"], alpha / beta), (scope.symbols["k"], alpha)]


def test_change_with_new_names_on_the_right():
    pairs, scope = read_change("alpha′ = α − βt, mu = sin(a)^2*g(beta)", SCOPE)
    t, a = scope.symbols["t"], scope.symbols["a"]
    g = sp.Function("g", real=True)
    assert pairs == [(scope.symbols["alpha'"], alpha - beta * t), (mu, sp.sin(a) ** 2 * g(beta))]


@pytest.mark.parametrize("change", ["alpha/beta", "2*m = alpha", "m = 1, m = 2", "m = alphabeta", "", 3])
def test_bad_change(change):
    with pytest.raises(InputError):
        read_change(change, SCOPE)


def test_names():
    assert read_names("α, beta", SCOPE) == (alpha, beta)
    assert read_names(["lambda_", "mu_prime", sp.Symbol("mu")], SCOPE) == (lam, mu_prime, mu)
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        read_names("alpah", SCOPE)


@pytest.mark.parametrize(
    ("python", "clean"), [("range(5)", "0..4"), ("range(1, 7, 1)", "1..6"), ("np.arange(2, 9)", "2..8")]
)
def test_pythons_range_leaves_out_its_upper_end(python, clean):
    assert read_ranges(f"k in {python}", Scope())[0] == read_ranges(f"k in {clean}", Scope())[0]


def test_a_range_with_a_step_is_refused():
    with pytest.raises(InputError, match="step of 1"):
        read_ranges("k in range(0, 10, 2)", Scope())


def test_only_a_function_that_is_close_is_suggested():
    with pytest.raises(InputError, match="Did you mean 'exp'"):
        read_expression("epx(mu)", SCOPE)
    with pytest.raises(InputError, match=r'mu\)"\. If it is a factor'):
        read_expression("range(mu)", SCOPE)
