"""What the exported source looks like, and the R target in a real Rscript."""

import re

import numpy as np
import pytest
from codegen.exports import EVERY, from_python, from_r, r_call, r_results, run_r
from codegen.formulas import (
    SMOOTH_PRIORS,
    SMOOTH_VALUES,
    assert_close,
    formula,
    gradient,
    hostile_names,
    log,
    prior,
    reference,
)
from scipy import special, stats

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_python, to_r, to_stan
from jeffreys_sym.errors import InputError

F = js.families
SOURCES = [to_stan, to_python, to_r]


@pytest.mark.parametrize("export", SOURCES)
@pytest.mark.parametrize(("family", "most"), [("normal", 10), ("gamma", 30), ("student_t", 45)])
def test_a_log_prior_is_short_and_opens_with_its_formula(export, family, most):
    log_prior = getattr(F, family).prior().log()
    lines = export(log_prior.content.spec, "log_prior").splitlines()
    comment = [line for line in lines if line.startswith(("#", "//"))]
    assert lines[: len(comment)] == comment
    assert len(lines) - len(comment) <= most
    assert max(map(len, lines)) <= 110
    text = " ".join(word for line in comment for word in line.split()[1:])
    assert str(log_prior) in text
    assert re.search(r"Ranges: .* > 0.*Accuracy: .*1e-06.*proved at export", text)


@pytest.mark.parametrize("name", ["gamma", "gamma reference"])
def test_a_proved_bound_holds_to_the_ends_of_what_it_claims(name):
    spec, points = SMOOTH_PRIORS[name]
    assert "proved at" in to_python(log(spec), "f").replace("\n#", "")
    points = [np.geomspace(1e-20, 1e20, 9) if np.ndim(x) else x for x in points]
    assert_close(from_python(log(spec))(*points), reference(log(spec), *points), 1e-10, floor=1)


def test_beyond_what_was_proved_there_is_no_number():
    function = from_python(log(prior("gamma-jeffreys")))  # α ψ₁(α) − 1 nears 1/α at 0, and 1/(2α) at ∞
    assert_close(function([1e-140, 1e290], 1), np.log([1e140, 0.5e-290]) / 2, 1e-12)
    assert np.isnan(function(1e-200, 1))


@pytest.mark.parametrize("text", ["a**2 - 14*a/3 + 49/9 + 10**-20", "Abs(exp(a) - 7)", "Abs(a**3 - 3*a - 1)"])
def test_a_bound_that_fails_in_a_narrow_place_is_not_taken_as_proved(text):
    assert "Each call bounds" in to_python(log(formula(text, "0 < a < 5")), "f").replace("\n#", "")


@pytest.mark.parametrize("name", ["beta", "log", "Phi", "normal_lpdf", "normal", "f_rng", "real", "sum"])
def test_a_name_that_stan_has_is_refused(name):
    with pytest.raises(InputError, match="cannot name a function in Stan"):
        to_stan(prior("normal"), name)


@pytest.mark.parametrize("name", ["function", "TRUE", "c", "log", "ifelse", "f <- 1; g"])
def test_a_name_that_r_needs_is_refused(name):
    with pytest.raises(InputError, match="cannot name a function in R"):
        to_r(log(prior("gamma-jeffreys")), name)


def test_r_agrees_with_mpmath():
    cases = [(log(spec), points, 1e-10, 1) for spec, points in SMOOTH_PRIORS.values()]
    cases += [(spec, points, 1e-8, 0) for spec, points in SMOOTH_VALUES.values()]
    cases.append((gradient(log(prior("gamma-jeffreys"))), (np.array([0.5, 40.0]), 2.0), 1e-9, 0))
    script = "".join(
        to_r(spec, f"f{k}") + r_call(f"f{k}", points) for k, (spec, points, *_) in enumerate(cases)
    )
    for found, (spec, points, tolerance, floor) in zip(r_results(run_r(script)), cases, strict=True):
        assert_close(found, reference(spec, *points), tolerance, floor)


def test_r_takes_any_names_and_integers():
    spec, values, expected = hostile_names()
    assert_close(from_r(spec)(*values), expected, 1e-14)
    source = to_r(formula("c*T**2", "c real, T real"), "f")
    assert run_r(source + "cat(f(T = 100000L, c = 1:2))") == "1e+10 2e+10"


def test_r_gives_a_matrix_for_one_point_and_checks_its_arguments():
    metric = from_r(formula("[[1, 0, a], [0, b, 2]]", "a > 0, b > 0"))
    assert metric(3, 4).tolist() == [[1, 0, 3], [0, 4, 2]]
    found = from_r(log(prior("normal")))([0, 0, np.nan, np.inf], [1, -1, 1, 1])
    np.testing.assert_array_equal(found, [0, -np.inf, np.nan, -np.inf])
    with pytest.raises(ValueError, match="lengths differ"):
        metric([1, 2], [1, 2, 3, 4])
    likelihood = from_r(F.exponential.repeated().likelihood().content.spec)
    with pytest.raises(ValueError, match="one number for lambda"):
        likelihood([1, 2], [1, 2])


@pytest.mark.parametrize("export", EVERY)
def test_bound_data_leave_the_arguments(export):
    likelihood = F.weibull.censored(high="c").repeated(varying="c").likelihood().log()
    x, law = np.array([0.5, 2.0, 1.1]), stats.weibull_min(1.5, scale=2)
    censored = law.logpdf(x[[0, 2]]).sum() + law.logsf(2.0)
    assert_close(export(likelihood.given(x=x, c=[np.inf, 2, 3]).content.spec)(1.5, 2), censored, 1e-12)
    assert_close(export(likelihood.given(c=np.inf).content.spec)(1.5, 2, x), law.logpdf(x).sum(), 1e-12)


MIXTURES = {
    "lognormal": (
        "exp(-(log(x) - m)^2/(2*s^2))/(x*s*sqrt(2*pi))",
        lambda m, s: stats.lognorm(s, scale=np.exp(m)),
    ),
    "log-logistic": (
        "exp((log(x) - m)/s)/(x*s*(1 + exp((log(x) - m)/s))^2)",
        lambda m, s: stats.fisk(1 / s, scale=np.exp(m)),
    ),
    "Weibull": (
        "exp((log(x) - m)/s - exp((log(x) - m)/s))/(x*s)",
        lambda m, s: stats.weibull_min(1 / s, scale=np.exp(m)),
    ),
    "gamma": (
        "(x/exp(m)/s^2)^(1/s^2)*exp(-x/exp(m)/s^2)/(x*gamma(1/s^2))",
        lambda m, s: stats.gamma(s**-2, scale=np.exp(m) * s**2),
    ),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_python_source_finds_a_narrow_component(name):
    """The entropy of a mixture, whose logarithm keeps the integral from being taken term by term."""
    text, law = MIXTURES[name]
    density = f"(9/10*exp(-x) + {text}/10)"
    function = from_python(
        js.Formula(f"Integral(-{density}*log{density}, (x, 0, oo))", "m real, s > 0").content.spec
    )
    for m, s in (1, 0.003), (5, 0.01), (-6, 0.02):
        parts = stats.expon(), law(m, s)
        edges = np.unique([part.ppf(special.expit(np.linspace(-30, 30, 121))) for part in parts])
        nodes, weights = np.polynomial.legendre.leggauss(12)
        x = edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2
        with np.errstate(all="ignore"):
            bump = np.nan_to_num(parts[1].pdf(x), posinf=0)
        expected = special.entr(0.9 * parts[0].pdf(x) + 0.1 * bump) @ weights @ np.diff(edges) / 2
        assert_close(function(m, s), expected, 1e-6)


def test_python_source_of_the_metric_of_a_narrow_bump():
    density = "(1 - w)*exp(-x) + w*exp(-(log(x) - m)^2/(2*s^2))/(x*s*sqrt(2*pi))"
    metric = js.Model(density, "x > 0", "0 < w < 1, m real, s > 0").fisher()
    assert_close(from_python(metric.content.spec)(0.1, 1, 0.001)[1, 1], 95_897, 1e-5)
