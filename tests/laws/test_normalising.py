"""Totals that float64 gets wrong far out."""

import numpy as np
import pytest
import sympy as sp
from corpora import at
from scipy import stats

import jeffreys_sym as js
from jeffreys_sym.laws.normalising import _off_one


def test_the_exponentially_modified_normal_law_is_a_law():
    law = js.Model("l/2*exp(l*(m-x+l*s^2/2))*erfc((m+l*s^2-x)/(sqrt(2)*s))", "x real", "m real, s > 0, l > 0")
    assert at(law.expect("x^2"), 1, 2, 0.25) == pytest.approx(stats.exponnorm(2, 1, 2).moment(2))


def test_rounding_in_a_far_total_is_told_from_a_fault():
    x, (s, rate) = sp.Symbol("x", real=True), sp.symbols("s l", positive=True)
    tail = sp.exp(-rate * x) * (1 + sp.erf((x - rate * s**2) / (sp.sqrt(2) * s)))
    total = rate / 2 * sp.exp((rate * s) ** 2 / 2) * sp.Integral(tail, (x, -sp.oo, sp.oo))

    def batches(far):
        return [{s: np.full(len(rates), 1.627), rate: np.array(rates)} for rates in ([1.0], far)]

    assert _off_one(total, batches(np.geomspace(1e4, 1e8, 24))) is None
    assert _off_one(total * sp.Max(1, rate / 50), batches([60.0]))[0] == pytest.approx(1.2)
