"""The published priors of the corpus: their values, and the length of our form beside the published one."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy import integrate

import jeffreys_sym as js

ROWS = {
    row["name"]: row for row in json.loads((Path(__file__).parents[1] / "corpus/priors.json").read_text())
}


@cache
def derived(name):
    row = ROWS[name]
    model = js.Model(row["density"], row["support"], row["params"], known=row["known"] or None)
    if "then" in row:
        model = getattr(model, row["then"][0])(**row["then"][1])
    return model.prior(row["rule"], **row["options"])


def published(name):
    names = {symbol.name: sp.Symbol(symbol.name) for symbol in derived(name).symbols}
    return sp.sympify(ROWS[name]["prior"], locals=names | {"t": sp.Function("t"), "n": sp.Symbol("n")})


def by_quadrature(integrand, limits):
    # Past 8 the corpus's one integrand is below 1e-14, and its two erfc underflow.
    return integrate.quad(sp.lambdify(limits[0], integrand), limits[1], min(limits[2], 8), epsrel=1e-12)[0]


def published_value(name, values):
    expr = published(name)
    if isinstance(design := values.pop("t", None), list):
        expr = expr.subs("n", len(design)).doit().replace(sp.Function("t"), lambda i: design[i - 1])
    if expr.has(sp.Integral):
        expr = expr.subs(values).replace(sp.Integral, by_quadrature)
    return float(expr.subs({sp.Symbol(key): sp.Float(value, 30) for key, value in values.items()}).evalf(15))


@pytest.mark.parametrize("name", ROWS)
def test_equals_the_published_prior_up_to_a_constant(name):
    row, prior = ROWS[name], derived(name)
    function, names = prior.to_numpy(), [symbol.name for symbol in prior.symbols]
    points = [[*point, *row["known_values"]] for point in row["points"]]
    ratios = [function(*p) / published_value(name, dict(zip(names, p, strict=True))) for p in points]
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-8)
    assert 0 < ratios[0] < np.inf


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if "Integral" not in row["prior"]])
def test_is_closed_and_about_as_short_as_the_published_form(name):
    assert derived(name).closed_form
    assert sp.count_ops(derived(name).expr) <= 1.25 * sp.count_ops(published(name)) + 2
