"""Results as text: what is printed reads back to the same value, in the form that people print."""

import random

import numpy as np
import pytest
import sympy as sp

import jeffreys_sym as js
from jeffreys_sym.display.normal_functions import Phi, in_normal_functions, phi
from jeffreys_sym.display.plain_text import formula_text

F = js.families
a, b, u = sp.symbols("a b u", real=True)
ROOT_TWO = sp.sqrt(2)


def test_probit_is_written_in_the_normal_functions():
    probit = js.Model("Phi(a)^k*(1 - Phi(a))^(1 - k)", "k in 0..1", "a real")
    assert str(probit.fisher()) == "[[phi(a)**2/(Phi(-a)*Phi(a))]]"
    assert probit.prior().latex(equation=True) == r"\pi(a) \propto \frac{\phi(a)}{\sqrt{\Phi(-a) \Phi(a)}}"
    assert probit.fisher().expr.has(sp.erf, sp.erfc)


def test_a_parameter_called_phi_is_not_mixed_up_with_the_density():
    law = js.Model("Phi(phi)^k*(1 - Phi(phi))^(1 - k)", "k in 0..1", "phi real")
    assert "Phi(phi)" in str(law.fisher()) and "phi(" not in str(law.fisher())


@pytest.mark.parametrize("seed", range(25))
def test_writing_in_the_normal_functions_keeps_the_value(seed):
    generator = random.Random(seed)

    def part(depth):
        w = generator.choice([a, b, a * b, (a - b) / 3])
        if depth == 0:
            error = sp.erf(w / ROOT_TWO)
            return generator.choice(
                [1 + error, 1 - error, error, sp.erfc(w / ROOT_TWO), sp.exp(-(w**2) / 2), sp.exp(-(w**2)), w]
            )
        first, second = part(depth - 1), part(depth - 1)
        return generator.choice(
            [
                first * second / sp.sqrt(sp.pi),
                first - ROOT_TWO * second,
                first / (2 + second),
                (3 + first**2) ** b,
            ]
        )

    expr, point = part(3), {a: 0.7, b: -0.4}
    plain = in_normal_functions([expr])[0].replace(Phi, lambda w: sp.erfc(-w / ROOT_TWO) / 2)
    plain = plain.replace(phi, lambda w: sp.exp(-(w**2) / 2) / sp.sqrt(2 * sp.pi))
    assert float(plain.subs(point)) == pytest.approx(float(expr.subs(point)), rel=1e-10)


def test_each_open_integral_is_written_once():
    metric = F.skew_normal.fisher()
    assert str(metric).count("Integral") == metric.latex().count(r"\int") == 3
    assert str(metric.explain()).count("Integral") == metric.explain().latex().count(r"\int") == 3


def test_integrals_that_differ_only_in_their_variable_share_a_name():
    first, second = (sp.Integral(sp.exp(-a * t**4), (t, 0, 1)) for t in (u, sp.Symbol("v")))
    assert formula_text(first + b * second).count("Integral") == 1


def test_conditions_are_chained():
    assert formula_text(a, (a > -1) & (a < 1) & (b >= 0)) == "a  for -1 < a < 1, b >= 0"
    assert "-1 < rho < 1" in str(F.bivariate_normal.fisher().explain())


def test_a_prior_does_not_open_with_a_minus():
    assert str(F.exponential.reparametrize("R = exp(-lambda)").prior()) == "1/(R*Abs(log(R)))"


def test_a_fraction_stays_under_one_root():
    law = js.Model("(k == 0)*p + (1 - p)*exp(-m)*m^k/k!", "k in 0..oo", "0 < p < 1, m > 0")
    text = str(law.prior())
    assert text.count("sqrt") == 1
    value = js.Formula(text, "0 < p < 1, m > 0").to_numpy()(0.3, 2)
    assert value == pytest.approx(np.sqrt((np.exp(2) - 3) / (2 * (0.7 + 0.3 * np.exp(2)))))


def test_an_explanation_survives_a_windows_console():
    law = js.Model("θ*率*exp(-θ*率*x)", "x > 0", "θ > 0", known="率 > 0")
    for result in (law.prior(), F.student_t.check_invariance("s = 1/sigma", rule="location-scale")):
        assert str(result.explain()).encode("cp1252")


def test_a_covariance_is_written_once():
    law = js.Model.gaussian("0", "s^2*exp(-abs(t[i] - t[j])/r) + v*(i == j)", "s, r, v > 0", varying="t real")
    assert str(law.fisher()).count("s**2*exp") == 1
