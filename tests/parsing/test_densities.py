"""R's and SciPy's names for densities, against SciPy and R themselves."""

import shutil
import subprocess

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from jeffreys_sym import InputError, Model
from jeffreys_sym import families as F
from jeffreys_sym.parsing import Scope, read_expression
from jeffreys_sym.parsing.densities import IN_R, IN_SCIPY

SHAPES = {
    "triang": [0.3],
    "genextreme": [0.4],
    "genpareto": [-0.4],
    "bernoulli": [0.3],
    "binom": [4, 0.3],
    "betabinom": [4, 1.5, 2.5],
    "geom": [0.3],
    "nbinom": [2.5, 0.3],
    "hypergeom": [9, 5, 6],
    "logser": [0.3],
    "erlang": [3],
}
R_CALLS = [
    *("norm(X)", "norm(X, 1, 2)", "norm(sd=2, X, 0.5)", "lnorm(X, 0.2, 0.7)", "lnorm(X, sdlog=2)"),
    *("cauchy(X, 1, 2)", "logis(X)", "logis(X, scale=2, location=1)", "t(X, 3.5)", "t(X, df=1)"),
    *("unif(X)", "unif(X, -1, 3)", "exp(X)", "exp(X, 2)", "gamma(X, 2.5)", "gamma(X, 2.5, 3)"),
    *(
        "gamma(X, 2.5, scale=3)",
        "gamma(X, rate=3, 2.5)",
        "chisq(X, 3)",
        "weibull(X, 1.5)",
        "weibull(X, 1.5, 2)",
    ),
    *("beta(X, 1.5, 2.5)", "f(X, 3, 5)", "binom(K, 4, 0.3)", "binom(K, prob=0.3, size=4)", "pois(K, 2.5)"),
    *("pois(K, lambda=1)", "geom(K, 0.3)", "nbinom(K, 2.5, 0.3)", "nbinom(K, size=2.5, mu=3)"),
]
POINTS, COUNTS = (-1.5, 0.25, 0.8, 2.1, 7.0), (-1, 0, 1, 3, 4, 7)
x, k = sp.Symbol("x", real=True), sp.Symbol("k", integer=True)


def values(text, points):
    """The call is read once for a symbol, and the symbol is then given each value."""
    formula = read_expression(text, Scope.of([x, k]))[0]
    return [float(formula.subs({x: point, k: point}).evalf()) for point in map(sp.nsimplify, points)]


@pytest.mark.parametrize("name", IN_SCIPY)
def test_scipy(name):
    law, formulas = getattr(stats, name), IN_SCIPY[name]
    assert formulas.arguments == (law.shapes or "")
    shapes = SHAPES.get(name, [1.5, 2.5][: law.numargs])
    variable, points, placing = ("k", COUNTS, [1]) if formulas.discrete else ("x", POINTS, [-0.5, 1.25])
    for method in ["pmf" if formulas.discrete else "pdf", *["cdf", "sf"] * bool(formulas.cdf)]:
        text = f"stats.{name}.{method}({', '.join(map(str, [variable, *shapes, *placing]))})"
        expected = getattr(law, method)(points, *shapes, *placing)
        np.testing.assert_allclose(values(text, points), expected, rtol=1e-9, atol=1e-14, err_msg=text)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r():
    calls = [letter + call for call in R_CALLS for letter in "dp"]
    calls += [f"p{call[:-1]}, lower.tail=FALSE)" for call in R_CALLS]
    calls += ["dhyper(K, 5, 4, 6)", "dchisq(X, 3, 1.5)", "stats::dt(X, 3, log=TRUE)", "pt(X, 3, log.p=T)"]
    assert all(any(f"d{name}(" in call for call in calls) for name in IN_R)
    script = f"X <- c{POINTS}; K <- c{COUNTS}\n"
    script += "".join(f'cat(sprintf("%.17g", {call}), "\\n")\n' for call in calls)
    done = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True)
    for call, line in zip(calls, done.stdout.splitlines(), strict=True):
        found = values(call.replace("X", "x").replace("K", "k"), COUNTS if "K" in call else POINTS)
        np.testing.assert_allclose(found, list(map(float, line.split())), rtol=1e-9, atol=1e-14, err_msg=call)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("scipy.stats.gamma.pdf(x, a=2.5, scale=3)", stats.gamma.pdf(0.7, 2.5, scale=3)),
        ("st.gamma(2.5, scale=3).logpdf(x)", stats.gamma.logpdf(0.7, 2.5, scale=3)),
        ("2*norm(1, 2).sf(x)^2", 2 * stats.norm.sf(0.7, 1, 2) ** 2),
        ("weibull_min.logcdf(x, c=2)", stats.weibull_min.logcdf(0.7, 2)),
        ("poisson.cdf(5*x, mu=2)", stats.poisson.cdf(3, 2)),
        ("stats.norm.ppf(0.5, 1, 2)", 1),
        ("normcdf(x, 1, 2)", stats.norm.cdf(0.7, 1, 2)),
        ("dgamma(-1, 2.5) + dpois(-1, 2) + pbeta(3, 2, 2)", 1),
    ],
)
def test_other_ways_to_call(text, expected):
    assert values(text, [0.7]) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ("dgamma(x, alpha, beta)", "gamma"),
        ("dweibull(x, k, lambda)", "weibull"),
        ("stats.beta.pdf(x, a, b)", "beta"),
        ("dbinom(k, n, p)", "binomial"),
        ("poisson.pmf(k, lambda)", "poisson"),
        ("dnbinom(k, r, p)", "negative_binomial"),
    ],
)
def test_a_name_is_only_a_spelling(text, family):
    law = F[family]
    assert Model(text, str(law.support), str(law.params), known=str(law.known) or None) == law


def test_a_density_is_0_outside_its_own_support():
    law = Model("w*dunif(x, 0, 2) + (1-w)*dexp(x - 1)", "x > 0", "0 < w < 1")
    assert law.expect("x").to_numpy()(0.3) == pytest.approx(0.3 + 0.7 * 2)


def test_a_product_that_looks_like_a_call_stays_a_product():
    assert Model("pexp(-p*x)", "x > 0", "p > 0") == Model("p*exp(-p*x)", "x > 0", "p > 0")
    scope = Scope.of(sp.symbols("p t", positive=True))
    assert str(read_expression("pt(1 + t) + pgamma(t)", scope)[0]) == "p*t*(t + 1) + p*gamma(t)"
    with pytest.raises(InputError, match="ambiguous"):
        read_expression("pexp(t)", scope)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dgamma(x)", "takes x, shape, rate; or x, shape, scale"),
        ("dgamma(x, s, rate=1, scale=1)", "takes x, shape"),
        ("dt(x, s, ncp=1)", "takes x, df"),
        ("expon.pdf(x, s, loc=0)", "takes x, loc, scale"),
        ("gamma.pdf(x, s, rate=2)", "takes x, a, loc, scale"),
        ("dnorm(x, 0, -s)", "sd of dnorm is not positive"),
        ("poisson.pdf(x, s)", "poisson.pmf"),
        ("dweibul(x, s)", "'dweibull'"),
        ("stats.kappa4.pdf(x, s, s)", "write out its formula"),
        ("skewnorm.cdf(x, s)", "no formula"),
        ("Normal(0, s)", r"dnorm\(x, ...\)"),
        ("Poisson(s)", r"poisson.pmf\(x, ...\)"),
        ("Product(s, (j, 1, 3))", "exp.Sum.log"),
        ("dgamma(x, 10^9)", "past the limit"),
    ],
)
def test_bad_calls(text, message):
    with pytest.raises(InputError, match=message):
        Model(text, "x > 0", "s > 0")
