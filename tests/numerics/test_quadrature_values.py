"""`evaluate` and its derivatives, against SymPy's own arbitrary-precision values."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy import Integral, S, Sum, exp, log, oo

from jeffreys_sym import budget
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions.zeta import zeta_derivative
from jeffreys_sym.numerics.quadrature import evaluate, problems, score_products

a, b, t, u = sp.symbols("a b t u")

UNARY = (
    "exp log sin cos tan cot sec csc sinc asin acos atan acot sinh cosh tanh coth sech csch asinh acosh "
    "atanh acoth erf erfc erfi erfinv gamma loggamma factorial digamma trigamma harmonic zeta Ei elliptic_k "
    "elliptic_e LambertW Si airyai"
)
BINARY = "atan2 beta binomial rf ff besseli besselk besselj bessely lowergamma uppergamma expint Max Min"
SMOOTH = [
    *(getattr(sp, name)(a) for name in UNARY.split()),
    *(getattr(sp, name)(b, a) for name in BINARY.split()),
    sp.polygamma(2, a),
    sp.zeta(b + 3, a**2),
    sp.polylog(2, -a),
    sp.polylog(b, a / 10),
    sp.hyper([1, b], [S(5) / 2], -a),
    sp.hyper([b], [S(5) / 2], a),
    sp.Abs(a) ** b,
]
POINTS = [(0.3, 1.7), (2.6, 0.4), (-0.45, 2.2), (7.5, -1.3)]


def reference(expr, point, digits=30):
    second = sp.Integer(point[1]) if abs(point[1]) < 5 and point[1] % 1 == 0 else sp.Float(point[1], digits)
    return expr.xreplace({a: sp.Float(point[0], digits), b: second}).evalf(digits)


def real_value(expr, point):
    try:
        value = complex(reference(expr, point))
    except (ValueError, TypeError):
        return math.nan
    return value.real if abs(value.imag) < 1e-25 else math.nan


def at(points):
    return dict(zip((a, b), np.array(points, dtype=float).T, strict=True))


@pytest.mark.parametrize("expr", SMOOTH, ids=str)
def test_values_and_slopes(expr):
    expected = np.array([real_value(expr, point) for point in POINTS])
    np.testing.assert_allclose(evaluate([expr], at(POINTS))[:, 0], expected, rtol=1e-12)
    point = POINTS[np.flatnonzero(np.isfinite(expected))[0]]
    step, slopes = sp.Rational(1, 10**10), []
    for symbol in (a, b):
        ahead, behind = (reference(expr.subs(symbol, symbol + side), point) for side in (step, -step))
        slopes.append(float(sp.re((ahead - behind) / (2 * step))))
    found = score_products(expr, [a, b], Domain(), at([point]))
    np.testing.assert_allclose(found.value[0, 0, 1:], slopes, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize(
    ("expr", "points"),
    [
        (log(sp.besseli(b, a)), [(1e12, 3), (1e-200, 7.5), (50, 900), (3, 400)]),
        (log(sp.besselk(b, a)), [(1e12, 3), (1e-200, 7.5), (50, 900), (1e-2, 200), (1e-5, 80)]),
        (log(sp.uppergamma(b, a)), [(900, 2.5), (0.3, -2), (1.2, -0.5), (1e-9, 0), (1e-200, -3.5), (5, 300)]),
        (log(sp.lowergamma(b, a)), [(1e-200, 4.5), (3, 400), (900, 400)]),
        (log(sp.betainc(b, 3, 0, a)), [(1e-100, 8), (0.4, 2.5)]),
        (log(sp.Abs(sp.Ei(a))), [(900, 0), (-900, 0)]),
        (log(1 + sp.erf(-a)), [(5, 0), (9, 0)]),
        (log(1 - sp.tanh(a)), [(20, 0), (25, 0)]),
        (sp.gamma(a + b) / sp.gamma(a), [(1e15, 0.5), (101, 7)]),
        (sp.gamma((a + b) / 2) / sp.sqrt(sp.gamma(a) * sp.gamma(b)), [(200, 201)]),
        (1 - exp(-a * b), [(1e-9, 1e-9)]),
        ((1 + a) ** b - 1, [(1e-14, 0.3), (1e-12, 1e12)]),
        (log(1 + a) / sp.sinh(a), [(1e-17, 0)]),
        (1 - sp.cos(a), [(1e-8, 0), (3e-3, 0)]),
        (zeta_derivative(2, b, a), [(1, 1.01), (0.3, 4), (25, 0.5), (1, 40)]),
        (sp.re(exp(sp.I * a) / (b + sp.I)), [(1, 2)]),
        (exp(sp.I * a) + exp(-sp.I * a), [(1, 0)]),
        (sp.Mod(a, b) + sp.floor(a) * sp.ceiling(b) + sp.sign(a), [(-7.3, 2.1)]),
    ],
    ids=lambda v: str(v)[:40],
)
def test_extreme_arguments(expr, points):
    expected = [float(sp.re(reference(expr, point, 60))) for point in points]
    np.testing.assert_allclose(evaluate([expr], at(points))[:, 0], expected, rtol=1e-11)


def test_conditions_and_pieces():
    exprs = [a > b, a >= b, sp.Eq(a, b), (a > 0) & (log(a) < b), (a < 0) | (b > 1), S.true]
    exprs += [sp.Piecewise((log(a), a > 0), (7, b > 1)), sp.Heaviside(a - b)]
    found = evaluate(exprs, at([(1, 1), (-1, 2), (-1, -2)]))
    expected = [[0, 1, 1, 1, 0, 1, 0, 0.5], [0, 0, 0, 0, 1, 1, 7, 0], [1, 1, 0, 0, 1, 1, math.nan, 1]]
    np.testing.assert_array_equal(found, expected)


def test_nested_integrals_and_sums():
    exprs = [
        Integral(exp(-a * t), (t, 0, oo)),
        Integral(t, (t, a, b)),
        Integral(a, (a, 0, a)),
        Integral(t * u, (u, 0, t), (t, 0, a)),
        Integral(exp(-t) * Sum(t**u / sp.factorial(u) ** 2, (u, 0, oo)), (t, 0, oo)),
        Sum(u, (u, 1, a)),
        Sum(u ** (1 - a), (u, 1, oo)),
    ]
    expected = [[1 / 2, -1.5, 2, 2, math.e, 3, math.nan], [1 / 3, 8, 4.5, 81 / 8, math.e, 6, math.pi**2 / 6]]
    np.testing.assert_allclose(evaluate(exprs, at([(2, 1), (3, 5)])), expected, rtol=1e-9)


def test_no_points_and_many_points():
    assert evaluate([sp.pi, Integral(t, (t, 0, 1))], {}) == pytest.approx(np.array([[math.pi, 0.5]]))
    many = np.linspace(0, 1, 100_001)
    np.testing.assert_array_equal(evaluate([2 * a], {a: many})[:, 0], 2 * many)


def test_an_undefined_function_is_refused():
    with pytest.raises(UnsupportedError, match="g"):
        evaluate([sp.Function("g")(a)], {a: np.ones(1)})


def test_the_budget_is_each_elements_and_not_the_arrays(monkeypatch):
    monkeypatch.setattr(problems, "_UNITS_PER_ELEMENT", 300)
    rates = np.linspace(1, 2, 256)
    found = evaluate([Integral(exp(-a * t * t), (t, 0, oo))], {a: rates})
    np.testing.assert_allclose(found[:, 0], np.sqrt(np.pi / rates) / 2, rtol=1e-10)


def test_an_inner_sum_is_not_taken_outside_its_own_piece():
    j = sp.Symbol("j", integer=True)
    inner = sp.Piecewise((Sum((-t) ** j, (j, 0, oo)), t < S.Half), (1 / (1 + t), True))
    with budget.public_call():
        found = evaluate([Integral(inner, (t, 0, 3))], {})
        assert budget.spent() < 20_000
    assert found[0, 0] == pytest.approx(math.log(4), rel=1e-9)


def test_a_function_whose_parameters_are_in_nested_tuples():
    found = evaluate([sp.meijerg([[], []], [[a], []], t)], {a: [1.5], t: [2.0]})
    assert found[0, 0] == pytest.approx(2**1.5 * math.exp(-2))
