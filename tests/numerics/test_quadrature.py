"""Integrals and sums in one variable: the corpus, hard shapes with known values, and divergence."""

import json
import math
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import special
from sympy import Abs, Rational, S, besseli, erf, erfc, exp, factorial, gamma, log, oo, pi, sqrt

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.quadrature import means, negative_at, score_products
from jeffreys_sym.parsing import read_declaration

LAWS = json.loads((Path(__file__).parents[1] / "corpus" / "laws.json").read_text())
x, a, b, c = sp.symbols("x a b c")
HALF = S.Half


def reals(low=-oo, high=oo, *constraints):
    return Domain((Range(x, S(low), S(high)),), constraints)


def integers(low=0, high=oo):
    return Domain((Range(x, S(low), S(high), integer=True),))


def at(*values):
    return {symbol: np.atleast_1d(value) * 1.0 for symbol, value in zip((a, b, c), values, strict=False)}


def normal(mean, sd):
    return exp(-((x - mean) ** 2) / (2 * sd**2)) / (sd * sqrt(2 * pi))


def gamma_law(shape):
    return x ** (shape - 1) * exp(-x) / gamma(shape)


def poisson(rate):
    return exp(-rate) * rate**x / factorial(x)


def corpus_case(law):
    declared = read_declaration(law["density"], law["support"], law["params"], law["known"] or None)
    points = dict(zip(declared.params.symbols, np.array(law["points"]).T, strict=True))
    known = zip(declared.known.symbols, law["known_values"], strict=True)
    return declared, points | {symbol: np.full(2, float(value)) for symbol, value in known}


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law["name"])
def test_corpus_metric(law):
    declared, points = corpus_case(law)
    found = score_products(declared.readings[0], declared.params.symbols, declared.support, points)
    assert found.converged.all()
    np.testing.assert_allclose(found.value[:, 0, 0], 1, rtol=1e-11)
    np.testing.assert_allclose(found.value[:, 0, 1:], 0, atol=1e-11)
    np.testing.assert_allclose(found.value[:, 1:, 1:], law["fisher"], rtol=1e-11, atol=1e-11)
    assert negative_at(declared.readings[0], declared.support, points) is None


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law["name"])
def test_corpus_divergences(law):
    declared, points = corpus_case(law)
    primed = {symbol: sp.Dummy() for symbol in declared.params.symbols}
    points |= {new: points[old][::-1] for old, new in primed.items()}
    p, q = declared.readings[0], declared.readings[0].xreplace(primed)
    if law["i2"] == "inf":
        shared = declared.support.where(
            i.gts - i.lts for i in declared.support.xreplace(primed).inequalities()
        )
        found = means(sqrt(p * q), [S.One], shared, points)
        values, expected = 2 - 2 * found.value, [law["i1"]]
    else:
        found = means(S.One, [(sqrt(p) - sqrt(q)) ** 2, (p - q) * log(p / q)], declared.support, points)
        values, expected = found.value, [law["i1"], law["i2"]]
    assert found.converged.all()
    np.testing.assert_allclose(values, [expected] * 2, rtol=1e-10)


GEV = (1 + c * (x - a) / b) ** (-1 / c - 1) * exp(-((1 + c * (x - a) / b) ** (-1 / c))) / b
BETA = x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b)
STUDENT = (1 + x**2 / a) ** (-(a + 1) / 2) / (sqrt(a) * sp.beta(a / 2, HALF))
LOGNORMAL = normal(a, b).subs(x, log(x)) / x
PASCAL = gamma(x + a) / (gamma(a) * factorial(x)) * b**a * (1 - b) ** x
OMEGA, ROOT_PI = special.lambertw(1).real, math.sqrt(math.pi)
P, Q = normal(0, 1), normal(a, b)
KNOWN = {
    "narrow normal": (Q, reals(), at([1e4, -1e9, 0, 3], [1e-3, 1, 1e-80, 1e90]), 1),
    "expanded normal": (exp(-(x**2) + 2 * a * x - a**2), reals(), at([300, -77]), ROOT_PI),
    "narrow lognormal": (LOGNORMAL, reals(0), at([9, -60, 300, 0], [1e-4, 0.01, 1, 300]), 1),
    "gumbel": (exp(-(x - a) / b - exp(-(x - a) / b)) / b, reals(), at([0, 1e3], [1, 1e-3]), 1),
    "gamma": (gamma_law(a), reals(0), at([1e-3, 0.1, 1e3, 1e5]), 1),
    "shifted gamma": (gamma_law(a).subs(x, x - b), reals(b), at([0.01, 0.3], [1e6, -3.3]), 1),
    "beta": (BETA, reals(0, 1), at([0.1, 1, 1e-3, 5e3], [1, 0.1, 1e-3, 3]), 1),
    "kumaraswamy": (a * b * x ** (a - 1) * (1 - x**a) ** (b - 1), reals(0, 1), at([0.2, 30], [0.05, 0.1]), 1),
    "exponentiated": (a * (1 - exp(-x)) ** (a - 1) * exp(-x), reals(0), at([0.02, 1e6]), 1),
    "log at one": ((-log(x)) ** (a - 1) / gamma(a), reals(0, 1), at([0.05, 40]), 1),
    "arcsine": (1 / (pi * sqrt(b**2 - (x - a) ** 2)), reals(a - b, a + b), at([0.3, 1e3], [1.7, 0.1]), 1),
    "cosine power": (sp.cos(x) ** (a - 1), reals(-pi / 2, pi / 2), at(0.1), special.beta(0.5, 0.05)),
    "one minus cosine": ((1 - sp.cos(x)) ** a, reals(0, pi), at(-0.4), 2**-0.4 * special.beta(0.1, 0.5)),
    "bounded extreme value": (GEV, reals(-oo, a - b / c), at([0.3, 50], [1.1, 0.07], [-3.7, -9]), 1),
    "extreme value": (GEV, reals(a - b / c), at([0.0713, 1130.7], 147, 0.13), 1),
    "implicit extreme value": (GEV, reals(-oo, oo, 1 + c * (x - a) / b), at(0.3, 1.1, [-3.7, 0.4, 1e-7]), 1),
    "heavy t": (STUDENT, reals(), at([0.01, 1e9]), 1),
    "normal mixture": (P + Q, reals(), at([1e3, 40, 0.5], [1e-2, 1, 1e-7]), 2),
    "gamma mixture": (gamma_law(a) + gamma_law(b), reals(0), at(2, [1e3, 1e5]), 2),
    "spike on a heavy tail": (1 / (1 + x) ** 2 + LOGNORMAL, reals(0), at(7.3, 1e-4), 2),
    "double well": (Abs(x) * exp(-((x**2 - a) ** 2)), reals(), at(900), ROOT_PI),
    "three peaks": (exp(a * sp.cos(3 * x - 1)) / besseli(0, a) / pi, reals(0, 2 * pi), at([5, 4e3]), 2),
    "skew normal": (P * (1 + erf(a * x)), reals(), at([1e3, -40]), 1),
    "far truncation": (2 * normal(-a, 1) / (1 + erf(-a / sqrt(2))), reals(0), at([10, 60]), 1),
    "hazard": (exp(-(x**2)) / erfc(x), reals(0, 100), at(), ROOT_PI / 2 * (1e4 - np.log(special.erfcx(100)))),
    "bessel ratio": (besseli(1, x) / besseli(0, x), reals(0, 5000), at(), np.log(special.i0e(5000)) + 5000),
    "rice": (x * exp(-(x**2 + a**2) / 2) * besseli(0, a * x), reals(0), at([0.1, 300]), 1),
    "bessel k": (
        x ** (a - 1) * sp.besselk(b, x),
        reals(0),
        at(50.1, 50),
        2**48.1 * special.gamma(0.05) * special.gamma(50.05),
    ),
    "logistic": (1 / (a * exp(x) + exp(-x)), reals(), at(1e-200), math.pi / 2 * 1e100),
    "far affinity": (sqrt(P * Q), reals(), at(60, 1), math.exp(-450)),
    "far divergence": ((P - Q) * log(P / Q), reals(), at(1e3, 1), 1e6),
    "total variation": (Abs(P - Q), reals(), at([0.3, 50], 1), [4 * special.ndtr(0.15) - 2, 2]),
    "curved corner": (Abs(exp(-x) - x), reals(0, 1), at(), 1.5 - 2 * OMEGA + math.exp(-1) - OMEGA**2),
    "narrow window": (S.One, reals(-oo, oo, 2 * a * x - x**2 - a**2 + 1), at(1000), 2),
    "jumps": (exp(-sp.floor(x)), reals(0, 3), at(), 1 + math.exp(-1) + math.exp(-2)),
    "min and step": (sp.Min(x, a) * sp.Heaviside(b - x**2), reals(0), at(1, 9), 2.5),
    "inner singularity": (Abs(x**2 - a) ** -Rational(9, 10) * x, reals(0, 2), at(2), 10 * 2**0.1),
    "removable": (sp.sin(x) / x, reals(-1, 1), at(), 2 * special.sici(1)[0]),
    "planck": (x**3 / (exp(x) - 1), reals(0), at(), math.pi**4 / 15),
    "poisson": (poisson(a), integers(), at([1e-9, 60, 200, 1e4, 3e5]), 1),
    "poisson mixture": (poisson(a) + poisson(b), integers(), at(1, [400, 1e5]), 2),
    "zipf": (x**-a, integers(1), at([1.5, 1.01, 30]), special.zeta([1.5, 1.01, 30])),
    "yule": (a * sp.beta(x, a + 1), integers(1), at([0.05, 0.5, 3]), 1),
    "negative binomial": (PASCAL, integers(), at([0.1, 500], [1e-6, 0.1]), 1),
    "binomial": (
        sp.binomial(a, x) * b**x * (1 - b) ** (a - x),
        integers(0, a),
        at([0, 33, 129, 1e5], 0.3),
        1,
    ),
    "binomial past its end": (sp.binomial(a, x), integers(), at(7), 128),
    "signed binomial": (sp.binomial(-a, x) * (-b) ** x, integers(), at([3, 2.5], 0.5), [8, 2**2.5]),
    "two-sided sum": (exp(-Abs(x - a)), integers(-oo), at([0, 12345]), 1 / math.tanh(0.5)),
    "skellam": (exp(-2 * a) * besseli(Abs(x), 2 * a), integers(-oo), at([0.5, 300]), 1),
    "atom far out": (poisson(1) + sp.Piecewise((1, sp.Eq(x, a)), (0, True)), integers(), at([77, 54321]), 2),
    "alternating": ((-1) ** x * poisson(a), integers(), at(2), math.exp(-4)),
    "even terms": ((1 + (-1) ** x) * poisson(a), integers(), at([2, 900]), [1 + math.exp(-4), 1]),
    "empty": (x, reals(a, b), at(2, 1), 0),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_value(name):
    integrand, over, points, expected = KNOWN[name]
    found = means(integrand, [S.One], over, points)
    assert found.converged.all(), found
    np.testing.assert_allclose(found.value[:, 0], expected, rtol=2e-9)


DIVERGENT = [
    (1 / x, reals(0, 1)),
    (1 / x, reals(1)),
    (1 / (x * log(x)), reals(2)),
    (1 / (x * log(x) * log(log(x))), reals(3)),
    (x / (1 + x**2), reals()),
    (1 / (x - HALF), reals(0, 1)),
    (1 / (x**2 - 2), reals(0, 3)),
    (1 / (1 - sp.cos(x - 1)), reals(0, 3)),
    (sp.tan(x), reals(0, 3)),
    (sp.sin(x), reals(0)),
    (exp(-x) + 1 / (10**9 * (1 + x)), reals(0)),
    (exp(-x) * (1 + 1 / (10**9 * x)), reals(0)),
    (exp(-(log(x) ** 2) + x / 10**6), reals(0)),
    (exp(-x + x**2 / 10**30), reals(0)),
    (P / (x - 7) ** 2, reals()),
    (P / Abs(x - 12), reals()),
    (P / (x**2 - 200), reals()),
    (sqrt(1 - x) * exp(-x), reals(0)),
    (1 / x, integers(1)),
    ((-1) ** x, integers()),
    (factorial(x) / 1000**x, integers()),
    (1 / (x - 3) ** 2, integers()),
]


@pytest.mark.parametrize(("integrand", "over"), DIVERGENT, ids=lambda v: str(v)[:40])
def test_no_convergence_is_claimed_without_a_value(integrand, over):
    assert not means(integrand, [S.One], over, {}).converged.any()


def test_each_column_and_point_has_its_own_status():
    found = means(a * x ** (-a - 1), [S.One, x, x**2], reals(1), at([1.5, 3, np.nan]))
    assert found.converged.tolist() == [[True, True, False], [True] * 3, [False] * 3]
    np.testing.assert_allclose(found.value[1], [1, 1.5, 3], rtol=1e-10)


def test_metric_at_wide_values():
    shape = 10 ** np.random.default_rng(1).uniform(-2.5, 4, 600)
    found = score_products(gamma_law(a), [a], reals(0), at(shape))
    assert found.converged.all()
    np.testing.assert_allclose(found.value[:, 1, 1], special.polygamma(1, shape), rtol=1e-8)
    assert (np.abs(found.value[:, 0, 0] - 1) <= found.error[:, 0, 0] + 1e-10).all()


def test_score_by_the_order_of_a_special_function():
    density = x ** (a - 1) * exp(-(x + 1 / x)) / (2 * sp.besselk(a, 2))
    found = score_products(density, [a], reals(0), at([0, 0.7, -12]))
    expected = [float(mpmath.diff(lambda v: mpmath.log(mpmath.besselk(v, 2)), v, 2)) for v in (0, 0.7, -12)]
    assert found.converged.all()
    np.testing.assert_allclose(found.value[:, 1, 1], expected, rtol=1e-9)


def test_score_of_a_density_that_holds_an_integral():
    t = sp.Symbol("t")
    mixed = sp.Integral(normal(t, 1) * exp(-(t**2) / (2 * a)) / sqrt(2 * pi * a), (t, -oo, oo))
    found = score_products(mixed, [a], reals(), at(2))
    assert found.converged.all()
    np.testing.assert_allclose(found.value[0], [[1, 0], [0, 1 / 18]], atol=1e-9)


def test_score_that_is_not_square_integrable():
    found = score_products(gamma_law(a).subs(x, x - b), [b], reals(b), at([1.5, 2, 2.05], 1))
    assert found.converged[:, 1, 1].tolist() == [False, False, True]
    assert found.value[2, 1, 1] == pytest.approx(20, rel=1e-9)


def test_a_function_that_fails_far_out_does_not_end_a_heavy_tail():
    integrand = x**-a * sp.Si(x * 10**15)
    found = means(integrand, [S.One], reals(1), at([1.01, 3]))
    assert found.converged[:, 0].tolist() == [False, True]


def test_a_score_that_is_lost_to_rounding_is_unconverged():
    found = score_products(exp(a * x) / (1 + exp(a)), [a], integers(0, 1), at([3, 77]))
    assert found.converged[:, 1, 1].tolist() == [True, False]


def test_a_score_whose_poles_cancel():
    # At order 3/2 this is (1 + |z|) exp(-|z|)/4, whose score is z/(1 + |z|).
    density = Abs(x - b) ** a * sp.besselk(a, Abs(x - b)) / sqrt(8 * pi)
    found = score_products(density, [b], reals(), at(1.5, 0.3))
    assert found.converged.all()
    assert found.value[0, 1, 1] == pytest.approx(math.e * special.exp1(1) / 2, rel=1e-10)


def test_a_normaliser_that_passes_through_complex_values():
    kernel = (1 + x**2) ** -a * exp(-b * sp.atan(x)) / (gamma(a) ** 2 * sp.beta(a - HALF, HALF))
    for constant in (Abs(gamma(a + sp.I * b / 2)) ** 2, gamma(a + sp.I * b / 2) * gamma(a - sp.I * b / 2)):
        assert means(constant * kernel, [S.One], reals(), at(1.2, 3)).value == pytest.approx(1, rel=1e-10)


def test_a_missing_value_is_named():
    with pytest.raises(InputError, match="for b"):
        means(Q, [S.One], reals(), at(1))


@pytest.mark.parametrize(
    ("density", "over"),
    [
        (1 + a * x, reals(-1, 1)),
        (P * (1 + x**3 / 10**6), reals()),
        (exp(-x) * sqrt(50 - x), reals(0)),
        (poisson(2) * (300 - x), integers()),
        ((x - a) ** 2 - Rational(1, 10**6), reals(0, 5)),
        (log(x), reals(0, 9)),
    ],
    ids=lambda v: str(v)[:40],
)
def test_negative_at_finds_a_witness(density, over):
    place = negative_at(density, over, at([0.5, 1.01]))
    assert not density.xreplace({s: sp.Rational(v) for s, v in place.items()}).evalf().is_nonnegative
    assert over.condition().subs(place)


@pytest.mark.parametrize(
    "density", [1 - sp.cos(x), x**2 - 2 * x + 1, exp(x) - 1 - x, x - sp.sin(x), sp.sinc(x) ** 2], ids=str
)
def test_rounding_is_not_negativity(density):
    assert negative_at(density, reals(0), {}) is None
