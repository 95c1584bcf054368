"""Regressions of any law, against independent numerics."""

import pickle

import numpy as np
import pytest
from scipy import optimize, special, stats
from structure.regressions import BETA, CASES, T, X, differences, metric, model, mostly_slow, moved

from jeffreys_sym import InputError, Model, NonRegularError, UnidentifiableError, UnsupportedError
from jeffreys_sym import families as F

QUICK = ["logistic", "exposure", "beta", "heteroscedastic", "saturating"]


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", mostly_slow(CASES, *QUICK, "probit", "cloglog", "student"))
def test_the_metric_the_prior_and_its_gradient(name):
    _, point, data, _ = CASES[name]
    here, there = metric(name, point), metric(name, moved(point))
    close(model(name).fisher().to_numpy()(**point, **data), here)
    log_prior = model(name).prior().log()
    function = log_prior.to_numpy()
    rise = function(**moved(point), **data) - function(**point, **data)
    close(rise, (np.linalg.slogdet(there)[1] - np.linalg.slogdet(here)[1]) / 2)
    slopes = differences(lambda **own: function(**own, **data), point, 3e-4)
    close(log_prior.grad().to_numpy()(**point, **data), slopes)


@pytest.mark.parametrize("name", mostly_slow([*QUICK, "probit", "gamma", "tobit"], "logistic", "exposure"))
def test_divergences_and_entropy(name):
    _, point, data, row = CASES[name]
    primed = {f"{key}_prime": value for key, value in moved(point).items()}
    rows = [(*row(i, **point), row(i, **moved(point))[0]) for i in range(len(X))]
    forward = sum(w @ (np.exp(p) * (p - q)) for p, w, q in rows)
    backward = sum(w @ (np.exp(q) * (q - p)) for p, w, q in rows)
    affinity = np.prod([w @ np.exp((p + q) / 2) for p, w, q in rows])
    for quantity, expected in (("kl", forward), ("i2", forward + backward), ("i1", 2 - 2 * affinity)):
        close(getattr(model(name), quantity)().to_numpy()(**point, **primed, **data), expected)
    if name != "beta":  # whose rule is in another variable
        close(
            model(name).entropy().to_numpy()(**point, **data), -sum(w @ (np.exp(p) * p) for p, w, _ in rows)
        )


def test_a_divergence_from_other_values_and_from_another_law():
    p = special.expit(X @ BETA)

    def expected(q):
        return (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)).sum()

    close(model("logistic").kl({"beta": 0}).to_numpy()(BETA, X), expected(0.5))
    close(model("logistic").kl(model("probit")).to_numpy()(BETA, -BETA, X), expected(special.ndtr(-X @ BETA)))


def test_a_censored_likelihood_and_its_gradient():
    _, point, data, _ = CASES["censored weibull"]
    x = np.minimum(T, data["c"])

    def expected(k, beta):
        law = stats.weibull_min(k, scale=np.exp(X @ beta))
        return np.where(x < data["c"], law.logpdf(x), law.logsf(x)).sum()

    log = model("censored weibull").likelihood().log()
    close(log.to_numpy()(**point, **data, x=x), expected(**point))
    close(log.grad().to_numpy()(**point, **data, x=x), differences(expected, point))


def test_likelihood_times_prior_gives_firths_estimates_under_separation():
    """In a saturated 2×2 table they add ½ to each cell."""
    x, k = np.column_stack([np.ones(9), [0] * 4 + [1] * 5]), np.array([0] * 4 + [1] * 5)
    log = model("logistic").likelihood().times(model("logistic").prior()).log()
    value, slope = log.to_numpy(), log.grad().to_numpy()
    found = optimize.minimize(
        lambda b: -value(b, k=k, X=x), [0, 0], jac=lambda b: -slope(b, k=k, X=x), options={"gtol": 1e-9}
    )
    close(found.x, [np.log(0.5 / 4.5), np.log(5.5 / 0.5) - np.log(0.5 / 4.5)], 1e-6)


@pytest.mark.parametrize(
    ("name", "rule", "options", "expected"),
    [
        ("linear", "jeffreys", {}, "sigma**(-p_X - 1)"),
        ("linear", "independence", {}, "1/sigma"),
        ("linear", "reference", {}, "1/sigma"),
        ("linear", "reference", {"order": ["sigma", "beta"]}, "1/sigma"),
        ("linear", "mdi", {}, "1/sigma"),
        ("linear", "uniform", {}, "1"),
        ("heteroscedastic", "independence", {}, "1"),
    ],
)
def test_rules_take_a_vector_as_one_group(name, rule, options, expected):
    law = F.normal.regression(mu="X @ beta") if name == "linear" else model(name)
    assert str(law.prior(rule, **options)) == expected


def test_the_independence_prior_has_each_blocks_determinant():
    _, point, data, _ = CASES["beta"]
    function = model("beta").prior("independence").log().to_numpy()

    def expected(own):
        g = metric("beta", own)
        return (np.linalg.slogdet(g[:3, :3])[1] + np.log(g[3, 3])) / 2

    close(
        function(**moved(point), **data) - function(**point, **data), expected(moved(point)) - expected(point)
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("student", "v = sigma^2"),
        ("beta", "d = 1/phi"),
        ("saturating", "r = v/h, h = h"),
        ("mixed", "c = a*b, b = b"),
    ],
)
def test_invariance_under_a_change_of_the_scalars(name, change):
    assert model(name).check_invariance(change).holds is True
    assert model(name).check_invariance(change, rule="uniform").holds is False


@pytest.mark.slow
def test_operations_commute_with_regression():
    first = F.normal.regression(mu="X @ beta").regression(sigma="exp(Z @ delta)")
    _, point, data, _ = CASES["heteroscedastic"]
    close(first.fisher().to_numpy()(**point, **data), metric("heteroscedastic", point))
    g = metric("tobit", {"beta": BETA, "sigma": 0.8})
    close(model("tobit").fix(sigma="4/5").fisher().to_numpy()(BETA, X), g[:3, :3])
    close(
        model("tobit").reparametrize("v = sigma^2").fisher()[1, 1].to_numpy()(BETA, 0.64, X), g[3, 3] / 2.56
    )
    close(model("logistic").repeated(3).fisher().to_numpy()(BETA, X), 3 * metric("logistic", {"beta": BETA}))


def test_a_block_of_the_metric_is_a_formula():
    point = CASES["beta"][1]
    g, found = metric("beta", point), model("beta").fisher()
    close(found[0, 0].to_numpy()(**point, X=X), g[:3, :3])
    close(found[0, 1].to_numpy()(**point, X=X), g[:3, 3])


def test_the_inverse_the_determinant_and_the_bound():
    point = CASES["beta"][1]
    g, found = metric("beta", point), model("beta").fisher()
    close(found.inverse().to_numpy()(**point, X=X), np.linalg.inv(g))
    close(found.det().to_numpy()(**point, X=X), np.linalg.det(g))
    close(model("beta").cramer_rao("phi^2").to_numpy()(**point, X=X), 144 * np.linalg.inv(g)[3, 3])
    assert str(F.normal.regression(mu="X @ beta").cramer_rao("sigma^2")) == "2*sigma**4/n"
    with pytest.raises(InputError, match=r"X\[:, 2\] is a multiple of X\[:, 1\]"):
        found.inverse().to_numpy()(**point, X=X[:, [0, 1, 1]])


def test_the_order_of_the_parameters():
    law = F.student_t.regression(
        sigma="exp(c + Z @ delta)", mu="X @ beta + b*t", params="c, b real", varying="t real"
    )
    assert [s.name for s in law.params] == ["beta", "b", "c", "delta", "nu"]
    assert [s.name for s in F.binomial.regression(p="expit(X @ b)", varying="n").prior().symbols] == [
        "b",
        "n",
        "X",
    ]


def test_results_keep_their_structure():
    prior = pickle.loads(pickle.dumps(model("logistic"))).prior()
    assert r"\left|X^{\top} \mathbf{W} X\right|^{1/2}" in prior.latex() and r"w_{i} = \frac" in prior.latex()
    assert prior.closed_form and pickle.loads(pickle.dumps(prior)) == prior
    blocks = model("heteroscedastic").fisher().latex()
    assert r"X^{\top} \mathbf{W} X" in blocks and r"2 Z^{\top} Z" in blocks
    assert "chain rule" in str(prior.explain())


def test_a_formula_outside_its_range_has_no_density():
    law = F.poisson.regression({"lambda": "X @ beta"})
    prior, likelihood = law.prior().log().to_numpy(), law.likelihood().log().to_numpy()
    inside, k = np.array([3.0, 0.2, 0.1]), np.arange(7)
    close(prior([inside, BETA * [1, 9, 1]], X), [np.linalg.slogdet(X.T / (X @ inside) @ X)[1] / 2, -np.inf])
    close(likelihood([inside, -inside], k=k, X=X), [stats.poisson(X @ inside).logpmf(k).sum(), -np.inf])
    assert np.isnan(prior([np.nan, 0, 0], X)) and np.isnan(likelihood([np.nan, 0, 0], k=k, X=X))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, InputError, "needs a formula"),
        ({"x": "X @ beta"}, InputError, "not a parameter"),
        ({"mu": "X @ beta + x"}, InputError, "uses x"),
        ({"mu": "X @ beta + beta"}, InputError, "as a number"),
        ({"mu": "X @ sigma"}, InputError, "in use"),
        ({"mu": "X @ beta^2"}, InputError, "Bracket"),
        ({"mu": "X @ (a + b)"}, InputError, "Bracket"),
        ({"mu": "(X + Z) @ b"}, InputError, "X"),
        ({"mu": "a*t"}, InputError, "Undeclared"),
        ({"mu": "X @ b", "params": "a > 0"}, InputError, "No formula uses"),
        ({"mu": "X @ b", "varying": "sigma"}, InputError, "known constant"),
        ({"sigma": "-exp(X @ b)"}, InputError, "never stay inside"),
        ({"mu": "X @ b + Z @ b"}, UnsupportedError, "both X and Z"),
    ],
)
def test_bad_declarations(arguments, error, message):
    with pytest.raises(error, match=message):
        F.normal.regression(**arguments)


@pytest.mark.parametrize(
    "step",
    [
        lambda law: law.likelihood().posterior(),
        lambda law: law.prior().integrate("beta"),
        lambda law: law.reparametrize("gamma = 2*beta").prior(),
        lambda law: law.fix(beta=1),
        lambda law: law.prior().subs(X=1),
        lambda law: law.marginalize("beta", "phi(beta)"),
        lambda law: law.kl().expansion(),
        lambda law: law.prior().plot(),
    ],
)
def test_a_vector_is_never_taken_for_a_number(step):
    with pytest.raises((UnsupportedError, InputError)):
        step(model("logistic"))


def test_irregular_and_unidentifiable_regressions():
    with pytest.raises(NonRegularError):
        F.uniform.regression(theta="exp(X @ beta)").fisher()
    with pytest.raises(NonRegularError):
        F.normal.regression(mu="b*(t > c)", params="b, c real", varying="t real").fisher()
    for mean in ("X @ a + X @ b", "c*(X @ b)"):
        with pytest.raises(UnidentifiableError):
            F.normal.regression(mu=mean, params="c > 0" if "c" in mean else None).prior()


def test_fifty_coefficients_written_out():
    eta = "(b0 + " + " + ".join(f"b{k}*t{k}" for k in range(1, 50)) + ")"
    params, names = ", ".join(f"b{k} real" for k in range(50)), [f"t{k}" for k in range(1, 50)]
    one = Model(f"exp(y*{eta})/(1 + exp({eta}))", "y in 0..1", params, known=" real, ".join(names) + " real")
    rng = np.random.default_rng(0)
    x, b = np.vstack([np.ones(300), rng.normal(size=(49, 300))]), rng.normal(size=50) / 7
    found = one.repeated(varying=names).prior().log().to_numpy()(*b, *x[1:])
    close(found, np.linalg.slogdet(x * stats.logistic.pdf(b @ x) @ x.T)[1] / 2, 1e-10)
