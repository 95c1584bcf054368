"""Jointly normal observations, against finite differences and SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats
from structure.gaussians import CASES, KNOWN, Y, kl, metric, model
from structure.regressions import BETA, T, X, differences, mostly_slow, moved

from jeffreys_sym import InputError, Model, UnidentifiableError, UnsupportedError


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", mostly_slow(CASES, "known", "kernel", "triangular"))
def test_the_metric_and_the_prior(name):
    _, point, data, _ = CASES[name]
    here, there = metric(name, point), metric(name, moved(point))
    close(model(name).fisher().to_numpy()(**point, **data), here, 1e-7)
    log_prior = model(name).prior().log()
    function = log_prior.to_numpy()
    rise = function(**moved(point), **data) - function(**point, **data)
    close(rise, (np.linalg.slogdet(there)[1] - np.linalg.slogdet(here)[1]) / 2, 1e-6)
    if name != "scaled":  # whose determinant depends on the vector
        close(
            log_prior.grad().to_numpy()(**point, **data),
            differences(lambda **p: function(**p, **data), point),
        )


@pytest.mark.parametrize("name", mostly_slow(CASES, "known", "kernel", "triangular"))
def test_the_likelihood_the_entropy_and_the_divergences(name):
    _, point, data, law = CASES[name]
    first, second = law(**point), law(**moved(point))
    columns, log = {key: value for key, value in data.items() if key != "n"}, model(name).likelihood().log()

    def expected(**own):
        return stats.multivariate_normal(*law(**own)).logpdf(Y)

    close(log.to_numpy()(**point, **columns, y=Y), expected(**point))
    close(log.grad().to_numpy()(**point, **columns, y=Y), differences(expected, point))
    close(model(name).entropy().to_numpy()(**point, **data), stats.multivariate_normal(*first).entropy())
    both = point | {f"{key}_prime": value for key, value in moved(point).items()} | data
    close(model(name).kl().to_numpy()(**both), kl(first, second))
    close(model(name).i2().to_numpy()(**both), kl(first, second) + kl(second, first))


def test_i1_is_the_integral_of_its_definition():
    found = model("autoregressive").i1().to_numpy()(1.0, 0.5, 1.4, -0.2, 2)
    axis = np.linspace(-12, 12, 241)
    p, q = (
        stats.multivariate_normal([0, 0], s**2 * np.array([[1, r], [r, 1]])).pdf(
            np.dstack(np.meshgrid(axis, axis))
        )
        for s, r in ((1.0, 0.5), (1.4, -0.2))
    )
    close(found, integrate.trapezoid(integrate.trapezoid((p**0.5 - q**0.5) ** 2, axis), axis))
    gap = 0.8 * T**1.3 - 0.5 * T
    found = model("known").i1().to_numpy()(0.8, 1.3, 0.5, 1, C=KNOWN, t=T)
    close(found, 2 - 2 * np.exp(-gap @ np.linalg.solve(KNOWN, gap) / 8))


def test_a_divergence_between_close_laws_keeps_its_digits():
    point, step = CASES["random effects"][1], 1e-7
    found = (
        model("random effects")
        .kl()
        .to_numpy()(0.3, 0.9, 0.6, 0.3, [0.9 + step, 0.9], 0.6, **CASES["random effects"][2])
    )
    np.testing.assert_allclose(found, [metric("random effects", point)[1, 1] * step**2 / 2, 0], rtol=1e-5)


@pytest.mark.parametrize("rho", [0.0, 0.6, -0.999])
def test_the_autoregressive_prior(rho):
    """With s the stationary deviation, the determinant is 2(n − 1)(n − (n − 2)ρ²)/(s(1 − ρ²))²."""
    function = model("autoregressive").prior().to_numpy()
    close(
        function(2.0, rho, 9) / function(1.0, 0.3, 9),
        np.sqrt((9 - 7 * rho**2) / 8.37) * 0.91 / (2 - 2 * rho**2),
    )


def test_rules_and_invariance():
    scaled = Model.gaussian("X @ beta", "s^2*C[i, j]", "s > 0")
    assert [str(scaled.prior(rule)) for rule in ("jeffreys", "reference", "location-scale")] == [
        "s**(-p_X - 1)",
        "1/s",
        "1/s",
    ]
    assert model("kernel").check_invariance("w = s^2").holds is True
    assert model("random effects").check_invariance("q = v/w, w = w").holds is True
    assert model("random effects").check_invariance("q = v/w, w = w", rule="independence").holds is False
    assert r"\operatorname{tr}" in model("kernel").prior().latex()


def test_a_covariance_that_the_parameters_spoil_has_no_density():
    law = model("banded")
    assert (
        law.likelihood().log().to_numpy()(0.2, 0.9, Y) == law.prior().log().to_numpy()(0.2, 0.9, 7) == -np.inf
    )
    assert np.isnan(law.fisher().to_numpy()(0.2, 0.9, 7)).all()


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.triu(KNOWN), "not symmetric"),
        (KNOWN - np.eye(7), "not positive definite"),
        (KNOWN[:6, :6], "rows do not match"),
        (KNOWN[:, :6], "square"),
        (np.where(np.eye(7), np.nan, KNOWN), "NaN"),
    ],
)
def test_bad_known_matrices(matrix, message):
    for formula, data in ((model("scaled").prior(), {}), (model("scaled").likelihood(), {"y": Y})):
        with pytest.raises(InputError, match=message):
            formula.log().to_numpy()(BETA, 1.0, X=X, C=matrix, **data)


@pytest.mark.parametrize(
    ("mean", "cov", "error", "message"),
    [
        ("a", "exp(-(t[i] - t[j]))", InputError, "not symmetric"),
        ("a", "t*(i == j)", InputError, "no index"),
        ("0", "a[i]*(i == j)", InputError, "does not vary"),
        ("a", "-exp(-abs(i - j))", InputError, "not positive"),
        ("0", "(i == j)", InputError, "No formula uses"),
        ("a", "exp(Z[i] @ d)*(i == j)", UnsupportedError, "vector"),
        ("0", "(abs(t[i] - t[j]) < a)", UnsupportedError, "may jump"),
        ("a*b*t", "(i == j)", UnidentifiableError, "singular"),
        ("a*t + b*t", "exp(-abs(i - j))", UnidentifiableError, "singular"),
    ],
)
def test_bad_declarations(mean, cov, error, message):
    with pytest.raises(error, match=message):
        Model.gaussian(mean, cov, "a > 0, b > 0" if "b" in mean else "a > 0", varying="t real").prior()


@pytest.mark.parametrize(
    "step",
    [
        lambda law: law.truncated(low=0).fisher(),
        lambda law: law.censored(low=0).fisher(),
        lambda law: law.repeated("N"),
        lambda law: law.expect("y"),
        lambda law: law.fix(g=1),
        lambda law: law.marginalize("m", "phi(m)"),
        lambda law: law.likelihood().integrate("m"),
        lambda law: law.fix(m=0, w=1).prior("pc", base={"v": 1}, rate=1),
    ],
)
def test_correlated_observations_are_never_taken_for_one(step):
    with pytest.raises(UnsupportedError):
        step(model("random effects"))
