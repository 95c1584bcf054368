"""The names that R, SciPy and Mathematica give a function, from text to a value and to LaTeX."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats

from jeffreys_sym import Formula, Model

X = 0.3
NAMES = {
    r"\operatorname{erfi}(x)": (special.erfi(X), ["erfi(x)", "scipy.special.erfi(x)", "Erfi[x]"]),
    "{}_{1}F_{1}(3; 2; x)": (
        special.hyp1f1(3, 2, X),
        ["special.hyp1f1(3, 2, x)", "Hypergeometric1F1[3, 2, x]", "hyperg_1F1(3, 2, x)", "kummerM(3, 2, x)"],
    ),
    "{}_{2}F_{1}(3, 4; 2; x)": (
        special.hyp2f1(3, 4, 2, X),
        [
            "hyp2f1(3, 4, 2, x)",
            "Hypergeometric2F1[3, 4, 2, x]",
            "hyperg_2F1(3, 4, 2, x)",
            "hypergeo(3, 4, 2, x)",
        ],
    ),
    "J_{2}(x)": (
        special.jv(2, X),
        ["besselj(2, x)", "special.jv(2, x)", "BesselJ[2, x]", "besselJ(x, 2)", "besselJ(x, nu=2)", "J_2(x)"],
    ),
    "^{-1}": (
        stats.norm.ppf(X),
        ["qnorm(x)", "qnorm(x, 0, sd=1)", "ndtri(x)", "stats.norm.ppf(x)", "-Sqrt[2] InverseErfc[2 x]"],
    ),
    r"\operatorname{Li}_{3}(x)": (float(mpmath.polylog(3, X)), ["polylog(3, x)", "PolyLog[3, x]", "Li_3(x)"]),
}


@pytest.mark.parametrize(("latex", "text"), [(latex, text) for latex in NAMES for text in NAMES[latex][1]])
def test_a_name_is_read_evaluated_and_printed(latex, text):
    formula = Formula(text, "0 < x < 1")
    assert formula.to_numpy()(X) == pytest.approx(NAMES[latex][0], rel=1e-12)
    assert latex in formula.latex()


@pytest.mark.parametrize(("upper", "lower"), [([3], [2]), ([3, 4], [2])])
def test_sympys_hyper_exports_like_its_name(upper, lower):
    x = sp.Symbol("x")
    formula, namespace = Formula(sp.hyper(upper, lower, x), "0 < x < 1"), {}
    exec(formula.to_python("function"), namespace)
    assert namespace["function"](X) == pytest.approx(float(mpmath.hyper(upper, lower, X)), rel=1e-12)


def test_the_watson_law_has_a_closed_metric():
    metric = Model("exp(k*x^2)", "-1 < x < 1", "k > 0", normalize=True).fisher()
    assert not metric.expr.has(sp.Integral)
    total, second, fourth = (
        integrate.quad(lambda x, n=n: x**n * np.exp(3 * x * x), 0, 1)[0] for n in (0, 2, 4)
    )
    assert metric.to_numpy()(3)[0, 0] == pytest.approx(fourth / total - (second / total) ** 2, rel=1e-10)
