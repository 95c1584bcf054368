"""Properties of the evaluation plan on formulas that nobody chose."""

import random

import numpy as np
import pytest
import sympy as sp
from codegen.formulas import assert_close, formula
from codegen.test_targets import from_source

from jeffreys_sym.codegen.targets import to_mpmath, to_numpy
from jeffreys_sym.errors import ConvergenceError

OF_POSITIVE = [
    "log({})",
    "sqrt({})",
    "polygamma(0, {})",
    "polygamma(1, {})",
    "loggamma({})",
    "besseli(1, {0})/besseli(0, {0})",
]
OF_REAL = ["exp(-({})**2)", "erf({})", "atan({})", "tanh({})", "log(1 + exp({}))", "Abs({})", "cos({})"]


def positive(rng, depth):
    if depth <= 0:
        return rng.choice(["a", "a", "b", "2", "(a + 1)", "(a/3)"])
    form = rng.choice(
        ["({} + {})", "({}*{})", "({}/{})", "sqrt({})", "polygamma(1, {})", "log(1 + {})", "(1 - exp(-{}))"]
    )
    return form.format(positive(rng, depth - 1), positive(rng, depth - 2))


def real(rng, depth):
    if depth <= 0:
        return rng.choice(["x", "a", "b", "1"])
    if rng.random() < 0.5:
        return rng.choice(["({} - {})", "({} - {})", "({} + {})", "({}*{})"]).format(
            real(rng, depth - 1), real(rng, depth - 1)
        )
    if rng.random() < 0.6:
        return rng.choice(OF_POSITIVE).format(positive(rng, depth - 1))
    return rng.choice(OF_REAL).format(real(rng, depth - 1))


def check_random_formula(seed):
    """Ball arithmetic works on the formula as written, so it shares no rewriting with the plan."""
    rng, draw = random.Random(seed), np.random.default_rng(seed)
    text = real(rng, 3)
    if seed % 2:  # a difference quotient, which cancels and is singular at a = b
        text = f"({text} - ({sp.sympify(text).subs({'a': 'b'})}))/(a - b)"
    spec = formula(text, "a > 0, b > 0, x real")
    a, b, x = 10 ** (draw.uniform(-1, 1, (3, 12)) * np.repeat([1, 4, 9], 4))
    b[::3] = a[::3] * (1 + 10 ** draw.uniform(-12, -2, 4))
    numpy, source, exact = to_numpy(spec), from_source(spec), to_mpmath(spec)
    for point in zip(a, b, x * draw.choice([-1, 1], 12), strict=True):
        try:
            expected = float(exact(*point))
        except ConvergenceError:
            continue
        assert_close([numpy(*point), numpy(*np.array(point)[:, None])[0]], [expected] * 2, 1e-9, floor=1e-300)
        if not np.isnan(found := source(*point)):
            assert_close(found, expected, 1e-6, floor=1)


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_lets_no_spoilt_value_through(seed):
    check_random_formula(seed)
