"""Open integrals that cancel, vanish, round badly, or hide their mass."""

import mpmath
import numpy as np
import pytest
from codegen.formulas import assert_close, formula
from codegen.test_targets import from_source

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_mpmath, to_numpy
from jeffreys_sym.errors import ConvergenceError

MIXTURE = ("w*a*exp(-a*x) + (1-w)*b*exp(-b*x)", "x > 0", "0 < w < 1, a > 0, b > 0")


def log_volume(log_normaliser, point, digits=40):
    """The metric of an exponential family is the Hessian of its log-normaliser."""
    with mpmath.workdps(digits):
        aa, ab, bb = (mpmath.diff(log_normaliser, point, order) for order in ((2, 0), (1, 1), (0, 2)))
        return float(mpmath.log(aa * bb - ab**2) / 2)


@pytest.mark.parametrize(
    ("side", "points"),
    [
        ("high", [(2.5, 1.5, 0.6), (6.5, 0.9, 0.6), (15, 2.3, 0.6), (0.05, 0.05, 0.05)]),
        ("low", [(1.5, 40, 1), (0.406, 37.4183, 19.5963), (3.2811, 29.127, 41.4361)]),
    ],
)
def test_truncated_gamma(side, points):
    def expected(alpha, beta, c):
        def log_normaliser(a, b):
            return mpmath.log(mpmath.gammainc(a, *((0, b * c) if side == "high" else (b * c,))) / b**a)

        return log_volume(log_normaliser, (alpha, beta))

    function = js.families.gamma.truncated(**{side: "c"}).prior().log().to_numpy()
    assert_close(function(*np.transpose(points)), [expected(*p) for p in points], 1e-10, floor=1)


def test_a_gamma_law_that_is_nearly_all_censored():
    """To within exp(-βc), the metric is the second moment of the scores over the tail."""
    alpha, beta, c = 0.406, 37.4183, 19.5963
    with mpmath.workdps(30):
        z = mpmath.mpf(beta) * c

        def moment(i, j):
            def f(t):
                scores = mpmath.log(z + t) - mpmath.digamma(alpha), (alpha - z - t) / beta
                return scores[i] * scores[j] * (z + t) ** (alpha - 1) * mpmath.exp(-t)

            return mpmath.quad(f, [0, 1, 10, 100])

        volume = mpmath.log(moment(0, 0) * moment(1, 1) - moment(0, 1) ** 2) / 2
        expected = float(volume - z - mpmath.loggamma(alpha))
    assert_close(
        js.families.gamma.censored(low="c").prior().log().to_numpy()(alpha, beta, c), expected, 1e-10
    )


def test_a_truncation_too_far_out_to_matter():
    k, scale = 33.2485, 0.0759
    function = js.families.weibull.truncated(high="c").prior().to_numpy()
    assert_close(function(k, scale, 10.5732) / function(2, 1, 30), 1 / scale, 1e-9)


def test_a_normaliser_that_is_a_sum():
    def expected(rate, nu):
        def log_normaliser(t, s):
            return mpmath.log(mpmath.fsum(mpmath.exp(k * t - s * mpmath.loggamma(k + 1)) for k in range(400)))

        return log_volume(log_normaliser, (mpmath.log(rate), nu), 25) - np.log(rate)

    law = js.Model("r^k/k!^nu", "k in 0..oo", "r > 0, nu > 0", normalize=True)
    points = [(2.0, 1.3), (40.0, 0.7), (0.05, 30.0)]
    found = law.prior().log().to_numpy()(*np.transpose(points))
    assert_close(found, [expected(*p) for p in points], 1e-10, floor=1)


@pytest.mark.slow
def test_a_mixture_whose_components_meet():
    def expected(w, a, b):
        def entry(i, j):
            def f(x):
                p, q = mpmath.exp(-a * x), mpmath.exp(-b * x)
                slopes = a * p - b * q, w * (1 - a * x) * p, (1 - w) * (1 - b * x) * q
                return slopes[i] * slopes[j] / (w * a * p + (1 - w) * b * q)

            return mpmath.quad(f, [0, 5, 30, 200])

        return mpmath.sqrt(mpmath.det([[entry(i, j) for j in range(3)] for i in range(3)]))

    prior, near = js.Model(*MIXTURE).prior(), 1 + 1e-6
    with mpmath.workdps(65):
        small = float(expected(*map(mpmath.mpf, (0.3, 1, near))))
    assert_close(prior.to_numpy()(0.3, 1, [1, near]), [0, small], 1e-9)
    assert prior.log().to_numpy()(0.3, 1, 1) == -np.inf


def test_a_divergence_that_is_zero_at_one_element():
    wave = js.Model("(1+t*cos(n*x))/(2*pi)", "0<x<2*pi", "-1<t<1", known="n in 1..oo")
    divergence = wave.kl(js.Model("(1+t*cos(x))/(2*pi)", "0<x<2*pi", "-1<t<1"))
    x = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    p, q = 1 + np.cos(2 * x) / 2, 1 + np.cos(x) / 2
    found = divergence.to_numpy()(t=0.5, t_prime=0.5, n=[1, 2])
    assert_close(found, [0, np.mean(p * np.log(p / q))], 1e-9)


def test_one_trial_cannot_tell_two_shapes_apart():
    assert js.families.beta_binomial.prior().to_numpy()(1.7, 0.11, 1) == 0


def test_a_small_integral_is_not_taken_for_zero():
    found = to_mpmath(formula("Integral(cos(a*x)*exp(-x**2), (x, 0, 40))", "a > 0"), 10)(24)
    assert_close(float(found), np.sqrt(np.pi) / 2 * np.exp(-144), 1e-9)


LOG_NORMAL = "exp(-(log(x) - {})**2/2)/(x*sqrt(2*pi))"
POISSON = "exp(k*log({0}) - {0} - loggamma(k + 1))"
AWKWARD = {
    "a base near 1": ("Sum(a*(1 - a)**k, (k, 0, oo))", 7.2e-11, 1),
    "a small shift of a count": ("Sum(1/(300 + a - k), (k, 0, 300))", 1e-12, 1e12 + 6.28266388),
    "a narrow circular law": (
        "Integral((1 - a**2)/(1 + a**2 - 2*a*cos(x))/(2*pi), (x, -pi, pi))",
        0.999997552582192,
        1,
    ),
    "a pole beside an end": ("Integral(1/sqrt(1 - 2*a*x + a**2), (x, -1, 1))", 0.999999978395774, 2),
    "the log of a mass near 1": (
        "Sum(-log(k**-a/zeta(a))*k**-a/zeta(a), (k, 1, oo))",
        80,
        56.4517744448 / 2**80,
    ),
    "the log of a ratio near 1": (
        f"Sum({POISSON.format('a')}*log({POISSON.format('a')}/{POISSON.format('(a + 1)')}), (k, 0, oo))",
        1e5,
        1 / 2e5 - 1 / 3e10 + 1 / 4e15,
    ),
    "a remote peak": (
        f"Integral((sqrt({LOG_NORMAL.format(0)}) - sqrt({LOG_NORMAL.format('a')}))**2, (x, 0, oo))",
        700,
        2,
    ),
    "a peak on a branch": (
        f"Sum(Piecewise((1, Eq(k, 0)), ({POISSON.format('a')}/1000, True)), (k, 0, oo))",
        1402846049.3,
        1.001,
    ),
    "terms that underflow": (
        "Integral((exp(-a)*x - a*exp(-a))**2*exp(-x), (x, a, oo))*exp(3*a)",
        735.3,
        2,
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_integral_is_right(name):
    text, a, expected = AWKWARD[name]
    assert_close(to_numpy(formula(text, "a > 0"))(a), expected, 1e-9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Integral(sin(a*x)/x, (x, 0, oo))", np.pi / 2),
        ("Integral(cos(a*x)/sqrt(x), (x, 0, oo))", np.sqrt(np.pi / 6)),
        ("Integral(cos(a*x)/(1 + x**2), (x, -oo, oo))", np.pi * np.exp(-3)),
        ("Integral(sin(a*x)*sin(x)/x, (x, 0, oo))", np.log(2) / 2),
        ("Integral(besselj(0, a*x), (x, 0, oo))", 1 / 3),
        ("Integral(besselj(1, a*x)**2/x, (x, 0, oo))", 1 / 2),
        ("Sum(sin(a*k)/k, (k, 1, oo))", (np.pi - 3) / 2),
        ("Sum((-1)**k/(k + a - 3), (k, 1, oo))", -np.log(2)),
        ("Integral(log(1 + cos(x))/a, (x, 0, 2*pi))", -2 * np.pi * np.log(2) / 3),
    ],
)
def test_waves_that_never_end(text, expected):
    assert_close(to_numpy(formula(text, "a > 0"))(3), expected, 1e-9)


def test_a_range_that_rounds_to_nothing():
    function = to_numpy(formula("Integral(1/b, (x, a, a + b))", "a > 0, b > 0"))
    assert_close(function(1.3e7, 7.8e-11), 1, 1e-9)


@pytest.mark.parametrize(
    ("text", "finite", "infinite"),
    [
        ("Sum(k**-a, (k, 1, oo))", np.pi**2 / 6, np.inf),
        ("1 - Integral(x**(a - 2), (x, 0, 1))", 0, -np.inf),
        ("Integral(exp((1 - a)*x), (x, 0, oo))", 1, np.inf),
        ("Integral(sin(x)**2/x**a, (x, 0, oo))", np.pi / 2, np.inf),
    ],
)
def test_one_divergent_element_leaves_the_others_their_values(text, finite, infinite):
    found = to_numpy(formula(text, "a > 0"))([0.9, 2, 1])
    np.testing.assert_allclose(found, [infinite, finite, infinite], rtol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "1/Sum(k**-a, (k, 1, oo))",
        "Integral(x**a*cos(x), (x, 0, oo))",
    ],
)
def test_a_divergence_that_is_no_infinite_term_is_an_error(text):
    with pytest.raises(ConvergenceError, match="converge"):
        to_numpy(formula(text, "a > 0"))(0.9)


def test_a_sum_of_any_short_length_has_all_its_digits():
    counts = np.arange(1.0, 300)
    found = to_numpy(formula("Sum(exp(-k/50), (k, 1, n))", "n > 0"))(counts)
    assert_close(found, np.cumsum(np.exp(-counts / 50)), 1e-13)


def test_a_narrow_peak_under_a_wide_one_to_twenty_digits():
    spec = formula("Integral(exp(-x) + 2*x*exp(-(x**2 - a)**2), (x, 0, oo))", "a > 0")
    with mpmath.workdps(30):
        assert abs(to_mpmath(spec, 20)(700) - 1 - mpmath.sqrt(mpmath.pi)) < 1e-19


def test_stand_alone_source_tells_a_true_zero_from_mass_that_it_missed():
    p, q = (f"exp(-(log(x) - {mean})**2/2)/x" for mean in "ab")
    distance = from_source(formula(f"Integral((sqrt({p}) - sqrt({q}))**2, (x, 0, oo))", "a real, b real"))
    assert distance(0.5, 0.5) == 0
    assert np.isnan(distance(300.0, 320.0))
