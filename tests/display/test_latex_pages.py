"""pdflatex compiles what we write, with amsmath and amssymb only, and nothing sticks out of the page."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import sympy as sp
from corpora import derived

import jeffreys_sym as js
from jeffreys_sym.arrays.outer_products import Gram, GramDeterminant
from jeffreys_sym.display.explanations import Explanation
from jeffreys_sym.display.latex.formulas import latex_formula
from jeffreys_sym.parsing import read_declaration, read_expression
from jeffreys_sym.steps import Step

pytestmark = pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")

CORPUS = Path(__file__).parents[1] / "corpus"
LAWS, PRIORS = (json.loads((CORPUS / f"{name}.json").read_text()) for name in ("laws", "priors"))


def overfull(folder, blocks):
    """Compile the blocks as an article, and return its overfull boxes."""
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    (folder / "page.tex").write_text("\n\n".join([preamble, *blocks, r"\end{document}"]), encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "page.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-1500:]
    return re.findall(r"Overfull \\hbox.*", done.stdout)


def displayed(formula):
    return f"Text.\\begin{{equation}}\n{formula}\n\\end{{equation}}"


def declared(row):
    return read_declaration(row["density"], row["support"], row["params"], row["known"])


def test_the_check_sees_an_overfull_line(tmp_path):
    assert overfull(tmp_path, [displayed("x + " * 40 + "x")])


def test_densities_and_published_priors_fit(tmp_path):
    blocks = [displayed(latex_formula(declared(row).readings[0])) for row in LAWS]
    for row in PRIORS:
        found = declared(row)
        prior = read_expression(row["prior"], found.scope, new_names=True)[0]
        left = sp.Function("pi")(*found.params.symbols)
        blocks.append(displayed(latex_formula(prior, left=left, relation="∝", equation=True)))
    assert overfull(tmp_path, blocks) == []


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, len(LAWS), 10))
def test_derived_results_fit_and_their_explanations_compile(first, tmp_path):
    results, explanations = [], []
    for row in LAWS[first : first + 10]:
        metric, prior = derived(row["name"], "fisher"), derived(row["name"], "prior")
        results += [displayed(r.latex(equation=whole)) for r in (metric, prior) for whole in (False, True)]
        explanations.append(prior.explain().latex())
    assert overfull(tmp_path, results + explanations) == []


def test_a_few_explanations_compile_and_fit(tmp_path):
    laws = js.families.student_t, js.families.skew_normal, js.families.normal.censored(low=0)
    assert overfull(tmp_path, [law.prior().explain().latex() for law in laws]) == []


def modelled(row):
    model = js.Model(row["density"], row["support"], row["params"], known=row["known"] or None)
    return getattr(model, row["then"][0])(**row["then"][1]) if "then" in row else model


@pytest.mark.slow
def test_derived_priors_of_every_rule_fit(tmp_path):
    priors = [modelled(row).prior(row["rule"], **row["options"]) for row in PRIORS]
    assert overfull(tmp_path, [displayed(prior.latex(equation=True)) for prior in priors]) == []
    assert overfull(tmp_path, [prior.explain().latex() for prior in priors]) == []


@pytest.mark.slow
@pytest.mark.parametrize("quantity", ["i1", "i2"])
def test_divergences_fit(quantity, tmp_path):
    # The corpus tests derive the same results, and share them through this cache.
    results = [derived(row["name"], quantity) for row in LAWS]
    assert overfull(tmp_path, [displayed(result.latex(equation=True)) for result in results]) == []


def test_a_regression_that_keeps_its_determinant_fits(tmp_path):
    mean = "exp(a + b*t + c*u + d*v)"
    known = "t real, u real, v real"
    law = js.Model(f"{mean}^y/(1 + {mean})", "y in 0..1", "a real, b real, c real, d real", known=known)
    prior = law.repeated(varying="t, u, v").prior()
    gradient = prior.log().grad()
    assert repr(gradient).count("Trace(") == len(repr(gradient).splitlines()) == 4
    assert overfull(tmp_path, [displayed(result.latex()) for result in (prior, gradient)]) == []


def test_long_lists_of_parameters_and_covariates_fit(tmp_path):
    i, n = sp.symbols("i n", integer=True)
    row = [sp.IndexedBase(f"dose{k}")[i] for k in range(14)]
    determinant = GramDeterminant(Gram.of([[1]], [row], [1] * 14, sp.Tuple(i, 1, n)))
    left = sp.Function("pi")(*sp.symbols("beta:40"))
    formula = latex_formula(sp.sqrt(determinant), left=left, equation=True)
    assert formula.count(r"\sum") == 1 and overfull(tmp_path, [displayed(formula)]) == []


def test_large_raw_expressions_fit(tmp_path):
    """Untidied Hessians are far longer than any result."""
    blocks = []
    for row in LAWS[5::16]:
        found = declared(row)
        hessian = sp.hessian(sp.log(found.readings[0]), found.params.symbols[:2])
        variable = found.support.ranges[0]
        mean = sp.Integral(hessian[0, 0], (variable.symbol, variable.low, variable.high))
        for expr in (hessian, mean, sp.sqrt(sp.Determinant(sp.ImmutableMatrix(hessian)))):
            blocks.append(displayed(latex_formula(expr, left=sp.Symbol("g"), equation=True)))
    assert overfull(tmp_path, blocks) == []


def test_any_name_compiles(tmp_path):
    names = [
        "a%b",
        "a_b_c",
        r"\input{x}",
        "$",
        "#&",
        "x^2",
        r"\hat{a}^{(1)}",
        r"\bar\theta_*'",
        "a^^5c",
        "~",
        "é",
        "ж",
        "率",
        "x_{",
        "Alpha",
        "θ_ε'",
        "a\nb",
    ]
    symbols = [sp.Symbol(name) for name in names]
    steps = [
        Step(name, f"{name} <|> ψ ≤ {{0}}", ((s, s**2),), (s,))
        for name, s in zip(names, symbols, strict=True)
    ]
    blocks = [displayed(latex_formula(sum(s**2 for s in symbols))), Explanation(steps).latex()]
    assert overfull(tmp_path, blocks) == []
