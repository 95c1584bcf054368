"""Equal values get equal forms, and every step keeps the value."""

import math
import random

import pytest
import sympy as sp

import jeffreys_sym.functions  # noqa: F401 (it registers the special functions)
from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import ZERO
from jeffreys_sym.algebra.tidy import tidy

a, b, p, m = SYMBOLS = sp.symbols("a b p m", real=True)
DOMAIN = Domain((Range(a, sp.S(0)), Range(b, sp.S(0)), Range(p, sp.S(0), sp.S(1)), Range(m)))


@pytest.fixture
def convert():
    own = Converter(field_over(DOMAIN))
    read = lambda text: own(sp.sympify(text, locals={s.name: s for s in SYMBOLS}))  # noqa: E731
    read.field = own.field
    return read


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("digamma(a/2 + 1/2)", "digamma((a + 3)/2) - 2/(a + 1)"),
        ("sqrt(a*b + a)*sqrt(b + 1)", "sqrt(a)*(b + 1)"),
        ("a**(1/4)*a**(1/6)*(a*b)**(7/12)", "a*b**(7/12)"),
        ("gamma(a)*gamma(a + 1/2)", "2**(1 - 2*a)*sqrt(pi)*gamma(2*a)"),
        ("log((1 - p**2)/(6*a))", "log(1 - p) + log(1 + p) - log(2) - log(3*a)"),
        ("(1 - 2*sin(m)**2)*cos(a) - 2*sin(m)*cos(m)*sin(a)", "cos(2*m + a)"),
        ("besseli(2, a)", "besseli(0, a) - 2*besseli(1, a)/a"),
        ("uppergamma(a + 1, b)", "a*uppergamma(a, b) + b**a*exp(-b)"),
        ("asinh(sinh(m))", "m"),
    ],
)
def test_identities_reduce_to_zero(convert, left, right):
    assert convert.field.is_zero(convert(left) - convert(right))


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("1 + p**2 - 2*p*cos(m)", 1),
        ("(m - a)**2 + b**2", 1),
        ("1 - exp(-a*b)", 1),
        ("log(p)", -1),
        ("sqrt(a*b) - (a + b)/2", -1),
        ("pi - 22/7", -1),
        ("log(2 + p) - 1/10", 1),
        ("1 - exp(a**2 + b**2)/10**9", None),
        ("a - b", None),
        ("m**3 + 1", None),
        ("p - 1/2", None),
        ("digamma(a)", None),
    ],
)
def test_signs_are_proved_or_left_open(convert, text, sign):
    assert convert.field.sign(convert(text)) == sign


@pytest.mark.parametrize(
    ("text", "side", "expected"),
    [
        ("(1 + a*b)**(1/a)", -1, "exp(b)"),
        ("(gamma(a) - 1/a)", -1, "-EulerGamma"),
        ("a**2*(polygamma(1, a) - 1/a)", 1, "1/2"),
        ("gamma(a + b)/(gamma(a)*a**b)", 1, "1"),
        ("a*(1 - besseli(1, a)/besseli(0, a))", 1, "1/2"),
        ("a*exp(a**2)*erfc(a)", 1, "1/sqrt(pi)"),
        ("log(-log(a/(1 + a)))", -1, math.inf),
    ],
)
def test_limits(convert, text, side, expected):
    found = limit(convert.field, convert(text), max(convert("a").gens), side, ZERO if side < 0 else None)
    assert (
        found == expected if isinstance(expected, float) else convert.field.is_zero(found - convert(expected))
    )


@pytest.mark.parametrize(
    "text", ["log(-log(1 - p))", "(p/(1 - p))**a", "asinh(p/b)", "p - 1/p", "atan(p**3)"]
)
def test_inversion_undoes_the_function(convert, text):
    inverse = invert(convert.field, convert(text), max(convert("p").gens), convert("m"))
    point = {a: 1.3, b: 0.7, p: 0.35}
    height = tidy(convert.field, convert(text)).subs(point)
    assert float(tidy(convert.field, inverse).subs(point | {m: height})) == pytest.approx(0.35)


def positive_expression(rng, depth):
    if not depth:
        return rng.choice([a, b, p, 1 - p, m**2, sp.Rational(rng.randint(1, 5), rng.randint(1, 3))])
    x, y = positive_expression(rng, depth - 1), positive_expression(rng, rng.randrange(depth))
    return rng.choice([
        x + y, x * y, x / y, sp.sqrt(x), x ** rng.choice([a, -p, m, sp.Rational(2, 3)]), sp.exp(-x), sp.log(1 + x),
        sp.gamma(x + rng.randrange(3)), sp.polygamma(1, x + 1), sp.erfc(x - y), (x - y) ** 2 + 1, 2 + sp.cos(x),
        sp.Abs(x - m) + 1,
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(120))
def test_writing_and_differentiating_keep_the_value(seed):
    rng = random.Random(seed)
    expr = positive_expression(rng, 3) - positive_expression(rng, 2)
    convert = Converter(field_over(DOMAIN))
    field, value = convert.field, convert(expr)
    point = {s: sp.Float(rng.uniform(0.2, 0.9), 40) for s in SYMBOLS}
    point[m] *= rng.choice([-1, 1])
    assert complex(tidy(field, value).xreplace(point).evalf(30)) == pytest.approx(
        complex(expr.xreplace(point).evalf(30)), abs=1e-12
    )
    step = sp.Float(1e-12, 40)
    ends = [expr.xreplace(point | {a: point[a] + side * step}).evalf(35) for side in (1, -1)]
    slope = tidy(field, field.diff(value, max(convert(a).gens))).xreplace(point).evalf(30)
    assert complex(slope) == pytest.approx(complex((ends[0] - ends[1]) / (2 * step)), abs=1e-9)
