"""Bounds that hold for all values of some parameters, against the function itself on a grid."""

import numpy as np
import pytest
import sympy

import jeffreys_sym as js
from jeffreys_sym.domains import Domain
from jeffreys_sym.domains.envelopes import envelope


def bound_on(text, params, over):
    content = js.Formula(text, params, known=over).content
    return content, envelope([content.value], content.params, Domain(), content.known)


@pytest.mark.parametrize(
    "text",
    ["x^(a - 1)*exp(-x/b)", "(1 + (x - a)^2/b)^(-b)", "gamma(x + a)/gamma(x + b)", "(a/(a + b))^x*log(x/b)"],
)
def test_the_ratio_to_the_envelope_does_not_grow_in_the_tail(text):
    content, (terms,) = bound_on(text, "1/2 < a < 3, 1 < b < 2", "x > 8")
    ratio = sympy.lambdify(content.domain.symbols, content.value / sympy.Add(*terms), "scipy")
    a, b, x = np.meshgrid(np.linspace(0.5, 3, 6), np.linspace(1, 2, 5), [10, 30, 100, 160])
    largest = np.abs(ratio(a, b, x)).max(axis=(0, 1))
    assert (largest <= 1.01 * max(largest[0], 1)).all()


@pytest.mark.parametrize("text", ["x/(a - b)^2", "x/((x - a)^2 + (x - b)^2)", "gamma(a - 1/2)*x"])
def test_a_pole_on_a_line_or_on_an_edge_leaves_no_envelope(text):
    assert bound_on(text, "1/2 < a < 3, 1 < b < 2", "0 < x < 4")[1] is None
