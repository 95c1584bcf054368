"""Every spelling gives the same law, from text to metric. The metrics are the textbook ones."""

import pytest
import sympy as sp

import jeffreys_sym as js

R = sp.Rational
NORMAL = [[R(1, 9), 0], [0, R(2, 9)]]
GAMMA = [[sp.pi**2 / 6 - 1, R(-1, 3)], [R(-1, 3), R(2, 9)]]
LAPLACE = [[R(1, 9), 0], [0, R(1, 9)]]
CAUCHY = [[R(1, 18), 0], [0, R(1, 18)]]
BETA = [[R(61, 144), R(205, 144) - sp.pi**2 / 6], [R(205, 144) - sp.pi**2 / 6, R(25, 144)]]


@pytest.mark.parametrize(
    ("density", "support", "params", "point", "metric"),
    [
        ("lambda*exp(-lambda*x)", "x in (0, Inf)", "lambda > 0", [2], [[R(1, 4)]]),
        ("1/b e^-x/b", "x >= 0", "b > 0", [2], [[R(1, 4)]]),
        ("choose(5,k)*p^k*(1-p)^(5-k)", "k = 0,1,...,5", "p in [0,1]", [R(1, 2)], [[20]]),
        ("x^(a-1)*(1-x)^(b-1)/beta(a,b)", "x in [0,1]", "a, b > 0", [2, 3], BETA),
        ("np.exp(-np.abs(x-m)/b)/(2*b)", "x in R", "m real, b > 0", [2, 3], LAPLACE),
        ("e^(-|x-mu|/b)/(2b)", "x real", "mu real, b > 0", [2, 3], LAPLACE),
        ("1/(2b) exp(-|x-mu|/b)", "x real", "mu real, b > 0", [2, 3], LAPLACE),
        ("exp(-0.5*x**2/sigma2)/sqrt(2*pi*sigma2)", "x real", "sigma2 > 0", [2], [[R(1, 8)]]),
        ("Exp[-x b] x^(a-1) b^a/Gamma[a]", "x > 0", "a > 0, b > 0", [2, 3], GAMMA),
        ("β^α·x^(α−1)·e^(−βx)/Γ(α)", "x ∈ [0, ∞)", "α > 0, β > 0", [2, 3], GAMMA),
        ("E^(-mu) mu^k/k!", "k = 0,1,2,...", "mu > 0", [2], [[R(1, 2)]]),
        ("theta(1-theta)^(x-1)", "x in 1..oo", "0 < theta < 1", [R(1, 2)], [[8]]),
        ("pi^k (1-pi)^(1-k)", "k in {0, 1}", "0 < pi < 1", [R(1, 2)], [[4]]),
        ("exp(−(x−μ)²/(2σ²))/√(2πσ²)", "x ∈ ℝ", "µ ∈ ℝ, σ > 0", [2, 3], NORMAL),
        ("1/(pi gamma(1+((x-m)/gamma)^2))", "x real", "m real, gamma > 0", [2, 3], CAUCHY),
        (
            r"\frac{1}{\pi\gamma\left[1+\left(\frac{x-x_0}{\gamma}\right)^2\right]}",
            r"x \in \mathbb{R}",
            r"x_0 \in \mathbb{R}, \gamma > 0",
            [2, 3],
            CAUCHY,
        ),
    ],
)
def test_spelling_gives_the_textbook_metric(density, support, params, point, metric):
    found = js.Model(density, support, params).fisher()
    values = found.expr.subs(dict(zip(found.symbols, point, strict=True)))
    assert (values - sp.Matrix(metric)).evalf().norm() < 1e-12
