"""Formulas as people type them. Expected values are built with SymPy's own operators."""

import json
from pathlib import Path

import pytest
import sympy as sp
from sympy import Rational, exp, gamma, log, pi, sqrt

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import Scope, read_declaration, read_expression

CORPUS = Path(__file__).parents[1] / "corpus"
ROWS = [row for name in ("laws", "priors") for row in json.loads((CORPUS / f"{name}.json").read_text())]
SYMBOLS = sp.symbols("x k n p a b m mu sigma sigma2 alpha beta theta lambda nu x_0 rate", positive=True)
x, k, n, p, a, b, m, mu, sigma, sigma2, alpha, beta, theta, lam, nu, x0, rate = SYMBOLS
SCOPE = Scope.of(SYMBOLS)
NORMAL = exp(-((x - mu) ** 2) / (2 * sigma**2)) / sqrt(2 * pi * sigma**2)
GAMMA = beta**alpha * x ** (alpha - 1) * exp(-beta * x) / gamma(alpha)
BINOMIAL = sp.binomial(n, k) * p**k * (1 - p) ** (n - k)
SPLIT = sp.Piecewise((a, x < mu), (b, True))


def read(text, scope=SCOPE, **options):
    return read_expression(text, scope, **options)[0]


def agree(one, other):
    symbols = sorted(one.free_symbols | other.free_symbols, key=str)
    for step in (3, -1):
        point = {s: Rational(41 + step * i, 97) for i, s in enumerate(symbols)}
        values = [complex(side.subs(point).evalf(20)) for side in (one, other)]
        if values[0] != pytest.approx(values[1], rel=1e-13):
            return False
    return True


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_corpus_reads_as_python_would(row):
    found = read_declaration(row["density"], row["support"], row["params"], row["known"])
    (density,) = found.readings
    expected = sp.sympify(row["density"], dict(found.scope.symbols))
    assert density == expected or agree(density, expected)
    assert len(found.params.symbols) == len(row["points"][0])
    if "prior" in row:
        assert read(row["prior"], found.scope, new_names=True).free_symbols & set(found.params.symbols)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lambda*exp(-lambda*x)", lam * exp(-lam * x)),
        ("lambda_*math.exp(-lambda_*x)", lam * exp(-lam * x)),
        ("λe^(-λx)", lam * exp(-lam * x)),
        (r"$\lambda\mathrm{e}^{-\lambda x}$", lam * exp(-lam * x)),
        ("choose(n,k)*p^k*(1-p)^(n-k)", BINOMIAL),
        ("C(n,k) p^k(1-p)^(n-k)", BINOMIAL),
        (r"\binom nk p^k(1-p)^{n-k}", BINOMIAL),
        (r"{n \choose k} p^k \left(1-p\right)^{n-k}", BINOMIAL),
        ("n!/(k!(n-k)!)·pᵏ(1−p)ⁿ⁻ᵏ", BINOMIAL),
        ("x^(a-1)*(1-x)^(b-1)/beta(a,b)", x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b)),
        ("np.exp(-np.abs(x-m)/b)/(2*b)", exp(-abs(x - m) / b) / (2 * b)),
        ("e^(-|x-m|/b)/(2b)", exp(-abs(x - m) / b) / (2 * b)),
        (r"\frac1{2b}\exp\left\{-\frac{\left|x-m\right|}b\right\}", exp(-abs(x - m) / b) / (2 * b)),
        ("||x-1|-|m||", abs(abs(x - 1) - m)),
        ("0.5*exp(-0.5*x**2/sigma2)", exp(-(x**2) / (2 * sigma2)) / 2),
        ("Exp[-x/b] x^(a-1)/(Gamma[a] b^a)", exp(-x / b) * x ** (a - 1) / (gamma(a) * b**a)),
        ("E^(-mu) mu^k/k!", exp(-mu) * mu**k / sp.factorial(k)),
        (r"\frac{\mu^ke^{-\mu}}{k!}", exp(-mu) * mu**k / sp.factorial(k)),
        ("theta(1-theta)^(x-1)", theta * (1 - theta) ** (x - 1)),
        ("exp(−(x−μ)²/(2σ²))/√(2πσ²)", NORMAL),
        ("exp(−½((x−µ)/𝜎)²)/(σ√(2π))", NORMAL),
        (r"\frac{1}{\sqrt{2\pi}\sigma}e^{-\frac12\bigl(\frac{x-\mu}{\sigma}\bigr)^2}", NORMAL),
        ("dnorm(x, mu, sigma)", NORMAL),
        ("phi((x-mu)/sigma)/sigma", NORMAL),
        ("β^α·x^(α−1)·e^(−βx)/Γ(α)", GAMMA),
        ("beta^alpha*x^(alpha-1)*exp(-beta x)/gamma(alpha)", GAMMA),
        ("exp(alpha*log(beta) + (alpha-1)*ln(x) - beta*x - lgamma(alpha))", GAMMA),
        ("x₀ + x0 + x_{0}", 3 * x0),
        ("e^-λλ^k", exp(-lam) * lam**k),
        ("stats.norm.pdf(x, mu, sigma)", NORMAL),
        (r"a\mathbf{1}_{x < \mu} + b 1_{x \ge \mu}", SPLIT),
        (r"\log_{10} x", log(x) / log(10)),
        ("rate*x", rate * x),
        ("abx^2", a * b * x**2),
        ("xexp(-x)", x * exp(-x)),
        ("-x^2", -(x**2)),
        ("2^-x^2", 2 ** -(x**2)),
        ("a^b^p", a ** (b**p)),
        ("a/b/p", a / (b * p)),
        ("a/b*p", a * p / b),
        ("a/-b - -p", p - a / b),
        ("x^2a", x**2 * a),
        ("1e-3x + 2.e1", x / 1000 + 20),
        (r"\sin^2 x + \cos^2(a) + \log x", sp.sin(x) ** 2 + sp.cos(a) ** 2 + log(x)),
        ("log(x)^2", log(x) ** 2),
        (r"\sqrt[3]{x} \sqrt2 \pi", x ** Rational(1, 3) * sqrt(2) * pi),
        (r"I_0(x) + K_\nu(x) + I₁(x)", sp.besseli(0, x) + sp.besselk(nu, x) + sp.besseli(1, x)),
        ("besselK(x, nu) + BesselK[nu, x] + kv(nu, x)", 3 * sp.besselk(nu, x)),
        (r"Log[2, x] + log(x, 2) + \log_2(x) + log2(x)", 4 * log(x) / log(2)),
        (r"trigamma(x) + \psi_1(x) + ψ'(x) + psigamma(x, 1)", 4 * sp.polygamma(1, x)),
        (r"\gamma(a, x) + 2\Gamma(a, x)", sp.lowergamma(a, x) + 2 * sp.uppergamma(a, x)),
        ("Phi(x) + pnorm(x)", sp.erfc(-x / sqrt(2))),
        ("expit(logit(p)) + expm1(log1p(x)) + sech(x)", p + x + 1 / sp.cosh(x)),
        ("rf(a, k) + ⌊9x⌋", gamma(a + k) / gamma(a) + sp.floor(9 * x)),
        ("ifelse(x < mu, a, b)", SPLIT),
        ("np.where(x >= mu, b, a)", SPLIT),
        ("a if x < mu else b", SPLIT),
        ("a*(x < mu) + b*I(x >= mu)", SPLIT),
        ("Piecewise[{{a, x < mu}}, b]", SPLIT),
        ("Piecewise((a, And(x > 0, x < mu)), (b, True))", SPLIT),
        (r"\begin{cases} a, & \text{if } x < \mu \\ b & \text{otherwise} \end{cases}", SPLIT),
    ],
)
def test_spelling(text, expected):
    assert agree(read(text), expected)


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("x^2/2sigma^2", "(x^2/2)*sigma^2", "x^2/(2sigma^2)"),
        ("1/2 x", "(1/2)*x", "1/(2 x)"),
        ("x/ab", "(x/a)*b", "x/(ab)"),
        ("n!/k!(n-k)!", "(n!/k!)*(n-k)!", "n!/(k!(n-k)!)"),
        ("e^-λx", "e^(-λ*x)", "e^(-λ)*x"),
        ("e^2x", "e^(2*x)", "e^(2)*x"),
        ("a^bx", "a^(b*x)", "a^(b)*x"),
        ("√2π", "√(2*π)", "√(2)*π"),
        ("log x/b", "log(x/b)", "log(x)/b"),
        ("e^-x^2/2", "e^(-x^2)/2", "e^(-x^2/2)"),
        ("e^-a x", "e^(-a*x)", "e^(-a)*x"),
        ("x^1/2", "x^(1)/2", "x^(1/2)"),
        ("cos 2x", "cos(2*x)", "cos(2)*x"),
    ],
)
def test_ambiguity_shows_both_readings(text, one, other):
    with pytest.raises(InputError, match="ambiguous") as caught:
        read(text)
    assert one in str(caught.value) and other in str(caught.value)


def test_a_word_with_two_splits_is_ambiguous():
    with pytest.raises(InputError, match=r"ab\*c or a\*bc"):
        read("abc", Scope.of(sp.symbols("a ab bc c")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + sigam", "'sigam' at column 5.*Did you mean 'sigma'"),
        ("mu0", "Undeclared name 'mu0'"),
        ("sigmaa", "Did you mean 'sigma'"),
        ("expp(x)", "Did you mean 'exp'"),
        ("exp(x", "Close the open bracket"),
        ("exp(x]", "does not match"),
        ("x + * 2", "column 5"),
        ("0,5*x", "comma"),
        ("(x-mu)2", "No operator"),
        ("exp(x, 2)", "takes 1"),
        ("sin^-1(x)", "ambiguous"),
        ("x/0", "division by zero"),
        ("x + oo", "infinite"),
        ("sqrt(-1)*x", "not real"),
        ("__import__('os')", "column 1"),
        ("", "empty"),
    ],
)
def test_error_names_the_cause(text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text)
    assert "\n" not in str(caught.value)


def test_a_declared_name_wins_over_a_constant():
    found = read_declaration("pi^k*(1-pi)^(1-k)*e/np.pi", "k in {0, 1}", "0 < pi < 1", "e > 0")
    k, own_pi, own_e = found.scope.symbols.values()
    assert found.readings == (own_pi**k * (1 - own_pi) ** (1 - k) * own_e / pi,)


def test_a_name_that_is_also_a_function_gives_both_readings():
    found = read_declaration("1/(pi gamma(1+(x/gamma)^2))", "x real", "gamma > 0", None)
    x, g = found.scope.symbols.values()
    assert found.readings == (1 / (pi * gamma(1 + x**2 / g**2)), 1 / (pi * g * (1 + x**2 / g**2)))
    with pytest.raises(InputError, match="ambiguous"):
        read("gamma(1+x)", found.scope)
    assert read("Gamma(1+x)", found.scope) == gamma(1 + x)


def test_the_greek_letter_gamma_is_never_the_gamma_function():
    text = r"f(x) = \frac{1}{\pi\gamma\left[1+\left(\frac{x-x_0}{\gamma}\right)^2\right]}"
    found = read_declaration(text, "x ∈ ℝ", r"x_0 \in \mathbb{R}, \gamma > 0", None)
    x, x0, g = found.scope.symbols.values()
    assert found.readings == (1 / (pi * g * (1 + (x - x0) ** 2 / g**2)),)


def test_factors_after_a_bracketed_divisor_give_both_readings():
    found = read_declaration("1/(2b) exp(-|x|/b)", "x real", "b > 0", None)
    x, b = found.scope.symbols.values()
    assert found.readings == (exp(-abs(x) / b) / (2 * b), exp(abs(x) / b) / (2 * b))


def test_a_divisor_after_an_unbracketed_exponent_gives_both_readings():
    found = read_declaration("e^-x/b/b", "x > 0", "b > 0", None)
    x, b = found.scope.symbols.values()
    assert found.readings == (exp(-x) / b**2, exp(-x / b) / b)


def test_piecewise_conditions_meet_the_ranges():
    assert read_declaration("ifelse(x >= 0, r*exp(-r*x), 0)", "x > 0", "r > 0", "").readings[0].is_Mul
    found = read_declaration("Piecewise((w, k == 0), (1-w, Eq(k, 1)))", "k in 0..1", "0 < w < 1", "")
    k, w = found.scope.symbols.values()
    assert [found.readings[0].subs(k, value) for value in (0, 1)] == [w, 1 - w]
