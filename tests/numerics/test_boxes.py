"""Bounds over a box must hold every value in it, and be tight enough to prove signs."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy import exp, log

from jeffreys_sym.numerics.balls.bounds_on_boxes import enclose

a, b = sp.symbols("a b", real=True)


@pytest.mark.parametrize(
    "expr",
    [
        a * b - a**2 / (1 + b**2),
        sp.Abs(a) ** (b**2 + 1) * sp.cos(3 * b),
        sp.Max(a, b) * sp.erf(a - b) + sp.tanh(a),
        sp.Piecewise((exp(-a * b), a < b), (sp.atan(b), True)),
        log(1 + a**2) * sp.gamma(4 + b / 8) - a**3,
    ],
    ids=str,
)
def test_every_value_is_enclosed(expr):
    random, function = np.random.default_rng(0), sp.lambdify((a, b), expr, "math")
    for _ in range(30):
        ends = np.sort(random.uniform(-3, 3, (2, 2)), axis=1)
        low, high = enclose(expr, dict(zip((a, b), map(tuple, ends), strict=True)))
        values = [function(*point) for point in random.uniform(*ends.T, (20, 2))]
        assert low <= min(values) and max(values) <= high


def test_infinite_boxes_keep_signs():
    low, high = enclose(a ** (b - 1) * exp(-a) / (1 + a), {a: (0, math.inf), b: (0, math.inf)})
    assert (low, high) == (0, math.inf)
    assert enclose(1 - exp(-a), {a: (0, math.inf)}) == (0, 1)


@pytest.mark.parametrize("expr", [log(a), sp.sqrt(a), 1 / a, sp.gamma(a), sp.asin(2 * a)], ids=str)
def test_what_is_not_real_everywhere_has_no_bounds(expr):
    assert all(map(math.isnan, enclose(expr, {a: (-0.1, 1)})))
