"""A derivation in a terminal, a notebook and an appendix."""

import pickle

import sympy as sp

from jeffreys_sym.display.explanations import Explanation
from jeffreys_sym.steps import Step

x, s = sp.symbols("x sigma", positive=True)
STEPS = [
    Step(
        "The law",
        "100% of x_1 lies where {0}.",
        ((None, sp.exp(-x / s) / s),),
        (sp.Gt(x, 0, evaluate=False),),
    ),
    Step("The metric", equations=((sp.Symbol("g"), sp.ImmutableMatrix([[s**-2, 0], [0, 1]])),)),
    Step("The prior", equations=((sp.Function("pi")(s), 1 / s),)),
]


def test_terminal():
    text = str(Explanation(iter(STEPS)))
    assert "1. The law\n  100% of x_1 lies where x > 0." in text
    assert (
        "pi(sigma) is proportional to 1/sigma" in text and "g = [[sigma**(-2), 0],\n         [0, 1]]" in text
    )


def test_text_stays_text():
    explanation = Explanation(STEPS)
    assert r"100\% of x\_1 lies where $x > 0$." in explanation.latex()
    assert "x&#95;1" in explanation._repr_markdown_()
    assert r"$$\pi(\sigma) \propto \frac{1}{\sigma}$$" in explanation._repr_markdown_()


def test_the_users_symbols_are_put_in_and_ranges_survive():
    mine = {x: sp.Dummy("x", positive=True), s: sp.Symbol("σ")}
    explanation = Explanation(STEPS, mine)
    assert explanation.steps[2].equations[0][1] == 1 / mine[s]
    assert "x > 0" in str(explanation)


def test_an_appendix_writes_powers_of_ten():
    step = Step("Check", "It agrees to 2e-09 at k2e-3.")
    assert r"to $2 \times 10^{-9}$ at k2e-3." in Explanation([step]).latex()


def test_pickle():
    assert str(pickle.loads(pickle.dumps(Explanation(STEPS)))) == str(Explanation(STEPS))
