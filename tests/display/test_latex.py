"""LaTeX as the literature prints it."""

import random
import re

import pytest
import sympy as sp
from sympy import Rational, exp, oo, pi, polygamma, sqrt

import jeffreys_sym as js
from jeffreys_sym.arrays.outer_products import Gram, GramMatrix
from jeffreys_sym.display.latex.formulas import (
    formula_lines,
    latex,
    latex_formula,
    latex_ranges,
    system_lines,
)
from jeffreys_sym.functions.zeta import zeta_derivative
from jeffreys_sym.parsing import Scope, read_expression, read_ranges, write_text

a, b, p, x, alpha, beta, nu, sigma, gamma = sp.symbols("a b p x alpha beta nu sigma gamma", positive=True)
mu, i, n = sp.symbols("mu i n", real=True)
f = sp.Function("f", real=True)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (sqrt(alpha * polygamma(1, alpha) - 1) / beta, r"\frac{\sqrt{\alpha \psi_{1}(\alpha) - 1}}{\beta}"),
        (1 / sqrt(p * (1 - p)), r"\frac{1}{\sqrt{p (1 - p)}}"),
        (1 / sqrt(2 * pi * sigma**2), r"\frac{1}{\sqrt{2 \pi}\, \sigma}"),
        (sqrt(nu / (nu + 3)), r"\sqrt{\frac{\nu}{\nu + 3}}"),
        (1 - a - b, "1 - a - b"),
        (-x * (a - b) - 1, "x (b - a) - 1"),
        (x - mu, r"x - \mu"),
        (sp.Mul(-1, a - b, 1 / x), r"\frac{b - a}{x}"),
        (x ** ((a + 1) / 2), r"x^{(a + 1)/2}"),
        ((-a - b) ** 2 * (-a - x) ** 3, "(a + b)^{2} (-a - x)^{3}"),
        (p + x * (-a - b), "p - x (a + b)"),
        (a * (1 + x) ** (-a - 1), r"\frac{a}{(x + 1)^{a + 1}}"),
        (a / 2 - b * exp(x) / 2, r"\frac{a - b e^{x}}{2}"),
        (sp.ImmutableMatrix([[1 / a]]), r"\frac{1}{a}"),
        (-(a**2) / 3, r"-\frac{a^{2}}{3}"),
        (sp.Mul(-1, a + b, evaluate=False), "-(a + b)"),
        (sp.gamma((nu + 1) / 2), r"\Gamma\!\left(\frac{\nu + 1}{2}\right)"),
        (sp.beta(a, b) * polygamma(0, a) ** 2, r"\mathrm{B}(a, b)\, \psi(a)^{2}"),
        (gamma + sp.EulerGamma, r"\gamma + \gamma_{\mathrm{E}}"),
        (1 / (1 + exp(-x / b)), r"\frac{1}{1 + e^{-x/b}}"),
        (sp.Symbol("e") * exp(x), r"e \exp(x)"),
        (sp.Symbol("pi") / pi, r"\frac{\varpi}{\pi}"),
        (3 * 2**a, r"3 \cdot 2^{a}"),
        (x ** Rational(3, 2) * sp.log(x) ** 2, r"x^{3/2} \log^{2}(x)"),
        (sp.Symbol("sigma'") ** 2, r"{\sigma'}^{2}"),
        (sp.Symbol("rate") * sp.Symbol("shape"), r"\mathrm{rate}\, \mathrm{shape}"),
        (sp.Symbol("μ0'"), r"\mu_{0}'"),
        (sp.Symbol("log_rate"), r"\mathrm{log\_rate}"),
        (sp.Symbol(r"5%\input{x}"), r"\text{5\%\ensuremath{\backslash}input\{x\}}"),
        (sp.Symbol(r"\hat{a}") ** 2, r"\hat{a}^{2}"),
        (sp.Symbol(r"\tilde\theta_1"), r"\tilde\theta_{1}"),
        (sp.Symbol("a^*") ** 2, "{a^{*}}^{2}"),
        (sp.Symbol("a^{(1)}'"), r"a^{(1)\prime}"),
        (sp.Symbol("sigma^2_x"), r"\sigma_{x}^{2}"),
        (sp.Symbol(r"\hatb"), r"\text{\ensuremath{\backslash}hatb}"),
        (sp.Symbol(r"a^{\input}"), r"\text{a\^{}\{\ensuremath{\backslash}input\}}"),
        (sp.Symbol("a^^5c"), r"\text{a\^{}\^{}5c}"),
        (sp.Symbol("xbar") ** 2, r"\bar{x}^{2}"),
        (sp.Symbol("f1bar"), r"\bar{f}_{1}"),
        (sp.Symbol("thetahat'"), r"\hat{\theta}'"),
        (sp.Symbol("beta_tilde_0"), r"\tilde{\beta}_{0}"),
        (sp.Symbol("s_xy") / sp.Symbol("r_eq"), r"\frac{s_{xy}}{r_{\mathrm{eq}}}"),
        (sp.Symbol("lumbar"), r"\mathrm{lumbar}"),
        (polygamma(1, nu / 2 + Rational(1, 2)), r"\psi_{1}\!\left(\frac{\nu + 1}{2}\right)"),
        (sp.polylog(2, -a) ** 2, r"\operatorname{Li}_{2}(-a)^{2}"),
        (sp.factorial(2 * n) / sp.factorial(n) ** 2, r"\frac{(2 n)!}{(n!)^{2}}"),
        (2 * sqrt(a) / sqrt(b), r"2 \sqrt{\frac{a}{b}}"),
        (sqrt(a) * sqrt(1 / sp.beta(a, b)), r"\sqrt{\frac{a}{\mathrm{B}(a, b)}}"),
        (
            sqrt(a) * sqrt(polygamma(1, a) + polygamma(1, b) - polygamma(1, a + b)),
            r"\sqrt{a (\psi_{1}(a) + \psi_{1}(b) - \psi_{1}(a + b))}",
        ),
        ((2 * pi * a) ** Rational(-1, 4), r"\frac{1}{(2 \pi a)^{1/4}}"),
        (sp.log(a) * (exp(b) - 1), r"(e^{b} - 1) \log(a)"),
        (sp.Dummy("x") + x, r"\tilde{x} + x"),
        (f(nu).diff(nu) + f(x).diff(x, 2).subs(x, 2 * a), r"f'(\nu) + f''(2 a)"),
        (zeta_derivative(2, a, 1), r"\zeta''(a)"),
        (sp.Integral(x + a, (x, 0, oo)), r"\int_{0}^{\infty} (a + x)\, dx"),
        (
            sp.Sum(sp.IndexedBase(x)[i], (i, 1, n)) ** 2,
            r"\left(\sum_{i=1}^{n} x_{i}\right)^{2}",
        ),
    ],
)
def test_printed_form(expr, expected):
    assert latex(expr) == expected


@pytest.mark.parametrize(
    "expr",
    [
        a - b * (1 - p) / (2 * x) - sqrt(2) * sqrt(a) / (4 * sqrt(pi * b)),
        exp(-((x - mu) ** 2) / (2 * sigma**2)) / sqrt(2 * pi * sigma**2),
        (1 + x**2 / nu) ** (-(nu + 1) / 2) * sp.gamma(nu / 2 + 1) / sqrt(nu + 3),
        (a / 2 - b / 2) ** 2 * (a / 3 + Rational(1, 3)) * 2 ** (1 - a) / b**p,
        sp.factorial(a + 1) ** 2 * sp.besselk(a / 2, x) ** 2 - sp.log(x) ** 3 * (x**a) ** (1 / b),
        -sqrt(3) * (a - 1) * exp(-a / (2 * b)) * sqrt(1 / a + polygamma(1, a) - 1 / (a + b) ** 2) / 6,
    ],
)
def test_the_parser_reads_the_same_value_back(expr):
    scope = Scope.of(expr.free_symbols)
    point = {symbol: Rational(k + 3, 7) for k, symbol in enumerate(sorted(expr.free_symbols, key=str))}
    back = read_expression(latex(expr), scope)[0]
    assert float(back.subs(point)) == pytest.approx(float(expr.subs(point)), rel=1e-13)


def test_products_of_roots_keep_their_value():
    bases = [sp.S(2), sp.S(6), pi, a, b, a + b, 1 / sp.gamma(a), 1 / a + b / (a + 1) + 1 / (b + a**2) ** 2]
    powers = [Rational(k, 4) for k in (-4, -2, -2, -1, 1, 2, 2, 3, 4)]
    generator, point = random.Random(0), {a: Rational(3, 7), b: Rational(9, 5)}
    for _ in range(60):
        factors = [base ** generator.choice(powers) for base in generator.sample(bases, 4)]
        expr = sp.Mul(Rational(generator.choice([-3, 1, 2]), generator.choice([1, 2, 12])), *factors)
        back = read_expression(latex(expr), Scope.of([a, b]))[0]
        assert float(back.subs(point)) == pytest.approx(float(expr.subs(point)), rel=1e-13), expr


def test_names_cover_primes_too():
    assert latex(a * sp.Symbol("a'"), names={a: r"\hat\theta"}) == r"\hat\theta {\hat\theta}'"


def test_ranges():
    domain = read_ranges("mu real, 0 <= p < 1, k in 0..oo, mu + p < 2", Scope())[0]
    assert latex_ranges(domain).split(r",\quad ") == [
        r"\mu \in \mathbb{R}",
        r"0 \leq p < 1",
        r"k \in \{0, 1, \dots\}",
        r"2 - \mu - p > 0",
    ]


def test_equation_with_conditions():
    options = {"left": sp.Function("pi")(a, b), "relation": "∝", "conditions": a > 2}
    assert latex_formula(1 / b, **options) == r"\frac{1}{b}"
    assert latex_formula(1 / b, equation=True, **options) == r"\pi(a, b) \propto \frac{1}{b},\quad a > 2"


def test_conditions_that_the_cases_show_are_not_repeated():
    cases = sp.Piecewise((a, sp.Eq(a, b)), (oo, True))
    assert latex_formula(cases, conditions=sp.Eq(a, b), equation=True).endswith(r"\end{cases}")
    assert latex_formula(cases, conditions=sp.Eq(b, a), equation=True).endswith(r"\end{cases}")
    assert latex_formula(cases, conditions=a > 2, equation=True).endswith("a > 2")


def test_an_equation_states_the_convention_for_elliptic_integrals():
    assert "square of its modulus" in latex_formula(sp.elliptic_k(p), equation=True)


def test_matrix_algebra_is_written_on_one_line_and_not_evaluated():
    matrix = sp.ImmutableMatrix([[a, 1], [1, b]])
    trace = sp.Trace(sp.MatMul(sp.Inverse(matrix), matrix))
    text, tex = "Matrix([[a, 1], [1, b]])", latex(matrix)
    assert write_text(sp.Determinant(matrix)) == f"Determinant({text})"
    assert write_text(trace) == f"Trace({text}**(-1)*{text})"
    assert latex(trace) == rf"\operatorname{{tr}}\!\left({tex}^{{-1}} {tex}\right)"


def test_names_are_lettered_as_they_are_met_and_take_an_index():
    part = exp(a + b * sp.IndexedBase(x)[i] + p * sp.IndexedBase(x)[i] ** 2) + 1
    other = polygamma(1, a) - polygamma(1, a + b)
    short = latex_formula(sqrt(other) + sp.Sum(sp.log(part) / part, (i, 1, n)) / other, abbreviate=True)
    first, *definitions = short.split(r"\\")
    assert first.index("A") < first.index("C") and "_{i}" in first and "(i)" not in first
    assert r"\text{where } A" in definitions[0] and r"\qquad C" in definitions[1]


def test_abbreviation_names_what_repeats():
    part = polygamma(1, a) - polygamma(1, a + b)
    expr = sqrt(part) + x / part
    assert "where" not in latex_formula(expr)
    short = latex_formula(expr, abbreviate=True)
    assert r"\text{where } A = \psi_{1}(a) - \psi_{1}(a + b)" in short and short.count(r"\psi") == 2


def test_bessel_functions_are_told_from_the_divergences():
    assert "Bessel" in latex_formula(sp.besseli(1, a), left=sp.Symbol("I_1"), equation=True)
    assert "Bessel" not in latex_formula(sp.besseli(1, a), left=sp.Symbol("g"), equation=True)


def random_formula(generator, depth):
    if depth == 0:
        return generator.choice([a, b, x, a * b, x**2]) * Rational(generator.choice([1, 1, 3]), 2)
    first, second, third = (random_formula(generator, depth - 1) for _ in range(3))
    return generator.choice(
        [
            first * second / third,
            sp.Mul(-first - second, third - first),
            (first + second - third) / 2,
            sqrt(1 + first**2) / sqrt(2 + second**2),
            (1 + first**2) ** (-a - 1) - second,
            exp(-1 / (1 + first**2)) * (first + third),
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_named_and_broken_formulas_read_back_to_their_value(seed):
    expr = random_formula(random.Random(seed), 3)
    text = " ".join(formula_lines(expr, left=sp.Symbol("Z"), equation=True, abbreviate=True))
    text = re.sub(r"\\qquad|\\text\{where \}|\{\}", " ", text)
    pieces = re.split(r"([A-Z])(?:_\{(\d+)\})? = ", text)
    names = [sp.Symbol(letter + (n or "")) for letter, n in zip(pieces[1::3], pieces[2::3], strict=True)]
    scope = Scope.of([a, b, x, *names])
    waiting = {name: read_expression(tex, scope)[0] for name, tex in zip(names, pieces[3::3], strict=True)}
    values = {a: sp.Float(0.43, 30), b: sp.Float(1.8, 30), x: sp.Float(0.7, 30)}
    for _ in names:
        values |= {name: e.xreplace(values) for name, e in waiting.items() if e.free_symbols <= set(values)}
    assert float(values[names[0]]) == pytest.approx(float(expr.xreplace(values)), rel=1e-13)


def test_equations_displayed_together_share_their_names():
    part = sum(polygamma(1, a + k * b) for k in range(7))
    lines = system_lines([(sp.Symbol("u"), "=", sqrt(part)), (sp.Symbol("v"), "=", 1 / part)])
    assert lines[:2] == [r"u = \sqrt{A}", r"v = \frac{1}{A}"] and " ".join(lines).count("where") == 1


def test_a_long_root_is_broken_over_lines_and_not_named():
    radicand = sum(polygamma(1, a + k * b) for k in range(7))
    text = latex_formula(sqrt(radicand) / sigma)
    assert "where" not in text and r"\frac{1}{\sigma} \bigl[" in text and r"\bigr]^{1/2}" in text


def test_fractions_in_a_matrix_and_under_a_root_keep_display_size():
    assert r"\displaystyle \frac{1}{a} & 0" in latex(sp.ImmutableMatrix([[1 / a, 0], [0, b]]))
    assert r"\sqrt{\displaystyle " in latex(x / sqrt(1 + a / b))
    assert latex(sqrt(1 + a / b) / x) == r"\frac{1}{x} \sqrt{1 + \frac{a}{b}}"


def test_two_bounds_make_a_chain():
    text = latex_formula(mu, conditions=(mu > -1) & (mu <= 1) & (n > 2), equation=True)
    assert text == r"\mu,\quad -1 < \mu \leq 1,\quad n > 2"


def test_a_special_function_takes_its_notation_from_its_family():
    expr = read_expression("a*hyp2f1(a, b, p, -x)", Scope.of([a, b, p, x]))[0]
    assert latex(expr) == r"a\, {}_{2}F_{1}(a, b; p; -x)"


T, U = sp.IndexedBase("t")[i], sp.IndexedBase("u")[i]


def test_a_regression_is_printed_as_outer_products_while_it_is_one():
    def summed(weights, slopes):
        gram = Gram.of(weights, slopes, [1] * len(slopes[0]), sp.Tuple(i, 1, n))
        return GramMatrix.of(gram.entries().tolist(), gram)

    matrix = summed([[exp(a * T) / b]], [[1, T, U]])
    assert r"\sum_{i=1}^{n} e^{a t_{i}} (1, t_{i}, u_{i})^{\top} (1, t_{i}, u_{i})" in latex(matrix)
    assert "blockdiag" in latex(summed([[exp(a * T), 0], [0, 2]], [[1, T, U, 0], [0, 0, 0, 1]]))
    assert "pmatrix" in latex(matrix.xreplace({T: U}))


def test_a_wide_matrix_is_listed_by_entries():
    entry = sum(polygamma(1, a + k * b) for k in range(4))
    matrix = sp.Matrix([[entry, 1 / a, 0], [1 / a, entry / b, 0], [0, 0, 2]])
    listed = latex_formula(matrix, left=sp.Symbol("g"), indices=(a, b, nu))
    assert r"g_{a b} = \frac{1}{a}" in listed and r"g_{\nu \nu} = 2" in listed
    assert "g_{b a}" not in listed and "symmetric; the other entries are 0" in listed


def test_a_name_for_a_part_of_one_row_has_its_index():
    text = js.families.normal.censored(low=0).regression(mu="X @ beta").prior().latex(abbreviate=True)
    of_rows = re.findall(r"qquad ([A-Z])(_\{i\})? = [^\n]*\(X \\beta\)_\{i\}", text)
    assert any(index for _, index in of_rows)
    assert all(index or rf"{name} = \frac{{1}}{{\sigma^{{2}}}} \sum" in text for name, index in of_rows)


def test_the_logistic_prior_is_a_determinant_with_its_weights_beside_it():
    text = js.families.bernoulli.regression(p="expit(X @ beta)").prior().latex()
    assert r"\left|X^{\top} \mathbf{W} X\right|^{1/2}" in text
    assert r"w_{i} = \frac{e^{(X \beta)_{i}}}{(1 + e^{(X \beta)_{i}})^{2}}" in text
