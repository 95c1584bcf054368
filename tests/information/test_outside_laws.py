"""The laws of SciPy, VGAM and the journals: right, closed where they can be, and otherwise in few integrals."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from corpora import OUTSIDE, declared, told
from scipy import integrate, stats

import jeffreys_sym as js
from jeffreys_sym import families
from jeffreys_sym.calculus.check import open_integrals_in
from jeffreys_sym.priors.singular import has_independent_scores

# One law for each mechanism. The others are swept with `-m slow`.
QUICK = {
    "mccullagh89", "leipnik", "felix", "genpoisson0", "zipfian", "foldcauchy", "crystalball", "dweibull/c1",
    "pearson3/edge", "exponweib", "rice", "nbinom", "mix2exp", "zinegbinomial", "geninvgauss",
}  # fmt: skip
# The journals' laws take the longest, so most are left to benchmarks/outside.py.
SWEPT = [
    name for name, law in OUTSIDE.items() if law["family_of"] != "journals" or name == "Kumaraswamy-Weibull"
]
CLOSED_TOO = {"leipnik", "crystalball", "kappa4"}


@cache
def model(name):
    return declared(OUTSIDE[name])


def integrals_of(formula):
    return open_integrals_in(list(formula.expr) if formula.expr.is_Matrix else [formula.expr])


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in SWEPT]
)
def test_the_metric_and_the_entropy(name):
    law, metric, entropy = OUTSIDE[name], model(name).fisher(), model(name).entropy()
    point, tolerance = (*law["point"], *law["known_values"]), max(law["tolerance"], 1e-8)
    scale = np.sqrt(np.outer(np.diag(law["fisher"]), np.diag(law["fisher"])))
    np.testing.assert_allclose(
        metric.to_numpy()(*point) / scale, law["fisher"] / scale, rtol=0, atol=tolerance
    )
    assert entropy.to_numpy()(*point) == pytest.approx(law["entropy"], rel=tolerance, abs=tolerance)
    assert metric.closed_form or not (law.get("closed") or name in CLOSED_TOO)


@pytest.mark.parametrize(
    ("name", "count", "inside"),
    [("skewnorm", 3, "a"), ("rice", 1, "b"), ("nbinom", 1, "n p"), ("exponweib", 3, "a")],
)
def test_an_open_result_holds_few_integrals_with_no_location_or_scale(name, count, inside):
    for formula, most in ((model(name).fisher(), count), (model(name).entropy(), 1)):
        integrals = integrals_of(formula)
        assert 0 < len(integrals) <= most
        assert {s.name for own in integrals for s in own.free_symbols} <= set(inside.split())


@pytest.mark.parametrize("quantity", ["i1", "i2", "kl"])
def test_an_open_divergence_depends_on_ratios_alone(quantity):
    formula = getattr(families.logistic, quantity)()
    (integral,) = integrals_of(formula)
    m, s, other_m, other_s = formula.symbols
    moved = {m: 3 * m + 2, s: 3 * s, other_m: 3 * other_m + 2, other_s: 3 * other_s}
    point = dict(zip((*formula.symbols, *integral.variables), (0.3, 1.2, -0.4, 0.7, 0.9), strict=True))
    values = [float(own.xreplace(point)) for own in (integral.function, integral.function.xreplace(moved))]
    assert values[0] == pytest.approx(values[1])


def test_an_entry_that_is_zero_by_symmetry():
    assert model("slash").fisher().expr[0, 1] == 0


def test_an_open_integrand_keeps_the_sums_that_were_declared():
    for integral in integrals_of(model("exponweib").fisher()):
        (u,) = integral.variables
        assert integral.has(1 - sp.exp(-u)) and not integral.has(sp.exp(u))


def test_watsons_law_closes():
    metric = js.Model("exp(k*x^2)", "-1 < x < 1", "k > 0", normalize=True).fisher()
    total, second, fourth = (
        integrate.quad(lambda x, n=n: x**n * np.exp(1.3 * x * x), -1, 1)[0] for n in (0, 2, 4)
    )
    assert metric.closed_form
    assert metric.to_numpy()(1.3) == pytest.approx(fourth / total - (second / total) ** 2)


def test_the_entropy_of_the_folded_cauchy_law_closes():
    assert model("foldcauchy").entropy().closed_form


@pytest.mark.parametrize("quantity", ["i1", "i2"])
def test_the_invariants_of_the_transmuted_exponential_law_close(quantity):
    law = js.Model("exp(-x)*(1 - t + 2*t*exp(-x))", "x > 0", "0 < t < 1")
    gap = {"i1": lambda p, q: (p**0.5 - q**0.5) ** 2, "i2": lambda p, q: (p - q) * np.log(p / q)}[quantity]
    found = getattr(law, quantity)()
    assert found.closed_form
    expected = integrate.quad(lambda u: gap(0.7 + 0.6 * u, 0.2 + 1.6 * u), 0, 1)[0]
    assert found.to_numpy()(0.3, 0.8) == pytest.approx(expected)


def test_the_divergence_from_gamma_to_laplace_closes():
    found, p, q = (
        families.gamma.kl(families.laplace),
        stats.gamma(2.3, scale=1 / 1.4),
        stats.laplace(0.8, 1.7),
    )
    expected = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), 0, 60, points=[0.8])[0]
    assert found.closed_form
    assert found.to_numpy()(2.3, 1.4, 0.8, 1.7) == pytest.approx(expected)


def test_the_divergence_from_the_gumbel_law_has_a_slope():
    found = families.generalized_extreme_value.fix(mu=0, sigma=1).kl({"xi": 0})
    assert [integral.limits[0][1:] for integral in integrals_of(found)] == [(0, sp.oo)]
    assert found.to_numpy()(-0.2414) == pytest.approx(0.063736, abs=1e-6)
    assert found.grad().to_numpy()(-0.2414) == pytest.approx(-0.513342, abs=1e-6)


def test_the_check_alone_catches_a_lost_peak(monkeypatch):
    """The engine is made to read a mixture without its second component."""
    law = js.Model("w*phi(x) + (1-w)*phi((x-m)/s)/s", "x real", "0 < w < 1, m real, s > 0")
    sound = js.calculus.means.weight_of
    monkeypatch.setattr(
        js.calculus.means, "weight_of", lambda convert, density, on: sound(convert, density.args[0], on)
    )
    entropy = law.entropy()
    assert "disagreed" in told(entropy)
    assert entropy.to_numpy()(0.3, 12, 0.01) == pytest.approx(-1.193816, abs=1e-6)


def test_independent_scores_show_a_metric_to_be_regular_and_dependent_ones_do_not():
    for shape, expected in (("a", True), ("a*b", False)):
        scale = "b" if expected else "a*b"
        law = js.Model(f"2*phi(x/({scale}))*Phi({shape}*x)/({scale})", "x real", "a > 0, b > 0")
        assert has_independent_scores(law.law, law.fisher().content, law.law.params.symbols) is expected
    with pytest.raises(js.UnidentifiableError):
        law.prior()
