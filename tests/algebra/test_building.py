"""The quick ways to build an expression give what SymPy itself gives."""

import random

import pytest
import sympy as sp

from jeffreys_sym.algebra.building import multiplied, replaced

a, b = sp.symbols("a b", positive=True)
x, y = sp.symbols("x y", real=True)
BASES = [a, b, x, a + 1, x - b, sp.E, sp.pi, sp.S(2), sp.S(3), sp.S(-1), sp.S.Half, sp.gamma(a), a / b]
EXPONENTS = [1, 1, -1, 2, sp.S.Half, a, -a, 2 * a, a - 1, 1 - a, -(x**2) / 2, b * x]


def factors(seed):
    rng = random.Random(seed)
    return [rng.choice(BASES) ** rng.choice(EXPONENTS) for _ in range(rng.randint(1, 6))]


@pytest.mark.parametrize("seed", range(10))
def test_a_product_is_the_one_that_sympy_builds(seed):
    for own in (factors(100 * seed + k) for k in range(30)):
        assert multiplied(*own) == sp.Mul(*own)


@pytest.mark.parametrize("number", [0, sp.oo, sp.nan, sp.Float(1.5)])
def test_a_product_with_a_special_number(number):
    assert multiplied(sp.S(number), sp.exp(x), a**b) == sp.Mul(number, sp.exp(x), a**b)


@pytest.mark.parametrize(
    "images", [{a: sp.Symbol("z", positive=True), x: y}, {a: b}, {a: b, b: a}, {x: a}, {a: 2}]
)
def test_replacing_is_as_xreplace(images):
    for seed in range(20):
        expr = sp.Mul(*factors(seed)) + sp.log(sp.Mul(*factors(-seed)) + a)
        assert replaced(expr, sp.Dict(images)) == expr.xreplace(images)
