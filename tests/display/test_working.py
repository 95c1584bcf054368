"""A reader can rebuild the metric from what an explanation prints."""

import itertools

import mpmath
import numpy as np
import pytest
import sympy as sp
from corpora import CORPUS, derived

import jeffreys_sym as js
from jeffreys_sym.display.singularities import REMOVABLE
from jeffreys_sym.steps import Label, Mean

F = js.families
QUICK = ["normal", "student-t", "weibull", "laplace", "kumaraswamy", "binomial", "bivariate-normal"]


def printed(formula):
    return [equation for step in formula.explain().steps for equation in step.equations]


def rebuilt(metric, point):
    """The entries from the printed means and constants alone, with no use of the printed metric."""
    values = dict(zip(metric.symbols, map(sp.nsimplify, point), strict=True))
    known, entries = {}, {}
    for left, right in printed(metric):
        if isinstance(left, Label) and left.args[0].name == "g":
            entries[left.args[2:]] = right.xreplace(known).xreplace(known)
        elif isinstance(left, Mean | Label):
            known[left] = right
    return {pair: entry if entry.has(Mean) else float(entry.subs(values)) for pair, entry in entries.items()}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in CORPUS],
)
def test_the_printed_means_give_the_reference_metric(name):
    law, metric = CORPUS[name], derived(name, "fisher")
    if not metric.closed_form or any(step.title == "Case" for step in metric.explain().steps):
        pytest.skip("the entries are open, or are given by cases")
    entries, size = rebuilt(metric, law["points"][0] + law["known_values"]), len(law["points"][0])
    pairs = list(itertools.combinations_with_replacement(range(size), 2))
    found = [entries[metric.symbols[i], metric.symbols[k]] for i, k in pairs]
    assert found == pytest.approx([law["fisher"][0][i][k] for i, k in pairs], rel=1e-9, abs=1e-11)


def test_the_printed_means_are_those_of_the_printed_density():
    metric = F.student_t.fisher()
    mu, sigma, nu = metric.symbols
    (z, standard), (_, density), *others = printed(metric)[1:]
    assert sp.simplify(standard * sigma + mu).is_Symbol
    means = [(left.args[0], right) for left, right in others if isinstance(left, Mean)]
    assert len(means) == 8 and not any(sp.Tuple(*mean).has(mu, sigma) for mean in means)
    for integrand, value in means:
        function = sp.lambdify(z, (integrand * density).subs(nu, 5), "mpmath")
        assert float(mpmath.quad(function, [-mpmath.inf, 0, mpmath.inf])) == pytest.approx(
            float(value.subs(nu, 5)), abs=1e-10
        )


def test_an_atom_enters_with_its_probability_and_its_score():
    metric = F.exponential.censored(high="c").fisher()
    assert list(rebuilt(metric, [0.7, 2]).values()) == pytest.approx([(1 - np.exp(-1.4)) / 0.49])


def test_open_means_stay_in_the_entries_and_are_said_to_be_open():
    metric = F.skew_normal.fisher()
    assert (
        len({mean for entry in rebuilt(metric, [0, 1, 2]).values() for mean in sp.S(entry).atoms(Mean)}) == 3
    )
    assert "No closed form" in " ".join(str(metric.explain()).split())


def test_formulas_hold_symbols_and_not_words():
    names = {
        atom.name
        for pair in printed(F.gamma.kl()) + printed(F.gamma.fisher())
        for side in pair
        if side is not None
        for atom in side.atoms(sp.Symbol, sp.core.function.AppliedUndef)
    }
    assert "z" in names and not names & {"weight", "score", "centre"}


def test_removable_singularities_are_named_with_their_limits():
    steps = [step for step in F.kumaraswamy.fisher().explain().steps if step.title == REMOVABLE]
    assert sorted(step.inline[1] for step in steps) == [1, 2]
    # At b = 1 the law is a power function, whose information for a is 1/a².
    (at_one,) = (step.equations[0][1] for step in steps if step.inline[1] == 1)
    assert at_one[0, 0] == F.kumaraswamy.fisher().symbols[0] ** -2


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("(exp(a) - 1)/a", 1),
        ("sqrt(exp(a) - 1 - a)/abs(a)", 1),
        ("exp(a)/a", 0),
        ("abs(a)/a", 0),
        ("a/(1 + a^2)", 0),
    ],
)
def test_a_pole_or_a_jump_is_not_called_removable(text, count):
    assert [step.title for step in js.Formula(text, "a real").explain().steps].count(REMOVABLE) == count


def test_a_long_explanation_folds_its_working_but_not_its_result():
    assert "<details>" not in F.poisson.fisher().explain()._repr_markdown_()
    folded = F.student_t.prior().explain()._repr_markdown_()
    assert folded.count("<details>") == folded.count("</details>") > 3
    assert r"\propto" in folded.rpartition("</details>")[2]


def test_an_invariance_check_does_not_repeat_the_derivation():
    assert not any(isinstance(left, Mean) for left, _ in printed(F.gamma.check_invariance("s = 1/beta")))
