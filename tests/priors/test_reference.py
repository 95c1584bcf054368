"""Reference priors for a quantity of interest and for irregular laws, against the algorithm run numerically."""

import numpy as np
import pytest
from scipy import integrate, special

import jeffreys_sym as js

F = js.families
TWO_NORMALS = ("phi(x - a)*phi(y - b)", "x, y real", "a, b real")
POSITIVE_MEANS = ("phi(x - a)*phi(y - b)", "x, y real", "a, b > 0")
TWO_COUNTS = ("exp(-a - b)*a^x*b^y/(x!*y!)", "x in 0..oo, y in 0..oo", "a, b > 0")
TWO_RATES = ("a*b*exp(-a*x - b*y)", "x, y > 0", "a, b > 0")
TWO_COINS = (
    "binomial(4, x)*a^x*(1 - a)^(4 - x)*binomial(7, y)*b^y*(1 - b)^(7 - y)",
    "x in 0..4, y in 0..7",
    "0 < a < 1, 0 < b < 1",
)
TRINOMIAL = ("a^x*b^y*(1 - a - b)^(1 - x - y)", "x in 0..1, y in 0..1-x", "a > 0, b > 0, a + b < 1")
NORMAL = ("phi((x - a)/b)/b", "x real", "a real, b > 0")
CAUCHY = ("b/(pi*(b^2 + (x - a)^2))", "x real", "a real, b > 0")
LOGISTIC = ("exp((a - x)/b)/(b*(1 + exp((a - x)/b))^2)", "x real", "a real, b > 0")
GAMMA = ("a^b*x^(b - 1)*exp(-a*x)/gamma(b)", "x > 0", "a, b > 0")
WEIBULL = ("b/a*(x/a)^(b - 1)*exp(-(x/a)^b)", "x > 0", "a, b > 0")
LOMAX = ("b/a*(1 + x/a)^(-b - 1)", "x > 0", "a, b > 0")
WALD = ("sqrt(b/(2*pi*x^3))*exp(-b*(x - a)^2/(2*a^2*x))", "x > 0", "a, b > 0")

_C = 1 - np.euler_gamma
METRICS = {
    TWO_NORMALS: lambda a, b: np.eye(2),
    POSITIVE_MEANS: lambda a, b: np.eye(2),
    TWO_COUNTS: lambda a, b: np.diag([1 / a, 1 / b]),
    TWO_RATES: lambda a, b: np.diag([a**-2, b**-2]),
    TWO_COINS: lambda a, b: np.diag([4 / (a * (1 - a)), 7 / (b * (1 - b))]),
    TRINOMIAL: lambda a, b: np.diag([1 / a, 1 / b]) + 1 / (1 - a - b),
    NORMAL: lambda a, b: np.diag([1, 2]) / b**2,
    CAUCHY: lambda a, b: np.eye(2) / (2 * b**2),
    LOGISTIC: lambda a, b: np.diag([3, 3 + np.pi**2]) / (9 * b**2),
    GAMMA: lambda a, b: np.array([[b / a**2, -1 / a], [-1 / a, special.polygamma(1, b)]]),
    WEIBULL: lambda a, b: np.array([[b**2 / a**2, -_C / a], [-_C / a, (_C**2 + np.pi**2 / 6) / b**2]]),
    LOMAX: lambda a, b: np.array([[b / (a**2 * (b + 2)), -1 / (a * (b + 1))], [-1 / (a * (b + 1)), b**-2]]),
    WALD: lambda a, b: np.diag([b / a**3, 1 / (2 * b**2)]),
}


def by_the_algorithm(metric, quantity, solved, box, a, b):
    """Berger and Bernardo's prior at (a, b), with b as the nuisance on one box. `solved` gives a from the quantity."""
    theta, tiny = quantity(a, b), 1e-30

    def slopes(u):
        return solved(theta + 1j * tiny, u).imag / tiny, solved(theta, u + 1j * tiny).imag / tiny

    def parts(u):
        jacobian = np.array([slopes(u), [0, 1]])
        g = jacobian.T @ metric(solved(theta, u), u) @ jacobian
        return np.sqrt(g[1, 1]), np.log(
            np.linalg.det(metric(solved(theta, u), u)) * slopes(u)[0] ** 2 / g[1, 1]
        )

    low, high = box(theta)

    def integrand(angle):  # The cosine takes away a pole like a root at each end.
        weight, log = parts(low + (high - low) * (1 - np.cos(angle)) / 2)
        return np.array([1, log]) * weight * np.sin(angle) * (high - low) / 2

    nodes, weights = np.polynomial.legendre.leggauss(400)
    total, logs = weights @ np.array([integrand(np.pi * (1 + node) / 2) for node in nodes])
    return parts(b)[0] / total * np.exp(logs / total / 2) / abs(slopes(b)[0])


def any_box(_):
    """Where the information separates, the result is the same on every box."""
    return 0.2, 5


FAR = 1e8
CASES = [
    (NORMAL, "a/b", lambda a, b: a / b, lambda t, b: t * b, any_box),
    (NORMAL, "b/a", lambda a, b: b / a, lambda t, b: b / t, any_box),
    (NORMAL, "exp(a + b^2/2)", lambda a, b: np.exp(a + b**2 / 2), lambda t, b: np.log(t) - b**2 / 2, any_box),
    (NORMAL, "a + 1.645*b", lambda a, b: a + 1.645 * b, lambda t, b: t - 1.645 * b, any_box),
    (NORMAL, "Phi((3 - a)/b)", lambda a, b: (3 - a) / b, lambda t, b: 3 - t * b, any_box),
    (CAUCHY, "a/b", lambda a, b: a / b, lambda t, b: t * b, any_box),
    (LOGISTIC, "expit((2 - a)/b)", lambda a, b: (2 - a) / b, lambda t, b: 2 - t * b, any_box),
    (GAMMA, "b/a", lambda a, b: b / a, lambda t, b: b / t, any_box),
    (GAMMA, "b/a^2", lambda a, b: b / a**2, lambda t, b: np.sqrt(b / t), any_box),
    (
        WEIBULL,
        "a*log(2)^(1/b)",
        lambda a, b: a * np.log(2) ** (1 / b),
        lambda t, b: t / np.log(2) ** (1 / b),
        any_box,
    ),
    (WEIBULL, "exp(-(2/a)^b)", lambda a, b: (2 / a) ** b, lambda t, b: 2 / t ** (1 / b), any_box),
    (
        WEIBULL,
        "a*gamma(1 + 1/b)",
        lambda a, b: a * special.gamma(1 + 1 / b),
        lambda t, b: t / special.gamma(1 + 1 / b),
        any_box,
    ),
    (LOMAX, "a/b", lambda a, b: a / b, lambda t, b: t * b, any_box),
    (WALD, "sqrt(a/b)", lambda a, b: np.sqrt(a / b), lambda t, b: t**2 * b, any_box),
    (TWO_NORMALS, "a/b", lambda a, b: a / b, lambda t, b: t * b, any_box),
    (TWO_NORMALS, "a - b", lambda a, b: a - b, lambda t, b: t + b, any_box),
    (TWO_RATES, "a/(a + b)", lambda a, b: a / (a + b), lambda t, b: t * b / (1 - t), any_box),
    (TWO_RATES, "a*b", lambda a, b: a * b, lambda t, b: t / b, any_box),
    (TWO_COUNTS, "a/b", lambda a, b: a / b, lambda t, b: t * b, any_box),
    (TWO_COUNTS, "a + b", lambda a, b: a + b, lambda t, b: t - b, lambda t: (0, t)),
    (TWO_COUNTS, "a - b", lambda a, b: a - b, lambda t, b: t + b, lambda t: (max(0, -t), FAR)),
    (TRINOMIAL, "a/b", lambda a, b: a / b, lambda t, b: t * b, lambda t: (0, 1 / (1 + t))),
    (TRINOMIAL, "a + b", lambda a, b: a + b, lambda t, b: t - b, lambda t: (0, t)),
    (TRINOMIAL, "a - b", lambda a, b: a - b, lambda t, b: t + b, lambda t: (max(0, -t), (1 - t) / 2)),
    (TWO_COINS, "a - b", lambda a, b: a - b, lambda t, b: t + b, lambda t: (max(0, -t), min(1, 1 - t))),
    (TWO_COINS, "a/b", lambda a, b: a / b, lambda t, b: t * b, lambda t: (0, min(1, 1 / t))),
    (TWO_COINS, "a*b", lambda a, b: a * b, lambda t, b: t / b, lambda t: (t, 1)),
]
POINTS = [(0.3, 0.6), (0.55, 0.25), (0.2, 0.45)]


OPEN = [case for case in CASES if case[0] is TWO_COINS or case[:2] == (TRINOMIAL, "a - b")]


@pytest.mark.parametrize(
    ("law", "interest", "quantity", "solved", "box"),
    [pytest.param(*case, id=case[1], marks=[pytest.mark.slow] * (case in OPEN)) for case in CASES],
)
def test_a_quantity_of_interest(law, interest, quantity, solved, box):
    ours = js.Model(*law).prior("reference", interest=interest).to_numpy()
    ratios = [ours(*p) / by_the_algorithm(METRICS[law], quantity, solved, box, *p) for p in POINTS]
    # The limit over the boxes is approached slowly, and a log at an end slows the oracle's rule.
    assert ratios == pytest.approx(
        [ratios[0]] * 3, rel=1e-9 if box is any_box else 2e-3 if box(0.5)[1:] == (FAR,) else 1e-4
    )


def assert_proportional(prior, expected, points):
    ratios = [prior.to_numpy()(*point) / expected(*point) for point in points]
    assert ratios == pytest.approx([ratios[0]] * len(points), rel=1e-10)


def test_the_product_of_two_positive_means_takes_boxes_in_the_means():
    prior = js.Model(*POSITIVE_MEANS).prior("reference", interest="a*b")
    assert_proportional(prior, np.hypot, POINTS)
    assert "boxes are in the declared parameters" in " ".join(str(prior.explain()).split())


def test_a_signal_over_a_background():
    counts = js.Model("exp(-s - 2*b)*(s + b)^x*b^y/(x!*y!)", "x in 0..oo, y in 0..oo", "s, b > 0")
    prior = counts.prior("reference", order=["s", "b"])
    assert_proportional(prior, lambda s, b: np.sqrt((s + 2 * b) / (b * (s + b))), POINTS)


def test_the_prior_for_a_quantity_follows_a_change_of_the_parameters():
    assert F.normal.check_invariance("v = sigma^2", rule="reference", interest="mu/sigma")


@pytest.mark.parametrize(
    ("law", "interest", "error", "words"),
    [
        (NORMAL, "a^2", js.InputError, "one-to-one"),
        (NORMAL, "3", js.InputError, "free of the parameters"),
        (NORMAL, "a + x", js.InputError, "each observation"),
        (TWO_NORMALS, "a^2 + b^2", js.UnsupportedError, "no parameter"),
        (TWO_COUNTS, "a*b", js.NoSuchPriorError, "how the boxes grow"),
    ],
)
def test_refusals(law, interest, error, words):
    with pytest.raises(error, match=words):
        js.Model(*law).prior("reference", interest=interest)


def test_a_formula_in_the_order_points_to_interest():
    with pytest.raises(js.InputError, match="interest='mu/sigma'"):
        F.normal.prior("reference", order=["mu/sigma", "sigma"])


@pytest.mark.parametrize(
    ("law", "expected", "change"),
    [
        (("1/t", "0 < x < t", "t > 0"), lambda t: 1 / t, "u = log(t)"),
        (("exp(t - x)", "x > t", "t real"), lambda t: 1, "u = exp(t)"),
        (("3*t^3/x^4", "x > t", "t > 0"), lambda t: 1 / t, "u = 1/t"),
        (("1/(2*t)", "-t < x < t", "t > 0"), lambda t: 1 / t, "u = t^2"),
        (("exp(-x)/(1 - exp(-t))", "0 < x < t", "t > 0"), lambda t: 1 / np.expm1(t), "u = exp(t)"),
        (
            ("1/(t^2 - t)", "t < x < t^2", "t > 1"),
            lambda t: (2 * t - 1) / (t * (t - 1)) * np.exp(special.digamma(2 * t / (2 * t - 1))),
            "u = log(t)",
        ),
    ],
)
def test_a_parameter_that_moves_the_support(law, expected, change):
    model = js.Model(*law)
    assert_proportional(model.prior("reference"), expected, [(1.2,), (2.0,), (7.0,)])
    assert model.check_invariance(change, rule="reference")


def test_two_moving_ends_against_the_mean_log_posterior():
    """In the limit, the likelihood is exp((F − B)h) between two exponential bounds, of the rates B and F."""

    def expected(t):
        forward, backward = np.array([2, 3 * t**2]) / (t**3 - 2 * t)

        def log_posterior(up, down):
            total = np.exp((forward - backward) * up / forward) - np.exp(
                (backward - forward) * down / backward
            )
            return -np.log(total / (forward - backward)) * np.exp(-up - down)

        return np.exp(integrate.dblquad(log_posterior, 0, 40, 0, 40, epsabs=1e-7)[0])

    ours = js.Model("1/(t^3 - 2*t)", "2*t < x < t^3", "t > 2").prior("reference").to_numpy()
    assert ours(2.5) / ours(4) == pytest.approx(expected(2.5) / expected(4), rel=1e-5)


def test_jeffreys_rule_points_to_the_rule_that_needs_no_metric():
    with pytest.raises(js.NonRegularError, match=r"prior\('reference'\)"):
        js.Model("1/t", "0 < x < t", "t > 0").prior()
