"""Priors from groups. The expected priors are Jaynes', or the classical invariant measures."""

import pickle

import numpy as np
import pytest
import sympy

import jeffreys_sym as js

LINE = "alpha real, beta real"
SHIFTS = ["alpha' = alpha + t", "alpha' = alpha - beta*t"]
DATA_SHIFTS = ["x' = x + t", "y' = y + t"]
TURN = "x' = x*cos(t) - y*sin(t), y' = x*sin(t) + y*cos(t)"
TILT = "x' = x*cos(t) - z*sin(t), z' = x*sin(t) + z*cos(t)"
SPACE = [*DATA_SHIFTS, "z' = z + t", TURN, TILT]
SCALE_Y, SCALE_X = "alpha' = c*alpha, beta' = c*beta", "beta' = beta/c"
PLACE = "mu real, sigma > 0"
NORMAL = ("exp(-(x - mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "x real", PLACE)
CAUCHY = ("s/(pi*(s^2 + (x - m)^2))", "x real", "m real, s > 0")


def assert_proportional(prior, expected, positive_constants=()):
    """On both sides of 0, wherever the ranges allow."""
    draws = np.random.default_rng(1).uniform(-2, 2, (len(prior.symbols), 3000))
    for row, symbol in zip(draws, prior.symbols, strict=True):
        if symbol.name in positive_constants:
            row[:] = abs(row)
    values = prior.to_numpy()(*draws)
    inside = values > 0
    ratios = values[inside] / expected(*draws[:, inside])
    assert inside.sum() > 20
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-9)


@pytest.mark.parametrize(
    ("params", "transformations", "expected"),
    [
        (PLACE, ["mu' = mu + b", "sigma' = a*sigma"], lambda m, s: 1 / s),
        (PLACE, ["mu' = mu + b", "mu' = a*mu, sigma' = a*sigma"], lambda m, s: s**-2),
        (PLACE, "mu' = a*mu + b, sigma' = a*sigma", lambda m, s: s**-2),
        ("0 < p < 1", "p' = a*p/(1 - p + a*p)", lambda p: 1 / (p * (1 - p))),
        (LINE, [*SHIFTS, SCALE_Y], lambda a, b: b**-2),
        (LINE, [*SHIFTS, SCALE_X], lambda a, b: 1 / abs(b)),
        (LINE, [*SHIFTS, "alpha' = c*alpha, beta' = c^2*beta"], lambda a, b: abs(b) ** -1.5),
        # The identity is neither 0 nor 1; the generator vanishes there; the group is written additively.
        ("a real", "a' = a + t - 3", lambda a: 1 + 0 * a),
        ("a real", "a' = a + t^3", lambda a: 1 + 0 * a),
        ("s > 0", "s' = s*exp(t)", lambda s: 1 / s),
        ("s > 0", "s' = s^a", lambda s: 1 / abs(s * np.log(s))),
        # A shift of u gives du.
        ("s > 0", "s' = sqrt(s^2 + t)", lambda s: s),
        ("x real", "x' = asinh(sinh(x) + t)", np.cosh),
        ("-1 < r < 1", "r' = tanh(atanh(r) + t)", lambda r: 1 / (1 - r**2)),
        ("0 < p < 1", "p' = sin(asin(sqrt(p)) + t)^2", lambda p: (p * (1 - p)) ** -0.5),
        ("λ > 0", "λ′ = qλ", lambda r: 1 / r),
        ("-1 < v < 1", "v' = (v + w)/(1 + v*w)", lambda v: 1 / (1 - v**2)),
        (
            "E > 0, -E < p < E",
            ["E' = (E + v*p)/sqrt(1 - v^2), p' = (p + v*E)/sqrt(1 - v^2)", "E' = a*E, p' = a*p"],
            lambda e, p: 1 / (e**2 - p**2),
        ),
        (
            "0 < p < 1, 0 < q < 1 - p",
            "p' = a*p/(a*p + b*q + 1 - p - q), q' = b*q/(a*p + b*q + 1 - p - q)",
            lambda p, q: 1 / (p * q * (1 - p - q)),
        ),
        (
            "a real, b real, c real, d real",
            "a' = p*a + q*c, b' = p*b + q*d, c' = r*a + s*c, d' = r*b + s*d",
            lambda a, b, c, d: (a * d - b * c) ** -2,
        ),
        # The second shift comes only from the swap, and from a bracket.
        (
            "m real, k real, s > 0",
            ["m' = m + t", "m' = k, k' = m", "m' = a*m, k' = a*k, s' = a*s"],
            lambda m, k, s: s**-3,
        ),
        ("a real, b real, c real", ["a' = a + t", "b' = b + t, c' = c + a*t"], lambda a, b, c: 1 + 0 * a),
        (
            "x real, y real",
            ["x' = x + t, y' = y*exp(2*x*t + t^2)", "y' = y + t*exp(x^2)"],
            lambda x, y: np.exp(-(x**2)),
        ),
        (
            "x real, y real",
            ["x' = x + t, y' = y*exp(atan(x + t) - atan(x))", "y' = y + t"],
            lambda x, y: np.exp(-np.arctan(x)),
        ),
    ],
)
def test_groups_on_the_parameters(params, transformations, expected):
    assert_proportional(js.group_prior(params, transformations), expected)


@pytest.mark.parametrize(
    "rotation",
    [
        "alpha' = alpha/(cos(t) - beta*sin(t)), beta' = (beta*cos(t) + sin(t))/(cos(t) - beta*sin(t))",
        "alpha' = alpha/(cos(t)*(1 - beta*tan(t))), beta' = (beta + tan(t))/(1 - beta*tan(t))",
        "alpha' = alpha*sqrt(1 + t^2)/(1 - beta*t), beta' = (beta + t)/(1 - beta*t)",
        "alpha' = alpha*cos(atan(beta))/cos(atan(beta) + t), beta' = tan(atan(beta) + t)",
    ],
)
def test_a_rotation_in_any_spelling(rotation):
    assert_proportional(js.group_prior(LINE, [*SHIFTS, rotation]), lambda a, b: (1 + b**2) ** -1.5)


@pytest.mark.parametrize(
    ("params", "curve", "transformations", "expected"),
    [
        (LINE, "y = alpha + beta*x", [*DATA_SHIFTS, TURN], lambda a, b: (1 + b**2) ** -1.5),
        (LINE, "y = alpha + beta*x", [*DATA_SHIFTS, "y' = c*y"], lambda a, b: b**-2),
        (LINE, "y = alpha + beta*x", [*DATA_SHIFTS, "x' = c*x"], lambda a, b: 1 / abs(b)),
        (
            LINE,
            "y = alpha + beta*x",
            [*DATA_SHIFTS, "x' = x/c, y' = c*y", "x' = y, y' = x"],
            lambda a, b: abs(b) ** -1.5,
        ),
        # Bertrand's chords, by their normal and by their midpoint.
        ("0 < r < 1, 0 < w < 2*pi", "x*cos(w) + y*sin(w) = r", [*DATA_SHIFTS, TURN], lambda r, w: 1 + 0 * r),
        ("u real, v real", "u*x + v*y = u^2 + v^2", [*DATA_SHIFTS, TURN], lambda u, v: 1 / np.hypot(u, v)),
        (
            "a real, b real, r > 0",
            "(x - a)^2 + (y - b)^2 = r^2",
            [*DATA_SHIFTS, TURN, "x' = c*x, y' = c*y"],
            lambda a, b, r: r**-3,
        ),
        ("a real, b real, c real", "z = a + b*x + c*y", SPACE, lambda a, b, c: (1 + b**2 + c**2) ** -2),
        (
            "a real, b real, c real, d real",
            ["x = a + b*z", "y = c + d*z"],
            SPACE,
            lambda a, b, c, d: (1 + b**2 + d**2) ** -2,
        ),
        (
            "0 < u < pi, 0 < w < 2*pi",
            "x*sin(u)*cos(w) + y*sin(u)*sin(w) + z*cos(u) = 0",
            [TURN, TILT],
            lambda u, w: np.sin(u),
        ),
        ("V > 0, K > 0", "y = V*x/(K + x)", ["x' = c*x", "y' = c*y"], lambda v, k: 1 / (v * k)),
        ("A > 0, k real", "y = A*x^k", ["y' = c*y", "x' = x^c"], lambda a, k: 1 / abs(a * k)),
    ],
)
def test_groups_on_the_points_of_a_curve(params, curve, transformations, expected):
    assert_proportional(js.group_prior(params, transformations, curve=curve), expected)


@pytest.mark.parametrize(
    ("law", "transformations", "expected"),
    [
        (NORMAL, ["x' = a*x + b", "x' = -x"], lambda m, s: s**-2),
        (NORMAL, ["x' = x + b", "sigma' = a*sigma"], lambda m, s: 1 / s),
        (CAUCHY, "x' = (a*x + b)/(c*x + d)", lambda m, s: s**-2),
        (CAUCHY, ["x' = x + t", "x' = -1/x"], lambda m, s: s**-2),
        (
            ("1/(b - a)", "a < x < b", "a real, b > a"),
            ["x' = c*x + t", "x' = -x"],
            lambda a, b: (b - a) ** -2,
        ),
        (("a*m^a/x^(a + 1)", "x > m", "m > 0, a > 0"), ["x' = c*x", "x' = x^c"], lambda m, a: 1 / m),
        (
            ("k/s*(x/s)^(k - 1)*exp(-(x/s)^k)", "x > 0", "k > 0, s > 0"),
            ["x' = a*x", "x' = x^c"],
            lambda k, s: 1 / s,
        ),
        (("exp(-abs(x - m)/b)/(2*b)", "x real", "m real, b > 0"), "x' = a*x + t", lambda m, b: b**-2),
        (
            ("exp(cos(x - m))/(2*pi*besseli(0, 1))", "-pi < x < pi", "-pi < m < pi"),
            "x' = x + t",
            np.ones_like,
        ),
    ],
)
def test_groups_on_the_data_of_a_law(law, transformations, expected):
    assert_proportional(js.group_prior(js.Model(*law), transformations), expected)


def test_known_constants_may_move_or_stay():
    counts = js.Model("exp(-r*t)*(r*t)^k/k!", "k in 0..oo", "r > 0", known="t > 0")
    assert_proportional(js.group_prior(counts, "t' = a*t"), lambda r, t: 1 / r, ["t"])
    density = "exp(-(y - a - b*x)^2/(2*s^2))/(sqrt(2*pi)*s)"
    regression = js.Model(density, "y real", "a real, b real, s > 0", known="x real")
    assert_proportional(js.group_prior(regression, "y' = c*y + t + u*x"), lambda a, b, s, x: s**-3)
    prior = js.group_prior("x real, y real", ["x' = x + t, y' = y*exp(k*t)", "y' = y + t"], known="k real")
    assert_proportional(prior, lambda x, y, k: np.exp(-k * x))


@pytest.mark.parametrize(
    ("params", "transformations"),
    [
        (LINE, [*SHIFTS, SCALE_X, SCALE_Y]),
        (LINE, [*SHIFTS, SCALE_Y, "alpha' = -alpha/beta, beta' = 1/beta"]),
        ("a real", ["a' = a + t", "a' = 2*a"]),
        # Its generator is a shift's, so only the finite maps tell.
        ("a real", "a' = a + t + t^2*a"),
        ("a real, b real", "a' = a + t + t^2*a"),
    ],
)
def test_no_prior_exists(params, transformations):
    with pytest.raises(js.NoSuchPriorError, match="No prior exists"):
        js.group_prior(params, transformations)


@pytest.mark.parametrize(
    ("params", "transformations", "family"),
    [
        (LINE, SHIFTS, r"invariant, any function of beta\."),
        (PLACE, "mu' = a*mu, sigma' = a*sigma", r"sigma\*\*\(-2\) times any function of (mu/sigma|sigma/mu)"),
        ("x real, y real", TURN, r"any function of x\*\*2 \+ y\*\*2"),
        (PLACE, "sigma' = a*sigma", r"1/sigma times any function of mu"),
        ("x real", "x' = -x", "discrete maps"),
    ],
)
def test_a_family_is_named(params, transformations, family):
    with pytest.raises(js.NoSuchPriorError, match=f"not unique.*{family}"):
        js.group_prior(params, transformations)


def test_the_table_of_the_line_agrees_for_data():
    with pytest.raises(js.NoSuchPriorError, match="any function of beta"):
        js.group_prior(LINE, DATA_SHIFTS, curve="y = alpha + beta*x")
    with pytest.raises(js.NoSuchPriorError, match="No prior exists"):
        js.group_prior(LINE, [*DATA_SHIFTS, "x' = c*x", "y' = c*y"], curve="y = alpha + beta*x")


@pytest.mark.parametrize(
    ("law", "transformation"),
    [
        (NORMAL, "x' = x/(1 + t*x)"),
        (NORMAL, "x' = x^3"),
        (("r*exp(-r*x)", "x > 0", "r > 0"), "x' = x + t"),
        (("1/b", "0 < x < b", "b > 0"), "x' = x + t"),
        (("exp(-x - exp(m - x) + m)", "x real", "m real"), "x' = -x"),
        (("exp(-r)*r^k/k!", "k in 0..oo", "r > 0"), "k' = a*k"),
    ],
)
def test_a_family_that_is_not_closed_is_refused(law, transformation):
    with pytest.raises(js.InputError, match=r"not (to be )?closed"):
        js.group_prior(js.Model(*law), transformation)


@pytest.mark.parametrize(
    ("params", "transformations", "options", "message"),
    [
        (LINE, "alpha' = alpha - bta*t", {}, "do not act independently"),
        ("mu real", "mu' = 2*mu + t", {}, "no value of t"),
        ("s > 0", "s' = -s", {}, "out of their ranges"),
        ("a real, b real", "a' = b", {}, "not one-to-one"),
        (LINE, "x' = x + t", {}, "curve="),
        (LINE, [], {}, "from 1 to"),
        ("k in 0..oo", "k' = k + t", {}, "integer"),
        (PLACE, "sigma' = a*sigma, mu' = mu + sigma'", {}, "on a right side"),
        (LINE, "x' = beta*x", {"curve": "y = alpha + beta*x"}, "mixes"),
        (LINE, "y' = y + t*x^2", {"curve": "y = alpha + beta*x"}, "not closed"),
        (LINE, "y' = y + t", {"curve": "alpha + beta*x"}, "one equation"),
    ],
)
def test_bad_input_names_its_cause(params, transformations, options, message):
    with pytest.raises(js.InputError, match=message):
        js.group_prior(params, transformations, **options)


def test_a_narrow_range_is_not_mistaken_for_one_that_is_left():
    assert js.group_prior("0 < w < 1/10^7", "w' = w + t").expr == 1


def test_redundant_parameters_of_a_curve_are_refused():
    with pytest.raises(js.UnidentifiableError):
        js.group_prior("a real, b real, c real", DATA_SHIFTS, curve="a*x + b*y + c = 0")


def test_the_result_is_a_prior_in_the_users_symbols():
    m, b, s, a = sympy.Symbol("m", real=True), sympy.Symbol("b"), *sympy.symbols("s a", positive=True)
    prior = js.group_prior([m, s], [{m: m + b}, {m: a * m, s: a * s}])
    assert (prior.expr, prior.symbols, prior.is_proper) == (s**-2, (m, s), False)
    assert pickle.loads(pickle.dumps(prior)) == prior


def test_the_explanation_shows_the_derived_action():
    text = str(js.group_prior(LINE, [*DATA_SHIFTS, "y' = c*y"], curve="y = alpha + beta*x").explain())
    assert "alpha' = alpha - beta*t" in text
    assert "c = 1" in text
    assert "each finite transformation, exactly" in text


def test_an_angle_from_atan2_is_taken_modulo_a_turn():
    turn = (
        "th' = acos(cos(th)*cos(t) + sin(th)*sin(ph)*sin(t)), "
        "ph' = atan2(sin(th)*sin(ph)*cos(t) - cos(th)*sin(t), sin(th)*cos(ph))"
    )
    assert str(js.group_prior("0 < th < pi, 0 < ph < 2*pi", ["ph' = ph + t", turn])) == "sin(th)"
    shift = "r' = sqrt(r^2 + 2*r*t*cos(ph) + t^2), ph' = atan2(r*sin(ph), r*cos(ph) + t)"
    assert str(js.group_prior("r > 0, -pi < ph < pi", ["ph' = ph + t", shift])) == "r"


@pytest.mark.parametrize(
    ("transformations", "message"),
    [
        (["x' = x + t", "x' = 1/x"], '1/x" contradicts those before it, which allow only 1'),
        (["x' = 1/x", "x' = x + t"], 't \\+ x" contradicts those before it'),
        (["x' = a*x + b"], 'b" leaves unchanged'),
    ],
)
def test_a_contradiction_names_the_first_transformation_that_leaves_no_prior(transformations, message):
    with pytest.raises(js.NoSuchPriorError, match=message):
        js.group_prior("x > 0", transformations)
